"""Figures whose margins fit their text."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.spines import Spine
from matplotlib.transforms import Bbox

SIZE = (7.0, 4.6)
_PAD = 0.05  # inches
_MOST_MARGIN = 0.85  # of the figure, for two opposite margins together


class FittedFigure(Figure):
    """Sets its margins as it is drawn, until it is given margins or a layout engine.

    With an engine, saving draws everything twice and measures it four times, which takes a third as long again.
    """

    _fitting = True

    def subplots_adjust(self, *args: Any, **kwargs: Any) -> None:
        self._fitting = False
        super().subplots_adjust(*args, **kwargs)

    def draw(self, renderer: RendererBase) -> None:
        grid = [ax for ax in self.axes if ax.get_subplotspec() and ax.get_visible()]
        placed = not all(ax.get_in_layout() for ax in grid)  # as by set_position
        if grid and self._fitting and not placed and self.get_layout_engine() is None:
            ticks = _ticks(grid)
            self._fit_margins(grid, renderer)
            if _ticks(grid) != ticks:  # an axis of another length may have other labels
                self._fit_margins(grid, renderer)
        super().draw(renderer)

    def _fit_margins(self, grid: list[Axes], renderer: RendererBase) -> None:
        def extents(boxes: list[Any]) -> np.ndarray:
            return np.array(Bbox.union(boxes).transformed(self.transFigure.inverted()).extents)

        pad = _PAD * self.dpi / np.tile(Bbox.unit().transformed(self.transFigure).size, 2)
        outer, inner = extents([_with_text(ax, renderer) for ax in grid]), extents([ax.bbox for ax in grid])
        margins = np.abs(outer - inner) + pad
        headings = [self.get_supylabel(), self.get_supxlabel(), None, self.get_suptitle()]
        for text in self.texts:
            left, bottom, right, top = extents([text.get_window_extent(renderer)])
            margins += np.where([text.get_text() == words != "" for words in headings], [right, top, 0, 1 - bottom], 0)
        left, bottom, right, top = margins / np.maximum((margins + np.roll(margins, 2)) / _MOST_MARGIN, 1)
        super().subplots_adjust(left, bottom, 1 - right, 1 - top)


def new_figure(size: tuple[float, float] = SIZE) -> Figure:
    """A figure of pyplot's, so that notebooks and `plt.show()` display it."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, FigureClass=FittedFigure)


def _with_text(ax: Axes, renderer: RendererBase) -> Bbox | None:
    # Measuring a spine would lay out all its ticks again.
    others = [artist for artist in ax.get_default_bbox_extra_artists() if not isinstance(artist, Spine)]
    return ax.get_tightbbox(renderer, bbox_extra_artists=others, for_layout_only=True)


def _ticks(grid: list[Axes]) -> list[list[float]]:
    return [list(axis.get_majorticklocs()) for ax in grid if ax.axison for axis in (ax.xaxis, ax.yaxis)]
