"""Each feature on ten times the rows, columns or components: how its time and memory grow, worst first."""

import tracemalloc
from functools import partial
from typing import NamedTuple

from .cases import Call, Case
from .features import CASES
from .problems import Problem, Shape
from .report import NONE, Request, Row, duration, print_table, rounded, times
from .timing import best

FACTOR = 10
LARGEST_CELLS = 2_000_000  # before growing
NO_ROWS = ("thresholds", "marginal", "condition", "save and load", "plot bic")
BY_NAME = {case.name: case for case in CASES}
OTHER_AXES = [
    (name, shape, axis)
    for name in ("fit", "2 steps", "predict", "sample")
    for shape, axis in [(Shape(20_000, 12, 4), "d"), (Shape(20_000, 60, 4, "diag"), "d"), (Shape(50_000, 4, 10), "k")]
]


class Cost(NamedTuple):
    seconds: float
    peak: int  # bytes that Python and NumPy allocate; Polars' and a child process's are not seen


def cost(call: Call, shape: Shape) -> Cost:
    job = partial(call, Problem(shape))
    job()  # makes the inputs
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(best(job).seconds, peak)


def measure(case: Case, shape: Shape, axis: str) -> tuple[float, Row]:
    grown = shape._replace(**{axis: FACTOR * getattr(shape, axis)})
    before, after = cost(case.ours, shape), cost(case.ours, grown)
    work = FACTOR**2 if axis == "d" and shape.covariance == "full" else FACTOR
    seen = not case.name.startswith(("read", "command"))
    return after.seconds / before.seconds / work, {
        "feature": case.name,
        "from": str(shape),
        "to": str(grown),
        "work": times(work),
        "time": f"{duration(after.seconds)} ({times(after.seconds / before.seconds)})",
        "memory": f"{rounded(after.peak / 1e6)} MB ({times(after.peak / before.peak)})" if seen else NONE,
    }


def usual_shape(case: Case) -> Shape:
    return max((shape for shape in case.shapes if shape.n * shape.d <= LARGEST_CELLS), key=lambda shape: shape.n)


def run(request: Request) -> None:
    cases = [case for case in CASES if case.name not in NO_ROWS and case is BY_NAME[case.name]]
    jobs = [(case.name, usual_shape(case), "n") for case in cases] + OTHER_AXES
    results = [
        measure(BY_NAME[name], shape, axis) for name, shape, axis in jobs if request.wants(f"{name}, {shape}, {axis}")
    ]
    print_table(row for _, row in sorted(results, key=lambda result: -result[0]))
