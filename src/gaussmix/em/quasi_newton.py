"""Quasi-Newton acceleration of EM.

EM's step is the gradient of the log-likelihood, preconditioned by the complete-data information (Jamshidian and
Jennrich, 1997). So L-BFGS can learn the missing information from successive steps, with no further sweep.
Unlike Anderson's and SQUAREM's extrapolations, it always points uphill, which matters near saddles.
"""

import math

import numpy as np

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrices, Matrix, Vector, flat, stored
from ..kernels.covariances import apply, sandwich
from ..kernels.densities import find_precisions
from ..kernels.matrices import add_multiple, copy, dot, fill
from ..kernels.records import Densities, Parameters, Size, new_parameters

_MEMORY = 12  # steps
_MOST_STORED = 2**23  # numbers in the whole history
_RADIUS = 0.5  # the furthest that an extrapolation moves any one component, in its own units


class History(Struct):
    rows: float
    prior_share: float  # of the rows, which a prior adds to each component's information
    inflations: Vector  # of each component's information, by the rows that truncation hid
    step: Parameters  # EM's step from the current mixture
    gradient: Parameters
    extra: Parameters  # what the extrapolation adds to that step
    scratch: Parameters
    squares: Matrices
    primed: bool  # slot `newest + 1` holds the last point, gradient and step
    length: int
    newest: int
    moves: Matrix
    gradient_changes: Matrix
    step_changes: Matrix
    curvatures: Vector
    coefficients: Vector
    boost: float  # grows while the surface curves upward


def new_history(size: Size) -> History:
    step, gradient, extra, scratch = (new_parameters(size) for _ in range(4))
    slots = 1 + min(max(_MOST_STORED // (3 * len(step.values)), 2), _MEMORY)
    moves, gradient_changes, step_changes = np.zeros((3, slots, len(step.values)))
    return History(
        inflations=np.ones(size.k),
        step=step,
        gradient=gradient,
        extra=extra,
        scratch=scratch,
        squares=np.zeros((2, *size.covariance_shape[1:])),
        moves=moves,
        gradient_changes=gradient_changes,
        step_changes=step_changes,
        curvatures=np.zeros(slots),
        coefficients=np.zeros(slots),
    )


@routine
def _apply_information(
    history: History, at: Parameters, densities: Densities, change: Parameters, result: Parameters
) -> float:
    """result = the complete-data information times `change`. Returns the largest change to one component."""
    k, rank, d = at.loadings.shape
    sandwiched, largest = flat(history.squares[1]), 0.0
    for j in range(len(at.weights)):
        weight = at.weights[j] + history.prior_share
        relative, count = change.weights[j] / weight, history.rows * weight
        result.weights[j] = history.rows * relative
        distance = relative * relative
        if j < k:
            precision, count = stored(densities.precisions, j), count * history.inflations[j]
            apply(precision, count, change.means[j], result.means[j])
            for i in range(j * rank, (j + 1) * rank):
                along = dot(densities.basis[i], change.means[j], d)
                add_multiple(result.means[j], -count * along, densities.basis[i], d)
            if j < len(densities.precisions):
                sandwich(precision, change.covariances[j], history.squares)
            target = flat(result.covariances[j])
            for i in range(len(target)):
                target[i] = count / 2 * sandwiched[i]
            distance += dot(result.means[j], change.means[j], d) / count
            distance += dot(sandwiched, flat(change.covariances[j]), len(sandwiched)) / 2
        largest = max(largest, distance)
    return math.sqrt(largest)


@routine
def measure_step(history: History, current: Parameters, image: Parameters, densities: Densities) -> float:
    """Find EM's step and the gradient. Returns their product, which is close to that step's gain."""
    step, size = history.step.values, len(current.values)
    copy(image.values, step)
    add_multiple(step, -1.0, current.values, size)
    find_precisions(densities)
    _apply_information(history, current, densities, history.step, history.gradient)
    return dot(history.gradient.values, step, size)


@routine
def _remember(history: History, current: Parameters) -> None:
    point, gradient, step = current.values, history.gradient.values, history.step.values
    slots, size = history.moves.shape
    slot = (history.newest + 1) % slots
    if history.primed:
        move, gradient_change, step_change = (
            history.moves[slot],
            history.gradient_changes[slot],
            history.step_changes[slot],
        )
        for i in range(size):
            move[i] = point[i] - move[i]
        add_multiple(gradient_change, -1.0, gradient, size)
        add_multiple(step_change, -1.0, step, size)
        history.curvatures[slot] = dot(move, gradient_change, size)
        if history.curvatures[slot] > 0:
            history.newest, history.length, history.boost = slot, min(history.length + 1, slots - 1), 1.0
            slot = (slot + 1) % slots
        else:
            history.boost = min(3 * history.boost, 1e6)
    copy(point, history.moves[slot])
    copy(gradient, history.gradient_changes[slot])
    copy(step, history.step_changes[slot])
    history.primed = True


@routine
def plan_extrapolation(history: History, current: Parameters, densities: Densities) -> float:
    """Set `history.extra`. Returns twice the gain that the quadratic model expects from here to the top."""
    _remember(history, current)
    slots, size = history.moves.shape
    direction, residual, step = history.extra.values, history.scratch.values, history.step.values
    copy(step, direction)
    copy(history.gradient.values, residual)
    for age in range(history.length):
        slot = (history.newest + slots - age) % slots
        history.coefficients[slot] = dot(history.moves[slot], residual, size) / history.curvatures[slot]
        add_multiple(residual, -history.coefficients[slot], history.gradient_changes[slot], size)
        add_multiple(direction, -history.coefficients[slot], history.step_changes[slot], size)
    for age in range(history.length - 1, -1, -1):
        slot = (history.newest + slots - age) % slots
        excess = dot(history.gradient_changes[slot], direction, size) / history.curvatures[slot]
        add_multiple(direction, history.coefficients[slot] - excess, history.moves[slot], size)
    expected = history.boost * dot(direction, history.gradient.values, size)
    for i in range(size):
        direction[i] = history.boost * direction[i] - step[i]
    reach = _apply_information(history, current, densities, history.extra, history.scratch)
    if not (expected > 0 and math.isfinite(reach)):
        history.length = 0
        fill(direction, 0.0)
        return 0.0
    if reach > _RADIUS:
        add_multiple(direction, _RADIUS / reach - 1, direction, size)
    return expected
