"""The guard against spurious maxima.

A component with few rows for its parameters can earn likelihood by fitting their accidents. So candidates are
ranked as if each such covariance were shrunk toward the pooled one. The returned fit is never shrunk.
"""

import numpy as np

from ..checks import Floats
from ..distribution.components import Components
from .problem import Problem


def _pseudo_rows(problem: Problem, counts: Floats) -> Floats:
    """3d for a component with fewer rows than parameters, fading to none at twice as many."""
    own = problem.family.parameter_count(2, problem.d) - problem.family.parameter_count(1, problem.d)
    if own == 0 or problem.prior or (problem.bindings and problem.bindings.covariances.estimated == 0):
        return np.zeros_like(counts)
    return 3 * min(problem.d, own) * np.clip(2 - counts / (own + problem.d), 0, 1)


def shrunk(problem: Problem, components: Components) -> Components:
    weights, means, covariances = components
    shares = weights[: problem.k]
    borrowed = _pseudo_rows(problem, shares * problem.n)
    if not borrowed.any():
        return components
    pooled = np.tensordot(shares / shares.sum(), covariances, 1)
    pull = borrowed / (borrowed + shares * problem.n + 1e-100)
    return Components(weights, means, covariances + pull[:, None, None] * (pooled - covariances))


def penalty(problem: Problem, components: Components) -> float:
    """The log-likelihood that shrinking would cost, at the same posteriors."""
    wider = shrunk(problem, components)
    if wider is components:
        return 0.0
    if components.diagonal:
        ratios = components.variances / wider.variances
        divergences = (ratios - 1 - np.log(ratios)).sum(axis=1)
    else:
        scale = np.sqrt(wider.variances[:, :, None] * wider.variances[:, None])
        ratio = np.linalg.solve(wider.covariances / scale, components.covariances / scale)
        divergences = np.trace(ratio, axis1=1, axis2=2) - problem.d - np.linalg.slogdet(ratio)[1]
    return float(problem.n * components.weights[: problem.k] @ divergences / 2)
