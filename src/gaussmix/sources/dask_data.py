"""Dask arrays, frames and series as a source."""

from functools import partial
from itertools import pairwise
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed, delayed

from ..errors import GaussmixError
from ..tables import Table, as_table
from ..tables.categories import cells_of
from ..tables.partitioned import in_partition, in_rows, is_array, is_dask, pieces_of, stand_in
from ..tables.splitting import split_off
from .labels import Classes
from .partitions import DaskSource
from .parts import Part, new_part
from .source import Reading, Source


def open_collection(data: Any, reading: Reading) -> tuple[Source, Classes]:
    data = in_rows(data)
    like = as_table(split_off(stand_in(data), None, *reading.kept)[0], reading.columns)
    pieces = pieces_of(data)
    weights, labels = _aligned(data, pieces, {"sample_weight": reading.weights, "labels": reading.labels})
    parts = [
        delayed(partial(_part, like, index))(*columns)
        for index, columns in enumerate(zip(pieces, weights, labels, strict=True))
    ]
    source = DaskSource(parts, like.values.shape[1], like.names, reading.threads)
    if reading.labels is None:
        return source, reading.classes
    return source, source.number_classes([labels for labels, _ in source.summaries()], reading.classes)


def _part(like: Table, index: int, piece: Any, weights: Any, labels: Any) -> Part:
    with in_partition(index):
        rows, (weights, labels) = split_off(piece, weights, labels)
        table = as_table(rows, like.names) if len(rows) else like._replace(values=like.values[:0])
        return new_part(table, weights, labels)


def _aligned(data: Any, pieces: list[Delayed], columns: dict[str, Any]) -> list[list[Any]]:
    """Each column cut where the data are. A name, or None, stands for itself in every piece."""
    if all(isinstance(column, str | None) for column in columns.values()):
        return [[column] * len(pieces) for column in columns.values()]
    edges = np.cumsum([0, *_lengths(data, pieces)]).tolist()
    return [
        [column] * len(pieces) if isinstance(column, str | None) else _cut(column, edges, name)
        for name, column in columns.items()
    ]


def _lengths(data: Any, pieces: list[Delayed]) -> tuple[int, ...]:
    known = is_array(data) and not np.isnan(data.shape[0])
    return data.chunks[0] if known else dask.compute(*map(delayed(len), pieces))


def _cut(column: Any, edges: list[int], name: str) -> list[Delayed]:
    if is_dask(column):
        column = in_rows(column)
        pieces = pieces_of(column)
        ends = np.cumsum([0, *_lengths(column, pieces)]).tolist()
    else:
        cells = np.ma.atleast_1d(cells_of(column))
        ends = edges if len(cells) == edges[-1] else [0, len(cells)]
        pieces = [delayed(cells[start:stop], traverse=False) for start, stop in pairwise(ends)]
    if ends[-1] != edges[-1]:
        raise GaussmixError(f"{name} needs one entry for each of the {edges[-1]} rows, but it has {ends[-1]}.")
    cuts = []
    for start, stop in pairwise(edges):
        first = min(int(np.searchsorted(ends, start, side="right")), len(pieces)) - 1
        last = max(int(np.searchsorted(ends, stop)), first + 1)
        cuts.append(delayed(_joined)(start - ends[first], stop - ends[first], *pieces[first:last]))
    return cuts


def _joined(start: int, stop: int, *pieces: Any) -> np.ndarray:
    cells = [cells_of(piece) for piece in pieces]
    alike = len({part.dtype for part in cells}) == 1
    return np.ma.concatenate([part if alike else part.astype(object) for part in cells])[start:stop]
