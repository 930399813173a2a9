"""Many small fits, and frames in place of arrays."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from naive import assert_close, groups

import gaussmix as gm
from gaussmix.search.stack import Stack

TABLE, CLASSES = groups(0, [70, 50], [[0, 0, 0], [5, 8, -6]])
COLUMNS = dict(zip("abc", TABLE.T, strict=True))
frames = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])


@pytest.mark.parametrize("options", [{}, {"covariance": "E", "seed": 3}, {"sample_weight": 1 + CLASSES}])
def test_each_column_gets_the_fit_that_it_would_get_alone(options):
    for fit, column in zip(gm.fit_each(TABLE, 2, **options), TABLE.T, strict=True):
        alone = gm.fit(column, 2, **options)
        assert_close(fit.mixture, alone.mixture, 1e-3)
        assert (fit.bic, fit.notes) == (pytest.approx(alone.bic, abs=0.01), alone.notes)


@pytest.mark.parametrize(("bad", "reason"), [(3.0, "distinct"), (np.nan, "observed|missing"), (np.inf, "inf")])
def test_failure_stays_in_its_place(bad, reason):
    fits = gm.fit_each(np.insert(TABLE, 1, bad, axis=1), 2)
    assert [isinstance(fit, gm.Fit) for fit in fits] == [True, False, True, True]
    with pytest.raises(gm.GaussmixError, match=reason):
        raise fits[1]
    assert fits.table["error"] == [None, str(fits[1]), None, None]
    assert fits.table[2]["threshold_0"] == fits[2].mixture.thresholds()[0]
    assert len(fits.table.to_pandas()) == len(fits.table.to_polars()) == 4


def test_items_may_differ_in_length_and_each_chooses_its_k():
    fits = gm.fit_each({"one": TABLE[:70, 0], "none": [], "two": TABLE[:, 1]}, range(1, 4))
    assert fits.names == ["one", "none", "two"]
    assert (fits["one"].k, fits["two"].k) == (1, 2)
    assert isinstance(fits["none"], gm.GaussmixError)


@frames
def test_groups_are_fitted_in_order_of_appearance(frame):
    fits = gm.fit_each(frame({**COLUMNS, "site": ["z", "y"] * 60}), 2, by="site")
    assert fits.names == ["z", "y"]
    assert fits["y"].mixture.columns == ("a", "b", "c")
    assert fits["y"].loglik == pytest.approx(gm.fit(TABLE[1::2], 2).loglik)


def test_mistake_in_the_options_is_raised_once():
    with pytest.raises(gm.GaussmixError, match="Unknown covariance"):
        gm.fit_each(TABLE, 2, covariance="round")


@frames
def test_columns_are_matched_by_name(frame):
    fit = gm.fit(frame(COLUMNS), 2)
    shuffled = frame({"note": ["x"] * 120, **dict(reversed(COLUMNS.items()))})
    assert fit.loglik == gm.fit(TABLE, 2).loglik
    np.testing.assert_array_equal(fit.mixture.logpdf(shuffled), fit.mixture.logpdf(TABLE))
    assert gm.fit(shuffled, start=fit.mixture).loglik == pytest.approx(fit.loglik, abs=0.01)
    np.testing.assert_array_equal(gm.bootstrap(fit, shuffled, 5).se.means, gm.bootstrap(fit, TABLE, 5).se.means)
    with pytest.raises(gm.GaussmixError, match="'b'"):
        fit.predict(frame({"a": [1.0], "c": [1.0]}))


@frames
def test_nulls_are_missing_cells_and_columns_can_hold_weights_and_labels(frame):
    counts = [None if i % 7 == 0 else round(10 * value) for i, value in enumerate(TABLE[:, 0])]
    data = frame({"count": counts, "b": TABLE[:, 1], "times": 1 + CLASSES, "kind": ["x", *[None] * 118, "y"]})
    fit = gm.fit(data.convert_dtypes() if frame is pd.DataFrame else data, sample_weight="times", labels="kind")
    rows = np.column_stack([np.array(counts, float), TABLE[:, 1]])
    assert (fit.mixture.columns, fit.mixture.component_names) == (("count", "b"), ("x", "y"))
    assert fit.loglik == pytest.approx(gm.fit(rows, sample_weight=1 + CLASSES, labels=[0, *[None] * 118, 1]).loglik)


def test_a_later_fit_does_not_write_to_the_traces_of_a_stack(monkeypatch):
    handed, run = [], Stack.run
    monkeypatch.setattr(
        Stack, "run", lambda *arguments, **options: handed.extend(options.values()) or run(*arguments, **options)
    )
    generator = np.random.default_rng(0)
    table = generator.normal(size=(200, 3)) + 4 * generator.integers(2, size=(200, 3))
    gm.fit_each(table, 2, threads=1)
    (traces,) = handed
    traces[:] = 0
    gm.fit(table[:, 0], 2, threads=1)
    assert not traces.any()
