"""The two worked examples, against figures that were computed independently in NumPy and R."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import gaussmix as gm

EXAMPLES = Path(__file__).parents[1] / "examples"
MELONS = gm.read(EXAMPLES / "watermelon.csv").values
MELON_START = gm.Mixture(means=MELONS[[5, 21, 26]], covariances=0.1 * np.eye(2))
COINS = pl.read_csv(EXAMPLES / "coins.csv")
COIN_START = gm.Mixture(means=[0, 1], sds=[1, 1])


def assert_to_eight_places(actual, published):
    assert_allclose(actual, published, rtol=0, atol=5.1e-9)


def test_watermelon_start():
    assert_to_eight_places(MELON_START.means, [[0.403, 0.237], [0.714, 0.346], [0.532, 0.472]])
    assert_to_eight_places(MELON_START.logpdf(MELONS).sum(), 3.81100586)
    assert_to_eight_places(MELON_START.posterior(MELONS)[0], [0.21875150, 0.40437245, 0.37687605])


@pytest.mark.parametrize(
    ("steps", "loglik", "weights", "means", "first_covariance"),
    [
        (
            1,
            32.14495482,
            [0.36104113, 0.32326298, 0.31569589],
            [[0.49091163, 0.25101938], [0.57124964, 0.28132718], [0.53352035, 0.29499597]],
            [[0.02530905, 0.00413907], [0.00413907, 0.01586245]],
        ),
        (
            100,
            41.60192544,
            [0.38585111, 0.44049595, 0.17365295],
            [[0.37354336, 0.21797828], [0.68358478, 0.26946948], [0.48997090, 0.41400176]],
            [[0.00881320, 0.00151085], [0.00151085, 0.00764138]],
        ),
    ],
)
def test_watermelon_steps(steps, loglik, weights, means, first_covariance):
    fit = gm.fit(MELONS, start=MELON_START, steps=steps)
    assert fit.n_iter == steps
    assert_to_eight_places(fit.trace[[0, -1]], [3.81100586, loglik])
    assert_to_eight_places(fit.loglik, loglik)
    assert_to_eight_places(fit.mixture.weights, weights)
    assert_to_eight_places(fit.mixture.means, means)
    assert_to_eight_places(fit.mixture.covariances[0], first_covariance)


def test_watermelon_clusters():
    labels = gm.fit(MELONS, start=MELON_START, steps=100).predict(MELONS)
    assert [(np.flatnonzero(labels == j) + 1).tolist() for j in range(3)] == [
        [5, 6, 7, 8, 10, 11, 12, 15, 18, 19, 20, 23],
        [1, 2, 3, 4, 9, 13, 14, 16, 17, 21, 22, 26, 29],
        [24, 25, 27, 28, 30],
    ]


def assert_coin_fit(fit, weights, means, sds):
    found = [fit.mixture.weights, fit.mixture.means[:, 0], fit.mixture.sds[:, 0]]
    assert_allclose(found, [weights, means, sds], rtol=0, atol=1e-5)
    assert fit.converged
    assert fit.restarts == 0
    assert np.diff(fit.trace).min() > -1e-9


def test_coins_all_free():
    fit = gm.fit(COINS["x"], start=COIN_START)
    assert_coin_fit(fit, [0.24694581, 0.75305419], [0.97490725, 6.99995522], [0.94152446, 0.99130200])


def test_coins_with_fixed_sds():
    fit = gm.fit(COINS["x"], start=COIN_START, constraints=gm.Constraints(sds=[1, 1]))
    assert_coin_fit(fit, [0.24717214, 0.75282786], [0.97772371, 7.00084187], [1, 1])
    assert fit.loglik == pytest.approx(-1955.27052775, abs=1e-5)
    table = gm.confusion(COINS["label"], fit.predict(COINS["x"]))
    assert table.classes == ("head", "tail")
    assert table.counts.tolist() == [[247, 1], [0, 752]]
    assert COINS["x"][table.disagreeing].to_list() == pytest.approx([4.390371], abs=5e-7)


@pytest.mark.parametrize(
    ("name", "arguments", "published"),
    [
        ("watermelon", [], [3.81100586, 32.14495482, 41.60192544, 0.21875150, 0.17365295, 0.00764138]),
        ("coins", ["some/folder"], [0.97490725, 0.94152446, 0.97772371, -1955.27052775, 4.390371]),
    ],
)
def test_script_prints_the_figures_and_writes_its_pictures(name, arguments, published, tmp_path, monkeypatch, capsys):
    pyplot.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    with np.printoptions():
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    pyplot.close("all")
    printed = np.array(re.findall(r"-?\d+\.\d+", capsys.readouterr().out), float)
    assert np.abs(printed[:, None] - published).min(axis=0).max() < 1e-5
    pictures = list(Path(*arguments or ["out"]).glob(f"{name}-*.png"))
    assert [pyplot.imread(picture).std() > 0 for picture in pictures] == [True] * 3
