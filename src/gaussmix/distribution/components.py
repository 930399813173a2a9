"""The parameters of the Gaussian components, in the compact form that all numerical code uses."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats, finite_array
from ..errors import GaussmixError
from ..kernels.records import Form


class Components(NamedTuple):
    weights: Floats  # (k); inside the loop, the noise's weight follows
    means: Floats  # (k, d)
    covariances: Floats  # (k, d, d), or (k, 1, d) for diagonal ones

    @property
    def diagonal(self) -> bool:
        return self.covariances.shape[-2] == 1

    @property
    def form(self) -> Form:
        if self.diagonal:
            return Form.DIAGONAL
        return Form.TIED if len(self.means) > 2 and (self.covariances == self.covariances[0]).all() else Form.FULL

    @property
    def variances(self) -> Floats:
        return self.covariances[..., 0, :] if self.diagonal else self.covariances.diagonal(axis1=-2, axis2=-1)

    @property
    def log_volumes(self) -> Floats:
        """Half of each log determinant."""
        return (np.log(self.variances).sum(axis=1) if self.diagonal else np.linalg.slogdet(self.covariances)[1]) / 2

    @property
    def matrices(self) -> Floats:
        return self.covariances * np.eye(self.means.shape[-1]) if self.diagonal else self.covariances

    def stored_as(self, form: Form) -> "Components":
        covariances = self.variances[:, None] if form == Form.DIAGONAL else self.matrices
        return Components(self.weights, self.means, covariances)

    def marginal(self, columns: NDArray[np.int64]) -> "Components":
        covariances = self.covariances.take(columns, 2) if self.diagonal else self.block(columns, columns)
        return Components(self.weights, self.means[:, columns], covariances)

    def block(self, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> Floats:
        """Of each full covariance, gathered in one pass."""
        k, d = self.means.shape
        return self.covariances.reshape(k, d * d).take(rows[:, None] * d + columns, 1)

    def take(self, order: Any) -> "Components":
        """These components, in this order. A noise weight stays last."""
        with_noise = [*order, len(self.means)] if len(self.weights) > len(self.means) else order
        return Components(self.weights.take(with_noise), self.means.take(order, 0), self.covariances.take(order, 0))


def parse_means(means: Any) -> Floats:
    array = finite_array(means, "The means")
    if array.ndim > 2 or array.size == 0:
        raise GaussmixError(f"The means have shape {array.shape}. Give one row for each component.")
    return array.reshape(-1, 1) if array.ndim < 2 else array


def parse_weights(weights: Any, k: int, mass: float) -> Floats:
    if weights is None:
        return np.full(k, mass / k)
    array = np.atleast_1d(finite_array(weights, "The weights"))
    if array.shape != (k,):
        raise GaussmixError(
            f"The weights have shape {array.shape}, but the means are of {k} components. Give one weight and "
            "one row of means for each."
        )
    if array.min() < 0 or not abs(array.sum() - mass) <= 1e-4:
        raise GaussmixError(
            f"The weights must be at least 0 and add up to {mass:g}, but the least is {array.min():g} and the "
            f"sum is {array.sum():g}. Divide them by their sum."
        )
    return array if abs(array.sum() - mass) < 1e-12 else array * (mass / array.sum())


def parse_sds(sds: Any, k: int, d: int) -> Floats:
    array = finite_array(sds, "The sds")
    if array.shape == (k,) and (k != d or d == 1):
        array = array[:, None]
    elif array.shape not in [(), (k, d), (k, 1), (1, d)] and (array.shape != (d,) or k == d):
        raise GaussmixError(f"The sds have shape {array.shape}. Give one row for each component: ({k}, {d}).")
    if not (array > 1e-150).all() or not (array < 1e150).all():
        raise GaussmixError(f"The sds must be positive (and from 1e-150 to 1e150), but they reach {array.min():g}.")
    return np.broadcast_to(array**2, (k, d))[:, None].copy()


def parse_covariances(covariances: Any, k: int, d: int) -> Floats:
    array = finite_array(covariances, "The covariances")
    if array.ndim == 0 or (d == 1 and array.size in (1, k)):
        array = np.broadcast_to(array.reshape(-1, 1, 1), (k, 1, d))
    elif array.shape in [(d, d), (k, d, d)]:
        array = np.broadcast_to(array, (k, d, d))
    else:
        raise GaussmixError(
            f"The covariances have shape {array.shape}. Give ({k}, {d}, {d}), or ({d}, {d}) for all components; "
            "for diagonal ones, use sds."
        )
    check_positive_definite(array)
    if array.shape[1] > 1 and np.count_nonzero(array) > k * d:
        return np.tril(array) + np.tril(array, -1).transpose(0, 2, 1)
    return Components(np.ones(k), np.zeros((k, d)), array).variances[:, None].copy()


def check_positive_definite(covariances: Floats) -> None:
    for j, covariance in enumerate(covariances):
        variances = covariance[0] if len(covariance) == 1 else covariance.diagonal()
        try:
            if not (variances > 1e-300).all():
                raise np.linalg.LinAlgError
            if len(covariance) > 1:
                scale = np.outer(np.sqrt(variances), np.sqrt(variances))
                if (np.abs(covariance - covariance.T) > 1e-6 * scale).any():
                    raise GaussmixError(f"The covariance of component {j} is not symmetric. Check its entries.")
                np.linalg.cholesky(covariance)
        except np.linalg.LinAlgError:
            raise GaussmixError(
                f"The covariance of component {j} is not positive definite. Variances must be positive, "
                "and no column may be determined by the others; adding a little to the diagonal mends that."
            ) from None
