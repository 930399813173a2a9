"""CSV, TSV and space-aligned text."""

import csv
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import polars as pl

from ..errors import GaussmixError
from . import text
from .batches import FOOTER_ROWS, FileBatch, OpenFile, Origin, ReadOptions
from .dialect import Dialect, sniff, top_lines
from .layout import Layout, extent

_FIRST_BLOCK_BYTES = 1 << 18
_MOST_CELLS = 4 << 20  # in a block of a wide file that is streamed


def open_delimited(origin: Origin, options: ReadOptions) -> OpenFile:
    encoding = options.encoding or text.detect_encoding(origin)
    top = top_lines(text.blocks(origin, encoding, _FIRST_BLOCK_BYTES))
    dialect, layout, first_line = sniff(top, options)
    names, renamed = layout.names()
    parser = _Parser(dialect, names, layout)

    size, cell_bytes = max(4 * sum(map(len, top)), _FIRST_BLOCK_BYTES), max(map(len, top)) // len(names)
    most = sys.maxsize if options.whole else _MOST_CELLS * min(max(cell_bytes, 1), 8)

    def data_blocks() -> Iterator[bytes]:
        to_skip = first_line
        for block in text.blocks(origin, encoding, size, len(names), most):
            if to_skip:
                *above, block = block.split(b"\n", to_skip)
                to_skip -= len(above)
            if block and not to_skip:
                yield dialect.prepare(block)

    # The columns are chosen from the first block, so it is parsed once, and as text.
    first, first_count = parser.parse(next(data_blocks(), b""), layout.start + 1, ())

    def batches(floats: Sequence[str]) -> Iterator[FileBatch]:
        yield first
        row = layout.start + 1 + first_count
        for block in islice(data_blocks(), 1, None):
            batch, count = parser.parse(block, row, floats)
            row += count
            yield batch

    return OpenFile(batches, layout.header is not None, layout.notes + renamed)


class _Parser:
    """Cuts blocks into cells: Polars takes the regular ones, and the csv module those that need care."""

    def __init__(self, dialect: Dialect, names: list[str], layout: Layout) -> None:
        self.dialect = dialect
        self.schema = dict.fromkeys(names, pl.String)
        # A separator at the end of each row adds a cell that must be empty.
        self.padding = [f"\0{j}" for j in range(len(names), layout.width)]
        # A delimited row may stop short of trailing text, but in aligned text any gap shifts the cells.
        self.fewest = len(names) if dialect.gap else min(max(layout.numeric, default=0) + 1, len(names))

    def parse(self, block: bytes, first_row: int, floats: Sequence[str]) -> tuple[FileBatch, int]:
        """The block's data, and how many rows it has with the blank ones."""
        reread = None
        if not block or block.isspace():
            return FileBatch(pl.DataFrame(schema=self.schema), ()), block.count(b"\n")
        if floats and (frame := self._regular(block, floats)) is not None:
            reread = partial(self._as_typed, block)
        elif (frame := self._regular(block, ())) is None:
            return self._irregular(block, first_row)
        return FileBatch(frame, range(first_row, first_row + len(frame)), reread), len(frame)

    def _as_typed(self, block: bytes) -> pl.DataFrame:
        return self.parse(block, 1, ())[0].frame

    def _irregular(self, block: bytes, first_row: int) -> tuple[FileBatch, int]:
        width = len(self.schema)
        kept, numbers, flaws, number = [], [], dict[int, str](), first_row - 1
        try:
            for number, row in enumerate(self.dialect.reader(block, strict=True), first_row):
                if not (filled := extent(row)):
                    continue
                if filled > width or len(row) < self.fewest:
                    flaws[number] = (
                        f"Row {number} has {len(row)} cell{'s' * (len(row) > 1)}, but the table is {width} "
                        f"wide: {self.dialect.separator.join(row)!r:.80}. Remove the row, write NA for a "
                        "missing cell, or put quotes around a cell that contains the separator."
                    )
                    if len(flaws) > FOOTER_ROWS:
                        raise GaussmixError(flaws[min(flaws)])
                kept.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
                numbers.append(number)
        except csv.Error as error:
            raise GaussmixError(f"Row {number + 1} has a misplaced quote ({error}). Correct it.") from error
        return FileBatch(pl.DataFrame(kept, self.schema, orient="row"), numbers, flaws=flaws), number + 1 - first_row

    def _regular(self, block: bytes, floats: Sequence[str]) -> pl.DataFrame | None:
        """The block, if no row of it is blank, short or long, and the `floats` are plain numbers."""
        separator = self.dialect.separator
        schema = self.schema | dict.fromkeys(self.padding, pl.String) | dict.fromkeys(floats, pl.Float64)
        # Each marker slows the parser, so name only those that can occur.
        missing = [""] * (b'"' in block) + ["NA"] * bool(floats and b"N" in block)
        try:
            frame = pl.read_csv(
                block, has_header=False, separator=separator, schema=schema, null_values=missing or None
            )
        except pl.exceptions.PolarsError:
            return None
        if any(frame[name].count() for name in self.padding):
            return None
        if frame[:, -1].has_nulls() and (
            block.count(separator.encode()) != len(frame) * (frame.width - 1)
            or frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
        ):
            return None
        return frame[:, : len(self.schema)] if self.padding else frame
