"""From the user's choice of a transform to the rows on its scale."""

from functools import partial
from typing import Any

import numpy as np

from ..checks import Floats, column_name
from ..em.resolution import TYPICAL, measure_resolution
from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..model.columns.columns import Columns
from ..model.columns.transform import Transform
from ..model.mixture import Mixture
from ..notes import Option
from ..sources.source import Source
from .dependence import find_set_aside, rows_to_detect
from .limits import check_values

_ROWS = 2000  # from which scales and first powers are taken
_FIRST_POWERS = np.arange(-2, 2.1, 0.25)
_MOST_POWERS = 100  # each costs a pass over the rows, at every step


def chosen_transform(source: Source, given: Any, earlier: Mixture | None) -> Transform | None:
    """An `earlier` fit's transform of the same kinds keeps its scales and powers."""
    transform = Transform.parse(given, source.names, source.width)
    if transform is None or isinstance(given, Transform):
        return transform
    if len(transform.estimated) > _MOST_POWERS:
        limit = f"Powers can be estimated for at most {_MOST_POWERS} columns. Name some, or use "
        raise GaussmixError(limit, Option("transform", "log"), ".")
    check_values(source, profile := source.profile())
    if source.width > 1:  # a constant has no shape to mend
        names = tuple(np.where(profile.lowest < profile.highest, transform.names, None))  # type: ignore[call-overload]
        transform = transform._replace(names=names) if any(names) else transform
    source.map(partial(_refuse_outside, transform, source.names, np.cumsum([0, *profile.lengths])))
    if earlier and earlier.transform and earlier.transform.names == transform.names:
        return earlier.transform
    scaled = {"asinh", "power"} & {*transform.names}
    return _suited(transform, source.sample(profile, _ROWS, 0)) if scaled else transform


def total_log_jacobian(source: Source, columns: Columns) -> float:
    return sum(source.map(partial(_log_jacobian, columns))) if columns.transform else 0.0


def refuse_bent_relations(source: Source, columns: Columns) -> None:
    """A total lies on a curved surface once transformed, and components would do nothing but tile that surface."""
    profile, straight = source.profile(), columns.set_aside.columns if columns.set_aside else ()
    rows = np.asarray(source.sample(profile, max(_ROWS, rows_to_detect(source.width)), 0).values, np.float64)
    spacing = measure_resolution(rows, None, False, profile.highest - profile.lowest)[:, TYPICAL]
    found = find_set_aside(profile, rows, spacing * min(len(rows) / profile.rows, 1), dependent_too=True)
    for column, slopes in zip(found.columns, found.slopes, strict=True) if found else ():
        if found and slopes.any() and column not in straight:
            parents = ", ".join(column_name(source.names, c) for c in found.kept[slopes != 0])
            raise GaussmixError(
                f"The values of {column_name(source.names, column)} follow from {parents}, by a linear relation that "
                "the transform would bend. Leave out one of these columns."
            )


def _suited(transform: Transform, batch: Batch) -> Transform:
    scales, powers = np.ones((2, len(transform.names)))
    for c, name in enumerate(transform.names):
        usable = batch.values[:, c] > 0 if name == "power" else np.abs(batch.values[:, c]) > 0
        values, weights = batch.values[usable, c].astype(np.float64), batch.frequencies[usable]
        if name == "asinh" and len(values):
            scales[c] = linear_width(values, weights)
        elif name == "power" and len(values):
            scales[c] = _quantile(values, weights, 0.5)
            powers[c] = _most_normal_power(values, weights, scales[c])
    return Transform(transform.names, scales, powers)


def linear_width(values: Floats, weights: Floats) -> float:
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


def _log_jacobian(columns: Columns, index: int, batch: Batch) -> float:
    weights = batch.frequencies
    return float(weights @ np.where(weights > 0, columns.log_jacobians(batch), 0))
