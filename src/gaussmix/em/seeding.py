"""Starts: greedy k-means++ (Arthur and Vassilvitskii, 2007), then Lloyd's steps on the ordinary sweep."""

import math

from ..compiled.blocks import load, span, store, total, zeros
from ..compiled.calls import allow_interrupt
from ..compiled.functions import choose
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix, Vector, flat
from ..families.maximise import maximise
from ..kernels.densities import prepare
from ..kernels.matrices import add_multiple, copy, dot, fill
from ..kernels.records import CHUNK, LOGLIK, Sweep
from ..kernels.sweep import sweep_rows
from .guard import shrink
from .loop import RUNNING, Run, begin

_SHARP = 1e-6  # covariances this much narrower than the data make the posteriors 0 or 1
_SOFT = 0.1  # with noise, wide enough that only far rows go to it
_NOISE_SHARE = 0.05
WARM_STEPS = 6


class Geometry(Struct):
    """The rows of a search, as one notion of distance sees them."""

    rows: Matrix  # without missing cells
    points: Matrix  # whitened and transposed, with spare columns
    weights: Vector  # zero in the spare columns
    metric: Matrix  # the covariance that whitening undoes, in the model's storage
    anchors: Matrix  # the means that labels or constraints give, else NaN
    reach: Vector  # each point's squared distance from the nearest anchor


class Seeding(Struct):
    geometry: Geometry
    draws: Matrix  # uniform numbers: the candidates for each centre
    uniform: bool  # draw rows by weight alone
    lloyd_steps: int
    distances: Matrix  # scratch: from the nearest centre, and the same with a candidate


@routine
def _add_centre(geometry: Geometry, row: int, nearest: Vector, result: Vector) -> float:
    """The squared distances to the nearest centre if `row` is one too, and their weighted sum."""
    points, weights = geometry.points, geometry.weights
    cost = zeros(points, CHUNK)
    for t in range(0, len(weights), span(points, CHUNK)):
        distance = zeros(points, CHUNK)
        for c in range(len(points)):
            offset = load(points, (c, t), CHUNK) - points[c, row]
            distance += offset * offset
        before = load(nearest, t, CHUNK)
        distance = choose(distance, before, before, distance)
        store(result, t, distance)
        cost += distance * load(weights, t, CHUNK)
    allow_interrupt(len(flat(points)))
    return total(cost)


@routine
def _draw_row(weights: Vector, nearest: Vector, cap: float, draw: float) -> int:
    """A row, with a chance in proportion to its weight times min(its distance, cap)."""
    step, chances = span(weights, CHUNK), zeros(weights, CHUNK)
    for t in range(0, len(weights), step):
        distance = load(nearest, t, CHUNK)
        chances += choose(distance, cap, cap, distance) * load(weights, t, CHUNK)
    remaining, row = draw * total(chances), 0
    for t in range(0, len(weights), step):
        distance = load(nearest, t, CHUNK)
        chance = total(choose(distance, cap, cap, distance) * load(weights, t, CHUNK))
        if remaining < chance:
            for i in range(t, t + step):
                if remaining >= 0 and weights[i] > 0:
                    row = i
                remaining -= weights[i] * min(nearest[i], cap)
            break
        remaining -= chance
    return row


@routine
def _choose_centres(seeding: Seeding, means: Matrix) -> None:
    geometry, nearest, tried = seeding.geometry, seeding.distances[0], seeding.distances[1]
    copy(geometry.reach, nearest)
    for j in range(len(means)):
        if not math.isnan(geometry.anchors[j, 0]):
            copy(geometry.anchors[j], means[j])
            continue
        first = math.isinf(nearest[0])
        cap = 1e-30 if first or seeding.uniform else math.inf
        best, least = 0, math.inf
        for trial in range(1 if cap < 1 else seeding.draws.shape[1]):
            row = _draw_row(geometry.weights, nearest, cap, seeding.draws[j, trial])
            cost = _add_centre(geometry, row, nearest, tried)
            if cost < least:
                best, least = row, cost
        _add_centre(geometry, best, nearest, nearest)
        copy(geometry.rows[best], means[j])


@routine
def seed_trial(run: Run, sweep: Sweep, seeding: Seeding) -> None:
    """Put a start in `run.trial`."""
    hard, trial, counts, metric = run.current, run.trial, run.statistics.counts, flat(seeding.geometry.metric)
    k, d = hard.means.shape
    _choose_centres(seeding, hard.means)
    noise = len(hard.weights) > k
    fill(hard.weights, _NOISE_SHARE)
    fill(flat(hard.covariances), 0.0)
    for j in range(k):
        hard.weights[j] = 1 / k
        add_multiple(flat(hard.covariances[j]), _SOFT if noise else _SHARP, metric, len(metric))
    squares = 0.0
    for step in range(seeding.lloyd_steps + 1):
        for j in range(k if step else 0):
            add_multiple(hard.means[j], 1 / (counts[j] + 1e-100), run.statistics.first[j], d)
        prepare(hard, run.densities)
        run.densities.shared = False
        sweep_rows(sweep, 0, sweep.rows.count)
        squares, last_squares = dot(counts, counts, k), squares
        if squares == last_squares:  # the parts have kept their sizes, so they have all but surely settled
            break
    run.model.oriented, run.model.precision = False, 1e-4
    maximise(run.model, run.statistics, hard, trial)
    # A small part's own covariance is singular.
    shrink(trial, run.history.rows, d + 1.0, trial.covariances, run.model.squares[0])
    if noise:
        trial.weights[k] = min(max(trial.weights[k], _NOISE_SHARE), 0.5)


@routine
def warm_up(run: Run, sweep: Sweep, rows: float) -> None:
    """EM steps in which no component can fit the accidents of a few rows, and so hold on to them."""
    loglik = -math.inf
    for _ in range(WARM_STEPS):
        begin(run)
        if run.status != RUNNING:
            break
        sweep_rows(sweep, 0, sweep.rows.count)
        loglik, before = run.statistics.totals[LOGLIK], loglik
        if abs(loglik - before) < run.tol:
            break
        copy(run.trial.values, run.current.values)
        maximise(run.model, run.statistics, run.current, run.trial)
        shrink(run.trial, run.history.rows, rows, run.trial.covariances, run.model.squares[0])
