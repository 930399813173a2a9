"""What every file format is asked for, and what it gives back."""

import codecs
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl

from ..errors import GaussmixError
from ..notes import Option
from .censoring import Sides
from .numerals import Notation

Origin = Path | bytes
SAMPLE_ROWS = 1000  # that show what a column holds
FOOTER_ROWS = 30  # at most
STATISTIC_ROWS = 3  # at most, in a footer that only its numbers mark

option = partial(Option, of="gm.read")


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`, and those that the package sets."""

    columns: Sequence[str] | None = None
    na: Sequence[str | float] | str | float | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    keep: Sequence[str] = ()
    """Columns that the caller wants for another purpose."""
    of_model: bool = False
    """The `columns` are those that a model remembers, perhaps from a file of another layout."""
    whole: bool = False
    """All rows will be held at once, so a batch may be of any size."""
    open_ends: bool = False
    """The columns are bounds, so an infinite one is as good as a blank."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise GaussmixError(option("decimal"), f" must be '.' or ',', not {self.decimal!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise GaussmixError(option("encoding", self.encoding), " is unknown. Try utf-8, cp1252 or gbk.") from None
        if isinstance(self.columns, str):
            object.__setattr__(self, "columns", [self.columns])

    @cached_property
    def codes(self) -> list[str]:
        listed = isinstance(self.na, Iterable) and not isinstance(self.na, str)
        given: Any = self.na if listed else [] if self.na is None else [self.na]
        return [str(code).strip() for code in given]

    @property
    def as_it_stands(self) -> bool:
        return self.na is not None and not self.codes

    @cached_property
    def notation(self) -> Notation:
        """How numbers are written, as far as the user has said."""
        return Notation(self.decimal, frozenset(self.codes + ["inf", "-inf"] * self.open_ends))


class FileBatch(NamedTuple):
    """Consecutive rows of a file, with all its columns."""

    frame: pl.DataFrame
    rows: Sequence[int]
    """The number of each row in the file, as a spreadsheet would show it."""
    reread: Callable[[], pl.DataFrame] | None = None
    """Gives the cells as they were typed, where `frame` holds some as floats instead."""
    flaws: Mapping[int, str] = {}
    """What is wrong with rows that do not fit the table, by their numbers. Only a footer may have such rows."""
    values: np.ndarray = np.empty(0)
    """The measurements, once they have been converted."""
    censored: Sides | None = None

    @property
    def exact(self) -> np.ndarray:
        """The values without the limits, which are neither missing-value codes nor part of a spreadsheet's sums."""
        return self.values if self.censored is None else np.where(self.censored, np.nan, self.values)

    def cut(self, part: slice) -> FileBatch:
        frame, rows, reread, flaws, values, censored = self
        flaws = {row: flaw for row, flaw in flaws.items() if row in rows[part]}
        censored = censored[part] if censored is not None and censored[part].any() else None
        return FileBatch(frame[part], rows[part], reread and (lambda: reread()[part]), flaws, values[part], censored)

    def checked(self) -> FileBatch:
        if self.flaws:
            raise GaussmixError(self.flaws[min(self.flaws)])
        return self


class OpenFile(NamedTuple):
    """An opened file."""

    batches: Callable[[Sequence[str]], Iterator[FileBatch]]
    """One pass from the start. It is told which columns it may turn into floats, if that saves time."""
    named: bool = True
    notes: tuple[str, ...] = ()
    has_text: bool = True
    dichotomies: Collection[str] = ()
    """The columns that hold two codes, both of which the file names."""


def open_bytes(origin: Origin) -> BinaryIO:
    return io.BytesIO(origin) if isinstance(origin, bytes) else origin.open("rb")
