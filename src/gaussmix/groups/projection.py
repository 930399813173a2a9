"""A few axes that stand for many columns."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..em.resolution import FINEST
from ..model.components import Components
from ..model.structure.factors import Factors
from ..search.sample import Sample, leading_axes

_CLIFF = 2.0  # a fall in variance from one axis to the next, which marks the end of the structure
_FADED = 0.1  # of the variance on the last usual axis; below that, a fall only marks idle columns
_SEEN_ROWS = 4000
_ROWS_PER_AXIS = 5


class Width(NamedTuple):
    columns: int  # beyond which they are projected
    axes: int


class Projection(NamedTuple):
    centre: Floats
    scale: Floats
    axes: Floats  # (d, q), orthonormal
    residual: float  # the variance in each other direction

    @classmethod
    def of(cls, sample: Sample, usual: int) -> Projection:
        """The `usual` number of principal axes; more if a cliff follows soon, and fewer for few rows.

        Columns are scaled by their ranges. That leaves pixels as they are, where sds would magnify the idle ones.
        A range reaches a step beyond each end, or a yes-or-no column would outweigh any other.
        """
        some = sample.thinned(-(-sample.count // _SEEN_ROWS))
        values, shares = sample.fill(some.batch.values), some.batch.frequencies / some.n
        centre, ranges = shares @ values, np.ptp(values, axis=0)
        scale = np.where(ranges > 0, ranges + 2 * sample.resolution[:, FINEST], sample.scale)
        spread = (values - centre) / scale * np.sqrt(shares)[:, None]
        axes = leading_axes(spread, max(min(3 * usual, sample.d, some.count // _ROWS_PER_AXIS), 1))
        variances = ((spread @ axes) ** 2).sum(axis=0)
        variances = variances[variances > 1e-8 * variances[0]]
        notable = variances[:-1] > _FADED * variances[:usual][-1]
        cliffs = np.flatnonzero(notable & (variances[:-1] > _CLIFF * variances[1:])) + 1
        q = max(min(usual, len(variances)), *cliffs, 1)
        residual = max(((spread**2).sum() - variances[:q].sum()) / max(sample.d - q, 1), 1e-8 * variances[0])
        # Turned at random, since starts standardise each coordinate, and would give the last axis the say of the first.
        turn = np.linalg.qr(np.random.default_rng(0).normal(size=(q, q)))[0]
        return cls(centre, scale, axes[:, :q] @ turn, residual)

    def project(self, values: Floats) -> Floats:
        """A missing cell counts as its column's mean."""
        return np.nan_to_num((values - self.centre) / self.scale) @ self.axes

    @property
    def log_density_elsewhere(self) -> float:
        """What a typical row adds to its log density on the axes, for that in all the columns."""
        others = len(self.axes) - self.axes.shape[1]
        return float(-others * np.log(2 * np.pi * np.e * self.residual) / 2 - np.log(self.scale).sum())

    def widen(self, components: Components) -> Components:
        """As low-rank components in all the columns. They are alike off the axes, and no narrower on them."""
        (mixing, law), axes = components, self.axes.T * self.scale
        variances, directions = np.linalg.eigh(law.covariances.matrices)
        loadings = np.sqrt((variances - self.residual).clip(0))[:, :, None] * directions.mT @ axes
        noise = np.tile(self.residual * self.scale**2, (len(loadings), 1, 1))
        return Components(mixing, law.at(self.centre + law.means @ axes, Factors(noise, loadings)))
