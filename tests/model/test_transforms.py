"""A transform is part of the model, and everything but the means and covariances is in the user's units."""

import naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import gaussmix as gm

LOGS, CLASSES = naive.groups(0, [300, 500], [1.0, 4.0], [0.6, 0.5])
VALUES = {
    "log": np.exp(LOGS),
    "logit": special.expit(LOGS - 3),
    "asinh": 50 * np.sinh(LOGS - 1),
    "power": special.inv_boxcox(LOGS + 2, 0.4),
}
FRAME = pd.DataFrame({"a": VALUES["log"], "b": LOGS + np.random.default_rng(1).normal(size=800), "c": VALUES["power"]})


@pytest.fixture(scope="module", params=VALUES)
def case(request):
    return VALUES[request.param], gm.fit(VALUES[request.param], 2, transform=request.param)


def test_logs_give_the_fit_of_the_logs_with_the_jacobian():
    counts = np.random.default_rng(0).integers(3, size=800)
    fit, plain = (gm.fit(x, 2, transform=t, sample_weight=counts) for x, t in [(VALUES["log"], "log"), (LOGS, None)])
    naive.assert_close(fit.mixture, plain.mixture, 1e-5)
    assert fit.loglik == pytest.approx(plain.loglik - counts @ LOGS)
    assert (fit.trace[-1], fit.n_params) == (pytest.approx(fit.loglik), plain.n_params)
    assert_allclose(fit.mixture.medians, np.exp(plain.mixture.means), rtol=1e-5)
    assert "transformed scale (log)" in repr(fit)


def test_the_density_is_one_in_the_users_units(case):
    values, fit = case
    mixture, (low, high) = fit.mixture, np.quantile(values, [0.1, 0.8])
    assert fit.loglik == pytest.approx(mixture.logpdf(values).sum())
    assert integrate.quad(lambda x: mixture.pdf(x)[0], low, high)[0] == pytest.approx(np.ptp(mixture.cdf([low, high])))
    assert_allclose(mixture.ppf(mixture.cdf(values)), values, rtol=1e-6)
    assert_allclose(mixture.posterior(mixture.thresholds()), [[0.5, 0.5]])
    assert gm.confusion(CLASSES, mixture.classify(values)).ari > 0.95


def test_samples_and_moments_are_in_the_users_units(case):
    mixture = case[1].mixture
    drawn = mixture.sample(200_000, seed=0)[0][:, 0]
    assert stats.kstest(drawn, mixture.cdf).pvalue > 0.001
    assert_allclose([mixture.mean[0], mixture.covariance[0, 0]], [drawn.mean(), drawn.var()], rtol=0.02)
    assert mixture.outliers(drawn, 0.95).mean() == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize("parametric", [False, True])
def test_bootstrap_intervals_are_in_the_users_units(case, parametric):
    values, fit = case
    errors = gm.bootstrap(fit, values, 49, parametric=parametric)
    bounds = errors.interval()
    assert bounds.lower.thresholds < fit.mixture.thresholds() < bounds.upper.thresholds
    assert (bounds.lower.medians < fit.mixture.medians).all()
    assert (fit.mixture.medians < bounds.upper.medians).all()


def test_a_fit_is_its_own_start(case):
    values, fit = case
    again = gm.fit(values, start=fit, transform=fit.mixture.transform.names[0])
    assert again.loglik == pytest.approx(fit.loglik, abs=1e-4)
    for start in (np.quantile(values, [0.2, 0.8]), gm.fit(values, 2)):
        assert gm.fit(values, start=start, transform=fit.mixture.transform.names[0]).loglik > fit.loglik - 0.01


def test_the_lognormal_has_its_known_covariance():
    covariance = np.array([[1.0, -0.6], [-0.6, 2]])
    mixture = gm.Mixture(means=[[0, 1]], covariances=covariance, transform="log")
    mean = np.exp([0.5, 2])
    assert_allclose(mixture.mean, mean)
    assert_allclose(mixture.covariance, np.outer(mean, mean) * np.expm1(covariance))


