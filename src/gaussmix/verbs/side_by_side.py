"""`fit_each` on many small one-dimensional data sets: the same search and choice, with whole arrays at each stage."""

from collections.abc import Sequence

import numpy as np

from ..checks import Floats
from ..em.outcome import MERIT, STEPS, Outcome, parameters_of
from ..em.problem import Problem
from ..em.resolution import measure_resolution
from ..em.run import CONVERGED
from ..kernels.batch import Batch
from ..kernels.records import MAP_ENTROPY, Cells
from ..model.columns.columns import Columns
from ..results import Fit, criterion
from ..search.grid import SHARE
from ..search.sample import Sample, padded
from ..search.search import ATTEMPT, Effort, mixed_seed
from ..search.stack import Stack
from ..search.state import Geometries
from ..sources.labels import Classes
from ..tables import Table
from .candidates import Request
from .finishing import as_fit
from .limits import LARGEST_VALUE, SMALLEST_RANGE
from .options import Options
from .selection import edge_note
from .survey import GLANCE_ROWS, Subject, empty_rows_note

MOST_ROWS = GLANCE_ROWS  # so that the resolution is measured on the same rows as in `fit`
_LONGEST_TRACE = 512


def fit_columns(columns: Sequence[Table], request: Request, options: Options, choosing: bool) -> list[Fit | None]:
    """None stands where a data set needs the general way, which also words any error."""
    ordered = np.full((len(columns), max(len(column.values) for column in columns)), np.nan)
    for row, column in zip(ordered, columns, strict=True):
        row[: len(column.values)] = column.values[:, 0]
    ordered.sort(axis=1)
    usable = np.flatnonzero(np.maximum(-ordered[:, 0], np.fmax.reduce(ordered, axis=1)) < LARGEST_VALUE)
    usable = usable[(np.diff(ordered[usable], axis=1) > SMALLEST_RANGE).sum(axis=1) >= 2 * request.ks[-1]]
    fits: list[Fit | None] = [None] * len(columns)
    if len(usable) == 0:
        return fits
    stack, geometries = _stacked(ordered[usable])
    assert stack.resolutions is not None
    counts, seed = stack.counts.sum(axis=1), mixed_seed(options.seed)
    problems = [
        Problem(family, k, 1, 0.0, Cells.EXACT, stack.resolutions[0])
        for k in request.ks
        for family in request.families(1)
    ]
    share = SHARE if choosing else 1
    found = [
        stack.run(problem, ATTEMPT, None, geometries, seed, Effort.of(problem, options.effort, share=share))
        for problem in problems
    ]
    costs = [
        criterion(request.criterion, records[:, MERIT], problem.parameter_count, counts, records[:, MAP_ENTROPY])
        for problem, records in zip(problems, found, strict=True)
    ]
    winners = np.round(costs, 6).argmin(axis=0)
    for model in np.unique(winners):
        problem, chosen = problems[model], np.flatnonzero(winners == model)
        some = Stack(stack.batch.take(chosen), stack.counts[chosen], stack.resolutions[chosen])
        starts, traces = parameters_of(found[model][chosen], problem.size), np.empty((len(chosen), _LONGEST_TRACE))
        # The tolerance is the same for all, so that none depends on its neighbours.
        records = some.run(problem, options.stopping(MOST_ROWS / 4), starts[:, None], traces=traces)
        notes = edge_note(problem.k, request.ks)
        for i, n, record, trace in zip(usable[chosen].tolist(), counts[chosen].tolist(), records, traces, strict=True):
            outcome, (values, names, _) = Outcome.of(record, problem, trace), columns[i]
            if outcome.status == CONVERGED and record[STEPS] < _LONGEST_TRACE:
                subject = Subject(options, n, Columns(names), empty_rows_note(len(values) - n), values)
                own = problem._replace(n=n, resolution=stack.resolutions[np.searchsorted(usable, i)])
                fits[i] = as_fit(subject, own, outcome, Classes(), False, notes)
    return fits


def _stacked(ordered: Floats) -> tuple[Stack, Geometries]:
    """The data sets, padded with NaN, are measured as the columns of one table."""
    present, resolution = ~np.isnan(ordered), measure_resolution(ordered.T, None)
    sample = Sample(Batch(ordered.T), not present.all(), resolution)
    values, scale = sample.fill(ordered.T).T[:, :, None].copy(), sample.scale[:, None, None]
    points = padded((values.swapaxes(1, 2) - sample.centre[:, None, None]) / scale)
    geometries = Geometries(count=1, rows=values, points=points, metrics=scale**2)
    return Stack(Batch(values), present, resolution[:, None]), geometries
