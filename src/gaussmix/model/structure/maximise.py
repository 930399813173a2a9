"""The M step: statistics -> parameters. It never sees a row."""

import math

from ...compiled.routines import routine
from ...compiled.views import Matrices
from ...kernels.densities import find_precisions
from ...kernels.matrices import copy, dot
from ...kernels.records import Densities, Parameters, Statistics
from .ties import tie_weights
from .workspace import Model

_TINY = 1e-20  # in place of a count of zero


@routine
def maximise(model: Model, statistics: Statistics, current: Parameters, result: Parameters) -> None:
    """The statistics were taken under `current`."""
    counts, pull = statistics.counts, model.prior_mean_count
    k, d = result.means.shape
    tie_weights(model.weight_ties, counts, result.weights)
    for j in range(k):
        for c in range(d):
            toward_prior = pull * (model.prior_mean[c] - current.means[j, c])
            result.means[j, c] = current.means[j, c] + (statistics.first[j, c] + toward_prior) / (
                counts[j] + pull + _TINY
            )
    if model.constrain_means:
        model.constrain_means(model, counts, current, result)
    for j in range(k):
        model.shares[j] = counts[j] + model.prior_count + model.pseudo_rows[j] + _TINY
        _sample_covariance(model, statistics, current, result, j)
    restrict(model, result.covariances)


@routine
def _sample_covariance(model: Model, statistics: Statistics, current: Parameters, result: Parameters, j: int) -> None:
    """Component j's scatter about its new mean, with the priors', over its count."""
    covariance, second, first = result.covariances[j], statistics.second[j], statistics.first[j]
    shift, from_prior, prior = model.vectors[0], model.vectors[1], model.prior_scatter
    count, pull, scale, diagonal = (
        statistics.counts[j],
        model.prior_mean_count,
        1 / model.shares[j],
        len(covariance) == 1,
    )
    for i in range(len(shift)):
        shift[i] = result.means[j, i] - current.means[j, i]
        from_prior[i] = result.means[j, i] - model.prior_mean[i]
        row = 0 if diagonal else i
        for c in range(i if diagonal else 0, i + 1):
            scatter = second[row, c] - first[i] * shift[c] - shift[i] * (first[c] - count * shift[c])
            if len(prior):
                scatter += prior[row, c] + pull * from_prior[i] * from_prior[c]
            scatter += model.pseudo_rows[j] * model.pseudo_covariance[row, c]
            covariance[row, c] = scatter * scale
            if not diagonal:
                covariance[c, row] = scatter * scale
        covariance[row, i] += model.jitter * covariance[row, i] + model.ridges[j, i]


@routine
def restrict(model: Model, covariances: Matrices) -> None:
    """Take sample covariances, with weights `model.shares`, into the family."""
    shares, rows = model.shares, 0.0
    for j in range(len(shares)):
        rows += shares[j]
    for j in range(len(shares)):
        shares[j] /= rows
    if model.constrain_covariances:
        model.constrain_covariances(model, covariances)
    model.update(model, covariances)
    model.oriented = True


@routine
def project(model: Model, parameters: Parameters) -> None:
    """Move a mixture to the nearest that the model allows."""
    copy(parameters.weights, model.counts)
    tie_weights(model.weight_ties, model.counts, parameters.weights)
    if model.constrain_means:
        model.constrain_means(model, model.counts, parameters, parameters)
    for j in range(len(model.shares)):
        model.shares[j] = model.counts[j] + _TINY
    restrict(model, parameters.covariances)


@routine
def find_log_prior(model: Model, parameters: Parameters, densities: Densities) -> None:
    """The log density of the prior, up to a constant."""
    find_precisions(densities)
    k, d = parameters.means.shape
    offset, result = model.vectors[0], 0.0
    for j in range(k):
        for c in range(d):
            offset[c] = parameters.means[j, c] - model.prior_mean[c]
        distance = 0.0
        for i in range(d):
            if len(densities.factors):
                precision = densities.precisions[0 if densities.tied else j, i]
                distance += model.prior_mean_count * offset[i] * dot(precision, offset, d)
                distance += dot(precision, model.prior_scatter[i], d)
                result += model.prior_count * math.log(densities.factors[0 if densities.tied else j, i, i])
            else:
                distance += densities.precision_diagonals[j, i] * (
                    model.prior_mean_count * offset[i] ** 2 + model.prior_scatter[0, i]
                )
                result += model.prior_count * math.log(densities.scales[j, i])
        result -= distance / 2
    model.log_prior = result
