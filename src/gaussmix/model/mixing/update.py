"""The mixing weights' part of the M step."""

from ...compiled.routines import routine
from ...compiled.views import Vector
from ..workspace import FIXED, FREE, Ties


@routine
def update_weights(ties: Ties, counts: Vector, weights: Vector) -> None:
    """Those that are not fixed divide the rest of the mass in proportion to their counts."""
    groups = ties.groups
    mass, rows = 1.0, 0.0
    for j in range(len(weights)):
        if j < len(groups) and groups[j] == FIXED:
            mass -= ties.values[j, 0]
        else:
            rows += counts[j] + 1e-300
    for j in range(len(weights)):
        group = groups[j] if j < len(groups) else FREE
        count, multiples = counts[j] + 1e-300, 0.0
        if group >= 0:
            count = 0.0
            for other in range(len(groups)):
                if groups[other] == group:
                    count += counts[other]
                    multiples += ties.multiples[other]
            count *= ties.multiples[j] / multiples
        weights[j] = ties.values[j, 0] if group == FIXED else mass * max(count / rows, 1e-300)
