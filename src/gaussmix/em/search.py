"""The search for the best optimum: a scout, which is enough for clear data; else many starts, then many moves.

Work is handed out in rounds of a fixed size, so the result does not depend on the number of threads. The numbers
of rounds were set on the benchmark's data and on generated layouts.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..distribution.components import Components
from ..kernels.records import Cells
from ..kernels.shelf import shelf_for
from ..threads import each
from .evidence import Evidence
from .guard import BORROWED_PER_COLUMN
from .loop import ABANDONED
from .moves import Moves
from .problem import Outcome, Problem, Stopping
from .runner import lend_runner
from .sample import Sample
from .starts import LLOYD_STEPS, Seed, Starts

_ROUND = 4  # attempts; half as many where they are costly
_START_ROUNDS = 3
_PATIENCE = 12  # rounds of moves that fail in a row
_CROWD = 20  # components, from which a fault can be spread over a whole neighbourhood
_FEW = 3  # components, which can be arranged in so few ways that agreeing starts are probably right
_NEIGHBOURS = 12  # components that a tile of nearby rows does not skip in the plane; each further column doubles them
_STICKY_COLUMNS = 8  # from which scarce rows take many more moves to shake loose
_SCOUTED_ROWS, _SCOUTED_PER_COMPONENT = 600, 150
_MOST, _NEARLY_ALL = 0.6, 0.75  # shares of the starts that agree
_TOL = 0.05  # in log-likelihood
_SAME = 5 * _TOL  # optima this close count as one
_PATTERN_COST = 600  # operations for each column and component, to condition on one pattern of gaps
_SCOUTED_COST = 5e5  # operations in a sweep, below which a start costs less than the evidence
_THREADED_COST = 2e6  # and below which handing an attempt to a thread does not pay
_AFFORDABLE_COST = 1e8  # and above which the search is cut down
_BUDGET = 3e11  # operations, after which no further round starts: some seconds
ATTEMPT = Stopping(max_steps=100, tol=_TOL, calm=0.03, cutoff=-14, judged=True)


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
        self._cost = _sweep_cost(problem, sample)
        self._scarce = problem.d > 1 and problem.span > 0 and sample.n < problem.ample_rows
        self._stopping = ATTEMPT._replace(
            max_steps=int(min(max(_BUDGET / (_START_ROUNDS * _ROUND) / self._cost, 8), ATTEMPT.max_steps)),
            healthy_only=healthy_only or problem.noise is not None,  # outliers have the noise
            borrowed_rows=self._scarce * BORROWED_PER_COLUMN * problem.span,
        )
        self._costly = self._cost >= 3 * _AFFORDABLE_COST
        self._round = _ROUND // 2 if self._costly else _ROUND
        self.starts = Starts(problem, sample, self.generator, repeats=_ROUND // self._round)
        self._threads = threads if self._cost > _THREADED_COST else 1
        self._shelf = shelf_for(problem.size)
        self._distinct_roles = bool(problem.bindings) or sample.batch.labels is not None
        self._hasty = False  # stops at an evident optimum
        self._spent, self._budget = 0, _BUDGET
        self._arrivals = 0  # of runs at the best optimum
        self._runner_up = -math.inf  # the best score anywhere else
        self._moves: Moves | None = None
        self._evidence: Evidence | None = None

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
            self.attempt(self.starts.take(1))
            return
        plain = problem.cells == Cells.EXACT and not problem.noise and not self._distinct_roles
        self._hasty = plain and effort <= 1
        # With more parameters than rows, likelihood says little about which optimum is better.
        self._budget = self._spent + effort * _BUDGET / (4 if problem.parameter_count > self.sample.n else 1)
        scout = self
        if self._hasty and not self.best and self._cost > _SCOUTED_COST:
            scout = self._on_few_rows()
            if scout._find_evident(self.sample, report):
                self.best = scout.best
                return
        effort *= min(1.0, (_AFFORDABLE_COST / self._cost) ** 0.5)
        choices = problem.k + problem.size.noise + problem.d + 2 * self._distinct_roles - 2
        haste = self._try_starts(math.ceil(effort * min(choices, _START_ROUNDS)), max(effort, 1), report)
        if scout is not self and scout.best:  # not sooner, or starts that are slow to catch up would be abandoned
            self.attempt([scout.best.components])
        if problem.k > 1 and self.best:
            sticky = self._scarce and problem.d >= _STICKY_COLUMNS and self._cost < _THREADED_COST
            patience = _PATIENCE * (2 if sticky else 1) + min(problem.k // 4, 4)
            self._try_moves(math.ceil(effort * min(2 * choices - 2, patience)), haste, report)

    def attempt(self, starts: Sequence[Components | Seed], stopping: Stopping | None = None) -> bool:
        """Run each start until it converges or falls out of reach. True if one finds a better optimum."""
        before, rows = self.score, self.sample.rows
        stopping = stopping or self._stopping._replace(target=before)

        def follow(start: Components | Seed) -> Outcome:
            with lend_runner(self.problem, self._shelf) as runner:
                return runner.run(self.problem, rows, start, stopping)

        for outcome in each(follow, starts, self._threads):
            self._spent += self._cost * (len(outcome.trace) + LLOYD_STEPS)
            if abs(outcome.score - self.score) < _SAME:
                self._arrivals += 1
            else:
                self._arrivals = 1 if outcome.score > self.score else self._arrivals
                self._runner_up = max(self._runner_up, min(outcome.score, self.score))
            if outcome.status != ABANDONED and outcome.score > self.score + _TOL / 5:
                self.best, self._moves, self._evidence = outcome, None, None
        return self.score > before + 2 * _TOL

    def _on_few_rows(self) -> "Search":
        needed = max(_SCOUTED_ROWS, _SCOUTED_PER_COMPONENT * self.problem.k, self.problem.ample_rows)
        step = self.sample.count // needed
        return Search(self.problem, self.sample.thinned(step), self.generator, self._threads) if step > 1 else self

    def _find_evident(self, sample: Sample, report: Callable[[], None]) -> bool:
        """One start, then the most promising moves while they gain. True if the sample finds the result evident."""
        improved = self.attempt(self.starts.take(1))
        while not (evident := self._is_evident(sample, confirmed=not improved)) and improved and self._funded:
            report()
            improved = self.attempt([self.moves.relocate(self.generator, rank) for rank in (0, 2)])
        return evident

    @property
    def _funded(self) -> bool:
        return self._spent <= self._budget

    @property
    def _settled(self) -> bool:
        return self._hasty and self._is_evident(self.sample, confirmed=True)

    def _is_evident(self, sample: Sample, confirmed: bool) -> bool:
        if not self.best or self.best.collapsed:
            return False
        self._evidence = self._evidence or Evidence(self.moves, sample, self.problem.parameter_count)
        return self._evidence.suffices((self.score - self._runner_up) * sample.n / self.sample.n, confirmed)

    def _try_starts(self, rounds: int, caution: float, report: Callable[[], None]) -> float:
        """Returns the factor by which the starts' agreement cuts the patience with moves."""
        before = self.starts.taken
        for _ in range(rounds):
            if self.best and not self._funded:
                break
            self.attempt(self.starts.take(self._round))
            report()
            if self._arrivals > 1 and self._settled:
                return math.inf
            if (self.problem.k <= _FEW or self._costly) and self._arrivals >= _NEARLY_ALL * self._round * caution:
                break
        if self.problem.k > _FEW and self._cost <= _THREADED_COST:
            return 1
        agreement, at_once = self._arrivals / max(self.starts.taken, 1), self.starts.taken - before <= _ROUND
        return 6 if agreement >= _NEARLY_ALL and at_once else 2 if agreement >= _MOST else 1

    def _try_moves(self, patience: int, haste: float, report: Callable[[], None]) -> None:
        """Rounds of moves, until `patience` in a row have failed."""
        failures, allowed = 0, patience / haste
        for _ in range(2 * patience + self.problem.k // 4):
            if failures >= allowed or not self._funded or (failures == 1 and self._settled):
                break
            failures, allowed = (0, patience) if self.attempt(self._proposals(failures)) else (failures + 1, allowed)
            report()

    def _proposals(self, failures: int) -> list[Components | Seed]:
        """One round of moves. Other kinds take the place of some relocations, more so as failures mount."""
        moves, generator = self.moves, self.generator
        turns = (0, _ROUND - 1) if self._costly else range(_ROUND)
        starts: list[Components | Seed] = [moves.relocate(generator, _ROUND * failures + turn) for turn in turns]
        if self.problem.k >= _CROWD and not self._costly:
            starts[2] = self.starts.relaxed(moves.relocate(generator, _ROUND * failures // 2).means)
        if self._distinct_roles:
            starts[0] = moves.permute(generator)
        if self._scarce and failures:
            starts[-1] = moves.jolt(generator)
        if failures >= _PATIENCE / 3:
            starts[1:2] = self.starts.take(1)
        return starts


def _sweep_cost(problem: Problem, sample: Sample) -> int:
    cost = sample.count * problem.size.row_cost
    if sample.nearby:
        cost = cost * min(problem.k, _NEIGHBOURS << max(problem.d - 2, 0)) // problem.k
    return cost + (sample.patterns * problem.k * problem.d * _PATTERN_COST if sample.incomplete else 0)
