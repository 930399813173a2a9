"""Where a component's rows are not normal: the cuts that could split it, and how much they might gain."""

import math

from ..compiled.calls import allow_interrupt
from ..compiled.routines import routine
from ..compiled.views import Vector, first_stored, stored
from ..em.resolution import cell_width
from ..kernels.matrices import add_multiple, copy, dot, fill
from .state import COLUMN, CUTS, KURTOSIS, MISFIT, SKEW, WIDEST, Review, SearchState, Worker, uniform

BINS, _BIN = 32, 0.5  # in sds
_POWER_STEPS = 4  # a rough axis will do, since EM corrects the cut
_UNSEEN = 50.0  # rows that are not normal along one direction can hide this many times more gain in the others
_RECOVERED = 1 / 3  # by a second normal, of what a free width would gain
_ROWS_TO_JUDGE = 4  # for each column that a covariance spans
_WEIGHTS, _PROJECTIONS, _RADII, _SCORES = range(4)  # the rows of `Worker.lines`


@routine
def find_cuts(search: SearchState, worker: Worker) -> None:
    review, d = search.review, search.values.shape[1]
    fill(review.gains, -math.inf)
    fill(review.column_gains, 0.0)
    review.misfit, judges_width = 0.0, search.mixture.loadings.shape[1] == 0  # factors have a part in each column's
    for j in range(len(search.mixture.means)):
        count = _gather(search, worker, j)
        if count < _ROWS_TO_JUDGE * (worker.run.regulariser.span + 2):
            review.misfit = math.inf
        covariance, axis = search.mixture.covariances[j], worker.vectors[0]
        for c in range(d if count > 1 else 0):
            modelled, before = stored(covariance, c)[c] * judges_width, review.gains[CUTS * j]
            review.column_gains[c] += _examine(review, worker, CUTS * j + COLUMN, worker.offsets[c], count, modelled)
            if review.gains[CUTS * j] > before:
                fill(review.axes[CUTS * j], 0.0)
                review.axes[CUTS * j, c] = 1.0
        for kind in range(WIDEST, CUTS if d > 1 and count > 1 else 0):
            if kind == MISFIT:
                _remove_factors(worker, j, count)
                _whiten(worker, j, count)
            _pursue(search, worker, kind, count)
            _examine(review, worker, CUTS * j + kind, worker.lines[_PROJECTIONS], count, 1.0 * (kind != WIDEST))
            if kind != WIDEST:
                _in_columns(worker, j, axis)
            copy(axis, review.axes[CUTS * j + kind])


@routine
def _gather(search: SearchState, worker: Worker, j: int) -> int:
    """Component j's rows about its mean, spread over their cells, with zeros in their gaps. Returns how many."""
    offsets, mean, labels, count = worker.offsets, search.mixture.means[j], search.review.labels, 0
    stretches = search.review.stretches
    for row in range(len(labels)):
        if labels[row] == j:
            values, stretch = search.values[row], stretches[row] if len(stretches) else 1.0
            for c in range(len(mean)):
                offsets[c, count] = stretch * (values[c] - mean[c]) if values[c] == values[c] else 0.0
            worker.lines[_WEIGHTS, count] = search.weights[row]
            count += 1
    for c in range(len(mean)):
        width = cell_width(worker.run.regulariser.resolution[c], mean[c], 0.0)
        for t in range(
            count if width**2 * worker.sweep.densities.precision_diagonals[j, c] > (_BIN / BINS) ** 2 else 0
        ):
            offsets[c, t] += width * (uniform(worker) - 0.5)
    return count


@routine
def _remove_factors(worker: Worker, j: int, count: int) -> None:
    """Leave of the gathered rows what the component's factors do not explain."""
    densities, offsets, rank = worker.sweep.densities, worker.offsets, len(worker.lines) - _SCORES
    for a in range(rank):
        fill(worker.lines[_SCORES + a], 0.0)
        for c in range(len(offsets)):
            add_multiple(worker.lines[_SCORES + a], densities.basis[j * rank + a, c], offsets[c], count)
    for a in range(rank):
        for c in range(len(offsets)):
            slope = densities.basis[j * rank + a, c] / densities.precision_diagonals[j, c]
            add_multiple(offsets[c], -slope, worker.lines[_SCORES + a], count)