@pytest.mark.parametrize("seed", range(3))
def test_one_components_power_is_box_and_coxs(seed):
    values = np.random.default_rng(seed).gamma(1 + seed, 10.0**seed, 200)
    fit, (moved, power) = gm.fit(values, 1, transform="power"), stats.boxcox(values)
    expected = stats.norm(moved.mean(), moved.std()).logpdf(moved).sum() + (power - 1) * np.log(values).sum()
    assert (fit.mixture.transform.powers[0], fit.loglik) == pytest.approx((power, expected), abs=1e-3)
    assert fit.n_params == 3


@pytest.mark.parametrize("options", [{}, {"distribution": "t", "df": 30}, {"covariance": "tied"}])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_powers_are_the_joint_maximum(options, gaps):
    random = np.random.default_rng(0)
    rows = naive.groups(0, [800, 1200], [[2, 6], [7, 3]], 1.0)[0]
    rows = naive.with_gaps(0, special.inv_boxcox(rows, [0.5, -0.05]), gaps)
    fit = gm.fit(rows, 2, transform="power", **options)
    transform = fit.mixture.transform
    assert_allclose(transform.powers, [0.5, -0.05], atol=0.1)
    for _ in range(4):
        other = transform._replace(powers=transform.powers + random.normal(0, 0.01, 2))
        assert gm.fit(other.forward(rows), 2, **options).loglik + np.nansum(other.log_slopes(rows)) < fit.loglik
    assert fit.loglik > max(gm.fit(rows, 2, transform=other, **options).loglik for other in (None, "log"))


def test_powers_on_more_rows_than_the_search_sees():
    values = special.inv_boxcox(naive.groups(0, [20_000, 20_000], [4.0, 7.0], 0.7)[0], 0.3)
    fit = gm.fit(values, 2, transform="power")
    assert (fit.n, fit.loglik) == (40_000, pytest.approx(fit.mixture.logpdf(values).sum()))
    assert fit.mixture.transform.powers[0] == pytest.approx(0.3, abs=0.04)


def test_some_columns_with_gaps():
    rows = pd.DataFrame(naive.with_gaps(0, FRAME.to_numpy(), 0.1), columns=FRAME.columns).assign(same=3.0)
    mixture = gm.fit(rows, 2, transform={"a": "log", "same": "log"}).mixture
    plain = gm.fit(logs := rows.assign(a=np.log(rows["a"])), 2).mixture
    assert_allclose(mixture.logpdf(rows), plain.logpdf(logs) - logs["a"].fillna(0), atol=1e-4)
    assert_allclose(mixture.impute(rows)[:, 0], np.exp(plain.impute(logs)[:, 0]), rtol=1e-4)
    assert_allclose(mixture.condition({"a": np.e}).weights, plain.condition({"a": 1}).weights, atol=1e-5)
    assert_allclose(mixture.marginal("a").ppf(0.3), np.exp(plain.marginal("a").ppf(0.3)), rtol=1e-4)
    assert mixture.marginal("b").transform is None


@pytest.mark.parametrize("transform", ["log", "power"])
def test_intervals_keep_their_probabilities(transform):
    values = VALUES["log"]
    censored = gm.Intervals(np.where(values < 3, -np.inf, values), np.maximum(values, 3))
    fit = gm.fit(censored, 2, transform=transform)
    expected = fit.mixture.logpdf(values[values >= 3]).sum() + (values < 3).sum() * np.log(fit.mixture.cdf(3))
    assert fit.loglik == pytest.approx(expected)
    assert fit.mixture.weights[0] == pytest.approx(3 / 8, abs=0.01)


@pytest.mark.parametrize(("data", "best", "k"), [(VALUES["log"], "log", 2), (LOGS + 10, None, 2), (LOGS - 2, None, 2)])
def test_select_compares_transforms(data, best, k):
    choice = gm.select(data, range(1, 5), transform=[None, "log", "power"])
    assert (choice.table[0]["transform"], choice.best.k) == (best, k)
    assert (data > 0).all() or "above 0" in choice.rejected["V", 2, "normal", "log"]


@pytest.mark.parametrize("constant", [0, 1e-3, 1000])
def test_a_constant_column_plays_no_part_in_the_choice(constant):
    values = naive.groups(0, [300, 300], [10.0, 15.0], 1)[0].reshape(-1, 1)
    plain, padded = (
        gm.select(rows, 2, covariance="full", transform=[None, "log", "power"]).best
        for rows in (values, np.c_[values, np.full(600, constant)])
    )
    assert (padded.mixture.transform, padded.bic) == (None, pytest.approx(plain.bic))


