"""`likelihood_ratio_test`: k components against k + 1, by parametric bootstrap (McLachlan, 1987)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Floats, plural, whole_number
from ..display import Listing, Summarised
from ..em.outcome import MERIT, parameters_of
from ..em.problem import Stopping
from ..errors import GaussmixError
from ..model.prior import Prior
from ..model.structure.table import BY_CODE, LOW_RANK, Family, find_family
from ..results import Fit
from ..search.search import ATTEMPT, Effort, Search, mixed_seed
from ..search.stack import Stack, flattened
from ..sources.labels import Classes
from ..sources.weighting import WeightKind
from .finishing import as_fit, finish, run_on_all_rows
from .options import Options
from .replicates import run_replicates, simulator
from .starting import starting_point
from .survey import Survey

_POLISH = Stopping(max_steps=500, tol=1e-4, accelerate_below=1.0)
_PATIENCE = 2  # failed attempts, after each component has been halved
_STANDING = Stopping(0, 0.0, plain=True)
# Times the replicates' greatest statistic, beyond which a full search would not take any of them.
_BEYOND_A_GLANCE, _BEYOND_A_SEARCH = 4, 2
_ROUGHNESS = 0.005  # the tolerance of a glance, as a share of the statistic that it is held against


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
        p = p_text(self.p_value, len(self.statistics))
        return [
            f"Likelihood-ratio test of {self.null.k} against {self.alternative.k} components ({self.null.covariance}): "
            f"statistic {self.statistic:.4g}, p {'= ' * p[0].isdigit()}{p} "
            f"from {plural(len(self.statistics), 'replicate')}"
            + (f" ({self.failed:,} more failed)" if self.failed else "")
        ]


def likelihood_ratio_test(
    data: Any,
    k: int,
    replicates: int = 999,
    *,
    covariance: str = "full",
    distribution: str = "normal",
    df: float | str | None = None,
    transform: Any = None,
    errors: Any = None,
    truncation: Any = None,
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
    source, _ = options.open(data)
    family = find_family(covariance, source.width)
    survey = Survey(source, options, k + 1)
    if family is LOW_RANK or survey.powers:
        raise GaussmixError("The replicates cannot estimate a low rank or a power anew. Compare by gm.select instead.")
    return _test(survey, family, k, replicates)


def compare_fits(survey: Survey, null: Fit, alternative: Fit, replicates: int) -> tuple[float, int]:
    """The p-value of the gain from one finished fit to the next, and how many replicates that rests on.

    A statistic far beyond those of the replicates has the least p-value however hard they are searched, so a glance
    at each comes first. Where it is not that far, the p-value is `likelihood_ratio_test`'s.
    """
    family = BY_CODE[null.covariance]
    smaller, larger = survey.problem(family, null.k), survey.problem(family, alternative.k)
    poorer, richer = (
        run_on_all_rows(survey, problem, starting_point(survey, problem, fit.mixture), _STANDING)
        for problem, fit in [(smaller, null), (larger, alternative)]
    )
    statistic = max(2 * (richer.merit - poorer.merit), 0.0)
    typical = 2 * (larger.parameter_count - smaller.parameter_count)  # by Wolfe's approximation

    if statistic > _BEYOND_A_GLANCE * typical:
        search = Search(smaller, survey.sample, 0)
        search.follow([poorer.components], max_steps=1)
        start = search.halved()[search.best.components.mixing.weights.argmax()]

        rough = ATTEMPT._replace(tol=max(ATTEMPT.tol, _ROUGHNESS * statistic))

        def glance(stack: Stack, generator: np.random.Generator) -> Floats:
            runs = [(larger, start), (smaller, poorer.components)]
            return _gains(*(stack.run(problem, rough, flattened(problem, [at])) for problem, at in runs))

        gains = np.concatenate(run_replicates(survey, simulator(survey, null.mixture), glance, replicates))
        if len(gains) == replicates and statistic > _BEYOND_A_GLANCE * gains.max():
            return 1 / (1 + replicates), replicates
    test = _test(survey, family, null.k, replicates)
    count = len(test.statistics)
    if statistic > _BEYOND_A_SEARCH * test.statistics.max(initial=typical):
        return 1 / (1 + count), count
    return test.p_value, count


def p_text(p_value: float, replicates: int) -> str:
    """As a bound where no replicate reached the statistic."""
    return f"{'< ' * (p_value <= 1 / (1 + replicates) < 1)}{p_value:.3g}"


def _test(survey: Survey, family: Family, k: int, replicates: int) -> RatioTest:
    smaller, larger = survey.problem(family, k), survey.problem(family, k + 1)
    seed, effort, threads = survey.options.seed, survey.options.effort, survey.options.threads

    sample, fewer = survey.sample, Search(smaller, survey.sample, mixed_seed(seed), threads)
    fewer.explore(fewer.plan(effort))
    null, starts = finish(survey, smaller, fewer.best, _POLISH), fewer.halved()
    more = Search(larger, sample, mixed_seed(seed, 1), threads)
    more.follow(starts)
    plan = Effort(_PATIENCE * effort, math.inf, effort <= 1)
    more.explore(plan)
    alternative = finish(survey, larger, more.best, _POLISH)

    def compare(stack: Stack, generator: np.random.Generator) -> Floats:
        geometries = sample.whitened(sample.fill(stack.batch.values), larger)
        found = stack.run(larger, ATTEMPT, flattened(larger, starts), geometries, int(generator.integers(2**62)), plan)
        richer = stack.run(larger, _POLISH, parameters_of(found, larger.size)[:, None])
        return _gains(richer, stack.run(smaller, _POLISH, flattened(smaller, [null.components])))

    fits = as_fit(survey, smaller, null, Classes(), False), as_fit(survey, larger, alternative, Classes(), False)
    statistics = np.concatenate(run_replicates(survey, simulator(survey, fits[0].mixture), compare, replicates))
    return RatioTest(*fits, max(2 * (alternative.merit - null.merit), 0.0), statistics, replicates - len(statistics))


def _gains(richer: Floats, poorer: Floats) -> Floats:
    """The statistics of the replicates whose two runs both succeeded, from their records."""
    usable = np.isfinite(richer[:, MERIT] + poorer[:, MERIT])
    return np.maximum(2 * (richer[usable, MERIT] - poorer[usable, MERIT]), 0)
