"""Whatever a user passes as data -> a source."""

from typing import Any

import numpy as np

from ..checks import row_weights
from ..errors import GaussmixError
from ..intervals import Intervals
from ..kernels.batch import Batch
from ..tables import as_table
from ..tables.splitting import split_off
from .labels import Classes, encode_labels
from .memory import MemorySource
from .source import Source


def open_source(
    data: Any,
    threads: int,
    sample_weight: Any = None,
    labels: Any = None,
    classes: Classes = Classes(),
    columns: tuple[str, ...] | None = None,
) -> tuple[Source, Classes]:
    """The rows, and the classes that their labels name. `columns` are the names that a start remembers."""
    if isinstance(data, Source):
        return data, classes
    data, (sample_weight, labels) = split_off(data, sample_weight, labels)
    if isinstance(data, Intervals):
        batch, names, notes = data.as_batch(), None, ()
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
    if batch.intervals is not None:
        batch = _merge_repeats(batch)
    return MemorySource(batch, names, notes, threads), classes


def _merge_repeats(batch: Batch) -> Batch:
    """Exact values first, for the vector kernel; then each different interval once, with its count."""
    assert batch.intervals is not None
    exact = batch.intervals[:, 0] == batch.intervals[:, 1]
    weights = np.ones(len(exact)) if batch.weights is None else batch.weights
    keys = batch.intervals if batch.labels is None else np.column_stack([batch.intervals, batch.labels])
    _, first, group = np.unique(keys[~exact], axis=0, return_index=True, return_inverse=True)
    merged = batch.take(np.concatenate([np.flatnonzero(exact), np.flatnonzero(~exact)[first]]))
    return merged._replace(weights=np.concatenate([weights[exact], np.bincount(group, weights[~exact])]))
