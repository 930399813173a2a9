"""Telling that an optimum needs no further search.

A poor optimum has a component that it could nearly do without, or one whose rows are not normal. Where every
component's rows pass for normal, and each earns far more than chance or a freer shape could, the optimum is evident.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..distribution.components import Components
from ..distribution.scoring import Scorer
from ..kernels.batch import Batch
from .moves import Moves
from .sample import Sample, leading_axes

_SAFETY = 3.0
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


def is_evident(moves: Moves, sample: Sample, parameters: int, lead: float, doubt: float) -> bool:
    """`lead` is the log-likelihood by which the mixture beats the next best that is known."""
    components = moves.components
    weights = np.ones(sample.count) if sample.batch.weights is None else sample.batch.weights
    accidents = parameters / moves.k  # about what a spare component earns on normal rows, twice over
    if lead < _SAFETY * doubt * accidents:
        return False
    members = _members(components, sample.filled)
    for first, second, loss in moves.merges:
        if sample.n * loss >= lead:
            break
        lead = min(lead, sample.n * loss + _confusion(members[first], members[second], weights))
    allowed = lead / (_SAFETY * doubt) - accidents
    return allowed > 0 and all(
        _misfit(sample.filled[rows], shares * weights[rows], covariance, sample.scale) < allowed
        for (rows, shares), covariance in zip(members, components.covariances, strict=True)
    )


def _members(components: Components, rows: Floats) -> list[_Members]:
    k = len(components.means)
    scorer, step, parts = Scorer(components, threads=1), max(_BATCH_CELLS // k, 1), []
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
    """What a free shape would gain on one component's rows, in one direction. Infinite unless they look normal."""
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
    return float(of_width + of_shape) if of_shape < _CHANCE + _CHANCE_PER_COLUMN * d else math.inf


def _gain_of_histograms(white: Floats, weights: Floats) -> float:
    """The most that a histogram gains over the normal curve, along the widest, most skewed, flattest or sharpest axis."""
    heavy = white * (np.einsum("ij,ij->j", white, white) * weights)
    skew = heavy.sum(axis=1)
    by_kurtosis = np.linalg.eigh(heavy @ white.T)[1].T[[0, -1]]
    projections = np.vstack([white[-1], np.vstack([skew / (np.linalg.norm(skew) or 1), by_kurtosis]) @ white])
    bins = (projections / _BIN + _BINS / 2).clip(0, _BINS - 1).astype(np.int64)
    observed = np.array([np.bincount(row, weights, _BINS) for row in bins]) + 1e-300
    return float((observed * np.log(observed / (weights.sum() * _NORMAL_SHARES))).sum(axis=1).max())
