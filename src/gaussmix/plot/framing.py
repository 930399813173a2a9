"""The range of an axis."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..checks import Floats, plural
from .style import remark

_ENOUGH = 20_000  # rows from which to judge a range or a rounding


def frame(values: Floats, means: Floats, sds: Floats) -> tuple[float, float] | None:
    """Limits that keep every component in view, if strays would squeeze the other rows into a corner."""
    sample = some(values)
    sample = sample[~np.isnan(sample)]
    if len(sample) == 0:
        return None
    low, high = np.quantile(sample, [0.02, 0.98], method="nearest")
    span = high - low
    reach = np.minimum(3 * sds, span / 2)
    low, high = (means - reach).min(initial=low - span), (means + reach).max(initial=high + span)
    least, most = np.nanmin(values), np.nanmax(values)
    low, high = max(low, least), min(high, most)
    return (float(low), float(high)) if span > 0 and high - low < (most - least) / 3 else None


def beyond(values: Floats, limits: tuple[float, float]) -> np.ndarray:
    return (values < limits[0]) | (values > limits[1])


def report_strays(ax: Axes, count: float, where: str = "beyond the axes") -> None:
    if count > 0:
        remark(ax, f"Not drawn: {plural(float(f'{count:.6g}'), 'row')} {where}")


def some(values: NDArray[Any]) -> NDArray[Any]:
    return values if len(values) <= _ENOUGH else np.random.default_rng(0).choice(values, _ENOUGH)
