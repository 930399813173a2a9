"""What a run climbs: the log-likelihood and the log prior, less the regulariser's penalties, whose strengths adapt."""

import math

from ..compiled.routines import routine
from ..compiled.views import Matrix, stored
from ..kernels.matrices import dot
from ..kernels.records import LOGLIK, Parameters
from ..model.maximise import maximise
from .regulariser import set_ridges, shrinkage_penalty, weigh_evidence
from .run import OUT_OF_STEPS, RIDGED, Run

_ADAPTIVE_STEPS = 250  # after which a ridge can only grow, so that it cannot chase the fit in a circle


@routine
def evaluate(run: Run) -> float:
    """The trial's objective, with the strengths as they were set at the current mixture."""
    run.log_prior = run.model.log_prior(run.model, run.trial, run.densities) if run.model.log_prior else 0.0
    run.log_prior -= run.model.penalty
    return _penalised(run)


@routine
def _penalised(run: Run) -> float:
    model, precisions, ridge = run.model, run.densities.precision_diagonals, 0.0
    for j in range(len(precisions)):
        ridge += run.regulariser.counts[j] * dot(model.ridges[j], precisions[j], precisions.shape[1]) / 2
    shrinkage = shrinkage_penalty(run.regulariser, model, run.trial, run.densities)
    if run.extrapolation == 0:
        run.ridge_penalty, run.shrinkage_penalty = ridge, shrinkage
    return run.statistics.totals[LOGLIK] + run.log_prior - ridge - shrinkage


@routine
def accept_step(run: Run, objective: float) -> None:
    """Count a step to the current mixture, and adapt the strengths to it."""
    weigh_evidence(run.regulariser, run.model, run.current, run.accepted, run.history.rows)
    if run.objective == -math.inf:  # a new stage
        set_ridges(run.regulariser, run.model, run.current, run.precision_diagonals, True)
        objective = _penalised(run)
    run.objective = objective
    count_step(run)
    _adapt_ridges(run, run.current, run.precision_diagonals)


@routine
def count_step(run: Run) -> None:
    run.steps += 1
    if run.steps < len(run.trace):
        run.trace[run.steps] = run.accepted.totals[LOGLIK] if run.stage == RIDGED else run.objective
    if run.steps >= run.max_steps:
        run.status = OUT_OF_STEPS


@routine
def _adapt_ridges(run: Run, at: Parameters, precisions: Matrix) -> None:
    """New strengths change the objective by a constant, which the trace so far takes on too."""
    set_ridges(run.regulariser, run.model, at, precisions, run.steps < _ADAPTIVE_STEPS)
    before, run.objective = run.objective, _penalised(run)
    change = run.objective - before
    for step in range(min(run.steps + 1, len(run.trace)) if change and run.stage != RIDGED else 0):
        run.trace[step] += change


@routine
def anticipate_collapse(run: Run) -> None:
    """If the M step narrows a component to one value at a stroke, take it again with the ridge that this calls for."""
    image, precisions, sudden = run.image, run.history.scratch.means, False
    for j in range(len(precisions) if run.regulariser.widens else 0):
        for c in range(precisions.shape[1]):
            precision = 1 / stored(image.covariances[j], c)[c]
            precisions[j, c] = max(precision, run.precision_diagonals[j, c])
            sudden |= precision > 2**2 * run.precision_diagonals[j, c]  # the sd has halved
    if sudden:
        _adapt_ridges(run, image, precisions)
        maximise(run.model, run.accepted, run.current, image)
