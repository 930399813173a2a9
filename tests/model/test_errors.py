"""Measurement errors: against the textbook's step, direct optimisation and known truths."""

import dask.array as da
import dask.dataframe as dd
import naive
import naive_recording as slow
import numpy as np
import pandas as pd
import pytest

import gaussmix as gm
from gaussmix.sources import files

TRUTH = gm.Mixture([0.4, 0.6], [[0, 0], [3, 1]], [[[0.3, 0.2], [0.2, 0.4]], [[0.5, -0.2], [-0.2, 0.3]]])


def measured(n, full=False, truth=TRUTH, seed=0):
    """The true values, the measured ones and their errors."""
    random, values = np.random.default_rng(seed), truth.sample(n, seed)[0]
    roots = random.uniform(0.3, 1, (n, truth.d, 1)) * (
        np.eye(truth.d) + full * random.normal(0, 0.2, (n, truth.d, truth.d))
    )
    rows = values + (roots @ random.normal(size=(n, truth.d, 1)))[..., 0]
    return values, rows, roots @ roots.mT if full else roots.diagonal(axis1=1, axis2=2).copy()


def parts(mixture):
    return mixture.weights, mixture.means, mixture.covariances


def assert_same(fit, other, tol=1e-7):
    for ours, theirs in zip((fit.loglik, *parts(fit.mixture)), (other.loglik, *parts(other.mixture)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tol)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("n", "d", "k"), [(33, 1, 2), (400, 2, 3), (97, 5, 2), (200, 9, 2)])
def test_a_step_is_the_textbooks(n, d, k, full):
    start = gm.Mixture(None, np.random.default_rng(d).normal(size=(k, d)), 0.5 + np.eye(d))
    _, rows, errors = measured(n, full, start)
    fit = gm.fit(rows, start=start, steps=1, errors=errors)
    for ours, theirs in zip(parts(fit.mixture), slow.step(*parts(start), rows, errors), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-10)
    assert fit.loglik == pytest.approx(slow.loglik(*parts(fit.mixture), rows, errors), abs=1e-8)


@pytest.mark.parametrize(
    ("family", "full"), [("full", True), ("full", False), ("diag", True), ("diag", False), ("tied", True)]
)
def test_direct_optimisation_gains_nothing(family, full):
    _, rows, errors = measured(150, full)
    rows[::7, 0] = rows[3::7, 1] = errors[::7, 0] = np.nan
    fit = gm.fit(rows, 2, covariance=family, errors=errors)
    best = slow.optimum(lambda *at: slow.loglik(*at, rows, errors), fit.mixture, family)
    assert fit.converged
    assert fit.loglik == pytest.approx(best, abs=1e-5)
    assert fit.mixture.logpdf(rows, errors=errors).sum() == pytest.approx(fit.loglik)


@pytest.mark.parametrize("code", naive.FAMILIES)
def test_every_family_ends_where_plain_steps_stand_still(code):
    _, rows, errors = measured(600, True)
    fit = gm.fit(rows, start=TRUTH, covariance=code, errors=errors)
    assert_same(gm.fit(rows, start=fit, covariance=code, errors=errors, steps=3), fit, 1e-5)


def test_the_truth_is_found_where_a_plain_fit_is_too_wide():
    values, rows, errors = measured(8000)
    best = gm.select(rows, [1, 2, 3], ["full", "diag"], errors=errors).best
    assert (best.k, best.covariance) == (2, "VVV")
    for ours, theirs in zip(parts(best.mixture), parts(TRUTH), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.05)
    assert (gm.fit(rows, 2).mixture.sds > TRUTH.sds + 0.15).all()
    assert (best.mixture.denoise(rows, errors) - values).std() < 0.7 * (rows - values).std()


@pytest.mark.parametrize("d", [1, 3])
def test_groups_with_no_spread_of_their_own_converge_without_collapsing(d):
    _, rows, errors = measured(120, truth=gm.Mixture(None, np.outer([0, 4], np.ones(d)), sds=1e-6))
    fit = gm.fit(rows.round(1), 2, errors=1.3 * errors)
    best = slow.optimum(lambda *at: slow.loglik(*at, rows.round(1), 1.3 * errors), fit.mixture)
    assert fit.converged
    assert fit.loglik == pytest.approx(best, abs=1e-4)
    assert [note[:56] for note in fit.notes] == [
        f"The errors explain all the spread of components 0, 1{'.' if d == 1 else ' in '}"
    ]


