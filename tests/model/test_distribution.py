"""The questions that a mixture answers, against integration, sampling and the chain rule."""

import copy

import naive
import numpy as np
import pytest
from scipy.integrate import quad, trapezoid
from scipy.stats import chi2, kstest, norm

import gaussmix as gm

LINES = {
    "overlapping": gm.Mixture([0.7, 0.3], [2, 6], sds=[0.2, 1.5]),
    "far apart": gm.Mixture([0.2, 0.5, 0.3], [500, -300, 0], sds=[1, 3, 0.01]),
    "tiny": gm.Mixture([0.999, 0.001], [1e-9, 5e-9], sds=[1e-10, 1e-9]),
}
SPACE = gm.Mixture(*naive.random_mixture(0, 3, 4), columns=list("abcd"))
NOISY = gm.Mixture([0.5, 0.3], [[0, 0], [3, 1]], [[1, 0.5], [0.5, 2]], noise=gm.Noise(0.2, [-6, -8], [9, 8]))
lines = pytest.mark.parametrize("mixture", LINES.values(), ids=LINES)
spaces = pytest.mark.parametrize("mixture", [SPACE, NOISY, gm.Mixture(means=[[0, 1], [2, 4]], sds=[[1, 2], [2, 1]])])


def tail(function, mixture, values):
    return function(np.asarray(values)[:, None], mixture.means.T, mixture.sds.T) @ mixture.weights


@lines
def test_cdf_keeps_twelve_digits_in_the_tails(mixture):
    values = (mixture.means + mixture.sds * np.linspace(-30, 9, 40)).ravel()
    np.testing.assert_allclose(mixture.cdf(values), tail(norm.cdf, mixture, values), rtol=1e-12)


@lines
def test_ppf_inverts_both_tails(mixture):
    small = np.array([1e-300, 1e-100, 1e-30, 1e-12, 1e-6, 0.01, 0.3, 0.5])
    np.testing.assert_allclose(tail(norm.cdf, mixture, mixture.ppf(small)), small, rtol=1e-10)
    large = 1 - small[3:]
    np.testing.assert_allclose(tail(norm.sf, mixture, mixture.ppf(large)), 1 - large, rtol=1e-10)
    assert mixture.ppf([0, 1]).tolist() == [-np.inf, np.inf]


def test_cdf_is_the_integral_of_the_density_with_noise_too():
    mixture = NOISY.marginal(0)
    for value in [-7, -1.0, 2.5, 9.5]:
        area, _ = quad(lambda x: mixture.pdf(x)[0], -15, value, points=[-6, 9], epsabs=1e-13)
        assert mixture.cdf(value) == pytest.approx(area, abs=1e-11)
    np.testing.assert_allclose(mixture.cdf(mixture.ppf([1e-12, 0.01, 0.5, 0.99])), [1e-12, 0.01, 0.5, 0.99], rtol=1e-10)


@lines
def test_weighted_densities_cross_at_each_threshold(mixture):
    order, cuts = mixture.means[:, 0].argsort(), mixture.thresholds()
    joint, pairs = naive.log_joint(cuts, mixture)[:, order], np.arange(len(cuts))
    np.testing.assert_allclose(joint[pairs, pairs], joint[pairs, pairs + 1], rtol=1e-9)
    assert (np.diff(np.insert(mixture.means[order, 0], pairs + 1, cuts)) > 0).all()
    assert mixture.classify([-1e9, *mixture.means[:, 0], 1e9, np.nan]).tolist() == [
        order[0],
        *range(mixture.k),
        order[-1],
        -1,
    ]


def test_neighbours_that_do_not_cross_have_no_threshold():
    assert np.isnan(gm.Mixture([0.95, 0.05], [0, 0.5], sds=[1, 1]).thresholds()).all()


@pytest.mark.parametrize(("apart", "one_mode"), [(1.9, True), (2.1, False)])
def test_fit_says_when_its_components_form_one_mode(apart, one_mode):
    fit = gm.fit(np.linspace(-2, 4, 50), start=gm.Mixture(means=[0, apart], sds=[1, 1]), steps=0)
    assert any("one mode" in note for note in fit.notes) == one_mode


@spaces
def test_marginal_times_conditional_is_the_joint_density(mixture):
    for row in mixture.sample(5, seed=0)[0]:
        rest = mixture.condition({1: row[1]}).logpdf([np.delete(row, 1)])
        assert mixture.marginal(1).logpdf(row[1]) + rest == pytest.approx(mixture.logpdf([row]), rel=1e-11)


