"""How finely each column was recorded: a tied value stands for a cell of some width.

The widths come from where values pile up, so a few imputed or mistyped cells off the grid do not change them.
A resolution is a matrix with a row for each column: the fields below, then each pile's value, width and share.
"""

import numpy as np

from ..checks import Floats
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix, Vector

# The least and the median gap between values, the widest cell, and the sd.
FINEST, TYPICAL, COARSEST, SD, _FIRST_PILE = range(5)
_PILES = 32  # kept for each column; a spike on a lighter one gains little
_COMPARABLE = 0.1  # of a pile's count: a value with less is not its neighbour on a grid
_FEW_ROWS = 8.0  # distinct ones, among which a column's two values are points more than cells
_LAST_BITS = 1e-14  # values that differ by this share of their size are equal


class _Columns(Struct):
    ordered: Matrix
    weights: Matrix  # or none
    values: Vector  # scratch: one column's distinct values
    counts: Vector
    resolution: Matrix


def measure_resolution(
    values: Floats, weights: Floats | None, exact: bool = False, ranges: Floats | float = 0
) -> Floats:
    """`exact` values were not rounded, so ties among them are points, far narrower than the gaps between them.

    The `ranges` of the whole columns serve where these values of them are all equal.
    """
    columns = np.array(values.T, np.float64, order="C")
    if weights is not None:
        weights = weights[columns.argsort(axis=1)]
    columns.sort(axis=1)
    (d, n), gaps = columns.shape, np.diff(columns, axis=1, append=np.nan)
    size = np.abs(columns[np.arange(d), (n - 1 - np.isnan(columns).sum(axis=1)) // 2])
    least = np.fmax(size * _LAST_BITS, 1e-140)
    tied = gaps <= least[:, None]
    gaps[tied] = np.nan
    gaps.sort(axis=1)
    steps = n - np.isnan(gaps).sum(axis=1)
    resolution = np.zeros((d, _FIRST_PILE))
    resolution[:, FINEST], resolution[:, TYPICAL] = gaps[:, 0], gaps[np.arange(d), np.maximum(steps - 1, 0) // 2]
    # The few other values of such a column lie a whole range away. Alone, the column is a point mass.
    lone = np.fmax(np.fmax(size, ranges) * _LAST_BITS**0.5, 1e-140)
    resolution[steps == 0] = np.fmax(lone, ranges if d > 1 else 0)[steps == 0, None]
    resolution[:, SD] = np.ma.masked_invalid(columns).std(axis=1).filled(0) if tied.any() else np.inf
    if exact:
        resolution[:, FINEST] *= _COMPARABLE
    elif (steps == 1).any():  # two values are no grid, unless other columns give the rows plenty more to differ in
        distinct = len({row.tobytes() for row in np.ascontiguousarray(values)})
        resolution[steps == 1, : TYPICAL + 1] *= max(np.exp(-((_FEW_ROWS / distinct) ** 2)), _COMPARABLE)
    if not exact and (weights is not None or tied.any()):
        resolution = np.pad(resolution, [(0, 0), (0, 3 * _PILES)])
        work = _Columns(ordered=columns, values=np.empty(n), counts=np.empty(n), resolution=resolution)
        if weights is not None:
            work.weights = weights
        _find_piles(work)
    resolution[:, COARSEST] = np.maximum(resolution[:, FINEST], resolution[:, _FIRST_PILE + 1 :: 3].max(1, initial=0))
    return resolution


@routine
def cell_width(column: Vector, mean: float, sd: float) -> float:
    """Around a component. A pile's width holds as far as one cell and one sd from it, and fades over as much again."""
    width = column[FINEST]
    for at in range(_FIRST_PILE, len(column), 3):
        if column[at + 1] > 1.001 * width:  # on an even grid, none is
            width = max(width, column[at + 1] * min(2 - abs(mean - column[at]) / (column[at + 1] + sd), 1.0))
    return width


@routine
def pile_share(column: Vector, mean: float, sd: float) -> float:
    """Of the rows, on the heaviest pile within one sd of a mean."""
    for at in range(_FIRST_PILE, len(column), 3):
        if abs(mean - column[at]) <= sd:
            return column[at + 2]
    return 0.0


@routine
def _neighbour(work: _Columns, distinct: int, i: int, side: int) -> int:
    """The next value of comparable count, if there is little between the two; otherwise -1."""
    between, heaviest, other = 0.0, 0.0, i + side
    while 0 <= other < distinct and between < work.counts[i]:
        count = work.counts[other]
        if count >= _COMPARABLE * work.counts[i]:
            return other if heaviest < _COMPARABLE * count and between < count / 2 else -1
        between, heaviest, other = between + count, max(heaviest, count), other + side
    return -1


@routine
def _grid_step(work: _Columns, distinct: int, i: int, side: int) -> float:
    """It takes three values in a row to make a grid, since one long gap may only lie between two groups."""
    second = _neighbour(work, distinct, i, side)
    third = _neighbour(work, distinct, second, side) if second >= 0 else -1
    if third < 0:
        return 0.0
    return min(abs(work.values[second] - work.values[i]), abs(work.values[third] - work.values[second]))


@routine
def _find_piles(work: _Columns) -> None:
    values, counts = work.values, work.counts
    for c in range(len(work.ordered)):
        column, result, distinct, total = work.ordered[c], work.resolution[c], 0, 0.0
        for t in range(len(column)):
            if column[t] != column[t]:
                break
            if t == 0 or column[t] - column[t - 1] >= result[FINEST]:
                values[distinct], counts[distinct] = column[t], 0.0
                distinct += 1
            weight = work.weights[c, t] if len(work.weights) else 1.0
            counts[distinct - 1] += weight
            total += weight
        heavier, last = 1e300, -1
        for at in range(_FIRST_PILE, len(result), 3):
            pile, count = -1, 1.0
            for i in range(distinct):
                if counts[i] > count and (counts[i] < heavier or (counts[i] == heavier and i > last)):
                    pile, count = i, counts[i]
            if pile < 0:
                break
            heavier, last = count, pile
            step = max(_grid_step(work, distinct, pile, -1), _grid_step(work, distinct, pile, 1))
            result[at], result[at + 1] = values[pile], step if step > 0 else result[TYPICAL]
            result[at + 2] = count / total
