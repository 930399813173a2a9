"""`likelihood_ratio_test`: k components against k + 1, by parametric bootstrap (McLachlan, 1987)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Floats, plural, whole_number
from ..display import Listing, Summarised
from ..em.problem import Outcome, Problem, Stopping
from ..em.search import ATTEMPT, Search
from ..em.stack import Outcomes, Seeds, Stack, flattened
from ..em.stacked import COLLAPSED, STATUS
from ..em.strategy import explore
from ..families.prior import Prior
from ..families.table import find_family
from ..kernels.records import LOGLIK
from ..results import Fit
from ..sources.opening import open_source
from ..sources.weighting import WeightKind
from .finishing import as_fit, hand_over, run_on_all_rows
from .options import Options
from .replicates import run_replicates, simulator
from .survey import Survey

_POLISH = Stopping(max_steps=500, tol=1e-4, calm=1.0, judged=True)


@dataclass(frozen=True, repr=False, eq=False)
class RatioTest(Summarised):
    null: Fit
    alternative: Fit
    statistic: float
    """Twice the gain in log-likelihood; 0 if the extra component only collapses."""
    statistics: Floats
    """The statistic of each replicate that could be fitted."""
    failed: int

    @property
    def p_value(self) -> float:
        return float(1 + (self.statistics >= self.statistic).sum()) / (1 + len(self.statistics))

    def summary(self) -> list[str | Listing]:
        return [
            f"Likelihood-ratio test of {self.null.k} against {self.alternative.k} components ({self.null.covariance}): "
            f"statistic {self.statistic:.4g}, p = {self.p_value:.3g} from {plural(len(self.statistics), 'replicate')}"
            + (f" ({self.failed:,} more failed)" if self.failed else "")
        ]


def likelihood_ratio_test(
    data: Any,
    k: int,
    replicates: int = 999,
    *,
    covariance: str = "full",
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
    prior: Prior | None = None,
    noise: bool = False,
    effort: float = 1,
    seed: int = 0,
    threads: int | None = None,
    progress: Any = None,
) -> RatioTest:
    """Test whether k + 1 components fit better than k do by more than chance.

    The data and the replicates get the same search for k + 1, since a harder one for the data would make the test
    reject too often. It is lighter than `fit`'s; `effort` scales it.
    """
    k, replicates = whole_number(k, "k", 1), whole_number(replicates, "replicates", 1)
    options = Options(
        weight_kind=weight_kind, prior=prior, noise=noise, effort=effort, seed=seed, threads=threads, progress=progress
    )
    source, classes = open_source(data, options.threads, sample_weight, weight_kind=weight_kind)
    family = find_family(covariance, source.width)
    survey = Survey(source, options, k + 1)
    smaller, larger = survey.problem(family, k), survey.problem(family, k + 1)

    def finish(problem: Problem, found: Outcome | None) -> tuple[Fit, Outcome]:
        problem, start = hand_over(survey, problem, found)
        outcome = run_on_all_rows(survey, problem, start, _POLISH)
        return as_fit(survey, problem, outcome, classes, False), outcome

    sample, search = survey.sample, Search(smaller, survey.sample, seed, options.threads)
    explore(search, effort)
    null, truth = finish(smaller, search.best)
    halves = flattened(larger, [search.moves.halved(j) for j in range(k)])

    def search_beyond(stack: Stack, generator: np.random.Generator) -> Outcomes:
        filled = sample.fill(stack.values)
        points, metric = sample.whitened(filled, sample.spherings(larger.family)[-1], larger.family.form)
        seeds = Seeds(math.ceil(2 * effort), generator, filled, points, metric[None])
        return stack.run(larger, ATTEMPT._replace(healthy_only=True), halves, seeds)

    def compare(stack: Stack, generator: np.random.Generator) -> Floats:
        fewer = stack.run(smaller, _POLISH, flattened(smaller, [truth.components])).summaries
        found = search_beyond(stack, generator)
        usable = (fewer[:, STATUS] >= 0) & (found.summaries[:, STATUS] >= 0)
        more = stack.run(larger, _POLISH, found.parameters[:, None]).summaries[usable]
        return _gain(fewer[usable, LOGLIK], more[:, LOGLIK], more[:, COLLAPSED] > 0)

    batch, blur = sample.batch, None if sample.rounding.blur is None else sample.rounding.blur[None]
    observed = Stack(
        batch.values[None],
        batch.frequencies[None],
        blur,
        intervals=batch.intervals,
        sums=None if batch.sums is None else batch.sums[None],
    )
    alternative, richer = finish(larger, search_beyond(observed, search.generator).each()[0])
    statistics = np.concatenate(run_replicates(survey, simulator(survey, null.mixture), compare, replicates))
    statistic = float(_gain(truth.loglik, richer.loglik, richer.collapsed))
    return RatioTest(null, alternative, statistic, statistics, replicates - len(statistics))


def _gain(fewer: Any, more: Any, collapsed: Any) -> Floats:
    return np.where(collapsed, 0.0, np.maximum(2 * (more - fewer), 0.0))
