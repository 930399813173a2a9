"""`gaussmix profiles`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import gaussmix as gm

SCALES = ["stress", "fatigue", "sleep", "support"]
QUICK = "-k 2-3 --covariance 1 --replicates 9 --covariates age,job --outcomes sick_days"


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("gaussmix.cli.profiling._ERROR_REPLICATES", 9)


def test_the_folder_holds_the_librarys_results(command):
    frame = pd.read_csv("survey.csv").replace("trade", "=<b>trade")
    frame.loc[0, SCALES] = np.nan
    frame.to_csv("survey.csv", index=False)
    command(f"profiles survey.csv {QUICK} --choose EEI,2 --reference 1 --out out")
    fit, report = gm.fit(frame[SCALES], 2, covariance="EEI"), Path("out/report.html").read_text()

    def column(stem, name):
        return [float(row[name]) for row in command.written(f"out/{stem}.csv")]

    assert column("models", "loglik")[0] == pytest.approx(fit.loglik)
    assert column("classes", "assigned") == list(gm.classification(fit, frame).counts)
    assert column("outcomes", "se") == pytest.approx(gm.outcome_means(fit, frame, "sick_days").se[:, 0], rel=1e-4)
    effects = gm.covariate_effects(fit, frame, ["age", "job"], reference=1)
    assert column("covariates", "odds_ratio") == pytest.approx(effects.odds_ratios[0], rel=1e-4)
    labels = command.written("out/labels.csv")
    assert [row["label"] for row in labels] == ["", *map(str, fit.predict(frame)[1:])]
    assert "'=<b>trade" in {row["job"] for row in labels}
    assert report.count("data:image/png") == 3
    assert "<b>" not in report


def test_an_spss_file_gives_the_same_as_its_csv(command):
    frame, jobs = pd.read_csv("survey.csv"), {1: "care", 2: "office", 3: "trade"}
    coded = frame.fillna(4.005).assign(job=frame["job"].map({name: code for code, name in jobs.items()}))
    declared = {name: [4.005] for name in SCALES}
    pyreadstat.write_sav(coded, "survey.sav", missing_ranges=declared, variable_value_labels={"job": jobs})
    ours, theirs = (command.json(f"profiles survey.{suffix} {QUICK}") for suffix in ("sav", "csv"))
    assert ours == theirs
    assert (ours["k"], ours["columns"], ours["covariates"][2]["term"]) == (3, SCALES, "job=office")


def test_one_profile_is_reported_without_its_comparisons(command):
    assert "nothing to compare" in command("profiles survey.csv -k 1 --outcomes sick_days,age").stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--choose 3", "as in 1,3"),
        ("--choose 1,9", "not among the models"),
        ("--covariance 5", "no model 5"),
        ("--categorical age", "--categorical names 'age'"),
        ("--columns stress,age --covariates age", "another use"),
        ("--sample-weight stress", "missing or negative"),
    ],
)
def test_refusals(command, flags, cause):
    assert cause in command.refusal(f"profiles survey.csv {flags}")


def test_a_slip_among_numbers_is_an_error_and_not_a_category(command):
    frame = pd.read_csv("survey.csv").astype({"sick_days": object})
    frame.loc[5, "sick_days"] = "3o"
    frame.to_csv("survey.csv", index=False)
    assert "Row 7, column 'sick_days'" in command.refusal("profiles survey.csv --outcomes sick_days")
