"""Gaussian components."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...checks import Floats, Integers, finite_array
from ...errors import GaussmixError
from ..columns.set_aside import SetAside
from ..structure.storage import Covariances


@dataclass(frozen=True, eq=False)
class Normal:
    means: Floats  # (k, d)
    covariances: Covariances
    df: Any = None  # see `Student`

    name, title = "normal", "Gaussian"

    def saved(self) -> dict[str, Floats]:
        arrays = {"means": self.means, **self.covariances.saved()}
        return {key: finite_array(array, f"The {key}") for key, array in arrays.items()}  # JSON has no infinity

    @staticmethod
    def parameter_count(estimated: int, d: int) -> int:
        """Without those of the covariances, which their family counts."""
        return estimated * d

    @property
    def arrays(self) -> tuple[Floats, ...]:
        """In the order of `Parameters.values`."""
        return self.means, *self.covariances.arrays

    @property
    def sds(self) -> Floats:
        """Of the normal, whatever its tails."""
        return np.sqrt(self.covariances.variances)

    @property
    def true_covariances(self) -> Covariances:
        return self.covariances

    def at(self, means: Floats, covariances: Covariances) -> Self:
        return replace(self, means=means, covariances=covariances)

    def take(self, order: Any) -> Self:
        return self.at(self.means[order], self.covariances.take(order))

    def marginal(self, columns: Integers) -> Self:
        return self.at(self.means[:, columns], self.covariances.marginal(columns))

    def conditional(self, given: Integers, values: Floats, rest: Integers) -> Self:
        shifts, covariances = self.covariances.conditional(given, values - self.means[:, given], rest)
        return self.at(self.means[:, rest] + shifts, covariances)

    def widened(self, set_aside: SetAside | None) -> Self:
        return self.at(set_aside.widen(self.means), self.covariances.widened(set_aside)) if set_aside else self

    def sampler(self) -> Callable[[Floats, Integers, np.random.Generator], None]:
        """A function that fills rows with draws from their components."""
        colour = self.covariances.colouring()

        def fill(rows: Floats, components: Integers, generator: np.random.Generator) -> None:
            colour(generator.standard_normal(out=rows), components, generator)
            self.stretch(rows, components, generator)
            rows += self.means.take(components, 0)

        return fill

    def stretch(self, rows: Floats, components: Integers, generator: np.random.Generator) -> None:
        """Give normal offsets this law's tails."""


def parse_means(means: Any) -> Floats:
    array = finite_array(means, "The means")
    if array.ndim > 2 or array.size == 0:
        raise GaussmixError(f"The means have shape {array.shape}. Give one row for each component.")
    return array.reshape(-1, 1) if array.ndim < 2 else array
