"""pandas, Polars and Arrow tables and columns as a `Table`."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from ..errors import GaussmixError
from .arrays import as_matrix, from_array, read_cells
from .censoring import Sides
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
        return Table.of(*from_array(data))

    labels: list[Any] = frame.columns
    names = [str(label) for label in labels]
    if labels in ([""], list(range(len(labels)))) and not (columns and set(columns) <= set(names)):
        return _table(frame, None)
    wanted = names if columns is None else list(columns)
    names = wanted if len(wanted) == len(names) and in_order(names, wanted) else names
    chosen = positions(names, wanted)
    return _table(frame if wanted == names else frame[:, chosen], tuple(wanted))


def _table(frame: nw.DataFrame[Any], names: tuple[str, ...] | None) -> Table:
    values, censored = _values(frame)
    return Table.of(as_matrix(values), censored, names)


def _values(frame: nw.DataFrame[Any]) -> tuple[np.ndarray, Sides | None]:
    if 0 in frame.shape:
        return np.empty(frame.shape), None
    schema, alone = frame.schema, frame.shape[1] == 1
    written = {
        name: _written(frame.get_column(name), alone)
        for name, dtype in schema.items()
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object) or _holds_no_text(frame.get_column(name)))
    }
    if unusable := [name for name, cells in written.items() if cells is None]:
        raise GaussmixError(_not_numeric(frame, unusable))

    float32 = all(dtype == nw.Float32 for dtype in schema.values())
    precision = np.float32 if float32 else np.float64
    if frame.implementation.is_pandas() and all(dtype.is_numeric() or dtype == nw.Boolean for dtype in schema.values()):
        # pandas hands over one block of floats as a view, and fills in NaN for its own NA.
        return frame.to_native().to_numpy(dtype=precision), None
    if frame.implementation.is_polars() and (float32 or all(dtype == nw.Float64 for dtype in schema.values())):
        return frame.to_numpy(), None
    values = np.empty(frame.shape, precision, order="F")
    censored = None
    for j, column in enumerate(frame.iter_columns()):
        values[:, j : j + 1], sides = written.get(column.name) or _floats(column, alone)
        if sides is not None:
            censored = np.zeros(frame.shape, np.int8) if censored is None else censored
            censored[:, j : j + 1] = sides
    return values, censored


def _written(column: nw.Series[Any], alone: bool) -> tuple[np.ndarray, Sides | None] | None:
    """The numbers of a column of text, if it holds numbers."""
    if column.dtype not in (nw.String, nw.Categorical, nw.Enum):
        return None
    from .written import read_written

    cells = column.to_list()
    if column.null_count() + sum(isinstance(cell, str) for cell in cells) == len(cells):
        text = [cell if isinstance(cell, str) else None for cell in cells]
        return read_written(text, column.name, alone and column.dtype == nw.String)
    # Narwhals names a pandas column of objects after its first rows.
    return read_cells(np.array(cells, object), column.name, alone) if column.dtype == nw.String else None


def _holds_no_text(column: nw.Series[Any]) -> bool:
    """Narwhals takes a pandas column of objects for text if its first rows are empty."""
    return all(column.dtype == nw.String and not isinstance(cell, str) for cell in column.drop_nulls().head(1))


def _floats(column: nw.Series[Any], alone: bool) -> tuple[np.ndarray | float, Sides | None]:
    if column.null_count() == len(column):
        return np.nan, None
    if column.dtype in (nw.Object, nw.String):
        return read_cells(column.to_numpy(), column.name, alone)
    plain = column.dtype.is_float() or column.dtype.is_integer()
    return (column if plain else column.cast(nw.Float64)).to_numpy()[:, None], None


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
