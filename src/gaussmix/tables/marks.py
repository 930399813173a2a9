"""Deciding whether each column's decimal mark is a point or a comma."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from ..errors import GaussmixError
from .numerals import Notation, parse


class Marks:
    """The evidence in samples of columns. A column settles its own mark if it can; if not, the others do."""

    def __init__(self, samples: Mapping[str, pl.Series], given: Notation) -> None:
        self._given = given
        self._proven: dict[str, str] = {}
        self._doubtful: dict[str, list[str]] = {}
        self._with_commas: set[str] = set()
        text = [cells for cells in samples.values() if cells.dtype == pl.String]
        if text and pl.concat(text).str.contains(",", literal=True).any():
            for column in text:
                self._weigh(column.name, [cell for cell in column.to_list() if cell is not None])
        marks = set(self._proven.values())
        self._consensus = marks.pop() if len(marks) == 1 else None

    def notation(self, name: str) -> Notation:
        """The column's notation. Where it is in doubt, one that reads the same cells as numbers."""
        mark = self._mark(name)
        if self._given.decimal or (mark != "," and name not in self._with_commas):
            return self._given
        return self._given._replace(decimal=mark or ".")

    def confirm(self, name: str) -> tuple[str, ...]:
        """Before a column is used: a note on a doubt that other cells settled, or an error if none did."""
        mark = self._mark(name)
        cell = next((cell for cell in self._doubtful.get(name, ()) if (mark or ".") not in cell), None)
        if cell is None:
            return ()
        if mark is None:
            raise GaussmixError(
                f"{cell!r} in column {name!r} could be {parse(cell, '.'):g} or {parse(cell, ','):g}. "
                "Pass --decimal '.' for the first or --decimal ',' for the second."
            )
        return (
            f"{cell!r} in column {name!r} was read as {parse(cell, mark):g}, since other cells have "
            f"{mark!r} as their decimal mark; --decimal sets it.",
        )

    def _mark(self, name: str) -> str | None:
        return self._proven.get(name, self._consensus)

    def _weigh(self, name: str, cells: list[str]) -> None:
        if "," in "".join(cells):
            self._with_commas.add(name)
        if self._given.decimal:
            return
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
        self._doubtful[name] = doubtful
        if votes:
            mark, count = votes.most_common(1)[0]
            # A lone 1,5 among cells like 1.234 is a slip, and must not multiply them by a thousand.
            opposed = sum(mark not in cell for cell in doubtful)
            if mark == "." or count >= min(opposed, 2 + opposed // 10):
                self._proven[name] = mark
