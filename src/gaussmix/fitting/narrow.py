"""`fit_each`'s fast way for many small one-dimensional data sets: whole arrays of them at each stage."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..distribution.components import Components
from ..em.guard import DISQUALIFIED
from ..em.loop import CONVERGED
from ..em.problem import Problem
from ..em.rounding import floors_for_polish
from ..em.sample import Sample
from ..em.search import ATTEMPT
from ..em.stack import Outcomes, Seeds, Stack
from ..em.stacked import SCORE
from ..kernels.batch import Batch
from ..kernels.records import DOUBT, Cells
from ..results import Fit, criterion
from ..sources.labels import Classes
from .finishing import as_fit
from .limits import LARGEST_VALUE, SMALLEST_RANGE
from .options import Options
from .selection import Request, edge_note
from .survey import Subject, empty_rows_note

MOST_ROWS = 5000
MOST_COMPONENTS = 5  # with more, starts alone do not replace the search's moves


class Column(NamedTuple):
    values: Floats  # one-dimensional
    names: tuple[str, ...] | None


def fit_columns(columns: Sequence[Column], request: Request, options: Options, choosing: bool) -> list[Fit | None]:
    """None stands where a data set needs the general way, which also words any error."""
    ordered = np.full((len(columns), max(len(column.values) for column in columns)), np.nan)
    for row, column in zip(ordered, columns, strict=True):
        row[: len(column.values)] = column.values
    ordered.sort(axis=1)
    usable = np.flatnonzero(np.maximum(-ordered[:, 0], np.fmax.reduce(ordered, axis=1)) < LARGEST_VALUE)
    usable = usable[(np.diff(ordered[usable], axis=1) > SMALLEST_RANGE).sum(axis=1) >= 2 * request.ks[-1]]
    fits: list[Fit | None] = [None] * len(columns)
    if len(usable) == 0:
        return fits
    side_by_side = _SideBySide(ordered[usable], options)
    for chosen, found in side_by_side.search(request, choosing):
        problem, (polished, floors) = found.problem, side_by_side.polish(chosen, found)
        notes, counts = edge_note(problem.k, request.ks), side_by_side.counts[chosen].tolist()
        for i, n, floor, outcome in zip(usable[chosen].tolist(), counts, floors, polished.each(), strict=True):
            if outcome and outcome.status == CONVERGED:
                values, names = columns[i]
                subject = Subject(options, n, names, empty_rows_note(len(values) - n), values[:, None])
                fits[i] = as_fit(subject, problem._replace(n=n, floors=floor), outcome, Classes(), False, notes)
    return fits


class _SideBySide:
    """Data sets as the columns of one table, with NaN as padding, for everything that is done column by column."""

    def __init__(self, ordered: Floats, options: Options) -> None:
        self._options, present = options, ~np.isnan(ordered)
        self._sample = sample = Sample(Batch(ordered.T), incomplete=not present.all())
        self.counts, blur = present.sum(axis=1), sample.rounding.blur
        self._stack = Stack(
            sample.filled.T[:, :, None].copy(), present * 1.0, None if blur is None else blur.T[:, :, None]
        )

    def search(self, request: Request, healthy_only: bool) -> list[tuple[Integers, Outcomes]]:
        """For each model, the data sets that it suits best, and their optima on the blurred likelihood."""
        values, metrics = self._stack.values, self._sample.scale[:, None, None] ** 2
        searched, costs = [], []
        for k in request.ks:
            number = 1 if k == 1 else math.ceil(self._options.effort * 4 * (k - 1) ** 2)
            floors = self._sample.rounding.search_floors[:, None, None].repeat(k, axis=1)
            for family in request.families(1):
                problem = Problem(family, k, 1, 0.0, Cells.EXACT, floors[0])
                seeds = Seeds(number, np.random.default_rng(self._options.seed), values, values, metrics)
                found = self._stack.run(problem, ATTEMPT._replace(healthy_only=healthy_only), None, seeds, floors)
                score, doubt = found.summaries[:, [SCORE, DOUBT]].T
                searched.append(found)
                costs.append(
                    criterion(request.criterion, score, problem.parameter_count, self.counts, np.maximum(doubt, 0))
                )
        winners = np.where(np.min(costs, axis=0) < DISQUALIFIED, np.round(costs, 6).argmin(axis=0), -1)
        chosen = [np.flatnonzero(winners == model) for model in range(len(searched))]
        return [(rows, found.take(rows)) for rows, found in zip(chosen, searched, strict=True) if len(rows)]

    def polish(self, chosen: Integers, found: Outcomes) -> tuple[Outcomes, Floats]:
        """The optima on the exact likelihood, and their floors."""
        rounding, (weights, means, variances) = self._sample.rounding, found.components
        rounding = rounding._replace(floors=rounding.floors[chosen], floor_shares=rounding.floor_shares[chosen])
        transposed = Components(weights.T, means[..., 0].T, variances[..., 0].transpose(1, 2, 0))
        floors = floors_for_polish(transposed, found.blurs[..., 0].T, rounding).T[:, :, None]
        if found.problem.family.code == "E":
            floors[:] = floors.min(axis=1, keepdims=True)
        stack = Stack(self._stack.values[chosen], self._stack.weights[chosen])
        stopping = self._options.stopping(1000)  # the same for all, so that none depends on its neighbours
        return stack.run(found.problem, stopping, found.parameters[:, None], None, floors), floors
