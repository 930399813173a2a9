"""SPSS and Stata files, through pyreadstat, which blanks the values that a file declares missing."""

import re
from typing import Any

import polars as pl

from ..errors import GaussmixError
from .batches import OpenFile, Origin, open_bytes, option
from .binary import BATCH_CELLS, Slices

SPSS, STATA = rb"\$FL[23]", rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0"
SIGNATURE = re.compile(b"|".join([SPSS, STATA]))


def open_spss_or_stata(origin: Origin, encoding: str | None) -> OpenFile:
    frame, about = _read(origin, encoding=encoding)
    batches = Slices(frame.slice, range(0, len(frame), max(BATCH_CELLS // max(frame.width, 1), 1)))
    dichotomies = [
        name
        for name, labels in about.variable_value_labels.items()
        if len(codes := frame[name].drop_nulls().unique()) == 2 and labels.keys() >= set(codes)
    ]
    return OpenFile(batches, has_text=False, dichotomies=dichotomies)  # with no text, no row is taken for a footer


def category_labels(origin: Origin, encoding: str | None) -> tuple[dict[str, dict[Any, str]], set[str]]:
    """The value labels of each column that has some, and the columns that are declared to be scales."""
    _, about = _read(origin, encoding=encoding, metadataonly=True)
    return about.variable_value_labels, {name for name, kind in about.variable_measure.items() if kind == "scale"}


def _read(origin: Origin, **options: Any) -> tuple[pl.DataFrame, Any]:
    with open_bytes(origin) as stream:
        kind = "an SPSS" if re.match(SPSS, stream.read(4)) else "a Stata"
        stream.seek(0)
        try:
            import pyreadstat
        except ImportError:
            raise GaussmixError(f"This is {kind} file. To read it, run: pip install 'gaussmix[spss]'") from None
        read: Any = pyreadstat.read_sav if kind == "an SPSS" else pyreadstat.read_dta
        try:
            return read(stream, output_format="polars", **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
            cause = f"This is {kind} file that cannot be read ({error}). Check that it is complete, or use "
            raise GaussmixError(cause, option("encoding"), ".") from error
