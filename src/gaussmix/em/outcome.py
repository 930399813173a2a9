"""What a run of EM answers. Compiled code writes it as one row of numbers, so that many runs make a matrix."""

import math
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Vector
from ..kernels.matrices import copy
from ..kernels.records import MAP_ENTROPY, Size
from ..model.components import Components
from .problem import Problem
from .ranking import merit, score
from .run import COLLAPSED, Run
from .verdict import judge

# After the totals of `Statistics`. The verdicts and the parameters follow.
STATUS, STEPS, IS_REGULARISED, SCORE, MERIT, _VERDICTS = range(MAP_ENTROPY + 1, MAP_ENTROPY + 7)


class Outcome(NamedTuple):
    loglik: float
    entropy: float
    map_entropy: float
    status: int
    steps: int
    regularised: bool
    score: float  # ranks the optima of one model
    merit: float  # takes the place of the log-likelihood when models are compared
    verdicts: Integers
    components: Components
    trace: Floats
    restarts: int = 0

    @classmethod
    def of(cls, record: Floats, problem: Problem, trace: Floats) -> Outcome:
        loglik, entropy, map_entropy, status, steps, regularised, score, merit = record[:_VERDICTS].tolist()
        run = int(status), int(steps), bool(regularised)
        parts = verdicts_of(record, problem.size).astype(np.int64), components_of(record, problem)
        return cls(loglik, entropy, map_entropy, *run, score, merit, *parts, trace[: int(steps) + 1].copy())


class OutcomeRow(Struct):
    values: Vector


def new_records(size: Size, *count: int) -> Floats:
    records = np.zeros((*count, _VERDICTS + size.k + size.numbers + size.noise))
    records[..., STATUS], records[..., SCORE], records[..., MERIT] = COLLAPSED, -np.inf, -np.inf
    return records


def verdicts_of(records: Floats, size: Size) -> Floats:
    return records[..., _VERDICTS : _VERDICTS + size.k]


def parameters_of(records: Floats, size: Size) -> Floats:
    """As `Parameters.values`."""
    return records[..., _VERDICTS + size.k :].copy()


def components_of(records: Floats, problem: Problem) -> Components:
    return problem.components(parameters_of(records, problem.size))


@routine
def keep(run: Run, record: OutcomeRow) -> None:
    """Judge a run that has ended, and write it down."""
    regulariser, model, result, k = run.regulariser, run.model, record.values, len(run.current.means)
    copy(run.accepted.totals, result)
    result[STATUS], result[STEPS], result[IS_REGULARISED] = run.status, run.steps, regulariser.widens
    result[SCORE] = result[MERIT] = -math.inf
    if run.status != COLLAPSED:
        judge(regulariser, model, run.current, run.precision_diagonals, run.accepted)
        result[SCORE], result[MERIT] = score(run), merit(run)
    for j in range(k):
        result[_VERDICTS + j] = regulariser.verdicts[j]
    for i in range(len(run.current.values)):
        result[_VERDICTS + k + i] = run.current.values[i]
