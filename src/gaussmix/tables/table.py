"""The form that all data take, and the matching of columns by name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..checks import column_name
from ..errors import GaussmixError
from ..notes import Note, Option
from .censoring import ABOVE, BELOW, Sides, Tally


class _Columns(NamedTuple):
    values: np.ndarray
    """n × d, float32 or float64, NaN where missing. It may be read-only and have any strides."""
    names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()


class Table(_Columns):
    """Numeric columns, with their names and whatever the user should be told about them. It unpacks as those three."""

    censored: Sides | None
    """n × d, if any cell is: -1 where the true value is below the limit in `values`, 1 where above, and else 0."""

    def __new__(
        cls,
        values: np.ndarray,
        names: tuple[str, ...] | None = None,
        notes: tuple[str, ...] = (),
        censored: Sides | None = None,
    ) -> Table:
        table = super().__new__(cls, values, names, notes)
        table.censored = censored
        return table

    def _replace(self, **changes: Any) -> Table:
        changes.setdefault("censored", self.censored)
        return Table(**self._asdict() | changes)

    @classmethod
    def of(cls, values: np.ndarray, censored: Sides | None, names: tuple[str, ...] | None = None) -> Table:
        """With the note on its censored cells."""
        return cls(values, names, () if censored is None else Tally().add(values, censored).notes(names), censored)

    def take(self, rows: Any = slice(None), columns: Any = slice(None)) -> Table:
        """Some rows and columns by position, without the notes."""
        names = self.names and (self.names[columns] if isinstance(columns, slice) else [self.names[c] for c in columns])
        sides = None if self.censored is None else self.censored[rows][:, columns]
        sides = sides if sides is not None and sides.any() else None
        return Table(self.values[rows][:, columns], tuple(names) if names else None, censored=sides)

    def exact(self, remedy: str = "Only exact values will do here.") -> Table:
        """Itself, for a use that would take limits for values."""
        if self.censored is not None:
            raise GaussmixError(
                f"There are censored cells in {Tally().add(self.values, self.censored).describe(self.names)}. ", remedy
            )
        return self

    def check_censoring(self) -> None:
        if self.censored is not None and self.values.shape[1] > 1:
            first = int(self.censored.any(axis=0).argmax())
            cause = f"A censored column can be modelled only by itself. Pass {column_name(self.names, first)} alone"
            chosen = Option("columns", self.names and [self.names[first]], "gm.read")
            for_files = Note(" Use ", chosen, " to take it from a file.") if self.names else ""
            self.exact(Note(cause, ", or choose columns that have no such cells.", for_files))

    def bounds(self) -> np.ndarray:
        """n × 2: where each value of a lone column lies. A missing one may lie anywhere."""
        self.check_censoring()
        bounds, sides = np.repeat(self.values.astype(np.float64), 2, axis=1), self.censored
        if sides is not None:
            np.copyto(bounds, [-np.inf, np.inf], where=sides == [BELOW, ABOVE])
        np.copyto(bounds, [-np.inf, np.inf], where=np.isnan(self.values))
        return bounds

    def select(self, columns: Sequence[str] | None) -> Table:
        """The named columns in the order given. A table without names is returned whole."""
        if columns is None or self.names is None or tuple(columns) == self.names:
            return self
        if len(columns) == len(self.names) and in_order(self.names, columns):
            return self if unnamed(columns) else self._replace(names=tuple(columns))
        return self.take(columns=positions(self.names, columns))._replace(notes=self.notes)


def placeholder(position: int) -> str:
    """The name of a column that has none."""
    return f"column_{position + 1}"


def unnamed(names: Sequence[str] | None) -> bool:
    return all(re.fullmatch(r"column_\d+", name) for name in names or ())


def in_order(names: Sequence[str], wanted: Sequence[str]) -> bool:
    """Whether columns are matched by order: some names are absent, and one side has none but placeholders."""
    return not set(wanted) <= set(names) and (unnamed(names) or unnamed(wanted))


def positions(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where each wanted column stands among `names`."""
    position = {name: j for j, name in enumerate(names)}
    if absent := [name for name in wanted if name not in position]:
        raise GaussmixError(
            f"The data have no column named {listing(absent)}. Their columns are {listing(names)}. "
            "Check the spelling, or rename the column."
        )
    counts, requests = Counter(names), Counter(wanted)
    if repeated := [name for name in requests if counts[name] > 1 or requests[name] > 1]:
        raise GaussmixError(f"More than one column is named {listing(repeated)}. Give each its own name.")
    return [position[name] for name in wanted]


def find_columns(names: Sequence[str] | None, width: int, columns: Any) -> list[int]:
    """One column or several, each given by name or by position from 0."""
    found = []
    for column in columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]:
        if isinstance(column, str) and names:
            found += positions(names, [column])
        elif isinstance(column, Integral) and -width <= int(column) < width:
            found.append(int(column) % width)
        else:
            raise GaussmixError(f"There is no column {column!r}. Use a position from 0 to {width - 1}.")
    if len(set(found)) < len(found):
        raise GaussmixError("A column is given twice. Name each one once.")
    return found


def listing(items: Iterable[object], most: int = 12) -> str:
    """Quoted items for a message, cut short when there are many."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
