"""The look that all plots share. It is set on each artist, so Matplotlib's settings stay as they are."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from ..checks import Floats, Integers
from ..errors import GaussmixError
from ..model.mixture import Mixture
from .figures import new_figure
from .lettering import write

# A style is a place in both lists. The colours are Okabe and Ito's, then Tol's, then grey for no class.
_SAFE = "#0072B2 #E69F00 #009E73 #CC79A7 #56B4E9 #D55E00 #332288 #999933 #882255 #808080"
# Groups in many columns overlap in any two, so a colour that repeated would mislead.
_MORE = "#E6194B #7FD13B #9A6324 #F032E6 #00CED1 #E3D400 #8A4FFF #004D40 #FFA8A0 #A9A3FF #1A1A1A"
COLOURS = to_rgba_array(f"{_SAFE} {_MORE}".split())
MARKERS = "os^DvP<>*X" + "os^DvP<>*os"
DISTINCT = NO_CLASS = 9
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
        labelspacing=0.5 if len(entries) < 16 else 0.2,
    )
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        write(text, name, 30)


def swatch(style: int) -> Line2D:
    return Line2D([], [], color=COLOURS[style], marker=MARKERS[style], linestyle="none")


def spread_by_group(mixture: Mixture) -> tuple[Floats, Floats, Floats]:
    """Each group's weight, means and variances, on the model's scale. Without groups, each component is one."""
    law = mixture.composition.wide_law
    if mixture.groups is None:
        return mixture.weights, law.means, law.sds**2
    shares = mixture.composition.mixing.membership.T * (mixture.weights + 1e-300)
    weights = shares.sum(axis=1)
    means = shares / weights[:, None] @ law.means
    return weights, means, shares / weights[:, None] @ (law.sds**2 + (law.means - means[mixture.groups]) ** 2)


def group_styles(mixture: Mixture) -> Integers:
    """A style for each group, then one for the label -1. Once styles repeat, neighbours still differ."""
    weights, means, variances = spread_by_group(mixture)
    choices = np.delete(np.arange(len(COLOURS) if mixture.groups is not None else DISTINCT + 1), NO_CLASS)
    picks, centres = list(range(min(len(means), len(choices)))), means / np.sqrt(weights @ variances)
    for j in range(len(choices), len(means)):
        nearest = np.full(len(choices), np.inf)
        np.minimum.at(nearest, picks, np.linalg.norm(centres[:j] - centres[j], axis=1))
        picks.append(int(nearest.argmax()))
    return np.append(choices[picks], NO_CLASS)


def component_styles(mixture: Mixture) -> Integers:
    """The style of each component's group, then one for the label -1."""
    styles = group_styles(mixture)
    return styles if mixture.groups is None else styles[[*mixture.groups, -1]]


def group_names(mixture: Mixture, noun: str = "") -> Sequence[str]:
    """Those of the classes, or else numbers after the noun."""
    mixing = mixture.composition.mixing
    own = mixing.group_names if mixing.groups else mixture.component_names
    return own or [f"{noun} {j}".strip() for j in range(max(mixing.groups) + 1 if mixing.groups else mixture.k)]


def noun_of(mixture: Mixture) -> str:
    mixing = mixture.composition.mixing
    return "class" if mixing.group_names else "group" if mixing.groups else "component"


def share(weight: float) -> str:
    return f"{weight:.{0 if weight >= 0.01 else 1 if weight >= 0.001 else 2}%}"


def component_entries(mixture: Mixture) -> list[Entry]:
    """Legend entries with the weights. Components too many to tell by colour are named on the plot instead."""
    styles, names = group_styles(mixture), group_names(mixture, noun_of(mixture))
    shares = list(zip(styles, names, spread_by_group(mixture)[0], strict=False))
    shares = shares if len(set(styles)) == len(styles) else []
    if mixture.noise:
        shares.append((NO_CLASS, "noise", mixture.noise.weight))
    return [(swatch(style), f"{name} ({share(weight)})") for style, name, weight in shares]
