"""The sums that the M step needs, from one tile's posteriors."""

from ..compiled.blocks import (
    Shape,
    add_lower_totals,
    add_totals,
    gather,
    lane_offsets,
    load,
    span,
    spread,
    store,
    total,
    zeros,
)
from ..compiled.functions import choose
from ..compiled.routines import routine
from ..compiled.views import LaneMatrix, LaneVector, Matrix, Vector, address_of
from .records import CHUNK, GROUP_ROWS, PAD, VECTOR, Sweep, Tile

_GROUP = Shape(GROUP_ROWS, 1)
_SQUARE = Shape(GROUP_ROWS, GROUP_ROWS)
_FOUR = Shape(PAD, 1)


@routine
def add_products(left: LaneMatrix, i: int, right: LaneMatrix, columns: int, count: int, sums: Matrix, row: int) -> None:
    """sums[row + a, c] += the dot product of left[i + a] and right[c], for one group of a and c < columns."""
    for c in range(0, columns, GROUP_ROWS):
        products = zeros(left, _SQUARE)
        for t in range(0, count, span(left, VECTOR)):
            products += load(left, (i, t), _GROUP) * load(right, (c, t), _GROUP).T
        add_totals(sums, (row, c), products)


@routine
def _add_scatter(
    tile: Tile,
    x: LaneMatrix,
    r: LaneVector,
    start: int,
    count: int,
    mean: LaneVector,
    first: Vector,
    second: Matrix,
) -> None:
    centred, weighted, d = tile.centred, tile.weighted, len(mean) - PAD
    for i in range(0, d, GROUP_ROWS):
        centre = spread(mean, i, _GROUP)
        sums, products = zeros(x, _GROUP), zeros(x, _SQUARE)
        for t in range(0, count, span(x, VECTOR)):
            y = load(x, (i, start + t), _GROUP) - centre
            ry = load(r, start + t, VECTOR) * y
            if i + GROUP_ROWS < d:
                store(centred, (i, t), y)
            if i > 0:
                store(weighted, (0, t), ry)
            sums += ry
            products += ry * y.T
        add_totals(first, i, sums.T)
        add_lower_totals(second, (i, i), products)
        if i > 0:
            add_products(weighted, 0, centred, i, count, second, i)


@routine
def add_squares(
    x: LaneMatrix, r: LaneVector, start: int, count: int, mean: LaneVector, first: Vector, second: Vector
) -> None:
    d = len(mean) - PAD
    ragged = 1 if d % PAD == 1 else 0
    if ragged:
        lone_sum = lone_square = zeros(x, CHUNK)
        for t in range(start, start + count, span(x, CHUNK)):
            lone = load(x, (0, t), CHUNK) - mean[0]
            weighted = load(r, t, CHUNK) * lone
            lone_sum += weighted
            lone_square += weighted * lone
        first[0] += total(lone_sum)
        second[0] += total(lone_square)
    for i in range(ragged, d, PAD):
        centre = spread(mean, i, _FOUR)
        sums = squares = zeros(x, _FOUR)
        for t in range(start, start + count, span(x, VECTOR)):
            y = load(x, (i, t), _FOUR) - centre
            ry = load(r, t, VECTOR) * y
            sums += ry
            squares += ry * y
        add_totals(first, i, sums.T)
        add_totals(second, i, squares.T)


@routine
def weigh(sweep: Sweep, j: int) -> int:
    """Finish class j's weighted posteriors, add up its count, and return how many rows have a share in it."""
    tile = sweep.tile
    r, scale = tile.posteriors[j], tile.scale
    sums = sharing = zeros(r, CHUNK)
    for t in range(0, tile.padded, span(r, CHUNK)):
        share = load(r, t, CHUNK) * load(scale, t, CHUNK)
        store(r, t, share)
        sums += share
        sharing += choose(share, 0.0, 1.0, 0.0)
    sweep.statistics.counts[j] += total(sums)
    return int(total(sharing))


@routine
def _pack(tile: Tile, x: LaneMatrix, d: int, r: LaneVector, start: int, count: int) -> None:
    packed, weights, offsets = tile.packed, tile.packed_weights, tile.offsets
    for t in range(0, count, span(x, VECTOR)):
        picks = lane_offsets(x, offsets, start + t)
        store(weights, t, gather(r, picks))
        for c in range(d):
            store(packed, (c, t), gather(x[c], picks))
    for t in range(count, count + -count % span(x, CHUNK)):
        weights[t] = 0


