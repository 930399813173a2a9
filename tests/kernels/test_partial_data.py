"""Row weights, missing cells and intervals: each is exact maximum likelihood."""

import naive
import numpy as np
import pytest
from naive import Parameters, assert_close, groups
from scipy.special import log_ndtr, logsumexp, softmax
from scipy.stats import norm

import gaussmix as gm

TRUTH = naive.random_mixture(3, 2, 3, spread=4)
ROWS, _ = naive.draw(0, TRUTH, 200)
WEIGHTS = np.random.default_rng(0).integers(0, 4, 200)


@pytest.mark.parametrize(
    "options",
    [*({"covariance": family} for family in naive.FAMILIES), {"prior": gm.Prior()}, {"noise": True}],
    ids=lambda options: str(options.get("covariance", *options)),
)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_weights_equal_repeated_rows(gaps, options):
    rows, options = naive.with_gaps(0, ROWS, gaps), {"start": gm.Mixture(*TRUTH), "steps": 5, **options}
    weighted, repeated = gm.fit(rows, sample_weight=WEIGHTS, **options), gm.fit(rows.repeat(WEIGHTS, 0), **options)
    assert_close(weighted.mixture, repeated.mixture, 1e-4 if gaps and "prior" in options else 1e-6)
    for name in ["n", "loglik", "bic", "aic", "icl", "sabic", "entropy"]:
        assert getattr(weighted, name) == pytest.approx(getattr(repeated, name), rel=1e-6), name


def test_search_and_selection_treat_weights_as_repeated_rows():
    weighted = gm.select(ROWS, [1, 2], ["full", "diag"], sample_weight=WEIGHTS).best
    repeated = gm.select(ROWS.repeat(WEIGHTS, 0), [1, 2], ["full", "diag"]).best
    assert (weighted.k, weighted.covariance) == (repeated.k, repeated.covariance)
    assert weighted.bic == pytest.approx(repeated.bic, abs=0.02)


@pytest.mark.parametrize("noise", [False, True])
@pytest.mark.parametrize("wild", [1e6, 1e200, np.nan])
def test_weight_of_zero_drops_a_row_however_wild(wild, noise):
    fit = gm.fit(np.vstack([ROWS, [[wild] * 3]]), 2, sample_weight=[1] * 200 + [0], noise=noise)
    assert (fit.n, fit.loglik) == (200, pytest.approx(gm.fit(ROWS, 2, noise=noise).loglik, abs=0.01))


@pytest.mark.parametrize("form", naive.FORMS)
def test_missing_cells_match_direct_optimisation(form):
    truth = Parameters(np.array([0.6, 0.4]), np.array([[0, 0], [3, 2]]), np.array([[[1, 0.6], [0.6, 1]], np.eye(2)]))
    rows, below = naive.with_gaps(0, naive.draw(0, truth, 200)[0], 0.4), np.tril_indices(2)

    def mixture(point):
        factors, weights = np.zeros((2, 2, 2)), softmax([0, point[0]])
        factors[:, *below] = point[5:].reshape(2, 3)
        covariances = naive.in_form(factors @ factors.transpose(0, 2, 1), weights, form)
        return Parameters(weights, point[1:5].reshape(2, 2), covariances)

    guess = np.concatenate([[0], truth.means.ravel(), [1, 0, 1, 1, 0, 1]])
    best, _ = naive.maximum(lambda point: naive.loglik(rows, mixture(point)), guess)
    assert gm.fit(rows, start=truth.means, covariance=form).loglik == pytest.approx(best, abs=0.01)
    assert gm.fit(rows, 2, covariance=form).loglik > best - 0.01


@pytest.mark.parametrize("form", ["full", "tied", "diag"])
@pytest.mark.parametrize(("d", "k", "n"), [(2, 3, 1501), (5, 2, 700), (13, 5, 150), (70, 2, 40)])
def test_rows_with_gaps_are_scored_on_their_observed_cells(d, k, n, form):
    truth = naive.random_mixture(0, k, d, form=form)
    rows, mixture = naive.with_gaps(0, naive.draw(0, truth, n)[0], 0.3), gm.Mixture(*truth)
    np.testing.assert_allclose(mixture.logpdf(rows), naive.logpdf(rows, truth), rtol=1e-10)
    np.testing.assert_allclose(mixture.posterior(rows), naive.posterior(rows, truth), atol=1e-10)


@pytest.mark.parametrize("family", naive.FAMILIES)
def test_every_family_converges_with_missing_cells(family):
    rows = naive.with_gaps(1, ROWS, 0.25)
    fit = gm.fit(rows, 2, covariance=family)
    assert fit.loglik == pytest.approx(naive.loglik(rows, fit.mixture), rel=1e-10)
    assert gm.fit(rows, start=fit.mixture, covariance=family, steps=300).loglik - fit.loglik < 0.01
    naive.assert_in_family(fit.mixture.covariances, family)


