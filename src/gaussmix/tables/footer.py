"""Leaving out the summary rows and remarks that end a table."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ..notes import LeftOut, Note
from .numerals import MISSING
from .source import FOOTER_ROWS, SAMPLE_ROWS, Batch, option
from .table import listing

_CENTRAL = (
    r"(sub)?total[es]?|totaal|sum|summary|summe|somme|suma|Σ|gesamt|mean|average|avg|median|overall|deviation|std|"
    r"stdev|mittelwert|durchschnitt|moyenne|promedio|m[eé]dia|gemiddelde|итого|всего|среднее|合[计計]|[总總][计計和]|"
    r"平均[值値]?|均值|标准差|합계|평균"
)
# These are also names, states and filling words, so one alone marks no summary.
_OTHER = (
    r"s\.?d|s\.?e\.?m?|st|dev|err(or)?|standard|var(iance)?|cv|min(imum)?|max(imum)?|range|iqr|q[13]|mode|count|n|"
    r"all|grand|column|values?|samples|of|and|ci|最[大小]值"
)
_LABEL = re.compile(rf"\W*(({_CENTRAL}|{_OTHER}|\d+%)\b[^\w(]*)+(\(.*\)\W*)?", re.IGNORECASE)
_CENTRE = re.compile(rf"\b({_CENTRAL})\b", re.IGNORECASE)
_NUMERIC = re.compile(r"\W{0,3}\d")
_LABEL_COLUMNS = 40  # the first, in which to look for one
Row = tuple[Any, ...]
Tell = Callable[[Note], object]


def without_footer(batches: Iterable[Batch], keep_summaries: bool, tell: Tell) -> Iterator[Batch]:
    """The batches, none of them empty. Rows that may be a footer wait until it is known whether data follow."""
    first = above = None
    held: list[Batch] = []
    for batch in batches:
        length = len(batch.rows)
        body = 0 if held and length < FOOTER_ROWS else _surely_data(batch, is_first=first is None)
        if body:
            above = batch.cut(0, body)
            first = above.frame.head(SAMPLE_ROWS) if first is None else first
            yield from map(Batch.checked, [*held, above])
            held = []
        held += [batch.cut(body, length)] if body < length else []
        while sum(len(later.rows) for later in held[1:]) >= FOOTER_ROWS:
            yield (above := held.pop(0).checked())
    if first is None or above is None:
        return
    held = [batch.cut(i, i + 1) for batch in held for i in range(len(batch.rows))]
    labels = [None if keep_summaries else _label(row.frame.row(0)) for row in held]
    start = _footer_start([above, *held], labels, first, tell)
    yield from map(Batch.checked, held[:start])
    if footer := held[start:]:
        marks = listing((cell[:40] for row in footer for cell in _cells(row.frame.row(0))[:1]), 4)
        keep = (" To keep summary rows, use ", option("na", []), ".") if any(labels[start:]) else ()
        tell(LeftOut(f"Left out the rows from {footer[0].rows[0]} on, which are not data: {marks}.", *keep))


def without_sums(parts: Iterable[tuple[Batch, np.ndarray]], tell: Tell) -> Iterator[tuple[Batch, np.ndarray]]:
    """The batches and their numbers, less a last row that, whatever its label, adds up the others."""
    held, sums = list[tuple[Batch, np.ndarray]](), np.zeros(1)
    for batch, values in parts:
        yield from held
        last, body, held = values[-1], values[:-1], []
        sums = sums + (np.nansum(body, axis=0) if np.isnan(total := body.sum(axis=0)).any() else total)
        adds_up = (np.isclose(last, sums, rtol=1e-3, atol=0) | np.isnan(last)).all()
        if adds_up and (abs(last) > 2 * np.fmax.reduce(abs(body), initial=0)).any():
            held, batch, values = [(batch.cut(len(body), len(values)), values[-1:])], batch.cut(0, len(body)), body
        if len(values):
            yield batch, values
        sums += np.nan_to_num(last)
    for batch, _ in held:
        tell(LeftOut(f"Left out row {batch.rows[0]}, the sum of those above. To keep it, use ", option("na", []), "."))


def _surely_data(batch: Batch, is_first: bool) -> int:
    """How many rows of a batch come before any that might start a footer."""
    length = len(batch.rows)
    earliest = max(length - FOOTER_ROWS, (length + 1) // 2 if is_first else 0)
    end = length
    while end > earliest and _is_remark(batch.frame.row(end - 1)):
        end -= 1
    rows = batch.frame[:, :_LABEL_COLUMNS][earliest:end].iter_rows()
    return next((i for i, row in enumerate(rows, earliest) if _label(row)), end)


def _footer_start(held: list[Batch], labels: list[str | None], first: pl.DataFrame, tell: Tell) -> int:
    """A place among the rows of `held`, which starts with the batch above them."""
    remarks = [not label and _is_remark(row.frame.row(0)) for row, label in zip(held[1:], labels, strict=True)]
    known = [bool(label) or remark for label, remark in zip(labels, remarks, strict=True)]
    for i, ((previous, row), label) in enumerate(zip(pairwise(held), labels, strict=True)):
        if all(known[i:]) and remarks[i] and _is_out_of_place(row, previous):
            return i
        if not label or 2 * sum(known[i:]) < len(known[i:]):  # a footer may have statistics that are not listed here
            continue
        if labels.count(label) > 1 or any(label in cells.str.strip_chars() for cells in first.select(pl.col(str))):
            if i == len(labels) - 1 and _CENTRE.search(label):
                tell(Note(f"Rows marked {label!r} were read as data, since they do not only end the table."))
        elif len(set(filter(None, labels[i:]))) > 1 or _CENTRE.search(label):
            return i
    return len(labels)


def _cells(row: Row) -> list[str]:
    cells = (str(cell).strip() for cell in row if cell is not None)
    return [cell for cell in cells if _NUMERIC.match(cell) or not MISSING.match(cell)]


def _label(row: Row) -> str | None:
    """The name of a statistic, if it starts the row or is its only text."""
    cells = _cells(row[:_LABEL_COLUMNS])
    words = [cell for cell in cells if not _NUMERIC.match(cell)]
    named = words and (len(words) == 1 or words[0] == cells[0]) and len(words[0]) < 50 and _LABEL.fullmatch(words[0])
    return words[0] if named else None


def _is_remark(row: Row) -> bool:
    return not any(_NUMERIC.match(str(cell)) for cell in row) and bool(_cells(row))


def _is_out_of_place(remark: Batch, previous: Batch) -> bool:
    """Whether a row of words is more than an id whose measurements are missing, or a slip in a lone column."""
    row = remark.frame.row(0)
    text, *others = _cells(row)
    under_number = any(a == text and _NUMERIC.match(str(b)) for a, b in zip(row, previous.frame.row(-1), strict=True))
    after_blank = remark.rows[0] > previous.rows[-1] + 1
    return bool(remark.flaws) or after_blank or ": " in text or (under_number and len(row) > 1 and not others)
