"""Components of Student's t, against SciPy's densities and a naive EM."""

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import gaussmix as gm

TRUTH = naive.random_mixture(1, 3, 3, spread=6)
DF = np.array([3.0, 6, 15])
ROWS, CLASSES = naive.heavy_tailed(1, TRUTH, 900, DF)
GAPPY = naive.with_gaps(1, ROWS, 0.2)
MIXTURE = gm.Mixture(TRUTH.weights, TRUTH.means, scales=TRUTH.covariances, df=DF)


def loglik(rows, mixture, weights=1, **changed):
    parts = {name: getattr(mixture, name) for name in ("weights", "means", "scales", "df")} | changed
    return np.sum(weights * logsumexp(naive.student_log_joint(rows, **parts), axis=1))


@pytest.mark.parametrize("df", [0.5, 1, 4.5, 33, 2000])
@pytest.mark.parametrize("form", naive.FORMS)
@pytest.mark.parametrize("rows", [ROWS, GAPPY, ROWS * 1e30], ids=["complete", "gaps", "far"])
def test_densities_and_posteriors_are_scipys(rows, form, df):
    weights, means, scales = naive.random_mixture(2, 3, 3, form=form)
    joint = naive.student_log_joint(rows, weights, means, scales, df * DF / 3)
    mixture = gm.Mixture(weights, means, scales=scales, df=df * DF / 3)
    assert_allclose(mixture.logpdf(rows), logsumexp(joint, axis=1), rtol=1e-10)
    assert_allclose(mixture.posterior(rows), np.exp(joint - logsumexp(joint, axis=1, keepdims=True)), atol=1e-9)


