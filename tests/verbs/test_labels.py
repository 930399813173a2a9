"""A label means the same in every call, and no container loses a null or a digit of it."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gaussmix as gm

generator = np.random.default_rng(0)
CLASSES = np.arange(300) % 3
ROWS = generator.normal(size=(300, 2)) + np.array([[20, 0], [10, 0], [0, 0]])[CLASSES]
KNOWN = (np.arange(300) % 5 == 0) & (CLASSES < 2)


def coded(*codes):
    return [codes[z] if known else None for z, known in zip(CLASSES, KNOWN, strict=True)]


@pytest.mark.parametrize("codes", [(1, 2), (0, 1), (10, 20), ("u", "v")])
def test_a_class_keeps_its_component_in_every_call(codes, tmp_path):
    labels = coded(*codes)
    best = gm.select(ROWS, range(2, 5), "full", labels=labels).best
    best.mixture.save(tmp_path / "model.json")
    later = [label if label == codes[1] else None for label in labels]
    fits = [
        best,
        *(gm.fit(ROWS, k, labels=labels) for k in (None, 3, 4)),
        *(gm.fit(ROWS, start=gm.Mixture.load(tmp_path / "model.json"), labels=some) for some in (labels, later)),
    ]
    for fit in fits:
        assert_array_equal(fit.predict(ROWS[KNOWN]), CLASSES[KNOWN])
    assert_allclose(gm.bootstrap(best, ROWS, 20, labels=labels).samples.means.mean(0), best.mixture.means, atol=0.2)


@pytest.mark.parametrize(
    ("codes", "options"), [((2, 0), {}), ((1, 2), {"constraints": gm.Constraints(weights=[None, 0.3, 0.3])})]
)
def test_numbers_can_point_at_components(codes, options):
    labels = coded(*codes)
    for fit in gm.fit(ROWS, 3, labels=labels, **options), gm.select(ROWS, 3, "full", labels=labels, **options).best:
        assert_array_equal(fit.predict(ROWS[:2]), codes)
        assert gm.bootstrap(fit, ROWS, 5, labels=labels).failed == 0


def test_a_new_class_takes_a_component_that_has_none():
    start = gm.fit(ROWS, 3, labels=coded(1, 2))
    assert gm.fit(ROWS, start=start, labels=CLASSES + 1).mixture.component_names == ("1", "2", "3")
    with pytest.raises(gm.GaussmixError, match="also have '3', '4'"):
        gm.fit(ROWS, start=start, labels=np.arange(300) % 4 + 1)


def test_a_group_that_lacks_a_class_keeps_the_others_in_place():
    groups = np.arange(300) // 150
    labels = np.where((groups == 1) & (CLASSES == 0), np.nan, CLASSES + 1)
    whole, lacking = gm.fit_each(ROWS, 3, by=groups, labels=labels)
    assert_allclose(whole.mixture.means, lacking.mixture.means, atol=1)
    assert lacking.mixture.component_names == ("unlabelled 0", "2", "3")


BIG = 2**60
CONTAINERS = {
    "pandas": lambda cells: pd.Series(cells, dtype="Int64"),
    "pandas array": lambda cells: pd.array(cells, "Int64"),
    "pandas on Arrow": lambda cells: pd.Series(cells, dtype="int64[pyarrow]"),
    "categorical": lambda cells: pd.Series(cells, dtype="Int64").astype("category"),
    "Polars": pl.Series,
    "Polars frame": lambda cells: pl.DataFrame({"class": cells}),
    "Arrow": pa.array,
    "Arrow dictionary": lambda cells: pa.chunked_array([pa.array(cells).dictionary_encode()]),
    "masked": lambda cells: np.ma.masked_equal([cell or 7 for cell in cells], 7),
    "Dask": lambda cells: dd.from_pandas(pd.Series(cells, dtype="Int64"), 4),
    "Dask masked": lambda cells: da.from_array(np.ma.masked_equal([cell or 7 for cell in cells], 7), 70),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_nulls_and_large_integers_survive(container):
    column, expected = container(coded(BIG, BIG + 1)), gm.fit(ROWS, 3, labels=coded(0, 1))
    for rows in ROWS, da.from_array(ROWS, (100, 2)):
        fit = gm.fit(rows, 3, labels=column)
        assert fit.mixture.component_names[:2] == (str(BIG), str(BIG + 1))
        assert fit.loglik == pytest.approx(expected.loglik)
        with pytest.raises(gm.GaussmixError, match=r"sample_weight (is nan in row 1|cannot be used)"):
            gm.fit(rows, 1, sample_weight=container([2, None] + [2] * 298))
    assert gm.fit_each(ROWS, 3, by=np.zeros(300), labels=column)[0].loglik == pytest.approx(expected.loglik)
    groups = gm.fit_each(ROWS, 1, by=column)
    assert (groups.names, [fit.n for fit in groups]) == ([BIG, BIG + 1], [20, 20])
    assert_array_equal(gm.confusion(column, CLASSES).counts, [[20, 0, 0], [0, 20, 0]])


def test_groups_by_date_are_named_by_date():
    days = np.array(["2020-01-01", "2020-01-02", "NaT"], "datetime64[ns]")[CLASSES]
    for column in days, pd.Series(days), pl.Series(days):
        assert [name.day for name in gm.fit_each(ROWS, 1, by=column).names] == [1, 2]
