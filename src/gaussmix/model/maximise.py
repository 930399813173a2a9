"""The M step: statistics -> parameters. It never sees a row, and each part of the model updates its own."""

from ..compiled.routines import routine
from ..kernels.matrices import copy
from ..kernels.records import Parameters, Statistics
from .law.tails import restrict_tails
from .law.update import TINY, update_means, update_scatters
from .mixing.update import update_weights
from .structure.updates import restrict
from .workspace import Model


@routine
def maximise(model: Model, statistics: Statistics, current: Parameters, result: Parameters) -> None:
    """The statistics were taken under `current`."""
    counts = statistics.counts
    if model.complete:
        model.complete(model, statistics, current)
        counts, statistics = model.counts, model.recording.completed
    update_weights(model.weight_ties, counts, result.weights)
    update_means(model, statistics, current, result)
    update_scatters(model, statistics, current, result)
    if model.update_loadings:
        model.update_loadings(model, statistics, current, result)
    restrict(model, result.covariances)
    if model.update_tails:
        model.update_tails(model, statistics, current, result)


@routine
def project(model: Model, parameters: Parameters) -> None:
    """Move a mixture to the nearest that the model allows."""
    copy(parameters.weights, model.counts)
    update_weights(model.weight_ties, model.counts, parameters.weights)
    if model.constrain_means:
        model.constrain_means(model, model.counts, parameters, parameters)
    for j in range(len(model.shares)):
        model.shares[j] = model.counts[j] + TINY
    restrict(model, parameters.covariances)
    restrict_tails(model, parameters.tails)
