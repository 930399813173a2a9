"""Where groups are sought: a sample of the rows, on a transform's scale, and on a few axes if the columns are many."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..checks import column_name
from ..groups.fitter import Fitter
from ..groups.projection import Projection, Width
from ..kernels.batch import Batch
from ..model.components import Components
from ..model.composition import Composition
from ..model.mixture import Mixture, mixture_of
from ..model.structure.table import find_family
from ..notes import Note, Option
from ..search.sample import Sample
from ..sources.memory import MemorySource
from ..sources.source import Profile, Source, first_of_each, row_keys
from .options import Options
from .survey import Survey, empty_rows_note

MOST_ROWS = 30_000  # in a survey's sample; larger counts would make a valley of every ripple
_MOST_NAMED = 6  # columns


class Stage:
    def __init__(
        self, source: Source, options: Options, transform: Any, width: Width, k: int = 1, automatic: bool = False
    ) -> None:
        """The data must have `k` distinct rows."""
        self._automatic, wide = automatic, source.width > width.columns
        self.survey = survey = Survey(source, replace(options, transform=transform), k, relations=not wide)
        self._template = survey.problem(find_family("diag", survey.d), k)
        self.projection = Projection.of(survey.sample, width.axes) if wide else None

    def fitter(self, batch: Batch) -> Fitter:
        """For rows of the modelled columns. Repeats of a row say no more about where rows lie than it does alone."""
        survey, seed = self.survey, self.survey.options.seed
        sample = survey.sample
        repeats = min(sample.repeats, sample.n / len(first_of_each(sample.batch)))  # one pile leaves the others whole
        if (excess := max(repeats, sample.n / MOST_ROWS)) > 1:
            batch = batch._replace(weights=batch.frequencies / excess)
        if self.projection:
            return Fitter.of_values(self.projection.project(batch.values), batch.weights, seed)
        return Fitter(Sample(batch, sample.incomplete, survey.resolution), self._template, seed)

    @property
    def log_jacobian(self) -> float:
        """What a typical row adds to its log density on this stage, for that in the user's columns and units."""
        elsewhere = self.projection.log_density_elsewhere if self.projection else 0.0
        return self.survey.log_jacobian / self.survey.n + elsewhere

    @property
    def notes(self) -> list[str]:
        notes, (names, _, transform) = list(self.survey.notes), self.survey.columns
        if transform and self._automatic:
            skewed = [column_name(names, c) for c, name in enumerate(transform.names) if name]
            listed = ", ".join(skewed) if len(skewed) <= _MOST_NAMED else f"{len(skewed):,} columns"
            cause = f"Took the skew out of {listed} with asinh. To keep them as they are, use "
            notes.append(Note(cause, Option("transform", "none"), "."))
        if self.projection and (axes := self.projection.axes.shape[1]) < self.survey.d:
            notes.append(f"Only the first {axes} principal axes of the columns were used to tell groups apart.")
        return notes

    def mixture(self, components: Components) -> Mixture:
        wide = self.projection.widen(components) if self.projection else components
        return mixture_of(Composition(wide, self.survey.columns))


def in_standard_form(source: Source, profile: Profile) -> Source:
    """Rows that all fit in the sample, sorted and each once, so that order does not matter and weights are repeats."""
    if profile.rows > MOST_ROWS or source.interval_valued:
        return source
    batch = source.sample(profile, profile.rows, 0)
    cells = batch.values if batch.labels is None else np.column_stack([batch.values, batch.labels])
    _, first, inverse = np.unique(row_keys(cells), return_index=True, return_inverse=True)
    weights = np.bincount(inverse, batch.frequencies)
    batch = batch.take(first)._replace(weights=None if (weights == 1).all() else weights)
    result = MemorySource(batch, source.names, (*source.notes, *empty_rows_note(profile.empty_rows)))
    result.sampled = source.sampled
    return result
