"""The penalty that keeps a fit from degenerating.

It is a conjugate prior whose strength follows the evidence, and it is zero where that is ample. A component
with few rows borrows pseudo-rows from the pooled covariance. One that is narrow beside the data's resolution gets
back the variance of rounding. See "Degenerate fits" in docs/methods.md.
"""

import math

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix, Vector, first_stored, flat, stored
from ..kernels.covariances import log_determinant
from ..kernels.densities import find_precisions, log_determinant_of
from ..kernels.matrices import dot, fill
from ..kernels.records import Densities, Parameters, Statistics
from ..model.workspace import FIXED, FREE, Model
from .resolution import COARSEST, SD, cell_width

RESOLVABLE = 1e-10  # a smaller share of a column's variance is lost in the rounding of its correlations
# Variances, as multiples of that of rounding.
FINE = 48.0  # with an sd of two cells, the grid plays no part even in a comparison of models
COARSE = 6.0  # below this, the density at the points of the grid no longer sums to 1
NARROW = 2.0  # below this, the density gives one cell a probability above 1
_AMPLE = 4.0  # a returned spike is this wide, if its column has room, so that its plain likelihood gains nothing
GROUP = 3  # rows; fewer are strays
_SHRINKAGE = 3.0  # pseudo-rows for each column that a covariance spans, where parameters outnumber rows


class Regulariser(Struct):
    resolution: Matrix
    span: int  # the columns that a component's own covariance spans; 0 if it has none, or a prior holds it
    pooled_span: int  # the same for the covariance of all rows
    least_rows: float  # see `Problem`
    parameters: int
    design_effect: float  # how many times a typical row is counted
    stands_for: float  # see `Problem`
    ridge: float  # the user's own, or 0
    distrusts_gaps: bool  # see `verdict`
    searching: bool
    shrinks: bool  # by pseudo-rows
    widens: bool  # by the variance of rounding

    # Set at each accepted mixture.
    counts: Vector
    pooled_log_determinant: float
    verdicts: Vector  # see `verdict`


@routine
def shares_covariance(regulariser: Regulariser, model: Model, j: int) -> bool:
    return regulariser.span == 0 or (bool(model.constrain_covariances) and model.covariance_ties.groups[j] != FREE)


@routine
def rounding_variance(
    regulariser: Regulariser, model: Model, at: Parameters, j: int, c: int, precision: float
) -> float:
    """Of the cell at a component's mean; 0 if the component is so wide that this plays no part."""
    if model.constrain_covariances and model.covariance_ties.groups[j] == FIXED:
        return 0.0
    column, own = regulariser.resolution[c], stored(at.covariances[j], c)[c]
    variance = RESOLVABLE * own
    if column[COARSEST] ** 2 / 12 * precision > 1 / FINE:
        variance = max(variance, cell_width(column, at.means[j, c], math.sqrt(own)) ** 2 / 12)
    return variance if variance * precision > 1 / FINE else 0.0


@routine
def observed_rows(statistics: Statistics, j: int, jointly: bool) -> float:
    """Component j's rows that have every column, or those that have its rarest."""
    lacking = 0.0
    for c in range(statistics.missing.shape[1] - (not jointly) if len(statistics.missing) else 0):
        lacking = max(lacking, statistics.missing[j, c])
    return max(statistics.counts[j] - lacking, 0.0)


@routine
def sample_variance(statistics: Statistics, j: int, c: int) -> float:
    scatter = stored(statistics.second[j], c)[c] - statistics.first[j, c] ** 2 / statistics.masses[j]
    return scatter / statistics.counts[j]


@routine
def shortfall(regulariser: Regulariser, span: int, rows: float) -> float:
    """The share that is lacking of twice the rows that a covariance needs for full rank."""
    return max(1 - rows / regulariser.design_effect / (2 * span + 2), 0.0) if span else 0.0


@routine
def scarcity(regulariser: Regulariser, n: float) -> float:
    """1 with no more rows than parameters, fading to 0 at twice as many. In a plane there are no accidents to fit."""
    lack = 2 - n * regulariser.stands_for / regulariser.design_effect / regulariser.parameters
    return min(max(lack, 0.0), 1.0) if len(regulariser.resolution) > 2 else 0.0


@routine
def weigh_evidence(regulariser: Regulariser, model: Model, at: Parameters, statistics: Statistics, n: float) -> None:
    """Set the pseudo-rows for the M step from the statistics of a mixture."""
    k, span, pooled_span = len(model.pseudo_rows), regulariser.span, regulariser.pooled_span
    overall = shortfall(regulariser, pooled_span, n - k) if pooled_span > 1 else 0.0
    common, total = _SHRINKAGE * span * scarcity(regulariser, n), 0.0
    for j in range(k):
        own = common + (2 * span + 2) * shortfall(regulariser, span, observed_rows(statistics, j, span > 1))
        if shares_covariance(regulariser, model, j):
            own = (2 * pooled_span + 2) * overall / k
        model.pseudo_rows[j] = own * regulariser.design_effect if regulariser.shrinks else 0.0
        total += model.pseudo_rows[j]
    if total > 0:
        _pool(regulariser, model, statistics, 1 - overall)
    for j in range(k):
        borrows = model.pseudo_rows[j] > 0 and not shares_covariance(regulariser, model, j)
        if borrows and common == 0 and statistics.counts[j] > GROUP - 1:
            model.pseudo_rows[j] *= max(_suspicion(model, at, statistics, j), GROUP - statistics.counts[j])
        regulariser.counts[j] = statistics.counts[j] + model.pseudo_rows[j] + model.prior_count


