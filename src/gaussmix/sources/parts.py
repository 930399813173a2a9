"""One of many batches: how it is made from a user's rows, and how it is swept."""

from typing import Any, NamedTuple

from ..checks import Floats, Integers
from ..errors import GaussmixError
from ..fields import BY_OPTION, Given, is_numeric
from ..kernels.batch import Batch, Blocks
from ..kernels.records import Densities, Size
from ..tables import Table
from ..tables.categories import categories
from ..tables.row_numbers import row_numbers
from .labels import Classes, encode_labels

_MOST_LABELS = 10_000  # in a batch; they are gathered in one place


class Part(NamedTuple):
    """A batch whose labels are still places among its own distinct ones."""

    batch: Batch
    distinct_labels: list[Any]
    notes: tuple[str, ...]


def _numeric_fields(given: Given, rows: int, first_row: int = 0) -> dict[str, Any]:
    return {
        BY_OPTION[option].name: row_numbers(option, values, rows, first_row)
        for option, values in given.items()
        if is_numeric(option)
    }


def whole_fields(given: Given, rows: int, classes: Classes) -> tuple[dict[str, Any], Classes]:
    """The arrays for a `Batch`, from entries for all the rows at once."""
    fields = _numeric_fields(given, rows)
    if "labels" in given:
        fields["labels"], classes = encode_labels(given["labels"], rows, classes)
    return fields, classes


def new_part(table: Table, given: Given, first_row: int = 0) -> Part:
    table.exact("Dask and clusters fit only exact values. Fit the file or the frame on one machine.")
    fields, distinct = _numeric_fields(given, len(table.values), first_row), list[Any]()
    if "labels" in given:
        distinct, fields["labels"] = categories(given["labels"], "labels")
        if len(distinct) > _MOST_LABELS:
            raise GaussmixError(f"The labels name over {_MOST_LABELS:,} classes. Check that this is the right column.")
    return Part(Batch(table.values, **fields), distinct, table.notes)


def relabelled(batch: Batch, components: Integers) -> Batch:
    return batch if batch.labels is None else batch._replace(labels=components[batch.labels])


class Step(NamedTuple):
    """All that the sweep of a batch needs. Unlike `Densities`, which holds addresses, it pickles."""

    size: Size
    columns: Integers | None
    densities: dict[str, Any]

    @classmethod
    def of(cls, size: Size, columns: Integers | None, densities: Densities) -> Step:
        return cls(size, columns, {name: getattr(densities, name) for name in Densities.layout})

    def statistics(self, arranged: Batch, threads: int = 1) -> Floats:
        return Blocks(arranged.rows(self.columns), self.size, threads).statistics(Densities(**self.densities))
