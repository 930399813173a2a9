"""Text files as people save them."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gaussmix.errors import GaussmixError
from gaussmix.tables import as_table, read_table
from gaussmix.tables.files import read

NAN = np.nan
EXAMPLES = Path(__file__).parents[2] / "examples"
VALUES = [[1.5, 20], [2.25, 30], [-3, 45]]


def table(text, **options):
    return read(text.encode(), **options).table


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,20\n2.25,30\n-3,45",
        "a,b\r\n1.5,20\r\n2.25,30\r\n-3,45\r\n",
        "a,b\r1.5,20\r2.25,30\r-3,45\r",
        "\ufeffa;b\n1,5;20\n2,25;30\n-3;45\n",
        "sep=;\na;b\n1,5;20\n2,25;30\n-3;45\n",
        "a\tb\n1,5\t20\n2,25\t30\n−3\t４５\n",
        "a|b\n1.5|2e1\n2.25|+30\n-3.|45\n",
        'a,b\n"1,5",20\n"2,25",30\n-3,45\n',
        '"a","b"\n"1.5","20"\n"",""\n"2.25","30"\n"-3","45"\n',
        " a , b \n 1.5 , 20\n2.25,  30 \n-3, 45\n",
        "a,b,\n1.5,20,\n2.25,30,\n-3,45,\n,,\n,,\n",
        "a,b,\n1.5,20\n2.25,30\n-3,45\n",
        "a,b\n1.5,20,\n2.25,30,\n-3,45,\n",
        "\n\na,b\n\n1.5,20\n  \n2.25,30\n,\n-3,45\n\n",
        "Run 7, 2024\n\na,b\n1.5,20\n2.25,30\n-3,45\n",
        "Results,\nSamples,3\na,b\nmm,(g)\n1.5,20\n2.25,30\n-3,45\n",
        '# one, "two\n#three\na,b\n1.5,20\n# 5, 6, 7\n2.25,30\n-3,45\n',
        "# about it\n#   a     b\n# ----  ----\n  1.5    20 \n 2.25\t30\n   -3    45\n",
        "#a b\n1,5 20\n2,25 30\n-3 45\n",
        '"a" "b"\n"1" 1.5 20\n"2" 2.25 30\n"3" -3 45\n',
        ",a,b\n4,1.5,20\n9,2.25,30\n2,-3,45\n",
        'a,note,b\n1.5,"x, ""y""\nz",20\n2.25,5" nail,30\n-3,,45\n',
        "a,b,note\n1.5,20,x\n2.25,30\n-3,45,y\n",
        "full name   a     b\nAnn Lee     1.5   20\nBo          2.25  30\nCy van Dam  -3    45\n",
        "site,a,b\nlot 10 11 x,1.5,20\nlot 1000 1200 y,2.25,30\nlot 1400 1500 z,-3,45\n",
        "id,a,b\n#1,1.5,20\n#2,2.25,30\n#3,-3,45\n",
    ],
)
def test_untidy_text_reads_as_the_clean_table(text):
    result = table(text)
    assert result.names == ("a", "b")
    assert_array_equal(result.values, VALUES)


@pytest.mark.parametrize("seed", range(60))
def test_any_mix_of_habits_gives_the_same_numbers(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(5, 60), rng.integers(1, 6)
    values = (rng.normal(size=(n, d)) * 10.0 ** rng.integers(0, 5, d)).round(2)
    values[1:, 1:][rng.random((n - 1, d - 1)) < 0.1] = NAN
    separator = rng.choice([",", ";", "\t", " ", "   ", ", "])
    mark = "." if "," in separator else rng.choice([".", ","])
    missing = rng.choice(["NA", "nan", "?", "n/a"] + [""] * (" " not in separator))
    rows = [[missing if np.isnan(x) else f"{x:.2f}".replace(".", mark) for x in row] for row in values]
    names = [f"v{j}" for j in range(d)]
    rows.insert(0, names)
    if rng.random() < 0.5:
        rows = [[*row, rng.choice(["ab", "c3"])] for row in rows]
    lines = [separator.join(row) for row in rows]
    lines.insert(rng.integers(len(lines)), "")
    above = [[], ["Field survey"], ["# made in 2020, by us"]][rng.integers(3)]
    data = rng.choice(["\n", "\r\n"]).join(above + lines).encode(rng.choice(["utf-8", "utf-16", "utf-8-sig"]))
    result = read(gzip.compress(data) if rng.random() < 0.3 else data).table
    assert result.names == tuple(names)
    assert_array_equal(result.values, values)


@pytest.mark.parametrize(
    ("encoding", "header"),
    [("gbk", "密度,含糖率"), ("utf-16-le", "密度,含糖率"), ("cp1252", "Größe,Länge"), ("utf-8", "µm,°C")],
)
def test_encodings(encoding, header):
    data = f"{header}\n1.5,20\n2.25,30\n".encode(encoding)
    assert read(data).table.names == read(data, encoding=encoding).table.names == tuple(header.split(","))


@pytest.mark.parametrize(
    ("text", "options", "names", "values", "note"),
    [
        ("1.5,20\n2.25,30\n-3,45\n", {}, None, VALUES, "header=True"),
        ("Survey\n1.5 20\n2.25 30\n-3 45\n", {}, None, VALUES, "'Survey'"),
        ("body mass (g)\n1.5\n2.5\n", {}, ("body mass (g)",), [[1.5], [2.5]], ""),
        ("x\n1,5\n2,25\n", {}, ("x",), [[1.5], [2.25]], "decimal="),
        ("1,5\n2,25\n", {}, None, [[1, 5], [2, 25]], "decimal="),
        ("1,5\n2,25\n", {"decimal": ","}, None, [[1.5], [2.25]], ""),
        ("x,y\n1,5\n2,25\n", {}, ("x", "y"), [[1, 5], [2, 25]], ""),
        ("0,1\n0.5,1.5\n2.5,3.5\n", {}, ("0", "1"), [[0.5, 1.5], [2.5, 3.5]], "header=False"),
        ("land,2019,2020\nA,1.5,2\nB,3,4.5\n", {}, ("2019", "2020"), [[1.5, 2], [3, 4.5]], "header=False"),
        ("0,1\n0.5,1.5\n", {"header": False}, None, [[0, 1], [0.5, 1.5]], ""),
        ("7,3\n1,5\n", {"header": True}, ("7", "3"), [[1, 5]], ""),
        ("1,2,3\n4,9,6\n7,1,2\n", {}, None, [[1, 2, 3], [4, 9, 6], [7, 1, 2]], ""),
        ("a,a\n1,2\n", {}, ("a", "a_2"), [[1, 2]], "'a_2'"),
        ('a,b\n"1,234",0.5\n"2,000",1.5\n', {}, ("a", "b"), [[1234, 0.5], [2000, 1.5]], "decimal="),
        ("a;b\n1.234;0,5\n2.000;1,5\n", {}, ("a", "b"), [[1234, 0.5], [2000, 1.5]], "decimal="),
        ("a;b\n1,234;7\n", {"decimal": "."}, ("a", "b"), [[1234, 7]], ""),
        ("a;b\n1,234;7\n", {"decimal": ","}, ("a", "b"), [[1.234, 7]], ""),
        ("a;b\n1\xa0234,5;7\n", {}, ("a", "b"), [[1234.5, 7]], ""),
        ("a\n1.5\n-200\n3\n", {}, ("a",), [[1.5], [-200], [3]], "na=[-200]"),
        ("a\n1.5\n999\n3\n", {}, ("a",), [[1.5], [NAN], [3]], "na=[]"),
        ("a;b\n1,5;-200,0\nND;2\n", {"na": [-200, "ND"]}, ("a", "b"), [[1.5, NAN], [NAN, 2]], ""),
        ("n,a\nx,1\ny,2\nTotal,3\n", {}, ("a",), [[1], [2]], "from 4 on"),
    ],
)
def test_doubtful_text_is_read_with_a_note_or_by_an_option(text, options, names, values, note):
    result = table(text, **options)
    assert result.names == (names or tuple(f"column_{j + 1}" for j in range(len(values[0]))))
    assert_array_equal(result.values, values)
    assert note in " ".join(result.notes)


def test_a_header_of_wavelengths():
    names = tuple(str(400 + j * j / 2) for j in range(8))
    assert table(f"sample,{','.join(names)}\nA{',0.5' * 8}\nB{',0.25' * 8}\n").names == names


def test_a_round_number_within_the_range_is_no_code():
    assert table("a,b\n-200,99\n-190,90\n-20,50\n").notes == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\nx,y\nz,w\n", "no column of measurements.*'a'"),
        ("Title\n\na,b\n1,2\n\n3,4o\n5,6\n", "Row 6, column 'b' holds '4o'.*na="),
        ("a\n~0.5\n1.5\n2.5\n", "Row 2, column 'a' holds '~0.5'"),
        ("1.5x,2\n3,4.5\n5,6\n", "Row 1, column 'column_1'"),
        ("a,b\n1,2\n3,inf\n", "Row 3, column 'b' holds 'inf'"),
        ("a\n1\n10²\n3\n", "Row 3"),
        ("a;b\n1.5;1\n2,5;2\n3.5;3\n", "Row 3, column 'a' holds '2,5'.*decimal="),
        ("a;b\n1.234;1\n2,5;2\n3.456;3\n", "Row 3, column 'a' holds '2,5'"),
        ("a;b\n1,234;7\n2,500;8\n", "could be 1234 or 1.234.*decimal="),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3 has 3 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "Row 2 has 4 cells"),
        ("a,b\n1,2\n3\n6,7\n", "Row 3 has 1 cell,"),
        ("a b c\n1 2 3\n4   6\n7 8 9\n", "Row 3 has 2 cells"),
        ("a,b\n1,2\na,b\n3,4\n5,6\n", "Row 3, column 'a' holds 'a'"),
        ('a,b\n1,x\n2,"y\n3,z\n', "Row 3 has a misplaced quote"),
    ],
)
def test_bad_text_names_its_cause(text, message):
    with pytest.raises(GaussmixError, match=message):
        table(text)


@pytest.mark.parametrize("seed", range(40))
def test_one_bad_cell_is_always_named(seed):
    rng = np.random.default_rng(seed)
    cells = rng.normal(size=(rng.integers(5, 30), rng.integers(1, 4))).round(2).astype(object)
    row, column = rng.integers(len(cells)) * (seed % 2), rng.integers(cells.shape[1])
    cells[row, column] = rng.choice(["1.2.3", "~0.1", "3 mm", "x1", "1-2"])
    lines = [",".join(map(str, row)) for row in [list("abc"[: cells.shape[1]]), *cells]]
    with pytest.raises(GaussmixError, match=f"Row {row + 2}"):
        table("\n".join(lines))


def test_paths_and_remembered_names():
    penguins = read_table(EXAMPLES / "penguins.csv")
    assert penguins.values.shape == (344, 4)
    assert_array_equal(penguins.values[0], [39.1, 18.7, 181, 3750])
    reordered = as_table(str(EXAMPLES / "penguins.csv"), penguins.names[::-1])
    assert_array_equal(reordered.values, penguins.values[:, ::-1])
