"""The variance floor, which keeps a collapsing component finite."""

from ..kernels.language.routines import routine
from ..kernels.language.views import Matrix, Vector
from ..kernels.matrices import dot

_RESOLVABLE = 1e-13  # a conditional variance below this share of the variance is rounding error


@routine
def raise_to_floor(covariance: Matrix, floors: Vector, scale: float, factor: Matrix, pivots: Vector) -> int:
    """Raise each column's variance given the earlier columns to `scale * floors`, and keep the regressions.

    That is the most likely covariance that respects the floor, and one that does is left as it is.
    Returns the first column that was at its floor, or -1.
    """
    d, first = len(floors), -1
    if len(covariance) == 1:
        for c in range(d - 1, -1, -1):
            if not covariance[0, c] > scale * floors[c]:
                covariance[0, c], first = scale * floors[c], c
        return first
    # covariance = L D L', with L below the diagonal of `factor`, the raised D on it, and D in `pivots`.
    for i in range(d):
        scaled = factor[i]
        for c in range(i):
            scaled[c] = covariance[i, c] - dot(scaled, factor[c], c)
        pivots[i] = covariance[i, i]
        for c in range(i):
            resolved = pivots[c] > max(_RESOLVABLE * covariance[c, c], 1e-12 * scale * floors[c])
            slope = scaled[c] / pivots[c] if resolved else 0.0
            pivots[i] -= slope * scaled[c]
            scaled[c] = slope
        least = max(scale * floors[i], _RESOLVABLE * covariance[i, i])
        factor[i, i] = pivots[i] if pivots[i] > least else least
        if first < 0 and not pivots[i] > least * (1 + 1e-6):
            first = i
    for i in range(d if first >= 0 else 0):
        for j in range(i + 1):
            entry = factor[j, j] * (factor[i, j] if j < i else 1.0)
            for c in range(j):
                entry += factor[i, c] * factor[c, c] * factor[j, c]
            covariance[i, j] = covariance[j, i] = entry
    return first
