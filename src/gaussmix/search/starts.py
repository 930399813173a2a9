"""Starts: centres by greedy k-means++ (Arthur and Vassilvitskii, 2007) or along one column, then Lloyd's steps."""

import math

from ..compiled.blocks import load, span, store, total, zeros
from ..compiled.calls import allow_interrupt
from ..compiled.functions import choose
from ..compiled.routines import routine
from ..compiled.views import Matrix, Vector, flat, stored
from ..em.regulariser import set_ridges, weigh_evidence
from ..em.stages import set_stage
from ..kernels.densities import prepare
from ..kernels.matrices import add_multiple, copy, dot, fill
from ..kernels.records import CHUNK
from ..kernels.sweep import sweep_rows
from ..model.law.student import STARTING_DF
from ..model.maximise import maximise
from ..model.mixing.weights import NOISE_SHARE
from .state import Geometries, SearchState, Worker, uniform

LLOYD_STEPS = 3  # more would make the starts alike
_SHARP = 1e-6  # covariances this much narrower than the data make the posteriors 0 or 1
_FAR = 4.0  # for each column: the squared standard distance beyond which a row is an outlier


@routine
def _add_centre(points: Matrix, weights: Vector, row: int, nearest: Vector, result: Vector) -> float:
    """The squared distances to the nearest centre if `row` is one too, and their weighted sum."""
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
def _draw_row(weights: Vector, nearest: Vector, remaining: float) -> int:
    """The row at which the sum of weights times distances passes an amount."""
    step, row = span(weights, CHUNK), 0
    for t in range(0, len(weights), step):
        chance = total(load(nearest, t, CHUNK) * load(weights, t, CHUNK))
        if remaining < chance:
            for i in range(t, t + step):
                if remaining >= 0 and weights[i] > 0:
                    row = i
                remaining -= weights[i] * nearest[i]
            break
        remaining -= chance
    return row


@routine
def _candidates(k: int) -> int:
    return 2 + int(math.log(k))


@routine
def _draw_centres(
    geometries: Geometries, worker: Worker, points: Matrix, geometry: int, reach: float, candidates: int
) -> None:
    """Rows beyond a squared distance of `reach` attract a centre no more than those at it."""
    means, weights = worker.run.current.means, geometries.weights
    rows, nearest, tried = geometries.rows[geometry // geometries.count], worker.distances[0], worker.distances[1]
    fill(nearest, reach)
    cost = dot(nearest, weights, len(weights))
    for j in range(len(geometries.anchors)):
        if geometries.anchors[j] >= 0:
            cost = _add_centre(points, weights, geometries.anchors[j], nearest, nearest)
    for j in range(len(means)):
        best, least = geometries.anchors[j] if len(geometries.anchors) else -1, math.inf
        for _ in range(0 if best >= 0 else candidates if j else 1):
            row = _draw_row(weights, nearest, cost * uniform(worker))
            remainder = _add_centre(points, weights, row, nearest, tried)
            if not remainder >= least:
                best, least = row, remainder
        cost = _add_centre(points, weights, best, nearest, nearest)
        copy(rows[best], means[j])


@routine
def draw_start(search: SearchState, worker: Worker, number: int) -> None:
    """The geometries take turns, and so do careful starts and careless ones, which far rows do not attract."""
    geometries = search.geometries
    geometry, careful = geometries.first + number % geometries.count, number // geometries.count % 2 == 0
    points, current = geometries.points[geometry], worker.run.current
    reach = len(points) * (1.0 if not careful else _FAR if current.noise else 1e200)
    _draw_centres(geometries, worker, points, geometry, reach, _candidates(len(current.means)) if careful else 1)
    from_centres(worker, geometries.metrics[geometry], -1, LLOYD_STEPS if careful else 0)


@routine
def slice_column(search: SearchState, worker: Worker, column: int, evenly: bool) -> None:
    """Centres that differ in one column alone: evenly spaced over its range, or drawn from its values."""
    means, geometries, line = worker.run.current.means, search.geometries, worker.line
    rows, low, high = geometries.rows[geometries.first // geometries.count], math.inf, -math.inf
    for t in range(len(rows)):
        line[0, t] = rows[t, column]
        if geometries.weights[t] > 0:
            low, high = min(low, rows[t, column]), max(high, rows[t, column])
    if not evenly:
        _draw_centres(geometries, worker, line, geometries.first, (high - low) ** 2, 2 * _candidates(len(means)))
    for j in range(len(means)):
        centre = low + (high - low) * (j + 0.5) / len(means) if evenly else means[j, column]
        copy(search.mixture.means[0], means[j])
        means[j, column] = centre
    from_centres(worker, geometries.metrics[geometries.first], column, LLOYD_STEPS)


@routine
def from_centres(worker: Worker, metric: Matrix, column: int, lloyd_steps: int) -> None:
    """Put in `run.trial` the parts nearest to the means of `run.current`: in one column, unless that is -1."""
    run, sweep = worker.run, worker.sweep
    hard, counts = run.current, run.statistics.counts
    k, d = hard.means.shape
    fill(hard.weights, 1.0)
    fill(flat(hard.covariances), 0.0)
    fill(hard.tails, _SHARP**5)
    for j in range(k):
        add_multiple(flat(hard.covariances[j]), _SHARP, flat(metric), len(flat(metric)))
        for c in range(d if column >= 0 else 0):
            stored(hard.covariances[j], c)[c] /= 1.0 if c == column else _SHARP
        for a in range(hard.loadings.shape[1]):  # too short to sway the parts; the M step stretches them to the rows
            for c in range(d):
                hard.loadings[j, a, c] = (uniform(worker) - 0.5) * math.sqrt(_SHARP * metric[0, c]) / d
    squares = 0.0
    for step in range(lloyd_steps + 1):
        for j in range(k if step else 0):
            add_multiple(hard.means[j], 1 / (counts[j] + 1e-100), run.statistics.first[j], d)
        prepare(hard, run.densities)
        run.densities.shared, run.densities.sharp = False, True
        if hard.noise:
            run.densities.constants[k] = -_FAR * d / _SHARP / 2
        sweep_rows(sweep, 0, sweep.rows.count)
        worker.sweeps += 1
        squares, last_squares = dot(counts, counts, k), squares
        if squares == last_squares:  # the parts have kept their sizes, so they have all but surely settled
            break
    set_stage(run, run.first_stage)
    weigh_evidence(run.regulariser, run.model, hard, run.statistics, run.history.rows)
    set_ridges(run.regulariser, run.model, hard, run.densities.precision_diagonals, True)
    maximise(run.model, run.statistics, hard, run.trial)
    fill(run.trial.tails, 1 / STARTING_DF)
    if hard.noise:
        run.trial.weights[k] = max(run.trial.weights[k], NOISE_SHARE)
