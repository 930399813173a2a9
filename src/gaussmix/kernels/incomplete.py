"""What a row with missing cells contributes.

Each component fills the gaps with their conditional means. The filled row then has the Mahalanobis distance
and the first moment of the observed one, so the ordinary kernels apply; the log density and the scatter need
only a correction by the conditional covariance. A known sum of missing cells is one more thing to condition on.
"""

import math

import numpy as np

from ..compiled.blocks import load, span, store, zeros
from ..compiled.routines import routine
from ..compiled.views import Indices, Vector, stored
from .densities import LOG_TWO_PI
from .expectation import diagonal_log_density, full_log_density
from .matrices import add_multiple, copy, invert
from .moments import add_moments, weigh
from .records import CHUNK, Form, Gaps, Size, Sweep
from .relations import MOST_RELATED


def new_gaps(size: Size, rows: int) -> Gaps:
    d, rank = size.d, size.rank
    return Gaps(
        run_ends=np.zeros(rows, np.int64),
        missing=np.zeros((rows + 1) * d, np.int64),
        missing_ends=np.zeros(rows, np.int64),
        conditional=np.zeros((0, 0) if size.form == Form.DIAGONAL else (d, d)),
        explained=np.zeros((min(d, MOST_RELATED), d)),
        observed=np.zeros(rows, np.int64),
        lost=np.zeros((rank, d)),
        kept=np.zeros((rank, rank)),
        regressions=np.zeros((rank, d)),
    )


@routine
def _find_runs(sweep: Sweep) -> None:
    x, gaps, d = sweep.tile.x, sweep.gaps, len(sweep.rows.columns)
    sums, ids, runs, listed = sweep.rows.sums, sweep.tile.ids, 0, 0
    for t in range(sweep.tile.padded):
        changed = t == 0
        for c in range(d if t else 0):
            changed |= math.isnan(x[c, t]) != math.isnan(x[c, t - 1])
        for r in range(sums.shape[1] if t else 0):
            changed |= math.isnan(sums[ids[t], r]) != math.isnan(sums[ids[t - 1], r])
        if changed:
            for c in range(d):
                gaps.missing[listed] = c
                listed += math.isnan(x[c, t])
            gaps.missing_ends[runs] = listed
            runs += 1
        gaps.run_ends[runs - 1] = t + 1
    gaps.runs = runs


@routine
def _condition_on_sum(sweep: Sweep, j: int, r: int, start: int, stop: int, first: int, gaps: int) -> float:
    """Kalman's update of the filled rows by their r-th sum. Returns that sum's variance beforehand."""
    missing, conditional, explained = sweep.gaps.missing, sweep.gaps.conditional, sweep.gaps.explained
    slopes, filled, gain = sweep.densities.slopes[r], sweep.tile.altered, explained[sweep.gaps.known_sums]
    for a in range(gaps):
        gain[a] = (
            0.0
            if len(conditional)
            else slopes[missing[first + a]] / sweep.densities.precision_diagonals[j, missing[first + a]]
        )
        for b in range(gaps if len(conditional) else 0):
            gain[a] += conditional[a, b] * slopes[missing[first + b]]
    unconditioned = _along(slopes, missing, first, gaps, gain)
    for i in range(sweep.gaps.known_sums):
        add_multiple(gain, -_along(slopes, missing, first, gaps, explained[i]), explained[i], gaps)
    variance = max(_along(slopes, missing, first, gaps, gain), 1e-15 * unconditioned)  # rounding may leave nothing
    for t in range(start, stop):
        surprise = sweep.rows.sums[sweep.tile.ids[t], r]
        for c in range(len(slopes)):
            surprise -= slopes[c] * filled[c, t]
        for a in range(gaps):
            filled[missing[first + a], t] += gain[a] / variance * surprise
    for a in range(gaps):
        gain[a] /= math.sqrt(variance)
    sweep.gaps.known_sums += 1
    return variance


@routine
def _along(slopes: Vector, missing: Indices, first: int, gaps: int, vector: Vector) -> float:
    total = 0.0
    for a in range(gaps):
        total += slopes[missing[first + a]] * vector[a]
    return total


