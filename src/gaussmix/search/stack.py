"""Runs and searches on many data sets of one shape, where a call from Python for each would cost more than the run."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrices, Matrix, Vector
from ..em.outcome import OutcomeRow, new_records
from ..em.problem import Problem, Stopping
from ..kernels.batch import Batch
from ..kernels.matrices import copy
from ..kernels.records import Rows
from ..model.components import Components
from .policy import consider, explore, follow
from .sample import padded
from .search import Effort, new_state, working
from .state import Geometries, SearchState, Worker

_NO_SEARCH = Effort(0, 0, False)
_ENDLESS = 1 << 30
_NOTHING = np.empty((1, 0))


class _Jobs(Struct):
    """An array's first axis runs over the data sets; where it has length 1, they share the entry."""

    values: Matrices
    counts: Matrix  # of each row, padded; zero leaves it out
    weights: Matrix  # the same, as the sweep indexes them; empty where the order says it all
    resolutions: Matrices
    starts: Matrices  # as `Parameters.values`
    records: Matrix  # the best run
    traces: Matrix  # of the last run


class Stack(NamedTuple):
    """Data sets along the first axis of each array. Where that has length 1, they share the entry."""

    batch: Batch  # data sets that share the values share all of it
    counts: NDArray[Any]  # in place of its weights. Booleans make the sweeps quicker.
    resolutions: Floats | None = None  # in place of the problem's

    def run(
        self,
        problem: Problem,
        stopping: Stopping,
        starts: Floats | None = None,
        geometries: Geometries | None = None,
        seed: int = 0,
        plan: Effort = _NO_SEARCH,
        traces: Floats = _NOTHING,
    ) -> Floats:
        """The record of the best run on each data set: from `starts`, and with `geometries` from a search."""
        (stretches, length, _), geometries = self.batch.values.shape, geometries or Geometries()
        joined, number = _end_to_end(self.batch), max(stretches, len(self.counts))
        counts, records = np.broadcast_to(self.counts, (number, length)), new_records(problem.size, number)
        weights = _NOTHING if counts.dtype == bool else counts.reshape(-1, stretches * length)
        arrays = {"values": self.batch.values, "counts": padded(self.counts), "weights": weights, "starts": starts}
        arrays |= {"resolutions": self.resolutions, "records": records, "traces": traces}
        jobs = _Jobs(**{name: np.ascontiguousarray(a, np.float64) for name, a in arrays.items() if a is not None})
        rows = joined._replace(order=np.zeros(jobs.counts.shape[1] + 1, np.int64)).rows()
        state = new_state(problem, joined.take(slice(length)), seed)
        state.patience, state.stops_if_evident, state.budget = plan.patience, plan.stops_if_evident, np.inf
        state.fruitless = np.inf
        state.geometries, state.best = geometries, OutcomeRow()
        with working(problem, rows, stopping, geometries) as (_, worker):
            _run_jobs(state, worker, jobs)
        return records


def _end_to_end(batch: Batch) -> Batch:
    """The data sets as consecutive stretches of rows."""
    shape = batch.values.shape[:2]
    whole = (a if a is None else np.broadcast_to(a, shape + a.shape[2:]).reshape(-1, *a.shape[2:]) for a in batch)
    return Batch._make(a if a is None else np.ascontiguousarray(a) for a in whole)


def flattened(problem: Problem, starts: list[Components]) -> Floats:
    """Starts that all data sets share."""
    return np.array([[problem.values(start) for start in starts]])


@routine
def _visit(rows: Rows, first_row: int, counts: Vector) -> float:
    """Put in the order those rows of a stretch that count, and return their total."""
    order, visited, mass = rows.order, 0, 0.0
    for t in range(len(counts)):
        order[visited] = first_row + t
        visited += counts[t] > 0
        mass += counts[t]
    rows.count = visited
    return mass


@routine
def _run_jobs(search: SearchState, worker: Worker, jobs: _Jobs) -> None:
    run, rows, geometries = worker.run, worker.sweep.rows, search.geometries
    for i in range(len(jobs.records)):
        own = i % len(jobs.values)
        search.values, search.weights = jobs.values[own], jobs.counts[i % len(jobs.counts)]
        search.first_row, rows.weights = own * len(search.values), jobs.weights[i % len(jobs.weights)]
        run.history.rows = _visit(rows, search.first_row, search.weights)
        if len(jobs.resolutions):
            run.regulariser.resolution = jobs.resolutions[i]
        run.trace = jobs.traces[i % len(jobs.traces)]
        geometries.first, geometries.weights = own * geometries.count, search.weights
        search.best.values, search.records = jobs.records[i], 0
        search.turn, search.starts, search.agreeing, search.reviewed, search.sliced = 0, 0, 0, False, False
        for start in range(jobs.starts.shape[1]):
            copy(jobs.starts[i % len(jobs.starts), start], run.trial.values)
            follow(search, worker)
            consider(search, worker)
        if geometries.count:
            search.failures, search.gained_in = 0, search.turn
            explore(search, worker, _ENDLESS)