def test_zero_errors_give_the_plain_fit_to_the_bit():
    rows = measured(300)[1]
    plain = gm.fit(rows, 2)
    for zeros in (np.zeros((300, 2)), np.zeros((300, 2, 2))):
        assert gm.fit(rows, 2, errors=zeros).mixture == plain.mixture
    assert_same(gm.fit(rows, 2, errors=np.full((300, 2), 1e-9)), plain, 1e-5)


def test_the_three_step_analyses_do_not_take_the_rows_for_exact():
    _, rows, errors = measured(50, True)
    with pytest.raises(gm.GaussmixError, match="the fit is of rows with errors"):
        gm.classification(gm.fit(rows, start=TRUTH, steps=1, errors=errors.tolist()), rows)


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_units_do_not_matter(unit):
    _, rows, errors = measured(200, True)
    fit, other = gm.fit(rows, 2, errors=errors), gm.fit(rows * unit, 2, errors=errors * unit**2)
    np.testing.assert_allclose(other.mixture.sds / unit, fit.mixture.sds, atol=1e-4)


def test_weights_are_repeats():
    _, rows, errors = measured(200, True)
    weights = np.arange(200) % 3
    errors[0] = np.nan
    repeated = gm.fit(rows.repeat(weights, 0), start=TRUTH, steps=3, errors=errors.repeat(weights, 0))
    assert_same(gm.fit(rows, start=TRUTH, steps=3, errors=errors, sample_weight=weights), repeated)


def test_columns_without_errors_may_be_constant_or_transformed():
    _, rows, errors = measured(300)
    errors = errors * [1, 0]
    plain = gm.fit(rows, 2, errors=errors)
    wide, wide_errors = np.c_[np.ones(300), rows[:, 0], np.exp(rows[:, 1])], np.c_[np.zeros(300), errors]
    fit = gm.fit(wide, 2, errors=wide_errors, transform={2: "log"})
    assert fit.loglik == pytest.approx(plain.loglik - rows[:, 1].sum())
    assert fit.mixture.logpdf(wide, errors=wide_errors).sum() == pytest.approx(fit.loglik)
    denoised = fit.mixture.denoise(wide, wide_errors)
    np.testing.assert_allclose(denoised[:, 1], plain.mixture.denoise(rows, errors)[:, 0], atol=1e-4)
    assert (denoised[:, [0, 2]] == wide[:, [0, 2]]).all()


@pytest.mark.parametrize("full", [False, True])
def test_the_methods_allow_for_errors(full):
    _, rows, errors = measured(100, full)
    posteriors, centres, _ = slow.true_values(*parts(TRUTH), rows, errors)
    np.testing.assert_allclose(TRUTH.posterior(rows, errors=errors), posteriors, atol=1e-12)
    np.testing.assert_allclose(TRUTH.uncertainty(rows, errors=errors), posteriors.min(axis=1), atol=1e-12)
    assert (TRUTH.predict(rows, errors=errors) == posteriors.argmax(axis=1)).all()
    np.testing.assert_allclose(TRUTH.denoise(rows, errors), np.einsum("nk,nki->ni", posteriors, centres), atol=1e-12)
    vague = slow.as_matrices(errors, 100, 2) * np.eye(2) + np.diag([0, 1e12])
    imputed = TRUTH.impute(rows * [1, np.nan], errors=errors)
    np.testing.assert_allclose(imputed, np.c_[rows[:, 0], TRUTH.denoise(rows, vague)[:, 1]], atol=1e-9)


def test_outliers_have_their_share_whatever_the_errors():
    _, rows, errors = measured(1500, True)
    flagged, large = TRUTH.outliers(rows, 0.9, errors=errors), errors[:, 0, 0] > 0.4
    assert [flagged[large].mean(), flagged[~large].mean()] == pytest.approx([0.1, 0.1], abs=0.03)
    assert TRUTH.outliers(rows, 0.9).mean() > 0.3


def test_noise_takes_wild_rows():
    _, rows, errors = measured(500)
    rows[:10] = np.random.default_rng(0).uniform(10, 40, (10, 2))
    rows[5, 0] = np.nan
    fit = gm.fit(rows, 2, errors=errors, noise=True)
    assert (fit.predict(rows, errors=errors)[:10] == -1).all()
    assert fit.mixture.logpdf(rows, errors=errors).sum() == pytest.approx(fit.loglik)
    np.testing.assert_allclose(fit.mixture.denoise(rows, errors)[:5], rows[:5])


