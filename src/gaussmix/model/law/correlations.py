"""The components' correlations, as a table."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ...display import Listing
from ..structure.storage import Covariances, Diagonal

_MOST_ACROSS = 9  # components


def correlation_tables(covariances: Covariances, names: Sequence[object]) -> list[Listing]:
    """Of the first columns, which have these names; none if the storage has no room for a correlation."""
    if isinstance(covariances, Diagonal) and not covariances.rank:
        return []
    first, pairs = covariances.marginal(np.arange(len(names))), list(combinations(range(len(names)), 2))
    matrices, sds = first.matrices, np.sqrt(first.variances)
    with np.errstate(invalid="ignore"):  # a constant column has none
        values = np.array([matrices[:, a, b] / sds[:, a] / sds[:, b] for a, b in pairs]).round(3) + 0.0
    titles, k = [f"{names[a]}, {names[b]}" for a, b in pairs], len(matrices)
    if k > 1 and np.allclose(values, values[:, :1], equal_nan=True):
        return [Listing({"correlation": titles, "all components": values[:, 0].tolist()})]
    if k > _MOST_ACROSS:
        across = {f"correlation {title}": row for title, row in zip(titles, values.tolist(), strict=True)}
        return [Listing({"component": range(k), **across})]
    return [Listing({"correlation": titles} | {f"component {j}": values[:, j].tolist() for j in range(k)})]
