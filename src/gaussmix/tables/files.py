"""Reading a file whole, or a batch at a time. Both go through the same steps and so agree."""

import copy
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl

from ..errors import GaussmixError
from .batches import FileBatch, Origin, ReadOptions, option
from .binary import Slices
from .censoring import Sides, Tally, joined, lacks_limit, mentions_limit, no_limit_advice
from .codes import Found, blanked, code_notes, find_codes, suspects
from .columns import Plan, make_plan
from .footer import without_footer, without_statistics
from .formats import explained, open_file, origin_of, stamp
from .numerals import FAILED_FORMULA, MISSING_LABELS, Notation
from .table import Table, listing, positions, unnamed


@dataclass(frozen=True)
class Sheet:
    """Rows of a file: the measurements, and beside them every column as it was stored."""

    table: Table
    _plan: Plan = field(repr=False)
    _batches: Callable[[], Iterable[FileBatch]] = field(repr=False)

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
        parts = []
        for batch in self._batches():
            values, censored = _floats(batch, notations, set())
            if censored is not None:
                row = int(np.flatnonzero(censored)[0])
                raise GaussmixError(_holds(batch, name, row), "is only a limit. This column needs exact numbers.")
            parts.append(values[:, 0])
        return np.concatenate(parts, dtype=np.float64)

    def labels(self, name: str, missing_labels: Collection[str] = MISSING_LABELS) -> np.ndarray:
        """A kept column as objects: ints if all are plain whole numbers, else strings; None where missing."""
        self._require(name)
        cells = pl.concat(batch.frame[name].cast(pl.String) for batch in self._batches()).str.strip_chars()
        missing = cells.str.to_lowercase().is_in(missing_labels) | cells.is_in(self._plan.marks.notation(name).na)
        cells = cells.set(missing.fill_null(True), None).str.normalize("NFC")
        if cells.str.contains(r"^-?(0|[1-9][0-9]{0,17})(\.0+)?$").all():
            cells = cells.str.replace(r"\.0+$", "").cast(pl.Int64)
        return np.array(cells.to_list(), dtype=object)

    def _require(self, name: str) -> None:
        positions(next(iter(self._batches())).frame.columns, [name])


