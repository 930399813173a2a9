"""The form that all data take, and the matching of columns by name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..errors import GaussmixError


class Table(NamedTuple):
    """Numeric columns, with their names and whatever the user should be told about them."""

    values: np.ndarray
    """n × d, float32 or float64, NaN where missing. It may be read-only and have any strides."""
    names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    def select(self, columns: Sequence[str] | None) -> "Table":
        """The named columns in the order given. A table without names is returned whole."""
        if columns is None or self.names is None or tuple(columns) == self.names:
            return self
        if len(columns) == len(self.names) and in_order(self.names, columns):
            return self if unnamed(columns) else self._replace(names=tuple(columns))
        return Table(self.values[:, positions(self.names, columns)], tuple(columns), self.notes)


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