@spaces
def test_missing_cell_is_integrated_out_and_imputed_by_its_mean(mixture):
    grid = np.linspace(-20, 20, 80_001)
    for row in mixture.sample(2, seed=1)[0]:
        density = mixture.pdf(np.column_stack([grid, np.tile(row[1:], (len(grid), 1))]))
        gapped, area = [[np.nan, *row[1:]]], trapezoid(density, grid)
        assert mixture.pdf(gapped) == pytest.approx(area, rel=1e-4)
        np.testing.assert_allclose(
            mixture.impute(gapped), [[trapezoid(grid * density, grid) / area, *row[1:]]], atol=1e-3
        )


def test_impute_agrees_with_condition_for_every_pattern():
    rows = naive.with_gaps(0, SPACE.sample(60, seed=0)[0], 0.5)
    for row, filled in zip(rows, SPACE.impute(rows), strict=True):
        gaps = np.isnan(row)
        np.testing.assert_array_equal(filled[~gaps], row[~gaps])
        if gaps.any():
            np.testing.assert_allclose(filled[gaps], SPACE.condition({c: row[c] for c in np.flatnonzero(~gaps)}).mean)


def test_columns_can_be_named_in_any_order():
    part = SPACE.marginal(["d", "a"])
    assert part.columns == ("d", "a")
    np.testing.assert_array_equal(part.covariances, SPACE.covariances[:, [3, 0]][:, :, [3, 0]])
    naive.assert_close(SPACE.condition({"c": 1, "a": 0}), SPACE.condition({0: 0, 2: 1}), 1e-12)


@spaces
def test_samples_have_the_mixtures_moments_and_distribution(mixture):
    rows, labels = mixture.sample(100_000, seed=0)
    scale = mixture.covariance.max()
    np.testing.assert_allclose(rows.mean(axis=0), mixture.mean, atol=0.015 * scale**0.5)
    np.testing.assert_allclose(np.cov(rows.T), mixture.covariance, atol=0.02 * scale)
    np.testing.assert_allclose(np.cov(rows[labels == 1].T), mixture.covariances[1], atol=0.08)
    assert kstest(rows[:, 1], mixture.marginal(1).cdf).pvalue > 0.001
    np.testing.assert_array_equal(rows, mixture.sample(100_000, seed=0)[0])


@pytest.mark.parametrize(("n", "calls"), [(20, 1000), (200_000, 1)])
def test_sampled_labels_are_independent_and_follow_the_weights(n, calls):
    weights = [0, 0.6, 0.001, 0, 0.299, 0]
    mixture = gm.Mixture(weights, range(6), sds=[1e-3] * 6, noise=gm.Noise(0.1, [-1.1], [-0.9]))
    rows, labels = map(np.concatenate, zip(*(mixture.sample(n, seed) for seed in range(calls)), strict=True))
    np.testing.assert_array_equal(rows[:, 0].round(), labels)
    successions = np.bincount((labels[::2] + 1) * 7 + labels[1::2] + 1, minlength=49)
    expected = np.outer([0.1, *weights], [0.1, *weights]).ravel() * len(labels) / 2
    assert (np.abs(successions - expected) <= 4 * np.sqrt(expected) + (expected > 0)).all()


@pytest.mark.parametrize(("k", "d"), [(128, 2), (129, 2), (300, 2), (2, 20), (2, 70)])
def test_each_sampled_row_has_its_components_covariance(k, d):
    signs = np.where(np.random.default_rng(0).random((k, d)) < 0.5, -1, 1)
    lines = signs[:, :, None] * signs[:, None] + 1e-12 * np.eye(d)
    rows, labels = gm.Mixture(means=np.zeros((k, d)), covariances=lines).sample(5000, seed=0)
    assert np.ptp(rows * signs[labels], axis=1).max() < 1e-4
    assert rows.std() == pytest.approx(1, abs=0.05)


@spaces
def test_samples_do_not_depend_on_the_threads(mixture, monkeypatch):
    def sample(threads):
        monkeypatch.setattr("gaussmix.model.mixture.thread_count", lambda _: threads)
        return [part.tobytes() for part in mixture.sample(150_000, seed=1)]

    assert sample(1) == sample(3)


