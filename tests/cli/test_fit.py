"""The flags of `fit` reach the library, and mistakes in them are explained."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gaussmix as gm


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-k 2", {"k": 2}),
        ("-k 2 --covariance Tied --seed 3 --effort 2", {"k": 2, "covariance": "tied", "seed": 3, "effort": 2}),
        ("-k 2 --prior --noise --threads 1", {"k": 2, "prior": gm.Prior(), "noise": True}),
        ("--start 0,1 --steps 3", {"start": [0, 1], "steps": 3}),
        ("--start 0,1 --max-iter 2", {"start": [0, 1], "max_iter": 2}),
        ("--start 0,1 --tol 50", {"start": [0, 1], "tol": 50}),
        ("--means 1,free --sds a,2a", {"constraints": gm.Constraints(means=[1, None], sds=["a", "2a"])}),
        (
            "-k 2 --weights equal --covariances 2",
            {"k": 2, "constraints": gm.Constraints(weights="equal", covariances=2)},
        ),
        ("--labels label", {"labels": "label"}),
    ],
)
def test_flags_give_the_librarys_result(command, flags, options):
    found, fit = command.json(f"fit coins.csv {flags}"), gm.fit("coins.csv", **options)
    assert (found["loglik"], found["bic"], found["converged"]) == (fit.loglik, fit.bic, fit.converged)
    assert found["covariances"] == fit.mixture.covariances.tolist()
    assert (found["n"], found["columns"], found["k"]) == (1000, ["x"], 2)


def test_watermelons_from_the_textbooks_start(command):
    start = {"means": [[0.403, 0.237], [0.714, 0.346], [0.532, 0.472]], "covariances": [[0.1, 0], [0, 0.1]]}
    gm.Mixture(**start).save("start.json")
    for given in ("start.json", f"'{json.dumps(start)}'"):
        assert command.json(f"fit watermelon.csv --start {given} --steps 100")["loglik"] == pytest.approx(41.60192544)


def test_semicolons_separate_components_of_several_columns(command):
    assert command.json("fit watermelon.csv --means '0.4,0.2;free'")["means"][0] == [0.4, 0.2]


def test_without_k_it_selects(command):
    found = command.json("fit coins.csv")
    assert (found["k"], found["covariance"], len(found["candidates"])) == (2, "E", 18)
    found = command.json("fit coins.csv -k 1-2,4 --covariance V --criterion icl")
    assert (found["criterion"], sorted(row["k"] for row in found["candidates"])) == ("icl", [1, 2, 4])


def test_disagreeing_rows_are_numbered_as_in_the_file(command):
    lines = ["Coin tosses", "", *Path("coins.csv").read_text().splitlines()]
    lines.insert(10, "")
    Path("titled.csv").write_text("\n".join(lines))
    truth = command.json("fit titled.csv --sds 1,1 --truth label")["truth"]
    (row,) = truth["disagreeing"]
    assert lines[row - 1].startswith("4.39037")
    assert truth["counts"] == [[247, 1], [0, 752]]
    assert f"1  {row}\n" in command("fit titled.csv --sds 1,1 --truth label").stdout


def test_summary_and_notes_go_to_their_own_streams(command):
    result = command("fit coins.csv -k 2 --max-iter 0")
    assert "Left out 'label'" in result.stdout
    assert "Thresholds: " in result.stdout
    assert "Raise --max-iter" in result.stderr
    assert "Note" not in result.stdout


def test_a_missing_threshold_is_null(command):
    assert command.json("fit coins.csv --means 5,5.1 --sds 1,1 --weights 0.9,0.1")["thresholds"] == [None]


def test_reader_flags_and_standard_input(command):
    text = "高;b;c\n" + "".join(f"{i % 7},{i:03};{i * i % 11};x\n" for i in range(20)) + "-200;ND;x\n"
    flags = "-k 1 --encoding gbk --decimal , --na=-200 --na ND --columns 'b, 高' --header"
    found = command.json(f"fit - {flags}", text.encode("gbk"))
    assert (found["n"], found["columns"]) == (20, ["b", "高"])
    assert found["means"][0][1] == pytest.approx(np.mean([i % 7 + i / 1000 for i in range(20)]))


def test_histogram_with_open_ends(command):
    Path("bins.csv").write_text("from,to,n\n,1,5\n1,2,20\n2,3,31\n,,9\n3,inf,8\n")
    fit = gm.fit(gm.Intervals([-np.inf, 1, 2, 3], [1, 2, 3, np.inf], [5, 20, 31, 8]), 1)
    found = command.json("fit bins.csv -k 1 --intervals from,to --sample-weight n")
    assert (found["n"], found["loglik"]) == (64, pytest.approx(fit.loglik))
    assert "Row 3 has a lower bound above" in command.refusal("fit bins.csv -k 1 --intervals to,from")


def test_weights_count_rows_and_a_bad_one_is_located(command):
    Path("w.csv").write_text("x,w\n1.5,2\n2.5,1\n4.5,3\n")
    assert command.json("fit w.csv -k 1 --sample-weight w")["means"] == [[pytest.approx(19 / 6)]]
    assert command.json("fit w.csv -k 1 --sample-weight w --weight-kind sampling")["n"] == pytest.approx(36 / 14)
    Path("w.csv").write_text("x,w\n1.5,2\n2.5,-1\n4.5,3\n")
    assert "Row 3, column 'w'" in command.refusal("fit w.csv -k 1 --sample-weight w")


@pytest.mark.parametrize("parametric", [False, True])
def test_bootstrap(command, parametric):
    found = command.json(f"fit coins.csv -k 2 --bootstrap 20 {'--parametric' * parametric}")["bootstrap"]
    errors = gm.bootstrap(gm.fit("coins.csv", 2), "coins.csv", 20, parametric=parametric)
    assert_allclose(found["se"]["means"], errors.se.means)
    assert_allclose(found["upper"]["thresholds"], errors.interval().upper.thresholds)


def test_a_failed_group_does_not_stop_the_others(command):
    Path("g.csv").write_text(Path("coins.csv").read_text() + "3.5,edge\n")
    fits = command.json("fit g.csv -k 2 --by label")["fits"]
    assert [(fit["name"], fit.get("n")) for fit in fits] == [("tail", 752), ("head", 248), ("edge", None)]
    assert "distinct row" in fits[2]["error"]


def test_a_checkpoint_is_resumed(command):
    command("fit coins.csv -k 2 --checkpoint state.json")
    assert "Resumed" in command("fit coins.csv -k 2 --checkpoint state.json").stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-k 0", "-k 0 is not understood"),
        ("-k 5-2", "-k 5-2 is not understood"),
        ("-k 1-99999999999", "not understood"),
        ("-k 2 --covariance round", "'round'"),
        ("-k 2 --criterion aic", "--criterion chooses"),
        ("--steps 5", "--steps needs one model"),
        ("-k 1-3 --start 0,1", "--start needs one model"),
        ("-k 3 --start 0,1", "numbers of components differ"),
        ("-k 1-3 --sds 1,1", "fixed values are for 2"),
        ("--checkpoint c.json", "--checkpoint needs one model"),
        ("-k 2 --checkpoint coins.csv", "is an input"),
        ("--start 0,1 --effort 1", "cannot go with --effort"),
        ("-k 2 --steps 3 --tol 1", "cannot go with --tol"),
        ("-k 2 --by label --each", "cannot go with --each"),
        ("-k 2 --each --truth label", "cannot go with --each"),
        ("-k 2 --parametric", "Add --bootstrap"),
        ("-k 2 --bootstrap 0", "--bootstrap must"),
        ("-k 2 --weights label", "--sample-weight"),
        ("-k 2 --covariances diag", "A family is --covariance"),
        ("-k 2 --sds '[1,'", "not valid JSON"),
        ("""--start '{"mean": [1]}'""", "no field 'mean'"),
        ("--start absent.json", "Cannot read absent.json"),
        ("-k 2 --truth kind", "no column named 'kind'"),
        ("-k 2 --columns x,", "empty name"),
        ("-k 2 --intervals x", "names two"),
        ("-k 2 --sheet 2", "not a workbook"),
        ("-k 2 --out coins.csv/results", "not a folder"),
        ("-k 2000 --each", "Nothing could be fitted"),
    ],
)
def test_a_mistake_gives_one_message(command, flags, words):
    assert words in command.refusal(f"fit coins.csv {flags}")


def test_a_summary_does_not_build_the_matrices_of_a_diagonal_model(command, monkeypatch):
    line = "fit penguins.csv -k 2 --covariance diag"
    assert np.shape(command.json(line)["covariances"]) == (2, 4, 4)
    monkeypatch.setattr(gm.Mixture, "covariances", property(lambda _: pytest.fail("They take k × d × d numbers.")))
    assert "VVI" in command(line).stdout


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("flags", ["--transform log", "--truncation 0,", "--errors e"])
def test_a_refusal_numbers_the_row_as_the_file_does(command, monkeypatch, flags, large):
    monkeypatch.setattr("gaussmix.cli.inputs.is_large", lambda path: large)
    monkeypatch.setattr("gaussmix.tables.text.BLOCK_BYTES", 2000)
    lines = [f"{1.5 + i * 7 % 101},0.1" if i != 700 else "-2.5," for i in range(900)]
    Path("rows.csv").write_text("\n".join(["# a title", "x,e", *lines]))
    assert "Row 703, column 'x'" in command.refusal(f"fit rows.csv -k 1 --columns x {flags}")


def test_flags_for_tails_transforms_and_rank(command):
    found = command.json("fit penguins.csv -k 3 --distribution t --df 5 --transform body_mass_g=log")
    assert (found["df"], found["transform"]["names"]) == ([5] * 3, [None, None, None, "log"])
    assert 3000 < found["medians"][0][3] < 6000
    assert len(command.json("fit coins.csv -k 2 --distribution normal,t --transform none,asinh")["candidates"]) == 4
    found = command.json("fit penguins.csv -k 2 --covariance lowrank --rank 2")
    assert (found["rank"], found["covariances"], np.shape(found["loadings"])) == (2, None, (2, 4, 2))
