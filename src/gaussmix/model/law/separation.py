"""How well a threshold parts the components below it from those above. Noise belongs to neither side."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats
from .univariate import Univariate, standard_cdf, standard_log_density

_STEPS = np.append(0, np.geomspace(1e-5, 1, 120))  # of the reach, from a threshold outward
_REACH = 40  # sds beyond the farthest mean
_HALVINGS = 45
_MOST_CELLS = 1 << 18
# Importing SciPy for these few values would take the command longer than its fit.
_normal_cdf = np.vectorize(lambda z: math.erfc(-z / math.sqrt(2)) / 2, [float])


class Separation(NamedTuple):
    """An entry for each threshold; values are in the user's units."""

    thresholds: Floats
    sensitivity: Floats
    specificity: Floats
    grey_from: Floats
    grey_to: Floats
    grey_share: Floats


def separations(mixtures: Sequence[Univariate], certainty: float) -> list[Separation]:
    """Mixtures of one size and law are worked on together."""
    alike, results = defaultdict(list), {}
    for place, mixture in enumerate(mixtures):
        alike[len(mixture.means), mixture.df is None].append(place)
    for (k, _), places in alike.items():
        step = max(_MOST_CELLS // (k * len(_STEPS)), 1)
        for some in (places[at : at + step] for at in range(0, len(places), step)):
            ordered = [mixtures[place].take(np.argsort(mixtures[place].means, kind="stable")) for place in some]
            cuts = np.array([one._replace(transform=None).thresholds() for one in ordered])
            stack = _Stack.of(ordered)
            found = np.stack([stack.separation(j, cuts[:, j], certainty) for j in range(k - 1)], axis=-1)
            for place, fields in zip(some, found.swapaxes(0, 1), strict=True):
                results[place] = _in_user_units(mixtures[place], fields)
    return [results[place] for place in range(len(mixtures))]


def separation_within(mixture: Univariate, limits: Floats, certainty: float) -> Separation:
    """With any threshold that lies beyond these limits, which are on the model's scale, moved to them."""
    ordered = mixture.take(np.argsort(mixture.means, kind="stable"))
    cuts, stack = ordered._replace(transform=None).thresholds().clip(*limits), _Stack.of([ordered])
    return _in_user_units(mixture, np.hstack([stack.separation(j, cuts[[j]], certainty) for j in range(len(cuts))]))


def _in_user_units(mixture: Univariate, fields: Floats) -> Separation:
    cut, sensitivity, specificity, low, high, share = fields
    cut, low, high = map(mixture.to_user, (cut, low, high))
    return Separation(cut, sensitivity, specificity, low, high, share)


class _Stack(NamedTuple):
    """Arrays of (mixtures, 1, components in order of their means), which broadcast over each mixture's points."""

    weights: Floats
    means: Floats
    sds: Floats
    df: Floats | None

    @classmethod
    def of(cls, mixtures: list[Univariate]) -> _Stack:
        def stacked(name: str) -> Any:
            parts = [getattr(one, name) for one in mixtures]
            return None if parts[0] is None else np.array(parts)[:, None]

        return cls._make(map(stacked, cls._fields))

    def separation(self, j: int, cuts: Floats, certainty: float) -> Floats:
        """The fields of `Separation` for the threshold above component j, on the model's scale."""
        below, above = slice(j + 1), slice(j + 1, None)
        with np.errstate(divide="ignore", invalid="ignore"):  # a component of no weight has no threshold
            low, high = self._edge(cuts, -1, below, above, certainty), self._edge(cuts, 1, above, below, certainty)
            grey = self._share(high, 1, slice(None)) - self._share(low, 1, slice(None))
            found = np.array([cuts, self._share(cuts, -1, above), self._share(cuts, 1, below), low, high, grey])
        return np.where(np.isnan(cuts), np.nan, found)

    def _share(self, points: Floats, sign: int, side: slice) -> Floats:
        """Of these components' values, the share below each point, or with a negative sign above it."""
        z = sign * (points[:, None, None] - self.means) / self.sds
        shares = _normal_cdf(z) if self.df is None else standard_cdf(z, self.df)
        return ((self.weights * shares)[..., side].sum(axis=2) / self.weights[..., side].sum(axis=2))[:, 0]

    def _edge(self, cuts: Floats, sign: int, side: slice, other: slice, certainty: float) -> Floats:
        """The nearest point in that direction at which the side is this probable; infinite if it never is."""

        def is_certain(points: Floats) -> Any:
            logs = np.log(self.weights / self.sds) + standard_log_density(
                (points[..., None] - self.means) / self.sds, self.df
            )
            heights = np.exp(logs - logs.max(axis=2, keepdims=True))
            return heights[..., side].sum(axis=2) * (1 - certainty) >= heights[..., other].sum(axis=2) * certainty

        reach = (np.abs(self.means - cuts[:, None, None]) + _REACH * self.sds).max(axis=2)
        # A narrow component may prevail only close to its mean, between two steps.
        distances = np.sort(np.hstack([reach * _STEPS, np.abs(self.means[:, 0, side] - cuts[:, None])]))
        points = cuts[:, None] + sign * distances
        certain = is_certain(points)
        first = certain.argmax(axis=1, keepdims=True)
        inner, outer = (np.take_along_axis(points, at, axis=1) for at in (np.maximum(first - 1, 0), first))
        for _ in range(_HALVINGS):
            middle = (inner + outer) / 2
            reached = is_certain(middle)
            inner, outer = np.where(reached, inner, middle), np.where(reached, middle, outer)
        return np.where(certain.any(axis=1), outer[:, 0], sign * np.inf)
