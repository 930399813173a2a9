"""CSV, TSV and space-aligned text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from gaussmix.errors import GaussmixError
from gaussmix.tables import text
from gaussmix.tables.layout import TOP_ROWS, Layout, Row, find_layout
from gaussmix.tables.source import Batch, Options, Origin, Source

if TYPE_CHECKING:
    from _csv import Reader

_FIRST_BLOCK_BYTES = 1 << 18
_COMMENT = re.compile(rb"^[ \t]*#+(?:[ \t][^\n]*|\r?)$", re.MULTILINE)


class Dialect(NamedTuple):
    separator: str
    gap: str | None = None
    """In aligned text, a pattern for the space between cells."""

    def prepare(self, block: bytes) -> bytes:
        """The block with comments blanked and one separator in each gap."""
        if b"#" in block:
            block = _COMMENT.sub(b"", block)
        if self.gap is None:
            return block
        trimmed = pl.Series(block.decode().split("\n")).str.strip_chars(" \t\r")
        return trimmed.str.replace_all(self.gap, self.separator).str.join("\n").item().encode()

    def reader(self, block: bytes, strict: bool = False) -> "Reader":
        lines = io.StringIO(block.decode(), newline="")
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)


_COMMA, _ONE_COLUMN = Dialect(","), Dialect("\x1f")
# In order of preference, each with a pattern that a file of that dialect must contain.
_DIALECTS = {
    Dialect("\t"): rb"\t",
    Dialect(";"): rb";",
    Dialect("|"): rb"\|",
    _COMMA: rb",",
    Dialect(" ", gap=r"[ \t]{2,}|\t"): rb"[ \t]",
    Dialect("\t", gap=r"[ \t]{2,}"): rb"[ \t]{2}",
    _ONE_COLUMN: rb"",
}


def open_delimited(origin: Origin, options: Options) -> Source:
    encoding = options.encoding or text.detect_encoding(origin)
    lines = _top_lines(origin, encoding)
    top = b"".join(lines)
    dialect, layout, first_line = _sniff(top, options)
    if layout.header is None and options.header is not False:
        layout = layout._replace(header=_commented_header(lines[:first_line], dialect, layout))
    names, renamed = layout.names()
    parser = _Parser(dialect, names, layout)

    def data_blocks() -> Iterator[bytes]:
        to_skip = first_line
        for block in text.blocks(origin, encoding, max(4 * len(top), _FIRST_BLOCK_BYTES)):
            if to_skip:
                *above, block = block.split(b"\n", to_skip)
                to_skip -= len(above)
            if not to_skip:
                yield dialect.prepare(block)

    # The columns are chosen from the first block, so it is parsed once, and as text.
    first, first_count = parser.parse(next(data_blocks(), b""), layout.start + 1, ())

    def batches(floats: Sequence[str]) -> Iterator[Batch]:
        yield first
        row = layout.start + 1 + first_count
        for block in islice(data_blocks(), 1, None):
            batch, count = parser.parse(block, row, floats)
            row += count
            yield batch

    notes = layout.notes + renamed + _comma_notes(dialect, layout, options)
    return Source(batches, layout.header is not None, notes)


def _top_lines(origin: Origin, encoding: str) -> list[bytes]:
    """Enough lines to see past the comments and titles."""
    lines: list[bytes] = []
    filled = size = 0
    for block in text.blocks(origin, encoding, _FIRST_BLOCK_BYTES):
        for line in io.BytesIO(block):
            lines.append(line)
            filled += bool(line.strip()) and not _COMMENT.match(line)
            size += len(line)
            if filled == TOP_ROWS or (filled > 20 and size > 1 << 20):
                return lines
    return lines


def _sniff(top: bytes, options: Options) -> tuple[Dialect, Layout, int]:
    """The dialect that makes the best table, its layout, and the count of lines above its data."""
    readings = []
    for dialect, sign in _DIALECTS.items():
        if not re.search(sign, top):
            continue
        # The wrong separator can make a cell longer than the csv module allows.
        with suppress(csv.Error):
            reader = dialect.reader(dialect.prepare(top))
            rows, line_counts = [], [0]
            for row in reader:
                rows.append(row)
                line_counts.append(reader.line_num)
            if any("".join(row).strip() for row in rows):
                layout = _align_header(find_layout(rows, options))
                readings.append((dialect, layout, line_counts[layout.start]))
    if not readings:
        raise GaussmixError("The file is empty. Check that it was saved completely.")
    return max(readings, key=lambda reading: _merit(reading[0], reading[1], options))


def _merit(dialect: Dialect, layout: Layout, options: Options) -> tuple[int, ...]:
    """Numbers at all come first, then a header as wide as the data, then the most digits read as numbers."""
    header, sample = layout.header, layout.sample
    cells = (cell for row in sample for cell in row if options.notation.is_number(cell))
    digits_in_numbers = len(re.findall(r"\d", "".join(cells)))
    if header is None:
        fits = not layout.notes  # A skipped title may be the header under another separator.
    elif len(header) == 1 and "," in header[0]:
        fits = options.decimal == ","
    else:
        fits = max(map(_extent, sample)) <= len(header) <= max(map(len, sample))
    even = len(set(map(len, sample))) == 1
    if not layout.numeric:
        return (False, even, layout.width > 1)
    return (True, fits, digits_in_numbers, even, dialect != _COMMA or options.decimal != ",")


def _extent(row: Row) -> int:
    """The length of a row without its trailing blank cells."""
    return next((j for j in range(len(row), 0, -1) if row[j - 1].strip()), 0)


def _align_header(layout: Layout) -> Layout:
    """Make the header as wide as the data, where the difference has an innocent cause."""
    if layout.header is None:
        return layout
    header = list(layout.header)
    if re.match(r"#+\w", header[0]):
        header[0] = header[0].lstrip("#")
    widest = max(map(_extent, layout.sample))
    firsts = [row[0] for row in layout.sample]
    ascending = all(map(str.isdecimal, firsts)) and firsts == sorted(firsts, key=int)
    row_names = len(set(firsts)) == len(firsts) and (ascending or 0 not in layout.numeric)
    if len(header) > 1 and row_names and all(_extent(row) == len(header) + 1 for row in layout.sample):
        header.insert(0, "")  # R's write.table leaves the row names without a heading.
    return layout._replace(header=header[: max(_extent(header), widest)])


def _commented_header(above: list[bytes], dialect: Dialect, layout: Layout) -> Row | None:
    """The last comment above the data that has a name for each column."""
    comments = (line.lstrip(b"# \t") for line in reversed(above) if _COMMENT.match(line))
    for comment in islice((line for line in comments if re.search(rb"[^\s#=-]", line)), 2):
        names = next(dialect.reader(dialect.prepare(comment)), [])
        if len(names) == layout.width:
            return names
    return None


def _comma_notes(dialect: Dialect, layout: Layout, options: Options) -> tuple[str, ...]:
    """A line such as 1,5 is two numbers or one, and only a header with two names settles which."""
    lines = [",".join(row) for row in layout.sample if len(row) == (2 if dialect == _COMMA else 1)]
    pairs = [line for line in lines if re.fullmatch(r"-?\d+,\d+", line)]
    if options.decimal or not pairs or (dialect == _COMMA and (layout.header or pairs != lines)):
        return ()
    read, other, mark = ("two numbers", "one", ",") if dialect == _COMMA else ("one number", "two", ".")
    return (f"Lines such as {pairs[0]!r} were read as {read}. If they hold {other}, pass --decimal '{mark}'.",)


class _Parser:
    """Cuts blocks into cells: Polars takes the regular ones, and the csv module those that need care."""

    def __init__(self, dialect: Dialect, names: list[str], layout: Layout) -> None:
        self.dialect = dialect
        self.schema = dict.fromkeys(names, pl.String)
        # A separator at the end of each row adds a cell that must be empty.
        self.padding = [f"\0{j}" for j in range(len(names), layout.width)]
        # A delimited row may stop short of trailing text, but in aligned text any gap shifts the cells.
        self.fewest = len(names) if dialect.gap else min(max(layout.numeric, default=0) + 1, len(names))

    def parse(self, block: bytes, first_row: int, floats: Sequence[str]) -> tuple[Batch, int]:
        """The block's data, and how many rows it has with the blank ones."""
        reread = None
        if floats and (frame := self._regular(block, floats)) is not None:
            reread = partial(self._as_typed, block)
        elif (frame := self._regular(block, ())) is None:
            return self._irregular(block, first_row)
        return Batch(frame, range(first_row, first_row + len(frame)), reread), len(frame)

    def _as_typed(self, block: bytes) -> pl.DataFrame:
        return self.parse(block, 1, ())[0].frame

    def _irregular(self, block: bytes, first_row: int) -> tuple[Batch, int]:
        width = len(self.schema)
        kept, numbers, number = [], [], first_row - 1
        try:
            for number, row in enumerate(self.dialect.reader(block, strict=True), first_row):
                if not (extent := _extent(row)):
                    continue
                if extent > width or len(row) < self.fewest:
                    raise GaussmixError(
                        f"Row {number} has {len(row)} cell{'s' * (len(row) > 1)}, but the table is {width} "
                        f"wide: {self.dialect.separator.join(row)!r:.80}. Remove the row, write NA for a "
                        "missing cell, or put quotes around a cell that contains the separator."
                    )
                kept.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
                numbers.append(number)
        except csv.Error as error:
            raise GaussmixError(f"Row {number + 1} has a misplaced quote ({error}). Correct it.") from error
        return Batch(pl.DataFrame(kept, self.schema, orient="row"), numbers), number + 1 - first_row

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
