"""Moves that change how many components of a variational mixture have rows.

EM alone empties a needless component very slowly, and never fills an empty one. So this tries mergers, deletions and
splits, in the order that the usual review of the rows suggests. The usual prior is as wide as all the data, so the
bound can be highest with plain groups joined. Those come first, and the bound decides the rest.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..em.problem import Problem
from ..em.variational import Variational
from ..errors import GaussmixError
from ..kernels.records import Parameters, new_parameters
from ..model.columns.columns import Columns
from ..model.components import Components
from ..model.mixing.weights import Mixing
from ..model.scoring import Scorer
from ..model.variational import expect
from .cuts import find_cuts
from .mergers import find_mergers
from .moves import merge, split
from .plain_groups import Groups, k_means, plain_groups
from .sample import Sample
from .search import ATTEMPT, Search, mixed_seed, new_state, working
from .state import CUTS, NEIGHBOURS, SearchState, Worker

_CLIMB = ATTEMPT._replace(searching=False)
_CONFIRM = _CLIMB._replace(tol=1e-3)  # a group that drains away does so very slowly at first
_OCCUPIED = 0.5  # rows
_TRIED = 2  # single moves of each kind, unless the search is thorough


class _Optimum(NamedTuple):
    posterior: Components
    kept: float  # of the plain groups
    bound: float

    @property
    def rank(self) -> tuple[float, float]:
        return self.kept, self.bound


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
        """When no move raises the bound but at the cost of a plain group.

        A `thorough` search tries more moves, and other places for the components. If the rows of some component are
        then far from normal, more components may pay where one more does not. So some `rivals` start afresh, with all.
        """
        groups = self._groups(start, thorough)
        best = self._settled(self._climbed(start, groups), groups, thorough)
        if groups.number > 1 and not best.kept == groups.number == _occupied(best.posterior):
            grouped = self._climbed(self._on_groups(groups, start), groups)
            best = self._settled(grouped, groups, thorough) if grouped.rank > best.rank else best
        for number in range(1, 1 + rivals * self._misfits):
            if (drawn := self.drawn_start(number)) and (rival := self._climbed(drawn, groups)).kept >= best.kept:
                best = max(best, self._settled(rival, groups, False), key=lambda optimum: optimum.rank)
        return self._in_order(best, groups) if best.bound > -math.inf else start

    def _in_order(self, best: _Optimum, groups: Groups) -> Components:
        """Under a process, another order shifts the weights. That may be enough for a group to drain away."""
        shifts = self._variational.prior.process and (np.diff(best.posterior.mixing.proportions) > _OCCUPIED).any()
        drains = shifts and self._climbed(best.posterior, groups).kept < best.kept
        return best.posterior if drains else self._arranged(best.posterior)

    def _groups(self, start: Components, thorough: bool) -> Groups:
        """The most that the start's parts show, or those of k-means."""
        problem, sample, seed = self._problem, self._sample, self._seed
        divisions = list(k_means(problem, sample, seed) if thorough and problem.k > 1 else ())
        divisions.append((self._arranged(start), self._labels(start)))
        found = (plain_groups(sample, mixture, labels, problem.family.diagonal, seed) for mixture, labels in divisions)
        return max(found, key=lambda groups: groups.number)

    def _on_groups(self, groups: Groups, start: Components) -> Components:
        """The posterior if each group were known to be a component."""
        labelled = self._sample.batch._replace(labels=groups.labels).arranged(self._sample.incomplete)
        start = self._arranged(start._replace(mixing=Mixing(np.ones(self._problem.k))))
        return self._variational._replace(rows=labelled.rows()).ascend(start, _CLIMB).posterior

    def _labels(self, posterior: Components) -> Integers:
        """The likeliest of the components that have rows, in order of size."""
        mixing, law = self._arranged(posterior)
        expect(beliefs := self._variational.prior.beliefs(mixing.proportions))
        k = _occupied(Components(mixing, law))
        expectation = Components(Mixing(np.ones(k)), law.take(np.arange(k)))
        try:
            return Scorer(expectation, Columns(), beliefs.offsets[:k]).score(self._sample.batch, "labels")
        except GaussmixError:  # a singular covariance tells no rows apart
            return np.zeros(self._sample.count, np.int64)

    def _kept(self, posterior: Components, groups: Groups) -> float:
        return groups.kept_by(self._labels(posterior), self._sample.batch.frequencies) if groups.number > 1 else 1

    def _climbed(self, start: Components, groups: Groups, target: float = -math.inf) -> _Optimum:
        """One that does not pass the `target` ranks below all that do."""
        ascent = self._variational.ascend(self._arranged(start), _CLIMB._replace(target=target))
        if ascent.bound > target and groups.number > 1:
            ascent = self._variational.ascend(ascent.posterior, _CONFIRM)
        kept = self._kept(ascent.posterior, groups) if ascent.bound > target else -math.inf
        return _Optimum(ascent.posterior, kept, ascent.bound)

    def _settled(self, best: _Optimum, groups: Groups, thorough: bool) -> _Optimum:
        while best.bound > -math.inf and (found := self._better(best, groups, thorough)):
            best = found
        return best

    def _better(self, best: _Optimum, groups: Groups, thorough: bool) -> _Optimum | None:
        """By the first move that raises the bound, and keeps as many of the groups."""
        for proposal in self._moves(best.posterior, thorough):
            if self._kept(proposal, groups) > best.kept - 1:  # steps may win back some rows, but not a whole group
                trial = self._climbed(proposal, groups, best.bound + 2 * _CLIMB.tol)
                if trial.kept >= best.kept:
                    return trial
        return None

    def _moves(self, posterior: Components, thorough: bool) -> Iterator[Components]:
        counts, occupied = posterior.mixing.proportions, _occupied(posterior)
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


def _occupied(posterior: Components) -> int:
    return max(int((posterior.mixing.proportions >= _OCCUPIED).sum()), 1)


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
