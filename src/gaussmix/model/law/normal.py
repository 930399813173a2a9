"""Gaussian components."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Integers, finite_array
from ...errors import GaussmixError
from ..columns.set_aside import SetAside
from ..structure.storage import Covariances, load_covariances


class Normal(NamedTuple):
    means: Floats  # (k, d)
    covariances: Covariances

    @classmethod
    def load(cls, document: dict[str, Any]) -> "Normal":
        means = parse_means(document["means"])
        return cls(means, load_covariances(document, *means.shape))

    def saved(self) -> dict[str, Floats]:
        arrays = {"means": self.means, **self.covariances.saved()}
        return {key: finite_array(array, f"The {key}") for key, array in arrays.items()}  # JSON has no infinity

    @staticmethod
    def parameter_count(estimated: int, d: int) -> int:
        """Without those of the covariances, which their family counts."""
        return estimated * d

    @property
    def sds(self) -> Floats:
        return np.sqrt(self.covariances.variances)

    def take(self, order: Any) -> "Normal":
        return Normal(self.means[order], self.covariances.take(order))

    def marginal(self, columns: Integers) -> "Normal":
        return Normal(self.means[:, columns], self.covariances.marginal(columns))

    def conditional(self, given: Integers, values: Floats, rest: Integers) -> "Normal":
        shifts, covariances = self.covariances.conditional(given, values - self.means[:, given], rest)
        return Normal(self.means[:, rest] + shifts, covariances)

    def widened(self, set_aside: SetAside | None) -> "Normal":
        return Normal(set_aside.widen(self.means), self.covariances.widened(set_aside)) if set_aside else self

    def sampler(self) -> Callable[[Floats, Integers, np.random.Generator], None]:
        """A function that fills rows with draws from their components."""
        colour = self.covariances.colouring()

        def fill(rows: Floats, components: Integers, generator: np.random.Generator) -> None:
            colour(generator.standard_normal(out=rows), components)
            rows += self.means.take(components, 0)

        return fill


def parse_means(means: Any) -> Floats:
    array = finite_array(means, "The means")
    if array.ndim > 2 or array.size == 0:
        raise GaussmixError(f"The means have shape {array.shape}. Give one row for each component.")
    return array.reshape(-1, 1) if array.ndim < 2 else array
