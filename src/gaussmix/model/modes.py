"""Whether components plainly stand on one hill of the density."""

import numpy as np

from ..kernels.batch import Batch
from .columns.columns import Columns
from .components import Components
from .scoring import Scorer

_ALONG = np.linspace(0, 1, 9)[:, None, None]
_MOST_COMPONENTS = 200  # whose nearest neighbours are looked at


def share_a_mode(components: Components) -> bool:
    """Whether the density never dips on the straight line from some component's mean to its nearest neighbour's."""
    means = components.law.means
    scaled = means / np.sqrt(components.mixing.weights @ components.law.sds**2)
    distances = np.array([((scaled - row) ** 2).sum(axis=1) for row in scaled[:_MOST_COMPONENTS]])
    np.fill_diagonal(distances, np.inf)
    lines = (1 - _ALONG) * means[:_MOST_COMPONENTS] + _ALONG * means[distances.argmin(axis=1)]
    heights = Scorer(components, Columns()).score(Batch(lines.reshape(-1, means.shape[1])), "log_density")
    heights = heights.reshape(len(_ALONG), -1)
    rims = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    return bool((heights >= rims - 1e-9).all(axis=0).any())
