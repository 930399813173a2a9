"""Whatever a user passes as data -> a source."""

import os
from typing import Any

import numpy as np

from ..errors import GaussmixError
from ..intervals import Intervals
from ..kernels.batch import Batch
from ..tables import as_table, row_weights
from ..tables.partitioned import is_dask
from ..tables.splitting import split_off, split_sheet
from .labels import Classes, encode_labels
from .memory import MemorySource
from .source import Openable, Reading, Source
from .weighting import WeightKind, weighted


def open_source(
    data: Any,
    threads: int,
    sample_weight: Any = None,
    labels: Any = None,
    classes: Classes = Classes(),
    columns: tuple[str, ...] | None = None,
    weight_kind: WeightKind | None = None,
) -> tuple[Source, Classes]:
    """The rows, and the classes that their labels name. `columns` are the names that a start remembers."""
    source, classes = _open(data, Reading(threads, sample_weight, labels, classes, columns))
    if sample_weight is not None or isinstance(data, Source) or (weight_kind and source.interval_valued):
        source = weighted(source, weight_kind)
    if source.interval_valued and not source.sampled:
        source = source.changed(_merge_repeats)
    return source, classes


def _open(data: Any, reading: Reading) -> tuple[Source, Classes]:
    threads, sample_weight, labels, classes, columns = reading
    if isinstance(data, Openable):
        return data.open(reading)
    if is_dask(data):
        from .dask_data import open_collection

        return open_collection(data, reading)
    if isinstance(data, str | os.PathLike):
        from ..tables.files import read, scan
        from .files import FileSource, is_large

        if is_large(data):
            return FileSource(scan(data, columns=columns, keep=reading.kept, of_model=True), threads).open(reading)
        sheet = read(data, columns=columns, keep=reading.kept, of_model=True)
        data, (sample_weight, labels) = split_sheet(sheet, sample_weight, labels)
    data, (sample_weight, labels) = split_off(data, sample_weight, labels)
    if isinstance(data, Intervals):
        batch, names, notes = data.as_batch(), None, tuple[str, ...]()
    else:
        values, names, notes = as_table(data, columns)
        batch = Batch(values)
    if sample_weight is not None:
        if batch.weights is not None:
            raise GaussmixError("The intervals have counts already. Give counts or sample_weight, not both.")
        batch = batch._replace(weights=row_weights(sample_weight, len(batch.values)))
    if labels is not None:
        codes, classes = encode_labels(labels, len(batch.values), classes)
        batch = batch._replace(labels=codes)
    return MemorySource(batch, names, notes, threads), classes


def _merge_repeats(batch: Batch) -> Batch:
    """Exact values first, for the vector kernel; then each different interval once, with its count."""
    assert batch.intervals is not None
    exact = batch.intervals[:, 0] == batch.intervals[:, 1]
    weights = batch.frequencies
    keys = batch.intervals if batch.labels is None else np.column_stack([batch.intervals, batch.labels])
    _, first, group = np.unique(keys[~exact], axis=0, return_index=True, return_inverse=True)
    merged = batch.take(np.concatenate([np.flatnonzero(exact), np.flatnonzero(~exact)[first]]))
    return merged._replace(weights=np.concatenate([weights[exact], np.bincount(group, weights[~exact])]))