def test_a_copy_adds_nothing_to_the_likelihood_and_fills_gaps():
    rows = FRAME.to_numpy()[:, ::2]
    copied = np.c_[rows, 1000 * rows[:, 0]]
    copied[::7, 0] = np.nan
    fit = gm.fit(copied, 2, transform="log")
    assert fit.loglik == pytest.approx(gm.fit(rows, 2, transform="log").loglik)
    assert fit.loglik == pytest.approx(fit.mixture.logpdf(copied).sum())


@pytest.mark.parametrize("transform", ["log", "asinh", "power", {"a": "log"}])
def test_a_total_that_the_transform_would_bend_is_refused(transform):
    with pytest.raises(gm.GaussmixError, match=r"total.* follow from .*'a'.*'c'.*bend"):
        gm.fit(FRAME[["a", "c"]].assign(total=FRAME["a"] + FRAME["c"]), 2, transform=transform)


def test_a_note_tells_of_a_start_that_loses_its_transform():
    assert "add transform" in gm.fit(FRAME, start=gm.fit(FRAME, 2, transform={"a": "log"})).notes[0]


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails_are_not_taken_for_skew(seed):
    assert "skew" not in "".join(gm.fit(np.random.default_rng(seed).standard_t(2, (1000, 3)), 3).notes)


def test_each_column_gets_its_own_transform():
    fits = gm.fit_each(FRAME, 2, transform={"a": "log", "c": "power"})
    assert [fit.mixture.transform and fit.mixture.transform.names for fit in fits] == [("log",), None, ("power",)]
    with pytest.raises(gm.GaussmixError, match="'z'"):
        gm.fit_each(FRAME, 2, transform={"z": "log"})


@pytest.mark.parametrize("seed", range(5))
def test_a_note_tells_skew_from_groups(seed):
    random = np.random.default_rng(seed)
    assert "transform='log'" in " ".join(gm.select(random.lognormal(0, 0.7, 500)).notes)
    assert "transform='asinh'" in " ".join(gm.fit(random.lognormal(0, 1, 500) + random.normal(0, 0.2, 500), 3).notes)
    for means, sds in [([10, 40], [1, 5]), ([100, 104], [1, 3])]:
        assert "transform" not in " ".join(gm.fit(naive.groups(seed, [400, 100], means, sds)[0], 2).notes)


@pytest.mark.parametrize(
    ("transform", "value", "remedy"), [("log", 0, "asinh"), ("power", -2, "asinh"), ("logit", 1, "100")]
)
def test_a_value_outside_the_domain_is_named(transform, value, remedy):
    frame = pd.DataFrame({"p": VALUES["logit"]})
    mixture = gm.fit(frame, 2, transform=transform).mixture
    frame.loc[17, "p"] = value
    for call in (lambda rows: gm.fit(rows, 2, transform=transform), mixture.predict, mixture.impute):
        with pytest.raises(gm.GaussmixError, match=f"Row 17, column 'p' is {value},.*{remedy}"):
            call(frame)
    assert (mixture.pdf(frame)[17], mixture.cdf(frame)[17]) == (0, max(value, 0))
    assert gm.fit(frame, 2, transform=transform, sample_weight=1 * (frame.index != 17)).n == 799


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"transform": "sqrt"}, "Unknown transform"),
        ({"transform": {"z": "log"}}, "'z'"),
        ({"transform": ["log", None]}, "gm.select"),
        ({"transform": {"a": "power"}, "steps": 3}, "steps"),
        ({"transform": {"a": "log"}, "start": [[-1, 0, 0], [1, 0, 0]]}, "original units"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(gm.GaussmixError, match=cause):
        gm.fit(FRAME, 2, **options)


def test_outliers_lie_on_both_sides_of_the_transformed_scale():
    mixture = gm.Mixture(means=[0], sds=1, transform="log")
    assert mixture.outliers([-1, 0.01, 0.2, np.nan, 5, 100]).tolist() == [True, True, False, False, False, True]
