"""Plots of the rows on one plane."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D

from ..checks import Floats
from ..distribution.mixture import Mixture
from ..errors import GaussmixError
from ..intervals import Intervals
from .marks import MOST_MARKERS, Plane, draw_components, draw_image, draw_rows, ellipses, marker_areas
from .scene import Scene
from .style import INK, NO_CLASS, component_entries, legend, prepare
from .views import along_columns, along_discriminants

_COVERAGES = (0.99, 0.9, 0.75, 0.5, 0.25)
_GRID = 220
_DOUBT = ListedColormap(colormaps["magma_r"](np.linspace(0.1, 0.95, 256)))


def scatter(
    model: Any, data: Any = None, columns: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Two columns, the first two by default. A model adds a marker and a 95% ellipse for each component."""
    scene = Scene.of(model, data, sample_weight)
    return _clusters(ax, scene, along_columns(scene, columns))


def projection(model: Any, data: Any = None, *, sample_weight: Any = None, ax: Axes | None = None) -> Axes:
    """All columns, projected on the plane that best separates the components."""
    scene = Scene.of(model, data, sample_weight)
    return _clusters(ax, scene, along_discriminants(scene))


def contours(
    model: Any, data: Any = None, columns: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """The densest regions that hold 25% to 99% of the mixture, in two columns, over the rows if they are given."""
    scene = Scene.of(model, data, sample_weight)
    mixture, plane = scene.model, along_columns(scene, columns)
    ax = prepare(ax, *plane.names)
    draw_rows(ax, plane, np.full(len(plane.x), NO_CLASS), scene.weights, scale=0.7)
    reach = plane.means[:, None] + 1.4 * (ellipses(plane) - plane.means[:, None])
    x, y = np.linspace(reach.min(axis=(0, 1)), reach.max(axis=(0, 1)), _GRID).T
    # Widened by half a cell, so that a point mass cannot fall between the lines of the grid.
    blur = np.diag([x[1] - x[0], y[1] - y[0]]) ** 2 / 4
    noise = mixture.marginal(scene.positions((0, 1) if columns is None else columns)).noise
    seen = Mixture(mixture.weights, plane.means, plane.covariances + blur, noise=noise)
    heights = seen.pdf(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)).reshape(_GRID, _GRID)
    levels = np.quantile(seen.pdf(seen.sample(20_000, seed=0)[0]), 1 - np.array(_COVERAGES))
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(levels)))
    # A contour within the flat noise would trace only the edge of its box.
    floor = 1.01 * noise.weight * np.exp(noise.log_density) if noise else 0
    drawn = np.flatnonzero((levels > floor) & (np.diff(levels, prepend=0) > 0))
    if len(drawn):
        lines = ax.contour(
            x, y, heights, levels[drawn], colors=colours[drawn], linewidths=1.3 if mixture.k < 20 else 0.7
        )
        lines.sticky_edges.x.clear()
        lines.sticky_edges.y.clear()
    ax.autoscale()
    legend(ax, [(Line2D([], [], color=colours[i]), f"{_COVERAGES[i]:.0%}") for i in drawn[::-1]], "share inside")
    return ax


def uncertainty(
    model: Any, data: Any, columns: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """The chance that each row's label is wrong: against the value, on two columns, or on the projection."""
    scene = Scene.of(model, data, sample_weight)
    if len(scene.values) == 0:
        raise GaussmixError("There are no rows to draw. Pass the data.")
    if scene.d == 1:
        return _uncertainty_along(ax, scene.line(columns))
    plane = along_discriminants(scene) if scene.d > 2 and columns is None else along_columns(scene, columns)
    rows = np.flatnonzero(~np.isnan(plane.x + plane.y))
    doubt = scene.model.uncertainty(scene.values)
    scale = ScalarMappable(Normalize(0, max(0.5, doubt[rows].max(initial=0))), _DOUBT)
    ax = prepare(ax, *plane.names)
    if len(rows) > MOST_MARKERS:
        shades = (doubt[rows] * 255 / scale.get_clim()[1]).astype(np.int64)
        weights = None if scene.weights is None else scene.weights[rows]
        draw_image(ax, plane.x[rows], plane.y[rows], _DOUBT(np.arange(256)), shades, weights)
    else:
        rows = rows[np.argsort(doubt[rows])]
        areas = marker_areas(len(rows), None if scene.weights is None else scene.weights[rows])
        areas *= 0.7 + 4 * doubt[rows]
        ax.scatter(plane.x[rows], plane.y[rows], areas, color=scale.to_rgba(doubt[rows]), linewidths=0)
    for outline in ellipses(plane):
        ax.plot(*outline.T, color=INK, linewidth=0.5, alpha=0.5)
    ax.figure.colorbar(scale, ax=ax, label="chance that the label is wrong").outline.set_visible(False)
    return ax


def _clusters(ax: Axes | None, scene: Scene, plane: Plane) -> Axes:
    ax = prepare(ax, *plane.names)
    draw_rows(ax, plane, scene.styles, scene.weights)
    if scene.mixture:
        draw_components(ax, plane, scene.mixture)
        legend(ax, component_entries(scene.mixture))
    return ax


def _uncertainty_along(ax: Axes | None, line: Scene) -> Axes:
    mixture, values = line.model, line.values[:, 0]
    rows: Floats | Intervals = values if line.bounds is None else Intervals(*line.bounds.T)
    plane = Plane(values, mixture.uncertainty(rows), np.empty(0), np.empty(0), ("", ""))
    ax = prepare(ax, line.name(0), "chance that the label is wrong")
    cuts = mixture.thresholds()
    x = np.union1d(np.linspace(values.min(), values.max(), 2000), cuts[(values.min() < cuts) & (cuts < values.max())])
    ax.plot(x, mixture.uncertainty(x), color=INK, linewidth=0.8, zorder=0)
    # Rows this many lie on the curve without a gap, so some of them, and those at the ends, tell as much as all.
    shown = np.union1d(np.arange(0, len(values), 1 + len(values) // 3000), [values.argmin(), values.argmax()])
    some = plane._replace(x=plane.x[shown], y=plane.y[shown])
    draw_rows(ax, some, line.styles[shown], None if line.weights is None else line.weights[shown], scale=1.5)
    ax.set_ylim(-0.02, max(0.52, ax.get_ylim()[1]))
    legend(ax, component_entries(mixture))
    return ax
