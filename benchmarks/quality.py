"""How good the default fits are on public data, and what they cost."""

from collections.abc import Callable, Iterable
from functools import partial
from io import StringIO
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin
from sklearn.mixture import GaussianMixture

import gaussmix as gm

from .peers import MCLUST, SKLEARN, THOROUGH, installed, output_of, time_in_r
from .report import NONE, Request, Row, beside, duration, print_table, times
from .timing import Timed, best, once

# k, and the best log-likelihood recorded for scikit-learn 1.9.1 (default and thorough), mclust 6.0.0 and EM from the
# true classes.
REFERENCES = {
    "s1": (15, -129997.9),
    "s2": (15, -131974.1),
    "s3": (15, -132793.7),
    "a1": (20, -60962.5),
    "a3": (50, -158955.6),
    "d31": (31, -17448.1),
    "unbalance": (8, -133307.2),
    "wine": (3, -2781.2),
    "wdbc": (2, 22974.8),
    "crabs_leptograpsus": (4, -1223.7),
    "penguins": (3, -5150.7),
    "linear_variable_stars": (5, 10904.5),
    "frogs_mfcc": (10, 250555.1),
    "gvhd_pos": (8, -208202.7),
    "galaxies": (4, -765.7),
    "acidity": (3, -178.8),
}
SEEDS = 10
SLACK = 0.5
RECOVERY_SEEDS = {"s1": 20, "a1": 20, "a3": 20, "d31": 20, "unbalance": 20, "birch1": 5}
SMALL_AND_WIDE = ["wine", "crabs_leptograpsus", "penguins"]
FROM_R = {"iris": "data.frame(iris[1:4], label = iris$Species)", "faithful": "faithful"}
SELECTED = [*FROM_R, *SMALL_AND_WIDE, "gvhd_pos", "wdbc"]
TOO_SLOW_FOR_MCLUST = "wdbc"


class Data(NamedTuple):
    name: str
    rows: np.ndarray
    classes: np.ndarray | None

    @classmethod
    def load(cls, folder: Path, name: str) -> Data:
        source: Any = folder / f"{name}.csv"
        if name in FROM_R:
            source = StringIO(output_of("Rscript", "-e", f"write.csv({FROM_R[name]}, row.names = FALSE)"))
        frame = pd.read_csv(source).dropna()
        classes = frame.pop("label").to_numpy() if "label" in frame else None
        return cls(name, np.ascontiguousarray(frame, float), classes)

    def ari(self, model: Any) -> float:
        return np.nan if self.classes is None else adjusted_rand_score(self.classes, model.predict(self.rows))

    def all_found(self, means: np.ndarray) -> bool:
        """Whether the centroid index is 0: every true centre is some mean's nearest, and the other way round."""
        centres = pd.DataFrame(self.rows).groupby(self.classes).mean().to_numpy()
        return all(len(set(pairwise_distances_argmin(a, b))) == len(b) for a, b in [(means, centres), (centres, means)])


def sklearn_fit(rows: np.ndarray, k: int, seed: int, **options: Any) -> GaussianMixture:
    return GaussianMixture(k, random_state=seed, **options).fit(rows)


def over_seeds(fit: Callable[..., Any], seeds: int) -> Timed:
    """The median time, and every result."""
    runs = [best(partial(fit, seed=0)), *(once(partial(fit, seed=seed)) for seed in range(1, seeds))]
    return Timed(float(np.median([run.seconds for run in runs])), [run.result for run in runs])


def share(values: list[bool]) -> str:
    return f"{sum(values)} of {len(values)}"


def span(values: list[float]) -> str:
    return NONE if np.isnan(values[0]) else " to ".join(dict.fromkeys(f"{end(values):.2f}" for end in (min, max)))


