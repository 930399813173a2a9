"""The categories of outcomes and covariates."""

import numpy as np
import pytest

import gaussmix as gm
from gaussmix.tables.variables import split_variables


def read(tmp_path, cells, categorical=None):
    (path := tmp_path / "d.csv").write_text("x,v\n" + "".join(f"{i}.5,{cell}\n" for i, cell in enumerate(cells * 3)))
    return split_variables(path, "v", "covariate", categorical, None, None)[1][0]


def given(tmp_path, cells, categorical=None):
    return split_variables(None, {"v": cells * 3}, "covariate", categorical, None, None)[1][0]


@pytest.mark.parametrize("way", [read, given])
@pytest.mark.parametrize("code", ["-99", "999", "-1"])
def test_a_code_among_words_is_missing(tmp_path, way, code):
    found = way(tmp_path, ["care", code, "trade"])
    assert (list(found.columns()), np.isnan(found.values).sum()) == (["v=care", "v=trade"], 3)
    assert f"'{code}' in 'v' (3 rows)" in found.notes[0]


@pytest.mark.parametrize("way", [read, given])
def test_a_stray_spelling_joins_the_usual_one(tmp_path, way):
    found = way(tmp_path, ["care", "Care", "care", "trade"])
    assert {name: values.sum() for name, values in found.columns().items()} == {"v=care": 9, "v=trade": 3}
    assert len(way(tmp_path, ["AA", "Aa", "aa"]).columns()) == 3


def test_na_is_a_category_only_among_its_like(tmp_path):
    assert read(tmp_path, ["EU", "NA", "AS", ""]).levels == ("AS", "EU", "NA")
    found = read(tmp_path, ["Europe", "NA", "Asia"])
    assert found.levels == ("Asia", "Europe")
    assert "'NA' in 'v' (3 rows) was read as missing" in found.notes[0]


@pytest.mark.parametrize("way", [read, given])
@pytest.mark.parametrize("levels", [[0, 1, 2, "3+"], [0, 1, 2, ">2"], ["<2", 2, 10, "none known"], [-2, -1, 0, "1+"]])
def test_categorical_takes_numbers_with_other_levels_in_their_order(tmp_path, way, levels):
    assert list(way(tmp_path, levels[::-1], "v").columns()) == [f"v={level}" for level in levels]


@pytest.mark.parametrize("top", ["3+", ">2"])
def test_without_it_the_error_names_it(tmp_path, top):
    with pytest.raises(gm.GaussmixError, match="name its column in categorical"):
        read(tmp_path, [0, 1, 2, top])
