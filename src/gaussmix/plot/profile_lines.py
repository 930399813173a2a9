"""The profile plot: each class's means across the columns."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..checks import whole_number
from ..errors import GaussmixError
from ..model.mixture import Mixture
from ..results import Fit
from ..sources.weighting import WeightKind
from ..tables.table import placeholder
from ..verbs.bootstrap import Bootstrap, bootstrap
from ..verbs.latent_profiles.assignment import classification
from ..verbs.latent_profiles.study import Profiles
from ..verbs.selection import Selection
from .lettering import write_ticks
from .style import COLOURS, FAINT, MARKERS, Entry, component_styles, legend, prepare, remark

_MOST_TICKS = 40
_LETTERS_ACROSS = 60  # that fit under the axes
_DODGE = 0.05  # between classes, so that their intervals do not hide each other
Solution = Profiles | Selection | Bootstrap | Fit | Mixture


def profiles(
    model: Solution,
    data: Any = None,
    *,
    standardise: bool = False,
    replicates: int = 199,
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each class's means across the columns, with its size in the legend.

    Args:
        model: a `Bootstrap` brings its own intervals. A study or a selection stands for its best fit.
        data: the rows of the fit, for 95% intervals and the number of rows assigned to each class.
        standardise: draw z-scores, by the mean and sd of the whole mixture.
        replicates: of the bootstrap that gives the intervals; 0 for none.
    """
    if isinstance(data, Solution):
        model, data = data, model
    if not isinstance(model, Solution):
        raise GaussmixError(f"This plot needs a Fit or what gm.profiles returns, not {type(model).__name__}.")
    errors = model if isinstance(model, Bootstrap) else None
    fit = (
        model.best if isinstance(model, Profiles | Selection) else model.fit if isinstance(model, Bootstrap) else model
    )
    mixture = fit.mixture if isinstance(fit, Fit) else fit
    sizes = [f"{weight:.0%}" for weight in mixture.weights]
    if data is not None:
        counts = classification(fit, data, sample_weight=sample_weight, weight_kind=weight_kind).counts
        sizes = [f"n = {count:,.0f}, {count / counts.sum():.0%}" for count in counts]
        if errors is None and isinstance(fit, Fit) and whole_number(replicates, "replicates", 0):
            errors = bootstrap(fit, data, replicates, sample_weight=sample_weight, weight_kind=weight_kind)

    centre, scale = _standard_units(mixture) if standardise else (0.0, 1.0)
    means = (mixture.means - centre) / scale
    bounds = None if errors is None else (errors.interval().means - centre) / scale
    ax = prepare(ax, "", "mean, in standard deviations" if standardise else "mean")
    if standardise:
        ax.axhline(0, color=FAINT, zorder=0)
    entries: list[Entry] = []
    names = mixture.component_names or [f"class {j}" for j in range(mixture.k)]
    for j, style in enumerate(component_styles(mixture)[:-1]):
        places = np.arange(mixture.d) + (j - (mixture.k - 1) / 2) * min(_DODGE, 0.5 / mixture.k)
        (line,) = ax.plot(places, means[j], color=COLOURS[style], marker=MARKERS[style], markersize=4.5)
        if bounds is not None:
            ax.vlines(places, *bounds[:, j], color=COLOURS[style], linewidth=1.2)
        entries.append((line, f"{names[j]} ({sizes[j]})"))
    _name_columns(ax, mixture)
    legend(ax, entries)
    if errors:
        remark(ax, "Bars are 95% bootstrap intervals")
    return ax


def _standard_units(mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
    weights = mixture.weights / mixture.weights.sum()
    centre = weights @ mixture.means
    sds = np.sqrt(weights @ (mixture.sds**2 + (mixture.means - centre) ** 2))
    return centre, np.where(np.ptp(mixture.means, axis=0) > 0, sds, np.inf)  # a constant column has no z-scores


def _name_columns(ax: Axes, mixture: Mixture) -> None:
    stride = -(-mixture.d // _MOST_TICKS)
    names = list(mixture.columns or map(placeholder, range(mixture.d)))[::stride]
    write_ticks(ax.xaxis, range(0, mixture.d, stride), names)
    ax.set_xlim(-0.5, mixture.d - 0.5)
    if max(map(len, names)) * len(names) > _LETTERS_ACROSS:
        ax.tick_params("x", labelrotation=35 if len(names) < _MOST_TICKS / 2 else 90, labelrotation_mode="xtick")
