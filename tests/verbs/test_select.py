"""Choosing k and the family."""

import naive
import numpy as np
import pytest
from scipy.special import entr

import gaussmix as gm

ROWS, _ = naive.groups(0, [100, 80, 60], [[0, 0], [5, 0], [1, 4]])


def test_criteria_follow_their_formulas():
    fit = gm.fit(ROWS, 3)
    posterior, deviance = naive.posterior(ROWS, fit.mixture), -2 * naive.loglik(ROWS, fit.mixture)
    assert fit.n_params == 17
    assert fit.bic == pytest.approx(deviance + 17 * np.log(240))
    assert fit.aic == pytest.approx(deviance + 34)
    assert fit.sabic == pytest.approx(deviance + 17 * np.log(242 / 24))
    assert fit.icl == pytest.approx(fit.bic - 2 * np.log(posterior.max(axis=1)).sum())
    assert fit.entropy == pytest.approx(1 - entr(posterior).sum() / (240 * np.log(3)))


@pytest.mark.parametrize("criterion", ["bic", "icl", "aic", "sabic"])
def test_winner_is_first_in_a_table_sorted_by_the_criterion(criterion):
    choice = gm.select(ROWS, range(1, 5), ["EII", "VVV"], criterion.upper())
    scores = [row[criterion] for row in choice.table if row["reason"] is None]
    assert scores == sorted(scores)
    assert scores[0] == getattr(choice.best, criterion)


def test_default_tries_every_family_and_finds_the_true_model():
    choice = gm.select(ROWS)
    assert (choice.best.covariance, choice.best.k, choice.best.converged) == ("EII", 3, True)
    listed = sorted(zip(choice.table["covariance"], choice.table["k"], strict=True))
    assert listed == sorted((family, k) for family in naive.FAMILIES for k in range(1, 10))
    assert choice.table.to_pandas().shape == choice.table.to_polars().shape == (126, len(choice.table.columns))
    assert "EII" in repr(choice)
    for (family, k), fit in choice.fits.items():
        assert (fit.covariance, fit.k) == (family, k)
        assert fit.loglik == pytest.approx(naive.loglik(ROWS, fit.mixture))
        naive.assert_in_family(fit.mixture.covariances, family)


def test_penguins_get_a_bic_as_good_as_mclusts(penguins):
    assert gm.select(penguins[0]).best.bic <= 10505.22 + 0.01


def test_one_column_has_two_families():
    assert set(gm.select(ROWS[:, 0], [1, 2]).table["covariance"]) == {"E", "V"}


@pytest.mark.parametrize(("ks", "at_edge"), [([1, 2], True), ([3, 4], True), ([2, 3, 4], False), ([3], False)])
def test_best_k_at_the_edge_of_the_range_is_noted(ks, at_edge):
    assert any("edge" in note for note in gm.select(ROWS, ks, "EII").notes) == at_edge


def test_impossible_candidates_are_rows_with_reasons():
    choice = gm.select(ROWS[::30], range(1, 11), ["EII", "VVV"])
    reasons = {(row["covariance"], row["k"]): row["reason"] for row in choice.table}
    assert "8 distinct rows" in reasons["EII", 10]
    assert "rows" in reasons["VVV", 4]
    assert reasons[choice.best.covariance, choice.best.k] is None


def test_with_more_columns_than_rows_only_diagonal_and_low_rank_families_run():
    rows, truth = naive.groups(0, [15, 15], [[0] * 60, [2] * 60])
    choice = gm.select(rows, range(1, 4))
    assert all(family.endswith(("I", "lowrank")) for family, _ in choice.fits)
    assert gm.confusion(truth, choice.best.predict(rows)).ari == 1


@pytest.mark.parametrize("seed", range(3))
def test_small_wide_data_get_no_spurious_components(seed):
    rows, truth = naive.draw(seed, naive.random_mixture(seed, 2, 8, spread=6, form="tied"), 70)
    assert gm.confusion(truth, gm.select(rows, range(1, 5)).best.predict(rows)).ari > 0.9


def test_large_data_are_ranked_on_all_rows():
    rows, _ = naive.groups(0, [30_000, 20_000], [[0, 0], [3, 0]])
    choice = gm.select(rows, range(1, 4), ["EII", "VVV"])
    assert (choice.best.covariance, choice.best.k) == ("EII", 2)
    for fit in choice.fits.values():
        assert fit.loglik == pytest.approx(fit.mixture.logpdf(rows).sum())


def test_one_cluster_in_noise_is_one_component():
    rows = np.vstack([ROWS[:100], np.random.default_rng(0).uniform(-30, 30, (30, 2))])
    assert gm.select(rows, range(1, 4), "full", noise=True).best.k == 1
