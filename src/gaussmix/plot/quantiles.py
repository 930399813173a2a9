"""The Q-Q plot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..checks import Floats
from ..errors import GaussmixError
from .scene import Scene
from .style import COLOURS, INK, prepare
from .units import in_user_units, on_model_scale

_MOST_POINTS = 2000


def qq(
    model: Any = None,
    data: Any = None,
    *,
    column: int | str | None = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The quantiles of one column, the first by default, against the mixture's. A good fit follows the line."""
    line, (transform,) = on_model_scale(Scene.of(model, data, sample_weight).require_rows().line(column))
    mixture = line.model
    values, shares = known_quantiles(line)
    if len(values) == 0:
        raise GaussmixError("No quantile of the data is known. Pass values, or intervals that do not all overlap.")
    if len(values) > _MOST_POINTS:
        # Evenly through the middle, and ever closer towards the ends, where each row matters.
        tail = np.geomspace(1, len(values) / 2, _MOST_POINTS // 4).astype(int)
        middle = np.linspace(0, len(values) - 1, _MOST_POINTS // 2).astype(int)
        chosen = np.unique(np.concatenate([tail - 1, middle, len(values) - tail]))
        values, shares = values[chosen], shares[chosen]
    expected = line.recorded.quantiles(shares, values[0], values[-1]) if line.recorded else mixture.ppf(shares)
    ax = prepare(ax, "quantile of the mixture", line.name(0))
    ax.plot(expected, values, "o", color=COLOURS[0], markersize=5 if len(values) < 200 else 3, markeredgewidth=0)
    ends = [min(expected[0], values[0]), max(expected[-1], values[-1])]
    ax.plot(ends, ends, color=INK, linewidth=0.8, scalex=False, scaley=False)
    return in_user_units(ax, transform, transform)


def known_quantiles(line: Scene) -> tuple[Floats, Floats]:
    """Values in order, and the share of rows below each. Intervals give the upper bounds that none straddles."""
    lower, upper = (line.values[:, 0],) * 2 if line.bounds is None else line.bounds.T
    if line.bounds is None and line.weights is None:
        return np.sort(upper), (np.arange(len(upper)) + 0.5) / len(upper)
    order = np.argsort(lower) if line.bounds is None else np.lexsort([upper, lower])
    lower, upper, counts = lower[order], upper[order], line.counts[order]
    reach = np.maximum.accumulate(upper)
    below = counts.cumsum()
    shares = (below - np.where(lower == reach, counts / 2, 0)) / below[-1:]
    known = (reach <= np.append(lower[1:], np.inf)) & (shares < 1) & np.isfinite(reach)
    return reach[known], shares[known]
