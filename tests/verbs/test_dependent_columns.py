"""A column that was set aside still says what it knows about missing cells."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import gaussmix as gm
from gaussmix.sklearn import GaussianMixture
from gaussmix.sources.files import FileSource
from gaussmix.tables.files import scan

generator = np.random.default_rng(0)
CLASSES = generator.integers(2, size=600)
PARTS = generator.normal(size=(600, 3)) @ [[1, 0.5, 0], [0, 1, 0.3], [0, 0, 2]] + np.outer(CLASSES, [5, 3, 0])
# Coefficients of 1, so that it does not matter in which of the equivalent columns a density is taken.
DESIGN = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1], [0, -1, 0]])
OFFSETS = np.array([0, 0, 0, 0, 10, 7])
WHOLE = PARTS @ DESIGN.T + OFFSETS
GAPPY = np.where(generator.random(WHOLE.shape) < 0.35, np.nan, WHOLE)


def observations(rows):
    """For each pattern of gaps: its rows, a largest set of independent observed columns, and their values."""
    for gaps in np.unique(np.isnan(rows), axis=0):
        columns, chosen = [], (np.isnan(rows) == gaps).all(axis=1)
        for c in np.flatnonzero(~gaps):
            columns += [c] * int(np.linalg.matrix_rank(DESIGN[[*columns, c]]) > len(columns))
        if columns:
            yield chosen, DESIGN[columns], (rows - OFFSETS)[chosen][:, columns]


def joint_log_densities(weights, means, covariances, rows):
    result = np.tile(np.log(weights), (len(rows), 1))
    for chosen, design, values in observations(rows):
        for j, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
            result[chosen, j] += multivariate_normal(design @ mean, design @ covariance @ design.T).logpdf(values)
    return result


def kept(mixture):
    return mixture.weights, mixture.means[:, :3], mixture.covariances[:, :3, :3]


@pytest.mark.parametrize("covariance", ["full", "tied", "diag", "VVE"])
def test_scores_are_those_of_all_that_is_observed(covariance):
    mixture = gm.fit(WHOLE, 2, covariance=covariance).mixture
    joint = joint_log_densities(*kept(mixture), GAPPY)
    posteriors = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    assert_allclose(mixture.logpdf(GAPPY), logsumexp(joint, axis=1), atol=1e-9)
    assert_allclose(mixture.posterior(GAPPY), posteriors, atol=1e-9)
    assert_array_equal(mixture.predict(GAPPY), joint.argmax(axis=1))
    imputed = mixture.impute(GAPPY)
    for chosen, design, values in observations(GAPPY):
        expected = 0
        for share, mean, spread in zip(posteriors[chosen].T, *kept(mixture)[1:], strict=True):
            gain = np.linalg.solve(design @ spread @ design.T, design @ spread)
            expected += share[:, None] * (mean + (values - design @ mean) @ gain)
        assert_allclose(imputed[chosen], expected @ DESIGN.T + OFFSETS, atol=1e-8)


@pytest.mark.parametrize("covariance", ["full", "diag"])
def test_the_fit_maximises_the_likelihood_of_all_that_is_observed(covariance):
    free = np.tril_indices(3) if covariance == "full" else np.diag_indices(3)
    groups = list(observations(GAPPY))

    def cost(parameters):
        root = np.zeros((3, 3))
        root[free] = parameters[3:]
        return -sum(
            multivariate_normal(design @ parameters[:3], design @ root @ root.T @ design.T).logpdf(values).sum()
            for _, design, values in groups
        )

    fit = gm.fit(GAPPY, 1, covariance=covariance)
    _, (mean,), (spread,) = kept(fit.mixture)
    found = np.append(mean, np.linalg.cholesky(spread)[free])
    assert fit.loglik == pytest.approx(-cost(found))
    assert minimize(cost, found, options={"maxiter": 2}).fun == pytest.approx(-fit.loglik, abs=1e-5)


def test_every_source_and_verb_uses_the_relations(tmp_path):
    fit = gm.fit(GAPPY, 2)
    assert fit.loglik == pytest.approx(logsumexp(joint_log_densities(*kept(fit.mixture), GAPPY), axis=1).sum())
    np.save(tmp_path / "rows.npy", GAPPY)
    for other in (
        gm.fit(da.from_array(GAPPY, (150, 6)), 2),
        gm.fit(FileSource(scan(tmp_path / "rows.npy"), 1), 2),
        gm.fit(GAPPY, start=fit),
        gm.select(GAPPY, [1, 2, 3], "full").best,
        gm.fit_each([GAPPY], 2)[0],
        gm.likelihood_ratio_test(GAPPY, 1, 3).alternative,
    ):
        assert other.loglik == pytest.approx(fit.loglik, abs=0.01)
    noisy = gm.fit(GAPPY, 2, noise=True)
    assert noisy.loglik == pytest.approx(noisy.mixture.logpdf(GAPPY).sum())


def test_a_total_alone_still_informs_replicates_and_batches():
    rows = WHOLE[:, [0, 1, 3]].copy()
    rows[60:, :2] = np.nan
    fit = gm.fit(rows, 1)
    for parametric in False, True:
        errors = gm.bootstrap(fit, rows, 200, parametric=parametric)
        assert errors.se.means[0, 2] == pytest.approx(rows[:, 2].std() / 600**0.5, rel=0.2)
    model = GaussianMixture().fit(rows[:60]).partial_fit(rows[60:] + 3)
    assert model.means_[0, 2] == pytest.approx(rows[60:, 2].mean() + 3, abs=0.01)


def test_gaps_that_are_determined_change_nothing_even_on_a_grid():
    ratings = np.round(PARTS[:, :2] / 2)
    whole = np.column_stack([ratings, ratings @ [0.1, 0.7] + 3])
    rows = np.where(generator.integers(4, size=(600, 1)) == np.arange(3), np.nan, whole)
    best, expected = (gm.select(table, range(1, 6), "full").best for table in (rows, whole))
    assert (best.k, best.bic) == pytest.approx((expected.k, expected.bic))


@pytest.mark.parametrize("seed", range(5))
def test_relations_are_found_where_no_row_is_complete(seed):
    random = np.random.default_rng(seed)
    free = random.normal(size=(800, 9)) @ (np.eye(9) + 0.3) * random.lognormal(0, 1, 9)
    whole = np.column_stack([free[:, :3].sum(axis=1), free, 2.54 * free[:, 1] + 1, free[:, 0] - free[:, 5]])
    whole = whole[:, random.permutation(12)]
    rows = np.where(random.random(whole.shape) < 0.2, np.nan, whole)
    rows[np.arange(800), random.integers(12, size=800)] = np.nan
    fit = gm.fit(rows, 1)
    assert fit.notes == gm.fit(whole, 1).notes
    assert len(fit.notes) == 3
    assert fit.mixture.outliers(whole).mean() < 0.03


def test_totals_that_disagree_about_the_missing_cells_make_an_outlier():
    mixture, row = gm.fit(WHOLE, 2).mixture, np.array([np.nan, np.nan, 0, 1, 11, np.nan])
    assert_array_equal(mixture.outliers([row, row + np.array([0, 0, 0, 0, 0.1, 0])]), [False, True])


def test_a_relation_that_holds_only_in_the_complete_rows_is_not_one():
    rows = np.column_stack([PARTS, PARTS[:, 0]])
    rows[300:, 2], rows[300:, 3] = np.nan, generator.normal(size=300)
    assert not any("Set aside" in note for note in gm.fit(rows, 1).notes)
