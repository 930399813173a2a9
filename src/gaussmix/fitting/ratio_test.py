"""`likelihood_ratio_test`: k components against k + 1, by parametric bootstrap (McLachlan, 1987)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Floats, plural, whole_number
from ..display import Listing, Summarised
from ..em.problem import Problem
from ..em.sample import Sample
from ..em.search import Search
from ..families.prior import Prior
from ..families.table import find_family
from ..kernels.batch import Batch
from ..results import Fit
from ..sources.opening import open_source
from .finishing import as_fit, hand_over, run_on_all_rows
from .options import Options
from .replicates import run_replicates, simulator
from .survey import Survey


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
    options = Options(prior=prior, noise=noise, effort=effort, seed=seed, threads=threads, progress=progress)
    source, classes = open_source(data, options.threads, sample_weight)
    family = find_family(covariance, source.width)
    survey = Survey(source, options, k + 1)
    smaller, larger = survey.problem(family, k), survey.problem(family, k + 1)

    def finish(problem: Problem, search: Search) -> Fit:
        problem, start = hand_over(survey, problem, search)
        return as_fit(
            survey,
            problem,
            run_on_all_rows(survey, problem, start, options.stopping(survey.n)),
            classes,
            False,
        )

    search = Search(smaller, survey.sample, seed, options.threads)
    search.run(effort)
    null = finish(smaller, search)
    assert search.best
    truth = search.best.outcome.components
    beyond = _search_beyond(search, larger, effort)
    alternative = finish(larger, beyond)
    observed = max(2 * (alternative.loglik - null.loglik), 0.0) if beyond.healthy else 0.0

    def statistic(batch: Batch, generator: np.random.Generator) -> float | None:
        fewer = Search(smaller, Sample(batch._replace(order=None), survey.profile.incomplete), generator)
        fewer.attempt([truth])
        if fewer.best is None:
            return None
        more = _search_beyond(fewer, larger, effort)
        return (
            max(2 * (more.best.outcome.loglik - fewer.best.outcome.loglik), 0.0) if more.best and more.healthy else 0.0
        )

    found = run_replicates(simulator(survey, null.mixture), statistic, replicates, options)
    statistics = np.array([value for value in found if value is not None])
    return RatioTest(null, alternative, observed, statistics, replicates - len(statistics))


def _search_beyond(fewer: Search, larger: Problem, effort: float) -> Search:
    """Split the null fit's components, and try fresh starts."""
    search = Search(larger, fewer.sample, fewer.generator, healthy_only=True)
    for rank in range(round(effort * max(1, min(fewer.problem.k - 1, 2)))):
        search.attempt([fewer.moves.grown(fewer.generator, rank)])
    for start in search.seeds(max(round(2 * effort), 1)):
        search.attempt([start])
    return search
