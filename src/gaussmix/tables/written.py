"""A column in memory whose numbers are written as text, as they must be if some are censored."""

from typing import Any

import numpy as np
import polars as pl

from ..errors import GaussmixError
from ..forks import check_polars
from .batches import SAMPLE_ROWS
from .censoring import Sides, lacks_limit, mentions_limit, no_limit_advice, respelt, unsigned
from .marks import Marks
from .numerals import Notation, parse


def read_written(cells: list[Any], column: int | str, alone: bool) -> tuple[np.ndarray, Sides | None] | None:
    """Strings and Nones as n × 1 numbers and sides. None if they are text, as numerals beside other columns may be."""
    check_polars()
    text = pl.Series("", cells, pl.String)
    sample = text.drop_nulls().unique(maintain_order=True).head(SAMPLE_ROWS)
    if len(sample) == SAMPLE_ROWS and not any(Notation().is_measured(respelt(cell)) for cell in sample):
        return None  # without a look at each of a million names
    marks = Marks({"": sample}, Notation())
    notation = marks.notation("")._replace(unit="")
    numbers, sides, odd = notation.measurements(text)

    def found(cell: str) -> str:
        return f"Row {text.index_of(cell)}, column {column!r} (counting from 0) holds {cell!r:.60}, which "

    unread = [cell for cell in odd if not notation.is_missing(cell)]
    if (alone or numbers.count()) and (vague := next(filter(lacks_limit, unread), None)):
        raise GaussmixError(found(vague), no_limit_advice(vague, "None"))
    if sides is None and not (numbers.count() and any(map(mentions_limit, unread))) and (unread or not alone):
        return None
    if cell := marks.unsettled(""):
        readings = " or ".join(f"{parse(unsigned(cell), mark):g}" for mark in ".,")
        raise GaussmixError(found(cell), f"could mean {readings}. Write it with a decimal point, or with no mark.")
    if unread:
        raise GaussmixError(
            found(unread[0]), "is neither a number nor a limit such as <3. Correct it, or drop the column."
        )
    return numbers.to_numpy()[:, None], None if sides is None else sides[:, None]
