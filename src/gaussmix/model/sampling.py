"""Drawing rows from a mixture."""

import numpy as np

from ..checks import Floats, Integers
from ..threads import each
from .components import Components
from .noise import Noise

_BLOCK_CELLS = 1 << 16  # stays in the cache; each block has its own random stream
_SMALL_PRODUCT = 1 << 18  # multiply-adds; for more, BLAS starts threads that fight ours
_SLOTS = 1 << 14


def fast_generator(seed: int | list[int] | None) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed))


def draw(
    components: Components,
    noise: Noise | None,
    n: int,
    generator: np.random.Generator,
    threads: int = 1,
    given: Integers | None = None,
) -> tuple[Floats, Integers]:
    """Rows, and the component of each (-1 for noise), which is drawn independently unless it is `given`."""
    k, d = components.means.shape
    roots = np.sqrt(components.variances) if components.diagonal else np.linalg.cholesky(components.covariances).mT
    rows, labels = np.empty((n, d)), np.empty(n, np.int64) if given is None else given
    wheel = _Wheel(np.concatenate([[noise.weight if noise else 0], components.weights]), n) if given is None else None
    # A row also needs about three cells of scratch. Each matrix product needs enough rows to repay its call.
    step = max(_BLOCK_CELLS // (d + 3), 1 if components.diagonal else 128 * k)
    streams = [generator] if n <= step else generator.spawn(-(-n // step))

    def fill(i: int) -> None:
        stream, block, classes = streams[i], rows[i * step : (i + 1) * step], labels[i * step : (i + 1) * step]
        if wheel:
            np.subtract(wheel.spin(len(block), stream), 1, out=classes)
        stream.standard_normal(out=block)
        if components.diagonal:
            block *= roots.take(classes, 0)
        else:
            _multiply_by_class(block, roots, classes)
        block += components.means.take(classes, 0)
        if noise:
            block[classes < 0] = noise.sample(int(np.count_nonzero(classes < 0)), stream)

    each(fill, range(len(streams)), threads)
    return rows, labels


class _Wheel:
    """Draws classes in proportion to their shares. Most slots lie within one class, and so need no search."""

    def __init__(self, shares: Floats, draws: int) -> None:
        totals, slots = shares.cumsum(), min(draws // 8 + 1, _SLOTS)
        self._ends = totals / totals[-1] * slots
        starts = np.arange(slots)
        first = self._ends.searchsorted(starts, "right")
        self._classes = np.where(self._ends[first] >= starts + 1, first, -1)

    def spin(self, count: int, generator: np.random.Generator) -> Integers:
        places = generator.random(count) * len(self._classes)
        classes = self._classes.take(places.astype(np.int64))
        (divided,) = (classes < 0).nonzero()
        classes[divided] = self._ends.searchsorted(places[divided], "right")
        return classes


def _multiply_by_class(rows: Floats, matrices: Floats, classes: Integers) -> None:
    """In place. Rows of class -1 stay as they are."""
    order = classes.astype(np.min_scalar_type(-len(matrices))).argsort(kind="stable")  # a radix sort, if narrow
    bounds = np.bincount(classes + 1, minlength=len(matrices) + 1).cumsum().tolist()
    grouped = rows.take(order, 0)
    piece = _SMALL_PRODUCT // matrices[0].size if rows.shape[1] <= 64 else len(rows)
    for matrix, start, stop in zip(matrices, bounds, bounds[1:], strict=False):
        for first in range(start, stop, piece):
            part = grouped[first : min(first + piece, stop)]
            part[:] = part @ matrix
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    grouped.take(places, 0, rows, "clip")
