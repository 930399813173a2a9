"""What only a one-dimensional mixture has: a distribution function, quantiles, cut-offs and modes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Integers
from ...threads import each
from ..columns.transform import Transform
from ..mixing.noise import Noise
from .inversion import inverse

CERTAINTY = 0.95
_BLOCK = 1 << 14
_MOST_CELLS = 1 << 21
_REACH = 39  # sds, beyond which a density underflows


class _Component(NamedTuple):
    weight: float
    mean: float
    sd: float
    df: float | None = None


class Univariate(NamedTuple):
    """Values come and go in the user's units, while the parameters and the private methods are on the model's scale."""

    weights: Floats
    means: Floats
    sds: Floats  # or scales
    noise: Noise | None = None
    df: Floats | None = None
    transform: Transform | None = None

    def cdf(self, values: Floats) -> Floats:
        if not self.transform:
            return _by_block(self._cdf, values)
        lower, upper = self.transform.domain  # what a power's image leaves out lies at the ends
        inside = _by_block(lambda block: self._cdf(self._to_model(block)), values)
        return np.where(values <= lower, 0, np.where(values >= upper, 1, inside))

    def ppf(self, probabilities: Floats) -> Floats:
        # Each half is solved in its own tail, where 1 - p would round away.
        upper = probabilities > 0.5
        result = np.empty_like(probabilities)
        if not upper.all():
            result[~upper] = self.lower_quantiles(probabilities[~upper])
        if upper.any():
            result[upper] = -self._mirrored().lower_quantiles(1 - probabilities[upper])
        return self.to_user(result)

    def heights(self, values: Floats) -> Floats:
        """Each weighted component's density on the model's scale, (k, n), at the same values or each at its own."""
        z = (values - self.means[:, None]) / self.sds[:, None]
        return (self.weights / self.sds)[:, None] * np.exp(
            standard_log_density(z, None if self.df is None else self.df[:, None])
        )

    def thresholds(self) -> Floats:
        order = np.argsort(self.means, kind="stable")
        ranked = self._each(order)
        return self.to_user(np.array([_crossing(*ranked[j : j + 2]) for j in range(len(order) - 1)]))

    def classify(self, values: Floats) -> Integers:
        order, cuts = self._sides()
        ends, labels = np.append(cuts, np.inf), np.array([*order, -1])  # NaN sorts after infinity
        return _by_block(lambda block: labels.take(ends.searchsorted(block)), values)

    def _sides(self) -> tuple[list[int], Floats]:
        """Cuts the line at the thresholds. A component that never prevails between its neighbours gets no part."""
        order = [int(j) for j in np.argsort(self.means, kind="stable")]
        while True:
            kept = self.take(order)
            cuts = kept.thresholds()
            if not np.isnan(cuts).any():
                return order, cuts
            pair = int(np.isnan(cuts).argmax())
            del order[pair + int(kept.heights(kept.means[:, None])[pair : pair + 2].argmin())]

    def classify_between(self, lower: Floats, upper: Floats) -> Integers:
        """Where a threshold lies between the bounds, the side that holds nearly all their probability, or else -1."""
        labels = self.classify(upper)
        # A threshold belongs to the side below it, but a lower bound is not part of its interval.
        inside = self.classify(np.minimum(np.nextafter(lower, np.inf), upper))
        if (across := labels != inside).any():
            labels[across] = self._likely_side(lower[across], upper[across])
        return np.where(np.isfinite(lower) | np.isfinite(upper), labels, -1)

    def _likely_side(self, lower: Floats, upper: Floats) -> Integers:
        order, cuts = self._sides()
        ends = self.cdf(np.concatenate([[-np.inf], cuts, [np.inf]]))
        shares = np.diff(np.clip(ends[:, None], self.cdf(lower), self.cdf(upper)), axis=0)
        return np.where(shares.max(axis=0) > CERTAINTY * shares.sum(axis=0), np.take(order, shares.argmax(axis=0)), -1)

    def mode_count(self) -> int:
        """The modes of the components' density, which all lie between the outer means."""
        # Multiples of a power of two, so that components that overlap share their points.
        steps = 2 ** np.floor(np.log2(self.sds[:, None] / 20))
        grid = (np.round(self.means[:, None] / steps) + np.arange(-160, 161)) * steps
        grid = np.unique(np.clip(grid, self.means.min(), self.means.max()))
        blocks = np.array_split(grid, min(len(grid), 1 + len(grid) * len(self.means) // _MOST_CELLS))
        signs = np.concatenate([[1], *map(self._slope_signs, blocks), [-1]])
        return int((np.diff(signs[signs != 0]) < 0).sum())

    def take(self, order: Any) -> Univariate:
        df = None if self.df is None else self.df[order]
        return self._replace(weights=self.weights[order], means=self.means[order], sds=self.sds[order], df=df)

    def _each(self, order: Any = slice(None)) -> list[_Component]:
        parts = [part[order].tolist() for part in (*self[:3], *([] if self.df is None else [self.df]))]
        return list(map(_Component, *parts, strict=True))

    def _to_model(self, values: Floats) -> Floats:
        return self.transform.forward(values[:, None])[:, 0] if self.transform else values

    def to_user(self, values: Floats) -> Floats:
        return self.transform.inverse(values[:, None])[:, 0] if self.transform else values

    def _slope_signs(self, ordered: Floats) -> Floats:
        reach = self.sds * (_REACH if self.df is None else np.inf)
        near = self.take((self.means + reach >= ordered[0]) & (self.means - reach <= ordered[-1]))
        z = (ordered - near.means[:, None]) / near.sds[:, None]
        pulls = z if near.df is None else z * (near.df[:, None] + 1) / (near.df[:, None] + z * z)
        return -np.sign(near.sds.min() / near.sds @ (pulls * near.heights(ordered)))

    def _mirrored(self) -> Univariate:
        noise = self.noise and Noise(self.noise.weight, -self.noise.upper, -self.noise.lower)
        return self._replace(means=-self.means, noise=noise)

    def _cdf(self, values: Floats) -> Floats:
        result = np.zeros_like(values)
        for weight, mean, sd, df in self._each():
            result += weight * standard_cdf((values - mean) / sd, df)
        if self.noise:
            result += self.noise.weight * np.clip((values - self.noise.lower) / self.noise.widths, 0, 1)
        return np.minimum(result, 1.0)

    def _pdf(self, values: Floats) -> Floats:
        result = np.zeros_like(values)
        for weight, mean, sd, df in self._each():
            result += weight / sd * np.exp(standard_log_density((values - mean) / sd, df))
        if self.noise:
            result += self.noise.weight / self.noise.widths * ~self.noise.excludes(values[:, None])
        return result

    def lower_quantiles(self, probabilities: Floats) -> Floats:
        offsets = np.sinh(np.linspace(-4.4, 3, 512 if len(probabilities) > 256 else 32))
        if self.df is not None:  # such tails fall as powers, and no faster
            offsets = np.append(offsets, -np.geomspace(50, 1e150, 150))
        knots = (self.means[:, None] + self.sds[:, None] * offsets).ravel()
        knots = np.unique(np.concatenate([knots, self.noise.lower, self.noise.upper]) if self.noise else knots)
        return _by_block(inverse(self._cdf, self._pdf, knots, self.sds.min()), probabilities)


def _by_block(function: Callable[[Floats], Any], values: Floats) -> Any:
    """In blocks that stay in the cache, on all threads."""
    blocks = [values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK)]
    return np.concatenate(each(function, blocks, None))


def standard_cdf(z: Any, df: Any) -> Any:
    from scipy.special import ndtr, stdtr

    return ndtr(z) if df is None else stdtr(df, z)


def standard_log_density(z: Any, df: Any) -> Any:
    """Of a standard normal, or of Student's t."""
    if df is None:
        return -(z * z + math.log(2 * math.pi)) / 2
    from scipy.special import betaln

    return -(df + 1) / 2 * np.log1p(z * z / df) - np.log(df) / 2 - betaln(df / 2, 0.5)


def _crossing_by_search(first: _Component, second: _Component) -> float:
    from scipy.optimize import brentq

    def lead(x: float) -> float:
        heights = [math.log(w / sd) + standard_log_density((x - mean) / sd, df) for w, mean, sd, df in (first, second)]
        return float(heights[0] - heights[1])

    crosses = lead(first.mean) >= 0 >= lead(second.mean)
    return brentq(lead, first.mean, second.mean, xtol=1e-14 * (second.mean - first.mean)) if crosses else math.nan


def _crossing(first: _Component, second: _Component) -> float:
    """Where two weighted densities are equal between their means, or NaN."""
    (weight, mean, sd, df), (next_weight, next_mean, next_sd, _) = first, second
    if not (weight > 0 and next_weight > 0 and next_mean > mean):
        return math.nan
    if df is not None:
        return _crossing_by_search(first, second)
    # At the fraction t of the way, their log ratio is lead - (a t)^2 / 2 + (b (1 - t))^2 / 2, which falls with t.
    a, b = (next_mean - mean) / sd, (next_mean - mean) / next_sd
    lead = 2 * (math.log(weight / next_weight) + math.log(next_sd / sd))
    if lead + b * b < 0 or lead - a * a > 0:
        return math.nan
    fraction = (b + lead / b) / (b + math.sqrt(max(a * a + lead * ((a / b) ** 2 - 1), 0.0)))
    return mean + fraction * (next_mean - mean)
