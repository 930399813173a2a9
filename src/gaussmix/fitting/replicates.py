"""Data sets like the user's, for the bootstrap and the likelihood-ratio test."""

from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

import numpy as np

from ..distribution.mixture import Mixture
from ..distribution.sampling import draw
from ..errors import GaussmixError
from ..intervals import Intervals
from ..kernels.batch import Batch
from ..threads import each
from .limits import check_memory
from .options import Options
from .progress import Progress, reporting
from .survey import Survey

Result = TypeVar("Result")
Maker = Callable[[np.random.Generator], Batch]


def run_replicates(
    make: Maker, use: Callable[[Batch, np.random.Generator], Result], replicates: int, options: Options
) -> list[Result]:
    """Each replicate has a random stream of its own, so the threads do not matter."""
    done = count(1)
    with reporting(options.progress) as report:

        def run(index: int) -> Result:
            generator = np.random.Generator(np.random.SFC64([options.seed, index]))
            result = use(make(generator), generator)
            report(Progress("Replicates", next(done), replicates))
            return result

        return each(run, range(replicates), options.threads)


def _all_rows(survey: Survey) -> Batch:
    """The rows that were used, in the modelled columns."""
    check_memory(32.0 * survey.profile.rows * survey.width, "Replicates of these data", "Use a sample of the rows.")
    batch = survey.source.sample(survey.profile, survey.profile.rows, 0)
    return batch if survey.columns is None else batch._replace(values=batch.values[:, survey.columns])


def resampler(survey: Survey) -> Maker:
    """Rows drawn with replacement, as weights on the original ones."""
    batch = _all_rows(survey)
    rows, arranged = len(batch.values), batch.arranged(survey.profile.incomplete).order

    def resample(generator: np.random.Generator) -> Batch:
        if batch.weights is None:
            counts = np.bincount(generator.integers(rows, size=rows), minlength=rows)
        else:
            counts = generator.multinomial(round(survey.n), batch.weights / batch.weights.sum())
        order = np.flatnonzero(counts) if arranged is None else arranged[counts[arranged] > 0]
        return batch._replace(weights=counts.astype(np.float64), order=order)

    return resample


def simulator(survey: Survey, mixture: Mixture) -> Maker:
    """Rows drawn from the mixture, with the user's gaps or in the user's bins."""
    batch, n = _all_rows(survey), round(survey.n)
    if batch.labels is not None:
        raise GaussmixError("Simulated rows cannot have the known labels. Use the resampled bootstrap.")
    if batch.intervals is not None:
        return _bin_simulator(batch, n, mixture)
    check_memory(32.0 * n * survey.d, f"{n:,} simulated rows", "Use the resampled bootstrap.")
    gaps = np.isnan(batch.values) if survey.profile.incomplete else None
    if gaps is not None and batch.weights is not None:
        gaps = gaps[np.searchsorted(np.cumsum(batch.weights), np.arange(n) + 0.5).clip(max=len(gaps) - 1)]
    order = None if gaps is None else Batch(np.where(gaps, np.nan, 0.0)).arranged(True).order

    def simulate(generator: np.random.Generator) -> Batch:
        values = draw(mixture._components, mixture.noise, n, generator)[0]
        if gaps is not None:
            values[gaps] = np.nan
        return Batch(values, order=order)

    return simulate


def _bin_simulator(batch: Batch, n: int, mixture: Mixture) -> Maker:
    assert batch.intervals is not None
    lower, upper = batch.intervals[np.argsort(batch.intervals[:, 0])].T
    if (lower == upper).any() or (lower[1:] < upper[:-1]).any():
        raise GaussmixError(
            "Only a histogram's intervals can be simulated; these overlap or include exact values, so how they arose "
            "is unknown. Use the resampled bootstrap."
        )
    edges: Any = np.unique([-np.inf, *lower, *upper, np.inf])
    bins = Intervals(edges[:-1], edges[1:])
    masses, whole = mixture.pdf(bins), bins.as_batch()

    def simulate(generator: np.random.Generator) -> Batch:
        counts = generator.multinomial(n, masses / masses.sum())
        return whole._replace(weights=counts.astype(np.float64)).take(np.flatnonzero(counts))

    return simulate
