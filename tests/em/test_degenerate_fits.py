"""Ties, ceilings, gaps and scarce rows get one protection, whichever way the fit is asked for."""

import naive
import numpy as np
import pytest
from naive import groups
from sklearn.datasets import load_digits

import gaussmix as gm
from gaussmix.em.resolution import FINEST, SD, measure_resolution
from gaussmix.sklearn import GaussianMixture

seeds = pytest.mark.parametrize("seed", range(3))


def ari(truth, model, rows):
    return gm.confusion(truth, model.predict(rows)).ari


def regularised(fit):
    return any("regularised" in note for note in fit.notes)


def scale_scores(seed, n=900):
    """Means of four answers from 1 to 5. A third of the people give every item the same one."""
    generator = np.random.default_rng(seed)
    traits = generator.normal(3, 0.7, (n, 1)) + generator.normal(0, 0.6, (n, 3))
    return np.round(traits * (steps := np.where(generator.random((n, 3)) < 1 / 3, 1, 4))).clip(steps, 5 * steps) / steps


@seeds
@pytest.mark.parametrize("step", [1 / 3, 1, 250])
def test_the_resolution_comes_from_piles_and_not_from_stray_cells(seed, step):
    generator = np.random.default_rng(seed)
    values = np.round(generator.normal(0, 2, 2000)) + (generator.random(2000) < 0.04) * generator.normal(size=2000)
    resolution = measure_resolution(step * values[:, None], None)[0]
    assert resolution[SD + 2] == pytest.approx(step)  # of the heaviest pile
    assert resolution[FINEST] < step / 100


def test_a_floor_and_a_ceiling_are_no_grid():
    values = np.r_[np.zeros(450), np.random.default_rng(0).normal(50, 5, 100), np.full(450, 100)]
    mixture = gm.fit(values, 3).mixture
    assert mixture.sds[1, 0] == pytest.approx(values[450:550].std(), rel=0.01)
    assert mixture.sds[[0, 2]].max() < 0.2


@seeds
@pytest.mark.parametrize("sd", [0.35, 0.5, 0.7])
def test_narrow_groups_on_a_coarse_grid_are_the_exact_maximum(seed, sd):
    rows, truth = groups(seed, [300, 200], [[0, 0], [4.3, 3]], sd)
    fit = gm.fit(rows := rows.round(), 2)
    assert not regularised(fit)
    naive.assert_close(fit.mixture, naive.maximise(rows, naive.posterior(rows, fit.mixture)), 1e-4)
    assert ari(truth, fit, rows) > 0.99


@seeds
@pytest.mark.parametrize("prior", [None, gm.Prior()])
def test_no_class_of_the_winner_sits_on_a_favourite_answer(seed, prior):
    best = gm.select(scale_scores(seed), range(1, 6), ["EEI", "VVI", "EEE", "VVV"], prior=prior, seed=seed).best
    assert best.mixture.sds.min() > 0.1


@pytest.mark.parametrize("kind", ["pixels", "scores", "scarce", "gaps"])
@pytest.mark.parametrize("family", ["diag", "full"])
def test_starting_from_a_fit_gives_it_again(kind, family):
    rows, k = {
        "pixels": (load_digits().data[:500, 8:32], 5),
        "scores": (scale_scores(0), 6),
        "scarce": (groups(0, [8, 8, 8], 6 * np.eye(3, 12))[0], 3),
        "gaps": (naive.with_gaps(0, groups(0, [40, 40], 6 * np.eye(2, 8))[0], 0.3), 2),
    }[kind]
    fit = gm.fit(rows, k, covariance=family)
    again = gm.fit(rows, start=fit.mixture, covariance=family)
    assert (again.loglik, regularised(again)) == (pytest.approx(fit.loglik, abs=0.5), regularised(fit))


@seeds
def test_a_fit_with_both_pseudo_rows_and_ridges_has_settled(seed):
    rows = load_digits().data
    fit = gm.fit(rows, 10, covariance="diag", seed=seed, effort=0.2)
    assert gm.fit(rows, start=fit, covariance="diag").loglik == pytest.approx(fit.loglik, abs=0.05)


@pytest.mark.parametrize("options", [{}, {"steps": 1}, {"steps": 30}])
def test_a_start_is_protected_like_a_search(options):
    rows, classes = load_digits(return_X_y=True)
    fit = gm.fit(rows, start=[rows[classes == j].mean(axis=0) for j in range(10)], covariance="diag", **options)
    assert fit.mixture.sds[:, rows.std(axis=0) > 0].min() > 0.01


@seeds
@pytest.mark.parametrize(("n", "sd"), [(500, 1.5), (5000, 1.5), (5000, 3)])
def test_a_loop_over_bic_is_not_fooled_by_rounding(seed, n, sd):
    values = np.random.default_rng(seed).normal(0, sd, n).round()
    assert min(range(1, 7), key=lambda k: gm.fit(values, k).bic) == 1


