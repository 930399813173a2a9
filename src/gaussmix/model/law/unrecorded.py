"""Truncation's part of the M step: the recorded rows' statistics, completed by rows outside the bounds.

In the loop a weight is a component's share of the recorded rows (Lee and Scott, 2012), and its density is divided by
its mass p within the bounds. Adding N whole normal rows, and taking away the n that are expected within the bounds,
gives a step along the gradient whatever N is. EM has N = n / p, and crawls where p is small. A much smaller N is
enough to outweigh the information in the recorded rows.
"""

import math

from ...compiled.routines import routine
from ...compiled.views import Matrix, Vector, first_stored, flat, stored
from ...kernels.boxes import box_mass, place_box
from ...kernels.matrices import add_multiple, copy, fill
from ...kernels.records import EXPECTED, SHIFT, Parameters, Statistics
from ..workspace import Model, Recording

LEAST_RECORDED = 1e-6  # of a component. Less is penalised, since the likelihood may rise for ever as it recedes.


@routine
def recorded_share(recording: Recording, at: Parameters, j: int, with_slopes: bool) -> float:
    """Of component j, with typical errors."""
    place_box(recording.box, recording.densities, at.means[j], at.covariances[j], recording.errors)
    return box_mass(recording.box, with_slopes)


@routine
def excess(share: float) -> float:
    """The penalty is half its square, times the stiffness."""
    return max(math.log(LEAST_RECORDED / share), 0.0)


@routine
def complete(model: Model, statistics: Statistics, current: Parameters) -> None:
    """Fill in `recording.completed`, and put the counts for the weights in `model.counts`."""
    recording, completed = model.recording, model.recording.completed
    box, sums, (k, d) = recording.box, recording.sums, current.means.shape
    copy(statistics.values, completed.values)
    copy(statistics.counts, model.counts)
    if recording.densities.sharp:
        return
    for j in range(len(statistics.recording)):  # each row has had its own chance, and the weights are a little off
        model.counts[j] *= current.weights[j] / (statistics.recording[j, len(sums) + EXPECTED] + 1e-300)
    for j in range(k):
        count, share = statistics.counts[j], recorded_share(recording, current, j, True)
        fill(sums, 0.0)
        if len(statistics.recording):
            copy(statistics.recording[j], sums)
        expected, pull = sums[len(sums) + EXPECTED], recording.stiffness * excess(share)
        add_multiple(sums, count - expected - pull, flat(box.slopes), len(flat(box.slopes)))
        rows = max(count, expected) + pull + 1e-300
        shift = (sums[len(sums) + SHIFT] + abs(count - expected - pull) * box.shift) / rows
        # Enough to keep the covariance positive definite wherever the rows are.
        whole = rows * (1 + math.sqrt(shift) + shift)
        if pull:
            whole += recording.stiffness * box.shift * (1 + box.shift / 2)
        if model.textbook:
            whole = max(whole, rows / share) if expected or pull else rows / share
        elif not (expected or pull):
            whole = min(whole, rows / share)
        completed.counts[j] = whole
        recording.inflations[j] = (whole + model.prior_count + 1e-9) / (count + model.prior_count + 1e-9)
        _add_unrecorded(recording, current.covariances[j], whole - count, completed.first[j], completed.second[j])
        for c in range(d):  # a ridge is for the recorded rows
            stored(completed.second[j], c)[c] -= (whole - count) * model.ridges[j, c]


@routine
def _add_unrecorded(recording: Recording, covariance: Matrix, count: float, first: Vector, second: Matrix) -> None:
    """The covariances with the bounded columns carry their slopes to all others."""
    bounded, sums, carried = recording.densities.bounded, recording.sums, recording.carried
    b, crossed = len(bounded), recording.crossed
    for i in range(covariance.shape[1]):
        for a in range(b):
            crossed[i, a] = stored(covariance, i)[bounded[a]] if len(covariance) > 1 or bounded[a] == i else 0.0
        fill(carried, 0.0)
        for a in range(b):
            first[i] -= crossed[i, a] * sums[b * b + a]
            for other in range(b):
                carried[other] += crossed[i, a] * sums[a * b + other]
        for c in range(first_stored(covariance, i), i + 1):
            entry = count * stored(covariance, i)[c]
            for a in range(b):
                entry -= carried[a] * crossed[c, a]
            stored(second, i)[c] += entry
