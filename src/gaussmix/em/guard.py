"""The guard against spurious maxima.

A component with few rows for its parameters can earn likelihood by fitting their accidents. So where rows are
scarce, candidates are ranked as if their covariances were shrunk toward the pooled one. The fit that is
returned is never shrunk.
"""

import math

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrices, Matrix, flat
from ..families.floors import count_at_floor
from ..kernels.matrices import add_multiple, cholesky, copy, dot, fill, invert_lower, multiply
from ..kernels.records import Parameters
from .loop import Run

BORROWED_PER_COLUMN = 3.0
DISQUALIFIED = 1e12
_CROWDED = 4.0  # times the sound rows: an average component with fewer leaves no room to be sound


class Guard(Struct):
    span: int  # see `Problem.span`
    parameters: int
    copies: float
    least_rows: float
    sound_rows: float
    healthy_only: bool  # any fit beats a collapsed one; otherwise a far outlier can earn a component

    # The verdict.
    score: float  # the objective, less the penalties
    thin_penalty: float  # the part that counts across models, whose criterion charges for the other components
    collapsed: bool


@routine
def shrink(mixture: Parameters, n: float, borrowed: float, result: Matrices, scratch: Matrix) -> None:
    """Each covariance, as if it had this many more rows with the pooled covariance."""
    pooled, mass = flat(scratch), 0.0
    fill(pooled, 0.0)
    for j in range(len(result)):
        add_multiple(pooled, mixture.weights[j], flat(mixture.covariances[j]), len(pooled))
        mass += mixture.weights[j]
    for j in range(len(result)):
        own, pull = flat(result[j]), borrowed / (n * mixture.weights[j] + borrowed)
        copy(flat(mixture.covariances[j]), own)
        add_multiple(own, -pull, own, len(own))
        add_multiple(own, pull / mass, pooled, len(own))


@routine
def _divergence(own: Matrix, wider: Matrix, squares: Matrices) -> float:
    """What each row loses in log-likelihood under the wider covariance. Overwrites that one."""
    d, result = own.shape[1], 0.0
    if len(own) == 1:
        for c in range(d):
            result += own[0, c] / wider[0, c] - 1 + math.log(wider[0, c]) - math.log(own[0, c])
        return result / 2
    fill(flat(squares), 0.0)
    result = cholesky(wider, squares[0]) - cholesky(own, squares[1]) - d
    invert_lower(squares[0])
    multiply(squares[0], squares[1], wider)
    return (result + dot(flat(wider), flat(wider), d * d)) / 2


@routine
def _clip(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@routine
def _thinness(guard: Guard, rows: float) -> float:
    """1 for a component too small for a covariance of full rank, fading to 0 for a sound one."""
    return _clip((guard.sound_rows - rows) / (guard.sound_rows - guard.span - 1))


@routine
def judge(run: Run, guard: Guard) -> None:
    """Pass the verdict on a finished run."""
    mixture, wider, n, k = run.current, run.image.covariances, run.history.rows, len(run.current.means)
    # 1 with fewer rows than parameters, fading to 0 at twice as many. It is the same for every candidate.
    # Up to two columns there are few accidents to fit, and thin components are the only danger.
    scarcity = _clip(2 - n / guard.copies / guard.parameters) * _clip((mixture.means.shape[1] - 2) / 3)
    # Without a price, a wasted component would cost nothing. Only a true outlier should get one.
    price = 3 * guard.parameters / k
    # Where even the average component is thin, only a far smaller one pays, or a few would swallow the rows of all.
    crowding = max(_CROWDED * guard.sound_rows * k / n, 1.0)
    penalty, shrunk = 0.0, False
    guard.thin_penalty, guard.collapsed = 0.0, False
    for j in range(k if k > 1 else 0):
        rows = n * mixture.weights[j]
        guard.collapsed |= rows < guard.least_rows or run.model.floored[j] >= 0
        # A small component may pick the rows with the most copies, and so have fewer still that differ.
        suspicion = max(scarcity, _thinness(guard, rows / (2 * guard.copies - 1)))
        if guard.span > 0 and suspicion > 0:
            if not shrunk:
                shrink(mixture, n, BORROWED_PER_COLUMN * guard.span * guard.copies, wider, run.model.squares[0])
                shrunk = True
            loss = rows * _divergence(mixture.covariances[j], wider[j], run.model.squares)
            # In the directions that its rows do not span, they sit at the mean and not one sd from it.
            if run.model.floored[j] >= 0:
                loss += rows * count_at_floor(mixture.covariances[j], run.model.floors[j], run.sharpness[j]) / 2
            guard.thin_penalty += _thinness(guard, rows) * (loss + price)
            penalty += suspicion * loss + _thinness(guard, rows * crowding) * price
    if math.isnan(penalty) or (guard.healthy_only and guard.collapsed):
        penalty = DISQUALIFIED
    guard.score = run.objective - penalty
