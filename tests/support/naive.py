"""Slow, obvious NumPy versions of what the library computes, and generators of data to try them on."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import digamma, logsumexp
from scipy.stats import multivariate_t

FAMILIES = ["EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"]
FORMS = ["full", "tied", "diag", "spherical"]


class Parameters(NamedTuple):
    """Has the attributes of a `Mixture`, and unpacks into one."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray


def as_rows(data):
    return np.asarray(data, np.float64).reshape(len(data), -1)


def log_normal(rows, mean, covariance):
    factor = np.linalg.cholesky(covariance)
    whitened = np.linalg.solve(factor, (rows - mean).T)
    return -(whitened**2).sum(axis=0) / 2 - np.log(factor.diagonal()).sum() - len(mean) * np.log(2 * np.pi) / 2


def log_joint(data, mixture):
    """Log weight plus log density of each row's observed cells, (n, k)."""
    rows = as_rows(data)
    joint = np.zeros((len(rows), len(mixture.weights)))
    observed = ~np.isnan(rows)
    for seen in observed[:1] if observed.all() else np.unique(observed, axis=0):
        alike = (observed == seen).all(axis=1)
        for j, (mean, covariance) in enumerate(zip(mixture.means, mixture.covariances, strict=True)):
            joint[alike, j] = log_normal(rows[alike][:, seen], mean[seen], covariance[np.ix_(seen, seen)])
    return joint + np.log(mixture.weights)


def logpdf(data, mixture):
    return logsumexp(log_joint(data, mixture), axis=1)


def loglik(data, mixture):
    return logpdf(data, mixture).sum()


def posterior(data, mixture):
    joint = log_joint(data, mixture)
    return np.exp(joint - logsumexp(joint, axis=1, keepdims=True))


def in_form(covariances, weights, form):
    identity = np.eye(covariances.shape[1])
    return {
        "full": covariances,
        "tied": np.broadcast_to(np.tensordot(weights, covariances, 1), covariances.shape),
        "diag": covariances * identity,
        "spherical": covariances.diagonal(axis1=1, axis2=2).mean(axis=1)[:, None, None] * identity,
    }[form]


def maximise(data, shares, form="full"):
    rows, counts = as_rows(data), shares.sum(axis=0)
    means = shares.T @ rows / counts[:, None]
    scatters = np.array([(rows - mean).T * share @ (rows - mean) for mean, share in zip(means, shares.T, strict=True)])
    weights = counts / counts.sum()
    return Parameters(weights, means, in_form(scatters / counts[:, None, None], weights, form))


def em(data, start, steps, form="full"):
    """The parameters after some textbook steps, and the log-likelihood at the start and after each."""
    trace = [loglik(data, start)]
    for _ in range(steps):
        start = maximise(data, posterior(data, start), form)
        trace.append(loglik(data, start))
    return start, np.array(trace)


def maximum(function, guess):
    """The highest value near a guess and where it lies, by direct optimisation."""
    result = minimize(lambda point: -function(point), guess, method="BFGS", options={"gtol": 1e-4})
    return -result.fun, result.x


def random_mixture(seed, k, d, spread=3.0, form="full"):
    """Tilted components of unequal size, whose means lie about `spread` sds from the origin."""
    generator = np.random.default_rng(seed)
    weights = generator.dirichlet(np.full(k, 20.0))
    shapes = np.eye(d) * generator.uniform(0.6, 1.2, (k, 1, d)) + generator.normal(0, 0.25 / d**0.5, (k, d, d))
    covariances = in_form(shapes @ shapes.transpose(0, 2, 1), weights, form)
    return Parameters(weights, generator.normal(0, spread / d**0.5, (k, d)), covariances)


def draw(seed, mixture, n):
    """Rows, and the component that each came from."""
    generator = np.random.default_rng([seed, n])
    labels = generator.choice(len(mixture.weights), n, p=mixture.weights)
    rows = generator.normal(size=(n, mixture.means.shape[1]))
    for j, (mean, covariance) in enumerate(zip(mixture.means, mixture.covariances, strict=True)):
        rows[labels == j] = mean + rows[labels == j] @ np.linalg.cholesky(covariance).T
    return rows, labels


def groups(seed, sizes, means, sds=1.0):
    """Upright groups of exact sizes, one after the other, and their labels. Flat means give flat values."""
    labels, means = np.repeat(np.arange(len(sizes)), sizes), np.asarray(means, np.float64)
    spreads = np.broadcast_to(sds, means.shape)
    return np.random.default_rng(seed).normal(means[labels], spreads[labels]), labels


def with_gaps(seed, rows, share):
    """A copy with about this share of its cells missing, and no row wholly so."""
    generator = np.random.default_rng([seed, 1])
    gaps = generator.random(rows.shape) < share
    gaps[np.arange(len(rows)), generator.integers(rows.shape[1], size=len(rows))] = False
    return np.where(gaps, np.nan, rows)


