"""How far several trees agree, and how clear each number of groups is."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from ..checks import Floats, Integers
from .tree import Joined, Tree

_FINE = 12  # groups, beyond which a level gets no more say for being finer
_PAIRS = 60_000  # of rows, on which partitions are compared


def agreements(trees: Sequence[Tree], labels: Sequence[Integers], weights: Floats, seed: int) -> Floats:
    """(levels, trees): each tree's mean adjusted Rand index with all of them, at 1 group, 2 groups and so on.

    `labels` are the rows' components. A tree that has too few for a level is taken whole.
    """
    count, top = min(_PAIRS, len(weights) ** 2), max(tree.k for tree in trees)
    left, right = np.random.default_rng(seed).choice(len(weights), (2, count), p=weights / weights.sum())
    partings = [tree.partings().clip(max=top)[own[left], own[right]] for tree, own in zip(trees, labels, strict=True)]
    both = np.empty((top, len(trees), len(trees)))  # the share of the pairs that two trees keep together
    for i, j in combinations_with_replacement(range(len(trees)), 2):
        parted = np.bincount(np.minimum(partings[i], partings[j]), minlength=top + 1)
        both[:, i, j] = both[:, j, i] = parted[:0:-1].cumsum()[::-1] / count
    own = both.diagonal(axis1=1, axis2=2)
    chance, most = own[:, None] * own[:, :, None], (own[:, None] + own[:, :, None]) / 2
    return np.divide(both - chance, most - chance, out=np.ones_like(both), where=most > chance).mean(axis=2)


def clarities(joined: Sequence[Joined], agreement: Floats, nested: bool) -> Floats:
    """For each level, from 0 to 1: how much plainer its last split is than the next, and how far the trees agree.

    Where groups are `nested` at many scales, the top splits are plain without saying much, so finer ones get more say.
    """
    separations = np.zeros((len(joined), len(agreement)))
    for row, (tree, _) in zip(separations, joined, strict=True):
        row[: tree.k - 1] = tree.separations[::-1]
    gaps = np.abs(np.diff(np.median(separations, axis=0)))
    gaps = 1 - (1 - gaps) ** np.log2(np.minimum(np.arange(len(gaps)) + 2, _FINE)) if nested else gaps
    return np.append(np.median([oneness for _, oneness in joined]), gaps * agreement[1:].max(axis=1).clip(0))
