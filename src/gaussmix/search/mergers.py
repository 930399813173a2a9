"""What merging each component with a neighbour would lose."""

import math

from ..compiled.calls import allow_interrupt
from ..compiled.routines import routine
from ..compiled.views import Matrix, flat
from ..kernels.covariances import log_determinant
from ..kernels.densities import prepare
from ..kernels.expectation import find_log_densities, find_posteriors
from ..kernels.loading import load_tile
from ..kernels.matrices import fill
from ..kernels.records import Sweep
from .moves import merged_covariance
from .state import NEIGHBOURS, SearchState, Worker, ranked, uniform


@routine
def find_mergers(search: SearchState, worker: Worker) -> None:
    """The loss on the rows with their labels, which this draws, and the entropy that those labels leave out."""
    mixture, review, model = search.mixture, search.review, worker.run.model
    k, costs, (merged, scratch) = len(mixture.means), model.shares, (model.squares[0], model.squares[1])
    prepare(mixture, worker.sweep.densities)
    _find_partners(search, worker)
    fill(flat(review.losses), 0.0)
    _draw_labels(search, worker)
    for j in range(k if k > 1 else 0):
        costs[j] = _cost(mixture.weights[j], mixture.covariances[j], scratch)
        log_weight = math.log(mixture.weights[j])
        review.sizes[j] = log_weight + (costs[j] / mixture.weights[j] + log_weight) / mixture.means.shape[1]
    fill(review.savings, -math.inf)
    for place in range(NEIGHBOURS * k):
        j, other, first = place // NEIGHBOURS, review.partners[place], place
        for mirror in range(NEIGHBOURS * other, NEIGHBOURS * (other + 1 if 0 <= other < j else other)):
            first = mirror if review.partners[mirror] == j else first
        if other >= 0 and first == place:
            merged_covariance(mixture, j, other, merged, model.vectors[0])
            cost = _cost(mixture.weights[j] + mixture.weights[other], merged, scratch)
            review.savings[place] = worker.run.history.rows * (costs[j] + costs[other] - cost)
        review.savings[first] -= review.confusions[place]
    for j in range(len(review.losses)):  # factors can span the distance between two means, so that says little
        review.losses[j, j] = -math.inf
        for i in range(min(NEIGHBOURS, k - 1)):
            other = ranked(review.losses[j], i)
            review.partners[NEIGHBOURS * j + i], review.savings[NEIGHBOURS * j + i] = other, review.losses[j, other]


@routine
def _add_losses(sweep: Sweep, losses: Matrix) -> None:
    tile = sweep.tile
    for t in range(tile.count):
        own = 0
        for j in range(len(losses)):
            own = j if tile.posteriors[j, t] > tile.posteriors[own, t] else own
        for j in range(len(losses)):
            losses[own, j] += tile.weights[t] * (tile.posteriors[j, t] - tile.posteriors[own, t])


@routine
def _find_partners(search: SearchState, worker: Worker) -> None:
    means, precisions, closeness = (
        search.mixture.means,
        worker.sweep.densities.precision_diagonals,
        worker.run.model.volumes,
    )
    k, d = means.shape
    for j in range(k):
        for other in range(k):
            distance = 0.0
            for c in range(d):
                distance += (means[j, c] - means[other, c]) ** 2 * min(precisions[j, c], precisions[other, c])
            closeness[other] = -distance if other != j else -math.inf
        for i in range(NEIGHBOURS):
            other = ranked(closeness, 0)
            search.review.partners[NEIGHBOURS * j + i] = other if closeness[other] > -math.inf else -1
            closeness[other] = -math.inf
        allow_interrupt(k * d)


@routine
def _draw_labels(search: SearchState, worker: Worker) -> None:
    sweep, tile, review = worker.sweep, worker.sweep.tile, search.review
    live, posteriors, k = tile.live, tile.posteriors, len(search.mixture.means)
    fill(review.confusions, 0.0)
    for row in range(len(review.labels)):
        review.labels[row] = -1
    for first in range(0, sweep.rows.count, tile.capacity):
        load_tile(sweep.rows, tile, first, sweep.rows.count)
        find_log_densities(sweep)
        if len(review.losses):
            _add_losses(sweep, review.losses)
        find_posteriors(sweep)
        for t in range(tile.count):
            remaining, place = uniform(worker) * tile.sums[t], 0
            for i in range(tile.live_count - 1):
                remaining -= posteriors[live[i], t]
                place += remaining > 0
            j, own = live[place], posteriors[live[place], t]
            row = tile.ids[t] - search.first_row
            review.labels[row], review.log_densities[row] = j, tile.top[t]
            if len(review.stretches) and j < k:
                shape = (1 / search.mixture.tails[j] + search.values.shape[1]) / 2
                review.stretches[row] = math.sqrt(tile.row_precisions[j, t] * _unit_gamma(worker, shape))
            for i in range(tile.live_count if j < k and tile.sums[t] > own > 0 else 0):
                for merger in range(NEIGHBOURS * j, NEIGHBOURS * (j + 1) if posteriors[live[i], t] > 0 else 0):
                    if review.partners[merger] == live[i]:
                        review.confusions[merger] += tile.weights[t] * math.log(1 + posteriors[live[i], t] / own)


@routine
def _unit_gamma(worker: Worker, shape: float) -> float:
    """A draw with a mean of 1, by Wilson and Hilferty's cube of a normal one."""
    normal = math.sqrt(-2 * math.log(1 - uniform(worker))) * math.cos(2 * math.pi * uniform(worker))
    return abs(1 - 1 / (9 * shape) + normal / (3 * math.sqrt(shape))) ** 3


@routine
def _cost(weight: float, covariance: Matrix, scratch: Matrix) -> float:
    return weight * (log_determinant(covariance, scratch) / 2 - math.log(weight))
