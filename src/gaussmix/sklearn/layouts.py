"""scikit-learn's four ways to store covariances and precisions, and the library's one."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from ..model.components import Components
from ..model.composition import Composition
from ..model.mixture import Mixture, mixture_of
from ..model.structure.storage import Covariances, Diagonal, from_matrices
from ..model.structure.table import find_family


@cache
def layout_of(covariance_type: str) -> str:
    return find_family(covariance_type, 1 if len(covariance_type) == 1 else 2).layout


def holds_matrices(layout: str) -> bool:
    return layout in ("full", "tied")


def shape_of(layout: str, k: int, d: int) -> tuple[int, ...]:
    return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[layout]


def packed(mixture: Mixture, layout: str) -> Floats:
    """The mixture's covariances in this layout."""
    if layout == "spherical":
        return mixture.composition.law.covariances.variances[:, 0]  # of a column that was not set aside
    if layout == "diag":
        return mixture.composition.wide_law.covariances.variances
    return mixture.covariances[0] if layout == "tied" else mixture.covariances


def unpacked(covariances: Floats, layout: str, k: int, d: int) -> Covariances:
    if holds_matrices(layout):
        return from_matrices(np.broadcast_to(covariances, (k, d, d)).copy())
    return Diagonal(np.broadcast_to(covariances.reshape(k, 1, -1), (k, 1, d)).copy())


def assembled(weights: Floats, means: Floats, covariances: Covariances) -> Mixture:
    return mixture_of(Composition(Components.of(weights, means, covariances)))


def inverse(values: Floats, layout: str) -> NDArray[Any]:
    return np.linalg.inv(values) if holds_matrices(layout) else 1 / values


def squared(factors: Floats, layout: str) -> Floats:
    return factors @ factors.mT if holds_matrices(layout) else factors**2


def precision_factors(covariances: Floats, layout: str) -> Floats:
    """Upper triangular factors whose squares are the precisions."""
    if holds_matrices(layout):
        return np.linalg.inv(np.linalg.cholesky(covariances).mT)
    return covariances**-0.5


def covariances_of(factors: Floats, layout: str) -> Floats:
    """The inverse of `precision_factors`."""
    roots = inverse(factors, layout)
    return squared(roots.mT if holds_matrices(layout) else roots, layout)
