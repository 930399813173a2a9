"""Outcomes and covariates, corrected for classification error."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, special, stats

import gaussmix as gm

MEANS, SLOPES = np.array([0.0, 2, 4]), np.array([0, 1, -1.0])


def survey(seed, n=500, distance=1.6):
    random = np.random.default_rng(seed)
    z = random.standard_normal(n)
    classes = (np.outer(z, SLOPES) + random.gumbel(size=(n, 3))).argmax(axis=1)
    rows = distance * classes[:, None] + random.standard_normal((n, 3))
    return rows, z, MEANS[classes] + random.standard_normal(n)


def fitted(rows, distance=1.6, covariance="EEI", **options):
    start = gm.Mixture(means=np.outer(distance * np.arange(3), np.ones(3)), sds=np.ones((3, 3)))
    return gm.fit(rows, start=start, covariance=covariance, threads=1, **options)


def estimates(fit, rows, z, y, **options):
    """The means and the slopes, and their standard errors."""
    means, effects = gm.outcome_means(fit, rows, y, **options), gm.covariate_effects(fit, rows, z, **options)
    return np.r_[means.means[:, 0], effects.coefficients[1:, 1]], np.r_[means.se[:, 0], effects.se[1:, 1]]


ROWS, Z, Y = survey(0)
SITE = np.random.default_rng(1).choice(["south", "north", "east"], len(Z))


@pytest.fixture(scope="module")
def fit():
    return fitted(ROWS)


def test_estimates_follow_the_published_formulas(fit):
    posteriors, labels = fit.posterior(ROWS), fit.predict(ROWS)
    errors = posteriors.T @ np.eye(3)[labels] / posteriors.sum(axis=0)[:, None]
    weights, y = np.linalg.inv(errors)[labels], np.where(np.arange(500) % 5, Y, np.nan)
    expected = [[np.average(v[v == v], weights=w[v == v]) for v in (Y, y)] for w in weights.T]
    np.testing.assert_allclose(gm.outcome_means(fit, ROWS, np.c_[Y, y]).means, expected)

    def loss(free):
        priors = special.softmax(np.c_[np.ones(500), Z] @ np.r_[0, 0, free].reshape(3, 2).T, axis=1)
        return -np.log((priors @ errors)[np.arange(500), labels]).sum()

    effects = gm.covariate_effects(fit, ROWS, Z)
    np.testing.assert_allclose(effects.coefficients.ravel(), [0, 0, *optimize.minimize(loss, np.zeros(4)).x], atol=1e-4)
    moved = gm.covariate_effects(fit, ROWS, Z, reference=2)
    np.testing.assert_allclose(moved.coefficients, effects.coefficients - effects.coefficients[2], atol=1e-6)
    assert moved.tests["wald"] == pytest.approx(effects.tests["wald"], rel=1e-5)


def test_classes_that_are_certain_give_the_textbook():
    rows, z, y = survey(1, distance=30)
    fit, flag = fitted(rows, 30), z > 0
    groups = [y[fit.predict(rows) == j] for j in range(3)]
    means, effects = gm.outcome_means(fit, rows, y), gm.covariate_effects(fit, rows, flag)
    np.testing.assert_allclose(means.se[:, 0], [stats.sem(group) for group in groups])
    assert means.pairwise[0]["wald"] == pytest.approx(stats.ttest_ind(*groups[:2], equal_var=False).statistic ** 2)
    assert means.tests["wald"][0] == pytest.approx(
        ((means.means - np.average(means.means, weights=means.se**-2)) ** 2 / means.se**2).sum()
    )
    counts = stats.contingency.crosstab(fit.predict(rows), flag).count[:2]
    assert effects.odds_ratios[1, 1] == pytest.approx(stats.contingency.odds_ratio(counts, kind="sample").statistic)
    assert effects.se[1, 1] == pytest.approx((1 / counts).sum() ** 0.5)


@pytest.mark.parametrize(("covariance", "distance"), [("EEI", 1.5), ("VVV", 2.1)])
def test_errors_match_the_spread_of_repeated_studies(covariance, distance):
    results = []
    for seed in range(70):
        rows, z, y = survey(seed, 800, distance)
        fit = fitted(rows, distance, covariance)
        results.append([*estimates(fit, rows, z, y), estimates(fit.mixture, rows, z, y)[1]])
    found, errors, as_if_known = np.moveaxis(results, 1, 0)
    scores = (found - [*MEANS, *SLOPES[1:]]) / errors
    assert np.abs(scores.mean(axis=0)).max() < 0.4
    assert scores.std() == pytest.approx(1, abs=0.1)
    assert (errors[:, :3] > as_if_known[:, :3]).mean() > 0.9


def test_frequencies_are_repeats_and_the_scale_of_sampling_weights_does_not_matter():
    counts = np.arange(500) % 3
    repeated = [np.repeat(values, counts, axis=0) for values in (ROWS, Z, Y)]
    np.testing.assert_allclose(
        estimates(fitted(ROWS, sample_weight=counts), ROWS, Z, Y, sample_weight=counts),
        estimates(fitted(repeated[0]), *repeated),
        rtol=1e-4,
    )
    same = np.full(500, 7.5)
    np.testing.assert_allclose(
        estimates(fitted(ROWS, sample_weight=same), ROWS, Z, Y, sample_weight=same),
        estimates(fitted(ROWS), ROWS, Z, Y),
        rtol=1e-4,
    )


def test_rows_with_no_answers_and_units_change_nothing(fit):
    padded = np.vstack([np.full(3, np.nan), ROWS]), np.r_[50, Z], np.r_[1e6, Y]
    np.testing.assert_allclose(estimates(fit, *padded), expected := estimates(fit, ROWS, Z, Y))
    scaled = estimates(fit, ROWS, Z * 1e-9 + 1e-5, Y * 1e9)
    np.testing.assert_allclose(np.array(scaled) / 1e9, expected, rtol=1e-6)


def test_categories_are_dummies_however_they_come(fit, tmp_path):
    z = np.where(np.arange(500) % 50, Z, np.nan)
    expected = gm.covariate_effects(fit, ROWS, np.c_[z, SITE == "north", SITE == "south"]).coefficients
    frame = pl.DataFrame(ROWS).with_columns(z=z, site=SITE)
    frame.fill_nan(-999).write_csv(path := tmp_path / "survey.csv")
    codes = np.unique(SITE, return_inverse=True)[1]
    for data, covariates, categorical in [
        (path, ["z", "site"], None),
        (frame.with_columns(pl.col("site").cast(pl.Categorical)), ["z", "site"], None),
        (ROWS, pd.DataFrame({"z": z, "site": SITE}), None),
        (ROWS, {"z": z, "site": codes}, "site"),
    ]:
        effects = gm.covariate_effects(fit, data, covariates, categorical=categorical)
        np.testing.assert_allclose(effects.coefficients, expected, atol=1e-9)
        assert (effects.n, effects.tests["df"]) == (490, [2, 4])
    ordered = pd.Series(pd.Categorical(SITE, ["south", "west", "east", "north"]), name="site")
    assert gm.covariate_effects(fit, ROWS, ordered).names == ("intercept", "site=east", "site=north")
    np.testing.assert_allclose(gm.outcome_means(fit, ROWS, list(SITE)).means.sum(axis=1), 1)


def test_odds_with_no_finite_estimate_get_no_p_value(fit):
    rare = (fit.predict(ROWS) < 2) & (np.arange(500) % 10 == 0)
    effects = gm.covariate_effects(fit, ROWS, {"rare": rare, "z": Z})
    np.testing.assert_array_equal(np.isnan(effects.p_values[1:]), [[False] * 3, [False, True, False]])
    assert "'rare' have no finite estimate" in effects.notes[-1]


def test_other_rows_than_the_fits_are_noted(fit):
    assert "parameters as known" in gm.outcome_means(fit, ROWS[:300], Y[:300]).notes[0]


@pytest.mark.parametrize(
    ("verb", "given", "cause"),
    [
        (gm.covariate_effects, Z[:-1], "499 rows"),
        (gm.covariate_effects, np.ones(500), "does not vary"),
        (gm.covariate_effects, np.c_[Z, 1 - Z], "'covariate_2' is determined"),
        (gm.covariate_effects, {"id": np.arange(500).astype(str)}, "500 categories"),
        (gm.covariate_effects, {"age": ["twelve", *Z[1:]]}, "all numbers or all text"),
        (gm.outcome_means, np.r_[np.inf, Y[1:]], "infinite in row 0"),
        (gm.outcome_means, np.full(500, np.nan), "0 values in class 0"),
        (gm.outcome_means, None, "names of columns"),
    ],
)
def test_refusals(fit, verb, given, cause):
    with pytest.raises(gm.GaussmixError, match=cause):
        verb(fit, ROWS, given)


def test_fits_that_have_nothing_to_correct_are_refused():
    frame = pd.DataFrame(ROWS, columns=["a", "b", "c"]).assign(y=Y)
    hidden = gm.Mixture([0.99, 0.01], [0, 0.1], sds=[1, 1], columns=["a"])
    for model, outcome, cause in [
        (gm.Mixture(means=[0], sds=[1], columns=["a"]), "y", "one class"),
        (hidden, "y", "Class 1 cannot be told"),
        (hidden, "a", "helped to define"),
    ]:
        with pytest.raises(gm.GaussmixError, match=cause):
            gm.outcome_means(model, frame, outcome)


def test_pandas_rows_in_another_order_are_refused_by_name(fit):
    frame, y = pd.DataFrame(ROWS), pd.Series(Y, name="y")
    weights = 1 + y.abs().sort_values()
    for name, call in [
        ("'y'", lambda: gm.outcome_means(fit, frame, y.sort_values())),
        ("'b'", lambda: gm.covariate_effects(fit, ROWS, {"a": pd.Series(Z), "b": y.sort_values()})),
        ("sample_weight", lambda: gm.classification(fit, frame, sample_weight=weights)),
        ("sample_weight", lambda: gm.fit(frame, 2, sample_weight=weights)),
        ("labels", lambda: gm.fit(frame, labels=pd.Series(SITE)[::-1])),
    ]:
        with pytest.raises(gm.GaussmixError, match=f"index of {name} has its rows in another order"):
            call()
    filtered = frame.set_axis(2 * frame.index)
    assert (gm.outcome_means(fit.mixture, filtered, y).means == gm.outcome_means(fit.mixture, ROWS, Y).means).all()
