"""Searching and finishing the candidates of a selection, for one distribution and one transform."""

from dataclasses import replace
from functools import partial
from itertools import count
from typing import NamedTuple

from ..em.problem import Problem
from ..errors import GaussmixError
from ..model.structure.table import LOW_RANK, MULTIVARIATE, Family, find_family
from ..notes import Option
from ..search.factors import new_search
from ..search.grid import SHARE, Grid, Key
from ..search.sample import WIDE
from ..search.search import Search, mixed_seed
from ..sources.labels import Classes
from ..threads import each
from .finishing import Solved
from .judging import Finished, cost_of, expected_cost, feasible, finish_all
from .options import Options
from .powers import with_best_powers
from .progress import Progress, Report
from .survey import Survey

_MOST_DENSE = 100  # columns, beyond which a matrix with more entries than there are rows is not worth its time
_RIVALS = 3  # numbers of components whose best candidates get powers of their own, or a deeper low-rank search
Candidates = tuple[dict[Key, Finished], dict[Key, str]]  # and why the others were rejected


class Request(NamedTuple):
    ks: list[int]
    covariances: list[str] | None  # None for all
    criterion: str

    def classes(self, options: Options) -> Classes:
        return Classes(fewest=self.ks[0], listed=bool(options.constraints and options.constraints.k))

    def families(self, d: int, rank: int | None = None) -> list[Family]:
        names = self.covariances or [family.code for family in (*MULTIVARIATE, *[LOW_RANK] * bool(d >= WIDE or rank))]
        return list(dict.fromkeys(find_family(name, d) for name in names))


def candidates(survey: Survey, request: Request, classes: Classes, report: Report) -> Candidates:
    finished, rejected = _on_one_scale(survey, request, classes, report)
    if survey.powers and finished:
        _estimate_powers(finished, request.criterion, searching=True)
        leader = min(finished.values(), key=lambda found: found.cost).survey
        again = Survey(leader.given_source, replace(leader.options, transform=leader.columns.transform), request.ks[-1])
        for key, found in _on_one_scale(again, request, classes, report)[0].items():
            finished[key] = min(finished.get(key, found), found, key=lambda found: found.cost)
            rejected.pop(key, None)
        _estimate_powers(finished, request.criterion, searching=False)
    return finished, rejected


def _estimate_powers(finished: dict[Key, Finished], name: str, searching: bool) -> None:
    """For the leaders. The others are judged at powers that suit a leader, or the single columns."""
    leaders: dict[int, Key] = {}
    for key in sorted(finished, key=lambda key: finished[key].cost):
        leaders.setdefault(key[1], key)
    for key in list(leaders.values())[:_RIVALS]:
        survey, problem, outcome = with_best_powers(Solved(*finished[key][:3]), searching)
        cost = cost_of(name, problem, survey.n, outcome.merit + survey.log_jacobian, outcome.map_entropy)
        finished[key] = min(finished[key], Finished(survey, problem, outcome, cost), key=lambda found: found.cost)


def _on_one_scale(survey: Survey, request: Request, classes: Classes, report: Report) -> Candidates:
    options, (problems, rejected) = survey.options, _problems(survey, request, classes)
    rounds, inner_threads = count(1), options.threads if len(request.ks) == 1 else 1
    cost = partial(expected_cost, request.criterion, survey.n)

    def open_search(key: Key) -> Search:
        return new_search(
            problems[key], survey.sample, mixed_seed(options.seed, key[1], *key[0].encode()), inner_threads
        )

    def report_round() -> None:
        report(Progress("Searching", next(rounds)))

    low_rank = [key for key in problems if key[0] == LOW_RANK.code]  # they can start no other family
    searches = {key: open_search(key) for key in problems if key not in low_rank}
    Grid(dict(searches), cost, survey.threads).run(options.effort, report_round)
    searches |= zip(low_rank, each(open_search, low_rank, survey.threads), strict=True)
    ranked = sorted(searches, key=lambda key: cost(searches[key])) if low_rank else []
    leaders = [searches[key] for key in ranked[:_RIVALS] if key in low_rank]
    each(lambda search: search.explore(search.plan(options.effort, SHARE), report_round), leaders, survey.threads)
    searched = {key: (problems[key]._replace(family=searches[key].problem.family), searches[key]) for key in problems}
    return finish_all(survey, request.criterion, searched, rejected, report), rejected


def _problems(survey: Survey, request: Request, classes: Classes) -> tuple[dict[Key, Problem], dict[Key, str]]:
    problems, rejected, d = dict[Key, Problem](), dict[Key, str](), survey.d
    families = dict.fromkeys(find_family(each.code, d) for each in request.families(survey.width, survey.options.rank))
    out_of_reach = request.covariances is None and d > _MOST_DENSE and d * (d + 1) / 2 > survey.n
    for k in request.ks:
        for family in families:
            try:
                if out_of_reach and not family.diagonal:
                    named = Option("covariance", family.code)
                    raise GaussmixError(
                        "A covariance has more entries than there are rows. To try it, give ", named, "."
                    )
                problems[family.code, k] = feasible(survey, family, k, classes)
            except GaussmixError as error:
                rejected[family.code, k] = error.note
    return problems, rejected
