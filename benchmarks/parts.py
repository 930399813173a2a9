"""Student's t, transforms and low rank: what they cost, and what they find."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.mixture import GaussianMixture

import gaussmix as gm

from .peers import SKLEARN, STUDENT, installed
from .problems import Overlapping, Shape
from .quality import Data, over_seeds, span
from .report import Request, Row, beside, duration, print_table
from .steps import step_seconds
from .timing import best

SHAPES = [
    Shape(1_000_000, 1, 3),
    Shape(1_000_000, 2, 8),
    Shape(300_000, 8, 16),
    Shape(100_000, 32, 16),
    Shape(100_000, 25, 50, "diag"),
    Shape(200_000, 20, 12, "tied"),
]
SEEDS = 5


def step_row(shape: Shape) -> Row:
    problem = Overlapping(shape)
    fit = partial(gm.fit, problem.rows, start=problem.start, covariance=shape.covariance)
    normal, t = (
        step_seconds(lambda steps, law=law: fit(steps=steps, distribution=law), 15, 3) for law in ("normal", "t")
    )
    return {"one step": str(shape), "normal": duration(normal), "t": beside(t, normal)}


def student_row(folder: Path, name: str, k: int) -> Row:
    rows = Data.load(folder, name).rows
    seconds, fit = best(partial(gm.fit, rows, k, distribution="t"))
    row = {"t, whole fit": f"{name}, k={k}", "gaussmix": duration(seconds), "log-likelihood": f"{fit.loglik:.3f}"}
    if installed(STUDENT):
        from studenttmixture import EMStudentMixture

        peer = EMStudentMixture(k, fixed_df=False)
        row[STUDENT] = beside(best(partial(peer.fit, rows)).seconds, seconds)
        row["its log-likelihood"] = f"{peer.score(rows) * len(rows):.3f}"
    return row


def factors(n: int, d: int, k: int, own: int, shared: int = 0, apart: float = 0.5) -> tuple[np.ndarray, np.ndarray]:
    """Groups whose means have this sd in each column, in unit noise."""
    random = np.random.default_rng(3)
    groups = random.integers(k, size=n)
    rows = random.normal(0, apart, (k, d))[groups] + random.normal(size=(n, d))
    rows += random.normal(size=(n, shared)) @ random.normal(size=(shared, d))
    for j in range(k):
        rows[groups == j] += random.normal(size=((groups == j).sum(), own)) @ random.normal(0, 0.3, (own, d))
    return rows, groups


def wide_row(n: int, d: int, k: int, covariance: str) -> Row:
    rows = factors(n + 2000, d, k, own=10 if n > d else 3)[0]
    seconds, fit = best(partial(gm.fit, rows[:n], k, covariance=covariance))
    theirs, model = best(partial(GaussianMixture(k, random_state=0).fit, rows[:n]))
    return {
        "wide data": f"{Shape(n, d, k)}, {covariance}",
        "gaussmix": duration(seconds),
        f"{SKLEARN}, full": beside(theirs, seconds),
        "held-out log density: ours, its": f"{fit.mixture.logpdf(rows[n:]).mean():.0f}, {model.score(rows[n:]):.3g}",
    }


def labelled(folder: Path | None) -> Iterator[tuple[str, Callable[[], tuple], dict]]:
    low_rank = {"covariance": "lowrank"}
    yield "3000 × 768 under 20 shared factors", partial(factors, 3000, 768, 10, 0, 20, 0.25), low_rank
    yield "digits", partial(load_digits, return_X_y=True), low_rank
    public = [("usps358", low_rank), ("s3", {"distribution": "t"}), ("s3", {"distribution": "t", "df": "equal"})]
    for name, options in public if folder else ():
        yield name, lambda name=name: Data.load(folder, name)[1:], options


def groups_row(name: str, load: Callable[[], tuple], options: dict) -> Row:
    rows, classes = load()
    seconds, fits = over_seeds(partial(gm.fit, rows, len(set(classes)), **options), SEEDS)
    return {
        "groups": name,
        "options": ", ".join(f"{option}={value}" for option, value in options.items()),
        "time": duration(seconds),
        f"ARI on {SEEDS} seeds": span([gm.confusion(classes, fit.predict(rows)).ari for fit in fits]),
    }


def run(request: Request) -> None:
    print_table(step_row(shape) for shape in SHAPES if request.wants(f"t step, {shape}"))
    fits = [("faithful", 2), ("gvhd_pos", 5), ("s3", 15)] if request.data else []
    print_table(student_row(request.data, *case) for case in fits if request.wants(f"t fit, {case[0]}"))
    wide = [(20_000, 768, 20, "lowrank"), (120, 1536, 3, "full")]
    print_table(wide_row(*case) for case in wide if request.wants(f"wide, {Shape(*case[:3])}"))
    print_table(groups_row(*case) for case in labelled(request.data) if request.wants(f"groups, {case[0]}"))
