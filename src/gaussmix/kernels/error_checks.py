"""Checking the rows' measurement errors, and summing them up."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers, column_name, plural
from ..compiled.calls import allow_interrupt
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrices, Matrix, Vector, first_stored, flat, stored
from ..errors import GaussmixError
from ..notes import Option, Row
from .batch import Batch

_SLACK = 1e-5  # in a correlation, which may have been rounded
_LARGEST = 1e280
_UNKNOWN, _ASYMMETRIC, _INDEFINITE = range(1, 4)


class ErrorSums(NamedTuple):
    total: Floats  # the weighted sum of the covariances, as they are stored
    floor: Floats  # variances that leave every row's covariance positive semi-definite if they are taken from it
    weight: float

    @property
    def mean(self) -> Floats:
        return self.total / self.weight

    @property
    def noisy(self) -> Any:
        """Which columns have errors."""
        return self.total.any(axis=0)

    def of_columns(self, columns: Integers) -> ErrorSums:
        return ErrorSums(_block(self.total, columns), self.floor[columns], self.weight)


def errors_of_columns(columns: Integers, batch: Batch) -> Batch:
    if batch.errors is None or batch.errors.size == 0:
        return batch
    return batch._replace(errors=_block(batch.errors, columns))


def _block(stored: Floats, columns: Integers) -> Floats:
    return (stored if stored.shape[-2] == 1 else stored.take(columns, -2)).take(columns, -1)


class _Check(Struct):
    values: Matrix
    weights: Vector
    errors: Matrices
    total: Matrix
    floor: Vector
    factor: Matrix
    row: int
    column: int


def checked_errors(batch: Batch, names: tuple[str, ...] | None, first_row: int = 0) -> ErrorSums:
    """The errors of missing cells, and of rows of no weight, may be anything."""
    assert batch.errors is not None
    (_, height, width), d = batch.errors.shape, batch.values.shape[1]
    if batch.intervals is not None:
        raise GaussmixError(Option("errors"), " needs measured values, not intervals. Leave one of the two out.")
    if width != d:
        found = f" has {plural(width, 'column')}, and the measurements have {d}"
        listed = f": {', '.join(names[:8])}{', ...' * (d > 8)}" if names else ""
        raise GaussmixError(Option("errors"), f"{found}{listed}. Give an sd for each, in order; 0 for an exact one.")
    check = _Check(
        values=np.ascontiguousarray(batch.values, np.float64), weights=batch.frequencies, errors=batch.errors
    )
    check.total, check.floor, check.factor = np.zeros((height, d)), np.full(d, np.inf), np.zeros((height, d))
    flaw = _find_flaw(check)
    if flaw == _UNKNOWN:
        cell = Row.at(first_row + check.row), f", {column_name(names, check.column)}"
        raise GaussmixError(*cell, " has a value, but its error is missing or too large. Give both, or neither.")
    if flaw:
        needed = "symmetric" if flaw == _ASYMMETRIC else "positive semi-definite"
        raise GaussmixError(f"The error covariance of row {first_row + check.row} is not {needed}. Check its entries.")
    return ErrorSums(check.total, check.floor, float(check.weights.sum()))


@routine
def _find_flaw(check: _Check) -> int:
    """By the factorisation L D Lᵀ of each row's matrix on its observed cells."""
    factor, total, d = check.factor, check.total, len(check.floor)
    for t in range(len(check.values)):
        values, errors, weight = check.values[t], check.errors[t], check.weights[t]
        determinant, overlap = 1.0, 0.0  # of the correlations; the sum of their squares
        for i in range(d if weight > 0 else 0):
            row, line, variance = stored(errors, i), stored(factor, i), stored(errors, i)[i]
            check.row, check.column, pivot = t, i, variance * (1 + _SLACK) + 1e-300
            for c in range(first_stored(errors, i), i):
                line[c] = 0.0
                if not math.isnan(values[i] + values[c]):
                    if not abs(row[c]) + abs(variance) < _LARGEST:
                        return _UNKNOWN
                    unit = math.sqrt(abs(variance)) * math.sqrt(errors[c, c]) + 1e-300
                    if not abs(row[c] - errors[c, i]) <= _SLACK * unit:
                        return _ASYMMETRIC
                    entry = row[c]
                    for a in range(c):
                        entry -= line[a] * factor[c, a] * factor[a, a]
                    line[c] = entry / factor[c, c]
                    pivot -= line[c] * entry
                    total[i, c] += weight * row[c]
                    overlap += 2 * (row[c] / unit) ** 2
            line[i] = 1.0
            if not math.isnan(values[i]):
                if not variance < _LARGEST:
                    return _UNKNOWN
                if not pivot > 0:
                    return _INDEFINITE
                line[i] = pivot
                determinant *= max(pivot / (variance + 1e-300) - 2 * _SLACK, 0.0)
                stored(total, i)[i] += weight * variance
        least = max(1 - math.sqrt(overlap), determinant / math.e)  # no eigenvalue of the correlations is less
        for i in range(d if weight > 0 else 0):
            if not math.isnan(values[i]):
                check.floor[i] = min(check.floor[i], least * stored(errors, i)[i])
        allow_interrupt(len(flat(factor)))
    return 0
