"""The plot of each row's chance of a wrong label."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize

from ..intervals import Intervals
from .binning import extent
from .figures import FittedFigure
from .framing import report_strays
from .marks import MOST_MARKERS, draw_image, draw_markers, marker_areas, set_frame, unhidden
from .outlines import outlines
from .scene import Scene, labels_of, uncertainty_of
from .style import INK, component_entries, group_styles, legend, prepare
from .units import in_user_units, on_model_scale
from .views import along_columns, along_discriminants

_LABEL = "chance that the label is wrong"
_SHADES = ListedColormap(colormaps["magma_r"](np.linspace(0.1, 0.95, 32)))


def uncertainty(
    model: Any = None, data: Any = None, columns: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """The chance that each row's label is wrong: against the value, on two columns, or on the projection."""
    scene, transforms = on_model_scale(Scene.of(model, data, sample_weight).require_rows())
    if scene.d == 1:
        return in_user_units(_uncertainty_along(ax, scene.line(columns)), *transforms)
    plane = along_discriminants(scene) if scene.d > 2 and columns is None else along_columns(scene, columns)
    ax = prepare(ax, *plane.names)
    hidden = set_frame(ax, plane) | np.isnan(plane.x + plane.y)
    report_strays(ax, scene.counts[hidden].sum(), "incomplete or beyond the axes")
    rows = np.flatnonzero(~hidden)
    chances = uncertainty_of(scene.model, scene.values)
    scale = ScalarMappable(Normalize(0, max(0.5, chances[rows].max(initial=0))), _SHADES)
    if len(rows) > MOST_MARKERS:
        shades = (chances[rows] * (_SHADES.N - 1) / scale.get_clim()[1]).round().astype(np.int64)
        weights = None if scene.weights is None else scene.weights[rows]
        draw_image(ax, plane.x[rows], plane.y[rows], _SHADES(np.arange(_SHADES.N)), shades, weights)
    else:
        rows = rows[np.argsort(chances[rows])]
        areas = marker_areas(len(rows), None if scene.weights is None else scene.weights[rows])
        areas *= 0.7 + 4 * chances[rows]
        ax.scatter(plane.x[rows], plane.y[rows], areas, color=scale.to_rgba(chances[rows]), linewidths=0)
    ax.add_collection(LineCollection(outlines(plane, scene.model)[0], colors=INK, linewidths=0.5, alpha=0.5))
    ax.autoscale_view()
    room = 0.04 if isinstance(ax.figure, FittedFigure) else 0.15  # elsewhere it must hold the labels too
    ax.figure.colorbar(scale, ax=ax, label=_LABEL, fraction=room).outline.set_visible(False)
    return in_user_units(ax, *(transforms[c] for c in plane.columns))


def _uncertainty_along(ax: Axes | None, line: Scene) -> Axes:
    mixture, values, (low, high) = line.model, line.values[:, 0], extent(line)
    ax = prepare(ax, line.name(0), _LABEL)
    x = np.union1d(np.linspace(low, high, 2000), np.nan_to_num(mixture.thresholds(), nan=low).clip(low, high))
    ax.plot(x, uncertainty_of(mixture, x), color=INK, linewidth=0.8, zorder=0)
    inside = (low <= values) & (values <= high)
    report_strays(ax, line.counts[~inside].sum())
    rows = np.flatnonzero(inside)[unhidden(values[inside])]
    shown = values[rows] if line.bounds is None else Intervals(*line.bounds[rows].T)
    styles = group_styles(mixture)[labels_of(mixture, shown)]
    weights = None if line.weights is None else line.weights[rows]
    draw_markers(ax, values[rows], uncertainty_of(mixture, shown), styles, weights, scale=1.5)
    ax.set_ylim(-0.02, max(0.52, ax.get_ylim()[1]))
    legend(ax, component_entries(mixture))
    return ax
