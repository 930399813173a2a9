"""What every source of rows does, given one way to visit its batches."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from functools import partial, reduce
from typing import NamedTuple, Self

import numpy as np

from ..checks import Floats, Integers
from ..errors import GaussmixError
from ..fields import BY_OPTION, Given, all_named, columns_named
from ..kernels.batch import Batch
from ..kernels.records import Densities, Rows, Size
from ..tables.table import in_order, listing
from .labels import Classes

Sweeper = Callable[[Densities], Floats]  # gives `Statistics.values`
Change = Callable[[Batch], Batch]
_LABELLED_ROWS = 100
_BULK_ROWS = 1000  # from which the middle 98% of each column is found
_WILD = 3  # times that range, from its centre
_WILD_ROWS = 100


class Reading(NamedTuple):
    """What a verb asks of the data, besides the rows."""

    threads: int
    given: Given
    classes: Classes = Classes()
    columns: tuple[str, ...] | None = None  # the names that a start remembers

    def divided(self) -> tuple[Given, Given]:
        """The fields that name columns of the data, and those that hold their own entries."""
        named = {option: value for option, value in self.given.items() if columns_named(option, value)}
        return named, {option: value for option, value in self.given.items() if option not in named}

    def check_names(self, names: tuple[str, ...] | None) -> None:
        """For data whose columns have been chosen already."""
        if both := [name for name in all_named(self.given) if name in (names or ())]:
            raise GaussmixError(f"Column {listing(both)} is among the measurements. Open the file with keep={both}.")
        if names and self.columns and names != self.columns and not in_order(names, self.columns):
            raise GaussmixError(
                f"The start has the columns {listing(self.columns)}, and the data were opened with {listing(names)}. "
                "Choose the start's columns, in its order."
            )


class Openable(ABC):
    """Data that know how to become a source."""

    @abstractmethod
    def open(self, reading: Reading) -> tuple[Source, Classes]:
        """The rows, and the classes that their labels name."""


class Profile(NamedTuple):
    """What one pass learns."""

    lowest: Floats
    highest: Floats
    has_nan: bool
    incomplete: bool  # some row has both missing and observed cells
    weighted: bool  # some weight is not 1
    noisy: bool  # the rows have measurement errors
    rows: int  # that say something: some cell is observed, and the weight is not zero
    n: float  # their total weight
    empty_rows: int
    masses: list[float]  # the weight of each batch, empty rows included
    lengths: list[int]


class Source(Openable):
    """Rows in consecutive batches. The results do not depend on where the batches begin and end."""

    width: int
    names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()  # read after the first pass
    interval_valued = False
    sampled = False  # each row is one draw that carries a weight, rather than as many draws as its weight

    @abstractmethod
    def map[Result](self, function: Callable[[int, Batch], Result]) -> list[Result]:
        """`function(index, batch)` for every batch, in order. The function pickles, and its result is small."""

    @abstractmethod
    def sweeper(self, profile: Profile, size: Size, columns: Integers | None) -> Rows | Sweeper:
        """A function that sweeps these columns of all rows, or the rows if one thread's loop should."""

    def changed(self, change: Change | None) -> Self:
        """A copy whose batches pass through `change`, which must pickle."""
        source: Self = copy(self)
        if change:
            source._apply(change)
        return source

    @abstractmethod
    def _apply(self, change: Change) -> None: ...

    def open(self, reading: Reading) -> tuple[Source, Classes]:
        if reading.given:
            raise GaussmixError(f"This source takes no {' or '.join(BY_OPTION)}. Give them when it is made.")
        reading.check_names(self.names)
        return self, reading.classes

    def profile(self) -> Profile:
        parts = self.map(_profile_batch)
        if len(parts) == 1:
            return parts[0]
        lowest, highest, has_nan, incomplete, weighted, noisy, *sums = zip(*parts, strict=True)
        flags, totals = (
            map(any, (has_nan, incomplete, weighted, noisy)),
            (reduce(operator.add, values) for values in sums),
        )
        return Profile._make([np.min(lowest, axis=0), np.max(highest, axis=0), *flags, *totals])

    def refuse_infinities(self, profile: Profile) -> None:
        self.map(partial(_refuse_infinities, self.names, np.cumsum([0, *profile.lengths])))

    def sample(self, profile: Profile, count: int, seed: int) -> Batch:
        """All rows if there are at most `count`; otherwise about that many, one from each stretch of the data."""
        if profile.rows <= count:
            return concatenate(self.map(partial(_useful_rows, profile.has_nan)))
        ends = np.cumsum([0, *profile.masses])
        draws = round(count * min(ends[-1] / profile.n, 1000))
        edges = np.linspace(0, ends[-1], draws + 1)
        if not profile.weighted:
            edges = np.floor(edges)  # so that no row is drawn twice
        positions = edges[:-1] + np.diff(edges) * np.random.default_rng(seed).random(draws)
        drawn = concatenate(self.map(partial(_drawn_rows, profile.has_nan, positions, ends)))
        if drawn.labels is None:
            return drawn
        # Known labels may be few, and they decide which component is which, so each class gets some rows.
        known = self._leading(partial(_labelled_rows, profile.has_nan))
        return concatenate([drawn, known if known.weights is None else known._replace(weights=np.sign(known.weights))])

    def with_wild_rows(self, profile: Profile, drawn: Batch) -> Batch:
        """A sample in which the farthest rows have their true share, since a single one can ruin a component."""
        ordered = np.sort(drawn.values[np.linspace(0, len(drawn.values) - 1, _BULK_ROWS).astype(int)], axis=0)
        last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
        low, high = (ordered[at, np.arange(self.width)].astype(float) for at in (last // 100, last - last // 100))
        wildness = partial(_wildness, (low + high) / 2, np.where(high > low, _WILD * (high - low), np.inf))
        if wildness(np.array([profile.lowest, profile.highest])).max() <= 1:
            return drawn
        wild = self._leading(partial(_wildest_rows, profile.has_nan, wildness))
        # A full list may hold only some of the rows that tie with its last, so the sample goes on standing for those.
        edge = wildness(wild.values).min() if len(wild.values) == _WILD_ROWS else 1
        wild = wild.take(np.flatnonzero(wildness(wild.values) > edge))
        tame = drawn.take(np.flatnonzero(wildness(drawn.values) <= edge))
        return concatenate([tame, wild._replace(weights=wild.frequencies * drawn.frequencies.sum() / profile.n)])

    def distinct_rows(self, profile: Profile, most: int) -> Batch:
        """The first `most` different rows."""
        return self._leading(partial(_distinct_rows, profile.has_nan, most))

    def _leading(self, choose: Callable[[int, Batch], Batch]) -> Batch:
        """The first rows of some kind are among the first of that kind in their batches."""
        return choose(0, concatenate(self.map(choose)))


def concatenate(batches: list[Batch]) -> Batch:
    batches = [batch for batch in batches if len(batch.values)] or batches[:1]  # an empty one may differ in type
    if len(batches) == 1:
        return batches[0]
    if any(batch.weights is not None for batch in batches):
        batches = [batch._replace(weights=batch.frequencies) for batch in batches]
    return Batch._make(None if parts[0] is None else np.concatenate(parts) for parts in zip(*batches, strict=True))


def first_of_each(batch: Batch) -> Integers:
    """The first row with each distinct value."""
    return np.unique(row_keys(batch.values if batch.intervals is None else batch.intervals), return_index=True)[1]


def row_keys(cells: Floats) -> np.ndarray:
    """One item for each row, which is equal where the rows and their gaps are."""
    keys = np.ascontiguousarray(np.where(np.isnan(cells), np.inf, cells) + 0.0)
    return keys.view(f"V{keys.itemsize * keys.shape[1]}")[:, 0]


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
    weighted = batch.weights is not None and bool((batch.weights != 1).any())
    flags = has_nan, incomplete, weighted, batch.errors is not None
    return Profile(lowest, highest, *flags, rows, n, empty_rows, [mass], [length])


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


def _wildness(centre: Floats, reach: Floats, values: Floats) -> Floats:
    """Above 1 for a wild row."""
    with np.errstate(invalid="ignore", over="ignore"):  # a row of weight 0 may hold anything
        return np.fmax.reduce(np.abs(values - centre) / reach, axis=1, initial=0)


def _wildest_rows(has_nan: bool, wildness: Callable[[Floats], Floats], index: int, batch: Batch) -> Batch:
    useful = _useful_rows(has_nan, index, batch.take(np.flatnonzero(wildness(batch.values) > 1)))
    return useful.take(np.sort(np.argsort(-wildness(useful.values), kind="stable")[:_WILD_ROWS]))


def _labelled_rows(has_nan: bool, index: int, batch: Batch) -> Batch:
    assert batch.labels is not None
    known = _useful_rows(has_nan, index, batch.take(np.flatnonzero(batch.labels >= 0)))
    assert known.labels is not None
    rows = [np.flatnonzero(known.labels == j)[:_LABELLED_ROWS] for j in np.unique(known.labels)]
    return known.take(np.concatenate(rows) if rows else slice(0))
