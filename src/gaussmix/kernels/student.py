"""Student's t as a normal whose rows each have a precision of their own (Peel and McLachlan, 2000).

The kernels hold 1/ν, the "tail", in which the likelihood stays smooth all the way to the normal at 0.
"""

import math

from ..compiled.blocks import load, span, store, total, zeros
from ..compiled.functions import log
from ..compiled.routines import routine
from ..compiled.views import LaneVector, Matrix
from .records import CHUNK, Sweep

_ASYMPTOTIC = 16.0  # from which five terms of Stirling's series are exact
CONSTANT, DIGAMMA = 0, 1


@routine
def log_less_digamma(a: float) -> float:
    """log a - ψ(a), without the cancellation."""
    result = 0.0
    while 0 < a < _ASYMPTOTIC:
        result, a = result + 1 / a - math.log1p(1 / a), a + 1
    s = 1 / (a * a)
    return result + 1 / (2 * a) + s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))


@routine
def _stirling_error(a: float) -> float:
    if a < _ASYMPTOTIC:
        return math.lgamma(a) - (a - 0.5) * math.log(a) + a - math.log(2 * math.pi) / 2
    s = 1 / (a * a)
    return (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188)))) / a


@routine
def find_tail_terms(tail: float, fewest: int, terms: Matrix) -> None:
    """For each number p of observed cells: t's log constant over the normal's, and ψ((ν + p)/2) - ψ(ν/2)."""
    a = 0.5 / tail
    for p in range(fewest, len(terms)):
        b, log_ratio = a + p / 2, math.log1p(p * tail)
        terms[p, CONSTANT] = (b - 0.5) * log_ratio - p / 2 + (_stirling_error(b) - _stirling_error(a))
        terms[p, DIGAMMA] = log_ratio + (log_less_digamma(a) - log_less_digamma(b))


@routine
def widen_tails(sweep: Sweep, j: int, normal: LaneVector, start: int, stop: int, observed: int) -> None:
    """From component j's normal log densities to those of t, with each row's precision and its score for the tail."""
    tile, densities = sweep.tile, sweep.densities
    tail, peak, terms = densities.tails[j], densities.constants[j], densities.tail_terms[j, observed]
    result, precisions, scores = tile.posteriors[j], tile.row_precisions[j], tile.tail_scores[j]
    expected, constant, digamma = observed * tail, peak + terms[CONSTANT], terms[DIGAMMA]
    power, slope = (1 + expected) / (2 * tail), 1 / (2 * tail * tail)
    for t in range(start, stop, span(result, CHUNK)):
        distance = (peak - load(normal, t, CHUNK)) * (2 * tail)
        base = distance + 1.0
        inverse = 1.0 / base
        log_base = log(base) + (distance - (base - 1.0)) * inverse  # with what the sum rounded away
        store(result, t, constant - power * log_base)
        store(precisions, t, (1 + expected) * inverse)
        store(scores, t, (log_base - digamma - (distance - expected) * inverse) * slope)


@routine
def discount_far_rows(sweep: Sweep, j: int) -> None:
    """Multiply component j's posteriors by the rows' precisions, and add up what the tail's update needs."""
    tile, statistics = sweep.tile, sweep.statistics
    r, precisions, scores = tile.posteriors[j], tile.row_precisions[j], tile.tail_scores[j]
    masses = sums = squares = zeros(r, CHUNK)
    for t in range(0, tile.padded, span(r, CHUNK)):
        share, score = load(r, t, CHUNK), load(scores, t, CHUNK)
        mass = share * load(precisions, t, CHUNK)
        store(r, t, mass)
        masses += mass
        sums += share * score
        squares += share * score * score
    statistics.masses[j] += total(masses)
    statistics.tail_scores[j] += total(sums)
    statistics.tail_information[j] += total(squares)
