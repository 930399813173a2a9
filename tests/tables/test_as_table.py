import subprocess
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from gaussmix.errors import GaussmixError
from gaussmix.tables import Table, as_table

NAN = np.nan
FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


def test_arrays_load_no_reader():
    code = (
        "import sys, gaussmix.tables as t; t.as_table([1, None]);"
        "assert not {'polars', 'narwhals', 'pandas', 'chardet', 'fastexcel'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_arrays_and_blocks_are_not_copied(dtype, tmp_path):
    array = np.arange(12, dtype=dtype).reshape(4, 3)
    np.save(tmp_path / "a.npy", array)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    frame = pd.DataFrame(array, columns=list("abc"), copy=False)
    column = pl.Series("a", array[0])
    for data in (array, array.T, array[::2, 1], mapped, frame, frame["b"], column):
        values = as_table(data).values
        assert type(values) is np.ndarray
        assert values.dtype == dtype
        assert np.shares_memory(values, np.asarray(data))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([1, None, 3], [[1], [NAN], [3]]),
        ([[True, False]], [[1, 0]]),
        (range(2), [[0], [1]]),
        ([[Decimal("1.5"), pd.NA]], [[1.5, NAN]]),
        (np.ma.array([[1, 2]], mask=[[0, 1]]), [[1, NAN]]),
        (np.array([1.5], ">f8"), [[1.5]]),
        (np.array([1.5], "f2"), [[1.5]]),
        (pa.array([1, None]), [[1], [NAN]]),
        (pa.chunked_array([[1], [None]], pa.int8()), [[1], [NAN]]),
        (pd.Series([1, None], dtype="Int64"), [[1], [NAN]]),
        (pl.Series([1, None]), [[1], [NAN]]),
        (pd.DataFrame([[1, 2.5]]), [[1, 2.5]]),
    ],
)
def test_unnamed_data_become_float64_whatever_columns_are_asked_for(data, expected):
    table = as_table(data, ["a"])
    assert table.names is None
    assert table.values.dtype == np.float64
    assert_array_equal(table.values, expected)


def test_masked_array_is_left_unchanged():
    masked = np.ma.array([1.0, 2.0], mask=[0, 1])
    assert_array_equal(as_table(masked).values, [[1], [NAN]])
    assert_array_equal(masked.data, [1, 2])


@FRAMES
def test_nullable_types(frame):
    cells = {"i": [1, None], "b": [None, True], "d": [Decimal("0.25"), None], "none": [None, None]}
    table = as_table(frame(cells))
    assert table.names == tuple(cells)
    assert_array_equal(table.values, [[1, NAN, 0.25, NAN], [NAN, 1, NAN, NAN]])


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_pandas_extension_types(backend):
    frame = pd.DataFrame({"i": [1, None], "f": [None, 0.5], "b": [True, None]})
    frame = frame.convert_dtypes(dtype_backend=backend)
    assert_array_equal(as_table(frame).values, [[1, NAN, 1], [NAN, 0.5, NAN]])
    assert_array_equal(as_table(frame.assign(o=[Decimal(2), None])).values[:, :3], as_table(frame).values)
    assert_array_equal(as_table(frame["b"]).values, [[1], [NAN]])


@FRAMES
def test_columns_are_matched_by_name(frame):
    data = frame({"a": [1.0], "text": ["x"], "b": [2]})
    table = as_table(data, ["b", "a"])
    assert table.names == ("b", "a")
    assert_array_equal(table.values, [[2, 1]])
    assert_array_equal(as_table(table, ["a"]).values, [[1]])
    assert as_table(table) is table
    with pytest.raises(GaussmixError, match="no column named 'c'"):
        as_table(data, ["a", "c"])


def test_integer_labels_are_matched_as_names_not_positions():
    table = as_table(pd.DataFrame({2: [1.0], 0: [2.0], 1: [3.0]}), ["0", "2"])
    assert_array_equal(table.values, [[2, 1]])


@FRAMES
@pytest.mark.parametrize("cell", ["x", "1.5", date(2020, 1, 1)])
def test_a_column_that_is_not_numeric_is_named(frame, cell):
    with pytest.raises(GaussmixError, match=r"'odd'.*[dD]rop"):
        as_table(frame({"a": [1.0], "odd": [cell]}))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        (np.empty((3, 0)), "empty"),
        (pd.DataFrame({"a": []}), "empty"),
        (pl.DataFrame(), "empty"),
        ([[1, 2], [3]], "row 1 has 1"),
        ([[1, 2], [3, "x"]], "Row 1, column 1 .* 'x'"),
        (np.array([["1", "2"]]), "Row 0, column 0"),
        ([1j], "complex"),
        (pd.DataFrame({"z": [1j]}), "'z' is not numeric"),
        (pd.DataFrame({"c": pd.Categorical([1, 2])}), "'c' is not numeric"),
        (np.array(["2020-01-01"], "M8[D]"), "dates"),
        (sparse.eye_array(2), "sparse"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        (None, "Cannot use NoneType"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column is named 'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), "More than one column is named 'a'"),
        (pl.LazyFrame({"a": [1]}), "lazy"),
    ],
)
def test_bad_input_names_its_cause(data, message):
    with pytest.raises(GaussmixError, match=message):
        as_table(data)


def test_table_without_names_passes_through():
    table = Table(np.zeros((1, 2)))
    assert as_table(table, ["a"]) is table
