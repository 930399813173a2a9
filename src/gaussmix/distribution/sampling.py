"""Drawing rows from a mixture."""

import numpy as np

from ..checks import Floats, Integers
from ..threads import each
from .components import Components
from .noise import Noise

_BLOCK_CELLS = 1 << 17  # stays in the cache; each block has its own random stream


def draw(
    components: Components, noise: Noise | None, n: int, generator: np.random.Generator, threads: int = 1
) -> tuple[Floats, Integers]:
    """Rows in random order, and the component of each (-1 for noise)."""
    k, d = components.means.shape
    shares = np.array([*components.weights.tolist(), noise.weight if noise else 0.0])
    roots = np.sqrt(components.variances) if components.diagonal else np.linalg.cholesky(components.covariances)
    rows, labels = np.empty((n, d)), np.empty(n, np.int64)
    step = max(_BLOCK_CELLS // (d + 2), 64 * k)
    streams = [generator] if n <= step else generator.spawn(-(-n // step))

    def fill(block: int) -> None:
        stream, start = streams[block], block * step
        count = min(step, n - start)
        sizes = stream.multinomial(count, shares / shares.sum())
        grouped, first = stream.standard_normal((count, d)), 0
        for j, size in enumerate(sizes.tolist()):
            part = grouped[first : first + size]
            first += size
            if j < k:
                np.add(
                    part * roots[j] if components.diagonal else part @ roots[j].T,
                    components.means[j],
                    out=part,
                )
            elif noise:
                part[:] = noise.sample(size, stream)
        order = stream.permutation(count)
        grouped.take(order, axis=0, out=rows[start : start + count], mode="clip")
        np.array([*range(k), -1]).repeat(sizes).take(order, out=labels[start : start + count], mode="clip")

    each(fill, range(len(streams)), threads)
    return rows, labels
