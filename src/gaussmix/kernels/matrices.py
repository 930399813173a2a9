"""Dense linear algebra on one component's matrices. BLAS would bring its own threads and slow compilation."""

import math

from ..compiled.blocks import Shape, load, span, spread, store, sum_rows, total, zeros
from ..compiled.calls import allow_interrupt
from ..compiled.routines import routine
from ..compiled.views import Matrix, Vector

_VECTOR = Shape(1, 1)
_FOUR = Shape(1, 4)
_ROWS = 4
_PANEL = Shape(_ROWS, 1)
_WIDE_PANEL = Shape(_ROWS, 3)
_WIDE = Shape(1, 3)


@routine
def fill(target: Vector, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@routine
def copy(source: Vector, target: Vector) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@routine
def add_multiple(target: Vector, factor: float, source: Vector, length: int) -> None:
    step = span(target, _VECTOR)
    whole = length & -step
    for i in range(0, whole, step):
        store(target, i, load(target, i, _VECTOR) + factor * load(source, i, _VECTOR))
    for i in range(whole, length):
        target[i] += factor * source[i]


@routine
def dot(a: Vector, b: Vector, length: int) -> float:
    long, whole = length & -span(a, _FOUR), length & -span(a, _VECTOR)
    sums, rest = zeros(a, _FOUR), zeros(a, _VECTOR)
    for i in range(0, long, span(a, _FOUR)):
        sums += load(a, i, _FOUR) * load(b, i, _FOUR)
    for i in range(long, whole, span(a, _VECTOR)):
        rest += load(a, i, _VECTOR) * load(b, i, _VECTOR)
    result = total(sum_rows(sums.T) + rest)
    for i in range(whole, length):
        result += a[i] * b[i]
    return result


@routine
def transpose(source: Matrix, target: Matrix) -> None:
    for i in range(len(source)):
        for j in range(len(source)):
            target[j, i] = source[i, j]


@routine
def _multiply_small(a: Matrix, b: Matrix, product: Matrix) -> None:
    """In blocks of two by two, whose sums do not wait for each other."""
    d = len(a)
    for i in range(0, d, 2):
        for j in range(0, d, 2):
            down, across = min(i + 1, d - 1), min(j + 1, d - 1)
            first = beside = below = last = 0.0
            for c in range(d):
                first, beside = first + a[i, c] * b[c, j], beside + a[i, c] * b[c, across]
                below, last = below + a[down, c] * b[c, j], last + a[down, c] * b[c, across]
            product[i, j], product[i, across], product[down, j], product[down, across] = first, beside, below, last


@routine
def multiply(a: Matrix, b: Matrix, product: Matrix) -> None:
    """product = a b, all square."""
    d, step = len(a), span(a, _VECTOR)
    if d < step or d < _ROWS:
        _multiply_small(a, b, product)
        return
    # A ragged last block is moved back to overlap its neighbour.
    wide = d - d % span(a, _WIDE)
    for j in range(0, wide, span(a, _WIDE)):
        for down in range(0, d, _ROWS):
            i = min(down, d - _ROWS)
            blocks = zeros(a, _WIDE_PANEL)
            for c in range(d):
                blocks += spread(a, (i, c), _PANEL) * load(b, (c, j), _WIDE)
            store(product, (i, j), blocks)
        allow_interrupt(d * d * span(a, _WIDE))
    for across in range(wide, d, step):
        j = min(across, d - step)
        for down in range(0, d, _ROWS):
            i = min(down, d - _ROWS)
            block = zeros(a, _PANEL)
            for c in range(d):
                block += spread(a, (i, c), _PANEL) * load(b, (c, j), _VECTOR)
            store(product, (i, j), block)


@routine
def cholesky(covariance: Matrix, factor: Matrix) -> float:
    """Set the lower triangle of `factor`, and return log det: NaN unless the matrix is positive definite."""
    log_determinant = 0.0
    for c in range(len(covariance)):  # by columns, whose entries do not wait for each other
        row = factor[c]
        pivot = covariance[c, c] - dot(row, row, c)
        if not pivot > 0:
            return math.nan
        row[c] = root = math.sqrt(pivot)
        log_determinant += math.log(pivot)
        for i in range(c + 1, len(covariance)):
            factor[i, c] = (covariance[i, c] - dot(factor[i], row, c)) / root
    return log_determinant


@routine
def invert_lower(factor: Matrix) -> None:
    for i in range(len(factor)):
        row = factor[i]
        row[i] = 1 / row[i]
        for c in range(i):
            coefficient = -row[c] * row[i]
            row[c] = 0.0
            add_multiple(row, coefficient, factor[c], c + 1)


@routine
def invert(matrix: Matrix, size: int) -> float:
    """Invert the leading block of a positive definite matrix in place, and return its log det."""
    log_determinant, pending = 0.0, 1.0  # pivots share a log while their product is safe
    for p in range(size):
        pivot_row = matrix[p]
        pending *= pivot_row[p]
        if p == size - 1 or not 1e-20 < pending < 1e20:
            log_determinant, pending = log_determinant + math.log(pending), 1.0
        reciprocal = 1 / pivot_row[p]
        pivot_row[p] = 1.0
        for c in range(size):
            pivot_row[c] *= reciprocal
        for i in range(size):
            if i != p:
                factor = matrix[i, p]
                matrix[i, p] = 0.0
                for c in range(size):
                    matrix[i, c] -= factor * pivot_row[c]
        allow_interrupt(size * size)
    return log_determinant


@routine
def premultiply(triangle: Matrix, rows: Matrix, first: int, upper: bool) -> None:
    """Multiply the rows from `first` by a triangular matrix, in place."""
    count, length = len(triangle), rows.shape[1]
    for turn in range(count):
        i = turn if upper else count - 1 - turn
        row, diagonal = rows[first + i], triangle[i, i]
        for c in range(length):
            row[c] *= diagonal
        for other in range(i + 1 if upper else 0, count if upper else i):
            add_multiple(row, triangle[i, other], rows[first + other], length)
