"""The E step on one tile: log densities, then posteriors."""

from ..compiled.blocks import Shape, load, span, spread, store, sum_rows, total, zeros
from ..compiled.calls import allow_interrupt, check_index
from ..compiled.functions import any_above, choose, exp, finite, log
from ..compiled.routines import routine
from ..compiled.views import LaneMatrix, LaneVector, stored
from .records import CHUNK, CHUNK_VECTORS, ENTROPY, LOGLIK, MAP_ENTROPY, Sweep, Tile

PANEL_ROWS = 4
PANEL = Shape(PANEL_ROWS, CHUNK_VECTORS)
_PAIR = Shape(2, CHUNK_VECTORS)


@routine
def full_log_density(
    tile: Tile, x: LaneMatrix, mean: LaneVector, factor: LaneMatrix, constant: float, result: LaneVector
) -> None:
    """constant - |factor (x - mean)|^2 / 2, for a lower triangular factor."""
    strip, d = tile.strip, len(factor)
    ragged = d % PANEL_ROWS  # taken from the top of the triangle, where rows are short
    for t in range(0, tile.padded, span(x, CHUNK)):
        for c in range(d):
            store(strip, (c, 0), load(x, (c, t), CHUNK) - mean[c])
        distance = zeros(x, CHUNK)
        for i in range(ragged):
            z = zeros(x, CHUNK)
            for c in range(i + 1):
                z += factor[i, c] * load(strip, (c, 0), CHUNK)
            distance += z * z
        for i in range(ragged, d, PANEL_ROWS):
            panel = zeros(x, PANEL)
            for c in range(i + PANEL_ROWS):
                panel += spread(factor, (i, c), PANEL) * load(strip, (c, 0), CHUNK)
            distance += sum_rows(panel * panel)
        store(result, t, finite(constant - 0.5 * distance))
    allow_interrupt(tile.padded * d * d)


@routine
def diagonal_log_density(sweep: Sweep, x: LaneMatrix, first: int, last: int) -> None:
    """The log densities of `tile.live[first:last]`, which are diagonal in the coordinates of `x`."""
    centres, scales, constants = sweep.densities.centres, sweep.densities.scales, sweep.densities.constants
    result, live, d = sweep.tile.posteriors, sweep.tile.live, len(sweep.rows.columns)
    padded = sweep.tile.padded
    allow_interrupt(padded * d * (last - first))
    if d == 1:  # the loop over columns would cost more than the arithmetic
        for i in range(first, last):
            j = live[i]
            mean, slope, constant = centres[j, 0], scales[j, 0], constants[j]
            for t in range(0, padded, span(x, CHUNK)):
                lone = (load(x, (0, t), CHUNK) - mean) * slope
                store(result, (j, t), finite(constant - 0.5 * lone * lone))
        return
    for t in range(0, padded, span(x, CHUNK)):
        for i in range(first, last):
            j = live[i]
            centre, scale = centres[j], scales[j]
            squares = zeros(x, _PAIR)
            for c in range(0, d, 2):
                z = (load(x, (c, t), _PAIR) - spread(centre, c, _PAIR)) * spread(scale, c, _PAIR)
                squares += z * z
            store(result, (j, t), finite(constants[j] - 0.5 * sum_rows(squares)))


@routine
def diagonal_log_densities(sweep: Sweep) -> None:
    diagonal_log_density(sweep, sweep.tile.x, 0, sweep.tile.live_components)


@routine
def full_log_densities(sweep: Sweep) -> None:
    tile, densities = sweep.tile, sweep.densities
    for i in range(tile.live_components):
        j = tile.live[i]
        factor = stored(densities.factors, j)
        full_log_density(tile, tile.x, densities.means[j], factor, densities.constants[j], tile.posteriors[j])


@routine
def shared_log_densities(sweep: Sweep) -> None:
    """Change the basis once, after which every component is diagonal."""
    tile, densities = sweep.tile, sweep.densities
    if not densities.shared:
        full_log_densities(sweep)
        return
    x, origin, basis, d = tile.x, densities.origin, densities.basis, len(sweep.rows.columns)
    for t in range(0, tile.padded, span(x, CHUNK)):
        for i in range(0, d, PANEL_ROWS):
            panel = zeros(x, PANEL)
            for c in range(min(i + PANEL_ROWS, d) if densities.tied else d):
                panel += spread(basis, (i, c), PANEL) * (load(x, (c, t), CHUNK) - origin[c])
            store(tile.altered, (i, t), panel)
    allow_interrupt(tile.padded * d * d)
    diagonal_log_density(sweep, tile.altered, 0, tile.live_components)


