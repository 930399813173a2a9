"""The search for the best optimum: several kinds of start, then moves from the best so far.

Work is handed out in rounds of a fixed size, so the result does not depend on the number of threads.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..checks import Floats
from ..distribution.components import Components
from ..families.workspace import FIXED
from ..kernels.shelf import shelf_for
from ..threads import each
from .guard import BORROWED_PER_COLUMN
from .loop import ABANDONED
from .moves import Moves
from .problem import Outcome, Problem, Stopping
from .runner import Seed, lend_runner
from .sample import Sample
from .seeding import Geometry

_ROUND = 4
_START_ROUNDS = 3
_PATIENCE = 12
_CROWD = 20  # components, from which a fault can be spread over a whole neighbourhood
_SAME = 0.05  # optima this close in log-likelihood count as one
_THREADED_COST = 2e6  # operations in a sweep, below which handing an attempt to a thread does not pay
_AFFORDABLE_COST = 1e8  # and above which the search is cut down
_BUDGET = 3e11  # operations, after which no further round starts: some seconds
ATTEMPT = Stopping(max_steps=100, tol=_SAME, calm=0.03, cutoff=-14, judged=True)
LLOYD_STEPS = 3


def draws_for(k: int, generator: np.random.Generator) -> Floats:
    """The random numbers for one start: a few candidates for each centre."""
    return generator.random((k, 2 + int(math.log(k))))


class Search:
    def __init__(
        self,
        problem: Problem,
        sample: Sample,
        seed: int | list[int] | np.random.Generator,
        threads: int = 1,
        healthy_only: bool = False,
    ) -> None:
        self.problem, self.sample = problem._replace(n=sample.n, floors=sample.rounding.search_floors), sample
        self.best: Outcome | None = None
        self.generator = seed if isinstance(seed, np.random.Generator) else np.random.Generator(np.random.SFC64(seed))
        self._size, self._rows = problem.size, sample.rows
        scarce = problem.d > 1 and sample.n < 3 * problem.parameter_count
        self._cost = sample.count * self._size.row_cost
        if self._rows.nearby:  # a tile skips all but its neighbours
            self._cost = self._cost * min(problem.k, 12) // problem.k
        if sample.incomplete:  # each pattern of gaps has its own small inverses
            self._cost += sample.patterns * problem.k * problem.d * 600
        self._stopping = ATTEMPT._replace(
            max_steps=int(min(max(_BUDGET / 12 / self._cost, 8), ATTEMPT.max_steps)),
            healthy_only=healthy_only or problem.noise is not None,  # outliers have the noise
            borrowed_rows=scarce * BORROWED_PER_COLUMN * problem.span,
        )
        self._round = _ROUND if self._cost < 3 * _AFFORDABLE_COST else _ROUND // 2
        self._threads = threads if self._cost > _THREADED_COST else 1
        self._shelf = shelf_for(self._size)
        self._geometries: dict[float | None, Geometry] = {}
        self._spent = 0
        self._seeded = 0
        self._arrivals = 0  # of runs at the best optimum
        self._moves: Moves | None = None
        self._distinct_roles = bool(problem.bindings) or sample.batch.labels is not None

    @property
    def score(self) -> float:
        return self.best.score if self.best else -math.inf

    @property
    def moves(self) -> Moves:
        assert self.best
        if self._moves is None:
            self._moves = Moves(self.best.components, self.sample)
        return self._moves

    def run(self, effort: float, report: Callable[[], None] = lambda: None) -> None:
        problem, labels = self.problem, self.sample.batch.labels
        if (problem.k == 1 and not problem.noise) or (labels is not None and labels.min() >= 0):
            self.attempt(self.seeds(1))
            return
        budget = self._spent + effort * _BUDGET
        effort *= min(1.0, (_AFFORDABLE_COST / self._cost) ** 0.5)
        choices = problem.k + self._size.noise + problem.d + 2 * self._distinct_roles - 2
        for _ in range(math.ceil(effort * min(choices, _START_ROUNDS))):
            self.attempt(self.seeds(self._round))
            report()
            few_ways = problem.k <= 3 or self._round < _ROUND
            if self._spent > budget or (few_ways and self._arrivals >= self._round * 0.75 * max(effort, 1)):
                break
        if problem.k > 1 and self.best:
            sticky = self._stopping.borrowed_rows and problem.d >= 8 and self._cost < _THREADED_COST
            patience = _PATIENCE * (2 if sticky else 1) + min(problem.k // 4, 4)
            self._improve(math.ceil(effort * min(2 * choices - 2, patience)), budget, report)

    def _improve(self, patience: int, budget: float, report: Callable[[], None]) -> None:
        """Rounds of moves, until `patience` in a row have failed."""
        # An optimum that many independent starts reach is seldom beaten.
        agreement = self._arrivals / self._seeded if self.problem.k <= 3 or self._cost > _THREADED_COST else 0
        at_once = agreement >= 0.75 and self._seeded <= _ROUND
        haste = 6 if at_once else 2 if agreement >= 0.6 else 1
        failures, allowed = 0, patience / haste
        turns = range(_ROUND) if self._round == _ROUND else (0, _ROUND - 1)
        for _ in range(2 * patience + self.problem.k // 4):
            if failures >= allowed or self._spent > budget:
                break
            starts: list[Components | Seed] = [
                self.moves.relocate(self.generator, _ROUND * failures + turn) for turn in turns
            ]
            if self._round == _ROUND and self.problem.k >= _CROWD:
                starts[2] = self._relaxed(self.moves.relocate(self.generator, _ROUND * failures // 2))
            if self._distinct_roles:
                starts[0] = self.moves.permute(self.generator)
            if self._stopping.borrowed_rows and failures:
                starts[-1] = self.moves.jolt(self.generator)
            if failures >= _PATIENCE / 3:
                starts[1:2] = self.seeds(1)
            failures, allowed = (0, patience) if self.attempt(starts) else (failures + 1, allowed)
            report()

    def seeds(self, count: int) -> list[Seed]:
        """The next starts. The kinds take turns: each geometry, and careful or careless centres."""
        spherings, k = self.sample.spherings(self.problem.family), self.problem.k
        seeds = []
        for turn in range(self._seeded, self._seeded + count):
            sphering = spherings[turn * self._round // _ROUND % len(spherings)]
            if sphering not in self._geometries:
                self._geometries[sphering] = self.sample.geometry(
                    sphering, self.problem.family.form, self._anchors(), self._size.noise
                )
            careless = turn >= 3 and turn // len(spherings) % 2 == 1 and (k <= 12 or self.problem.noise is not None)
            draws = draws_for(k, self.generator)
            seeds.append(Seed(self._geometries[sphering], draws, careless, 0 if careless else LLOYD_STEPS))
        self._seeded += count
        return seeds

    def attempt(self, starts: Sequence[Components | Seed], stopping: Stopping | None = None) -> bool:
        """Run each start until it converges or falls out of reach. True if one finds a better optimum."""
        before = self.score
        stopping = stopping or self._stopping._replace(target=before)

        def follow(start: Components | Seed) -> Outcome:
            with lend_runner(self.problem, self._shelf) as runner:
                return runner.run(self.problem, self._rows, start, stopping)

        for outcome in each(follow, starts, self._threads):
            self._spent += self._cost * (len(outcome.trace) + LLOYD_STEPS)
            if outcome.score > self.score - 5 * _SAME:
                self._arrivals = 1 + self._arrivals * (outcome.score < self.score + 5 * _SAME)
            if outcome.status != ABANDONED and outcome.score > self.score + _SAME / 5:
                self.best, self._moves = outcome, None
        return self.score > before + 2 * _SAME

    def _relaxed(self, moved: Components) -> Seed:
        """Lloyd's steps from these means. Forgetting the shapes lets a whole neighbourhood rearrange."""
        geometry = next(iter(self._geometries.values()))
        fields = {name: getattr(geometry, name) for name in Geometry.layout} | {"anchors": moved.means}
        return Seed(Geometry(**fields), np.zeros((self.problem.k, 1)), False, 5 * LLOYD_STEPS)

    def _anchors(self) -> Floats:
        problem, labels = self.problem, self.sample.batch.labels
        anchors = np.full((problem.k, problem.d), np.nan)
        for j in np.unique(labels[labels >= 0]) if labels is not None else ():
            anchors[j] = self.sample.filled[labels == j].mean(axis=0)
        if problem.bindings and (fixed := problem.bindings.means.groups == FIXED).any():
            anchors[fixed] = problem.bindings.means.values[fixed]
        return anchors
