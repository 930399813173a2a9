"""Runs on many data sets of one shape, without returning to Python between them."""

import math

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Indices, Matrices, Matrix, Vector, address_of, flat
from ..kernels.matrices import copy, fill
from ..kernels.records import Rows, Sweep
from .guard import Guard, judge
from .loop import ABANDONED, SINGULAR, Run, begin, drive
from .seeding import Seeding, seed_trial

# The columns of `Jobs.summaries`, after the totals of `Statistics`.
STATUS, OBJECTIVE, SCORE, COLLAPSED, RESTARTS, TRACED = range(3, 9)


class Jobs(Struct):
    """An array's first axis runs over the data sets; where it has length 1, they share the entry."""

    values: Matrices
    weights: Matrix  # as long as `points`; zero leaves a row out
    blur: Matrices
    sums: Matrices
    floors: Matrices  # or none, to keep the model's
    calm: float
    empty: Vector

    starts: Matrices  # as `Parameters.values`
    # Further starts are drawn from the rows. The first axis of `draws` and `lloyd_steps` runs over those.
    draws: Matrices
    lloyd_steps: Indices
    filled: Matrices
    points: Matrices
    metrics: Matrices

    # The best run on each data set.
    parameters: Matrix
    summaries: Matrix
    floored: Matrix
    blurs: Matrices
    traces: Matrix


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
def run_jobs(run: Run, sweep: Sweep, seeding: Seeding, guard: Guard, jobs: Jobs) -> None:
    rows, geometry, given = sweep.rows, seeding.geometry, jobs.starts.shape[1]
    for i in range(len(jobs.parameters)):
        own, weights = i % len(jobs.values), jobs.weights[i % len(jobs.weights)]
        rows.address = address_of(jobs.values[own])
        run.history.rows = _point_at(rows, weights, jobs.empty)
        run.calm_gain, run.target = jobs.calm * run.history.rows, -math.inf
        if len(jobs.blur):
            rows.blur = jobs.blur[own]
        if len(jobs.sums):
            rows.sums = jobs.sums[own]
        if len(jobs.floors):
            copy(flat(jobs.floors[i]), flat(run.model.floors))
        fill(jobs.summaries[i], -math.inf)
        for start in range(given + len(jobs.draws)):
            if start < given:
                copy(jobs.starts[i % len(jobs.starts), start], run.trial.values)
            else:
                geometry.rows, geometry.points, geometry.weights = jobs.filled[own], jobs.points[own], weights
                geometry.metric = jobs.metrics[i % len(jobs.metrics)]
                seeding.draws, seeding.lloyd_steps = jobs.draws[start - given], jobs.lloyd_steps[start - given]
                seeding.uniform = seeding.lloyd_steps == 0
                seed_trial(run, sweep, seeding)
            begin(run)
            drive(run, sweep, jobs.traces.shape[1])
            if run.status != ABANDONED and run.status != SINGULAR:
                judge(run, guard)
                if guard.score > run.target:
                    run.target = guard.score
                    _keep(run, guard, jobs, i)


@routine
def _keep(run: Run, guard: Guard, jobs: Jobs, i: int) -> None:
    summary, accepted = jobs.summaries[i], run.accepted
    copy(run.current.values, jobs.parameters[i])
    copy(accepted.totals, summary)
    summary[STATUS], summary[OBJECTIVE], summary[SCORE] = run.status, run.objective, guard.score
    summary[COLLAPSED], summary[RESTARTS], summary[TRACED] = guard.collapsed, run.restarts, run.traced
    k, d = run.current.means.shape
    for j in range(k):
        jobs.floored[i, j] = run.model.floored[j]
        for c in range(d):
            jobs.blurs[i, j, c] = accepted.blur[j, c] / (accepted.counts[j] + 1e-100)
    for step in range(run.traced):
        jobs.traces[i, step] = run.trace[step]
