"""Arrays and nested lists as a matrix of floats."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..errors import GaussmixError
from .censoring import Sides, joined
from .partitioned import is_dask

_NOT_NUMBERS = {
    "c": "complex numbers. Pass the real and imaginary parts as separate columns",
    "M": "dates. Convert them to numbers, such as days since the first",
    "m": "durations. Convert them to numbers, such as seconds",
    "V": "records. Pass a plain array or a data frame",
}


def as_matrix(data: Any) -> np.ndarray:
    """`from_array` for what holds no text."""
    return from_array(data)[0]


def from_array(data: Any) -> tuple[np.ndarray, Sides | None]:
    """`data` as n × d floats, and its censored cells. An array of float32 or float64 is neither copied nor read."""
    array = data if type(data) is np.ndarray else _as_array(data)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or array.size == 0:
        raise GaussmixError(_shape_problem(data, array))
    if array.dtype.char in "fd" and array.dtype.isnative:
        return array, None
    if array.dtype.kind in "biuf":
        return array.astype(np.float64), None
    if array.dtype.kind in _NOT_NUMBERS:
        raise GaussmixError(f"The data hold {_NOT_NUMBERS[array.dtype.kind]}.")
    # One string in a list makes NumPy turn every number to text, so go back to the original cells.
    cells = array if array.dtype == object else np.array(data, dtype=object).reshape(array.shape)
    return joined([read_cells(column, j, alone=cells.shape[1] == 1) for j, column in enumerate(cells.T)], axis=1)


def read_cells(cells: np.ndarray, column: int | str, alone: bool) -> tuple[np.ndarray, Sides | None]:
    """A column of Python objects as n × 1 floats, with NaN for None and for pandas' NA, and its censored cells."""
    kinds = set(map(type, cells))
    if any(issubclass(kind, str) for kind in kinds):
        from .written import read_written

        is_text, blank = np.array([isinstance(cell, str) for cell in cells]), np.array(None)
        if found := read_written(np.where(is_text, cells, blank).tolist(), column, alone):
            others = read_cells(np.where(is_text, blank, cells), column, alone)[0]
            return np.where(is_text[:, None], found[0], others), found[1]
    missing = {kind for kind in kinds if kind.__name__ in ("NoneType", "NAType", "MaskedConstant")}
    if foreign := {kind for kind in kinds - missing if not issubclass(kind, Real | Decimal | np.bool_)}:
        row = next(i for i, cell in enumerate(cells) if type(cell) in foreign)
        raise GaussmixError(
            f"Row {row}, column {column!r} (counting from 0) holds {cells[row]!r:.60}, which is not a real "
            "number. Drop the column or convert it to numbers, with None or NaN for a missing cell."
        )
    return np.array([np.nan if type(cell) in missing else float(cell) for cell in cells])[:, None], None


def _as_array(data: Any) -> np.ndarray:
    data = data.compute() if is_dask(data) else data  # which keeps a mask
    if isinstance(data, np.ma.MaskedArray) and data.ndim and data.dtype.kind in "biufO":
        return np.asarray(np.ma.filled(data if data.dtype.kind in "fO" else data.astype(float), np.nan))
    if isinstance(data, np.ma.MaskedArray) and data.dtype.kind in "UT":
        return np.array(data.tolist(), object)
    if hasattr(data, "toarray"):
        raise GaussmixError("The data are a sparse matrix. Make them dense with .toarray().")
    try:
        return np.asarray(data)
    except ValueError as error:
        widths = [len(row) if hasattr(row, "__len__") else 1 for row in data]
        row = next((i for i, width in enumerate(widths) if width != widths[0]), None)
        if row is None:
            raise GaussmixError("The data are nested unevenly. Pass a list of rows of numbers.") from error
        raise GaussmixError(
            f"The rows differ in length: row 0 has {widths[0]} and row {row} has {widths[row]}. "
            "Fill the short rows with None or NaN."
        ) from error


def _shape_problem(data: Any, array: np.ndarray) -> str:
    if array.ndim == 0:
        return f"Cannot use {type(data).__name__} as data. Pass an array, a list, a data frame or a path."
    if array.ndim > 2:
        return (
            f"The data have {array.ndim} dimensions, with shape {array.shape}. Make them rows × columns, "
            "for example with .reshape(-1, data.shape[-1])."
        )
    return f"The data are empty, with shape {array.shape}. Pass at least one row and one column."
