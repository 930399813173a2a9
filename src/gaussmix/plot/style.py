"""The look that all plots share. It is set on each artist, so Matplotlib's settings stay as they are."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from ..checks import Integers
from ..errors import GaussmixError
from ..model.mixture import Mixture
from .figures import new_figure
from .lettering import write

# A style is a place in both lists. The colours are Okabe and Ito's, then Tol's; the last style is for no class.
COLOURS = to_rgba_array(
    ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933", "#882255", "#808080"]
)
MARKERS = "os^DvP<>*X"
DISTINCT = len(MARKERS) - 1
NO_CLASS = DISTINCT
INK, FAINT = "#222222", "#D9D9D9"

Entry = tuple[Artist, object]


def prepare(ax: Axes | None, x: object = "", y: object = "") -> Axes:
    """The given axes or new ones, with their labels."""
    if not isinstance(ax, Axes | None):
        raise GaussmixError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}.")
    ax = ax or new_figure().add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_in_layout(False)  # to measure a spine is to lay out all its ticks again
    write(ax.xaxis.label, x)
    write(ax.yaxis.label, y)
    return ax


def remark(ax: Axes, text: str) -> None:
    ax.set_title(text, loc="right", fontsize="small", color="#555555")


def legend(ax: Axes, entries: Sequence[Entry], title: str | None = None) -> None:
    """Beside the axes, where it hides no data."""
    if not entries:
        return
    box = ax.legend(
        [handle for handle, _ in entries],
        [""] * len(entries),
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        borderaxespad=0,
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        alignment="left",
    )
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        write(text, name, 30)


def swatch(style: int) -> Line2D:
    return Line2D([], [], color=COLOURS[style], marker=MARKERS[style], linestyle="none")


def component_styles(mixture: Mixture) -> Integers:
    """A style for each component, then one for the label -1. Once styles repeat, neighbours still differ."""
    styles = list(range(min(mixture.k, DISTINCT)))
    centres = mixture.means / np.sqrt(mixture.weights @ mixture.sds**2)
    for j in range(DISTINCT, mixture.k):
        nearest = np.full(DISTINCT, np.inf)
        np.minimum.at(nearest, styles, np.linalg.norm(centres[:j] - centres[j], axis=1))
        styles.append(int(nearest.argmax()))
    return np.array([*styles, NO_CLASS])


def component_names(mixture: Mixture) -> Sequence[str]:
    return mixture.component_names or [str(j) for j in range(mixture.k)]


def component_entries(mixture: Mixture) -> list[Entry]:
    """Legend entries with the weights. Components too many to tell by colour are named on the plot instead."""
    names = mixture.component_names or [f"component {j}" for j in range(mixture.k)]
    shares = list(enumerate(zip(names, mixture.weights, strict=True))) if mixture.k <= DISTINCT else []
    if mixture.noise:
        shares.append((NO_CLASS, ("noise", mixture.noise.weight)))
    return [(swatch(style), f"{name} ({weight:.{0 if weight >= 0.01 else 1}%})") for style, (name, weight) in shares]
