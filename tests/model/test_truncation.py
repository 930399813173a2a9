"""Truncation: against direct optimisation and known truths."""

import naive
import naive_recording as slow
import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import gaussmix as gm

TRUTH = gm.Mixture([0.4, 0.6], [[0, 0], [3, 1]], [[[1, 0.5], [0.5, 0.8]], [[0.5, -0.2], [-0.2, 0.6]]])
ONE, TWO = {0: (-0.3, 3.8)}, {0: (-0.3, 3.8), 1: (-0.5, np.inf)}


def recorded(n, bounds, noisy=False, truth=TRUTH, seed=0):
    random = np.random.default_rng(seed)
    errors = random.uniform(0.1, 0.7, (5 * n, truth.d))
    rows = truth.sample(5 * n, seed)[0] + noisy * errors * random.normal(size=errors.shape)
    inside = np.all([(lower < rows[:, c]) & (rows[:, c] < upper) for c, (lower, upper) in bounds.items()], axis=0)
    return rows[inside][:n], errors[inside][:n] if noisy else None


def parts(mixture):
    return mixture.weights, mixture.means, mixture.covariances


def chance(mixture, bounds):
    row = np.zeros((1, mixture.d))
    row[0, list(bounds)] = [lower for lower, _ in bounds.values()]
    return np.exp(mixture.logpdf(row) - mixture.logpdf(row, truncation=bounds))[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("bounds", [(-0.5, np.inf), (1, np.inf), (-np.inf, 0), (-1, 1.5)])
def test_one_cut_normal_is_one_component_at_the_exact_optimum(bounds, seed):
    rows = stats.truncnorm(*bounds).rvs(2000, random_state=seed)
    best = gm.select(rows, range(1, 5), truncation=bounds).best
    direct = slow.optimum(lambda *at: slow.loglik(*at, rows[:, None], None, {0: bounds}), gm.Mixture([1], [0], sds=1))
    assert (best.k, best.converged, best.truncation) == (1, True, bounds)
    assert best.loglik == pytest.approx(direct, abs=1e-6)


def test_a_cut_at_four_sds_takes_few_steps():
    rows = stats.truncnorm(4, np.inf).ppf((np.arange(20_000) + 0.5) / 20_000)
    fit = gm.fit(rows, 1, truncation=(4, None))
    assert (fit.mixture.means[0, 0], fit.mixture.sds[0, 0]) == pytest.approx((0, 1), abs=0.1)
    assert fit.n_iter < 100
    assert "extrapolated" in fit.notes[-1]


def test_a_likelihood_without_a_maximum_still_converges_and_says_so():
    fit = gm.fit(np.random.default_rng(0).gamma(0.8, size=500), 1, truncation=(0, None))
    assert fit.converged
    assert 1e-9 < 1 - fit.mixture.cdf(0) < 1e-6
    assert "extrapolated" in fit.notes[-1]


@pytest.mark.parametrize(("bounds", "noisy"), [(ONE, False), (TWO, False), (ONE, True)])
@pytest.mark.parametrize("family", ["full", "diag", "tied"])
def test_direct_optimisation_gains_nothing(family, bounds, noisy):
    rows, errors = recorded(300, bounds, noisy)
    if bounds is ONE:
        rows[::9, 1] = np.nan
    fit = gm.fit(rows, start=TRUTH, covariance=family, errors=errors, truncation=bounds)
    assert fit.converged
    assert fit.loglik == pytest.approx(
        slow.optimum(lambda *at: slow.loglik(*at, rows, errors, bounds), fit.mixture, family), abs=1e-5
    )
    assert fit.mixture.logpdf(rows, errors=errors, truncation=bounds).sum() == pytest.approx(fit.loglik)


def test_two_bounded_columns_with_errors_are_at_their_optimum():
    truth = gm.Mixture([1], [[0, 0]], [[1, 0.5], [0.5, 0.8]])
    rows, errors = recorded(80, TWO, True, truth)
    fit = gm.fit(rows, 1, errors=errors, truncation=TWO)
    assert fit.loglik == pytest.approx(
        slow.optimum(lambda *at: slow.loglik(*at, rows, errors, TWO), fit.mixture), abs=1e-5
    )


@pytest.mark.parametrize("code", naive.FAMILIES)
def test_every_family_rises_by_plain_steps_and_ends_where_they_stand_still(code):
    options = {"data": recorded(500, ONE)[0], "covariance": code, "truncation": ONE}
    assert (np.diff(gm.fit(start=TRUTH, steps=10, **options).trace[1:]) > 0).all()
    fit = gm.fit(start=TRUTH, **options)
    assert gm.fit(start=fit, steps=3, **options).loglik == pytest.approx(fit.loglik, abs=1e-6)


@pytest.mark.parametrize(("bounds", "noisy"), [(TWO, False), (ONE, True)])
def test_the_search_finds_the_population(bounds, noisy):
    rows, errors = recorded(6000, bounds, noisy)
    fit = gm.fit(rows, 2, errors=errors, truncation=bounds, effort=0.2)
    for ours, theirs in zip(parts(fit.mixture), parts(TRUTH), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.25)
    np.testing.assert_allclose(fit.recorded_weights, fit.posterior(rows, errors=errors).mean(axis=0), atol=0.005)


@pytest.mark.parametrize(
    ("d", "correlation", "tol"), [(2, 0.3, 1e-10), (2, 0.9999, 1e-8), (3, 0.6, 1e-7), (4, 0.6, 1e-4), (6, 0.6, 1e-3)]
)
def test_the_mass_of_a_box_is_that_of_a_one_factor_integral(d, correlation, tol):
    lower, slope, rest = np.linspace(-1, 0.5, d), correlation**0.5, (1 - correlation) ** 0.5

    def inside(z):
        return (
            stats.norm.pdf(z) * np.diff(special.ndtr((np.array([lower, lower + 2]) - slope * z) / rest), axis=0).prod()
        )

    mixture = gm.Mixture([1], [np.zeros(d)], correlation + (1 - correlation) * np.eye(d))
    exact = integrate.quad(inside, -9, 9, points=[0.4, 0.5, 0.6, 0.9, 1, 1.1], epsabs=1e-13)[0]
    assert chance(mixture, dict(enumerate(zip(lower, lower + 2, strict=True)))) == pytest.approx(exact, rel=tol)


@pytest.mark.parametrize("d", [3, 5])
def test_many_bounded_columns_converge_to_the_same_bits(d):
    truth = gm.Mixture([1], [np.zeros(d)], 0.4 + 0.6 * np.eye(d))
    rows = truth.sample(4000, 0, truncation=(-1, 2))[0]
    fit = gm.fit(rows, 1, truncation=(-1, 2))
    assert fit.converged
    assert fit.mixture == gm.fit(rows, 1, truncation=(-1, 2), threads=2).mixture
    np.testing.assert_allclose(fit.mixture.covariances, truth.covariances, atol=0.25)


def test_bins_are_clipped_to_the_bounds():
    edges = np.array([-0.5, 0, 0.5, 1, 2, np.inf])
    counts = np.histogram(stats.truncnorm(-0.5, 3).rvs(3000, random_state=0), edges)[0]
    bins = gm.Intervals(np.r_[-np.inf, edges[1:-1]], edges[1:], counts)
    fit = gm.fit(bins, 1, truncation=(-0.5, 3))

    def cost(at):
        masses = np.diff(stats.norm.cdf(edges.clip(max=3), *at))
        return -counts @ np.log(masses / masses.sum())

    assert fit.loglik == pytest.approx(-optimize.minimize(cost, [0, 1]).fun, abs=1e-6)
    assert gm.bootstrap(fit, bins, 50, parametric=True).samples.means.mean() == pytest.approx(
        fit.mixture.means[0, 0], abs=0.03
    )


def test_bounds_are_in_the_users_units():
    logs = stats.truncnorm(-np.inf, 0.5).rvs(500, random_state=0)
    plain, fit = (
        gm.fit(logs, 1, truncation=(None, 0.5)),
        gm.fit(np.exp(logs), 1, transform="log", truncation=(0, np.exp(0.5))),
    )
    assert fit.loglik == pytest.approx(plain.loglik - logs.sum())
    assert fit.mixture.logpdf(np.exp(logs), truncation=fit.truncation).sum() == pytest.approx(fit.loglik)


def test_a_power_allows_for_the_bounds_that_it_moves():
    rows = (5 + stats.truncnorm(-1, np.inf).rvs(2000, random_state=0)) ** 2 / 25

    def cost(at):
        moved, bound = stats.boxcox(rows, at[2]), special.boxcox(0.64, at[2])
        return -(
            stats.norm.logpdf(moved, *at[:2]) - stats.norm.logsf(bound, *at[:2]) + (at[2] - 1) * np.log(rows)
        ).sum()

    direct = optimize.minimize(cost, [0, 0.4, 0.5], method="Nelder-Mead", options={"fatol": 1e-8})
    assert gm.fit(rows, 1, transform="power", truncation=(0.64, None)).loglik == pytest.approx(-direct.fun, abs=1e-3)


def test_a_prior_and_fixed_values_are_of_the_population():
    rows = stats.truncnorm(0.5, np.inf).rvs(1000, random_state=0)
    fixed = gm.fit(rows, truncation=(0.5, None), constraints=gm.Constraints(means=[0]))
    direct = optimize.minimize_scalar(
        lambda sd: -stats.truncnorm.logpdf(rows, 0.5 / sd, np.inf, 0, sd).sum(), bounds=(0.5, 2)
    )
    assert fixed.mixture.sds[0, 0] == pytest.approx(direct.x, abs=1e-4)
    held = gm.fit(rows, 1, truncation=(0.5, None), prior=gm.Prior(shrinkage=1e7, mean=0, dof=1e7, scale=4e7))
    assert (held.mixture.means[0, 0], held.mixture.sds[0, 0]) == pytest.approx((0, 2), abs=0.01)


def test_noise_lies_within_the_bounds():
    rows = recorded(600, ONE)[0]
    rows[:20, 1] = np.linspace(8, 40, 20)
    fit = gm.fit(rows, 2, truncation=ONE, noise=True)
    assert (fit.predict(rows)[:20] == -1).all()
    assert fit.mixture.logpdf(rows, truncation=ONE).sum() == pytest.approx(fit.loglik)


def test_noise_on_a_coarse_scale_ends_at_a_bound():
    scores = np.random.default_rng(0).normal(3, 2, 500).round()
    noise = gm.fit(scores[scores >= 1], 1, truncation=(1, None), noise=True).mixture.noise
    assert (noise.lower[0], noise.upper[0]) == (1, scores.max() + 0.5)


def test_samples_are_those_that_would_be_recorded():
    drawn, kept = TRUTH.sample(20_000, 0, truncation=TWO)[0], recorded(20_000, TWO)[0]
    assert min(stats.ks_2samp(drawn @ axis, kept @ axis).pvalue for axis in ([1, 0], [0, 1], [1, -1])) > 0.001
    assert gm.Mixture([1], [0], sds=1).sample(1000, 0, truncation=(8, None))[0].mean() == pytest.approx(8.121, abs=0.02)
    assert TRUTH.logpdf([[9, 0]], truncation=TWO) == [-np.inf]


@pytest.mark.parametrize(("parametric", "noisy"), [(False, False), (True, False), (True, True)])
def test_the_bootstrap_keeps_the_bounds_and_gives_the_populations_weights(parametric, noisy):
    bounds = {0: (0, np.inf)}
    rows, errors = recorded(1500, bounds, noisy, gm.Mixture([0.5, 0.5], [0.5, 6], sds=1))
    fit = gm.fit(rows, 2, errors=errors, truncation=bounds)
    found = gm.bootstrap(fit, rows, 40, errors=errors, parametric=parametric)
    np.testing.assert_allclose(np.median(found.samples.weights, axis=0), fit.mixture.weights, atol=0.03)
    np.testing.assert_allclose(np.median(found.samples.means, axis=0), fit.mixture.means, atol=0.1)


def test_each_column_has_its_own_bounds_and_the_ratio_test_draws_within_them():
    rows = np.c_[stats.truncnorm(0, np.inf).rvs(300, random_state=0), stats.norm.rvs(size=300, random_state=1)]
    assert [fit.truncation for fit in gm.fit_each(rows, 1, truncation={0: (0, None)})] == [(0, np.inf), None]
    assert gm.likelihood_ratio_test(rows[:, 0], 1, 19, truncation=(0, None)).p_value > 0.05
    assert gm.likelihood_ratio_test(rows[:, 0], 1, 19).p_value == 0.05


ROWS = np.c_[np.arange(20.0), np.arange(20.0) ** 2 % 7]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truncation": {0: (0, 18)}}, "Row 19, column 0 is 19, but truncation records only values from 0 to 18"),
        ({"truncation": (1, 30)}, "Row 0, column 0 is 0"),
        ({"truncation": (5, 5)}, "lower bound below the upper"),
        ({"truncation": (np.nan, 5)}, "lower bound below the upper"),
        ({"truncation": 5}, r"must be \(lower, upper\)"),
        ({"truncation": [(0, 30), (0, 30)]}, "or a dict"),
        ({"truncation": {2: (0, 1)}}, "no column 2"),
        ({"data": np.where(ROWS == 11, np.nan, ROWS)}, "Row 11, column 0 is missing, but truncation bounds it"),
        ({"data": np.c_[ROWS, ROWS.sum(axis=1)]}, "which other columns determine"),
        ({"data": gm.Intervals([-1, 0, 1], [0, 1, 2])}, "An interval runs from -1 to 0"),
        ({"data": np.tile(ROWS, 11)}, "at most 20 columns"),
        ({"distribution": "t"}, "truncation needs normal components"),
        ({"covariance": "lowrank"}, "do not combine with truncation"),
        ({"constraints": gm.Constraints(weights="equal")}, "the weights cannot be fixed"),
    ],
)
def test_refusals_name_their_cause(options, message):
    with pytest.raises(gm.GaussmixError, match=message):
        gm.fit(**{"data": ROWS, "k": 2, "truncation": (0, 30)} | options)
