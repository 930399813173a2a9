"""Columns that the other columns determine, and that the components therefore leave out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...checks import Floats, finite_array
from ...kernels.batch import Batch
from ...kernels.relations import MOST_RELATED, Relations, deduce


class SetAside(NamedTuple):
    """table[:, columns] = intercepts + table[:, kept] @ slopes.T, to within `tolerances`."""

    kept: NDArray[np.int64]
    columns: NDArray[np.int64]
    intercepts: Floats
    slopes: Floats
    tolerances: Floats

    @classmethod
    def load(cls, fields: dict[str, Any], d: int) -> SetAside:
        kept, columns, intercepts, slopes, tolerances = (finite_array(fields[name], name) for name in cls._fields)
        count = len(columns)
        if sorted([*kept.reshape(d), *columns]) != list(range(d + count)) or not (tolerances > 0).all():
            raise ValueError("the columns that were set aside do not match the others")
        if (slopes := slopes.reshape(count, d)).any(axis=0).sum() > MOST_RELATED:
            raise ValueError(f"the relations involve over {MOST_RELATED} columns")
        positions = kept.astype(np.int64), columns.astype(np.int64)
        return cls(*positions, intercepts.reshape(count), slopes, tolerances.reshape(count))

    @property
    def related(self) -> NDArray[np.bool_]:
        """Which of the columns are combinations rather than constants."""
        return np.asarray(self.slopes.any(axis=1))

    @property
    def sum_slopes(self) -> Floats:
        """The slopes of the sums that `informed` gives."""
        return self.slopes[self.related]

    def informed(self, batch: Batch) -> Batch:
        """With the missing cells that the relations determine, and the sums that they give of the others."""
        if not self.related.any():
            return batch
        values, sums = batch.values.copy(), np.full((len(batch.values), self.related.sum()), np.nan)
        rows, solved = self._solved(values)
        values[np.ix_(rows, self.kept[self.slopes.any(axis=0)])], sums[rows] = solved.cells, solved.totals
        columns = self.columns[self.related]
        given, implied = values[np.ix_(rows, columns)], self._implied(values[rows])[:, self.related]
        values[np.ix_(rows, columns)] = np.where(np.isnan(given), implied, given)
        return batch._replace(values=values, sums=sums)

    def has_gaps(self, table: NDArray[Any]) -> NDArray[np.bool_]:
        """Which rows miss a cell that takes part in a relation."""
        involved = [*self.kept[self.slopes.any(axis=0)], *self.columns[self.related]]
        return np.asarray(np.isnan(table[:, involved]).any(axis=1))

    def widen(self, rows: Floats, linear: bool = False) -> Floats:
        """Rows of the kept columns as rows of the whole table; without the intercepts if `linear`."""
        wide = np.empty((*rows.shape[:-1], len(self.kept) + len(self.columns)))
        wide[..., self.kept] = rows
        wide[..., self.columns] = rows @ self.slopes.T + (0 if linear else self.intercepts)
        return wide

    def widen_covariance(self, matrices: Floats) -> Floats:
        wide = self.widen(self.widen(matrices, linear=True).swapaxes(-1, -2), linear=True)
        wide[..., self.columns, self.columns] *= 1 + 1e-12  # stays positive definite after rounding
        wide[..., self.columns, self.columns] += self.tolerances**2
        return (wide + wide.swapaxes(-1, -2)) / 2

    def residuals(self, table: NDArray[Any]) -> Floats:
        return table[:, self.columns] - self._implied(table)

    def penalty(self, table: NDArray[Any]) -> Floats:
        """What each row's log density loses by breaking the relations: nothing within the tolerances."""
        excess = np.fmax(np.abs(self.residuals(table)) - self.tolerances, 0)
        if self.has_gaps(table).any():
            rows, solved = self._solved(table)
            excess[np.ix_(rows, np.flatnonzero(self.related))] = solved.excess
        # Student's tails: a break makes a row an outlier, but one such row cannot swamp the score of all the others.
        return 2 * np.log1p((np.minimum(excess, 1e100 * self.tolerances) / self.tolerances / 2) ** 2).sum(axis=1)

    def _implied(self, table: NDArray[Any]) -> Floats:
        implied = np.tile(self.intercepts, (len(table), 1))
        for i in np.flatnonzero(self.related):
            parents = self.slopes[i] != 0
            implied[:, i] += table[:, self.kept[parents]] @ self.slopes[i, parents]
        return implied

    def _solved(self, table: NDArray[Any]) -> tuple[NDArray[np.int64], Relations]:
        """The rows with gaps, and what follows for them."""
        rows, related, parents = np.flatnonzero(self.has_gaps(table)), self.related, self.slopes.any(axis=0)
        slopes = self.slopes[np.ix_(related, parents)]
        count, width = slopes.shape
        relations = Relations(
            slopes=slopes,
            tolerances=self.tolerances[related],
            cells=table[np.ix_(rows, self.kept[parents])].astype(np.float64, "C"),
            totals=np.subtract(table[np.ix_(rows, self.columns[related])], self.intercepts[related], order="C"),
            excess=np.zeros((len(rows), count)),
            equations=np.zeros((count, width + 2)),
            missing=np.zeros(width, np.int64),
            pivots=np.zeros(count, np.int64),
        )
        deduce(relations)
        return rows, relations
