"""Truncation of rows with measurement errors. The bounds cut the measured values, so each row had its own chance."""

import math
from functools import cache

import numpy as np

from ..checks import Floats
from ..compiled.blocks import Shape, load, store, total, zeros
from ..compiled.functions import choose, exp
from ..compiled.routines import routine
from ..compiled.views import flat, stored
from .boxes import END, LEAST_MASS, box_mass, new_box, place_box
from .matrices import add_multiple, copy, fill
from .records import CHUNK, CHUNK_LANES, CHUNK_VECTORS, EXPECTED, LOGLIK, SHIFT, Size, Sweep

_SCALE, _MASS, _FIRST, _SECOND = range(4)  # with one bounded column, each component's rows of `recording_terms`
_TWO_CHUNKS = Shape(2, CHUNK_VECTORS)
_DEGREE, _CENTRE = 20, 5.0
_STRETCH = 2 * (END + _CENTRE) / END


def set_bounded_steps(sweep: Sweep, size: Size) -> None:
    if size.bounded == 1:
        sweep.condition_on_recording, sweep.mills_series = condition_on_one_column, mills_series()
        sweep.recording_terms = np.zeros((4 * size.k + 1, CHUNK_LANES))
    else:
        sweep.condition_on_recording, sweep.box = condition_on_recording, new_box(size.bounded, size.independent)
        sweep.recording_terms = np.zeros_like(sweep.statistics.recording)


@routine
def condition_on_recording(sweep: Sweep) -> None:
    """Divide each row's likelihood by its chance of being recorded, and add up the slopes of that chance."""
    tile, densities, box, terms = sweep.tile, sweep.densities, sweep.box, sweep.recording_terms
    sums, width = sweep.statistics.recording, terms.shape[1]
    fill(flat(terms), 0.0)
    for t in range(tile.count):
        errors, chance = sweep.rows.errors[tile.ids[t]], 0.0
        for j in range(len(terms)):
            terms[j, width + EXPECTED] = densities.population[j]
            if j < len(densities.means):
                place_box(box, densities, densities.means[j], densities.covariances[j], errors)
                terms[j, width + EXPECTED] *= box_mass(box, True)
                copy(flat(box.slopes), terms[j])
                terms[j, width + SHIFT] = box.shift
            chance += terms[j, width + EXPECTED]
        sweep.statistics.totals[LOGLIK] -= tile.weights[t] * math.log(chance)
        for j in range(len(terms)):
            share = tile.weights[t] * terms[j, width + EXPECTED] / chance
            terms[j, width + EXPECTED] = 1.0
            add_multiple(sums[j], share, terms[j], width)


@cache
def mills_series() -> Floats:
    """Chebyshev's, of the normal's tail over its height and times z + `_CENTRE`, in a variable that spans 0 to END."""

    def scaled_ratio(t: float) -> float:
        z = _CENTRE * (t + 1) / (_STRETCH - t - 1)
        return math.erfc(z * math.sqrt(0.5)) * math.exp(z * z / 2) * math.sqrt(math.pi / 2) * (z + _CENTRE)

    return np.polynomial.chebyshev.chebinterpolate(np.vectorize(scaled_ratio), _DEGREE)


@routine
def _add_bound(sweep: Sweep, j: int, side: int) -> None:
    """A bound's terms in component j's mass, and in the mass times E z and E z² - 1."""
    terms, series, sign = sweep.recording_terms, sweep.mills_series, 1 - 2 * side
    offset = sweep.densities.bounds[side, 0] - sweep.densities.means[j, sweep.densities.bounded[0]]
    z = load(terms, (4 * j + _SCALE, 0), CHUNK) * offset
    size = choose(z, 0.0, z, 0.0 - z)
    height = choose(size, END, 0.0, exp(-0.5 * size * size) * (sign / math.sqrt(2 * math.pi)))
    inverse = 1.0 / (size + _CENTRE)
    t, later, last = _STRETCH * choose(size, END, 0.0, size) * inverse - 1.0, zeros(terms, CHUNK), zeros(terms, CHUNK)
    for i in range(len(series) - 1, 0, -1):
        later, last = 2.0 * t * later - last + series[i], later
    tail = height * inverse * (t * later - last + series[0])
    store(terms, (4 * j + _MASS, 0), load(terms, (4 * j + _MASS, 0), CHUNK) + (tail if offset > 0 else 0.0 - tail))
    store(terms, (4 * j + _FIRST, 0), load(terms, (4 * j + _FIRST, 0), CHUNK) + height)
    store(terms, (4 * j + _SECOND, 0), load(terms, (4 * j + _SECOND, 0), CHUNK) + height * z)


@routine
def condition_on_one_column(sweep: Sweep) -> None:
    """The same in closed form, for a chunk of rows at a time."""
    tile, densities, terms, sums = sweep.tile, sweep.densities, sweep.recording_terms, sweep.statistics.recording
    k, c, chances, bounds = len(densities.means), densities.bounded[0], terms[len(terms) - 1], densities.bounds
    for t in range(0, tile.padded, CHUNK_LANES):
        for lane in range(CHUNK_LANES):
            chances[lane] = stored(sweep.rows.errors[tile.ids[t + lane]], c)[c] - densities.floor[c]
        chance = zeros(terms, CHUNK) + (densities.population[k] if len(sums) > k else 0.0)
        for j in range(k):
            variance, mean = stored(densities.covariances[j], c)[c], densities.means[j, c]
            for lane in range(CHUNK_LANES):
                terms[4 * j + _SCALE, lane] = 1 / math.sqrt(variance + chances[lane])
            store(
                terms, (4 * j + _MASS, 0), zeros(terms, CHUNK) + (1.0 if bounds[0, 0] <= mean < bounds[1, 0] else 0.0)
            )
            store(terms, (4 * j + _FIRST, 0), zeros(terms, _TWO_CHUNKS))
            for side in range(2):
                if math.isfinite(bounds[side, 0]):
                    _add_bound(sweep, j, side)
            mass = load(terms, (4 * j + _MASS, 0), CHUNK)
            store(terms, (4 * j + _MASS, 0), choose(mass, LEAST_MASS, mass, LEAST_MASS))
            chance += densities.population[j] * load(terms, (4 * j + _MASS, 0), CHUNK)
        store(chances, 0, chance)
        for lane in range(CHUNK_LANES):
            sweep.statistics.totals[LOGLIK] -= tile.weights[t + lane] * math.log(chances[lane])
        weights = load(tile.weights, t, CHUNK) / chance
        for j in range(k):
            share, scale = weights * densities.population[j], load(terms, (4 * j + _SCALE, 0), CHUNK)
            mass, first = load(terms, (4 * j + _MASS, 0), CHUNK), load(terms, (4 * j + _FIRST, 0), CHUNK)
            sums[j, 0] += total(share * load(terms, (4 * j + _SECOND, 0), CHUNK) * scale * scale)
            sums[j, 1] += total(share * first * scale)
            sums[j, sums.shape[1] + SHIFT] += total(share * first * (first / mass))
            sums[j, sums.shape[1] + EXPECTED] += total(share * mass)
        if len(sums) > k:
            sums[k, sums.shape[1] + EXPECTED] += total(weights) * densities.population[k]
