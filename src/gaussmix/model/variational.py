"""A posterior over a mixture's parameters, as variational EM has it (Bishop, 2006, 10.2; Blei and Jordan, 2006).

Its means and inverse expected precisions are what the M step gives under a conjugate prior, and all else in it follows
from the components' counts. An expected log density is the normal one plus an offset that is the same for all rows.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix, Vector
from ..kernels.student import log_less_digamma
from .columns.columns import Columns
from .components import Components
from .composition import Composition
from .mixing.weights import Mixing
from .prior import PseudoRows
from .scoring import Scorer


class Beliefs(Struct):
    """What the posterior holds besides means and covariances."""

    d: int
    tied: bool
    prior_concentration: float
    prior_mean_count: float
    prior_dof: float

    rows: float  # that the weights divide between them
    counts: Vector
    concentrations: Matrix  # one row for a Dirichlet distribution; for a process two, of each stick's beta
    mean_counts: Vector
    dofs: Vector

    offsets: Vector  # the expected log weight, and what doubt about the mean and precision costs
    log_normaliser: float  # of the posterior, up to a constant
    bound: float  # see `em.variational.plain_variational`


class VariationalPrior(NamedTuple):
    normal: PseudoRows  # a normal-Wishart, whose `rows` are its degrees of freedom
    concentration: float
    process: bool  # stick-breaking weights, in place of a symmetric Dirichlet
    tied: bool

    def beliefs(self, counts: Floats) -> Beliefs:
        beliefs = new_beliefs(np.zeros((1 + self.process, len(counts))), 0, 0, len(self.normal.mean))
        beliefs.tied, beliefs.prior_concentration = self.tied, self.concentration
        beliefs.prior_mean_count, beliefs.prior_dof = self.normal.mean_count, self.normal.rows
        beliefs.rows, beliefs.counts[:] = counts.sum(), counts
        observe(beliefs)
        return beliefs


def new_beliefs(concentrations: Any, mean_counts: Any, dofs: Any, d: int) -> Beliefs:
    concentrations = np.array(concentrations, np.float64, ndmin=2)
    beliefs = Beliefs(d=d, concentrations=concentrations)
    beliefs.counts, beliefs.mean_counts, beliefs.dofs, beliefs.offsets = np.zeros((4, concentrations.shape[1]))
    beliefs.mean_counts[:], beliefs.dofs[:] = mean_counts, dofs
    return beliefs


def expected_weights(beliefs: Beliefs) -> Floats:
    """Given that a row belongs to one of these components: a process leaves a little for those beyond the last."""
    weights = beliefs.concentrations[0]
    if len(beliefs.concentrations) > 1:
        broken, left = beliefs.concentrations / beliefs.concentrations.sum(axis=0)
        weights = broken * np.append(1, left[:-1].cumprod())
    return weights / weights.sum()


@routine
def observe(beliefs: Beliefs) -> None:
    """Add the counts to the prior."""
    k, later = len(beliefs.counts), 0.0
    for j in range(k - 1, -1, -1):
        count = beliefs.counts[j]
        beliefs.mean_counts[j] = beliefs.prior_mean_count + count
        beliefs.dofs[j] = beliefs.prior_dof + (beliefs.rows / k if beliefs.tied else count)
        if len(beliefs.concentrations) > 1:
            beliefs.concentrations[0, j], beliefs.concentrations[1, j] = 1 + count, beliefs.prior_concentration + later
        else:
            beliefs.concentrations[0, j] = beliefs.prior_concentration + count
        later += count


@routine
def expect(beliefs: Beliefs) -> None:
    """Set the offsets, and the log normaliser but for the covariances' determinants."""
    d = beliefs.d
    beliefs.log_normaliser = _expect_sticks(beliefs) if len(beliefs.concentrations) > 1 else _expect_dirichlet(beliefs)
    for j in range(len(beliefs.offsets)):
        dof, mean_count = beliefs.dofs[j], beliefs.mean_counts[j]
        beliefs.offsets[j] += d * (math.log(2 / dof) - 1 / mean_count) / 2
        beliefs.log_normaliser += d * (dof * math.log(2 / dof) - math.log(mean_count)) / 2
        for c in range(d):
            beliefs.offsets[j] += digamma((dof - c) / 2) / 2
            beliefs.log_normaliser += math.lgamma((dof - c) / 2)


@routine
def _expect_dirichlet(beliefs: Beliefs) -> float:
    concentrations, total, log_normaliser = beliefs.concentrations[0], 0.0, 0.0
    for j in range(len(concentrations)):
        total += concentrations[j]
        log_normaliser += math.lgamma(concentrations[j])
    for j in range(len(concentrations)):
        beliefs.offsets[j] = digamma(concentrations[j]) - digamma(total)
    return log_normaliser - math.lgamma(total)


@routine
def _expect_sticks(beliefs: Beliefs) -> float:
    log_remainder = log_normaliser = 0.0
    for j in range(len(beliefs.offsets)):
        broken, left = beliefs.concentrations[0, j], beliefs.concentrations[1, j]
        whole = digamma(broken + left)
        beliefs.offsets[j] = log_remainder + digamma(broken) - whole
        log_remainder += digamma(left) - whole
        log_normaliser += math.lgamma(broken) + math.lgamma(left) - math.lgamma(broken + left)
    return log_normaliser


@routine
def digamma(x: float) -> float:
    return math.log(x) - log_less_digamma(x)


class Expectation(Composition):
    """Scores rows by the components' expected log densities. The offsets can be far too low to pass for weights."""

    def __init__(self, components: Components, columns: Columns, offsets: Floats) -> None:
        super().__init__(components._replace(mixing=Mixing(np.ones(len(offsets)))), columns)
        self._offsets = offsets

    def __reduce__(self) -> tuple[Any, ...]:
        return Expectation, (self.components, self.columns, self._offsets)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.components, self.columns, self._offsets)
