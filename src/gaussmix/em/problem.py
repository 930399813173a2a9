"""What a run of EM is asked."""

import math
from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..kernels.records import NO_SLOPES, Cells, Form, Size
from ..kernels.sweep import CUTOFF
from ..model.components import Components
from ..model.noise import Noise
from ..model.structure.constraints import Bindings
from ..model.structure.prior import PseudoRows
from ..model.structure.table import Family
from .loop import EXACT

NOISE_SHARE = 0.05  # at the start


class Problem(NamedTuple):
    family: Family
    k: int
    d: int
    n: float
    cells: Cells
    resolution: Floats
    ridge: float | None = None  # a user's own, which takes the place of the regulariser and of restarts
    noise: Noise | None = None
    prior: PseudoRows | None = None
    bindings: Bindings | None = None
    slopes: Floats = NO_SLOPES  # of the sums that the rows bring
    design_effect: float = 1  # see `Sample.design_effect`

    @property
    def size(self) -> Size:
        return Size(self.k, self.d, self.family.form, self.noise is not None, self.cells)

    @property
    def pooled_span(self) -> int:
        """How many columns the rows must span for a covariance to have full rank; 0 if a prior or constraints do."""
        if self.prior or (self.bindings and self.bindings.covariances.estimated == 0):
            return 0
        return 1 if self.family.form == Form.DIAGONAL else self.d

    @property
    def span(self) -> int:
        """The same for the part of a covariance that is one component's own."""
        letters = self.family.letters
        if self.k == 1 or "V" not in letters:
            return 0
        # Shared axes can turn to where one small component has no width, if it has a shape of its own.
        return self.pooled_span if "V" in letters[1:] else min(self.pooled_span, 1)

    @property
    def least_rows(self) -> float:
        """Below this, a component cannot support what it estimates alone. Even for a mean, one row is no group."""
        return 0.5 + max(self.span if self.family.letters[1:] == "VV" else 0, 1)

    @property
    def parameter_count(self) -> int:
        k, d, noise = self.k, self.d, self.noise is not None
        weights, means, covariances = (binding.estimated for binding in self.bindings) if self.bindings else (k, k, k)
        spread = self.family.parameter_count(covariances, d) if covariances else 0
        return max(weights + noise - 1, 0) + means * d + spread + noise  # the noise's volume is estimated too


class Stopping(NamedTuple):
    max_steps: int
    tol: float  # the total gain still to come; for textbook steps, the last change
    textbook: bool = False
    calm: float = 1e-3  # the gain for each row below which leaps start; earlier ones may reach another optimum
    target: float = -math.inf  # give up when this is out of reach
    first_stage: int = EXACT
    releases: bool = True  # a regularised optimum to exact EM
    searching: bool = False  # then the pseudo-rows stay in every stage
    stops_if_empty: bool = False
    cutoff: float = CUTOFF["float64"]  # the log of the least posterior that counts, for rows in one block


def default_tol(n: float) -> float:
    """Far below any difference that matters, and lower still where sweeps are cheap."""
    return max(1e-9 * n * min(n / 1e6, 1), 1e-10)


def starting_components(means: Floats, covariance: Floats, noise: bool) -> Components:
    """Equal weights, and one covariance for all."""
    k = len(means)
    weights = np.append(np.full(k, (1 - NOISE_SHARE) / k), NOISE_SHARE) if noise else np.full(k, 1 / k)
    return Components(weights, means, np.broadcast_to(covariance, (k, *covariance.shape)))
