"""Values that are known only to lie between bounds."""

from typing import Any

import numpy as np

from .checks import Floats
from .errors import GaussmixError
from .kernels.batch import Batch
from .tables import Table, as_table
from .tables.row_numbers import row_numbers

_ROWS_FOR_STEP = 20_000  # a streamed file's transform asks for it at every pass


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
        with np.errstate(invalid="ignore"):
            points = (self.lower + self.upper) / 2
        some = bounds[:: 1 + len(bounds) // _ROWS_FOR_STEP]
        known = np.unique(some[np.isfinite(some)])
        step = float(np.median(np.diff(known))) if len(known) > 1 else 1.0
        below, above = np.isinf(self.lower), np.isinf(self.upper)
        points[below], points[above] = self.upper[below] - step / 2, self.lower[above] + step / 2
        points[below & above] = np.median(known) if len(known) else 0.0
        return Batch(points[:, None], self.counts, intervals=bounds)


def batch_of(table: Table, bounded: bool = False) -> Batch:
    """With intervals if a cell is censored, or if `bounded`. A limit stands for its cell in choosing starts."""
    if table.censored is None and not bounded:
        return Batch(table.values)
    return Batch(table.values.astype(np.float64), intervals=table.bounds())


def measurable_range(intervals: Floats) -> Floats:
    """From the least lower limit to the greatest upper one; infinite on a side where no value is censored."""
    lower, upper = intervals.T
    floors, ceilings = upper[np.isinf(lower) & np.isfinite(upper)], lower[np.isinf(upper) & np.isfinite(lower)]
    return np.array([floors.min() if len(floors) else -np.inf, ceilings.max() if len(ceilings) else np.inf])


def censored_at(limits: Floats, values: Floats) -> Floats:
    """The intervals, (..., 2), that an instrument with these two limits reports for values (..., 1)."""
    low, high = limits
    return np.where(values < low, [-np.inf, low], np.where(values > high, [high, np.inf], values))


def fixed_limits(intervals: Floats) -> Floats | None:
    """The limits, if censoring at one pair of them explains every interval."""
    limits, (lower, upper) = measurable_range(intervals), intervals.T
    inside = np.where(np.isinf(lower), lower, upper)[:, None]
    return limits if (lower == upper).any() and (censored_at(limits, inside) == intervals).all() else None


def _bounds(values: Any, name: str) -> Floats:
    table = as_table(values).values
    if table.shape[1] != 1:
        raise GaussmixError(f"Intervals are one-dimensional, but {name} has {table.shape[1]} columns.")
    bounds = np.array(table[:, 0], np.float64)
    if np.isnan(bounds).any():
        raise GaussmixError(f"Entry {np.isnan(bounds).argmax()} of {name} is NaN. Use -inf or inf for an open end.")
    bounds.flags.writeable = False
    return bounds
