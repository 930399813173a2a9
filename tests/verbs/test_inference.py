"""The bootstrap and the likelihood-ratio test."""

import numpy as np
import pytest
from naive import draw, groups
from scipy.stats import kurtosis

import gaussmix as gm

VALUES, CLASSES = groups(0, [300, 100], [0, 20], [1, 2])


@pytest.mark.parametrize("parametric", [False, True])
def test_errors_of_separate_groups_match_the_textbook(parametric):
    fit = gm.fit(VALUES, 2)
    errors = gm.bootstrap(fit, VALUES, 600, parametric=parametric)
    sds, sizes = fit.mixture.sds, np.array([[300], [100]])
    np.testing.assert_allclose(errors.se.weights, (0.75 * 0.25 / 400) ** 0.5, rtol=0.12)
    np.testing.assert_allclose(errors.se.means, sds / sizes**0.5, rtol=0.12)
    kurtoses = 3 if parametric else np.array([[kurtosis(VALUES[j == CLASSES], fisher=False)] for j in range(2)])
    np.testing.assert_allclose(errors.se.covariances[:, 0], sds**2 * ((kurtoses - 1) / sizes) ** 0.5, rtol=0.12)
    bounds = errors.interval(0.9)
    np.testing.assert_allclose(bounds.upper.means - bounds.lower.means, 3.29 * errors.se.means, rtol=0.12)
    assert bounds.lower.thresholds < fit.mixture.thresholds() < bounds.upper.thresholds
    assert (errors.failed, len(errors.table)) == (0, 7)


def test_intervals_cover_the_truth():
    truth, covered = gm.Mixture([0.6, 0.4], [0, 4], sds=[1, 1.2]), []
    for seed in range(40):
        values, _ = draw(seed, truth, 300)
        lower, upper = gm.bootstrap(gm.fit(values, 2), values, 59, seed=seed, threads=1).interval(0.9)
        covered.append((lower.means < truth.means) & (truth.means < upper.means))
    assert 0.78 <= np.mean(covered) <= 0.98


def test_components_are_matched_when_their_first_means_tie():
    rows, _ = groups(0, [150, 150], [[0, 0], [0, 8]])
    assert gm.bootstrap(gm.fit(rows, 2), rows, 60).se.means.max() < 0.12


@pytest.mark.parametrize("parametric", [False, True])
def test_weights_count_as_rows_in_the_errors(parametric):
    weights = np.full(400, 9)
    heavy = gm.bootstrap(
        gm.fit(VALUES, 2, sample_weight=weights), VALUES, 200, sample_weight=weights, parametric=parametric
    )
    np.testing.assert_allclose(heavy.se.means[:, 0], [1 / 2700**0.5, 2 / 900**0.5], rtol=0.2)


@pytest.mark.parametrize("parametric", [False, True])
def test_missing_cells_widen_the_errors(parametric):
    rows, _ = groups(0, [200, 200], [[0, 0], [9, 0]])
    rows[np.arange(400) % 4 > 0, 1] = np.nan
    errors = gm.bootstrap(gm.fit(rows, 2), rows, 150, parametric=parametric).se.means
    np.testing.assert_allclose(errors, [[200**-0.5, 50**-0.5]] * 2, rtol=0.3)


def test_constraints_family_and_labels_carry_over():
    labels = np.where(np.arange(400) % 10 == 0, 1 - CLASSES, np.nan)
    fit = gm.fit(VALUES, covariance="E", constraints=gm.Constraints(means=[None, 0.1]), labels=labels)
    errors = gm.bootstrap(fit, VALUES, 30, labels=labels)
    assert errors.se.means[1, 0] == 0 < errors.se.means[0, 0] < 0.3
    np.testing.assert_array_equal(errors.samples.sds[:, 0], errors.samples.sds[:, 1])
    with pytest.raises(gm.GaussmixError, match="resampled"):
        gm.bootstrap(fit, VALUES, labels=labels, parametric=True)


@pytest.mark.parametrize("parametric", [False, True])
def test_noise_and_a_constant_column_carry_over(parametric):
    rows = np.column_stack([np.append(VALUES, np.linspace(-200, 200, 20)), np.ones(420)])
    errors = gm.bootstrap(gm.fit(rows, 2, noise=True), rows, 60, parametric=parametric).se.means
    np.testing.assert_allclose(errors, [[300**-0.5, 0], [0.2, 0]], rtol=0.3)


def test_collapsed_replicates_are_counted():
    values, _ = groups(0, [60, 3], [0, 20])
    errors = gm.bootstrap(gm.fit(values, 2), values, 100)
    assert errors.failed == 100 - len(errors.samples.means) > 0
    assert f"{errors.failed} of 100" in errors.notes[0]


def test_other_data_are_refused():
    with pytest.raises(gm.GaussmixError, match="same data"):
        gm.bootstrap(gm.fit(VALUES, 2), VALUES[1:])


def test_ratio_test_rejects_too_few_components_and_accepts_enough():
    too_few, enough = (gm.likelihood_ratio_test(VALUES, k, replicates=39) for k in (1, 2))
    assert too_few.statistic == pytest.approx(2 * (gm.fit(VALUES, 2).loglik - gm.fit(VALUES, 1).loglik), abs=0.02)
    assert too_few.p_value == 1 / 40
    assert enough.p_value > 0.05


def test_spike_on_one_row_is_no_evidence_of_another_component():
    assert gm.likelihood_ratio_test(VALUES, 2, replicates=3).alternative.mixture.sds.min() > 0.01


def test_ratio_test_keeps_its_level():
    samples = np.random.default_rng(0).normal(size=(100, 100))
    p = np.array([gm.likelihood_ratio_test(x, 1, 9, seed=seed, threads=1).p_value for seed, x in enumerate(samples)])
    assert (p <= 0.1).mean() < 0.19
    assert p.mean() == pytest.approx(0.55, abs=0.09)
