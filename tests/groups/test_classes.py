"""`fit_classes` learns each class's shape, and answers in the user's own names."""

import numpy as np
import pandas as pd
import pytest

import gaussmix as gm


def crossed(n, seed=0):
    """Class "pair" is two blobs, with class "one" between them."""
    rng = np.random.default_rng(seed)
    places = rng.integers(-1, 2, n)
    return rng.normal(size=(n, 2)) + 8 * np.c_[places, 0 * places], np.where(places, "pair", "one")


def error(model, rows, truth):
    return np.mean(model.predict(rows) != truth)


def test_each_class_gets_its_own_number_of_components():
    model = gm.fit_classes(*crossed(450))
    assert (model.classes, model.table["components"]) == (("one", "pair"), [1, 2])
    assert error(model, *crossed(2000, 1)) < 0.005
    assert model.error < 0.01


def test_classes_with_few_rows_borrow_a_covariance():
    rng = np.random.default_rng(0)
    shape = rng.normal(size=(12, 12))

    def draw(sizes):
        truth = np.repeat(np.arange(3), sizes)
        return (rng.normal(size=(len(truth), 12)) + 6 * np.eye(12)[truth]) @ shape, truth

    assert error(gm.fit_classes(*draw([150, 4, 1])), *draw([300] * 3)) < 0.05


def test_unlabelled_rows_help():
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 2
    rows = (rng.normal(size=(600, 2)) * [6, 1] + np.c_[0 * truth, 6 * truth]) @ [[1, 0.4], [-0.4, 1]]
    rows[:4] = np.array([[-5, 0], [5, 6], [-4, 1], [4, 7]]) @ [[1, 0.4], [-0.4, 1]]
    model = gm.fit_classes(rows, np.where(np.arange(600) < 4, truth, np.nan))
    assert error(model, rows, truth) < 0.02 < error(gm.fit_classes(rows[:4], truth[:4]), rows, truth)
    assert "596 rows with no label" in model.notes[0]


@pytest.mark.parametrize("priors", [{"pair": 0.1, "one": 0.9}, [9, 1], pd.Series({"pair": 1, "one": 9})])
def test_priors_multiply_the_odds(priors):
    rows, truth = crossed(150)
    equal, given = (gm.fit_classes(rows, truth, priors=each).posterior([[4, 0]])[0] for each in ("equal", priors))
    assert given[0] / given[1] == pytest.approx(9 * equal[0] / equal[1])


@pytest.mark.parametrize("names", [("b", "a"), (2, 1), (1, 0), (1, -1), (True, False), (2.5, 10), ("01", "1")])
def test_predicts_and_saves_the_users_own_names(names, tmp_path):
    rows, truth = crossed(90)
    labels = [names[int(name == "pair")] for name in truth]
    gm.fit_classes(pd.DataFrame(rows).assign(kind=labels), "kind").save(tmp_path / "model.json")
    for model in (gm.fit_classes(rows, labels), gm.load(tmp_path / "model.json")):
        assert model.classes == tuple(sorted(names))
        assert model.predict(rows).tolist() == labels


def test_gaps_even_a_column_that_one_class_never_has():
    rows, truth = crossed(300)
    rows[truth == "one", 1] = rows[::7, 1] = np.nan
    assert error(gm.fit_classes(rows, truth), *crossed(500, 1)) < 0.01


def test_a_rare_class_keeps_its_rows_and_its_share_in_large_data(monkeypatch):
    monkeypatch.setattr("gaussmix.verbs.classes._MOST_ROWS", 500)
    rows, truth = crossed(6000)
    rows[:5, 1], truth[:5] = rows[:5, 1] + 50, "rare"
    model = gm.fit_classes(rows, truth)
    np.testing.assert_allclose(model.weights, np.unique(truth, return_counts=True)[1] / 6000)
    np.testing.assert_allclose(model.centres[2], rows[:5].mean(axis=0), rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": None}, "gm.cluster"),
        ({"labels": [None] * 90}, "No row has a label"),
        ({"labels": np.arange(90) / 7}, "label of their own"),
        ({"labels": np.arange(90) % 3 - 1}, "-1 could be"),
        ({"priors": [1, 2, 3]}, "'one', 'pair'"),
        ({"priors": {"one": 1, "two": 1}}, "names 'one', 'two'"),
        ({"priors": [1, 0]}, "positive"),
        ({"sample_weight": 1.0 * (crossed(90)[1] == "one")}, "class 'pair'"),
    ],
)
def test_refusals(options, cause):
    rows, truth = crossed(90)
    with pytest.raises(gm.GaussmixError, match=cause):
        gm.fit_classes(rows, **{"labels": truth} | options)


def test_labels_that_are_a_column_of_the_frame_are_not_measurements():
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60), "y": np.arange(60) % 2})
    assert gm.fit_classes(frame, frame["y"]).mixture.columns == ("x",)
