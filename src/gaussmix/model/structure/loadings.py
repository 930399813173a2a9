"""The low-rank family's part of the M step: one step of parameter-expanded EM (Liu, Rubin and Wu, 1998).

The expansion lets the factors have any covariance, and then folds that into the loadings. So their lengths are right at
once, and their directions converge as in a power iteration.
"""

from ...compiled.routines import routine
from ...compiled.views import Matrix
from ...kernels.densities import whiten_loadings
from ...kernels.matrices import add_multiple, cholesky, copy, dot, invert_lower, premultiply, transpose
from ...kernels.records import Parameters, Statistics
from ..workspace import Model


@routine
def update_loadings(model: Model, statistics: Statistics, current: Parameters, result: Parameters) -> None:
    """Takes from each component's sample variances what its new loadings explain."""
    (k, rank, d), basis = result.loadings.shape, model.basis
    root, moments, turned = model.factor_squares[0], model.factor_squares[1], model.factor_squares[2]
    for j in range(k):
        crossed, gradient, variances = result.loadings[j], model.gradient.loadings[j], current.covariances[j, 0]
        whiten_loadings(current.loadings[j], variances, basis, 0, root)
        _recentre(model, statistics, current, result, j)
        transpose(root, turned)
        premultiply(turned, basis, 0, True)  # the regression of the factors on a row
        premultiply(turned, crossed, 0, True)  # the mean product of the factors and the rows
        for a in range(rank):
            copy(crossed[a], gradient[a])
            for b in range(rank):
                moments[a, b] = dot(crossed[a], basis[b], d) + dot(turned[a], turned[b], rank)
                add_multiple(gradient[a], -moments[a, b], current.loadings[j, b], d)
            for c in range(d):
                gradient[a, c] *= model.shares[j] / variances[c]
        cholesky(moments, root)
        invert_lower(root)
        premultiply(root, crossed, 0, False)
        _leave_noise(crossed, result.covariances[j])


@routine
def _recentre(model: Model, statistics: Statistics, current: Parameters, result: Parameters, j: int) -> None:
    """Put in the place of component j's loadings the sketch of its sample covariance about the new mean."""
    shift, first, sketch = model.vectors[0], statistics.first[j], result.loadings[j]
    rank, d = sketch.shape
    for c in range(d):
        shift[c] = result.means[j, c] - current.means[j, c]
    for a in range(rank):
        of_first, of_shift = dot(model.basis[a], first, d), dot(model.basis[a], shift, d)
        for c in range(d):
            moved = of_first * shift[c] + of_shift * (first[c] - statistics.masses[j] * shift[c])
            sketch[a, c] = (statistics.sketches[j, a, c] - moved) / model.shares[j]


@routine
def _leave_noise(loadings: Matrix, variances: Matrix) -> None:
    for a in range(len(loadings)):
        for c in range(loadings.shape[1]):
            variances[0, c] -= loadings[a, c] * loadings[a, c]
