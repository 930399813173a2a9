"""Frames of every library are matched by name, and keep their columns and rows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gaussmix as gm
from gaussmix.sklearn import GaussianMixture

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 6)) * np.arange(1, 7), columns=list("abcdef"))
KINDS = {
    "pandas": lambda frame: frame,
    "Polars": pl.from_pandas,
    "table": pa.Table.from_pandas,
    "batch": pa.RecordBatch.from_pandas,
    "reader": lambda frame: pa.Table.from_pandas(frame).to_reader(),
    "records": lambda frame: pa.RecordBatch.from_pandas(frame).to_struct_array(),
}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_columns_are_matched_by_name(kind):
    pair = FRAME[["a", "b"]]
    weighted = gm.fit(kind(pair.assign(w=2)), 1, sample_weight="w")
    for mixture in weighted.mixture, GaussianMixture().fit(pair).mixture_:
        assert mixture.columns == ("a", "b")
        assert_allclose(mixture.logpdf(kind(FRAME[["c", "b", "a"]])), mixture.logpdf(pair.to_numpy()))


def test_numbered_columns_are_matched_by_number():
    numbered = pd.DataFrame(FRAME.to_numpy())
    mixture = gm.fit(numbered[[1, 0]], 1).mixture
    assert_allclose(mixture.logpdf(numbered[[0, 1]]), mixture.logpdf(numbered[[1, 0]]))


def test_a_column_of_objects_that_starts_empty_is_what_its_values_are():
    def starting_empty(values):
        return FRAME.assign(late=pd.Series([None] * 150 + list(values), dtype=object))

    assert gm.fit(starting_empty(range(90)), 1, covariance="diag").mixture.means[0, -1] == pytest.approx(44.5, abs=0.01)
    with pytest.raises(gm.GaussmixError, match="'late' is not numeric"):
        gm.fit(starting_empty("x" * 90), 1)


@pytest.mark.parametrize(
    "derive",
    [
        lambda frame: frame[["a", "b"]],
        lambda frame: frame[["a", "b"]].dropna(),
        lambda frame: frame[frame["c"] > 0],
        lambda frame: frame[frame["c"] > 5][["a", "b"]],
        lambda frame: frame.set_index("c"),
    ],
)
def test_lazy_labels_stay_with_their_rows(derive, tmp_path):
    for part in range(8):
        FRAME[part::8].reset_index(drop=True).to_parquet(tmp_path / f"{part}.parquet")
    fit, frame = gm.fit(FRAME[["a", "b"]], 2), derive(dd.read_parquet(tmp_path))
    frame["component"] = fit.predict(frame)
    rows = frame.compute()
    assert_array_equal(rows["component"], fit.predict(rows))
