"""Moves that change how many components of a variational mixture have rows. The bound accepts or rejects each.

EM alone empties a needless component very slowly, and never fills an empty one. So this tries mergers, deletions and
splits, in the order that the usual review of the rows suggests.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..checks import Floats, Integers
from ..em.problem import Problem
from ..em.variational import Ascent, Variational
from ..kernels.records import Parameters, new_parameters
from ..model.components import Components
from ..model.mixing.weights import Mixing
from .cuts import find_cuts
from .mergers import find_mergers
from .moves import merge, split
from .sample import Sample
from .search import ATTEMPT, Search, mixed_seed, new_state, working
from .state import CUTS, NEIGHBOURS, SearchState, Worker

_CLIMB = ATTEMPT._replace(searching=False)
_OCCUPIED = 0.5  # rows
_TRIED = 2  # single moves of each kind, unless the search is thorough


class Pruning:
    """On the rows of one sample. An emptied component stays, as the prior has it, so that all bounds compare."""

    def __init__(self, variational: Variational, sample: Sample, seed: int, threads: int) -> None:
        self._variational, self._problem = variational, variational.problem
        self._sample, self._seed, self._threads = sample, seed, threads
        self._misfits = False  # by the last review

    def drawn_start(self, number: int = 0) -> Components | None:
        """Every component on a part of the rows; None if a covariance is singular."""
        search = Search(self._problem, self._sample, mixed_seed(self._seed, number))
        search.follow([], drawn=1, max_steps=0)
        return self._arranged(search.best.components) if search.score > -math.inf else None

    def improved(self, start: Components, thorough: bool = False, rivals: int = 0) -> Components:
        """When no move raises the bound. A `thorough` search tries more moves, and other places for the components.

        If the rows of some component are then far from normal, more components may pay where one more does not.
        So some `rivals` start afresh, with all of them.
        """
        best = self._settled(start, thorough)
        for number in range(1, 1 + rivals * self._misfits):
            if drawn := self.drawn_start(number):
                best = max(best, self._settled(drawn, False), key=lambda ascent: ascent.bound)
        return self._arranged(best.posterior) if best.bound > -math.inf else start

    def _settled(self, start: Components, thorough: bool) -> Ascent:
        best = self._variational.ascend(self._arranged(start), _CLIMB)
        while best.bound > -math.inf and (found := self._better(best, thorough)):
            best = found
        return best

    def _better(self, best: Ascent, thorough: bool) -> Ascent | None:
        """By the first move that gains."""
        target = best.bound + 2 * _CLIMB.tol
        for proposal in self._moves(best.posterior, thorough):
            trial = self._variational.ascend(self._arranged(proposal), _CLIMB._replace(target=target))
            if trial.bound > target:
                return trial
        return None

    def _moves(self, posterior: Components, thorough: bool) -> Iterator[Components]:
        counts = posterior.mixing.proportions
        occupied = max(int((counts >= _OCCUPIED).sum()), 1)
        if self._variational.prior.process and (np.diff(counts)[:occupied] > _OCCUPIED).any():
            yield posterior  # in a better order
        posterior, problem = self._arranged(posterior), self._problem._replace(k=occupied)
        yield from self._reviewed(posterior, problem, occupied if thorough else _TRIED)
        if thorough and occupied > 1:
            yield from self._relocated(posterior, problem)

    def _reviewed(self, posterior: Components, problem: Problem, tried: int) -> list[Components]:
        """Mergers, splits and deletions among the first `problem.k` components."""
        batch, k = self._sample.batch.arranged(self._sample.incomplete), problem.k
        state = new_state(problem, batch, self._seed)
        state.values, state.weights = batch.values, batch.frequencies
        state.geometries = self._sample.geometries(problem)
        _place(posterior.take(range(k)), state.mixture)
        with working(problem, batch.rows(), _CLIMB, state.geometries) as (_, worker):
            worker.random = self._seed
            find_mergers(state, worker)
            find_cuts(state, worker)
            price = (problem.parameter_count + 1) / k * math.log(problem.n) / 2  # of a component, roughly
            review, spare = state.review, self._problem.k - k
            self._misfits = bool(review.gains.max() > price)
            pairs = np.column_stack([np.arange(k).repeat(NEIGHBOURS), review.partners])
            mergers = _promising(review.savings + price, pairs, k, tried)
            cuts = _promising(review.gains - price, np.arange(k).repeat(CUTS)[:, None], spare, tried) if spare else []
            proposals = [self._changed(posterior, state, worker, group, ()) for group in mergers]
            proposals += [self._changed(posterior, state, worker, (), group) for group in cuts]
        return proposals + [_without(posterior, j) for j in range(k - 1, 0, -1)[:tried]]

    def _changed(
        self, posterior: Components, state: SearchState, worker: Worker, mergers: Sequence[int], cuts: Sequence[int]
    ) -> Components:
        mixture = new_parameters(self._problem.size)
        _place(posterior, mixture)
        for merger in mergers:
            mixture.weights[merge(state, worker, mixture, merger)] = 0
        for spare, cut in enumerate(cuts, len(state.mixture.means)):
            split(state, worker, mixture, cut // CUTS, spare, cut)
        return self._problem.components(mixture.values)

    def _relocated(self, posterior: Components, problem: Problem) -> Iterator[Components]:
        """What the usual search finds for this many components, under the same prior."""
        search = Search(problem, self._sample, self._seed, self._threads)
        search.follow([posterior.take(range(problem.k))])
        before = search.score
        search.explore(search.plan(1))
        if search.score > before + 2 * _CLIMB.tol:
            padded = search.best.components.take([*range(problem.k), *[0] * (self._problem.k - problem.k)])
            yield _without(padded, slice(problem.k, None))

    def _arranged(self, mixture: Components) -> Components:
        """With counts of these rows, the largest first, as suits a process best. The emptied forget where they were."""
        mixture = mixture.take(np.argsort(-mixture.mixing.proportions, kind="stable"))
        (counts, means, covariances), prior = mixture.arrays(), self._variational.prior.normal
        means[counts == 0], covariances[counts == 0] = prior.mean, prior.scatter / prior.rows
        counts *= self._problem.n / counts.sum()
        return mixture


def _promising(gains: Floats, touched: Integers, most: int, tried: int) -> list[list[int]]:
    """Groups of moves: all that should gain and touch different components, up to `most`; then the best, singly."""
    ranking = [move for move in np.argsort(-gains, kind="stable").tolist() if gains[move] > -math.inf]
    together, taken = list[int](), set[int]()
    for move in ranking:
        if gains[move] > 0 and len(together) < most and taken.isdisjoint(touched[move]):
            together.append(move)
            taken.update(touched[move])
    return [together] * (len(together) > 1) + [[move] for move in ranking[:tried]]


def _place(components: Components, parameters: Parameters) -> None:
    weights, parameters.means[:], parameters.covariances[:] = components.arrays()
    parameters.weights[:] = weights / weights.sum()


def _without(mixture: Components, emptied: int | slice) -> Components:
    weights = mixture.mixing.proportions.copy()
    weights[emptied] = 0
    return mixture._replace(mixing=Mixing(weights))
