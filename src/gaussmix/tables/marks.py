"""Deciding whether each column's decimal mark is a point or a comma."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from gaussmix.errors import GaussmixError
from gaussmix.tables.numerals import Notation, parse


class Marks:
    """The evidence in samples of columns. A column settles its own mark if it can; if not, the others do."""

    def __init__(self, samples: Mapping[str, pl.Series], given: Notation) -> None:
        self._given = given
        self._text = {name: cells for name, cells in samples.items() if cells.dtype == pl.String}
        self._proven: dict[str, str] = {}
        self._doubtful: dict[str, str] = {}
        self._commas: set[str] = set()
        if given.decimal is None:
            self._commas = {name for name, cells in self._text.items() if "," in cells.str.join().item()}
        if self._commas:
            for name, cells in self._text.items():
                self._weigh(name, cells.drop_nulls().to_list())

    def notation(self, name: str) -> Notation:
        """The column's notation. Where it is in doubt, one that reads the same cells as numbers."""
        if name in self._doubtful:
            return self._given._replace(decimal=self._consensus() or ".")
        if name in self._proven and name in self._commas:
            return self._given._replace(decimal=self._proven[name])
        return self._given

    def confirm(self, name: str) -> tuple[str, ...]:
        """Before a column is used: a note on a doubt that other columns settled, or an error if none did."""
        cell, mark = self._doubtful.get(name), self._consensus()
        if cell is None or (mark or ".") in cell:
            return ()
        if mark is None:
            raise GaussmixError(
                f"{cell!r} in column {name!r} could be {parse(cell, '.'):g} or {parse(cell, ','):g}. "
                "Pass --decimal '.' for the first or --decimal ',' for the second."
            )
        return (
            f"{cell!r} in column {name!r} was read as {parse(cell, mark):g}, since other columns have "
            f"{mark!r} as their decimal mark; --decimal sets it.",
        )

    def _consensus(self) -> str | None:
        marks = set(self._proven.values())
        return marks.pop() if len(marks) == 1 else None

    def _weigh(self, name: str, cells: list[str]) -> None:
        votes: Counter[str] = Counter()
        doubtful, words = [], 0
        for cell in cells:
            point, comma = parse(cell, "."), parse(cell, ",")
            if point == comma:
                words += point is None and not self._given.is_missing(cell)
            elif point is None or comma is None:
                votes["," if point is None else "."] += 1
            else:
                doubtful.append(cell)
        if 2 * words > len(cells):
            return
        # A lone 1,5 among cells like 1.234 is a slip, and must not multiply them by a thousand.
        mark, count = votes.most_common(1)[0] if votes else (".", 0)
        opposed = sum(mark not in cell for cell in doubtful)
        if count and (10 * count >= opposed) and (count > 1 or opposed <= 1):
            self._proven[name] = mark
        elif doubtful:
            self._doubtful[name] = doubtful[0]
