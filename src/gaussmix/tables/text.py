"""A text file as blocks of whole rows in UTF-8."""

import codecs
import gzip
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

import chardet

from ..errors import GaussmixError
from .source import Origin, open_bytes

BLOCK_BYTES = 4 << 20  # twice as much took a quarter longer, and half as much an eighth
_WIDE = 1024  # columns; each has a fixed cost in each block, so wider files need longer blocks
_SAMPLE_BYTES = 1 << 20
_LONGEST_CELL = 1000  # lines


def detect_encoding(origin: Origin) -> str:
    with _unzipped(origin) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    encoding = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, compat_names=False)["encoding"]
    if encoding is None:
        raise GaussmixError("The file is not text, Excel, Parquet or .npy. Save it as one of those.")
    return "utf-8" if encoding == "ascii" else encoding


def blocks(origin: Origin, encoding: str, size: int, width: int = 1) -> Iterator[bytes]:
    """A piece of about `size` bytes and then full blocks, each cut at a line end outside quotes."""
    full = BLOCK_BYTES * math.ceil(width / _WIDE)
    with _unzipped(origin) as stream:
        if codecs.lookup(encoding).name != "utf-8":
            text = io.TextIOWrapper(stream, encoding)
            read, readline = (lambda n: text.read(n).encode()), (lambda: text.readline().encode())
        else:
            read, readline = stream.read, stream.readline
        while block := read(min(size, full)):
            size, rest = full, [readline()]
            quotes = (block.count(b'"') if b'"' in block else 0) + rest[0].count(b'"')
            while quotes % 2 and len(rest) < _LONGEST_CELL:
                rest.append(readline())
                quotes += rest[-1].count(b'"')
            block += b"".join(rest)
            yield re.sub(rb"\r(?!\n)", b"\n", block) if b"\r" in block else block


@contextmanager
def _unzipped(origin: Origin) -> Iterator[BinaryIO]:
    with open_bytes(origin) as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        yield cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if zipped else stream
