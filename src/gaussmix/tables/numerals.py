"""Numbers and missing values as people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from .censoring import SIGN, Sides, respelt, split_sign, unsigned

MISSING_LABELS = frozenset({"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "\\n", "?"})
# These can name a class, but they cannot be a measurement.
_MARKERS = MISSING_LABELS | {"none", "nil", "missing", "-nan", ".", "..", "-", "--", "---", "–", "—"}
FAILED_FORMULA = re.compile(r"#[¡¿]?[\w/]+[!?]")
MISSING = re.compile(rf"(?i)^({'|'.join(map(pl.escape_regex, sorted(_MARKERS)))}|\*+|{FAILED_FORMULA.pattern})$")

UNIT = re.compile(
    r"[(\[].*[)\]]|[%‰°].?|[$€£¥]|[kcdmµμun]?([mgslL]|mol|Hz|Pa|[VAWJNM])[23²³]?(/\w+)?|"
    r"(?i:mm ?Hg|min|sec|h|hr|hours|days|yr|years|deg|degC|pp[mb]|in|ft|lbs?|mag|units?|count|[a-z]{1,4}/\w+)"
)
_LETTER = re.compile(r"[^-+0-9.,eE ]")
_WORD = r"[^\W\d_]\S*"
_QUANTITY = re.compile(
    rf"[+-]?([A-Z]{{0,2}}[$€£¥]|USD|EUR) ?[-+\d.,' ]+|[-+−\d.,']*\d(?:(\s*)({_WORD}(?: {_WORD})?|[%‰°$€£¥]\S*))"
)

_THOUSANDS = {".": ",'’\xa0\u202f", ",": ".'’\xa0\u202f"}
_NUMERAL = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}(?P<group>[{groups}])\d{{3}}((?P=group)\d{{3}})*)"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, groups in _THOUSANDS.items()
}


class Notation(NamedTuple):
    """How a column writes its numbers."""

    decimal: str | None = None
    """None accepts a decimal point but no grouping, so that a stray 1,234 is never guessed at."""
    na: frozenset[str] = frozenset()
    unit: str = ""
    """Typed beside the numbers, as in 39.1 mm or $5."""

    def is_missing(self, cell: str) -> bool:
        cell = cell.strip()
        return bool(MISSING.match(cell)) or cell in self.na

    def is_number(self, cell: str) -> bool:
        """Whether the cell could be a number, by either mark while that is still open."""
        cell = _tidied(cell)
        return bool(_NUMERAL[self.decimal or "."].fullmatch(cell) or _NUMERAL[self.decimal or ","].fullmatch(cell))

    def is_measured(self, cell: str) -> bool:
        """Whether the cell could be a number or a limit."""
        return self.is_number(cell) or self.is_limit(cell)

    def is_limit(self, cell: str) -> bool:
        side, rest = split_sign(cell)
        return bool(side) and Notation().is_number(rest)

    def with_unit(self, cells: Sequence[str]) -> Notation:
        """With the unit that most of these cells have, if any. Other units then make their cells unreadable."""
        if not _LETTER.search("".join(cells)):
            return self
        present = [
            unsigned(cell).strip() for cell in map(respelt, cells) if not (self.is_missing(cell) or self.is_limit(cell))
        ]
        found = [match for cell in present if not self.is_number(cell) and (match := _QUANTITY.fullmatch(cell))]
        lone = len({match[3] for match in found}) == 1 and len(found) == len(present) > 2

        def is_unit(space: str, word: str) -> bool:
            """A known one, or a word that follows every number. 3A is a class, though 3 A is a current."""
            known = UNIT.fullmatch(word) and (space or not re.fullmatch("[A-Z]", word))
            return bool(known or (lone and (space or (word.isalpha() and len(word) > 2))))

        parts = map(re.Match.groups, found)
        units = Counter(currency or word for currency, space, word in parts if currency or is_unit(space, word))
        return self._replace(unit=units.most_common(1)[0][0]) if 2 * units.total() > len(present) else self

    def bare(self, cell: str) -> str:
        return re.sub(self._around, r"\1", cell) if self.unit else cell

    @property
    def _around(self) -> str:
        unit = pl.escape_regex(self.unit)
        return rf"^\s*((?:{SIGN}\s*)?[+-]?){unit}\s*|\s*{unit}\s*$"

    def floats(self, column: pl.Series) -> tuple[pl.Series, list[str]]:
        """The column as floats, with null or NaN where missing, and the distinct cells that are not numbers."""
        unread: list[str] = []
        if column.dtype == pl.String:
            values, unread = self._from_text(column)
        else:
            values = column if column.dtype in (pl.Float32, pl.Float64) else column.cast(pl.Float64)
        if self.na:
            codes = pl.Series([self._code(cell) for cell in self.na], dtype=values.dtype)
            values = values.set(values.is_in(codes.implode()).fill_null(False), None)
        return values, unread

    def measurements(self, column: pl.Series) -> tuple[pl.Series, Sides | None, list[str]]:
        """`floats`, with its limit for each censored cell, and the cells' sides if there is one."""
        values, odd = self.floats(column)
        limits = {cell: limit for cell in odd if not self.is_missing(cell) and (limit := self._limit(cell))}
        if not limits:
            return values, None, odd
        which = column.replace_strict(list(limits), range(len(limits)), default=None, return_dtype=pl.UInt32)
        sides, numbers = (pl.Series(part).gather(which) for part in zip(*limits.values(), strict=True))
        rest = [cell for cell in odd if cell not in limits]
        return values.fill_null(numbers), sides.fill_null(0).to_numpy().astype(np.int8), rest

    def _limit(self, cell: str) -> tuple[int, float] | None:
        """A limit is typed where numbers are computed, so its decimal mark need not be theirs."""
        side, rest = split_sign(self.bare(respelt(cell)))
        readings = {parse(rest, mark) for mark in ".,"} - {None} if side else set()
        limit = self._value(rest) if len(readings) > 1 else next(iter(readings), None)
        return None if limit is None else (side, limit)

    def _from_text(self, text: pl.Series) -> tuple[pl.Series, list[str]]:
        plain = text.str.replace(self._around, "${1}") if self.unit else text
        plain = plain.str.replace_many([",", "."], [".", "_"]) if self.decimal == "," else plain
        values = plain.cast(pl.Float64, strict=False)
        if values.null_count() > text.null_count():
            values = plain.str.strip_chars().cast(pl.Float64, strict=False)
        if values.null_count() == text.null_count():
            return values, []
        # Only the distinct cells that Polars could not read go through Python.
        odd = text.filter(values.is_null()).drop_nulls().unique(maintain_order=True)
        read = {cell: self._value(self.bare(cell)) for cell in odd.to_list() if not self.is_missing(cell)}
        if found := {cell: value for cell, value in read.items() if value is not None}:
            values = values.fill_null(text.replace_strict(found, default=None, return_dtype=pl.Float64))
        return values, [cell for cell in odd.to_list() if cell not in found]

    def _value(self, cell: str) -> float | None:
        return None if self.decimal is None and "," in cell else parse(cell, self.decimal or ".")

    def _code(self, cell: str) -> float | None:
        try:
            return float(cell)
        except ValueError:
            return parse(cell, self.decimal or ",")


def parse(cell: str, decimal: str) -> float | None:
    """The number in a cell, or None. Thousands may be grouped, in threes only."""
    cell = _tidied(cell)
    if not (match := _NUMERAL[decimal].fullmatch(cell)):
        return None
    return float(cell.replace(match["group"] or " ", "").replace(decimal, "."))


def _tidied(cell: str) -> str:
    cell = cell.strip().strip('"')
    return cell if cell.isascii() else "".join(map(_narrow, cell))


def _narrow(character: str) -> str:
    # Normalising every character would turn 10² into 102.
    if unicodedata.east_asian_width(character) == "F":
        return unicodedata.normalize("NFKC", character)
    return "-" if character in "−–" else character
