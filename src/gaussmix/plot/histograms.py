"""The histogram with the fitted curves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from ..checks import Floats, finite_array, plural, whole_number
from ..errors import GaussmixError
from ..model.columns.transform import Transform
from ..model.mixture import Mixture
from ..tables.censoring import ABOVE, BELOW, spelt
from ..verbs.hidden import beside, unmeasured
from .binning import bars, choose_edges
from .framing import report_strays
from .lettering import write
from .recorded import Recorded
from .scene import Scene
from .style import (
    COLOURS,
    DISTINCT,
    FAINT,
    INK,
    NO_CLASS,
    Entry,
    component_entries,
    component_styles,
    group_names,
    group_styles,
    legend,
    prepare,
)
from .units import in_user_units, on_model_scale

_MOST_NAMED = 30  # components whose names and thresholds fit across the page
_HATCHED: dict[str, Any] = {"hatch": "////", "edgecolor": "#808080", "linewidth": 0.8}


class _Pile(NamedTuple):
    """The rows that are censored on one side."""

    side: int
    limit: float  # the outermost, on the model's scale
    rows: Any  # a mask
    label: str


def histogram(
    model: Any = None,
    data: Any = None,
    *,
    column: int | str | None = None,
    bins: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The histogram of one column, with each component's curve, their sum and, in one dimension, the thresholds.

    Censored rows are a hatched bar beyond their limit, whose area is their share. Those with a limit further in are
    shared among the bars beyond it.

    Args:
        column: a name or a position; the first by default.
        bins: a number of bins, or their edges.
    """
    scene = Scene.of(model, data, sample_weight, column)
    original = scene.line(column)
    line, (transform,) = on_model_scale(original)
    piles = _piles(original, line)
    edges = _edges(line, bins, transform, piles)
    ax = prepare(ax, line.name(0), f"density on the {transform.names[0]} scale" if transform else "density")
    left_out, entries = draw_histogram(ax, _redistributed(line, piles), edges, piles)
    report_strays(
        ax, left_out, "beyond the bars" if line.bounds is None or piles else "in open intervals or beyond the bars"
    )
    if line.mixture:
        entries = component_entries(line.mixture) + entries
        if DISTINCT < line.mixture.k <= _MOST_NAMED and line.mixture.groups is None:
            _name_peaks(ax, line.mixture)
    in_user_units(ax, transform)
    if original.mixture and scene.d == 1 and original.mixture.k <= _MOST_NAMED and original.mixture.groups is None:
        entries += _draw_thresholds(ax, original.mixture, *_unmeasured(line, piles))
    legend(ax, entries)
    return ax


def draw_histogram(ax: Axes, line: Scene, edges: Floats, piles: Sequence[_Pile] = ()) -> tuple[float, list[Entry]]:
    """The bars and the curves. Returns the number of rows that were left out, and entries for a legend."""
    left_out, tallest, entries = 0.0, 0.0, list[Entry]()
    if len(line.values):
        heights, left_out = bars(line, edges)
        ax.stairs(heights, edges, fill=True, color=FAINT)
        tallest = heights.max()
    ends, bin_width = [edges[0], edges[-1]], float(np.median(np.diff(edges)))
    for pile in piles:
        count = line.counts[pile.rows].sum()
        share, start = count / line.counts.sum(), pile.side * max(pile.side * pile.limit, *(pile.side * edges))
        # Its width means nothing, so it is one that does not let the bar dwarf the others.
        width = max(min(share / tallest if tallest else np.inf, np.ptp(edges) / 3), bin_width)
        ends.append(start + pile.side * width)
        bar = ax.stairs([share / width], sorted([start, ends[-1]]), fill=True, facecolor="white", **_HATCHED)
        entries.append((bar, pile.label))
        tallest, left_out = max(tallest, share / width), left_out - count
    left_out *= left_out > 1e-9 * line.counts.sum()
    margin = 0.04 * np.ptp(ends)
    ax.set_xlim(min(ends) - margin, max(ends) + margin)
    if line.mixture:
        hidden, limits = _unmeasured(line, piles)
        spans = np.where(hidden[:, None], limits, [-np.inf, np.inf])
        if line.recorded:
            peak, curve = _draw_recorded(ax, line.recorded, spans)
        else:
            peak, curve = _draw_curves(ax, line.mixture, bin_width, spans)
        entries = curve + entries
        tallest = np.clip(peak, tallest, 2 * tallest) if tallest else peak
    ax.set_ylim(0, 1.08 * tallest or 1)
    return left_out, entries


