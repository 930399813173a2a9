"""Parquet and .npy, whose columns already have types."""

import io
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from ..errors import GaussmixError
from .arrays import as_matrix
from .batches import FileBatch, OpenFile, Origin
from .table import placeholder

BATCH_CELLS = 4 << 20  # decoding holds about eight copies of a batch at its peak
Read = Callable[[int, int], pl.DataFrame]  # from the first row and the count


@dataclass(frozen=True)
class Slices:
    """The batches of a file whose rows can be reached directly. It pickles."""

    read: Read
    starts: range
    first: pl.DataFrame | None = None
    """The first batch, if it has been read. Choosing the columns and every pass start with it."""

    def __call__(self, floats: Sequence[str]) -> Iterator[FileBatch]:
        for start in self.starts:
            frame = self.read(start, self.starts.step) if start or self.first is None else self.first
            yield FileBatch(frame, range(start + 1, start + 1 + len(frame)))

    def apart(self, count: int) -> list[Slices]:
        return [Slices(self.read, self.starts[i : i + count]) for i in range(0, len(self.starts), count)]


def open_parquet(origin: Origin, whole: bool) -> OpenFile:
    read, rows, width = _parquet(origin)
    # A slice decodes each page that it touches in full, so the fewer slices the better.
    return _sliced(read, rows, rows if whole else BATCH_CELLS // max(width, 1), named=True)


def parquet_cells(origin: Origin) -> int:
    _, rows, width = _parquet(origin)
    return rows * width


def open_npy(origin: Origin) -> OpenFile:
    array = _load_npy(origin)
    if not array.dtype.names and (array.ndim not in (1, 2) or not array.size):
        as_matrix(array)  # says what is wrong with the shape
    width = len(array.dtype.names or ()) or array[:1].size
    read = partial(_npy_rows, array if isinstance(origin, bytes) else origin)
    return _sliced(read, len(array), BATCH_CELLS // width, named=array.dtype.names is not None)


def _load_npy(origin: Origin) -> Any:
    try:
        return np.load(io.BytesIO(origin)) if isinstance(origin, bytes) else np.load(origin, mmap_mode="r")
    except ValueError as error:
        raise GaussmixError(f"The .npy file is not a plain array of numbers: {error}") from error


def _sliced(read: Read, rows: int, step: int, named: bool) -> OpenFile:
    starts = range(0, rows, max(step, 1))
    first = read(0, starts.step) if rows else pl.DataFrame()
    return OpenFile(Slices(read, starts, first), named, has_text=not all(kind.is_numeric() for kind in first.dtypes))


def _parquet(origin: Origin) -> tuple[Read, int, int]:
    """How to read a file or a folder, and its counts of rows and columns."""
    if isinstance(origin, Path) and origin.is_dir():
        paths = parquet_parts(origin)
        parts = [pl.scan_parquet(path, glob=False, hive_partitioning=False) for path in paths]
        edges, stored = list(accumulate(map(_length, parts), initial=0)), parts[0].collect_schema()
        keys = _hive_keys([path.parent.relative_to(origin) for path in paths]).drop(stored, strict=False)
        parts = [
            part.with_columns(pl.lit(key[i], key.dtype).alias(key.name) for key in keys) for i, part in enumerate(parts)
        ]
        return partial(_folder_rows, parts, edges), edges[-1], len(stored) + keys.width
    # Polars' own batching reads row groups ahead for each thread: over a gigabyte on 16 cores.
    query = pl.scan_parquet(origin, glob=False, hive_partitioning=False)
    return partial(_parquet_rows, query), _length(query), len(query.collect_schema())


def _parquet_rows(query: pl.LazyFrame, start: int, count: int) -> pl.DataFrame:
    return query.slice(start, count).collect()


def _folder_rows(parts: list[pl.LazyFrame], edges: list[int], start: int, count: int) -> pl.DataFrame:
    # A slice of the whole folder would open every file that comes before it.
    first, last = bisect_right(edges, start) - 1, bisect_left(edges, start + count)
    return _parquet_rows(pl.concat(parts[first:last]), start - edges[first], count)


def _hive_keys(folders: list[Path]) -> pl.DataFrame:
    """What folders such as site=north say of each part. Polars would also read those above the data's own."""
    pairs = [{k: unquote(v) for k, v in re.findall(r"([^/=]+)=([^/]*)", folder.as_posix())} for folder in folders]
    if not any(pairs):
        return pl.DataFrame()
    text = pl.DataFrame(pairs, infer_schema_length=None).write_csv().encode()
    return pl.read_csv(text, infer_schema_length=None, null_values="__HIVE_DEFAULT_PARTITION__", try_parse_dates=True)


def _length(query: pl.LazyFrame) -> int:
    return query.select(pl.len()).collect().item()


def _npy_rows(array: np.ndarray | Path, start: int, count: int) -> pl.DataFrame:
    rows = _read_rows(array, start, count) if isinstance(array, Path) else array[start : start + count]
    if rows.dtype.names:
        return pl.DataFrame(rows)
    return pl.DataFrame({placeholder(j): column for j, column in enumerate(np.array(as_matrix(rows).T, order="C"))})


def _read_rows(path: Path, start: int, count: int) -> np.ndarray:
    """The mapping gives only the layout: to touch its pages after the file has shrunk would end the process."""
    array = _load_npy(path)
    rows, first = array[start : start + count], array.offset + start * array.strides[0]
    if array.flags.c_contiguous:
        return np.fromfile(path, array.dtype, rows.size, offset=first).reshape(rows.shape)
    offsets = range(first, first + array.nbytes, array.strides[1])
    return np.array([np.fromfile(path, array.dtype, len(rows), offset=offset) for offset in offsets]).T


def parquet_parts(folder: Path) -> list[Path]:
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
