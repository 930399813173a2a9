"""Variational EM for full covariances, term by term as in Bishop (2006, 10.2) and Blei and Jordan (2006)."""

import numpy as np
from scipy import special, stats


def expected_log_weights(model):
    """And the divergence of the weights' posterior from their prior."""
    prior = model.weight_concentration_prior_
    if model.weight_concentration_prior_type == "dirichlet_distribution":
        alpha = model.weight_concentration_
        logs = special.digamma(alpha) - special.digamma(alpha.sum())
        log_prior = special.gammaln(len(alpha) * prior) - len(alpha) * special.gammaln(prior) + (prior - 1) * logs.sum()
        return logs, -stats.dirichlet(alpha).entropy() - log_prior
    a, b = model.weight_concentration_
    broken, left = special.digamma([a, b]) - special.digamma(a + b)
    log_prior = (np.log(prior) + (prior - 1) * left).sum()
    return broken + left.cumsum() - left, -stats.beta(a, b).entropy().sum() - log_prior


def expected_log_determinant(dof, precision):
    d = len(precision)
    return special.digamma((dof - np.arange(d)) / 2).sum() + np.linalg.slogdet(2 * precision / dof)[1]


def expected_log_densities(model, rows):
    """(10.46). A row's gaps are integrated out."""
    logs, d = expected_log_weights(model)[0], rows.shape[1]
    result = np.empty((len(rows), len(logs)))
    for j, (mean, covariance) in enumerate(zip(model.means_, model.covariances_, strict=True)):
        doubt = expected_log_determinant(model.degrees_of_freedom_[j], model.precisions_[j])
        doubt += np.linalg.slogdet(covariance)[1] - d / model.mean_precision_[j]
        for seen in np.unique(~np.isnan(rows), axis=0):
            alike = (~np.isnan(rows) == seen).all(axis=1)
            normal = stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)])
            result[alike, j] = logs[j] + doubt / 2 + normal.logpdf(rows[alike][:, seen])
    return result


def evidence_bound(model, rows):
    """The whole bound, with all its constants, at the best posteriors of the rows."""
    d, beta0, nu0, scale0 = (
        rows.shape[1],
        model.mean_precision_prior_,
        model.degrees_of_freedom_prior_,
        model.covariance_prior_,
    )
    bound = special.logsumexp(expected_log_densities(model, rows), axis=1).sum() - expected_log_weights(model)[1]
    for mean, precision, beta, nu in zip(
        model.means_, model.precisions_, model.mean_precision_, model.degrees_of_freedom_, strict=True
    ):
        offset = mean - model.mean_prior_
        bound -= (d * (beta0 / beta - 1 + np.log(beta / beta0)) + beta0 * offset @ precision @ offset) / 2
        bound += stats.wishart(nu, precision / nu).entropy() - np.trace(scale0 @ precision) / 2
        bound += (nu0 - d - 1) / 2 * expected_log_determinant(nu, precision)
        bound += nu0 / 2 * np.linalg.slogdet(scale0 / 2)[1] - special.multigammaln(nu0 / 2, d)
    return bound
