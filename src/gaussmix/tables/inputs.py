"""The two ways in. Readers are imported on first use, so that arrays never pay for them."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import GaussmixError
from ..forks import check_imports
from .arrays import from_array
from .table import Table


def as_table(data: Any, columns: Sequence[str] | None = None) -> Table:
    """An array, list, frame, column or path as a `Table`, leaving the caller's data unchanged.

    Named data are matched to `columns` by name; data without names pass through whole. Censored cells are refused.
    """
    return as_censored_table(data, columns).exact()


def as_censored_table(data: Any, columns: Sequence[str] | None = None) -> Table:
    """`as_table` for a caller that heeds `Table.censored`."""
    if isinstance(data, Table):
        return data.select(columns)
    if isinstance(data, np.ndarray | list | tuple | range):
        return Table.of(*from_array(data))
    if isinstance(data, str | os.PathLike):
        return _read(data, columns=columns, of_model=True)
    from .frames import from_frame

    return from_frame(data, columns)


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    na: Sequence[str | float] | str | float | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Table:
    """Read the numeric columns of a text, Excel, Parquet, SPSS, Stata or .npy file.

    Text, date, id, row-number and class columns are left out, and the table's `notes` say so. A cell such as `<3` has
    its limit in `values` and its side in `censored`, so fit the table itself rather than its values.

    Args:
        columns: the columns to use, in place of that choice.
        na: values that mark a missing cell, besides blanks and the usual spellings of NA. Unless it has a number,
            unmistakable codes such as -999 are missing too. `na=[]` keeps those, and summary rows.
        sheet: a workbook's sheet, by name or by number from 1.
        decimal: the decimal mark, "." or ",", where the file leaves it in doubt.
        header: whether a row names the columns, where the file leaves it in doubt.
        encoding: the encoding of a text file, where the one detected is wrong.
    """
    if not isinstance(path, str | os.PathLike | bytes):
        raise GaussmixError(
            f"gm.read takes the path of a file, not a {type(path).__name__}. Data in memory need no reading: pass "
            "the columns that you want straight to gm.fit."
        )
    return _read(path, columns=columns, na=na, sheet=sheet, decimal=decimal, header=header, encoding=encoding)


def _read(path: str | os.PathLike[str], **options: Any) -> Table:
    check_imports()
    from .files import scan

    return scan(path, whole=True, **options).table()
