"""Copying rows into a tile: the only code that knows their type and strides."""

import numpy as np

from .language.blocks import gather, lane_offsets, span, store
from .language.routines import routine
from .language.views import Indices, LaneMatrix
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
    for t in range(padded):
        offsets[t] = ids[t] * stride
    _load_cells(tile.x, rows.address, offsets, padded, rows.columns, rows.single)

    if len(rows.weights):
        for t in range(count):
            weights[t] = rows.weights[ids[t]]
    else:
        for t in range(count):
            weights[t] = 1
    blur, target = rows.blur, tile.blur
    for c in range(blur.shape[1]):
        for t in range(padded):
            target[c, t] = blur[ids[t], c]


@routine
def _load_cells(x: LaneMatrix, address: int, offsets: Indices, count: int, columns: Indices, single: bool) -> None:
    for t in range(0, count, span(x, VECTOR)):
        picks = lane_offsets(x, offsets, t)
        for c in range(len(columns)):
            if single:
                store(x, (c, t), gather(x, np.float32(0), address + columns[c], picks))
            else:
                store(x, (c, t), gather(x, 0.0, address + columns[c], picks))
