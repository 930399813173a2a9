"""Dask arrays, frames and series as a source."""

from functools import partial
from itertools import pairwise
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed, delayed

from ..errors import GaussmixError
from ..fields import Given
from ..tables import Table, as_censored_table, as_table
from ..tables.categories import cells_of
from ..tables.partitioned import in_partition, in_rows, is_array, is_dask, pieces_of, stand_in
from ..tables.splitting import split_off
from .labels import Classes
from .partitions import DaskSource
from .parts import Part, new_part
from .source import Reading, Source


def open_collection(data: Any, reading: Reading) -> tuple[Source, Classes]:
    data = in_rows(data)
    pieces, (named, others) = pieces_of(data), reading.divided()
    like = as_table(split_off(stand_in(data), named)[0], reading.columns)
    edges = np.cumsum([0, *_lengths(data, pieces)]).tolist() if others else []
    cuts = {option: _cut(entries, edges, option) for option, entries in others.items()}
    parts = [
        delayed(partial(_part, like, named, index))(piece, **{option: cut[index] for option, cut in cuts.items()})
        for index, piece in enumerate(pieces)
    ]
    source = DaskSource(parts, like.values.shape[1], like.names, reading.threads)
    if "labels" not in reading.given:
        return source, reading.classes
    return source, source.number_classes([labels for labels, _ in source.summaries()], reading.classes)


def _part(like: Table, named: Given, index: int, piece: Any, **entries: Any) -> Part:
    with in_partition(index):
        rows, columns = split_off(piece, named)
        table = as_censored_table(rows, like.names) if len(rows) else like._replace(values=like.values[:0])
        return new_part(table, {**columns, **entries})


def _lengths(data: Any, pieces: list[Delayed]) -> tuple[int, ...]:
    known = is_array(data) and not np.isnan(data.shape[0])
    return data.chunks[0] if known else dask.compute(*map(delayed(len), pieces))


def _cut(column: Any, edges: list[int], name: str) -> list[Delayed]:
    """The entries, cut where the data are."""
    if is_dask(column):
        column = column.rechunk({1: -1, 2: -1}) if is_array(column) and column.ndim == 3 else in_rows(column)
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
