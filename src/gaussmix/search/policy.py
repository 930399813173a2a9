"""What the search tries, and when it stops. An attempt depends only on its turn and on the best mixture so far."""

import math

from ..compiled.routines import routine
from ..compiled.views import Vector, flat
from ..em.outcome import SCORE, STATUS, keep
from ..em.run import ABANDONED, OUT_OF_STEPS
from ..em.stages import begin
from ..em.step import iterate
from ..kernels.matrices import copy
from ..kernels.records import Parameters
from .cuts import find_cuts
from .mergers import find_mergers
from .moves import merge, plant, split, swap
from .starts import LLOYD_STEPS, draw_start, from_centres, slice_column
from .state import CUTS, NEIGHBOURS, WIDEST, SearchState, Worker, ranked, uniform

TOL = 0.05  # in log-likelihood, for each attempt
_SAME = 5 * TOL  # optima this close count as one
_AGREEMENT = 16  # a start that reaches the best optimum counts as this many failures, if all starts do
_SAFETY = 3.0  # times what a spare component might earn: its parameters, and the misfit that was seen
_SHORTEST = 5  # sweeps, of an attempt that is abandoned
_HARD_WON = 3  # failures before a gain, from which it counts in full as a sign of more
_FEW_FAILURES, _MOST_PATIENT = 6.0, 2.0  # that any search allows; times the patience that it began with
_MOST_DRAWN = 4  # components, beyond which starts and slices give way to moves
_START, _CUT, _HALVE, _ANY_SPLIT, _PLANT, _RELAX, _SLICE = range(7)
START_EVERY = 4
_SCHEDULE = (  # in proportion to how often each kind gained on the corpus
    *(_START, _CUT, _HALVE, _PLANT),
    *(_START, _CUT, _SLICE, _ANY_SPLIT),
    *(_START, _PLANT, _RELAX, _ANY_SPLIT),
    *(_START, _CUT, _PLANT, _ANY_SPLIT),
)


@routine
def attempt(search: SearchState, worker: Worker, turn: int) -> None:
    propose(search, worker, turn)
    follow(search, worker)


