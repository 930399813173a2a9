"""Choosing the columns that are measurements."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from ..errors import GaussmixError
from ..notes import LeftOut, Note
from .batches import SAMPLE_ROWS, STATISTIC_ROWS, OpenFile, ReadOptions, option
from .censoring import LIMIT, lacks_limit, mentions_limit
from .marks import Marks
from .numerals import MISSING, Notation
from .table import in_order, listing, placeholder, positions, unnamed

# These match a name that has been split into lower-case words.
_ID = re.compile(
    r"(.* )?(id|uid|zip|postcode)|id .*|(obj|object|row|sample|subject|patient|user)id|index|idx|row|"
    r"rownames?|no|nr|#|unnamed \d+|index level \d+|.*(编号|序号|編號|序號|学号|番号|번호)|№|"
    r"(row|sample|subject|patient|case|record|serial|specimen|obs|observation) (number|num|no|nr|index|code)"
)
_CLASS = re.compile(
    r"(.* )?(label|class|cluster|target|group|category|species|type|truth|diagnosis)s?( id)?|类别|标签|分类"
)
_DATE = re.compile(r"(.* )?(date|datetime|timestamp)|日期")
_ROW_NUMBERS, _LIMITS = "row numbers", "limits with no exact value"


class Plan(NamedTuple):
    """Which columns of a file to use, and how each writes its numbers."""

    used: list[str]
    marks: Marks
    notes: tuple[str, ...]


def make_plan(frames: Iterable[pl.DataFrame], file: OpenFile, options: ReadOptions) -> Plan:
    samples, named = _samples(frames, options), file.named
    names = list(samples)
    keep = {names[j] for j in positions(names, sorted(set(options.keep)))}
    marks = Marks(samples, options.notation)
    free = {name: cells for name, cells in samples.items() if name not in keep}

    if options.columns is None or in_order(names, options.columns) or _have_moved(free, named, marks, options):
        left_out = _leave_out(free, named, marks)
        if free.keys() - left_out.keys() - set(file.dichotomies):
            left_out |= {name: "two labelled categories" for name in file.dichotomies if name in free}
        used = [name for name in free if name not in left_out]
        notes = _left_out_notes(left_out)
        if options.columns and len(options.columns) != len(used):
            positions(names, options.columns)
    else:
        used, notes = [names[j] for j in positions(names, options.columns)], []
        if both := [name for name in used if name in keep]:
            raise GaussmixError(f"Column {listing(both)} has another use. Take it out of ", option("columns"), ".")
    if not used:
        raise GaussmixError("The file has no column of measurements.", *(Note(" ", note) for note in notes))
    notes += [note for name in used for note in marks.confirm(name)]
    if units := [f"{name!r} in {unit}" for name in used if (unit := marks.notation(name).unit)]:
        notes.append(f"Read the numbers without their units: {', '.join(units[:20])}.")
    return Plan(used, marks, tuple(notes))


def _have_moved(samples: dict[str, pl.Series], named: bool, marks: Marks, options: ReadOptions) -> bool:
    """Whether a model's column_1 and so on stand for other columns of this file, as when it starts with names."""
    if not (options.of_model and options.columns and unnamed(options.columns)):
        return False
    left_out = _leave_out(samples, named, marks)
    odd = [name for name in options.columns if name in left_out]
    if not odd or len(samples) - len(left_out) != len(options.columns):
        return False
    if marks.notation(odd[0]).floats(samples[odd[0]])[0].count():
        unclear = f"The model has {odd[0]!r}, which in this file holds {left_out[odd[0]]}. Name the columns with "
        raise GaussmixError(unclear, option("columns"), ".")
    return True


def _samples(frames: Iterable[pl.DataFrame], options: ReadOptions) -> dict[str, pl.Series]:
    """The first rows of each column, or for a column that starts empty or censored, its first exact values."""
    samples: dict[str, pl.Series] = {}
    empty: list[str] = []
    limits: dict[str, pl.Series] = {}
    for frame in frames:
        if not samples:
            samples = frame.head(SAMPLE_ROWS).to_dict()
            empty = [name for name, cells in samples.items() if _starts_empty(cells, options.notation)]
        for name in empty:
            present = _present(frame[name], options.notation)
            samples[name] = (exact := _unsigned(present)).head(SAMPLE_ROWS)
            if len(exact) < len(present):
                limits[name] = present.filter(_signed(present)).head(SAMPLE_ROWS)
        empty = [name for name in empty if samples[name].is_empty()]
        if samples and not empty:
            break
    if not samples:
        raise GaussmixError(
            "The file has no rows of data. Check that it is complete, and that its values run down columns."
        )
    return samples | {name: pl.concat([samples[name], cells]) for name, cells in limits.items()}


