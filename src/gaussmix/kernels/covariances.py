"""Arithmetic on a symmetric matrix as a family stores it: whole, or its diagonal as a single row."""

import math

from ..compiled.routines import routine
from ..compiled.views import Matrices, Matrix, Vector
from .matrices import add_multiple, cholesky, dot, multiply


@routine
def add_outer(matrix: Matrix, factor: float, vector: Vector) -> None:
    """matrix += factor vector vector'."""
    for i in range(matrix.shape[1]):
        if len(matrix) > 1:
            add_multiple(matrix[i], factor * vector[i], vector, matrix.shape[1])
        else:
            matrix[0, i] += factor * vector[i] * vector[i]


@routine
def apply(matrix: Matrix, factor: float, vector: Vector, result: Vector) -> None:
    """result = factor matrix vector."""
    d = matrix.shape[1]
    for i in range(d):
        result[i] = factor * (dot(matrix[i], vector, d) if len(matrix) > 1 else matrix[0, i] * vector[i])


@routine
def sandwich(outer: Matrix, inner: Matrix, squares: Matrices) -> None:
    """squares[1] = outer inner outer."""
    if len(outer) > 1:
        multiply(outer, inner, squares[0])
        multiply(squares[0], outer, squares[1])
    else:
        for c in range(outer.shape[1]):
            squares[1, 0, c] = outer[0, c] * inner[0, c] * outer[0, c]


@routine
def log_determinant(matrix: Matrix, scratch: Matrix) -> float:
    if len(matrix) > 1:
        return cholesky(matrix, scratch)
    result = 0.0
    for c in range(matrix.shape[1]):
        result += math.log(matrix[0, c])
    return result
