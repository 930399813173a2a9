"""How closely the components of each mixture in an ensemble touch."""

from collections.abc import Sequence

import numpy as np

from ..checks import Floats
from ..kernels.batch import Batch
from ..model.components import Components
from ..model.composition import Composition
from ..model.structure.storage import from_matrices
from ..threads import each
from .valleys import Relief

_NEIGHBOURS = 10
_SLACK = 0.1  # for each column: how much farther than the true one a neighbour may be, which spares most of the search
_BLOCK_ROWS = 2048
_TINY = 1e-9  # the least posterior, since products that underflow are slow


class Contacts:
    """Of the distinct rows. Distances are Mahalanobis's, by the first member's first covariance."""

    def __init__(self, batch: Batch, members: Sequence[Components], threads: int) -> None:
        self._members, self._densities, law = members, [Composition(member) for member in members], members[0].law
        batch = batch._replace(sums=None)  # which need the columns that were set aside
        values = self._densities[0].denoise(batch) if np.isnan(batch.values).any() else batch.values
        values, first, inverse = np.unique(values, axis=0, return_index=True, return_inverse=True)
        self.weights, batch = np.bincount(inverse, batch.frequencies).astype(np.float64), batch.take(first)
        self.labels = each(lambda density: density.score(batch, "labels"), self._densities, threads)
        self._centre, self._whiten = law.means[0], np.linalg.inv(np.linalg.cholesky(law.covariances.matrices[0]))
        self._find_neighbours(self._white(values), threads)
        self._overlaps = self._find_overlaps(batch._replace(weights=None), threads)

    def of_member(self, i: int) -> tuple[Floats, Relief, Floats]:
        """The rows of its components, the valleys between them, and two measures of their contact."""
        (mixing, law), labels = self._members[i], self.labels[i]
        k, d = law.means.shape
        pairs = labels[:, None] * k + labels[self._nearest]
        offered = np.bincount(pairs.ravel(), self._shares.ravel(), k * k).reshape(k, k)
        exchanged = np.sqrt(offered * offered.T)  # a far clump has neighbours in a group, but not the group in it
        # Rows cannot show a feature that is finer than their spacing, so each component is blurred by that.
        covariances = self._whiten @ law.covariances.matrices @ self._whiten.T
        reach = np.exp(np.bincount(labels, self._log_reach, k) / np.bincount(labels, minlength=k).clip(1))
        blur = np.minimum(reach / d**2, np.trace(covariances, axis1=1, axis2=2))
        blurred = law.at(self._white(law.means), from_matrices(covariances + blur[:, None, None] * np.eye(d)))
        relief = Relief.of(Components(mixing, blurred), self._overlaps[i])
        rows = mixing.weights * self.weights.sum() * np.isin(range(k), labels)  # one that wins no row is no group
        return rows, relief, np.stack([exchanged, self._overlaps[i]])

    def _white(self, values: Floats) -> Floats:
        return (values - self._centre) @ self._whiten.T

    def _find_neighbours(self, points: Floats, threads: int) -> None:
        from scipy.spatial import KDTree

        count = min(_NEIGHBOURS, -(-len(points) // 4), len(points) - 1)  # so that even few rows can form groups
        places = range(2, count + 2) or [1]  # the first is the point itself
        distances, self._nearest = KDTree(points).query(points, places, _SLACK * points.shape[1], workers=threads)
        shares = self.weights[self._nearest]
        self._shares = shares * (self.weights / shares.sum(axis=1))[:, None]  # each row's weight, divided among them
        self._log_reach = 2 * np.log(distances[:, -1] + 1e-100)

    def _find_overlaps(self, batch: Batch, threads: int) -> list[Floats]:
        """For each member, the rows that each two of its components have in one component of a typical member."""
        ends = np.cumsum([density.k for density in self._densities])
        together: Floats = np.zeros((ends[-1], ends[-1]), np.float32)
        for start in range(0, len(self.weights), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            together += self._products(batch.take(rows), self.weights[rows], threads)
        sizes = together.sum(axis=0, dtype=np.float64) + 1e-100  # of each component, times the number of members
        return [own / sizes @ own.T for own in np.split(together, ends[:-1])]

    def _products(self, batch: Batch, weights: Floats, threads: int) -> np.ndarray:
        """Of the posteriors of all members."""
        posteriors = each(lambda density: density.score(batch, "posteriors"), self._densities, threads)
        rooted = np.hstack([own.clip(_TINY) for own in posteriors], dtype=np.float32)
        rooted *= np.sqrt(weights, dtype=np.float32)[:, None]
        return rooted.T @ rooted
