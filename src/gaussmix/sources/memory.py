"""Rows in this process's memory, or mapped into it."""

from collections.abc import Callable

from ..checks import Integers
from ..kernels.batch import Batch, Blocks
from ..kernels.records import Rows, Size
from ..threads import each
from .source import Change, Profile, Source, Sweeper

_BATCH_CELLS = 1 << 19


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

    def map[Result](self, function: Callable[[int, Batch], Result]) -> list[Result]:
        n, d = self.batch.values.shape
        step = max(_BATCH_CELLS // d, 1024)
        if n <= step:
            return [function(0, self.batch)]
        starts = list(enumerate(range(0, n, step)))
        return each(lambda at: function(at[0], self.batch.take(slice(at[1], at[1] + step))), starts, self.threads)

    def _apply(self, change: Change) -> None:
        self.batch, self._arranged = change(self.batch), None

    def sweeper(self, profile: Profile, size: Size, columns: Integers | None) -> Rows | Sweeper:
        if self._arranged is None:
            self._arranged = self.batch.arranged(profile.has_nan)
        blocks = Blocks(self._arranged.rows(columns), size, self.threads)
        return blocks.rows if len(blocks.bounds) == 1 else blocks.statistics
