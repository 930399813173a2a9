"""Figures whose margins fit their text."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

SIZE = (7.0, 4.6)


class FittedFigure(Figure):
    """Takes Matplotlib's tight layout as it is drawn, until it is given margins or a layout engine.

    A figure that has an engine of its own is drawn twice whenever it is saved.
    """

    _has_margins = False

    def subplots_adjust(self, *args: Any, **kwargs: Any) -> None:
        self._has_margins = True
        super().subplots_adjust(*args, **kwargs)

    def draw(self, renderer: RendererBase) -> None:
        if not self._has_margins and self.get_layout_engine() is None and self.axes and all(map(_in_grid, self.axes)):
            TightLayoutEngine(pad=0.7, rect=None).execute(self)  # type: ignore[arg-type]  # a rect takes two passes
            self._has_margins = False
        super().draw(renderer)


def _in_grid(ax: Axes) -> bool:
    """Not if the user has placed it, or while `bbox_inches="tight"` holds it still."""
    locator: object = ax.get_axes_locator()
    return bool(ax.get_in_layout() and ax.get_subplotspec() and hasattr(locator or ax, "get_subplotspec"))


def new_figure(size: tuple[float, float] = SIZE) -> Figure:
    """A figure of pyplot's, so that notebooks and `plt.show()` display it."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, FigureClass=FittedFigure)
