"""Drawing rows in scikit-learn's order: one component after another."""

import numpy as np

from ..checks import Floats, Integers
from ..model.components import Components
from ..model.sampling import draw, fast_generator
from ..threads import thread_count


def draw_grouped(components: Components, n: int, generator: np.random.Generator) -> tuple[Floats, Integers]:
    generator, weights = fast_generator(int(generator.integers(2**63))), components.weights
    labels = np.arange(len(weights)).repeat(generator.multinomial(n, weights / weights.sum()))
    return draw(components, None, n, generator, thread_count(None), labels)
