"""The variance floor, which keeps a collapsing component finite: covariance >= diag(floors)."""

import math

from ..compiled.routines import routine
from ..compiled.views import Matrix, Vector, flat
from ..kernels.matrices import cholesky, copy
from .rotations import diagonalise, reset_axes
from .workspace import Model

_RESOLVABLE = 1e-12  # a share of a column's variance that is lost in the rounding of a correlation
_MOST_ROTATED = 48  # columns; beyond, collapse means too few rows, and the exact lift is not worth its time


@routine
def column_at_floor(model: Model, covariance: Matrix, floors: Vector, scale: float) -> int:
    """The first column that reaches `scale * floors` given the earlier ones, or -1.

    Leaves the floors that apply in `model.vectors[0]`.
    """
    least, excess, d = model.vectors[0], model.squares[0], len(floors)
    if len(covariance) == 1:
        first = -1
        for c in range(d - 1, -1, -1):
            least[c] = scale * floors[c]
            first = first if covariance[0, c] > least[c] else c
        return first
    copy(flat(covariance), flat(excess))
    for c in range(d):
        least[c] = max(scale * floors[c], _RESOLVABLE * covariance[c, c])
        excess[c, c] -= least[c] * (1 + 1e-3)
        model.squares[1, c, c] = 0.0
    cholesky(excess, model.squares[1])
    for c in range(d):
        if model.squares[1, c, c] == 0:
            return c
    return -1


@routine
def count_at_floor(covariance: Matrix, floors: Vector, sharpness: Vector) -> float:
    """About how many directions the floors hold open: their trace against the precision, whose diagonal is given."""
    count = 0.0
    for c in range(len(floors)):
        count += max(floors[c], _RESOLVABLE * covariance[c % len(covariance), c]) * sharpness[c]
    return min(count, len(floors))


@routine
def add_floor(model: Model, covariance: Matrix) -> None:
    for c in range(len(covariance)):
        covariance[c, c] = max(covariance[c, c], 0.0) + model.vectors[0, c]


@routine
def lift_to_floor(model: Model, covariance: Matrix) -> None:
    """The most likely covariance that respects the floors that `column_at_floor` left: only what is below rises."""
    least, scaled, axes = model.vectors[0], model.squares[0], model.squares[1]
    d = len(least)
    if len(covariance) == 1:
        for c in range(d):
            covariance[0, c] = covariance[0, c] if covariance[0, c] > least[c] else least[c]
    elif d > _MOST_ROTATED:
        add_floor(model, covariance)
    else:
        for i in range(d):
            least[i] = math.sqrt(least[i])
            for c in range(i + 1):
                scaled[i, c] = scaled[c, i] = covariance[i, c] / least[i] / least[c]
        reset_axes(axes)
        diagonalise(scaled, axes, 1e-16)
        for axis in range(d):
            for i in range(d if scaled[axis, axis] < 1 else 0):
                for c in range(i + 1):
                    covariance[i, c] += (1 - scaled[axis, axis]) * axes[axis, i] * least[i] * axes[axis, c] * least[c]
                    covariance[c, i] = covariance[i, c]
