"""What a run of EM is asked."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..kernels.records import NO_SLOPES, Cells, Size, divided
from ..kernels.sweep import CUTOFF
from ..model.components import Components
from ..model.constraints import Bindings
from ..model.law.normal import Normal
from ..model.law.student import Student, Tails
from ..model.mixing.noise import Noise
from ..model.mixing.weights import Mixing
from ..model.prior import PseudoRows
from ..model.structure.storage import Diagonal
from ..model.structure.table import Family
from ..model.truncation import Truncation
from .run import EXACT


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
    stands_for: float = 1  # rows of the data, for each of these that a search sees
    tails: Tails | None = None  # for Student's t
    powers: int = 0  # of a transform, which are estimated around the runs
    errors: int = 0  # see `Size`
    floor: Floats | None = None  # error variances that `Parameters` count as part of the covariances
    truncation: Truncation | None = None

    @property
    def size(self) -> Size:
        form, rank = self.family.form, self.family.rank
        recorded = self.errors, len(self.truncation.columns) if self.truncation else 0
        return Size(self.k, self.d, form, self.noise is not None, self.cells, self.tails is not None, rank, *recorded)

    @property
    def pooled_span(self) -> int:
        """0 if a prior or constraints give the covariances full rank."""
        held = self.prior or (self.bindings and self.bindings.covariances.estimated == 0)
        return 0 if held else self.family.pooled_span(self.d)

    @property
    def span(self) -> int:
        return self.pooled_span and self.family.span(self.k, self.d)

    @property
    def least_rows(self) -> float:
        return self.family.least_rows(self.span)

    @property
    def least_df(self) -> float:
        """With heavier tails, the rows that the factors can pass through exactly would draw the noise to 0.

        This is Kent and Tyler's (1991) condition, for twice as many such rows.
        """
        rank, rows = self.family.rank, self.n * self.stands_for
        share = 2 * self.k * (rank + 1) / rows if rank else 0
        return (share * self.d - rank) / (1 - share) if share < 1 else math.inf

    @property
    def parameter_count(self) -> int:
        k, d = self.k, self.d
        weights, means, covariances = (binding.estimated for binding in self.bindings) if self.bindings else (k, k, k)
        spread = self.family.parameter_count(covariances, d) if covariances else 0
        spread += self.powers + (self.tails.parameter_count(k) if self.tails else 0)
        return Mixing.parameter_count(weights, self.noise is not None) + Normal.parameter_count(means, d) + spread

    @property
    def evidence(self) -> float:
        """Rows for each parameter, up to 1. Low rank is made for fewer."""
        return 1 if self.family.rank else min(self.n * self.stands_for / max(self.parameter_count, 1), 1)

    def roles(self, labelled: int) -> list[Hashable]:
        """Equal for the components that neither labels nor constraints tell apart."""
        return [j if j < labelled else self.bindings and self.bindings.role(j) for j in range(self.k)]

    def components(self, values: Floats) -> Components:
        """From `Parameters.values`, before which may come an axis of replicates."""
        proportions, means, covariances, loadings, tails = divided(values, self.size.parameter_shapes)
        spread = self.family.covariances(covariances, loadings)
        spread = spread if self.floor is None else spread.plus(-self.floor)
        law = Student(means, spread, self.tails.df_of(tails)) if self.tails else Normal(means, spread)
        components = Components(Mixing(proportions, self.noise), law)
        return self.truncation.reweighted(components, -1) if self.truncation else components

    def values(self, start: Components) -> Floats:
        """As `Parameters.values`, from any storage and law. Any truncation changes the weights."""
        means, spread = start.law.means, self.family.holding(start.law.covariances)
        law = Student(means, spread, self.tails.starting_df(start.law)) if self.tails else Normal(means, spread)
        mixing = (
            self.truncation.reweighted(Components(start.mixing, law), 1).mixing if self.truncation else start.mixing
        )
        return Components(mixing, law if self.floor is None else law.at(means, spread.plus(self.floor))).values

    def start_at(self, means: Floats, variances: Floats) -> Components:
        """Equal weights, and the same variances for all."""
        law = Normal(means, Diagonal(np.broadcast_to(variances, (self.k, 1, self.d))))
        return Components(Mixing(np.full(self.k, 1 / self.k)).as_start(self.noise), law)


class Stopping(NamedTuple):
    max_steps: int
    tol: float  # the total gain still to come; for plain steps, the last change
    plain: bool = False  # or accelerated
    accelerate_below: float = 1e-3  # a gain for each row; earlier extrapolations may reach another optimum
    target: float = -math.inf  # give up when this is out of reach
    first_stage: int = EXACT
    releases: bool = True  # a regularised optimum to exact EM
    searching: bool = False  # then the pseudo-rows stay in every stage
    stops_if_empty: bool = False
    rehearsing: bool = False  # the sweeps are approximate, so a fall ends the run
    resumes: bool = False  # with the curvature that the runner learned in its last run
    cutoff: float = CUTOFF["float64"]  # the log of the least posterior that counts, for rows in one block


def default_tol(n: float) -> float:
    """Far below any difference that matters, and lower still where sweeps are cheap."""
    return max(1e-9 * n * min(n / 1e6, 1), 1e-10)
