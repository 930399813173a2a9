"""Encodings, units, ids, survey headers and other formats; and files that are too long in a line, or that change."""

import gzip
import os
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
from numpy.testing import assert_array_equal

import gaussmix as gm
from gaussmix.sources import files
from gaussmix.tables import binary, text
from gaussmix.tables.files import scan

ROWS = np.random.default_rng(0).normal([50, 30], 2, (60, 2)).round(2)


def lines(header, row):
    return header + "\n" + "".join(row.format(*cells, i=i) + "\n" for i, cells in enumerate(ROWS))


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Größe,Gewicht", "cp1252"),
        ("Temp (°C),pH", "cp1252"),
        ("Długość,Szerokość", "cp1250"),
        ("Длина,Ширина", "cp1251"),
        ("密度,含糖率", "gbk"),
        ("長さ,重さ", "cp932"),
        ("길이,무게", "cp949"),
        ("LPS+IL4,control", "ascii"),
    ],
)
def test_a_short_header_above_many_numbers(header, encoding):
    assert gm.read((lines(header, "{},{}") + "1.5,2.5\n" * 50_000).encode(encoding)).names == tuple(header.split(","))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("a,b", "{} mm,{}"),
        ("a,b", "{}mm,{}%"),
        ("a\tb", "${}\t{} °C"),
        ("a;b", "{} mg/dL;{} parsecs"),
        ("a  b", "{} mm  {} g"),
        ("name,a,b", "# {i},{},{}"),
        ("room,a,b", "{i}A,{},{}"),
        ('name,a,b\nWho?,On a scale of 1 to 99,How sad are you?\n"{""Id"":1}","{""Id"":2}","{""Id"":3}"', "s,{},{}"),
    ],
)
def test_habits_that_leave_the_numbers_alone(header, row):
    table = gm.read(lines(header, row).encode())
    assert table.names == ("a", "b")
    assert_array_equal(table.values, ROWS)


def test_units_beside_decimal_commas_and_gaps():
    table = gm.read("a;b\n1,5 mm;-€2\nNA;€1.200,5\n2 mm;3\n2,5;€4\n3 mm;€5\n".encode())
    assert_array_equal(table.values, [[1.5, -2], [np.nan, 1200.5], [2, 3], [2.5, 4], [3, 5]])
    assert "'a' in mm" in table.notes[-1]


def test_a_header_of_doses_is_not_data():
    assert gm.read(lines("10 mg,20 mg", "{},{}").encode()).names == ("10 mg", "20 mg")


def test_stars_and_failed_formulas_are_missing():
    table = gm.read(b"*  2.5\n1.5  ****\n#DIV/0!  4\n3  #WERT!\n5  6\n")
    assert np.isnan(table.values).sum() == 4
    assert "'#DIV/0!', '#WERT!'" in table.notes[-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines("a,b", "{} mm,{}") + "5 cm,30\n", "'5 cm', which is not a number in mm"),
        (lines("a,b", "{} mm,{}") + "<3 cm,30\n", "Row 62, column 'a' holds '<3 cm'"),
        (lines("a,ticked", "{},{i}1") + '50,"2,8"\n', "column 'ticked' holds '2,8'"),
        ("a;b\n980;1\n1.040;5\n875;2\n", "could be 1.04 or 1040"),
        ("a;b\n980;1\n1,040;5\n875;2\n", "could be 1040 or 1.04"),
        ("a,b\nND,ND\n1,2\n3,4\n5,6\n", "Row 2, column 'a' holds 'ND'"),
    ],
    ids=range(6),
)
def test_what_is_ambiguous_is_named(content, message):
    with pytest.raises(gm.GaussmixError, match=message) as caught:
        gm.read(content.encode())
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("Stata", lambda frame, path: frame.to_stata(path, compression="gzip")),
        ("Feather", pd.DataFrame.to_feather),
        ("JSON", pd.DataFrame.to_json),
        ("JSON", lambda frame, path: frame.to_json(path, orient="values")),
        ("JSON", lambda frame, path: frame.to_json(path, orient="records", lines=True, compression="gzip")),
        ("HTML", lambda frame, path: path.write_text(frame.to_html())),
        ("pickle", lambda frame, path: path.write_bytes(pickle.dumps(frame))),
        ("zip", lambda frame, path: frame.to_csv(path, compression="zip")),
        ("bzip2", lambda frame, path: frame.to_csv(path, compression="bz2")),
        ("xz", lambda frame, path: frame.to_csv(path, compression="xz")),
        ("MATLAB", lambda frame, path: scipy.io.savemat(path, {"x": frame.to_numpy()})),
        ("SPSS", lambda frame, path: path.write_bytes(b"$FL2@(#) SPSS DATA FILE" + bytes(99))),
        ("RDS", lambda frame, path: path.write_bytes(gzip.compress(b"X\n\0\0\0\3" + bytes(99)))),
        ("ARFF", lambda frame, path: path.write_text("% leaves\n\n@RELATION leaves\n@data\n1,2\n")),
    ],
)
def test_a_format_that_is_not_read_is_named(name, write, tmp_path):
    write(pd.DataFrame(ROWS, columns=["a", "b"]), tmp_path / "data.bin")
    with pytest.raises(gm.GaussmixError, match=name):
        gm.read(tmp_path / "data.bin")


