"""What every source of rows does, given one way to visit its batches."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple, TypeVar

import numpy as np

from ..checks import Floats
from ..kernels.batch import Batch, Integers
from ..kernels.records import Densities, Rows, Size

Result = TypeVar("Result")
Sweeper = Callable[[Densities], Floats]  # gives `Statistics.values`


class Profile(NamedTuple):
    """What one pass learns."""

    lowest: Floats
    highest: Floats
    has_nan: bool
    incomplete: bool  # some row has both missing and observed cells
    rows: int  # that say something: some cell is observed, and the weight is not zero
    n: float  # their total weight
    empty_rows: int
    masses: list[float]  # the weight of each batch, empty rows included
    lengths: list[int]


class Source(ABC):
    """Rows in consecutive batches. The results do not depend on where the batches begin and end."""

    width: int
    names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()  # read after the first pass
    interval_valued = False

    @abstractmethod
    def map(self, function: Callable[[int, Batch], Result]) -> list[Result]:
        """`function(index, batch)` for every batch, in order. The function pickles, and its result is small."""

    @abstractmethod
    def sweeper(self, profile: Profile, size: Size, columns: Integers | None) -> Rows | Sweeper:
        """A function that sweeps these columns of all rows, or the rows if one thread's loop should."""

    def profile(self) -> Profile:
        parts = self.map(_profile_batch)
        if len(parts) == 1:
            return parts[0]
        lowest, highest, has_nan, incomplete, *sums = zip(*parts, strict=True)
        totals = (reduce(operator.add, values) for values in sums)
        return Profile(np.min(lowest, axis=0), np.max(highest, axis=0), any(has_nan), any(incomplete), *totals)

    def refuse_infinities(self, profile: Profile) -> None:
        self.map(partial(_refuse_infinities, self.names, np.cumsum([0, *profile.lengths])))

    def sample(self, profile: Profile, count: int, seed: int) -> Batch:
        """All rows if there are at most `count`; otherwise about that many, one from each stretch of the data."""
        if profile.rows <= count:
            return concatenate(self.map(partial(_useful_rows, profile.has_nan)))
        ends = np.cumsum([0, *profile.masses])
        draws = round(count * ends[-1] / profile.n)
        edges = np.linspace(0, ends[-1], draws + 1)
        if profile.masses == profile.lengths:
            edges = np.floor(edges)  # so that no row is drawn twice
        positions = edges[:-1] + np.diff(edges) * np.random.default_rng(seed).random(draws)
        return concatenate(self.map(partial(_drawn_rows, profile.has_nan, positions, ends)))

    def distinct_rows(self, profile: Profile, most: int) -> Batch:
        """Up to `most` different rows from each batch."""
        return concatenate(self.map(partial(_distinct_rows, profile.has_nan, most)))


def concatenate(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    values, *parts = zip(*batches, strict=True)
    return Batch(np.concatenate(values), *(None if part[0] is None else np.concatenate(part) for part in parts))


def first_of_each(batch: Batch) -> Integers:
    """The first row with each distinct value."""
    cells = batch.values if batch.intervals is None else batch.intervals
    keys = np.ascontiguousarray(np.where(np.isnan(cells), np.inf, cells) + 0.0)
    return np.unique(keys.view(f"V{keys.itemsize * keys.shape[1]}"), return_index=True)[1]


def _profile_batch(index: int, batch: Batch) -> Profile:
    length = len(batch.values)
    weighed = batch.arranged(False)
    lowest, highest, has_nan = weighed.extremes()
    useful = batch.arranged(True) if has_nan else weighed
    order, incomplete = useful.order, has_nan and useful.extremes()[2]
    rows = length if order is None else len(order)
    mass = float(length if batch.weights is None else batch.weights.sum())
    n = mass if order is None else float(rows if batch.weights is None else batch.weights[order].sum())
    empty_rows = (length if weighed.order is None else len(weighed.order)) - rows
    return Profile(lowest, highest, has_nan, incomplete, rows, n, empty_rows, [mass], [length])


def _refuse_infinities(names: tuple[str, ...] | None, starts: Integers, index: int, batch: Batch) -> None:
    batch.refuse_infinities(names, int(starts[index]))


def _useful_rows(has_nan: bool, index: int, batch: Batch) -> Batch:
    order = batch.arranged(has_nan).order
    return batch if order is None else batch.take(np.sort(order))


def _drawn_rows(has_nan: bool, positions: Floats, ends: Floats, index: int, batch: Batch) -> Batch:
    first, last = np.searchsorted(positions, ends[index : index + 2])
    inside = positions[first:last] - ends[index]
    if batch.weights is None:
        drawn = batch.take(inside.astype(np.int64))
    else:
        hit = np.searchsorted(np.cumsum(batch.weights), inside, side="right").clip(max=len(batch.values) - 1)
        rows, hits = np.unique(hit, return_counts=True)
        drawn = batch.take(rows)._replace(weights=hits * (batch.weights[rows] > 0.0).astype(np.float64))
    return _useful_rows(has_nan, index, drawn)


def _distinct_rows(has_nan: bool, most: int, index: int, batch: Batch) -> Batch:
    useful = _useful_rows(has_nan, index, batch)
    return useful.take(np.sort(first_of_each(useful))[:most])
