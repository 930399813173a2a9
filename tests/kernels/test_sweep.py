"""The compiled sweep against the naive one."""

import tracemalloc

import naive
import numpy as np
import pytest
from naive import FORMS, assert_close

import gaussmix as gm


def problem(d, k, n, form="full", spread=3.0):
    """Rows, and a start that is near their distribution but is not their fit."""
    truth = naive.random_mixture(d * 100 + k, k, d, spread, form)
    return naive.draw(0, truth, n)[0], truth._replace(means=truth.means + 0.1, covariances=truth.covariances * 1.3)


def assert_matches_naive(rows, start, form, steps=2, tolerance=1e-9):
    fit = gm.fit(rows, start=gm.Mixture(*start), covariance=form, steps=steps)
    expected, trace = naive.em(rows, start, steps, form)
    assert_close(fit.mixture, expected, tolerance)
    np.testing.assert_allclose(fit.trace, trace, rtol=tolerance)
    assert (fit.n_iter, fit.loglik) == (steps, fit.trace[-1])
    posterior = naive.posterior(rows, fit.mixture)
    np.testing.assert_allclose(fit.mixture.logpdf(rows), naive.logpdf(rows, fit.mixture), tolerance, tolerance)
    np.testing.assert_allclose(fit.posterior(rows), posterior, rtol=0, atol=tolerance)
    np.testing.assert_array_equal(fit.predict(rows), posterior.argmax(axis=1))


@pytest.mark.parametrize("form", FORMS)
def test_steps_match_naive_at_every_width(form):
    for d in [*range(1, 41), 130]:
        rows, start = problem(d, 2 + d % 3, 150 + 13 * d, form)
        assert_matches_naive(rows, start, form)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("k", [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33, 70])
def test_steps_match_naive_for_any_number_of_components(k, form):
    assert_matches_naive(*problem(1 + k % 5, k, 40 * k + 3, form), form)


@pytest.mark.parametrize("form", FORMS)
def test_ragged_last_tiles_count_each_row_once(form):
    for n in [23, 24, 25, 31, 32, 33, 63, 65, 239, 240, 241, 255, 256, 257, 511, 513, 1025, 40_001]:
        assert_matches_naive(*problem(3, 2, n, form, spread=1), form, steps=1)


@pytest.mark.parametrize("n", [1, 2, 3, 7, 9])
def test_a_few_rows_are_scored(n):
    rows, mixture = problem(5, 3, n)
    np.testing.assert_allclose(gm.Mixture(*mixture).logpdf(rows), naive.logpdf(rows, mixture), rtol=1e-12)


def read_only(rows):
    rows.flags.writeable = False
    return rows


def unaligned(rows):
    return np.frombuffer(b"\0" + rows.tobytes(), rows.dtype, offset=1).reshape(rows.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "every other row": lambda rows: np.repeat(rows, 2, axis=0)[::2],
    "every other column": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "reversed": lambda rows: rows[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda rows: read_only(rows.copy()),
    "read-only fortran": lambda rows: read_only(np.asfortranarray(rows)),
    "byte-swapped": lambda rows: rows.astype(rows.dtype.newbyteorder()),
    "unaligned": unaligned,
}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_and_precision_of_the_input_do_not_matter(layout, dtype):
    for form in FORMS:
        for d in (1, 5):
            rows, start = problem(d, 3, 701, form)
            assert_matches_naive(LAYOUTS[layout](rows.astype(dtype)), start, form)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("spread", [8, 30, 1e3, 1e6])
@pytest.mark.parametrize(("d", "k"), [(1, 3), (2, 20), (9, 12), (33, 6)])
def test_far_apart_components_lose_no_digits(d, k, spread, form):
    rows, start = problem(d, k, 1500, form, spread)
    assert_matches_naive(rows, start, form, tolerance=1e-8)


@pytest.mark.parametrize("form", FORMS)
def test_rows_sorted_by_component_leave_whole_tiles_without_it(form):
    rows, start = problem(10, 5, 3000, form, spread=30)
    assert_matches_naive(rows[naive.posterior(rows, start).argmax(axis=1).argsort()], start, form)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("spread", "offset"), [(3, 0), (30, 0), (3, 1e4)])
def test_wide_float32_steps_keep_five_digits(spread, offset, form):
    rows, start = problem(24, 4, 5001, form, spread)
    rows, start = (rows + offset).astype(np.float32), start._replace(means=start.means + offset)
    fit = gm.fit(rows, start=gm.Mixture(*start), covariance=form, steps=2)
    expected, trace = naive.em(rows, start, 2, form)
    assert_close(fit.mixture, expected, 1e-4)
    np.testing.assert_allclose(fit.trace, trace, rtol=1e-6)
    assert fit.loglik == pytest.approx(fit.mixture.logpdf(rows).sum(), rel=1e-9)


@pytest.mark.parametrize("family", naive.FAMILIES)
def test_likelihood_never_falls_and_posteriors_sum_to_one(family):
    for seed in range(4):
        rows, start = problem(2 + seed, 2 + seed, 400, spread=2)
        for options in [{"steps": 30}, {}]:
            fit = gm.fit(rows, start=start.means, covariance=family, **options)
            naive.assert_never_falls(fit)
            naive.assert_in_family(fit.mixture.covariances, family)
            assert fit.loglik == pytest.approx(naive.loglik(rows, fit.mixture), rel=1e-10)
            np.testing.assert_allclose(fit.posterior(rows).sum(axis=1), 1, rtol=1e-13)


def test_zero_steps_return_the_start():
    rows, start = problem(3, 2, 100)
    assert_close(gm.fit(rows, start=gm.Mixture(*start), steps=0).mixture, start, 1e-14)


def test_inputs_are_never_changed_or_frozen():
    rows, start = problem(3, 2, 300)
    rows, weights = naive.with_gaps(0, rows, 0.1), np.arange(300.0) % 3
    labels = np.where(np.arange(300) < 10, np.arange(300) % 2, np.nan)
    given = [rows, weights, labels, *start]
    before = [array.copy() for array in given]
    fit = gm.fit(rows, start=gm.Mixture(*start), sample_weight=weights, labels=labels)
    gm.fit(rows, start=start.means)
    gm.select(rows, [1, 2], "full", sample_weight=weights)
    gm.bootstrap(fit, rows, 5, sample_weight=weights, labels=labels)
    assert not np.shares_memory(fit.mixture.impute(rows), rows)
    for array, original in zip(given, before, strict=True):
        np.testing.assert_array_equal(array, original)
        assert array.flags.writeable


def peak_bytes(function):
    function()  # loads the compiled code
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("dtype", "order"), [(np.float64, "C"), (np.float32, "C"), (np.float64, "F")])
def test_fit_makes_no_copy_of_the_rows_and_no_array_of_posteriors(dtype, order):
    rows, start = problem(8, 6, 400_000)
    rows, mixture = np.asarray(rows, dtype, order), gm.Mixture(*start)
    assert peak_bytes(lambda: gm.fit(rows, start=mixture, steps=1, threads=2)) < rows.nbytes / 4
    assert peak_bytes(lambda: mixture.predict(rows)) < rows.nbytes / 2


def test_memory_is_bounded_when_every_row_has_its_own_gaps():
    rows, start = problem(40, 2, 3000)
    rows = naive.with_gaps(0, rows, 0.2)
    one_matrix_for_each_pattern = 3000 * 40 * 40 * 8
    assert peak_bytes(lambda: gm.fit(rows, start=gm.Mixture(*start), steps=1)) < one_matrix_for_each_pattern / 3
