"""Telling that an optimum needs no further search.

A poor optimum has a component that it could nearly do without, or one whose rows are not normal. Where every
component's rows pass for normal, and each earns far more than chance or a freer shape could, the optimum is evident.
"""

import math
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..distribution.scoring import Scorer
from ..kernels.batch import Batch
from .moves import Moves
from .sample import Sample, leading_axes

_SAFETY = 3.0
_ACCIDENTS = 3.0  # what a spare component can earn on normal rows, for each of its parameters
_UNSEEN = 50.0  # rows that are not normal along one direction can hide this many times more in the others
_CHANCE, _CHANCE_PER_COLUMN = 18.0, 0.7  # normal rows seldom gain more along any direction that is tried
_ROWS_PER_COLUMN = 4  # in a component, below which its shape cannot be judged
_LEAST_SHARE = 1e-3  # of a row, below which it is not counted in a component
_BATCH_CELLS = 1 << 20
_MOST_COLUMNS, _LEADING_AXES = 32, 4  # wider diagonal components are examined along a few axes
_BIN, _BINS = 0.5, 32  # in sds
_HALF = -np.diff([math.erfc(i * _BIN / math.sqrt(2)) / 2 for i in range(_BINS // 2)] + [0.0])
_NORMAL_SHARES = np.concatenate([_HALF[::-1], _HALF])


class _Members(NamedTuple):
    rows: Integers
    shares: Floats  # their posteriors


class Evidence:
    """What the rows of a sample say of one mixture. All amounts are total log-likelihoods."""

    def __init__(self, moves: Moves, sample: Sample, parameters: int) -> None:
        self._moves, self._sample = moves, sample
        self._accidents = _ACCIDENTS * sample.copies * parameters / moves.k
        self._weights = sample.batch.frequencies

    def suffices(self, lead: float, confirmed: bool) -> bool:
        """`lead` is over the next best optimum that is known; `confirmed`, that other runs have failed to beat this."""
        if lead <= self._accidents or self._least_earned <= self._accidents:
            return False
        return min(lead, self._least_earned) - self._accidents > self._worst_misfit * _SAFETY ** (1 if confirmed else 2)

    @cached_property
    def _members(self) -> list[_Members]:
        return _find_members(self._moves.scorer, self._moves.k, self._sample.filled)

    @cached_property
    def _least_earned(self) -> float:
        """What the cheapest merger of two components would lose."""
        least = math.inf
        for first, second, loss in self._moves.merges:
            if self._sample.n * loss >= least:
                break
            confusion = _confusion(self._members[first], self._members[second], self._weights)
            least = min(least, self._sample.n * loss + confusion)
        return least

    @cached_property
    def _worst_misfit(self) -> float:
        """The most that a freer shape might gain on one component's rows."""
        worst, values, scale = 0.0, self._sample.filled, self._moves.sample.scale
        for (rows, shares), covariance in zip(self._members, self._moves.components.covariances, strict=True):
            worst = max(worst, _misfit(values[rows], shares * self._weights[rows], covariance, scale))
            if worst > self._least_earned:
                break
        return worst


def _find_members(scorer: Scorer, k: int, rows: Floats) -> list[_Members]:
    step, parts = max(_BATCH_CELLS // k, 1), []
    for start in range(0, len(rows), step):
        posteriors = scorer.score(Batch(rows[start : start + step]), "posteriors").T
        owners, found = np.nonzero(posteriors > _LEAST_SHARE)
        parts.append((owners, start + found, posteriors[owners, found]))
    owners, found, shares = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(owners, kind="stable")
    ends = np.searchsorted(owners[order], range(k + 1))
    return [_Members(found[order[start:stop]], shares[order[start:stop]]) for start, stop in pairwise(ends)]


def _confusion(first: _Members, second: _Members, weights: Floats) -> float:
    """The entropy of the choice between two components: what merging them loses beyond the classified rows' loss."""
    rows, i, j = np.intersect1d(first.rows, second.rows, assume_unique=True, return_indices=True)
    a, b = first.shares[i], second.shares[j]
    return float(weights[rows] @ (a * np.log1p(b / a) + b * np.log1p(a / b)))


def _misfit(rows: Floats, weights: Floats, covariance: Floats, scale: Floats) -> float:
    """What a free shape might gain on one component's rows; infinite if they are too few to tell."""
    count, d, diagonal = weights.sum(), rows.shape[1], len(covariance) == 1
    wide = diagonal and d > _MOST_COLUMNS
    if min(count, len(rows)) < _ROWS_PER_COLUMN * ((_LEADING_AXES if wide else d) + 2):
        return math.inf
    offsets = (rows - weights @ rows / count) / (np.sqrt(covariance) if diagonal else scale)
    if wide:
        offsets, d = offsets @ leading_axes(offsets, _LEADING_AXES), _LEADING_AXES
    spectrum, axes = np.linalg.eigh((offsets.T * weights) @ offsets / count)
    if not spectrum[0] > 1e-12 * spectrum[-1]:
        return math.inf
    whitener = axes / np.sqrt(spectrum)
    modelled = np.eye(d) if diagonal else covariance / np.outer(scale, scale)
    ratios = 1 / np.linalg.eigvalsh(whitener.T @ modelled @ whitener)
    of_width = count * (ratios - 1 - np.log(ratios)).max() / 2
    of_shape = _gain_of_histograms(whitener.T @ offsets.T, weights)
    # A second normal recovers only a part of what a free width would.
    return float(of_width / _SAFETY + of_shape + _UNSEEN * max(of_shape - _CHANCE - _CHANCE_PER_COLUMN * d, 0))


def _gain_of_histograms(white: Floats, weights: Floats) -> float:
    """The most that a histogram gains over the normal curve, along the axes of extreme width, skew and kurtosis."""
    heavy = white * (np.einsum("ij,ij->j", white, white) * weights)
    skew = heavy.sum(axis=1)
    by_kurtosis = np.linalg.eigh(heavy @ white.T)[1].T[[0, -1]]
    projections = np.vstack([white[-1], np.vstack([skew / (np.linalg.norm(skew) or 1), by_kurtosis]) @ white])
    bins = (projections / _BIN + _BINS / 2).clip(0, _BINS - 1).astype(np.int64)
    observed = np.array([np.bincount(row, weights, _BINS) for row in bins]) + 1e-300
    return float((observed * np.log(observed / (weights.sum() * _NORMAL_SHARES))).sum(axis=1).max())
