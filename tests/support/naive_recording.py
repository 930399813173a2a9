"""The likelihood of rows with errors and bounds, written the obvious way, and its direct optimisation."""

import numpy as np
from scipy import optimize, special, stats


def as_matrices(errors, n, d):
    if errors is None:
        return np.zeros((n, d, d))
    return errors if errors.ndim == 3 else errors[:, :, None] ** 2 * np.eye(d)


def log_densities(weights, means, covariances, rows, errors=None):
    """Of each weighted component, (n, k). A gap is an independent standard normal at 0, whose density is taken off."""
    gaps, d = np.isnan(rows), rows.shape[1]
    spreads = covariances + as_matrices(errors, *rows.shape)[:, None]
    spreads = np.where((gaps[:, :, None] | gaps[:, None])[:, None], np.eye(d), spreads)
    offsets = np.where(gaps[:, None], 0, rows[:, None] - means)[..., None]
    distances = (offsets * np.linalg.solve(spreads, offsets)).sum(axis=(2, 3))
    constants = np.linalg.slogdet(spreads)[1] + (~gaps).sum(axis=1, keepdims=True) * np.log(2 * np.pi)
    return np.log(weights) - (distances + constants) / 2


def chances(weights, means, covariances, truncation, errors=None):
    """Of lying within the bounds of one or two columns, for each row's errors."""
    spreads = covariances + as_matrices(errors, 1, means.shape[1])[:, None]
    (first, (lower, upper)), *other = truncation.items()
    mean, sd = means[:, first], np.sqrt(spreads[..., first, first])
    if not other:
        return (stats.norm.sf(lower, mean, sd) - stats.norm.sf(upper, mean, sd)) @ weights
    ((second, bounds),), (nodes, widths) = other, special.roots_legendre(80)
    lower, upper = np.maximum(lower, mean - 9 * sd), np.minimum(upper, mean + 9 * sd)
    half = np.maximum(upper - lower, 0) / 2
    offsets, slopes = lower + half * (1 + nodes[:, None, None]) - mean, spreads[..., first, second] / sd**2
    centres, rest = means[:, second] + slopes * offsets, np.sqrt(spreads[..., second, second] - (slopes * sd) ** 2)
    inside = special.ndtr((bounds[1] - centres) / rest) - special.ndtr((bounds[0] - centres) / rest)
    return (
        np.tensordot(widths, inside * np.exp(-((offsets / sd) ** 2) / 2) * half / sd, 1) @ weights / (2 * np.pi) ** 0.5
    )


def loglik(weights, means, covariances, rows, errors=None, truncation=None):
    result = special.logsumexp(log_densities(weights, means, covariances, rows, errors), axis=1)
    return (result - (np.log(chances(weights, means, covariances, truncation, errors)) if truncation else 0)).sum()


def true_values(weights, means, covariances, rows, errors):
    """The posteriors, and each row's mean and covariance under each component. The rows have no gaps."""
    posteriors = special.softmax(log_densities(weights, means, covariances, rows, errors), axis=1)
    gains = np.linalg.solve(covariances + as_matrices(errors, *rows.shape)[:, None], covariances).mT
    return posteriors, means + (gains @ (rows[:, None] - means)[..., None])[..., 0], covariances - gains @ covariances


def step(weights, means, covariances, rows, errors):
    """Bovy, Hogg and Roweis's."""
    posteriors, centres, spreads = true_values(weights, means, covariances, rows, errors)
    shares = posteriors / posteriors.sum(axis=0)
    means = np.einsum("nk,nki->ki", shares, centres)
    scatters = spreads + (centres - means)[..., None] * (centres - means)[..., None, :]
    return posteriors.mean(axis=0), means, np.einsum("nk,nkij->kij", shares, scatters)


def optimum(objective, mixture, family="full"):
    """The greatest value of objective(weights, means, covariances) that BFGS reaches from a mixture."""
    k, d = mixture.means.shape
    free = np.eye(d, dtype=bool) if family == "diag" else np.tri(d, dtype=bool)
    roots = np.linalg.cholesky(mixture.covariances)[: 1 if family == "tied" else k]

    def cost(point):
        factors = np.zeros_like(roots)
        factors[:, free] = point[k + k * d :].reshape(len(roots), -1)
        covariances = np.broadcast_to(factors @ factors.mT, (k, d, d))
        return -objective(special.softmax(point[:k]), point[k : k + k * d].reshape(k, d), covariances)

    start = np.concatenate([np.log(mixture.weights), mixture.means, roots[:, free]], axis=None)
    with np.errstate(all="ignore"):
        return -optimize.minimize(cost, start, method="BFGS", options={"gtol": 1e-3}).fun
