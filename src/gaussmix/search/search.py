"""Python's side of a search for one model's best optimum: memory, threads and progress. `policy` says what to try."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..checks import Integers
from ..em.outcome import SCORE, Outcome, OutcomeRow, new_records
from ..em.problem import Problem, Stopping
from ..em.run import REGULARISED
from ..em.runner import Runner, lend_runner
from ..kernels.batch import Batch, Blocks
from ..kernels.records import NO_ROWS, Parameters, Rows, new_parameters
from ..model.components import Components
from ..model.structure.table import BY_CODE
from . import policy
from .cuts import BINS
from .sample import AMPLE, Sample
from .state import CUTS, NEIGHBOURS, WIDEST, Geometries, Review, SearchState, Worker
from .threaded import explore_ahead, follow_together

ATTEMPT = Stopping(100, policy.TOL, accelerate_below=0.03, first_stage=REGULARISED, searching=True, cutoff=-14)
_PATIENCE, _USUAL_K = 80, 7  # failed attempts in a row, at first; fewer in proportion below this k
_LEAST_PATIENCE = 2  # with far more parameters than rows
_SIMPLER, _SIMPLER_PATIENCE = ("VVI", "EEI"), 6
_SCOUT_ROWS = 150  # for each component
_SCOUT_PATIENCE = 3  # clear data show their optimum within a few attempts
_MOST_LANES = 8  # threads, each with its own scratch
# Costs are in arithmetic operations.
_COSTLY = 3e8  # a sweep that threads share
_HANDOVER, _STINT = 3e6, 1e9  # in one sweep of each attempt: before other threads join, and between reports
_BUDGET = 4e11  # after which no further attempt starts: some seconds
_FRUITLESS = 0.1  # of the budget, that may pass without a gain
_FEWEST_ATTEMPTS = 12  # that the budget should allow; attempts are cut short to that end
_PATTERN_COST = 75  # for each pair of columns and each component, to condition on one pattern of gaps


class Effort(NamedTuple):
    """When a search stops."""

    patience: float  # failed attempts in a row
    budget: float  # operations
    stops_if_evident: bool

    @classmethod
    def of(cls, problem: Problem, effort: float, labels: Integers | None = None, share: float = 1) -> Effort:
        """Among other searches, one gets only a `share` of the effort."""
        distinct_roles = labels is not None or bool(problem.bindings)
        spare = problem.k - 1 + problem.size.noise + distinct_roles * (problem.k > 1)
        # Few components in few columns have few optima.
        patience = min((2 * spare * problem.d + 1) ** 2, _PATIENCE) * min((problem.k + (problem.d > 2)) / _USUAL_K, 1)
        # With more parameters than rows, likelihood says little about which optimum is better.
        if (evidence := problem.evidence) < 1:
            patience = min(patience, max(_PATIENCE * evidence**2, _LEAST_PATIENCE))
        budget = _BUDGET * max(evidence, 1 / 4)
        decided = labels is not None and labels.min() >= 0
        evidence_counts = effort <= 1 and not distinct_roles and not problem.noise
        return cls(0 if decided else effort * share * patience, effort * share * budget, evidence_counts)


def new_state(problem: Problem, batch: Batch, seed: int) -> SearchState:
    """For a search on rows like these. The caller supplies them, and the record of the best."""
    (k, d), count = problem.size[:2], len(batch.values)
    review = Review(
        labels=np.empty(count, np.int64),
        log_densities=np.empty(count),
        stretches=np.empty(count if problem.tails else 0),
        axes=np.empty((CUTS * k, d)),
        gains=np.empty(CUTS * k),
        shapes=np.empty((CUTS * k, 3)),
        column_gains=np.empty(d),
        sizes=np.zeros(k),
        partners=np.zeros(NEIGHBOURS * k, np.int64),
        confusions=np.empty(NEIGHBOURS * k),
        losses=np.empty((k, k) if problem.family.rank else (0, 0)),
        savings=np.empty(NEIGHBOURS * k),
    )
    distinct_roles = batch.labels is not None or bool(problem.bindings)
    return SearchState(seed=seed, distinct_roles=distinct_roles, mixture=new_parameters(problem.size), review=review)


@contextmanager
def working(
    problem: Problem, rows: Rows, stopping: Stopping, geometries: Geometries
) -> Iterator[tuple[Runner, Worker]]:
    with lend_runner(problem) as runner:
        runner.set_up(problem, rows, stopping)
        worker = Worker(
            run=runner.state,
            sweep=runner.sweep,
            result=runner.record,
            distances=np.empty((2, geometries.points.shape[2])),
            line=np.zeros((1, geometries.points.shape[2])),
            offsets=np.empty((problem.d, rows.length | 8)),  # not a power of two, which would crowd the cache
            lines=np.empty((3 + problem.family.rank, rows.length)),
            vectors=runner.state.model.vectors,
            histogram=np.empty(BINS),
        )
        yield runner, worker
        runner.sweep.rows = NO_ROWS


def mixed_seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1, np.uint64)[0] >> np.uint64(2))


class Search:
    def __init__(self, problem: Problem, sample: Sample, seed: int, threads: int = 1) -> None:
        stands_for = problem.stands_for * problem.n / sample.n
        self.problem = problem._replace(n=sample.n, design_effect=sample.design_effect, stands_for=stands_for)
        self.sample, self._threads = sample, threads
        self._state = new_state(problem, sample.batch, seed)
        self._state.best = OutcomeRow(values=new_records(problem.size))
        self._rows: Rows | None = None
        self._blocks: Blocks | None = None

    @property
    def score(self) -> float:
        return float(self._state.best.values[SCORE])

    @property
    def best(self) -> Outcome:
        """Its score is -inf until a run succeeds."""
        return Outcome.of(self._state.best.values, self.problem, np.empty(0))

    def follow(self, starts: Sequence[Components], drawn: int = 0, max_steps: int = ATTEMPT.max_steps) -> bool:
        """Run these starts, and some that are drawn from the rows. True if one finds a better optimum."""
        before, state = self.score, self._state
        with self._working() as (runner, worker):
            worker.run.max_steps = max_steps
            for start in starts:
                runner.place(self.problem, start)
                self._judge_trial(worker)
            for _ in range(drawn):
                policy.propose(state, worker, policy.next_start(state))
                self._judge_trial(worker)
        return self.score > before + 2 * policy.TOL

    def draw(self, number: int, max_steps: int) -> None:
        """Run the start that has this number. Consecutive ones differ in their notion of distance."""
        self._state.turn = number * policy.START_EVERY
        self.follow([], 1, max_steps)

    def plan(self, effort: float, share: float = 1) -> Effort:
        return Effort.of(self.problem, effort, self.sample.batch.labels, share)

    def explore(self, plan: Effort, report: Callable[[], None] = lambda: None) -> None:
        """A scout on a few of the rows, which is enough for clear data; then attempts until the policy stops."""
        state = self._state
        state.patience, state.stops_if_evident = plan.patience, plan.stops_if_evident
        if plan.stops_if_evident and plan.patience and state.turn == 0 and self._scouted(plan, report):
            return
        if plan.patience and state.turn == 0 and self.problem.evidence < 1:
            self._borrow(plan, self.sample, _SIMPLER[: 1 if self._cost > _COSTLY else None])
            state.turn = 0
        sweeps = plan.budget / self._cost
        state.failures, state.gained_at, state.gained_in = 0, state.sweeps, state.turn
        state.budget, state.fruitless = state.sweeps + sweeps, _FRUITLESS * sweeps
        most_steps = int(np.clip(sweeps / _FEWEST_ATTEMPTS, _FEWEST_ATTEMPTS, ATTEMPT.max_steps))
        state.hurried = most_steps < ATTEMPT.max_steps
        self._attempt_all(ATTEMPT._replace(max_steps=most_steps), report)

    def _attempt_all(self, stopping: Stopping, report: Callable[[], None]) -> None:
        state, stint = self._state, math.ceil(_STINT / self._cost)
        lanes = min(self._threads, _MOST_LANES, math.ceil(state.patience / _SCOUT_PATIENCE))
        joined = state.turn + int(_HANDOVER / self._cost)  # the turn at which other threads help
        with ExitStack() as stack:
            workers = [worker := stack.enter_context(self._working(stopping))[1]]
            while not policy.is_finished(state, worker):
                if self._blocks:
                    policy.propose(state, worker, state.turn)
                    self._judge_trial(worker)
                elif lanes > 1 and state.reviewed and state.turn >= joined:
                    workers.extend(stack.enter_context(self._working(stopping))[1] for _ in range(len(workers), lanes))
                    explore_ahead(state, workers, lanes * min(stint, _PATIENCE))
                else:
                    policy.explore(state, worker, max(joined - state.turn, 1) if lanes > 1 else stint)
                report()

    def _judge_trial(self, worker: Worker) -> None:
        if self._blocks:
            follow_together(self._state, worker, self._blocks)
        else:
            policy.follow(self._state, worker)
        policy.consider(self._state, worker)

    def _borrow(self, plan: Effort, sample: Sample, codes: Sequence[str]) -> None:
        """Where rows are scarce, the optima of simpler families are good starts, and cost little."""
        problem = self.problem
        if problem.family.diagonal or problem.prior or problem.bindings:
            return
        for code in codes:
            simpler = Search(problem._replace(family=BY_CODE[code]), sample, self._state.seed + 1, self._threads)
            simpler.explore(plan._replace(patience=_SIMPLER_PATIENCE))
            self.follow([simpler.best.components] if simpler.score > -np.inf else [])

    def _scouted(self, plan: Effort, report: Callable[[], None]) -> bool:
        """Whether the optimum of a few of the rows is evident on all of them. Otherwise it is the first start."""
        problem, state = self.problem, self._state
        step = self.sample.count // max(_SCOUT_ROWS * problem.k, AMPLE * problem.parameter_count)
        if step <= 2:
            return False
        scout = Search(problem, self.sample.thinned(step), state.seed + 1, self._threads)
        scout.explore(plan._replace(patience=_SCOUT_PATIENCE), report)
        if scout.score == -np.inf:
            return False
        self._use(self.sample.batch.arranged(self.sample.incomplete), scout._state.geometries)  # too few sweeps to sort
        self.follow([scout.best.components], max_steps=1)
        state.failures = min(scout._state.failures, _SCOUT_PATIENCE)
        with self._working() as (_, worker):
            if policy.is_evident(state, worker):
                return True
        self._rows, state.reviewed = None, False
        self.follow([self.best.components])
        self._borrow(plan, scout.sample, _SIMPLER[-1:])  # few rows let free shapes stretch across several groups
        return False

    def grown(self, cut: int = -1) -> Components:
        """The best mixture with one more component: from this cut, or from the most promising."""
        return self._cut(self.best.components.take([*range(self.problem.k), 0]), self.problem.k, cut)

    def grown_to(self, k: int) -> Components:
        """The best mixture with up to twice the components, from the most promising cut of as many as it takes."""
        with self._working() as (_, worker):
            policy.review(self._state, worker)
        own, gains = self.problem.k, np.reshape(self._state.review.gains, (-1, CUTS))
        components = self.best.components.take([*range(own), *[0] * (k - own)])
        for spare, j in zip(range(own, k), np.argsort(-gains.max(axis=1)).tolist(), strict=False):
            self._cut(components, spare, CUTS * j + int(gains[j].argmax()))
        return components

    def halved(self) -> list[Components]:
        """For each component, the best mixture with that one cut along its widest axis."""
        return [self.grown(CUTS * j + WIDEST * (self.problem.d > 1)) for j in range(self.problem.k)]

    def refilled(self, empty: int) -> Components:
        """The best mixture, with one component taken from where it is to the most promising cut."""
        return self._cut(self.best.components, empty, -1)

    def shrunk(self) -> Components:
        """The best mixture with one component fewer."""
        parameters = _as_parameters(self.problem, self.best.components)
        with self._working() as (_, worker):
            freed = policy.shrink(self._state, worker, parameters)
        return self.problem.components(parameters.values).take(np.delete(np.arange(self.problem.k), freed))

    def _cut(self, components: Components, spare: int, cut: int) -> Components:
        problem = self.problem._replace(k=len(components.law.means))
        parameters = _as_parameters(problem, components)
        with self._working() as (_, worker):
            policy.grow(self._state, worker, parameters, spare, cut)
        return problem.components(parameters.values)

    @cached_property
    def _cost(self) -> float:
        """Of a step."""
        problem, sample = self.problem, self.sample
        cost = sample.count * problem.size.row_cost
        # a tile in the plane meets about 12 components, and each further column doubles them
        if sample.nearby and problem.size.ordinary:
            cost = cost * min(problem.k, 3 << max(problem.d, 2)) // problem.k
        cost += problem.size.update_cost
        pairs = problem.d * max(problem.d, 8)  # fewer columns do not fill a vector
        return cost + (sample.patterns * problem.k * pairs * _PATTERN_COST if sample.incomplete else 0)

    def _use(self, batch: Batch, geometries: Geometries) -> Rows:
        self._state.values, self._state.weights, self._state.geometries = batch.values, batch.frequencies, geometries
        shared = self._cost > _COSTLY and not self.sample.nearby  # blocks would not skip distant components
        # Over many sweeps it pays to lay the rows out as tiles have them.
        self._rows = batch._replace(values=batch.values if shared else np.asfortranarray(batch.values)).rows()
        self._blocks = Blocks(self._rows, self.problem.size, self._threads) if shared else None
        return self._rows

    def _working(self, stopping: Stopping = ATTEMPT) -> AbstractContextManager[tuple[Runner, Worker]]:
        if (rows := self._rows) is None:
            rows = self._use(self.sample.arranged, self.sample.geometries(self.problem))
            rows.nearby = self.sample.nearby
        return working(self.problem, rows, stopping, self._state.geometries)


def _as_parameters(problem: Problem, components: Components) -> Parameters:
    parameters = new_parameters(problem.size)
    parameters.values[:] = problem.values(components)
    return parameters
