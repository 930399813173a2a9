"""Telling a file's format, and opening it with the reader for that."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from ..errors import GaussmixError
from ..forks import check_polars
from ..notes import Note
from .batches import OpenFile, Origin, ReadOptions, open_bytes, option
from .binary import open_npy, open_parquet, parquet_cells, parquet_parts
from .delimited import open_delimited
from .spss_stata import SIGNATURE, SPSS, STATA, category_labels, open_spss_or_stata
from .text import unzipped

_PARQUET = re.compile(rb"PAR1[^ -~]")
_NOT_READ = {
    "a gzipped SPSS file": SPSS,
    "a gzipped Stata file": STATA,
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "an R file (RDS or RData)": rb"RD[XAB][23]\n|X\n\0\0\0",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "an HDF5 or NetCDF file": rb"\x89HDF|CDF[\x01\x02\x05]",
    "an FCS file": rb"FCS\d\.\d {4}",
    "a FITS file": rb"SIMPLE  = ",
    "an Arrow (Feather) file": rb"ARROW1\0",
    "an SQLite database": rb"SQLite format 3",
    "a Python pickle": rb"\x80[\x02-\x05][\x95c}\](]",
    "an ARFF file": rb"(?i:(%[^\n]*\n|\s)*@relation\s)",
    "a JSON file": rb'\s*(\[\s*)?\{\s*"|\s*\[\s*\[|\s*\[[-+\d\s.eE]+,[-+\d\s.,eE]*(\]\s*)?$',
    "an HTML or XML file": rb"(?i:\s*<(\?xml|!doctype|html|table))",
    "a PDF file": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*",
    "a bzip2, xz, zstd, 7z or RAR archive": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a",
    "a tar archive": rb".{257}ustar *\0",
}


def is_larger(path: str | os.PathLike[str], size: int) -> bool:
    """Whether a whole read of a file would hold more bytes than this. Not for a pipe, or if there is no such file."""
    origin = Path(path).expanduser()
    with explained():
        if not (origin.is_file() or origin.is_dir()):
            return False
        if _PARQUET.match(_magic(origin)):
            return 8 * parquet_cells(origin) > size
        with unzipped(origin) as stream:  # a gzip's own record of its size wraps at 4 GB, and covers one member
            stream.seek(size)
            return bool(stream.read(1))


def origin_of(source: str | os.PathLike[str] | bytes) -> Origin:
    if isinstance(source, bytes):
        return source
    path = Path(source).expanduser()
    return path.absolute() if path.is_dir() or path.is_file() else path.read_bytes()  # A pipe can be read only once.


def stamp(origin: Origin) -> list[tuple[int, int]]:
    """What differs once a file, or any part of a folder, has been written to."""
    paths = [] if isinstance(origin, bytes) else parquet_parts(origin) if origin.is_dir() else [origin]
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, paths)]


def _magic(origin: Origin) -> bytes:
    if isinstance(origin, Path) and origin.is_dir():
        return b"PAR1\0"
    with open_bytes(origin) as stream:
        return stream.read(16)


def open_file(origin: Origin, options: ReadOptions) -> OpenFile:
    """Open a file by what its first bytes say it is, since extensions mislead and pipes have none."""
    magic = _magic(origin)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from .workbook import open_workbook

        opened = open_workbook(origin, options)
    elif options.sheet is not None:
        raise GaussmixError("The file is not a workbook, so it has no sheets. Leave out ", option("sheet"), ".")
    elif magic.startswith(b"\x93NUMPY"):
        return open_npy(origin)
    elif _PARQUET.match(magic):
        return open_parquet(origin, options.whole)
    elif SIGNATURE.match(magic):
        return open_spss_or_stata(origin, options.encoding)
    else:
        _refuse_other_formats(origin)
        opened = open_delimited(origin, options)
    if opened.named or options.header is False:
        return opened
    note = "No header was found, so the columns are column_1 and so on. If there is one, use "
    return opened._replace(notes=(*opened.notes, Note(note, option("header", True), ".")))


def declared_categories(origin: Origin, encoding: str | None) -> tuple[dict[str, dict[Any, str]], set[str]]:
    """For each column whose codes the file names, those names; and the columns that it declares to be scales."""
    return category_labels(origin, encoding) if SIGNATURE.match(_magic(origin)) else ({}, set())


def _refuse_other_formats(origin: Origin) -> None:
    with unzipped(origin) as stream:
        start = stream.read(1 << 16).removeprefix(b"\xef\xbb\xbf")
    for name, signature in _NOT_READ.items():
        if re.match(signature, start, re.DOTALL):
            raise GaussmixError(f"This is {name}, which gaussmix does not read. Save its table as CSV or Parquet.")


@contextmanager
def explained() -> Iterator[None]:
    """Turn the readers' failures into messages for the user."""
    check_polars()
    try:
        yield
    except UnicodeError as error:
        raise GaussmixError(f"The text cannot be decoded ({error}). Use ", option("encoding"), ".") from error
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        if isinstance(error, OSError) and error.filename:
            raise GaussmixError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from error
        cause = str(error).partition("\n")[0]
        raise GaussmixError(f"The file cannot be read: {cause}. Check that it is complete.") from error
