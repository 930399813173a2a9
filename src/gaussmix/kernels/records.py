"""What a sweep reads and writes: rows, a mixture's densities, scratch for one tile, and statistics."""

import math
from collections.abc import Callable
from enum import IntEnum
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..compiled.blocks import HOST, Shape
from ..compiled.structs import Struct
from ..compiled.views import (
    Indices,
    LaneMatrices,
    LaneMatrix,
    LaneVector,
    Matrices,
    Matrix,
    Vector,
    aligned_zeros,
)
from ..fields import FIELDS

# Register blocks. Lanes run over the rows of the data, and the rows of a block over its columns.
CHUNK_VECTORS = 4 if HOST.registers >= 32 else 3
GROUP_ROWS = 4 if HOST.registers >= 32 else 3
VECTOR = Shape(1, 1)
CHUNK = Shape(1, CHUNK_VECTORS)
CHUNK_LANES = CHUNK_VECTORS * HOST.vector_bytes // 8  # of float64
PAD = 4  # spare rows or entries, so that the last block of a loop may overrun
BOX_NODES = (0, 1, 100, 600, 4096)  # about, by the number of bounded columns
_SLAB = 384  # rows of float64; a quarter of it is still a multiple of every host's chunk


class Form(IntEnum):
    """The structure of the covariances, which decides how cheap a sweep can be."""

    DIAGONAL = 0
    TIED = 1  # all equal
    ALIGNED = 2  # diagonal in one shared basis
    FULL = 3


class Cells(IntEnum):
    """What the rows hold."""

    EXACT = 0
    INCOMPLETE = 1
    INTERVALS = 2


class Size(NamedTuple):
    k: int
    d: int
    form: Form
    noise: bool = False
    cells: Cells = Cells.EXACT
    heavy: bool = False  # the components are Student's t
    rank: int = 0  # factors that each component has besides its diagonal
    errors: int = 0  # the height of each row's error covariance, as it is stored
    bounded: int = 0  # columns that are truncated

    @property
    def ordinary(self) -> bool:
        """Whether a log density is one quadratic form, as pruning and the bounds on float32's error assume."""
        return not (self.heavy or self.rank or self.errors)

    @property
    def independent(self) -> bool:
        """Whether the measured columns are, within a component."""
        return self.form == Form.DIAGONAL and self.errors <= 1

    @property
    def recording_width(self) -> int:
        """`Box.slopes`, and then the entries at SHIFT and EXPECTED."""
        return self.bounded * (self.bounded + 1) + 2

    @property
    def box_cost(self) -> int:
        """Roughly the arithmetic operations that find one normal's mass within the bounds, with its slopes."""
        return 2500 * self.bounded * (1 if self.independent else BOX_NODES[min(self.bounded, len(BOX_NODES) - 1)])

    @property
    def covariance_shape(self) -> tuple[int, int, int]:
        """A diagonal covariance is stored as a single row."""
        return self.k, 1 if self.form == Form.DIAGONAL else self.d, self.d

    @property
    def parameter_shapes(self) -> tuple[tuple[int, ...], ...]:
        """Of the arrays that lie end to end in `Parameters.values`."""
        k, d = self.k, self.d
        return (k + self.noise,), (k, d), self.covariance_shape, (k, self.rank, d), (k * self.heavy,)

    @property
    def numbers(self) -> int:
        """Without the noise's weight."""
        return math.prod(self.covariance_shape) + self.k * (self.d * (1 + self.rank) + 1 + self.heavy)

    @property
    def update_cost(self) -> int:
        """Roughly the arithmetic operations of an M step and its acceleration."""
        return self.numbers * (500 + 8 * (self.covariance_shape[1] + self.rank)) + 2 * self.k * self.box_cost

    @property
    def row_cost(self) -> int:
        """Roughly the arithmetic operations that a sweep spends on one row."""
        if self.errors:
            factorising = 50 * self.d + (0 if self.independent else 3 * self.d**2 * (self.d + 3))
            return self.k * (factorising + (self.box_cost if self.bounded > 1 else 300 * self.bounded)) + 100
        quadratic = {Form.DIAGONAL: 0, Form.TIED: 1}.get(self.form, self.k) * 2 * self.d**2
        linear = (8 + 2 * self.rank) * self.d + 80 * (1 + self.heavy)
        return (quadratic + self.k * linear + 100) * (1 if self.cells == Cells.EXACT else 3)


