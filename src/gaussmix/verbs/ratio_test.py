"""`likelihood_ratio_test`: k components against k + 1, by parametric bootstrap (McLachlan, 1987)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Floats, plural, whole_number
from ..display import Listing, Summarised
from ..em.outcome import MERIT, parameters_of
from ..em.problem import Stopping
from ..model.prior import Prior
from ..model.structure.table import find_family
from ..results import Fit
from ..search.search import ATTEMPT, Effort, Search, mixed_seed
from ..search.stack import Stack, flattened
from ..sources.weighting import WeightKind
from .finishing import as_fit, finish
from .options import Options
from .replicates import run_replicates, simulator
from .survey import Survey

_POLISH = Stopping(max_steps=500, tol=1e-4, accelerate_below=1.0)
_PATIENCE = 2  # failed attempts, after each component has been halved


@dataclass(frozen=True, repr=False, eq=False)
class RatioTest(Summarised):
    null: Fit
    alternative: Fit
    statistic: float
    """Twice the gain in log-likelihood, less any part of it that is owed to ties or to single rows."""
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
    options = Options.of(locals())
    source, classes = options.open(data)
    family = find_family(covariance, source.width)
    survey = Survey(source, options, k + 1)
    smaller, larger = survey.problem(family, k), survey.problem(family, k + 1)

    sample, fewer = survey.sample, Search(smaller, survey.sample, mixed_seed(seed), options.threads)
    fewer.explore(fewer.plan(effort))
    null, starts = finish(survey, smaller, fewer.best, _POLISH), fewer.halved()
    more = Search(larger, sample, mixed_seed(seed, 1), options.threads)
    more.follow(starts)
    plan = Effort(_PATIENCE * effort, math.inf, effort <= 1)
    more.explore(plan)
    alternative = finish(survey, larger, more.best, _POLISH)

    def compare(stack: Stack, generator: np.random.Generator) -> Floats:
        geometries = sample.whitened(sample.fill(stack.batch.values), larger)
        found = stack.run(larger, ATTEMPT, flattened(larger, starts), geometries, int(generator.integers(2**62)), plan)
        richer = stack.run(larger, _POLISH, parameters_of(found, larger.size)[:, None])[:, MERIT]
        poorer = stack.run(smaller, _POLISH, flattened(smaller, [null.components]))[:, MERIT]
        usable = np.isfinite(richer + poorer)
        return np.maximum(2 * (richer[usable] - poorer[usable]), 0)

    fits = as_fit(survey, smaller, null, classes, False), as_fit(survey, larger, alternative, classes, False)
    statistics = np.concatenate(run_replicates(survey, simulator(survey, fits[0].mixture), compare, replicates))
    return RatioTest(*fits, max(2 * (alternative.merit - null.merit), 0.0), statistics, replicates - len(statistics))