@routine
def add_moments(sweep: Sweep, j: int, x: LaneMatrix, sharing: int) -> None:
    """Component j's first and second moments. Where few rows have a share in it, only those are visited."""
    if sweep.discount_far_rows:
        sweep.discount_far_rows(sweep, j)
    if sweep.add_sketch:
        sweep.add_sketch(sweep, j, x, sharing)
        return
    tile, mean, r, d = sweep.tile, sweep.densities.means[j], sweep.tile.posteriors[j], len(sweep.rows.columns)
    first, second, lanes = sweep.statistics.first[j], sweep.statistics.second[j], span(x, VECTOR)
    diagonal = len(second) == 1
    # Rough cycles for each row, to see whether picking rows out costs less than it saves.
    arithmetic = (d if diagonal else d * (d + 7) / 4) / lanes
    count = tile.count
    sparse = 1.2 * count + sharing * (0.7 * d + 1 + arithmetic) < count * arithmetic
    if sparse:
        offsets, itemsize, found = tile.offsets, address_of(x[1]) - address_of(x[0]), 0
        itemsize //= x.shape[1]
        for t in range(count):
            offsets[found] = t * itemsize
            found += r[t] > 0
        count = found
        for t in range(count, count + lanes):
            offsets[t] = 0
    for start in range(0, count, tile.slab):
        length = min(tile.slab, count - start)
        rows, shares, at = x, r, start
        if sparse:
            _pack(tile, x, d, r, start, length)
            rows, shares, at = tile.packed, tile.packed_weights, 0
        if diagonal:
            add_squares(rows, shares, at, length, mean, first, second[0])
        else:
            _add_scatter(tile, rows, shares, at, length, mean, first, second)


@routine
def _add_crossed(sweep: Sweep, columns: LaneMatrix, sums: Matrix) -> None:
    """sums[j, c] += the posterior-weighted sum of a column, for all components at once."""
    tile, k = sweep.tile, len(sweep.densities.means)
    posteriors, following = tile.posteriors, 0
    for group in range(0, k, GROUP_ROWS):
        if following == tile.live_count or tile.live[following] >= group + GROUP_ROWS:
            continue
        for j in range(group, group + GROUP_ROWS):
            if following < tile.live_count and tile.live[following] == j:
                following += 1
            else:
                for t in range(0, tile.padded, span(posteriors, CHUNK)):
                    store(posteriors, (j, t), zeros(posteriors, CHUNK))
        add_products(posteriors, group, columns, len(sweep.rows.columns), tile.count, sums, group)


@routine
def accumulate_each(sweep: Sweep) -> None:
    tile = sweep.tile
    for i in range(tile.live_count):
        j = tile.live[i]
        sharing = weigh(sweep, j)
        if j < len(sweep.densities.means):
            add_moments(sweep, j, tile.x, sharing)


@routine
def accumulate_pooled(sweep: Sweep) -> None:
    """For a tied covariance: one scatter about the origin, which `recentre_pooled` moves to the means."""
    tile, densities, statistics = sweep.tile, sweep.densities, sweep.statistics
    if not densities.shared:
        accumulate_each(sweep)
        return
    k, d, x, clustered = len(densities.means), len(sweep.rows.columns), tile.x, tile.weights
    components = tile.live_count - (tile.live[tile.live_count - 1] == k)
    for i in range(tile.live_count):
        weigh(sweep, tile.live[i])
        if sweep.discount_far_rows and i < components:
            sweep.discount_far_rows(sweep, tile.live[i])
    for t in range(0, tile.padded, span(x, CHUNK)):
        for c in range(d):
            store(tile.altered, (c, t), load(x, (c, t), CHUNK) - densities.origin[c])
        mass = zeros(x, CHUNK)
        for i in range(components):
            mass += load(tile.posteriors, (tile.live[i], t), CHUNK)
        store(clustered, t, mass)
    _add_crossed(sweep, tile.altered, statistics.first)
    unused = statistics.first[k]
    _add_scatter(tile, x, clustered, 0, tile.count, densities.origin, unused, statistics.second[0])


@routine
def recentre_pooled(sweep: Sweep) -> None:
    means, origin, statistics = sweep.densities.means, sweep.densities.origin, sweep.statistics
    second = statistics.second[0]
    for j in range(len(means)):
        first, count = statistics.first[j], statistics.masses[j]
        for i in range(len(sweep.rows.columns)):
            shift = float(means[j, i]) - origin[i]
            about_origin = first[i]
            first[i] -= count * shift
            for c in range(i + 1):
                second[i, c] -= about_origin * (float(means[j, c]) - origin[c]) + shift * first[c]
