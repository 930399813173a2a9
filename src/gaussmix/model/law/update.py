"""The normal law's part of the M step, and its conjugate prior."""

from ...compiled.routines import routine
from ...compiled.views import first_stored, flat, stored
from ...kernels.covariances import apply
from ...kernels.densities import find_precisions, log_determinant_of
from ...kernels.matrices import dot
from ...kernels.records import Densities, Parameters, Statistics
from ..workspace import Model

TINY = 1e-20  # in place of a count of zero


@routine
def update_means(model: Model, statistics: Statistics, current: Parameters, result: Parameters) -> None:
    (k, d), pull = result.means.shape, model.prior_mean_count
    for j in range(k):
        for c in range(d):
            moment = statistics.first[j, c] + pull * (model.prior_mean[c] - current.means[j, c])
            result.means[j, c] = current.means[j, c] + moment / (statistics.masses[j] + pull + TINY)
    if model.constrain_means:
        model.constrain_means(model, statistics.masses, current, result)


@routine
def update_scatters(model: Model, statistics: Statistics, current: Parameters, result: Parameters) -> None:
    """Each component's scatter about its new mean, with the priors', over its count, which goes in `model.shares`."""
    shift, from_prior, prior, pull = model.vectors[0], model.vectors[1], model.prior_scatter, model.prior_mean_count
    for j in range(len(result.means)):
        covariance, first, mass = result.covariances[j], statistics.first[j], statistics.masses[j]
        model.shares[j] = statistics.counts[j] + model.prior_count + model.pseudo_rows[j] + TINY
        scale = 1 / model.shares[j]
        for i in range(len(shift)):
            shift[i] = result.means[j, i] - current.means[j, i]
            from_prior[i] = result.means[j, i] - model.prior_mean[i]
            row, second = stored(covariance, i), stored(statistics.second[j], i)
            for c in range(first_stored(covariance, i), i + 1):
                scatter = second[c] - first[i] * shift[c] - shift[i] * (first[c] - mass * shift[c])
                if len(prior):
                    scatter += stored(prior, i)[c] + pull * from_prior[i] * from_prior[c]
                scatter += model.pseudo_rows[j] * stored(model.pseudo_covariance, i)[c]
                row[c] = stored(covariance, c)[i] = scatter * scale
            row[i] += model.jitter * row[i] + model.ridges[j, i]


@routine
def log_prior(model: Model, parameters: Parameters, densities: Densities) -> float:
    """Up to a constant."""
    find_precisions(densities)
    k, d = parameters.means.shape
    offset, pulled, scatter, result = model.vectors[0], model.vectors[1], flat(model.prior_scatter), 0.0
    for j in range(k):
        precision = stored(densities.precisions, j)
        for c in range(d):
            offset[c] = parameters.means[j, c] - model.prior_mean[c]
        apply(precision, model.prior_mean_count, offset, pulled)
        distance = dot(pulled, offset, d) + dot(flat(precision), scatter, len(scatter))
        result -= (distance + model.prior_count * log_determinant_of(parameters, densities, j)) / 2
    return result
