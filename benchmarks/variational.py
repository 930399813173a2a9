"""`BayesianGaussianMixture` beside scikit-learn's: one step, whole default fits, and how often they prune rightly."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import mixture

from gaussmix import sklearn as layer

from .peers import SKLEARN
from .problems import Overlapping, Shape
from .report import Request, Row, beside, duration, print_table
from .steps import step_seconds
from .timing import best

ESTIMATORS = {"gaussmix": layer.BayesianGaussianMixture, SKLEARN: mixture.BayesianGaussianMixture}
STEP_SHAPES = [
    Shape(100_000, 1, 10),
    Shape(100_000, 2, 10),
    *(Shape(100_000, 8, 10, covariance) for covariance in ("full", "tied", "diag", "spherical")),
]
PLAIN = {"tol": 0, "reg_covar": 1e-6, "init_params": "random_from_data", "random_state": 0}
AS_SYNTHESISERS = {"n_components": 10, "weight_concentration_prior": 1e-3}  # as RDT and CTGAN call it
SEEDS = 20
APART = 8  # sds


def clear_groups(n: int, d: int, k: int, seed: int = 0) -> np.ndarray:
    """Of unequal sizes, each a step from the last along one of the columns."""
    random = np.random.default_rng(seed)
    centres = APART * np.eye(d)[random.integers(d, size=k)].cumsum(axis=0)
    return centres[random.choice(k, n, p=random.dirichlet(np.full(k, 8)))] + random.normal(size=(n, d))


FITS: dict[str, Callable[[], np.ndarray]] = {
    "3 clear groups, 100k × 1": partial(clear_groups, 100_000, 1, 3),
    "3 clear groups, 1000 × 1": partial(clear_groups, 1000, 1, 3),
    "5 clear groups, 20k × 8": partial(clear_groups, 20_000, 8, 5),
    "log-normal, 100k × 1": lambda: np.random.default_rng(0).lognormal(size=(100_000, 1)),
    "Likert, 100k × 1": lambda: np.random.default_rng(0).binomial(4, 0.6, (100_000, 1)) + 1.0,
}


def kept(model: Any) -> int:
    """The components with more than a row."""
    return int((model.mean_precision_ - model.mean_precision_prior_ > 1).sum())


def step_row(shape: Shape) -> Row:
    rows = Overlapping(shape).rows

    def fit(estimator: type, steps: int) -> Any:
        return estimator(n_components=shape.k, covariance_type=shape.covariance, max_iter=steps, **PLAIN).fit(rows)

    ours, theirs = (
        step_seconds(partial(fit, each), extra, 2) for each, extra in zip(ESTIMATORS.values(), (100, 10), strict=True)
    )
    return {"one step": str(shape), "gaussmix": duration(ours), SKLEARN: beside(theirs, ours)}


def fit_row(name: str) -> Row:
    rows, row = FITS[name](), {"default fit": name}
    timings = [best(partial(each(random_state=0, **AS_SYNTHESISERS).fit, rows)) for each in ESTIMATORS.values()]
    times = duration(timings[0].seconds), beside(timings[1].seconds, timings[0].seconds)
    for who, time, (_, model) in zip(ESTIMATORS, times, timings, strict=True):
        row[who] = f"{time}, keeps {kept(model)}, bound {model.lower_bound_:.1f}" + ", unconverged" * (
            not model.converged_
        )
    return row


def pruning_row(shape: Shape) -> Row:
    right, as_high = np.zeros(2, int), 0
    for seed in range(SEEDS):
        rows = clear_groups(*shape[:3], seed)
        ours, theirs = (each(random_state=seed, **AS_SYNTHESISERS).fit(rows) for each in ESTIMATORS.values())
        right += kept(ours) == shape.k, kept(theirs) == shape.k
        as_high += ours.lower_bound_ >= theirs.lower_bound_
    counts = {f"{who} keeps k": str(count) for who, count in zip(ESTIMATORS, right, strict=True)}
    return {f"clear groups, of {SEEDS} seeds": str(shape), **counts, "our bound is as high": str(as_high)}


def run(request: Request) -> None:
    print_table(step_row(shape) for shape in STEP_SHAPES if request.wants(f"one step, {shape}"))
    print_table(fit_row(name) for name in FITS if request.wants(f"default fit, {name}"))
    shapes = [Shape(2000, 1, 3), Shape(2000, 2, 5), Shape(2000, 8, 4), Shape(1000, 20, 5), Shape(1500, 40, 3)]
    print_table(pruning_row(shape) for shape in shapes if request.wants(f"pruning, {shape}"))
