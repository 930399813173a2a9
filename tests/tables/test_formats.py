"""Workbooks, Parquet and .npy, and reading in batches."""

import gzip
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from gaussmix.errors import GaussmixError
from gaussmix.tables import binary, delimited, text
from gaussmix.tables.files import read, scan


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Notes")
        data = book.add_worksheet("Data")
        rows = [["Survey"], [], ["id", "a", "b"], ["007", 1 / 3, 1.25e-12], [], ["008", "2.5", 4], ["009", 3]]
        for i, row in enumerate(rows):
            data.write_row(i + 1, 1, row)
        data.write_formula("D8", "=1/0", None, "#DIV/0!")
        book.add_worksheet("Bad").write_column(2, 0, ["c", 1, "x", 3])
        book.add_worksheet("Commas").write_column(0, 0, ["c", "1,5", 1.234])
    return tmp_path / "book.xlsx"


def test_workbook_keeps_every_digit_and_names_failed_formulas(workbook):
    sheet = read(workbook)
    assert_array_equal(sheet.table.values, [[1 / 3, 1.25e-12], [2.5, 4], [3, np.nan]])
    assert sheet.frame["id"].to_list() == ["007", "008", "009"]
    assert all(part in " ".join(sheet.table.notes) for part in ("sheet 'Data'", "sheet=", "#DIV/0! in D8"))
    assert_array_equal(read(workbook.read_bytes(), sheet=2).table.values, sheet.table.values)
    assert_array_equal(read(workbook, sheet="Commas", decimal=",").table.values, [[1.5], [1.234]])


@pytest.mark.parametrize(
    ("sheet", "message"), [("Bad", "Row 5, column 'c' holds 'x'"), ("About", "no table"), (9, "'Data'")]
)
def test_bad_sheets(workbook, sheet, message):
    with pytest.raises(GaussmixError, match=message):
        read(workbook, sheet=sheet)


def test_parquet_types(tmp_path):
    frame = pl.DataFrame(
        {
            "i": [1, None],
            "d": [None, Decimal("0.5")],
            "day": [None, date(2020, 1, 1)],
            "flag": [None, True],
            "list": [None, [2]],
            "kind": pl.Series(["a", "b"], dtype=pl.Categorical),
            "none": [None, None],
            "f": pl.Series([-999.9, 2], dtype=pl.Float32),
        }
    )
    frame.write_parquet(path := tmp_path / "t [1].parquet")
    sheet = read(path, na=-999.9)
    assert sheet.table.names == ("i", "d", "f")
    assert_array_equal(sheet.table.values, [[1, np.nan, np.nan], [np.nan, 0.5, 2]])
    assert sheet.frame.equals(frame)
    assert sheet.labels("kind").tolist() == ["a", "b"]
    assert read(path.read_bytes(), columns=["f"]).table.values.dtype == np.float32
    with pytest.raises(GaussmixError, match="'day' holds Date"):
        read(path, columns=["day"])


def test_parquet_folder_is_read_in_natural_order(tmp_path):
    (folder := tmp_path / "site=north").mkdir()
    (tmp_path / "_SUCCESS").touch()
    for part in range(12):
        pl.DataFrame({"x": [part + 0.5]}).write_parquet(folder / f"part.{part}.parquet")
    sheet = read(tmp_path)
    assert_array_equal(sheet.table.values[:, 0], np.arange(12) + 0.5)
    assert sheet.table.notes[0].startswith("Left out 'site'")


def test_npy(tmp_path):
    array = np.arange(40, dtype=np.float32).reshape(2, 20).T
    np.save(path := tmp_path / "a.npy", array)
    sheet = read(path)
    assert sheet.table.names == ("column_1", "column_2")
    assert_array_equal(sheet.table.values, array)
    assert_array_equal(sheet.frame.to_numpy(), array)
    assert np.isnan(read(path.read_bytes(), na=0).table.values[0, 0])
    np.save(path, np.array([3, 1]))
    assert_array_equal(read(path).table.values, [[3.0], [1.0]])
    np.save(path, np.array([(1.5, "a")], dtype=[("x", "f8"), ("t", "U1")]))
    assert read(path).table.names == ("x",)
    np.save(path, np.array([{}]), allow_pickle=True)
    with pytest.raises(GaussmixError, match="not a plain array"):
        read(path)


@pytest.mark.parametrize(
    "data",
    [b"PAR1\x15\x00", b"PK\x03\x04", b"\x93NUMPY", gzip.compress(b"a\n1\n")[:-9], bytes(range(256)) * 4],
    ids=["parquet", "xlsx", "npy", "gzip", "binary"],
)
def test_damaged_files(data):
    with pytest.raises(GaussmixError):
        read(data)


