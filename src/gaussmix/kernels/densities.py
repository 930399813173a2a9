"""Parameters -> the factors and constants that the sweep evaluates."""

import math

from ..compiled.routines import routine
from ..compiled.views import Matrix, Vector, flat
from .matrices import add_multiple, cholesky, copy, dot, fill, invert_lower, multiply, premultiply, transpose
from .records import Densities, Parameters
from .student import find_tail_terms

LOG_TWO_PI = math.log(2 * math.pi)
# A shared basis measures rows from one origin, which costs digits when the means are many widths from it.
_FARTHEST_SHARED = 300.0


@routine
def prepare(parameters: Parameters, densities: Densities) -> bool:
    """Fill in `densities`. False if a covariance is not positive definite."""
    weights, covariances, factors = parameters.weights, parameters.covariances, densities.factors
    k, d = parameters.means.shape
    log_determinant = 0.0
    for j in range(k):
        precision_diagonals = densities.precision_diagonals[j]
        copy(parameters.means[j], densities.means[j])
        if densities.diagonal:
            copy(parameters.means[j], densities.centres[j])
            log_determinant = 0.0
            for c in range(d):
                precision_diagonals[c] = 1 / covariances[j, 0, c]
                densities.scales[j, c] = math.sqrt(precision_diagonals[c])
                log_determinant -= math.log(precision_diagonals[c])
        elif j < len(factors):
            log_determinant = cholesky(covariances[j], factors[j])
            invert_lower(factors[j])
            fill(precision_diagonals, 0.0)
            for i in range(d):
                for c in range(i + 1):
                    precision_diagonals[c] += factors[j, i, c] * factors[j, i, c]
        else:
            copy(densities.precision_diagonals[0], precision_diagonals)
        if not math.isfinite(log_determinant):
            return False
        densities.constants[j] = math.log(weights[j]) - (log_determinant + d * LOG_TWO_PI) / 2
    if parameters.noise:
        densities.constants[k] = math.log(weights[k]) + densities.noise_log_density
    for j in range(len(parameters.tails)):
        densities.tails[j] = parameters.tails[j]
        find_tail_terms(parameters.tails[j], 0 if densities.incomplete else d, densities.tail_terms[j])
    densities.inverted, densities.sharp = densities.diagonal, False
    if len(densities.covariances):
        copy(flat(covariances), flat(densities.covariances))
    fill(densities.origin, 0.0)
    for j in range(k if len(densities.basis) else 0):
        add_multiple(densities.origin, 1 / k, parameters.means[j], d)
    if parameters.loadings.shape[1]:
        return _prepare_factors(parameters, densities)
    has_basis = len(densities.basis) > 0 and (densities.tied or len(parameters.axes) > 0)
    densities.shared = has_basis and _share_basis(parameters, densities)
    if densities.incomplete:
        find_precisions(densities)
    return True


@routine
def _share_basis(parameters: Parameters, densities: Densities) -> bool:
    k, d = parameters.means.shape
    origin, basis = densities.origin, densities.basis
    copy(flat(densities.factors[0] if densities.tied else parameters.axes[0]), flat(basis))
    for j in range(k):
        for i in range(d):
            centre = 0.0
            for c in range(d):
                centre += basis[i, c] * (parameters.means[j, c] - origin[c])
            scale = 1.0 if densities.tied else 1 / math.sqrt(parameters.spectra[j, i])
            densities.centres[j, i], densities.scales[j, i] = centre, scale
            if not abs(centre * scale) < _FARTHEST_SHARED:
                return False
    return True


@routine
def _prepare_factors(parameters: Parameters, densities: Densities) -> bool:
    (k, rank, d), basis = parameters.loadings.shape, densities.basis
    for j in range(k):
        log_determinant = whiten_loadings(
            parameters.loadings[j], parameters.covariances[j, 0], basis, j * rank, densities.scratch
        )
        if not math.isfinite(log_determinant):
            return False
        densities.constants[j] -= log_determinant / 2
        for i in range(j * rank, (j + 1) * rank):
            densities.factor_centres[i] = dot(basis[i], parameters.means[j], d) - dot(basis[i], densities.origin, d)
    return True


@routine
def whiten_loadings(loadings: Matrix, variances: Vector, basis: Matrix, first: int, root: Matrix) -> float:
    """With L Lᵀ = I + W Ψ⁻¹ Wᵀ, set `root` to L⁻¹ and the basis from row `first` to L⁻¹ W Ψ⁻¹. Returns log det L Lᵀ."""
    rank, d = loadings.shape
    for a in range(rank):
        row = basis[first + a]
        for c in range(d):
            row[c] = loadings[a, c] / variances[c]
        for b in range(rank):
            root[a, b] = dot(row, loadings[b], d) + (a == b) if b <= a else 0.0
    log_determinant = cholesky(root, root)
    invert_lower(root)
    premultiply(root, basis, first, False)
    return log_determinant


@routine
def log_determinant_of(parameters: Parameters, densities: Densities, j: int) -> float:
    peak = densities.constants[j] + densities.log_shares[j]
    return 2 * (math.log(parameters.weights[j]) - peak) - parameters.means.shape[1] * LOG_TWO_PI


@routine
def find_precisions(densities: Densities) -> None:
    for j in range(0 if densities.inverted else len(densities.factors)):
        transpose(densities.factors[j], densities.scratch)
        multiply(densities.scratch, densities.factors[j], densities.precisions[j])
    densities.inverted = True
