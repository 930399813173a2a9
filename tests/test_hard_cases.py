"""Kinds of data on which other tools go wrong under their defaults."""

from pathlib import Path

import naive
import numpy as np
import pytest
from naive import assert_close, groups

import gaussmix as gm

seeds = pytest.mark.parametrize("seed", range(3))


def accuracy(fit, rows, truth):
    return gm.confusion(truth, fit.predict(rows)).accuracy


def notes(fit):
    return " ".join(fit.notes)


@seeds
def test_overlapping_unequal_groups_reach_the_optimum(seed):
    truth = gm.Mixture([0.25, 0.75], [[0, 0], [2, 4]], [[[4, 2], [2, 3]], [[5, 2], [2, 6]]])
    rows, _ = naive.draw(seed, truth, 2000)
    assert gm.fit(rows, 2, seed=seed).loglik > gm.fit(rows, start=truth, steps=3000).loglik - 0.01


@seeds
@pytest.mark.parametrize("noisy_columns", [1, 3])
def test_wide_columns_of_noise_do_not_hide_the_groups(seed, noisy_columns):
    rows, truth = groups(seed, [200, 200], [[0] * noisy_columns + [m] for m in (0, 6)], [100] * noisy_columns + [1])
    assert accuracy(gm.fit(rows, 2, seed=seed), rows, truth) > 0.98


@pytest.mark.parametrize("family", ["EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVV", "VVV"])
def test_units_of_the_columns_do_not_change_the_partition(family):
    rows, _ = naive.draw(0, naive.random_mixture(1, 3, 3, spread=4), 400)
    moved = rows * [1e5, 1e-6, -3] + [-1e7, 1, 0]
    first, second = gm.fit(rows, 3, covariance=family), gm.fit(moved, 3, covariance=family)
    assert accuracy(second, moved, first.predict(rows)) == 1
    assert second.loglik == pytest.approx(first.loglik - 400 * np.log(0.3), abs=0.01)


@pytest.mark.parametrize("family", ["VVV", "EEE", "VVI", "VII", "VVE", "VEV"])
@pytest.mark.parametrize("scale", [1e-100, 1e-12, 1e-4, 1e12, 1e100])
def test_rescaled_data_give_the_rescaled_fit(scale, family):
    rows, _ = groups(0, [150, 100], [[0, 0], [6, 0]], [1, 2])
    expected, got = (gm.fit(data, 2, covariance=family, tol=1e-8).mixture for data in (rows, rows * scale))
    assert_close(naive.Parameters(got.weights, got.means / scale, got.covariances / scale**2), expected, 1e-3)


@pytest.mark.parametrize("form", naive.FORMS)
@pytest.mark.parametrize("d", [1, 2, 20])
def test_float32_far_from_the_origin_gives_the_float64_answer(d, form):
    rows, truth = groups(0, [300, 300], [[10_000] * d, [10_006] * d])
    single = rows.astype(np.float32)
    fit = gm.fit(single, 2, covariance=form)
    assert_close(fit.mixture, gm.fit(single.astype(np.float64), 2, covariance=form).mixture, 1e-4)
    assert accuracy(fit, single, truth) > 0.99


@seeds
@pytest.mark.parametrize(
    ("n", "step", "off_grid"), [(500, 1, []), (20_000, 1, []), (500, 1, [0.37, -1.62]), (500, 0.1, [])]
)
def test_rounded_normal_is_one_component(n, step, off_grid, seed):
    values = np.append(np.round(np.random.default_rng(seed).normal(0, 1.5, n)), off_grid) * step
    assert gm.select(values, range(1, 9)).best.k == 1


@seeds
@pytest.mark.parametrize("transform", [np.asarray, np.log1p])
def test_counts_give_no_comb_of_spikes(transform, seed):
    counts = np.random.default_rng(seed).poisson(3, 2000)
    assert gm.select(transform(counts), range(1, 9)).best.k == 2


@seeds
@pytest.mark.parametrize("items", [1, 3])
def test_ratings_give_no_comb_of_spikes(items, seed):
    ratings = np.random.default_rng(seed).choice(5, (800, items), p=[0.07, 0.24, 0.38, 0.24, 0.07]) + 1
    assert gm.select(ratings, range(1, 6), ["diag", "full", "tied"]).best.k <= 2