@routine
def _suspicion(model: Model, at: Parameters, statistics: Statistics, j: int) -> float:
    """A clump that no other component's rows reach is no accident. It borrows their shape, but keeps its own size."""
    (k, d), pooled, size, rows_near = at.means.shape, model.pseudo_covariance, 0.0, 0.0
    for c in range(d):
        size += sample_variance(statistics, j, c) / stored(pooled, c)[c] / d
    for other in range(k):
        farthest = 0.0
        for c in range(d):
            variance = max(stored(at.covariances[other], c)[c], stored(pooled, c)[c])
            farthest = max(farthest, (at.means[j, c] - at.means[other, c]) ** 2 / variance)
        rows_near += statistics.counts[other] * math.exp(-farthest / 2) * (other != j)
    return min(max(size, rows_near, RESOLVABLE), 1.0)


@routine
def _pool(regulariser: Regulariser, model: Model, statistics: Statistics, trust: float) -> None:
    """The covariance within components, whose correlations fade if even all rows together are too few."""
    pooled, d, n = model.pseudo_covariance, len(regulariser.resolution), 1e-300
    fill(flat(pooled), 0.0)
    for j in range(len(model.pseudo_rows)):
        first, mass = statistics.first[j], statistics.masses[j] + 1e-300
        n += statistics.counts[j]
        for i in range(d):
            row, second, shift = stored(pooled, i), stored(statistics.second[j], i), first[i] / mass
            for c in range(first_stored(pooled, i), i + 1):
                row[c] += second[c] - shift * first[c]
    for i in range(d):
        for c in range(first_stored(pooled, i), i):
            pooled[i, c] = pooled[c, i] = pooled[i, c] * trust / n
        row, ridge = stored(pooled, i), regulariser.ridge or regulariser.resolution[i, COARSEST] ** 2 / 12
        row[i] = max(row[i], 0.0) * (1 + RESOLVABLE) / n + ridge
    regulariser.pooled_log_determinant = log_determinant(pooled, model.squares[0])


@routine
def set_ridges(regulariser: Regulariser, model: Model, at: Parameters, precisions: Matrix, may_fall: bool) -> None:
    """The derivative of `rounding_penalty`. A little is always added, so that a collapse leaves a covariance."""
    k, d = model.ridges.shape
    model.jitter = RESOLVABLE / 100 * regulariser.widens
    if not regulariser.widens:
        for j in range(k):  # the user's ridge widens the rows, and not a prior's pseudo-rows
            fill(model.ridges[j], regulariser.ridge * (1 - model.prior_count / (regulariser.counts[j] + 1e-300)))
        return
    for j in range(k):
        for c in range(d):
            variance = rounding_variance(regulariser, model, at, j, c, precisions[j, c])
            width = min(1 / (COARSE * variance * precisions[j, c]), 1.0) if variance else 1.0
            ridge = variance * (1 - width**2) + RESOLVABLE / precisions[j, c]
            if not regulariser.searching:  # a steeper fade would make the ridge and the variance chase each other
                room = regulariser.resolution[c, SD] ** 2 / _AMPLE
                ridge += (min(max(variance, room), _AMPLE * variance) - variance) * (1 - width)
            model.ridges[j, c] = ridge if may_fall else max(ridge, model.ridges[j, c])


@routine
def rounding_penalty(regulariser: Regulariser, model: Model, at: Parameters, precisions: Matrix, end: float) -> float:
    """About what spreading each value over its cell would cost, so that a spike gains nothing. It fades to `end`."""
    result = 0.0
    for j in range(len(precisions)):
        for c in range(precisions.shape[1]):
            share = rounding_variance(regulariser, model, at, j, c, precisions[j, c]) * precisions[j, c]
            share *= (1 - 1 / (end * share)) ** 2 if end * share > 1 else 0.0
            given = min(model.ridges[j, c] * precisions[j, c], share)  # a component would widen to meet the rest
            result += regulariser.counts[j] * (given + math.log(1 + share - given)) / 2
    return result


@routine
def shrinkage_penalty(regulariser: Regulariser, model: Model, at: Parameters, densities: Densities) -> float:
    """What the pseudo-rows lose under each covariance, against the pooled one that they come from."""
    pooled, d, result = flat(model.pseudo_covariance), at.means.shape[1], 0.0
    for j in range(len(model.pseudo_rows)):
        if model.pseudo_rows[j] > 0:
            find_precisions(densities)
            divergence = dot(flat(stored(densities.precisions, j)), pooled, len(pooled)) - d
            divergence += log_determinant_of(at, densities, j) - regulariser.pooled_log_determinant
            result += model.pseudo_rows[j] * divergence / 2
    return result
