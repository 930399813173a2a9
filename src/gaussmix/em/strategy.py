"""What a search tries: a scout, which is enough for clear data; else many starts, and then many moves.

Work is handed out in rounds of a fixed size, so the result does not depend on the number of threads. The numbers
of rounds were set on the benchmark's data and on generated layouts.
"""

import math
from collections.abc import Callable

from ..distribution.components import Components
from ..kernels.records import Cells
from .search import Search
from .starts import Seed

_ROUND = 4  # attempts; half as many where they are costly
_START_ROUNDS = 3
_PATIENCE = 12  # rounds of moves that fail in a row
_FEW = 3  # components, which can be arranged in so few ways that agreeing starts are probably right
_CROWD = 20  # components, from which a fault can be spread over a whole neighbourhood
_STICKY_COLUMNS = 8  # from which scarce rows take many more moves to shake loose
_MOST, _NEARLY_ALL = 0.6, 0.75  # shares of the starts that agree
_SCOUTED_ROWS, _SCOUTED_PER_COMPONENT = 600, 150
_SCOUTED_COST = 5e5  # operations in a sweep, below which a start costs less than the evidence
_AFFORDABLE_COST = 1e8  # and above which the rounds are fewer
_BUDGET = 3e11  # operations, after which no further round starts: some seconds


def explore(search: Search, effort: float, report: Callable[[], None] = lambda: None, share: float = 1) -> None:
    """Leave the best optimum that is found in `search.best`. Among other searches, one gets a `share` of the effort."""
    problem, labels = search.problem, search.sample.batch.labels
    if (problem.k == 1 and not problem.noise) or (labels is not None and labels.min() >= 0):
        search.attempt(search.starts.take(1))
    else:
        _Exploration(search, effort * share, effort > 1, report).run()


class _Exploration:
    def __init__(self, search: Search, effort: float, thorough: bool, report: Callable[[], None]) -> None:
        self._search, self._report, problem = search, report, search.problem
        self._distinct_roles = bool(problem.bindings) or search.sample.batch.labels is not None
        plain = problem.cells == Cells.EXACT and not problem.noise and not self._distinct_roles
        self._stops_if_evident = plain and not thorough
        # With more parameters than rows, likelihood says little about which optimum is better.
        self._budget = search.spent + effort * _BUDGET / (4 if problem.parameter_count > problem.n else 1)
        self._effort = effort * min(1.0, (_AFFORDABLE_COST / search.cost) ** 0.5)
        self._round = _ROUND // 2 if search.costly else _ROUND
        # Few components in few columns have few optima.
        self._variety = problem.k + problem.size.noise + problem.d + 2 * self._distinct_roles - 2

    def run(self) -> None:
        scout = search = self._search
        if self._stops_if_evident and not search.best and search.cost > _SCOUTED_COST:
            problem = search.problem
            scout = search.thinned(max(_SCOUTED_ROWS, _SCOUTED_PER_COMPONENT * problem.k, problem.ample_rows))
            if self._finds_evident(scout):
                search.best = scout.best
                return
            search.arrivals = min(search.arrivals, 1)  # a move that comes back is not a start that agrees
        haste = self._try_starts()
        if scout is not search and scout.best:  # not sooner, or starts that are slow to catch up would be abandoned
            search.attempt([scout.best.components])
        if search.problem.k > 1 and search.best:
            self._try_moves(haste)

    def _finds_evident(self, scout: Search) -> bool:
        """One start, and then the most promising moves for as long as they gain."""
        improved = scout.attempt(scout.starts.take(1))
        while not scout.is_evident(self._search.sample, confirmed=not improved):
            if not improved or scout.spent > self._budget:
                return False
            self._report()
            improved = scout.attempt([scout.moves.relocate(scout.generator, daring) for daring in (0, 2)])
        return True

    def _try_starts(self) -> float:
        """Returns the factor by which the starts' agreement cuts the patience with moves."""
        search, before = self._search, self._search.starts.taken
        few = search.problem.k <= _FEW
        for _ in range(math.ceil(self._effort * min(self._variety, _START_ROUNDS))):
            if search.best and search.spent > self._budget:
                break
            search.attempt(search.starts.take(self._round))
            self._report()
            if search.arrivals > 1 and self._settled():
                return math.inf
            if (few or search.costly) and search.arrivals >= _NEARLY_ALL * self._round * max(self._effort, 1):
                break
        agreement = search.arrivals / max(search.starts.taken, 1) if few or not search.cheap else 0
        at_once = search.starts.taken - before <= _ROUND
        return 6 if agreement >= _NEARLY_ALL and at_once else 2 if agreement >= _MOST else 1

    def _try_moves(self, haste: float) -> None:
        """Rounds of moves, until too many in a row have failed."""
        search, k = self._search, self._search.problem.k
        sticky = search.scarce and search.cheap and search.problem.d >= _STICKY_COLUMNS
        usual = _PATIENCE * (2 if sticky else 1) + min(k // 4, 4)
        patience = math.ceil(self._effort * min(usual, 2 * self._variety - 2))
        failures, allowed = 0, patience / haste
        for _ in range(2 * patience + k // 4):
            if failures >= allowed or search.spent > self._budget or (failures == 1 and self._settled()):
                break
            failures, allowed = (0, patience) if search.attempt(self._proposals(failures)) else (failures + 1, allowed)
            self._report()

    def _proposals(self, failures: int) -> list[Components | Seed]:
        """One round of moves. Other kinds take the place of some relocations, more so as failures mount."""
        search = self._search
        moves, generator = search.moves, search.generator
        turns = (0, _ROUND - 1) if search.costly else range(_ROUND)
        starts: list[Components | Seed] = [moves.relocate(generator, _ROUND * failures + turn) for turn in turns]
        if search.problem.k >= _CROWD and not search.costly:
            starts[2] = search.starts.relaxed(moves.relocate(generator, _ROUND * failures // 2).means)
        if self._distinct_roles:
            starts[0] = moves.permute(generator)
        if search.scarce and failures:
            starts[-1] = moves.jolt(generator)
        if failures >= _PATIENCE / 3:
            starts[1:2] = search.starts.take(1)
        return starts

    def _settled(self) -> bool:
        return self._stops_if_evident and self._search.is_evident(self._search.sample, confirmed=True)
