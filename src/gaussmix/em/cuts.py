"""Where to cut a component in two."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..distribution.components import Components
from .sample import Sample

_MOST_ROWS, _ROWS_PER_COMPONENT = 4000, 60  # that are examined
_MOST_CELLS = 1_000_000
_POWER_STEPS = 3


class Cuts(NamedTuple):
    """Two for each component. Cut i is of component i % k."""

    shifts: Floats  # one sd along each
    order: list[int]  # the most promising first


def find_cuts(components: Components, labels: Integers, sample: Sample) -> Cuts:
    k, d = components.means.shape
    some = sample.one_in(-(-sample.count // (min(_MOST_ROWS, _MOST_CELLS // d) + _ROWS_PER_COMPONENT * k)))
    rows, labels, weights = sample.filled.take(some, 0), labels[some], sample.batch.frequencies[some]
    offsets, pooled = rows - components.means[labels], np.tensordot(components.weights, components.covariances, 1)
    if components.diagonal:
        shifts, coordinates = _widest_columns(components.variances, pooled[0], sample.scale)
        if d > 2:
            shifts[1], coordinates[1] = _turned(coordinates[1], np.sqrt(components.variances), offsets, labels, weights)
    else:
        shifts, coordinates = _widest_axes(components.covariances, pooled, sample.scale)
    scores = [_abnormality(_along(axes, offsets, labels), labels, weights, k) for axes in coordinates[: min(d, 2)]]
    by_shape = np.argsort(-np.concatenate(scores), kind="stable")
    # Among overlapping neighbours every component looks flat, and one that covers two groups only looks large.
    by_size = np.argsort(-np.log(components.weights) - components.log_volumes / d, kind="stable")
    in_turn = np.column_stack([by_shape, np.resize(by_size, len(by_shape))])
    return Cuts(shifts.reshape(-1, d), list(dict.fromkeys(in_turn.ravel().tolist())))


def _widest_axes(covariances: Floats, pooled: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """Next to the other components, and next to the data's scale: a shift of one sd, and the coordinate along it."""
    spectrum, axes = np.linalg.eigh(pooled / np.outer(scale, scale))
    by_pooled = axes.T / np.sqrt(np.maximum(spectrum, 1e-12 * spectrum[-1]))[:, None]
    whiteners = np.stack([by_pooled, np.eye(len(scale))])[:, None] / scale
    spectra, directions = np.linalg.eigh(whiteners @ covariances @ whiteners.swapaxes(-1, -2))
    coordinates = (directions[..., None, :, -1] @ whiteners) / np.sqrt(spectra[..., -1, None, None])
    return (coordinates @ covariances)[:, :, 0], coordinates[:, :, 0]


def _widest_columns(variances: Floats, pooled: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """As `_widest_axes`, for diagonal components."""
    chosen = (variances / np.stack([pooled, scale**2])[:, None]).argmax(axis=2)[..., None] == np.arange(len(scale))
    return chosen * np.sqrt(variances), chosen / np.sqrt(variances)


def _turned(axes: Floats, sds: Floats, offsets: Floats, labels: Integers, weights: Floats) -> tuple[Floats, Floats]:
    """Toward the principal axis of each diagonal component's rows, which shows two groups that no one column does."""
    shifts = axes * sds**2
    for j in np.unique(labels):
        own = labels == j
        z, shares, axis = offsets[own] / sds[j], weights[own] / weights[own].sum(), axes[j] * sds[j]
        for _ in range(_POWER_STEPS):
            axis = axis + (shares * (z @ axis)) @ z
            axis /= np.linalg.norm(axis)
        sd = np.sqrt(max(shares @ (z @ axis) ** 2, 1.0))
        shifts[j], axes[j] = (sd * axis).clip(-1, 1) * sds[j], axis / sds[j]
    return shifts, axes


def _along(axes: Floats, offsets: Floats, labels: Integers) -> Floats:
    return np.einsum("ij,ij->i", offsets, axes[labels])


def _abnormality(z: Floats, labels: Integers, weights: Floats, k: int) -> Floats:
    """How far each component's coordinates are from standard normal, after Jarque and Bera."""
    z, counts = z.clip(-4, 4), np.bincount(labels, weights, k) + 1e-9
    squares = z * z
    second, third, fourth = (
        np.bincount(labels, power * weights, k) / counts for power in (squares, squares * z, squares * squares)
    )
    second += 1e-9
    flatness = 3 - fourth / second**2
    # A flat top is the mark of two groups; heavy tails less so. The last term serves covariances that are not free.
    shape = third**2 / second**3 / 12 + np.where(flatness > 0, flatness**2 / 6, np.minimum(flatness**2, 9) / 48)
    return counts * (shape + np.maximum(second - 1, 0) ** 2)
