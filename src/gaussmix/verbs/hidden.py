"""Noticing that a component lies nearly all beyond a limit of detection."""

import numpy as np

from ..checks import Floats
from ..intervals import measurable_range
from ..model.components import Components
from ..model.law.univariate import standard_cdf
from ..notes import Note

_LEAST_SEEN = 0.1  # of a component; with less, the far end of one tail must give both its mean and its sd


class Hidden(Note):
    """Names a component of which little was measured."""


def hidden_notes(intervals: Floats | None, components: Components) -> list[str]:
    if intervals is None or not np.equal(*intervals.T).any():
        return []
    below = standard_cdf((measurable_range(intervals) - components.law.means) / components.law.sds, None)
    return [
        Hidden(
            f"Component {j} lies nearly all beyond a limit, so the data say little about its mean and sd, or about "
            "a cut-off beside it. The bootstrap understates that doubt."
        )
        for j in np.flatnonzero(below[:, 1] - below[:, 0] < _LEAST_SEEN)
    ]
