"""What can be told about a Dask array, frame or series without computing it, or importing Dask."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..errors import GaussmixError


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "to_delayed")


def is_array(data: Any) -> bool:
    return hasattr(type(data), "chunks")


def in_rows(data: Any) -> Any:
    """The collection with whole rows in each partition."""
    if not is_array(data):
        if not hasattr(type(data), "dtypes") and not hasattr(type(data), "dtype"):
            raise GaussmixError(f"Cannot use a Dask {type(data).__name__} as data. Make it an array or a frame.")
        return data
    if data.ndim not in (1, 2) or 0 in data.shape[1:]:
        raise GaussmixError(f"The Dask array has shape {data.shape}. Make it rows × columns.")
    if data.ndim == 2 and np.isnan(data.shape[1]):
        raise GaussmixError("The width of the Dask array is unknown. Call its compute_chunk_sizes() first.")
    return data.rechunk({1: -1}) if data.ndim == 2 else data


def pieces_of(data: Any) -> list[Any]:
    """The partitions of a collection `in_rows`, as delayed objects."""
    return list(data.to_delayed().ravel() if is_array(data) else data.to_delayed())


def stand_in(data: Any) -> Any:
    """One row of zeros, with the collection's width and names."""
    if is_array(data):
        return np.zeros((1, *data.shape[1:]))
    import pandas as pd

    return pd.Series([0.0], name=data.name) if data.ndim == 1 else pd.DataFrame(0.0, [0], data.columns)


@contextmanager
def in_partition(index: int) -> Iterator[None]:
    """Say where an error arose, since its message counts rows from the start of the partition."""
    try:
        yield
    except GaussmixError as error:
        raise GaussmixError(f"In partition {index}: {error}") from error
