"""What a finished run is worth: its objective, less what it owes to single values and single rows."""

import math

from ..compiled.routines import routine
from ..compiled.views import stored
from ..kernels.matrices import fill
from ..kernels.records import Parameters
from .regulariser import (
    COARSE,
    FINE,
    GROUP,
    NARROW,
    RESOLVABLE,
    rounding_penalty,
    rounding_variance,
    sample_variance,
    scarcity,
)
from .resolution import pile_share
from .run import RIDGED, Run

_HEAPING = 5.0  # people round to multiples of five units, so a pile this many times too high is no point mass
_PRICE = 3.0  # for each parameter of the weight and mean of a component that rests on one row


@routine
def score(run: Run) -> float:
    """Among the optima of one model. Exact ones go by their likelihood, unless a cell's probability exceeds 1."""
    return _discounted(run, COARSE if run.regulariser.widens else NARROW, False)


@routine
def merit(run: Run) -> float:
    """Among models. A prior and the scarcity of rows are left to the criterion, which knows nothing of ties."""
    forgiven = run.shrinkage_penalty if scarcity(run.regulariser, run.history.rows) > 0 else 0.0
    return _discounted(run, FINE, True) - run.log_prior + forgiven


@routine
def _discounted(run: Run, fading_to: float, between: bool) -> float:
    regulariser, (k, d), strays = run.regulariser, run.current.means.shape, 0.0
    for j in range(k):
        strays += min(max(GROUP - run.accepted.counts[j], 0.0) / 2, 1.0)
    price = 1 / RESOLVABLE if run.current.noise else _PRICE  # where there is noise, strays belong to it
    result = run.objective + run.ridge_penalty - strays * (d + 1) * price
    if run.stage == RIDGED:
        return result
    if _credit_for_piles(run, NARROW, False) > 1:  # one has collapsed, so others nearly have
        result -= _credit_for_piles(run, COARSE, between)
    return result - rounding_penalty(regulariser, run.model, run.current, run.precision_diagonals, fading_to)


@routine
def _credit_for_piles(run: Run, limit: float, between: bool) -> float:
    """What piles gain against the average component, or with `between` collapsed ones against the column."""
    at, precisions, result = run.current, run.precision_diagonals, 0.0
    (k, d), average = at.means.shape, run.model.vectors[0]
    fill(average, 0.0)
    for j in range(k):
        for c in range(d):
            average[c] += at.weights[j] / precisions[j, c]
    for j in range(k if k > 1 else 0):
        credit, narrow = 0.0, 0
        for c in range(d):
            within = average[c]
            if _is_pile(run, j, c, limit, within):
                collapsed = between and _is_pile(run, j, c, NARROW, within)
                spread = within + (_scatter_about(run, j, c, within) if collapsed else 0.0)
                credit += _overlap(run, j, c, within) ** 2 * max(math.log(spread * precisions[j, c]), 0.0) / 2
                narrow += 1
        # A pile in only some columns is a ceiling or a favourite answer. One in all of them may be a point mass.
        result += run.regulariser.counts[j] * (min(credit, math.log(_HEAPING)) if narrow == d else credit)
    return result


@routine
def _is_pile(run: Run, j: int, c: int, limit: float, within: float) -> bool:
    """Narrow beside its cell; or far narrower than the others, mostly on one value, and held open by its family."""
    regulariser, at, precision, sums = run.regulariser, run.current, run.precision_diagonals[j, c], run.accepted
    thin = within * precision > FINE and sums.counts[j] >= GROUP
    propped = thin and NARROW * sample_variance(sums, j, c) * precision < 1
    if propped and pile_share(regulariser.resolution[c], at.means[j, c], 1 / math.sqrt(precision)) > at.weights[j] / 2:
        return True
    limit = COARSE if regulariser.verdicts[j] == c else limit
    return regulariser.widens and limit * rounding_variance(regulariser, run.model, at, j, c, precision) * precision > 1


@routine
def _overlap(run: Run, j: int, c: int, within: float) -> float:
    """How far other components reach a pile in its column, up to 1. One that lies well away from them is a group."""
    at, result = run.current, 0.0
    for other in range(len(at.means)):
        near = _nearness(run, j, other, c, within) * (other != j)
        result += at.weights[other] * near * max(_HEAPING * _likeness(at, j, other, c), 1.0)
    return min(result / at.weights[j], 1.0)


@routine
def _scatter_about(run: Run, j: int, c: int, within: float) -> float:
    """Of the means in column c about a pile's, among the components that it could have been cut from."""
    at, scatter, mass = run.current, 0.0, 0.0
    for other in range(len(at.means)):
        weight = at.weights[other] * _nearness(run, j, other, c, within) * _likeness(at, j, other, c)
        scatter, mass = scatter + weight * (at.means[j, c] - at.means[other, c]) ** 2, mass + weight
    return scatter / mass


@routine
def _nearness(run: Run, j: int, other: int, c: int, within: float) -> float:
    """Of another component to a pile in its column, up to 1."""
    at = run.current
    rounding = rounding_variance(run.regulariser, run.model, at, j, c, run.precision_diagonals[j, c])
    reach = max(stored(at.covariances[other], c)[c], within) + FINE * rounding
    return math.exp(-((at.means[j, c] - at.means[other, c]) ** 2) / reach / 2)


@routine
def _likeness(at: Parameters, j: int, other: int, c: int) -> float:
    """Of two components in all columns but c, up to 1."""
    apart = 0.0
    for i in range(at.means.shape[1]):
        variance = stored(at.covariances[j], i)[i] + stored(at.covariances[other], i)[i]
        apart = max(apart, (at.means[j, i] - at.means[other, i]) ** 2 / variance * (i != c))
    return math.exp(-apart / 2)
