"""One EM step, as the difference between a longer and a shorter fit through each public interface."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import gaussmix as gm

from .peers import POMEGRANATE, SKLEARN, installed, pomegranate_steps, sklearn_steps
from .problems import MISSING, Overlapping, Problem, Shape
from .report import NONE, Request, Row, beside, duration, print_table, rounded, times
from .timing import best

# The target is a multiple of scikit-learn's speed. Shapes without one are neighbours of the shape above them.
TARGETS = {
    Shape(1_000_000, 1, 3): 50,
    Shape(1_000_000, 1, 2): None,
    Shape(1_000_000, 2, 8): 55,
    Shape(1_000_000, 3, 5): None,
    Shape(300_000, 8, 16): 35,
    Shape(300_000, 7, 13): None,
    Shape(300_000, 9, 6): None,
    Shape(100_000, 32, 16): 16,
    Shape(100_000, 33, 7): None,
    Shape(20_000, 128, 8): 8,
    Shape(20_000, 101, 5): None,
    Shape(100_000, 39, 256, "diag"): 8,
    Shape(100_000, 25, 50, "diag"): None,
    Shape(200_000, 20, 12, "tied"): 20,
    Shape(200_000, 17, 5, "tied"): None,
}
# Each form of the rows is set against complete float64 rows.
FORMS = [
    ("float32", "float32", Shape(100_000, 32, 16), "about 0.5×"),
    ("float32", "float32", Shape(20_000, 128, 8), "about 0.5×"),
    ("float32", "float32", Shape(100_000, 39, 256, "diag"), "about 0.5×"),
    (f"{MISSING:.0%} missing", "holed", Shape(300_000, 8, 16), "at most 4×"),
]
PEERS = {SKLEARN: sklearn_steps, POMEGRANATE: pomegranate_steps}


def step_seconds(fit: Callable[[int], Any], extra: int, least: int) -> float:
    """Steps are added until they outweigh the rest of a fit, whose noise could otherwise exceed them."""
    shorter = best(partial(fit, 1), least).seconds
    while (longer := best(partial(fit, 1 + extra), least).seconds) < 2 * shorter:
        extra *= 3
    return (longer - shorter) / extra


def our_step(problem: Problem, rows: np.ndarray) -> float:
    fit = partial(gm.fit, rows, start=problem.start, covariance=problem.covariance)
    return step_seconds(lambda steps: fit(steps=steps), extra=15, least=3)


def operations(shape: Shape) -> float:
    """Floating-point operations in the products that a step needs. Exponentials are not counted."""
    n, d, k, covariance = shape
    triangles = 2 * d * (d + 1)  # one to whiten a row, one for its scatter
    return n * {"full": k * triangles, "tied": triangles + 4 * k * d, "diag": 8 * k * d}[covariance]


def matrix_product_rate(side: int = 2000) -> float:
    matrix = np.ones((side, side))
    return 2 * side**3 / best(partial(np.matmul, matrix, matrix.copy()), least=5).seconds


def against_peers(shape: Shape, peak: float) -> Row:
    problem, target = Overlapping(shape), TARGETS[shape]
    ours = our_step(problem, problem.rows)
    row = {"rows × columns": str(shape), "gaussmix": duration(ours), "target": times(target) if target else NONE}
    for name, fit in PEERS.items():
        if installed(name) and (name, shape.covariance) != (POMEGRANATE, "tied"):
            fit(problem, problem.rows[: problem.n // 10], 1)  # imports, and starts its threads
            row[name] = beside(step_seconds(partial(fit, problem, problem.rows), extra=3, least=1), ours)
    rate = operations(shape) / ours
    return row | {"GFLOP/s": rounded(rate / 1e9), "of the matrix product": f"{rate / peak:.0%}"}


def against_complete(name: str, form: str, shape: Shape, target: str) -> Row:
    problem = Overlapping(shape)
    plain, other = our_step(problem, problem.rows), our_step(problem, getattr(problem, form))
    return {
        "rows": f"{name}, {shape}",
        "complete float64": duration(plain),
        "these": beside(other, plain),
        "target": target,
    }


def run(request: Request) -> None:
    peak = matrix_product_rate()
    print(f"\nNumPy's float64 matrix product reaches {rounded(peak / 1e9)} GFLOP/s.")
    print_table(against_peers(shape, peak) for shape in TARGETS if request.wants(str(shape)))
    print_table(against_complete(*form) for form in FORMS if request.wants(f"{form[0]}, {form[2]}"))
