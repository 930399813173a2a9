"""The stages of a run.

EXACT EM comes first. If it collapses, the run starts again REGULARISED, and is RELEASED from the regulariser at that
optimum. If it then collapses once more, the regularised optimum is RESTORED. A run with the user's own ridge has the
one stage RIDGED.
"""

import math

from ..compiled.routines import routine
from ..kernels.matrices import copy, fill
from .run import COLLAPSED, CONVERGED, EMPTIED, EXACT, REGULARISED, RELEASED, RESTORED, RUNNING, Run, make_ready
from .verdict import HEALTHY, is_empty, judge


@routine
def begin(run: Run) -> None:
    """Start from the mixture in `run.trial`."""
    copy(run.trial.values, run.fallback.values)
    fill(run.regulariser.verdicts, HEALTHY)
    remembered = run.history.length if run.resumes else 0
    _enter(run, run.first_stage, 0)
    run.history.length = remembered
    move_on(run)


@routine
def set_stage(run: Run, stage: int) -> None:
    regularised, later = stage in (REGULARISED, RESTORED), stage in (RELEASED, RESTORED)
    run.stage, run.regulariser.widens = stage, regularised
    run.regulariser.shrinks = regularised or run.regulariser.searching
    run.model.oriented, run.model.update_tol = later, 1e-14 if later else run.first_update_tol


@routine
def _enter(run: Run, stage: int, step: int) -> None:
    """Begin a stage at the fallback, which is the mixture after this step."""
    set_stage(run, stage)
    run.steps, run.settled, run.last = step - 1, 0, stage == RESTORED
    run.objective, run.extrapolation = -math.inf, 0.0
    run.history.primed, run.history.length, run.history.boost = False, 0, 1.0
    copy(run.fallback.values, run.trial.values)
    run.status = RUNNING if make_ready(run, True) else COLLAPSED


@routine
def check_health(run: Run) -> None:
    """End the stage if the current mixture is its last, or one that EM should not go on from."""
    regulariser, empty = run.regulariser, False
    for j in range(len(run.current.means) if run.stops_if_empty else 0):
        empty |= is_empty(run.model, run.accepted, j)
    if not math.isfinite(run.objective):
        run.status = COLLAPSED
    elif run.last:
        run.status = CONVERGED
    elif run.status == RUNNING and empty:
        run.status = EMPTIED
    elif run.stage in (EXACT, RELEASED) and run.steps > 0:
        fill(regulariser.verdicts, HEALTHY)
        if judge(regulariser, run.model, run.current, run.precision_diagonals, run.accepted):
            run.status = COLLAPSED


@routine
def move_on(run: Run) -> None:
    """If a stage has ended, begin the one that follows it."""
    held_open = run.ridge_penalty > run.tol / 10 or not run.regulariser.searching
    if run.stage == EXACT and run.status == COLLAPSED:
        fill(run.regulariser.verdicts, HEALTHY)
        _enter(run, REGULARISED, 0)
    elif run.stage == REGULARISED and run.status == CONVERGED and run.releases and held_open:
        copy(run.current.values, run.fallback.values)
        run.fallback_steps = run.steps
        _enter(run, RELEASED, run.steps)
    elif run.stage == RELEASED and run.status == COLLAPSED:
        _enter(run, RESTORED, run.fallback_steps)
