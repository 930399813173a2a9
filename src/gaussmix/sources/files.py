"""Rows in a file that need not fit in memory."""

import operator
import os
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..errors import GaussmixError
from ..fields import Given
from ..intervals import batch_of
from ..kernels.batch import Batch
from ..kernels.records import Densities, Size
from ..tables import Table
from ..tables.files import Scan
from ..tables.formats import is_larger
from ..tables.splitting import split_sheet
from .labels import Classes, encode_batch_labels
from .parts import Step, new_part, relabelled, whole_fields
from .source import Change, Profile, Reading, Source, Sweeper
from .spill import Spill

LARGE_BYTES = 64 << 20
WINDOW_CELLS = 8 << 20  # enough to share among many threads, and to dwarf the cost of their scratch


def is_large(path: str | os.PathLike[str]) -> bool:
    """Whether a file, or a folder of Parquet files, is better streamed than read whole."""
    return is_larger(path, LARGE_BYTES)


class _Contents(NamedTuple):
    """What the first reading of a file leaves."""

    rows: int
    mapped: Callable[[], Batch] | None  # None if the file must be read again at each pass
    outside: dict[str, Any]  # the fields that are not in the file
    components: Integers | None  # of labels that are in it
    classes: Classes
    bounded: bool  # some cell is censored, so every row has an interval


class FileSource(Source):
    """The file is decoded once, at the first pass. Later passes go through a window on its numbers.

    Each field that is `given` names columns that the scan keeps, or has an entry for each row.
    """

    _changes: tuple[Change, ...] = ()

    def __init__(self, scan: Scan, threads: int, given: Given | None = None, classes: Classes = Classes()) -> None:
        self.scan, self.names, self.width = scan, scan.names, scan.width
        self._reading = Reading(threads, given or {}, classes)
        self._reading.check_names(self.names)
        self._named, self._unnamed = self._reading.divided()

    def open(self, reading: Reading) -> tuple[Source, Classes]:
        reading.check_names(self.names)
        own, threads = self._reading, min(self._reading.threads, reading.threads)
        if twice := sorted(own.given.keys() & reading.given.keys()):
            raise GaussmixError(f"The file was opened with {twice[0]} already. Give them once.")
        if not reading.given and "labels" not in own.given and threads == own.threads:
            return self, reading.classes
        source = FileSource(self.scan, threads, {**own.given, **reading.given}, reading.classes)
        return source, source._contents.classes

    @property
    def interval_valued(self) -> bool:  # type: ignore[override]
        return self.width == 1 and self._contents.bounded

    def map[Result](self, function: Callable[[int, Batch], Result]) -> list[Result]:
        return [function(index, batch) for index, batch in enumerate(self._batches())]

    def _apply(self, change: Change) -> None:
        self._changes += (change,)

    def sweeper(self, profile: Profile, size: Size, columns: Integers | None) -> Sweeper:
        def sweep(densities: Densities) -> Floats:
            step, threads = Step.of(size, columns, densities), self._reading.threads
            parts = (step.statistics(batch.arranged(profile.has_nan), threads) for batch in self._batches())
            return reduce(operator.iadd, parts)

        return sweep

    @cached_property
    def _contents(self) -> _Contents:
        return self._read(bounded=False)

    def _read(self, bounded: bool) -> _Contents:
        rows, found = 0, list[Any]()
        spill: Spill | None = Spill()
        notes: tuple[str, ...] = ()
        for batch in self._decoded(found, bounded):
            if batch.intervals is not None and not bounded:
                del spill
                return self._read(bounded=True)
            rows += len(batch.values)
            if spill and len(batch.values) and not spill.append(batch):
                notes = (
                    f"{spill.folder} has too little room for a copy of the numbers, so the file was read again at "
                    "every step. For a quicker fit, set TMPDIR to a folder with more room.",
                )
                spill = None
        self.notes = self.scan.notes + notes
        (outside, classes), components = whole_fields(self._unnamed, rows, self._reading.classes), None
        if "labels" in self._named:
            (components,), classes = encode_batch_labels([as_one_kind(found)], classes)
        return _Contents(rows, spill.mapped if spill else None, outside, components, classes, bounded)

    def _decoded(self, found: list[Any], bounded: bool) -> Iterator[Batch]:
        """One reading of the file. Each batch's distinct labels join `found`."""
        start = 0
        for sheet in self.scan:
            table, given = split_sheet(sheet, self._named)
            rows = batch_of(table, bounded)
            batch, distinct, _ = new_part(Table(rows.values, table.names), given, start)
            batch = batch._replace(intervals=rows.intervals)
            yield relabelled(batch, np.append(len(found) + np.arange(len(distinct)), -1))
            found += distinct
            start += len(batch.values)

    def _batches(self) -> Iterator[Batch]:
        rows, mapped, outside, components, _, bounded = self._contents
        self.scan.check_unchanged()
        step, start = max(WINDOW_CELLS // (self.width + 2), 1), 0
        windows = mapped and (mapped().take(slice(first, first + step)) for first in range(0, rows, step))
        for batch in windows or self._decoded([], bounded):
            stretch = slice(start, start := start + len(batch.values))
            batch = batch if components is None else relabelled(batch, components)
            batch = batch._replace(**{name: field[stretch] for name, field in outside.items()})
            yield reduce(lambda rows, change: change(rows), self._changes, batch)


def as_one_kind(labels: list[Any]) -> list[Any]:
    """A file's labels are whole numbers only if they are in every batch."""
    return labels if all(isinstance(label, int) for label in labels) else [str(label) for label in labels]
