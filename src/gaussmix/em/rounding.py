"""How finely each column was recorded.

A tied value is a spike for the likelihood, but it stands for a cell of some width h. The search therefore
ranks fits by the likelihood expected when each value is spread evenly over its cell. That adds h^2/12 to
squared distances and scatters, and is a lower bound on the cell's probability, so a spike gains nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..checks import Floats
from ..distribution.components import Components
from ..kernels.batch import Batch

_PILE = 5  # copies of a value, from which it matters to the search
_POINT = 1e-2  # of the cell's variance: the floor where a value is an exact point rather than a rounding


class Rounding(NamedTuple):
    floors: Floats  # for each column, a variance below that of any healthy component
    spacing: Floats  # the typical gap between neighbouring values
    floor_shares: Floats  # the share of the cell's variance that a component on a single value keeps
    blur: Floats | None  # each cell's h^2/12, if any column has piles
    most_values: int  # the distinct values of the richest column

    @property
    def search_floors(self) -> Floats:
        """Well below the blur, which is what holds a point mass open while searching."""
        return self.floors if self.blur is None else self.floors * np.where(self.blur.any(axis=0), _POINT, 1.0)


def measure_rounding(sample: Batch, ordered: Floats, blurred: bool) -> Rounding:
    """`ordered` holds each column's values in order as a row, missing ones last."""
    gaps = np.diff(ordered, axis=1)
    gaps[~(gaps > 0)] = np.inf
    steps, closest = (gaps < np.inf).sum(axis=1), gaps.min(axis=1, initial=np.inf)
    # Values that differ only in their last bits are not a finer grid.
    resolution = np.fmax(np.abs(ordered[:, (ordered.shape[1] - 1) // 2]) * 1e-14, 1e-140)
    lone = np.fmax(np.abs(ordered[:, 0]) * 1e-6, 1e-140)
    spacing = _typical(gaps[:, :: 1 + steps.min() // 500]) if gaps.size else closest
    spacing = np.where(spacing < np.inf, spacing, np.where(steps, closest, lone))
    least = np.maximum(np.minimum(closest, spacing), np.maximum(resolution, 1e-7 * spacing))
    floor_shares = np.where((steps <= 1) | (sample.intervals is not None), _POINT, 1.0)
    blur = None
    if blurred and sample.intervals is None:
        piled = (
            (ordered[:, _PILE - 1 :] == ordered[:, : 1 - _PILE]).any(axis=1) if ordered.shape[1] >= _PILE else steps < 0
        )
        for c in np.flatnonzero((piled | (sample.weights is not None)) & (steps > 0)):
            widths = _cell_widths(sample.values[:, c], sample.weights)
            if widths is not None:
                blur = np.zeros(sample.values.shape) if blur is None else blur
                blur[:, c] = widths**2 / 12
    return Rounding(least**2 / 12 * floor_shares, spacing, floor_shares, blur, int(steps.max()) + 1)


def _typical(gaps: Floats) -> Floats:
    """Just under the median of each row's finite entries."""
    counts = (gaps < np.inf).sum(axis=1)
    return np.sort(gaps, axis=1)[np.arange(len(gaps)), counts // 2 - (counts > 1)]


def _cell_widths(column: Floats, weights: Floats | None) -> Floats | None:
    """Each value's cell, from the gaps to its neighbours on the grid; 0 where it is missing."""
    observed = ~np.isnan(column)
    values, place = np.unique(column[observed], return_inverse=True)
    counts = np.bincount(place, None if weights is None else weights[observed])
    if counts.max() < _PILE:
        return None
    # A rare value between two common ones is off the grid.
    nearby = sliding_window_view(np.concatenate([np.zeros(4), counts, np.zeros(4)]), 4).max(axis=1)
    on_grid = counts > 0.1 * np.minimum(nearby[:-5], nearby[5:])
    grid, counts = values[on_grid], counts[on_grid]
    gaps = np.diff(grid)
    order = np.argsort(gaps)
    mass = np.cumsum(np.minimum(counts[1:], counts[:-1])[order])
    typical = gaps[order[np.searchsorted(mass, mass[-1] / 2)]]
    # One long gap, as at the edge of a group, does not make a cell wide.
    beyond = np.concatenate([gaps[1:2] if len(gaps) > 1 else gaps, gaps, gaps[-2:-1] if len(gaps) > 1 else gaps])
    widths = (np.minimum(beyond[:-1], 2 * beyond[1:]) + np.minimum(beyond[1:], 2 * beyond[:-1])) / 2
    widths[[0, -1]] = np.minimum(gaps[[0, -1]], 2 * beyond[[0, -1]])
    # Among rare values, a gap shows that the data are sparse rather than that the grid is coarse.
    neighbours = np.maximum(np.append(counts[1:], 0), np.append(0, counts[:-1]))
    sparse = (counts < _PILE) | (neighbours < np.maximum(3, counts / 100))
    widths[sparse] = np.minimum(widths[sparse], typical)
    result = np.zeros(len(column))
    result[observed] = np.interp(values, grid, widths)[place]
    return result


def floors_for_polish(blurred: Components, blur: Floats, rounding: Rounding) -> Floats:
    """Floors for finishing a blurred fit on the exact likelihood.

    A healthy component will narrow by its blur and stay clear of its floor; none can slide on to a single value.
    """
    shares = np.clip(1 / np.maximum(blurred_share(blurred, blur), 0.1) - 2, rounding.floor_shares, 6)
    return np.maximum(shares * blur, rounding.floors)


def blurred_share(components: Components, blur: Floats) -> Floats:
    """Blur over variance: for each column if diagonal, else in the direction where it is largest."""
    if components.diagonal:
        return blur / components.variances
    sds = np.sqrt(components.variances)
    precisions, roots = np.linalg.inv(components.covariances / sds[:, :, None] / sds[:, None]), np.sqrt(blur) / sds
    return np.linalg.eigvalsh(precisions * roots[:, :, None] * roots[:, None])[:, -1:]
