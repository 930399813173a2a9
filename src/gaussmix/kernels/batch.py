"""Rows that are in memory, and the sweep over them on several threads."""

import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from ..checks import Floats, Integers, column_name
from ..compiled.structs import data_address
from ..errors import GaussmixError
from ..fields import Fields
from ..threads import each
from .extremes import Extremes, find_extremes
from .records import CHUNK_LANES, NO_ROWS, Densities, Form, Rows, Size, Sweep, Tile, lane_of, new_tile
from .scratch import ScratchPool, pool_for
from .sweep import CUTOFF, new_sweep, sweep_rows

_BLOCK_COST = 1.5e7  # about half a millisecond; handing over less costs more than it saves
_MOST_BLOCKS = 64
_SORTED_TOGETHER = 1 << 17


class Batch(Fields):
    """Every array but `values` is optional and contiguous."""

    __slots__ = ()

    @property
    def frequencies(self) -> Floats:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def take(self, rows: slice | Integers | None) -> Batch:
        return Batch._make([*(part if part is None else part[rows] for part in self[:-1]), None])

    def arranged(self, has_nan: bool, keep_empty: bool = False) -> Batch:
        """With an order that leaves out rows that say nothing, and groups those with the same gaps."""
        if not has_nan:
            if self.weights is None or self.weights.all():
                return self
            return self._replace(order=np.flatnonzero(self.weights))
        order, filled = np.empty(len(self.values), np.int64), 0
        step = max(_SORTED_TOGETHER * 8 // max(self.values.shape[1], 8), 1)
        for start in range(0, len(self.values), step):
            part = self.take(slice(start, start + step))
            missing = np.isnan(part.values if part.sums is None else np.hstack([part.values, part.sums]))
            patterns = np.packbits(missing, axis=1)
            rows = np.lexsort(patterns.T)
            useful = (patterns != np.packbits(np.ones(missing.shape[1], bool))).any(axis=1) | keep_empty
            if part.weights is not None:
                useful &= part.weights > 0
            rows = rows[useful[rows]]
            order[filled : filled + len(rows)] = start + rows
            filled += len(rows)
        return self._replace(order=order[:filled])

    def rows(self, columns: Integers | None = None) -> Rows:
        """The record for compiled code, which keeps this batch alive."""
        values = self.values
        offsets = np.arange(values.shape[1]) * values.strides[1]
        rows = Rows(
            address=data_address(values),
            length=len(values),
            count=len(values if self.order is None else self.order),
            stride=values.strides[0],
            columns=(offsets if columns is None else offsets[columns]),
            float32=values.itemsize == 4,
        )
        for name, part in zip(self._fields, self, strict=True):
            if part is not None:
                setattr(rows, name, part)  # `values` is not a field, and only holds the reference
        return rows

    def extremes(self) -> tuple[Floats, Floats, bool]:
        """Each column's least and greatest value, and whether any cell is missing."""
        size = Size(1, self.values.shape[1], Form.DIAGONAL)
        with pool_for(size).lend(_extremes_scratch, size) as (lanes, tile, extremes):
            lanes[0], lanes[1], lanes[2] = np.inf, -np.inf, 0
            find_extremes(self.rows(), tile, extremes)
            highest = lanes[1:].max(axis=2)
            return lanes[0].min(axis=1), highest[0], bool(highest[1].any())

    def refuse_infinities(self, names: tuple[str, ...] | None, first_row: int = 0) -> None:
        infinite = np.isinf(self.values)
        if self.weights is not None:
            infinite[self.weights == 0] = False
        if infinite.any():
            row, column = np.unravel_index(infinite.argmax(), infinite.shape)
            raise GaussmixError(
                f"Row {first_row + row}, {column_name(names, int(column))} is infinite. "
                "Remove the row, or use NaN for a missing value."
            )


def _extremes_scratch(size: Size) -> tuple[Floats, Tile, Extremes]:
    lanes = np.empty((3, size.d, CHUNK_LANES))
    return lanes, new_tile(size, "float64"), Extremes(lowest=lanes[0], highest=lanes[1], missing=lanes[2])


def split(count: int, size: Size) -> list[tuple[int, int]]:
    """Blocks of rows. They depend only on the job, so sums have the same bits on any number of threads."""
    most = min(count * size.row_cost / _BLOCK_COST, count / 1024, 2**23 / size.numbers, _MOST_BLOCKS)
    blocks = 1 << max(int(most).bit_length() - 1, 0)
    return list(pairwise(count * i // blocks for i in range(blocks + 1)))


class Blocks:
    """Runs a job on each block of some rows, with scratch for each thread."""

    def __init__(self, rows: Rows, size: Size, threads: int | None, pool: ScratchPool | None = None) -> None:
        self.rows, self.size, self.threads = rows, size, threads
        self.bounds = split(rows.count, size)
        self._pool = pool or pool_for(size)

    def map(self, job: Callable[[Sweep, int, int], Any], densities: Densities) -> list[Any]:
        size, lane = self.size, lane_of(densities)

        def run(bounds: tuple[int, int]) -> Any:
            with self._pool.lend(new_sweep, size, lane) as sweep:
                sweep.rows, sweep.densities = self.rows, densities
                try:
                    return job(sweep, *bounds)
                finally:
                    sweep.rows = NO_ROWS

        return each(run, self.bounds, self.threads)

    def statistics(self, densities: Densities) -> Floats:
        return reduce(operator.iadd, self.map(_sweep_block, densities))


def _sweep_block(sweep: Sweep, start: int, stop: int) -> Floats:
    sweep.cutoff = CUTOFF[lane_of(sweep.densities)]
    sweep_rows.variant(lane_of(sweep.densities))(sweep, start, stop)
    return sweep.statistics.values.copy()
