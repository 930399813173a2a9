"""Moves out of a local optimum: merge the two components that it costs least, and use the spare one elsewhere."""

import math

from ..compiled.routines import routine
from ..compiled.views import Matrix, Vector, flat, stored
from ..kernels.covariances import add_outer, apply
from ..kernels.matrices import add_multiple, copy, dot, fill
from ..kernels.records import Parameters
from .state import NEIGHBOURS, SearchState, Worker, uniform

_MOST_EXPLAINED = 0.8  # of a component's variance by a split; halves that start narrower cannot correct the cut


@routine
def _copy_extras(source: Parameters, j: int, target: Parameters, place: int) -> None:
    """Any loadings and tail."""
    copy(flat(source.loadings[j]), flat(target.loadings[place]))
    if len(source.tails):
        target.tails[place] = source.tails[j]


@routine
def merged_covariance(mixture: Parameters, kept: int, freed: int, result: Matrix, shift: Vector) -> None:
    """Also sets `shift`, from the mean of the kept component to the other's."""
    share, entries = mixture.weights[freed] / (mixture.weights[kept] + mixture.weights[freed]), flat(result)
    own, other = flat(mixture.covariances[kept]), flat(mixture.covariances[freed])
    for i in range(len(entries)):
        entries[i] = own[i] + share * (other[i] - own[i])
    for c in range(len(shift)):
        shift[c] = mixture.means[freed, c] - mixture.means[kept, c]
    add_outer(result, share * (1 - share), shift)


@routine
def merge(search: SearchState, worker: Worker, mixture: Parameters, merger: int) -> int:
    """The Gaussian with the weight and moments of both takes the place of one. Returns the other."""
    kept, freed, weights = merger // NEIGHBOURS, search.review.partners[merger], mixture.weights
    merged_covariance(mixture, kept, freed, mixture.covariances[kept], worker.vectors[0])
    if weights[freed] > weights[kept]:
        _copy_extras(mixture, freed, mixture, kept)
    rank, share = mixture.loadings.shape[1], weights[freed] / (weights[kept] + weights[freed])
    if rank:  # the line between the means takes the place of a factor, and is no noise
        copy(flat(mixture.covariances[freed]), flat(mixture.covariances[kept]))
        for c in range(mixture.means.shape[1]):
            mixture.loadings[kept, rank - 1, c] = math.sqrt(share * (1 - share)) * worker.vectors[0, c]
    weights[kept] += weights[freed]
    add_multiple(mixture.means[kept], share, worker.vectors[0], mixture.means.shape[1])
    return freed


@routine
def split(search: SearchState, worker: Worker, mixture: Parameters, j: int, spare: int, cut: int) -> None:
    """Divide component j between itself and `spare` by a cut; with a cut of -1, anyhow."""
    covariance, axis, shift, review = mixture.covariances[j], worker.vectors[0], worker.vectors[1], search.review
    d, known = len(axis), cut >= 0 and review.gains[cut] > -math.inf
    for c in range(d):
        axis[c] = review.axes[cut, c] if known else (uniform(worker) - 0.5) / math.sqrt(stored(covariance, c)[c])
    apply(covariance, 1.0, axis, shift)
    loadings = mixture.loadings[j]
    for a in range(len(loadings)):
        add_multiple(shift, dot(loadings[a], axis, d), loadings[a], d)
    variance = dot(shift, axis, d)
    sd, share = (review.shapes[cut, 0], review.shapes[cut, 1]) if known else (math.sqrt(variance), uniform(worker))
    explained = min(review.shapes[cut, 2], _MOST_EXPLAINED) if known else _MOST_EXPLAINED * uniform(worker)
    add_outer(covariance, 0.0 if len(loadings) else -explained / variance, shift)
    for a in range(len(loadings)):
        add_multiple(loadings[a], (math.sqrt(1 - explained) - 1) * dot(loadings[a], axis, d) / variance, shift, d)
    _copy_extras(mixture, j, mixture, spare)
    fill(flat(mixture.covariances[spare]), 0.0)
    add_multiple(
        flat(mixture.covariances[spare]), 1.0 if known else 1 - uniform(worker), flat(covariance), len(flat(covariance))
    )
    copy(mixture.means[j], mixture.means[spare])
    add_multiple(mixture.means[j], -sd / variance * math.sqrt(explained * (1 - share) / share), shift, d)
    add_multiple(mixture.means[spare], sd / variance * math.sqrt(explained * share / (1 - share)), shift, d)
    mixture.weights[j], mixture.weights[spare] = share * mixture.weights[j], (1 - share) * mixture.weights[j]


@routine
def plant(search: SearchState, worker: Worker, mixture: Parameters, spare: int) -> None:
    """Put a small component on the worst fitted of some rows, which may be few or all."""
    review, (k, d), rows = search.review, mixture.means.shape, len(search.values)
    worst, least = -1, math.inf
    for _ in range(int(rows ** uniform(worker)) + 1):
        row = int(rows * uniform(worker))
        if 0 <= review.labels[row] < k and review.log_densities[row] < least:
            worst, least = row, review.log_densities[row]
    if worst >= 0:
        owner, share, values = review.labels[worst], 1 - uniform(worker), search.values[worst]
        mixture.weights[spare] = share * share / k
        for c in range(d):
            mixture.means[spare, c] = values[c] if values[c] == values[c] else search.mixture.means[owner, c]
        covariance = flat(mixture.covariances[spare])
        fill(covariance, 0.0)
        add_multiple(covariance, share ** (2 / d), flat(search.mixture.covariances[owner]), len(covariance))
        _copy_extras(search.mixture, owner, mixture, spare)


@routine
def swap(search: SearchState, worker: Worker, mixture: Parameters) -> None:
    """Two components change places, which matters where they differ in their labels or constraints."""
    best, k = search.mixture, len(mixture.means)
    first = int(k * uniform(worker))
    second = (first + 1 + int((k - 1) * uniform(worker))) % k
    for source, target in ((first, second), (second, first)):
        mixture.weights[target] = best.weights[source]
        copy(best.means[source], mixture.means[target])
        copy(flat(best.covariances[source]), flat(mixture.covariances[target]))
        _copy_extras(best, source, mixture, target)
