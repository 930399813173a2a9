"""Parquet and .npy, whose columns already have types."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from gaussmix.errors import GaussmixError
from gaussmix.tables.arrays import as_matrix
from gaussmix.tables.source import Batch, Origin, Source, placeholder

BATCH_CELLS = 8 << 20


def open_parquet(origin: Origin) -> Source:
    folder = isinstance(origin, Path) and origin.is_dir()
    parts = _parts(origin) if isinstance(origin, Path) and folder else origin
    query = pl.scan_parquet(parts, glob=False, hive_partitioning=folder)

    def batches(_: Sequence[str]) -> Iterator[Batch]:
        # Polars' own batching reads row groups ahead for each thread: over a gigabyte on 16 cores.
        size = _batch_rows(len(query.collect_schema()))
        for start in range(0, query.select(pl.len()).collect().item(), size):
            frame = query.slice(start, size).collect()
            yield Batch(frame, range(start + 1, start + 1 + len(frame)))

    return Source(batches)


def open_npy(origin: Origin) -> Source:
    def load() -> np.ndarray:
        try:
            return np.load(io.BytesIO(origin)) if isinstance(origin, bytes) else np.load(origin, mmap_mode="r")
        except ValueError as error:
            raise GaussmixError(f"The .npy file is not a plain array of numbers: {error}") from error

    array = load()
    records = array.dtype.names is not None

    def batches(_: Sequence[str]) -> Iterator[Batch]:
        size = _batch_rows(len(array.dtype.names or ()) or array[:1].size)
        for start in range(0, len(array), size):
            # Mapping the file afresh lets go of the pages already read.
            rows = (array if isinstance(origin, bytes) else load())[start : start + size]
            if records:
                frame = pl.DataFrame(np.array(rows))
            else:
                columns = np.array(as_matrix(rows).T, order="C")
                frame = pl.DataFrame({placeholder(j): column for j, column in enumerate(columns)})
            yield Batch(frame, range(start + 1, start + 1 + len(frame)))

    mapped = array.dtype.char in "fd" and array.dtype.isnative
    return Source(batches, records, array=as_matrix(array) if mapped or not array.ndim else None)


def _batch_rows(width: int) -> int:
    return max(BATCH_CELLS // max(width, 1), 1)


def _parts(folder: Path) -> list[Path]:
    """The Parquet files in a folder, with part.2 before part.10."""
    parts = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".parquet", ".parq", ".pq")
        and path.is_file()
        and not any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
    ]
    if not parts:
        raise GaussmixError(f"{folder} is a folder with no .parquet files. Name a file in it.")
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))
