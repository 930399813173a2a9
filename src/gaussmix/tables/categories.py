"""A column of classes or groups as its distinct values and a code for each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import GaussmixError


def categories(column: Any, name: str) -> tuple[list[Any], NDArray[np.int64]]:
    """The distinct values in order of first appearance, and each row's place among them; -1 where missing."""
    cells = np.asarray(column, dtype=object if isinstance(column, list | tuple) else None)
    if cells.ndim == 2 and cells.shape[1] == 1:
        cells = cells[:, 0]
    if cells.ndim != 1:
        raise GaussmixError(f"{name} must be one column, with an entry for each row; its shape is {cells.shape}.")
    if cells.dtype.kind in "iu" and ((narrow := cells.astype(np.int16)) == cells).all():
        cells = narrow  # which NumPy sorts by radix, several times faster
    if cells.dtype.kind in "biuf":
        distinct, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
        order = np.argsort(first)
        seen, codes = distinct[order].tolist(), np.argsort(order)[inverse]
    else:
        places: dict[Any, int] = {}
        try:
            codes = np.array([places.setdefault(cell, len(places)) for cell in cells.tolist()], np.int64)
        except TypeError as error:
            raise GaussmixError(f"{name} must be numbers or names: {error}.") from error
        seen = list(places)
    known = np.array([not _is_missing(value) for value in seen], bool)
    values = [_plain(value) for value, kept in zip(seen, known, strict=True) if kept]
    return values, np.where(known, np.cumsum(known) - 1, -1)[codes]


def _is_missing(value: Any) -> bool:
    same = value == value  # NaN is not equal to itself, and pandas' NA gives NA
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value
