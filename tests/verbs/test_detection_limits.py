"""Fitting and scoring values that are censored at a limit."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, stats

import gaussmix as gm
from gaussmix.plot.figures import SIZE, FittedFigure

LOW, HIGH = 3, 150
TRUTH = gm.Mixture([0.4, 0.6], [1.2, 4], sds=[0.6, 0.8], transform="log")


def reported(values, low=LOW, high=HIGH):
    return [f"<{low}" if value < low else f"> {high}" if value > high else str(value) for value in values.tolist()]


def drawn(n, seed=0):
    return TRUTH.sample(n, seed)[0][:, 0].round(3)


VALUES = drawn(600)
CELLS = reported(VALUES)


@pytest.fixture(scope="module")
def fit():
    return gm.fit(CELLS, 2, transform="log")


def masses(weights, means, sds, values, low=LOW):
    """Each weighted component's density of an exact value, or its probability of a censored one."""
    laws, x = stats.lognorm(sds, scale=np.exp(means)), values[:, None]
    return weights * np.where(x < low, laws.cdf(low), np.where(x > HIGH, laws.sf(HIGH), laws.pdf(x)))


@pytest.mark.parametrize("low", [1, 3, 5])
def test_the_fit_is_the_maximum_of_the_likelihood(low):
    def cost(p):
        return -np.log(masses(np.array([p[0], 1 - p[0]]), p[1:3], p[3:], VALUES, low).sum(axis=1)).sum()

    bounds = [(0.1, 0.9), (0, 6), (0, 6), (0.2, 2), (0.2, 2)]
    best = optimize.minimize(cost, [0.4, 1.2, 4, 0.6, 0.8], bounds=bounds, tol=1e-13)
    fit = gm.fit(reported(VALUES, low), 2, transform="log", tol=1e-9)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-6)
    found = [fit.mixture.weights[0], *fit.mixture.means[:, 0], *fit.mixture.sds[:, 0]]
    assert found == pytest.approx(best.x, abs=1e-3)


def test_the_truth_is_recovered_where_dropping_the_cells_fails():
    values = drawn(20_000)
    best = gm.select(reported(values), range(1, 4), transform="log").best.mixture
    for name in ("weights", "means", "sds"):
        assert getattr(best, name) == pytest.approx(getattr(TRUTH, name), abs=0.03)
    assert gm.fit(values[values >= LOW], 2, transform="log").mixture.weights[0] < 0.3


def test_rounded_values_get_no_spikes():
    random = np.random.default_rng(0)
    values = random.normal(random.choice([10, 15], 1000)).round()
    assert gm.select(reported(values, 9), range(1, 6)).best.k == 2


def test_a_component_beyond_the_limit_is_noted(fit):
    hidden = gm.fit(reported(VALUES, 12), 2, transform="log")
    assert "Component 0 lies nearly all beyond a limit" in gm.cutoffs(hidden).notes[0]
    assert not any("nearly all" in note for note in fit.notes)


def test_scores(fit):
    mixture, cells = fit.mixture, [*CELLS, None]
    expected = masses(mixture.weights, mixture.means[:, 0], mixture.sds[:, 0], VALUES)
    assert mixture.logpdf(cells) == pytest.approx([*np.log(expected.sum(axis=1)), 0])
    assert mixture.posterior(cells) == pytest.approx(np.vstack([expected / expected.sum(1)[:, None], mixture.weights]))
    assert mixture.classify(["<3", "<100", ">5", ">100", 4, 90, None]).tolist() == [0, -1, -1, 1, 0, 1, -1]


def test_gaps_weights_and_labels_keep_to_their_rows():
    counts, labels = np.arange(600) % 3, [int(value > 12) if i % 7 == 0 else None for i, value in enumerate(VALUES)]
    options = {"transform": "log", "tol": 1e-9}
    weighted = gm.fit([None, None, *CELLS], 2, sample_weight=[1, 1, *counts], labels=[None] * 2 + labels, **options)
    rows = np.repeat(np.arange(600), counts)
    repeated = gm.fit([CELLS[i] for i in rows], 2, labels=[labels[i] for i in rows], **options)
    assert (weighted.n, weighted.loglik) == (600, pytest.approx(repeated.loglik))
    assert "Left out 2 rows with no observed value." in weighted.notes


@pytest.mark.parametrize("room", [True, False])
def test_a_streamed_file_whose_limits_come_late(fit, room, tmp_path, monkeypatch):
    monkeypatch.setattr("gaussmix.sources.files.LARGE_BYTES", 0)
    monkeypatch.setattr("gaussmix.sources.files.WINDOW_CELLS", 600)
    monkeypatch.setattr("gaussmix.tables.binary.BATCH_CELLS", 250)
    if not room:
        monkeypatch.setattr("gaussmix.sources.spill.Spill.append", lambda spill, batch: False)
    pl.DataFrame({"a": [None, *sorted(CELLS)]}).write_parquet(path := tmp_path / "a.parquet")
    streamed = gm.fit(path, 2, transform="log")
    assert (streamed.n, streamed.loglik) == (600, pytest.approx(fit.loglik, abs=1e-2))


def test_fit_each_by_group_and_by_column(fit):
    frame = pd.DataFrame({"a": CELLS + reported(VALUES, 0, 1e9), "site": np.repeat(["x", "y"], 600)})
    groups, exact = gm.fit_each(frame, 2, by="site", transform="log"), gm.fit(VALUES, 2, transform="log")
    columns = gm.fit_each(pd.DataFrame({"a": CELLS, "b": VALUES}), 2, transform="log")
    for fits in (groups, columns):
        assert fits.table["loglik"] == pytest.approx([fit.loglik, exact.loglik])
    assert gm.fit_each([CELLS], 2)[0].loglik == gm.fit(CELLS, 2).loglik