def divided(values: NDArray[Any], shapes: tuple[tuple[int, ...], ...]) -> list[NDArray[Any]]:
    """Consecutive parts of the last axis, in the given shapes."""
    parts, start, leading = [], 0, values.shape[:-1]
    for shape in shapes:
        parts.append(values[..., start : (start := start + math.prod(shape))].reshape(leading + shape))
    return parts


def carve(*shapes: tuple[int, ...]) -> list[NDArray[np.float64]]:
    """One flat array, followed by its parts."""
    whole = np.zeros(sum(map(math.prod, shapes)))
    return [whole, *divided(whole, shapes)]


class Rows(Struct):
    """A table in the caller's memory. It has the arrays of `Fields` too, which are empty where absent."""

    address: int
    length: int  # of the table
    count: int  # the rows to visit
    stride: int
    columns: Indices  # byte offsets within a row
    nearby: bool  # consecutive rows lie close together
    float32: bool  # float32 cells
    also = MappingProxyType({field.name: field.view for field in FIELDS})


NO_ROWS = Rows()
NO_SLOPES: NDArray[Any] = np.zeros((0, 0))


class Parameters(Struct):
    """A mixture inside the loop. `values` holds the arrays from the weights to the tails, end to end."""

    values: Vector
    weights: Vector  # with one more for noise
    noise: bool
    means: Matrix
    covariances: Matrices  # for Student's t, the scales; with loadings, the diagonal that is left
    loadings: Matrices
    tails: Vector  # 1 over the degrees of freedom
    axes: Matrices  # for families with an orientation: eigenvectors as rows, shared or for each component
    spectra: Matrix  # the variances along those axes


def new_parameters(size: Size) -> Parameters:
    names = "values", "weights", "means", "covariances", "loadings", "tails"
    return Parameters(noise=size.noise, **dict(zip(names, carve(*size.parameter_shapes), strict=True)))


class Densities(Struct):
    """A mixture in the form that is quickest to evaluate."""

    constants: LaneVector  # each weighted component's log density at its mean; then the noise's
    means: LaneMatrix
    factors: LaneMatrices  # inverse Cholesky factors, stored as the covariances are; one alone if tied
    precisions: Matrices  # the same. They are filled in for incomplete rows, and otherwise on request.
    precision_diagonals: Matrix
    diagonal: bool
    inverted: bool
    incomplete: bool
    scratch: Matrix
    # Components that are diagonal, in the columns or (if `shared`) along `basis` from `origin`.
    shared: bool
    origin: LaneVector
    basis: LaneMatrix
    centres: LaneMatrix
    scales: LaneMatrix
    tied: bool
    noise_log_density: float
    noise_log_widths: Vector  # what each missing column adds to that
    slopes: Matrix  # of each of the rows' sums on the columns
    rank: int
    factor_centres: LaneVector  # with loadings, `basis` has the rows of each component in turn; these are its means'
    tails: Vector
    tail_terms: Matrices  # see `find_tail_terms`
    covariances: Matrices  # for rows with errors
    floor: Vector  # the variances that those and all the rows' errors have in common
    sharp: bool  # they only divide the rows among centres, so errors and truncation do not count
    # With truncation.
    bounded: Indices
    bounds: Matrix
    log_shares: Vector  # of each class's mass within the bounds, by which its density is divided
    population: Vector  # its weight among all rows, up to a factor


