"""Writing CSV in which users' text stays text."""

import codecs
from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"(?i)^ *(?:[+-] ?(?:[\d.,'’ \x{a0}\x{202f}]+(?:e[+-]?\d+)?%?|inf|infinity|nan)|-+|\+) *$"
_CONTROL = r"[\p{Cc}\x{202a}-\x{202e}\x{2066}-\x{2069}]"


def write_csv(frames: Iterable[pl.DataFrame], stream: BinaryIO, for_excel: bool = False) -> None:
    """Excel takes UTF-8 for the local encoding unless it is marked, so `for_excel` marks text beyond ASCII."""
    terminal = stream.isatty()
    for index, frame in enumerate(frames):
        safe = _defused(pl.DataFrame([_writable(column) for column in frame]), terminal)
        if index == 0:
            names = _defused(pl.DataFrame({"name": frame.columns}), terminal)
            header = names.transpose().write_csv(include_header=False)
            if for_excel and not (header + safe.head(1000).write_csv()).isascii():
                stream.write(codecs.BOM_UTF8)
            stream.write(header.encode())
        for part in safe.iter_slices(max(500_000 // safe.width, 1)):
            stream.write(part.write_csv(include_header=False).encode())
    stream.flush()


def _writable(column: pl.Series) -> pl.Series:
    """Categories, and values that CSV has no form for, as text."""
    kind = column.dtype
    if kind.is_nested() or isinstance(kind, pl.Binary | pl.Duration | pl.Object):
        return pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)
    return column.cast(pl.String) if isinstance(kind, pl.Categorical | pl.Enum) else column


def _defused(frame: pl.DataFrame, terminal: bool) -> pl.DataFrame:
    """An apostrophe before a cell that a spreadsheet would run, and no control codes for a terminal."""
    text = pl.col(pl.String)
    if terminal:
        frame = frame.with_columns(text.str.replace_all(_CONTROL, "\ufffd"))
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return frame.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep())