def _starts_empty(cells: pl.Series, notation: Notation) -> bool:
    first = cells[0]
    blank = first is None or notation.is_missing(str(first)) or mentions_limit(str(first))
    return bool(blank) and _unsigned(_present(cells, notation)).is_empty()


def _signed(cells: pl.Series) -> pl.Series:
    return cells.str.contains(LIMIT.pattern)


def _unsigned(cells: pl.Series) -> pl.Series:
    return cells.filter(~_signed(cells)) if cells.dtype == pl.String else cells


def _present(cells: pl.Series, notation: Notation) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.drop_nulls().drop_nans()
    text = cells.str.strip_chars()
    return cells.filter(~(text.str.contains(MISSING.pattern) | text.is_in(notation.na)))


def _leave_out(samples: dict[str, pl.Series], named: bool, marks: Marks) -> dict[str, str]:
    """The columns that are not measurements, each with the reason."""
    left_out = {}
    for name, cells in samples.items():
        if cells.dtype.is_numeric() or cells.dtype == pl.String:
            # A lone column is the data whatever it looks like, and so is every column of an array.
            guess = len(samples) > 1 and (named or cells.dtype == pl.String)
            reason = _content(cells, marks.notation(name), guess, named)
        else:
            reason = "dates or times" if cells.dtype.is_temporal() else f"{cells.dtype.base_type()} values"
        if reason:
            left_out[name] = reason
    if len(left_out) == len(samples):
        last_resort = _LIMITS if _LIMITS in left_out.values() else _ROW_NUMBERS
        return {name: reason for name, reason in left_out.items() if reason != last_resort}
    return left_out


def _content(cells: pl.Series, notation: Notation, guess: bool, named: bool) -> str | None:
    """What a column holds, if not measurements."""
    floats, sides, odd = notation.measurements(cells)
    unread = [cell for cell in odd if not notation.is_missing(cell)]
    values = floats.to_numpy() if sides is None else floats.to_numpy()[sides == 0]
    values = values[~np.isnan(values)]
    words = [cell for cell in unread if not lacks_limit(cell)] if len(values) else unread
    if len(np.unique(values)) > len(words):  # then these are results too, and the error will ask for their limits
        words = [cell for cell in words if not mentions_limit(cell)]
    # Beside bands such as 2-5 and 6-10, <1 is another band. Beside various numbers it is another number.
    censored = np.count_nonzero(sides) if sides is not None and len(np.unique(values)) > len(words) else 0
    if words and (not len(values) or cells.is_in(words).sum() > len(values) + censored):
        example = unread[0] if len(unread[0]) <= 24 else f"{unread[0][:20]}..."
        is_date = re.match(r"\s*(\d+([-/.])\d+\2\d+|\d+:\d\d)", unread[0])
        return f"{'dates or times' if is_date else 'text'} such as {example!r}"
    if cells.is_empty():
        return "no values"
    if sides is not None:
        return None if len(values) else _LIMITS
    if not guess or not len(values) or (values != np.round(values)).any():
        return None

    title = " ".join(re.findall(r"[^\W_]+|[#№]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cells.name))).lower()
    distinct = len(np.unique(values))
    all_distinct = distinct == len(values) >= len(cells) - STATISTIC_ROWS  # those have no id
    if _CLASS.fullmatch(title) and distinct <= max(10, len(values) / 5):
        return "class labels"
    if _ID.fullmatch(title) or (named and all_distinct and cells.name == placeholder(0)):
        return "ids"
    if _DATE.fullmatch(title):
        return "dates or times"
    if len(cells) >= 10 and all_distinct and values[0] in (0, 1) and (np.diff(values) == 1).all():
        return _ROW_NUMBERS
    if all_distinct and cells.dtype == pl.String and cells.str.contains(r"^\s*00\d+\s*$").any():
        return "ids"
    return None


def _left_out_notes(left_out: dict[str, str]) -> list[str]:
    if not left_out:
        return []
    shown = [f"{name!r} ({reason})" for name, reason in list(left_out.items())[:20]]
    rest = f" and {len(left_out) - len(shown)} more" if len(left_out) > len(shown) else ""
    return [LeftOut(f"Left out {', '.join(shown)}{rest}. Use ", option("columns"), " to choose the columns yourself.")]