@pytest.mark.parametrize("parametric", [False, True])
def test_the_bootstrap_gives_the_spread_over_samples(fit, parametric):
    fits = gm.fit_each([reported(drawn(600, seed)) for seed in range(60)], 2, transform="log", start=TRUTH)
    spread = np.std([one.mixture.means for one in fits], axis=0)
    assert gm.bootstrap(fit, CELLS, 199, parametric=parametric).se.means == pytest.approx(spread, rel=0.3)


def test_the_ratio_test_censors_its_replicates():
    alone = reported(np.random.default_rng(0).lognormal(1.2, 0.6, 200).round(3))
    assert gm.likelihood_ratio_test(alone, 1, 19, transform="log").p_value > 0.05
    assert gm.likelihood_ratio_test(CELLS[:200], 1, 19, transform="log").p_value == 0.05


def test_a_group_with_no_exact_value_fails_alone():
    fits = gm.fit_each([*CELLS, "<3", "<5", ">9"], 1, by=[0] * 600 + [1] * 3)
    assert (fits[0].n, "Every value of column 0 is censored" in str(fits[1])) == (600, True)


BOTH = pd.DataFrame({"age": np.arange(600) % 50, "IgG": CELLS})


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: gm.fit(BOTH, 2),
        lambda fit: gm.select(BOTH),
        lambda fit: gm.fit_each(BOTH, 2, by=np.arange(600) % 2),
        lambda fit: gm.fit(dd.from_pandas(BOTH[["IgG"]], 2), 2),
        lambda fit: gm.fit(VALUES, 2, sample_weight=BOTH["IgG"]),
        lambda fit: gm.Mixture(means=[[0, 0]], sds=[[1, 1]]).predict(BOTH),
        lambda fit: gm.Mixture(means=[0], scales=[1], df=3).predict(BOTH["IgG"]),
        lambda fit: fit.mixture.cdf(BOTH["IgG"]),
        lambda fit: fit.mixture.impute(BOTH["IgG"]),
        lambda fit: gm.plot.scatter(BOTH),
    ],
)
def test_what_cannot_use_limits_refuses_them_by_name(fit, call):
    with pytest.raises(gm.GaussmixError, match="censored cells in column 'IgG'"):
        call(fit)


def test_the_histogram_has_a_bar_for_each_side(fit):
    ax = gm.plot.histogram(fit, [*CELLS, None], ax=FittedFigure(SIZE).add_subplot())
    bars = [patch.get_data() for patch in ax.patches]
    below, above = np.mean(VALUES < LOW), np.mean(VALUES > HIGH)
    assert [bar.values @ np.diff(bar.edges) for bar in bars] == pytest.approx([1 - below - above, below, above])
    assert np.exp([bars[1].edges[1], bars[2].edges[0]]) == pytest.approx([LOW, HIGH])
    assert (ax.get_xscale(), ax.get_title("right")) == ("log", "")
    assert f"<3: {round(600 * below)} rows" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert list(gm.plot.overview(fit, [*CELLS, None]))[:3] == ["histogram", "qq", "uncertainty"]


@pytest.mark.parametrize(("seed", "cell"), [(1, "<3"), (2, "<3"), (1, ">3000")])
def test_a_wholly_censored_component_has_its_rows_and_no_false_precision(seed, cell):
    cells = [cell] * 400 + [f"{value:.1f}" for value in np.random.default_rng(seed).lognormal(4.5, 0.7, 500)]
    fit, limit, hidden = gm.fit(cells, 2, transform="log"), float(cell[1:]), int(cell[0] == ">")
    assert fit.mixture.classify([cell, 90]).tolist() == [hidden, 1 - hidden]
    errors = gm.bootstrap(fit, cells, 19)
    cuts = gm.cutoffs(errors)
    assert (cuts.thresholds[0] - limit) * (1 - 2 * hidden) > -1e-9
    assert np.isnan([cuts.lower.thresholds, cuts.grey_from, errors.se.thresholds, errors.se.means[hidden]]).all()
    assert (errors.se.means[1 - hidden] > 0) & (errors.se.weights > 0).all()
    x, y = gm.plot.histogram(fit, cells, ax=FittedFigure(SIZE).add_subplot()).lines[0].get_data()
    assert y[(np.exp(x) - limit) * (1 - 2 * hidden) < 0].max() < 0.01


def test_the_bars_between_two_limits_are_at_their_height():
    values = drawn(8000)
    cells = reported(values[:4000], 3) + reported(values[4000:], 10)
    ax = gm.plot.histogram(TRUTH, cells, bins=[3, 5, 10, 150], ax=FittedFigure(SIZE).add_subplot())
    bars, below, _ = (patch.get_data().values * np.diff(patch.get_data().edges) for patch in ax.patches)
    assert [*below, *bars] == pytest.approx(np.diff([0, *TRUTH.cdf([3, 5, 10, 150])]), abs=0.015)


def test_a_censored_cell_ends_at_a_truncation_and_takes_no_errors():
    values = VALUES[VALUES > 2]
    fit = gm.fit(reported(values), 2, transform="log", truncation=(2, np.inf))
    weights, means, sds = fit.mixture.weights, fit.mixture.means[:, 0], fit.mixture.sds[:, 0]
    lost = fit.mixture.cdf(2)
    recorded = (masses(weights, means, sds, values).sum(axis=1) - lost * (values < LOW)) / (1 - lost)
    assert fit.loglik == pytest.approx(np.log(recorded).sum())
    with pytest.raises(gm.GaussmixError, match="errors needs measured values"):
        gm.fit(CELLS, 2, errors=np.ones(600))
