"""The state of one run of EM."""

from collections.abc import Callable
from typing import Self

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix, Vector
from ..kernels.densities import prepare
from ..kernels.records import Densities, Parameters, Statistics
from ..model.maximise import project
from ..model.variational import Beliefs
from ..model.workspace import Model
from .quasi_newton import History
from .regulariser import Regulariser

RUNNING, CONVERGED, OUT_OF_STEPS, ABANDONED, EMPTIED, STALLED, COLLAPSED = range(7)
EXACT, RIDGED, REGULARISED, RELEASED, RESTORED = range(5)  # see `stages`


class Run(Struct):
    model: Model
    regulariser: Regulariser
    history: History
    driver: Callable[[Self, float], None]  # given the trial's objective, sets up the next trial or ends the stage
    take_expectations: Callable[[Self], None] | None  # see `variational` and `recording`
    beliefs: Beliefs

    trial: Parameters  # the mixture that is being swept
    densities: Densities  # of the trial
    statistics: Statistics  # of the trial
    current: Parameters  # the last trial that was accepted
    accepted: Statistics  # of the current mixture
    precision_diagonals: Matrix  # of the current mixture
    image: Parameters  # one EM step from the current mixture
    fallback: Parameters  # where the next stage begins

    # See `Stopping`.
    max_steps: int
    tol: float
    accelerate_below: float
    target: float
    first_stage: int
    releases: bool
    stops_if_empty: bool
    rehearsing: bool
    resumes: bool

    first_update_tol: float  # see `Model.update_tol`
    stage: int
    status: int
    steps: int
    fallback_steps: int
    last: bool  # the stage ends when the trial is accepted
    settled: int  # consecutive steps that met the tolerance
    extrapolation: float  # the share of the planned one that the trial took
    objective: float  # of the current mixture: its log-likelihood, with the log prior and less the penalties
    log_prior: float
    ridge_penalty: float
    shrinkage_penalty: float
    trace: Vector  # the objective after each step, if there is room


@routine
def make_ready(run: Run, disturbed: bool) -> bool:
    """Prepare the trial for a sweep; False unless it is a valid mixture. `disturbed`: not straight from the M step."""
    for j in range(len(run.trial.weights)):
        if not run.trial.weights[j] >= 0:
            return False
    if disturbed:
        project(run.model, run.trial)
    ready = prepare(run.trial, run.densities)
    if ready and run.take_expectations:
        run.take_expectations(run)
    return ready
