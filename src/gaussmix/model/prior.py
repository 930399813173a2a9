"""The conjugate prior of Fraley and Raftery (2007)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, finite_array, number
from ..errors import GaussmixError
from .structure.storage import parse_covariances
from .structure.table import Family


class PseudoRows(NamedTuple):
    """What a prior adds to each component's statistics."""

    mean: Floats
    mean_count: float
    scatter: Floats  # in the family's storage
    rows: float


@dataclass(frozen=True, kw_only=True)
class Prior:
    """A normal prior on each mean and an inverse Wishart (or gamma) on each covariance. The fit is the mode.

    Args:
        shrinkage: how many rows the prior mean is worth.
        mean: the column means by default.
        dof: the degrees of freedom; d + 2 by default.
        scale: a number or a (d, d) matrix. By default the data's covariance over k^(2/d), or for spherical and
            diagonal families the mean of its diagonal.
    """

    shrinkage: float = 0.01
    mean: Any = None
    dof: float | None = None
    scale: Any = None

    def __post_init__(self) -> None:
        number(self.shrinkage, "The prior's shrinkage", 0, closed=True)
        if self.dof is not None:
            number(self.dof, "The prior's dof", 0)

    def resolve(self, family: Family, k: int, mean: Floats, covariance: Floats) -> PseudoRows:
        """`mean` and `covariance` are the data's; the latter in the family's storage."""
        d = len(mean)
        if self.mean is not None:
            mean = finite_array(self.mean, "The entries of the prior's mean").ravel()
            if len(mean) != d:
                raise GaussmixError(f"The prior's mean has {len(mean)} entries. Give one for each of the {d} columns.")
        if self.scale is not None:
            scatter = family.storage.of(parse_covariances(self.scale, 1, d)).values[0]
        else:
            scatter = (np.full((1, d), covariance.mean()) if family.diagonal else covariance) / k ** (2 / d)
        share, count = family.prior_weights(k, d, d + 2 if self.dof is None else self.dof, self.shrinkage > 0)
        return PseudoRows(mean, self.shrinkage, np.ascontiguousarray(scatter * share), count)
