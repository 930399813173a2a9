"""Finding the header and the data among the first rows of a text file or a worksheet."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise, zip_longest
from statistics import mode
from typing import NamedTuple

from ..notes import Note
from .batches import ReadOptions, option
from .censoring import lacks_limit, respelt
from .footer import is_total
from .numerals import UNIT, Notation, parse
from .table import listing, placeholder

Row = Sequence[str]

TOP_ROWS = 300
_DIGIT = re.compile(r"\d")
_SPOILT_NUMBER = re.compile(r"(?<![\w.])\d")
_DESCRIPTION = re.compile(r"^\{|\w\?|(\S+ +){5}")  # a survey's question, or its record in JSON
_DASHES = re.compile(r" *[-–—][-–— ]*")
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)


class Layout(NamedTuple):
    header: Row | None
    start: int
    """The index of the first row of data."""
    sample: list[Row]
    """Typical rows of data."""
    numeric: list[int]
    """The positions of the columns that hold numbers in the sample."""
    notes: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return mode(map(len, self.sample))

    def names(self) -> tuple[list[str], tuple[str, ...]]:
        """A distinct name for each column, and a note if any had to be changed."""
        given = [" ".join(name.split()) for name in self.header or [""] * self.width]
        names: dict[str, None] = {}
        taken, renamed = Counter(given), []
        for position, name in enumerate(given):
            distinct = name or placeholder(position)
            while distinct in names or (distinct != name and distinct in taken):
                distinct += f"_{position + 1}"
            names[distinct] = None
            if name and distinct != name:
                renamed.append(distinct)
        note = f"Columns that repeat an earlier name are called {listing(renamed)}."
        return list(names), (note,) if renamed else ()


def find_layout(rows: Sequence[Row], options: ReadOptions) -> Layout:
    """Tell titles, the header and a row of units from the data. Some row must be filled.

    The lower rows show which columns hold numbers. The header is the row that has words in those.
    """
    notation = options.notation
    filled = [i for i, row in enumerate(rows) if "".join(row).strip()]
    lower = [i for i in filled[1:] if _DIGIT.search("".join(rows[i]))] or filled
    sample_size = 16 if len(rows[lower[-1]]) < 200 else 4
    typical = [rows[i] for i in lower[len(lower) // 3 :][-sample_size:]]
    columns = [notation.with_unit(column) for column in zip_longest(*typical, fillvalue="")]
    sample: list[Row] = [list(map(Notation.bare, columns, row, strict=False)) for row in typical]
    numeric = [j for j in range(len(columns)) if _holds_numbers(sample, j, notation)]

    @cache
    def cells(i: int) -> list[str]:
        present = (columns[j].bare(rows[i][j]).strip() for j in numeric if j < len(rows[i]))
        return [cell for cell in present if not notation.is_missing(cell)]

    @cache
    def words(i: int) -> list[str]:
        return [cell for cell in cells(i) if not notation.is_measured(cell) and not _INFINITY.fullmatch(cell)]

    def is_title(i: int) -> bool:
        return len(sample[-1]) > 1 and not "".join(rows[i][1:]).strip() and not notation.is_measured(rows[i][0])

    def is_units(i: int) -> bool:
        dashes = len(rows[i]) > 1 and _DASHES.fullmatch("".join(rows[i]))
        return all(map(UNIT.fullmatch, cells(i))) if cells(i) else bool(dashes)

    def is_only_total(i: int) -> bool:
        return not options.as_it_stands and is_total(rows[i]) and not any(is_total(row) for row in rows[i + 1 :])

    def is_spoilt(i: int) -> bool:
        return all(_SPOILT_NUMBER.search(word) or _is_censored(word) for word in words(i))

    def is_spoilt_data(i: int) -> bool:
        """Limits do not show it, since bands such as <5, 5-14 and >65 name columns."""
        return is_spoilt(i) and len(words(i)) < sum(not notation.is_limit(cell) for cell in cells(i))

    def is_bands(i: int) -> bool:
        """As in <63 and >63, over columns that have no other limit."""
        only_limits = len(cells(i)) > 1 and all(map(notation.is_limit, cells(i)))
        return only_limits and not any(notation.is_limit(cell) for j in filled if j != i for cell in cells(j))

    def is_description(i: int) -> bool:
        return words(i) == cells(i) and any(_DESCRIPTION.search(word) and not _is_censored(word) for word in words(i))

    def aptness(i: int) -> tuple[int, ...]:
        return len(words(i)), not is_spoilt(i), not is_units(i), not is_description(i), len(set(words(i))), i

    clean = next((i for i in filled if 2 * len(cells(i)) > len(numeric) and not words(i)), lower[0])
    first = next((i for i in filled if not is_title(i)), filled[0])
    candidates = [i for i in filled if first <= i < max(clean, first + 1) and words(i) and not is_spoilt_data(i)]
    notes: list[str] = []
    if options.header is False:
        header = None
    elif candidates:
        header = max(candidates, key=aptness)
    elif options.header or not numeric or _is_axis(rows[first], sample) or is_bands(first):
        header = first
    else:
        header = None

    if header is None:
        start = first
        skipped = [i for i in filled if i < start]
    else:
        skipped, start = [i for i in filled if i < header], header + 1
        while start < len(rows) and (is_units(start) or is_only_total(start) or is_description(start)):
            skipped, start = [*skipped, start], start + 1
        if options.header is None and len(words(header)) < len(cells(header)):
            taken = f"Row {header + 1} was taken for the header. If it holds data, use "
            notes.append(Note(taken, option("header", False), "."))
    if skipped:
        texts = (" ".join(" ".join(rows[i]).split())[:40] for i in skipped)
        notes.append(f"Skipped rows above the data: {listing(texts, 3)}.")
    return Layout(None if header is None else rows[header], start, sample, numeric, tuple(notes))


def extent(row: Row) -> int:
    """The length of a row without its trailing blank cells."""
    return next((j for j in range(len(row), 0, -1) if row[j - 1].strip()), 0)


def _is_censored(cell: str) -> bool:
    return lacks_limit(cell) or Notation().is_limit(respelt(cell))


def _holds_numbers(sample: list[Row], column: int, notation: Notation) -> bool:
    cells = [row[column] for row in sample if column < len(row) and not notation.is_missing(row[column])]
    return bool(cells) and 2 * sum(notation.is_measured(cell) or _is_censored(cell) for cell in cells) >= len(cells)


def _is_axis(row: Row, sample: list[Row]) -> bool:
    """Whether a row is a header of rising numbers, such as years, wavelengths or pandas' 0, 1, 2."""

    def steps(cells: Row) -> list[float]:
        numbers = [parse(cell, ",") if "," in cell else parse(cell, ".") for cell in cells]
        return [b - a for a, b in pairwise(numbers) if a is not None and b is not None]

    def rises(cells: Row) -> bool:
        return min(steps(cells), default=0) > 0

    def has_fraction(cells: Row) -> bool:
        return any(re.search(r"[.,]\d", cell) for cell in cells)

    if list(row) == ["", "0"]:
        return True
    others = [other for other in sample if other != list(row)]
    even = len(set(steps(row))) == 1
    if len(steps(row)) >= (5 if even else 7):
        return rises(row) and not any(map(rises, others))
    # A short row can rise by chance, so it must also look unlike the data.
    unlike = not row[0] or (any(map(has_fraction, others)) and (len(row) > 2 or list(row) == ["0", "1"]))
    return rises(row) and even and unlike and not has_fraction(row)
