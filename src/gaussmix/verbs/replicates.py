"""Data sets like the user's, for the bootstrap and the likelihood-ratio test."""

from collections.abc import Callable
from itertools import count

import numpy as np

from ..checks import Floats
from ..errors import GaussmixError
from ..intervals import Intervals, censored_at, fixed_limits
from ..kernels.batch import Batch
from ..model.components import fast_generator
from ..model.measuring import measured
from ..model.mixture import Mixture
from ..model.truncation import Truncation
from ..search.stack import Stack
from ..threads import each
from .limits import check_memory
from .progress import Progress, reporting
from .survey import Survey

Maker = Callable[[np.random.Generator, int], Stack]  # that many replicates
_MOST_TOGETHER = 32
_CELLS_TOGETHER = 50_000


def run_replicates[Result](
    survey: Survey, make: Maker, use: Callable[[Stack, np.random.Generator], Result], replicates: int
) -> list[Result]:
    """`use` on portions of the replicates. Each has a random stream of its own, so the threads do not matter."""
    options, done = survey.options, count(1)
    together = int(np.clip(_CELLS_TOGETHER // (max(survey.n, survey.profile.rows) * survey.d), 1, _MOST_TOGETHER))
    with reporting(options.progress) as report:

        def run(first: int) -> Result:
            generator = fast_generator([options.seed, first])
            result = use(make(generator, min(together, replicates - first)), generator)
            report(Progress("Replicates", min(next(done) * together, replicates), replicates))
            return result

        return each(run, range(0, replicates, together), options.threads)


def _all_rows(survey: Survey) -> Batch:
    """The rows that were used, in the modelled columns, with like gaps together."""
    check_memory(32.0 * survey.profile.rows * survey.width, "Replicates of these data", "Use a sample of the rows.")
    batch = survey.source.sample(survey.profile, survey.profile.rows, 0)
    order = batch.arranged(survey.profile.incomplete).order
    batch = batch if order is None else batch.take(order)
    values = batch.values if survey.kept is None else batch.values[:, survey.kept]
    return batch._replace(values=np.ascontiguousarray(values, np.float64))


def resampler(survey: Survey) -> Maker:
    """Rows drawn with replacement, as weights on the original ones. A sampled row keeps its weight."""
    batch = _all_rows(survey)
    rows = len(batch.values)

    def resample(generator: np.random.Generator, number: int) -> Stack:
        if batch.weights is None or survey.source.sampled:
            drawn = generator.integers(rows, size=(number, rows)) + rows * np.arange(number)[:, None]
            counts = np.bincount(drawn.ravel(), minlength=number * rows).reshape(number, rows)
            weights: Floats = counts * batch.frequencies
        else:
            weights = generator.multinomial(round(survey.n), batch.weights / batch.weights.sum(), number).astype(float)
        return Stack(batch.take(np.newaxis), weights)

    return resample


def simulator(survey: Survey, mixture: Mixture) -> Maker:
    """Rows drawn from the mixture, in the user's bins or with all else that the user's rows have."""
    batch = _all_rows(survey)
    weights = batch.weights if survey.source.sampled else None  # which the simulated rows inherit
    n = round(survey.n) if weights is None else len(weights)
    if batch.labels is not None:
        raise GaussmixError("Simulated rows cannot have the known labels. Use the resampled bootstrap.")
    limits = None if batch.intervals is None else fixed_limits(batch.intervals)
    if batch.intervals is not None and limits is None:
        return _bin_simulator(batch, n, weights, mixture, survey.truncation)
    check_memory(64.0 * n * survey.d, f"{n:,} simulated rows", "Use the resampled bootstrap.")
    if batch.weights is not None and weights is None:
        repeated = np.searchsorted(np.cumsum(batch.weights), np.arange(n) + 0.5).clip(max=len(batch.values) - 1)
        batch = batch.take(repeated)._replace(weights=None)
    counts = np.ones((1, n), bool) if weights is None else weights[None]
    gaps = np.isnan(batch.values) if survey.profile.incomplete else None

    def simulate(generator: np.random.Generator, number: int) -> Stack:
        errors = None if batch.errors is None else np.tile(batch.errors, (number, 1, 1))
        drawn, _ = measured(mixture.composition.components, number * n, generator, errors, survey.truncation)
        values, sums = drawn.reshape(number, n, -1), None
        if limits is not None:
            censored = {"values": values.clip(*limits), "intervals": censored_at(limits, values)}
            return Stack(batch.take(np.newaxis)._replace(**censored), counts)
        if gaps is not None:
            sums = None if batch.sums is None else np.where(np.isnan(batch.sums), np.nan, values @ survey.slopes.T)
            values[:, gaps] = np.nan
        return Stack(batch.take(np.newaxis)._replace(values=values, sums=sums), counts)

    return simulate


def _bin_simulator(batch: Batch, n: int, weights: Floats | None, mixture: Mixture, cut: Truncation | None) -> Maker:
    assert batch.intervals is not None
    lower, upper = np.unique(batch.intervals, axis=0).T
    if (lower == upper).any() or (lower[1:] < upper[:-1]).any():
        raise GaussmixError(
            "Only a histogram's intervals, or values with one limit on each side, can be simulated; how these arose "
            "is unknown. Use the resampled bootstrap."
        )
    edges = np.unique([*(cut.bounds[:, 0] if cut else (-np.inf, np.inf)), *lower, *upper])
    bins = Intervals(edges[:-1], edges[1:])
    whole = bins.as_batch()
    masses = np.exp(mixture.composition.untransformed.score(whole, "log_density"))

    def simulate(generator: np.random.Generator, number: int) -> Stack:
        if weights is None:
            counts = generator.multinomial(n, masses / masses.sum(), number)
        else:
            drawn = generator.choice(len(masses), (number, n), p=masses / masses.sum())
            counts = np.array([np.bincount(row, weights, len(masses)) for row in drawn])
        return Stack(whole.take(np.newaxis), counts)

    return simulate
