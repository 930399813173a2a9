"""From the user's choice of a transform to the rows on its scale."""

from functools import partial
from typing import Any

import numpy as np

from ..checks import Floats
from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..model.columns.transform import Transform
from ..notes import Option
from ..sources.source import Source
from .limits import check_values

_ROWS = 2000  # from which scales and first powers are taken
_FIRST_POWERS = np.arange(-2, 2.1, 0.25)
_MOST_POWERS = 100  # each costs a pass over the rows, at every step


def transformed(source: Source, given: Any, earlier: Transform | None) -> tuple[Source, Transform | None, float]:
    """Also the log Jacobian of all rows. An `earlier` transform of the same kinds keeps its scales and powers."""
    transform = Transform.parse(given, source.names, source.width)
    if transform is None:
        return source, None, 0.0
    if len(transform.estimated) > _MOST_POWERS:
        limit = f"Powers can be estimated for at most {_MOST_POWERS} columns. Name some, or use "
        raise GaussmixError(limit, Option("transform", "log"), ".")
    if not isinstance(given, Transform):
        profile = source.profile()
        check_values(source, profile)
        source.map(partial(_refuse_outside, transform, source.names, np.cumsum([0, *profile.lengths])))
        if earlier and earlier.names == transform.names:
            transform = earlier
        elif {"asinh", "power"} & set(transform.names):
            transform = _suited(transform, source.sample(profile, _ROWS, 0))
    return source.changed(transform.applied), transform, sum(source.map(partial(_log_jacobian, transform)))


def _suited(transform: Transform, batch: Batch) -> Transform:
    scales, powers = np.ones((2, len(transform.names)))
    for c, name in enumerate(transform.names):
        usable = batch.values[:, c] > 0 if name == "power" else np.abs(batch.values[:, c]) > 0
        values, weights = batch.values[usable, c].astype(np.float64), batch.frequencies[usable]
        if name == "asinh" and len(values):
            scales[c] = _linear_width(values, weights)
        elif name == "power" and len(values):
            scales[c] = _quantile(values, weights, 0.5)
            powers[c] = _most_normal_power(values, weights, scales[c])
    return Transform(transform.names, scales, powers)


def _linear_width(values: Floats, weights: Floats) -> float:
    """Values of the rarer sign are noise about 0, which would split in two unless asinh is straight for two sds."""
    rarer = values < 0 if weights @ np.sign(values) > 0 else values > 0
    noise = 3 * _quantile(np.abs(values[rarer]), weights[rarer], 0.5) if rarer.any() else 0.0
    return max(noise, _quantile(np.abs(values), weights, 0.05))


def _most_normal_power(values: Floats, weights: Floats, scale: float) -> float:
    grid = Transform(("power",) * len(_FIRST_POWERS), np.full(len(_FIRST_POWERS), scale), _FIRST_POWERS)
    repeated, shares = np.repeat(values[:, None], len(_FIRST_POWERS), axis=1), weights / weights.sum()
    with np.errstate(all="ignore"):
        moved = grid.forward(repeated) / scale
        logliks = shares @ grid.log_slopes(repeated) - np.log(shares @ (moved - shares @ moved) ** 2) / 2
    return float(_FIRST_POWERS[np.nanargmax(logliks)]) if np.ptp(values) > 0 else 1.0


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _refuse_outside(transform: Transform, names: Any, starts: Any, index: int, batch: Batch) -> None:
    transform.refuse_outside(batch, names, int(starts[index]))


def _log_jacobian(transform: Transform, index: int, batch: Batch) -> float:
    weights = batch.frequencies
    return float(weights @ np.where(weights > 0, transform.log_jacobians(batch), 0))
