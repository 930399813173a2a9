"""The pass that finds each column's range and missing cells."""

import math

from ..compiled.blocks import load, span, store
from ..compiled.functions import choose
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix
from .loading import load_tile
from .records import CHUNK, Rows, Tile


class Extremes(Struct):
    """For each column, lane by lane."""

    lowest: Matrix
    highest: Matrix
    missing: Matrix


@routine
def find_extremes(rows: Rows, tile: Tile, extremes: Extremes) -> None:
    x = tile.x
    for first in range(0, rows.count, tile.capacity):
        load_tile(rows, tile, first, rows.count)
        for c in range(len(rows.columns)):
            low, high = load(extremes.lowest, (c, 0), CHUNK), load(extremes.highest, (c, 0), CHUNK)
            missing = load(extremes.missing, (c, 0), CHUNK)
            for t in range(0, tile.padded, span(x, CHUNK)):
                value = load(x, (c, t), CHUNK)
                low, high = choose(low, value, value, low), choose(value, high, value, high)
                missing = choose(value, -math.inf, missing, 1.0)
            store(extremes.lowest, (c, 0), low)
            store(extremes.highest, (c, 0), high)
            store(extremes.missing, (c, 0), missing)
