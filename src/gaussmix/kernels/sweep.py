"""The sweep: one fused pass that takes rows to statistics."""

from ..compiled.routines import routine
from .deconvolution import accumulate_noisy, find_true_moments, new_deconvolution, noisy_log_densities
from .expectation import (
    diagonal_log_densities,
    find_log_densities,
    find_posteriors,
    full_log_densities,
    shared_log_densities,
)
from .factors import add_sketch, factor_log_densities, factor_log_density, fill_from_factors
from .incomplete import accumulate_incomplete, incomplete_log_densities, new_gaps
from .intervals import accumulate_intervals, interval_log_densities
from .loading import load_tile
from .matrices import fill
from .moments import accumulate_each, accumulate_pooled, recentre_pooled
from .records import Cells, Form, Size, Sweep, new_statistics, new_tile
from .student import discount_far_rows, widen_tails
from .truncation import set_bounded_steps


@routine
def sweep_rows(sweep: Sweep, start: int, stop: int) -> None:
    fill(sweep.statistics.values, 0.0)
    for first in range(start, stop, sweep.tile.capacity):
        load_tile(sweep.rows, sweep.tile, first, stop)
        find_log_densities(sweep)
        find_posteriors(sweep)
        sweep.accumulate(sweep)
    if sweep.densities.shared and sweep.densities.tied:
        recentre_pooled(sweep)
    if sweep.finish:
        sweep.finish(sweep)


_STEPS = {
    Form.DIAGONAL: (diagonal_log_densities, accumulate_each),
    Form.TIED: (shared_log_densities, accumulate_pooled),
    Form.ALIGNED: (shared_log_densities, accumulate_each),
    Form.FULL: (full_log_densities, accumulate_each),
}
# Smaller posteriors are lost in the rounding of the sums. Leaving them out saves work and avoids denormals.
CUTOFF = {"float64": -32.0, "float32": -18.0}


def new_sweep(size: Size, lane: str = "float64") -> Sweep:
    """Scratch and steps for a sweep. The caller supplies the rows and the densities."""
    sweep = Sweep(tile=new_tile(size, lane), statistics=new_statistics(size), cutoff=CUTOFF[lane])
    log_densities, accumulate = _STEPS[size.form]
    if size.heavy:
        sweep.widen_tails, sweep.discount_far_rows = widen_tails, discount_far_rows
    if size.rank:
        log_densities, sweep.factor_log_density, sweep.add_sketch = factor_log_densities, factor_log_density, add_sketch
    if size.errors:
        log_densities, accumulate = noisy_log_densities, accumulate_noisy
        sweep.deconvolution, sweep.finish = new_deconvolution(size), find_true_moments
        if size.bounded:
            set_bounded_steps(sweep, size)
    elif size.cells == Cells.INCOMPLETE:
        log_densities, accumulate = incomplete_log_densities, accumulate_incomplete
        sweep.gaps = new_gaps(size, sweep.tile.capacity)
        sweep.fill_from_factors = fill_from_factors if size.rank else None
    elif size.cells == Cells.INTERVALS:
        log_densities, accumulate = interval_log_densities, accumulate_intervals
    sweep.log_densities, sweep.accumulate = log_densities.variant(lane), accumulate.variant(lane)
    return sweep
