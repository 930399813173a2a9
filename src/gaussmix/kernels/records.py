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

    @property
    def covariance_shape(self) -> tuple[int, int, int]:
        """A diagonal covariance is stored as a single row."""
        return self.k, 1 if self.form == Form.DIAGONAL else self.d, self.d

    @property
    def numbers(self) -> int:
        return math.prod(self.covariance_shape) + self.k * (self.d + 1)

    @property
    def update_cost(self) -> int:
        """Roughly the arithmetic operations of an M step and its acceleration."""
        return self.numbers * (500 + 8 * self.covariance_shape[1])

    @property
    def row_cost(self) -> int:
        """Roughly the arithmetic operations that a sweep spends on one row."""
        quadratic = {Form.DIAGONAL: 0, Form.TIED: 1}.get(self.form, self.k) * 2 * self.d**2
        return (quadratic + self.k * (8 * self.d + 80) + 100) * (1 if self.cells == Cells.EXACT else 3)


def carve(*shapes: tuple[int, ...]) -> list[NDArray[np.float64]]:
    """One flat array, followed by consecutive parts of it in the given shapes."""
    sizes = [math.prod(shape) for shape in shapes]
    whole, parts, start = np.zeros(sum(sizes)), [], 0
    for shape, size in zip(shapes, sizes, strict=True):
        parts.append(whole[start : start + size].reshape(shape))
        start += size
    return [whole, *parts]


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
    """A mixture inside the loop. `values` holds the weights, means and covariances end to end."""

    values: Vector
    weights: Vector  # with one more for noise
    noise: bool
    means: Matrix
    covariances: Matrices
    axes: Matrices  # for families with an orientation: eigenvectors as rows, shared or for each component
    spectra: Matrix  # the variances along those axes


def new_parameters(size: Size) -> Parameters:
    values, weights, means, covariances = carve((size.k + size.noise,), (size.k, size.d), size.covariance_shape)
    return Parameters(values=values, weights=weights, noise=size.noise, means=means, covariances=covariances)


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


def new_densities(size: Size, lane: Any = np.float64) -> Densities:
    k, d, form, noise, cells = size
    incomplete = cells == Cells.INCOMPLETE
    sharing = form in (Form.TIED, Form.ALIGNED) and not incomplete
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
        basis=np.zeros((d + PAD if sharing else 0, d), lane),
        centres=np.zeros((k, d + PAD), lane),
        scales=scales,
        tied=form == Form.TIED,
        noise_log_widths=np.zeros(d),
        incomplete=incomplete,
        scratch=np.zeros((0, 0) if diagonal else (d, d)),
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


LOGLIK = 0
ENTROPY = 1
MAP_ENTROPY = 2  # minus the log of each row's largest posterior


def new_statistics(size: Size) -> Statistics:
    k, d, form, noise, cells = size
    second = (k, 1, d + PAD) if form == Form.DIAGONAL else (k, d + PAD, d + PAD)
    values, totals, counts, first, squares, missing = carve(
        (3,), (k + noise,), (k + PAD, d + PAD), second, (k * (cells == Cells.INCOMPLETE), d + 1)
    )
    return Statistics(values=values, totals=totals, counts=counts, first=first, second=squares, missing=missing)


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
