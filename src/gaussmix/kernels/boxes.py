"""A normal's mass in a box, and the slopes of its log.

Genz's (1992) separation of variables integrates the last column exactly, and the others at nodes. The slopes are those
of that very sum, by reverse differentiation, so EM can converge on it even where the nodes are sparse.
"""

import math
from functools import cache

import numpy as np

from ..checks import Floats
from ..compiled.calls import allow_interrupt
from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Indices, Matrices, Matrix, Vector, first_stored, flat, stored
from .matrices import cholesky, fill, invert_lower, multiply, transpose
from .records import Box, Densities

LEAST_MASS = 1e-280
_FAR = 8.3  # sds, beyond which a tail is lost in the rounding of 1
END = 37.0  # sds, which stand for infinity
_STEPS = {1: 1 / 24, 2: 1 / 4, 3: 1 / 3}  # of the tanh-sinh rule, by the number of columns that need nodes
_SOBOL_BITS = 12
_SMOOTH = 3  # one in so many of the nodes serves two columns that are not strongly correlated
_LOWER, _UPPER, _MASS, _Z, _PULL, _NODE = range(6)  # the rows of `Box.path`


@cache
def _nodes(dimensions: int) -> Floats:
    """Points in the unit cube, each followed by its weight."""
    if dimensions == 0:
        return np.ones((1, 1))
    if dimensions not in _STEPS:
        from scipy.stats.qmc import Sobol

        points = Sobol(dimensions, scramble=False).random_base2(_SOBOL_BITS)
        return np.pad(points + 0.5 / len(points), [(0, 0), (0, 1)], constant_values=1 / len(points))
    t = np.arange(-3, 3.01, _STEPS[dimensions])
    points = 1 / (1 + np.exp(-np.pi * np.sinh(t)))
    grid = np.indices([len(t)] * dimensions).reshape(dimensions, -1).T
    weights = (np.cosh(t) * points * points[::-1])[grid].prod(axis=1)
    nodes = np.column_stack([points[grid], weights / weights.sum()])
    return np.ascontiguousarray(nodes[nodes[:, -1] > 1e-16])


def new_box(columns: int, independent: bool = False) -> Box:
    """Where the columns are `independent` any one node is exact, and only the diagonal's slopes are meaningful."""
    nodes = np.append(np.full(columns - 1, 0.5), 1.0)[None] if independent else _nodes(columns - 1)
    slopes, squares = np.zeros((columns + 1, columns)), np.zeros((3, columns, columns))
    return Box(
        nodes=nodes,
        bounds=np.zeros((2, columns)),
        covariance=squares[0],
        slopes=slopes,
        factor_slopes=slopes[:-1],
        mean_slopes=slopes[-1],
        path=np.zeros((_NODE + 1, columns)),
        squares=squares[1:],
    )


@routine
def place_box(box: Box, densities: Densities, mean: Vector, covariance: Matrix, errors: Matrix) -> None:
    """Take the normal with this mean, and the sum of a stored covariance and any errors, on the bounded columns."""
    columns, bounds = densities.bounded, densities.bounds
    for a in range(len(columns)):
        i = columns[a]
        box.bounds[0, a], box.bounds[1, a] = bounds[0, a] - mean[i], bounds[1, a] - mean[i]
        for b in range(a + 1):
            c, entry = columns[b], 0.0
            if c >= first_stored(covariance, i):
                entry += stored(covariance, i)[c]
            if len(errors) and c >= first_stored(errors, i):
                entry += stored(errors, i)[c]
            box.covariance[a, b] = entry
        if len(densities.floor):
            box.covariance[a, a] -= densities.floor[i]


@routine
def _tail(z: float) -> float:
    return math.erfc(abs(z) * math.sqrt(0.5)) / 2 if abs(z) < END else 0.0


@routine
def _between(lower: float, upper: float, lower_tail: float, upper_tail: float) -> float:
    return (
        lower_tail - upper_tail if lower > 0 else upper_tail - lower_tail if upper < 0 else 1 - lower_tail - upper_tail
    )


@routine
def _height(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi) if abs(z) < END else 0.0


@routine
def _upper_quantile(tail: float) -> float:
    """Abramowitz and Stegun's 26.2.23, and a step of Halley's method."""
    tail = max(tail, LEAST_MASS)
    t = math.sqrt(-2 * math.log(tail))
    z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    step = (math.erfc(z * math.sqrt(0.5)) / 2 - tail) / _height(z)
    return z + step / (1 - z * step / 2)


@routine
def _follow(box: Box, node: Vector) -> float:
    """The product of each column's mass, given those before it at the node's quantiles of their ranges."""
    factor, path, product = box.covariance, box.path, 1.0
    for i in range(len(factor)):
        shift = 0.0
        for c in range(i):
            shift += factor[i, c] * path[_Z, c]
        lower = min(max((box.bounds[0, i] - shift) / factor[i, i], -END), END)
        upper = min(max((box.bounds[1, i] - shift) / factor[i, i], -END), END)
        below, above = _tail(lower), _tail(upper)
        mass = _between(lower, upper, below, above)
        product *= mass
        if not product > LEAST_MASS:
            return 0.0
        path[_LOWER, i], path[_UPPER, i], path[_MASS, i] = lower, upper, mass
        if i < len(factor) - 1:
            below = (1 - below if lower > 0 else below) + node[i] * mass
            above = (1 - above if upper < 0 else above) + (1 - node[i]) * mass
            path[_Z, i] = _upper_quantile(above) if above < below else -_upper_quantile(below)
    return product


