"""Moves out of a local optimum: take a component from where it helps least, and put it where the fit is poor."""

from functools import cached_property

import numpy as np

from ..checks import Floats, Integers
from ..distribution.components import Components
from ..distribution.scoring import Scorer
from ..kernels.batch import Batch
from .sample import Sample

_NEIGHBOURS = 3
_MOST_ROWS = 4000  # examined, besides 60 for each component


class Moves:
    """Proposes starts near one mixture, in its own units."""

    def __init__(self, components: Components, sample: Sample) -> None:
        self.components, self._sample = components, sample
        self.k, self.d = components.means.shape
        self._shares = components.weights[: self.k] / components.weights[: self.k].sum()
        self._pooled = np.tensordot(self._shares, components.covariances, 1)

    def relocate(self, generator: np.random.Generator, failures: int) -> Components:
        """Merge two components, and use the spare one elsewhere: the most promising way first, then ever bolder."""
        pair = self.merges[_rank(generator, len(self.merges), failures)][:2]
        result = self._merged(*pair)
        boldness = min(failures / max(self.k / 2, 4), 1.0)
        if failures % 4 == 3 or generator.random() < boldness / 3:
            self._plant(result, pair[1], generator)
        else:
            cuts = [cut for cut in self._split_order if cut % self.k not in pair] or self._split_order
            at_random = generator if generator.random() < 0.7 * boldness else None
            self._split(result, cuts[_rank(generator, len(cuts), failures)], pair[1], at_random)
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

    def grown(self, generator: np.random.Generator, rank: int) -> Components:
        """With one more component."""
        result = self.components.take([*range(self.k), 0])
        if rank < len(self._split_order):
            self._split(result, self._split_order[rank], self.k, None)
        else:
            self._plant(result, self.k, generator)
        return result

    def halved(self, component: int) -> Components:
        """With one component cut along its widest direction, whatever the rows look like."""
        result = self.components.take([*range(self.k), 0])
        self._split(result, self.k + component, self.k, None)
        return result

    def shrunk(self, rank: int) -> Components:
        """With one component fewer."""
        pair = self.merges[min(rank, len(self.merges) - 1)][:2]
        return self._merged(*pair).take(np.delete(np.arange(self.k), pair[1]))

    def _merged(self, kept: int, freed: int) -> Components:
        result = Components(*(part.copy() for part in self.components))
        merged = self._merge(np.array([kept]), np.array([freed]))
        for part, value in zip(result, merged, strict=True):
            part[kept] = value[0]
        return result

    def _merge(self, first: Integers, second: Integers) -> Components:
        """For each pair, the Gaussian with the same weight and moments."""
        weights, means, covariances = self.components
        total = weights[first] + weights[second]
        share, gap = (weights[second] / total)[:, None, None], (means[second] - means[first])[:, None]
        between = gap**2 if self.components.diagonal else gap * gap.transpose(0, 2, 1)
        mixed = covariances[first] + share * (covariances[second] - covariances[first] + (1 - share) * between)
        return Components(total, means[first] + (share * gap)[:, 0], mixed)

    @cached_property
    def merges(self) -> list[tuple[int, int, float]]:
        """Neighbouring components, and the log-likelihood of the classified rows that merging them loses on a row."""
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
        return list(zip(first[order].tolist(), second[order].tolist(), losses[order].tolist(), strict=True))

    @cached_property
    def _examined(self) -> tuple[Floats, Floats, Scorer]:
        sample = self._sample
        step = -(-sample.count // (_MOST_ROWS + 60 * self.k))
        weights = np.ones(sample.count) if sample.batch.weights is None else sample.batch.weights
        scorer = Scorer(self.components._replace(weights=self._shares), threads=1)
        return sample.filled[::step], weights[::step], scorer

    @cached_property
    def _axes(self) -> tuple[Floats, Floats]:
        """Directions in which to cut, two for each component: a shift of one sd, and the coordinate along it."""
        variances, sample = self.components.variances, self._sample
        if self.components.diagonal:
            columns = np.concatenate(
                [(variances / scale).argmax(axis=1) for scale in (self._pooled[0], sample.scale**2)]
            )
            chosen = columns[:, None] == np.arange(self.d)
            sds = np.sqrt(np.tile(variances, (2, 1)))
            return chosen * sds, chosen / sds
        # The widest direction next to the other components, and next to the data's scale.
        spectrum, axes = np.linalg.eigh(self._pooled / np.outer(sample.scale, sample.scale))
        whiteners = (
            np.stack([axes.T / np.sqrt(np.maximum(spectrum, 1e-12 * spectrum[-1]))[:, None], np.eye(self.d)])[:, None]
            / sample.scale
        )
        spectra, directions = np.linalg.eigh(whiteners @ self.components.covariances @ whiteners.swapaxes(-1, -2))
        coordinates = (directions[..., None, :, -1] @ whiteners) / np.sqrt(spectra[..., -1, None, None])
        return (coordinates @ self.components.covariances).reshape(-1, self.d), coordinates.reshape(-1, self.d)

    @cached_property
    def _split_order(self) -> list[int]:
        """The cuts: in turn by how far the rows are from normal along them (after Jarque and Bera), and by size."""
        rows, weights, scorer = self._examined
        labels = scorer.score(Batch(rows), "labels")
        offsets, counts = rows - self.components.means[labels], np.bincount(labels, weights, self.k) + 1e-9
        scores = []
        for coordinates in self._axes[1].reshape(2, self.k, self.d)[: 1 if self.d == 1 else 2]:
            z = np.einsum("ij,ij->i", offsets, coordinates[labels]).clip(-4, 4)
            squares = z * z
            second, third, fourth = (
                np.bincount(labels, power * weights, self.k) / counts
                for power in (squares, squares * z, squares * squares)
            )
            second += 1e-9
            flatness = 3 - fourth / second**2
            # A flat top is the mark of two groups; heavy tails less so. The last term serves shared covariances.
            shape = third**2 / second**3 / 12 + np.where(flatness > 0, flatness**2 / 6, np.minimum(flatness**2, 9) / 48)
            scores.append(counts * (shape + np.maximum(second - 1, 0) ** 2))
        by_shape = np.argsort(-np.concatenate(scores), kind="stable")
        # Among overlapping neighbours every component looks flat, and one that covers two groups only looks large.
        by_size = np.argsort(-np.log(self._shares) - self.components.log_volumes / self.d, kind="stable")
        return list(dict.fromkeys(np.column_stack([by_shape, np.resize(by_size, len(by_shape))]).ravel().tolist()))

    def _split(self, result: Components, cut: int, spare: int, generator: np.random.Generator | None) -> None:
        """Halve a component into itself and `spare`: along a chosen cut, or with a generator along a random one."""
        weights, means, covariances = result
        j = cut % self.k
        if j == spare:  # just merged into the other of a pair
            j = next(a for a, b, _ in self.merges if b == spare)
        own = self.components.covariances[cut % self.k]
        shift, share = self._axes[0][cut], 0.5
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
        return np.argsort(self._examined[2].score(Batch(self._sample.filled), "log_density"))

    def _plant(self, result: Components, spare: int, generator: np.random.Generator) -> None:
        """Put a small component on a row, most likely a poorly fitted one."""
        rows = self._sample.filled
        row = self._worst_first[int(len(rows) ** generator.random() ** 0.5) - 1]
        owner = self._examined[2].score(Batch(rows[row : row + 1]), "labels")[0]
        result.weights[spare] = generator.uniform(0.05, 0.5) / self.k
        result.means[spare] = rows[row]
        result.covariances[spare] = self.components.covariances[owner] * generator.uniform(0.1, 1) ** (2 / self.d)


def _rank(generator: np.random.Generator, count: int, failures: int) -> int:
    """A place in a ranking: more often high than low, and further down as failures mount."""
    return min(int(min(count + 1, 1 + 1.5 * failures) ** generator.random()) - 1, count - 1)
