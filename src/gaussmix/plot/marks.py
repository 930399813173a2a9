"""Rows on a plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from ..checks import Floats, Integers
from .framing import beyond, frame, some
from .style import COLOURS, MARKERS
from .views import Plane

MOST_MARKERS = 10_000
_PLACES = 1500


def set_frame(ax: Axes, plane: Plane) -> NDArray[np.bool_]:
    """Fix the limits of an axis that strays would stretch. Returns which rows lie beyond them."""
    outside = np.zeros(len(plane.x), bool)
    for axis, values in enumerate([plane.x, plane.y]):
        if limits := frame(values, plane.means[:, axis], np.sqrt(plane.covariances[:, axis, axis])):
            margin = 0.03 * (limits[1] - limits[0])
            limits = (ax.set_ylim if axis else ax.set_xlim)((limits[0] - margin, limits[1] + margin))
            outside |= beyond(values, limits)
    return outside


def draw_rows(ax: Axes, plane: Plane, styles: Integers, weights: Floats | None, scale: float = 1) -> NDArray[np.bool_]:
    """A marker for each row, or a shaded image of many. Returns which rows lie beyond the axes.

    A row that lacks one coordinate is a tick at the edge.
    """
    outside, lacks_x, lacks_y = set_frame(ax, plane), np.isnan(plane.x), np.isnan(plane.y)
    for axis, rows in enumerate([lacks_y & ~lacks_x & ~outside, lacks_x & ~lacks_y & ~outside]):
        draw_rug(ax, axis, (plane.x, plane.y)[axis][rows], styles[rows])
    hidden = lacks_x | lacks_y | outside
    shown: Any = ~hidden if hidden.any() else ...
    x, y, styles, weights = plane.x[shown], plane.y[shown], styles[shown], None if weights is None else weights[shown]
    if len(x) > MOST_MARKERS:
        draw_image(ax, x, y, COLOURS, styles, weights, scale)
    else:
        draw_markers(ax, x, y, styles, weights, scale)
    return outside


def draw_markers(ax: Axes, x: Floats, y: Floats, styles: Integers, weights: Floats | None, scale: float) -> None:
    areas = marker_areas(len(x), weights) * scale
    # The commonest first, so that they do not hide the rare.
    for style in sorted(np.unique(styles), key=lambda style: -np.count_nonzero(styles == style)):
        rows = styles == style
        ax.scatter(
            x[rows],
            y[rows],
            areas[0] if weights is None else areas[rows],
            color=COLOURS[style],
            marker=MARKERS[style] if areas.mean() > 7 else "o",  # smaller shapes cannot be told apart, or vanish
            linewidths=0,
            alpha=0.85 if len(x) < 1000 else 0.6,
        )


def marker_areas(n: int, weights: Floats | None) -> Floats:
    area = np.clip(450 / np.sqrt(max(n, 1)), 5, 45)
    return np.full(n, area) if weights is None or n == 0 else area * np.clip(weights / weights.mean(), 0.1, 12)


def draw_image(
    ax: Axes, x: Floats, y: Floats, palette: Floats, codes: Integers, weights: Floats | None, scale: float = 1
) -> None:
    """Every row, in cells that have their rows' mean colour and are stronger the more they hold."""
    side = int(np.clip(np.sqrt(len(x)), 170, 300) * scale)
    (across, left, right), (up, bottom, top) = _cells(x, side), _cells(y, side)
    tally = np.bincount((up * side + across) * len(palette) + codes, weights, side * side * len(palette))
    image = tally.reshape(side * side, len(palette)) @ palette
    filled = image[:, 3] > 0
    mass = image[filled, 3]  # the palette is opaque, so its alphas count the rows
    image[filled] /= mass[:, None]
    depth = np.log(mass / mass.min())
    image[filled, 3] = 0.45 + 0.55 * depth / depth.max() if depth.any() else 1
    shown = ax.imshow(
        image.clip(0, 1).reshape(side, side, 4),
        extent=(left, right, bottom, top),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    shown.sticky_edges.x.clear()
    shown.sticky_edges.y.clear()
    ax.autoscale_view()


def draw_rug(ax: Axes, axis: int, values: Floats, styles: Integers) -> None:
    """Ticks along the x axis (0) or the y axis (1)."""
    if len(values) == 0:
        return
    rows = unhidden(values)
    values, styles = values[rows], styles[rows]
    ticks = np.stack(np.broadcast_arrays(values[:, None], [0.005, 0.04]), axis=-1)
    transform = ax.get_yaxis_transform() if axis else ax.get_xaxis_transform()
    segments = list(ticks[..., ::-1] if axis else ticks)
    ax.add_collection(LineCollection(segments, colors=COLOURS[styles], linewidths=0.8, transform=transform), False)
    ax.update_datalim([(values.min(),) * 2, (values.max(),) * 2], updatex=not axis, updatey=bool(axis))


def unhidden(values: Floats) -> Integers:
    """The rows to mark along a line. Marks at one place hide each other, so a random row stands for each place."""
    if len(values) <= _PLACES:
        return np.arange(len(values))
    standing, places, rows = np.full(_PLACES, -1), _cells(values, _PLACES)[0], np.arange(len(values))
    for candidates in (rows, np.random.default_rng(0).permutation(some(rows))):  # the first leaves no place empty
        standing[places[candidates]] = candidates
    return standing[standing >= 0]


def _cells(values: Floats, count: int) -> tuple[NDArray[np.int32], float, float]:
    """Each value's place among equal cells, and their range."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        low, high = low - max(abs(low) / 100, 0.5), high + max(abs(low) / 100, 0.5)
    places = values - low
    places *= count * (1 - 1e-12) / (high - low)
    return places.astype(np.int32), low, high