def _piles(original: Scene, line: Scene) -> list[_Pile]:
    """Without an exact value the intervals are a histogram's own bins, and its open ones are only counted."""
    if original.bounds is None or line.bounds is None or not np.equal(*line.bounds.T).any():
        return []
    piles = []
    for side, open_end in ((BELOW, 0), (ABOVE, 1)):
        if (rows := np.isinf(line.bounds[:, open_end]) & np.isfinite(line.bounds[:, 1 - open_end])).any():
            limits = np.unique(original.bounds[rows, 1 - open_end])
            label = " to ".join(dict.fromkeys(spelt(limit, side) for limit in limits[[0, -1]]))
            label += f": {plural(float(f'{line.counts[rows].sum():.6g}'), 'row')}"
            piles.append(_Pile(side, side * (side * line.bounds[rows, 1 - open_end]).max(), rows, label))
    return piles


def _redistributed(line: Scene, piles: list[_Pile]) -> Scene:
    """As in Kaplan and Meier's estimate, a row with an inner limit is shared among those known to lie beyond it."""
    if not piles:
        return line
    assert line.bounds is not None
    counts = np.array(line.counts, float)
    for pile in piles:
        near_ends = (pile.side * line.bounds).min(axis=1)
        inner = pile.rows & (near_ends < pile.side * pile.limit)
        order = np.lexsort((~inner, near_ends))
        ordered = counts[order]
        from_here = ordered[::-1].cumsum()[::-1]
        growth = np.divide(from_here, np.roll(from_here, -1), out=np.ones(len(order)), where=inner[order])
        counts[order] = np.where(inner[order], 0, ordered * growth.cumprod())
    return replace(line, weights=counts)


def _unmeasured(line: Scene, piles: Sequence[_Pile]) -> tuple[Any, Floats]:
    """A mask of the components whose shape beyond the limits is arbitrary, and those limits."""
    ends = {BELOW: -np.inf, ABOVE: np.inf} | {pile.side: pile.limit for pile in piles}
    limits = np.array([ends[BELOW], ends[ABOVE]])
    if not piles:
        return np.zeros(line.model.k, bool), limits
    return unmeasured(line.model.composition.univariate("histogram"), limits, line.counts.sum()), limits


def _edges_between(line: Scene, piles: list[_Pile]) -> Floats:
    """Bins for the other rows. One that reached past a limit would look half empty, so they end there."""
    assert line.bounds is not None
    rest = np.isfinite(line.bounds).all(axis=1)
    others = replace(line, values=line.values[rest], weights=line.counts[rest], bounds=line.bounds[rest], _columns={})
    edges = choose_edges(others)
    for pile in piles:
        outward = np.sort(pile.side * edges)
        limit, bin_width = pile.side * pile.limit, outward[1] - outward[0]
        if (pile.side * others.values).max() < limit < outward[-1] and len(edges) > 2:
            edges = np.sort(pile.side * np.append(outward[outward < limit - bin_width / 2], limit))
    return edges


def _edges(line: Scene, bins: Any, transform: Transform | None, piles: list[_Pile]) -> Floats:
    if len(line.values) == 0 and bins is None:
        low, high = line.model.ppf([0.0005, 0.9995] if line.model.df is None else [0.01, 0.99])
        return np.linspace(low, high, 50)
    line.require_rows()
    if bins is None or np.ndim(bins) == 0:
        edges = _edges_between(line, piles) if piles else choose_edges(line)
        return edges if bins is None else np.linspace(edges[0], edges[-1], whole_number(bins, "bins", 1) + 1)
    edges = finite_array(bins, "bins")
    if edges.ndim > 1 or len(edges) < 2 or (np.diff(edges) <= 0).any():
        raise GaussmixError("bins must be a number, or at least two edges in rising order.")
    if transform and not ((transform.domain[0] < edges) & (edges < transform.domain[1])).all():
        raise GaussmixError(f"The edges of the bins must lie inside the domain of the {transform.names[0]} transform.")
    return transform.forward(edges[:, None])[:, 0] if transform else edges