@seeds
@pytest.mark.parametrize(("pile", "size"), [(0.0, 700), (10.0, 100), (1023.0, 300)])
def test_pile_of_equal_values_is_a_named_point_mass(pile, size, seed):
    values = np.append(np.full(size, pile), np.random.default_rng(seed).normal(5, 1, 300))
    for fit in [gm.fit(values, 2), gm.select(values, range(1, 6)).best]:
        assert fit.k == 2
        assert f"point mass at {pile:g}" in notes(fit)
        assert np.isfinite(fit.mixture.logpdf(values)).all()
        assert min(pile, 5) < fit.mixture.thresholds()[0] < max(pile, 5)
        assert fit.mixture.sds.max() == pytest.approx(values[size:].std(), rel=0.01)


@seeds
def test_no_collapsed_fit_wins_on_iris_petals(seed):
    best = gm.select(np.loadtxt(Path(__file__).with_name("iris_petals.txt")).T, range(2, 8), "full", seed=seed).best
    assert best.k in (2, 3)
    assert best.mixture.sds.min() > 0.05


@pytest.mark.parametrize("copies", [500, 50_000])
@pytest.mark.parametrize("points", [[1.0, 2.0], [[0.0, 1.0], [3.0, 2.0]]])
def test_more_components_than_distinct_rows_is_refused(points, copies):
    with pytest.raises(gm.GaussmixError, match="only 2 distinct rows"):
        gm.fit(np.repeat(points, copies, axis=0), 5)


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("slopes", [[0, 0], [1, 1], [1.8, 0]], ids=["constant", "sum", "other units"])
def test_redundant_column_changes_nothing_and_is_named(slopes, offset):
    rows, _ = groups(0, [150, 150], [[0, 0], [6, 2]])
    wider = np.column_stack([rows, rows @ slopes + offset])
    plain, best = (gm.select(data, range(1, 4), ["full", "diag"]).best for data in (rows, wider))
    assert (best.k, best.n_params, best.mixture.d) == (plain.k, plain.n_params, 3)
    assert best.bic == pytest.approx(plain.bic, abs=0.02)
    np.testing.assert_array_equal(best.predict(wider), plain.predict(rows))
    assert "Set aside" in notes(best)
    assert best.mixture.outliers([[0, 0, offset], [0, 0, offset + 1]]).tolist() == [False, True]


@seeds
@pytest.mark.parametrize("far", [100, 1e4, -1e8])
def test_empty_component_is_restarted(far, seed):
    values, truth = groups(seed, [100, 100], [45, 55])
    fit = gm.fit(values, start=gm.Mixture(means=[50, far], sds=[1, 1]))
    assert fit.restarts >= 1
    assert "restarted" in notes(fit)
    assert accuracy(fit, values, truth) == 1


@pytest.mark.parametrize("seed", range(12))
def test_group_of_two_rows_gives_a_finite_fit(seed):
    rows, _ = groups(seed, [18, 2], [[0, 0], [8, 8]])
    fit = gm.fit(rows, 2, seed=seed)
    assert np.isfinite(fit.loglik)
    assert (np.linalg.eigvalsh(fit.mixture.covariances) > 0).all()
    assert fit.mixture.weights.min() * 20 > 2.5 or "Too few rows" in notes(fit)


@seeds
def test_thresholds_call_a_low_value_low_where_the_wide_component_wins(seed):
    mixture = gm.fit(groups(seed, [700, 300], [2, 6], [0.2, 1.5])[0], 2).mixture
    assert 2.3 < mixture.thresholds()[0] < 3
    assert mixture.classify([0, 2, 6]).tolist() == [0, 0, 1]
    assert mixture.predict([0, 2, 6]).tolist() == [1, 0, 1]


