"""Gaussian components given the values of some columns."""

import numpy as np

from ..checks import Floats, Integers
from .components import Components


def conditional(components: Components, given: Integers, values: Floats, rest: Integers, weights: Floats) -> Components:
    """The components on the columns `rest`, with their posterior `weights`."""
    _, means, covariances = components.marginal(rest)
    if not components.diagonal:
        roots = np.linalg.cholesky(components.block(given, given))
        offsets = (values - components.means[:, given])[:, :, None]
        whitened = np.linalg.solve(roots, np.concatenate([offsets, components.block(given, rest)], axis=2))
        standard, loadings = whitened[:, :, :1], whitened[:, :, 1:]
        means += (loadings.mT @ standard)[:, :, 0]
        covariances -= loadings.mT @ loadings
    return Components(weights.copy(), means, covariances)
