"""The search for a low-rank mixture.

In many columns a component's factors bend to its own rows, and EM can hardly move a row elsewhere. So the ordinary
search runs on the leading principal axes, where it can, and its partition of the rows is the start in all columns.
"""

import numpy as np

from ..checks import Floats, Integers
from ..em.problem import Problem
from ..em.regulariser import GROUP
from ..em.resolution import measure_resolution
from ..kernels.batch import Batch
from ..kernels.records import Cells
from ..model.columns.columns import Columns
from ..model.components import Components
from ..model.scoring import Scorer
from ..model.structure.table import BY_CODE, Family, LowRank
from ..threads import each
from .sample import Sample
from .search import Effort, Search
from .spectra import Spectra

_ROWS, _ROWS_PER_COMPONENT = 2000, 150  # at least, in the search on the axes
_AXES, _AXES_PER_COMPONENT = 48, 6  # at most, unless the spectrum has a later gap
_KEPT = 0.9  # of the variance
_ROUNDS, _FIRST_RANK = 3, 5
_SPHERING = (0, 0.5, 1)  # strong factors that all groups share hide them, unless the axes are given equal spread
_PILOT = Effort(patience=4, budget=1e10, stops_if_evident=True)
_FIRST_STEPS, _LIFTING_STEPS = 20, 2  # from a partition: on the axes, and in all columns
_SHARE_LEFT = 0.05  # of the effort, for all columns, with any constraints


class _Refinement(Search):
    def plan(self, effort: float, share: float = 1) -> Effort:
        """Moves here would mostly gain by passing factors through wild rows. Only constraints call for them."""
        return super().plan(effort, share * _SHARE_LEFT * bool(self.problem.bindings))


def new_search(problem: Problem, sample: Sample, seed: int, threads: int = 1, effort: float = 1) -> Search:
    """For any family. A low-rank one has its rank, and has spent most of its effort."""
    if not isinstance(problem.family, LowRank):
        return Search(problem, sample, seed, threads)
    step = sample.count // max(_ROWS, _ROWS_PER_COMPONENT * problem.k)
    some = sample.thinned(step) if step > 1 and sample.batch.labels is None else sample
    problem, start = _factored(problem, _searched_parts(problem, _tamed(some), seed, threads, effort))
    search = _Refinement(problem, some, seed, threads)
    search.follow([start], max_steps=_LIFTING_STEPS)
    return search


def with_factors(problem: Problem, sample: Sample, start: Components) -> tuple[Problem, Components]:
    """A user's start as the family can take it, and the problem with a rank."""
    family, rank = problem.family, start.law.covariances.rank
    if not isinstance(family, LowRank):
        return problem, start
    if rank and family.rank in (0, rank):
        return _with_rank(problem, rank), start
    problem, fresh = _factored(problem, Spectra.of(problem, _tamed(sample), _labels(start, sample.batch)))
    return problem, start._replace(law=start.law.at(start.law.means, fresh.law.covariances))


def _tamed(sample: Sample) -> Sample:
    """Rows with no near neighbour count for less, or each would claim an axis of its own."""
    if sample.count <= GROUP:
        return sample
    rows = sample.fill(sample.batch.values) - sample.centre
    others = rows[:: 1 + sample.count // _ROWS]
    distances = (others**2).sum(axis=1) - 2 * rows @ others.T
    remoteness = np.partition(distances, GROUP, axis=1)[:, GROUP] + (rows**2).sum(axis=1)
    typical = max(np.median(remoteness), 1e-9 * remoteness.mean(), 1e-300)
    weights = sample.batch.frequencies * typical / np.maximum(remoteness, typical)
    return Sample(sample.batch._replace(weights=weights), sample.incomplete, sample.resolution)


def _with_rank(problem: Problem, rank: int) -> Problem:
    return problem._replace(family=problem.family._replace(rank=rank))


def _factored(problem: Problem, spectra: Spectra) -> tuple[Problem, Components]:
    problem = _with_rank(problem, problem.family.rank or spectra.rank())
    return problem, spectra.start(problem)


def _searched_parts(problem: Problem, sample: Sample, seed: int, threads: int, effort: float) -> Spectra:
    if problem.k == 1:
        return Spectra.of(problem, sample, np.zeros(sample.count, np.int64))
    scores, given = _principal_scores(problem, sample), problem.family.rank

    def pilot(sphering: float) -> Integers:
        sphered = scores / scores.std(axis=0) ** sphering
        spheres = _projected(problem, BY_CODE["EII"], sample, sphered, seed, 1)
        spheres.explore(_PILOT._replace(patience=_PILOT.patience * effort))
        return _labels(spheres.best.components, spheres.sample.batch)

    partitions, rank, search = each(pilot, _SPHERING, threads), 0, None
    spectra = Spectra.of(problem, sample, partitions[-1])
    for turn in range(_ROUNDS):  # the rank depends on the partition, which a poor one hides
        wanted = spectra.rank(typical=True) if turn else spectra.distinct(typical=True) or _FIRST_RANK
        if search is None or min(given or wanted, scores.shape[1] - 1) != rank:
            rank = min(given or wanted, scores.shape[1] - 1)
            search = _projected(problem, problem.family._replace(rank=rank), sample, scores, seed + turn, threads)
            parts = (Spectra.of(search.problem, search.sample, labels) for labels in partitions)
            search.follow([found.start(search.problem) for found in parts], max_steps=_FIRST_STEPS)
        search.explore(search.plan(effort, 1 / _ROUNDS))
        before, partitions = partitions[-1], [_labels(search.best.components, search.sample.batch)]
        spectra = spectra if (before == partitions[0]).all() else Spectra.of(problem, sample, partitions[0])
    return spectra


def _principal_scores(problem: Problem, sample: Sample) -> Floats:
    """On the axes that hold the signal, and on k - 1 more along which only the means may differ."""
    k, together, single = problem.k, np.zeros(sample.count, np.int64), problem._replace(k=1)
    whole = Spectra.of(_with_rank(single, 0), sample, together)
    signal = min(whole.explaining(_KEPT), max(_AXES, _AXES_PER_COMPONENT * k))
    count = min(max(signal, whole.distinct() + k - 1, problem.family.rank + k), problem.d)
    if count > whole.variances.size:
        whole = Spectra.of(_with_rank(single, count - 1), sample, together)
    axes = whole.axes[0, :count][whole.variances[0, :count] > 1e-12 * whole.variances[0, 0]]
    return (sample.fill(sample.batch.values) - whole.means) @ axes.T


def _projected(problem: Problem, family: Family, sample: Sample, scores: Floats, seed: int, threads: int) -> Search:
    resolution = measure_resolution(scores[:500], None, exact=True)
    rows = Sample(sample.batch._replace(values=scores, sums=None), False, resolution, projected=True)
    plain = Problem(family, problem.k, rows.d, rows.n, Cells.EXACT, resolution)
    return Search(plain, rows, seed, threads)


def _labels(components: Components, batch: Batch) -> Integers:
    return Scorer(components, Columns()).score(batch._replace(weights=None, sums=None), "labels")