@pytest.mark.parametrize("spread", [{"sds": np.ones((3, 2))}, {"covariances": [[1, 0.5], [0.5, 1]]}])
@pytest.mark.parametrize("noise", [None, gm.Noise(0, [-9, -9], [9, 9])])
def test_a_class_of_weight_zero_takes_no_row_however_far(spread, noise):
    mixture = gm.Mixture([0, 1, 0], [[0, 0], [1, 5], [2, 9]], noise=noise, **spread)
    rows = [[0, 0], [1e160, 0], [-1e300, 1e160], [1e160, np.nan]]
    assert mixture.predict(rows).tolist() == [1] * 4
    assert mixture.posterior(rows).tolist() == [[0, 1, 0] + [0] * bool(noise)] * 4
    assert not mixture.uncertainty(rows).any()
    assert mixture.condition({0: 1e160}).weights.tolist() == [0, 1, 0]


def test_noise_keeps_its_place_beside_a_component_of_weight_zero():
    mixture = gm.Mixture([0, 0.9], [0, 1], sds=[1, 1], noise=gm.Noise(0.1, [-50], [50]))
    assert mixture.predict([0, 40, 1e160]).tolist() == [1, -1, -1]
    assert mixture.posterior([1e160]).tolist() == [[0, 0, 1]]
    assert gm.Mixture([0, 1], [0, 1], sds=[1, 1]).predict(gm.Intervals([1e160], [2e160])).tolist() == [1]


def test_mean_and_variance_are_the_integrals():
    mixture = LINES["overlapping"]
    first, second = (quad(lambda x, p=p: x**p * mixture.pdf(x)[0], -10, 25, points=[2, 6])[0] for p in (1, 2))
    assert (mixture.mean[0], mixture.covariance[0, 0]) == pytest.approx((first, second - first**2), rel=1e-9)


@spaces
def test_uncertainty_is_the_chance_of_a_wrong_label(mixture):
    rows, labels = mixture.sample(50_000, seed=0)
    np.testing.assert_allclose(mixture.uncertainty(rows), 1 - mixture.posterior(rows).max(axis=1), atol=1e-12)
    assert mixture.uncertainty(rows).mean() == pytest.approx((mixture.predict(rows) != labels).mean(), abs=0.006)


@pytest.mark.parametrize("mixture", [SPACE, LINES["overlapping"], NOISY])
@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_outliers_are_the_uncovered_share(mixture, coverage):
    rows, _ = mixture.sample(50_000, seed=5)
    assert mixture.outliers(rows, coverage=coverage).mean() == pytest.approx(1 - coverage, rel=0.15)


def test_outliers_of_one_gaussian_lie_beyond_the_chi_squared_radius():
    mixture, radii = gm.Mixture(means=[[0, 0, 0]], covariances=np.eye(3)), chi2.ppf(0.95, [3, 1]) ** 0.5
    rows = [
        [factor * radius, other, other]
        for radius, other in zip(radii, [0, np.nan], strict=True)
        for factor in (0.97, 1.03)
    ]
    assert mixture.outliers(rows, coverage=0.95).tolist() == [False, True, False, True]


def test_outliers_do_not_depend_on_earlier_calls():
    rows = naive.with_gaps(0, 1.5 * SPACE.sample(300, seed=0)[0], 0.1)
    used = copy.copy(SPACE)
    for part, coverage in [(rows[:9], 0.5), (rows, 0.5), (rows, 0.9)]:
        np.testing.assert_array_equal(used.outliers(part, coverage), copy.copy(SPACE).outliers(part, coverage))


def test_short_forms_describe_the_same_mixture():
    long = gm.Mixture([0.5, 0.5], [[0], [3]], [[[4]], [[4]]])
    assert gm.Mixture(means=[0, 3], sds=[2, 2]) == gm.Mixture(means=[0, 3], covariances=[4, 4]) == long
    assert gm.Mixture(means=[[0], [3]], covariances=[[4]]) == long


def test_mixture_is_immutable():
    means = np.array([[0.0], [3.0]])
    mixture = gm.Mixture(means=means, sds=[1, 1])
    means[0] = 9
    assert mixture.means[0, 0] == 0
    with pytest.raises(AttributeError):
        mixture.weights = [1, 0]
    for values in (mixture.weights, mixture.means, mixture.sds, mixture.covariances):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 1
