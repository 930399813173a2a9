"""Bounds outside which rows were never recorded."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers, column_name
from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..kernels.boxes import box_masses
from ..notes import Note, Option, Row
from ..tables.table import find_columns
from .columns.transform import Transform
from .components import Components

NO_ERRORS: Floats = np.zeros((0, 0))
MOST_BOUNDED = 20  # columns


class Truncation(NamedTuple):
    columns: Integers  # in rising order
    bounds: Floats  # their lower bounds, and their upper ones
    errors: Floats = NO_ERRORS  # the rows' mean error covariance, as it is stored

    @classmethod
    def parse(cls, given: Any, names: tuple[str, ...] | None, d: int) -> Truncation | None:
        """From one pair of bounds for all columns, or a dict of some."""
        if given is None:
            return None
        bounds = np.tile([[-np.inf], [np.inf]], d)
        for column, pair in pairs_of(given).items():
            bounds[:, slice(None) if column is None else find_columns(names, d, [column])] = np.c_[list(pair)]
        return _finite(np.arange(d), bounds)

    def on_scale(self, transform: Transform | None) -> Truncation | None:
        """A bound at or beyond the edge of a transform's domain cuts nothing."""
        if not (own := transform and transform.take(self.columns)):
            return self
        open_ends = np.array([self.bounds[0] <= own.domain[0], self.bounds[1] >= own.domain[1]])
        return _finite(self.columns, np.where(open_ends, [[-np.inf], [np.inf]], own.forward(self.bounds)))

    def among(self, kept: Integers) -> Truncation | None:
        staying = np.isin(self.columns, kept)
        return _finite(np.searchsorted(kept, self.columns[staying]), self.bounds[:, staying])

    def excludes(self, batch: Batch) -> Any:
        """Which of the bounded columns' cells lie outside."""
        lower, upper = self.bounds
        if batch.intervals is None:
            values = batch.values[:, self.columns]  # bounds are rounded as the values were
            with np.errstate(over="ignore"):
                return (values < lower.astype(values.dtype)) | (values > upper.astype(values.dtype))
        least, most = batch.intervals.T[..., None]
        return np.where(least == most, (most < lower) | (least > upper), (most <= lower) | (least >= upper))

    def check(self, batch: Batch, names: tuple[str, ...] | None, first_row: int = 0, outside: bool = True) -> None:
        """Refuse a row with a gap in a bounded column, or one that is `outside`, unless it is left out anyway."""
        wrong = np.isnan(batch.values[:, self.columns]) | (outside and self.excludes(batch))
        rows = np.flatnonzero(wrong.any(axis=1) & (batch.frequencies > 0))
        if len(rows := rows[~np.isnan(batch.values[rows]).all(axis=1)]) == 0:
            return
        row, place = rows[0], wrong[rows[0]].argmax()
        column = self.columns[place]
        cell, value = Note(Row.at(first_row + row), f", {column_name(names, column)} is "), batch.values[row, column]
        if np.isnan(value):
            raise GaussmixError(cell, "missing, but ", Option("truncation"), " bounds it. Leave such rows out.")
        found: str = Note(cell, f"{value:.10g}")
        if batch.intervals is not None:
            found = "An interval runs from {:.10g} to {:.10g}".format(*batch.intervals[row])
        allowed = " records only values from {:.10g} to {:.10g}. ".format(*self.bounds[:, place])
        raise GaussmixError(found, ", but ", Option("truncation"), allowed, "Widen the bounds, or leave the row out.")

    def clipped(self, batch: Batch) -> Batch:
        """An interval stands for its part within the bounds."""
        if batch.intervals is None:
            return batch
        return batch._replace(values=batch.values.clip(*self.bounds), intervals=batch.intervals.clip(*self.bounds))

    def shares(self, components: Components, errors: Floats | None = None) -> Floats:
        """Each class's mass within the bounds; with `errors`, for each row. An axis of replicates may come first."""
        means, box, covariances = components.law.means, components.mixing.box, components.law.covariances
        values = covariances.matrices if covariances.rank else covariances.values
        normals = means.reshape(-1, means.shape[-1]), values.reshape(-1, *values.shape[-2:])
        masses = box_masses(self.columns, self.bounds, *normals, self.errors[None] if errors is None else errors)
        masses = masses.reshape(means.shape[:-1]) if errors is None else masses
        if box is None:
            return masses
        box = box.marginal(self.columns)
        inside = (np.diff(self.bounds.clip(box.lower, box.upper), axis=0) / box.widths).prod()
        return np.insert(masses, masses.shape[-1], inside, axis=-1)

    def reweighted(self, components: Components, power: int) -> Components:
        """From the population's weights to those among the recorded rows; with a power of -1, back."""
        proportions = components.mixing.proportions * self.shares(components) ** power
        proportions /= proportions.sum(axis=-1, keepdims=True).clip(1e-300)  # a failed run has none
        return components._replace(mixing=components.mixing._replace(proportions=proportions))


def pairs_of(given: Any) -> dict[Any, tuple[float, float]]:
    """The option's bounds by column, with None for all columns."""
    pairs = given if isinstance(given, Mapping) else {} if given is None else {None: given}
    return {column: _pair(pair) for column, pair in pairs.items()}


def _pair(pair: Any) -> tuple[float, float]:
    ends = list(pair) if isinstance(pair, tuple | list) or np.ndim(pair) == 1 else []
    if len(ends) != 2 or not all(isinstance(end, Real | None) for end in ends):
        forms = " must be (lower, upper), with None for an open end, or a dict from columns to such pairs"
        raise GaussmixError(Option("truncation"), f"{forms}, not {pair!r:.60}.")
    lower, upper = (
        float(open_end if end is None else end) for end, open_end in zip(ends, (-np.inf, np.inf), strict=True)
    )
    if not lower < upper:
        raise GaussmixError(
            Option("truncation"), f" needs a lower bound below the upper one, not {lower:g} and {upper:g}."
        )
    return lower, upper


def _finite(columns: Integers, bounds: Floats) -> Truncation | None:
    bounded = np.isfinite(bounds).any(axis=0)
    if bounded.sum() > MOST_BOUNDED:
        raise GaussmixError(Option("truncation"), f" can bound at most {MOST_BOUNDED} columns, not {bounded.sum()}.")
    return Truncation(columns[bounded], np.ascontiguousarray(bounds[:, bounded])) if bounded.any() else None
