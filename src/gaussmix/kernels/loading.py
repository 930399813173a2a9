"""Copying rows into a tile: the only code that knows their type and strides."""

import numpy as np

from ..compiled.blocks import gather_at, lane_offsets, span, store
from ..compiled.calls import CHECKED, check_index
from ..compiled.routines import routine
from ..compiled.views import Indices, LaneMatrix, vector_at
from .records import CHUNK, VECTOR, Rows, Tile


@routine
def load_tile(rows: Rows, tile: Tile, start: int, stop: int) -> None:
    ids, offsets, weights, order, stride = tile.ids, tile.offsets, tile.weights, rows.order, rows.stride
    count = min(stop - start, tile.capacity)
    padded = count + -count % span(tile.x, CHUNK)
    tile.count, tile.padded = count, padded
    if len(order):
        for t in range(count):
            ids[t] = order[start + t]
    else:
        for t in range(count):
            ids[t] = start + t
    for t in range(count, padded):
        ids[t], weights[t] = ids[count - 1], 0
    for t in range(count if CHECKED else 0):
        check_index(ids[t], rows.length)
    if stride == (4 if rows.float32 else 8) and len(order) == 0 and count == padded:
        _copy_columns(tile.x, rows.address + start * stride, count, rows.columns, rows.float32)
    else:
        for t in range(padded):
            offsets[t] = ids[t] * stride
        _gather_cells(tile.x, rows.address, offsets, padded, rows.columns, rows.float32)

    if len(rows.weights):
        for t in range(count):
            weights[t] = rows.weights[ids[t]]
    else:
        for t in range(count):
            weights[t] = 1


@routine
def _copy_columns(x: LaneMatrix, address: int, count: int, columns: Indices, float32: bool) -> None:
    """For a single column or a data frame, whose cells already lie as in a tile."""
    for c in range(len(columns)):
        column = x[c]
        if float32:
            singles = vector_at(np.float32(0), address + columns[c], count)
            for t in range(count):
                column[t] = singles[t]
        else:
            doubles = vector_at(0.0, address + columns[c], count)
            for t in range(count):
                column[t] = doubles[t]


@routine
def _gather_cells(x: LaneMatrix, address: int, offsets: Indices, count: int, columns: Indices, float32: bool) -> None:
    for t in range(0, count, span(x, VECTOR)):
        picks = lane_offsets(x, offsets, t)
        for c in range(len(columns)):
            if float32:
                store(x, (c, t), gather_at(x, np.float32(0), address + columns[c], picks))
            else:
                store(x, (c, t), gather_at(x, 0.0, address + columns[c], picks))
