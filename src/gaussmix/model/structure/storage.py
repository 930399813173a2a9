"""The ways to store the covariances of all components, behind one interface."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ...checks import Floats, Integers, finite_array
from ...errors import GaussmixError
from ...kernels.records import Form
from ..columns.set_aside import SetAside

Colouring = Callable[[Floats, Integers, np.random.Generator], Any]
_SMALL_PRODUCT = 1 << 18  # multiply-adds; for more, BLAS starts threads that fight ours


class Covariances:
    """Full matrices, (k, d, d). A more compact storage is a subclass, which overrides whatever reads `values`."""

    name = "full"  # of the family that constrains them no further
    batch_rows = 128  # for each component, so that a call of `colouring` repays its overhead

    def __init__(self, values: Floats) -> None:
        self.values = values  # as compiled code holds them; an axis of replicates may come first

    @classmethod
    def of(cls, other: Covariances) -> Covariances:
        return Covariances(other.matrices)

    @staticmethod
    def outer(vectors: Floats) -> Floats:
        """The values of each vector times its transpose."""
        return vectors[:, None] * vectors[:, :, None]

    @property
    def rank(self) -> int:
        """The factors that are stored besides `values`."""
        return 0

    @property
    def arrays(self) -> tuple[Floats, ...]:
        return (self.values,)

    @property
    def form(self) -> Form:
        """Of the cheapest kernels that can score them."""
        return Form.TIED if len(self.values) > 2 and (self.values == self.values[0]).all() else Form.FULL

    @property
    def variances(self) -> Floats:
        return self.values.diagonal(axis1=-2, axis2=-1)

    @property
    def matrices(self) -> Floats:
        return self.values

    def marginal(self, columns: Integers) -> Covariances:
        return from_matrices(self._block(columns, columns))

    def conditional(self, given: Integers, offsets: Floats, rest: Integers) -> tuple[Floats | float, Covariances]:
        """How far the means of `rest` move where `given` are `offsets` from theirs, and what covariance remains."""
        roots = np.linalg.cholesky(self._block(given, given))
        whitened = np.linalg.solve(roots, np.concatenate([offsets[:, :, None], self._block(given, rest)], axis=2))
        standard, loadings, remaining = whitened[:, :, :1], whitened[:, :, 1:], self.marginal(rest)
        remaining.values -= loadings.mT @ loadings
        return (loadings.mT @ standard)[:, :, 0], remaining

    def distances(self, offsets: Floats) -> Floats:
        """The squared Mahalanobis length of an offset for each component."""
        return (np.linalg.solve(np.linalg.cholesky(self.values), offsets[:, :, None]) ** 2).sum(axis=(1, 2))

    def colouring(self) -> Colouring:
        """A function that gives white rows the covariances of their components, in place."""
        roots = np.linalg.cholesky(self.values).mT
        return lambda rows, components, _: _multiply_by_component(roots, rows, components)

    def saved(self) -> dict[str, Floats]:
        return {"covariances": self.values}

    def take(self, order: Any) -> Self:
        return type(self)(self.values[order])

    def times(self, multiples: Floats) -> Self:
        """Each matrix by a number, which may be infinite."""
        return type(self)(self.values * np.where(self.values == 0, 0, multiples[..., None, None]))

    def plus(self, variances: Floats) -> Self:
        """With these added to each diagonal."""
        return type(self)(self.values + (variances if self.values.shape[-2] == 1 else np.diag(variances)))

    def stretched(self, slopes: Floats) -> Self:
        """With each component's columns multiplied by these, (k, d)."""
        return type(self)(self.values * self.outer(slopes))

    def average(self, weights: Floats) -> Floats:
        return type(self)(np.tensordot(weights, self.values, 1)).matrices

    def widened(self, set_aside: SetAside) -> Covariances:
        return Covariances(set_aside.widen_covariance(self.matrices))

    def _block(self, rows: Integers, columns: Integers) -> Floats:
        """Of each matrix, gathered in one pass."""
        k, d, _ = self.values.shape
        return self.values.reshape(k, d * d).take(rows[:, None] * d + columns, 1)