def print_with_speeds(measured: Iterable[tuple[Row, float, dict[str, float]]]) -> None:
    """Add our seconds and the peers' to each row, and the geometric means of the ratios below."""
    rows, ratios = [], dict[str, list[float]]()
    for row, ours, peers in measured:
        rows.append(row | {"gaussmix": duration(ours)} | {name: beside(theirs, ours) for name, theirs in peers.items()})
        for name, theirs in peers.items():
            ratios.setdefault(name, []).append(theirs / ours)
    means = {name: times(geometric_mean(values)) for name, values in ratios.items()}
    print_table([*rows, {"data": "geometric mean"} | means] if means else rows)


def likelihood(data: Data) -> tuple[Row, float, dict[str, float]]:
    k, reference = REFERENCES[data.name]
    seconds, fits = over_seeds(partial(gm.fit, data.rows, k), SEEDS)
    default = over_seeds(partial(sklearn_fit, data.rows, k), SEEDS)
    thorough = best(partial(sklearn_fit, data.rows, k, 0, **THOROUGH))
    gains = np.array([fit.loglik for fit in fits]) - reference
    their_gain = np.median([model.score(data.rows) for model in default.result]) * len(data.rows) - reference
    row = {
        "data": f"{data.name}, k={k}",
        "reference": f"{reference:.1f}",
        "above it: median, worst": f"{np.median(gains):+.1f}, {gains.min():+.1f}",
        f"seeds within {SLACK} or above": share(list(gains >= -SLACK)),
        "ARI": span([data.ari(fit) for fit in fits]),
        f"{SKLEARN}'s median above it": f"{their_gain:+.1f}",
    }
    return row, seconds, {SKLEARN: default.seconds, f"thorough {SKLEARN}": thorough.seconds}


def recovery(data: Data) -> Row:
    k, seeds = len(set(data.classes)), RECOVERY_SEEDS[data.name]
    ours, theirs = (over_seeds(partial(fit, data.rows, k), seeds) for fit in (gm.fit, sklearn_fit))
    return {
        "data": f"{data.name}, k={k}",
        "seeds that find every cluster": share([data.all_found(fit.mixture.means) for fit in ours.result]),
        f"with {SKLEARN}": share([data.all_found(model.means_) for model in theirs.result]),
        "gaussmix": duration(ours.seconds),
        SKLEARN: beside(theirs.seconds, ours.seconds),
    }


def agreement(sets: list[Data], name: str, fit: Callable[..., Any]) -> Row:
    def mean_ari(seed: int) -> float:
        return np.mean([data.ari(fit(data.rows, REFERENCES[data.name][0], seed=seed)) for data in sets])

    return {"mean ARI, by seed": name} | {str(seed): f"{mean_ari(seed):.2f}" for seed in range(SEEDS)}


def selection(data: Data) -> tuple[Row, float, dict[str, float]]:
    seconds, fit = best(lambda: gm.select(data.rows).best, least=2)
    row = {
        "data": data.name,
        "choice": f"{fit.covariance}, {fit.k}",
        "ARI": span([data.ari(fit)]),
        "BIC": f"{fit.bic:.2f}",
    }
    if data.name == TOO_SLOW_FOR_MCLUST or not installed(MCLUST):
        return row, seconds, {}
    theirs = time_in_r(MCLUST, "Mclust(x, verbose = FALSE)", "-result$bic", x=data.rows)
    return row | {"mclust's BIC": f"{theirs.result[0]:.2f}"}, seconds, {MCLUST: theirs.seconds}


def run(request: Request) -> None:
    if request.data is None:
        print("\nSkipped: give the folder of data sets with --data.")
        return
    load = partial(Data.load, request.data)
    print_with_speeds(likelihood(load(name)) for name in REFERENCES if request.wants(f"likelihood, {name}"))
    print_table(recovery(load(name)) for name in RECOVERY_SEEDS if request.wants(f"recovery, {name}"))
    if request.wants("mean ARI"):
        sets = [load(name) for name in SMALL_AND_WIDE]
        print_table([agreement(sets, "gaussmix", gm.fit), agreement(sets, SKLEARN, sklearn_fit)])
    available = [name for name in SELECTED if name not in FROM_R or installed(MCLUST)]
    print_with_speeds(selection(load(name)) for name in available if request.wants(f"select, {name}"))
