"""Jacobi rotations, which keep their relative accuracy when the columns have very different units."""

import math

from ...compiled.routines import routine
from ...compiled.views import Matrices, Matrix, flat
from ...kernels.matrices import fill, multiply, transpose


@routine
def turn_axes(axes: Matrix, p: int, q: int, cosine: float, sine: float) -> None:
    first, second = axes[p], axes[q]
    for i in range(len(axes)):
        first[i], second[i] = cosine * first[i] + sine * second[i], cosine * second[i] - sine * first[i]


@routine
def turn_matrix(matrix: Matrix, p: int, q: int, cosine: float, sine: float) -> None:
    """Express a symmetric matrix in axes that `turn_axes` has turned."""
    turn_axes(matrix, p, q, cosine, sine)
    first, second = matrix[p], matrix[q]
    first[p], first[q] = cosine * first[p] + sine * first[q], cosine * first[q] - sine * first[p]
    second[p], second[q] = first[q], cosine * second[q] - sine * second[p]
    for i in range(len(matrix)):
        matrix[i, p], matrix[i, q] = first[i], second[i]


@routine
def express(matrix: Matrix, axes: Matrix, result: Matrix, squares: Matrices) -> None:
    """result = axes matrix axes'."""
    multiply(axes, matrix, squares[0])
    transpose(squares[0], squares[1])
    multiply(axes, squares[1], result)


@routine
def reset_axes(axes: Matrix) -> None:
    fill(flat(axes), 0.0)
    for i in range(len(axes)):
        axes[i, i] = 1.0


@routine
def diagonalise(matrix: Matrix, axes: Matrix, tol: float) -> None:
    """Turn the axes in which a symmetric matrix is expressed until it is diagonal, largest entry first."""
    d = len(matrix)
    for _ in range(30):
        largest = 0.0
        for p in range(d):
            for q in range(p + 1, d):
                off = matrix[p, q]
                correlation = abs(off / matrix[p, p] * (off / matrix[q, q]))
                if correlation > 1e-6 * tol:
                    largest = max(largest, correlation)
                    excess = (matrix[p, p] - matrix[q, q]) / (2 * off)
                    tangent = 1 / (excess + math.copysign(math.sqrt(excess * excess + 1), excess))
                    cosine = 1 / math.sqrt(1 + tangent * tangent)
                    turn_matrix(matrix, p, q, cosine, cosine * tangent)
                    turn_axes(axes, p, q, cosine, cosine * tangent)
        if largest * largest < tol:  # convergence is quadratic
            break
    for p in range(d):
        for q in range(p + 1, d):
            if matrix[q, q] > matrix[p, p]:
                turn_matrix(matrix, p, q, 0.0, 1.0)
                turn_axes(axes, p, q, 0.0, 1.0)
