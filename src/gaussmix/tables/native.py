"""Any library's frame or column behind one interface."""

from typing import Any

import narwhals as nw

from ..forks import check_polars


def wrapped(data: Any) -> Any:
    """A Narwhals frame or series; anything that is neither comes back as it is."""
    found = nw.from_native(data, allow_series=True, pass_through=True)
    if found is data and (hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__")):
        check_polars()
        import polars as pl

        column = pl.Series(data)  # Arrow exports a table as one column of records
        return nw.from_native(column.struct.unnest() if column.dtype == pl.Struct else column, allow_series=True)
    if isinstance(found, nw.DataFrame | nw.Series) and found.implementation.is_polars():
        check_polars()
    return found