@pytest.mark.parametrize("wild", [1e6, 1e12, -1e30])
@pytest.mark.parametrize(
    ("d", "form", "n"), [(1, "V", 1000), (2, "full", 1000), (2, "diag", 1000), (2, "full", 40_000)]
)
def test_one_wild_row_leaves_the_groups_their_widths(d, form, n, wild):
    rows = np.vstack([groups(0, [n, n], [[0] * d, [6] * d])[0], [[wild] * d]])
    mixture = gm.fit(rows, 3, covariance=form).mixture
    np.testing.assert_allclose(mixture.sds[mixture.weights.argsort()[1:]], 1, atol=0.1)


@pytest.mark.parametrize("form", naive.FORMS)
@pytest.mark.parametrize("distance", [1e3, 1e6, 1e12, 1e100])
def test_remote_row_has_a_finite_density_and_a_posterior(distance, form):
    mixture, rows = gm.Mixture(*naive.random_mixture(0, 3, 2, form=form)), np.array([[1, -1], [-1, 0]]) * distance
    np.testing.assert_allclose(mixture.logpdf(rows), naive.logpdf(rows, mixture), rtol=1e-10)
    np.testing.assert_allclose(mixture.posterior(rows).sum(axis=1), 1, rtol=1e-14)


@pytest.mark.parametrize("n", [100, 200_000])
def test_sampled_rows_come_in_random_order(n):
    _, labels = gm.Mixture(means=[0, 10], sds=[1, 1]).sample(n, seed=0)
    assert (np.diff(labels) != 0).mean() == pytest.approx(0.5, abs=2 / n**0.5)


@pytest.mark.parametrize("verb", [gm.fit, gm.select])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_normalised_weights_are_refused_with_the_rescaling(verb, dtype):
    values, _ = groups(0, [150, 150], [0, 6])
    with pytest.raises(gm.GaussmixError, match="Multiply them by 300"):
        verb(values, 2, sample_weight=np.full(300, 1 / 300, dtype), weight_kind="frequency")


def test_very_wide_data_get_no_full_covariances():
    rows, truth = groups(0, [6, 6], [[0] * 50_000, [3] * 50_000])
    with pytest.raises(gm.GaussmixError, match=r"GB of memory.*diag"):
        gm.fit(rows, 2, prior=gm.Prior())
    fit = gm.fit(rows, 2)
    assert (fit.covariance, accuracy(fit, rows, truth)) == ("lowrank", 1)
    assert accuracy(gm.fit(rows, start=rows[[0, -1]], covariance="diag"), rows, truth) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_point_mass_beside_rounded_values_is_selected(seed):
    values = np.r_[np.zeros(700), np.random.default_rng(seed).normal(5, 1, 300)].round(1)
    best = gm.select(values).best
    assert best.k == 2
    assert any("point mass" in note for note in best.notes)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("wild", [1, 10])
def test_gross_outliers_go_to_the_noise_and_get_no_component(d, wild):
    random = np.random.default_rng(wild)
    clusters = random.normal(size=(1000, d)) + np.repeat([0, 8], 500)[:, None]
    rows = np.vstack([clusters, random.uniform(1e5, 1e9, (wild, d))])
    for fit in (gm.fit(rows, 2, noise=True), gm.select(rows, range(1, 5), noise=True).best):
        assert fit.mixture.means[:, 0] == pytest.approx([0, 8], abs=0.2)
        assert (fit.predict(rows)[1000:] == -1).all()


def test_a_refit_and_a_bootstrap_set_aside_the_same_columns_as_the_fit():
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000, 3)) + 5 * (random.random((20_000, 1)) < 0.4)
    rows[:, 2] = rows[:, 1] + 2.7e-5 * random.normal(size=20_000)
    fit = gm.fit(rows, 2)
    assert gm.fit(rows, start=fit.mixture).loglik == pytest.approx(fit.loglik, abs=0.01)
    assert gm.bootstrap(fit, rows, replicates=3).se.means.shape == (2, 3)


def test_a_bootstrap_refuses_other_data():
    values = np.random.default_rng(0).normal(size=300) + np.repeat([0, 5], 150)
    with pytest.raises(gm.GaussmixError, match="not the data of the fit"):
        gm.bootstrap(gm.fit(values, 2), 1.5 * values + 1)
