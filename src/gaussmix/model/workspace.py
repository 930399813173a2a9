"""Everything that the M step knows about the model."""

from collections.abc import Callable
from typing import Self

from ..compiled.structs import Struct
from ..compiled.views import Indices, Matrices, Matrix, Vector
from ..kernels.records import Box, Densities, Parameters, Statistics


class Ties(Struct):
    """Constraints on one kind of parameter, with an entry for each component."""

    groups: Indices  # FREE, FIXED, or the first component that shares this one's value
    multiples: Vector
    values: Matrix  # the fixed values, flattened


FREE = -1
FIXED = -2


class Recording(Struct):
    """What the M step needs for truncated rows. See `law/unrecorded.py`."""

    densities: Densities  # which hold the bounds
    box: Box
    errors: Matrix  # typical ones, or empty
    stiffness: float  # of the penalty on a component that recedes from the bounds
    completed: Statistics
    inflations: Vector  # each component's completed count over its recorded one
    sums: Vector  # as a row of `Statistics.recording`
    crossed: Matrix
    carried: Vector


class Model(Struct):
    # The family: the covariance update, and the rule that it applies to the spectra.
    update: Callable[[Self, Matrices], None]
    rule: Callable[[Self], None]
    update_tol: float  # the gain in log-likelihood for each row at which an iterative update stops

    # What regularisation adds: rows with a common covariance, and then a variance in each column.
    pseudo_rows: Vector
    pseudo_covariance: Matrix
    ridges: Matrix
    jitter: float  # a share of each variance, which keeps a covariance of lower rank positive definite

    # A conjugate prior, as pseudo-rows that every component receives.
    prior_mean: Vector
    prior_mean_count: float
    prior_scatter: Matrix
    prior_count: float
    log_prior: Callable[[Self, Parameters, Densities], float] | None

    update_loadings: Callable[[Self, Statistics, Parameters, Parameters], None] | None
    update_tails: Callable[[Self, Statistics, Parameters, Parameters], None] | None
    equal_tails: bool
    least_tail: float
    most_tail: float
    textbook: bool  # take EM's own step, which cannot fall, where there is a bolder one
    gradient: Parameters  # of the loadings and the tails, whose steps do not show it

    stay_above_floor: Callable[[Self, Matrices], None] | None
    floor: Vector
    floor_squares: Matrices

    complete: Callable[[Self, Statistics, Parameters], None] | None
    recording: Recording
    penalty: float  # that of truncation, at the trial

    constrain_means: Callable[[Self, Vector, Parameters, Parameters], None] | None
    constrain_covariances: Callable[[Self, Matrices], None] | None
    weight_ties: Ties
    mean_ties: Ties
    covariance_ties: Ties

    # Scratch. The axes persist, since the last ones are a good start for the next.
    shares: Vector  # the components' weights in the covariance update; they add up to 1
    counts: Vector
    oriented: bool
    axes: Matrices
    spectra: Matrix
    rotated: Matrices
    volumes: Vector
    vectors: Matrix
    squares: Matrices
    basis: Matrix  # of one component's factors
    factor_squares: Matrices
