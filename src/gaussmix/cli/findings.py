"""What a run found, for the terminal, the report and JSON alike."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..display import Listing, Summarised
from ..errors import GaussmixError
from ..notes import LeftOut, Note
from ..results import CRITERIA, Fit
from ..tables.table import listing
from ..verbs.bootstrap import Bootstrap
from ..verbs.many import Fits
from ..verbs.selection import Selection
from .terminal import in_flags
from .truth import Comparison

_LINE_WIDTH = 100
Parts = list[str | Listing]


class Findings(NamedTuple):
    sections: dict[str, Parts]
    notes: list[str]
    document: dict[str, Any]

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
        sections["Standard errors"], bounds = without_notes(errors.summary()), errors.interval()
        counts = {name: getattr(errors, name) for name in ("replicates", "failed", "parametric")}
        document["bootstrap"] = {**counts, "se": errors.se._asdict(), "level": 0.95}
        document["bootstrap"] |= {end: estimates._asdict() for end, estimates in bounds._asdict().items()}
    return Findings(sections, distinct(notes), document)


def of_many(fits: Fits, columns: Sequence[str], by_column: bool) -> Findings:
    notes, items = list(fits.notes), []
    for name, fit in zip(fits.names, fits, strict=True):
        if isinstance(fit, GaussmixError):
            notes.append(Note(f"{name!r} could not be fitted. ", fit.note))
            items.append({"name": name, "error": in_flags(fit.note)})
        else:
            notes += [Note(f"{name!r}: ", note) for note in fit.notes]
            items.append({"name": name, **fit_document(fit, [name] if by_column else columns)})
    table = Listing({name: fits.table[name] for name in fits.table.columns if name not in ("notes", "error")})
    sections = {"Data": data_section(columns, fits.notes), "Fits": [fits.summary()[0], narrowed(table)]}
    return Findings(sections, distinct(notes), {"columns": columns, "fits": items})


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
        "component_names": mixture.component_names,
        "thresholds": mixture.thresholds() if mixture.d == 1 else None,
        "noise": mixture.noise and mixture.noise.weight,
        "trace": fit.trace,
        "notes": distinct(fit.notes),
    }


def data_section(columns: Sequence[str], notes: Iterable[str]) -> Parts:
    return [f"Columns used: {listing(columns, 20)}", *distinct(note for note in notes if isinstance(note, LeftOut))]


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
