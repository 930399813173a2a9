"""`predict` and `sample`."""

import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gaussmix as gm


@pytest.fixture
def model(command):
    mixture = gm.Mixture(
        means=[[0.4, 0.2], [0.7, 0.4]], sds=0.1, columns=["density", "sugar"], component_names=["a", "b"]
    )
    mixture.save("model.json")
    return mixture


@pytest.mark.usefixtures("streamed")
def test_predict_matches_columns_by_name_batch_by_batch(command, model, monkeypatch):
    monkeypatch.setattr("gaussmix.cli.labelling._BATCH_CELLS", 300)
    values = model.sample(700, seed=0)[0]
    others = {"tags": [["=a", "b"]] * 700, "wait": [datetime.timedelta(1)] * 700}
    pl.DataFrame({"sugar": values[:, 1], **others, "density": values[:, 0]}).write_parquet("new.parquet")
    rows = command.rows("predict model.json new.parquet")
    assert [float(row["log_density"]) for row in rows] == pytest.approx(model.logpdf(values).tolist())
    assert [row["label_name"] for row in rows] == ["ab"[label] for label in model.predict(values)]


def test_predict_takes_other_names_or_none_by_position(command, model):
    expected = [row["posterior_0"] for row in command.rows("predict model.json watermelon.csv")]
    body = Path("watermelon.csv").read_text().partition("\n")[2]
    assert [row["posterior_0"] for row in command.rows("predict model.json -", body)] == expected
    assert [
        row["posterior_0"] for row in command.rows("predict model.json - --columns p,q", f"p,q\n{body}")
    ] == expected


def test_predict_scores_intervals(command):
    gm.Mixture(means=[0], sds=[1]).save("line.json")
    (row,) = command.rows("predict line.json - --intervals a,b", "a,b\n-inf,0\n")
    assert float(row["log_density"]) == pytest.approx(np.log(0.5))


def test_a_late_bad_cell_leaves_no_partial_file(command, model):
    Path("bad.csv").write_text("density,sugar\n" + "0.5,0.25\n" * 50_000 + "0.5,oops\n")
    before = set(Path().iterdir())
    assert "Row 50002" in command.refusal("predict model.json bad.csv --out rows.csv")
    assert set(Path().iterdir()) == before


def test_sample_is_the_librarys(command, model):
    command("sample model.json -n 50 --seed 4 --out rows.csv")
    values, labels = model.sample(50, seed=4)
    assert gm.read("rows.csv").values.tolist() == values.tolist()
    assert [int(row["label"]) for row in command.written("rows.csv")] == labels.tolist()


def test_batches_of_a_sample_differ(command, model, monkeypatch):
    monkeypatch.setattr("gaussmix.cli.applying._BATCH_CELLS", 20)
    assert len({row["sugar"] for row in command.rows("sample model.json -n 35 --seed 1")}) == 35


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("predict watermelon.csv model.json", "not a saved model"),
        ("predict model.json coins.csv", "no column named 'density'"),
        ("predict model.json watermelon.csv --columns sugar", "The model has 2 columns"),
        ("predict model.json watermelon.csv --columns sugar,density", "in that order"),
        ("predict model.json watermelon.csv --out ./watermelon.csv", "is an input"),
        ("sample model.json --out model.json", "is an input"),
        ("sample model.json --out rows.xlsx", "CSV file"),
        ("sample model.json --out absent/rows.csv", "Cannot write"),
        ("sample model.json -n 0", "-n must"),
    ],
)
def test_a_mistake_gives_one_message(command, model, line, words):
    assert words in command.refusal(line)
