"""The data of the corpus. Cases take turns between the half for tuning and the half for reporting."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, load_iris

Random = np.random.Generator
_LAYOUTS = (*range(0, 48, 2), *range(90_001, 90_049, 2))  # seeds; draw new odd ones once their misses have been studied
_HELD_OUT = 2000


class Case(NamedTuple):
    kind: str
    name: str
    tuning: bool
    k: int
    covariance: str
    rows: np.ndarray
    classes: np.ndarray | None = None  # -1 for an outlier
    held_out: np.ndarray | None = None  # fresh rows as they were before any damage, so that a spike cannot score
    held_out_classes: np.ndarray | None = None


def _layout(random: Random, scarce: bool) -> tuple[int, str, np.ndarray, np.ndarray, int]:
    """Clusters with sds near 1 that range from overlapping to well apart. The first n rows are for fitting."""
    d = random.choice([4, 6, 10, 16, 30] if scarce else [1, 2, 2, 3, 4, 6, 10])
    k = random.choice([2, 3, 4] if scarce or d == 1 else [2, 3, 3, 4, 5, 7, 10])
    covariance = random.choice(["VVV", "VVV", "VVV", "VVI", "EEE", "EEI"])
    n = int(k * (d * random.uniform(1.2, 5) if scarce else (30 + d * d) * np.exp(random.uniform(0, 2.3))))
    means = random.normal(size=(k, d)) if d > 1 else np.cumsum(random.uniform(0.7, 1.3, (k, 1)), axis=0)
    nearest = np.sort(np.linalg.norm(means[:, None] - means, axis=2), axis=1)[:, 1]
    means *= (random.uniform(2.5, 6) + 2 * scarce) / np.median(nearest)
    roots = np.eye(d) + (covariance[2] != "I") * random.normal(0, 0.5 / d**0.5, (k, d, d)) * (1 - np.eye(d))
    roots = roots * np.exp(random.normal(0, 0.3, (k, 1, 1)) + random.normal(0, 0.2, (k, d, 1)))
    classes = random.choice(k, n + _HELD_OUT, p=random.dirichlet(np.full(k, 5)))
    offsets = roots[classes * (covariance[0] == "V")] @ random.normal(size=(len(classes), d, 1))
    return int(k), str(covariance), means[classes] + offsets[..., 0], classes, n


def _rounded(rows: np.ndarray, step: float | np.ndarray) -> np.ndarray:
    return np.round(rows / step) * step


def _heaped(rows: np.ndarray, random: Random) -> np.ndarray:
    """Some people round five times more coarsely than the others."""
    step = random.choice([0.125, 0.25])
    return _rounded(rows, np.where(random.random(rows.shape) < random.uniform(0.1, 0.4), 5 * step, step))


def _capped(rows: np.ndarray, random: Random) -> np.ndarray:
    rows = _rounded(rows, 0.25) if random.random() < 0.5 else rows
    return np.minimum(rows, np.quantile(rows, random.uniform(0.85, 0.97), axis=0, method="nearest"))


def _imputed(rows: np.ndarray, random: Random) -> np.ndarray:
    """Some cells hold their column's mean, or on a grid a guess that is off it."""
    lost = random.random(rows.shape) < random.uniform(0.02, 0.1)
    if random.random() < 0.5:
        return np.where(lost, rows.mean(axis=0), rows)
    return np.where(lost, rows + random.normal(0, 0.3, rows.shape), _rounded(rows, random.uniform(0.5, 1)))


def _with_gaps(rows: np.ndarray, random: Random) -> np.ndarray:
    return np.where(random.random(rows.shape) < random.uniform(0.05, 0.35), np.nan, rows)


_DAMAGE: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "rounding": lambda rows, random: _rounded(rows, random.uniform(0.4, 1.6)),
    "heaping": _heaped,
    "ceilings": _capped,
    "imputed cells": _imputed,
    "gaps": _with_gaps,
}
KINDS = ["clean", *_DAMAGE, "binary columns", "irrelevant columns", "outliers", "scarce rows"]


