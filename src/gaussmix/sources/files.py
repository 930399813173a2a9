"""Rows in a file that need not fit in memory."""

import operator
import os
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..kernels.records import Densities, Size
from ..tables import row_weights
from ..tables.files import Scan
from ..tables.formats import is_larger
from ..tables.splitting import split_sheet
from .labels import Classes, encode_batch_labels, encode_labels
from .parts import Step, new_part, relabelled
from .source import Change, Profile, Reading, Result, Source, Sweeper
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
    labels: list[Any]  # what the batches' labels are places in


class _Roles(NamedTuple):
    """What turns a file's batch into the fit's."""

    given: Batch  # the weights and labels that are not in the file
    components: Integers | None  # of the labels that are
    classes: Classes


class FileSource(Source):
    """The file is decoded once, at the first pass. Later passes go through a window on its numbers.

    `weights` and `labels` each name a column that the scan keeps, or have an entry for each row.
    """

    _changes: tuple[Change, ...] = ()

    def __init__(
        self, scan: Scan, threads: int, weights: Any = None, labels: Any = None, classes: Classes = Classes()
    ) -> None:
        self.scan, self.names, self.width = scan, scan.names, scan.width
        self._reading = Reading(threads, weights, labels, classes)
        self._reading.check_names(self.names)

    def open(self, reading: Reading) -> tuple[Source, Classes]:
        reading.check_names(self.names)
        own, threads = self._reading, min(self._reading.threads, reading.threads)
        weights = _either(own.weights, reading.weights, "sample_weight")
        labels = _either(own.labels, reading.labels, "labels")
        if reading.weights is None and labels is None and threads == own.threads:
            return self, reading.classes
        source = FileSource(self.scan, threads, weights, labels, reading.classes)
        return source, source._roles.classes

    def map(self, function: Callable[[int, Batch], Result]) -> list[Result]:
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
    def _roles(self) -> _Roles:
        (rows, _, found), (_, weights, labels, classes, _) = self._contents, self._reading
        given, components = Batch(np.empty(0)), None
        if not isinstance(weights, str | None):
            given = given._replace(weights=row_weights(weights, rows))
        if isinstance(labels, str):
            (components,), classes = encode_batch_labels([as_one_kind(found)], classes)
        elif labels is not None:
            codes, classes = encode_labels(labels, rows, classes)
            given = given._replace(labels=codes)
        return _Roles(given, components, classes)

    @cached_property
    def _contents(self) -> _Contents:
        rows, found = 0, list[Any]()
        spill: Spill | None = Spill()
        notes: tuple[str, ...] = ()
        for batch in self._decoded(found):
            rows += len(batch.values)
            if spill and not spill.append(batch):
                notes = (
                    f"{spill.folder} has too little room for a copy of the numbers, so the file was read again at "
                    "every step. For a quicker fit, set TMPDIR to a folder with more room.",
                )
                spill = None
        self.notes = self.scan.notes + notes
        return _Contents(rows, spill.mapped if spill else None, found)

    def _decoded(self, found: list[Any]) -> Iterator[Batch]:
        """One reading of the file. Each batch's distinct labels join `found`."""
        roles, start = (self._reading.weights, self._reading.labels), 0
        names = [column if isinstance(column, str) else None for column in roles]
        for sheet in self.scan:
            table, (weights, labels) = split_sheet(sheet, *names)
            batch, distinct, _ = new_part(table, weights, labels, start)
            yield relabelled(batch, np.append(len(found) + np.arange(len(distinct)), -1))
            found += distinct
            start += len(batch.values)

    def _batches(self) -> Iterator[Batch]:
        (rows, mapped, _), components = self._contents, self._roles.components
        self.scan.check_unchanged()
        step, start = max(WINDOW_CELLS // (self.width + 2), 1), 0
        windows = mapped and (mapped().take(slice(first, first + step)) for first in range(0, rows, step))
        for batch in windows or self._decoded([]):
            given = self._roles.given.take(slice(start, start := start + len(batch.values)))
            batch = batch if components is None else relabelled(batch, components)
            batch = batch._replace(
                weights=batch.weights if given.weights is None else given.weights,
                labels=batch.labels if given.labels is None else given.labels,
            )
            yield reduce(lambda rows, change: change(rows), self._changes, batch)


def as_one_kind(labels: list[Any]) -> list[Any]:
    """A file's labels are whole numbers only if they are in every batch."""
    return labels if all(isinstance(label, int) for label in labels) else [str(label) for label in labels]


def _either(own: Any, asked: Any, name: str) -> Any:
    if own is not None and asked is not None:
        raise GaussmixError(f"The file was opened with {name} already. Give them once.")
    return own if asked is None else asked
