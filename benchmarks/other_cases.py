"""The features that use a mixture, read files and draw, and the command. `p` is a Problem."""

import pickle
from collections.abc import Callable
from copy import copy
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import adjusted_rand_score, confusion_matrix

import gaussmix as gm
from gaussmix.plot.figures import SIZE
from gaussmix.plot.panels import grid_size
from gaussmix.sklearn import GaussianMixture as Layer

from .cases import Case, R
from .fitting_cases import LARGE, MEDIUM, SHORT, SMALL, mclust
from .peers import FIT_SCRIPT, MCLUST, POMEGRANATE, SKLEARN, pomegranate_model, python
from .problems import Problem, Shape

ROWS = [SMALL, LARGE]
VALUES = [SHORT, Shape(1_000_000, 1, 3)]
MODELS = [SMALL, Shape(200, 128, 32)]
EXTREMES = [Shape(1, 4, 3), Shape(5000, 768, 2), Shape(20_000, 16, 1024, "diag"), Shape(10_000_000, 1, 2)]
DPI = 100
SCORES = {"predict": "predict", "posterior": "predict_proba", "logpdf": "score_samples"}
IN_POMEGRANATE = {"predict": "predict", "posterior": "predict_proba", "logpdf": "log_probability"}
SCRIPT = "pandas and scikit-learn"
PREDICT_SCRIPT = """
import sys, pickle, pandas
model, rows = pickle.load(open(sys.argv[1], "rb")), pandas.read_csv(sys.argv[2])
posteriors, logpdf = model.predict_proba(rows.values), model.score_samples(rows.values)
added = pandas.DataFrame(posteriors).assign(label=posteriors.argmax(1), doubt=1 - posteriors.max(1), logpdf=logpdf)
rows.join(added).to_csv(sys.argv[3], index=False)
"""
SAMPLE_SCRIPT = """
import sys, pickle, pandas
rows, labels = pickle.load(open(sys.argv[1], "rb")).sample(int(sys.argv[2]))
pandas.DataFrame(rows).assign(label=labels).to_csv(sys.argv[3], index=False)
"""

command = partial(python, "-m", "gaussmix")


def pickled(p: Problem) -> Any:
    (path := p.path("model.pickle")).write_bytes(pickle.dumps(p.model()))
    return path


def save_and_load(p: Problem) -> gm.Mixture:
    p.truth.save(path := p.path("model.json"))
    return gm.Mixture.load(path)


def in_pomegranate(p: Problem) -> Any:
    if POMEGRANATE not in p.models:
        p.models[POMEGRANATE] = pomegranate_model(p, p.truth)
    return p.models[POMEGRANATE]


def in_scipy(p: Problem) -> Any:
    if "scipy" not in p.models:
        normals = [
            stats.Normal(mu=mu, sigma=sigma) for mu, sigma in zip(p.truth.means.flat, p.truth.sds.flat, strict=True)
        ]
        p.models["scipy"] = stats.Mixture(normals, weights=p.truth.weights)
    return p.models["scipy"]


def sklearn_outliers(p: Problem) -> np.ndarray:
    model = p.model()
    return model.score_samples(p.rows) < np.quantile(model.score_samples(model.sample(100_000)[0]), 0.01)


def score_cases(ours: str, theirs: str) -> list[Case]:
    def library(p: Problem) -> Any:
        return getattr(p.truth, ours)(p.rows)

    sklearn = {SKLEARN: lambda p: getattr(p.model(), theirs)(p.rows)}
    pomegranate = {POMEGRANATE: lambda p: getattr(in_pomegranate(p), IN_POMEGRANATE[ours])(p.rows)}
    return [
        Case(ours, ROWS + (EXTREMES if ours == "predict" else []), library, sklearn | pomegranate),
        Case(f"layer {theirs}", ROWS, lambda p: getattr(p.model(Layer), theirs)(p.rows), sklearn),
    ]


def read_case(suffix: str, large: Shape, **readers: Callable[..., Any]) -> Case:
    peers = {name: lambda p, read=read: read(p.file(suffix)).to_numpy() for name, read in readers.items()}
    return Case(f"read {suffix}", [SMALL, large], lambda p: gm.read(p.file(suffix)), peers)


def render(axes: Any) -> None:
    figure = np.ravel(axes)[0].figure
    figure.savefig(BytesIO(), format="png", dpi=DPI)
    pyplot.close(figure)


def plain_scatter(p: Problem) -> None:
    render(Figure(SIZE).add_subplot().scatter(*p.rows.T[:2], s=4, c=p.model().predict(p.rows)))


def plain_histogram(p: Problem) -> None:
    ax = Figure(SIZE).add_subplot()
    grid = np.linspace(*ax.hist(p.rows, 50, density=True)[1][[0, -1]], 500)[:, None]
    render(ax.plot(grid, np.exp(p.model().score_samples(grid))))


