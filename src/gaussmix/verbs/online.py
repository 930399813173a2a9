"""A fit that takes its rows batch by batch, for `partial_fit`."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..em.online import Running, online_step
from ..em.problem import Problem
from ..em.resolution import measure_resolution
from ..em.run import COLLAPSED
from ..errors import GaussmixError
from ..kernels.batch import Batch, Blocks
from ..kernels.records import NO_SLOPES, Cells
from ..model.columns.columns import Columns
from ..model.columns.set_aside import SetAside
from ..model.components import Components
from ..model.composition import Composition
from ..model.mixture import Mixture, mixture_of
from ..model.structure.table import find_family


class Stream(NamedTuple):
    """A fit in progress. It holds no rows."""

    mixture: Mixture
    n: float  # the weight of the rows so far
    resolution: Floats | None = None  # None until a batch shows it
    moments: Components | None = None  # see `Running`

    def step(self, batch: Batch, covariance: str, ridge: float | None = None) -> tuple[Stream, float]:
        """The stream after this batch, and the batch's mean log-likelihood before it."""
        batch.refuse_infinities(None)
        stream = self._releasing_columns(batch)
        start, set_aside = stream.mixture.composition.components, stream.mixture.composition.columns.set_aside
        has_nan = bool(np.isnan(batch.values).any())
        slopes = NO_SLOPES
        if set_aside and has_nan:
            batch, slopes = set_aside.informed(batch), set_aside.sum_slopes
        batch = batch.arranged(has_nan)
        rows = batch.rows(set_aside and set_aside.kept)
        if rows.count == 0:
            raise GaussmixError("No row of this batch has an observed value and a weight above 0. Skip the batch.")
        (k, d), resolution = start.law.means.shape, stream.resolution
        if resolution is None or len(resolution) < d:
            resolution = _with_new_columns(self, stream, batch)
        cells = Cells.INCOMPLETE if has_nan else Cells.EXACT
        problem = Problem(
            find_family(covariance, d), k, d, stream.n + rows.count, cells, resolution, ridge, slopes=slopes
        )
        before = Running(stream.n, stream.moments)
        outcome, (n, moments), mean_loglik = online_step(problem, Blocks(rows, problem.size, None), start, before)
        if outcome.status == COLLAPSED:
            raise GaussmixError("A covariance became singular. Use fewer components or more regularisation.")
        mixture = mixture_of(Composition(outcome.components, Columns(None, set_aside)))
        return Stream(mixture, n, resolution, moments), mean_loglik

    def _releasing_columns(self, batch: Batch) -> Stream:
        """With every set-aside column that varies freely in this batch brought into the components."""
        aside = self.mixture.composition.columns.set_aside
        if aside is None:
            return self
        residuals = aside.residuals(batch.values if batch.weights is None else batch.values[batch.weights > 0])
        reach = np.fmax.reduce(np.abs(residuals), axis=0, initial=0)
        free = reach > aside.tolerances
        if not free.any():
            return self
        kept = np.union1d(aside.kept, aside.columns[free])
        old = np.isin(kept, aside.kept)
        # The same wide spread in every component, so that the new columns do not sway the first posteriors.
        loose, fitted = aside._replace(tolerances=np.fmax(reach, aside.tolerances)), self.mixture.composition.components
        start = fitted._replace(law=fitted.law.widened(loose).marginal(kept))
        slopes = np.zeros(((~free).sum(), len(kept)))
        slopes[:, old] = aside.slopes[~free]
        rest = SetAside(kept, aside.columns[~free], aside.intercepts[~free], slopes, aside.tolerances[~free])
        mixing, law = self.moments or fitted
        moments = Components(mixing, law.widened(aside).marginal(kept))
        mixture = mixture_of(Composition(start, Columns(None, None if free.all() else rest)))
        return Stream(mixture, self.n, self.resolution, moments)


def _with_new_columns(before: Stream, after: Stream, batch: Batch) -> Floats:
    """The resolution of the modelled columns. Those that the stream has not measured yet are measured on this batch."""
    old, new = (
        np.arange(s.mixture.d) if (aside := s.mixture.composition.columns.set_aside) is None else aside.kept
        for s in (before, after)
    )
    widths = after.mixture.composition.law.sds.min(axis=0)
    measured = measure_resolution(batch.values[:, new], batch.weights, ranges=widths)
    if before.resolution is None:
        return measured
    fields = max(measured.shape[1], before.resolution.shape[1])
    result, known = (np.pad(part, [(0, 0), (0, fields - part.shape[1])]) for part in (measured, before.resolution))
    result[np.isin(new, old)] = known
    return result