def test_a_column_without_a_header_has_one_name_and_matches_by_order(tmp_path):
    (path := tmp_path / "rows.csv").write_text(lines("", "s,{},{},7"))
    fit = gm.fit(path, 1)
    assert "mean column_2" in str(fit)
    assert "Set aside column 'column_4'" in fit.notes[-1]
    frame = pl.DataFrame(np.c_[ROWS, np.full(len(ROWS), 7)], ["a", "b", "c"])
    frame.write_csv(named := tmp_path / "named.csv")
    for data in (path, gm.read(path), frame, named, gm.read(named)):
        for mixture in (fit.mixture, gm.fit(frame, 1).mixture):
            assert mixture.logpdf(data).sum() == pytest.approx(fit.loglik)
    assert gm.fit(named, start=fit).mixture.columns == ("a", "b", "c")


def test_values_saved_on_one_line_are_named_as_such(tmp_path):
    for values in (ROWS[:, 0], np.sort(ROWS[:, 0])):
        np.savetxt(tmp_path / "line.csv", [values], delimiter=",")
        with pytest.raises(gm.GaussmixError, match=r"in a column|down columns"):
            gm.fit(tmp_path / "line.csv", 2)


def test_only_folders_inside_a_parquet_folder_are_columns(tmp_path):
    folder = tmp_path / "a=0.5" / "run=3"
    for dose in (1, 2.5):
        pl.DataFrame(ROWS, ["a", "b"]).write_parquet(folder / f"dose={dose}" / "part.parquet", mkdir=True)
    table = gm.read(folder)
    assert table.names == ("a", "b", "dose")
    assert_array_equal(table.values, np.c_[np.tile(ROWS, (2, 1)), np.repeat([1, 2.5], len(ROWS))])


def test_a_gzip_is_as_large_as_what_it_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGE_BYTES", 100_000)
    (path := tmp_path / "rows.gz").write_bytes(gzip.compress(b"1,2\n" * 30_000) + gzip.compress(b"1,2\n"))
    assert files.is_large(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1," * 5000, "A line is over"),
        (b"1\n" * 999 + b"1" * 5000, "A line is over"),
        (b"\n" * 200_000 + b"1", "no table"),
    ],
    ids=range(3),
)
def test_text_that_cannot_be_held_in_blocks_is_refused(content, message, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(text, "LONGEST_LINE", 2000)
    with pytest.raises(gm.GaussmixError, match=message):
        gm.read(content)


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_any_line_end_makes_blocks(end, monkeypatch):
    for size in range(100, 115):
        monkeypatch.setattr(text, "BLOCK_BYTES", size)
        sheets = list(scan(lines("a,b", "{},{}").replace("\n", end).encode()))
        assert len(sheets) > 5
        assert_array_equal(np.concatenate([sheet.rows for sheet in sheets]), np.arange(len(ROWS)) + 2)


@pytest.mark.parametrize("change", ["shrunk", "rewritten", "removed"])
@pytest.mark.parametrize("kind", ["csv", "parquet", "folder", "npy"])
@pytest.mark.parametrize("during", ["reading", "fitting"])
def test_a_file_that_changes_is_refused(kind, change, during, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGE_BYTES", 100)
    monkeypatch.setattr(text, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(binary, "BATCH_CELLS", 2000)
    path = tmp_path / f"rows.{kind}".replace("folder", "parquet")

    def write(frame):
        np.save(path, frame.to_numpy()) if kind == "npy" else getattr(frame, f"write_{path.suffix[1:]}")(path)

    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(40_000, 2)))
    write(frame)
    os.utime(path, (0, 0))
    changes = [
        {"shrunk": lambda: write(frame[:9]), "rewritten": lambda: write(frame[::-1]), "removed": path.unlink}[change]
    ]
    source = tmp_path if kind == "folder" else path

    def use():
        if during == "fitting":
            gm.fit(source, 2, progress=lambda _: changes and changes.pop()())
        for _ in scan(source):
            changes and changes.pop()()

    with pytest.raises(gm.GaussmixError, match="No such file|no .parquet" if change == "removed" else "changed while"):
        use()


def test_a_model_without_a_header_never_scores_another_files_ids(tmp_path):
    rows = np.random.default_rng(0).normal(size=(20, 2))
    path, mixture = tmp_path / "new.csv", gm.Mixture([1], [[0, 0]], [np.eye(2)], columns=["column_1", "column_2"])
    path.write_text("".join(f"p{i},{a},{b}\n" for i, (a, b) in enumerate(rows)))
    assert_array_equal(mixture.logpdf(path), mixture.logpdf(rows))
    assert gm.fit(path, start=mixture).loglik == pytest.approx(gm.fit(rows, start=mixture).loglik)
    path.write_text(path.read_text().replace("p", ""))
    with pytest.raises(gm.GaussmixError, match="holds row numbers"):
        mixture.logpdf(path)
    assert_array_equal(mixture.logpdf(gm.read(path)), mixture.logpdf(rows))
