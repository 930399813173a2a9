"""Parquet and .npy, whose columns already have types."""

import io
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import GaussmixError
from .arrays import as_matrix
from .source import Batch, Origin, Source, placeholder

BATCH_CELLS = 4 << 20  # decoding holds about eight copies of a batch at its peak
Read = Callable[[int, int], pl.DataFrame]  # from the first row and the count


@dataclass(frozen=True)
class Slices:
    """The batches of a file whose rows can be reached directly. It pickles."""

    read: Read
    starts: range
    first: pl.DataFrame | None = None
    """The first batch, if it has been read. Choosing the columns and every pass start with it."""

    def __call__(self, floats: Sequence[str]) -> Iterator[Batch]:
        for start in self.starts:
            frame = self.read(start, self.starts.step) if start or self.first is None else self.first
            yield Batch(frame, range(start + 1, start + 1 + len(frame)))

    def apart(self, count: int) -> list["Slices"]:
        return [Slices(self.read, self.starts[i : i + count]) for i in range(0, len(self.starts), count)]


def open_parquet(origin: Origin, whole: bool) -> Source:
    read, rows, width = _parquet(origin)
    # A slice decodes each page that it touches in full, so the fewer slices the better.
    return Source(_slices(read, rows, rows if whole else BATCH_CELLS // max(width, 1)))


def parquet_cells(origin: Origin) -> int:
    _, rows, width = _parquet(origin)
    return rows * width


def open_npy(origin: Origin) -> Source:
    array = load_npy(origin)
    mapped = array.dtype.char in "fd" and array.dtype.isnative
    matrix = as_matrix(array) if mapped or not array.ndim else None
    # Mapping the file afresh lets go of the pages already read.
    read = partial(_npy_rows, array if isinstance(origin, bytes) else origin)
    width = len(array.dtype.names or ()) or array[:1].size
    return Source(_slices(read, len(array), BATCH_CELLS // max(width, 1)), array.dtype.names is not None, array=matrix)


def load_npy(origin: Origin) -> np.ndarray:
    try:
        return np.load(io.BytesIO(origin)) if isinstance(origin, bytes) else np.load(origin, mmap_mode="r")
    except ValueError as error:
        raise GaussmixError(f"The .npy file is not a plain array of numbers: {error}") from error


def _slices(read: Read, rows: int, step: int) -> Slices:
    starts = range(0, rows, max(step, 1))
    return Slices(read, starts, read(0, starts.step) if rows else None)


def _parquet(origin: Origin) -> tuple[Read, int, int]:
    """How to read a file or a folder, and its counts of rows and columns."""
    if isinstance(origin, Path) and origin.is_dir():
        parts = _parts(origin)
        schema = pl.scan_parquet(parts, glob=False, hive_partitioning=True).collect_schema()
        edges = list(accumulate((_length(pl.scan_parquet(part, glob=False)) for part in parts), initial=0))
        return partial(_folder_rows, parts, edges, schema), edges[-1], len(schema)
    # Polars' own batching reads row groups ahead for each thread: over a gigabyte on 16 cores.
    query = pl.scan_parquet(origin, glob=False, hive_partitioning=False)
    return partial(_parquet_rows, query), _length(query), len(query.collect_schema())


def _parquet_rows(query: pl.LazyFrame, start: int, count: int) -> pl.DataFrame:
    return query.slice(start, count).collect()


def _folder_rows(parts: list[Path], edges: list[int], schema: pl.Schema, start: int, count: int) -> pl.DataFrame:
    # A slice of the whole folder would open every file that comes before it.
    first, last = bisect_right(edges, start) - 1, bisect_left(edges, start + count)
    query = pl.scan_parquet(parts[first:last], glob=False, hive_partitioning=True, schema=schema, hive_schema=schema)
    return _parquet_rows(query, start - edges[first], count)


def _length(query: pl.LazyFrame) -> int:
    return query.select(pl.len()).collect().item()


def _npy_rows(array: np.ndarray | Path, start: int, count: int) -> pl.DataFrame:
    rows = (load_npy(array) if isinstance(array, Path) else array)[start : start + count]
    if rows.dtype.names:
        return pl.DataFrame(np.array(rows))
    columns = np.array(as_matrix(rows).T, order="C")
    return pl.DataFrame({placeholder(j): column for j, column in enumerate(columns)})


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
