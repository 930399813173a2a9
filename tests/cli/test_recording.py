"""`--errors` and `--truncation`."""

import numpy as np
import polars as pl
import pytest

import gaussmix as gm

FLAGS, BOUNDS = "--errors dx,dy --truncation x=-0.5,", {"x": (-0.5, None)}


@pytest.fixture
def frame(command):
    random = np.random.default_rng(0)
    sds = random.uniform(0.1, 0.6, (700, 2))
    rows = gm.Mixture(None, [[0, 0], [5, 4]], sds=1).sample(700, 0)[0] + sds * random.normal(size=sds.shape)
    frame = pl.DataFrame({"x": rows[:, 0], "dx": sds[:, 0], "y": rows[:, 1], "dy": sds[:, 1]}).filter(
        pl.col("x") > -0.5
    )
    frame.write_parquet("rows.parquet")
    frame.with_columns(site=pl.Series(np.resize(["a", "b"], len(frame)))).write_csv("sites.csv")
    return frame


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


@pytest.mark.usefixtures("streamed", "without_plots")
def test_a_streamed_fit_and_its_predictions_are_the_librarys(command, frame):
    fit = gm.fit(frame, 2, errors=["dx", "dy"], truncation=BOUNDS)
    found = command.json(f"fit rows.parquet -k 2 {FLAGS} --out results")
    assert (found["columns"], found["loglik"]) == (["x", "y"], pytest.approx(fit.loglik))
    assert "Took as the errors' sds 'dx' for 'x', 'dy' for 'y'." in found["notes"]
    rows = command.rows(f"predict results/model.json rows.parquet {FLAGS}")
    assert column(rows, "log_density").sum() == pytest.approx(fit.loglik)
    for each in (rows, command.written("results/labels.csv")):
        np.testing.assert_allclose(
            column(each, "denoised_y"), fit.mixture.denoise(frame, ["dx", "dy"])[:, 1], atol=1e-5
        )


def test_groups_and_columns_keep_their_errors(command, frame, monkeypatch):
    monkeypatch.setattr("gaussmix.cli.outputs._PLOTTED_FITS", 0)
    command(f"fit sites.csv -k 2 {FLAGS} --by site --out groups")
    expected = gm.fit(frame[1::2], 2, errors=["dx", "dy"], truncation=BOUNDS).posterior(
        frame[1::2], errors=["dx", "dy"]
    )
    np.testing.assert_allclose(
        column(command.written("groups/labels.csv"), "posterior_0")[1::2], expected[:, 0], atol=1e-5
    )
    command(f"fit sites.csv -k 2 {FLAGS} --each --bootstrap 5 --out columns")
    expected = gm.fit(frame["y"], 2, errors=frame["dy"]).posterior(frame["y"], errors=frame["dy"])
    np.testing.assert_allclose(
        column(command.written("columns/labels.csv"), "y_posterior_0"), expected[:, 0], atol=1e-5
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--errors dx", "--errors has 1 column, and the measurements have 3"),
        ("--truncation 5", "is not understood"),
        ("--truncation x=0,9,y=0,9", "is not understood"),
        ("--truncation x=-1,9 --truncation -9,9", "bounds a column twice"),
        ("--truncation 'x=-1:inf;y=0,1'", "but --truncation records only values from 0 to 1"),
    ],
)
def test_refusals_speak_of_the_flags(command, frame, flags, message):
    assert message in command.refusal(f"fit rows.parquet -k 2 {flags}")