def test_frames_files_and_dask_give_the_same(tmp_path, monkeypatch):
    _, rows, sds = measured(900)
    frame, names = pd.DataFrame(np.c_[sds[:, 0], rows, sds[:, 1]], columns=["dx", "x", "y", "dy"]), ["dx", "dy"]
    frame.to_parquet(tmp_path / "rows.parquet")
    monkeypatch.setattr(files, "LARGE_BYTES", 0)
    monkeypatch.setattr(files, "WINDOW_CELLS", 1000)
    options, matrices = {"start": TRUTH, "steps": 2, "truncation": {0: (-9, 7)}}, slow.as_matrices(sds, 900, 2)
    expected, chunked, partitioned = (
        gm.fit(rows, errors=sds, **options),
        da.from_array(rows, 400),
        dd.from_pandas(frame, 3),
    )
    cases = [
        (frame, names),
        (tmp_path / "rows.parquet", names),
        (partitioned, names),
        (chunked, da.from_array(matrices, 250)),
    ]
    for data, errors in cases:
        fit = gm.fit(data, errors=errors, **options)
        assert_same(fit, expected)
        np.testing.assert_allclose(fit.mixture.denoise(data, errors), expected.mixture.denoise(rows, sds))


def test_each_column_and_each_group_has_its_own_errors():
    _, rows, errors = measured(300, True)
    for c, fit in enumerate(gm.fit_each(rows, 2, errors=errors)):
        assert_same(fit, gm.fit(rows[:, c], 2, errors=errors[:, c, c] ** 0.5), 1e-5)
    assert_same(
        gm.fit_each(rows, 2, by=np.arange(300) // 150, errors=errors)[1], gm.fit(rows[150:], 2, errors=errors[150:])
    )


@pytest.mark.parametrize("parametric", [False, True])
def test_the_bootstrap_gives_the_standard_error_of_a_weighted_mean(parametric):
    _, rows, errors = measured(400, truth=gm.Mixture([1], [0], sds=0.4))
    fit = gm.fit(rows, 1, errors=errors)
    found = gm.bootstrap(fit, rows, 300, errors=errors, parametric=parametric)
    assert found.se.means[0, 0] == pytest.approx((1 / (errors**2 + fit.mixture.sds**2)).sum() ** -0.5, rel=0.15)
    assert found.samples.sds.mean() == pytest.approx(fit.mixture.sds[0, 0], abs=0.02)
    with pytest.raises(gm.GaussmixError, match="errors"):
        gm.bootstrap(fit, rows, 9)


def test_the_ratio_test_does_not_take_uneven_errors_for_a_second_component():
    random, errors = np.random.default_rng(0), np.resize([0.2, 3.0], 200)
    rows = random.normal(size=200) + errors * random.normal(size=200)
    assert (
        gm.likelihood_ratio_test(rows, 1, 19).p_value
        == 0.05
        < gm.likelihood_ratio_test(rows, 1, 19, errors=errors).p_value
    )


def with_entry(array, at, value):
    array[at] = value
    return array


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"errors": np.ones((49, 2))}, "each of the 50 rows"),
        ({"errors": np.ones(50)}, "has 1 column, and the measurements have 2"),
        ({"errors": np.ones((50, 3, 2))}, r"sds \(n, d\) or covariances"),
        ({"errors": with_entry(np.ones((50, 2)), (7, 1), -1)}, "row 7. An sd cannot be negative"),
        ({"errors": with_entry(np.ones((50, 2)), (7, 1), np.nan)}, "Row 7, column 1 has a value, but its error"),
        ({"errors": with_entry(np.ones((50, 2)), (7, 1), np.inf)}, "Row 7, column 1 has a value, but its error"),
        ({"errors": with_entry(np.ones((50, 2, 2)), (7, 1, 0), 0.5)}, "row 7 is not symmetric"),
        ({"errors": with_entry(np.ones((50, 2, 2)), (7, 1, 1), 0.5)}, "row 7 is not positive semi-definite"),
        ({"errors": ["a", "b"]}, "no named columns"),
        ({"distribution": "t"}, "errors needs normal components"),
        ({"transform": "asinh"}, "not so after a transform"),
        ({"covariance": "lowrank"}, "do not combine with errors"),
        ({"data": gm.Intervals(range(50), range(1, 51)), "errors": np.ones(50)}, "not intervals"),
    ],
)
def test_refusals_name_their_cause(options, message):
    with pytest.raises(gm.GaussmixError, match=message):
        gm.fit(**{"data": measured(50)[1], "k": 2, "errors": np.ones((50, 2))} | options)
