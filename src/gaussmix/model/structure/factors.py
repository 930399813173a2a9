"""Low-rank covariances, stored and used without any d × d matrix."""

from typing import Any, Self

import numpy as np

from ...checks import Floats, Integers, finite_array
from ..columns.set_aside import SetAside
from .storage import Colouring, Covariances, Diagonal, load_covariances


class Factors(Diagonal):
    """The diagonal `values`, plus the product of the loadings (k, rank, d) with themselves."""

    name, batch_rows = "lowrank", 128

    def __init__(self, values: Floats, loadings: Floats) -> None:
        self.values, self.loadings = values, np.ascontiguousarray(loadings)

    @property
    def rank(self) -> int:
        return int(self.loadings.shape[-2])

    @property
    def arrays(self) -> tuple[Floats, ...]:
        return self.values, self.loadings

    @property
    def variances(self) -> Floats:
        return super().variances + np.einsum("...ac,...ac->...c", self.loadings, self.loadings)

    @property
    def matrices(self) -> Floats:
        return super().matrices + self.loadings.mT @ self.loadings

    def marginal(self, columns: Integers) -> Covariances:
        part = Factors(self.values.take(columns, 2), self.loadings.take(columns, 2))
        return part if len(columns) > 1 else Diagonal.of(part)

    def conditional(self, given: Integers, offsets: Floats, rest: Integers) -> tuple[Floats, Covariances]:
        roots, scores = Factors(self.values[..., given], self.loadings[..., given]).scores(offsets)
        remaining = Factors(self.values, np.linalg.solve(roots, self.loadings))
        return (scores.mT @ remaining.loadings[..., rest])[:, 0], remaining.marginal(rest)

    def distances(self, offsets: Floats) -> Floats:
        return (offsets**2 / self.values[:, 0]).sum(axis=1) - (self.scores(offsets)[1] ** 2).sum(axis=(1, 2))

    def scores(self, offsets: Floats) -> tuple[Floats, Floats]:
        """The roots of the factors' precisions given a row, and that row's scores as in `kernels.factors`."""
        weighted = self.loadings / self.values
        roots = np.linalg.cholesky(np.eye(self.rank) + weighted @ self.loadings.mT)
        return roots, np.linalg.solve(roots, weighted @ offsets[:, :, None])

    def colouring(self) -> Colouring:
        colour_noise = Diagonal(self.values).colouring()

        def colour(rows: Floats, components: Integers, generator: np.random.Generator) -> None:
            colour_noise(rows, components, generator)
            factors = generator.standard_normal((len(rows), self.rank))
            for j, loadings in enumerate(self.loadings):
                rows[components == j] += factors[components == j] @ loadings

        return colour

    def saved(self) -> dict[str, Floats]:
        return {"noise_variances": self.values[:, 0], "loadings": self.loadings}

    def take(self, order: Any) -> Self:
        return type(self)(self.values[order], self.loadings[order])

    def times(self, multiples: Floats) -> Self:
        with np.errstate(invalid="ignore"):
            loadings = np.where(self.loadings == 0, 0, self.loadings * np.sqrt(multiples)[..., None, None])
        return type(self)(self.values * multiples[..., None, None], loadings)

    def stretched(self, slopes: Floats) -> Self:
        return type(self)(self.values * slopes[:, None] ** 2, self.loadings * slopes[:, None])

    def average(self, weights: Floats) -> Floats:
        stacked = (self.loadings * np.sqrt(weights)[:, None, None]).reshape(-1, self.loadings.shape[-1])
        return Diagonal(self.values).average(weights) + stacked.T @ stacked

    def widened(self, set_aside: SetAside) -> Covariances:
        if set_aside.slopes.any():
            return Covariances.of(self).widened(set_aside)
        return Factors(Diagonal(self.values).widened(set_aside).values, set_aside.widen(self.loadings, linear=True))


def load_any_covariances(document: dict[str, Any], k: int, d: int) -> Covariances:
    if "loadings" not in document:
        return load_covariances(document, k, d)
    noise = load_covariances({"variances": document["noise_variances"]}, k, d)
    loadings = finite_array(document["loadings"], "The loadings").reshape(k, -1, d)
    if not 0 < loadings.shape[1] <= d:
        raise ValueError("the loadings have no factor, or more factors than columns")
    return Factors(noise.values, loadings)
