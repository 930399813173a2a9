"""The evidence lower bound, as one more objective for the loop. The sweep and the M step are the usual ones."""

import math
from typing import NamedTuple

from ..checks import Floats
from ..compiled.routines import routine
from ..kernels.densities import LOG_TWO_PI, log_determinant_of
from ..kernels.records import ENTROPY, Cells, Rows
from ..kernels.scratch import ScratchPool
from ..model.components import Components
from ..model.law.update import log_prior
from ..model.mixing.weights import Mixing
from ..model.variational import VariationalPrior, expect, observe
from ..sources.source import Sweeper
from .problem import Problem, Stopping
from .run import COLLAPSED, CONVERGED, RUNNING, STALLED, Run
from .runner import Runner, Watcher
from .step import em_step, try_image


@routine
def take_expectations(run: Run) -> None:
    """Turn the trial's log densities into expected ones, whose sweep adds up to the bound.

    To that end each row bears its share of the posterior's divergence from the prior. The bound leaves out the terms
    that depend only on the prior and the size of the data, as scikit-learn's does.
    """
    beliefs, trial, densities, (k, d) = run.beliefs, run.trial, run.densities, run.trial.means.shape
    for j in range(k):
        beliefs.counts[j] = beliefs.rows * trial.weights[j]
    observe(beliefs)
    expect(beliefs)
    divergence = -log_prior(run.model, trial, densities) - beliefs.log_normaliser
    for j in range(k):
        divergence += beliefs.counts[j] * beliefs.offsets[j] - beliefs.dofs[j] * d / 2
        beliefs.log_normaliser -= beliefs.dofs[j] * log_determinant_of(trial, densities, j) / 2
    beliefs.rows = run.history.rows  # only a start may come from other rows
    for j in range(k):
        shift = beliefs.offsets[j] + d * LOG_TWO_PI / 2 - divergence / beliefs.rows
        densities.constants[j] += shift - math.log(trial.weights[j])


@routine
def plain_variational(run: Run, objective: float) -> None:
    """As `plain`, but by the bound after each M step, where it is the entropy and the log normaliser."""
    em_step(run, objective)
    try_image(run, False)
    if run.status == RUNNING:
        before, run.beliefs.bound = run.beliefs.bound, run.accepted.totals[ENTROPY] + run.beliefs.log_normaliser
        run.last, run.trace[run.steps] = abs(run.beliefs.bound - before) < run.tol, run.beliefs.bound


class Ascent(NamedTuple):
    posterior: Components  # with counts for weights
    bound: float  # -inf if a covariance became singular
    trace: Floats  # of the bound, with one entry for each step
    converged: bool


def _stops_by_normaliser(problem: Problem, stopping: Stopping) -> bool:
    """Gaps have an entropy too, which no sweep adds up."""
    return stopping.plain and problem.cells == Cells.EXACT


class VariationalRunner(Runner):
    def set_up(self, problem: Problem, rows: Rows, stopping: Stopping) -> None:
        super().set_up(problem, rows, stopping)
        self.state.take_expectations, self.state.model.log_prior = take_expectations, None
        self.state.history.prior_share = 1 / problem.n  # or any change to an empty component would look immense
        if _stops_by_normaliser(problem, stopping):
            self.state.driver = plain_variational


class Variational(NamedTuple):
    """A problem whose answer is a posterior. Its ridge is a number, since the prior replaces the regulariser."""

    problem: Problem
    prior: VariationalPrior
    rows: Rows | Sweeper
    pool: ScratchPool

    def ascend(
        self, start: Components, stopping: Stopping, watch: Watcher | None = None, earlier_bound: float = -math.inf
    ) -> Ascent:
        """From a posterior. The first change is measured from the `earlier_bound`."""
        problem, counts = self.problem, start.mixing.proportions
        with self.pool.lend(VariationalRunner, problem.size, problem.family.code) as runner:
            run = runner.state
            run.beliefs = self.prior.beliefs(counts)
            run.beliefs.bound = earlier_bound
            outcome = runner.run(problem, self.rows, start, stopping, watch)
            bound = -math.inf if outcome.status == COLLAPSED else run.objective
            # The ridge's penalty is part of the bound after an M step, and of no sweep.
            swept = outcome.trace[-max(outcome.steps, 1) :][: stopping.max_steps] - run.ridge_penalty
        trace = outcome.trace[:-1] if _stops_by_normaliser(problem, stopping) else swept
        converged = outcome.status in (CONVERGED, STALLED)  # the M step is exact, so only rounding can stall it
        converged |= len(trace) == 1 and bool(abs(trace[0] - earlier_bound) < stopping.tol)
        mixing = Mixing((problem.n if outcome.steps else counts.sum()) * outcome.components.mixing.proportions)
        return Ascent(outcome.components._replace(mixing=mixing), bound, trace, converged)
