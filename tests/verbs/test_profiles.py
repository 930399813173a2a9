"""The table of a latent profile analysis, its classification, its plot and its correlations."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

import gaussmix as gm

RANDOM = np.random.default_rng(0)
ROWS = 2.2 * RANDOM.integers(2, size=(240, 1)) + RANDOM.standard_normal((240, 3))
CEILING = np.column_stack([ROWS[:, 0].clip(max=1.5), ROWS[:, 1:]])


@pytest.fixture(scope="module")
def study():
    return gm.profiles(ROWS, range(1, 4), [1, "full"], replicates=19, threads=1)


def test_each_row_is_the_fit_of_its_model(study):
    order = [(number, code, k) for number, code in [(1, "EEI"), (6, "VVV")] for k in (1, 2, 3)]
    assert [(row["model"], row["covariance"], row["k"]) for row in study.table] == order
    for row in study.table:
        fit = gm.fit(ROWS, row["k"], covariance=row["covariance"])
        labels, greatest = fit.predict(ROWS), fit.posterior(ROWS).max(axis=1)
        assert study.fits[fit.covariance, fit.k].mixture == fit.mixture
        assert (row["loglik"], row["bic"], row["entropy"]) == (fit.loglik, fit.bic, fit.entropy)
        assert row["smallest_class"] == np.bincount(labels).min()
        assert row["least_posterior"] == pytest.approx(min(greatest[labels == j].mean() for j in range(fit.k)))
        assert fit.k == 3 or row["replicated"] == row["starts"] == 3
    assert pickle.loads(pickle.dumps(study)).best.mixture == study.fits["EEI", 2].mixture


def test_a_clear_gain_has_the_least_p_value_and_a_doubtful_one_the_full_tests(study):
    none, clear, doubtful = study.table["blrt_p"][3:]
    test = gm.likelihood_ratio_test(ROWS, 2, 19)
    assert np.isnan(none)
    assert clear == 0.05 < doubtful == test.p_value
    assert "< 0.05" in str(study)
    assert f"p = {doubtful:.3g}" in str(test)
    assert "p < 0.1 " in str(gm.likelihood_ratio_test(ROWS, 1, 9))


def test_threads_empty_rows_and_the_range_change_nothing(study):
    padded, stages = np.insert(ROWS, [0, 7, 7], np.nan, axis=0), set()
    other = gm.profiles(padded, [2, 3], "EEI", replicates=19, threads=3, progress=lambda p: stages.add(p.stage))
    for name in ("bic", "entropy", "smallest_class", "least_posterior", "blrt_p"):
        assert other.table[name] == pytest.approx(study.table[name][1:3], rel=1e-4)
    assert stages == {"Fitting", "Ratio tests"}
    assert "Left out 3 rows with no observed value." in other.notes


def test_the_gaps_of_one_profile_are_replicated():
    holed = np.where(np.random.default_rng(1).random((3000, 3)) < 0.2, np.nan, np.tile(ROWS, (13, 1))[:3000])
    assert gm.profiles(holed, 1, "VVV").table["replicated"] == [3]


def test_a_degenerate_model_is_marked_and_neither_ranked_nor_tested():
    found = gm.profiles(CEILING, [1, 2], 2, replicates=9)
    sound, collapsed = found.table
    assert collapsed["bic"] < sound["bic"]
    assert (sound["status"], collapsed["status"], found.best.k) == ("sound", "degenerate", 1)
    assert np.isnan(collapsed["blrt_p"])
    assert "1.5 in column 0" in found.rejected["VVI", 2]
    assert f"{collapsed['bic']:.1f}" not in str(found)


def test_a_model_that_cannot_be_fitted_is_a_row():
    assert gm.profiles(ROWS[:5], [1, 6], 1).table["status"] == ["sound", "failed"]
    with pytest.raises(gm.GaussmixError, match="no model 4"):
        gm.profiles(ROWS, 2, [1, 4])


def test_classification_follows_its_definitions(study):
    fit, weights = study.best, np.arange(240) % 3
    repeated = np.repeat(ROWS, weights, axis=0)
    posteriors, labels = fit.posterior(repeated), fit.predict(repeated)
    found = gm.classification(fit, np.vstack([ROWS, np.full(3, np.nan)]), sample_weight=[*weights, 5])
    np.testing.assert_array_equal(found.counts, np.bincount(labels))
    np.testing.assert_allclose(found.mean_posteriors, [posteriors[labels == a].mean(axis=0) for a in (0, 1)])
    np.testing.assert_allclose(found.error_matrix[:, 1], labels @ posteriors / posteriors.sum(axis=0))
    assert gm.classification(fit, ROWS, sample_weight=weights + 0.5).counts.sum() == pytest.approx(240)


def test_the_plot_has_the_means_their_intervals_and_the_sizes(study):
    fit = study.best
    errors = gm.bootstrap(fit, ROWS, 19)
    ax = gm.plot.profiles(study, ROWS, replicates=19, ax=Figure().add_subplot())
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], fit.mixture.means)
    np.testing.assert_allclose(np.array(ax.collections[1].get_segments())[:, :, 1].T, errors.interval().means[:, 1])
    assert f"n = {np.bincount(fit.predict(ROWS))[0]}," in ax.get_legend().get_texts()[0].get_text()
    ax = gm.plot.profiles(fit.mixture, standardise=True, ax=Figure().add_subplot())
    scores = (fit.mixture.means - ROWS.mean(axis=0)) / ROWS.std(axis=0)
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines[1:]], scores, atol=1e-4)


def test_correlations_print_where_the_family_has_them():
    def printed(*correlations):
        covariances = [[[4, 2 * r], [2 * r, 1]] for r in correlations]
        return gm.Mixture(means=np.zeros((len(covariances), 2)), covariances=covariances, columns=["a", "b"]).summary()[
            -1
        ]

    assert list(printed(0.5, -0.25)) == [{"correlation": "a, b", "component 0": 0.5, "component 1": -0.25}]
    assert list(printed(0.5, 0.5)) == [{"correlation": "a, b", "all components": 0.5}]
    assert printed(*np.arange(10) / 10)["correlation a, b"][3] == 0.3
    assert "correlation" not in str(gm.fit(ROWS, 2, covariance="diag"))


def test_fits_and_curves_go_by_model_number(study):
    assert study.fits[6, 2] is study.fits["VVV", 2]
    with pytest.raises(KeyError, match=r"one of \('EEI', 1\)"):
        study.fits[2, 2]
    legend = gm.plot.bic(study, ax=Figure().add_subplot()).get_legend()
    assert [text.get_text() for text in legend.get_texts()][:2] == ["model 1 (EEI)", "model 6 (VVV)"]


def test_a_better_optimum_is_named_and_can_be_taken(monkeypatch):
    rows = np.repeat([0.0, 10, 30], 40)[:, None] + np.random.default_rng(0).standard_normal((120, 2))
    best, poor = (
        gm.fit(rows, 2, covariance="VVI"),
        gm.fit(rows, covariance="VVI", start=gm.Mixture(means=[[0, 0], [20, 20]], sds=[[1, 1], [10, 10]])),
    )
    assert poor.loglik < best.loglik - 1
    monkeypatch.setattr("gaussmix.verbs.latent_profiles.study.fit_source", lambda *arguments: poor)
    assert f"(log-likelihood {best.loglik:.2f}). To take it" in gm.profiles(rows, 2, 2, replicates=0).notes[0]
    taken = gm.profiles(rows, 2, 2, replicates=0, keep_best=True)
    assert taken.table["loglik"][0] == pytest.approx(best.loglik)
    assert taken.best.mixture.means == pytest.approx(best.mixture.means)
