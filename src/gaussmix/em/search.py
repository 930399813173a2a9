"""A search for one model's best optimum: it runs starts, and keeps the best. `strategy` says which to try."""

import math
from collections.abc import Sequence

import numpy as np

from ..distribution.components import Components
from ..distribution.sampling import fast_generator
from ..kernels.shelf import shelf_for
from ..threads import each
from .evidence import Evidence
from .guard import BORROWED_PER_COLUMN
from .loop import ABANDONED
from .moves import Moves
from .problem import Outcome, Problem, Stopping
from .runner import lend_runner
from .sample import Sample
from .seeding import WARM_STEPS
from .starts import LLOYD_STEPS, Seed, Starts

_TOL = 0.05  # in log-likelihood
_SAME = 5 * _TOL  # optima this close count as one
ATTEMPT = Stopping(max_steps=100, tol=_TOL, calm=0.03, cutoff=-14, judged=True)

# Costs are in arithmetic operations.
_CHEAP_SWEEP = 2e6  # handing such an attempt to a thread does not pay
_COSTLY_SWEEP = 3e8
_LONGEST_ATTEMPT, _LEAST_STEPS = 2.5e10, 8
_PATTERN_COST = 600  # for each column and component, to condition on one pattern of gaps
_NEIGHBOURS = 12  # components that a tile of nearby rows does not skip in the plane; each further column doubles them


class Search:
    def __init__(
        self,
        problem: Problem,
        sample: Sample,
        seed: int | list[int] | np.random.Generator,
        threads: int = 1,
        healthy_only: bool = False,
    ) -> None:
        self.problem = problem._replace(n=sample.n, floors=sample.rounding.search_floors, copies=sample.copies)
        self.sample = sample
        self.generator = seed if isinstance(seed, np.random.Generator) else fast_generator(seed)
        self.cost = _sweep_cost(problem, sample)
        self.cheap, self.costly = self.cost <= _CHEAP_SWEEP, self.cost >= _COSTLY_SWEEP
        self.scarce = problem.d > 1 and problem.span > 0 and sample.n < problem.ample_rows * sample.copies
        self.starts = Starts(problem, sample, self.generator, repeats=2 if self.costly else 1)
        self._stopping = ATTEMPT._replace(
            max_steps=int(min(max(_LONGEST_ATTEMPT / self.cost, _LEAST_STEPS), ATTEMPT.max_steps)),
            healthy_only=healthy_only or problem.noise is not None,  # outliers have the noise
            borrowed_rows=self.scarce * BORROWED_PER_COLUMN * problem.span * sample.copies,
        )
        self._threads, self._shelf = 1 if self.cheap else threads, shelf_for(problem.size)

        self.best: Outcome | None = None
        self.spent = 0
        self.arrivals = 0  # of runs at the best optimum
        self._runner_up = -math.inf  # the best score anywhere else
        self._moves: Moves | None = None
        self._evidence: Evidence | None = None

    @property
    def score(self) -> float:
        return self.best.score if self.best else -math.inf

    @property
    def moves(self) -> Moves:
        assert self.best
        self._moves = self._moves or Moves(self.best.components, self.sample)
        return self._moves

    def attempt(self, starts: Sequence[Components | Seed], stopping: Stopping | None = None) -> bool:
        """Run each start until it converges or falls out of reach. True if one finds a better optimum."""
        before, rows = self.score, self.sample.rows
        stopping = stopping or self._stopping._replace(target=before)

        def follow(start: Components | Seed) -> Outcome:
            with lend_runner(self.problem, self._shelf) as runner:
                return runner.run(self.problem, rows, start, stopping)

        for outcome in each(follow, starts, self._threads):
            self.spent += self.cost * (len(outcome.trace) + LLOYD_STEPS + self.scarce * WARM_STEPS)
            if abs(outcome.score - self.score) < _SAME:
                self.arrivals += 1
            else:
                self.arrivals = 1 if outcome.score > self.score else self.arrivals
                self._runner_up = max(self._runner_up, min(outcome.score, self.score))
            if outcome.status != ABANDONED and outcome.score > self.score + _TOL / 5:
                self.best, self._moves, self._evidence = outcome, None, None
        return self.score > before + 2 * _TOL

    def thinned(self, rows: int) -> "Search":
        """A search on at least this many of the rows; this one, if that would not halve them."""
        step = self.sample.count // rows
        return Search(self.problem, self.sample.thinned(step), self.generator, self._threads) if step > 1 else self

    def is_evident(self, sample: Sample, confirmed: bool) -> bool:
        """Judged on this search's sample, or on the one that it was thinned from."""
        if not self.best or self.best.collapsed:
            return False
        self._evidence = self._evidence or Evidence(self.moves, sample, self.problem.parameter_count)
        return self._evidence.suffices((self.score - self._runner_up) * sample.n / self.sample.n, confirmed)


def _sweep_cost(problem: Problem, sample: Sample) -> int:
    cost = sample.count * problem.size.row_cost
    if sample.nearby:
        cost = cost * min(problem.k, _NEIGHBOURS << max(problem.d - 2, 0)) // problem.k
    return cost + (sample.patterns * problem.k * problem.d * _PATTERN_COST if sample.incomplete else 0)
