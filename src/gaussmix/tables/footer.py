"""Leaving out the summary rows and remarks that end a table, which their words or their arithmetic give away."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from ..notes import LeftOut, Note
from .batches import FOOTER_ROWS, SAMPLE_ROWS, STATISTIC_ROWS, FileBatch, option
from .censoring import SIGN, respelt
from .numerals import MISSING
from .table import listing

_CENTRAL = (
    r"(sub)?total[es]?|totaal|sums?|summary|summe|somme|suma|Σ|gesamt|means?|averages?|avg|median|overall|deviation|"
    r"std|stdev|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia|gemiddelde|итого|всего|среднее|合[计計]|[总總][计計和]|"
    r"平均[值値]?|均值|标准差|합계|평균"
)
# These are also names, states and filling words, so one alone marks no summary.
_OTHER = (
    r"s\.?d|s\.?e\.?m?|st|dev|err(or)?|standard|var(iance)?|cv|min(imum)?|max(imum)?|range|iqr|q[13]|mode|count|n|"
    r"all|grand|column|values?|samples|of|and|ci|最[大小]值"
)
_LABEL = re.compile(rf"\W*(({_CENTRAL}|{_OTHER}|\d+%)\b[^\w(]*)+(\(.*\)\W*)?", re.IGNORECASE)
_CENTRE = re.compile(rf"\b({_CENTRAL})\b", re.IGNORECASE)
_NUMERIC = re.compile(rf"(\s*{SIGN}\s*)?\W{{0,3}}\d")
_LABEL_COLUMNS = 40  # the first, in which to look for one
_COINCIDENCE = 1e-4  # the greatest chance that data are taken for their own mean or standard deviation
_KEEP = Note(" To keep summary rows, use ", option("na", []), ".")


def without_footer(batches: Iterable[FileBatch], keep_summaries: bool, notes: list[str]) -> Iterator[FileBatch]:
    """The batches, less the remarks and the rows under a label such as Total that end them."""

    def footer(ending: list[FileBatch], first: FileBatch, length: int) -> int:
        ending = _last(ending, min(FOOTER_ROWS, length // 2) + 1)
        rows = [row for batch in ending for row in batch.frame[:, :_LABEL_COLUMNS].rows()]
        numbers = [number for batch in ending for number in batch.rows]
        labels = [None if keep_summaries else _label(row) for row in rows]
        known = [bool(label) or _is_remark(row) for row, label in zip(rows, labels, strict=True)]
        above = first.frame[: min(length - len(rows), SAMPLE_ROWS), :_LABEL_COLUMNS]
        for i, label in enumerate(labels[1:], 1):
            if label is None:
                apart = numbers[i] > numbers[i - 1] + 1 or any(numbers[i] in batch.flaws for batch in ending)
                starts = all(known[i:]) and (apart or _is_out_of_place(rows[i], rows[i - 1]))
                starts = starts and bool(labels[-1] or _is_remark(ending[-1].frame.row(-1)))  # in every column
            elif labels.count(label) > 1 or _occurs(label, above):
                starts = False
                if _CENTRE.search(label) and label not in labels[:i]:
                    notes.append(f"Rows marked {label!r} were read as data, since they do not only end the table.")
            else:  # a footer may have statistics that are not listed here
                named = _CENTRE.search(label) or len(set(filter(None, labels[i:]))) > 1
                starts = bool(named) and 2 * sum(known[i:]) >= len(known[i:])
            if starts:
                marks = listing((cell[:40] for row in rows[i:] for cell in _cells(row)[:1]), 4)
                left_out = f"Left out the rows from {numbers[i]} on, which are not data: {marks}."
                notes.append(LeftOut(left_out, _KEEP if any(labels[i:]) else ""))
                return len(rows) - i
        return 0

    return _trimmed(batches, footer)


def without_statistics(batches: Iterable[FileBatch], notes: list[str]) -> Iterator[FileBatch]:
    """The batches, less last rows that hold the sums, means or standard deviations of the exact values above."""
    parts = []

    def tallied(batch: FileBatch) -> FileBatch:
        parts.append(_moments(batch.exact))
        return batch

    def footer(ending: list[FileBatch], first: FileBatch, length: int) -> int:
        ending = _last(ending, min(STATISTIC_ROWS, length // 2))
        rows = [(number, row) for batch in ending for number, row in zip(batch.rows, batch.exact, strict=True)]
        for i, (number, _) in enumerate(rows):
            last = np.array([row for _, row in rows[i:]])
            with np.errstate(all="ignore"):
                chance = _coincidence(last, *(sum(parts) - _moments(last)))
            if chance < _COINCIDENCE:
                left_out = f"Left out the rows from {number} on, which are statistics of those above."
                notes.append(LeftOut(left_out, _KEEP))
                return len(last)
        return 0

    return _trimmed(map(tallied, batches), footer)


def is_total(row: Sequence[Any]) -> bool:
    return bool(_CENTRE.search(_label(row) or ""))


def _trimmed(
    batches: Iterable[FileBatch], footer: Callable[[list[FileBatch], FileBatch, int], int]
) -> Iterator[FileBatch]:
    """The batches without as many rows as `footer` says, given the last batches, the first, and the count of rows."""
    held, first, length = list[FileBatch](), None, 0
    for batch in batches:
        if batch.rows:
            held, first, length = [*held, batch], first or batch, length + len(batch.rows)
        while sum(len(later.rows) for later in held[1:]) > FOOTER_ROWS:
            yield held.pop(0)
    kept = sum(len(batch.rows) for batch in held) - (footer(held, first, length) if first else 0)
    for batch in held:
        if kept > 0:
            yield batch if kept >= len(batch.rows) else batch.cut(slice(kept))
        kept -= len(batch.rows)


def _last(batches: list[FileBatch], count: int) -> list[FileBatch]:
    if count <= 0 or not batches:
        return []
    return [*_last(batches[:-1], count - len(batches[-1].rows)), batches[-1].cut(slice(-count, None))]


def _moments(values: np.ndarray) -> np.ndarray:
    """Each column's count, sum and sum of squares."""
    counts = np.full(values.shape[1], len(values))
    if (gaps := np.isnan(values)).any():
        counts, values = counts - gaps.sum(axis=0), np.where(gaps, 0, values)
    return np.array([counts, np.einsum("ij->j", values), np.einsum("ij,ij->j", values, values)])


