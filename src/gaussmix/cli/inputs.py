"""The user's file, as the flags describe it."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import GaussmixError
from ..fields import Given, all_named, given_in, is_wide
from ..intervals import Intervals
from ..notes import renumbered
from ..sources.files import FileSource, is_large
from ..tables import Table
from ..tables.files import Sheet, scan
from ..tables.splitting import split_sheet
from . import values
from .terminal import flag

STDIN = Path("-")
_NEED_MEMORY = ("by", "each", "intervals")


class Data(NamedTuple):
    """What the library is given. For a cluster, the fields are the names of columns."""

    values: Any
    given: Given
    groups: np.ndarray | None = None


@contextmanager
def on_disk(file: Path) -> Iterator[Path]:
    """The file, or for a pipe, a copy that can be read more than once without filling the memory."""
    if file != STDIN and not file.is_fifo():
        yield file
        return
    # A file without a name leaves nothing behind if the run is killed, but only Linux can open one afresh.
    with ExitStack() as stack:
        if sys.platform == "linux":
            copy = Path(f"/proc/self/fd/{stack.enter_context(tempfile.TemporaryFile()).fileno()}")
        else:
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gaussmix-")), "input")
        with sys.stdin.buffer if file == STDIN else file.open("rb") as pipe, copy.open("wb") as stream:
            shutil.copyfileobj(pipe, stream)
        yield copy


class Input:
    def __init__(self, path: Path, flags: Mapping[str, Any], model_columns: Sequence[str] | None = None) -> None:
        self._path, self._flags, self._binned = path, flags, flags["intervals"] is not None
        self._named = {
            option: values.names([text], flag(option)) if is_wide(option) else text
            for option, text in given_in(flags).items()
        }
        self.truncation = values.bounds(flags["truncation"])
        options = {
            "columns": self._chosen_columns(model_columns),
            "of_model": not (flags["columns"] or self._binned),
            "keep": all_named({"truth": flags.get("truth"), **self._named, "by": flags.get("by")}),
            "na": values.missing_codes(flags["na"]) if flags["na"] else None,
            "open_ends": self._binned,
            **{name: flags[name] for name in ("decimal", "sheet", "header", "encoding")},
        }
        self._scan = scan(path, **options)
        self.columns, self.names = self._scan.used, self._scan.names
        self.width = 1 if self._binned else len(self.columns)
        self.sheets: Iterable[Sheet] = self._scan
        """The rows: in batches, or in one piece once they are loaded."""

    def _chosen_columns(self, model_columns: Sequence[str] | None) -> Sequence[str] | None:
        columns = self._flags["columns"]
        if not self._binned:
            return values.names(columns, "--columns") if columns else model_columns
        bounds = values.names([self._flags["intervals"]], "--intervals")
        if columns or len(bounds) != 2:
            raise GaussmixError("--intervals takes the place of --columns, and names two: the lower and upper bounds.")
        return bounds

    @property
    def notes(self) -> tuple[str, ...]:
        """The reader's, after a pass."""
        pairs = [
            f"{sds!r} for {name!r}" for sds, name in zip(self._named.get("errors", ()), self.columns, strict=False)
        ]
        return self._scan.notes + (f"Took as the errors' sds {', '.join(pairs)}.",) * (len(pairs) > 1)

    @property
    def loaded(self) -> bool:
        return self.sheets is not self._scan

    @contextmanager
    def numbering_rows(self, sheet: Sheet | None = None, first: int = 0) -> Iterator[None]:
        """An error names a row as the file does. The rows are all of them, or those of a sheet from `first`."""

        def number(place: int) -> int:
            for part in self.sheets if sheet is None else [sheet]:
                if first + place < len(part.rows):
                    break
                place -= len(part.rows)
            return int(part.rows[first + place])

        try:
            yield
        except GaussmixError as error:
            raise GaussmixError(renumbered(error.note, number)) from None

    @contextmanager
    def opened(self, threads: int) -> Iterator[Data]:
        """The data for a fit: on a cluster, streamed from the file, or in memory."""
        flags = self._flags
        if flags["scheduler"] is not None:
            from ..sources import cluster

            with cluster.connect(flags["scheduler"]):
                yield Data(cluster.ClusterFile(self._scan), self._named)
        elif is_large(self._path) and not any(flags[name] for name in _NEED_MEMORY):
            yield Data(FileSource(self._scan, threads, self._named), {})
        else:
            yield self._loaded()

    def _loaded(self) -> Data:
        sheet = self._scan.gather()
        self.sheets = [sheet]
        table = sheet.table._replace(names=self.columns) if self._flags["each"] else sheet.table
        rows: Table | Intervals = _intervals(sheet) if self._binned else table
        _, given = split_sheet(sheet, given_in(self._named | {"sample_weight": self.weights(sheet)}))
        return Data(rows, given, self.classes(sheet, "by"))

    def measurements(self, sheet: Sheet, rows: slice = slice(None)) -> Table | Intervals:
        """Without names, since the columns are in the model's order already."""
        if self._binned:
            return _intervals(sheet, rows)
        sheet.table.check_censoring()
        return sheet.table.take(rows)._replace(names=None)

    def errors(self, sheet: Sheet) -> np.ndarray | None:
        names = self._named.get("errors")
        return np.column_stack([sheet.numbers(name) for name in names]) if names else None

    def classes(self, sheet: Sheet, role: str) -> np.ndarray | None:
        return None if self._flags[role] is None else sheet.labels(self._flags[role])

    def weights(self, sheet: Sheet) -> np.ndarray | None:
        weights = row_weights(sheet, self._flags["sample_weight"])
        if self._binned and (unbounded := np.isnan(sheet.table.values).all(axis=1)).any():
            return np.where(unbounded, 0.0, 1.0 if weights is None else weights)
        return weights


def row_weights(sheet: Sheet, name: str | None) -> np.ndarray | None:
    weights = None if name is None else sheet.numbers(name)
    if weights is not None and not (valid := weights >= 0).all():
        raise GaussmixError(
            f"Row {sheet.rows[valid.argmin()]}, column {name!r} is missing or negative. "
            "Weights count rows; a weight of 0 leaves a row out."
        )
    return weights


def _intervals(sheet: Sheet, rows: slice = slice(None)) -> Intervals:
    bounds = sheet.table.exact("With --intervals, leave an open end blank.").values[rows]
    lower, upper = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).T
    if (backwards := lower > upper).any():
        raise GaussmixError(
            f"Row {sheet.rows[rows][backwards.argmax()]} has a lower bound above its upper bound. "
            "Correct it, or check the order of --intervals."
        )
    return Intervals(lower, upper)