def _draw_curves(ax: Axes, mixture: Mixture, bin_width: float, spans: Floats) -> tuple[float, list[Entry]]:
    """Each component is drawn within its span."""
    univariate = mixture.composition.univariate("histogram")
    weights, means, sds = univariate[:3]
    colours = COLOURS[component_styles(mixture)[:-1]]
    # A point mass has no curve that would fit the page: it is a stem as tall as the bar that it would fill.
    wide = (sds > bin_width / 20) | np.isfinite(spans).any(axis=1)
    stems = weights[~wide] / bin_width
    if len(stems):
        ax.vlines(means[~wide], 0, stems, colors=colours[~wide].tolist(), linewidth=2)
        ax.scatter(means[~wide], stems, color=colours[~wide], zorder=3)

    offsets = np.linspace(-4, 4, 81) if mixture.df is None else np.sinh(np.linspace(-6, 6, 241))
    own = (means[wide, None] + sds[wide, None] * offsets).clip(spans[wide, :1], spans[wide, 1:])

    def heights(x: Floats) -> Floats:
        return _within(spans[wide], x, univariate.take(wide).heights(x))

    pen = 1 if mixture.k <= _MOST_NAMED else 0.35
    curves = list(np.stack([own, heights(own)], axis=-1))
    x, colours = np.union1d(np.linspace(*ax.get_xlim(), 600), own[:, :: 1 + mixture.k // 20]), colours[wide]
    if mixture.groups is not None:  # one curve for each
        sums = np.pad(mixture.composition.mixing.membership[wide].T @ heights(x)[:, 1:-1], [(0, 0), (1, 1)])
        curves, colours = [np.column_stack([x, y]) for y in sums], COLOURS[group_styles(mixture)[:-1]]
    ax.add_collection(PolyCollection(curves, facecolors=colours, alpha=0.25), autolim=False)
    ax.add_collection(LineCollection(curves, colors=colours, linewidths=2 * pen), autolim=False)
    total = heights(x).sum(axis=0)
    if noise := mixture.noise:
        floor = noise.weight / noise.widths * ~noise.excludes(x[:, None])
        ax.plot(x, floor, color=COLOURS[NO_CLASS])
        total += floor
    (summed,) = ax.plot(x, total, color=INK, linewidth=pen)
    return max(total.max(), stems.max(initial=0)), [(summed, "mixture")]


def _draw_recorded(ax: Axes, recorded: Recorded, spans: Floats) -> tuple[float, list[Entry]]:
    x, heights = recorded.curves(*ax.get_xlim())
    heights[: len(spans)] = _within(spans, x, heights[: len(spans)])
    for own, colour in zip(heights, COLOURS[component_styles(recorded.mixture)], strict=False):
        ax.fill_between(x, own, color=colour, alpha=0.25, linewidth=0)
        ax.plot(x, own, color=colour, linewidth=2)
    (summed,) = ax.plot(x, heights.sum(axis=0), color=INK, linewidth=1)
    return heights.sum(axis=0).max(), [(summed, "mixture, as recorded")]


def _within(spans: Floats, x: Floats, heights: Floats) -> Floats:
    return heights * ((spans[:, :1] <= x) & (x <= spans[:, 1:]))


def _draw_thresholds(ax: Axes, mixture: Mixture, hidden: Any, limits: Floats) -> list[Entry]:
    univariate, cuts = mixture.composition.univariate("histogram"), mixture.thresholds()
    cuts = np.where(beside(univariate, hidden), cuts.clip(*univariate.to_user(limits)), cuts)
    cuts = cuts[~np.isnan(cuts)]
    low, high = ax.get_xlim()
    digits = 4 + int(np.log10(max(np.abs(cuts).max(initial=0) / (high - low), 1)))
    entries: list[Entry] = []
    for cut in cuts:
        rule = ax.axvline(cut, color=INK, linestyle="--", linewidth=0.8)
        entries.append((rule, f"threshold {np.format_float_positional(cut, digits, fractional=False, trim='-')}"))
    return entries if mixture.k <= DISTINCT else [(rule, "thresholds") for rule, _ in entries[:1]]


def _name_peaks(ax: Axes, mixture: Mixture) -> None:
    peaks = np.minimum(
        mixture.composition.univariate("histogram").heights(mixture.means)[:, 0], ax.get_ylim()[1] / 1.08
    )
    for name, mean, peak in zip(group_names(mixture), mixture.means[:, 0], peaks, strict=True):
        write(ax.annotate("", (mean, peak), (0, 3), textcoords="offset points", ha="center", fontsize="x-small"), name)