@pytest.mark.parametrize("form", naive.FORMS)
def test_steps_are_the_textbooks(form):
    expected = TRUTH.weights, TRUTH.means, naive.in_form(TRUTH.covariances, TRUTH.weights, form), DF
    start = gm.Mixture(*expected[:2], scales=expected[2], df=DF)
    fit = gm.fit(ROWS, start=start, covariance=form, distribution="t", steps=4)
    for _ in range(4):
        expected = naive.student_step(ROWS, *expected, form)
    for name, values in zip(("weights", "means", "scales", "df"), expected, strict=True):
        assert_allclose(getattr(fit.mixture, name), values, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("df", [None, "equal", 49])
@pytest.mark.parametrize("rows", [ROWS, GAPPY], ids=["complete", "gaps"])
def test_the_fit_is_a_maximum(rows, df):
    fit = gm.fit(rows, 3, distribution="t", df=df)
    mixture = fit.mixture
    assert fit.converged
    assert fit.n_iter < 60  # EM's own step for the degrees of freedom would take hundreds
    assert fit.loglik == pytest.approx(loglik(rows, mixture), abs=1e-6)
    assert fit.n_params == 29 + {None: 3, "equal": 1, 49: 0}[df]
    assert len(set(mixture.df)) == (3 if df is None else 1)
    assert df != 49 or (mixture.df == 49).all()
    random = np.random.default_rng(0)
    for sign in (-1e-3, 1e-3):
        assert loglik(rows, mixture, means=mixture.means + sign * random.normal(size=(3, 3))) < fit.loglik
        assert loglik(rows, mixture, scales=mixture.scales * (1 + sign)) < fit.loglik
        if df != 49:
            assert loglik(rows, mixture, df=np.minimum(mixture.df * (1 + 10 * sign), 1e6)) < fit.loglik + 1e-6
    naive.assert_never_falls(fit)


@pytest.mark.parametrize("family", naive.FAMILIES)
def test_every_family_holds_for_the_scales(family):
    fit = gm.fit(ROWS, 3, covariance=family, distribution="t")
    naive.assert_in_family(fit.mixture.scales, family)
    assert fit.converged
    assert fit.loglik == pytest.approx(loglik(ROWS, fit.mixture), abs=1e-6)
    assert fit.loglik > gm.fit(ROWS, 3, covariance=family).loglik + 30


@pytest.mark.parametrize("df", [1, 3, 8])
def test_the_degrees_of_freedom_are_recovered(df):
    values = np.random.default_rng(df).standard_t(df, 40_000)
    assert gm.fit(values, 1, distribution="t").mixture.df[0] == pytest.approx(df, rel=0.12)


def test_light_tails_lose_nothing_against_the_normal():
    rows = np.random.default_rng(0).uniform(size=(3000, 2))
    assert gm.fit(rows, 1, distribution="t").loglik == pytest.approx(gm.fit(rows, 1).loglik, abs=0.01)


def test_weights_are_repeated_rows_and_labels_hold():
    counts = np.random.default_rng(0).integers(4, size=len(ROWS))
    weighted = gm.fit(GAPPY, start=MIXTURE, distribution="t", sample_weight=counts)
    repeated = gm.fit(GAPPY.repeat(counts, axis=0), start=MIXTURE, distribution="t")
    assert_allclose(weighted.mixture.df, repeated.mixture.df, rtol=1e-3)
    known = gm.fit(ROWS, 3, labels=CLASSES, distribution="t").mixture
    alone = gm.fit(ROWS[CLASSES == 0], 1, distribution="t").mixture
    assert_allclose(known.scales[0], alone.scales[0], atol=1e-4)


def test_covariances_are_those_of_the_samples():
    mixture = gm.Mixture(TRUTH.weights, TRUTH.means, TRUTH.covariances, df=[8, 12, 30])
    rows, labels = mixture.sample(300_000, seed=0)
    assert_allclose(mixture.covariances, TRUTH.covariances)
    assert_allclose(np.cov(rows[labels == 0].T), TRUTH.covariances[0], atol=0.03)
    assert_allclose(np.cov(rows.T), mixture.covariance, atol=0.1)
    assert np.isinf(gm.Mixture(means=[0], scales=1, df=2).sds).all()
    assert mixture.outliers(rows).mean() == pytest.approx(0.01, rel=0.15)


def test_a_conditional_is_the_joint_over_the_marginal():
    rows = np.column_stack([np.full(50, 2.0), ROWS[:50, 1:]])
    expected = MIXTURE.logpdf(rows) - MIXTURE.marginal(0).logpdf(rows[:, 0])
    assert_allclose(MIXTURE.condition({0: 2.0}).logpdf(rows[:, 1:]), expected)
    assert_allclose(MIXTURE.impute([[2.0, np.nan, np.nan]])[0, 1:], MIXTURE.condition({0: 2.0}).mean)


def test_one_dimension():
    mixture, values = gm.Mixture([0.3, 0.7], [0, 5], scales=[1, 4], df=[1, 9]), np.linspace(-30, 30, 41)
    assert_allclose(mixture.cdf(values), 0.3 * stats.t(1).cdf(values) + 0.7 * stats.t(9, 5, 2).cdf(values))
    shares = np.array([1e-12, 1e-4, 0.3, 0.9, 1 - 1e-6])
    assert_allclose(mixture.cdf(mixture.ppf(shares)), shares, rtol=1e-8)
    (cut,) = mixture.thresholds()
    assert_allclose(mixture.posterior([cut]), [[0.5, 0.5]])
    assert mixture.classify([cut - 1e-6, 1e9]).tolist() == [0, 1]  # though the far tail is the first's


def test_select_tells_heavy_tails_from_more_groups():
    assert gm.select(ROWS, range(1, 7), "full").best.k > 3
    choice = gm.select(ROWS, range(1, 7), "full", distribution=["normal", "t"])
    assert (choice.best.k, choice.best.mixture.distribution) == (3, "t")
    assert choice.fits["VVV", 3, "t", None] is choice.best
    assert set(choice.table["distribution"]) == {"normal", "t"}


@pytest.mark.parametrize("parametric", [False, True])
def test_bootstrap_covers_the_truth(parametric):
    values = np.random.default_rng(3).standard_t(4, 1000) + np.repeat([0, 7], 500)
    fit = gm.fit(values, 2, distribution="t", df="equal")
    errors = gm.bootstrap(fit, values, 99, parametric=parametric)
    bounds = errors.interval(0.99)
    assert bounds.lower.df[0] < 4 < bounds.upper.df[0] < 10
    assert bounds.lower.thresholds[0] < 3.5 < bounds.upper.thresholds[0]
    assert "df" in errors.table["parameter"]


def test_the_ratio_test_does_not_take_a_tail_for_a_group():
    values = np.random.default_rng(0).standard_t(3, 400)
    assert gm.likelihood_ratio_test(values, 1, 39).p_value < 0.05
    assert gm.likelihood_ratio_test(values, 1, 39, distribution="t").p_value > 0.05


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"df": 4}, "distribution='t'"),
        ({"distribution": "cauchy"}, "normal or t"),
        ({"distribution": "t", "df": 0}, "df must be"),
        ({"distribution": "t", "df": "same"}, "df must be"),
        ({"distribution": ["normal", "t"]}, "gm.select"),
        ({"distribution": "t", "data": gm.Intervals([0, 1, 2], [1, 2, 3], [5, 9, 4])}, "exact values"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(gm.GaussmixError, match=cause):
        gm.fit(**{"data": ROWS, "k": 1} | options)
