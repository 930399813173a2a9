"""The part of the errors that all rows have, which the loop counts as part of each covariance.

EM crawls where a covariance is small beside the errors, and near a singular one its mean and axes cannot move at all.
With that floor in the complete data, less is missing (Meng and van Dyk, 1997). The M step must then stay above it.
"""

import math

from ...compiled.routines import routine
from ...compiled.views import Matrices, flat
from ...kernels.covariances import add_outer, apply
from ...kernels.matrices import cholesky, copy, fill, invert_lower
from ..workspace import Model
from .rotations import diagonalise, reset_axes

MARGIN = 1e-8  # of the floor, which keeps the true covariance positive definite


@routine
def stay_above_floor(model: Model, covariances: Matrices) -> None:
    """The most likely covariances that exceed the floor, from the sample covariances."""
    for j in range(len(covariances)):
        if covariances.shape[1] > 1:
            _lift(model, covariances, j)
        else:
            for c in range(len(model.floor)):
                covariances[j, 0, c] = max(covariances[j, 0, c], (1 + MARGIN) * model.floor[c])


@routine
def _lift(model: Model, covariances: Matrices, j: int) -> None:
    """In the basis where both are diagonal, raise each variance to the floor's."""
    covariance, floor, d, squares = covariances[j], model.floor, len(model.floor), model.floor_squares
    root, whitener, shares, axes = squares[0], squares[1], squares[2], squares[3]
    if math.isfinite(_factorise(model, covariances, j, -1 - MARGIN)):
        return
    if not math.isfinite(_factorise(model, covariances, j, 1.0)):
        return
    copy(flat(root), flat(whitener))
    invert_lower(whitener)
    for i in range(d):
        for c in range(i + 1):
            entry = 1.0 if i == c else 0.0  # added so that no diagonal entry is 0
            for a in range(c + 1):
                entry += whitener[i, a] * floor[a] * whitener[c, a]
            shares[i, c] = shares[c, i] = entry
    reset_axes(axes)
    diagonalise(shares, axes, 1e-24)
    for i in range(d):
        share = shares[i, i] - 1  # the floor's, of the sum of the two
        apply(root, 1.0, axes[i], model.vectors[0])
        add_outer(covariance, max((2 + MARGIN) * share - 1, 0.0), model.vectors[0])
    for i in range(d):
        for c in range(i):
            covariance[c, i] = covariance[i, c]


@routine
def _factorise(model: Model, covariances: Matrices, j: int, multiple: float) -> float:
    """A covariance plus a multiple of the floor, into the first of the squares."""
    root, matrix = model.floor_squares[0], model.floor_squares[1]
    copy(flat(covariances[j]), flat(matrix))
    for c in range(len(matrix)):
        matrix[c, c] += multiple * model.floor[c]
    fill(flat(root), 0.0)
    return cholesky(matrix, root)
