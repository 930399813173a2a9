"""The E step's results for each row, written out."""

from ..compiled.blocks import load, span, store, total, zeros
from ..compiled.functions import choose, log
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Indices, Matrix, Vector, first_stored, stored
from .deconvolution import load_errors, solve
from .expectation import find_log_densities, find_posteriors, find_top
from .incomplete import fill_in
from .loading import load_tile
from .moments import weigh
from .records import CHUNK, CHUNK_LANES, Sweep


class Scores(Struct):
    """Where results go, by row. Only the arrays that are given are filled."""

    log_density: Vector
    labels: Indices
    uncertainty: Vector
    posteriors: Matrix  # zeros on entry
    imputed: Matrix  # missing cells are zero on entry
    denoised: Matrix
    noise_centre: Vector
    invalid: bool  # set if a cell is not finite, and the sweep does not expect missing cells


@routine
def _write_labels(sweep: Sweep, labels: Indices) -> None:
    tile = sweep.tile
    best = tile.scale
    for t in range(0, tile.padded, span(best, CHUNK)):
        top, label = load(tile.top, t, CHUNK), zeros(best, CHUNK)
        for i in range(tile.live_count - 1, -1, -1):
            j = tile.live[i]
            label = choose(
                top, load(tile.posteriors, (j, t), CHUNK), label, j if j < len(sweep.densities.means) else -1
            )
        store(best, t, label)
    ids = tile.ids
    for t in range(tile.count):
        labels[ids[t]] = int(best[t])


@routine
def _has_invalid_cell(sweep: Sweep) -> bool:
    x = sweep.tile.x
    poison = zeros(x, CHUNK)
    for c in range(len(sweep.rows.columns)):
        for t in range(0, sweep.tile.padded, span(x, CHUNK)):
            poison += load(x, (c, t), CHUNK) * 0.0
    return total(poison) != 0


@routine
def score_rows(sweep: Sweep, scores: Scores, start: int, stop: int) -> None:
    tile = sweep.tile
    ids, sums, top, scale = tile.ids, tile.sums, tile.top, tile.scale
    log_density, uncertainty, posteriors = scores.log_density, scores.uncertainty, scores.posteriors
    for first in range(start, stop, tile.capacity):
        load_tile(sweep.rows, tile, first, stop)
        if len(sweep.rows.order) == 0 and _has_invalid_cell(sweep):
            scores.invalid = True
            return
        find_log_densities(sweep)
        if len(scores.labels):
            find_top(sweep)
            _write_labels(sweep, scores.labels)
        if len(log_density) or len(uncertainty) or len(posteriors):
            find_posteriors(sweep)
        for t in range(tile.count if len(uncertainty) else 0):
            uncertainty[ids[t]] = (sums[t] - 1) * scale[t]
        for i in range(tile.live_count if len(posteriors) else 0):
            j = tile.live[i]
            shares = tile.posteriors[j]
            for t in range(tile.count):
                posteriors[ids[t], j] = shares[t] * scale[t]
        if len(log_density):
            for t in range(0, tile.padded, span(top, CHUNK)):
                store(top, t, load(top, t, CHUNK) + log(load(sums, t, CHUNK)))
            for t in range(tile.count):
                log_density[ids[t]] = top[t]


@routine
def impute_rows(sweep: Sweep, scores: Scores, start: int, stop: int) -> None:
    """Add each class's conditional mean, weighted by its posterior, to the missing cells."""
    tile, gaps, imputed, k = sweep.tile, sweep.gaps, scores.imputed, len(sweep.densities.means)
    for first in range(start, stop, tile.capacity):
        load_tile(sweep.rows, tile, first, stop)
        find_log_densities(sweep)
        find_posteriors(sweep)
        for i in range(tile.live_count):
            j = tile.live[i]
            weigh(sweep, j)
            if j < k:
                fill_in(sweep, j)
            row = listed = 0
            for run in range(gaps.runs):
                for a in range(listed, gaps.missing_ends[run]):
                    c = gaps.missing[a]
                    for t in range(row, min(gaps.run_ends[run], tile.count)):
                        value = tile.altered[c, t] if j < k else scores.noise_centre[c]
                        imputed[tile.ids[t], c] += tile.posteriors[j, t] * value
                row, listed = gaps.run_ends[run], gaps.missing_ends[run]


@routine
def denoise_rows(sweep: Sweep, scores: Scores, start: int, stop: int) -> None:
    """Each row's expected true value. Under the noise, that is the measured one."""
    tile, densities, u, d = sweep.tile, sweep.densities, sweep.deconvolution.u, len(sweep.rows.columns)
    x, result = tile.x, tile.altered
    for first in range(start, stop, tile.capacity):
        load_tile(sweep.rows, tile, first, stop)
        find_log_densities(sweep)
        find_posteriors(sweep)
        for t in range(0, tile.padded, CHUNK_LANES):
            load_errors(sweep, t)
            for c in range(d):
                store(result, (c, t), zeros(x, CHUNK))
            for i in range(tile.live_count):
                j = tile.live[i]
                share = load(tile.posteriors, (j, t), CHUNK) / load(tile.sums, t, CHUNK)
                if j < len(densities.means):
                    solve(sweep, j, t)
                for c in range(d):
                    if j < len(densities.means):
                        value, covariance = zeros(x, CHUNK) + densities.means[j, c], densities.covariances[j]
                        for a in range(first_stored(covariance, c), max(len(covariance), c + 1)):
                            value += stored(covariance, c)[a] * load(u, (a, 0), CHUNK)
                    else:
                        present = load(sweep.deconvolution.present, (c, 0), CHUNK)
                        value = choose(present, 0.0, load(x, (c, t), CHUNK), scores.noise_centre[c])
                    store(result, (c, t), load(result, (c, t), CHUNK) + share * value)
        for t in range(tile.count):
            for c in range(d):
                scores.denoised[tile.ids[t], c] = result[c, t]
