"""The features that fit, through the library and the scikit-learn layer. `p` is a Problem."""

import time
from collections.abc import Iterable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture

import gaussmix as gm
from gaussmix.sklearn import GaussianMixture as Layer

from .cases import AS_GOOD, Case, Part, R
from .peers import MCLUST, MIXTOOLS, POMEGRANATE, SKLEARN, pomegranate_steps, sklearn_steps
from .problems import Problem, Shape

SMALL, MEDIUM, LARGE = Shape(200, 4, 3), Shape(10_000, 6, 4), Shape(200_000, 8, 8)
SHORT, LONG = Shape(200, 1, 2), Shape(100_000, 1, 2)
EXTREMES = [
    Shape(200_000, 8, 1),
    Shape(20_000, 64, 5),
    Shape(5000, 768, 2),
    Shape(10_000, 768, 10, "diag"),
    Shape(20_000, 16, 1024, "diag"),
    Shape(10_000_000, 1, 2),
]
COLUMNS = Shape(200, 5000, 2)
FAMILIES = ["EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"]
IN_SKLEARN = {"VVV": "full", "EEE": "tied", "VVI": "diag", "VII": "spherical"}
STEPS = 10
REPLICATES = 199
MATCHING_STARTS, MATCHING_SECONDS = 20, 10
CLOSE = {"tol": 1e-6, "max_iter": 2000}  # about as near the optimum as our default


def fit(p: Problem, form: str = "rows", **options: Any) -> gm.Fit:
    return gm.fit(getattr(p, form), p.k, **{"covariance": p.covariance} | options)


def steps(p: Problem, form: str = "rows", **options: Any) -> gm.Fit:
    return fit(p, form, start=p.start, steps=STEPS, **options)


def estimate(p: Problem, estimator: type = GaussianMixture, form: str = "rows", **options: Any) -> Any:
    defaults = {"n_components": p.k, "covariance_type": p.covariance, "random_state": 0}
    return estimator(**defaults | options).fit(getattr(p, form))


def matching(p: Problem, loglik: float, **options: Any) -> bool:
    """scikit-learn, run close to convergence from one start after another until it is as good as a known fit."""
    deadline = time.perf_counter() + MATCHING_SECONDS
    for seed in range(MATCHING_STARTS):
        if estimate(p, random_state=seed, **CLOSE, **options).score(p.rows) * p.n > loglik - AS_GOOD:
            return True
        if time.perf_counter() > deadline:
            break
    return False


def converge(p: Problem, estimator: type = GaussianMixture) -> Any:
    return estimate(p, estimator, **p.settings(p.start), **CLOSE)


def choose(rows: np.ndarray, ks: Iterable[int], families: Iterable[str] = ("full",)) -> GaussianMixture:
    models = [GaussianMixture(k, covariance_type=name, random_state=0).fit(rows) for k, name in product(ks, families)]
    return models[0] if len(models) == 1 else min(models, key=lambda model: model.bic(rows))


def mclust(options: str = "", family: str = "VVV") -> R:
    return R(f'Mclust(x, k, if (is.matrix(x)) "{family}" else "V", verbose = FALSE{options})')


def family_cases(code: str) -> list[Case]:
    peers: dict[str, Any] = {MCLUST: mclust(family=code)}
    shapes = [SMALL]  # on more rows, mclust's time is that of its hierarchical start, whatever the family
    matched = None
    if code in IN_SKLEARN:
        matched = partial(matching, covariance_type=IN_SKLEARN[code])
        shapes.append(MEDIUM)
        peers[SKLEARN] = partial(estimate, covariance_type=IN_SKLEARN[code])
    from_start = R(
        f'me(x, "{code}", z, control = emControl(tol = c(1e-7, 1e-8)))',
        "z <- unmap(max.col(-apply(means, 1, function(mean) colSums((t(x) - mean)^2))))",
    )
    return [
        Case(f"fit {code}", shapes, partial(fit, covariance=code), peers, "loglik", matched=matched),
        Case(
            f"start {code}", [MEDIUM], lambda p: fit(p, covariance=code, start=p.start), {MCLUST: from_start}, "loglik"
        ),
    ]


def each_case(name: str, form: str, ks: range, parts: int) -> Case:
    many, some = len(ks) > 1, COLUMNS.d // parts
    in_r = f'lapply(1:{some}, function(j) Mclust(x[, j], {ks[0]}:{ks[-1]}, "V", verbose = FALSE))'
    return Case(
        f"{name} (peers extrapolated from {some} columns)",
        [COLUMNS],
        lambda p: gm.fit_each(getattr(p, form), ks if many else ks[0], covariance="full"),
        {
            SKLEARN: Part(lambda p: [choose(getattr(p, form)[:, [j]], ks) for j in range(some)], parts),
            MCLUST: Part(R(in_r), parts),
        },
        "bic" if many else "loglik",
        form,
    )


def bootstrap_case(name: str, parametric: bool) -> Case:
    in_r = f'MclustBootstrap(model, {REPLICATES}, "{"pb" if parametric else "bs"}", verbose = FALSE)'
    return Case(
        f"{name}, {REPLICATES} replicates",
        [SMALL, Shape(1000, 2, 3)],
        lambda p: gm.bootstrap(p.fit, p.rows, REPLICATES, parametric=parametric),
        {MCLUST: R(in_r, f"model <- {mclust().call}")},
    )