def _coincidence(rows: np.ndarray, n: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> float:
    """Roughly the chance that data would match the statistics as these rows do: to the last digit typed."""
    chance, sd = 1.0, np.sqrt((squares - sums**2 / n) / (n - 1))
    for row in rows:
        if (blank := np.isnan(row)).all():
            return 1
        if ((abs(row - sums) <= 1e-3 * abs(sums)) | blank).all() and (row**2 > 2 * squares).any():
            chance = 0
            continue
        digits = 10.0 ** np.arange(-9, 1)[:, None]
        step = np.where(abs(row - np.round(row / digits) * digits) <= 1e-13 * abs(row), digits, 1e-9).max(axis=0)
        if not any(((abs(row - s) <= 0.51 * step) | blank).all() for s in (sums / n, sd, sd * np.sqrt(1 - 1 / n))):
            return 1
        chance *= np.fmin(step / sd, 1)[~blank & (step < 1)].prod()  # whole numbers may be the centre of a design
    return chance


def _cells(row: Sequence[Any]) -> list[str]:
    cells = (str(cell).strip() for cell in row if cell is not None)
    return [cell for cell in cells if _NUMERIC.match(cell) or not MISSING.match(cell)]


def _label(row: Sequence[Any]) -> str | None:
    """The name of a statistic, if it starts the row or is its only text."""
    words = _cells([cell for cell in row if isinstance(cell, str) and not _NUMERIC.match(cell.lstrip())])
    named = words and len(words[0]) < 50 and _LABEL.fullmatch(words[0])
    return words[0] if named and (len(words) == 1 or words[0] == _cells(row)[0]) else None


def _occurs(label: str, frame: pl.DataFrame) -> bool:
    return any(label in cells.str.strip_chars() for cells in frame.select(pl.col(pl.String)))


def _is_remark(row: Sequence[Any]) -> bool:
    return not any(_NUMERIC.match(respelt(str(cell))) for cell in row) and bool(_cells(row))


def _is_out_of_place(remark: Sequence[Any], previous: Sequence[Any]) -> bool:
    """Whether a row of words is more than an id whose measurements are missing, or a slip in a lone column."""
    text, *others = _cells(remark)
    under_number = any(a == text and _NUMERIC.match(str(b)) for a, b in zip(remark, previous, strict=True))
    return ": " in text or (under_number and len(remark) > 1 and not others)
