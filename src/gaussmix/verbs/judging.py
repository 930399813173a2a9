"""Finishing and comparing the candidates of a selection."""

import math
from itertools import count
from typing import NamedTuple

from ..checks import plural
from ..em.outcome import Outcome
from ..em.problem import Problem
from ..errors import GaussmixError
from ..model.structure.table import Family
from ..results import criterion
from ..search.grid import Key
from ..search.policy import TOL
from ..search.search import Search
from ..sources.labels import Classes
from ..threads import each
from .finishing import finish
from .progress import Progress, Report
from .survey import Survey

_CONTENDERS = 6  # that take steps on all rows, where the search saw only a sample


class Finished(NamedTuple):
    survey: Survey
    problem: Problem
    outcome: Outcome
    cost: float  # the criterion, with the merit in place of the log-likelihood


def feasible(survey: Survey, family: Family, k: int, classes: Classes) -> Problem:
    problem = survey.problem(family, k)
    if k < classes.count:
        raise GaussmixError(f"The labels name {classes.count} classes.")
    needed = family.rows_needed(k, survey.d)
    if min(survey.n, survey.profile.rows if survey.d > 1 else math.inf) < needed and not problem.prior:
        raise GaussmixError(f"Needs at least {plural(needed, 'row')} for {plural(survey.d, 'column')}.")
    return problem


def cost_of(name: str, problem: Problem, n: float, merit: float, map_entropy: float) -> float:
    """Criteria are for large samples. With correlations, each parameter beyond the rows pays AICc's correction too."""
    parameters = problem.parameter_count
    unsupported = max(parameters - n, 0) * (problem.pooled_span > 1)
    merit -= unsupported * parameters / max(n * problem.d - parameters, 1)
    return criterion(name, merit, parameters, n, map_entropy)


def expected_cost(name: str, n: float, search: Search) -> float:
    """What the sample suggests for the criterion on n rows, once its own overfitting is taken off."""
    best, scale, parameters = search.best, n / search.sample.n, search.problem.parameter_count
    return cost_of(name, search.problem, n, scale * best.merit - (scale - 1) * parameters / 2, scale * best.map_entropy)


def finish_all(
    survey: Survey, name: str, searched: dict[Key, tuple[Problem, Search]], rejected: dict[Key, str], report: Report
) -> dict[Key, Finished]:
    """Each candidate on all rows, though only to the search's tolerance."""
    finished, failed, done = dict[Key, Finished](), dict[Key, str](), count(1)
    stopping = survey.options.stopping(survey.n)
    stopping = stopping._replace(
        tol=max(stopping.tol, TOL / 2), max_steps=min(stopping.max_steps, 500), accelerate_below=1.0
    )
    expected = {key: expected_cost(name, survey.n, search) for key, (_, search) in searched.items()}
    contenders = order = sorted(searched, key=expected.__getitem__)
    if not survey.whole:
        by_sample = sorted(searched, key=lambda key: expected_cost(name, survey.sample.n, searched[key][1]))
        contenders = list(dict.fromkeys(by_sample[:_CONTENDERS] + order[:_CONTENDERS]))

    def finish_one(key: Key) -> None:
        problem, found = searched[key][0], searched[key][1].best
        lead = math.inf if survey.whole or problem.prior else min((c.cost for c in finished.values()), default=math.inf)
        target = (criterion(name, 0, problem.parameter_count, survey.n, 0) - lead) / 2 - survey.log_jacobian
        limit = stopping._replace(target=target) if key in contenders else stopping._replace(max_steps=0)
        try:
            outcome = finish(survey, problem, found, limit._replace(stops_if_empty=False))
        except GaussmixError as error:
            failed[key] = error.note
        else:
            cost = cost_of(name, problem, survey.n, outcome.merit, outcome.map_entropy)
            if outcome.regularised:  # then it was widened beyond the search's optimum
                cost = expected[key]
            elif survey.whole:
                cost = min(cost, expected[key])
            finished[key] = Finished(survey, problem, outcome, cost - 2 * survey.log_jacobian)
        report(Progress("Finishing", next(done), len(searched)))

    each(finish_one, list(dict.fromkeys([*contenders, *order])), survey.threads if survey.whole else 1)
    rejected |= {key: failed[key] for key in searched if key in failed}
    return {key: finished[key] for key in searched if key in finished}
