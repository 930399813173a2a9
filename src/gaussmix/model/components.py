"""The parameters of the Gaussian components, in the compact form that all numerical code uses."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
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
