"""`cluster` and `train`, and their models in `predict` and `sample`."""

from pathlib import Path

import pytest

import gaussmix as gm

SPECIES = ["Adelie", "Chinstrap", "Gentoo"]


def test_cluster_reports_what_the_library_finds(command):
    found = command.json("cluster penguins.csv -k 3 --truth label --out results")
    groups = gm.cluster("penguins.csv", 3)
    assert (found["k"], found["weights"], found["clarity"]) == (3, groups.weights.tolist(), groups.clarity)
    assert found["truth"]["ari"] > 0.9
    assert {"report.html", "tree.png", "splits.png", "centres.png"} <= {path.name for path in Path("results").iterdir()}
    assert "group 2" in Path("results/report.html").read_text()
    predicted = command.rows("predict results/model.json penguins.csv")
    written = command.written("results/labels.csv")
    assert [row["gaussmix_label"] for row in predicted] == [row["gaussmix_label"] for row in written]
    assert {row["gaussmix_label"] for row in predicted} == {"", "0", "1", "2"}
    assert {row["label"] for row in command.rows("sample results/model.json --seed 0")} == {"0", "1", "2"}


@pytest.mark.usefixtures("without_plots")
def test_train_then_predict_names(command, monkeypatch):
    monkeypatch.setattr(
        "gaussmix.plot.overview", lambda *args, **options: {"confusion": gm.plot.figures.FittedFigure()}
    )
    found = command.json("train penguins.csv --labels label --priors Adelie=2,Gentoo=1,Chinstrap=1 --out species")
    assert (found["classes"], found["weights"]) == (SPECIES, pytest.approx([0.5, 0.25, 0.25]))
    rows = [row for row in command.rows("predict species/model.json penguins.csv") if row["gaussmix_label"]]
    wrong = sum(row["label"] != row["gaussmix_label"] for row in rows)
    assert wrong == len(found["truth"]["disagreeing"]) < 8
    assert all(float(row[f"posterior_{row['gaussmix_label']}"]) > 1 / 3 for row in rows)


@pytest.mark.parametrize("line", ["cluster penguins.csv", "train penguins.csv --labels label"])
def test_a_streamed_file_gives_the_same(command, request, line):
    loaded = command.json(line)
    request.getfixturevalue("streamed")
    assert command.json(line) == loaded


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cluster penguins.csv -k 0", "-k must be"),
        ("cluster penguins.csv --transform log,asinh", "--transform takes one"),
        ("train penguins.csv --labels kind", "'kind'"),
        ("train penguins.csv --labels label --priors 1,2", "--priors must be"),
    ],
)
def test_refusals(command, line, cause):
    assert cause in command.refusal(line)