def test_a_loop_over_bic_is_not_fooled_by_components_of_a_few_rows():
    rows, _ = groups(0, [30] * 3, 5 * np.eye(3, 6), 0.3)
    assert min([1, 2, 3, 4, 8, 15, 29], key=lambda k: GaussianMixture(k, random_state=0).fit(rows).bic(rows)) == 3


@seeds
def test_single_rows_are_not_groups(seed):
    assert gm.select(groups(seed, [6, 5], [[0] * 3, [10] * 3])[0]).best.k in (2, 3)


def test_chance_correlations_in_twenty_rows_are_not_groups():
    sets = [groups(seed, [10, 10], 10 * np.eye(2, 6))[0] for seed in range(30)]
    tilt = np.random.default_rng(0).normal(size=(6, 6))
    assert sum(gm.select(rows @ tilt, range(1, 6), "tied").best.k != 2 for rows in sets) <= 3


@seeds
def test_zeros_in_one_column_are_a_point_mass_if_they_lie_apart(seed):
    rows, truth = groups(seed, [700, 300], [[0, 0], [5, 0]])
    rows[truth == 0, 0] = 0
    best = gm.select(rows, range(1, 6)).best
    assert ari(truth, best, rows) == 1
    assert any("point mass at 0" in note for note in best.notes)


@seeds
@pytest.mark.parametrize("damage", ["ceiling", "means", "binary"])
def test_ties_among_the_rows_of_other_groups_are_not_a_group(seed, damage):
    rows, truth = groups(seed, [400, 400], [[0, 0, 0], [4, 0, 0]])
    chosen = np.random.default_rng(seed).random(800) < 0.2
    rows[:, 2] = {"ceiling": np.minimum(rows[:, 2], 1), "means": ~chosen * rows[:, 2], "binary": chosen}[damage]
    assert ari(truth, gm.fit(rows, 2, seed=seed), rows) > 0.85


@seeds
def test_a_group_at_the_lowest_score_counts_in_the_ratio_test(seed):
    rows, _ = groups(seed, [150] * 3, [[2, 2], [4, 3], [3, -1]], 0.4)
    assert gm.likelihood_ratio_test(np.maximum(np.round(rows * 4) / 4, 1), 2, replicates=19).p_value == 1 / 20


def test_one_row_that_breaks_a_constant_column_is_an_outlier_but_does_not_swamp_the_score():
    rows = np.column_stack([groups(0, [200], [[0, 0]])[0], np.zeros(200)])
    mixture = gm.fit(rows, 1).mixture
    rows[0, 2] = 16
    assert mixture.outliers(rows)[0]
    assert mixture.logpdf(rows).mean() > -4


@pytest.mark.parametrize("d", [20, 40])
def test_clean_wide_rows_are_not_noise(d):
    assert gm.fit(groups(0, [500, 500], 6 * np.eye(2, d))[0], 2, noise=True).mixture.noise.weight < 0.01


@pytest.mark.parametrize(("d", "top"), [(5, 4), (10, 5), (8, 7)])
def test_only_careless_answers_to_a_scale_are_noise(d, top):
    random = np.random.default_rng(d)
    levels = (1 + top) / 2 + top / 5 * random.integers(-1, 2, (900, 1))
    answers = random.normal(levels, top / 6, (900, d)).round().clip(1, top)
    assert gm.fit(answers, 3, noise=True).mixture.noise.weight < 0.04
    answers[:135] = random.integers(1, top + 1, (135, d))
    assert gm.fit(answers, 3, noise=True).mixture.noise.weight == pytest.approx(0.15, abs=0.06)


def test_few_rows_with_gaps_label_fresh_ones():
    for seed in range(15):
        rows, truth = groups(seed, [300, 300], [[0] * 5, [3] * 5])
        assert ari(truth, gm.fit(naive.with_gaps(seed, rows[::8], 0.35), 2), rows) > 0.9


@pytest.mark.parametrize(("n", "regularises"), [(120, True), (3000, False)])
def test_converged_with_many_gaps_means_that_a_further_run_gains_nothing(n, regularises):
    rows = naive.with_gaps(0, groups(0, [n, n], 8 * np.eye(2, 25))[0], 0.25)
    fit = gm.fit(rows, start=8 * np.eye(2, 25))
    assert (fit.converged, regularised(fit)) == (True, regularises)
    assert gm.fit(rows, start=fit).loglik == pytest.approx(fit.loglik, abs=0.05)


@seeds
@pytest.mark.parametrize("family", ["full", "tied", "diag"])
def test_one_telling_column_among_many(seed, family):
    rows, truth = groups(seed, [350, 250], 6 * np.eye(2, 25)[:, ::-1] * [[0], [1]])
    assert ari(truth, gm.fit(rows, 2, covariance=family, seed=seed), rows) > 0.9


