"""Leaving out the summary rows and remarks that end a table."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

import numpy as np
import polars as pl

from ..notes import LeftOut, Note
from .numerals import MISSING
from .source import FOOTER_ROWS, SAMPLE_ROWS, Batch, option
from .table import listing

_CENTRAL = (
    r"(sub)?total[es]?|totaal|sum|summe|somme|suma|gesamt|mean|average|avg|median|overall|mittelwert|moyenne|promedio|"
    r"m[eé]dia|gemiddelde|итого|всего|среднее|合[计計]|[总總][计計和]|平均[值値]?|均值|합계|평균"
)
# These are also names, states and filling words, so one alone marks no summary.
_OTHER = (
    r"s\.?d|s\.?e\.?m?|st[d.]?(ev)?|dev(iation)?|err(or)?|standard|var(iance)?|cv|min(imum)?|max(imum)?|range|iqr|q[13]|"
    r"mode|count|n|all|grand|column|of|and|ci|标准差|最[大小]值"
)
_LABEL = re.compile(rf"\W*(({_CENTRAL}|{_OTHER}|\d+%)\b[^\w(]*)+(\(.*\)\W*)?", re.IGNORECASE)
_CENTRE = re.compile(rf"\b({_CENTRAL})\b", re.IGNORECASE)
_NUMERIC = re.compile(r"\W{0,3}\d")
Tell = Callable[[Note], object]


def without_footer(batches: Iterable[Batch], keep_summaries: bool, tell: Tell) -> Iterator[Batch]:
    """The batches, none of them empty. Rows that may be a footer wait until it is known whether data follow."""
    first = above = None
    held: list[Batch] = []
    for batch in batches:
        last_rows = (batch.cut(i, i + 1) for i in reversed(range(len(batch.rows))[-FOOTER_ROWS:]))
        tail = [*takewhile(lambda row: _is_remark(row) or (not keep_summaries and _label(row)), last_rows)][::-1]
        if body := len(batch.rows) - len(tail):
            above = batch.cut(0, body)
            first = above.frame.head(SAMPLE_ROWS) if first is None else first
            yield from map(Batch.checked, [*held, above])
            held = []
        held += tail
        yield from map(Batch.checked, held[:-FOOTER_ROWS])
        del held[:-FOOTER_ROWS]
    start = len(held) if first is None or above is None else _footer_start(held, first, above, tell)
    yield from map(Batch.checked, held[:start])
    if footer := held[start:]:
        marks = listing(((_label(row) or _cells(row)[0])[:40] for row in footer), 4)
        keep = (" To keep summary rows, use ", option("na", []), ".") if any(map(_label, footer)) else ()
        tell(LeftOut(f"Left out the rows from {footer[0].rows[0]} on, which are not data: {marks}.", *keep))


def without_sums(parts: Iterable[tuple[Batch, np.ndarray]], tell: Tell) -> Iterator[tuple[Batch, np.ndarray]]:
    """The batches and their numbers, less a last row that has no label but adds up the others."""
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


def _footer_start(rows: list[Batch], first: pl.DataFrame, above: Batch, tell: Tell) -> int:
    labels = [_label(row) for row in rows]
    for i, (row, label) in enumerate(zip(rows, labels, strict=True)):
        if not label:
            previous = rows[i - 1] if i else above
            if row.flaws or row.rows[0] > previous.rows[-1] + 1 or _is_out_of_place(row, previous):
                return i
        elif labels.count(label) > 1 or any(label in cells.str.strip_chars() for cells in first.select(pl.col(str))):
            if i == len(rows) - 1 and _CENTRE.search(label):
                tell(Note(f"Rows marked {label!r} were read as data, since they do not only end the table."))
        elif _CENTRE.search(label) or len(set(labels[i:]) - {None}) > 1:
            return i
    return len(rows)


def _cells(row: Batch) -> list[str]:
    cells = (str(cell).strip() for cell in row.frame.row(0) if cell is not None)
    return [cell for cell in cells if _NUMERIC.match(cell) or not MISSING.match(cell)]


def _label(row: Batch) -> str | None:
    """The name of a statistic, if it starts the row or is its only text."""
    cells = _cells(row)
    words = [cell for cell in cells if not _NUMERIC.match(cell)]
    named = words and (len(words) == 1 or words[0] == cells[0]) and len(words[0]) < 50 and _LABEL.fullmatch(words[0])
    return words[0] if named else None


def _is_remark(row: Batch) -> bool:
    return bool(cells := _cells(row)) and not any(map(_NUMERIC.match, cells))


def _is_out_of_place(remark: Batch, previous: Batch) -> bool:
    """Whether a row of words is more than an id whose measurements are missing, or a slip in a lone column."""
    pairs = zip(remark.frame.row(0), previous.frame.row(-1), strict=True)
    under_number = any(cell in _cells(remark)[:1] and _NUMERIC.match(str(other)) for cell, other in pairs)
    return ": " in _cells(remark)[0] or (under_number and remark.frame.width > 1 and len(_cells(remark)) == 1)