@routine
def propose(search: SearchState, worker: Worker, turn: int) -> None:
    """Put this turn's mixture in `run.trial`."""
    worker.random, worker.turn, worker.sweeps = search.seed + (turn << 32), turn, 0
    (k, d), (cycle, place) = worker.run.trial.means.shape, divmod(turn, len(_SCHEDULE))
    kind = _SCHEDULE[place]
    if kind in (_START, _SLICE) and not search.sliced and uniform(worker) * k > _MOST_DRAWN:
        kind = _CUT  # a start must get every component right at once
    # Where one slice has won, as on the answers to a scale, others may do better still.
    extra = search.sliced and (kind == _PLANT or place % (2 * START_EVERY) == START_EVERY)
    worker.fresh = (kind == _START and not extra) or not search.reviewed or k == 1
    worker.sliced = (kind == _SLICE or extra) and not worker.fresh
    if worker.fresh:
        draw_start(search, worker, turn // START_EVERY + turn % START_EVERY)
    elif worker.sliced:
        rank = int(uniform(worker) * d) if extra else cycle % d
        slice_column(search, worker, ranked(search.review.column_gains, rank), cycle < d and not extra)
    else:
        _move(search, worker, kind)


def next_start(search: SearchState) -> int:
    """Skip to a turn that draws a start."""
    search.turn += -search.turn % START_EVERY
    return search.turn


@routine
def _move(search: SearchState, worker: Worker, kind: int) -> None:
    trial, geometries = worker.run.trial, search.geometries
    copy(search.mixture.values, trial.values)
    if search.distinct_roles and uniform(worker) < 0.5:
        swap(search, worker, trial)
        return
    if kind != _RELAX or uniform(worker) < 0.5:
        _relocate(search, worker, kind)
    if kind == _RELAX:  # forgetting the shapes lets a whole neighbourhood rearrange
        copy(flat(trial.means), flat(worker.run.current.means))
        from_centres(worker, geometries.metrics[geometries.first], -1, LLOYD_STEPS**2)


@routine
def _relocate(search: SearchState, worker: Worker, kind: int) -> None:
    trial, review = worker.run.trial, search.review
    merger = _pick(search, worker, review.savings, uniform(worker))
    spare = merge(search, worker, trial, merger)
    if kind == _PLANT:
        plant(search, worker, trial, spare)
        return
    cut = _pick(search, worker, review.gains, uniform(worker)) if kind == _CUT else -1
    if kind in (_HALVE, _RELAX):  # among overlapping neighbours, a component that covers two groups only looks large
        cut = CUTS * _pick(search, worker, review.sizes, uniform(worker)) + WIDEST * (trial.means.shape[1] > 1)
    j = cut // CUTS if cut >= 0 else int(len(trial.means) * uniform(worker))
    split(search, worker, trial, merger // NEIGHBOURS if j == spare else j, spare, cut)


@routine
def _pick(search: SearchState, worker: Worker, merits: Vector, depth: float) -> int:
    """At a depth from 0 to 1 in their ranking: more often high than low, and further down as failures mount."""
    choices = 0
    for i in range(len(merits)):
        choices += merits[i] > -math.inf
    return ranked(merits, int(min(2 * max(worker.turn - search.gained_in, 0) + 1.0, choices + 0.5) ** depth + 0.5) - 1)


@routine
def set_out(search: SearchState, worker: Worker) -> int:
    """Begin a run. Returns the most sweeps that its four stages may take."""
    worker.run.target = search.best.values[SCORE] + _SAME
    begin(worker.run)
    return 4 * (worker.run.max_steps + 1)


@routine
def follow(search: SearchState, worker: Worker) -> None:
    """Run from `run.trial` until it converges or the best is out of its reach."""
    run = worker.run
    for _ in range(set_out(search, worker)):
        if 0 < search.horizon <= worker.turn or not iterate(run, worker.sweep, 1):
            break
        worker.sweeps += 1
    keep(run, worker.result)


@routine
def _accidents(search: SearchState, worker: Worker) -> float:
    """What a spare component can earn by chance: about one for each of its parameters."""
    regulariser = worker.run.regulariser
    return regulariser.design_effect * regulariser.parameters / len(search.mixture.means)


@routine
def worth(worker: Worker) -> float:
    return worker.result.values[SCORE] if worker.result.values[STATUS] != ABANDONED else -math.inf


@routine
def tally(search: SearchState, worker: Worker, score: float, fresh: bool, sweeps: int) -> None:
    """Count an attempt that ended at this score."""
    shortfall = search.best.values[SCORE] - score
    agrees = fresh and shortfall < _SAME
    search.turn, search.sweeps, search.starts = search.turn + 1, search.sweeps + sweeps, search.starts + fresh
    search.agreeing += agrees
    # Where rival optima are as close as chance could make them, there are probably more.
    rival = _SAME < shortfall < _accidents(search, worker)
    search.failures += (
        1 + _AGREEMENT * (search.agreeing / (search.starts + 1)) ** 2 if agrees else 0.25 if rival else 1.0
    )


@routine
def consider(search: SearchState, worker: Worker) -> None:
    """Count the worker's attempt, and keep its result if that is better."""
    gain = worth(worker) - search.best.values[SCORE]
    search.agreeing, failures = search.agreeing * (not gain >= _SAME), search.failures
    tally(search, worker, worker.result.values[SCORE], worker.fresh, worker.sweeps)
    if gain > TOL:
        copy(worker.result.values, search.best.values)
        copy(worker.run.current.values, search.mixture.values)
    if gain >= _SAME:
        healthy = worker.run.ridge_penalty < TOL  # degenerate optima are countless, and none is worth waiting for
        search.records += min(search.failures / _HARD_WON, 1.0) * healthy
        search.failures = 0 if healthy else failures
        search.sliced = worker.sliced or (search.sliced and not worker.fresh)
        search.reviewed, search.gained_at, search.gained_in = False, search.sweeps, search.turn
    worker.fresh, worker.sliced, worker.sweeps = False, False, 0


@routine
def review(search: SearchState, worker: Worker) -> None:
    if not search.reviewed and search.best.values[SCORE] > -math.inf:
        worker.random = search.seed - search.turn
        find_mergers(search, worker)
        find_cuts(search, worker)
        search.reviewed = True


@routine
def is_finished(search: SearchState, worker: Worker) -> bool:
    """After too many failures in a row, at the end of the budget, or at an evident optimum."""
    found, k = search.best.values[SCORE] > -math.inf, len(search.mixture.means)
    patience = _patience(search, worker) if found else max(search.patience, len(_SCHEDULE))
    spent = search.sweeps * (1 + 1 / max(search.turn, 1)) > search.budget or search.turn > 3 * patience + 2 * k
    spent |= search.sweeps + _SHORTEST - search.gained_at > search.fruitless
    spent |= search.hurried and search.best.values[STATUS] == OUT_OF_STEPS  # nothing can be judged against that
    return search.failures >= patience or (found and spent) or (is_evident(search, worker) and search.stops_if_evident)


@routine
def _patience(search: SearchState, worker: Worker) -> float:
    """Each gain that took some finding tells of more. Few are left where any merger costs far more than a cut gains."""
    if search.patience <= _FEW_FAILURES:
        return search.patience
    review(search, worker)
    savings, gains = search.review.savings, search.review.gains
    margin = -savings[ranked(savings, 0)] / (_accidents(search, worker) + max(gains[ranked(gains, 0)], 0.0))
    factor = min((1 + search.records) / math.sqrt(margin if margin > 1 else 1.0), _MOST_PATIENT)
    return max(search.patience * factor, _FEW_FAILURES)


@routine
def is_evident(search: SearchState, worker: Worker) -> bool:
    """A poor optimum has a component that it could nearly do without, or one whose rows are not normal.

    So the best is evident if every merger would lose far more than chance or a freer shape could gain.
    """
    review(search, worker)
    if not search.reviewed:
        return False
    savings, k = search.review.savings, len(search.mixture.means)
    # A missing group may hide a little in every component. That matters less as attempts fail to find one.
    hideouts = k ** max(1 - 2 * search.failures / k, 0.0)
    return -savings[ranked(savings, 0)] > _SAFETY * (_accidents(search, worker) + hideouts * search.review.misfit)


@routine
def explore(search: SearchState, worker: Worker, turns: int) -> None:
    """The search, for at most so many turns."""
    for _ in range(turns):
        if is_finished(search, worker):
            return
        attempt(search, worker, search.turn)
        consider(search, worker)


@routine
def grow(search: SearchState, worker: Worker, larger: Parameters, spare: int, cut: int) -> None:
    """In a copy of the best mixture that has a spare component, make a cut; -1 is the most promising."""
    review(search, worker)
    cut = ranked(search.review.gains, 0) if cut < 0 else cut
    if cut // CUTS != spare:
        split(search, worker, larger, cut // CUTS, spare, cut)


@routine
def shrink(search: SearchState, worker: Worker, copied: Parameters) -> int:
    """In a copy of the best mixture, make the cheapest merger. Returns the component that it frees."""
    review(search, worker)
    return merge(search, worker, copied, ranked(search.review.savings, 0))
