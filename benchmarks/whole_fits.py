"""Default fits to data that are not Gaussian, beside scikit-learn's one start."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.mixture import GaussianMixture

import gaussmix as gm

from .peers import SKLEARN
from .quality import REFERENCES, Data, over_seeds, sklearn_fit
from .report import Request, Row, beside, duration, print_table, times
from .timing import best

SMALL = {name: k for name, (k, _) in REFERENCES.items()} | {"dermatology": 6, "ecoli": 8, "segment": 7}
SEEDS = 3


def skewed(n: int, d: int, k: int) -> np.ndarray:
    """Gamma offsets with the tails of t."""
    random = np.random.default_rng(7)
    groups = random.choice(k, n, p=random.dirichlet(np.full(k, 5)))
    offsets = (random.gamma(4, 0.5, (n, d)) - 2) * np.sqrt(6 / random.chisquare(6, (n, 1)))
    return random.normal(0, 4, (k, d))[groups] + random.uniform(0.5, 1.3, (k, d))[groups] * offsets


def patches(n: int = 100_000) -> np.ndarray:
    """6 × 6 grey pixels of a photograph, with noise of one grey level."""
    cut = extract_patches_2d(load_sample_image("china.jpg").mean(axis=2), (6, 6), max_patches=n, random_state=1)
    return (cut.reshape(n, -1) + np.random.default_rng(1).normal(size=(n, 36))) / 255


LARGE: dict[str, tuple[Callable[[], np.ndarray], int, str]] = {
    "skewed, 5M × 1, k=6": (partial(skewed, 5_000_000, 1, 6), 6, "full"),
    "skewed, 2M × 2, k=10": (partial(skewed, 2_000_000, 2, 10), 10, "full"),
    "skewed, 1M × 5, k=10": (partial(skewed, 1_000_000, 5, 10), 10, "full"),
    "patches, 100k × 36, k=20": (patches, 20, "full"),
    "patches, 100k × 36, k=256, diag": (patches, 256, "diag"),
}


def large_row(name: str) -> Row:
    make, k, covariance = LARGE[name]
    rows = make()
    seconds, fits = over_seeds(partial(gm.fit, rows, k, covariance=covariance), SEEDS)
    theirs, model = best(partial(GaussianMixture(k, covariance_type=covariance, random_state=0).fit, rows))
    leads = [fit.loglik - model.score(rows) * len(rows) for fit in fits]
    return {
        "data": name,
        "gaussmix": duration(seconds),
        SKLEARN: beside(theirs, seconds),
        "our lead in log-likelihood": f"{min(leads):,.0f} to {max(leads):,.0f}",
    }


def small_ratio(folder: Path, name: str) -> float:
    rows = Data.load(folder, name).rows
    ours, theirs = (over_seeds(partial(fit, rows, SMALL[name]), 2 * SEEDS).seconds for fit in (gm.fit, sklearn_fit))
    return theirs / ours


def gaps_row() -> Row:
    random = np.random.default_rng(0)
    rows = random.normal(size=(146, 37)) + random.normal(size=(5, 37))[random.integers(5, size=146)]
    holed = np.where(random.random(rows.shape) < (np.arange(37) < 2) / 3, np.nan, rows)
    complete, blank = (over_seeds(partial(gm.fit, table, 5), SEEDS).seconds for table in (rows, holed))
    return {"146 × 37, k=5, complete": duration(complete), "with two columns a third blank": beside(blank, complete)}


def run(request: Request) -> None:
    print_table(large_row(name) for name in LARGE if request.wants(name))
    if ratios := {name: small_ratio(request.data, name) for name in SMALL if request.data and request.wants(name)}:
        print(f"\n{SKLEARN}'s time over ours: {times(geometric_mean(ratios.values()))}, as a geometric mean of")
        print(", ".join(f"{name} {times(ratios[name])}" for name in sorted(ratios, key=ratios.__getitem__)) + ".")
    print_table([gaps_row()] if request.wants("gaps") else [])
