"""A column of classes or groups as its distinct values and a code for each row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import GaussmixError
from .partitioned import is_dask


class Categories(NamedTuple):
    values: list[Any]  # in order of first appearance
    codes: NDArray[np.int64]  # each row's place among them; -1 where missing


def categories(column: Any, name: str) -> Categories:
    if isinstance(column, Categories):
        return column
    masked = cells_of(column)
    if masked.ndim == 2 and masked.shape[1] == 1:
        masked = masked[:, 0]
    if masked.ndim != 1:
        raise GaussmixError(f"{name} must be one column, with an entry for each row; its shape is {masked.shape}.")
    seen, places = _distinct(masked.compressed(), name)
    known = np.array([not _is_missing(value) for value in seen], bool)
    codes = np.full(len(masked), -1, np.int64)
    codes[~np.ma.getmaskarray(masked)] = np.where(known, np.cumsum(known) - 1, -1)[places]
    return Categories([_plain(value) for value, kept in zip(seen, known, strict=True) if kept], codes)


def cells_of(column: Any) -> np.ma.MaskedArray[Any, Any]:
    """With nulls masked. `np.asarray` would drop a mask, and round integers to floats to make room for NaN."""
    column = column.compute() if is_dask(column) else column
    if isinstance(column, np.ndarray):
        return np.ma.asarray(column)
    if not isinstance(column, list | tuple):
        import narwhals as nw

        from .native import wrapped

        series = wrapped(column)
        if isinstance(series, nw.DataFrame) and len(series.columns) == 1:
            series = series[:, 0]
        if isinstance(series, nw.Series):
            nulls, present = series.is_null().to_numpy(), series.drop_nulls()
            plain = series.dtype.is_integer() or series.dtype.is_float() or series.dtype == nw.Boolean
            values = present.to_numpy() if plain else np.fromiter(present.to_list(), object)
            cells = np.zeros(len(series), values.dtype)
            cells[~nulls] = values
            return np.ma.MaskedArray(cells, nulls)
    return np.ma.asarray(np.asarray(column, object))


def _distinct(cells: NDArray[Any], name: str) -> Categories:
    if cells.dtype.kind in "iu" and ((narrow := cells.astype(np.int16)) == cells).all():
        cells = narrow  # which NumPy sorts by radix, several times faster
    if cells.dtype.kind in "biufmM":
        distinct, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
        order = np.argsort(first)
        return Categories(list(distinct[order]), np.argsort(order)[inverse])
    places: dict[Any, int] = {}
    try:
        codes = np.array([places.setdefault(cell, len(places)) for cell in cells.tolist()], np.int64)
    except TypeError as error:
        raise GaussmixError(f"{name} must be numbers or names: {error}.") from error
    return Categories(list(places), codes)


def _is_missing(value: Any) -> bool:
    same = value == value  # NaN is not equal to itself, and pandas' NA gives NA
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64) and isinstance(value.item(), int):  # Python's dates have no nanoseconds
        value = value.astype("datetime64[us]")
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value
