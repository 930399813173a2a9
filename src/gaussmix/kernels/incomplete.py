"""What a row with missing cells contributes.

Each component fills the gaps with their conditional means. The filled row then has the Mahalanobis distance
and the first moment of the observed one, so the ordinary kernels apply; the log density and the scatter need
only a correction by the conditional covariance.
"""

import math

import numpy as np

from ..compiled.blocks import load, span, store, zeros
from ..compiled.calls import allow_interrupt
from ..compiled.routines import routine
from ..compiled.views import Matrix
from .densities import LOG_TWO_PI
from .expectation import diagonal_log_density, full_log_density
from .moments import add_moments, weigh
from .records import CHUNK, Gaps, Sweep


def new_gaps(d: int, rows: int, diagonal: bool) -> Gaps:
    return Gaps(
        run_ends=np.zeros(rows, np.int64),
        missing=np.zeros((rows + 1) * d, np.int64),
        missing_ends=np.zeros(rows, np.int64),
        conditional=np.zeros((0, 0) if diagonal else (d, d)),
    )


@routine
def _find_runs(sweep: Sweep) -> None:
    x, gaps, d = sweep.tile.x, sweep.gaps, len(sweep.rows.columns)
    runs = listed = 0
    for t in range(sweep.tile.padded):
        changed = t == 0
        for c in range(d if t else 0):
            changed |= math.isnan(x[c, t]) != math.isnan(x[c, t - 1])
        if changed:
            for c in range(d):
                gaps.missing[listed] = c
                listed += math.isnan(x[c, t])
            gaps.missing_ends[runs] = listed
            runs += 1
        gaps.run_ends[runs - 1] = t + 1
    gaps.runs = runs


@routine
def _invert(matrix: Matrix, size: int) -> float:
    """Invert the leading block of a positive definite matrix in place, and return its log det."""
    log_determinant, pending = 0.0, 1.0  # pivots share a log while their product is safe
    for p in range(size):
        pivot_row = matrix[p]
        pending *= pivot_row[p]
        if p == size - 1 or not 1e-20 < pending < 1e20:
            log_determinant, pending = log_determinant + math.log(pending), 1.0
        reciprocal = 1 / pivot_row[p]
        pivot_row[p] = 1.0
        for c in range(size):
            pivot_row[c] *= reciprocal
        for i in range(size):
            if i != p:
                factor = matrix[i, p]
                matrix[i, p] = 0.0
                for c in range(size):
                    matrix[i, c] -= factor * pivot_row[c]
        allow_interrupt(size * size)
    return log_determinant


@routine
def _fill_run(sweep: Sweep, j: int, start: int, stop: int, first: int, gaps: int) -> float:
    """Fill in rows start..stop for component j, and return the log det of the missing cells' precision."""
    tile, densities, missing, conditional = (
        sweep.tile,
        sweep.densities,
        sweep.gaps.missing,
        sweep.gaps.conditional,
    )
    x, filled, pull, mean, d = tile.x, tile.altered, tile.strip, densities.means[j], len(sweep.rows.columns)
    precision = densities.precisions[0 if densities.tied else j] if len(conditional) else conditional
    correlated = gaps if len(conditional) else 0
    for a in range(correlated):
        for b in range(gaps):
            conditional[a, b] = precision[missing[first + a], missing[first + b]]
    log_determinant = _invert(conditional, correlated)
    for a in range(gaps - correlated):
        log_determinant += math.log(densities.sharpness[j, missing[first + a]])
    # A chunk may spill into later runs, which overwrite it.
    for t in range(start, stop, span(x, CHUNK)):
        for c in range(d):
            store(filled, (c, t), load(x, (c, t), CHUNK))
        for a in range(gaps):
            store(filled, (missing[first + a], t), zeros(x, CHUNK) + mean[missing[first + a]])
        for a in range(correlated):
            gradient, row = zeros(x, CHUNK), precision[missing[first + a]]
            for c in range(d):
                gradient += row[c] * (load(filled, (c, t), CHUNK) - mean[c])
            store(pull, (a, 0), gradient)
        for a in range(correlated):
            value = zeros(x, CHUNK) + mean[missing[first + a]]
            for b in range(gaps):
                value -= conditional[a, b] * load(pull, (b, 0), CHUNK)
            store(filled, (missing[first + a], t), value)
    return log_determinant


@routine
def incomplete_log_densities(sweep: Sweep) -> None:
    _find_runs(sweep)
    tile, densities, gaps, k = sweep.tile, sweep.densities, sweep.gaps, len(sweep.densities.means)
    corrections = tile.top
    for j in range(len(densities.constants)):
        start = first = 0
        for run in range(gaps.runs):
            stop, last = gaps.run_ends[run], gaps.missing_ends[run]
            correction = 0.0
            if j < k:
                correction = ((last - first) * LOG_TWO_PI - _fill_run(sweep, j, start, stop, first, last - first)) / 2
            else:
                for a in range(first, last):
                    correction += densities.noise_log_widths[gaps.missing[a]]
            for t in range(start, stop, span(corrections, CHUNK)):
                store(corrections, t, zeros(corrections, CHUNK) + correction)
            start, first = stop, last
        result = tile.posteriors[j]
        if j < k and len(densities.factors):
            factor = densities.factors[0 if densities.tied else j]
            full_log_density(tile, tile.altered, densities.means[j], factor, densities.constants[j], result)
        elif j < k:
            diagonal_log_density(sweep, tile.altered, j, j + 1)
        for t in range(0, tile.padded, span(result, CHUNK)):
            store(result, t, load(result, t, CHUNK) + load(corrections, t, CHUNK))


@routine
def fill_in(sweep: Sweep, j: int) -> None:
    """Fill the tile's gaps for component j, and add their conditional covariance to its scatter."""
    gaps, missing, r, second = (
        sweep.gaps,
        sweep.gaps.missing,
        sweep.tile.posteriors[j],
        sweep.statistics.second[j],
    )
    start = first = 0
    for run in range(gaps.runs):
        stop, last = gaps.run_ends[run], gaps.missing_ends[run]
        _fill_run(sweep, j, start, stop, first, last - first)
        count = 0.0
        for t in range(start, stop if last > first else start):
            count += r[t]
        for a in range(last - first):
            column = missing[first + a]
            if len(gaps.conditional):
                for b in range(a + 1):
                    second[column, missing[first + b]] += count * gaps.conditional[a, b]
            else:
                second[0, column] += count / sweep.densities.sharpness[j, column]
        start, first = stop, last


@routine
def accumulate_incomplete(sweep: Sweep) -> None:
    tile = sweep.tile
    for i in range(tile.live_count):
        j = tile.live[i]
        sharing = weigh(sweep, j)
        if j < len(sweep.densities.means):
            fill_in(sweep, j)
            add_moments(sweep, j, tile.altered, sharing)
