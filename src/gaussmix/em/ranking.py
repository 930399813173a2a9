"""What a finished run is worth: its objective, less what it owes to single values and single rows."""

import math

from ..compiled.routines import routine
from ..compiled.views import stored
from .regulariser import COARSE, FINE, GROUP, NARROW, RESOLVABLE, rounding_penalty, rounding_variance, scarcity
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
    forgiven = run.shrinkage if scarcity(run.regulariser, run.history.rows) > 0 else 0.0
    return _discounted(run, FINE, True) - run.log_prior + forgiven


@routine
def _discounted(run: Run, fading_to: float, between: bool) -> float:
    regulariser, (k, d), strays = run.regulariser, run.current.means.shape, 0.0
    for j in range(k):
        strays += min(max(GROUP - run.accepted.counts[j], 0.0) / 2, 1.0)
    price = _PRICE if len(run.current.weights) == k else 1 / RESOLVABLE  # where there is noise, strays belong to it
    result = run.objective + run.rounding - strays * (d + 1) * price
    if run.stage == RIDGED:
        return result
    if regulariser.widens and _credit_for_ties(run, NARROW, False) > 1:  # one has collapsed, so others nearly have
        result -= _credit_for_ties(run, COARSE, between)
    return result - rounding_penalty(regulariser, run.model, run.current, run.precision_diagonals, fading_to)


@routine
def _credit_for_ties(run: Run, limit: float, between: bool) -> float:
    """What components that are narrower than a limit gain against the average one, or with `between` the column.

    A pile that lies well away from the other components is a group whatever its width, and keeps its gain.
    """
    regulariser, at, precisions = run.regulariser, run.current, run.precision_diagonals
    (k, d), result = at.means.shape, 0.0
    for j in range(k if k > 1 else 0):
        credit, narrow = 0.0, 0
        for c in range(d):
            rounding = rounding_variance(regulariser, run.model, at, j, c, precisions[j, c])
            if (COARSE if regulariser.verdicts[j] == c else limit) * rounding * precisions[j, c] > 1:
                within = spread = presence = 0.0
                for other in range(k):
                    within += at.weights[other] / precisions[other, c]
                for other in range(k):
                    squared = (at.means[j, c] - at.means[other, c]) ** 2
                    reach = max(stored(at.covariances[other], c)[c], within) + FINE * rounding
                    spread += at.weights[other] * (within + between * squared)
                    presence += at.weights[other] * math.exp(-squared / reach / 2) * (other != j)
                credit += (
                    min(_HEAPING * presence / at.weights[j], 1.0) ** 2
                    * max(math.log(spread * precisions[j, c]), 0.0)
                    / 2
                )
                narrow += 1
        # A pile in only some columns is a ceiling or a favourite answer. One in all of them may be a point mass.
        result += regulariser.counts[j] * (min(credit, math.log(_HEAPING)) if narrow == d else credit)
    return result
