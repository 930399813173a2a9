"""pandas, Polars and Arrow tables and columns as a `Table`."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from ..errors import GaussmixError
from .arrays import as_matrix, cells_as_floats
from .native import wrapped
from .table import Table, in_order, listing, positions


def from_frame(data: Any, columns: Sequence[str] | None) -> Table:
    """The frame's columns, or those named in `columns`, copied at most once."""
    try:
        frame = wrapped(data)
    except DuplicateError as error:
        names = [str(label) for label in getattr(data, "column_names", data.columns)]
        positions(names, names)
        raise GaussmixError(str(error)) from error
    if isinstance(frame, nw.LazyFrame):
        raise GaussmixError("The data are a lazy frame. Collect it first, or pass the path of its file.")
    if isinstance(frame, nw.Series):
        frame = frame.to_frame()
    if not isinstance(frame, nw.DataFrame):
        return Table(as_matrix(data))

    labels: list[Any] = frame.columns
    names = [str(label) for label in labels]
    if labels in ([""], list(range(len(labels)))) and not (columns and set(columns) <= set(names)):
        return Table(as_matrix(_values(frame)))
    wanted = names if columns is None else list(columns)
    names = wanted if len(wanted) == len(names) and in_order(names, wanted) else names
    chosen = positions(names, wanted)
    return Table(as_matrix(_values(frame if wanted == names else frame[:, chosen])), tuple(wanted))


def _values(frame: nw.DataFrame[Any]) -> np.ndarray:
    if 0 in frame.shape:
        return np.empty(frame.shape)
    schema = frame.schema
    if unusable := [
        name
        for name, dtype in schema.items()
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object) or _holds_no_text(frame.get_column(name)))
    ]:
        raise GaussmixError(_not_numeric(frame, unusable))

    float32 = all(dtype == nw.Float32 for dtype in schema.values())
    precision = np.float32 if float32 else np.float64
    if frame.implementation.is_pandas() and all(dtype.is_numeric() or dtype == nw.Boolean for dtype in schema.values()):
        # pandas hands over one block of floats as a view, and fills in NaN for its own NA.
        return frame.to_native().to_numpy(dtype=precision)
    if frame.implementation.is_polars() and (float32 or all(dtype == nw.Float64 for dtype in schema.values())):
        return frame.to_numpy()
    values = np.empty(frame.shape, precision, order="F")
    for j, column in enumerate(frame.iter_columns()):
        values[:, j] = _floats(column)
    return values


def _holds_no_text(column: nw.Series[Any]) -> bool:
    """Narwhals takes a pandas column of objects for text if its first rows are empty."""
    return all(column.dtype == nw.String and not isinstance(cell, str) for cell in column.drop_nulls().head(1))


def _floats(column: nw.Series[Any]) -> np.ndarray | float:
    if column.null_count() == len(column):
        return np.nan
    if column.dtype in (nw.Object, nw.String):
        return cells_as_floats(column.to_numpy(), column.name)
    plain = column.dtype.is_float() or column.dtype.is_integer()
    return (column if plain else column.cast(nw.Float64)).to_numpy()


def _not_numeric(frame: nw.DataFrame[Any], names: list[str]) -> str:
    if frame.implementation.is_pandas_like():
        drop = f"drop(columns={names})"
    else:
        drop = f"drop({names})" if frame.implementation.is_polars() else f"drop_columns({names})"
    first = frame.get_column(names[0]).drop_nulls().head(1).to_list()[0]
    subject = f"Column {names[0]!r} is" if len(names) == 1 else f"Columns {listing(names)} are"
    return (
        f"{subject} not numeric: {names[0]!r} holds values such as {first!r:.60}. "
        f"Convert to numbers, or pass data.{drop}."
    )
