"""The curves of a truncated fit, which must describe the recorded rows to be compared with them."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..model.components import Components
from ..model.mixture import Mixture
from ..model.structure.storage import Covariances
from ..model.truncation import Truncation
from ..results import Fit

_POINTS = 600


class Recorded(NamedTuple):
    """On the model's scale."""

    mixture: Mixture
    truncation: Truncation
    column: int = 0

    @classmethod
    def of(cls, fit: Fit) -> Recorded | None:
        bounds = Truncation.parse(fit.truncation, fit.mixture.columns, fit.mixture.d)
        bounds = bounds and bounds.on_scale(fit.mixture.transform)
        return bounds and cls(fit.mixture, bounds)

    def curves(self, low: float, high: float) -> tuple[Floats, Floats]:
        """Values within any bounds, and each class's weighted density among the recorded rows at them."""
        whole, c, cut = self.mixture.composition.whole, self.column, self.truncation
        ends = cut.bounds[:, cut.columns == c].ravel() if c in cut.columns else (-np.inf, np.inf)
        line = whole.untransformed.marginal(np.array([c])).univariate("histogram")
        peaks = line.means[:, None] + line.sds[:, None] * np.linspace(-4, 4, 1 + _POINTS // max(whole.k, 15))
        x = np.union1d(np.linspace(low, high, _POINTS), peaks.clip(low, high)).clip(*ends)
        heights, rest = line.heights(x), np.delete(np.arange(whole.d), c)
        if others := cut.among(rest):
            matrices = whole.law.covariances.matrices
            slopes = matrices[:, c, rest] / matrices[:, c, [c]]
            means = whole.law.means[:, rest] + slopes * (x[:, None] - line.means)[..., None]
            spread = whole.law.covariances.conditional(np.array([c]), np.zeros((whole.k, 1)), rest)[1].matrices
            given = Covariances(np.broadcast_to(spread, (len(x), *spread.shape)))
            heights *= others.shares(Components.of(line.weights, means, given)).T
        if line.noise:
            heights = np.vstack([heights, line.noise.weight / line.noise.widths * ~line.noise.excludes(x[:, None])])
        return x, heights / (cut.shares(whole.components) @ whole.mixing.proportions)

    def quantiles(self, shares: Floats, low: float, high: float) -> Floats:
        """Of recorded rows, which run from about `low` to `high`."""
        x, heights = self.curves(2 * low - high, 2 * high - low)
        total = heights.sum(axis=0)
        below = np.append(0, np.diff(x) * (total[1:] + total[:-1])).cumsum()
        return np.interp(shares, below / below[-1], x)
