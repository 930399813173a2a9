"""Columns that the other columns determine, and that the components therefore leave out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from .components import Components


class SetAside(NamedTuple):
    """table[:, columns] = intercepts + table[:, kept] @ slopes.T, to within `tolerances`."""

    kept: NDArray[np.int64]
    columns: NDArray[np.int64]
    intercepts: Floats
    slopes: Floats
    tolerances: Floats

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

    def widen_components(self, components: Components) -> Components:
        if components.diagonal and not self.slopes.any():
            covariances = self.widen(components.covariances, linear=True)
            covariances[..., self.columns] = self.tolerances**2
        else:
            covariances = self.widen_covariance(components.matrices)
        return Components(components.weights, self.widen(components.means), covariances)

    def residuals(self, table: NDArray[Any]) -> Floats:
        residuals = table[:, self.columns] - self.intercepts
        for i, slopes in enumerate(self.slopes):
            residuals[:, i] -= table[:, self.kept[slopes != 0]] @ slopes[slopes != 0]
        return residuals

    def penalty(self, table: NDArray[Any]) -> Floats:
        """What each row's log density loses by breaking the relations: nothing within the tolerances."""
        excess = np.fmax(np.abs(self.residuals(table)) - self.tolerances, 0)
        return ((np.minimum(excess, 1e100 * self.tolerances) / self.tolerances) ** 2).sum(axis=1) / 2
