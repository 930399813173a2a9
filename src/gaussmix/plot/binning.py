"""The bars of a histogram."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats
from .framing import beyond, frame, some
from .scene import Scene

_MOST_BINS = 200


class Bars(NamedTuple):
    heights: Floats
    """Densities, as a share of all rows, drawn or not."""
    left_out: float
    """The rows that lie beyond the edges, or in an open interval."""


def bars(line: Scene, edges: Floats) -> Bars:
    values, counts = line.values[:, 0], line.counts
    if line.bounds is None:
        mass = np.histogram(values, edges, weights=line.weights)[0].astype(float)
    else:
        lower, upper = line.bounds.T
        exact, closed = lower == upper, (lower < upper) & np.isfinite(upper - lower)
        mass = np.histogram(values[exact], edges, weights=counts[exact])[0]
        if closed.any():
            mass = mass + np.diff(_spread_evenly(lower[closed], upper[closed], counts[closed], edges))
    total = counts.sum()
    return Bars(mass / np.diff(edges) / total, 0 if np.isclose(mass.sum(), total, 1e-9, 0) else total - mass.sum())


def choose_edges(line: Scene) -> Floats:
    """The intervals' own bins, or bins narrow enough to show the components and aligned with any rounding."""
    if line.bounds is not None and (line.bounds[:, 0] < line.bounds[:, 1]).all():
        edges = np.unique(line.bounds[np.isfinite(line.bounds)])
        if 2 <= len(edges) <= _MOST_BINS:
            return edges
    low, high = extent(line)
    if low == high:
        return low + np.array([-0.5, 0.5]) * max(abs(low) / 100, 1)
    spread = (high - low) / 6
    if line.mixture:
        spread = min(spread, 1.4 * float(np.average(_sds(line)[:, 0], weights=line.mixture.weights)))
    rows = max(line.counts.sum(), len(line.values))
    width = np.clip(2.2 * spread / rows ** (1 / 3), (high - low) / _MOST_BINS, (high - low) / 8)
    distinct = np.unique(some(line.values[:, 0]))
    step = np.diff(distinct).min(initial=high - low)
    places = (distinct - distinct[0]) / step
    if step > width / 20 and np.abs(places - places.round()).max() < 0.05:
        # Bins that hold now two and now three of the possible values would show teeth that the data lack.
        width, low = step * max(round(width / step), 1), low - step / 2
    return low + width * np.arange(int((high - low) / width) + 2)


def extent(line: Scene) -> tuple[float, float]:
    """The range of the values that are in the frame."""
    values = line.values[:, 0]
    means, sds = (line.mixture.means, _sds(line)) if line.mixture else (np.empty(0), np.empty(0))
    if limits := frame(values, means, sds):
        values = values[~beyond(values, limits)]
    return float(values.min()), float(values.max())


def _sds(line: Scene) -> Floats:
    """Of Student's t, the scales, which are finite."""
    return line.model.composition.wide_law.sds


def _spread_evenly(lower: Floats, upper: Floats, counts: Floats, points: Floats) -> Floats:
    """The count below each point, if each interval's count is uniform on it."""
    knots, place = np.unique(np.concatenate([lower, upper]), return_inverse=True)
    rates = counts / (upper - lower)
    slopes = np.bincount(place, np.concatenate([rates, -rates])).cumsum()
    return np.interp(points, knots, np.append(0, (slopes[:-1] * np.diff(knots)).cumsum()))