def new_densities(size: Size, lane: Any = np.float64) -> Densities:
    k, d, form, noise, cells, heavy, rank, errors, _ = size
    incomplete = cells == Cells.INCOMPLETE
    sharing = form in (Form.TIED, Form.ALIGNED) and not (incomplete or errors)
    diagonal, squares = form == Form.DIAGONAL, (1 if form == Form.TIED else k, d, d)
    scales, precision_diagonals = np.zeros((k, d + PAD), lane), np.zeros((k, d))
    return Densities(
        constants=np.zeros(k + noise, lane),
        means=np.zeros((k, d + PAD), lane),
        factors=scales[:, None] if diagonal else np.zeros(squares, lane),
        precisions=precision_diagonals[:, None] if diagonal else np.zeros(squares),
        precision_diagonals=precision_diagonals,
        diagonal=diagonal,
        origin=np.zeros(d + PAD, lane),
        basis=np.zeros((d + PAD if sharing else rank and k * rank + PAD, d), lane),
        centres=np.zeros((k, d + PAD), lane),
        scales=scales,
        tied=form == Form.TIED,
        noise_log_widths=np.zeros(d),
        incomplete=incomplete,
        scratch=np.zeros((rank, rank) if diagonal else (d, d)),
        rank=rank,
        factor_centres=np.zeros(k * rank + PAD, lane),
        tails=np.zeros(k * heavy),
        tail_terms=np.zeros((k * heavy, d + 1, 2)),
        covariances=np.zeros(size.covariance_shape if errors else (0, 0, 0)),
        floor=np.zeros(d * (errors > 0)),
        log_shares=np.zeros(k + noise),
        population=np.zeros(k + noise),
    )


def lane_of(densities: Densities) -> str:
    return "float32" if densities.means.itemsize == 4 else "float64"


class Statistics(Struct):
    """Sums over rows, weighted by posteriors and taken about the current means. `values` add."""

    values: Vector
    totals: Vector  # at LOGLIK, ENTROPY and MAP_ENTROPY
    counts: Vector
    first: Matrix
    second: Matrices  # lower triangles, or diagonals; for a tied covariance only their sum is meaningful
    missing: Matrix  # for incomplete rows: the count that lacks each column, and last the count that lacks any
    sketches: Matrices  # see `factors`
    recording: Matrix  # for truncated rows with errors: see `truncation`
    masses: Vector  # the sum of the weights in the moments. Those of Student's t have each row's precision in them.
    tail_scores: Vector
    tail_information: Vector  # the sum of their squares


LOGLIK = 0
ENTROPY = 1
MAP_ENTROPY = 2  # minus the log of each row's largest posterior
SHIFT = -2  # in `recording`: the sum of `Box.shift`
EXPECTED = -1  # and the class's expected count, given the rows' errors alone


def new_statistics(size: Size) -> Statistics:
    k, d, form, noise, cells, heavy, rank, errors, bounded = size
    recording = (k + noise if errors and bounded else 0, size.recording_width)
    second = (k, 1, d + PAD) if form == Form.DIAGONAL else (k, d + PAD, d + PAD)
    missing, sketches = (k * (cells == Cells.INCOMPLETE), d + 1), (k, rank and rank + PAD, d + PAD)
    *arrays, tails = carve((3,), (k + noise,), (k + PAD, d + PAD), second, missing, sketches, recording, (3, k * heavy))
    result = Statistics(**dict(zip(Statistics.layout, [*arrays, *tails], strict=True)))
    result.masses = result.masses if heavy else result.counts
    return result


class Tile(Struct):
    """Scratch for some rows, transposed so that each column of the data is a row here."""

    capacity: int
    slab: int  # the rows that one pass of the moments takes
    count: int
    padded: int  # `count`, rounded up to whole chunks with rows of zero weight
    ids: Indices  # where the rows came from
    offsets: Indices
    x: LaneMatrix
    weights: LaneVector
    altered: LaneMatrix  # x in a shared basis, or with its missing cells filled in
    posteriors: LaneMatrix  # first log densities, then posteriors up to the factor `scale`
    top: LaneVector  # the largest log density
    sums: LaneVector
    scale: LaneVector
    live: Indices  # the classes that matter in this tile
    live_count: int
    live_components: int  # before the posteriors are known, and without the noise
    box: Matrix
    ceilings: Vector
    strip: LaneMatrix
    packed: LaneMatrix
    packed_weights: LaneVector
    centred: LaneMatrix
    weighted: LaneMatrix
    factor_scores: LaneMatrix  # for each row of `Densities.basis`
    row_precisions: LaneMatrix  # for each component of Student's t
    tail_scores: LaneMatrix


