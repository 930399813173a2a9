"""Python's side of runs on many data sets at once, where a call for each would cost more than the run."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..distribution.components import Components
from ..kernels.batch import Batch
from ..kernels.records import CHUNK_LANES, DOUBT, ENTROPY, LOGLIK
from .problem import Outcome, Problem, Stopping
from .runner import BURST_STEPS, lend_runner
from .stacked import COLLAPSED, OBJECTIVE, RESTARTS, SCORE, STATUS, TRACED, Jobs
from .starts import LLOYD_STEPS, draws_for


class Outcomes(NamedTuple):
    """An `Outcome` for each data set, as arrays."""

    problem: Problem
    parameters: Floats
    summaries: Floats
    floored: Floats
    blurs: Floats
    traces: Floats

    @property
    def components(self) -> Components:
        """With a first axis over the data sets."""
        size, count = self.problem.size, len(self.parameters)
        weights, means, covariances = np.split(
            self.parameters, np.cumsum([size.k + size.noise, size.k * size.d]), axis=1
        )
        return Components(
            weights, means.reshape(count, size.k, size.d), covariances.reshape(count, *size.covariance_shape)
        )

    def take(self, chosen: Integers) -> "Outcomes":
        return Outcomes(self.problem, *(part[chosen] for part in self[1:]))

    def each(self) -> list[Outcome | None]:
        """None where every start failed."""
        parts = zip(
            self.summaries.tolist(),
            *self.components,
            self.floored.astype(np.int64),
            self.blurs,
            self.traces,
            strict=True,
        )
        return [
            Outcome(
                Components(weights, means, covariances),
                int(row[STATUS]),
                row[OBJECTIVE],
                row[LOGLIK],
                row[ENTROPY],
                row[DOUBT],
                trace[: int(row[TRACED])],
                int(row[RESTARTS]),
                floored,
                blur,
                row[SCORE],
                0.0,
                row[COLLAPSED] > 0,
            )
            if row[STATUS] >= 0
            else None
            for row, weights, means, covariances, floored, blur, trace in parts
        ]


class Seeds(NamedTuple):
    """Starts to draw from each data set's rows. The arrays have a first axis like the stack's values."""

    number: int
    generator: np.random.Generator
    filled: Floats
    points: Floats  # whitened, in the shape of the values
    metrics: Floats


class Stack(NamedTuple):
    """Data sets along the first axis of each array. Where that has length 1, they share the entry."""

    values: Floats  # (data sets, rows, columns)
    weights: Floats  # (data sets, rows)
    blur: Floats | None = None
    labels: Integers | None = None  # for each row, always shared
    intervals: Floats | None = None
    sums: Floats | None = None  # like the values; see `Rows`

    def run(
        self,
        problem: Problem,
        stopping: Stopping,
        starts: Floats | None = None,
        seeds: Seeds | None = None,
        floors: Floats | None = None,
    ) -> Outcomes:
        """The best run, of under `BURST_STEPS` steps, on each data set. `starts` is (sets, starts, parameters)."""
        count, size = max(len(self.values), len(self.weights)), problem.size
        assert self.values.shape[1:] == (self.weights.shape[1], size.d)
        assert starts is None or starts.shape[2] == size.numbers + size.noise
        assert floors is None or floors.shape == (count, size.k, size.d)
        widths = [
            (size.numbers + size.noise,),
            (TRACED + 1,),
            (size.k,),
            (size.k, size.d),
            (min(stopping.max_steps + 1, BURST_STEPS),),
        ]
        outcomes = Outcomes(problem, *(np.zeros((count, *width)) for width in widths))
        jobs = Jobs(
            values=np.ascontiguousarray(self.values, np.float64), weights=_padded(self.weights), calm=stopping.calm
        )
        given = {"blur": self.blur, "sums": self.sums, "starts": starts, "floors": floors, **outcomes._asdict()}
        del given["problem"]
        if seeds:
            given |= {
                "draws": np.array([draws_for(size.k, seeds.generator) for _ in range(seeds.number)]),
                "lloyd_steps": np.resize([LLOYD_STEPS, 0], seeds.number),
                "filled": seeds.filled,
                "points": _padded(seeds.points.swapaxes(1, 2)),
                "metrics": seeds.metrics,
            }
        for name, array in given.items():
            if array is not None:
                setattr(jobs, name, np.ascontiguousarray(array))
        order = np.zeros(jobs.weights.shape[1] + 1, np.int64)
        rows = Batch(jobs.values[0], labels=self.labels, intervals=self.intervals, order=order).rows()
        with lend_runner(problem) as runner:
            runner.run_jobs(problem, rows, jobs, stopping)
        return outcomes


def flattened(problem: Problem, starts: list[Components]) -> Floats:
    """Starts that all data sets share."""
    return np.array(
        [[np.concatenate([part.ravel() for part in start.stored_as(problem.family.form)]) for start in starts]]
    )


def _padded(array: Floats) -> Floats:
    """With zeros up to a whole chunk along the last axis."""
    *leading, length = array.shape
    padded = np.zeros((*leading, length + -length % CHUNK_LANES))
    padded[..., :length] = array
    return padded
