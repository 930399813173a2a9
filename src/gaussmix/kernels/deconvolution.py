"""What a row with measurement errors contributes (Bovy, Hogg and Roweis, 2011).

Under a component of covariance V, a row with errors S has covariance T = V + S. Each lane of a vector factorises its
row's T = L D Lᵀ. With u = T⁻¹(x - mean), the true value has the mean offset V u and the covariance V - V T⁻¹ V. So the
rows add up u and u uᵀ - T⁻¹, and V is applied once, to the sums. A missing cell is a pivot whose inverse is 0.
"""

import math

import numpy as np

from ..compiled.blocks import gather_at, lane_offsets, load, span, store, total, zeros
from ..compiled.calls import allow_interrupt
from ..compiled.functions import any_above, choose, finite, log
from ..compiled.routines import routine
from ..compiled.views import address_of, aligned_zeros, first_stored, stored
from .covariances import apply, sandwich
from .densities import LOG_TWO_PI
from .matrices import copy
from .moments import weigh
from .records import CHUNK, CHUNK_LANES, VECTOR, Deconvolution, Size, Sweep

_LEAST_PIVOT = 2.0**-46  # as a share of V's own. A smaller one is rounding.


def new_deconvolution(size: Size) -> Deconvolution:
    d, height = size.d, max(size.errors, size.covariance_shape[1])
    errors, factor = aligned_zeros((2, height * d, CHUNK_LANES), np.float64)
    vectors = dict(
        zip(("present", "pivots", "inverses", "u", "line"), aligned_zeros((5, d, CHUNK_LANES), np.float64), strict=True)
    )
    squares = np.zeros((3, *size.covariance_shape[1:]))
    return Deconvolution(
        width=d * (height > 1), errors=errors, factor=factor, **vectors, gradient=squares[0], squares=squares[1:]
    )


@routine
def load_errors(sweep: Sweep, t: int) -> None:
    """Those of the chunk of rows from t, above the floor and with zeros in the gaps."""
    work, x, given, offsets = sweep.deconvolution, sweep.tile.x, sweep.rows.errors, sweep.tile.offsets
    (_, height, d), present, width = given.shape, work.present, work.width
    for c in range(d):
        store(present, (c, 0), choose(load(x, (c, t), CHUNK), -math.inf, 1.0, 0.0))
    for lane in range(CHUNK_LANES):
        offsets[lane] = 8 * height * d * sweep.tile.ids[t + lane]
    least = 1.0 if sweep.densities.sharp else 0.0
    for lane in range(0, CHUNK_LANES, span(x, VECTOR)):
        picks = lane_offsets(x, offsets, lane)
        for i in range(d):
            for c in range(0 if height > 1 else i, i + 1):
                entry = gather_at(x, 0.0, address_of(given) + 8 * (min(i, height - 1) * d + c), picks)
                entry -= sweep.densities.floor[i] * (i == c)
                both = load(present, (i, lane), VECTOR) * load(present, (c, lane), VECTOR)
                store(work.errors, (i * width + c, lane), choose(both, least, entry, 0.0))


@routine
def _factorise(sweep: Sweep, j: int, t: int) -> None:
    """Find L and D for component j and the chunk from t, and leave L⁻¹(x - mean) in `u`."""
    work, x, mean, covariance = (
        sweep.deconvolution,
        sweep.tile.x,
        sweep.densities.means[j],
        sweep.densities.covariances[j],
    )
    errors, factor, inverses, u, line, width = work.errors, work.factor, work.inverses, work.u, work.line, work.width
    own = stored(sweep.densities.factors, j)
    for i in range(len(u)):
        present, row = load(work.present, (i, 0), CHUNK), stored(covariance, i)
        pivot = load(errors, (i * width + i, 0), CHUNK) + row[i]
        offset = choose(present, 0.0, load(x, (i, t), CHUNK) - mean[i], 0.0)
        for c in range(i if width else 0):
            entry = load(errors, (i * width + c, 0), CHUNK) + (row[c] if len(covariance) > 1 else 0.0)
            for a in range(c):
                entry -= load(line, (a, 0), CHUNK) * load(factor, (c * width + a, 0), CHUNK)
            slope = entry * load(inverses, (c, 0), CHUNK)
            store(line, (c, 0), entry)
            store(factor, (i * width + c, 0), slope)
            pivot -= entry * slope
            offset -= slope * load(u, (c, 0), CHUNK)
        least = _LEAST_PIVOT / stored(own, i)[i] ** 2
        pivot = choose(pivot, least, pivot, least)
        store(work.pivots, (i, 0), pivot)
        store(inverses, (i, 0), present / pivot)
        store(u, (i, 0), offset)
    allow_interrupt(len(factor) * len(u) * CHUNK_LANES)


@routine
def solve(sweep: Sweep, j: int, t: int) -> None:
    """Find u for component j and the chunk from t, whose errors are loaded."""
    _factorise(sweep, j, t)
    work = sweep.deconvolution
    factor, u, width = work.factor, work.u, work.width
    for i in range(len(u) - 1, -1, -1):
        value = load(u, (i, 0), CHUNK) * load(work.inverses, (i, 0), CHUNK)
        for a in range(i + 1, width):
            value -= load(factor, (a * width + i, 0), CHUNK) * load(u, (a, 0), CHUNK)
        store(u, (i, 0), value)