def new_tile(size: Size, lane: str) -> Tile:
    itemsize = np.dtype(lane).itemsize
    chunk = CHUNK_VECTORS * HOST.vector_bytes // itemsize
    slab = (
        (_SLAB if size.k <= 1024 and size.d <= (128 if size.form == Form.DIAGONAL else 1024) else _SLAB // 4)
        * 8
        // itemsize
    )
    # Wide rows give most components few rows each, so a tile must be long to fill their vectors.
    capacity = slab * (2 if size.d >= 24 and size.form in (Form.ALIGNED, Form.FULL) and size.k <= 64 else 1)

    def scratch(height: int, length: int) -> NDArray[Any]:
        # An odd number of cache lines to a row keeps a column from landing in a single cache set,
        # and the spare ones let a chunk start at any row.
        lines = (length * itemsize // 64 + CHUNK_VECTORS + 1) | 1
        return aligned_zeros((height, lines * 64 // itemsize), lane)

    d, classes = size.d + PAD, size.k + size.noise + PAD
    long, short = scratch(2 * d + classes + 4, capacity), scratch(2 * d + PAD + 1, slab)
    return Tile(
        capacity=capacity,
        slab=slab,
        ids=np.zeros(capacity, np.int64),
        offsets=np.zeros(capacity + 64, np.int64),
        x=long[:d],
        altered=long[d : 2 * d],
        posteriors=long[2 * d : -4],
        weights=long[-4],
        top=long[-3],
        sums=long[-2],
        scale=long[-1],
        live=np.zeros(classes, np.int64),
        box=np.zeros((2, d)),
        ceilings=np.zeros(classes),
        strip=aligned_zeros((d, chunk), lane),
        packed=short[:d],
        centred=short[d : 2 * d],
        weighted=short[2 * d : -1],
        packed_weights=short[-1],
        factor_scores=scratch(size.rank and size.k * size.rank + PAD, capacity),
        row_precisions=scratch(size.k * size.heavy, capacity),
        tail_scores=scratch(size.k * size.heavy, capacity),
    )


class Gaps(Struct):
    """Scratch for conditioning one component on a row's observed cells."""

    run_ends: Indices  # consecutive rows with the same missing columns form a run
    runs: int
    missing: Indices  # the missing columns of each run in turn
    missing_ends: Indices
    conditional: Matrix  # the covariance of a run's missing cells, given the others
    explained: Matrix  # for each known sum, a vector whose square that covariance loses
    known_sums: int
    observed: Indices  # the cells and sums that each run has
    lost: Matrix  # with loadings: the missing columns of a component's basis
    kept: Matrix
    regressions: Matrix


class Deconvolution(Struct):
    """Scratch for one chunk of rows with errors. The entry (i, c) of their matrices is in row `i * width + c`."""

    width: int  # 0 if all matrices are diagonal
    errors: Matrix
    factor: Matrix
    present: Matrix  # 1 or 0, for each column
    pivots: Matrix
    inverses: Matrix
    u: Matrix
    line: Matrix
    gradient: Matrix
    squares: Matrices


class Box(Struct):
    """One normal on the bounded columns, and scratch for its mass."""

    nodes: Matrix
    bounds: Matrix  # about the mean
    covariance: Matrix  # the lower triangle, which its Cholesky factor replaces
    slopes: Matrix  # the next two, stacked
    factor_slopes: Matrix
    mean_slopes: Vector
    shift: float  # the squared Mahalanobis distance by which the bounds move the mean
    path: Matrix
    squares: Matrices


class Sweep(Struct):
    """One thread's pass over rows. The steps are chosen to suit the form and the rows."""

    rows: Rows
    densities: Densities
    tile: Tile
    gaps: Gaps
    statistics: Statistics
    cutoff: float  # posteriors below exp(cutoff) count as zero
    log_densities: Callable[[Self], None]
    accumulate: Callable[[Self], None]
    prune: Callable[[Self], None] | None
    finish: Callable[[Self], None] | None
    # See `deconvolution` and `truncation`.
    deconvolution: Deconvolution
    condition_on_recording: Callable[[Self], None] | None
    box: Box
    recording_terms: Matrix
    mills_series: Vector
    # See `student`.
    widen_tails: Callable[[Self, int, LaneVector, int, int, int], None] | None
    discount_far_rows: Callable[[Self, int], None] | None
    # See `factors`.
    factor_log_density: Callable[[Self, LaneMatrix, int, int], None] | None
    add_sketch: Callable[[Self, int, LaneMatrix, int], None] | None
    fill_from_factors: Callable[[Self, int, int, int, int, int], float] | None
