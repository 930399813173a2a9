"""`select`: the number of components and the family."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..checks import plural, whole_number
from ..display import Listing, Summarised
from ..em.grid import Grid, Key
from ..em.problem import Outcome, Problem
from ..em.rounding import blurred_share
from ..em.search import Search
from ..errors import GaussmixError
from ..families.constraints import Constraints
from ..families.prior import Prior
from ..families.table import MULTIVARIATE, Family, find_family
from ..results import CRITERIA, Fit
from ..results import criterion as criterion_of
from ..sources.labels import Classes
from ..sources.opening import open_source
from ..sources.source import Source
from ..threads import each
from .finishing import as_fit, hand_over, run_on_all_rows
from .limits import MOST_COMPONENTS
from .options import Options
from .progress import Progress, Report, reporting
from .survey import Survey

DEFAULT_KS = range(1, 10)
_CONTENDERS = 6
_NEAR = 5.0  # in the criterion; a spike must win by this much, and a smooth fit may lose by it
_TABLE_TOL = 0.02  # for candidates that do not win


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Summarised):
    best: Fit
    criterion: str
    fits: Mapping[Key, Fit]
    """The usable candidates, by (covariance, k), best first."""
    rejected: Mapping[Key, str]
    """Why each of the others failed."""

    @property
    def notes(self) -> tuple[str, ...]:
        return self.best.notes

    @property
    def table(self) -> Listing:
        """Every candidate, best first."""
        measures = ("loglik", "n_params", *CRITERIA, "entropy", "converged")
        rows = [
            {
                "covariance": code,
                "k": k,
                **{name: getattr(fit, name) for name in measures},
                "smallest_class": float(fit.mixture.weights.min() * fit.n),
                "reason": None,
            }
            for (code, k), fit in self.fits.items()
        ]
        return Listing.of_rows(
            rows + [{"covariance": code, "k": k, "reason": why} for (code, k), why in self.rejected.items()]
        )

    def summary(self) -> list[str | Listing]:
        top = self.table[: min(len(self.fits), 5)]
        shown = dict.fromkeys(["covariance", "k", self.criterion, "loglik", "n_params", "smallest_class"])
        candidates = plural(len(self.fits) + len(self.rejected), "candidate")
        rejected = f" ({len(self.rejected)} rejected)" if self.rejected else ""
        return [
            f"Best by {self.criterion.upper()} of {candidates}{rejected}:",
            Listing({name: top[name] for name in shown}),
            *self.best.summary(),
        ]


def select(
    data: Any,
    k: int | Iterable[int] = DEFAULT_KS,
    covariance: str | Iterable[str] = "all",
    criterion: str = "bic",
    *,
    sample_weight: Any = None,
    labels: Any = None,
    constraints: Constraints | None = None,
    prior: Prior | None = None,
    noise: bool = False,
    effort: float = 1,
    tol: float | None = None,
    max_iter: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Any = None,
) -> Selection:
    """Fit every combination of k and family, and choose by a criterion: bic, icl, aic or sabic.

    A candidate that fails or collapses is a row of the table with its reason. The other options are `fit`'s.
    """
    options = Options(
        constraints=constraints,
        prior=prior,
        noise=noise,
        effort=effort,
        tol=tol,
        max_iter=max_iter,
        seed=seed,
        threads=threads,
        progress=progress,
    )
    request = parse_request(k, covariance, criterion, constraints)
    source, classes = open_source(data, options.threads, sample_weight, labels, Classes())
    with reporting(progress) as report:
        return select_source(source, request, options, classes, report)


class Request(NamedTuple):
    ks: list[int]
    covariances: list[str] | None  # None for all
    criterion: str

    def families(self, d: int) -> list[Family]:
        names = self.covariances or [family.code for family in MULTIVARIATE]
        return list(dict.fromkeys(find_family(name, d) for name in names))


def parse_request(k: Any, covariance: Any, criterion: Any, constraints: Constraints | None) -> Request:
    if not isinstance(criterion, str) or criterion.lower() not in CRITERIA:
        raise GaussmixError(f"Unknown criterion {criterion!r}. Use one of {', '.join(CRITERIA)}.")
    if isinstance(k, range) and len(k) > MOST_COMPONENTS:
        raise GaussmixError(f"k has {len(k):,} values, and the limit is {MOST_COMPONENTS:,}. Use a shorter range.")
    ks = sorted({whole_number(each, "k", 1) for each in ([k] if isinstance(k, Integral) or not np.iterable(k) else k)})
    if constraints and constraints.k:
        ks = [size for size in ks if size == constraints.k or k is DEFAULT_KS][:1] and [constraints.k]
    names = list(covariance) if np.iterable(covariance) and not isinstance(covariance, str) else [covariance]
    if not ks or not names:
        raise GaussmixError("There is no candidate. Give at least one family, and a k that suits any constraints.")
    request = Request(ks, None if str(names[0]).lower() == "all" and len(names) == 1 else names, criterion.lower())
    request.families(1)
    return request


def select_source(
    source: Source,
    request: Request,
    options: Options,
    classes: Classes = Classes(),
    report: Report = lambda progress: None,
) -> Selection:
    families = request.families(source.width)
    survey = Survey(source, options, min(request.ks[-1], MOST_COMPONENTS))
    problems: dict[Key, Problem] = {}
    rejected: dict[Key, str] = {}
    for k in request.ks:
        for family in dict.fromkeys(find_family(family.code, survey.d) for family in families):
            try:
                problems[family.code, k] = _feasible(survey, family, k, classes)
            except GaussmixError as error:
                rejected[family.code, k] = str(error)

    judge = _Judge(survey, request.criterion)
    inner_threads = options.threads if len(request.ks) == 1 else 1
    searches = {
        key: Search(problem, survey.sample, [options.seed, key[1], *key[0].encode()], inner_threads, healthy_only=True)
        for key, problem in problems.items()
    }
    rounds = count(1)
    Grid(searches, judge.searched, options.threads).run(
        options.effort, lambda: report(Progress("Searching", next(rounds)))
    )
    rejected |= {key: reason for key, search in searches.items() if (reason := _collapse(survey, search))}
    order = sorted((key for key in searches if key not in rejected), key=lambda key: judge.searched(searches[key]))
    finished = _finish(judge, {key: (problems[key], searches[key]) for key in order}, rejected, report)
    if not finished:
        raise GaussmixError(f"No candidate could be fitted. {next(iter(rejected.values()))}")

    winner = judge.choose(finished)
    problem, outcome, _ = finished[winner]
    outcome = run_on_all_rows(survey, problem, outcome.components, options.stopping(survey.n))
    best = as_fit(survey, problem, outcome, classes, False, edge_note(problem.k, request.ks))
    fits = {winner: best}
    for key, candidate in sorted(finished.items(), key=lambda item: judge.plain(item[1])):
        if key != winner and judge.plain(candidate) < getattr(best, request.criterion) - 1e-6:
            cause = (
                "accidents of components with few rows"
                if judge.guarded(candidate) > judge.guarded(finished[winner])
                else "ties in rounded values"
            )
            rejected[key] = (
                f"Spurious: its {request.criterion.upper()} of {judge.plain(candidate):.2f} comes from fitting {cause}."
            )
        elif key != winner:
            fits[key] = as_fit(survey, candidate.problem, candidate.outcome, classes, False)
    return Selection(best, request.criterion, fits, rejected)


class _Finished(NamedTuple):
    problem: Problem
    outcome: Outcome
    search: Search


class _Judge:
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
        return self.value(search.problem, loglik, scale * outcome.doubt) + (
            1e15 if _collapse(self.survey, search) else 0
        )

    def on_sample(self, search: Search) -> float:
        doubt = search.best.doubt if search.best else 0.0
        return criterion_of(self.criterion, search.score, search.problem.parameter_count, search.sample.n, doubt)

    def plain(self, candidate: _Finished) -> float:
        return self.value(candidate.problem, candidate.outcome.loglik, candidate.outcome.doubt)

    def guarded(self, candidate: _Finished) -> float:
        return self.plain(candidate) + 2 * candidate.outcome.thin_penalty

    def choose(self, finished: dict[Key, _Finished]) -> Key:
        """The exact likelihood decides, among the candidates that do not owe their place to rounded values."""
        coarseness = {key: _coarseness(candidate) for key, candidate in finished.items()}
        blurred = {key: self.searched(finished[key].search) + 2 * _NEAR * (coarseness[key] > 0.4) for key in finished}
        limit = min(blurred.values()) + _NEAR
        eligible = [key for key in finished if coarseness[key] < 0.02 or blurred[key] <= limit]
        return min(eligible, key=lambda key: round(self.guarded(finished[key]), 6))


def _coarseness(candidate: _Finished) -> float:
    """The variance of rounding over the narrowest component's: near 1 for a spike on one value."""
    assert candidate.search.best
    blur = candidate.search.best.blur
    return float(blurred_share(candidate.outcome.components, blur).max()) if blur.any() else 0.0


