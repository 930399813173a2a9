"""How low a mixture's density falls between its components."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..kernels.batch import Batch
from ..model.components import Components
from ..model.composition import Composition

_PARTNERS = 6  # of each component, to which a ridgeline is followed
_ALONG = np.linspace(0, 1, 17)
_DEEPEST = 1e4  # in log density; components that no ridgeline links are this far apart


class Relief(NamedTuple):
    """Log densities."""

    peaks: Floats  # (k), at the means
    passes: Floats  # (k, k), the lowest on the ridgeline between each two

    @classmethod
    def of(cls, components: Components, affinities: Floats) -> Relief:
        """Ridgelines are followed between the components with the greatest `affinities`, and from island to island."""
        density, means, covariances = Composition(components), components.law.means, components.law.covariances.matrices
        k, d = means.shape
        first, second = _pairs(means, affinities)
        points = np.vstack([means, _ridgelines(means, np.linalg.inv(covariances), first, second).reshape(-1, d)])
        peaks, heights = np.split(density.score(Batch(points), "log_density"), [k])
        passes = np.full((k, k), -np.inf)
        passes[first, second] = passes[second, first] = heights.reshape(-1, len(_ALONG)).min(axis=1)
        return cls(peaks, passes.clip(peaks.min() - _DEEPEST))


def evidence(depth: Floats, rows: Floats) -> Floats:
    """The log-likelihood that a normal peak in the plane loses if it is levelled off this far below its top."""
    return rows * np.maximum(depth - 2 + (2 + depth) * np.exp(-depth), 0)


def _pairs(means: Floats, affinities: Floats) -> tuple[Integers, Integers]:
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial.distance import cdist

    linked = minimum_spanning_tree(1 + cdist(means, means)).toarray() > 0
    np.put_along_axis(linked, np.argsort(-affinities, axis=1)[:, : _PARTNERS + 1], True, axis=1)
    first, second = np.triu(linked | linked.T, 1).nonzero()
    return first, second


def _ridgelines(means: Floats, precisions: Floats, first: Integers, second: Integers) -> Floats:
    """(pairs, points, d): the curve from mean to mean on which all the modes and passes of two normals lie."""
    offsets = means[second] - means[first]
    pulls = [(precisions[end] @ offsets[:, :, None])[:, :, 0] for end in (first, second)]
    # Paced by each end's own distance to the other, or a narrow component would hold all the points.
    near, far = (np.sqrt(np.abs(pull * offsets).sum(axis=1, keepdims=True)) + 1e-100 for pull in pulls)
    shares = _ALONG * near / (_ALONG * near + (1 - _ALONG) * far)
    steps = []
    for share in shares.T[:, :, None, None]:
        blend = (1 - share) * precisions[first] + share * precisions[second]
        steps.append(np.linalg.solve(blend, share * pulls[1][:, :, None])[:, :, 0])
    return means[first, None] + np.stack(steps, axis=1)
