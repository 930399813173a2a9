"""Many quick fits to one sample."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..em.outcome import Outcome
from ..em.problem import Problem
from ..em.resolution import measure_resolution
from ..em.runner import lend_runner
from ..kernels.batch import Batch
from ..kernels.records import Cells
from ..model.components import Components
from ..model.structure.table import find_family
from ..search.sample import Sample
from ..search.search import ATTEMPT, Search, mixed_seed
from ..sources.source import first_of_each

_STEPS = 20  # later ones only nudge components that overlap
_GROWTH = 1.3
_ROWS_PER_COMPONENT = 5


class Candidate(NamedTuple):
    components: Components
    problem: Problem
    merit: float  # the log-likelihood, less what it owes to ties

    @classmethod
    def of(cls, problem: Problem, outcome: Outcome) -> Candidate:
        return cls(outcome.components, problem, outcome.merit)

    @property
    def k(self) -> int:
        return self.problem.k

    def cost(self, most_price: float = math.inf) -> float:
        """BIC, or with a limit on its price for a parameter, a criterion that allows more detail."""
        return self.problem.parameter_count * min(math.log(self.problem.n), most_price) - 2 * self.merit


class Fitter:
    def __init__(self, sample: Sample, template: Problem, seed: int) -> None:
        """`template` is any problem that is posed on these columns."""
        self.sample, self.seed = sample, seed
        self._template = template._replace(n=sample.n, design_effect=sample.design_effect)

    @classmethod
    def of_values(cls, values: Floats, weights: Floats | None, seed: int) -> Fitter:
        """For complete rows that are not in the user's columns."""
        resolution, d = measure_resolution(values, weights, False, np.ptp(values, axis=0)), values.shape[1]
        sample = Sample(Batch(values, weights), False, resolution)
        return cls(sample, Problem(find_family("full", d), 1, d, sample.n, Cells.EXACT, resolution), seed)

    def on(self, batch: Batch) -> Fitter:
        """For other rows of the same columns."""
        return Fitter(Sample(batch, self.sample.incomplete, self.sample.resolution), self._template, self.seed)

    @cached_property
    def most(self) -> int:
        """The components that the rows can support."""
        rows = int(min(self.sample.n, self.sample.count * _ROWS_PER_COMPONENT) // _ROWS_PER_COMPONENT)
        return max(min(rows, len(first_of_each(self.sample.batch))), 1)

    def fit(self, covariance: str, k: int, starts: range = range(1)) -> Candidate:
        """The best of the starts with these numbers."""
        search = self._search(covariance, k, starts)
        return Candidate.of(search.problem, search.best)

    def climb(self, covariance: str, overshoot: int, most_price: float = math.inf, limit: int = 100) -> Candidate:
        """The best of ever larger mixtures. They stop past the `limit`, or `overshoot` past twice the best size."""
        search = self._search(covariance, 1, range(1))
        best, k = Candidate.of(search.problem, search.best), 1
        while k < min(self.most, limit, 2 * best.k + overshoot) and search.score > -math.inf:
            k = min(max(k + 1, round(k * _GROWTH)), self.most)
            grown, search = search.grown_to(k), self._search(covariance, k, range(1))
            search.follow([grown], max_steps=_STEPS)
            best = min(best, Candidate.of(search.problem, search.best), key=lambda one: one.cost(most_price))
        return best

    def single(self, mean: Floats, variances: Floats) -> Candidate:
        """One normal. A column with no observed cell keeps this mean and variance."""
        problem = self._problem("full", 1)
        return self.refit(Candidate(problem.start_at(mean[None], variances), problem, -math.inf), _STEPS)

    def refit(self, start: Candidate, steps: int) -> Candidate:
        problem, sample = self._problem(start.problem.family.code, start.k), self.sample
        rows, stopping = sample.batch.arranged(sample.incomplete).rows(), ATTEMPT._replace(max_steps=steps)
        with lend_runner(problem) as runner:
            refitted = Candidate.of(problem, runner.run(problem, rows, start.components, stopping))
        return refitted if refitted.merit > -math.inf else start

    def _problem(self, covariance: str, k: int) -> Problem:
        return self._template._replace(family=find_family(covariance, self.sample.d), k=k)

    def _search(self, covariance: str, k: int, starts: range) -> Search:
        search = Search(self._problem(covariance, k), self.sample, mixed_seed(self.seed, k))
        for number in starts:
            search.draw(number, _STEPS)
        return search
