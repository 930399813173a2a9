"""What every file format is asked for, and what it gives back."""

import codecs
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from ..errors import GaussmixError
from .numerals import Notation

Origin = Path | bytes


@dataclass(frozen=True)
class Options:
    """The options of `read_table`, and two more."""

    columns: Sequence[str] | None = None
    na: Sequence[str | float] | str | float = ()
    sheet: str | int | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    keep: Sequence[str] = ()
    """Columns that the caller wants for another purpose."""
    whole: bool = False
    """All rows will be held at once, so a batch may be of any size."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise GaussmixError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise GaussmixError(f"Unknown --encoding {self.encoding!r}. Try utf-8, cp1252 or gbk.") from None
        if isinstance(self.columns, str):
            object.__setattr__(self, "columns", [self.columns])

    @cached_property
    def notation(self) -> Notation:
        """How numbers are written, as far as the user has said."""
        codes = [self.na] if isinstance(self.na, str | float | int) else self.na
        return Notation(self.decimal, frozenset(str(code).strip() for code in codes))


class Batch(NamedTuple):
    """Consecutive rows of a file, with all its columns."""

    frame: pl.DataFrame
    rows: Sequence[int]
    """The number of each row in the file, as a spreadsheet would show it."""
    reread: Callable[[], pl.DataFrame] | None = None
    """Gives the cells as they were typed, where `frame` holds some as floats instead."""


class Source(NamedTuple):
    """An opened file."""

    batches: Callable[[Sequence[str]], Iterator[Batch]]
    """One pass from the start. It is told which columns it may turn into floats, if that saves time."""
    named: bool = True
    notes: tuple[str, ...] = ()
    array: np.ndarray | None = None
    """The whole table, where the file can be mapped into memory as floats."""


def open_bytes(origin: Origin) -> BinaryIO:
    return io.BytesIO(origin) if isinstance(origin, bytes) else origin.open("rb")


def placeholder(position: int) -> str:
    """The name of a column that has none."""
    return f"column_{position + 1}"
