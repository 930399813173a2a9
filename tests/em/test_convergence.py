"""Converged means converged, and it comes sooner than by plain EM."""

import naive
import numpy as np
import pytest

import gaussmix as gm


def overlapping(seed, k, d, n):
    truth = naive.random_mixture(seed, k, d, spread=1.5)
    return naive.draw(seed, truth, n)[0], truth


@pytest.mark.parametrize("family", ["VVV", "EEE", "VVI", "VII", "VEE", "EVE", "VEV"])
@pytest.mark.parametrize(("k", "d", "n"), [(2, 1, 500), (3, 1, 2000), (3, 2, 1000), (4, 4, 800)])
def test_thousands_of_further_steps_gain_nothing(k, d, n, family):
    rows, _ = overlapping(naive.FAMILIES.index(family), k, d, n)
    fit = gm.fit(rows, k, covariance=family)
    assert fit.converged
    assert gm.fit(rows, start=fit.mixture, covariance=family, steps=2000).loglik - fit.loglik < max(0.01, 1e-6 * n)


def test_large_data_converge_on_all_rows_not_on_the_sample():
    rows, _ = overlapping(0, 3, 2, 50_000)
    fit = gm.fit(rows, 3)
    assert fit.loglik == pytest.approx(naive.loglik(rows, fit.mixture), rel=1e-11)
    assert gm.fit(rows, start=fit.mixture, steps=1000).loglik - fit.loglik < 0.05


def test_overlapping_mixtures_need_a_fifth_of_plain_ems_steps():
    ratios = []
    for seed in range(12):
        rows, truth = overlapping(seed, 2 + seed % 3, 1 + seed % 2, 2000)
        fast, plain = gm.fit(rows, start=gm.Mixture(*truth)), gm.fit(rows, start=gm.Mixture(*truth), steps=3000)
        ratios.append(np.searchsorted(plain.trace, fast.loglik) / fast.n_iter)
    assert np.exp(np.log(ratios).mean()) >= 5


def test_running_out_of_steps_is_said():
    rows, truth = overlapping(0, 3, 2, 1000)
    fit = gm.fit(rows, start=gm.Mixture(*truth), max_iter=3)
    assert (fit.converged, fit.n_iter) == (False, 3)
    assert any("max_iter" in note for note in fit.notes)
    assert fit.loglik == pytest.approx(naive.loglik(rows, fit.mixture), rel=1e-12)


def test_tol_trades_steps_for_likelihood():
    rows, truth = overlapping(0, 3, 2, 1000)
    loose, tight, exhaustive = (gm.fit(rows, start=gm.Mixture(*truth), tol=tol) for tol in (1, 1e-8, 0))
    assert loose.n_iter < tight.n_iter
    assert loose.loglik < tight.loglik
    assert tight.loglik == pytest.approx(exhaustive.loglik, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_search_finds_every_one_of_many_unequal_clusters(seed):
    centres = 8.0 * np.indices((5, 4)).reshape(2, -1).T
    rows, truth = naive.groups(seed, np.tile([200, 30, 60, 100], 5), centres)
    assert gm.confusion(truth, gm.fit(rows, 20, seed=seed).predict(rows)).ari > 0.99


def test_search_on_a_sample_keeps_a_cluster_with_a_thousandth_of_the_rows():
    rows, _ = naive.groups(0, [60_000, 39_900, 100], [[0, 0], [5, 0], [9, 8]])
    np.testing.assert_allclose(gm.fit(rows, 3).mixture.weights, [0.6, 0.399, 0.001], rtol=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_penguins_reach_the_best_known_fit_on_any_seed(penguins, seed):
    rows, species = penguins
    fit = gm.fit(rows, 3, seed=seed)
    assert fit.loglik == pytest.approx(-5150.7, abs=0.1)
    assert gm.confusion(species, fit.predict(rows)).ari > 0.95
    assert (np.diff(fit.mixture.means[:, 0]) > 0).all()
    assert (fit.notes, fit.restarts) == ((), 0)
