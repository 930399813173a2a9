"""Truncation of rows with measurement errors. The bounds cut the measured values, so each row had its own chance."""

import math

from ..compiled.routines import routine
from ..compiled.views import flat
from .boxes import box_mass, place_box
from .matrices import add_multiple, copy, fill
from .records import EXPECTED, LOGLIK, SHIFT, Sweep


@routine
def condition_on_recording(sweep: Sweep) -> None:
    """Divide each row's likelihood by its chance of being recorded, and add up the slopes of that chance."""
    tile, densities, box, terms = sweep.tile, sweep.densities, sweep.box, sweep.recording_terms
    sums, width = sweep.statistics.recording, terms.shape[1]
    fill(flat(terms), 0.0)
    for t in range(tile.count):
        errors, chance = sweep.rows.errors[tile.ids[t]], 0.0
        for j in range(len(terms)):
            terms[j, width + EXPECTED] = densities.population[j]
            if j < len(densities.means):
                place_box(box, densities, densities.means[j], densities.covariances[j], errors)
                terms[j, width + EXPECTED] *= box_mass(box, True)
                copy(flat(box.slopes), terms[j])
                terms[j, width + SHIFT] = box.shift
            chance += terms[j, width + EXPECTED]
        sweep.statistics.totals[LOGLIK] -= tile.weights[t] * math.log(chance)
        for j in range(len(terms)):
            share = tile.weights[t] * terms[j, width + EXPECTED] / chance
            terms[j, width + EXPECTED] = 1.0
            add_multiple(sums[j], share, terms[j], width)
