"""The conjugate prior of Fraley and Raftery (2007)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, finite_array, number
from ...errors import GaussmixError
from ...kernels.records import Form
from ..components import Components
from ..parsing import parse_covariances
from .table import Family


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
            given = Components(np.ones(1), mean[None], parse_covariances(self.scale, 1, d))
            scatter = given.stored_as(family.form).covariances[0]
        else:
            scatter = (np.full((1, d), covariance.mean()) if family.form == Form.DIAGONAL else covariance) / k ** (
                2 / d
            )
        dof = d + 2 if self.dof is None else self.dof
        count = dof + 2 if family.form == Form.DIAGONAL else dof + d + 1
        # One variance for all columns, or one matrix for all components, has a single prior between them.
        share = (1 / d if family.letters[1] == "I" else 1) / (1 if "V" in family.code else k)
        # For these families, the weights are the ones that reproduce mclust's fits.
        conventions = {
            "EEI": (1 / k, count / k),
            "VEI": (1, (count + 1) / d),
            "EVI": (1, count / k),
            "EEV": (1, (count + 1) / k),
            "VEV": (1, 0),
        }
        share, count = conventions.get(family.code, (share, (self.shrinkage > 0) + count * share))
        return PseudoRows(mean, self.shrinkage, np.ascontiguousarray(scatter * share), count)
