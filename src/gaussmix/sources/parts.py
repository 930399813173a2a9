"""One of many batches: how it is made from a user's rows, and how it is swept."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..errors import GaussmixError
from ..kernels.batch import Batch, Blocks
from ..kernels.records import Densities, Size
from ..tables import Table, row_weights
from ..tables.categories import categories

_MOST_LABELS = 10_000  # in a batch; they are gathered in one place


class Part(NamedTuple):
    """A batch whose labels are still places among its own distinct ones."""

    batch: Batch
    distinct_labels: list[Any]
    notes: tuple[str, ...]


def new_part(table: Table, weights: Any, labels: Any, first_row: int = 0) -> Part:
    batch, rows, distinct = Batch(table.values), len(table.values), list[Any]()
    if weights is not None:
        batch = batch._replace(weights=row_weights(weights, rows, first_row=first_row) if rows else np.zeros(0))
    if labels is not None:
        distinct, places = categories(labels, "labels")
        if len(distinct) > _MOST_LABELS:
            raise GaussmixError(f"The labels name over {_MOST_LABELS:,} classes. Check that this is the right column.")
        batch = batch._replace(labels=places)
    return Part(batch, distinct, table.notes)


def relabelled(batch: Batch, components: Integers) -> Batch:
    return batch if batch.labels is None else batch._replace(labels=components[batch.labels])


class Step(NamedTuple):
    """All that the sweep of a batch needs. Unlike `Densities`, which holds addresses, it pickles."""

    size: Size
    columns: Integers | None
    densities: dict[str, Any]

    @classmethod
    def of(cls, size: Size, columns: Integers | None, densities: Densities) -> "Step":
        return cls(size, columns, {name: getattr(densities, name) for name in Densities.layout})

    def statistics(self, arranged: Batch, threads: int = 1) -> Floats:
        return Blocks(arranged.rows(self.columns), self.size, threads).statistics(Densities(**self.densities))
