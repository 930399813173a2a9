"""The plain driver: every step is taken, until the log-likelihood changes by less than `tol`, as in scikit-learn."""

from ..compiled.routines import routine
from ..kernels.records import LOGLIK
from .run import Run
from .step import em_step, try_image


@routine
def plain(run: Run, objective: float) -> None:
    settled = run.steps >= 0 and abs(run.statistics.totals[LOGLIK] - run.accepted.totals[LOGLIK]) < run.tol
    em_step(run, objective)
    run.last = settled  # the M step that goes with this E step is still taken
    try_image(run, False)
