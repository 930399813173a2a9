"""What a run found, for the terminal, the report and JSON alike."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..display import Listing, Summarised
from ..errors import GaussmixError
from ..model.law.separation import Separation
from ..notes import LeftOut, Note
from ..results import CRITERIA, Fit
from ..tables.censoring import Censored
from ..tables.table import listing
from ..verbs.bootstrap import Bootstrap
from ..verbs.cutoffs import Cutoffs, cutoffs_of_each
from ..verbs.many import Fits
from ..verbs.selection import DEFAULT_KS, Selection
from .terminal import in_flags
from .truth import Comparison

CUTOFFS, INTERVALS = "cutoffs.csv", "intervals.csv"
_LINE_WIDTH = 100
Parts = list[str | Listing]


class Findings(NamedTuple):
    sections: dict[str, Parts]
    notes: list[str]
    document: dict[str, Any]
    tables: Mapping[str, Listing] = {}  # for the folder of results, by file name

    @property
    def further_notes(self) -> list[str]:
        """Those that the sections do not hold already."""
        return [note for note in self.notes if note not in self.sections["Data"]]

    def as_text(self) -> str:
        return "\n\n".join(str(_Section(parts)) for parts in self.sections.values())

    def as_json(self) -> str:
        return json.dumps(_plain(self.document | {"notes": self.notes}), allow_nan=False)


class _Section(Summarised):
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def summary(self) -> Parts:
        return self._parts


def of_one(
    result: Fit | Selection,
    columns: Sequence[str],
    comparison: Comparison | None,
    errors: Bootstrap | None,
    reader_notes: Iterable[str],
    certainty: float,
) -> Findings:
    fit = result.best if isinstance(result, Selection) else result
    notes = [*reader_notes, *fit.notes, *(errors.notes if errors else ())]
    sections = {"Data": data_section(columns, notes), "Model": [*map(narrowed, without_notes(result.summary()))]}
    document = fit_document(fit, columns)
    if isinstance(result, Selection):
        document |= {"criterion": result.criterion, "candidates": result.table}
    if comparison:
        sections["Against the known classes"], document["truth"] = comparison.summary(), comparison.document()
    if errors:
        sections["Standard errors"] = without_notes(errors.summary())
        document["bootstrap"] = _bootstrap_document(errors)
    if _has_cutoffs(fit):
        (cuts,) = cutoffs_of_each([errors or fit], certainty)
        sections["Cut-offs"], document["cutoffs"] = without_notes(cuts.summary()), _cutoffs_document(cuts)
    return Findings(sections, distinct(notes), document)


def of_many(
    fits: Fits,
    columns: Sequence[str],
    by_column: bool,
    errors: Sequence[Bootstrap | GaussmixError | None],
    certainty: float,
) -> Findings:
    notes, items = list(fits.notes), []
    for name, fit, error in zip(fits.names, fits, errors, strict=True):
        if isinstance(fit, GaussmixError):
            notes.append(Note(f"{name!r} could not be fitted. ", fit.note))
            items.append({"name": name, "error": in_flags(fit.note)})
        else:
            notes += [Note(f"{name!r}: ", note) for note in fit.notes]
            items.append({"name": name, **fit_document(fit, [name] if by_column else columns)})
        if isinstance(error, GaussmixError):
            notes.append(Note(f"{name!r} has no intervals. ", error.note))
        elif error:
            notes += [Note(f"{name!r}: ", note) for note in error.notes]
            items[-1]["bootstrap"] = _bootstrap_document(error)
    table = Listing({name: fits.table[name] for name in fits.table.columns if name not in ("notes", "error")})
    sections = {"Data": data_section(columns, fits.notes), "Fits": [fits.summary()[0], narrowed(table)]}
    tables = {}
    if booted := {place: error for place, error in enumerate(errors) if isinstance(error, Bootstrap)}:
        tables[INTERVALS] = _stacked(fits.names, booted)
        sections["Standard errors"] = [next(iter(booted.values())).summary()[0], tables[INTERVALS]]
    if places := [place for place, fit in enumerate(fits) if isinstance(fit, Fit) and _has_cutoffs(fit)]:
        models = [booted.get(place, fits[place]) for place in places]
        cuts = dict(zip(places, cutoffs_of_each(models, certainty), strict=True))
        tables[CUTOFFS], fullest = _stacked(fits.names, cuts), max(cuts.values(), key=lambda one: one.level or 0)
        sections["Cut-offs"] = [fullest.title, tables[CUTOFFS], *fullest.explanation]
        for place, one in cuts.items():
            items[place]["cutoffs"] = _cutoffs_document(one)
    return Findings(sections, distinct(notes), {"columns": columns, "fits": items}, tables)


def _stacked(names: Sequence[Any], results: Mapping[int, Bootstrap | Cutoffs]) -> Listing:
    return Listing.of_rows([{"name": names[place]} | row for place, one in results.items() for row in one.table])


def _has_cutoffs(fit: Fit) -> bool:
    """More components than a default search tries describe a density, not classes."""
    return fit.mixture.d == 1 and fit.k <= DEFAULT_KS[-1] and not np.isnan(fit.mixture.thresholds()).all()


def _cutoffs_document(cuts: Cutoffs) -> dict[str, Any]:
    ends = {"lower": cuts.lower and cuts.lower._asdict(), "upper": cuts.upper and cuts.upper._asdict()}
    return {name: getattr(cuts, name) for name in (*Separation._fields, "certainty", "level")} | ends


def _bootstrap_document(errors: Bootstrap) -> dict[str, Any]:
    counts = {name: getattr(errors, name) for name in ("replicates", "failed", "parametric")}
    ends = {end: estimates._asdict() for end, estimates in errors.interval()._asdict().items()}
    return {**counts, "se": errors.se._asdict(), "level": 0.95, **ends}


def fit_document(fit: Fit, columns: Sequence[str]) -> dict[str, Any]:
    mixture = fit.mixture
    measures = ("k", "covariance", "loglik", *CRITERIA, "entropy", "n_params", "converged", "n_iter", "restarts")
    return {
        "n": fit.n,
        "columns": columns,
        **{name: getattr(fit, name) for name in measures},
        **{name: getattr(mixture, name) for name in ("weights", "means", "sds")},
        **{name: getattr(mixture, name) for name in ("distribution", "df", "medians", "rank", "loadings")},
        "transform": mixture.transform and mixture.transform._asdict(),
        # They are k × d × d even if diagonal, so they are built only for JSON.
        "covariances": lambda: None if mixture.rank else mixture.covariances,
        "scales": lambda: None if mixture.rank or mixture.df is None else mixture.scales,
        "recorded_weights": fit.recorded_weights,
        "component_names": mixture.component_names,
        "thresholds": mixture.thresholds() if mixture.d == 1 else None,
        "noise": mixture.noise and mixture.noise.weight,
        "trace": fit.trace,
        "notes": distinct(fit.notes),
    }


def data_section(columns: Sequence[str], notes: Iterable[str]) -> Parts:
    return [
        f"Columns used: {listing(columns, 20)}",
        *distinct(note for note in notes if isinstance(note, LeftOut | Censored)),
    ]


def distinct(notes: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(in_flags, notes)))


def without_notes(parts: Parts) -> Parts:
    return [part for part in parts if not isinstance(part, Note)]


def turned(table: Listing) -> Listing:
    """The table with a column for each row."""
    key, *others = table.columns
    return Listing({key: others} | {f"{row[key]}": [row[name] for name in others] for row in table})


def narrowed(part: str | Listing) -> str | Listing:
    """A table that would wrap is turned on its side, if that helps and its first column names its rows."""
    if isinstance(part, str) or _width(part) <= _LINE_WIDTH or len(part) > len(part.columns):
        return part
    other = turned(part)
    return other if len(other.columns) == len(part) + 1 and _width(other) < _width(part) else part


def _width(table: Listing) -> int:
    return max(map(len, str(table).splitlines()))


def _plain(value: Any) -> Any:
    """JSON's own types, with null for a number that it cannot hold."""
    if callable(value):
        return _plain(value())
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Listing):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
