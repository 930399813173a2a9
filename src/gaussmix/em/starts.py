"""The starts that a search draws from its rows. The kinds take turns: each geometry, careful or careless."""

import math
from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..families.workspace import FIXED
from .problem import Problem
from .sample import NEAR_PER_COLUMN, Sample
from .seeding import Geometry

LLOYD_STEPS = 3
_MOST_CARELESS = 12  # components; among more, centres drawn without regard to distance seldom find every group


class Seed(NamedTuple):
    """A start that is drawn from the rows."""

    geometry: Geometry
    draws: Floats
    uniform: bool
    lloyd_steps: int


def draws_for(k: int, generator: np.random.Generator) -> Floats:
    """The random numbers for one start: a few candidates for each centre."""
    return generator.random((k, 2 + int(math.log(k))))


class Starts:
    def __init__(self, problem: Problem, sample: Sample, generator: np.random.Generator, repeats: int) -> None:
        """`repeats` starts in a row share a geometry."""
        self._problem, self._sample, self._generator, self._repeats = problem, sample, generator, repeats
        self._geometries: dict[float | None, Geometry] = {}
        self.taken = 0

    def take(self, count: int) -> list[Seed]:
        problem, seeds = self._problem, []
        spherings = self._sample.spherings(problem.family)
        for turn in range(self.taken, self.taken + count):
            geometry = self._geometry(spherings[turn // self._repeats % len(spherings)])
            careless = turn >= 3 and turn // len(spherings) % 2 == 1
            careless &= problem.k <= _MOST_CARELESS or problem.noise is not None
            seeds.append(Seed(geometry, draws_for(problem.k, self._generator), careless, LLOYD_STEPS * (not careless)))
        self.taken += count
        return seeds

    def wary(self) -> Seed:
        """A start that is not drawn to far rows, on which a component would collapse."""
        geometry = self._plain_geometry()
        reach = np.minimum(geometry.reach, NEAR_PER_COLUMN * self._problem.d)
        return Seed(geometry.replaced(reach=reach), draws_for(self._problem.k, self._generator), False, 0)

    def relaxed(self, means: Floats) -> Seed:
        """Lloyd's steps from these means. Forgetting the shapes lets a whole neighbourhood rearrange."""
        return Seed(self._plain_geometry().replaced(anchors=means), np.zeros((len(means), 1)), False, 5 * LLOYD_STEPS)

    def _plain_geometry(self) -> Geometry:
        return self._geometry(self._sample.spherings(self._problem.family)[0])

    def _geometry(self, sphering: float | None) -> Geometry:
        if sphering not in self._geometries:
            size = self._problem.size
            self._geometries[sphering] = self._sample.geometry(sphering, size.form, self._anchors(), size.noise)
        return self._geometries[sphering]

    def _anchors(self) -> Floats:
        problem, labels = self._problem, self._sample.batch.labels
        anchors = np.full((problem.k, problem.d), np.nan)
        for j in np.unique(labels[labels >= 0]) if labels is not None else ():
            anchors[j] = self._sample.filled[labels == j].mean(axis=0)
        if problem.bindings and (fixed := problem.bindings.means.groups == FIXED).any():
            anchors[fixed] = problem.bindings.means.values[fixed]
        return anchors
