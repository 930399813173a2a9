"""Excel workbooks."""

import io
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import fastexcel
import polars as pl

from ..errors import GaussmixError
from ..notes import Note
from .batches import FileBatch, OpenFile, Origin, ReadOptions, option
from .layout import TOP_ROWS, find_layout
from .table import listing

_ERROR_CELL = re.compile(rb'<c r="(\w+)"[^>]* t="e"[^>]*>.*?<v>(.*?)</v>', re.DOTALL)


def open_workbook(origin: Origin, options: ReadOptions) -> OpenFile:
    """The sheet that was asked for, or else the first with a table of numbers."""
    content = origin if isinstance(origin, bytes) else origin.read_bytes()
    with ThreadPoolExecutor(2) as pool:
        errors = pool.submit(_error_cells, content)
        try:
            book = fastexcel.read_excel(content)
            for name in _candidates(book.sheet_names, options.sheet):
                # As text, fastexcel rounds numbers to nine decimals, which would turn 1e-12 into 0.
                exact = pool.submit(_load, fastexcel.read_excel(content), name, "float")
                cells = _cells(_load(book, name, "string"), exact.result(), options.decimal or ".")
                if source := _open_sheet(cells, options):
                    break
            else:
                raise GaussmixError(
                    f"There is no table of numbers in {listing(_candidates(book.sheet_names, options.sheet))}. Use ",
                    option("sheet"),
                    f" with one of {listing(book.sheet_names)}.",
                )
        except fastexcel.FastExcelError as error:
            cause = str(error).partition("\n")[0].rpartition("error: ")[2]
            raise GaussmixError(
                f"The file is a zip archive or a workbook that cannot be read ({cause}). Unzip it, or save it as CSV."
            ) from error
    notes = source.notes + errors.result()
    if options.sheet is None and len(book.sheet_names) > 1:
        notes = (
            Note(f"Read sheet {name!r} of {listing(book.sheet_names)}; ", option("sheet"), " chooses another."),
            *notes,
        )
    return source._replace(notes=notes)


def _candidates(names: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return names
    known = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if str(sheet) not in known:
        raise GaussmixError(f"There is no sheet {sheet!r}. Use ", option("sheet"), f" with one of {listing(names)}.")
    return [known[str(sheet)]]


def _open_sheet(cells: pl.DataFrame, options: ReadOptions) -> OpenFile | None:
    if cells.is_empty():
        return None
    layout = find_layout(cells.head(TOP_ROWS).fill_null("").rows(), options)
    if not layout.numeric:
        return None
    names, renamed = layout.names()
    frame = cells[layout.start :].rename(dict(zip(cells.columns, names, strict=True)))
    filled = frame.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series().fill_null(False)
    batch = FileBatch(frame.filter(filled), (filled.arg_true() + layout.start + 1).to_list())
    return OpenFile(lambda _: iter([batch]), layout.header is not None, layout.notes + renamed)


def _load(book: fastexcel.ExcelReader, name: str, kind: Literal["string", "float"]) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()


def _cells(text: pl.DataFrame, exact: pl.DataFrame, decimal: str) -> pl.DataFrame:
    """The filled columns as text, with every digit of their numbers."""
    if text.is_empty():
        return text
    # End to end, since a call for each column would dominate in a wide sheet.
    shown, number = (pl.concat(frame.get_columns()).rechunk() for frame in (text, exact))
    rounded = shown.cast(pl.Float64, strict=False)
    cells = number.cast(pl.String).zip_with((rounded != number).fill_null(False), shown)
    if decimal == ",":
        cells = cells.str.replace(".", ",", literal=True).zip_with(rounded.is_not_null(), cells)
    columns = (cells.slice(j * len(text), len(text)).alias(name) for j, name in enumerate(text.columns))
    return pl.DataFrame([column for column in columns if column.count()])


def _error_cells(content: bytes) -> tuple[str, ...]:
    """A note on failed formulas, which fastexcel does not tell from blank cells."""
    if not zipfile.is_zipfile(stream := io.BytesIO(content)):
        return ()
    with zipfile.ZipFile(stream) as archive:
        sheets = (archive.read(part) for part in archive.namelist() if part.startswith("xl/worksheets/"))
        found = [cell for xml in sheets if b't="e"' in xml for cell in _ERROR_CELL.findall(xml)]
    errors = [f"{value.decode()} in {place.decode()}" for place, value in found if value != b"#N/A"]
    return (f"The workbook has errors, which count as missing cells: {listing(errors, 3)}.",) if errors else ()
