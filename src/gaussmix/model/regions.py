"""The densest region that holds a given share of a mixture."""

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from ..kernels.batch import Batch
from ..threads import thread_count
from .components import fast_generator
from .composition import Composition
from .measuring import measured

KnownEdges = dict[tuple[float, bytes], float]  # by coverage and pattern of gaps

_OUTSIDE = 1000  # typical rows that fall outside, so that the edge's tail share is right to about 3%
_MOST_CELLS = 20_000_000
_CLEAR = 4  # standard errors, at which a row's own trials end
_CELLS_TOGETHER = 1 << 20


def outside(mixture: Composition, batch: Batch, coverage: float, known: KnownEdges) -> NDArray[np.bool_]:
    """Whether each row's density is below that at the region's edge in its observed columns. Adds to `known`."""
    if transform := mixture.columns.transform:  # in the user's units, no value would be too close to 0
        batch.refuse_infinities(mixture.columns.names)
        excluded = transform.excludes(batch).any(axis=1)
        inside = batch._replace(values=np.where(excluded[:, None], np.nan, batch.values))
        return excluded | outside(mixture.untransformed, transform.applied(inside), coverage, known)
    scores, tail, missing = mixture.score(batch, "log_density"), 1 - coverage, np.isnan(batch.values)
    if batch.errors is not None:
        return _outside_own(mixture, batch, scores, tail)
    patterns, of_row = np.unique(missing, axis=0, return_inverse=True) if missing.any() else (missing[:1], 0)
    if new := [gaps for gaps in patterns if (coverage, gaps.tobytes()) not in known]:
        typical = _typical_rows(mixture, int(min(max(_OUTSIDE / tail, 20_000), _MOST_CELLS // mixture.d)))
        for gaps in new:
            observed = np.where(gaps, np.nan, typical[: len(typical) // 5]) if gaps.any() else typical
            edge = -np.inf if gaps.all() else float(np.quantile(mixture.score(Batch(observed), "log_density"), tail))
            known[coverage, gaps.tobytes()] = edge
    return scores < np.array([known[coverage, gaps.tobytes()] for gaps in patterns])[of_row]


def _outside_own(mixture: Composition, batch: Batch, scores: Floats, tail: float) -> NDArray[np.bool_]:
    """Errors give each row a region of its own. Rows like it are drawn until its side of the edge is clear."""
    assert batch.errors is not None
    whole, generator, result = mixture.whole, fast_generator(0), np.zeros(len(scores), bool)
    pending, trials = np.flatnonzero(~np.isnan(batch.values).all(axis=1)), 16
    most = min(_OUTSIDE / tail / 5, _MOST_CELLS / batch.errors[0].size / 10)
    while len(pending):
        shares, step = [], max(_CELLS_TOGETHER // (trials * batch.errors[0].size), 1)
        for rows in np.split(pending, range(step, len(pending), step)):
            like = batch.take(rows.repeat(trials))
            drawn = measured(whole.components, len(like.values), generator, like.errors, None)[0]
            theirs = mixture.score(like._replace(values=np.where(np.isnan(like.values), np.nan, drawn)), "log_density")
            shares.append((theirs.reshape(-1, trials) <= scores[rows, None]).mean(axis=1))
        result[pending] = (lower := np.concatenate(shares)) < tail
        unclear = np.abs(np.sqrt(lower) - np.sqrt(tail)) * 2 * np.sqrt(trials) < _CLEAR
        pending, trials = pending[unclear & (trials < most)], trials * 4
    return result


def _typical_rows(mixture: Composition, count: int) -> Floats:
    if mixture.d == 1:
        return mixture.univariate("outliers").ppf((np.arange(count) + 0.5) / count)[:, None]
    return mixture.sample(count, fast_generator(0), thread_count(None))[0]
