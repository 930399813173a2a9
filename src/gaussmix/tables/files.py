"""Reading a file whole, or a batch at a time. Both go through the same steps and so agree."""

import copy
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from ..errors import GaussmixError
from .arrays import as_matrix
from .binary import Slices, load_npy
from .codes import Extremes
from .columns import Plan, make_plan
from .formats import explained, open_file, origin_of
from .numerals import MISSING_LABELS, Notation
from .source import Batch, Options, Origin
from .table import Table, positions

_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average|合计|总计|平均值?", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """Rows of a file: the measurements, and beside them every column as it was stored."""

    table: Table
    _plan: Plan = field(repr=False)
    _batches: Callable[[], Iterable[Batch]] = field(repr=False)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """All columns, row for row with the table. Those of text files and workbooks are text."""
        return pl.concat(batch.reread() if batch.reread else batch.frame for batch in self._batches())

    @property
    def rows(self) -> np.ndarray:
        """The number of each row in the file, as a spreadsheet would show it."""
        return np.concatenate([np.fromiter(batch.rows, np.int64, len(batch.rows)) for batch in self._batches()])

    def numbers(self, name: str) -> np.ndarray:
        """A column as float64, with NaN where missing."""
        self._require(name)
        self._plan.marks.confirm(name)
        notations = {name: self._plan.marks.notation(name)}
        parts = [_floats(batch, notations, Extremes([name]))[:, 0] for batch in self._batches()]
        return np.concatenate(parts, dtype=np.float64)

    def labels(self, name: str) -> np.ndarray:
        """A kept column as objects: ints if all are plain whole numbers, else strings; None where missing."""
        self._require(name)
        cells = pl.concat(batch.frame[name].cast(pl.String) for batch in self._batches()).str.strip_chars()
        missing = cells.str.to_lowercase().is_in(MISSING_LABELS) | cells.is_in(self._plan.marks.notation(name).na)
        cells = cells.set(missing.fill_null(True), None).str.normalize("NFC")
        if cells.str.contains(r"^-?(0|[1-9][0-9]{0,17})(\.0+)?$").all():
            cells = cells.str.replace(r"\.0+$", "").cast(pl.Int64)
        return np.array(cells.to_list(), dtype=object)

    def _require(self, name: str) -> None:
        positions(next(iter(self._batches())).frame.columns, [name])


class Scan:
    """A file to go through in batches of bounded size. Each iteration is one pass, and yields `Sheet`s."""

    def __init__(self, origin: Origin, options: Options) -> None:
        self._source = source = open_file(origin, options)
        self._plan = make_plan(source, options)
        self.width = len(self._plan.used)
        as_it_stands = source.array is not None and self.width == source.array.shape[1] and not self._plan.named
        self._array = origin if as_it_stands and not options.notation.na else None
        self.used = tuple(self._plan.used)
        self.names = self.used if self._plan.named else None
        self.notes = source.notes + self._plan.notes
        """Complete only after a pass, since missing-value codes can lie anywhere."""

    def __iter__(self) -> Iterator[Sheet]:
        for batch, values in self._numbers():
            yield Sheet(Table(values, self.names), self._plan, [batch].__iter__)

    def table(self) -> Table:
        """The measurements of all rows. An array that is used as it stands stays mapped, not loaded."""
        if (mapped := self.mapped()) is None:
            return self._joined([values for _, values in self._numbers()])
        deque(self._numbers(), maxlen=0)  # The pass checks the cells and completes the notes.
        return Table(mapped, None, self.notes)

    def gather(self) -> Sheet:
        """The `table`, with the cells as they were stored, which take several times the memory."""
        if self._array is not None:
            return Sheet(self.table(), self._plan, lambda: self._source.batches(()))
        batches, parts = zip(*self._numbers(), strict=True)
        return Sheet(self._joined(parts), self._plan, lambda: batches)

    def mapped(self) -> np.ndarray | None:
        """A new mapping of the table, if the file holds it as it stands. Its cells have not been checked."""
        with explained():
            return None if self._array is None else as_matrix(load_npy(self._array))

    def apart(self, count: int) -> list["Scan"] | None:
        """Scans of `count` batches each, for other processes to read; None if the batches come only in turn."""
        if not isinstance(self._source.batches, Slices):
            return None
        scans = []
        for batches in self._source.batches.apart(count):
            scans.append(part := copy.copy(self))
            part._source, part._array = self._source._replace(batches=batches, array=None), None
        return scans

    def _numbers(self) -> Iterator[tuple[Batch, np.ndarray]]:
        plan, extremes = self._plan, Extremes(self.used)
        notations = {name: plan.marks.notation(name) for name in self.used}
        with_points = [name for name in self.used if notations[name].decimal != ","]
        with explained():
            for batch in self._source.batches(with_points):
                if len(batch.frame):
                    last = batch
                    yield batch, _floats(batch, notations, extremes)
        self.notes = self._source.notes + plan.notes + extremes.notes() + _summary_row(last)

    def _joined(self, parts: Sequence[np.ndarray]) -> Table:
        return Table(np.concatenate(parts) if len(parts) > 1 else parts[0], self.names, self.notes)


def scan(source: str | os.PathLike[str] | bytes, **options: Any) -> Scan:
    """Open a file that may be larger than memory. The options are those of `read`."""
    settings = Options(**options)
    with explained():
        return Scan(origin_of(source), settings)


def read(source: str | os.PathLike[str] | bytes, **options: Any) -> Sheet:
    """Read a file, or its bytes.

    The options are those of `read_table`, and `keep`: the names of columns that must exist but stay out
    of the table, to be fetched with `Sheet.numbers` or `Sheet.labels`.
    """
    return scan(source, whole=True, **options).gather()


def _floats(batch: Batch, notations: Mapping[str, Notation], extremes: Extremes) -> np.ndarray:
    """Columns of a batch as a matrix, or an error that names a cell that is not a finite number."""
    columns, height = batch.frame[list(notations)].get_columns(), len(batch.frame)
    # Columns that read alike are converted end to end, since a call for each would dominate in wide files.
    alike = defaultdict(list)
    for j, kind in enumerate(zip(notations.values(), (column.dtype for column in columns), strict=True)):
        alike[kind].append(j)
    parts = []
    for (notation, dtype), places in alike.items():
        if not (dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Null)):
            raise GaussmixError(f"Column {columns[places[0]].name!r} holds {dtype.base_type()} values. Leave it out.")
        cells = pl.concat(columns[j] for j in places)
        numbers, unread = notation.floats(cells)
        if unread:
            j, row = divmod(cells.is_in(unread).arg_true()[0], height)
            raise _bad_cell(batch, columns[places[j]].name, row)
        parts.append(numbers.to_numpy().reshape(-1, height))
    values = (parts[0] if len(parts) == 1 else np.concatenate(parts)[np.argsort([*chain(*alike.values())])]).T
    if not extremes.add(values):
        row, j = np.argwhere(np.isinf(values))[0].tolist()
        raise _bad_cell(batch, columns[j].name, row)
    return values


def _bad_cell(batch: Batch, name: str, row: int) -> GaussmixError:
    cell = str(batch.frame[row, name]).strip()
    mark = "name the decimal mark with --decimal, " if Notation().is_number(cell) else ""
    return GaussmixError(
        f"Row {batch.rows[row]}, column {name!r} holds {cell!r:.60}, which is not a finite number. "
        f"Correct it, {mark}treat it as missing with --na={cell!r:.60}, or choose other --columns."
    )


def _summary_row(last: Batch) -> tuple[str, ...]:
    cells: Sequence[Any] = last.frame.row(-1)
    for cell, above in zip(cells, last.frame.row(max(-2, -len(last.frame))), strict=True):
        if isinstance(cell, str) and cell != above and _SUMMARY.fullmatch(cell.strip()):
            return (f"Row {last.rows[-1]} is marked {cell!r} and was read as data. Remove it if it is not.",)
    return ()
