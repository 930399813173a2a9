"""Parameters as users write them -> checked arrays."""

from typing import Any

import numpy as np

from ..checks import Floats, finite_array
from ..errors import GaussmixError
from .components import Components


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
