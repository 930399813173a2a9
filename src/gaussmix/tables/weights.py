"""A column of row weights."""

from typing import Any

import numpy as np

from ..checks import Floats
from ..errors import GaussmixError
from .inputs import as_table


def row_weights(values: Any, rows: int, name: str = "sample_weight", first_row: int = 0) -> Floats:
    """The weights as contiguous float64."""
    try:
        table = as_table(values).values
    except GaussmixError as error:
        raise GaussmixError(f"{name} cannot be used. {error}") from error
    if table.shape != (rows, 1):
        raise GaussmixError(
            f"{name} needs one number for each of the {rows} rows, but its shape is {np.shape(values)}."
        )
    weights = np.ascontiguousarray(table[:, 0], np.float64)
    if not 0 <= weights.min() <= weights.max() < np.inf:
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise GaussmixError(
            f"{name} is {weights[row]} in row {first_row + row}. Weights must be finite "
            "and not negative; a weight of 0 leaves a row out."
        )
    return weights
