"""What only a one-dimensional mixture has: a distribution function, quantiles, cut-offs and modes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Integers
from ...threads import each
from ..mixing.noise import Noise
from .inversion import inverse

_BLOCK = 1 << 14
_MOST_CELLS = 1 << 21
_REACH = 39  # sds, beyond which a density underflows


class Univariate(NamedTuple):
    weights: Floats
    means: Floats
    sds: Floats
    noise: Noise | None = None

    def cdf(self, values: Floats) -> Floats:
        return _by_block(self._cdf, values)

    def ppf(self, probabilities: Floats) -> Floats:
        # Each half is solved in its own tail, where 1 - p would round away.
        upper = probabilities > 0.5
        result = np.empty_like(probabilities)
        if not upper.all():
            result[~upper] = self.lower_quantiles(probabilities[~upper])
        if upper.any():
            result[upper] = -self._mirrored().lower_quantiles(1 - probabilities[upper])
        return result

    def thresholds(self) -> Floats:
        order = np.argsort(self.means, kind="stable")
        ranked = list(zip(*(part[order].tolist() for part in self[:3]), strict=True))
        return np.array([_crossing(*ranked[j], *ranked[j + 1]) for j in range(len(order) - 1)])

    def classify(self, values: Floats) -> Integers:
        """Cuts the line at the thresholds. A component that never prevails between its neighbours gets no part."""
        order = [int(j) for j in np.argsort(self.means, kind="stable")]
        while True:
            kept = Univariate(self.weights[order], self.means[order], self.sds[order])
            cuts = kept.thresholds()
            if not np.isnan(cuts).any():
                break
            pair = int(np.isnan(cuts).argmax())
            peaks = kept.weights[pair : pair + 2] / kept.sds[pair : pair + 2]
            del order[pair + int(peaks.argmin())]
        ends, labels = np.append(cuts, np.inf), np.array([*order, -1])  # NaN sorts after infinity
        return _by_block(lambda block: labels.take(ends.searchsorted(block)), values)

    def mode_count(self) -> int:
        """The modes of the components' density, which all lie between the outer means."""
        # Multiples of a power of two, so that components that overlap share their points.
        steps = 2 ** np.floor(np.log2(self.sds[:, None] / 20))
        grid = (np.round(self.means[:, None] / steps) + np.arange(-160, 161)) * steps
        grid = np.unique(np.clip(grid, self.means.min(), self.means.max()))
        blocks = np.array_split(grid, min(len(grid), 1 + len(grid) * len(self.means) // _MOST_CELLS))
        signs = np.concatenate([[1], *map(self._slope_signs, blocks), [-1]])
        return int((np.diff(signs[signs != 0]) < 0).sum())

    def _slope_signs(self, ordered: Floats) -> Floats:
        near = (self.means + _REACH * self.sds >= ordered[0]) & (self.means - _REACH * self.sds <= ordered[-1])
        weights, means, sds = (part[near] for part in self[:3])
        z = (ordered[:, None] - means) / sds
        return np.sign((-z * np.exp(-z * z / 2)) @ (weights * (sds.min() / sds) ** 2))

    def _mirrored(self) -> "Univariate":
        noise = self.noise and Noise(self.noise.weight, -self.noise.upper, -self.noise.lower)
        return Univariate(self.weights, -self.means, self.sds, noise)

    def _cdf(self, values: Floats) -> Floats:
        from scipy.special import ndtr

        result = np.zeros_like(values)
        for weight, mean, sd in zip(*self[:3], strict=True):
            result += weight * ndtr((values - mean) / sd)
        if self.noise:
            result += self.noise.weight * np.clip((values - self.noise.lower) / self.noise.widths, 0, 1)
        return np.minimum(result, 1.0)

    def _pdf(self, values: Floats) -> Floats:
        result = np.zeros_like(values)
        for weight, mean, sd in zip(*self[:3], strict=True):
            result += weight / (sd * math.sqrt(2 * math.pi)) * np.exp(-0.5 * ((values - mean) / sd) ** 2)
        if self.noise:
            result += self.noise.weight / self.noise.widths * ~self.noise.excludes(values[:, None])
        return result

    def lower_quantiles(self, probabilities: Floats) -> Floats:
        offsets = np.sinh(np.linspace(-4.4, 3, 512 if len(probabilities) > 256 else 32))
        knots = (self.means[:, None] + self.sds[:, None] * offsets).ravel()
        knots = np.unique(np.concatenate([knots, self.noise.lower, self.noise.upper]) if self.noise else knots)
        return _by_block(inverse(self._cdf, self._pdf, knots, self.sds.min()), probabilities)


def _by_block(function: Callable[[Floats], Any], values: Floats) -> Any:
    """In blocks that stay in the cache, on all threads."""
    blocks = [values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK)]
    return np.concatenate(each(function, blocks, None))


def _crossing(weight: float, mean: float, sd: float, next_weight: float, next_mean: float, next_sd: float) -> float:
    """Where two weighted normal densities are equal between their means, or NaN."""
    if not (weight > 0 and next_weight > 0 and next_mean > mean):
        return math.nan
    # At the fraction t of the way, their log ratio is lead - (a t)^2 / 2 + (b (1 - t))^2 / 2, which falls with t.
    a, b = (next_mean - mean) / sd, (next_mean - mean) / next_sd
    lead = 2 * (math.log(weight / next_weight) + math.log(next_sd / sd))
    if lead + b * b < 0 or lead - a * a > 0:
        return math.nan
    fraction = (b + lead / b) / (b + math.sqrt(max(a * a + lead * ((a / b) ** 2 - 1), 0.0)))
    return mean + fraction * (next_mean - mean)
