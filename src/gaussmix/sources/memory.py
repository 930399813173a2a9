"""Rows in this process's memory, or mapped into it."""

from collections.abc import Callable

import numpy as np

from ..kernels.batch import Batch, Blocks, Integers
from ..kernels.records import Rows, Size
from ..threads import each
from .source import Profile, Result, Source, Sweeper, concatenate

_BATCH_CELLS = 1 << 19
_LABELLED_ROWS = 100


class MemorySource(Source):
    def __init__(
        self,
        batch: Batch,
        names: tuple[str, ...] | None = None,
        notes: tuple[str, ...] = (),
        threads: int = 1,
    ) -> None:
        self.batch, self.names, self.notes, self.threads = batch, names, notes, threads
        self.width = batch.values.shape[1]
        self.interval_valued = batch.intervals is not None
        self._arranged: Batch | None = None

    def map(self, function: Callable[[int, Batch], Result]) -> list[Result]:
        n, d = self.batch.values.shape
        step = max(_BATCH_CELLS // d, 1024)
        if n <= step:
            return [function(0, self.batch)]
        starts = list(enumerate(range(0, n, step)))
        return each(lambda at: function(at[0], self.batch.take(slice(at[1], at[1] + step))), starts, self.threads)

    def sweeper(self, profile: Profile, size: Size, columns: Integers | None) -> Rows | Sweeper:
        if self._arranged is None:
            self._arranged = self.batch.arranged(profile.has_nan)
        blocks = Blocks(self._arranged.rows(columns), size, self.threads)
        return blocks.rows if len(blocks.bounds) == 1 else blocks.statistics

    def sample(self, profile: Profile, count: int, seed: int) -> Batch:
        """Known labels may be few, and they decide which component is which, so each class gets some rows."""
        drawn, labels = super().sample(profile, count, seed), self.batch.labels
        if labels is None or profile.rows <= count:
            return drawn
        rows = np.concatenate([np.flatnonzero(labels == j)[:_LABELLED_ROWS] for j in range(labels.max() + 1)] or [[]])
        known = self.batch.take(rows.astype(np.int64))
        known = known if known.weights is None else known._replace(weights=np.sign(known.weights))
        order = known.arranged(profile.has_nan).order
        return concatenate([drawn, known if order is None else known.take(order)])
