"""Everything that the M step knows about the model."""

from ..compiled.structs import Struct
from ..compiled.views import Indices, Matrices, Matrix, Vector


class Ties(Struct):
    """Constraints on one kind of parameter, with an entry for each component."""

    groups: Indices  # FREE, FIXED, or the first component that shares this one's value
    multiples: Vector
    values: Matrix  # the fixed values, flattened


FREE = -1
FIXED = -2


class Model(Struct):
    # The family: addresses of the covariance update, and of the rule that it applies to the spectra.
    update: int
    rule: int
    curved: bool  # a weighted average of two members can fall outside the family
    tied: bool
    precision: float  # the gain in log-likelihood for each row at which an iterative update stops

    ridge: float
    guarded: bool  # by the floors and by restarts
    floors: Matrix  # the least variance of each component in each column, given the earlier columns
    floored: Indices  # for each component, the first column that is at its floor, or -1

    # A conjugate prior, as pseudo-rows that every component receives.
    prior_mean: Vector
    prior_mean_count: float
    prior_scatter: Matrix
    prior_count: float
    find_log_prior: int  # an address, or 0
    log_prior: float

    constrain_means: int  # addresses, or 0
    constrain_covariances: int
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
