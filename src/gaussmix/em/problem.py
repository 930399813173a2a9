"""What a run of EM is asked, and what it answers."""

import math
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..distribution.components import Components
from ..distribution.noise import Noise
from ..families.constraints import Bindings
from ..families.prior import PseudoRows
from ..families.table import Family
from ..kernels.records import NO_SLOPES, Cells, Form, Size
from ..kernels.sweep import CUTOFF


class Problem(NamedTuple):
    family: Family
    k: int
    d: int
    n: float
    cells: Cells
    floors: Floats  # (d) or (k, d)
    ridge: float | None = None  # a user's own, which takes the place of the floors and of restarts
    noise: Noise | None = None
    prior: PseudoRows | None = None
    bindings: Bindings | None = None
    slopes: Floats = NO_SLOPES  # of the sums that the rows bring
    copies: float = 1  # see `Sample.copies`

    @property
    def size(self) -> Size:
        return Size(self.k, self.d, self.family.form, self.noise is not None, self.cells)

    @property
    def span(self) -> int:
        """How many columns a component's own covariance parameters span at once; 0 if rows need not support any."""
        code = self.family.code
        if self.k == 1 or "V" not in code or self.prior or (self.bindings and self.bindings.covariances.estimated == 0):
            return 0
        # Shared axes can turn to where one small component has no width, if it has a shape of its own.
        return self.d if code in ("EVE", "VVE") or self.family.letters[2] == "V" else 1

    @property
    def least_rows(self) -> float:
        """The rows below which a component cannot support what it estimates alone."""
        rows = self.span if self.family.code in ("VVV", "EVV") else min(self.span, 1)
        return 0.5 + max(rows, 2 if self.noise else 0)  # a stray row or two are noise, not a component

    @property
    def sound_rows(self) -> int:
        """The rows below which a component is thin: about twice what its covariance needs for full rank."""
        return self.span + 1 + max(self.span, 2)

    @property
    def ample_rows(self) -> int:
        """With fewer, a component fits the accidents of the rows that it starts with, and holds on to them."""
        rows = 3 * self.parameter_count
        return min(rows, 100 * self.k) if self.family.form == Form.DIAGONAL else rows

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
    target: float = -math.inf
    cutoff: float = CUTOFF["float64"]  # the log of the least posterior that counts, for rows in one block
    judged: bool = False  # by the guard
    healthy_only: bool = False
    borrowed_rows: float = 0  # by which a few steps before the run shrink the covariances toward the pooled one


def default_tol(n: float) -> float:
    """Far below any difference that matters, and lower still where sweeps are cheap."""
    return max(1e-9 * n * min(n / 1e6, 1), 1e-10)


class Outcome(NamedTuple):
    components: Components
    status: int
    objective: float
    loglik: float
    entropy: float
    doubt: float
    trace: list[float] | Floats
    restarts: int
    floored: Integers  # for each component, the first column at its floor, or -1
    blur: Floats  # each component's mean rounding variance in each column
    # The guard's verdict, if it was asked for.
    score: float = -math.inf
    thin_penalty: float = 0.0
    collapsed: bool = False


def starting_components(means: Floats, covariance: Floats, noise: bool) -> Components:
    """Equal weights, and one covariance for all."""
    k = len(means)
    weights = np.append(np.full(k, 0.95 / k), 0.05) if noise else np.full(k, 1 / k)
    return Components(weights, means, np.broadcast_to(covariance, (k, *covariance.shape)))
