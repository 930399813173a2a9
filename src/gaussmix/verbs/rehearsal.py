"""Cheap stand-ins for all the rows, on which a large fit does most of its converging.

Each hands its optimum and its curvature to the next, so that the run on the rows themselves needs few sweeps.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ..checks import Floats, Integers
from ..em.outcome import Outcome
from ..em.problem import Problem, Stopping
from ..em.resolution import COARSEST
from ..em.run import CONVERGED, OUT_OF_STEPS, REGULARISED
from ..em.runner import Runner, Watcher
from ..kernels.batch import Batch
from ..kernels.records import NO_ROWS, Cells, Rows
from ..kernels.shortlists import GROUP, Shortlists
from ..model.components import Components
from ..model.structure.storage import Diagonal
from ..sources.memory import MemorySource
from ..sources.source import Sweeper, concatenate
from .survey import Survey

_WORTHWHILE = 2e8  # operations in a sweep: some milliseconds
_OVERLAPPING = 0.01
_COSTLY_ROW = 8000  # operations, beside which it costs little to fetch a row out of order
_SAVING = 8  # times fewer rows, that a stand-in must have
_MOST_CELLS = 1 << 18
_CELLS_PER_SD, _FEWEST_PER_SD = {1: 20, 2: 8, 3: 2}, 1.5  # of the narrowest component
_REACH = 2.5  # sds from the means, that the grid covers
_MOST_LEADS = 1 << 25
_LONGEST_LIST = 0.5  # of the components
_LEAST_CUT, _MOST_CUT = 6.0, 32.0
_STEPS_PER_RENEWAL = 14  # beyond which old lists hold the components back
_REFINEMENT = 100  # the fall in the gain that calls for longer lists


class Rehearsal:
    """After `run`, `start` and `stopping` are those for the rows themselves, on the same runner."""

    def __init__(self, survey: Survey, problem: Problem, runner: Runner, start: Components, stopping: Stopping) -> None:
        self._survey, self._problem, self._runner = survey, problem, runner
        self.start, self.stopping = start, stopping

    def run(self, entropy: float, watch: Watcher | None) -> None:
        """`entropy` is that of a row's posteriors. Separate components converge at once, but for their factors."""
        survey, problem, stopping = self._survey, self._problem, self.stopping
        if stopping.plain or not stopping.max_steps or survey.profile.rows * problem.size.row_cost < _WORTHWHILE:
            return
        # A little noise could lose all its weight on the other stand-ins, and EM would not bring it back.
        if (entropy > _OVERLAPPING or problem.family.rank) and not self._on_grid() and not problem.noise:
            for batch in self._samples():
                self._take(self._sweeper(batch), tol=problem.parameter_count / 1e3)
            self._on_shortlists(watch)

    def _take(self, rows: Rows | Sweeper, watch: Watcher | None = None, **changes: float) -> Outcome | None:
        """None if the run goes wrong, which is then left to the rows themselves."""
        stopping = self.stopping._replace(rehearsing=True, releases=False, target=-math.inf, **changes)  # type: ignore[arg-type]
        outcome = self._runner.run(self._problem, rows, self.start, stopping, watch)
        if outcome.status not in (CONVERGED, OUT_OF_STEPS):
            self.stopping = self.stopping._replace(resumes=False)
            return None
        self.start, stage = outcome.components, REGULARISED if outcome.regularised else self.stopping.first_stage
        self.stopping = self.stopping._replace(resumes=True, first_stage=stage)
        return outcome

    def _sweeper(self, batch: Batch) -> Rows | Sweeper:
        """With weights that add up to those of all rows, so that the curvature carries over."""
        survey, weights = self._survey, batch.frequencies
        source = MemorySource(
            batch._replace(weights=weights * (self._problem.n / weights.sum())), threads=survey.options.threads
        )
        return source.sweeper(survey.profile, self._problem.size, None)

    def _samples(self) -> Iterator[Batch]:
        survey = self._survey
        count = survey.profile.rows // _SAVING
        if count > 2 * survey.sample.count and survey.sample.batch.labels is None and count * survey.width < 2**24:
            drawn = survey.source.with_wild_rows(survey.profile, survey.source.sample(survey.profile, count, 1))
            yield drawn if survey.kept is None else drawn._replace(values=drawn.values[:, survey.kept])

    def _on_grid(self) -> bool:
        """Each cell's rows stand at their mean. That only takes the variance within cells from every component."""
        survey, problem, before = self._survey, self._problem, (self.start, self.stopping)
        plain = problem.cells == Cells.EXACT and survey.sample.batch.labels is None and not problem.family.rank
        if problem.d not in _CELLS_PER_SD or not plain or problem.errors or self.stopping.first_stage == REGULARISED:
            return False
        law, kept = self.start.law, slice(None) if survey.kept is None else survey.kept
        narrowest = _narrowest(self.start)
        low = np.maximum((law.means - _REACH * law.sds).min(axis=0), survey.profile.lowest[kept])
        spans = np.minimum((law.means + _REACH * law.sds).max(axis=0), survey.profile.highest[kept]) - low
        counts = np.maximum(spans / narrowest * _CELLS_PER_SD[problem.d], 1)
        counts = np.ceil(counts * min(_MOST_CELLS / counts.prod(), 1) ** (1 / problem.d)).astype(np.int64)
        if not (spans > 0).all() or (narrowest < _FEWEST_PER_SD * (widths := spans / counts)).any():
            return False
        places, sums, far = zip(*survey.source.map(partial(_binned, kept, low, widths, counts)), strict=True)
        totals = np.array([np.bincount(np.concatenate(places), row) for row in np.concatenate(sums, axis=1)])
        totals = totals[:, totals[0] > 0]
        cells = concatenate([Batch(low + (totals[1:] / totals[0]).T * widths, totals[0]), *far])
        if len(cells.values) * _SAVING > 2 * survey.profile.rows:
            return False
        outcome = self._take(self._sweeper(cells), tol=self.stopping.tol / 10)
        if not outcome or outcome.regularised or (_narrowest(self.start) < widths).any():
            self.start, self.stopping = before
            return False
        law, storage = self.start.law, problem.family.storage
        within = Diagonal(np.maximum(widths**2 - problem.resolution[:, COARSEST] ** 2, 0)[None, None] / 12)
        self.start = self.start._replace(
            law=law.at(law.means, storage(law.covariances.values + storage.of(within).values))
        )
        return True

    def _on_shortlists(self, watch: Watcher | None) -> None:
        """The lists are no longer than the gain of a step requires, and are renewed as the components move."""
        survey, problem, source = self._survey, self._problem, self._survey.source
        fits = (
            survey.profile.rows * problem.k < GROUP * _MOST_LEADS
            and problem.size.row_cost > _COSTLY_ROW
            and problem.k * _LONGEST_LIST > 2
        )
        if not (fits and isinstance(source, MemorySource) and problem.cells == Cells.EXACT) or problem.errors:
            return
        lists = Shortlists(source.batch, survey.kept, problem.size, survey.options.threads)
        gain, steps_left, tol = problem.n * math.exp(-_LEAST_CUT), self.stopping.max_steps, self.stopping.tol
        while steps_left > 0:
            lists.cutoff = -min(max(math.log(problem.n / gain), _LEAST_CUT), _MOST_CUT)
            lists.renew(self._runner.begin(problem, NO_ROWS, self.start, self.stopping).densities)
            if lists.share > _LONGEST_LIST:
                return
            steps, enough = min(_STEPS_PER_RENEWAL, steps_left), max(gain / _REFINEMENT, tol)
            outcome = self._take(lists.statistics, watch, max_steps=steps, tol=enough)
            if not outcome or (outcome.status == CONVERGED and enough == tol):
                return
            latest = float(np.ptp(outcome.trace[-6:])) / 5
            gain, steps_left = (
                max(enough if outcome.status == CONVERGED else latest, tol),
                steps_left - max(outcome.steps, 1),
            )


