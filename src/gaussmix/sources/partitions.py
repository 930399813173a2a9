"""Rows in Dask's partitions. Only summaries, statistics and the search's sample come back from them."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import dask
from dask.base import get_scheduler
from dask.delayed import Delayed, delayed

from ..checks import Floats, Integers
from ..kernels.batch import Batch
from ..kernels.records import Densities, Size
from .labels import Classes, encode_batch_labels
from .parts import Step, relabelled
from .source import Change, Profile, Source, Sweeper

_FAN_IN = 8


class DaskSource(Source):
    """On a cluster the parts are made once and kept by the workers; without one, again at each pass."""

    def __init__(self, parts: list[Delayed], width: int, names: tuple[str, ...] | None, threads: int) -> None:
        self.width, self.names = width, names
        self._threads, self._scheduler = threads, get_scheduler()
        self._parts = self._kept(parts)
        self._batches = [delayed(operator.itemgetter(0))(part) for part in self._parts]
        self._arranged: list[Delayed] | None = None

    def summaries(self) -> list[tuple[list[Any], tuple[str, ...]]]:
        """Each part's distinct labels and notes."""
        return self._compute([delayed(operator.itemgetter(1, 2))(part) for part in self._parts])

    def number_classes(self, found: list[list[Any]], classes: Classes) -> Classes:
        tables, classes = encode_batch_labels(found, classes)
        self._batches = [
            delayed(partial(relabelled, components=table))(batch)
            for batch, table in zip(self._batches, tables, strict=True)
        ]
        return classes

    def map[Result](self, function: Callable[[int, Batch], Result]) -> list[Result]:
        sent = delayed(function, traverse=False)  # once for each worker, not in every task
        return self._compute([delayed(operator.call)(sent, index, batch) for index, batch in enumerate(self._batches)])

    def _apply(self, change: Change) -> None:
        sent = delayed(change, traverse=False)
        self._batches, self._arranged = [delayed(operator.call)(sent, batch) for batch in self._batches], None

    def sweeper(self, profile: Profile, size: Size, columns: Integers | None) -> Sweeper:
        if self._arranged is None:
            filled = [batch for batch, length in zip(self._batches, profile.lengths, strict=True) if length]
            self._arranged = self._kept([delayed(Batch.arranged)(batch, profile.has_nan) for batch in filled])
        batches = self._arranged

        def sweep(densities: Densities) -> Floats:
            step = delayed(Step.of(size, columns, densities), traverse=False)
            sums = [delayed(Step.statistics)(step, batch) for batch in batches]
            while len(sums) > 1:
                sums = [delayed(_total)(*sums[i : i + _FAN_IN]) for i in range(0, len(sums), _FAN_IN)]
            return self._compute(sums)[0]

        return sweep

    def _compute(self, tasks: list[Delayed]) -> list[Any]:
        return list(dask.compute(*tasks, scheduler=self._scheduler, num_workers=self._threads))

    def _kept(self, tasks: list[Delayed]) -> list[Delayed]:
        client = getattr(self._scheduler, "__self__", None)
        return client.persist(tasks) if client else tasks


def _total(*statistics: Floats) -> Floats:
    return reduce(operator.add, statistics)
