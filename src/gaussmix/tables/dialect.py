"""How a text file separates its cells, as its first lines show."""

import csv
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice
from statistics import mode
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from ..errors import GaussmixError
from ..notes import Note
from .batches import ReadOptions, option
from .censoring import SIGN, unsigned
from .layout import TOP_ROWS, Layout, Row, extent, find_layout
from .numerals import Notation
from .text import LONGEST_LINE

if TYPE_CHECKING:
    from _csv import Reader

_COMMENT = re.compile(rb"^[ \t]*#+(?:[ \t][^\n]*|\r?)$", re.MULTILINE)
_MOST_LINES = 100_000  # in which to find the table
_MOST_COLUMNS = 100_000  # Polars takes about 10 kB for each


class Dialect(NamedTuple):
    separator: str
    gap: str | None = None
    """In aligned text, a pattern for the space between cells."""
    width: int = 0
    """Where rows start with text, their count of cells. A line of that many, with a number, is no comment."""

    def prepare(self, block: bytes) -> bytes:
        """The block with comments blanked and one separator in each gap."""
        if b"#" in block:
            block = _COMMENT.sub(lambda line: line[0] if self.width and self._is_row(line[0]) else b"", block)
        if self.gap is None:
            return block
        trimmed = pl.Series(block.decode().split("\n")).str.strip_chars(" \t\r")
        if self.separator == " " and not (block.isascii() and b"<" not in block and b">" not in block):
            trimmed = trimmed.str.replace_all(rf"({SIGN}) +([-+.,]?[0-9])", "${1}${2}")  # < 3 is one cell
        return trimmed.str.replace_all(self.gap, self.separator).str.join("\n").item().encode()

    def reader(self, block: bytes, strict: bool = False) -> Reader:
        lines = io.StringIO(block.decode(), newline="")
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)

    def _is_row(self, line: bytes) -> bool:
        cells = next(self.reader(line))
        return len(cells) == self.width and any(map(Notation().is_measured, cells))


# In order of preference, each with the signs of which a file of that dialect must contain one.
_DIALECTS = {
    Dialect("\t"): [b"\t"],
    Dialect(";"): [b";"],
    Dialect("|"): [b"|"],
    Dialect(","): [b","],
    Dialect(" ", gap=r"[ \t]{2,}|\t"): [b" ", b"\t"],
    Dialect("\t", gap=r"[ \t]{2,}"): [b"  ", b" \t", b"\t ", b"\t\t"],
    Dialect("\x1f"): [b""],  # one column
}


def top_lines(blocks: Iterable[bytes]) -> list[bytes]:
    """Enough lines to see past the comments and titles."""
    lines: list[bytes] = []
    filled = size = 0
    for block in blocks:
        for line in io.BytesIO(block):
            lines.append(line)
            filled += bool(line.strip()) and not _COMMENT.match(line)
            size += len(line)
            if (
                filled == TOP_ROWS
                or (filled > 20 and size > 1 << 20)
                or len(lines) == _MOST_LINES
                or size > LONGEST_LINE
            ):
                return lines
    return lines


def sniff(lines: list[bytes], options: ReadOptions) -> tuple[Dialect, Layout, int]:
    """The dialect that makes the best table, its layout, and the count of lines above its data."""
    readings = _readings(b"".join(lines), options)
    dialect, layout, above = max(readings, key=lambda reading: _merit(reading[0], reading[1], options))
    if layout.header is None and options.header is not False:
        layout = layout._replace(header=_commented_header(lines[:above], dialect, layout))
    return dialect, layout._replace(notes=layout.notes + _comma_notes(dialect, layout, options)), above


def _readings(top: bytes, options: ReadOptions) -> list[tuple[Dialect, Layout, int]]:
    readings = []
    for dialect, signs in _DIALECTS.items():
        # The wrong separator can make a cell longer than the csv module allows.
        with suppress(csv.Error):
            if any(sign in top for sign in signs) and (reading := _reading(top, dialect, options)):
                readings.append(reading)
    if not readings:
        raise GaussmixError(
            f"The file is empty, or its first {_MOST_LINES:,} lines hold no table. Check how it was saved."
        )
    return readings


