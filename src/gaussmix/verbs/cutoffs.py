"""`cutoffs`: how well the thresholds of a one-dimensional mixture part its components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Floats, number
from ..display import Listing, Summarised
from ..errors import GaussmixError
from ..model.law.separation import Separation, separation_within, separations
from ..model.law.univariate import CERTAINTY
from ..model.mixture import Mixture
from ..notes import Note
from ..results import Fit
from .bootstrap import Bootstrap, percentiles
from .hidden import Hidden, arbitrary
from .selection import Selection


@dataclass(frozen=True, repr=False, eq=False)
class Cutoffs(Summarised):
    """Each array has an entry for each threshold, which is NaN if that does not exist."""

    thresholds: Floats
    sensitivity: Floats
    """The share of the components above the threshold whose values lie above it."""
    specificity: Floats
    """The share of the components below the threshold whose values lie below it."""
    grey_from: Floats
    grey_to: Floats
    """Between these, neither side is as probable as `certainty`."""
    grey_share: Floats
    """The share of all values that lie in the grey zone."""
    certainty: float
    notes: tuple[str, ...] = ()
    level: float | None = None
    lower: Separation | None = None
    upper: Separation | None = None
    """With a bootstrap: the ends of the intervals, under the same six names."""

    @property
    def table(self) -> Listing:
        rows = []
        for j in range(len(self.thresholds)):
            for name in Separation._fields:
                sources = {"estimate": self, "lower": self.lower, "upper": self.upper}
                numbers = {key: float(getattr(source, name)[j]) for key, source in sources.items() if source}
                rows.append({"cutoff": j, "measure": name.removesuffix("s"), **numbers})
        return Listing.of_rows(rows)

    def summary(self) -> list[str | Listing]:
        return [self.title, self.table, *self.explanation, *(Note("Note: ", note) for note in self.notes)]

    @property
    def title(self) -> str:
        intervals = f", with {100 * self.level:g}% bootstrap intervals" if self.level else ""
        return f"Cut-offs in the data's units{intervals}"

    @property
    def explanation(self) -> list[str]:
        return [
            "Values above a threshold count as positive. Sensitivity and specificity are the model's, not a "
            "reference test's.",
            f"In the grey zone, from grey_from to grey_to, a result is less than {100 * self.certainty:g}% certain; "
            "grey_share of all values lie there.",
        ]


def cutoffs(model: Fit | Mixture | Selection | Bootstrap, certainty: float = CERTAINTY, level: float = 0.95) -> Cutoffs:
    """The sensitivity, specificity and grey zone at each threshold of a one-dimensional mixture.

    Args:
        model: for intervals, the `Bootstrap` of a fit.
        certainty: the posterior probability of its side that a value needs to be outside the grey zone.
        level: of the intervals.
    """
    return cutoffs_of_each([model], certainty, level)[0]


def cutoffs_of_each(
    models: Sequence[Fit | Mixture | Selection | Bootstrap], certainty: float = CERTAINTY, level: float = 0.95
) -> list[Cutoffs]:
    """Together, since one search for the grey zones serves any number of mixtures."""
    certainty, level = number(certainty, "certainty", 0.5, 1), number(level, "level", 0, 1)
    estimates = separations([_mixture(model).composition.univariate("cutoffs") for model in models], certainty)
    results = []
    for model, estimate in zip(models, estimates, strict=True):
        fit = _fit(model)
        notes = tuple(note for note in fit.provenance.notes if isinstance(note, Hidden)) if isinstance(fit, Fit) else ()
        unknown: Any = False
        if notes and isinstance(fit, Fit):
            _, unknown, limits = arbitrary(fit)
            moved = np.array(separation_within(fit.mixture.composition.univariate("cutoffs"), limits, certainty))
            moved[Separation._fields.index("grey_from") :] = np.nan
            estimate = Separation._make(np.where(unknown, moved, estimate))
        if isinstance(model, Bootstrap):
            samples = np.where(unknown, np.nan, np.swapaxes(separations(model.univariates, certainty), 0, 1))
            ends = zip(*(percentiles(values, level) for values in samples), strict=True)
            results.append(Cutoffs(*estimate, certainty, notes, level, *map(Separation._make, ends)))
        else:
            results.append(Cutoffs(*estimate, certainty, notes))
    return results


def _fit(model: object) -> object:
    return model.fit if isinstance(model, Bootstrap) else model.best if isinstance(model, Selection) else model


def _mixture(model: object) -> Mixture:
    fit = _fit(model)
    mixture = fit.mixture if isinstance(fit, Fit) else fit
    if not isinstance(mixture, Mixture):
        raise GaussmixError(f"cutoffs takes a Fit, a Mixture, a Selection or a Bootstrap, not {type(model).__name__}.")
    if mixture.k == 1:
        raise GaussmixError("The mixture has one component, so it has no cut-off. Fit two or more.")
    return mixture
