"""The clusters and the density on one plane."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..model.mixture import Mixture
from .framing import report_strays
from .marks import draw_rows
from .outlines import draw_components, ellipses
from .scene import Scene
from .style import NO_CLASS, component_entries, legend, prepare
from .units import in_user_units, on_model_scale
from .views import Plane, along_columns, along_discriminants

_COVERAGES = (0.99, 0.9, 0.75, 0.5, 0.25)
_GRID = 220


def scatter(
    model: Any = None, data: Any = None, columns: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Two columns, the first two by default. A model adds each component's ellipse, or each group's outline."""
    scene, transforms = on_model_scale(Scene.of(model, data, sample_weight, columns))
    plane = along_columns(scene, columns)
    return in_user_units(_clusters(ax, scene, plane), *(transforms[c] for c in plane.columns))


def projection(model: Any = None, data: Any = None, *, sample_weight: Any = None, ax: Axes | None = None) -> Axes:
    """All columns, projected on the plane that best separates the components."""
    scene, _ = on_model_scale(Scene.of(model, data, sample_weight))
    return _clusters(ax, scene, along_discriminants(scene))


def contours(
    model: Any = None, data: Any = None, columns: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """The densest regions that hold 25% to 99% of the mixture, in two columns, over the rows if they are given."""
    scene, transforms = on_model_scale(Scene.of(model, data, sample_weight))
    mixture, plane = scene.model, along_columns(scene, columns)
    ax = prepare(ax, *plane.names)
    outside = draw_rows(ax, plane, np.full(len(plane.x), NO_CLASS), scene.weights, scale=0.7)
    report_strays(ax, scene.counts[outside].sum())
    reach = plane.means[:, None] + 1.4 * (
        ellipses(plane, None if mixture.df is None else mixture.df.clip(3)) - plane.means[:, None]
    )
    ax.update_datalim(reach.reshape(-1, 2))
    ax.autoscale_view()
    x, y = np.linspace(*ax.get_xlim(), _GRID), np.linspace(*ax.get_ylim(), _GRID)
    # Widened by half a cell, so that a point mass cannot fall between the lines of the grid.
    cell_covariance = np.diag([x[1] - x[0], y[1] - y[0]]) ** 2 / 4
    noise = mixture.marginal(plane.columns).noise
    spread: Any = {"covariances" if mixture.df is None else "scales": plane.covariances + cell_covariance}
    seen = Mixture(mixture.weights, plane.means, df=mixture.df, noise=noise, **spread)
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
    return in_user_units(ax, *(transforms[c] for c in plane.columns))


def _clusters(ax: Axes | None, scene: Scene, plane: Plane) -> Axes:
    ax = prepare(ax, *plane.names)
    outside = draw_rows(ax, plane, scene.styles, scene.weights)
    report_strays(ax, scene.counts[outside].sum())
    if scene.mixture:
        draw_components(ax, plane, scene.mixture)
        legend(ax, component_entries(scene.mixture))
    return ax
