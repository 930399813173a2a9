"""SPSS and Stata files."""

import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import gaussmix as gm
from gaussmix.tables.variables import read_with_variables

# Nothing about the 3 and the 0 would suggest that they are missing.
FRAME = pd.DataFrame({"a": [1.5, 3, 2.5, 4], "größe": [0, 2, 1, 2.0], "name": ["x", "y", "Total", "z"]})
VALUES = [[1.5, np.nan], [np.nan, 2], [2.5, 1], [4, 2]]


@pytest.mark.parametrize("compress", [False, True])
def test_spss_values_and_ranges_that_are_declared_missing(tmp_path, compress):
    declared = {"a": [3], "größe": [{"lo": -9, "hi": 0}]}
    pyreadstat.write_sav(FRAME, path := tmp_path / "data", missing_ranges=declared, compress=compress)
    table = gm.read(path)
    assert table.names == ("a", "größe")
    np.testing.assert_array_equal(table.values, VALUES)


@pytest.mark.parametrize("version", [10, 15])
def test_stata_extended_missing_values(tmp_path, version):
    frame = pd.DataFrame({"a": [1.5, "a", 2.5, 4.0], "b": ["z", 2.0, 1.0, 2.0]})
    pyreadstat.write_dta(
        frame, path := tmp_path / "data", missing_user_values={"a": ["a"], "b": ["z"]}, version=version
    )
    np.testing.assert_array_equal(gm.read(path).values, VALUES)


def test_fully_labelled_codes_are_categories_unless_they_are_a_scale_or_the_user_says(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "sex": [2, 1, 2], "ends": [1, 2, 3], "scale": [1, 2, 1]})
    labels = {"sex": {1: "m", 2: "f"}, "ends": {1: "low", 3: "high"}, "scale": {1: "no", 2: "yes"}}
    pyreadstat.write_sav(
        frame, path := tmp_path / "d", variable_value_labels=labels, variable_measure={"scale": "scale"}
    )

    def levels(categorical):
        return [one.levels for one in read_with_variables(path, [*labels], categorical, labelled=labels)[2].values()]

    assert levels(None) == [("m", "f"), None, None]
    assert levels(["ends"]) == [None, ("low", "2", "high"), None]


def test_a_cut_file_and_a_missing_extra_are_explained(tmp_path, monkeypatch):
    pyreadstat.write_sav(FRAME, path := tmp_path / "data.sav")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(gm.GaussmixError, match="SPSS file that cannot be read"):
        gm.read(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(gm.GaussmixError, match=r"gaussmix\[spss\]"):
        gm.read(path)


def test_labelled_codes_are_not_taken_for_measurements_in_silence(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "sex": [2, 1, 2], "job": [1, 3, 2]})
    labels = {"sex": {1: "m", 2: "f"}, "job": {1: "a", 2: "b", 3: "c"}}
    pyreadstat.write_sav(frame, path := tmp_path / "d", variable_value_labels=labels, variable_measure={"job": "scale"})
    _, table, found = read_with_variables(path, ["job"], None, labelled=["job"])
    assert table.names == ("x",)
    assert "'sex' (two labelled categories)" in table.notes[0]
    assert "categorical=['job']" in found["job"].notes[0]
    assert "'sex' holds two labelled" in read_with_variables(path, [], None, columns=["x", "sex"])[1].notes[0]
