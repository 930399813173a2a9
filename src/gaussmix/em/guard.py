"""The guard against spurious maxima.

A component with few rows for its parameters can earn likelihood by fitting their accidents. So where rows are
scarce, candidates are ranked as if their covariances were shrunk toward the pooled one. The fit that is
returned is never shrunk.
"""

import numpy as np

from ..checks import Floats
from ..distribution.components import Components
from .problem import Outcome, Problem


def _block(problem: Problem) -> int:
    """How many columns a component's own covariance parameters span at once; 0 if it has none."""
    fixed = problem.bindings and problem.bindings.covariances.estimated == 0
    if problem.k == 1 or "V" not in problem.family.code or problem.prior or fixed:
        return 0
    # Shared axes can turn to where one small component has no width, if it has a shape of its own.
    return problem.d if problem.family.code in ("EVE", "VVE") or problem.family.letters[2] == "V" else 1


def _scarcity(problem: Problem) -> float:
    """1 with fewer rows than parameters, fading to 0 at twice as many. It is the same for every candidate."""
    return min(max(2 - problem.n / max(problem.parameter_count, 1), 0.0), 1.0)


def _thinness(problem: Problem, counts: Floats) -> Floats:
    """1 for a component too small for a covariance of full rank, fading to 0 at twice that size."""
    return np.clip(2 - counts / (_block(problem) + 1), 0, 1)


def borrowed_rows(problem: Problem) -> float:
    """The rows by which a search should shrink its starts' first steps."""
    return 3.0 * _block(problem) if problem.d > 1 and problem.n < 3 * problem.parameter_count else 0.0


def shrunk(problem: Problem, components: Components, which: Floats | None = None) -> Components:
    """With the thin components' covariances shrunk, or those of `which` (from 0 to 1 for each)."""
    weights, means, covariances = components
    counts = weights[: problem.k] * problem.n
    borrowed = 3 * _block(problem) * (_thinness(problem, counts) if which is None else which)
    pooled = (counts / counts.sum() @ covariances.reshape(problem.k, -1)).reshape(covariances.shape[1:])
    pull = borrowed / (borrowed + counts + 1e-100)
    return Components(weights, means, covariances + pull[:, None, None] * (pooled - covariances))


def rows_for_own_spread(problem: Problem) -> float:
    """The rows below which a component cannot support what it estimates alone."""
    return problem.d + 0.5 if _block(problem) and problem.family.code in ("VVV", "EVV") else 0.5 + bool(_block(problem))


def collapsed(problem: Problem, outcome: Outcome) -> bool:
    smallest = min(outcome.components.weights[: problem.k].tolist()) * problem.n
    return problem.k > 1 and (smallest < rows_for_own_spread(problem) or max(outcome.floored.tolist()) >= 0)


def penalty(problem: Problem, components: Components, across_models: bool = False) -> float:
    """The log-likelihood that shrinking would cost at the same posteriors, and a price on thin components.

    Across models only thin components pay, since the criterion charges for the others' parameters.
    """
    block, counts = _block(problem), components.weights[: problem.k] * problem.n
    scarcity = 0.0 if across_models else _scarcity(problem)
    if block == 0 or (scarcity == 0 and min(counts.tolist()) >= 2 * (block + 1)):
        return 0.0
    wider = shrunk(problem, components, np.ones(problem.k))
    if components.diagonal:
        ratios = components.variances / wider.variances
        divergences = (ratios - 1 - np.log(components.variances) + np.log(wider.variances)).sum(axis=1)
    else:
        scale = np.sqrt(wider.variances[:, :, None]) * np.sqrt(wider.variances[:, None])
        ratio = np.linalg.solve(wider.covariances / scale, components.covariances / scale)
        divergences = np.trace(ratio, axis1=1, axis2=2) - problem.d + 2 * (wider.log_volumes - components.log_volumes)
    thinness = _thinness(problem, counts)
    # Without the price, a wasted component would cost nothing, and only a true outlier should get one.
    price = 3 * problem.parameter_count / problem.k * thinness.sum()
    return float(np.maximum(scarcity, thinness) * counts @ divergences / 2 + price)
