"""EM as the textbook has it. The drivers, `plain` and `accelerated`, decide what to sweep next and when to stop."""

from ..compiled.routines import routine
from ..compiled.views import flat
from ..kernels.matrices import copy
from ..kernels.records import Sweep
from ..kernels.sweep import sweep_rows
from ..model.maximise import maximise
from .objective import accept_step, anticipate_collapse, evaluate
from .run import COLLAPSED, RUNNING, STALLED, Run, make_ready
from .stages import check_health, move_on


@routine
def iterate(run: Run, sweep: Sweep, sweeps: int) -> int:
    """The loop for rows in memory, for at most this many sweeps. Returns how many it took."""
    for taken in range(sweeps):
        if run.status != RUNNING:
            return taken
        sweep_rows(sweep, 0, sweep.rows.count)  # the E step
        advance(run)
    return sweeps


@routine
def advance(run: Run) -> None:
    """From the trial's statistics to the next trial."""
    run.driver(run, evaluate(run))
    move_on(run)


@routine
def em_step(run: Run, objective: float) -> None:
    """Accept the trial, and find its image."""
    copy(run.trial.values, run.current.values)
    copy(run.statistics.values, run.accepted.values)
    copy(flat(run.densities.precision_diagonals), flat(run.precision_diagonals))
    accept_step(run, objective)
    check_health(run)
    if run.status == RUNNING:
        maximise(run.model, run.accepted, run.current, run.image)  # the M step
        anticipate_collapse(run)


@routine
def try_image(run: Run, disturbed: bool) -> None:
    """The image is the next trial."""
    if run.status == RUNNING:
        copy(run.image.values, run.trial.values)
        if not make_ready(run, disturbed):
            run.status = STALLED if run.regulariser.widens else COLLAPSED
