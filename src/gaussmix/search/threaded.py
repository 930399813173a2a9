"""The search on several threads.

Nearly all attempts fail, so threads make the coming ones at once, as if those before them had. They are then counted in
order, up to the first that gains. So the result is that of one thread. Where only a few attempts can be afforded, the
threads share each sweep instead.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix
from ..em.outcome import SCORE, keep
from ..em.run import RUNNING
from ..em.step import advance
from ..kernels.batch import Blocks
from ..threads import each
from .policy import TOL, attempt, consider, is_finished, set_out, tally, worth
from .state import SearchState, Worker


class _Ahead(Struct):
    """Threads share this and the horizon without locks. A race can only make one do work that is not needed."""

    first_turn: int
    next_turn: int
    failed: Matrix  # for each turn: the score, whether it was a start, and the sweeps; NaN until it has failed


def follow_together(search: SearchState, worker: Worker, blocks: Blocks) -> None:
    """As `policy.follow`."""
    run = worker.run
    for _ in range(set_out(search, worker)):
        if run.status != RUNNING:
            break
        run.statistics.values[:] = blocks.statistics(run.densities)
        advance(run)
        worker.sweeps += 1
    keep(run, worker.result)


def explore_ahead(search: SearchState, workers: Sequence[Worker], turns: int) -> None:
    """As `policy.explore`, but only until a gain."""
    ahead = _Ahead(first_turn=search.turn, next_turn=search.turn, failed=np.full((turns, 3), np.nan))
    search.horizon, lanes = search.turn + turns, len(workers)
    gains = each(lambda lane: _attempt_ahead(search, workers[lane], ahead, lane == 0), range(lanes), lanes)
    search.horizon = 0
    if not _count_failures(search, workers[0], ahead) and search.turn in gains:
        consider(search, workers[gains.index(search.turn)])


@routine
def _attempt_ahead(search: SearchState, worker: Worker, ahead: _Ahead, counts: bool) -> int:
    """Returns the turn of an attempt that gained, or -1."""
    while True:
        turn = ahead.next_turn
        if turn >= search.horizon:
            return -1
        ahead.next_turn, record = turn + 1, ahead.failed[turn - ahead.first_turn]
        attempt(search, worker, turn)
        if worth(worker) - search.best.values[SCORE] > TOL:
            search.horizon = min(search.horizon, turn + 1)
            return turn
        record[0], record[1], record[2] = worker.result.values[SCORE], worker.fresh, worker.sweeps
        if counts and _count_failures(search, worker, ahead):
            search.horizon = search.turn


@routine
def _count_failures(search: SearchState, worker: Worker, ahead: _Ahead) -> bool:
    """Those that have come in, in order. True if they end the search."""
    while not is_finished(search, worker):
        i = search.turn - ahead.first_turn
        if i == len(ahead.failed) or math.isnan(ahead.failed[i, 0] + ahead.failed[i, 1] + ahead.failed[i, 2]):
            return False
        tally(search, worker, ahead.failed[i, 0], ahead.failed[i, 1] > 0, int(ahead.failed[i, 2]))
    return True
