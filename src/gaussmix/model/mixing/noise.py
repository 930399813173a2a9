"""The uniform component that takes in outliers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...checks import Floats, finite_array, number
from ...errors import GaussmixError
from ...kernels.records import Densities


@dataclass(frozen=True, eq=False)
class Noise:
    """A weight, and a box on which the density is uniform.

    The box runs from `lower` to `upper` in the columns or, if it is tilted, along the rows of `axes`.
    """

    weight: float
    lower: Floats
    upper: Floats
    axes: Floats | None = None

    def __post_init__(self) -> None:
        self.__dict__["weight"] = number(self.weight, "The noise weight", 0, 1, closed=True)
        for name in ("lower", "upper") + (() if self.axes is None else ("axes",)):
            self.__dict__[name] = np.atleast_1d(finite_array(getattr(self, name), f"The noise box's {name}"))
            getattr(self, name).flags.writeable = False
        d = len(self.lower)
        if self.lower.shape != (d,) or self.upper.shape != (d,) or not (self.lower < self.upper).all():
            raise GaussmixError("The noise box needs a lower bound below an upper bound in each column.")
        if self.axes is not None and not (
            self.axes.shape == (d, d) and np.allclose(self.axes @ self.axes.T, np.eye(d))
        ):
            raise GaussmixError(f"The noise box's axes must be {d} orthonormal rows.")

    @property
    def log_density(self) -> float:
        return -float(np.log(self.upper - self.lower).sum())

    @property
    def mean(self) -> Floats:
        return self._in_columns((self.lower + self.upper) / 2)

    @property
    def covariance(self) -> Floats:
        return self._in_columns(self._in_columns(np.diag((self.upper - self.lower) ** 2 / 12)).T)

    @property
    def widths(self) -> Floats:
        """In each column: the width of the uniform distribution with the same variance."""
        return self.upper - self.lower if self.axes is None else np.sqrt(12 * self.covariance.diagonal())

    def excludes(self, rows: Floats) -> Any:
        along = rows if self.axes is None else rows @ self.axes.T
        slack = 1e-9 * (self.upper - self.lower) + 1e-14 * (np.abs(self.lower) + np.abs(self.upper))
        return ((along < self.lower - slack) | (along > self.upper + slack)).any(axis=1)

    def sample(self, n: int, generator: np.random.Generator) -> Floats:
        return self._in_columns(generator.uniform(self.lower, self.upper, (n, len(self.lower))))

    def marginal(self, columns: Any) -> Noise:
        """Exact for an upright box; for a tilted one, the upright box with the same means and variances."""
        if self.axes is None:
            return replace(self, lower=self.lower[columns], upper=self.upper[columns])
        centre, half = self.mean[columns], self.widths[columns] / 2
        return Noise(self.weight, centre - half, centre + half)

    def _in_columns(self, rows: Floats) -> Floats:
        return rows if self.axes is None else rows @ self.axes


def set_noise(densities: Densities, noise: Noise | None) -> None:
    if noise:
        densities.noise_log_density = noise.log_density
        densities.noise_log_widths[:] = np.log(noise.widths)