def test_absent_files(tmp_path):
    with pytest.raises(GaussmixError, match=r"Cannot read .*nowhere\.csv"):
        read(tmp_path / "nowhere.csv")
    with pytest.raises(GaussmixError, match=r"no \.parquet files"):
        read(tmp_path)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 700)
    monkeypatch.setattr(delimited, "_FIRST_BLOCK_BYTES", 700)
    monkeypatch.setattr(binary, "BATCH_CELLS", 200)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("kind", ["csv", "semicolons", "utf-16", "gzip", "parquet", "npy"])
def test_batches_add_up_to_the_whole(kind, tmp_path):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(500, 3))
    values[:300, 2] = np.nan
    values[[0, 450], 0] = -999
    frame = pl.DataFrame(values, list("abc"), nan_to_null=True).with_columns(
        id=pl.int_range(500).cast(pl.String).str.zfill(4), note=pl.Series(rng.choice(["NA", 'x,"\ny'], 500))
    )
    path = tmp_path / "data"
    with path.open("wb") as file:
        if kind == "parquet":
            frame.write_parquet(file)
        elif kind == "npy":
            np.save(file, values)
        elif kind == "semicolons":
            frame.write_csv(file, separator=";", decimal_comma=True)
        else:
            data = f"Title\n{frame.write_csv(null_value='NA')}".encode("utf-16" if kind == "utf-16" else "utf-8")
            file.write(gzip.compress(data) if kind == "gzip" else data)

    values[values == -999] = np.nan
    whole, scanned = read(path), scan(path)
    sheets = list(scanned)
    assert len(sheets) > 5
    assert_array_equal(whole.table.values, values)
    assert_array_equal(np.vstack([sheet.table.values for sheet in sheets]), values)
    assert pl.concat(sheet.frame for sheet in sheets).equals(whole.frame)
    assert (scanned.names, scanned.notes) == whole.table[1:]
    assert scanned.notes[-1].startswith("-999 lies apart")
    if kind != "npy":
        assert whole.frame["id", "note"].equals(frame["id", "note"])


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("cell", ["1.5x", "1.5 2", "1,234", "1e999", "1;2", "0x10", "1.5.2", "1e", "true"])
@pytest.mark.parametrize("row", [300, 301, 600])
def test_a_late_bad_cell_is_named(cell, row):
    lines = ["# note", "a;b", *["1.5;2"] * 598]
    lines[100], lines[200], lines[row - 1] = "", "# pause", f"7;{cell}"
    scanned = scan("\n".join(lines).encode())
    for action in (scanned.gather, lambda: list(scanned)):
        with pytest.raises(GaussmixError, match=f"Row {row}[, ]"):
            action()


def test_a_parquet_batch_is_decoded_once(tmp_path, monkeypatch):
    starts, rows = [], binary._parquet_rows
    monkeypatch.setattr(binary, "BATCH_CELLS", 200)
    monkeypatch.setattr(binary, "_parquet_rows", lambda query, *span: starts.append(span[0]) or rows(query, *span))
    pl.DataFrame({"x": np.linspace(0, 1, 500)}).write_parquet(path := tmp_path / "t.parquet")
    list(scan(path))
    read(path)
    assert starts == [0, 200, 400, 0]


@pytest.mark.usefixtures("small_batches")
def test_a_wide_file_is_read_in_longer_blocks(monkeypatch):
    monkeypatch.setattr(text, "_WIDE", 4)
    values = np.random.default_rng(0).normal(size=(200, 40))
    sheets = list(scan(pl.DataFrame(values).write_csv().encode()))
    assert_array_equal(np.vstack([sheet.table.values for sheet in sheets]), values)
    assert len(sheets) < 30


@pytest.mark.parametrize("bad", ["x", "inf"])
def test_columns_of_mixed_types_keep_their_places(bad, tmp_path):
    columns = {"a": ["1.5", "2", "3"], "b": [4, 6, 5], "c": [0.5, None, 7], "d": ["8.5", "9", "1"], "e": [3, 9, 2]}
    pl.DataFrame(columns).write_parquet(path := tmp_path / "t.parquet")
    assert_array_equal(read(path).table.values, np.array([*columns.values()], float).T)
    pl.DataFrame(columns | {"d": ["8.5", bad, "1"]}).write_parquet(path)
    with pytest.raises(GaussmixError, match=f"Row 2, column 'd' holds '{bad}'"):
        read(path)
