"""Rows assigned to their most probable class, and how often that is wrong."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...checks import Floats, plural
from ...display import Listing, Summarised
from ...errors import GaussmixError
from ...kernels.batch import Batch
from ...model.mixture import Mixture
from ...notes import Note
from ...results import Fit
from ...sources.source import Source, concatenate
from ...sources.weighting import WeightKind
from ..options import Options
from ..survey import empty_rows_note
from .printing import printed


@dataclass(frozen=True, repr=False, eq=False)
class Classification(Summarised):
    counts: Floats
    """The rows assigned to each class, or their weight; sampling weights are scaled to add up to the rows."""
    expected_counts: Floats
    """The sums of the posteriors."""
    mean_posteriors: Floats
    """[a, c]: among the rows assigned to a, the mean posterior of c. NaN if a has no rows."""
    error_matrix: Floats
    """[c, a]: the probability that a member of c is assigned to a."""
    notes: tuple[str, ...]

    @property
    def table(self) -> Listing:
        """A row for each class: its size, and its rows of both matrices."""
        sizes = {"assigned": self.counts, "share": self.counts / self.counts.sum(), "expected": self.expected_counts}
        posteriors = {f"posterior_{c}": column for c, column in enumerate(self.mean_posteriors.T)}
        errors = {f"assigned_to_{a}": column for a, column in enumerate(self.error_matrix.T)}
        columns = {name: column.tolist() for name, column in (sizes | posteriors | errors).items()}
        return Listing({"class": range(len(self.counts)), **columns})

    def summary(self) -> list[str | Listing]:
        table, classes = self.table, range(len(self.counts))
        sizes = Listing({name: table[name] for name in ("class", "assigned", "share", "expected")})

        def square(corner: str, matrix: Floats) -> Listing:
            columns = {str(j): matrix[:, j].tolist() for j in classes}
            return printed(Listing({corner: classes, **columns}), dict.fromkeys(columns, 3))

        return [
            f"Classes of {plural(round(float(self.counts.sum()), 1), 'row')}, each assigned to its most probable:",
            printed(sizes, {"assigned": int((self.counts % 1).any()), "share": 3, "expected": 1}),
            "Mean posterior of each class (across), by assigned class (down):",
            square("assigned", self.mean_posteriors),
            "Probability of each assignment (across), by true class (down):",
            square("class", self.error_matrix),
            *(Note("Note: ", note) for note in self.notes),
        ]


@dataclass(frozen=True)
class Respondents:
    """The rows that have an answer and a weight."""

    batch: Batch
    """Without weights, which would scale its posteriors."""
    weights: Floats
    used: np.ndarray
    """A mask of the user's rows."""
    sampled: bool
    notes: tuple[str, ...]

    @classmethod
    def of(cls, source: Source) -> Self:
        batch = concatenate(source.map(_whole))
        weighed = batch.frequencies > 0
        used = weighed & ~np.isnan(batch.values).all(axis=1)
        if not used.any():
            raise GaussmixError("No row has an observed value and a weight above 0, so there is nothing to classify.")
        batch.refuse_infinities(source.names)
        notes = (*source.notes, *empty_rows_note(int(weighed.sum() - used.sum())))
        batch = batch.take(np.flatnonzero(used))
        return cls(batch._replace(weights=None), batch.frequencies, used, source.sampled, notes)

    def covariance(self, influences: Floats) -> Floats:
        """The sandwich: the covariance of the weighted sum of the rows' influences, (n, p)."""
        return influences.T * self.weights ** (2 if self.sampled else 1) @ influences


class Assignment:
    def __init__(self, mixture: Mixture, rows: Respondents) -> None:
        self.mixture, self.rows = mixture, rows
        self.posteriors: Floats = mixture.composition.score(rows.batch, "posteriors")
        self.labels = self.posteriors.argmax(axis=1)
        self.indicators = np.eye(mixture.k)[self.labels]

    def joint(self, posteriors: Floats) -> Floats:
        """[c, a]: the expected weight of the members of c that are assigned to a."""
        return posteriors.T * self.rows.weights @ self.indicators

    def classification(self) -> Classification:
        rows, joint = self.rows, self.joint(self.posteriors)
        scale = len(self.labels) / rows.weights.sum() if rows.sampled else 1
        weights = None if (rows.weights == 1).all() else rows.weights
        counts: np.ndarray = np.bincount(self.labels, weights, self.mixture.k) * scale
        with np.errstate(invalid="ignore"):
            means, errors = joint.T / joint.sum(axis=0)[:, None], joint / joint.sum(axis=1)[:, None]
        return Classification(counts, joint.sum(axis=1) * scale, means, errors, rows.notes)


def classification(
    fit: Fit | Mixture, data: Any, *, sample_weight: Any = None, weight_kind: WeightKind | None = None
) -> Classification:
    """The classes' sizes, the mean posteriors by assigned class, and the matrix of classification errors.

    Rows with no observed value are left out.
    """
    return assign(fit, data, sample_weight, weight_kind).classification()


def classes_of(fit: Any) -> Mixture:
    mixture = fit.mixture if isinstance(fit, Fit) else fit
    if not isinstance(mixture, Mixture):
        raise GaussmixError(
            f"Pass a Fit first, such as study.best or study.fits['EEI', 3], and not a {type(fit).__name__}."
        )
    if isinstance(fit, Fit) and fit.provenance.noisy:
        raise GaussmixError("This takes the rows as exact, and the fit is of rows with errors. Fit it without.")
    if mixture.noise:
        raise GaussmixError("This needs every row to belong to a class, and the fit has noise. Fit it without.")
    return mixture


def assign(fit: Any, data: Any, sample_weight: Any, weight_kind: WeightKind | None) -> Assignment:
    mixture = classes_of(fit)
    kind = weight_kind or (fit.weight_kind if isinstance(fit, Fit) else None)
    options = Options.of({"sample_weight": sample_weight, "weight_kind": kind})
    source, _ = options.open(data, columns=mixture.columns)
    if source.width != mixture.d:
        raise GaussmixError(
            f"The data have {plural(source.width, 'column')}, and the fit has {mixture.d}. "
            "Pass the columns that were fitted."
        )
    return Assignment(mixture, Respondents.of(source))


def _whole(index: int, batch: Batch) -> Batch:
    return batch
