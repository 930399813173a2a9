"""`cluster`: the adjusted Rand index on public and generated data, and the time beside HDBSCAN's."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import gaussmix as gm

from ..report import Request, Row, beside, duration, print_table
from ..timing import once
from .generated import SHAPES, TABLES, generate

REAL = ["crabs_leptograpsus", "dermatology", "digits", "ecoli", "frogs_mfcc", "iris", "penguins", "segment"]
REAL += ["usps358", "wdbc", "wine"]
SEEDS = range(100, 105)  # not those on which the constants were chosen
SIZES = [(100_000, 2), (100_000, 6), (100_000, 16), (1_000_000, 2), (1_000_000, 16)]
MOST_FOR_HDBSCAN = 100_000
PEERS = {
    "scikit-learn's mixture": lambda rows, k: GaussianMixture(k, random_state=0).fit_predict(rows),
    "HDBSCAN": lambda rows, k: HDBSCAN(15, copy=True).fit_predict(rows),
}
OURS = {
    "k given": lambda rows, k: gm.cluster(rows, k).predict(rows),
    "k unknown": lambda rows, k: gm.cluster(rows).predict(rows),
}


def real(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    if name in ("digits", "iris"):
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    frame = pd.read_csv(folder / f"{name}.csv").dropna()
    labels = pd.factorize(frame.pop("label"))[0]
    return frame.to_numpy(float), labels


def scores(rows: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Rows of label -1 are background, and are not scored."""
    known, k = labels >= 0, int(labels.max()) + 1
    return {name: adjusted_rand_score(labels[known], method(rows, k)[known]) for name, method in (OURS | PEERS).items()}


def with_mean(head: str, found: dict[str, dict[str, float]]) -> Iterator[Row]:
    table = pd.DataFrame(found).T
    for name, row in [*table.iterrows(), ("mean", table.mean())] if found else ():
        yield {head: name} | {method: f"{value:.3f}" for method, value in row.items()}


def shapes(request: Request) -> dict[str, dict[str, float]]:
    paths = [path for path in sorted(request.data.glob("shapes/*.csv")) if request.wants(f"shapes/{path.stem}")]
    tables = {path.stem: pd.read_csv(path).to_numpy(float) for path in paths}
    return {name: scores(table[:, :-1], table[:, -1].astype(int) - 1) for name, table in tables.items()}


def many_rows(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Eight skewed groups of unequal sizes."""
    rng = np.random.default_rng(d)
    labels = rng.choice(8, n, p=(sizes := np.geomspace(1, 10, 8)) / sizes.sum())
    centres = np.pad(np.indices((4, 2)).reshape(2, -1).T, [(0, 0), (0, d - 2)]) * 9.0
    return (centres[labels] + rng.gamma(4, 0.5, (n, d))) @ np.linalg.qr(rng.normal(size=(d, d)))[0], labels


def speed(n: int, d: int) -> Row:
    rows, labels = many_rows(n, d)
    gm.cluster(rows[:500])
    ours = once(partial(OURS["k unknown"], rows, None))
    row = {"rows × columns": f"{n:,} × {d}", "cluster and predict": duration(ours.seconds)}
    row["ARI"] = f"{adjusted_rand_score(labels, ours.result):.3f}"
    if n <= MOST_FOR_HDBSCAN:
        theirs = once(partial(PEERS["HDBSCAN"], rows, None))
        row |= {"HDBSCAN": beside(theirs.seconds, ours.seconds)}
        row["its ARI"] = f"{adjusted_rand_score(labels, theirs.result):.3f}"
    return row


def run(request: Request) -> None:
    if request.data:
        print_table(with_mean("shapes", shapes(request)))
        found = {name: scores(*real(request.data, name)) for name in REAL if request.wants(f"real/{name}")}
        print_table(with_mean("real data", found))
    kinds = [kind for kind in (*SHAPES, *TABLES) if request.wants(f"generated/{kind.__name__}")]
    found = {kind.__name__: pd.DataFrame(scores(*generate(kind, seed)) for seed in SEEDS).mean() for kind in kinds}
    print_table(with_mean("generated", found))
    print_table(speed(n, d) for n, d in SIZES if request.wants(f"speed/{n}x{d}"))
