"""Runs and searches on many data sets of one shape, where a call from Python for each would cost more than the run."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrices, Matrix, Vector, address_of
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


class _Jobs(Struct):
    """An array's first axis runs over the data sets; where it has length 1, they share the entry."""

    values: Matrices
    weights: Matrix  # padded; zero leaves a row out
    no_weights: Vector
    sums: Matrices
    resolutions: Matrices
    starts: Matrices  # as `Parameters.values`
    records: Matrix  # the best run
    traces: Matrix  # of the last run


class Stack(NamedTuple):
    """Data sets along the first axis of each array. Where that has length 1, they share the entry."""

    values: Floats  # (data sets, rows, columns)
    weights: Floats  # (data sets, rows)
    labels: Integers | None = None  # for each row, always shared
    intervals: Floats | None = None
    sums: Floats | None = None  # like the values; see `Rows`
    resolutions: Floats | None = None  # in place of the problem's

    def run(
        self,
        problem: Problem,
        stopping: Stopping,
        starts: Floats | None = None,
        geometries: Geometries | None = None,
        seed: int = 0,
        plan: Effort = _NO_SEARCH,
        traces: Floats | None = None,
    ) -> Floats:
        """The record of the best run on each data set: from `starts`, and with `geometries` from a search."""
        (_, length, _), geometries = self.values.shape, geometries or Geometries()
        records = new_records(problem.size, max(len(self.values), len(self.weights)))
        arrays = {"values": self.values, "weights": padded(self.weights), "sums": self.sums, "starts": starts}
        arrays |= {"resolutions": self.resolutions, "records": records, "traces": traces}
        jobs = _Jobs(**{name: np.ascontiguousarray(a, np.float64) for name, a in arrays.items() if a is not None})
        order = np.zeros(jobs.weights.shape[1] + 1, np.int64)
        rows = Batch(jobs.values[0], labels=self.labels, intervals=self.intervals, order=order).rows()
        state = new_state(problem, length, self.labels is not None, seed)
        state.patience, state.stops_if_evident, state.budget = plan.patience, plan.stops_if_evident, np.inf
        state.geometries, state.best = geometries, OutcomeRow()
        with working(problem, rows, stopping, geometries) as (_, worker):
            _run_jobs(state, worker, jobs)
        return records


def flattened(problem: Problem, starts: list[Components]) -> Floats:
    """Starts that all data sets share."""
    return np.array(
        [[np.concatenate([part.ravel() for part in start.arrays(problem.family.storage)]) for start in starts]]
    )


@routine
def _point_at(rows: Rows, weights: Vector, no_weights: Vector) -> float:
    """Visit the rows that have a weight, and return its total."""
    order, count, mass, weighted = rows.order, 0, 0.0, False
    for t in range(len(weights)):
        order[count] = t
        count += weights[t] > 0
        mass += weights[t]
        weighted |= weights[t] != 0 and weights[t] != 1
    rows.count, rows.weights = count, weights if weighted else no_weights
    return mass


@routine
def _run_jobs(search: SearchState, worker: Worker, jobs: _Jobs) -> None:
    run, rows, geometries = worker.run, worker.sweep.rows, search.geometries
    for i in range(len(jobs.records)):
        own = i % len(jobs.values)
        search.values, search.weights = jobs.values[own], jobs.weights[i % len(jobs.weights)]
        rows.address, run.history.rows = address_of(search.values), _point_at(rows, search.weights, jobs.no_weights)
        if len(jobs.sums):
            rows.sums = jobs.sums[own]
        if len(jobs.resolutions):
            run.regulariser.resolution = jobs.resolutions[i]
        run.trace = jobs.traces[i] if len(jobs.traces) else jobs.no_weights
        geometries.first, geometries.weights, search.best.values = (
            own * geometries.count,
            search.weights,
            jobs.records[i],
        )
        search.turn, search.starts, search.agreeing, search.reviewed = 0, 0, 0, False
        for start in range(jobs.starts.shape[1]):
            copy(jobs.starts[i % len(jobs.starts), start], run.trial.values)
            follow(search, worker)
            consider(search, worker)
        if geometries.count:
            search.failures = 0
            explore(search, worker)
