"""The command on a laboratory's file."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gaussmix as gm

FIT = "fit titres.csv -k 2 --columns IgG --transform log"


@pytest.fixture
def frame(command):
    return pl.read_csv("titres.csv", infer_schema=False)


def expected(cells):
    return gm.cutoffs(gm.bootstrap(gm.fit(cells, 2, transform="log"), cells, 19), 0.9)


def test_the_cut_off_and_its_grey_zone(command, frame):
    found, library = command.json(f"{FIT} --bootstrap 19 --certainty 0.9 --out out"), expected(frame["IgG"])
    assert found["n"] == len(frame)
    assert found["cutoffs"]["grey_to"] == library.grey_to.tolist()
    assert found["cutoffs"]["lower"]["sensitivity"] == library.lower.sensitivity.tolist()
    assert all(word in Path("out/report.html").read_text() for word in ("grey_from", "such as &lt;3"))
    predicted = command.rows("predict out/model.json -", "IgG;x\n≤2,5;1\n<100;1\n> 2000;1\n;1\n4,5;1\n")
    assert [row["threshold_class"] for row in predicted] == ["0", "", "1", "", "0"]
    assert [row["label"] for row in predicted] == ["0", "0", "1", "", "0"]


@pytest.mark.usefixtures("without_plots")
def test_each_group_gets_the_same(command, frame, monkeypatch):
    monkeypatch.setattr("gaussmix.cli.outputs._PLOTTED_FITS", 0)
    found = command.json(f"{FIT} --by site --bootstrap 19 --certainty 0.9 --out out")
    written = [row for row in command.written("out/cutoffs.csv") if row["measure"] == "grey_from"]
    labels = pl.read_csv("out/labels.csv", infer_schema=False)
    for fit, row in zip(found["fits"], written, strict=True):
        rows = labels.filter(site=fit["name"])
        library = expected(rows["IgG"])
        assert fit["cutoffs"]["upper"]["grey_from"] == [float(row["upper"])] == library.upper.grey_from.tolist()
        assert fit["bootstrap"]["lower"]["thresholds"] == library.lower.thresholds.tolist()
        mixture = gm.fit(rows["IgG"], 2, transform="log").mixture
        assert rows["posterior_1"].cast(float).to_numpy() == pytest.approx(mixture.posterior(rows["IgG"])[:, 1])


@pytest.mark.usefixtures("streamed")
def test_a_streamed_file_is_fitted_labelled_and_plotted(command, frame, monkeypatch):
    plotted = []
    monkeypatch.setattr("gaussmix.plot.overview", lambda fit, rows, **options: plotted.append(rows) or {})
    frame.sort("IgG").write_parquet("titres.parquet")
    found = command.json(f"{FIT.replace('csv', 'parquet')} --out out")
    assert found["loglik"] == pytest.approx(gm.fit(frame["IgG"], 2, transform="log").loglik, abs=0.01)
    assert {row["threshold_class"] for row in command.written("out/labels.csv") if row["IgG"] == "<3"} == {"0"}
    assert np.count_nonzero(plotted[0].censored) == frame["IgG"].str.contains("[<>]").sum()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit titres.csv -k 2", "Use --columns IgG"),
        ("fit titres.csv -k 2 --intervals age,IgG", "censored cells in column 'IgG'"),
        ("profiles titres.csv", "censored cells in column 'IgG'"),
        ("fit penguins.csv -k 2 --certainty 0.9", "grey zone of one column"),
        (f"{FIT} --certainty 95", "--certainty must be"),
    ],
)
def test_refusals(command, line, message):
    assert message in command.refusal(line)