def test_empty_rows_are_left_out_with_a_note_and_scored_by_the_weights():
    rows = np.vstack([np.full((2, 3), np.nan), ROWS])
    fit = gm.fit(rows, 2)
    assert (fit.n, fit.bic) == (200, pytest.approx(gm.fit(ROWS, 2).bic, abs=0.02))
    assert "2 rows" in fit.notes[0]
    np.testing.assert_allclose(fit.posterior(rows)[0], fit.mixture.weights)
    np.testing.assert_allclose(fit.mixture.impute(rows)[0], fit.mixture.mean)


def test_penguins_with_missing_isotopes_fall_into_their_species(examples):
    cells = np.loadtxt(examples / "penguins_isotopes.csv", dtype=str, delimiter=",", skiprows=1)
    rows = np.where(cells[:, :-1] == "", "nan", cells[:, :-1]).astype(np.float64)
    assert gm.fit(rows, 3).loglik > gm.fit(rows, start=gm.fit(rows, labels=cells[:, -1])).loglik - 0.5


def interval_loglik(intervals, weights, means, sds):
    lower, upper = intervals.lower[:, None], intervals.upper[:, None]
    chances = np.where(
        lower == upper, norm.pdf(lower, means, sds), norm.cdf(upper, means, sds) - norm.cdf(lower, means, sds)
    )
    return (np.log(chances @ weights) * (1 if intervals.counts is None else intervals.counts)).sum()


VALUES, _ = groups(0, [400, 200], [0, 4], [1, 1.3])
EDGES = np.array([-np.inf, *np.arange(-2, 7.0), np.inf])
INTERVALS = {
    "histogram with open ends": gm.Intervals(EDGES[:-1], EDGES[1:], np.histogram(VALUES, EDGES)[0]),
    "detection limit": gm.Intervals(np.where(VALUES < -0.3, -np.inf, VALUES), np.maximum(VALUES, -0.3)),
    "ceiling": gm.Intervals(np.minimum(VALUES, 4.5), np.where(VALUES > 4.5, np.inf, VALUES)),
    "own bounds": gm.Intervals(np.floor(VALUES), np.floor(VALUES) + 1 + np.arange(600) % 2),
}


@pytest.mark.parametrize("family", ["E", "V"])
@pytest.mark.parametrize("kind", INTERVALS)
def test_intervals_match_direct_optimisation(kind, family):
    intervals, spreads = INTERVALS[kind], [3, 4 if family == "V" else 3]
    best, _ = naive.maximum(
        lambda point: interval_loglik(intervals, softmax([0, point[0]]), point[1:3], np.exp(point[spreads])),
        [-0.7, 0, 4, 0, 0],
    )
    fit = gm.fit(intervals, 2, covariance=family)
    mixture = fit.mixture
    assert (fit.n, fit.loglik, fit.notes) == (600, pytest.approx(best, abs=0.01), ())
    assert fit.loglik == pytest.approx(interval_loglik(intervals, mixture.weights, mixture.means.T, mixture.sds.T))


@pytest.mark.parametrize("kind", INTERVALS)
def test_intervals_work_with_select_and_the_bootstrap(kind):
    best = gm.select(INTERVALS[kind], range(1, 4)).best
    assert best.k == 2
    errors = gm.bootstrap(best, INTERVALS[kind], 30).se.means
    assert ((errors > 0.03) & (errors < 0.4)).all()


@pytest.mark.parametrize("width", [0, 1e-12, 1e-6])
def test_narrow_intervals_give_the_fit_of_exact_values(width):
    start = gm.Mixture(means=[0, 4], sds=[1, 1])
    fit = gm.fit(gm.Intervals(VALUES - width, VALUES + width), start=start, steps=5)
    assert_close(fit.mixture, gm.fit(VALUES, start=start, steps=5).mixture, 1e-6)


@pytest.mark.parametrize("far", [8, 40, 1e3, 1e6])
def test_intervals_far_in_the_tails_keep_their_digits(far):
    mixture = gm.Mixture([0.3, 0.7], [0, 1], sds=[1, 1])
    scores = mixture.logpdf(gm.Intervals([far, -np.inf, far], [np.inf, -far, far + 5]))
    above, below = (logsumexp(log_ndtr(z), b=mixture.weights) for z in ([-far, 1 - far], [-far, -1 - far]))
    np.testing.assert_allclose(scores, [above, below, above], rtol=1e-10)
    fit = gm.fit(gm.Intervals(np.append(VALUES, far), np.append(VALUES, np.inf)), start=mixture, steps=3)
    assert np.isfinite(fit.trace).all()
    naive.assert_never_falls(fit)
