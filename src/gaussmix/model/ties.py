"""The M step for means and covariances that are fixed, or multiples of a shared value."""

from ..compiled.routines import routine
from ..compiled.views import Matrices, Vector, flat
from ..kernels.matrices import add_multiple, copy, fill
from ..kernels.records import Parameters
from .workspace import FIXED, Model


@routine
def tie_means(model: Model, counts: Vector, current: Parameters, result: Parameters) -> None:
    """A shared mean, in one dimension, is found for the current variances: a conditional maximisation."""
    ties, means = model.mean_ties, result.means
    for j in range(len(means)):
        if ties.groups[j] == FIXED:
            copy(ties.values[j], means[j])
        elif ties.groups[j] == j:
            weighted = information = 0.0
            for other in range(j, len(means)):
                if ties.groups[other] == j:
                    weight = ties.multiples[other] * (counts[other] + 1e-300) / current.covariances[other, 0, 0]
                    weighted += weight * means[other, 0]
                    information += weight * ties.multiples[other]
            for other in range(j, len(means)):
                if ties.groups[other] == j:
                    means[other, 0] = ties.multiples[other] * (weighted / information)


@routine
def tie_covariances(model: Model, covariances: Matrices) -> None:
    ties, size = model.covariance_ties, len(flat(covariances[0]))
    for j in range(len(covariances)):
        if ties.groups[j] == FIXED:
            copy(ties.values[j], flat(covariances[j]))
        elif ties.groups[j] == j:
            shared, share = flat(model.squares[0]), 0.0
            fill(shared, 0.0)
            for other in range(j, len(covariances)):
                if ties.groups[other] == j:
                    add_multiple(shared, model.shares[other] / ties.multiples[other], flat(covariances[other]), size)
                    share += model.shares[other]
            for other in range(j, len(covariances)):
                if ties.groups[other] == j:
                    fill(flat(covariances[other]), 0.0)
                    add_multiple(flat(covariances[other]), ties.multiples[other] / share, shared, size)
