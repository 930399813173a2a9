"""The bars of a histogram."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats
from .scene import Scene

_MOST_BINS = 200
_ENOUGH = 20_000  # rows from which to judge a range or a rounding


class Bars(NamedTuple):
    edges: Floats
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
    return Bars(edges, mass / np.diff(edges) / counts.sum(), float(counts.sum() - mass.sum()))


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
        spread = min(spread, 1.4 * float(np.average(line.mixture.sds[:, 0], weights=line.mixture.weights)))
    rows = max(line.counts.sum(), len(line.values))
    width = np.clip(2.2 * spread / rows ** (1 / 3), (high - low) / _MOST_BINS, (high - low) / 8)
    distinct = np.unique(_some(line.values[:, 0]))
    step = np.diff(distinct).min(initial=high - low)
    places = (distinct - distinct[0]) / step
    if step > width / 20 and np.abs(places - places.round()).max() < 0.05:
        # Bins that hold now two and now three of the possible values would show teeth that the data lack.
        width, low = step * max(round(width / step), 1), low - step / 2
    return low + width * np.arange(int((high - low) / width) + 2)


def extent(line: Scene) -> tuple[float, float]:
    """The range of the values, less any strays so far out that they would squeeze the rest into one bar."""
    values = line.values[:, 0]
    low, high = np.quantile(_some(values), [0.005, 0.995], method="nearest")
    low, high = (low - (high - low), high + (high - low)) if low < high else (-np.inf, np.inf)
    if line.mixture:
        means, sds = line.mixture.means, line.mixture.sds
        low, high = min(low, (means - 3 * sds).min()), max(high, (means + 3 * sds).max())
    near = values[(low <= values) & (values <= high)]
    return float(near.min()), float(near.max())


def _some(values: Floats) -> Floats:
    return values if len(values) <= _ENOUGH else np.random.default_rng(0).choice(values, _ENOUGH)


def _spread_evenly(lower: Floats, upper: Floats, counts: Floats, points: Floats) -> Floats:
    """The count below each point, if each interval's count is uniform on it."""
    knots, place = np.unique(np.concatenate([lower, upper]), return_inverse=True)
    rates = counts / (upper - lower)
    slopes = np.bincount(place, np.concatenate([rates, -rates])).cumsum()
    return np.interp(points, knots, np.append(0, (slopes[:-1] * np.diff(knots)).cumsum()))
