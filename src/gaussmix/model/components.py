"""The parameters that EM estimates, on the modelled columns."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..threads import each
from .law.normal import Normal
from .mixing.weights import Mixing
from .structure.storage import Covariances

Draws = tuple[Floats, Integers]  # rows, and the component of each; -1 for noise
_BLOCK_CELLS = 1 << 16  # stays in the cache; each block has its own random stream


class Components(NamedTuple):
    mixing: Mixing
    law: Normal

    @classmethod
    def of(cls, weights: Floats, means: Floats, covariances: Covariances) -> Components:
        return cls(Mixing(weights), Normal(means, covariances))

    @property
    def values(self) -> Floats:
        """As `Parameters.values`."""
        return np.concatenate([self.mixing.proportions, *self.law.arrays], axis=None)

    def arrays(self, storage: type[Covariances] | None = None) -> tuple[Floats, Floats, Floats]:
        """The weights, the means and the stored covariances. Only a new storage is a copy."""
        means, covariances = self.law.means, self.law.covariances
        return self.mixing.proportions, means, (storage.of(covariances) if storage else covariances).values

    def take(self, order: Any) -> Components:
        order = np.asarray(order)
        return Components(self.mixing.take(order), self.law.take(order))

    def sample(self, n: int, generator: np.random.Generator, threads: int = 1, given: Integers | None = None) -> Draws:
        """Each row's component is drawn independently, unless it is `given`."""
        (k, d), box, fill = self.law.means.shape, self.mixing.box, self.law.sampler()
        rows, labels = np.empty((n, d)), np.empty(n, np.int64) if given is None else given
        spin = self.mixing.sampler(n) if given is None else None
        step = max(_BLOCK_CELLS // (d + 3), k * self.law.covariances.batch_rows, 1)  # a row needs 3 cells of scratch
        streams = [generator] if n <= step else generator.spawn(-(-n // step))

        def draw(i: int) -> None:
            stream, block, drawn = streams[i], rows[i * step : (i + 1) * step], labels[i * step : (i + 1) * step]
            if spin:
                drawn[:] = spin(len(block), stream)
            fill(block, drawn, stream)
            if box:
                block[drawn < 0] = box.sample(int(np.count_nonzero(drawn < 0)), stream)

        each(draw, range(len(streams)), threads)
        return rows, labels


def fast_generator(seed: int | list[int] | None) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed))
