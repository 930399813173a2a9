"""Whatever a user passes as data -> a source."""

import os
from typing import Any

import numpy as np

from ..checks import column_name
from ..errors import GaussmixError
from ..fields import all_named
from ..intervals import Intervals, batch_of
from ..kernels.batch import Batch
from ..tables import as_censored_table
from ..tables.partitioned import is_dask
from ..tables.splitting import split_off, split_sheet
from .labels import Classes
from .memory import MemorySource
from .parts import whole_fields
from .source import Openable, Reading, Source
from .weighting import WeightKind, weighted


def open_source(data: Any, reading: Reading, weight_kind: WeightKind | None = None) -> tuple[Source, Classes]:
    """The rows, and the classes that their labels name."""
    source, classes = _open(data, reading)
    if "sample_weight" in reading.given or isinstance(data, Source) or (weight_kind and source.interval_valued):
        source = weighted(source, weight_kind)
    if source.interval_valued and not isinstance(data, Intervals) and not any(source.map(_has_exact_value)):
        raise GaussmixError(f"Every value of {column_name(source.names, 0)} is censored, so there is no spread to fit.")
    if source.interval_valued and not source.sampled:
        source = source.changed(_merge_repeats)
    return source, classes


def _open(data: Any, reading: Reading) -> tuple[Source, Classes]:
    if isinstance(data, Openable):
        return data.open(reading)
    if is_dask(data):
        from .dask_data import open_collection

        return open_collection(data, reading)
    if isinstance(data, str | os.PathLike):
        from ..tables.files import read, scan
        from .files import FileSource, is_large

        options: dict[str, Any] = {"columns": reading.columns, "keep": all_named(reading.given), "of_model": True}
        if is_large(data):
            return FileSource(scan(data, **options), reading.threads).open(reading)
        data, given = split_sheet(read(data, **options), reading.given)
        reading = reading._replace(given=given)
    return in_memory(data, reading)


def in_memory(data: Any, reading: Reading) -> tuple[MemorySource, Classes]:
    data, given = split_off(data, reading.given)
    if isinstance(data, Intervals):
        batch, names, notes = data.as_batch(), None, tuple[str, ...]()
    else:
        table = as_censored_table(data, reading.columns)
        batch, names, notes = batch_of(table), table.names, table.notes
    if "sample_weight" in given and batch.weights is not None:
        raise GaussmixError("The intervals have counts already. Give counts or sample_weight, not both.")
    fields, classes = whole_fields(given, len(batch.values), reading.classes)
    batch = batch._replace(**fields)
    if batch.intervals is not None:
        batch.refuse_infinities(names)  # while the rows are in the user's order
    return MemorySource(batch, names, notes, reading.threads), classes


def _has_exact_value(index: int, batch: Batch) -> bool:
    assert batch.intervals is not None
    return bool((np.equal(*batch.intervals.T) & (batch.frequencies > 0)).any())


def _merge_repeats(batch: Batch) -> Batch:
    """Exact values first, for the vector kernel; then each different interval once, with its count."""
    assert batch.intervals is not None
    exact = (batch.intervals[:, 0] == batch.intervals[:, 1]) | np.isnan(batch.values[:, 0])  # gaps are counted by row
    weights, rest = batch.frequencies, np.flatnonzero(~exact)
    others = [field for field in batch._replace(weights=None, intervals=None)[1:] if field is not None]
    keys = np.hstack([field.reshape(len(weights), -1)[rest] for field in (batch.intervals, *others)])
    order = np.lexsort(keys.T[::-1])  # many times quicker than np.unique on rows
    keys, rest = keys[order], rest[order]
    first = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1))[: len(rest)])
    merged = batch.take(np.concatenate([np.flatnonzero(exact), rest[first]]))
    return merged._replace(weights=np.concatenate([weights[exact], np.add.reduceat(weights[rest], first)]))
