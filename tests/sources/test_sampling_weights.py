"""Only the ratios of sampling weights matter, in every verb and for every source."""

import dask.array as da
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import gaussmix as gm
from gaussmix.sklearn import GaussianMixture
from gaussmix.sources.files import FileSource
from gaussmix.tables.files import scan

generator = np.random.default_rng(0)
ROWS = generator.normal(size=(400, 2)) + np.outer(generator.random(400) < 0.4, [5, 0])
WEIGHTS = generator.lognormal(0, 0.7, 400)
WHOLE = np.ceil(1000 * WEIGHTS)


def kish(weights):
    return weights.sum() ** 2 / (weights**2).sum()


@pytest.mark.parametrize("scale", [1e-200, 1 / WEIGHTS.sum(), 1e5, 1e200])
def test_the_scale_does_not_matter(scale):
    best, expected = (gm.select(ROWS, [1, 2, 3], "full", sample_weight=WEIGHTS * by).best for by in (scale, 1))
    assert (best.k, best.n, best.bic) == pytest.approx((2, kish(WEIGHTS), expected.bic))
    assert "sampling weights" in best.notes[0]


def test_equal_weights_are_no_weights():
    assert gm.fit(ROWS, 2, sample_weight=np.full(400, 0.3)).bic == pytest.approx(gm.fit(ROWS, 2).bic)


def test_the_option_overrides_what_the_numbers_suggest():
    assumed = gm.fit(ROWS, 2, sample_weight=WHOLE)
    assert assumed.n == WHOLE.sum()
    assert "frequencies" in assumed.notes[0]
    declared = gm.fit(ROWS, 2, sample_weight=WHOLE, weight_kind="sampling")
    assert declared.bic == pytest.approx(gm.fit(ROWS, 2, sample_weight=WHOLE / 7).bic)
    assert gm.bootstrap(declared, ROWS, 50, sample_weight=WHOLE).se.means.min() > 0.03
    assert gm.fit(ROWS, 2, sample_weight=WEIGHTS, weight_kind="frequency").n == pytest.approx(WEIGHTS.sum())
    with pytest.raises(gm.GaussmixError, match="'frequency' or 'sampling'"):
        gm.fit(ROWS, 2, sample_weight=WHOLE, weight_kind="survey")


def test_every_source_counts_only_the_rows_that_are_used(tmp_path):
    rows, weights = ROWS.copy(), np.append(WHOLE[:200], WEIGHTS[200:] * 1000)
    rows[::7] = np.nan
    pl.DataFrame({"x": rows[:, 0], "y": rows[:, 1], "w": weights}).write_parquet(tmp_path / "rows.parquet")
    streamed = FileSource(scan(tmp_path / "rows.parquet", keep=["w"]), 1, {"sample_weight": "w"})
    fits = [gm.fit(data, 2, sample_weight=weights) for data in (rows, da.from_array(rows, (100, 2)))]
    for fit in *fits, gm.fit(streamed, 2), gm.fit(streamed, 2):
        assert (fit.n, fit.bic) == pytest.approx((kish(weights[~np.isnan(rows[:, 0])]), fits[0].bic))
        assert sum("weights" in note for note in fit.notes) == 1


def test_each_group_has_its_own_effective_number():
    weights = np.append(WHOLE[:200], WEIGHTS[200:])
    fits = gm.fit_each(ROWS, 2, by=np.arange(400) // 200, sample_weight=weights)
    assert [fit.n for fit in fits] == pytest.approx([kish(weights[:200]), kish(weights[200:])])


def test_counts_of_intervals_are_frequencies_and_their_weights_need_not_be():
    lower = np.floor(ROWS[:, 0])
    assert gm.fit(gm.Intervals(lower, lower + 1, WEIGHTS), 2).n == pytest.approx(WEIGHTS.sum())
    bins = gm.Intervals(lower, lower + 1)
    fit = gm.fit(bins, 1, sample_weight=WEIGHTS)
    assert fit.n == pytest.approx(kish(WEIGHTS))
    for parametric in False, True:
        errors = gm.bootstrap(fit, bins, 200, parametric=parametric, sample_weight=WEIGHTS)
        assert errors.se.means[0, 0] == pytest.approx(fit.mixture.sds[0, 0] / fit.n**0.5, rel=0.2)


def test_resampled_rows_keep_their_weights():
    values = ROWS[:, 1] * WEIGHTS  # heavy rows vary more, which a multinomial over the weights would miss
    fit = gm.fit(values, 1, sample_weight=WEIGHTS)
    sandwich = np.linalg.norm(WEIGHTS * (values - fit.mixture.means[0, 0])) / WEIGHTS.sum()
    assert gm.bootstrap(fit, values, sample_weight=WEIGHTS).se.means[0, 0] == pytest.approx(sandwich, rel=0.1)


def test_the_ratio_test_does_not_depend_on_the_scale():
    small, large = (gm.likelihood_ratio_test(ROWS[:, 1], 1, 19, sample_weight=WEIGHTS * by) for by in (2**-20, 2**20))
    assert_allclose(small.statistics, large.statistics)
    assert small.p_value == large.p_value > 0.05


def test_the_estimator_follows_the_same_rule():
    expected, streamed = gm.fit(ROWS, 2, sample_weight=WEIGHTS), []
    for weights in WEIGHTS * 1e-9, WEIGHTS * 1e6:
        model = GaussianMixture(2, random_state=0).fit(ROWS, sample_weight=weights)
        assert (model.bic(ROWS, weights), model.aic(ROWS, weights)) == pytest.approx((expected.bic, expected.aic))
        streamed.append(model.partial_fit(ROWS[:100] + 1, sample_weight=weights[:100]).means_)
    assert_allclose(*streamed, atol=1e-6)
