"""Reviving a component that no row belongs to."""

import math

from ..compiled.routines import routine
from ..compiled.views import Vector, flat
from ..families.workspace import FREE, Model
from ..kernels.matrices import copy
from ..kernels.records import Parameters

_EMPTY = 1e-8  # rows


@routine
def restart_empty(model: Model, counts: Vector, parameters: Parameters) -> bool:
    """Give the first empty component half of the heaviest one that has some width. False if there is none."""
    weights, means, covariances = parameters.weights, parameters.means, parameters.covariances
    k, d = means.shape
    empty, donor, best = -1, -1, 0.0
    for j in range(k - 1, -1, -1):
        merit = counts[j] * (1.0 if model.floored[j] < 0 else 1e-6)
        if counts[j] < _EMPTY and (not model.constrain_means or model.mean_ties.groups[j] == FREE):
            empty = j
        elif merit > best:
            donor, best = j, merit
    if empty < 0 or donor < 0:
        return False
    # Move by about one sd: in the first column with its correlates, or in all of them if diagonal.
    covariance = covariances[donor]
    for c in range(d):
        if len(covariance) == 1:
            shift = math.sqrt(covariance[0, c] / d)
        else:
            shift = covariance[0, c] / math.sqrt(covariance[0, 0])
        means[empty, c] = means[donor, c] + 0.8 * shift
        means[donor, c] -= 0.8 * shift
    weights[empty] = weights[donor] = weights[donor] / 2
    copy(flat(covariance), flat(covariances[empty]))
    return True
