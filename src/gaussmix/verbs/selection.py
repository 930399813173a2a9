"""`select`: the number of components and the family."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ..checks import plural, whole_number
from ..display import Listing, Summarised
from ..errors import GaussmixError
from ..model.columns.transform import kind_named
from ..model.constraints import Constraints
from ..model.prior import Prior
from ..model.structure.table import LOW_RANK
from ..notes import Note
from ..results import CRITERIA, Fit
from ..sources.labels import Classes
from ..sources.source import Source
from ..sources.weighting import WeightKind
from .candidates import Request, candidates
from .finishing import as_fit, finish
from .judging import Finished
from .limits import MOST_COMPONENTS
from .options import Options
from .progress import Report, reporting
from .remarks import flaws
from .survey import Survey

DEFAULT_KS = range(1, 10)
Name = tuple[Any, ...]
_NAMES = ("covariance", "k", "distribution", "transform")


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Summarised):
    best: Fit
    criterion: str
    fits: Mapping[Name, Fit]
    """The usable candidates, by (covariance, k), best first. Where distributions or transforms are compared, by
    (covariance, k, distribution, transform)."""
    rejected: Mapping[Name, str]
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
                **dict(zip(_NAMES, key, strict=False)),
                **{name: getattr(fit, name) for name in measures},
                "smallest_class": float(fit.recorded_weights.min() * fit.n),
                "reason": None,
            }
            for key, fit in self.fits.items()
        ]
        return Listing.of_rows(
            rows + [dict(zip(_NAMES, key, strict=False), reason=why) for key, why in self.rejected.items()]
        )

    def summary(self) -> list[str | Listing]:
        top = self.table[: min(len(self.fits), 5)]
        shown = dict.fromkeys(
            [*_NAMES[: len(next(iter(self.fits)))], self.criterion, "loglik", "n_params", "smallest_class"]
        )
        tried = plural(len(self.fits) + len(self.rejected), "candidate")
        rejected = f" ({len(self.rejected)} rejected)" if self.rejected else ""
        return [
            f"Best by {self.criterion.upper()} of {tried}{rejected}:",
            Listing({name: top[name] for name in shown}),
            *self.best.summary(),
        ]


def select(
    data: Any,
    k: int | Iterable[int] = DEFAULT_KS,
    covariance: str | Iterable[str] = "all",
    criterion: str = "bic",
    *,
    distribution: str | list[str] = "normal",
    df: float | str | None = None,
    transform: Any = None,
    rank: int | None = None,
    errors: Any = None,
    truncation: Any = None,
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

    A candidate that fails or collapses is a row of the table with its reason. The other options are `fit`'s;
    lists of distributions and of transforms are compared too.
    """
    options = Options.of(locals())
    request = parse_request(k, covariance, criterion, constraints)
    options.check_rank(request.covariances or ["all"])
    source, classes = options.open(data, request.classes(options))
    with reporting(progress) as report:
        return select_source(source, request, options, classes, report)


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
    finished, rejected = _all_candidates(source, request, options, classes, report)
    if not finished:
        raise GaussmixError("No candidate could be fitted. ", next(iter(rejected.values())))

    name, winner = request.criterion, min(finished, key=lambda key: round(finished[key].cost, 6))
    survey, problem, outcome, _ = finished.pop(winner)
    outcome = finish(survey, problem, outcome, options.stopping_for(problem))
    best = as_fit(survey, problem, outcome, classes, False, edge_note(problem.k, request.ks))
    fits = {}
    for key, (survey, problem, outcome, _) in finished.items():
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


def _all_candidates(
    source: Source, request: Request, options: Options, classes: Classes, report: Report
) -> tuple[dict[Name, Finished], dict[Name, str]]:
    finished, rejected, families = dict[Name, Finished](), dict[Name, str](), request.families(source.width)
    for variant in options.variants():
        label = ("t" if variant.tails else "normal", _label(variant.transform)) if options.compares else ()
        try:
            survey = Survey(source, variant, min(request.ks[-1], MOST_COMPONENTS), relations=families != [LOW_RANK])
            found, failed = candidates(survey, request, classes, report)
        except GaussmixError as error:
            if not options.compares:
                raise
            found, failed = {}, {(family.code, k): error.note for k in request.ks for family in families}
        finished |= {key + label: value for key, value in found.items()}
        rejected |= {key + label: value for key, value in failed.items()}
    fewest = min((found.survey.d for found in finished.values()), default=0)
    unfair = {key: "It hides a relation among the columns." for key in finished if finished[key].survey.d > fewest}
    return {key: found for key, found in finished.items() if key not in unfair}, rejected | unfair


def _label(transform: Any) -> str | None:
    if isinstance(transform, Mapping):
        return ", ".join(f"{column}={kind_named(name)}" for column, name in transform.items())
    return kind_named(transform) if isinstance(transform, str | None) else ", ".join(map(str, transform.names))


def edge_note(k: int, asked: list[int]) -> tuple[str, ...]:
    if len(asked) > 1 and (k == asked[-1] or k == asked[0] > 1):
        return (f"The best k, {k}, is at the edge of the range that was tried. Try a wider range.",)
    return ()