@pytest.mark.parametrize("family", ["full", "tied", "diag"])
def test_an_empty_component_restarts_where_the_fit_is_poor(family):
    rows, truth = groups(0, [400, 100, 100], [[0, 0], [12, -5], [12, 5]])
    fit = gm.fit(rows, start=gm.Mixture(means=[[0, 0], [12, 0], [500, 500]], sds=np.ones((3, 2))), covariance=family)
    assert (fit.restarts, ari(truth, fit, rows)) == (1, 1)


def test_zeros_in_a_small_first_batch_do_not_freeze_a_stream():
    rows, truth = groups(0, [60] * 3, np.random.default_rng(1).normal(size=(3, 300)))
    order, model = np.random.default_rng(0).permutation(180), GaussianMixture(3, covariance_type="diag", random_state=0)
    for batch in np.split(np.tile(order, 4), 48):
        model.partial_fit(np.maximum(rows[batch], 0))
    assert ari(truth, model, np.maximum(rows, 0)) > 0.9


@seeds
def test_fit_each_chooses_as_select_does(seed):
    generator = np.random.default_rng(seed)
    columns = [
        generator.poisson(3, 400),
        np.minimum(generator.normal(5, 2, 400).round(), 7),
        generator.normal(size=400),
    ]
    columns.append(np.where(generator.random(400) < 0.5, 0, generator.normal(5, 1, 400)))
    for fit, column in zip(gm.fit_each(columns, range(1, 4)), columns, strict=True):
        assert fit.k == gm.select(column, range(1, 4)).best.k


@seeds
def test_a_small_tight_group_far_from_the_others_keeps_its_width(seed):
    classes = np.repeat([0, 1, 2], [200, 9, 200])
    noise = np.random.default_rng(seed).normal(size=(409, 4))
    fit = gm.fit(np.array([0, 300, 600])[classes, None] + np.array([50, 0.01, 50])[classes, None] * noise, 3)
    assert (fit.mixture.sds[1] < 0.03).all()


@seeds
def test_zeros_in_irrelevant_columns_do_not_outbid_the_groups(seed):
    rows, classes = groups(seed, [500] * 3, [[0, 0], [7, 0], [0, 7]])
    random = np.random.default_rng(seed)
    rows = np.c_[rows, random.exponential(3, (1500, 2)) * (random.random((1500, 2)) < 0.5)]
    assert gm.confusion(classes, gm.fit(rows, 3).predict(rows)).ari > 0.95


@seeds
def test_select_does_not_split_on_irrelevant_binary_columns(seed):
    rows, _ = groups(seed, [260] * 3, [[0, 0, 0], [7, 0, 0], [0, 7, 0]])
    rows = np.c_[rows, np.random.default_rng(seed).random((780, 3)) < [0.5, 0.2, 0.05]]
    assert gm.select(rows, range(1, 6), ["EEI", "VEI", "EEE"]).best.k == 3


def test_a_column_that_is_nearly_constant_does_not_merge_groups():
    rows, classes = groups(0, [20_000] * 3, [[0, 0], [7, 0], [0, 7]])
    rows = np.c_[rows, np.arange(60_000) % 19_997 == 5]
    assert gm.confusion(classes, gm.fit(rows, 3).predict(rows)).ari > 0.95


@seeds
def test_the_ratio_test_finds_a_narrow_group_on_a_grid(seed):
    random = np.random.default_rng(seed)
    values = np.round(np.r_[random.normal(10, 0.6, 1000), random.normal(40, 15, 1000)])
    assert gm.likelihood_ratio_test(values, 1, replicates=19).p_value == 1 / 20


def test_many_rows_with_none_complete_have_an_exact_maximum():
    rows = naive.groups(0, [700, 700], [[0] * 30, [2] * 30])[0]
    fit = gm.fit(naive.with_gaps(0, rows, 0.2), start=[[0] * 30, [2] * 30])
    assert (fit.converged, fit.notes) == (True, ())


@pytest.mark.parametrize("seed", [1, 3])
def test_equal_volumes_do_not_hide_a_spike_on_imputed_cells(seed):
    rows = groups(seed, [300] * 3, [[0, 0, 0], [5, 0, 2], [0, 5, 4]])[0]
    rows = np.where(np.random.default_rng(seed).random(rows.shape) < 0.08, rows.mean(axis=0), rows)
    assert gm.select(rows, range(3, 7), ["EII", "EVI"]).best.mixture.sds.min() > 0.1


@seeds
@pytest.mark.parametrize(
    ("means", "step"),
    [([[2.7, 1.2], [5.6, 1.8], [4.3, 3.6], [1.9, 3.6]], 1 / 3), ([[1.5, 2, 3], [3.5, 2, 3], [2.5, 4, 5.8]], 1 / 2)],
)
def test_a_group_at_a_ceiling_does_not_hide_another_from_the_ratio_test(seed, means, step):
    rows = 0.38 * groups(seed, [200] * len(means), np.array(means) / 0.38)[0]
    scores = np.clip(np.round(rows / step) * step, 1, 5)
    assert gm.likelihood_ratio_test(scores, len(means) - 1, replicates=19).p_value == 0.05