class Diagonal(Covariances):
    """A row of variances for each component, (k, 1, d). One column is always stored so."""

    name, batch_rows, form = "diag", 0, Form.DIAGONAL

    @classmethod
    def of(cls, other: Covariances) -> Diagonal:
        return Diagonal(other.variances[..., None, :])

    @staticmethod
    def outer(vectors: Floats) -> Floats:
        return vectors[:, None] ** 2

    @property
    def variances(self) -> Floats:
        return self.values[..., 0, :]

    @property
    def matrices(self) -> Floats:
        return np.where(np.eye(self.values.shape[-1], dtype=bool), self.values, 0.0)

    def marginal(self, columns: Integers) -> Covariances:
        return Diagonal(self.values.take(columns, 2))

    def conditional(self, given: Integers, offsets: Floats, rest: Integers) -> tuple[Floats | float, Covariances]:
        return 0.0, self.marginal(rest)

    def distances(self, offsets: Floats) -> Floats:
        return (offsets**2 / self.variances).sum(axis=1)

    def colouring(self) -> Colouring:
        sds = np.sqrt(self.variances)
        return lambda rows, components, _: np.multiply(rows, sds.take(components, 0), out=rows)

    def saved(self) -> dict[str, Floats]:
        return {"variances": self.variances}

    def widened(self, set_aside: SetAside) -> Covariances:
        if set_aside.slopes.any():
            return super().widened(set_aside)
        values = set_aside.widen(self.values, linear=True)
        values[..., set_aside.columns] = set_aside.tolerances**2
        return Diagonal(values)


def from_matrices(matrices: Floats) -> Covariances:
    return Covariances(matrices) if matrices.shape[-1] > 1 else Diagonal(matrices)


def load_covariances(document: dict[str, Any], k: int, d: int) -> Covariances:
    if "variances" in document:
        variances = finite_array(document["variances"], "The variances").reshape(k, 1, d)
        if not (variances > 0).all():
            raise ValueError("a variance is not positive")
        return Diagonal(variances)
    matrices = finite_array(document["covariances"], "The covariances").reshape(k, d, d)
    _check_positive_definite(matrices)
    return from_matrices(matrices)


def parse_sds(sds: Any, k: int, d: int) -> Covariances:
    array = finite_array(sds, "The sds")
    if array.shape == (k,) and (k != d or d == 1):
        array = array[:, None]
    elif array.shape not in [(), (k, d), (k, 1), (1, d)] and (array.shape != (d,) or k == d):
        raise GaussmixError(f"The sds have shape {array.shape}. Give one row for each component: ({k}, {d}).")
    if not (array > 1e-150).all() or not (array < 1e150).all():
        raise GaussmixError(f"The sds must be positive (and from 1e-150 to 1e150), but they reach {array.min():g}.")
    return Diagonal(np.broadcast_to(array**2, (k, d))[:, None].copy())


def parse_covariances(covariances: Any, k: int, d: int) -> Covariances:
    array = finite_array(covariances, "The covariances")
    if array.ndim == 0 or (d == 1 and array.size in (1, k)):
        _check_positive_definite(array := array.reshape(-1, 1, 1))
        return Diagonal(np.broadcast_to(array, (k, 1, d)).copy())
    if array.shape not in [(d, d), (k, d, d)]:
        raise GaussmixError(
            f"The covariances have shape {array.shape}. Give ({k}, {d}, {d}), or ({d}, {d}) for all components; "
            "for diagonal ones, use sds."
        )
    _check_positive_definite(array := np.broadcast_to(array, (k, d, d)))
    if np.count_nonzero(array) > k * d:
        return Covariances(np.tril(array) + np.tril(array, -1).mT)
    return Diagonal(Covariances(array).variances[:, None].copy())


def _check_positive_definite(matrices: Floats) -> None:
    for j, matrix in enumerate(matrices):
        try:
            if not (matrix.diagonal() > 1e-300).all():
                raise np.linalg.LinAlgError
            if len(matrix) > 1:
                sds = np.sqrt(matrix.diagonal())
                if (np.abs(matrix - matrix.T) > 1e-6 * np.outer(sds, sds)).any():
                    raise GaussmixError(f"The covariance of component {j} is not symmetric. Check its entries.")
                np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise GaussmixError(
                f"The covariance of component {j} is not positive definite. Variances must be positive, "
                "and no column may be determined by the others; adding a little to the diagonal mends that."
            ) from None


def _multiply_by_component(matrices: Floats, rows: Floats, components: Integers) -> None:
    """Rows of component -1 stay as they are."""
    order = components.astype(np.min_scalar_type(-len(matrices))).argsort(kind="stable")  # a radix sort, if narrow
    bounds = np.bincount(components + 1, minlength=len(matrices) + 1).cumsum().tolist()
    grouped = rows.take(order, 0)
    piece = _SMALL_PRODUCT // matrices[0].size if rows.shape[1] <= 64 else len(rows)
    for matrix, start, stop in zip(matrices, bounds, bounds[1:], strict=False):
        for first in range(start, stop, piece):
            part = grouped[first : min(first + piece, stop)]
            part[:] = part @ matrix
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    grouped.take(places, 0, rows, "clip")