def _narrowest(components: Components) -> Floats:
    """In each column, the least sd of a component, given the other columns."""
    return np.linalg.inv(components.law.covariances.matrices).diagonal(axis1=1, axis2=2).max(axis=0) ** -0.5


def _binned(
    columns: Integers | slice, low: Floats, widths: Floats, counts: Integers, index: int, batch: Batch
) -> tuple[Integers, Floats, Batch]:
    """The cells that have rows; their weights and weighted sums, in units of cells; and the rows off the grid."""
    values, scaled, beyond = batch.values[:, columns], [], int(counts.prod())
    cells, inside = np.zeros(len(values), np.int64), np.ones(len(values), bool)
    with np.errstate(invalid="ignore"):  # an empty row, or one of weight 0, may hold anything
        for column, start, width, count in zip(values.T, low, widths, counts, strict=True):
            scaled.append((column - start) * (1 / width))
            inside &= (scaled[-1] >= 0) & (scaled[-1] < count)
            cells = cells * count + scaled[-1].astype(np.int64)
        cells[outside := np.flatnonzero(~inside)] = beyond
        weights = np.bincount(cells, batch.weights)
        places = np.flatnonzero(weights[:beyond])
        sums = [np.bincount(cells, own if batch.weights is None else own * batch.weights)[places] for own in scaled]
    far = Batch(values, batch.weights).take(outside).arranged(True)
    return places, np.array([weights[places], *sums]), far.take(far.order)
