"""The densest region that holds a given share of a mixture."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats

if TYPE_CHECKING:
    from .mixture import Mixture

_OUTSIDE = 1000  # typical rows that fall outside, so that the edge's tail share is right to about 3%
_MOST_CELLS = 20_000_000


def edges(mixture: "Mixture", rows: NDArray[Any], coverage: float) -> Floats:
    """For each row, the log density at the region's edge in the row's observed columns, from a fixed sample."""
    tail, missing = 1 - coverage, np.isnan(rows)
    patterns, of_row = np.unique(missing, axis=0, return_inverse=True) if missing.any() else (missing[:1], 0)
    count = int(min(max(_OUTSIDE / tail, 20_000), _MOST_CELLS // mixture.d))
    if mixture.d == 1:
        typical = mixture.ppf((np.arange(count) + 0.5) / count)[:, None]
    else:
        typical = mixture.sample(count, seed=0)[0]

    def edge(gaps: NDArray[np.bool_]) -> float:
        if gaps.all():
            return -np.inf
        observed = np.where(gaps, np.nan, typical[: count // 5]) if gaps.any() else typical
        return float(np.quantile(mixture.logpdf(observed), tail))

    return np.array([edge(gaps) for gaps in patterns])[of_row]
