"""Covariance updates. Each takes the sample covariances, in place, to the most likely ones in a family."""

import math

from ...compiled.routines import routine
from ...compiled.views import Matrices, Matrix, Vector, flat
from ...kernels.matrices import add_multiple, cholesky, copy, dot, fill, invert_lower, multiply, transpose
from ..workspace import Model
from .rotations import diagonalise, express, reset_axes, turn_axes, turn_matrix


@routine
def restrict(model: Model, covariances: Matrices) -> None:
    """The family's update, for sample covariances with weights `model.shares`."""
    shares, rows = model.shares, 0.0
    for j in range(len(shares)):
        rows += shares[j]
    for j in range(len(shares)):
        shares[j] /= rows
    if model.constrain_covariances:
        model.constrain_covariances(model, covariances)
    model.update(model, covariances)
    if model.stay_above_floor:
        model.stay_above_floor(model, covariances)
    model.oriented = True


@routine
def unconstrained(model: Model, covariances: Matrices) -> None:
    pass


@routine
def _pool(model: Model, covariances: Matrices, result: Matrix) -> None:
    """The weighted mean of the covariances, each divided by its volume."""
    pooled = flat(result)
    fill(pooled, 0.0)
    for j in range(len(covariances)):
        add_multiple(pooled, model.shares[j] / model.volumes[j], flat(covariances[j]), len(pooled))


@routine
def pooled(model: Model, covariances: Matrices) -> None:
    fill(model.volumes, 1.0)
    _pool(model, covariances, model.squares[0])
    for j in range(len(covariances)):
        copy(flat(model.squares[0]), flat(covariances[j]))


@routine
def along_columns(model: Model, covariances: Matrices) -> None:
    copy(flat(covariances), flat(model.spectra))
    model.rule(model)
    copy(flat(model.spectra), flat(covariances))


@routine
def _apply_rule(model: Model) -> None:
    k, d = model.spectra.shape
    for j in range(k):
        for c in range(d):
            model.spectra[j, c] = max(model.rotated[j, c, c], 1e-20 * abs(model.rotated[j, 0, 0]))
    model.rule(model)


@routine
def _compose(axes: Matrix, spectrum: Vector, covariance: Matrix, scratch: Matrix) -> None:
    for i in range(len(axes)):
        for c in range(len(axes)):
            scratch[c, i] = axes[i, c] * spectrum[i]
    multiply(scratch, axes, covariance)
    for i in range(len(axes)):
        for c in range(i):
            covariance[c, i] = covariance[i, c]


@routine
def along_own_axes(model: Model, covariances: Matrices) -> None:
    for j in range(len(covariances)):
        if not model.oriented:
            reset_axes(model.axes[j])
        express(covariances[j], model.axes[j], model.rotated[j], model.squares)
        diagonalise(model.rotated[j], model.axes[j], model.update_tol)
    _apply_rule(model)
    for j in range(len(covariances)):
        _compose(model.axes[j], model.spectra[j], covariances[j], model.squares[0])


@routine
def _improve_common_axes(model: Model) -> float:
    """Turn each pair of axes by the best angle for the current spectra, and return the gain for each row."""
    rotated, spectra, gain = model.rotated, model.spectra, 0.0
    k, d = spectra.shape
    for p in range(d):
        for q in range(p + 1, d):
            # The log-likelihood is a constant plus (a cos 2t + b sin 2t) / 2 at angle t.
            a = b = 0.0
            for j in range(k):
                contrast = model.shares[j] * (1 / spectra[j, q] - 1 / spectra[j, p])
                a += contrast * (rotated[j, p, p] - rotated[j, q, q]) / 2
                b += contrast * rotated[j, p, q]
            radius = math.sqrt(a * a + b * b)
            rise = b * b / (radius + a) if a > 0 else radius - a
            if rise > 1e-3 * model.update_tol:
                gain += rise / 2
                cosine, sine = (
                    math.sqrt(1 - rise / (2 * radius)),
                    math.copysign(math.sqrt(rise / (2 * radius)), b),
                )
                turn_axes(model.axes[0], p, q, cosine, sine)
                for j in range(k):
                    turn_matrix(rotated[j], p, q, cosine, sine)
    return gain


@routine
def along_common_axes(model: Model, covariances: Matrices) -> None:
    axes = model.axes[0]
    if not model.oriented:
        reset_axes(axes)
        fill(model.volumes, 1.0)
        _pool(model, covariances, model.squares[0])
        diagonalise(model.squares[0], axes, 1e-24)
    for j in range(len(covariances)):
        express(covariances[j], axes, model.rotated[j], model.squares)
    _apply_rule(model)
    for _ in range(200):
        gain = _improve_common_axes(model)
        _apply_rule(model)
        if not gain > model.update_tol:
            break
    for j in range(len(covariances)):
        _compose(axes, model.spectra[j], covariances[j], model.squares[0])


@routine
def proportional(model: Model, covariances: Matrices) -> None:
    """Alternates between the common matrix and the volumes."""
    k, d = model.spectra.shape
    common, whitener, precision, volumes = model.rotated[0], model.axes[0], model.squares[1], model.volumes
    fill(volumes, 1.0)
    for _ in range(500):
        _pool(model, covariances, common)
        cholesky(common, whitener)
        invert_lower(whitener)
        transpose(whitener, model.squares[0])
        multiply(model.squares[0], whitener, precision)
        change = 0.0
        for j in range(k):
            volume = dot(flat(precision), flat(covariances[j]), d * d) / d
            change += model.shares[j] * (volume / volumes[j] - 1) ** 2
            volumes[j] = volume
        if not change * d > model.update_tol:
            break
    for j in range(k):
        fill(model.spectra[j], volumes[j])
        fill(flat(covariances[j]), 0.0)
        add_multiple(flat(covariances[j]), volumes[j], flat(common), d * d)


@routine
def equal_determinants(model: Model, covariances: Matrices) -> None:
    k, d = model.spectra.shape
    common = 0.0
    for j in range(k):
        model.volumes[j] = math.exp(cholesky(covariances[j], model.squares[0]) / d)
        common += model.shares[j] * model.volumes[j]
    for j in range(k):
        entries = flat(covariances[j])
        for i in range(d * d):
            entries[i] *= common / model.volumes[j]