def mclust_plot(what: str, model: str = mclust().call, size: tuple[float, float] = SIZE) -> dict[str, R]:
    device = f'png("plot.png", {size[0] * DPI:.0f}, {size[1] * DPI:.0f})'
    return {MCLUST: R(f'{device}; plot(model, what = "{what}"); dev.off()', f"model <- {model}")}


def plot_case(name: str, shapes: list[Shape], peers: dict[str, Any]) -> Case:
    return Case(f"plot {name}", shapes, lambda p: render(getattr(gm.plot, name)(p.fit, p.rows)), peers)


PLANES = [Shape(200, 2, 3), Shape(100_000, 2, 3)]
CASES = [
    *(case for names in SCORES.items() for case in score_cases(*names)),
    Case("logpdf with missing cells", ROWS, lambda p: p.truth.logpdf(p.holed)),
    Case("sample", [*ROWS, *EXTREMES[1:]], lambda p: p.truth.sample(p.n), {SKLEARN: lambda p: p.model().sample(p.n)}),
    Case("layer sample", ROWS, lambda p: p.model(Layer).sample(p.n), {SKLEARN: lambda p: p.model().sample(p.n)}),
    Case(
        "uncertainty",
        ROWS,
        lambda p: p.truth.uncertainty(p.rows),
        {SKLEARN: lambda p: 1 - p.model().predict_proba(p.rows).max(1)},
    ),
    # A copy, since a mixture remembers the edges that it has found.
    Case("outliers", ROWS, lambda p: copy(p.truth).outliers(p.rows), {SKLEARN: sklearn_outliers}),
    Case("cdf", VALUES, lambda p: p.truth.cdf(p.rows[:, 0]), {"SciPy": lambda p: in_scipy(p).cdf(p.rows[:, 0])}),
    Case(
        "ppf",
        [SHORT, Shape(100_000, 1, 3)],
        lambda p: p.truth.ppf(p.probabilities),
        {"SciPy": lambda p: in_scipy(p).icdf(p.probabilities)},
    ),
    Case("thresholds", [SHORT, Shape(200, 1, 100)], lambda p: p.truth.thresholds()),
    Case("classify", VALUES, lambda p: p.truth.classify(p.rows[:, 0])),
    Case("marginal", MODELS, lambda p: p.truth.marginal(range(p.d // 2))),
    Case("condition", MODELS, lambda p: p.truth.condition({0: 0.5, 1: -1.0})),
    Case("impute", [*ROWS, Shape(5000, 40, 3)], lambda p: p.truth.impute(p.holed)),
    Case("save and load", MODELS, save_and_load, {"pickle": lambda p: pickle.loads(pickled(p).read_bytes())}),
    Case(
        "confusion",
        [SMALL, VALUES[1]],
        lambda p: gm.confusion(p.classes, p.classes[::-1]),
        {SKLEARN: lambda p: [judge(p.classes, p.classes[::-1]) for judge in (confusion_matrix, adjusted_rand_score)]},
    ),
    read_case("csv", LARGE, pandas=pd.read_csv, Polars=pl.read_csv),
    read_case("parquet", LARGE, pandas=pd.read_parquet, Polars=pl.read_parquet),
    read_case("xlsx", MEDIUM, Polars=pl.read_excel),
    plot_case("scatter", PLANES, {"Matplotlib": plain_scatter} | mclust_plot("classification")),
    plot_case("histogram", VALUES, {"Matplotlib": plain_histogram}),
    plot_case("contours", PLANES, mclust_plot("density")),
    plot_case("uncertainty", PLANES, mclust_plot("uncertainty")),
    plot_case("pairs", [SMALL, Shape(10_000, 4, 3)], mclust_plot("classification", size=grid_size(4))),
    plot_case("projection", ROWS, {}),
    plot_case("qq", VALUES, {}),
    Case("plot bic", [SMALL], lambda p: render(gm.plot.bic(p.selection)), mclust_plot("BIC", "Mclust(x)")),
    Case(
        "command fit",
        ROWS,
        lambda p: command("fit", p.file("csv"), "-k", p.k, "--json"),
        {SCRIPT: lambda p: python("-c", FIT_SCRIPT, p.file("csv"), p.k)},
    ),
    Case("command select", [SMALL], lambda p: command("fit", p.file("csv"), "--json")),
    Case("command fit --out", ROWS, lambda p: command("fit", p.file("csv"), "-k", p.k, "--out", p.path("out"))),
    Case(
        "command predict",
        ROWS,
        lambda p: command("predict", p.file("json"), p.file("csv"), "--out", p.path("out.csv")),
        {SCRIPT: lambda p: python("-c", PREDICT_SCRIPT, pickled(p), p.file("csv"), p.path("out.csv"))},
    ),
    Case(
        "command sample",
        ROWS,
        lambda p: command("sample", p.file("json"), "-n", p.n, "--out", p.path("out.csv")),
        {SCRIPT: lambda p: python("-c", SAMPLE_SCRIPT, pickled(p), p.n, p.path("out.csv"))},
    ),
]
