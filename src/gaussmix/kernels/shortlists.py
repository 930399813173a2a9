"""Sweeps that try only the components that lately came near each group of like rows (Neal and Hinton, 1998)."""

import math
import operator
from functools import reduce
from itertools import pairwise

import numpy as np

from ..checks import Floats, Integers
from ..compiled.blocks import load, span, store
from ..compiled.functions import choose
from ..compiled.routines import Routine, routine
from ..compiled.structs import Struct
from ..compiled.views import Indices, Matrix
from ..threads import each
from .batch import Batch, split
from .expectation import find_log_densities, find_posteriors
from .loading import load_tile
from .matrices import copy, fill
from .moments import recentre_pooled
from .records import CHUNK, Densities, Size, Sweep
from .scratch import ScratchPool
from .sweep import new_sweep

GROUP = 96  # rows; a multiple of every host's chunk, and no more than any tile holds


class _Lists(Struct):
    leads: Matrix  # for each group and component: the most that its log density is above a row's best, so at most 0
    keys: Indices  # for each row: its best two components


class Shortlists:
    def __init__(self, batch: Batch, columns: Integers | None, size: Size, threads: int) -> None:
        self._batch, self._columns, self._size, self._threads = batch.arranged(False), columns, size, threads
        self._rows, self._pool = self._batch.rows(columns), ScratchPool()
        groups = -(-self._rows.count // GROUP)
        self._lists = _Lists(leads=np.zeros((groups, size.k)), keys=np.zeros(len(batch.values), np.int64))
        blocks = len(split(self._rows.count, size))
        self._bounds = list(pairwise(groups * i // blocks for i in range(blocks + 1)))
        self.cutoff = -1.0  # on the lead of a component that is tried, and on the log of a posterior that counts

    @property
    def share(self) -> float:
        """Of the components, that a group tries."""
        return float((self._lists.leads > self.cutoff).mean())

    def renew(self, densities: Densities) -> None:
        """Put like rows together, and see how near every component comes to them."""
        self._map(_review, densities)
        order = np.arange(self._rows.count) if self._batch.order is None else self._batch.order
        self._rows = self._batch._replace(order=order[self._lists.keys[order].argsort(kind="stable")]).rows(
            self._columns
        )
        self._lists.leads[:] = 0
        self._map(_review, densities)

    def statistics(self, densities: Densities) -> Floats:
        return reduce(operator.iadd, self._map(_sweep_groups, densities))

    def _map(self, kernel: Routine[..., None], densities: Densities) -> list[Floats]:
        def run(bounds: tuple[int, int]) -> Floats:
            with self._pool.lend(new_sweep, self._size) as sweep:
                sweep.rows, sweep.densities, sweep.cutoff, sweep.prune = (
                    self._rows,
                    densities,
                    self.cutoff,
                    _keep_listed,
                )
                kernel(sweep, self._lists, *bounds)
                return sweep.statistics.values.copy()

        return each(run, self._bounds, self._threads)


@routine
def _keep_listed(sweep: Sweep) -> None:
    tile, count = sweep.tile, 0
    for j in range(len(sweep.densities.means)):
        tile.live[count] = j
        count += tile.ceilings[j] > sweep.cutoff
    tile.live_components = count


@routine
def _score_group(sweep: Sweep, lists: _Lists, group: int) -> None:
    load_tile(sweep.rows, sweep.tile, group * GROUP, min((group + 1) * GROUP, sweep.rows.count))
    copy(lists.leads[group], sweep.tile.ceilings)  # where `_keep_listed` looks
    find_log_densities(sweep)


@routine
def _sweep_groups(sweep: Sweep, lists: _Lists, first: int, last: int) -> None:
    fill(sweep.statistics.values, 0.0)
    for group in range(first, last):
        _score_group(sweep, lists, group)
        find_posteriors(sweep)
        sweep.accumulate(sweep)
    if sweep.densities.shared and sweep.densities.tied:
        recentre_pooled(sweep)


@routine
def _review(sweep: Sweep, lists: _Lists, first: int, last: int) -> None:
    """Set the keys, and the leads of the components that are tried."""
    tile, k, step = sweep.tile, len(sweep.densities.means), span(sweep.tile.x, CHUNK)
    for group in range(first, last):
        _score_group(sweep, lists, group)
        for t in range(0, tile.padded, step):
            top = second = load(tile.weights, t, CHUNK) * 0.0 - math.inf
            best = runner_up = load(tile.weights, t, CHUNK) * 0.0
            for i in range(tile.live_components):
                j = tile.live[i]
                score = load(tile.posteriors, (j, t), CHUNK)
                runner_up = choose(score, top, best, choose(score, second, j, runner_up))
                second = choose(score, top, top, choose(score, second, score, second))
                best, top = choose(score, top, j, best), choose(score, top, score, top)
            store(tile.top, t, top)
            store(tile.scale, t, best * k + runner_up)  # scratch until the posteriors are found
        for t in range(tile.count):
            lists.keys[tile.ids[t]] = int(tile.scale[t])
        for i in range(tile.live_components):
            j = tile.live[i]
            lead = load(tile.posteriors, (j, 0), CHUNK) - load(tile.top, 0, CHUNK)
            for t in range(step, tile.padded, step):
                other = load(tile.posteriors, (j, t), CHUNK) - load(tile.top, t, CHUNK)
                lead = choose(other, lead, other, lead)
            store(tile.sums, 0, lead)
            most = -math.inf
            for lane in range(step):
                most = max(most, tile.sums[lane])
            lists.leads[group, j] = most
