"""Values that are known only to lie between bounds."""

from typing import Any

import numpy as np

from .checks import Floats
from .errors import GaussmixError
from .kernels.batch import Batch
from .tables import as_table
from .tables.row_numbers import row_numbers


class Intervals:
    """Binned or censored values in one dimension.

    Args:
        lower, upper: the bounds. An open end is `-inf` or `inf`; equal bounds are an exact value.
        counts: how many values lie in each interval; one each by default.
    """

    def __init__(self, lower: Any, upper: Any, counts: Any = None) -> None:
        self.lower, self.upper = _bounds(lower, "lower"), _bounds(upper, "upper")
        if len(self.lower) != len(self.upper):
            raise GaussmixError(
                f"There are {len(self.lower)} lower and {len(self.upper)} upper bounds. "
                "For a histogram, pass edges[:-1] and edges[1:]."
            )
        empty = (self.lower > self.upper) | ((self.lower == self.upper) & np.isinf(self.lower))
        if empty.any():
            row = int(empty.argmax())
            raise GaussmixError(
                f"Interval {row} runs from {self.lower[row]:g} to {self.upper[row]:g}, so it is empty. "
                "Each lower bound must be at most its upper bound."
            )
        self.counts = None if counts is None else row_numbers("sample_weight", counts, len(self), 0, "counts").copy()

    def __len__(self) -> int:
        return len(self.lower)

    def __repr__(self) -> str:
        return f"Intervals({len(self)} intervals from {self.lower.min():g} to {self.upper.max():g})"

    def as_batch(self) -> Batch:
        """The bounds, with a typical point of each interval for choosing starts."""
        bounds = np.column_stack([self.lower, self.upper])
        finite = np.isfinite(bounds)
        known = np.unique(bounds[finite])
        step = float(np.median(np.diff(known))) if len(known) > 1 else 1.0
        anchor = np.where(finite, bounds, bounds[:, ::-1])
        anchor[~finite.any(axis=1)] = np.median(known) if len(known) else 0.0
        closed = np.where(finite, bounds, anchor + np.array([-step, step]))
        return Batch(closed.mean(axis=1, keepdims=True), self.counts, intervals=bounds)


def _bounds(values: Any, name: str) -> Floats:
    table = as_table(values).values
    if table.shape[1] != 1:
        raise GaussmixError(f"Intervals are one-dimensional, but {name} has {table.shape[1]} columns.")
    bounds = np.array(table[:, 0], np.float64)
    if np.isnan(bounds).any():
        raise GaussmixError(f"Entry {np.isnan(bounds).argmax()} of {name} is NaN. Use -inf or inf for an open end.")
    bounds.flags.writeable = False
    return bounds