@routine
def _noise_correction(sweep: Sweep, start: int, first: int, last: int) -> float:
    """The missing columns drop out of the box, and a known sum is taken to be uniform over its range."""
    log_widths, slopes, missing = sweep.densities.noise_log_widths, sweep.densities.slopes, sweep.gaps.missing
    correction = 0.0
    for a in range(first, last):
        correction += log_widths[missing[a]]
    for r in range(sweep.rows.sums.shape[1]):
        if not math.isnan(sweep.rows.sums[sweep.tile.ids[start], r]):
            width = 0.0
            for a in range(first, last):
                width += abs(slopes[r, missing[a]]) * math.exp(log_widths[missing[a]])
            correction -= math.log(width)
    return correction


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
    precision = stored(densities.precisions, j)
    correlated = gaps if len(conditional) else 0
    for a in range(correlated):
        for b in range(gaps):
            conditional[a, b] = precision[missing[first + a], missing[first + b]]
    log_determinant = invert(conditional, correlated)
    for a in range(gaps - correlated):
        log_determinant += math.log(densities.precision_diagonals[j, missing[first + a]])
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
    if sweep.fill_from_factors and gaps:
        log_determinant += sweep.fill_from_factors(sweep, j, start, stop, first, gaps)
    sweep.gaps.known_sums = 0
    for r in range(sweep.rows.sums.shape[1]):
        if not math.isnan(sweep.rows.sums[tile.ids[start], r]):
            log_determinant += LOG_TWO_PI + math.log(_condition_on_sum(sweep, j, r, start, stop, first, gaps))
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
            if j < k:
                correction = ((last - first) * LOG_TWO_PI - _fill_run(sweep, j, start, stop, first, last - first)) / 2
                gaps.observed[run] = len(sweep.rows.columns) - (last - first) + gaps.known_sums
            else:
                correction = _noise_correction(sweep, start, first, last)
            for t in range(start, stop, span(corrections, CHUNK)):
                store(corrections, t, zeros(corrections, CHUNK) + correction)
            start, first = stop, last
        result = tile.posteriors[j]
        if j < k and not densities.diagonal:
            factor = stored(densities.factors, j)
            full_log_density(tile, tile.altered, densities.means[j], factor, densities.constants[j], result)
        elif j < k and sweep.factor_log_density:
            sweep.factor_log_density(sweep, tile.altered, j, j + 1)
        elif j < k:
            diagonal_log_density(sweep, tile.altered, j, j + 1)
        if j < k and sweep.widen_tails:
            copy(result, tile.sums)
            for run in range(gaps.runs):
                start = gaps.run_ends[run - 1] if run else 0
                sweep.widen_tails(sweep, j, tile.sums, start, gaps.run_ends[run], gaps.observed[run])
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
    lacking = sweep.statistics.missing[j]
    start = first = 0
    for run in range(gaps.runs):
        stop, last = gaps.run_ends[run], gaps.missing_ends[run]
        _fill_run(sweep, j, start, stop, first, last - first)
        count = 0.0
        for t in range(start, stop if last > first else start):
            count += r[t]
        lacking[len(lacking) - 1] += count
        for a in range(last - first):
            column = missing[first + a]
            lacking[column] += count
            if len(gaps.conditional):
                for b in range(a + 1):
                    second[column, missing[first + b]] += count * gaps.conditional[a, b]
            else:
                second[0, column] += count / sweep.densities.precision_diagonals[j, column]
            for i in range(len(gaps.regressions)):
                moment = count * gaps.regressions[i, a]
                sweep.statistics.sketches[j, i, column] += moment
                second[0, column] += moment * gaps.lost[i, a] / sweep.densities.precision_diagonals[j, column]
            for i in range(gaps.known_sums):
                for b in range(0 if len(gaps.conditional) else a, a + 1):
                    at = column if len(gaps.conditional) else 0
                    second[at, missing[first + b]] -= count * gaps.explained[i, a] * gaps.explained[i, b]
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
