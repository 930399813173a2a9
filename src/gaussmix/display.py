"""Tables and summaries that print well in a terminal and in a notebook."""

import html
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

_MOST_ROWS = 150


def printable(text: object) -> str:
    """Text with control characters spelled out, so that a name cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.2f}" if 1e3 <= abs(float(value)) < 1e12 else f"{value:.5g}"
    return "" if value is None else printable(value)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


class Listing(Sequence[dict[str, Any]]):
    """A table of results. `table[3]` is a row as a dict, and `table["bic"]` a column as a list."""

    def __init__(self, columns: Mapping[str, Sequence[Any]]) -> None:
        self._columns = {name: list(values) for name, values in columns.items()}

    @classmethod
    def of_rows(cls, rows: Sequence[Mapping[str, Any]]) -> Listing:
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name) for row in rows] for name in names})

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return list(self._columns[key])
        taken = {name: values[key] for name, values in self._columns.items()}
        return Listing(taken) if isinstance(key, slice) else taken

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[row] for row in range(len(self)))

    def to_dict(self) -> dict[str, list[Any]]:
        return {name: self[name] for name in self._columns}

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self._columns)

    def to_polars(self) -> Any:
        import polars as pl

        return pl.DataFrame(self._columns, strict=False)

    def _cells(self) -> list[list[str]]:
        """Column by column, with the header first."""
        more = ["..."] if len(self) > _MOST_ROWS else []
        return [[printable(name), *map(cell, values[:_MOST_ROWS]), *more] for name, values in self._columns.items()]

    def __repr__(self) -> str:
        padded = []
        for cells, values in zip(self._cells(), self._columns.values(), strict=True):
            width, textual = max(map(_width, cells)), any(isinstance(value, str) for value in values)
            gaps = [" " * (width - _width(text)) for text in cells]
            padded.append([text + gap if textual else gap + text for text, gap in zip(cells, gaps, strict=True)])
        lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        return "\n".join(lines + ([f"({len(self):,} rows)"] if len(self) > _MOST_ROWS else []))

    def _repr_html_(self) -> str:
        rows = [
            "".join(f"<{'td' if i else 'th'}>{html.escape(text)}</{'td' if i else 'th'}>" for text in row)
            for i, row in enumerate(zip(*self._cells(), strict=True))
        ]
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


class Summarised:
    """Prints the sentences and tables that `summary` gives."""

    def summary(self) -> list[str | Listing]:
        raise NotImplementedError

    def __repr__(self) -> str:
        parts = [printable(part) if isinstance(part, str) else f"\n{part}\n" for part in self.summary()]
        return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n")

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else part._repr_html_() for part in self.summary()
        )