@routine
def _whiten(worker: Worker, j: int, count: int) -> None:
    factor, offsets, radii = stored(worker.sweep.densities.factors, j), worker.offsets, worker.lines[_RADII]
    for t in range(count):
        radii[t] = -len(offsets) - 2.0  # for normal rows, squared radii about this have no bearing on any axis
    for i in range(len(offsets) - 1, -1, -1):
        line, slope = offsets[i], stored(factor, i)[i]
        for t in range(count):
            line[t] *= slope
        for c in range(first_stored(factor, i), i):
            add_multiple(line, factor[i, c], offsets[c], count)
        for t in range(count):
            radii[t] += line[t] * line[t]
        allow_interrupt(i * count)


@routine
def _in_columns(worker: Worker, j: int, axis: Vector) -> None:
    """From an axis of the whitened rows to the same coordinate of the rows themselves."""
    factor = stored(worker.sweep.densities.factors, j)
    for i in range(len(axis)):
        for c in range(first_stored(factor, i), i):
            axis[c] += factor[i, c] * axis[i]
        axis[i] *= stored(factor, i)[i]


@routine
def _pursue(search: SearchState, worker: Worker, kind: int, count: int) -> None:
    """An axis of this kind by power iteration, into `vectors[0]`, with the rows' projections on it."""
    offsets, axis, metric = worker.offsets, worker.vectors[0], search.geometries.metrics[search.geometries.first]
    weights, projections, radii = worker.lines[_WEIGHTS], worker.lines[_PROJECTIONS], worker.lines[_RADII]
    for t in range(count):
        projections[t] = 1.0 if kind == SKEW else offsets[t % len(offsets), t]
    for _ in range(1 if kind == SKEW else _POWER_STEPS):
        for t in range(count):
            projections[t] *= weights[t] * (radii[t] if kind in (SKEW, KURTOSIS) else 1.0)
        squares = 1e-300
        for c in range(len(axis)):
            variance = stored(metric, c)[c] if kind == WIDEST else 1.0
            axis[c] = dot(offsets[c], projections, count) / variance
            squares += axis[c] * variance * axis[c]
        for t in range(count):
            projections[t] = 0.0
        for c in range(len(axis)):
            axis[c] /= math.sqrt(squares)
            add_multiple(projections, axis[c], offsets[c], count)
        allow_interrupt(len(axis) * count)


@routine
def _examine(review: Review, worker: Worker, cut: int, values: Vector, count: int, modelled: float) -> float:
    """What a histogram gains over a normal curve of the `modelled` variance (0 for their own). Keeps the best cut."""
    weights, histogram = worker.lines[_WEIGHTS], worker.histogram
    mass = mean = variance = 0.0
    for t in range(count):
        mass += weights[t]
        mean += weights[t] * values[t]
        variance += weights[t] * values[t] * values[t]
    mean /= mass
    variance = variance / mass - mean * mean
    if not 0 < variance < math.inf:
        return 0.0
    fill(histogram, 0.0)
    slope = 1 / (math.sqrt(variance) * _BIN)
    for t in range(count):
        histogram[int(min(max((values[t] - mean) * slope + BINS / 2, 0.0), BINS - 1.0))] += weights[t]
    of_shape = 0.0
    for i in range(BINS):
        if histogram[i] > 0:
            edge = (abs(i + 0.5 - BINS / 2) - 0.5) * _BIN / math.sqrt(2.0)
            normal = (math.erfc(edge) - math.erfc(edge + _BIN / math.sqrt(2.0))) / 2
            of_shape += histogram[i] * math.log(histogram[i] / (mass * normal))
    ratio = max(variance / modelled, 1.0) if modelled else 1.0
    of_width = mass * (ratio - 1 - math.log(ratio)) / 2
    gain = of_shape + of_width
    chance = (BINS / 2 + len(worker.offsets)) * mass / count  # normal rows seldom gain more along any of the axes
    review.misfit = max(review.misfit, of_shape + _RECOVERED * of_width + _UNSEEN * max(of_shape - chance, 0.0))
    if gain > review.gains[cut]:
        review.gains[cut], review.shapes[cut, 0] = gain, math.sqrt(variance)
        _place_cut(histogram, mass, review.shapes[cut])
    return gain


@routine
def _place_cut(histogram: Vector, mass: float, shape: Vector) -> None:
    """Where the variance between the two sides is greatest (Otsu, 1979)."""
    share = moment = middle = 0.0
    for i in range(BINS):
        middle += histogram[i] / mass * i  # of the bins, which tied values put off that of the rows
    shape[1], shape[2] = 0.5, 0.0
    for i in range(BINS - 1):
        share += histogram[i] / mass
        moment += histogram[i] / mass * (i - middle) * _BIN
        if 1e-9 < share < 1 - 1e-9 and moment * moment / (share * (1 - share)) > shape[2]:
            shape[1], shape[2] = share, moment * moment / (share * (1 - share))
