"""Drawing rows in scikit-learn's order: one component after another."""

from itertools import pairwise

import numpy as np

from ..checks import Floats, Integers
from ..distribution.components import Components
from ..threads import each, thread_count

_FEW_CELLS = 4096  # take less time than seeding a faster generator than the user's
_BLOCK_CELLS = 1 << 16  # stays in the cache; each block has its own random stream


def draw_grouped(components: Components, n: int, generator: np.random.Generator) -> tuple[Floats, Integers]:
    weights, means, covariances = components
    k, d = means.shape
    if n * d > _FEW_CELLS:
        generator = _fast_generator(int(generator.integers(2**63)))
    sizes = generator.multinomial(n, weights / weights.sum())
    labels, step = np.arange(k).repeat(sizes), max(_BLOCK_CELLS // d, 256)
    roots = np.sqrt(components.variances) if components.diagonal else np.linalg.cholesky(covariances).mT
    if components.diagonal and n <= step:  # few rows do not repay a loop over the components
        return generator.standard_normal((n, d)) * roots.repeat(sizes, 0) + means.repeat(sizes, 0), labels

    rows, scale = np.empty((n, d)), np.multiply if components.diagonal else np.matmul
    blocks = [
        (j, rows[first : min(first + step, stop)])
        for j, (start, stop) in enumerate(pairwise([0, *sizes.cumsum().tolist()]))
        for first in range(start, stop, step)
    ]
    seeds = generator.integers(2**63, size=len(blocks)) if n > step else None

    def fill(i: int) -> None:
        j, block = blocks[i]
        stream = generator if seeds is None else _fast_generator(seeds[i])
        np.add(scale(stream.standard_normal(block.shape), roots[j]), means[j], out=block)

    each(fill, range(len(blocks)), 1 if seeds is None else thread_count(None))
    return rows, labels


def _fast_generator(seed: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed))