@routine
def noisy_log_densities(sweep: Sweep) -> None:
    tile, densities, work = sweep.tile, sweep.densities, sweep.deconvolution
    result, k, ones = tile.posteriors, len(densities.means), zeros(tile.x, CHUNK) + 1.0
    for t in range(0, tile.padded, CHUNK_LANES):
        load_errors(sweep, t)
        for j in range(k):
            _factorise(sweep, j, t)
            own, deviance, growth = stored(densities.factors, j), zeros(result, CHUNK), ones
            for c in range(len(work.u)):
                present, offset, precision = (
                    load(work.present, (c, 0), CHUNK),
                    load(work.u, (c, 0), CHUNK),
                    stored(own, c)[c] ** 2 / _LEAST_PIVOT,
                )
                deviance += offset * offset * load(work.inverses, (c, 0), CHUNK)
                growth *= choose(
                    present, 0.0, load(work.pivots, (c, 0), CHUNK) * precision, 1.0
                )  # at least 1, for the log
                if any_above(growth, ones * 1e100):
                    deviance, growth = deviance + log(growth), ones
                if any_above(ones, present):
                    deviance += (1.0 - present) * (math.log(precision) - LOG_TWO_PI)
            constant = densities.constants[j] - len(work.u) * math.log(_LEAST_PIVOT) / 2
            store(result, (j, t), finite(constant - 0.5 * (deviance + log(growth))))
        for c in range(len(work.u) if len(densities.constants) > k else 0):
            absent = 1.0 - load(work.present, (c, 0), CHUNK)
            store(result, (k, t), load(result, (k, t), CHUNK) + absent * densities.noise_log_widths[c])


@routine
def _invert_factor(work: Deconvolution) -> None:
    factor, width = work.factor, work.width
    for i in range(len(work.u)):
        for c in range(i if width else 0):
            entry = zeros(factor, CHUNK)
            for a in range(c, i):
                entry -= load(factor, (i * width + a, 0), CHUNK) * load(factor, (a * width + c, 0), CHUNK)
            store(factor, (i * width + c, 0), entry)
        store(factor, (i * width + i, 0), zeros(factor, CHUNK) + 1.0)


@routine
def _add_chunk(sweep: Sweep, j: int, t: int) -> None:
    work, statistics, r = sweep.deconvolution, sweep.statistics, load(sweep.tile.posteriors, (j, t), CHUNK)
    factor, u, line, width, second, whole = work.factor, work.u, work.line, work.width, statistics.second[j], r
    solve(sweep, j, t)
    _invert_factor(work)
    for i in range(len(u)):
        weighted, last = r * load(u, (i, 0), CHUNK), max(width, i + 1)
        statistics.first[j, i] += total(weighted)
        for a in range(i, last):
            store(line, (a, 0), r * load(work.inverses, (a, 0), CHUNK) * load(factor, (a * width + i, 0), CHUNK))
        for c in range(first_stored(second, i), i + 1):
            entry = weighted * load(u, (c, 0), CHUNK)
            for a in range(i, last):
                entry -= load(line, (a, 0), CHUNK) * load(factor, (a * width + c, 0), CHUNK)
            stored(second, i)[c] += total(entry)
    if len(statistics.missing):
        for c in range(len(u)):
            statistics.missing[j, c] += total(r - r * load(work.present, (c, 0), CHUNK))
            whole *= load(work.present, (c, 0), CHUNK)
        statistics.missing[j, len(u)] += total(r - whole)


@routine
def accumulate_noisy(sweep: Sweep) -> None:
    tile = sweep.tile
    for i in range(tile.live_count):
        weigh(sweep, tile.live[i])
    for t in range(0, tile.padded, CHUNK_LANES):
        load_errors(sweep, t)
        for i in range(tile.live_count):
            j = tile.live[i]
            if j < len(sweep.densities.means) and any_above(load(tile.posteriors, (j, t), CHUNK), zeros(tile.x, CHUNK)):
                _add_chunk(sweep, j, t)
    if sweep.condition_on_recording and not sweep.densities.sharp:
        sweep.condition_on_recording(sweep)


@routine
def find_true_moments(sweep: Sweep) -> None:
    """From the sums of u and of u uᵀ - T⁻¹ to the moments of the true values."""
    work, statistics = sweep.deconvolution, sweep.statistics
    gradient, d = work.gradient, len(work.u)
    for j in range(len(sweep.densities.means)):
        covariance, second, moved = sweep.densities.covariances[j], statistics.second[j], work.squares[0, 0]
        apply(covariance, 1.0, statistics.first[j], moved)
        copy(moved, statistics.first[j])
        for i in range(d):
            for c in range(first_stored(gradient, i), i + 1):
                stored(gradient, i)[c] = stored(gradient, c)[i] = stored(second, i)[c]
        sandwich(covariance, gradient, work.squares)
        for i in range(d):
            for c in range(first_stored(gradient, i), i + 1):
                stored(second, i)[c] = statistics.counts[j] * stored(covariance, i)[c] + stored(work.squares[1], i)[c]
