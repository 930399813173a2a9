"""Low-rank covariances, against their full matrices."""

import json
import tracemalloc

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import gaussmix as gm

TRUTH = naive.low_rank_mixture(0, 3, 11, 2)
ROWS, CLASSES = naive.draw(0, TRUTH, 700)
GAPPY = naive.with_gaps(0, ROWS, 0.2)


@pytest.mark.parametrize("rank", [1, 2, 5])
@pytest.mark.parametrize("rows", [ROWS, GAPPY, ROWS + 1e6], ids=["complete", "gaps", "far"])
def test_the_fit_is_a_fixed_point_of_em_on_full_matrices(rows, rank):
    fit = gm.fit(rows, 3, covariance="lowrank", rank=rank)
    full = gm.Mixture(fit.mixture.weights, fit.mixture.means, fit.mixture.covariances)
    assert (fit.converged, fit.covariance, fit.mixture.loadings.shape) == (True, "lowrank", (3, 11, rank))
    assert fit.n_params == 2 + 33 + 3 * (11 * rank - rank * (rank - 1) // 2) + 1
    assert fit.loglik == pytest.approx(naive.loglik(rows, full), abs=1e-5)
    assert_allclose(fit.mixture.posterior(rows), naive.posterior(rows, full), atol=1e-7)
    assert_allclose(fit.mixture.impute(rows), full.impute(rows), atol=1e-7)
    stepped = gm.fit(rows, start=full, steps=1).mixture
    naive.assert_close(
        naive.as_low_rank(naive.Parameters(stepped.weights, stepped.means, stepped.covariances), rank), full, 1e-4
    )
    naive.assert_never_falls(fit)


@pytest.mark.parametrize("start", [None, TRUTH.means, gm.Mixture(*TRUTH)], ids=["drawn", "means", "full"])
def test_plain_steps_never_fall(start):
    fit = gm.fit(GAPPY, 3, covariance="lowrank", start=start, steps=15)
    naive.assert_never_falls(fit)
    assert fit.n_iter == 15
    assert gm.confusion(CLASSES, fit.predict(GAPPY)).ari > 0.7


def test_with_heavy_tails_and_gaps():
    rows = naive.with_gaps(0, naive.heavy_tailed(0, TRUTH, 900, 4)[0], 0.1)
    fit = gm.fit(rows, 3, covariance="lowrank", rank=2, distribution="t", df="equal")
    mixture = fit.mixture
    joint = naive.student_log_joint(rows, mixture.weights, mixture.means, mixture.scales, mixture.df)
    assert fit.loglik == pytest.approx(logsumexp(joint, axis=1).sum())
    assert mixture.df[0] == pytest.approx(4, rel=0.2)


def test_weights_are_repeated_rows():
    counts, start = np.random.default_rng(0).integers(4, size=700), gm.fit(ROWS, 3, covariance="lowrank")
    weighted = gm.fit(ROWS, start=start, covariance="lowrank", sample_weight=counts)
    naive.assert_close(
        weighted.mixture, gm.fit(ROWS.repeat(counts, 0), start=start, covariance="lowrank").mixture, 1e-4
    )


@pytest.mark.parametrize(("k", "d", "rank"), [(2, 20, 1), (3, 60, 4), (5, 150, 7)])
@pytest.mark.parametrize("seed", range(2))
def test_the_groups_and_the_rank_are_found(seed, k, d, rank):
    rows, classes = naive.draw(seed, naive.low_rank_mixture(seed, k, d, rank, spread=0.9), 150 * k)
    fit = gm.fit(rows, k, covariance="lowrank")
    assert fit.mixture.rank == rank
    assert gm.confusion(classes, fit.predict(rows)).ari > 0.9


def test_groups_are_found_under_stronger_factors_that_all_share():
    random = np.random.default_rng(0)
    rows, classes = naive.groups(0, [150] * 5, random.normal(0, 0.5, (5, 200)))
    rows += random.normal(size=(750, 8)) @ random.normal(size=(8, 200))
    assert gm.confusion(classes, gm.fit(rows, 5, covariance="lowrank").predict(rows)).ari > 0.95


def under_shared_factors(n, d, df=None):
    random, groups = np.random.default_rng(n), np.arange(n) % 4
    offsets = random.normal(size=(n, d)) + random.normal(size=(n, 4)) @ random.normal(size=(4, d))
    offsets *= np.sqrt(df / random.chisquare(df, (n, 1))) if df else 1
    return random.normal(0, 0.5, (4, d))[groups] + offsets, groups


@pytest.mark.parametrize(("n", "d", "df"), [(120, 800, None), (120, 800, 3), (600, 200, 3)])
def test_heavy_tails_do_not_collapse_on_to_the_factors(n, d, df):
    rows, groups = under_shared_factors(n, d, df)
    fit = gm.fit(rows, 4, covariance="lowrank", distribution="t")
    assert (fit.mixture.rank, fit.converged) == (4, True)
    assert gm.confusion(groups, fit.predict(rows)).ari > 0.85


@pytest.mark.parametrize("options", [{"noise": True}, {"distribution": "t"}])
def test_an_outlier_claims_no_factor(options):
    rows, groups = under_shared_factors(400, 200)
    rows[0] *= 20 * np.random.default_rng(0).normal(size=200)
    fit = gm.fit(rows, 4, covariance="lowrank", **options)
    assert fit.mixture.rank == 4
    assert gm.confusion(groups, fit.predict(rows)).ari > 0.95


def test_no_square_matrix_is_made(tmp_path):
    random, d = np.random.default_rng(0), 6000
    rows = naive.groups(0, [20, 20], [[0] * d, [1] * d])[0] + random.normal(size=(40, 2)) @ random.normal(size=(2, d))
    rows[:, 5] = 0
    tracemalloc.start()
    fit = gm.fit(rows, 2)
    mixture = fit.mixture
    mixture.save(tmp_path / "model.json")
    assert gm.Mixture.load(tmp_path / "model.json") == mixture
    assert np.isfinite([mixture.condition({0: 1.0}).sample(3)[0].sum(), mixture.mean.sum(), mixture.sds.sum()]).all()
    assert gm.bootstrap(fit, rows, 2).se.covariances is None
    assert "covariance='lowrank'" in repr(fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * d * d / 2
    assert "covariances" not in json.loads((tmp_path / "model.json").read_text())


def test_samples_have_the_covariances():
    mixture = gm.fit(ROWS, 3, covariance="lowrank").mixture
    rows, labels = mixture.sample(100_000, seed=0)
    assert_allclose(np.cov(rows[labels == 1].T), mixture.covariances[1], atol=0.2)
    assert_allclose(np.cov(rows.T), mixture.covariance, atol=0.15)


def test_select_takes_low_rank_in_many_columns():
    rows, _ = naive.draw(0, naive.low_rank_mixture(0, 3, 120, 3), 450)
    choice = gm.select(rows, range(1, 6))
    assert (choice.best.covariance, choice.best.k, choice.best.mixture.rank) == ("lowrank", 3, 3)
    assert "more entries" in choice.rejected["EEE", 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rank": 11}, "less than the 11 columns"),
        ({"rank": 0}, "rank must be"),
        ({"rank": 2, "covariance": "full"}, "covariance='lowrank'"),
        ({"prior": gm.Prior()}, "no conjugate prior"),
        ({"constraints": gm.Constraints(sds=1)}, "cannot be constrained"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(gm.GaussmixError, match=cause):
        gm.fit(ROWS, 2, **{"covariance": "lowrank"} | options)