def _reading(top: bytes, dialect: Dialect, options: ReadOptions) -> tuple[Dialect, Layout, int] | None:
    widths = [len(row) for row in dialect.reader(dialect.prepare(top) if dialect.gap else top) if row] or [0]
    if max(widths) > _MOST_COLUMNS:
        raise GaussmixError(f"A line has over {_MOST_COLUMNS:,} columns. Save the values as .npy, or one to a line.")
    dialect = dialect._replace(width=0 if dialect.gap else mode(widths))
    for tried in (dialect, dialect._replace(width=0)):
        reader = tried.reader(tried.prepare(top))
        numbered = [(row, reader.line_num) for row in reader]
        rows, line_counts = [row for row, _ in numbered], [0, *(count for _, count in numbered)]
        if not any("".join(row).strip() for row in rows):
            return None
        layout = _align_header(find_layout(rows, options))
        if 0 not in layout.numeric or not tried.width or not _COMMENT.search(top):
            break
    return tried._replace(width=0 if 0 in layout.numeric else tried.width), layout, line_counts[layout.start]


def _merit(dialect: Dialect, layout: Layout, options: ReadOptions) -> tuple[int, ...]:
    """Numbers at all come first, then a header as wide as the data, then the most digits read as numbers."""
    header, sample = layout.header, layout.sample
    numbers = "".join(filter(options.notation.is_measured, chain(*sample)))
    digits_in_numbers = len(re.sub(r"\D+", "", numbers))
    if header is None:
        fits = not layout.notes  # A skipped title may be the header under another separator.
    elif len(header) == 1 and "," in header[0]:
        fits = options.decimal == ","
    else:
        fits = max(map(extent, sample)) <= len(header) <= max(map(len, sample))
    even = len(set(map(len, sample))) == 1
    if not layout.numeric:
        return (False, even, layout.width > 1)
    return (True, fits, digits_in_numbers, even, dialect.separator != "," or options.decimal != ",")


def _align_header(layout: Layout) -> Layout:
    """Make the header as wide as the data, where the difference has an innocent cause."""
    if layout.header is None:
        return layout
    header = list(layout.header)
    if re.match(r"#+\w", header[0]):
        header[0] = header[0].lstrip("#")
    widest = max(map(extent, layout.sample))
    firsts = [row[0] for row in layout.sample]
    ascending = all(map(str.isdecimal, firsts)) and firsts == sorted(firsts, key=int)
    row_names = len(set(firsts)) == len(firsts) and (ascending or 0 not in layout.numeric)
    if len(header) > 1 and row_names and all(extent(row) == len(header) + 1 for row in layout.sample):
        header.insert(0, "")  # R's write.table leaves the row names without a heading.
    return layout._replace(header=header[: max(extent(header), widest)])


def _commented_header(above: list[bytes], dialect: Dialect, layout: Layout) -> Row | None:
    """The last comment above the data that has a name for each column."""
    comments = (line.lstrip(b"# \t") for line in reversed(above) if _COMMENT.match(line))
    for comment in islice((line for line in comments if re.search(rb"[^\s#=-]", line)), 2):
        names = next(dialect.reader(dialect.prepare(comment)), [])
        if len(names) == layout.width:
            return names
    return None


def _comma_notes(dialect: Dialect, layout: Layout, options: ReadOptions) -> tuple[str, ...]:
    """A line such as 1,5 is two numbers or one, and only a header with two names settles which."""
    by_comma = dialect.separator == ","
    lines = [",".join(row) for row in layout.sample if len(row) == (2 if by_comma else 1)]
    pairs = [line for line in lines if re.fullmatch(r"-?\d+,\d+", unsigned(line))]
    if options.decimal or not pairs or (by_comma and (layout.header or pairs != lines)):
        return ()
    read, other, mark = ("two numbers", "one", ",") if by_comma else ("one number", "two", ".")
    return (
        Note(
            f"Lines such as {pairs[0]!r} were read as {read}. If they hold {other}, use ", option("decimal", mark), "."
        ),
    )
