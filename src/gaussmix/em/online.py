"""The online driver (Cappé and Moulines, 2009): a batch moves running statistics, and an M step follows."""

from typing import NamedTuple

import numpy as np

from ..kernels.batch import Blocks
from ..kernels.records import LOGLIK, NO_ROWS, Statistics
from ..model.components import Components
from ..model.structure.storage import Covariances, Diagonal
from .outcome import Outcome
from .problem import Problem, Stopping
from .run import RUNNING
from .runner import lend_runner
from .step import advance

# The first m of n rows keep (m / n)^4 of the weight, however the rows are cut into batches. Early rows
# must fade, since their posteriors came from poorer parameters.
_FADING = 4


class Running(NamedTuple):
    n: float  # the weight of the rows so far
    moments: Components | None = None  # their statistics, as an unconstrained mixture; at first the fit stands for them


def online_step(problem: Problem, batch: Blocks, start: Components, before: Running) -> tuple[Outcome, Running, float]:
    """Also returns the batch's mean log-likelihood under `start`."""
    with lend_runner(problem) as runner:
        run = runner.begin(problem, NO_ROWS, start, Stopping(1, 0, plain=True))
        statistics = run.statistics
        statistics.values[:] = batch.statistics(run.densities)
        weight, loglik = float(statistics.counts.sum()), float(statistics.totals[LOGLIK])
        n = before.n + weight
        kept = (before.n / n) ** _FADING
        statistics.values[:] *= (1 - kept) / weight
        earlier = before.moments or _without_ridge(start, problem)
        moments = _blend(statistics, start, earlier, kept, problem.family.storage)
        statistics.values[:] *= n
        while run.status == RUNNING:  # the same statistics judge the step, and serve again if it collapses
            advance(run)
        return runner.outcome(problem), Running(n, moments), loglik / weight


def _without_ridge(fitted: Components, problem: Problem) -> Components:
    storage = problem.family.storage
    weights, means, covariances = fitted.arrays(storage)
    ridge = storage.of(Diagonal(np.full((1, 1, problem.d), problem.ridge or 0.0)))
    return Components.of(weights, means, storage(covariances - ridge.values))


def _blend(
    statistics: Statistics, about: Components, earlier: Components, share: float, storage: type[Covariances]
) -> Components:
    """Add a share of the earlier moments to statistics, and return the moments of the sum."""
    weights, means, covariances = earlier.arrays(storage)
    (k, rows, d), centres = covariances.shape, about.law.means
    counts, first, second = statistics.counts, statistics.first[:k, :d], statistics.second[:, :rows, :d]
    shares, offsets = share * weights / weights.sum(), means - centres
    counts += shares
    first += shares[:, None] * offsets
    second += shares[:, None, None] * (covariances + storage.outer(offsets))
    totals = counts[:, None] + 1e-100
    shifts = first / totals
    return Components.of(counts.copy(), centres + shifts, storage(second / totals[..., None] - storage.outer(shifts)))
