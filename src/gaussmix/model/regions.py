"""The densest region that holds a given share of a mixture."""

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from ..kernels.batch import Batch
from ..threads import thread_count
from .components import fast_generator
from .composition import Composition

KnownEdges = dict[tuple[float, bytes], float]  # by coverage and pattern of gaps

_OUTSIDE = 1000  # typical rows that fall outside, so that the edge's tail share is right to about 3%
_MOST_CELLS = 20_000_000


def outside(mixture: Composition, batch: Batch, coverage: float, known: KnownEdges) -> NDArray[np.bool_]:
    """Whether each row's density is below that at the region's edge in its observed columns. Adds to `known`."""
    scores, tail, missing = mixture.score(batch, "log_density"), 1 - coverage, np.isnan(batch.values)
    patterns, of_row = np.unique(missing, axis=0, return_inverse=True) if missing.any() else (missing[:1], 0)
    if new := [gaps for gaps in patterns if (coverage, gaps.tobytes()) not in known]:
        typical = _typical_rows(mixture, int(min(max(_OUTSIDE / tail, 20_000), _MOST_CELLS // mixture.d)))
        for gaps in new:
            observed = np.where(gaps, np.nan, typical[: len(typical) // 5]) if gaps.any() else typical
            edge = -np.inf if gaps.all() else float(np.quantile(mixture.score(Batch(observed), "log_density"), tail))
            known[coverage, gaps.tobytes()] = edge
    return scores < np.array([known[coverage, gaps.tobytes()] for gaps in patterns])[of_row]


def _typical_rows(mixture: Composition, count: int) -> Floats:
    if mixture.d == 1:
        return mixture.univariate("outliers").ppf((np.arange(count) + 0.5) / count)[:, None]
    return mixture.sample(count, fast_generator(0), thread_count(None))[0]
