"""Telling a file's format, and opening it with the reader for that."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ..errors import GaussmixError
from ..forks import check_polars
from .binary import open_npy, open_parquet, parquet_cells
from .delimited import open_delimited
from .source import Options, Origin, Source, open_bytes


def unpacked_size(path: str | os.PathLike[str]) -> int:
    """Roughly the bytes that a whole read of a file would hold; 0 for a pipe, or if there is no such file."""
    origin = Path(path).expanduser()
    with explained():
        if not (origin.is_file() or origin.is_dir()):
            return 0
        magic = _magic(origin)
        if _is_parquet(magic):
            return 8 * parquet_cells(origin)
        return origin.stat().st_size * (4 if magic.startswith(b"\x1f\x8b") else 1)


def origin_of(source: str | os.PathLike[str] | bytes) -> Origin:
    if isinstance(source, bytes):
        return source
    path = Path(source).expanduser()
    return path.absolute() if path.is_dir() or path.is_file() else path.read_bytes()  # A pipe can be read only once.


def _magic(origin: Origin) -> bytes:
    if isinstance(origin, Path) and origin.is_dir():
        return b"PAR1\0"
    with open_bytes(origin) as stream:
        return stream.read(6)


def _is_parquet(magic: bytes) -> bool:
    return magic.startswith(b"PAR1") and not magic[4:5].decode("latin-1").isprintable()


def open_file(origin: Origin, options: Options) -> Source:
    """Open a file by what its first bytes say it is, since extensions mislead and pipes have none."""
    magic = _magic(origin)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from .workbook import open_workbook

        opened = open_workbook(origin, options)
    elif options.sheet is not None:
        raise GaussmixError("The file is not a workbook, so it has no sheets. Leave out --sheet.")
    elif magic == b"\x93NUMPY":
        return open_npy(origin)
    elif _is_parquet(magic):
        return open_parquet(origin, options.whole)
    else:
        opened = open_delimited(origin, options)
    if opened.named or options.header is False:
        return opened
    note = "No header was found, so the columns are column_1 and so on. If there is one, pass --header."
    return opened._replace(notes=(*opened.notes, note))


@contextmanager
def explained() -> Iterator[None]:
    """Turn the readers' failures into messages for the user."""
    check_polars()
    try:
        yield
    except UnicodeError as error:
        raise GaussmixError(f"The text cannot be decoded ({error}). Name its --encoding.") from error
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        if isinstance(error, OSError) and error.filename:
            raise GaussmixError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from error
        cause = str(error).partition("\n")[0]
        raise GaussmixError(f"The file cannot be read: {cause}. Check that it is complete.") from error
