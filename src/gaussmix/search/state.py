"""What the compiled search reads and writes."""

import math

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Indices, Matrices, Matrix, Vector
from ..em.outcome import OutcomeRow
from ..em.run import Run
from ..kernels.records import Parameters, Sweep

NEIGHBOURS = 3  # with which a component may merge
# The cuts of each component: along a column, and along the axes of extreme width, misfit in width, skew and kurtosis.
COLUMN, WIDEST, MISFIT, SKEW, KURTOSIS, CUTS = range(6)


class Geometries(Struct):
    """Some complete rows, as several notions of distance see them. A data set has `count` of them, from `first`."""

    first: int
    count: int
    rows: Matrices  # for each data set
    points: Matrices  # whitened and transposed, with spare columns
    metrics: Matrices  # the covariance that whitening undoes, in the model's storage
    weights: Vector  # zero in the spare columns
    anchors: Indices  # for each component, the row that labels or constraints put it on, or -1


class Review(Struct):
    """What the rows say of the best mixture."""

    labels: Indices  # drawn from the posteriors, so that a component's rows are normal if the model holds
    log_densities: Vector
    stretches: Vector  # for Student's t: the root of a precision, drawn for each row to the same end
    # The cuts of component j start at CUTS * j.
    axes: Matrix
    gains: Vector  # what a free shape would gain along the axis
    shapes: Matrix  # the rows' sd along it, the share that lies below the cut, and the share of variance explained
    column_gains: Vector
    sizes: Vector  # of the components: the log of weight times width
    # Its mergers start at NEIGHBOURS * j.
    partners: Indices
    savings: Vector  # the change in log-likelihood, which is nearly always a loss
    confusions: Vector  # the entropy, on the component's rows, of the choice between the two
    losses: Matrix  # with low rank: what each component's rows would lose under each other one
    misfit: float  # the most that one more component might gain


class SearchState(Struct):
    values: Matrix  # the rows, in the order that the sweep's rows index
    first_row: int  # their place among the sweep's, which may hold other data sets too
    weights: Vector
    geometries: Geometries
    seed: int
    distinct_roles: bool  # the components differ in their labels or constraints
    stops_if_evident: bool
    patience: float  # failed attempts in a row
    budget: float  # sweeps
    fruitless: float  # sweeps since the last gain
    hurried: bool  # the budget cuts attempts short

    best: OutcomeRow
    mixture: Parameters  # of the best
    review: Review
    reviewed: bool
    turn: int
    horizon: int  # unless 0, the turn from which attempts are not needed; see `threaded`
    failures: float
    starts: int
    agreeing: int  # starts that reached the best
    sweeps: int
    records: float  # attempts that beat the best, in so far as they were hard to find
    gained_at: int  # in sweeps
    gained_in: int  # and in turns
    sliced: bool  # the best comes from a slice, perhaps by way of moves


class Worker(Struct):
    """One thread's scratch."""

    run: Run
    sweep: Sweep
    result: OutcomeRow
    sweeps: int
    fresh: bool  # the result came from a start, not a move
    sliced: bool
    turn: int
    random: int
    distances: Matrix
    line: Matrix  # one column of the geometries' rows
    offsets: Matrix  # one component's rows, transposed
    lines: Matrix  # numbers for each of those rows, and then their scores on any factors
    vectors: Matrix
    histogram: Vector


@routine
def uniform(worker: Worker) -> float:
    """The next number in [0, 1) from SplitMix64 (Steele, Lea and Flood, 2014)."""
    worker.random += -0x61C8864680B583EB
    bits = worker.random
    bits = (bits ^ (bits >> 30 & 0x3FFFFFFFF)) * -0x40A7B892E31B1A47
    bits = (bits ^ (bits >> 27 & 0x1FFFFFFFFF)) * -0x6B2FB644ECCEEE15
    return (bits >> 11 & 0x1FFFFFFFFFFFFF) / 2.0**53


@routine
def ranked(values: Vector, rank: int) -> int:
    """The place of the value of this rank, from 0 for the greatest; of the least finite one if there are too few."""
    found, bound = -1, math.inf
    for _ in range(rank + 1):
        best, greatest = -1, -math.inf
        for i in range(len(values)):
            if greatest < values[i] < bound:
                best, greatest = i, values[i]
        if best < 0:
            break
        found, bound = best, greatest
    return max(found, 0)
