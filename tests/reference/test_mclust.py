"""Fits against mclust's from the same starts. make_mclust.R wrote the reference values."""

import json
from pathlib import Path

import numpy as np
import pytest
from naive import Parameters, assert_close, assert_in_family, assert_never_falls

import gaussmix as gm

REFERENCE = json.loads((Path(__file__).parent / "mclust.json").read_text())
OPTIONS = {"plain": {}, "prior": {"prior": gm.Prior()}, "noise": {"noise": True}}


def cases(*variants):
    chosen = [case for case in REFERENCE["cases"] if case["variant"] in variants]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: f"{case['data']}-{case['family']}")


def parameters(fields):
    return Parameters(**{name: np.array(values) for name, values in fields.items()})


def refit(case, **options):
    rows, start = np.array(REFERENCE["data"][case["data"]]), gm.Mixture(*parameters(case["start"]))
    return gm.fit(rows, start=start, covariance=case["family"], **OPTIONS[case["variant"]], **options)


@cases("plain", "noise")
def test_family_reaches_mclusts_likelihood_with_its_structure_and_parameter_count(case):
    fit = refit(case)
    assert fit.loglik >= case["loglik"] - 0.02
    assert (fit.covariance, fit.n_params, fit.converged) == (case["family"], case["n_params"], True)
    assert_in_family(fit.mixture.covariances, case["family"])
    assert_never_falls(fit)


@cases("prior")
def test_default_prior_gives_mclusts_mode(case):
    fit = refit(case, tol=1e-9)
    # mclust's fit is not quite the mode: its EII leaves out the prior's scale, and EEI does not shrink the means.
    slack = 10 if case["family"] in ("EII", "EEI") else 1
    assert_close(fit.mixture, parameters(case["fit"]), 1e-3 * slack)
    assert fit.loglik == pytest.approx(case["loglik"], abs=0.02 * slack)
    assert_in_family(fit.mixture.covariances, case["family"])
    assert_never_falls(fit)


@cases("noise")
def test_noise_box_has_mclusts_volume(case):
    noise = refit(case, steps=0).mixture.noise
    assert np.prod(noise.upper - noise.lower) == pytest.approx(case["volume"], rel=1e-8)
