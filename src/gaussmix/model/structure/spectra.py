"""Rules for volume and shape (Celeux and Govaert, 1995).

Each takes `model.spectra`, the components' sample variances along their axes, to the most likely variances
that the rule allows.
"""

import math

from ...compiled.routines import routine
from ...kernels.matrices import add_multiple, copy, fill
from ..workspace import Model


@routine
def free(model: Model) -> None:
    pass


@routine
def equal(model: Model) -> None:
    spectra, pooled = model.spectra, model.vectors[0]
    fill(pooled, 0.0)
    for j in range(len(spectra)):
        add_multiple(pooled, model.shares[j], spectra[j], len(pooled))
    for j in range(len(spectra)):
        copy(pooled, spectra[j])


@routine
def spheres(model: Model) -> None:
    k, d = model.spectra.shape
    for j in range(k):
        trace = 0.0
        for c in range(d):
            trace += model.spectra[j, c]
        fill(model.spectra[j], trace / d)


@routine
def equal_spheres(model: Model) -> None:
    equal(model)
    spheres(model)


@routine
def equal_volume(model: Model) -> None:
    spectra, volumes = model.spectra, model.volumes
    k, d = spectra.shape
    common = 0.0
    for j in range(k):
        log_determinant = 0.0
        for c in range(d):
            log_determinant += math.log(spectra[j, c])
        volumes[j] = math.exp(log_determinant / d)
        common += model.shares[j] * volumes[j]
    for j in range(k):
        for c in range(d):
            spectra[j, c] *= common / volumes[j]


@routine
def equal_shape(model: Model) -> None:
    """Alternates between the shape and the volumes; the problem is convex in their logarithms."""
    spectra, volumes, shape = model.spectra, model.volumes, model.vectors[0]
    k, d = spectra.shape
    fill(volumes, 1.0)
    for _ in range(500):
        fill(shape, 0.0)
        for j in range(k):
            add_multiple(shape, model.shares[j] / volumes[j], spectra[j], d)
        change = 0.0
        for j in range(k):
            volume = 0.0
            for c in range(d):
                volume += spectra[j, c] / (shape[c] * d)
            change += model.shares[j] * (volume / volumes[j] - 1) ** 2
            volumes[j] = volume
        if not change * d > model.update_tol:
            break
    for j in range(k):
        for c in range(d):
            spectra[j, c] = volumes[j] * shape[c]
