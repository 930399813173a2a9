"""How a fit was reached, how it was chosen, and how it agrees with known classes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..agreement import Confusion
from ..checks import Floats
from ..errors import GaussmixError
from ..results import CRITERIA, Fit
from ..verbs.latent_profiles.study import Profiles, model_name
from ..verbs.selection import Selection
from .lettering import write_ticks
from .style import COLOURS, DISTINCT, INK, MARKERS, Entry, legend, prepare, remark

_MOST_COUNTED = 20  # classes or components in a table whose cells hold their counts
_MOST_TICKS = 25
_MOST_CURVES = 16
_LEAST_CLIMB = 0.1  # the shortest axis of a trace, so that the last decimals do not look like a climb


def trace(fit: Fit | Selection, *, ax: Axes | None = None) -> Axes:
    """The log-likelihood at the start and after each step."""
    fit = fit.best if isinstance(fit, Selection) else fit
    if not isinstance(fit, Fit):
        raise GaussmixError(f"trace needs a Fit or a Selection, not {type(fit).__name__}. Pass what gm.fit returns.")
    ax = _score_by_count(ax, "step", "log-likelihood + log prior" if fit.prior else "log-likelihood")
    ax.plot(fit.trace, color=COLOURS[0], marker="o" if fit.n_iter <= 60 else "", markersize=4)
    if np.ptp(fit.trace) < _LEAST_CLIMB:
        ax.set_ylim(fit.trace[-1] - 1.05 * _LEAST_CLIMB, fit.trace[-1] + 0.05 * _LEAST_CLIMB)
    remark(ax, f"{'Converged' if fit.converged else 'Stopped'} at {fit.trace[-1]:,.4f}")
    return ax


def criteria(selection: Selection | Profiles, criterion: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A criterion, by default the one that chose, by k and family. A rejected candidate leaves a gap."""
    # A study's few models were all asked for, so none is cut off.
    is_study = isinstance(selection, Profiles)
    selection, named = (selection.selection, model_name) if isinstance(selection, Profiles) else (selection, str)
    if not isinstance(selection, Selection):
        raise GaussmixError(f"This plot needs a Selection, not {type(selection).__name__}. Pass gm.select(data).")
    name = selection.criterion if criterion is None else str(criterion).lower()
    if name not in CRITERIA:
        raise GaussmixError(f"Unknown criterion {criterion!r}. Use one of {', '.join(CRITERIA)}.")
    ax = _score_by_count(ax, f"{'profiles' if is_study else 'components'} (k)", f"{name.upper()} (lower is better)")
    best, ks = selection.best, sorted({key[1] for key in [*selection.fits, *selection.rejected]})
    fits = {(", ".join(filter(None, [named(code), *rest])), k): fit for (code, k, *rest), fit in selection.fits.items()}
    curves = {
        family: np.array([getattr(fits[family, k], name) if (family, k) in fits else np.nan for k in ks])
        for family in list(dict.fromkeys(family for family, _ in fits))[:_MOST_CURVES]
    }
    ceiling = np.inf if is_study else _ceiling(list(curves.values()))
    entries: list[Entry] = []
    for rank, (family, curve) in enumerate(curves.items()):
        (line,) = ax.plot(
            ks,
            curve,
            color=COLOURS[rank % DISTINCT],
            marker=MARKERS[rank % DISTINCT],
            markersize=4.5,
            markerfacecolor="white" if rank >= DISTINCT else None,
            linestyle="--" if rank >= DISTINCT else "-",
            linewidth=1 if rank else 2.2,
            zorder=3 - rank / 100,
        )
        entries.append((line, family if np.nanmin(curve) <= ceiling else f"{family} (off the scale)"))
    (ring,) = ax.plot(best.k, getattr(best, name), "o", color=INK, markersize=13, markerfacecolor="none", zorder=4)
    if ceiling < np.inf:
        floor = np.nanmin(list(curves.values()))
        ax.set_ylim(floor - 0.06 * (ceiling - floor), ceiling)
    legend(ax, [*entries, (ring, "chosen")])
    remark(ax, f"Chosen by {selection.criterion.upper()}: {next(iter(fits))[0]}, k = {best.k}")
    return ax


def bic(selection: Selection | Profiles, *, ax: Axes | None = None) -> Axes:
    """BIC by k and family."""
    return criteria(selection, "bic", ax=ax)


def confusion(table: Confusion, *, ax: Axes | None = None) -> Axes:
    """The cross-table from `gm.confusion`, each cell shaded by its share of the class."""
    if not isinstance(table, Confusion):
        raise GaussmixError(f"This plot needs gm.confusion(truth, labels), not {type(table).__name__}.")
    ax = prepare(ax, table.noun, "class")
    shares = table.counts / np.maximum(table.counts.sum(axis=1, keepdims=True), 1)
    # The square root keeps a few stray rows visible beside a full cell.
    ax.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    components = ["noise" if label == -1 else label for label in table.components]
    for axis, names in [(ax.xaxis, components), (ax.yaxis, list(table.classes))]:
        stride = -(-len(names) // _MOST_TICKS)
        write_ticks(axis, range(0, len(names), stride), names[::stride])
    if max(len(str(label)) for label in components) * min(len(components), _MOST_TICKS) > 70:
        ax.tick_params("x", labelrotation=90)
    ax.tick_params(length=0, labelsize="small")
    ax.spines[:].set_visible(False)
    if max(shares.shape) <= _MOST_COUNTED:
        size = np.clip(400 / shares.shape[1] / len(f"{table.counts.max():,}"), 5, 11 if len(shares) < 12 else 8)
        for i, j in np.argwhere(table.counts > (0 if shares.size > 36 else -1)):
            colour = "white" if shares[i, j] > 0.36 else INK
            ax.text(j, i, f"{table.counts[i, j]:,}", ha="center", va="center", color=colour, fontsize=size)
    remark(ax, f"ARI {table.ari:.3f}; {len(table.disagreeing):,} of {table.counts.sum():,} rows disagree")
    return ax


def _score_by_count(ax: Axes | None, count: str, score: str) -> Axes:
    ax = prepare(ax, count, score)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False, style="plain")
    return ax


def _ceiling(curves: list[Floats]) -> float:
    """A top for the axis, if hopeless families would flatten the curve of the best, which comes first."""
    floor = np.nanmin(curves)
    height = 1.2 * max(np.nanmax(curves[0]) - floor, np.median(np.nanmin(curves, axis=1)) - floor, 20)
    return float(floor + height) if np.nanmax(curves) > floor + 2 * height else np.inf