def _feasible(survey: Survey, family: Family, k: int, classes: Classes) -> Problem:
    problem = survey.problem(family, k)
    if k < classes.count:
        raise GaussmixError(f"The labels name {classes.count} classes.")
    needed = family.rows_needed(k, survey.d)
    if min(survey.n, survey.profile.rows if survey.d > 1 else math.inf) < needed and not problem.prior:
        raise GaussmixError(f"Needs at least {plural(needed, 'row')} for {plural(survey.d, 'column')}.")
    return problem


def _collapse(survey: Survey, search: Search) -> str | None:
    if search.best is None:
        return "Every start ended in a singular covariance."
    outcome = search.best
    smallest = min(outcome.components.weights[: search.problem.k].tolist()) * survey.n
    if smallest < search.problem.least_rows:
        return f"Collapsed: a component rests on {plural(round(smallest, 1), 'row')}."
    if outcome.floored.max() >= 0 and search.problem.k > 1:
        return f"Collapsed: a component has no width in {survey.name(outcome.floored.max())}."
    return None


def _finish(
    judge: _Judge, searched: dict[Key, tuple[Problem, Search]], rejected: dict[Key, str], report: Report
) -> dict[Key, _Finished]:
    """Each candidate on all rows and the exact likelihood. On large data, only the likely winners take steps."""
    survey, finished = judge.survey, dict[Key, _Finished]()
    stopping = survey.options.stopping(survey.n)
    stopping = stopping._replace(
        tol=max(stopping.tol, _TABLE_TOL), max_steps=min(stopping.max_steps, 500), calm=1.0, judged=True
    )
    done = count(1)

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
            finished[key] = _Finished(problem, run_on_all_rows(survey, problem, start, limit), search)
        except GaussmixError as error:
            rejected[key] = str(error)
        report(Progress("Finishing", next(done), len(searched)))

    each(finish, list(dict.fromkeys([*contenders, *searched])), survey.options.threads if survey.whole else 1)
    return {key: finished[key] for key in searched if key in finished}


def edge_note(k: int, asked: list[int]) -> tuple[str, ...]:
    if len(asked) > 1 and (k == asked[-1] or k == asked[0] > 1):
        return (f"The best k, {k}, is at the edge of the range that was tried. Try a wider range.",)
    return ()
