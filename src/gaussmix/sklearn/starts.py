"""The starts that scikit-learn's parameters describe."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from ..checks import Floats
from ..errors import GaussmixError
from ..kernels.batch import Batch
from .layouts import holds_matrices, inverse, shape_of, unpacked


def given_parts(weights: Any, means: Any, precisions: Any, layout: str, k: int, d: int) -> dict[str, Any]:
    """The arguments of `assembled` that the user has set. The messages open as scikit-learn's do."""
    parts: dict[str, Any] = {}
    if weights is not None:
        parts["weights"] = _checked_weights(checked_array(weights, "weights", (k,)))
    if means is not None:
        parts["means"] = checked_array(means, "means", (k, d)).astype(np.float64)
    if precisions is not None:
        precisions = checked_array(precisions, f"{layout} precision", shape_of(layout, k, d)).astype(np.float64)
        check_positive(precisions, layout)
        parts["covariances"] = unpacked(inverse(precisions, layout), layout, k, d)
    return parts


def drawn_seed(random: np.random.RandomState) -> int:
    return int(random.randint(2**31 - 1))


def drawn_start(theirs: Any, batch: Batch, ridge: float | None) -> dict[str, Any]:
    """Take one of scikit-learn's estimators to its start, so that the same `init_params` and seed lead to one fit."""
    rows = (batch.values if batch.weights is None else batch.values[batch.weights > 0]).astype(np.float64)
    missing = np.isnan(rows)
    rows[missing] = (np.nansum(rows, axis=0) / np.maximum((~missing).sum(axis=0), 1))[missing.nonzero()[1]]
    origin = np.zeros(rows.shape[1])
    if ridge is None:  # just enough for a part of one row to have a covariance, in any units
        rows -= (origin := rows[0].copy())  # or the rounding of raw moments could outweigh it
        variances = rows.var(axis=0)
        ridge = max(1e-6 * min(variances[variances > 0], default=1), 1e-12 * variances.max())
        if hasattr(theirs, "mean_prior"):
            theirs.mean_prior = theirs.mean_prior - origin
    start = theirs.set_params(reg_covar=ridge, max_iter=0).fit(rows)
    covariances = unpacked(start.covariances_, start.covariance_type, *start.means_.shape)
    return {
        "weights": start.weights_ / start.weights_.sum(),
        "means": origin + start.means_,
        "covariances": covariances,
    }


def checked_array(values: Any, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    array = check_array(values, dtype=[np.float64, np.float32], ensure_2d=False, allow_nd=True, input_name=name)
    if array.shape != shape:
        raise GaussmixError(f"The parameter '{name}' should have the shape of {shape}, but got {array.shape}.")
    return array


def _checked_weights(weights: NDArray[Any]) -> Floats:
    if weights.min() < 0 or weights.max() > 1:
        raise GaussmixError(
            "The parameter 'weights' should be in the range [0, 1], "
            f"but got max value {weights.max():.5f}, min value {weights.min():.5f}."
        )
    if abs(weights.sum() - 1) > (1e-6 if weights.itemsize == 4 else 1e-8):
        raise GaussmixError(
            f"The parameter 'weights' should be normalized, but got sum(weights) = {weights.sum():.5f}. "
            "Divide them by their sum."
        )
    return weights.astype(np.float64)


def check_positive(precisions: Floats, layout: str) -> None:
    if not holds_matrices(layout):
        if precisions.min() <= 0:
            raise GaussmixError(f"'{layout} precision' should be positive, but it reaches {precisions.min():g}.")
    elif not np.allclose(precisions, precisions.mT) or np.linalg.eigvalsh(precisions).min() <= 0:
        raise GaussmixError(f"'{layout} precision' should be symmetric, positive-definite. Check its entries.")
