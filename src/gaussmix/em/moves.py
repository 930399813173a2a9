"""Moves out of a local optimum: take a component from where it helps least, and put it where the fit is poor."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..checks import Integers
from ..distribution.components import Components
from ..distribution.scoring import Scorer
from ..kernels.batch import Batch
from .cuts import Cuts, find_cuts
from .sample import Sample

_NEIGHBOURS = 3


class Merger(NamedTuple):
    kept: int
    freed: int
    loss: float  # for each row, in the log-likelihood of the rows with their classes


class Moves:
    """Proposes starts near one mixture, in its own units."""

    def __init__(self, components: Components, sample: Sample) -> None:
        self.components, self.sample = components, sample
        self.k, self.d = components.means.shape
        self._shares = components.weights[: self.k] / components.weights[: self.k].sum()
        self._pooled = np.tensordot(self._shares, components.covariances, 1)

    def relocate(self, generator: np.random.Generator, daring: int) -> Components:
        """Merge two components, and use the spare one elsewhere: the most promising way, or with daring a bolder."""
        result, kept, spare = self._merged(_rank(generator, len(self.merges), daring))
        boldness = min(daring / max(self.k / 2, 4), 1.0)
        if daring % 4 == 3 or generator.random() < boldness / 3:
            self._plant(result, spare, generator)
        else:
            cuts = [cut for cut in self._cuts.order if cut % self.k not in (kept, spare)] or self._cuts.order
            at_random = generator if generator.random() < 0.7 * boldness else None
            self._split(result, cuts[_rank(generator, len(cuts), daring)], spare, at_random)
        return result

    def jolt(self, generator: np.random.Generator) -> Components:
        """Nearly the same mixture, but with no hold on its borderline rows, which stick where rows are scarce."""
        weights, means, covariances = self.components
        noise = generator.standard_normal(means.shape) * generator.uniform(0.5, 2) / np.sqrt(self.d)
        shift = (
            noise * np.sqrt(self._pooled) if self.components.diagonal else noise @ np.linalg.cholesky(self._pooled).T
        )
        return Components(weights, means + shift, covariances + generator.random() * (self._pooled - covariances))

    def permute(self, generator: np.random.Generator) -> Components:
        """For components that differ in their constraints or labels."""
        order, pair = np.arange(self.k), generator.choice(self.k, 2, replace=False)
        order[pair] = pair[::-1]
        return self.components.take(order)

    def grown(self) -> Components:
        """With one more component, from the most promising cut."""
        return self._cut(self._cuts.order[0])

    def halved(self, component: int) -> Components:
        """With one component cut along its widest direction, whatever the rows look like."""
        return self._cut(self.k + component)

    def _cut(self, cut: int) -> Components:
        result = self.components.take([*range(self.k), 0])
        self._split(result, cut, self.k, None)
        return result

    def shrunk(self) -> Components:
        """With one component fewer."""
        result, _, spare = self._merged(0)
        return result.take(np.delete(np.arange(self.k), spare))

    def _merged(self, rank: int) -> tuple[Components, int, int]:
        """A copy in which the first component of a merger stands for both, and the two."""
        kept, freed, _ = self.merges[rank]
        result = Components(*(part.copy() for part in self.components))
        for part, merged in zip(result, self._mergers[1], strict=True):
            part[kept] = merged[rank]
        return result, kept, freed

    def _merge(self, first: Integers, second: Integers) -> Components:
        """For each pair, the Gaussian with the same weight and moments."""
        weights, means, covariances = self.components
        total = weights[first] + weights[second]
        share, gap = (weights[second] / total)[:, None, None], (means[second] - means[first])[:, None]
        between = gap**2 if self.components.diagonal else gap * gap.transpose(0, 2, 1)
        mixed = covariances[first] + share * (covariances[second] - covariances[first] + (1 - share) * between)
        return Components(total, means[first] + (share * gap)[:, 0], mixed)

    @property
    def merges(self) -> list[Merger]:
        """Of neighbouring components, the cheapest first."""
        return self._mergers[0]

    @cached_property
    def _mergers(self) -> tuple[list[Merger], Components]:
        weights, means = self.components.weights[: self.k], self.components.means
        points = (means - means[0]) / np.sqrt(self._pooled[0] if self.components.diagonal else self._pooled.diagonal())
        if self.k <= 2 * _NEIGHBOURS:
            first, second = np.nonzero(np.tri(self.k, k=-1, dtype=bool))
        else:
            distances = (points**2).sum(axis=1) - 2 * points @ points.T + np.diag(np.full(self.k, np.inf))
            nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS].ravel()
            own = np.arange(self.k).repeat(_NEIGHBOURS)
            first, second = np.divmod(np.unique(np.minimum(own, nearest) * self.k + np.maximum(own, nearest)), self.k)
        merged = self._merge(first, second)
        apart = weights * (self.components.log_volumes - np.log(weights))
        losses = merged.weights * (merged.log_volumes - np.log(merged.weights)) - apart[first] - apart[second]
        order = np.argsort(losses)
        return list(map(Merger, *(part[order].tolist() for part in (first, second, losses)))), merged.take(order)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.components._replace(weights=self._shares), threads=1)

    @cached_property
    def _cuts(self) -> Cuts:
        return find_cuts(self.components._replace(weights=self._shares), self._labels, self.sample)

    def _split(self, result: Components, cut: int, spare: int, generator: np.random.Generator | None) -> None:
        """Halve a component into itself and `spare`: along a chosen cut, or with a generator along a random one."""
        weights, means, covariances = result
        j = cut % self.k
        if j == spare:  # just merged into the other of a pair
            j = next(a for a, b, _ in self.merges if b == spare)
        own = self.components.covariances[cut % self.k]
        shift, share = self._cuts.shifts[cut], 0.5
        if generator:
            direction = generator.standard_normal(self.d)
            direction /= np.linalg.norm(direction)
            shift = direction * np.sqrt(own[0]) if result.diagonal else np.linalg.cholesky(own) @ direction
            shift, share = shift * generator.random() ** 0.5, generator.uniform(0.2, 0.8)
        narrower = own - 0.6 * (shift**2 if result.diagonal else np.outer(shift, shift))
        means[j], means[spare] = means[j] - 1.6 * (1 - share) * shift, means[j] + 1.6 * share * shift
        weights[j], weights[spare] = share * weights[j], (1 - share) * weights[j]
        covariances[j], covariances[spare] = (
            narrower,
            narrower * (generator.uniform(0.2, 1) if generator else 1),
        )

    @cached_property
    def _worst_first(self) -> Integers:
        return np.argsort(self.scorer.score(Batch(self.sample.filled), "log_density"))

    @cached_property
    def _labels(self) -> Integers:
        return self.scorer.score(Batch(self.sample.filled), "labels")

    def _plant(self, result: Components, spare: int, generator: np.random.Generator) -> None:
        """Put a small component on a row, most likely a poorly fitted one."""
        rows = self.sample.filled
        row = self._worst_first[int(len(rows) ** generator.random() ** 0.5) - 1]
        result.weights[spare] = generator.uniform(0.05, 0.5) / self.k
        result.means[spare] = rows[row]
        result.covariances[spare] = self.components.covariances[self._labels[row]] * generator.uniform(0.1, 1) ** (
            2 / self.d
        )


def _rank(generator: np.random.Generator, count: int, daring: int) -> int:
    """A place in a ranking: more often high than low, and further down with daring."""
    return min(int(min(count + 1, 1 + 1.5 * daring) ** generator.random()) - 1, count - 1)
