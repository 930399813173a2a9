"""What exact linear relations between columns say about a row's missing cells."""

import math

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Indices, Matrix, Vector

MOST_RELATED = 300  # columns that take part in relations
CANCELLED = 1e-4  # a difference this small beside its terms is the error of the fitted slopes


class Relations(Struct):
    """totals = cells @ slopes.T, to within the tolerances. NaN is a missing cell or total."""

    slopes: Matrix
    tolerances: Vector
    cells: Matrix  # the gaps that the totals determine are filled in
    totals: Matrix  # only those are left that say more about the other gaps
    excess: Matrix  # by how much each total contradicts the cells and the earlier totals, beyond its tolerance

    # One row's equations in its missing cells, in reduced echelon form: coefficients, right side, tolerance.
    equations: Matrix
    missing: Indices
    pivots: Indices


@routine
def _eliminate(equation: Vector, other: Vector, pivot: int, gaps: int) -> None:
    factor = equation[pivot] / other[pivot]
    if factor != 0:
        for a in range(gaps):
            left = equation[a] - factor * other[a]
            equation[a] = left if abs(left) > CANCELLED * abs(equation[a]) else 0.0
        equation[gaps] -= factor * other[gaps]
        equation[gaps + 1] += abs(factor) * other[gaps + 1]


@routine
def _reduce(relations: Relations, t: int, gaps: int, checking: bool) -> int:
    """Gauss-Jordan elimination for row t. Returns the number of independent equations."""
    cells, totals, equations, rank = relations.cells[t], relations.totals[t], relations.equations, 0
    for r in range(len(totals)):
        if math.isnan(totals[r]):
            continue
        equation, slopes, rest = equations[rank], relations.slopes[r], totals[r]
        for c in range(len(cells)):
            if slopes[c] != 0 and not math.isnan(cells[c]):
                rest -= slopes[c] * cells[c]
        for a in range(gaps):
            equation[a] = slopes[relations.missing[a]]
        equation[gaps], equation[gaps + 1] = rest, relations.tolerances[r]
        for i in range(rank):
            _eliminate(equation, equations[i], relations.pivots[i], gaps)
        pivot = 0
        while pivot < gaps and equation[pivot] == 0:
            pivot += 1
        if pivot == gaps:
            if checking:
                relations.excess[t, r] = max(abs(equation[gaps]) - equation[gaps + 1], 0.0)
            totals[r] = math.nan
            continue
        for i in range(rank):
            _eliminate(equations[i], equation, pivot, gaps)
        relations.pivots[rank] = pivot
        rank += 1
    return rank


@routine
def _list_gaps(cells: Vector, missing: Indices) -> int:
    gaps = 0
    for c in range(len(cells)):
        missing[gaps] = c
        gaps += math.isnan(cells[c])
    return gaps


@routine
def deduce(relations: Relations) -> None:
    for t in range(len(relations.cells)):
        cells, missing = relations.cells[t], relations.missing
        gaps = _list_gaps(cells, missing)
        for i in range(_reduce(relations, t, gaps, True)):
            equation, pivot, unknowns = relations.equations[i], relations.pivots[i], 0
            for a in range(gaps):
                unknowns += equation[a] != 0
            if unknowns == 1:
                cells[missing[pivot]] = equation[gaps] / equation[pivot]
        # Again, to drop the totals that the new cells have used up.
        _reduce(relations, t, _list_gaps(cells, missing), False)
