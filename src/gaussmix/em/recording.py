"""What a run needs for rows with errors or bounds. See `structure/floor.py` and `law/unrecorded.py` in `model`."""

import math

import numpy as np

from ..compiled.routines import routine
from ..kernels.boxes import new_box
from ..kernels.records import new_statistics
from ..model.law.unrecorded import complete, excess, recorded_share
from ..model.structure.floor import stay_above_floor
from ..model.workspace import Recording
from .problem import Problem
from .run import Run

_ROWS_PER_STIFFNESS = 1000


def set_recording(run: Run, problem: Problem) -> None:
    size, model, densities, truncation = problem.size, run.model, run.densities, problem.truncation
    if problem.errors:
        model.floor = densities.floor = np.zeros(size.d) if problem.floor is None else problem.floor
        model.stay_above_floor = None if problem.floor is None else stay_above_floor
        model.floor_squares = np.zeros((4, *size.covariance_shape[1:]))
    if truncation is None:
        return
    b = size.bounded
    densities.bounded, densities.bounds = truncation.columns, truncation.bounds
    model.recording = Recording(
        densities=densities,
        box=new_box(b, size.independent),
        errors=truncation.errors,
        stiffness=max(problem.n / _ROWS_PER_STIFFNESS, 1),
        completed=new_statistics(size),
        inflations=run.history.inflations,
        sums=np.zeros(size.recording_width),
        crossed=np.zeros((size.d, b)),
        carried=np.zeros(b),
    )
    model.complete, run.take_expectations = complete, _condition_densities


@routine
def _condition_densities(run: Run) -> None:
    """Divide each component's density by its mass within the bounds."""
    recording, densities, weights = run.model.recording, run.densities, run.trial.weights
    run.model.penalty = 0.0
    for j in range(len(weights)):
        share = recorded_share(recording, run.trial, j, False) if j < len(run.trial.means) else 1.0
        densities.log_shares[j], densities.population[j] = math.log(share), weights[j] / share
        densities.constants[j] -= densities.log_shares[j]
        run.model.penalty += recording.stiffness * excess(share) ** 2 / 2