@routine
def find_log_densities(sweep: Sweep) -> None:
    """The weighted log density of every class that may matter, at every row of the tile."""
    tile, densities, labels = sweep.tile, sweep.densities, sweep.rows.labels
    result, k = tile.posteriors, len(densities.means)
    classes, step = len(densities.constants), span(result, CHUNK)
    for j in range(classes):
        tile.live[j] = j
    tile.live_components = k
    if sweep.prune:
        sweep.prune(sweep)
    tile.live_count = tile.live_components + classes - k
    if classes > k:
        tile.live[tile.live_components] = k
        for t in range(0, tile.padded, step):
            store(result, (k, t), finite(zeros(result, CHUNK) + densities.constants[k]))
    sweep.log_densities(sweep)
    if sweep.widen_tails and not densities.incomplete:
        for i in range(tile.live_components):
            sweep.widen_tails(sweep, tile.live[i], result[tile.live[i]], 0, tile.padded, len(sweep.rows.columns))
    # A lone class takes every row, whatever its label: that is how the moments of labelled rows are found.
    for t in range(tile.count if len(labels) and classes > 1 else 0):
        label = labels[tile.ids[t]]
        if label >= 0:
            check_index(label, k)
            for j in range(classes):
                if j != label:
                    result[j, t] = 2 * min(result[label, t], 0.0) - 1000  # out of reach, yet finite


@routine
def find_top(sweep: Sweep) -> None:
    """Each row's largest log density, and the classes that come within the cut-off of it somewhere."""
    tile, live, cutoff = sweep.tile, sweep.tile.live, sweep.cutoff
    log_densities, tops, padded, step = tile.posteriors, tile.top, tile.padded, span(tile.x, CHUNK)
    for t in range(0, padded, step):
        top = load(log_densities, (live[0], t), CHUNK)
        for i in range(1, tile.live_count):
            other = load(log_densities, (live[i], t), CHUNK)
            top = choose(other, top, other, top)
        store(tops, t, top)
    live_count = 0
    for i in range(tile.live_count):
        j = live[i]
        for t in range(0, padded, step):
            if any_above(load(log_densities, (j, t), CHUNK) - load(tops, t, CHUNK), zeros(tops, CHUNK) + cutoff):
                live[live_count] = j
                live_count += 1
                break
    tile.live_count = live_count


@routine
def find_posteriors(sweep: Sweep) -> None:
    """Turn the live classes' log densities into posteriors up to `tile.scale`, and add up the totals."""
    find_top(sweep)
    tile, cutoff = sweep.tile, sweep.cutoff
    posteriors, live, live_count, step = tile.posteriors, tile.live, tile.live_count, span(tile.x, CHUNK)
    loglik = entropy = zeros(posteriors, CHUNK)
    for t in range(0, tile.padded, step):
        top = load(tile.top, t, CHUNK)
        sums = information = zeros(posteriors, CHUNK)
        for i in range(live_count):
            gap = load(posteriors, (live[i], t), CHUNK) - top
            share = choose(gap, cutoff, exp(gap), 0.0)
            store(posteriors, (live[i], t), share)
            sums += share
            information += share * gap
        weights = load(tile.weights, t, CHUNK)
        scale = weights / sums
        store(tile.sums, t, sums)
        store(tile.scale, t, scale)
        loglik += weights * top
        entropy -= scale * information
    totals, map_entropy = sweep.statistics.totals, _sum_logs(tile, len(sweep.rows.weights) > 0)
    totals[LOGLIK] += total(loglik) + map_entropy
    totals[ENTROPY] += total(entropy) + map_entropy
    totals[MAP_ENTROPY] += map_entropy


@routine
def _sum_logs(tile: Tile, weighted: bool) -> float:
    """The weighted sum of log(tile.sums). Unweighted rows are multiplied, so that many share one log."""
    sums, weights, step = tile.sums, tile.weights, span(tile.sums, CHUNK)
    logs = zeros(sums, CHUNK)
    product = ones = logs + 1.0
    for t in range(0, tile.padded, step):
        weight = load(weights, t, CHUNK)
        product *= choose(weight, 0.0, load(sums, t, CHUNK), 1.0)
        if weighted or t + step == tile.padded or any_above(product, ones * 1e25):
            logs += (weight if weighted else ones) * log(product)
            product = ones
    return total(logs)
