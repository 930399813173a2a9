"""The rows that a search works on, and the notions of distance that its starts use."""

from functools import cached_property

import numpy as np

from ..checks import Floats, Integers
from ..em.problem import Problem
from ..em.resolution import COARSEST
from ..kernels.batch import Batch
from ..kernels.records import CHUNK_LANES
from ..model.workspace import FIXED
from ..resources import serial_blas
from .state import Geometries

_TILE_ROWS = 384
GOLDEN = (5**0.5 - 1) / 2
WIDE = 32  # columns, from which noise swamps the distances between rows
_TAIL = 0.05  # the share of the rows on either side that may be wild; a row with more of the weight is a group
_REACH = 5  # widths of the bulk, beyond which a row counts as no farther when scales are taken
_SEEDED_ROWS = 2000  # from which scales and centres are taken, with several passes over each
_ROWS_PER_CENTRE = 20  # at least, so that a small group has some among them
AMPLE = 3  # times as many rows or columns as are needed, so that chance plays little part


class Sample:
    """Contiguous float64 rows, with a robust location and scale."""

    def __init__(self, batch: Batch, incomplete: bool, resolution: Floats, projected: bool = False) -> None:
        """`projected` rows lie on principal axes already, so all of their columns count."""
        self.batch = batch._replace(values=np.ascontiguousarray(batch.values, np.float64))
        self.incomplete, self.resolution, self._projected = incomplete, resolution, projected
        self.count, self.d = batch.values.shape
        self.n = float(batch.frequencies.sum())
        self._geometries: dict[tuple[bool, bool, int], Geometries] = {}

    def one_in(self, step: int) -> Integers:
        """One row from each stretch, at ever different places, since classes may take turns."""
        stretches = np.arange(self.count // step)
        return stretches * step + (stretches**2 * GOLDEN % 1 * step).astype(np.int64)

    def thinned(self, step: int) -> Sample:
        return Sample(self.batch.take(self.one_in(step)), self.incomplete, self.resolution, self._projected)

    @property
    def nearby(self) -> bool:
        """Whether a tile's rows can lie so close together that it may skip distant components."""
        plain = not self.incomplete and self.batch.labels is None and self.batch.intervals is None
        return plain and self.count > _TILE_ROWS * max(2**self.d, 4)

    @cached_property
    def arranged(self) -> Batch:
        """In the order that makes a sweep cheapest."""
        batch = self.batch
        if self.incomplete or self.count <= 4 * _TILE_ROWS or self.d > WIDE or batch.intervals is not None:
            return batch.arranged(self.incomplete)
        return batch.take(_by_locality(batch.values, self.scale))

    @property
    def design_effect(self) -> float:
        return self.repeats if self.d > 2 else 1.0  # a plane has no accidents to fit

    @cached_property
    def repeats(self) -> float:
        """Kish's: how often a typical row is counted, by its weight or as repeats, which add nothing against accidents.

        It is 1 where equal rows may be chance, as on a coarse grid.
        """
        values = self.batch.values
        if self.d < 2 or (self.batch.weights is None and np.diff(np.sort(values[:, 0])).all()):
            return 1.0
        keys = (self.fill(values) / self.scale * np.sqrt(np.arange(self.d) + np.pi)).sum(axis=1)
        counts = np.bincount(np.unique(keys, return_inverse=True)[1], self.batch.frequencies)
        if counts.max() <= 1 or len(counts) > 2 * (np.diff(np.sort(values.T)) > 0).sum(axis=1).max() + 2:
            return 1.0
        counts = np.minimum(counts, _TAIL * self.n)
        return max(float(counts @ counts / counts.sum()), 1.0)

    @cached_property
    def patterns(self) -> int:
        """How many different sets of missing cells the rows have."""
        return len({pattern.tobytes() for pattern in np.packbits(np.isnan(self.batch.values), axis=1)})

    def _some(self, least_rows: int) -> Batch:
        step = self.count // max(least_rows, _SEEDED_ROWS)
        return self.batch.take(self.one_in(step)) if step > 1 else self.batch

    @cached_property
    def _quantiles(self) -> Floats:
        """Each column's median, between the ends of its bulk."""
        ordered = np.array(self._some(0).values.T, order="C")
        ordered.sort(axis=1)
        last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
        quantiles = ordered[np.arange(self.d), (np.array([[_TAIL], [0.5], [1 - _TAIL]]) * last + 0.5).astype(np.int64)]
        return np.where(np.isnan(quantiles), 0.0, quantiles)

    @property
    def centre(self) -> Floats:
        return self._quantiles[1]

    def fill(self, rows: Floats) -> Floats:
        """With each column's median in its gaps."""
        return np.where(np.isnan(rows), self.centre, rows) if self.incomplete else rows

    @cached_property
    def spread(self) -> Floats:
        """Rows whose product is the covariance, with far outliers drawn in so that they do not set the scale."""
        (low, middle, high), some = self._quantiles, self._some(4 * self.d)
        reach = np.where(high > low, _REACH * (high - low), np.inf)
        spread, shares = (
            (self.fill(some.values) - middle).clip(-reach, reach),
            some.frequencies / some.frequencies.sum(),
        )
        spread -= shares @ spread
        spread *= np.sqrt(shares)[:, None]
        return spread

    @cached_property
    def scale(self) -> Floats:
        variances = np.einsum("ij,ij->j", self.spread, self.spread)
        return np.sqrt(variances + self.resolution[:, COARSEST] ** 2)  # so that no start just splits a coarse column

    def geometries(self, problem: Problem) -> Geometries:
        """For the starts of a search on these rows. Known means join them, with no weight."""
        anchors, anchored = self._anchors(problem)
        spherical, wide = problem.family.spherical, self._is_wide(problem.k)
        key = problem.family.diagonal, spherical, problem.k * wide
        own = anchored.any() or problem.k * _ROWS_PER_CENTRE > _SEEDED_ROWS  # rows that other searches do not share
        if own or key not in self._geometries:
            some = self._some(_ROWS_PER_CENTRE * problem.k)
            rows = np.concatenate([self.fill(some.values), anchors[anchored]])
            with serial_blas():
                result = self.whitened(rows[None], problem)
            result.weights = padded(np.append(some.frequencies, np.zeros(anchored.sum())))
            result.anchors = np.where(anchored, len(some.values) + np.cumsum(anchored) - 1, -1)[
                : anchored.any() * problem.k
            ]
            if own:
                return result
            self._geometries[key] = result
        return self._geometries[key]

    def whitened(self, rows: Floats, problem: Problem) -> Geometries:
        """Data sets of complete rows: standardised, sphered and half sphered, as suits the family."""
        in_own_units = problem.family.spherical and self._is_wide(problem.k)
        scale = np.full(self.d, self.scale.max()) if in_own_units else self.scale
        standard, diagonal = (rows - self.centre) / scale, problem.family.diagonal
        points, metrics = [standard], [scale[None] ** 2 if diagonal else np.diag(scale**2)]
        if self._is_wide(problem.k):  # the means span few directions, so keep those
            axes = leading_axes(self.spread / scale, problem.k)
            points = [standard @ axes]
            rows = (
                self.centre
                + (points[0] @ axes.T + (mean := standard.mean(1, keepdims=True)) - mean @ axes @ axes.T) * scale
            )
        elif self.d > 1 and problem.family.spherical:  # spheres live in the user's own units
            points, metrics = (
                [standard * scale / scale.max(), standard],
                [np.full((1, self.d), scale.max() ** 2), *metrics],
            )
        elif not diagonal:
            correlation = (self.spread / scale).T @ (self.spread / scale)
            np.fill_diagonal(correlation, 1)
            spectrum, axes = np.linalg.eigh(correlation)
            spectrum = np.maximum(spectrum, 1e-6 if self.count > AMPLE * self.d else 1 / AMPLE)
            for power in (1, 0.5):
                points.append(standard @ (axes * spectrum ** (-power / 2)))
                metrics.append((axes * spectrum**power) @ axes.T * np.outer(scale, scale))
        return Geometries(
            count=len(points),
            rows=np.ascontiguousarray(rows),
            points=padded(np.stack(points, axis=1).reshape(-1, *points[0].shape[1:]).swapaxes(1, 2)),
            metrics=np.array(metrics * len(rows)),
        )

    def _is_wide(self, k: int) -> bool:
        return self.d >= max(WIDE, AMPLE * k) and not self._projected

    def _anchors(self, problem: Problem) -> tuple[Floats, np.ndarray]:
        """Each component's mean, and whether labels or constraints tell it."""
        anchors, labels = np.full((problem.k, self.d), np.nan), self.batch.labels
        for j in np.unique(labels[labels >= 0]) if labels is not None else ():
            anchors[j] = self.fill(self.batch.values[labels == j]).mean(axis=0)
        if problem.bindings and (fixed := problem.bindings.means.groups == FIXED).any():
            anchors[fixed] = problem.bindings.means.values[fixed]
        return anchors, ~np.isnan(anchors[:, 0])


def padded(array: Floats) -> Floats:
    """With zeros up to a whole chunk along the last axis."""
    *leading, length = array.shape
    result = np.zeros((*leading, length + -length % CHUNK_LANES))
    result[..., :length] = array
    return result


def leading_axes(centred: Floats, count: int) -> Floats:
    """Nearly the first principal axes, as columns, by subspace iteration."""
    axes = centred[np.linspace(0, len(centred) - 1, count + 8).astype(np.int64)].T
    for _ in range(4):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    return axes @ np.linalg.svd(centred @ axes, full_matrices=False)[2][:count].T


def _by_locality(points: Floats, scale: Floats) -> Integers:
    """A k-d tree's order. Rows that are close share a tile, which can then skip distant components."""
    order, pending = np.arange(len(points)), [(0, len(points))]
    while pending:
        start, stop = pending.pop()
        if stop - start > _TILE_ROWS:
            rows = order[start:stop]
            half = _TILE_ROWS * -(-len(rows) // (2 * _TILE_ROWS))
            widest = (points[rows[:: len(rows) // 64]].std(axis=0) / scale).argmax()
            rows[:] = rows[np.argpartition(points[rows, widest], half)]
            pending += [(start, start + half), (start + half, stop)]
    return order