class Scan:
    """A file to go through in batches of bounded size. Each iteration is one pass, and yields `Sheet`s."""

    def __init__(self, origin: Origin, options: ReadOptions) -> None:
        self._origin, self._options, self._stamp = origin, options, stamp(origin)
        self._has_end = True
        self._codes: Found | None = {} if options.as_it_stands else None
        self._found: list[str] = []
        with self._reading():
            self._file = open_file(origin, options)
            # Any batch may be the last, and a sample can spare a few rows.
            samples = (body for batch in self._file.batches(()) for body in self._body([batch], []))
            self._plan = make_plan((body.checked().frame for body in samples), self._file, options)
        self.used = tuple(self._plan.used)
        self.names = self.used if unnamed(options.columns) else tuple(options.columns or ())
        self.width = len(self.used)

    @property
    def notes(self) -> tuple[str, ...]:
        """Complete only after a pass, since missing-value codes can lie anywhere."""
        return (*self._file.notes, *self._plan.notes, *self._found, *code_notes(self._codes or {}, self.used))

    def __iter__(self) -> Iterator[Sheet]:
        for batch in self._numbers():
            if self._codes is None and suspects(batch.exact):
                self.settle_codes()
            yield Sheet(self._table(batch), self._plan, [batch].__iter__)

    def table(self) -> Table:
        """The measurements of all rows."""
        return self._joined([(batch.values, batch.censored) for batch in self._numbers()])

    def gather(self) -> Sheet:
        """The `table`, with the cells as they were stored, which take several times the memory."""
        batches = list(self._numbers())
        table = self._joined([(batch.values, batch.censored) for batch in batches])
        return Sheet(table, self._plan, [batch._replace(values=np.empty(0)) for batch in batches].__iter__)

    def apart(self, count: int) -> list[Self] | None:
        """Scans of `count` batches each, for other processes to read; None if the batches come only in turn.

        They know only the missing-value codes that have been settled.
        """
        if not isinstance(self._file.batches, Slices):
            return None
        scans = []
        for batches in self._file.batches.apart(count):
            part: Self = copy.copy(self)
            scans.append(part)
            part._file, part._codes = self._file._replace(batches=batches), self._codes or {}
            part._origin, part._stamp = b"", []  # another machine may hold a copy with other dates
            part._has_end = batches.starts[-1] == self._file.batches.starts[-1]
        return scans

    def settle_codes(self, values: np.ndarray | None = None) -> bool:
        """Find the missing-value codes in all rows, by a pass if they are not given. True if any are new."""
        if self._codes is not None:
            return False
        if values is None:
            found = find_codes((batch.exact for batch in self._numbers()), range(self.width))
        else:
            found = find_codes([values], suspects(values))
        listed = any(map(Notation().is_number, self._options.codes))  # then the user's list is the whole list
        self._codes = {}
        for (code, missing), columns in found.items():
            self._codes.setdefault((code, missing and not listed), []).extend(columns)
        return any(missing for _, missing in self._codes)

    def check_unchanged(self) -> None:
        with explained():
            if stamp(self._origin) != self._stamp:
                raise GaussmixError("The file changed while it was in use. Run again once nothing writes to it.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with explained():
                yield
        except Exception:
            self.check_unchanged()  # a change can look like any kind of damage
            raise
        self.check_unchanged()

    def _body(self, batches: Iterable[FileBatch], notes: list[str]) -> Iterable[FileBatch]:
        if self._has_end and self._file.has_text:
            return without_footer(batches, self._options.as_it_stands, notes)
        return batches

    def _numbers(self) -> Iterator[FileBatch]:
        """One pass that fills in the `values`, with any missing-value codes still in place."""
        notations = {name: self._plan.marks.notation(name) for name in self.used}
        plain = [name for name, notation in notations.items() if notation.decimal != "," and not notation.unit]
        notes, failed, tally = list[str](), set[str](), Tally()
        with self._reading():
            body = map(FileBatch.checked, self._body(self._file.batches(plain), notes))
            batches = (FileBatch(*batch[:4], *_floats(batch, notations, failed)) for batch in body)
            typed = isinstance(self._file.batches, Slices)
            for batch in batches if typed or self._options.as_it_stands else without_statistics(batches, notes):
                tally.add(batch.values, batch.censored)
                yield batch
        notes += tally.notes(self.used)
        if failed:
            notes.append(f"The file has errors, which count as missing cells: {listing(sorted(failed), 3)}.")
        self._found = notes

    def _joined(self, parts: Sequence[tuple[np.ndarray, Sides | None]]) -> Table:
        values, censored = joined(parts, axis=0)
        whole = FileBatch(pl.DataFrame(), (), values=values, censored=censored)
        self.settle_codes(whole.exact)
        return self._table(whole)._replace(notes=self.notes)

    def _table(self, batch: FileBatch) -> Table:
        return Table(blanked(batch.values, self._codes or {}, batch.censored), self.names, censored=batch.censored)


def scan(source: str | os.PathLike[str] | bytes, **options: Any) -> Scan:
    """Open a file that may be larger than memory. The options are those of `read`."""
    settings = ReadOptions(**options)
    with explained():
        return Scan(origin_of(source), settings)


def read(source: str | os.PathLike[str] | bytes, **options: Any) -> Sheet:
    """Read a file, or its bytes.

    The options are those of `read_table`, and `keep`: the names of columns that must exist but stay out
    of the table, to be fetched with `Sheet.numbers` or `Sheet.labels`.
    """
    return scan(source, whole=True, **options).gather()


def _floats(batch: FileBatch, notations: Mapping[str, Notation], failed: set[str]) -> tuple[np.ndarray, Sides | None]:
    """Columns of a batch as a matrix with its censored cells, or an error that names a cell that cannot be read."""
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
        numbers, sides, odd = notation.measurements(cells)
        failed.update(filter(FAILED_FORMULA.fullmatch, odd))
        if unread := [cell for cell in odd if not notation.is_missing(cell)]:
            j, row = divmod(cells.is_in(unread).arg_true()[0], height)
            raise _bad_cell(batch, columns[places[j]].name, row, notation)
        parts.append((numbers.to_numpy().reshape(-1, height), None if sides is None else sides.reshape(-1, height)))
    order = slice(None) if len(parts) == 1 else np.argsort([*chain(*alike.values())])
    values, censored = joined(parts, axis=0)
    values = values[order].T
    if np.isinf(values).any():
        row, j = np.argwhere(np.isinf(values))[0].tolist()
        raise _bad_cell(batch, columns[j].name, row, Notation())
    return values, None if censored is None else censored[order].T


def _holds(batch: FileBatch, name: str, row: int) -> str:
    return f"Row {batch.rows[row]}, column {name!r} holds {str(batch.frame[row, name]).strip()!r:.60}, which "


def _bad_cell(batch: FileBatch, name: str, row: int, notation: Notation) -> GaussmixError:
    cell, found = str(batch.frame[row, name]).strip(), _holds(batch, name, row)
    as_missing = option("na", [cell[:60]])
    if lacks_limit(cell):
        return GaussmixError(found, no_limit_advice(cell, as_missing))
    wanted = f"number in {notation.unit}" if notation.unit else "finite number"
    remedies: list[Any] = ["Write just its sign and limit, as in <3, " if mentions_limit(cell) else "Correct it, "]
    if Notation().is_measured(notation.bare(cell)):
        remedies += ["name the decimal mark with ", option("decimal"), ", "]
    if not mentions_limit(cell):
        remedies += ["treat it as missing with ", as_missing, ", "]
    return GaussmixError(found, f"is not a {wanted}. ", *remedies, "or choose with ", option("columns"), ".")
