"""Finishing and comparing the candidates of a selection."""

import math
from itertools import count
from typing import NamedTuple

from ..checks import plural
from ..em.grid import Key
from ..em.problem import Outcome, Problem
from ..em.rounding import blurred_share
from ..em.search import Search
from ..errors import GaussmixError
from ..families.table import Family
from ..results import criterion as criterion_of
from ..sources.labels import Classes
from ..threads import each
from .finishing import hand_over, run_on_all_rows
from .progress import Progress, Report
from .survey import Survey

_CONTENDERS = 6
_NEAR = 5.0  # in the criterion; a spike must win by this much, and a smooth fit may lose by it
# The variance of rounding over a component's own: up to these it is fine and smooth, and from this a spike.
_FINE, _SMOOTH, _SPIKE = 0.02, 0.1, 0.25
_COLLAPSED = 1e15  # added to the criterion
_TABLE_TOL = 0.02  # for candidates that do not win


class Finished(NamedTuple):
    problem: Problem
    outcome: Outcome
    search: Search


class Judge:
    """The criterion, with the guards against spurious maxima and against spikes on rounded values."""

    def __init__(self, survey: Survey, criterion: str) -> None:
        self.survey, self.criterion = survey, criterion

    def value(self, problem: Problem, loglik: float, doubt: float) -> float:
        return criterion_of(self.criterion, loglik, problem.parameter_count, self.survey.n, doubt)

    def searched(self, search: Search) -> float:
        """What the sample suggests for all rows, once the sample's own overfitting is taken off."""
        if search.best is None:
            return math.inf
        outcome, scale = search.best, self.survey.n / search.sample.n
        loglik = outcome.loglik - search.best.thin_penalty
        loglik = scale * loglik - (scale - 1) * search.problem.parameter_count / 2
        value = self.value(search.problem, loglik, scale * outcome.doubt)
        return value + _COLLAPSED if collapse(self.survey, search) else value

    def on_sample(self, search: Search) -> float:
        doubt = search.best.doubt if search.best else 0.0
        return criterion_of(self.criterion, search.score, search.problem.parameter_count, search.sample.n, doubt)

    def plain(self, candidate: Finished) -> float:
        return self.value(candidate.problem, candidate.outcome.loglik, candidate.outcome.doubt)

    def guarded(self, candidate: Finished) -> float:
        return self.plain(candidate) + 2 * candidate.outcome.thin_penalty

    def choose(self, finished: dict[Key, Finished]) -> Key:
        """The exact likelihood decides, among the candidates that do not owe their place to rounded values."""
        coarseness = {key: _coarseness(candidate) for key, candidate in finished.items()}
        spiky = {key: coarseness[key] > _SPIKE or finished[key].outcome.floored.max() >= 0 for key in finished}
        blurred = {key: self.searched(finished[key].search) + 2 * _NEAR * spiky[key] for key in finished}
        least = min(blurred.values())
        eligible = [
            key
            for key in finished
            if coarseness[key] < _FINE or blurred[key] <= least + _NEAR * (coarseness[key] < _SMOOTH)
        ]
        return min(eligible, key=lambda key: round(self.guarded(finished[key]), 6))


def _coarseness(candidate: Finished) -> float:
    """The variance of rounding over the narrowest component's: near 1 for a spike on one value."""
    assert candidate.search.best
    blur = candidate.search.best.blur
    return float(blurred_share(candidate.outcome.components, blur).max()) if blur.any() else 0.0


def feasible(survey: Survey, family: Family, k: int, classes: Classes) -> Problem:
    problem = survey.problem(family, k)
    if k < classes.count:
        raise GaussmixError(f"The labels name {classes.count} classes.")
    needed = family.rows_needed(k, survey.d)
    if min(survey.n, survey.profile.rows if survey.d > 1 else math.inf) < needed and not problem.prior:
        raise GaussmixError(f"Needs at least {plural(needed, 'row')} for {plural(survey.d, 'column')}.")
    return problem


def collapse(survey: Survey, search: Search) -> str | None:
    """Why a candidate cannot be used, if so. Its rows are counted in all the data, where the guard saw a sample."""
    if search.best is None:
        return "Every start ended in a singular covariance."
    outcome = search.best
    smallest = min(outcome.components.weights[: search.problem.k].tolist()) * survey.n
    if smallest < search.problem.least_rows:
        return f"Collapsed: a component rests on {plural(round(smallest, 1), 'row')}."
    if outcome.floored.max() >= 0 and search.problem.k > 1:
        return f"Collapsed: a component has no width in {survey.name(outcome.floored.max())}."
    return None


def finish_all(
    judge: Judge, searched: dict[Key, tuple[Problem, Search]], rejected: dict[Key, str], report: Report
) -> dict[Key, Finished]:
    """Each candidate on all rows and the exact likelihood. On large data, only the likely winners take steps."""
    survey, finished = judge.survey, dict[Key, Finished]()
    stopping = survey.options.stopping(survey.n)
    stopping = stopping._replace(
        tol=max(stopping.tol, _TABLE_TOL), max_steps=min(stopping.max_steps, 500), calm=1.0, judged=True
    )
    done, failed = count(1), dict[Key, str]()

    contenders = list(searched)
    if not survey.whole:
        by_sample = sorted(searched, key=lambda key: judge.on_sample(searched[key][1]))
        contenders = list(dict.fromkeys(by_sample[:_CONTENDERS] + contenders[:_CONTENDERS]))

    def finish(key: Key) -> None:
        problem, search = searched[key]
        lead = math.inf if survey.whole else min(map(judge.guarded, finished.values()), default=math.inf)
        target = -math.inf if problem.prior else (judge.value(problem, 0, 0) - lead) / 2
        limit = stopping._replace(target=target) if key in contenders else stopping._replace(max_steps=0)
        try:
            problem, start = hand_over(survey, problem, search.best)
            finished[key] = Finished(problem, run_on_all_rows(survey, problem, start, limit), search)
        except GaussmixError as error:
            failed[key] = str(error)
        report(Progress("Finishing", next(done), len(searched)))

    each(finish, list(dict.fromkeys([*contenders, *searched])), survey.threads if survey.whole else 1)
    rejected |= {key: failed[key] for key in searched if key in failed}
    return {key: finished[key] for key in searched if key in finished}
