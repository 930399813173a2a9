"""`profiles`: every model and k, with what journals ask of each."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from numbers import Integral
from typing import Any

import numpy as np

from ...checks import plural, whole_number
from ...display import Listing, Summarised
from ...em.verdict import HEALTHY
from ...errors import GaussmixError
from ...model.prior import Prior
from ...model.structure.table import BY_CODE
from ...notes import Note, Option
from ...results import Fit
from ...search.grid import Key
from ...search.policy import TOL
from ...search.search import Effort, Search, mixed_seed
from ...sources.labels import Classes
from ...sources.source import Source
from ...sources.weighting import WeightKind
from ...tables.table import listing
from ...threads import each
from ..candidates import Request
from ..finishing import as_fit, finish
from ..fit import fit_source
from ..limits import MOST_COMPONENTS, check_memory
from ..options import Options
from ..progress import Progress, Report, reporting
from ..ratio_test import compare_fits, p_text
from ..selection import Selection, edge_note, parse_request
from ..starting import starting_point
from ..survey import Survey
from .assignment import Assignment, Respondents
from .printing import printed

MODELS = {1: "EEI", 2: "VVI", 3: "EEE", 6: "VVV"}  # by tidyLPA's numbers
_NUMBERS = {code: number for number, code in MODELS.items()} | {"E": 1, "V": 2}
_MEASURES = ("loglik", "n_params", "aic", "bic", "sabic", "icl", "entropy")
_FIGURES = (*_MEASURES, "smallest_class", "least_posterior", "replicated", "starts", "blrt_p", "replicates")
_BLANK = {name: None if name in ("n_params", "replicated", "starts", "replicates") else math.nan for name in _FIGURES}
_ENOUGH, _MOST_STARTS = 3, 20  # starts go on until so many have replicated the optimum
_SHORT_SEARCH = Effort(patience=3, budget=math.inf, stops_if_evident=True)
_SAME = 5 * TOL


class _ByModel(dict[Key, Fit]):
    def __missing__(self, key: Any) -> Fit:
        for code, k in self:
            if (_NUMBERS.get(code), k) == key:
                return self[code, k]
        raise KeyError(f"There is no fit {key!r}. Give a model and its k, one of {listing(self, 30)}.")


@dataclass(frozen=True, repr=False, eq=False)
class Profiles(Summarised):
    table: Listing
    """A row for each family and k, in that order."""
    fits: Mapping[Key, Fit]
    """By (covariance, k) or (tidyLPA's number, k), the degenerate ones too."""
    rejected: Mapping[Key, str]
    """Why a model is degenerate, or could not be fitted."""
    notes: tuple[str, ...]

    @property
    def selection(self) -> Selection:
        """The sound models, ranked by BIC."""
        ranked = sorted(self.fits.keys() - self.rejected.keys(), key=lambda key: (round(self.fits[key].bic, 6), key))
        if not ranked:
            raise GaussmixError("No model is sound. ", next(iter(self.rejected.values())))
        return Selection(self.fits[ranked[0]], "bic", {key: self.fits[key] for key in ranked}, self.rejected)

    @property
    def best(self) -> Fit:
        """The sound model with the least BIC."""
        return self.selection.best

    def summary(self) -> list[str | Listing]:
        some = next(iter(self.fits.values()))
        decimals = dict.fromkeys(["aic", "bic", "sabic", "icl"], 1) | {"loglik": 2, "entropy": 3, "posterior": 3}
        decimals |= dict.fromkeys(["params", "smallest", "replicated", "blrt_p"], 0)
        parts: list[str | Listing] = [
            f"Latent profiles of {plural(round(some.n, 1), 'row')} in {plural(some.mixture.d, 'column')}",
            printed(Listing.of_rows([_shown(row) for row in self.table]), decimals),
            "smallest: the rows assigned to the smallest class. posterior: the least mean posterior of a class.",
            "replicated: the independent starts that reached the optimum, of those tried."
            + " blrt_p: k against k - 1." * (not np.isnan(self.table["blrt_p"]).all()),
        ]
        if self.fits.keys() - self.rejected.keys():
            parts.append(f"Least BIC: {title((self.best.covariance, self.best.k))}.")
        return parts + [Note("Note: ", note) for note in self.notes]


def profiles(
    data: Any,
    k: int | Iterable[int] = range(1, 7),
    covariance: str | int | Iterable[str | int] = tuple(MODELS.values()),
    *,
    replicates: int = 99,
    keep_best: bool = False,
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
    prior: Prior | None = None,
    effort: float = 1,
    seed: int = 0,
    threads: int | None = None,
    progress: Any = None,
) -> Profiles:
    """A latent profile analysis: `fit` for each family and k, with the table by which one is chosen.

    Args:
        covariance: families as `fit` takes them, or tidyLPA's model numbers 1, 2, 3 and 6.
        replicates: for each bootstrap test of k against k - 1 profiles; 0 leaves the tests out.
        keep_best: where an independent start ends above `fit`, take its optimum instead.
    """
    options = Options.of(locals())
    request, replicates = parse_models(k, covariance), whole_number(replicates, Option("replicates"), 0)
    source, _ = options.open(data)
    with reporting(progress) as report:
        return _study(source, request, replicates, keep_best, replace(options, progress=None), report)


def parse_models(k: Any, covariance: Any) -> Request:
    given = list(covariance) if np.iterable(covariance) and not isinstance(covariance, str) else [covariance]
    for model in given:
        if isinstance(model, Integral) and model not in MODELS:
            raise GaussmixError(f"There is no model {model}. Of tidyLPA's six, use 1, 2, 3 or 6, as with mclust.")
    return parse_request(k, [MODELS[int(m)] if isinstance(m, Integral) else m for m in given], "bic", None)


def is_degenerate(fit: Fit) -> bool:
    return fit.provenance.regularised or bool((fit.provenance.verdicts != HEALTHY).any())


def title(key: Key) -> str:
    code, k = key
    return f"{model_name(code)} with {plural(k, 'profile')}"


def model_name(code: str) -> str:
    return f"model {_NUMBERS[code]} ({code})" if code in _NUMBERS else code


def _study(
    source: Source, request: Request, replicates: int, keep_best: bool, options: Options, report: Report
) -> Profiles:
    survey = Survey(source, options, min(request.ks[-1], MOST_COMPONENTS))
    check_memory(32.0 * survey.profile.rows * (survey.width + request.ks[-1]), "These rows", "Use a sample of them.")
    respondents = Respondents.of(source)
    keys = [(family.code, k) for family in request.families(survey.d) for k in request.ks]
    nulls = [(code, k - 1) for code, k in keys if replicates and k > 1]
    needed, done = sorted({*keys, *nulls}, key=lambda key: (-key[1], key[0])), count(1)  # the slowest first
    rows = {key: {"model": _NUMBERS.get(key[0]), "covariance": key[0], "k": key[1], **_BLANK} for key in keys}
    fits, rejected, beaten = dict[Key, Fit](), dict[Key, str](), dict[Key, float]()

    def fit_one(key: Key) -> None:
        try:
            fit = fit_source(source, key[1], key[0], options, None, Classes(), lambda progress: None)
            if fit.mixture.rank:
                raise GaussmixError("A profile has a full or a diagonal covariance, and more rows than columns.")
        except GaussmixError as error:
            rejected[key] = error.note
        else:
            if is_degenerate(fit):
                rejected[key] = _flaw(fit, survey)
            elif key in rows:
                gains, better = _restarted(survey, fit)
                if better and keep_best:
                    fit, gains = better, gains - gains.max()
                elif better:
                    beaten[key] = better.loglik
                rows[key] |= {"replicated": int((np.abs(gains) < _SAME).sum()), "starts": len(gains)}
            fits[key] = fit
            if key in rows:
                rows[key] |= _measures(fit, respondents)
        report(Progress("Fitting", next(done), len(needed)))

    threads = survey.threads if survey.whole else 1  # a large fit uses them all by itself
    each(fit_one, needed, threads)
    if not fits.keys() & rows.keys():
        raise GaussmixError("No model could be fitted. ", rejected[keys[0]])
    tested = [(code, k) for code, k in nulls if not rejected.keys() & {(code, k), (code, k + 1)}]
    done = count(1)

    def test_one(null: Key) -> None:
        key = null[0], null[1] + 1
        rows[key]["blrt_p"], rows[key]["replicates"] = compare_fits(survey, fits[null], fits[key], replicates)
        report(Progress("Ratio tests", next(done), len(tested)))

    each(test_one, sorted(tested, key=lambda key: -key[1]), threads)
    for key, row in rows.items():
        row["status"] = "failed" if key not in fits else "degenerate" if key in rejected else "sound"
    study = Profiles(
        Listing.of_rows(list(rows.values())),
        _ByModel({key: fits[key] for key in keys if key in fits}),
        {key: rejected[key] for key in keys if key in rejected},
        (),
    )
    return replace(
        study, notes=(*survey.notes, *_remarks(study, {key: beaten[key] for key in keys if key in beaten}, request))
    )


def _flaw(fit: Fit, survey: Survey) -> str:
    if (thin := fit.provenance.verdicts < HEALTHY).any():
        return f"Too few rows support component {thin.argmax()}."
    return Note(*[part for note in fit.provenance.notes if note not in survey.notes for part in (" ", note)][1:])


def _measures(fit: Fit, respondents: Respondents) -> dict[str, Any]:
    quality = Assignment(fit.mixture, respondents).classification()
    return {name: getattr(fit, name) for name in _MEASURES} | {
        "smallest_class": quality.counts.min().item(),
        "least_posterior": float(np.nan_to_num(quality.mean_posteriors.diagonal()).min()),
    }


def _restarted(survey: Survey, fit: Fit) -> tuple[np.ndarray, Fit | None]:
    """How far above the fit each of some independent starts ends, after a short search, and the best fit above it."""
    problem, options = survey.problem(BY_CODE[fit.covariance], fit.k), survey.options
    own = Search(problem, survey.sample, 0)
    own.follow([starting_point(survey, problem, fit.mixture)])
    gains, best = list[float](), own
    while len(gains) < _MOST_STARTS * options.effort and sum(abs(gain) < _SAME for gain in gains) < _ENOUGH:
        search = Search(problem, survey.sample, mixed_seed(options.seed, 1 + len(gains)))
        search.explore(_SHORT_SEARCH)
        if search.score > -math.inf:  # a search that finds its optimum evident leaves it unfinished
            search.follow([search.best.components])
        gains.append(search.score - own.score)
        best = search if search.score > best.score else best
    if best.score - own.score < _SAME:
        return np.array(gains), None
    other = as_fit(survey, problem, finish(survey, problem, best.best, options.stopping_for(problem)), Classes(), False)
    return np.array(gains), other if other.trace[-1] > fit.trace[-1] and not is_degenerate(other) else None


def _remarks(study: Profiles, beaten: Mapping[Key, float], request: Request) -> list[str]:
    sound = [key for key in study.fits if key not in study.rejected]
    notes: list[str] = []
    for kind, keys in [
        ("degenerate, and not ranked or tested", [key for key in study.rejected if key in study.fits]),
        ("impossible to fit", [key for key in study.rejected if key not in study.fits]),
    ]:
        if keys:
            subject = f"{plural(len(keys), 'model')} {'is' if len(keys) == 1 else 'are'} {kind}. "
            notes.append(Note(subject, f"In {title(keys[0])}: ", study.rejected[keys[0]]))
    if beaten:
        each_one = "; ".join(f"{title(key)} (log-likelihood {loglik:.2f})" for key, loglik in beaten.items())
        found = f"An independent start found a better optimum for {each_one}. To take it, use "
        notes.append(Note(found, Option("keep_best", True), "."))
    if stopped := [key for key in sound if not study.fits[key].converged]:
        notes.append(f"The fit had not converged for {'; '.join(map(title, stopped))}.")
    return [*notes, *(edge_note(study.best.k, request.ks) if sound else ())]


def _shown(row: Mapping[str, Any]) -> dict[str, Any]:
    """A degenerate model's figures come from its regulariser, so they would invite a false comparison."""
    shown = {"model": row["model"], "covariance": row["covariance"], "k": row["k"]}
    if row["status"] != "sound":
        return shown | {"loglik": row["status"]}
    shown |= {name.removeprefix("n_"): row[name] for name in _MEASURES}
    shown |= {"smallest": row["smallest_class"], "posterior": row["least_posterior"]}
    shown |= {"replicated": f"{row['replicated']}/{row['starts']}"}
    return shown | ({} if math.isnan(row["blrt_p"]) else {"blrt_p": p_text(row["blrt_p"], row["replicates"])})