def assert_close(got, expected, tolerance):
    """Two mixtures agree, in units of the second one's sds."""
    sds = np.sqrt(np.diagonal(expected.covariances, axis1=1, axis2=2))
    np.testing.assert_allclose(got.weights, expected.weights, rtol=0, atol=tolerance)
    np.testing.assert_allclose((got.means - expected.means) / sds, 0, atol=tolerance)
    scaled = (got.covariances - expected.covariances) / sds[:, :, None] / sds[:, None, :]
    np.testing.assert_allclose(scaled, 0, atol=tolerance)


def assert_never_falls(fit):
    falls = np.diff(fit.trace) < -1e-10 * (np.abs(fit.trace[1:]) + fit.n)
    assert falls.sum() <= fit.restarts, f"the trace falls by {-np.diff(fit.trace).min():.3g}"


def assert_in_family(covariances, code):
    """Volume, shape and orientation are Equal, Variable or the Identity, as the code says."""
    volume, shape, orientation = code.ljust(3, "I")
    d = covariances.shape[1]
    volumes = np.exp(np.linalg.slogdet(covariances)[1] / d)
    shapes = covariances / volumes[:, None, None]
    if volume == "E":
        np.testing.assert_allclose(volumes, volumes[0], rtol=1e-7)
    if shape == "I":
        np.testing.assert_allclose(shapes - np.eye(d), 0, atol=1e-10)
    if shape == "E" and orientation == "V":
        spectra = np.linalg.eigvalsh(shapes)
        np.testing.assert_allclose(spectra / spectra[0], 1, rtol=1e-7)
    if shape == "E" and orientation != "V":
        np.testing.assert_allclose(np.linalg.solve(shapes[0], shapes) - np.eye(d), 0, atol=1e-6)
    if orientation == "I":
        assert not (covariances * (1 - np.eye(d))).any()
    if orientation == "E":
        axes = np.linalg.eigh(shapes.sum(axis=0))[1]
        turned = axes.T @ shapes @ axes
        sds = np.sqrt(turned.diagonal(axis1=1, axis2=2))
        np.testing.assert_allclose(turned / sds[:, :, None] / sds[:, None, :] - np.eye(d), 0, atol=1e-6)


def student_log_joint(data, weights, means, scales, df):
    """As `log_joint`, by SciPy's density."""
    rows = as_rows(data)
    joint = np.zeros((len(rows), len(weights)))
    observed = ~np.isnan(rows)
    for seen in np.unique(observed, axis=0):
        alike = (observed == seen).all(axis=1)
        for j, (mean, scale) in enumerate(zip(means, scales, strict=True)):
            joint[alike, j] = multivariate_t(mean[seen], scale[np.ix_(seen, seen)], df[j]).logpdf(rows[alike][:, seen])
    return joint + np.log(weights)


def student_step(rows, weights, means, scales, df, form="full"):
    """One textbook step on complete rows (Peel and McLachlan, 2000)."""
    joint, d = student_log_joint(rows, weights, means, scales, df), rows.shape[1]
    shares = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    offsets = rows[:, None] - means
    precisions = (df + d) / (df + np.einsum("nja,jab,njb->nj", offsets, np.linalg.inv(scales), offsets))
    counts, (_, means, scatters) = shares.sum(axis=0), maximise(rows, shares * precisions)
    scatters = scatters * ((shares * precisions).sum(axis=0) / counts)[:, None, None]
    constants = 1 + (shares * (np.log(precisions) - precisions)).sum(axis=0) / counts
    constants += digamma((df + d) / 2) - np.log((df + d) / 2)
    df = [brentq(lambda v, c=c: np.log(v / 2) - digamma(v / 2) + c, 0.01, 1e6, xtol=1e-13) for c in constants]
    return counts / len(rows), means, in_form(scatters, counts / len(rows), form), np.array(df)


def heavy_tailed(seed, mixture, n, df):
    rows, labels = draw(seed, mixture, n)
    df = np.broadcast_to(df, len(mixture.weights))[labels]
    stretches = np.sqrt(df / np.random.default_rng([seed, 2]).chisquare(df))
    return mixture.means[labels] + (rows - mixture.means[labels]) * stretches[:, None], labels


def low_rank_mixture(seed, k, d, rank, spread=1.0):
    generator = np.random.default_rng(seed)
    loadings = generator.normal(size=(k, d, rank))
    return Parameters(np.full(k, 1 / k), generator.normal(0, spread, (k, d)), loadings @ loadings.mT + np.eye(d))


def as_low_rank(mixture, rank):
    """The most likely covariances of this rank with one noise variance (Tipping and Bishop, 1999)."""
    spectra, axes = np.linalg.eigh(mixture.covariances)
    spectra[:, :-rank] = mixture.weights @ spectra[:, :-rank].mean(axis=1)
    return mixture._replace(covariances=axes * spectra[:, None] @ axes.mT)
