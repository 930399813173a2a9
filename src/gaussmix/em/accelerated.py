"""The default driver: it extrapolates beyond EM's steps, never falls, and stops when little gain is left."""

import math

from ..compiled.routines import routine
from ..kernels.matrices import add_multiple, copy
from ..model.maximise import maximise
from .objective import count_step
from .quasi_newton import measure_step, plan_extrapolation
from .ranking import score
from .run import ABANDONED, COLLAPSED, CONVERGED, EXACT, RELEASED, RUNNING, STALLED, Run, make_ready
from .step import em_step, try_image

_TIGHTEST, _LOOSEST = 1e-18, 1e-5  # tolerances of an M step that iterates; between them, a hundredth of the gain
_RETREAT = 0.3  # the share of a failed extrapolation that is tried next
_NEGLIGIBLE = 1e-4  # of the tolerance: even the slowest runs have fewer steps of this gain to come
_STEPS_TO_COME = 10  # at least so many steps will gain about as much as this one
_HOPE = 3  # a run is abandoned after so many steps, if so many times the gain to come would not reach the target
_IMMATERIAL = 1e-6  # a step that promises less, and then falls, has met the rounding of the sums


@routine
def accelerated(run: Run, objective: float) -> None:
    if objective >= run.objective or run.objective == -math.inf:
        rise, run.extrapolation = objective - run.objective, 0.0
        em_step(run, objective)
        _propose(run, _look_ahead(run, rise) if run.status == RUNNING else 0.0, False)
    elif run.extrapolation > 0:  # it went too far: try a shorter one, and then none
        count_step(run)
        run.history.boost = 1.0
        if run.extrapolation < 1:
            run.history.length = 0
        _propose(run, _RETREAT if run.extrapolation == 1 else 0.0, True)
    else:
        _after_a_fall(run)


@routine
def _look_ahead(run: Run, rise: float) -> float:
    """Stop if too little gain is left. Returns the share of an extrapolation to take."""
    history, small_gain = run.history, run.accelerate_below * run.history.rows
    # Only a maximum is worth every digit. Pseudo-rows follow the fit, so the more they weigh, the longer it creeps.
    # But while ridges follow it too, the plain likelihood moves far more than the objective.
    creep = _NEGLIGIBLE * run.shrinkage_penalty / (1 + math.sqrt(run.ridge_penalty))
    tol = max(run.tol, _IMMATERIAL, creep) if run.regulariser.widens else run.tol
    # While plain steps gain very much or nothing, the last gain says enough, and saves some matrix products.
    still = rise < _NEGLIGIBLE * tol and run.ridge_penalty + run.shrinkage_penalty == 0
    under_way = history.primed or history.length > 0
    unmeasured = not under_way and (still or rise > _STEPS_TO_COME * small_gain)
    gain = rise if unmeasured else measure_step(history, run.current, run.image, run.densities)
    run.model.update_tol = max(min(0.01 * gain / history.rows, _LOOSEST), _TIGHTEST)
    extrapolating = not unmeasured and (under_way or gain < small_gain)
    # The quadratic model knows only the directions that it has tried, hence the second term and the repeat.
    expected = plan_extrapolation(history, run.current, run.densities) if extrapolating else 0.0
    to_come = max(expected, _STEPS_TO_COME * gain)
    run.settled = run.settled + 1 if to_come < tol else 0
    if run.settled > 1 or gain < _NEGLIGIBLE * tol or (rise == 0 and gain < _IMMATERIAL):
        run.status = CONVERGED
    elif run.steps > _HOPE and run.target > -math.inf:
        # A spike climbs on while its score does not, but the score takes longer to find.
        worth = score(run) if run.steps > 2 * _HOPE and run.steps % _HOPE == 0 else run.objective + run.ridge_penalty
        run.status = ABANDONED if worth + _HOPE * to_come < run.target else RUNNING
    return 1.0 if extrapolating and (history.length > 0 or history.boost > 1) else 0.0


@routine
def _propose(run: Run, share: float, disturbed: bool) -> None:
    """The next trial is the image and a share of the planned extrapolation, if that is a valid mixture."""
    if run.status == RUNNING and share > 0:
        copy(run.image.values, run.trial.values)
        add_multiple(run.trial.values, share, run.history.extra.values, len(run.trial.values))
        if make_ready(run, True):
            run.extrapolation = share
            return
    run.extrapolation = 0.0
    try_image(run, disturbed or share > 0)


@routine
def _after_a_fall(run: Run) -> None:
    """EM cannot fall, so an M step was too rough, or the numbers have lost their digits."""
    if run.rehearsing or measure_step(run.history, run.current, run.image, run.densities) < _IMMATERIAL:
        run.status = CONVERGED
    elif run.model.update_tol > _TIGHTEST:
        run.model.update_tol, run.model.textbook = _TIGHTEST, True
        maximise(run.model, run.accepted, run.current, run.image)
        run.model.textbook = False
        try_image(run, False)
    else:
        run.status = COLLAPSED if run.stage in (EXACT, RELEASED) else STALLED
