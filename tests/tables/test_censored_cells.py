"""Cells such as <3, in files and in memory."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gaussmix import GaussmixError
from gaussmix.tables import as_censored_table, as_table, read_table
from gaussmix.tables.censoring import spelt
from gaussmix.tables.files import read, scan


def cells(table, column=-1):
    sides = np.zeros(table.values.shape) if table.censored is None else table.censored
    pairs = zip(table.values[:, column], sides[:, column], strict=True)
    return " ".join(spelt(value, side) if side else f"{value:g}" for value, side in pairs)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\n<3\n> 2000\n4.5\nNA\n", "<3 >2000 4.5 nan"),
        ("a\n<=1\n≥ 9\n＜３\n=>7\n<-2\n<1e-3\n4\n<NA>\n", "<1 >9 <3 >7 <-2 <0.001 4 nan"),
        ("<3\n4\n5\n", "<3 4 5"),
        ("S1,<3\nS2,<3\nS3,4\n", "<3 <3 4"),
        ("a\n≤0,5\n1,5\n2,25\n", "<0.5 1.5 2.25"),
        ("id;a\nx;<0,5\ny;<0,5\nz;<0,5\nv;1.234\nw;4.5\n", "<0.5 <0.5 <0.5 1.234 4.5"),
        ("id;a\nx;<0.5\ny;1,5\nz;>2.000\nw;2,25\n", "<0.5 1.5 >2000 2.25"),
        ('id,a\nx,">2,000"\ny,177.5\n', ">2000 177.5"),
        ("id a\nx < 3\ny 4\nz >= 5\n", "<3 4 >5"),
        ("a\n<3 mg/l\n<3\n4 mg/l\n5 mg/l\n", "<3 <3 4 5"),
        ("a\n<$3\n$4\n$5\n", "<3 4 5"),
        ("a\n1\n2\n3\n>999\n>999\n999\n", "1 2 3 >999 >999 nan"),
        ("id,a\nx,<3\ny,4\nz,6\nMean,5\n", "<3 4 6"),
        ("Title\n\nid,LOD,a\n,mg/l,mg/l\nx,1,<3\ny,1,<3\nz,2,4\n", "<3 <3 4"),
        ("a\n<3\n<3\n", "<3 <3"),
    ],
)
def test_limits_as_they_are_typed(text, expected):
    assert cells(read(text.encode()).table) == expected


@pytest.mark.parametrize("censored", [900, 1500, 60_000])
def test_a_mostly_censored_column_is_a_measurement(censored):
    table = read(b"age,IgG\n" + b"30,<3\n" * censored + b"31,4.5\n32,5.5\n").table
    assert table.names == ("age", "IgG")
    assert table.censored.sum(axis=0).tolist() == [0, -censored]
    assert f"'IgG' ({censored:,}, such as <3)" in table.notes[-1]


@pytest.mark.parametrize("bands", ["<18 18-65 >65 <18", "<=50K >50K <=50K >50K", "<1 <1 1 2-5 2-5 >5", "<5 >5 <5"])
def test_bands_are_not_measurements(bands):
    table = read(("band,x\n" + "".join(f"{band},{i}.5\n" for i, band in enumerate(bands.split()))).encode()).table
    assert (table.names, table.censored) == (("x",), None)
    assert "Left out 'band'" in table.notes[0]


@pytest.mark.parametrize("names", [("<5", "5-14", ">65"), ("<2", "<20", ">20")])
def test_bands_may_name_columns(names):
    assert read(f"site,{','.join(names)}\na,1,2,3\nb,4,6,5\nc,9,8,7\n".encode()).table.names == names


@pytest.mark.parametrize("cell", ["<LOD", "< LLOQ", "BDL", "not detected", "ND", "below detection limit"])
def test_a_limit_must_be_given_and_is_not_to_be_dropped(cell):
    with pytest.raises(GaussmixError, match=r"Row 2, column 'a' .* does not give its limit") as error:
        read(f"age,a\n1,{cell}\n2,{cell}\n7,{cell}\n3,4.5\n".encode())
    assert ("na=" in str(error.value)) == (cell == "ND")


def test_options_and_roles():
    content = b"w;a\n<1;>2,000\n2;177\n3;<3\n"
    with pytest.raises(GaussmixError, match="could be 2000 or 2"):
        read(content)
    sheet = read(content, decimal=".", na="<3", keep=["w"])
    assert cells(sheet.table) == ">2000 177 nan"
    with pytest.raises(GaussmixError, match="Row 2, column 'w' holds '<1', which is only a limit"):
        sheet.numbers("w")


@pytest.mark.parametrize("kind", ["csv", "parquet", "excel"])
def test_any_format_gives_back_what_was_written(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("gaussmix.tables.binary.BATCH_CELLS", 300)
    random = np.random.default_rng(len(kind))
    values, sides = random.normal(size=(400, 3)).round(2), random.choice([-1, 0, 0, 1], (400, 3))
    sides[:250, 0] = sides[:, 1] = 0
    signs = np.array(["", "> ", "≤"])[sides]
    frame, path = pl.DataFrame(np.strings.add(signs, values.astype(str)), list("abc")), tmp_path / "data.xlsx"
    frame.to_pandas().to_excel(path, index=False) if kind == "excel" else getattr(frame, f"write_{kind}")(path)
    whole = read(path).table
    assert (whole.values == values).all()
    assert (whole.censored == sides).all()
    assert " ".join(cells(sheet.table, 0) for sheet in scan(path)) == cells(whole, 0)


TEXT, MIXED = ["<3", "4.5", None, "> 2000", "≤0,5"], ["<3", 4.5, np.nan, "> 2000", "≤0,5"]


@pytest.mark.parametrize(
    "data",
    [
        MIXED,
        [[1, cell] for cell in MIXED],
        np.array([cell or "" for cell in TEXT]),
        np.ma.masked_equal([cell or "x" for cell in TEXT], "x"),
        pd.Series(MIXED),
        pd.Series(TEXT, dtype="category"),
        pd.DataFrame({"x": range(5), "a": TEXT}),
        pl.DataFrame({"x": range(5), "a": TEXT}),
        pa.array(TEXT),
    ],
)
def test_limits_in_memory(data):
    table = pickle.loads(pickle.dumps(as_censored_table(data)))
    assert cells(table) == "<3 4.5 nan >2000 <0.5"
    assert cells(table._replace(notes=()).take([0, 3])) == "<3 >2000"
    assert table.take([1, 2]).censored is None
    with pytest.raises(GaussmixError, match=r"censored cells in column .* \(such as <3 and >2000\)"):
        as_table(data)


def test_a_part_of_a_censored_column_need_not_hold_a_limit():
    assert cells(as_censored_table(pl.Series(TEXT)[1:3])) == "4.5 nan"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (["<3", 4, "haemolysed"], "Row 2, column 0 .* 'haemolysed', which is neither"),
        ([4, "<LOD"], "Row 1, column 0 .* does not give its limit"),
        ([4.5, ">2,000"], "could mean 2000 or 2"),
        (pd.DataFrame({"id": ["1", "2"], "a": ["<3", "4"]}), "'id' is not numeric"),
    ],
)
def test_bad_cells_in_memory_are_named(data, message):
    with pytest.raises(GaussmixError, match=message):
        as_censored_table(data)


@pytest.mark.parametrize("ages", [False, True])
@pytest.mark.parametrize("cell", ["<3*", "< LOD (3)", "<LOQ=3.0", "less than 3", "Below 3", "'<3", "more than 3"])
def test_limits_in_other_words(tmp_path, cell, ages):
    cells = [cell] * 40 + ["4.5", "7", "12.5"] + [cell] * 20
    rows = [f"{20 + i % 7}," * ages + text for i, text in enumerate(cells)]
    (path := tmp_path / "d.csv").write_text("\n".join(["age," * ages + "IgG", *rows]))
    for table in (read_table(path), as_censored_table(cells)):
        assert table.values[:, -1].tolist() == [3] * 40 + [4.5, 7, 12.5] + [3] * 20
        assert table.censored[:, -1].sum() == (60 if "more" in cell else -60)


@pytest.mark.parametrize("cell", ["neg (<3)", "<3 repeated twice", "< NWG"])
def test_a_limit_that_cannot_be_read_is_neither_text_nor_missing(tmp_path, cell):
    cells = ["4.5", "7", "12.5"] + [cell] * 20
    (path := tmp_path / "d.csv").write_text("age,IgG\n" + "".join(f"{i}.5,{text}\n" for i, text in enumerate(cells)))
    with pytest.raises(GaussmixError, match="Write just its sign and limit, as in <3, or choose"):
        read_table(path)


def test_a_column_may_be_named_like_a_limit(tmp_path):
    (path := tmp_path / "d.csv").write_text("country,under 5\nA,1.5\nB,2.5\nC,4\n")
    assert read_table(path).names == ("under 5",)


def test_only_files_are_read():
    with pytest.raises(GaussmixError, match="path of a file, not a DataFrame"):
        read_table(pd.DataFrame({"a": [1]}))
