"""Deciding how each column writes its numbers: with a point or a comma, and with or without a unit."""

import re
from collections import Counter
from collections.abc import Mapping

import polars as pl

from ..errors import GaussmixError
from ..notes import Note
from .batches import option
from .censoring import SIGN, split_sign, unsigned
from .codes import is_code
from .numerals import Notation, parse

_UNIT_ROWS = 50


class Marks:
    """The evidence in samples of columns. A column settles its own mark if it can; if not, the others do."""

    def __init__(self, samples: Mapping[str, pl.Series], given: Notation) -> None:
        self._given = given
        self._proven: dict[str, str] = {}
        self._doubtful: dict[str, list[str]] = {}
        self._commas: dict[str, bool] = {}  # for columns that have any, whether about half of the cells do
        text = [cells for cells in samples.values() if cells.dtype == pl.String]
        heads = _matching([column[:_UNIT_ROWS] for column in text], r"[0-9] ?[^0-9 .,eE]|[$€£¥]|USD|EUR")
        self._units = {column.name: given.with_unit(column.drop_nulls().to_list()) for column in heads}
        with_hundreds = _matching(text, rf"^ *({SIGN} *)?-?[0-9]{{3}}($| )", r"[0-9]\.[0-9]{3}")
        self._grouped = {column.name for column in with_hundreds if _may_be_grouped(self._cells(column))}
        if self._grouped or _matching(text, ","):
            for column in text:
                self._weigh(column.name, self._cells(column))
        if "." in self._proven.values():  # then a few cells such as 2,8 are more likely lists than decimals
            self._proven = {n: mark for n, mark in self._proven.items() if mark == "." or self._commas.get(n, True)}
        marks = set(self._proven.values())
        self._consensus = marks.pop() if len(marks) == 1 else None

    def notation(self, name: str) -> Notation:
        """The column's notation. Where it is in doubt, one that reads the same cells as numbers."""
        mark, notation = self._mark(name), self._units.get(name, self._given)
        if self._given.decimal or (mark != "," and name not in self._commas):
            return notation
        return notation._replace(decimal=mark or ".")

    def confirm(self, name: str) -> tuple[str, ...]:
        """Before a column is used: a note on a doubt that other cells settled, or an error if none did."""
        mark, cell = self._mark(name), self._in_doubt(name)
        if cell is None:
            return ()
        number = unsigned(cell)
        if mark is None:
            could = f"{cell!r} in column {name!r} could be {parse(number, '.'):g} or {parse(number, ','):g}. Use "
            first, second = option("decimal", "."), option("decimal", ",")
            raise GaussmixError(could, first, " for the first or ", second, " for the second.")
        read = f"{cell!r} in column {name!r} was read as {parse(number, mark):g}"
        return (
            Note(f"{read}, since other cells have {mark!r} as their decimal mark; ", option("decimal"), " sets it."),
        )

    def unsettled(self, name: str) -> str | None:
        """The cell for which `confirm` would refuse the column."""
        return None if self._mark(name) else self._in_doubt(name)

    def _in_doubt(self, name: str) -> str | None:
        presumed = self._mark(name) or ("," if name in self._grouped else ".")
        return next((cell for cell in self._doubtful.get(name, ()) if presumed not in cell), None)

    def _cells(self, column: pl.Series) -> list[str]:
        return list(map(self._units.get(column.name, self._given).bare, column.drop_nulls().to_list()))

    def _mark(self, name: str) -> str | None:
        return self._proven.get(name, self._consensus)

    def _weigh(self, name: str, cells: list[str]) -> None:
        if commas := sum("," in cell for cell in cells):
            self._commas[name] = 2 * (commas + 1) > len(cells)
        if self._given.decimal:
            return
        votes, of_limits = Counter[str](), Counter[str]()
        doubtful, words = [], 0
        for cell in cells:
            side, point, comma = 0, parse(cell, "."), parse(cell, ",")
            if point is None and comma is None:
                side, number = split_sign(cell)
                point, comma = (parse(number, "."), parse(number, ",")) if side else (None, None)
            if point == comma:
                words += point is None and not self._given.is_missing(cell)
            elif point is None or comma is None:
                (of_limits if side else votes)["," if point is None else "."] += 1
            else:
                doubtful.append(cell)
        if 2 * words > len(cells):
            return
        self._doubtful[name] = doubtful
        # A limit is typed once and copied, perhaps with another mark than the numbers have.
        if votes := votes or Counter(of_limits.keys()):
            mark, count = votes.most_common(1)[0]
            # A lone 1,5 among cells like 1.234 is a slip, and must not multiply them by a thousand.
            opposed = sum(mark not in cell for cell in doubtful)
            if mark == "." or count >= min(opposed, 2 + opposed // 10):
                self._proven[name] = mark


def _matching(columns: list[pl.Series], *patterns: str) -> list[pl.Series]:
    """The columns in which each pattern is in some cell. Most files have none, which one call shows."""

    def has_all(cells: pl.Series) -> bool:
        return all(cells.str.contains(pattern).any() for pattern in patterns)

    return list(filter(has_all, columns)) if columns and has_all(pl.concat(columns)) else []


def _may_be_grouped(cells: list[str]) -> bool:
    """Whether each point could mark thousands, as in 1.040, beside various whole numbers such as 980."""
    cells = list(map(unsigned, cells))
    hundreds = {cell for cell in cells if re.fullmatch(r"\s*-?\d{3}\s*", cell) and not is_code(int(cell))}
    return len(hundreds) > 1 and all(parse(cell, ",") for cell in cells if re.search(r"\d\.", cell))