@routine
def _retrace(box: Box, node: Vector, weight: float) -> None:
    """Add the slopes of the log of that product, on the mean and on the Cholesky factor."""
    factor, path, last = box.covariance, box.path, len(box.covariance) - 1
    for i in range(last + 1):
        path[_PULL, i] = 0.0
    for i in range(last, -1, -1):
        pull = path[_PULL, i] / _height(path[_Z, i]) if i < last else 0.0
        on_lower = _height(path[_LOWER, i]) * (pull * (1 - node[i]) - weight / path[_MASS, i])
        on_upper = _height(path[_UPPER, i]) * (pull * node[i] + weight / path[_MASS, i])
        on_mean = -(on_lower + on_upper) / factor[i, i]
        box.mean_slopes[i] += on_mean
        box.factor_slopes[i, i] -= (on_lower * path[_LOWER, i] + on_upper * path[_UPPER, i]) / factor[i, i]
        for c in range(i):
            box.factor_slopes[i, c] += on_mean * path[_Z, c]
            path[_PULL, c] += on_mean * factor[i, c]


@routine
def _integrate(box: Box, start: float, stop: float, stride: int, with_slopes: bool) -> float:
    """Between two quantiles of the first column's range."""
    node, mass = box.path[_NODE], 0.0
    for i in range(0, len(box.nodes) if stop > start else 0, stride):
        for c in range(len(node)):
            node[c] = box.nodes[i, c]
        node[0] = start + (stop - start) * node[0]
        share = stride * (stop - start) * box.nodes[i, len(node) - 1] * _follow(box, node)
        mass += share
        if with_slopes and share > 0:
            _retrace(box, node, share)
    allow_interrupt(100 * len(flat(box.nodes)))
    return mass


@routine
def _crossing(box: Box, side: int) -> float:
    """The quantile of the first column's range at which the second one's mean meets a bound."""
    factor = box.covariance
    lower, upper = box.bounds[0, 0] / factor[0, 0], box.bounds[1, 0] / factor[0, 0]
    z = min(max(box.bounds[side, 1] / factor[1, 0], lower), upper)
    whole = _between(lower, upper, _tail(lower), _tail(upper))
    return min(max(_between(lower, z, _tail(lower), _tail(z)) / (whole + LEAST_MASS), 0.0), 1.0)


@routine
def box_mass(box: Box, with_slopes: bool) -> float:
    """`box.slopes` becomes twice the gradient of the log mass in the covariance, and then that in the mean."""
    factor, slopes, cut, mass = box.covariance, flat(box.slopes), False, 0.0
    for i in range(len(factor)):
        nearest = min(-box.bounds[0, i], box.bounds[1, i])
        cut |= nearest < 0 or nearest * nearest < _FAR**2 * factor[i, i]
    fill(slopes, 0.0)
    box.shift = 0.0
    if not cut:
        return 1.0
    if not math.isfinite(cholesky(factor, factor)):
        return LEAST_MASS
    last, stride = 0.0, _SMOOTH if len(factor) == 2 and len(box.nodes) > 1 else 1
    if len(factor) == 2 and abs(factor[1, 0]) > factor[1, 1]:  # the second column's mass has steps, which need nodes
        lower, upper = _crossing(box, 0), _crossing(box, 1)
        first, last, stride = min(lower, upper), max(lower, upper), 1
        mass = _integrate(box, 0.0, first, stride, with_slopes) + _integrate(box, first, last, stride, with_slopes)
    mass += _integrate(box, last, 1.0, stride, with_slopes)
    if with_slopes and mass > 0:
        for i in range(len(slopes)):
            slopes[i] /= mass
        _to_covariance(box)
    return min(max(mass, LEAST_MASS), 1.0)


@routine
def _to_covariance(box: Box) -> None:
    """From the slopes on the Cholesky factor (Murray, 2016)."""
    factor, inner, turned, b = box.covariance, box.squares[0], box.squares[1], len(box.covariance)
    for i in range(b):
        whitened = 0.0
        for a in range(i, b):
            whitened += factor[a, i] * box.mean_slopes[a]
        box.shift += whitened * whitened
        for c in range(i + 1):
            entry = 0.0
            for a in range(i, b):
                entry += factor[a, i] * box.factor_slopes[a, c]
            inner[i, c] = inner[c, i] = entry
    invert_lower(factor)
    multiply(inner, factor, turned)
    transpose(factor, inner)
    multiply(inner, turned, box.factor_slopes)


class _Normals(Struct):
    densities: Densities
    means: Matrix
    covariances: Matrices
    errors: Matrices
    masses: Matrix


def box_masses(columns: Indices, bounds: Floats, means: Floats, covariances: Floats, errors: Floats) -> Floats:
    """For each of the stored `errors` and each normal, the mass between the bounds on these columns."""
    arrays = {"means": means, "covariances": covariances, "errors": errors}
    normals = _Normals(densities=Densities(bounded=columns, bounds=bounds), masses=np.empty((len(errors), len(means))))
    for name, array in arrays.items():
        setattr(normals, name, np.ascontiguousarray(array, np.float64))
    _find_masses(new_box(len(columns), max(covariances.shape[1], errors.shape[1]) == 1), normals)
    return normals.masses


@routine
def _find_masses(box: Box, normals: _Normals) -> None:
    for t in range(len(normals.errors)):
        for j in range(len(normals.means)):
            place_box(box, normals.densities, normals.means[j], normals.covariances[j], normals.errors[t])
            normals.masses[t, j] = box_mass(box, False)
