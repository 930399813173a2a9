"""Plots of the rows on one plane."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D

from ..distribution.mixture import Mixture
from ..intervals import Intervals
from .binning import extent
from .framing import report_strays
from .layout import FittedFigure
from .marks import (
    MOST_MARKERS,
    Plane,
    draw_components,
    draw_image,
    draw_markers,
    draw_rows,
    ellipses,
    marker_areas,
    set_frame,
    unhidden,
)
from .scene import Scene
from .style import INK, NO_CLASS, component_entries, component_styles, legend, prepare
from .views import along_columns, along_discriminants

_COVERAGES = (0.99, 0.9, 0.75, 0.5, 0.25)
_GRID = 220
_DOUBT_NAME = "chance that the label is wrong"
_DOUBT = ListedColormap(colormaps["magma_r"](np.linspace(0.1, 0.95, 32)))


def scatter(
    model: Any = None, data: Any = None, columns: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Two columns, the first two by default. A model adds a marker and a 95% ellipse for each component."""
    scene = Scene.of(model, data, sample_weight, columns)
    return _clusters(ax, scene, along_columns(scene, columns))


def projection(model: Any = None, data: Any = None, *, sample_weight: Any = None, ax: Axes | None = None) -> Axes:
    """All columns, projected on the plane that best separates the components."""
    scene = Scene.of(model, data, sample_weight)
    return _clusters(ax, scene, along_discriminants(scene))


def contours(
    model: Any = None, data: Any = None, columns: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """The densest regions that hold 25% to 99% of the mixture, in two columns, over the rows if they are given."""
    scene = Scene.of(model, data, sample_weight)
    mixture, plane = scene.model, along_columns(scene, columns)
    ax = prepare(ax, *plane.names)
    outside = draw_rows(ax, plane, np.full(len(plane.x), NO_CLASS), scene.weights, scale=0.7)
    report_strays(ax, scene.counts[outside].sum())
    reach = plane.means[:, None] + 1.4 * (ellipses(plane) - plane.means[:, None])
    ax.update_datalim(reach.reshape(-1, 2))
    ax.autoscale_view()
    x, y = np.linspace(*ax.get_xlim(), _GRID), np.linspace(*ax.get_ylim(), _GRID)
    # Widened by half a cell, so that a point mass cannot fall between the lines of the grid.
    blur = np.diag([x[1] - x[0], y[1] - y[0]]) ** 2 / 4
    noise = mixture.marginal(scene.positions((0, 1) if columns is None else columns)).noise
    seen = Mixture(mixture.weights, plane.means, plane.covariances + blur, noise=noise)
    heights = seen.pdf(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)).reshape(_GRID, _GRID)
    coverages = _COVERAGES if mixture.k < 20 else _COVERAGES[1::2]
    levels = np.quantile(seen.pdf(seen.sample(20_000, seed=0)[0]), 1 - np.array(coverages))
    colours = colormaps["plasma"](np.linspace(0, 0.75, len(levels)))
    # A contour within the flat noise would trace only the edge of its box.
    floor = 1.01 * noise.weight * np.exp(noise.log_density) if noise else 0
    drawn = np.flatnonzero((levels > floor) & (np.diff(levels, prepend=0) > 0))
    if len(drawn):
        ax.contour(x, y, heights, levels[drawn], colors=colours[drawn], linewidths=1.3)
    legend(ax, [(Line2D([], [], color=colours[i]), f"{coverages[i]:.0%}") for i in drawn[::-1]], "share inside")
    return ax


def uncertainty(
    model: Any = None, data: Any = None, columns: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """The chance that each row's label is wrong: against the value, on two columns, or on the projection."""
    scene = Scene.of(model, data, sample_weight).require_rows()
    if scene.d == 1:
        return _uncertainty_along(ax, scene.line(columns))
    plane = along_discriminants(scene) if scene.d > 2 and columns is None else along_columns(scene, columns)
    ax = prepare(ax, *plane.names)
    hidden = set_frame(ax, plane) | np.isnan(plane.x + plane.y)
    report_strays(ax, scene.counts[hidden].sum(), "incomplete or beyond the axes")
    rows = np.flatnonzero(~hidden)
    doubt = scene.model.uncertainty(scene.values)
    scale = ScalarMappable(Normalize(0, max(0.5, doubt[rows].max(initial=0))), _DOUBT)
    if len(rows) > MOST_MARKERS:
        shades = (doubt[rows] * (_DOUBT.N - 1) / scale.get_clim()[1]).round().astype(np.int64)
        weights = None if scene.weights is None else scene.weights[rows]
        draw_image(ax, plane.x[rows], plane.y[rows], _DOUBT(np.arange(_DOUBT.N)), shades, weights)
    else:
        rows = rows[np.argsort(doubt[rows])]
        areas = marker_areas(len(rows), None if scene.weights is None else scene.weights[rows])
        areas *= 0.7 + 4 * doubt[rows]
        ax.scatter(plane.x[rows], plane.y[rows], areas, color=scale.to_rgba(doubt[rows]), linewidths=0)
    ax.add_collection(LineCollection(list(ellipses(plane)), colors=INK, linewidths=0.5, alpha=0.5))
    ax.autoscale_view()
    room = 0.04 if isinstance(ax.figure, FittedFigure) else 0.15  # elsewhere it must hold the labels too
    ax.figure.colorbar(scale, ax=ax, label=_DOUBT_NAME, fraction=room).outline.set_visible(False)
    return ax


def _clusters(ax: Axes | None, scene: Scene, plane: Plane) -> Axes:
    ax = prepare(ax, *plane.names)
    outside = draw_rows(ax, plane, scene.styles, scene.weights)
    report_strays(ax, scene.counts[outside].sum())
    if scene.mixture:
        draw_components(ax, plane, scene.mixture)
        legend(ax, component_entries(scene.mixture))
    return ax


def _uncertainty_along(ax: Axes | None, line: Scene) -> Axes:
    mixture, values, (low, high) = line.model, line.values[:, 0], extent(line)
    ax = prepare(ax, line.name(0), _DOUBT_NAME)
    x = np.union1d(np.linspace(low, high, 2000), np.nan_to_num(mixture.thresholds(), nan=low).clip(low, high))
    ax.plot(x, mixture.uncertainty(x), color=INK, linewidth=0.8, zorder=0)
    inside = (low <= values) & (values <= high)
    report_strays(ax, line.counts[~inside].sum())
    rows = np.flatnonzero(inside)[unhidden(values[inside])]
    shown = values[rows] if line.bounds is None else Intervals(*line.bounds[rows].T)
    styles = component_styles(mixture)[mixture.predict(shown)]
    weights = None if line.weights is None else line.weights[rows]
    draw_markers(ax, values[rows], mixture.uncertainty(shown), styles, weights, scale=1.5)
    ax.set_ylim(-0.02, max(0.52, ax.get_ylim()[1]))
    legend(ax, component_entries(mixture))
    return ax
