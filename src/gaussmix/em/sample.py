"""The rows that a search works on, and the notions of distance that its starts use."""

from functools import cached_property

import numpy as np

from ..checks import Floats, Integers
from ..families.table import Family
from ..kernels.batch import Batch
from ..kernels.records import CHUNK_LANES, Form, Rows
from .rounding import Rounding, measure_rounding
from .seeding import Geometry

NEAR_PER_COLUMN = 4  # the squared standard distance within which most rows lie from each other
_TILE_ROWS = 384
_POINT_MASS = 0.05  # a row with more of the weight is a group of its own
_GOLDEN = (5**0.5 - 1) / 2
_WIDE = 32  # columns
_MOST_CELLS, _LEAST_ROWS = 250_000, 2000  # from which scales and centres are taken, with several passes over each


class Sample:
    """Contiguous float64 rows, with their rounding and a robust location and scale."""

    def __init__(self, batch: Batch, incomplete: bool, blurred: bool = True, rounding: Rounding | None = None) -> None:
        self.batch = batch._replace(values=np.ascontiguousarray(batch.values, np.float64))
        self.incomplete = incomplete
        self.count, self.d = batch.values.shape
        self.n = float(batch.frequencies.sum())
        self._ordered = np.array(self.batch.values.T, order="C")
        self._ordered.sort(axis=1)
        self.rounding: Rounding = rounding or measure_rounding(self.batch, self._ordered, blurred)
        self.blurred = blurred

    def restricted(self, columns: Integers) -> "Sample":
        return Sample(self.batch._replace(values=self.batch.values[:, columns]), self.incomplete, self.blurred)

    def one_in(self, step: int) -> Integers:
        """One row from each stretch, at ever different places, since classes may take turns."""
        stretches = np.arange(self.count // step)
        return stretches * step + (stretches**2 * _GOLDEN % 1 * step).astype(np.int64)

    def thinned(self, step: int) -> "Sample":
        rows, blur = self.one_in(step), self.rounding.blur
        rounding = self.rounding._replace(blur=None if blur is None else blur[rows])
        return Sample(self.batch.take(rows), self.incomplete, self.blurred, rounding)

    @property
    def nearby(self) -> bool:
        """Whether a tile's rows can lie so close together that it may skip distant components."""
        plain = not self.incomplete and self.batch.labels is None and self.batch.intervals is None
        return plain and self.count > _TILE_ROWS * max(2**self.d, 4)

    @cached_property
    def rows(self) -> Rows:
        """Blurred, and in the order that makes a sweep cheapest."""
        batch = self.batch._replace(blur=self.rounding.blur)
        if self.incomplete:
            return batch.arranged(True).rows()
        if self.count <= 4 * _TILE_ROWS or self.d > _WIDE or batch.intervals is not None:
            return batch.rows()
        rows = batch.take(_by_locality(self.filled, self.scale)).rows()
        rows.nearby = self.nearby
        return rows

    @cached_property
    def copies(self) -> float:
        """How often a typical row is counted, by its weight or as repeats. Copies add nothing against accidents.

        This is Kish's design effect, and 1 where equal rows may be chance, as on a coarse grid.
        """
        if self.d < 3 or (self.batch.weights is None and self.rounding.most_values == self.count):
            return 1.0
        keys = (self.filled / self.scale * np.sqrt(np.arange(self.d) + np.pi)).sum(axis=1)
        counts = np.bincount(np.unique(keys, return_inverse=True)[1], self.batch.frequencies)
        if len(counts) > 2 * self.rounding.most_values:
            return 1.0
        counts = np.minimum(counts, _POINT_MASS * self.n)
        return max(float(counts @ counts / counts.sum()), 1.0)

    @cached_property
    def patterns(self) -> int:
        """How many different sets of missing cells the rows have."""
        return len({pattern.tobytes() for pattern in np.packbits(np.isnan(self.batch.values), axis=1)})

    @cached_property
    def _quantiles(self) -> Floats:
        """Each column's 5%, 50% and 95% points."""
        observed = (~np.isnan(self._ordered)).sum(axis=1) if self.incomplete else self.count
        places = (np.array([[0.05], [0.5], [0.95]]) * np.maximum(observed - 1, 0) + 0.5).astype(np.int64)
        quantiles = self._ordered[np.arange(self.d), places]
        return np.nan_to_num(quantiles) if self.incomplete else quantiles

    @cached_property
    def filled(self) -> Floats:
        return self.fill(self.batch.values)

    def _some(self, least_rows: int) -> Integers:
        return self.one_in(-(-self.count // max(_MOST_CELLS // self.d, least_rows, _LEAST_ROWS)))

    @cached_property
    def _spread(self) -> Floats:
        """Rows whose product is the covariance, with far outliers drawn in so that they do not set the scale."""
        (low, middle, high), some = self._quantiles, self._some(4 * self.d)
        reach = np.where(high > low, 5 * (high - low), np.inf)
        spread = (self.filled.take(some, 0) - middle).clip(-reach, reach)
        weights = self.batch.frequencies[some]
        shares = weights / weights.sum()
        spread -= shares @ spread
        spread *= np.sqrt(shares)[:, None]
        return spread

    @cached_property
    def scale(self) -> Floats:
        return np.sqrt(np.maximum(np.einsum("ij,ij->j", self._spread, self._spread), self.rounding.floors))

    @cached_property
    def _correlation(self) -> tuple[Floats, Floats]:
        standard = self._spread / self.scale
        spectrum, axes = np.linalg.eigh(standard.T @ standard)
        return np.maximum(spectrum, 1e-6 if self.count > 3 * self.d else 0.3), axes

    def spherings(self, family: Family) -> list[float | None]:
        """The powers of the correlation matrix to undo; None is the user's own units."""
        if self.d == 1:
            return [0.0]
        if family.form == Form.DIAGONAL:
            return [None, 0.0] if family.letters[1] == "I" else [0.0]
        return [0.0, 1.0, 0.5]

    def whitened(self, rows: Floats, sphering: float | None, form: Form) -> tuple[Floats, Floats]:
        """Complete rows in the coordinates where distances are taken, and the covariance that this undoes."""
        scale = np.full(self.d, self.scale.max()) if sphering is None else self.scale
        points = (rows - self._quantiles[1]) / scale
        if not sphering:
            return points, scale[None] ** 2 if form == Form.DIAGONAL else np.diag(scale**2)
        spectrum, axes = self._correlation
        return points @ (axes * spectrum ** (-sphering / 2)), (axes * spectrum**sphering) @ axes.T * np.outer(
            scale, scale
        )

    def fill(self, rows: Floats) -> Floats:
        """With each column's median in its gaps."""
        return np.where(np.isnan(rows), self._quantiles[1], rows) if self.incomplete else rows

    def geometry(self, sphering: float | None, form: Form, anchors: Floats, noise: bool) -> Geometry:
        """`anchors` has a row for each component: its mean if that is roughly known, else NaN."""
        some = self._some(20 * len(anchors))
        rows, known = self.filled.take(some, 0), anchors[~np.isnan(anchors[:, 0])]
        count = len(rows)
        points, metric = self.whitened(np.concatenate([rows, known]) if len(known) else rows, sphering, form)
        if sphering == 0 and self.d >= max(_WIDE, 3 * len(anchors)):
            # In many columns noise swamps the distances between rows. The means span few directions, so keep those.
            centre = points[:count].mean(axis=0)
            axes = leading_axes(points[:count] - centre, len(anchors))
            points = (points - centre) @ axes
            rows = (centre + points[:count] @ axes.T) * self.scale + self._quantiles[1]
        padded = np.zeros((points.shape[1] + 2, count + -count % CHUNK_LANES))
        weights, reach = padded[-2:]
        padded[:-2, :count] = points[:count].T
        weights[:count] = self.batch.frequencies[some]
        reach[:] = (
            NEAR_PER_COLUMN * self.d if noise else np.inf
        )  # with noise, far rows are no better centres than others
        for anchor in points[count:]:
            np.minimum(reach, ((padded[:-2].T - anchor) ** 2).sum(axis=1), out=reach)
        return Geometry(rows=rows, points=padded[:-2], weights=weights, metric=metric, anchors=anchors, reach=reach)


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
