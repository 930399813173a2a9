"""Numbers that a user gives for each row, such as weights."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..checks import Floats
from ..errors import GaussmixError
from ..fields import BY_OPTION
from .inputs import as_table


def row_numbers(option: str, values: Any, rows: int, first_row: int = 0, called: str | None = None) -> Floats:
    """An option's field, checked, as contiguous float64. Errors use the name that it is `called`."""
    field, name = BY_OPTION[option], called or option
    assert field.parse
    if rows == 0:
        return np.zeros((0,) * field.ndim)
    if field.ndim > 2 and isinstance(values, list | tuple):
        with suppress(ValueError, TypeError):  # the table's own message says more
            values = np.asarray(values, float)
    stacked = isinstance(values, np.ndarray) and values.ndim == field.ndim > 2 and values.dtype.kind in "fiu"
    try:
        cells = np.ma.filled(values.astype(float), np.nan) if stacked else as_table(values).values
    except GaussmixError as error:
        raise GaussmixError(f"{name} cannot be used. {error}") from error
    if len(cells) != rows:
        raise GaussmixError(f"{name} needs an entry for each of the {rows} rows, but its shape is {np.shape(values)}.")
    return np.ascontiguousarray(field.parse(np.asarray(cells, np.float64), name, first_row))
