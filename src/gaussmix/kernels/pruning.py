"""Ruling out whole components for a tile whose rows lie close together, before any distance is taken."""

import math

from ..compiled.blocks import load, span, store
from ..compiled.functions import choose
from ..compiled.routines import routine
from ..compiled.views import LaneVector, first_stored, stored
from .records import CHUNK, Sweep, Tile


@routine
def _largest(tile: Tile, values: LaneVector, sign: float) -> float:
    top = sign * load(values, 0, CHUNK)
    for t in range(0, tile.padded, span(values, CHUNK)):
        other = sign * load(values, t, CHUNK)
        top = choose(other, top, other, top)
    store(tile.top, 0, top)
    result = -math.inf
    for lane in range(span(values, CHUNK)):
        result = max(result, tile.top[lane])
    return result


@routine
def prune(sweep: Sweep) -> None:
    """Keep as live only the components that can come within the cut-off of the best somewhere in the tile's box."""
    tile, densities, d = sweep.tile, sweep.densities, len(sweep.rows.columns)
    centre, half, ceilings = tile.box[0], tile.box[1], tile.ceilings
    for c in range(d):
        high, low = _largest(tile, tile.x[c], 1.0), -_largest(tile, tile.x[c], -1.0)
        centre[c], half[c] = (high + low) / 2, (high - low) / 2
    assured = -math.inf  # every row has a log density of at least this
    for j in range(len(densities.means)):
        factor, nearest, farthest = stored(densities.factors, j), 0.0, 0.0
        for i in range(d):
            middle = reach = 0.0
            for c in range(first_stored(factor, i), i + 1):
                slope = stored(factor, i)[c]
                middle += slope * (centre[c] - densities.means[j, c])
                reach += abs(slope) * half[c]
            nearest += max(abs(middle) - reach, 0.0) ** 2
            farthest += (abs(middle) + reach) ** 2
        ceilings[j] = densities.constants[j] - nearest / 2
        assured = max(assured, densities.constants[j] - farthest / 2)
    count = 0
    for j in range(len(densities.means)):
        tile.live[count] = j
        count += not ceilings[j] < assured + sweep.cutoff
    tile.live_components = count
