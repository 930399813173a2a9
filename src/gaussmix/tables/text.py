"""A text file as blocks of whole rows in UTF-8."""

import codecs
import gzip
import io
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

import chardet

from ..errors import GaussmixError
from .batches import Origin, open_bytes

BLOCK_BYTES = 4 << 20  # twice as much took a quarter longer, and half as much an eighth
LONGEST_LINE = 8 << 20  # bytes
_WIDE = 1024  # columns; each has a fixed cost in each block, so wider files need longer blocks
_SAMPLE_BYTES = 1 << 20
_LONGEST_CELL = 1 << 17  # bytes, as in the csv module
# A header is too short to tell all the encodings there are apart.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "big5", "cp932", "cp949"),
)


def detect_encoding(origin: Origin) -> str:
    with unzipped(origin) as stream:
        # Lines of plain ASCII say nothing, and would drown those that do.
        telling = b"".join(line for line in io.BytesIO(stream.read(_SAMPLE_BYTES)) if not line.isascii() or 0 in line)
    encoding = chardet.detect(telling, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if encoding is None:
        raise GaussmixError("The file is not text, Excel, Parquet or .npy. Save it as one of those.")
    return encoding


def blocks(origin: Origin, encoding: str, size: int, width: int = 1, most: int = sys.maxsize) -> Iterator[bytes]:
    """A piece of about `size` bytes and then full blocks, each cut at a line end outside quotes."""
    full = min(BLOCK_BYTES * math.ceil(width / _WIDE), most)
    with unzipped(origin) as stream:
        text = io.TextIOWrapper(stream, encoding)
        read = stream.read if codecs.lookup(encoding).name == "utf-8" else lambda n: text.read(n).encode()
        rest, size = b"", min(size, full)
        while piece := read(size):
            block = rest + piece + read(int(piece.endswith(b"\r")))
            block = re.sub(rb"\r(?!\n)", b"\n", block) if b"\r" in block else block
            end = len(block) if len(piece) < size else _last_row_end(block)
            if (block.find(b"\n") + 1 or len(block)) > LONGEST_LINE:
                raise GaussmixError(f"A line is over {LONGEST_LINE >> 20} MB long. Save each row on a line of its own.")
            rest, size = block[end:], full
            yield block[:end]
        yield rest


def _last_row_end(block: bytes) -> int:
    """A quote that has been open for longer than any cell is taken for an inch mark."""
    end = last = block.rfind(b"\n") + 1
    quotes = block.count(b'"', 0, end) if b'"' in block else 0
    while quotes % 2 and last - end < _LONGEST_CELL:
        start = block.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - block.count(b'"', start, end), start
    return end if last - end < _LONGEST_CELL else last


@contextmanager
def unzipped(origin: Origin) -> Iterator[BinaryIO]:
    with open_bytes(origin) as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        yield cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if zipped else stream
