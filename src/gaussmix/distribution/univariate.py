"""What only a one-dimensional mixture has: a distribution function, quantiles, cut-offs and modes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..threads import each
from .inversion import inverse
from .noise import Noise

_BLOCK = 1 << 14


class Line(NamedTuple):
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
        for side, line, sign, tail in [
            (~upper, self, 1, probabilities),
            (upper, self._mirrored(), -1, 1 - probabilities),
        ]:
            if side.any():
                result[side] = sign * line._lower_quantiles(tail[side])
        return result

    def thresholds(self) -> Floats:
        order = np.argsort(self.means, kind="stable")
        ranked = list(zip(*(part[order].tolist() for part in self[:3]), strict=True))
        return np.array([_crossing(*ranked[j], *ranked[j + 1]) for j in range(len(order) - 1)])

    def classify(self, values: Floats) -> Integers:
        """Cuts the line at the thresholds. A component that never prevails between its neighbours gets no part."""
        order = [int(j) for j in np.argsort(self.means, kind="stable")]
        while True:
            line = Line(self.weights[order], self.means[order], self.sds[order])
            cuts = line.thresholds()
            if not np.isnan(cuts).any():
                break
            pair = int(np.isnan(cuts).argmax())
            peaks = line.weights[pair : pair + 2] / line.sds[pair : pair + 2]
            del order[pair + int(peaks.argmin())]
        ends, labels = np.append(cuts, np.inf), np.array([*order, -1])  # NaN sorts after infinity
        return _by_block(lambda block: labels.take(ends.searchsorted(block)), values)

    def mode_count(self) -> int:
        """The modes of the components' density, which all lie between the outer means."""
        offsets = np.linspace(-4, 4, 161)
        grid = np.sort(
            np.clip(self.means[:, None] + self.sds[:, None] * offsets, self.means.min(), self.means.max()),
            axis=None,
        )
        z = (grid[:, None] - self.means) / self.sds
        slopes = np.sign((-z * np.exp(-z * z / 2)) @ (self.weights / self.sds**2 * self.sds.min() ** 2))
        slopes = np.concatenate([[1], slopes[slopes != 0], [-1]])
        return int((np.diff(slopes) < 0).sum())

    def _mirrored(self) -> "Line":
        noise = self.noise and Noise(self.noise.weight, -self.noise.upper, -self.noise.lower)
        return Line(self.weights, -self.means, self.sds, noise)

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

    def _lower_quantiles(self, probabilities: Floats) -> Floats:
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
