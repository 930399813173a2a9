"""Every pair of columns."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..errors import GaussmixError
from .binning import choose_edges
from .figures import new_figure
from .framing import report_strays
from .histograms import draw_histogram
from .lettering import write
from .marks import draw_rows
from .outlines import draw_components
from .scene import Scene
from .style import component_entries, legend, prepare
from .units import in_user_units, on_model_scale
from .views import along_columns, complementary_columns, require_plane

_MOST_COLUMNS = 5
_PANEL = 1.7  # inches


def pairs(
    model: Any = None, data: Any = None, columns: Any = None, *, sample_weight: Any = None, ax: Any = None
) -> NDArray[Any]:
    """A scatter plot for each pair of columns, below a diagonal of histograms. Returns a square array of axes.

    Args:
        columns: by default all, or of more than five those five that best separate the components.
        ax: a square array of axes, or a figure in which to make them.
    """
    scene, transforms = on_model_scale(Scene.of(model, data, sample_weight, columns).require_rows())
    require_plane(scene)
    chosen = default_columns(scene) if columns is None else scene.positions(columns)
    if len(chosen) < 2:
        raise GaussmixError("pairs needs at least two columns. For one, use histogram.")
    grid = _grid(ax, len(chosen))
    last, outside = len(chosen) - 1, np.zeros(len(scene.values), bool)
    for (i, j), panel in np.ndenumerate(grid):
        if j > i:
            panel.set_axis_off()
            continue
        prepare(panel)
        panel.locator_params(nbins=3)
        panel.ticklabel_format(scilimits=(-3, 5))
        panel.xaxis.offsetText.set(fontsize="x-small", visible=i == last)
        panel.yaxis.offsetText.set(fontsize="x-small", visible=j == 0)
        panel.tick_params(labelsize="x-small", bottom=i == last, labelbottom=i == last, left=j == 0, labelleft=j == 0)
        for label, column, shown in [(panel.xaxis.label, j, i == last), (panel.yaxis.label, i, j == 0 and i > 0)]:
            label.set_fontsize("small")
            write(label, scene.name(chosen[column]) if shown else "", 24)
        if j < i:
            plane = along_columns(scene, (chosen[j], chosen[i]))
            outside |= draw_rows(panel, plane, scene.styles, scene.weights, scale=0.35)
            if scene.mixture:
                draw_components(panel, plane, scene.mixture, scale=0.35)
    for j, column in enumerate(chosen):
        _draw_diagonal(grid, j, scene.line(column))
    for i, j in zip(*np.tril_indices(len(chosen)), strict=True):
        in_user_units(grid[i, j], transforms[chosen[j]], transforms[chosen[i]] if j < i else None, ticks=6)
    if scene.mixture:
        _legend_in(grid[0, last], scene)
    report_strays(grid[0, last], scene.counts[outside].sum(), "beyond some axes")
    if columns is None and len(chosen) < scene.d:
        grid[0, 0].set_title(f"{len(chosen)} of {scene.d} columns", loc="left", fontsize="small")
    return grid


def default_columns(scene: Scene) -> list[int]:
    if scene.mixture is None:
        return list(range(min(scene.d, _MOST_COLUMNS)))
    return complementary_columns(scene.mixture, _MOST_COLUMNS)


def grid_size(side: int) -> tuple[float, float]:
    return _PANEL * side + 1, _PANEL * side + 0.5


def _grid(ax: Any, side: int) -> NDArray[Any]:
    ax = new_figure(grid_size(side)) if ax is None else ax
    grid = ax.subplots(side, side) if isinstance(ax, Figure) else np.asarray(ax, object)
    if grid.shape != (side, side):
        raise GaussmixError(f"ax must be a figure, or a {side} × {side} array of axes, as from plt.subplots.")
    return grid


def _draw_diagonal(grid: NDArray[Any], j: int, line: Scene) -> None:
    """A column's histogram; and one range for that column in every panel that shows it."""
    draw_histogram(grid[j, j], line, choose_edges(line))
    grid[j, j].set_yticks([])
    grid[j, j].spines["left"].set_visible(False)
    below, left = grid[j + 1 :, j], grid[j, :j]
    limits = [panel.get_xlim() for panel in below] + [panel.get_ylim() for panel in left]
    for panel in grid[j:, j]:
        panel.set_xlim(np.min(limits), np.max(limits))
    for panel in left:
        panel.set_ylim(np.min(limits), np.max(limits))


def _legend_in(corner: Axes, scene: Scene) -> None:
    legend(corner, component_entries(scene.model))
    if box := corner.get_legend():
        box.set(bbox_to_anchor=(0, 1), in_layout=False)
