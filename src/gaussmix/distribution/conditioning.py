"""Gaussian components given the values of some columns."""

import numpy as np

from ..checks import Floats, Integers
from .components import Components


def conditional(components: Components, given: Integers, values: Floats, rest: Integers, weights: Floats) -> Components:
    """The components on the columns `rest`, with their posterior `weights`."""
    _, means, covariances = components.marginal(rest)
    if not components.diagonal:
        # In a Cholesky factor with the given columns first, the last block is that of the conditional.
        m = len(given)
        roots = np.linalg.cholesky(components.marginal(np.concatenate([given, rest])).covariances)
        standard = np.linalg.solve(roots[:, :m, :m], (values - components.means[:, given])[:, :, None])
        means = means + (roots[:, m:, :m] @ standard)[:, :, 0]
        covariances = roots[:, m:, m:] @ roots[:, m:, m:].transpose(0, 2, 1)
    return Components(weights.copy(), means, covariances)