def generated(kind: str, layout: int) -> Case:
    random = np.random.default_rng([KINDS.index(kind), layout])
    k, covariance, drawn, classes, n = _layout(random, kind == "scarce rows")
    if kind == "irrelevant columns":
        drawn = np.hstack([drawn, random.normal(size=(len(drawn), random.integers(2, 12)))])
    rows, held_out, classes, fresh_classes = drawn[:n], drawn[n:], classes[:n], classes[n:]
    if kind == "binary columns":
        chances = random.uniform(0.1, 0.5, random.integers(1, 4))
        rows = np.hstack([rows, random.random((n, len(chances))) < chances])
        spread = random.uniform(-0.5, 0.5, (_HELD_OUT, len(chances)))
        held_out = np.hstack([held_out, (random.random(spread.shape) < chances) + spread])
    if kind == "outliers":
        count = random.integers(1, 2 + n // 50)
        rows[:count] += random.normal(size=(count, rows.shape[1])) * random.uniform(4, 20)
        classes[:count] = -1
    rows = _DAMAGE[kind](rows, random) if kind in _DAMAGE else rows
    return Case(kind, f"{kind} {layout}", layout % 2 == 0, k, covariance, rows, classes, held_out, fresh_classes)


def _hard(seed: int) -> Iterator[Case]:
    """Inputs from other packages' bug reports."""
    random = np.random.default_rng(seed)
    normal, several = random.normal, random.multivariate_normal
    groups = {
        "overlapping": [several([2, 4], [[5, 2], [2, 6]], 1500), several([0, 0], [[4, 2], [2, 3]], 500)],
        "a wide column of noise": [normal([0, mean], [100, 1], (200, 2)) for mean in (0, 6)],
        "exact zeros": [np.zeros((700, 1)), normal(5, 1, (300, 1))],
        "a group of two": [normal(0, 1, (18, 2)), normal(8, 1, (2, 2))],
        "unequal widths": [normal(2, 0.2, (700, 1)), normal(6, 1.5, (300, 1))],
        "a wild row": [normal(0, 1, (1000, 2)), normal(6, 1, (1000, 2)), np.full((1, 2), 1e12)],
        "one telling column": [normal(mean * np.eye(30)[11], 1, (300, 30)) for mean in (0, 6)],
    }
    for name, parts in groups.items():
        classes = np.repeat(range(len(parts)), [len(part) for part in parts])
        yield Case("hard cases", f"{name} {seed}", seed % 2 == 0, len(parts), "VVV", np.vstack(parts), classes)


# Each set with its k; 0 is the number of its classes.
_PUBLIC = {
    **dict.fromkeys(["s1", "s2", "s3", "a1", "a3", "d31", "unbalance", "wine", "wdbc", "crabs_leptograpsus"], 0),
    **dict.fromkeys(["penguins", "linear_variable_stars", "ecoli", "dermatology", "segment", "iris", "digits"], 0),
    **{"gvhd_pos": 8, "galaxies": 4, "acidity": 3, "stamps": 4, "pisa_500": 4, "pisa_usa15": 4, "bfi_scales": 4},
}


def _public(folder: Path) -> Iterator[Case]:
    for turn, (name, k) in enumerate(_PUBLIC.items()):
        if loader := {"iris": load_iris, "digits": load_digits}.get(name):
            rows, classes = loader(return_X_y=True)
        else:
            frame = pd.read_csv(folder / f"{name}.csv").drop(columns=["gender", "education", "age"], errors="ignore")
            classes = pd.factorize(frame.pop("label"))[0] if "label" in frame else None
            rows = np.ascontiguousarray(frame, float)
        for covariance in ["VVV", "EEE", "VVI"][: 1 if rows.shape[1] == 1 else 3]:
            yield Case(
                "public", f"{name} {covariance}", turn % 2 == 0, k or max(classes) + 1, covariance, rows, classes
            )


def cases(folder: Path | None) -> Iterator[Case]:
    yield from (generated(kind, layout) for kind, layout in product(KINDS, _LAYOUTS))
    yield from (case for seed in range(4) for case in _hard(seed))
    yield from _public(folder) if folder else ()
