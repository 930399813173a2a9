"""What a value that is only known to lie in an interval contributes: a truncated normal's mass and moments."""

import math

from ..compiled.routines import routine
from ..compiled.views import Vector
from .densities import LOG_TWO_PI
from .expectation import diagonal_log_densities
from .moments import accumulate_each, weigh
from .records import Sweep

_ROOT_HALF = math.sqrt(0.5)


@routine
def _mills_ratio(z: float) -> float:
    """The upper tail's mass over the density, for z >= 0."""
    if z < 20:
        return math.erfc(z * _ROOT_HALF) / 2 * math.exp((z * z + LOG_TWO_PI) / 2)
    fraction = z
    for depth in range(10, 0, -1):
        fraction = z + depth / fraction
    return 1 / fraction


@routine
def _truncate(lower: float, upper: float, width: float, moments: Vector) -> float:
    """The log mass of a standard normal between the bounds. Sets moments[0] = E z and moments[1] = E z^2."""
    middle = (lower + upper) / 2
    if width * max(1.0, abs(middle)) < 1e-3 and math.isfinite(width):  # a difference of masses would cancel
        variance = width * width / 12
        moments[0] = middle * (1 - variance)
        moments[1] = moments[0] * moments[0] + variance
        return math.log(width) - (middle * middle * (1 - variance) + variance + LOG_TWO_PI) / 2
    sign = 1.0
    if middle < 0:
        lower, upper, sign = -upper, -lower, -1.0
    # Everything is relative to the density at the point nearest the mean, so that nothing underflows.
    nearest = max(lower, 0.0)
    at_lower = math.exp((nearest - lower) * (nearest + lower) / 2)
    at_upper = math.exp((nearest - upper) * (nearest + upper) / 2)
    if lower > 0:
        mass = _mills_ratio(lower) - at_upper * _mills_ratio(upper)
    else:
        mass = (math.erf(upper * _ROOT_HALF) - math.erf(lower * _ROOT_HALF)) / 2 * math.exp(LOG_TWO_PI / 2)
    moments[0] = sign * (at_lower - at_upper) / mass
    moments[1] = 1 + ((lower * at_lower if at_lower else 0.0) - (upper * at_upper if at_upper else 0.0)) / mass
    return math.log(mass) - (nearest * nearest + LOG_TWO_PI) / 2


@routine
def _evaluate(sweep: Sweep, j: int, t: int) -> float:
    """The log of component j's mass on row t, less its log density at its mean; the moments go to the strip."""
    bounds, moments = sweep.rows.intervals[sweep.tile.ids[t]], sweep.tile.strip[0]
    mean, scale = sweep.densities.means[j, 0], sweep.densities.scales[j, 0]
    lower, upper = (bounds[0] - mean) * scale, (bounds[1] - mean) * scale
    if bounds[0] == bounds[1]:
        moments[0], moments[1] = lower, lower * lower
        return -lower * lower / 2
    return _truncate(lower, upper, (bounds[1] - bounds[0]) * scale, moments) + LOG_TWO_PI / 2 - math.log(scale)


@routine
def _all_exact(sweep: Sweep) -> bool:
    exact = True
    for t in range(sweep.tile.count):
        bounds = sweep.rows.intervals[sweep.tile.ids[t]]
        exact &= bounds[0] == bounds[1]
    return exact


@routine
def interval_log_densities(sweep: Sweep) -> None:
    diagonal_log_densities(sweep)
    for j in range(0 if _all_exact(sweep) else len(sweep.densities.means)):
        for t in range(sweep.tile.count):
            log_mass = sweep.densities.constants[j] + _evaluate(sweep, j, t)
            sweep.tile.posteriors[j, t] = log_mass if log_mass > -1e300 else -1e300


@routine
def accumulate_intervals(sweep: Sweep) -> None:
    if _all_exact(sweep):
        accumulate_each(sweep)
        return
    tile, moments = sweep.tile, sweep.tile.strip[0]
    for i in range(tile.live_count):
        j = tile.live[i]
        weigh(sweep, j)
        sd = 1 / sweep.densities.scales[j, 0]
        for t in range(tile.count):
            share = tile.posteriors[j, t]
            if share > 0:
                _evaluate(sweep, j, t)
                sweep.statistics.first[j, 0] += share * sd * moments[0]
                sweep.statistics.second[j, 0, 0] += share * sd * sd * moments[1]
