"""The one verdict on health: whether a component's rows can support it."""

from ..compiled.routines import routine
from ..compiled.views import Matrix, stored
from ..kernels.records import Parameters, Statistics
from ..model.workspace import FREE, Model
from .regulariser import NARROW, RESOLVABLE, Regulariser, observed_rows, rounding_variance, shares_covariance, shortfall

# A component's verdict is one of these, or the column in which it has no width.
HEALTHY, FEW_ROWS, EMPTY = -1, -2, -3
_PAIRS = 8  # rows that have a given pair of columns, for each column: four times what complete rows would need


@routine
def judge(regulariser: Regulariser, model: Model, at: Parameters, precisions: Matrix, statistics: Statistics) -> bool:
    """Note the verdicts that are not healthy. True if one of them leaves exact EM nothing to converge to.

    A component has no width if under half a row is off one value. Where something holds it open, that never
    happens, and it is enough to be narrow.
    """
    (k, d), n, collapsed = precisions.shape, 0.0, False
    for j in range(k):
        n += statistics.counts[j]
    for j in range(k):
        shared, covariance, verdict = shares_covariance(regulariser, model, j), at.covariances[j], HEALTHY
        held = model.pseudo_rows[j] > 0 or bool(model.log_prior)
        least = NARROW if held else 6 / (n if shared else statistics.counts[j])  # times the variance of rounding
        for c in range(d):
            variance = rounding_variance(regulariser, model, at, j, c, precisions[j, c])
            lost = RESOLVABLE * stored(covariance, c)[c]
            verdict = c if variance and max(least * variance, lost) * precisions[j, c] > 1 else verdict
            verdict = (
                c if regulariser.widens and variance and NARROW * model.ridges[j, c] * precisions[j, c] > 1 else verdict
            )
        collapsed |= verdict != HEALTHY
        if _lacks_rows(regulariser, statistics, j):
            verdict = EMPTY if is_empty(model, statistics, j) else FEW_ROWS
            collapsed |= not (shared or regulariser.shrinks)
        if verdict != HEALTHY:
            regulariser.verdicts[j] = verdict
    return collapsed


@routine
def _lacks_rows(regulariser: Regulariser, statistics: Statistics, j: int) -> bool:
    """Where few rows are complete the likelihood has no bound, and only ample others make a maximum worth trusting."""
    rows, complete, span = observed_rows(statistics, j, False), observed_rows(statistics, j, True), regulariser.span
    patchy = span > 1 and complete < statistics.counts[j] / 2 and shortfall(regulariser, span, complete) > 0
    ample = rows * rows >= _PAIRS * (span + 1) * statistics.counts[j]
    return rows < regulariser.least_rows or (patchy and not ample and regulariser.distrusts_gaps)


@routine
def is_empty(model: Model, statistics: Statistics, j: int) -> bool:
    """Without rows, and free to move to some, unless the noise has them all."""
    clustered = 0.0
    for other in range(len(model.shares)):
        clustered += statistics.counts[other]
    movable = not model.constrain_means or model.mean_ties.groups[j] == FREE
    return statistics.counts[j] < RESOLVABLE and movable and clustered > 1
