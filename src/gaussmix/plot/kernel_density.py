"""A kernel density with a rug."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..checks import Floats, Integers, number
from ..errors import GaussmixError
from ..tables.categories import categories
from ..tables.splitting import split_off
from .binning import extent
from .framing import report_strays
from .marks import draw_rug
from .scene import Model, Scene
from .style import COLOURS, DISTINCT, INK, NO_CLASS, Entry, component_entries, legend, prepare, swatch
from .units import in_user_units, on_model_scale

_CELLS = 2048


def density(
    data: Any,
    classes: Any = None,
    *,
    column: int | str | None = None,
    bandwidth: float | None = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A Gaussian kernel density of one column, with each class's share of it and a rug coloured by class.

    Args:
        classes: a class for each row, the name of a column of classes, or a model whose labels to use.
        column: a name or a position; the first by default.
        bandwidth: the kernel's standard deviation; by default Silverman's rule on the spread within classes.
    """
    if isinstance(data, Model | Scene) or isinstance(classes, Model):
        scene, transforms = on_model_scale(Scene.of(data, classes, sample_weight))
        groups, styles, entries = scene.labels, scene.styles, component_entries(scene.model)
    else:
        data, roles = split_off(data, {"sample_weight": sample_weight, "classes": classes})
        sample_weight, classes = roles.values()
        scene = Scene.of(None, data, sample_weight, column)
        (groups, styles, entries), transforms = _classes(scene, classes), [None] * scene.d
    if scene.bounds is not None:
        raise GaussmixError("A kernel density needs exact values. For intervals, use histogram.")
    line = scene.require_rows().line(column)
    values, counts, groups, styles = line.values[:, 0], line.counts, groups[line.kept], styles[line.kept]
    width = _silverman(values, counts, groups + 1) if bandwidth is None else number(bandwidth, "bandwidth", 0)
    low, high = extent(line)
    span = low - 3 * width, high + 3 * width
    x = np.linspace(*span, 2 * _CELLS + 1)[1::2]

    def smoothed(rows: Any) -> Floats:
        from scipy.ndimage import gaussian_filter1d

        step = (span[1] - span[0]) / _CELLS
        mass = np.histogram(values[rows], _CELLS, span, weights=None if line.weights is None else counts[rows])[0]
        return gaussian_filter1d(mass / counts.sum() / step, width / step, mode="constant")

    ax = prepare(ax, line.name(0), "density")
    parts = {style: smoothed(styles == style) for style in np.flatnonzero(np.bincount(styles))}
    for style, part in parts.items():
        ax.fill_between(x, part, color=COLOURS[style], alpha=0.35, linewidth=0)
    total = np.sum(list(parts.values()), axis=0)
    (curve,) = ax.plot(x, total, color=INK, linewidth=1.2)
    shown = (low <= values) & (values <= high)
    draw_rug(ax, 0, values[shown], styles[shown])
    ax.set(xlim=span, ylim=(-0.07 * total.max(), 1.05 * total.max()))
    ax.set_title(f"Bandwidth {width:.3g}", loc="left", fontsize="small")
    report_strays(ax, counts[~shown].sum())
    legend(ax, entries and [*entries, (curve, "all rows")])
    return in_user_units(ax, transforms[scene.positions(0 if column is None else column)[0]])


def _classes(scene: Scene, classes: Any) -> tuple[Integers, Integers, list[Entry]]:
    """Each row's class and style, and the entries of a legend."""
    if classes is None:
        return np.zeros(len(scene.values), np.int64), scene.styles, []
    names, codes = categories(classes, "classes")
    rows = len(scene.values if scene.kept is ... else scene.kept)
    if len(codes) != rows:
        raise GaussmixError(f"There are {len(codes)} classes and {rows} rows. Give one class for each row.")
    ranked = sorted((name for name in names if name != -1), key=_numbers_first)
    style_of = {name: rank % DISTINCT for rank, name in enumerate(ranked)}
    styles = np.array([*(style_of.get(name, NO_CLASS) for name in names), NO_CLASS])[codes[scene.kept]]
    entries: list[Entry] = [(swatch(style_of[name]), name) for name in ranked] if len(ranked) <= DISTINCT else []
    if NO_CLASS in styles:
        entries.append((swatch(NO_CLASS), "no class"))
    return codes[scene.kept], styles, entries


def _numbers_first(name: Any) -> tuple[float, str]:
    return (name, "") if isinstance(name, int | float) else (np.inf, str(name))


def _silverman(values: Floats, counts: Floats, groups: Integers) -> float:
    totals = np.bincount(groups, counts)
    centres = np.bincount(groups, counts * values) / np.where(totals > 0, totals, 1)
    residuals = values - centres[groups]
    sd = np.sqrt(np.average(residuals**2, weights=counts))
    some = slice(None, None, 1 + len(values) // 50_000)
    quartiles = np.quantile(residuals[some], [0.25, 0.75], weights=counts[some], method="inverted_cdf")
    spreads = [min(sd, np.ptp(quartiles) / 1.34), sd, values.std(), max(abs(values[0]), 1) / 100]
    spread = next(spread for spread in spreads if spread > 1e-12 * np.abs(values).max())
    return float(0.9 * spread * max(counts.sum(), len(values)) ** -0.2)