CASES = [
    Case("fit", [Shape(30, 2, 3), SHORT, LONG], fit, {SKLEARN: estimate, MCLUST: mclust()}, "loglik", matched=matching),
    Case("fit", [Shape(5000, 2, 30), LARGE, *EXTREMES], fit, {SKLEARN: estimate}, "loglik", matched=matching),
    Case("fit a pandas frame", [SMALL, LARGE], partial(fit, form="frame"), {SKLEARN: partial(estimate, form="frame")}),
    Case("start", [SHORT, SMALL, LONG, LARGE], lambda p: fit(p, start=p.start), {SKLEARN: converge}, "loglik"),
    Case(
        "2 steps",
        EXTREMES,
        lambda p: fit(p, start=p.start, steps=2),
        {SKLEARN: lambda p: sklearn_steps(p, p.rows, 2)},
        "loglik",
    ),
    *(case for code in FAMILIES for case in family_cases(code)),
    Case(
        "select",
        [SHORT, SMALL, Shape(2000, 3, 4)],
        lambda p: gm.select(p.rows).best,
        {MCLUST: R("Mclust(x, verbose = FALSE)")},
        "bic",
    ),
    Case(
        "select among 4 families",
        [SMALL, MEDIUM],
        lambda p: gm.select(p.rows, covariance=list(IN_SKLEARN)).best,
        {SKLEARN: lambda p: choose(p.rows, range(1, 10), IN_SKLEARN.values())},
        "bic",
    ),
    Case("missing cells", [SMALL, LARGE, Shape(5000, 40, 3)], partial(fit, form="holed")),
    Case(
        f"weights, {STEPS} steps",
        [SMALL, Shape(50_000, 8, 8)],
        lambda p: steps(p, sample_weight=p.weights),
        {POMEGRANATE: lambda p: pomegranate_steps(p, p.rows, STEPS, p.weights)},
    ),
    Case(
        f"float32, {STEPS} steps",
        [SMALL, Shape(20_000, 64, 5)],
        partial(steps, form="float32"),
        {
            SKLEARN: lambda p: sklearn_steps(p, p.float32, STEPS),
            POMEGRANATE: lambda p: pomegranate_steps(p, p.float32, STEPS),
        },
    ),
    Case(
        "noise (mclust is told the outliers)",
        [SMALL, MEDIUM],
        partial(fit, form="noisy", noise=True),
        {MCLUST: mclust(", initialization = list(noise = seq(1, nrow(x), 20))")},
        "loglik",
        "noisy",
    ),
    Case(
        "prior", [SMALL, MEDIUM], partial(fit, prior=gm.Prior()), {MCLUST: mclust(", prior = priorControl()")}, "loglik"
    ),
    Case(
        "labels",
        [SMALL, MEDIUM],
        lambda p: fit(p, labels=p.labels),
        {
            MCLUST: R(
                'MclustSSC(x, known, k, "VVV", verbose = FALSE)',
                "known <- ifelse(seq(classes) %% 10 == 1, classes, NA)",
            )
        },
        "loglik",
    ),
    Case(
        "constraints",
        [SHORT, LONG],
        partial(fit, constraints=gm.Constraints(means=[0, None], sds="a")),
        {MIXTOOLS: R('normalmixEM(x, mu = means, mean.constr = c(0, NA), sd.constr = c("a", "a"))')},
        "loglik",
    ),
    Case("intervals", [SHORT, LONG], partial(fit, form="intervals")),
    each_case("fit_each", "columns", range(2, 3), 20),
    each_case("fit_each, tied values", "tied_columns", range(2, 3), 20),
    each_case("fit_each, k from 1 to 3", "columns", range(1, 4), 50),
    bootstrap_case("bootstrap", parametric=False),
    bootstrap_case("parametric bootstrap", parametric=True),
    Case(
        f"ratio test of 1 against 2, {REPLICATES} replicates",
        [SHORT, Shape(1000, 2, 2)],
        lambda p: gm.likelihood_ratio_test(p.rows, 1, REPLICATES),
        {
            MCLUST: R(
                f'mclustBootstrapLRT(x, if (is.matrix(x)) "VVV" else "V", {REPLICATES}, maxG = 1, verbose = FALSE)'
            )
        },
    ),
    Case(
        "layer fit",
        [SMALL, MEDIUM, LARGE],
        partial(estimate, estimator=Layer),
        {SKLEARN: estimate},
        "loglik",
        matched=matching,
    ),
    Case(
        "layer fit from k-means",
        [SMALL, LARGE],
        partial(estimate, estimator=Layer, init_params="kmeans", tol=1e-3),
        {SKLEARN: estimate},
        "loglik",
    ),
    Case("layer start", [SMALL, MEDIUM], partial(converge, estimator=Layer), {SKLEARN: converge}, "loglik"),
    Case("layer partial_fit", [SMALL, LARGE], lambda p: Layer(p.k).partial_fit(p.rows).partial_fit(p.rows)),
]
