"""The search on several threads.

Nearly all attempts fail, so threads make the coming ones at once, as if those before them had. They are then counted in
order, up to the first that gains. So the result is that of one thread.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix
from ..em.outcome import SCORE
from ..threads import each
from .policy import TOL, attempt, consider, is_finished, tally, worth
from .state import SearchState, Worker


class _Ahead(Struct):
    """Threads share this without locks. A race can only make one repeat an attempt, or make one that is not needed."""

    first_turn: int
    failed: Matrix  # for each turn: the score, whether it was a start, and the sweeps; NaN until it has failed
    taken: int
    needed: int


def explore_ahead(search: SearchState, workers: Sequence[Worker], turns: int) -> None:
    """As `policy.explore`, but only until a gain."""
    ahead, lanes = _Ahead(first_turn=search.turn, failed=np.full((turns, 3), np.nan), needed=turns), len(workers)
    gains = each(lambda lane: _attempt_ahead(search, workers[lane], ahead, lane == 0), range(lanes), lanes)
    if not _count_failures(search, workers[0], ahead) and search.turn in gains:
        consider(search, workers[gains.index(search.turn)])


@routine
def _attempt_ahead(search: SearchState, worker: Worker, ahead: _Ahead, counts: bool) -> int:
    """Returns the turn of an attempt that gained, or -1."""
    while True:
        i = ahead.taken
        if i >= ahead.needed:
            return -1
        ahead.taken, record = i + 1, ahead.failed[i]
        attempt(search, worker, ahead.first_turn + i)
        if worth(worker) - search.best.values[SCORE] > TOL:
            ahead.needed = min(ahead.needed, i)
            return ahead.first_turn + i
        record[0], record[1], record[2] = worker.result.values[SCORE], worker.fresh, worker.sweeps
        if counts and _count_failures(search, worker, ahead):
            ahead.needed = 0


@routine
def _count_failures(search: SearchState, worker: Worker, ahead: _Ahead) -> bool:
    """Those that have come in, in order. True if they end the search."""
    while not is_finished(search, worker):
        i = search.turn - ahead.first_turn
        if i == len(ahead.failed) or math.isnan(ahead.failed[i, 0] + ahead.failed[i, 1] + ahead.failed[i, 2]):
            return False
        tally(search, worker, ahead.failed[i, 0], ahead.failed[i, 1] > 0, int(ahead.failed[i, 2]))
    return True
