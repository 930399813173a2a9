"""Which columns of a file are used, and what becomes of the others."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gaussmix.errors import GaussmixError
from gaussmix.tables.files import read

N = 60
SCATTERED = np.random.default_rng(0).permutation(10_000)[:N]


def with_column(name, cells):
    return "\n".join([f"{name},size", *(f"{cell},{i}.5" for i, cell in enumerate(cells))]).encode()


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(1, N + 1), "row numbers"),
        ("Unnamed: 0", SCATTERED, "ids"),
        ("patientID", SCATTERED // 100, "ids"),
        ("编号", SCATTERED, "ids"),
        ("tag", [f"{i:05}" for i in SCATTERED], "ids"),
        ("true_label", SCATTERED % 3, "class labels"),
        ("day", ["2020-01-31"] * N, "dates"),
        ("date", 20200101 + SCATTERED % 28, "dates"),
        ("site", ["north", "south", "3"] * 20, "text such as 'north'"),
        ("gap", ["", "NA"] * 30, "no values"),
    ],
)
def test_what_is_not_a_measurement_is_left_out_and_named(name, cells, reason):
    sheet = read(with_column(name, cells))
    assert sheet.table.names == ("size",)
    assert f"{name!r} ({reason}" in sheet.table.notes[0]
    assert "columns=" in sheet.table.notes[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", SCATTERED),
        ("x", np.sort(SCATTERED)),
        ("height", range(150, 150 + N)),
        ("count", SCATTERED % 3),
        ("acid", SCATTERED),
        ("number of eggs", SCATTERED % 5),
        ("refractive index", SCATTERED),
        ("ID", SCATTERED / 8),
        ("target", SCATTERED),
        ("bearing", [f"{i % 36 * 10:03}" for i in SCATTERED]),
        ("x", [1, 2, 3]),
    ],
)
def test_measurements_are_not_taken_for_ids(name, cells):
    assert read(with_column(name, cells)).table.names == (name, "size")


@pytest.mark.parametrize("row", ["{}\n", "{},a\n"])
def test_the_only_numeric_column_is_used_even_if_it_counts_up(row):
    text = "".join(map(row.format, ["x", *range(N)]))
    assert_array_equal(read(text.encode()).table.values[:, 0], range(N))


def test_columns_override_the_choice():
    sheet = read(b"id,a,b\n7,1,2\n9,3,4\n", columns=["b", "id"])
    assert_array_equal(sheet.table.values, [[2, 7], [4, 9]])
    assert sheet.table.notes == ()


def test_a_file_without_names_is_matched_by_order():
    data = b"1.5,2.5\n3.5,4.5\n"
    assert read(data, columns=["a", "b"]).table.names == ("a", "b")
    assert_array_equal(read(data, columns=["column_2"]).table.values, [[2.5], [4.5]])
    with pytest.raises(GaussmixError, match="no column named 'a'"):
        read(data, columns=["a"])


def test_kept_columns_and_the_frame_line_up_with_the_table():
    data = b"id;a;w;kind;k\n007;1,50;0,5; None;1.0\n\n008;2;2;NA;\n009;3;;b;2.0\n"
    sheet = read(data, keep=["w", "kind", "k", "id"])
    assert sheet.table.names == ("a",)
    assert sheet.table.notes == ()
    assert_array_equal(sheet.numbers("w"), [0.5, 2, np.nan])
    assert sheet.labels("kind").tolist() == ["None", None, "b"]
    assert sheet.labels("k").tolist() == [1, None, 2]
    assert sheet.labels("id").tolist() == ["007", "008", "009"]
    assert sheet.frame["id", "a"].rows() == [("007", "1,50"), ("008", "2"), ("009", "3")]
    with pytest.raises(GaussmixError, match="Row 5, column 'kind' holds 'b'"):
        sheet.numbers("kind")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["z"]}, "no column named 'z'"),
        ({"columns": ["z"]}, "no column named 'z'"),
        ({"columns": ["a"], "keep": ["a"]}, "another use"),
        ({"columns": ["t"]}, "Row 2, column 't' holds 'x'"),
        ({"decimal": ";"}, "decimal="),
        ({"encoding": "klingon"}, "encoding="),
        ({"sheet": 1}, "not a workbook"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(GaussmixError, match=message):
        read(b"a,t\n1,x\n", **options)
