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
        safe = pl.DataFrame([_defused(column, terminal) for column in frame])
        if index == 0:
            names = _defused(pl.Series(frame.columns), terminal)
            header = names.to_frame().transpose().write_csv(include_header=False)
            if for_excel and not (header + safe.head(1000).write_csv()).isascii():
                stream.write(codecs.BOM_UTF8)
            stream.write(header.encode())
        for part in safe.iter_slices(max(500_000 // safe.width, 1)):
            stream.write(part.write_csv(include_header=False).encode())
    stream.flush()


def _defused(column: pl.Series, terminal: bool) -> pl.Series:
    """An apostrophe before a cell that a spreadsheet would run, and no control codes for a terminal."""
    kind = column.dtype
    if kind.is_nested() or kind in (pl.Binary, pl.Duration, pl.Object):
        column = pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)
    elif kind not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    if terminal:
        text = text.str.replace_all(_CONTROL, "\ufffd")
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return ("'" + text).zip_with(runs.fill_null(False), text).alias(column.name) if runs.any() else text
