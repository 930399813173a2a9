"""Seeded random combinations of all options. Under the checked mode, they show that no routine leaves its arrays.

GAUSSMIX_SEEDS=1000:5000 tries others.
"""

import os

import naive
import numpy as np
import pytest

import gaussmix as gm
from gaussmix.sklearn import GaussianMixture

SEEDS = range(*map(int, os.environ.get("GAUSSMIX_SEEDS", "0:60").split(":")))
# Sizes on either side of a vector, a register block and a tile.
ROWS = [7, 31, 32, 33, 97, 383, 385, 769, 1100]
COLUMNS = [1, 1, 1, 2, 2, 3, 4, 5, 7, 9, 17, 25]
COMPONENTS = [1, 2, 2, 3, 3, 4, 5, 9, 13]


class Case:
    """Clustered rows in some layout, and a random choice of each option."""

    def __init__(self, *seed):
        self.random = random = np.random.default_rng(seed)
        self.n, self.d, self.k = n, d, k = [int(random.choice(sizes)) for sizes in (ROWS, COLUMNS, COMPONENTS)]
        self.k = k = min(k, n // 3)
        self.centres, self.classes = random.normal(0, random.choice([1, 6, 40]), (k, d)), random.integers(k, size=n)
        rows = self.centres[self.classes] + random.normal(size=(n, d))
        if self.chance(0.2):
            rows = rows.round()
        if d > 2 and self.chance(0.15):
            rows[:, 1] = random.choice([0, 2]) * rows[:, 0] + 1
        self.complete = rows = rows.astype(random.choice(["float64", "float64", "float32"]))
        if self.chance(0.25):
            rows = np.where(random.random((n, d)) < 0.15, np.nan, rows)
        layouts = [rows, np.asfortranarray(rows), rows[::-1].copy()[::-1], rows.repeat(2, axis=1)[:, ::2]]
        self.rows = self.data = layouts[random.integers(4)]
        if d == 1 and self.chance(0.3):
            lower = np.floor(self.complete[:, 0])
            self.data = gm.Intervals(lower, lower + random.choice([[1], [0, 1, np.inf]][random.integers(2)], n))

    def chance(self, probability):
        return self.random.random() < probability

    def recording(self, may_have_errors):
        """From a stream of its own. Several bounded columns are slow, so only small cases have them."""
        random, n, d, chosen = self.random.spawn(1)[0], self.n, self.d, {}
        if may_have_errors and self.data is self.rows and d < 10 and random.random() < 0.25:
            roots = random.normal(0, 0.3, (n, d, d + 2))
            chosen["errors"] = roots @ roots.mT if random.random() < 0.5 else np.abs(roots[..., 0])
        whole = np.flatnonzero(~np.isnan(self.rows).any(axis=0))[: 1 + (n * self.k < 100 and not chosen)]
        if random.random() < 0.25 and (n < 400 or not chosen):
            chosen["truncation"] = {int(c): (np.floor(self.rows[:, c].min()), None) for c in whole}
        return chosen

    def options(self, *names):
        random, n, k = self.random, self.n, self.k
        constraints = [{"weights": "equal"}, {"means": [self.centres[0], *[None] * (k - 1)]}, {"sds": "a"}]
        known = random.random(n) < random.choice([0.1, 1])
        possible = {
            "sample_weight": random.choice([0, 1, 2, random.choice([5, 0.3])], n),
            "labels": np.where(known, self.classes, np.nan),
            "prior": gm.Prior(),
            "noise": True,
            "constraints": gm.Constraints(**constraints[random.integers(3)]),
            "start": self.centres,
            "steps": int(random.integers(4)),
            "threads": 2,
            "distribution": "t",
            "transform": "asinh",
        }
        chosen = {name: possible[name] for name in names if self.chance(0.25)}
        if "distribution" not in chosen:
            chosen |= self.recording("transform" not in chosen)
        shared_sds = "constraints" in chosen and chosen["constraints"].sds is not None
        families = ["full", "diag"] if shared_sds else [*naive.FAMILIES, *["lowrank"] * 3]
        return chosen | {"covariance": str(random.choice(families))}


MODEL = ("sample_weight", "prior", "noise", "threads", "distribution", "transform")
SEARCH = (*MODEL, "labels", "constraints")


def fit_and_score(case):
    options = case.options(*SEARCH, "start", "steps")
    mixture, errors = gm.fit(case.data, case.k, **options).mixture, options.get("errors")
    assert np.allclose(mixture.posterior(case.data, errors=errors).sum(axis=1), 1)
    assert mixture.predict(case.data, errors=errors).max() < case.k
    densities = mixture.logpdf(case.data, errors=errors, truncation=options.get("truncation"))
    assert not np.isnan([densities, mixture.uncertainty(case.data, errors=errors)]).any()
    assert np.isfinite([mixture.impute(case.rows), mixture.denoise(case.rows, errors)]).all()


def select(case):
    options = case.options(*MODEL, "labels")
    families = [options.pop("covariance"), "diag"]
    assert np.isfinite(gm.select(case.data, [case.k, case.k + 1], families, effort=0.3, **options).best.bic)


def fit_each(case):
    if case.chance(0.4):
        options = case.options("sample_weight", "prior", "noise", "steps")
        fits = gm.fit_each(
            case.rows if {"errors", "truncation"} & set(options) else case.rows[:, :3], case.k, **options
        )
    else:
        groups = case.random.integers(2, size=case.n)
        fits = gm.fit_each(case.rows, case.k, by=groups, **case.options(*SEARCH, "start", "steps"))
    assert all(isinstance(fit, gm.GaussmixError) or np.isfinite(fit.loglik) for fit in fits)


def bootstrap(case):
    options = case.options(*SEARCH, "start")
    of_rows = {name: options.get(name) for name in ("sample_weight", "labels", "errors")}
    parametric = "labels" not in options and case.chance(0.4)
    found = gm.bootstrap(gm.fit(case.data, case.k, **options), case.data, 5, parametric=parametric, **of_rows)
    assert np.isfinite(found.se.means).all()


def ratio_test(case):
    assert 0 < gm.likelihood_ratio_test(case.data, min(case.k, 3), 3, **case.options(*MODEL)).p_value <= 1


def partial_fit(case):
    layout = str(case.random.choice(["full", "tied", "diag", "spherical"]))
    estimator = GaussianMixture(case.k, covariance_type=layout, random_state=0)
    for rows in (case.complete, case.rows[: case.n // 2], case.rows[:1]):
        estimator.partial_fit(rows, sample_weight=1 + case.classes[: len(rows)] if case.chance(0.3) else None)
    assert np.isfinite(estimator.score(case.complete))


VERBS = [fit_and_score, select, fit_each, bootstrap, ratio_test, partial_fit]


@pytest.mark.parametrize("verb", VERBS)
def test_any_combination_gives_a_result_or_a_refusal(verb):
    refusals = []
    for seed in SEEDS:
        try:
            verb(Case(seed, VERBS.index(verb)))
        except gm.GaussmixError as error:
            refusals.append(f"{seed}: {error}")
        except Exception as error:
            error.add_note(f"GAUSSMIX_SEEDS={seed}:{seed + 1}")
            raise
    assert len(refusals) <= 1 + len(SEEDS) / 2, "\n".join(refusals)
