"""Plots of a transformed mixture. They are drawn on the model's scale, and their axes then take the user's units."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.scale import FuncTransform
from matplotlib.text import Annotation
from matplotlib.ticker import FixedLocator, FuncFormatter
from matplotlib.transforms import IdentityTransform, blended_transform_factory
from matplotlib.transforms import Transform as Placement

from ..checks import Floats
from ..kernels.batch import Batch
from ..model.columns.transform import Transform
from ..model.mixture import mixture_of
from .scene import Scene

Curve = Callable[[Any], Any]
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_TICKS = 7  # at most, on a full-sized axis


def on_model_scale(scene: Scene) -> tuple[Scene, list[Transform | None]]:
    """Also each column's transform."""
    if not (transform := scene.mixture and scene.mixture.transform):
        return scene, [None] * scene.d
    batch = Batch(scene.values, intervals=scene.bounds)
    transform.refuse_outside(batch, scene.names)
    batch, mixture = transform.applied(batch), mixture_of(scene.model.composition.untransformed)
    moved = replace(scene, mixture=mixture, values=batch.values, bounds=batch.intervals, _columns={})
    return moved, [transform.take([c]) for c in range(scene.d)]


def in_user_units(ax: Axes, x: Transform | None = None, y: Transform | None = None, *, ticks: int = _TICKS) -> Axes:
    """The picture stays as it is, while the limits, the ticks and whatever is drawn later are in the user's units."""
    if not (x or y):
        return ax
    limits = ax.get_xlim(), ax.get_ylim()
    for artist in [*ax.lines, *ax.collections, *ax.patches, *ax.images, *ax.texts]:
        if isinstance(artist, PathCollection):
            artist.set_offset_transform(_placed(artist.get_offset_transform(), ax, x, y))
        elif isinstance(artist, Annotation):
            artist.xycoords = _placed(ax.transData, ax, x, y) if artist.xycoords == "data" else artist.xycoords
        else:
            artist.set_transform(_placed(artist.get_transform(), ax, x, y))
    for name, axis, transform, ends in zip("xy", (ax.xaxis, ax.yaxis), (x, y), limits, strict=True):
        if transform:
            _rescale(ax, name, axis, transform, np.array(ends), ticks)
    return ax


def _placed(placement: Placement, ax: Axes, *transforms: Transform | None) -> Placement:
    parts = [
        FuncTransform(_flat(transform.inverse), _flat(transform.forward))
        if transform and in_data
        else IdentityTransform()
        for transform, in_data in zip(transforms, placement.contains_branch_separately(ax.transData), strict=True)
    ]
    return blended_transform_factory(*parts) + placement


def _flat(function: Curve) -> Curve:
    return lambda values: np.clip(function(np.asarray(values)[..., None])[..., 0], -1e300, 1e300)


def _rescale(ax: Axes, name: str, axis: Axis, transform: Transform, ends: Floats, ticks: int) -> None:
    forward, inverse = _flat(transform.forward), _flat(transform.inverse)
    limits, set_scale = inverse(ends), getattr(ax, f"set_{name}scale")
    if transform.names == ("log",):
        set_scale("log")
    else:
        set_scale("function", functions=(forward, inverse))
    getattr(ax, f"set_{name}lim")(*limits)
    axis.set_major_locator(FixedLocator(_round_ticks(forward, inverse, forward(limits), ticks).tolist()))
    axis.set_major_formatter(FuncFormatter(_written))
    axis.set_minor_locator(FixedLocator(_minor_ticks(forward, limits).tolist()))


def _minor_ticks(forward: Curve, limits: Floats) -> Floats:
    """Where the axis spans decades: the multiples of each power of ten, wherever they are not crowded."""
    steps = np.outer(10.0 ** (np.floor(np.log10(np.abs(limits).max())) - np.arange(8)[::-1]), range(1, 10))
    roomy = np.diff(forward(steps[:, [0, -1]]))[:, 0] > np.ptp(forward(limits)) / 12
    values = np.append(-steps[roomy], steps[roomy])
    return np.sort(values[(limits[0] < values) & (values < limits[1])]) if limits[1] > 30 * limits[0] else np.empty(0)


def _written(value: float, _: Any) -> str:
    """Large powers of ten as such, which leaves room for more of them."""
    if abs(value) >= 1000 and (power := np.log10(abs(value))).is_integer():
        return f"{'−' if value < 0 else ''}10{str(int(power)).translate(_RAISED)}"
    return f"{value:g}".replace("e+0", "e").replace("-", "−")


def _round_ticks(forward: Curve, inverse: Curve, ends: Floats, most: int) -> Floats:
    """The roundest numbers first, wherever there is room for one."""
    room, values = np.ptp(ends) / most, inverse(np.linspace(ends[0], ends[1], 400)[1:-1])
    decades = np.sign(values) * 10 ** np.floor(np.log10(np.maximum(np.abs(values), 1e-300)))
    rounded = [np.array([float(f"{value:.{digits}g}") for value in values]) for digits in range(1, 9)]
    chosen: list[float] = []
    for candidates in (np.zeros(1), decades, 5 * decades, 2 * decades, *rounded):
        candidates = np.unique(candidates)[::-1]
        for value, place in zip(candidates, forward(candidates), strict=True):
            if ends[0] < place < ends[1] and (np.abs(forward(np.array(chosen)) - place) > room).all():
                chosen.append(value)
        if len(chosen) >= most / 2:
            break
    return np.sort(chosen)
