"""The components' weights, the noise's, and the groups that components form."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Integers, finite_array
from ...errors import GaussmixError
from ...kernels.batch import Batch
from ..columns.set_aside import SetAside
from .noise import Noise

NOISE_SHARE = 0.05  # at the start
_SLOTS = 1 << 14
_BLOCK_CELLS = 1 << 20


class Mixing(NamedTuple):
    proportions: Floats  # the weights, then the noise's: the order of compiled code, and of posteriors
    box: Noise | None = None  # only its bounds count
    groups: tuple[int, ...] | None = None  # of each component, from 0
    group_names: tuple[str, ...] | None = None

    @classmethod
    def parse(cls, weights: Any, k: int, noise: Noise | None) -> Mixing:
        mass = 1 - (noise.weight if noise else 0)
        array = np.full(k, mass / k) if weights is None else np.atleast_1d(finite_array(weights, "The weights"))
        if array.shape != (k,):
            raise GaussmixError(
                f"The weights have shape {array.shape}, but the means are of {k} components. Give one weight and "
                "one row of means for each."
            )
        if array.min() < 0 or not abs(array.sum() - mass) <= 1e-4:
            raise GaussmixError(
                f"The weights must be at least 0 and add up to {mass:g}, but the least is {array.min():g} and the "
                f"sum is {array.sum():g}. Divide them by their sum."
            )
        array = array if abs(array.sum() - mass) < 1e-12 else array * (mass / array.sum())
        return cls(np.append(array, noise.weight) if noise else array, noise)

    @classmethod
    def load(cls, document: dict[str, Any], k: int) -> Mixing:
        noise = None if document["noise"] is None else Noise(**document["noise"])
        mixing = cls.parse(list(document["weights"]), k, noise)
        if "groups" not in document:
            return mixing
        groups = finite_array(document["groups"], "The groups").reshape(k)
        if noise or set(groups) != set(range(len(set(groups)))):
            raise ValueError("the groups are not numbered from 0, or come with noise")
        names = document.get("group_names")
        if names is not None and len(names) != groups.max() + 1:
            raise ValueError("the groups and their names differ in number")
        return mixing.grouped(groups)._replace(group_names=None if names is None else tuple(map(str, names)))

    def saved(self) -> dict[str, Any]:
        result = {"weights": finite_array(self.weights, "The weights"), "noise": self.box and vars(self.noise)}
        return result | ({"groups": self.groups, "group_names": self.group_names} if self.groups else {})

    def grouped(self, groups: Any) -> Mixing:
        return self._replace(groups=tuple(map(int, groups)), group_names=None)

    @property
    def membership(self) -> Floats:
        """(components, groups), of 0 and 1. Without groups, each component is one, and so is any noise."""
        return np.eye(max(self.groups) + 1)[list(self.groups)] if self.groups else np.eye(len(self.proportions))

    @property
    def group_labels(self) -> list[Any]:
        """What each component's group is called."""
        return [self.group_names[group] if self.group_names else group for group in self.groups or ()]

    def by_group(self, posteriors: Callable[[Batch], Floats], batch: Batch) -> Floats:
        """The groups' posteriors from the components', which are never held for all rows at once."""
        membership, step = self.membership, max(_BLOCK_CELLS // len(self.proportions), 1)
        result = np.empty((len(batch.values), membership.shape[1]))
        for start in range(0, len(result), step):
            result[start : start + step] = posteriors(batch.take(slice(start, start + step))) @ membership
        return result.clip(max=1, out=result)

    def summary(self) -> list[str]:
        return [f"Noise (label -1) has weight {self.proportions[-1]:.4g}."] if self.box else []

    @staticmethod
    def parameter_count(estimated: int, noise: bool) -> int:
        return max(estimated + noise - 1, 0) + noise  # the noise's volume is estimated too

    @property
    def weights(self) -> Floats:
        return self.proportions[..., :-1] if self.box else self.proportions

    @property
    def noise(self) -> Noise | None:
        if self.box is None or self.box.weight == self.proportions[-1]:
            return self.box
        return replace(self.box, weight=min(self.proportions[-1], 1 - 1e-16))

    def as_start(self, box: Noise | None) -> Mixing:
        """For a fit with this noise, which cannot start from a weight of 0."""
        if box is None:
            return Mixing(self.proportions, self.box)
        share = (self.box and self.proportions[-1]) or NOISE_SHARE
        return Mixing(np.append(self.weights * (1 - share) / self.weights.sum(), share), box)

    def take(self, order: Any) -> Mixing:
        groups = self.groups and tuple(self.groups[j] for j in order)
        return Mixing(self.proportions.take([*order, -1] if self.box else order), self.box, groups, self.group_names)

    def without_empty(self) -> tuple[Mixing, Integers]:
        """Without the proportions of 0, unless no component would remain; and the places of the others."""
        kept = np.flatnonzero(self.proportions) if self.weights.any() else np.arange(len(self.proportions))
        return Mixing(self.proportions[kept], self.box if self.proportions[-1] else None), kept

    def marginal(self, columns: Integers) -> Mixing:
        return Mixing(self.proportions, self.box.marginal(columns)) if self.box else self

    def widened(self, set_aside: SetAside | None) -> Mixing:
        if not (self.box and set_aside):
            return self
        centre = set_aside.widen(self.box.mean)
        half = np.sqrt(3 * set_aside.widen_covariance(self.box.covariance).diagonal())
        return Mixing(self.proportions, Noise(self.box.weight, centre - half, centre + half))

    def moments(self, means: Floats, within: Floats) -> tuple[Floats, Floats]:
        """The mean and covariance of the whole, from the components' means and their weighted covariance."""
        if self.box:
            means, within = np.vstack([means, self.box.mean]), within + self.proportions[-1] * self.box.covariance
        mean = self.proportions @ means
        return mean, within + (means - mean).T * self.proportions @ (means - mean)

    def sampler(self, draws: int) -> Callable[[int, np.random.Generator], Integers]:
        """A function that draws labels, -1 for noise. Most slots of its wheel hold one label, and need no search."""
        totals = np.concatenate([[self.proportions[-1] if self.box else 0], self.weights]).cumsum()
        slots = np.arange(min(draws // 8 + 1, _SLOTS))
        ends = totals / totals[-1] * len(slots)
        first = ends.searchsorted(slots, "right")
        wheel = np.where(ends[first] >= slots + 1, first - 1, -2)

        def spin(count: int, generator: np.random.Generator) -> Integers:
            places = generator.random(count) * len(wheel)
            labels = wheel.take(places.astype(np.int64))
            (divided,) = (labels == -2).nonzero()
            labels[divided] = ends.searchsorted(places[divided], "right") - 1
            return labels

        return spin
