"""`fit --out`: what is written, and what is never harmed."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import gaussmix as gm


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_model_rows_plots_and_report(command):
    command("fit coins.csv -k 2 --truth label --out a/b")
    mixture, rows = gm.Mixture.load("a/b/model.json"), command.written("a/b/labels.csv")
    assert [{name: row[name] for name in ("x", "label")} for row in rows] == command.written("coins.csv")
    assert [int(row["gaussmix_label"]) for row in rows] == mixture.predict("coins.csv").tolist()
    assert [int(row["threshold_class"]) for row in rows] == mixture.classify("coins.csv").tolist()
    assert [float(row["posterior_1"]) for row in rows] == mixture.posterior("coins.csv")[:, 1].tolist()
    plots = [data for name, data in contents("a/b").items() if name.endswith(".png")]
    assert plots
    assert all(data.startswith(b"\x89PNG") for data in plots)
    links = re.findall(r'(?:src|href)="(.{14})', Path("a/b/report.html").read_text("utf-8"))
    assert links == ["data:image/png"] * len(plots)


@pytest.mark.usefixtures("without_plots")
def test_a_row_without_values_keeps_its_place_and_gets_no_label(command):
    command("fit penguins.csv -k 2 --noise --out out")
    rows = command.written("out/labels.csv")
    assert len(rows) == 344
    assert [row["posterior_noise"] == row["gaussmix_label"] == "" for row in rows[2:5]] == [False, True, False]


def test_each_row_is_scored_by_its_own_group_or_column(command):
    Path("g.csv").write_text(Path("coins.csv").read_text().replace("head", "../head") + "3.5,edge\n3.5,\n")
    command("fit g.csv -k 2 --by label --out out")
    rows = command.written("out/labels.csv")
    heads = [row for row in rows if row["label"] == "../head"]
    expected = gm.Mixture.load("out/model-2-head.json").uncertainty([float(row["x"]) for row in heads])
    assert_allclose([float(row["uncertainty"]) for row in heads], expected)
    assert [row["uncertainty"] for row in rows[-2:]] == ["", ""]

    command("fit watermelon.csv -k 2 --each --out out")
    expected = gm.Mixture.load("out/model-2-sugar.json").predict("watermelon.csv").tolist()
    assert [int(row["sugar_label"]) for row in command.written("out/labels.csv")] == expected
    assert [row["name"] for row in command.written("out/fits.csv")] == ["density", "sugar"]


def test_stale_plots_go_and_the_users_files_stay(command):
    command("fit coins.csv -k 2 --out out")
    mine = {"qq.png": b"retouched", "clusters.png": b"my own", "notes.txt": b"mine"}
    for name, data in mine.items():
        Path("out", name).write_bytes(data)
    command("fit watermelon.csv -k 2 --out out")
    after = contents("out")
    assert mine.items() <= after.items()
    assert "histogram.png" not in after
    assert "clusters-2.png" in after


@pytest.mark.usefixtures("without_plots")
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("name", ["labels.csv", "model.json", "report.html", ".gaussmix"])
def test_an_input_is_not_overwritten_through_a_link(command, link, name):
    Path("out").mkdir()
    link(Path("out", name), Path("coins.csv").absolute())
    assert "is an input" in command.refusal("fit coins.csv -k 2 --out out")


@pytest.mark.usefixtures("without_plots")
def test_earlier_results_are_protected_once_they_are_inputs_or_edited(command):
    command("fit coins.csv -k 2 --out out")
    assert "is an input" in command.refusal("fit out/labels.csv -k 2 --out out")
    assert "is an input" in command.refusal("fit coins.csv --start out/model.json --out out")
    Path("out/labels.csv").write_text("edited")
    assert "would be overwritten" in command.refusal("fit coins.csv -k 2 --out out")


@pytest.mark.usefixtures("without_plots")
def test_a_failure_while_writing_leaves_the_earlier_results_whole(command, monkeypatch):
    def full_disk(*args):
        raise OSError(28, "No space left on device")

    command("fit coins.csv -k 2 --out out")
    before = contents("out")
    monkeypatch.setattr("gaussmix.cli.outputs.render", full_disk)
    assert "No space left" in command.refusal("fit coins.csv -k 3 --out out")
    assert contents("out") == before


def test_users_text_stays_text(command):
    name, classes = "=<script>[red]$x_$\x1b[2J", ["@SUM(1)", "<img src=x>", "-1+2", "\x1b]0;title\x07"]
    values = np.random.default_rng(0).normal(-5, 1, 40)
    pl.DataFrame({name: values, "kind": classes * 10}).write_parquet("odd.parquet")
    result = command("fit odd.parquet -k 2 --truth kind --out out")
    assert "\x1b" not in result.output
    assert "[red]" in result.stdout
    report = Path("out/report.html").read_text("utf-8")
    assert "&lt;script&gt;" in report
    assert not re.search("<script|<img src=x|\x1b", report)
    rows = command.written("out/labels.csv")
    assert [row["kind"] for row in rows[:3]] == ["'@SUM(1)", "<img src=x>", "'-1+2"]
    assert [float(row[f"'{name}"]) for row in rows] == values.tolist()


def test_a_large_file_is_never_loaded(command, request, monkeypatch):
    pl.read_csv("penguins.csv").with_columns(w=pl.int_range(pl.len()) % 3).write_parquet("p.parquet")
    line = "fit p.parquet -k 3 --truth label --sample-weight w --out"
    whole = command.json(f"{line} whole")
    request.getfixturevalue("streamed")
    monkeypatch.setattr("gaussmix.cli.outputs._PLOTTED_ROWS", 150)
    found = command.json(f"{line} parts")
    assert found["loglik"] == pytest.approx(whole["loglik"])
    assert found["truth"] == whole["truth"]
    assert "The plots show a random sample of 150 of the 344 rows." in found["notes"]
    labels = [[row["gaussmix_label"] for row in command.written(f"{out}/labels.csv")] for out in ("whole", "parts")]
    assert labels[0] == labels[1]


def test_hundreds_of_groups_each_score_their_own_rows(command):
    rows = "".join(f"{100 * (i % 250) + i / 1000},s{i % 250}\n" for i in range(1000))
    Path("x.csv").write_text(f"x,site\n{rows}")
    command("fit x.csv -k 1 --columns x --by site --out out")
    assert Path("out/labels.csv").read_text().count(",0,1.0,0.0,0\n") == 1000
