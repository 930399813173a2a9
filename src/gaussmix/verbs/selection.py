"""`select`: the number of components and the family."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..checks import plural, whole_number
from ..display import Listing, Summarised
from ..em.problem import Problem
from ..errors import GaussmixError
from ..model.constraints import Constraints
from ..model.prior import Prior
from ..model.structure.table import MULTIVARIATE, Family, find_family
from ..notes import Note
from ..results import CRITERIA, Fit
from ..search.grid import Grid, Key
from ..search.search import Search, mixed_seed
from ..sources.labels import Classes
from ..sources.source import Source
from ..sources.weighting import WeightKind
from .finishing import as_fit, finish
from .judging import expected_cost, feasible, finish_all
from .limits import MOST_COMPONENTS
from .options import Options
from .progress import Progress, Report, reporting
from .remarks import flaws
from .survey import Survey

DEFAULT_KS = range(1, 10)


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
    weight_kind: WeightKind | None = None,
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
    options = Options.of(locals())
    request = parse_request(k, covariance, criterion, constraints)
    source, classes = options.open(data, request.classes(options))
    with reporting(progress) as report:
        return select_source(source, request, options, classes, report)


class Request(NamedTuple):
    ks: list[int]
    covariances: list[str] | None  # None for all
    criterion: str

    def classes(self, options: Options) -> Classes:
        return Classes(fewest=self.ks[0], listed=bool(options.constraints and options.constraints.k))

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
        ks = [constraints.k] if constraints.k in ks or k is DEFAULT_KS else []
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
                problems[family.code, k] = feasible(survey, family, k, classes)
            except GaussmixError as error:
                rejected[family.code, k] = error.note

    name, rounds, inner_threads = request.criterion, count(1), options.threads if len(request.ks) == 1 else 1
    searches = {
        (code, k): Search(problem, survey.sample, mixed_seed(options.seed, k, *code.encode()), inner_threads)
        for (code, k), problem in problems.items()
    }
    grid = Grid(searches, partial(expected_cost, name, survey.n), survey.threads)
    grid.run(options.effort, lambda: report(Progress("Searching", next(rounds))))
    finished = finish_all(survey, name, {key: (problems[key], searches[key]) for key in searches}, rejected, report)
    if not finished:
        raise GaussmixError("No candidate could be fitted. ", next(iter(rejected.values())))

    winner = min(finished, key=lambda key: round(finished[key].cost, 6))
    problem, outcome, _ = finished.pop(winner)
    outcome = finish(survey, problem, outcome, options.stopping(survey.n))
    best = as_fit(survey, problem, outcome, classes, False, edge_note(problem.k, request.ks))
    fits = {}
    for key, (problem, outcome, _) in finished.items():
        fit = as_fit(survey, problem, outcome, classes, False)
        if (found := flaws(survey, outcome)) or outcome.regularised:
            rejected[key] = Note("Collapsed. ", *found[:1])
        elif (value := getattr(fit, name)) < getattr(best, name) - 1e-6:
            rejected[key] = (
                f"Spurious: its {name.upper()} of {value:.2f} comes from ties, or from the accidents of few rows."
            )
        else:
            fits[key] = fit
    return Selection(
        best, name, {winner: best} | dict(sorted(fits.items(), key=lambda item: getattr(item[1], name))), rejected
    )


def edge_note(k: int, asked: list[int]) -> tuple[str, ...]:
    if len(asked) > 1 and (k == asked[-1] or k == asked[0] > 1):
        return (f"The best k, {k}, is at the edge of the range that was tried. Try a wider range.",)
    return ()
