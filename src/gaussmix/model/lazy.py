"""A mixture's methods on Dask arrays and frames, which compute nothing until they are asked to."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tables.partitioned import in_partition, in_rows, is_array, pieces_of, stand_in

Method = Callable[[Any], NDArray[Any]]


def lazily(method: Method, data: Any) -> Any:
    """`method(data)` as a Dask series if it is one more column for a frame, and otherwise as a Dask array."""
    import dask.array as da
    from dask.delayed import delayed

    data = in_rows(data)
    empty = method(stand_in(data))[:0]  # wrong columns are refused now, not when the result is computed
    if empty.ndim == 1 and not is_array(data):
        # Dask merges a frame's partitions as it optimises, and only a series stays aligned with them.
        return data.map_partitions(_as_column, method, empty, meta=(None, empty.dtype))
    pieces, apply = pieces_of(data), delayed(partial(_apply, method, empty))
    lengths = data.chunks[0] if is_array(data) else [np.nan] * len(pieces)
    return da.concatenate(
        [
            da.from_delayed(apply(index, piece), (length, *empty.shape[1:]), meta=empty)
            for index, (piece, length) in enumerate(zip(pieces, lengths, strict=True))
        ]
    )


def _as_column(piece: Any, method: Method, empty: NDArray[Any], partition_info: Any = None) -> Any:
    import pandas as pd

    return pd.Series(_apply(method, empty, partition_info["number"], piece), piece.index)


def _apply(method: Method, empty: NDArray[Any], index: int, piece: Any) -> NDArray[Any]:
    with in_partition(index):
        return method(piece) if len(piece) else empty
