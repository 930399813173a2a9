"""The search is short where the optimum is evident, and only there."""

from unittest import mock

import naive
import numpy as np
import pytest
from naive import groups

import gaussmix as gm
from gaussmix.search.search import Search

seeds = pytest.mark.parametrize("seed", range(3))


def fit_and_attempts(rows, k, **options):
    with mock.patch.object(Search, "explore", autospec=True, side_effect=Search.explore) as explore:
        fit = gm.fit(rows, k, **options)
    return fit, sum(call.args[0]._state.turn for call in explore.call_args_list)


@seeds
@pytest.mark.parametrize(
    ("n", "d", "family"), [(300, 12, "full"), (3000, 5, "full"), (3000, 5, "tied"), (600, 90, "diag")]
)
def test_clear_groups_end_the_search_early_with_the_same_fit(seed, n, d, family):
    rows, _ = groups(seed, [n] * 5, 12 * np.eye(5, d) - 5 * np.arange(5)[:, None])
    quick, few = fit_and_attempts(rows, 5, covariance=family, seed=seed)
    thorough, many = fit_and_attempts(rows, 5, covariance=family, seed=seed, effort=1.01)
    assert few < min(many, 5)
    assert quick.loglik == pytest.approx(thorough.loglik, abs=0.01)


@seeds
@pytest.mark.parametrize("k", [3, 7])
def test_too_few_or_too_many_components_are_searched_in_full(seed, k):
    rows, _ = groups(seed, [1000] * 5, 12 * np.eye(5))
    assert fit_and_attempts(rows, k, seed=seed)[1] > 5


@seeds
def test_a_group_too_rare_for_the_scout_is_found(seed):
    rows, truth = groups(seed, [9000, 9000, 20], [[0, 0, 0], [9, 0, 0], [0, 14, 0]])
    assert gm.confusion(truth, gm.fit(rows, 3, seed=seed).predict(rows)).accuracy > 0.9999


@seeds
def test_parallel_groups_are_not_cut_across(seed):
    truth = gm.Mixture(means=[[0, 0], [4, -4], [8, -8]], covariances=[[400, 399], [399, 400]])
    rows, classes = naive.draw(seed, truth, 9000)
    assert gm.confusion(classes, gm.fit(rows, 3, seed=seed).predict(rows)).accuracy > 0.99


@seeds
def test_wide_diagonal_groups_that_no_one_column_separates(seed):
    rows, truth = groups(seed, [150] * 8, np.random.default_rng(seed).normal(0, 0.4, (8, 300)))
    assert gm.confusion(truth, gm.fit(rows, 8, covariance="diag", seed=seed).predict(rows)).accuracy > 0.99


@seeds
@pytest.mark.parametrize(("size", "d", "k"), [(60, 50, 2), (40, 40, 4), (25, 30, 3)])
def test_groups_with_hardly_more_rows_than_columns_beat_singular_accidents(seed, size, d, k):
    rows, truth = groups(seed, [size] * k, np.random.default_rng(seed).normal(0, 6 / d**0.5, (k, d)))
    assert gm.confusion(truth, gm.fit(rows, k, seed=seed).predict(rows)).accuracy > 0.9


@seeds
@pytest.mark.parametrize("skew", [1, 2])
def test_a_few_rows_with_many_copies_do_not_earn_a_component(seed, skew):
    rows, truth = groups(seed, [1000] * 3, 10 * np.eye(3, 20))
    copies = np.ceil(np.random.default_rng(seed).lognormal(0, skew, len(rows))).astype(int)
    for fit in gm.fit(rows, 3, sample_weight=copies), gm.fit(rows.repeat(copies, axis=0), 3):
        assert gm.confusion(truth, fit.predict(rows)).accuracy > 0.99


@pytest.mark.parametrize("seed", range(6))
def test_one_outlier_does_not_make_select_give_up_on_the_groups(seed):
    rows, truth = groups(seed, [2000] * 3, 10 * np.eye(3))
    rows[0] = 9999, 0, 0
    best = gm.select(rows, range(1, 5), covariance="full", seed=seed).best
    assert gm.confusion(truth, best.predict(rows)).ari > 0.9


@seeds
def test_wild_rows_count_the_same_whether_or_not_the_sample_draws_them(seed):
    rows, _ = groups(seed, [30_000] * 3, 8 * np.eye(3))
    rows[::15_000] = np.random.default_rng(seed).normal(0, 100, (6, 3))
    logliks = [gm.fit(rows, 3, covariance="tied", seed=draw).loglik for draw in range(4)]
    assert np.ptp(logliks) < 0.01


@seeds
def test_a_far_pile_of_equal_values_keeps_its_share_of_the_sample(seed):
    rows, _ = groups(seed, [200_000] * 3, [[0], [6], [12]])
    rows[np.random.default_rng(seed).random(len(rows)) < 0.005] = 60
    assert gm.fit(rows, 3, seed=seed).mixture.means[-1, 0] == pytest.approx(60)


def test_classes_that_take_turns_are_all_scouted():
    rows = 9 * np.eye(8)[np.arange(9600) % 8] + np.random.default_rng(0).normal(size=(9600, 8))
    assert fit_and_attempts(rows, 8)[1] <= 4


@seeds
@pytest.mark.parametrize("wild", [1e4, -1e30])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_wild_row_that_the_sample_misses_is_searched_too(seed, wild, weighted):
    rows, _ = groups(seed, [100_000] * 2, [[0, 0], [6, 6]])
    rows[777] = wild
    weights = np.resize([1.0, 3.0], len(rows)) if weighted else None
    mixture = gm.fit(rows, 3, seed=seed, sample_weight=weights).mixture
    np.testing.assert_allclose(mixture.sds[mixture.weights.argsort()[1:]], 1, atol=0.1)
    assert np.isfinite(gm.fit(rows, 2, seed=seed, sample_weight=weights).loglik)


@pytest.mark.parametrize("seed", range(3))
def test_scarce_rows_find_the_groups_of_a_simpler_family(seed):
    rows, truth = naive.groups(seed, [30] * 4, np.random.default_rng(seed).normal(0, 1, (4, 25)))
    assert gm.confusion(truth, gm.fit(rows, 4).predict(rows)).ari > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_threads_that_work_ahead_change_nothing(seed):
    rows = np.random.default_rng(seed).gamma(2, size=(600, 3)).round(3 - seed % 2 * 3)
    (alone, attempts), *others = (fit_and_attempts(rows, 6, seed=seed, threads=threads) for threads in (1, 2, 5))
    assert attempts > 30
    assert [(fit.loglik, count) for fit, count in others] == [(alone.loglik, attempts)] * 2


@pytest.mark.parametrize("family", ["full", "tied", "diag", "spherical"])
@seeds
def test_a_column_of_two_values_divides_rows_that_nothing_else_does(family, seed):
    rows = [[1, 2], [1, 4], [1, 0], [10, 2], [10, 4], [10, 0]]
    assert gm.fit(rows, 2, covariance=family, seed=seed).mixture.means.round(2).tolist() == [[1, 2], [10, 2]]


@pytest.mark.parametrize("seed", [1, 5])
def test_no_component_is_left_stretched_across_a_lattice_of_groups(seed):
    centres = 4.0 * np.indices((10, 10)).reshape(2, -1).T
    truth = gm.Mixture(means=centres, sds=np.ones_like(centres))
    rows = truth.sample(60_000, seed=0)[0]
    assert gm.fit(rows, 100, seed=seed).loglik > gm.fit(rows, start=truth).loglik - 0.5
