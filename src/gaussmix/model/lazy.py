"""A mixture's methods on Dask arrays and frames, which compute nothing until they are asked to."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import GaussmixError
from ..fields import columns_named
from ..tables.partitioned import in_partition, in_rows, is_array, pieces_of, stand_in

Method = Callable[..., NDArray[Any]]


def lazily(method: Method, data: Any, errors: Any = None) -> Any:
    """`method(data)` as a Dask series if it is one more column for a frame, and otherwise as a Dask array."""
    import dask.array as da
    from dask.delayed import delayed

    data = in_rows(data)
    if columns_named("errors", errors):
        method, errors = partial(method, errors=errors), None
    beside = [] if errors is None else _pieces_beside(data, errors)
    empty = method(stand_in(data))[:0]  # wrong columns are refused now, not when the result is computed
    if empty.ndim == 1 and not is_array(data):
        # Dask merges a frame's partitions as it optimises, and only a series stays aligned with them.
        return data.map_partitions(_as_column, method, empty, meta=(None, empty.dtype))
    pieces, apply = pieces_of(data), delayed(partial(_apply, method, empty))
    lengths = data.chunks[0] if is_array(data) else [np.nan] * len(pieces)
    return da.concatenate(
        [
            da.from_delayed(apply(index, piece, *beside[index : index + 1]), (length, *empty.shape[1:]), meta=empty)
            for index, (piece, length) in enumerate(zip(pieces, lengths, strict=True))
        ]
    )


def _pieces_beside(data: Any, errors: Any) -> list[Any]:
    import dask.array as da

    if not is_array(data) or np.isnan(data.shape[0]):
        raise GaussmixError("These partitions' lengths are unknown, so errors must name columns of a Dask frame.")
    if np.shape(errors := da.asarray(errors))[:1] != data.shape[:1]:
        raise GaussmixError(f"errors needs an entry for each of the {len(data)} rows, but its shape is {errors.shape}.")
    return pieces_of(errors.rechunk((data.chunks[0], *errors.shape[1:])))


def _as_column(piece: Any, method: Method, empty: NDArray[Any], partition_info: Any = None) -> Any:
    import pandas as pd

    return pd.Series(_apply(method, empty, partition_info["number"], piece), piece.index)


def _apply(method: Method, empty: NDArray[Any], index: int, piece: Any, errors: Any = None) -> NDArray[Any]:
    with in_partition(index):
        return empty if len(piece) == 0 else method(piece) if errors is None else method(piece, errors=errors)
