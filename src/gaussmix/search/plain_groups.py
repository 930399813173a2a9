"""The groups that the rows plainly show, whatever a prior makes of them: those with a valley between each two.

The rows are cut into parts, and neighbours with no valley between them are joined, the closest first.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..em.problem import Problem
from ..em.resolution import COARSEST
from ..model.columns.columns import Columns
from ..model.components import Components
from ..model.scoring import Scorer
from ..model.structure.table import BY_CODE
from .sample import Sample
from .search import Search
from .state import NEIGHBOURS

_PLAIN = 4.0  # the log-likelihood ratio of a valley, against an even density
_REACH = 3.0  # sds from a group's centre, at which a wide valley begins
_ENOUGH_ROWS = 300  # of the smaller part, to show any plain valley
_SHARES = np.array([[0.5], [0.9]])  # of its rows, with which a group counts as half kept, and as kept
_LEAST_VARIANCE = 1e-24  # of a standardised column
_MAD = 0.6745  # of a standard normal
_STARTS, _STEPS = 6, 10  # of k-means


class Groups(NamedTuple):
    labels: Integers  # of a sample's rows
    number: int

    def kept_by(self, labels: Integers, weights: Floats) -> float:
        """How many have their rows in components where they are the largest group."""
        k = labels.max() + 1
        table = np.bincount(self.labels * k + labels, weights, self.number * k).reshape(-1, k)
        own = np.bincount(table.argmax(axis=0), table.max(axis=0), self.number)
        return float((own > _SHARES * table.sum(axis=1)).mean(axis=0).sum())


class _Part(NamedTuple):
    rows: Floats
    weights: Floats

    @property
    def mean(self) -> Floats:
        return self.weights @ self.rows / self.weights.sum()


def k_means(problem: Problem, sample: Sample, seed: int) -> Iterator[tuple[Components, Integers]]:
    """Equal spheres, which have too few parameters to follow accidents, and their labels; unless all starts fail."""
    search = Search(problem._replace(family=BY_CODE["EII"], prior=None, ridge=None), sample, seed)
    search.follow([], drawn=_STARTS, max_steps=_STEPS)
    if search.score > -math.inf:
        yield search.best.components, Scorer(search.best.components, Columns()).score(sample.batch, "labels")


def plain_groups(sample: Sample, mixture: Components, labels: Integers, diagonal: bool, seed: int) -> Groups:
    """From the parts into which a mixture divides the rows."""
    rows, weights = _as_points(sample, mixture, labels, np.random.default_rng(seed)), sample.batch.frequencies
    members = {j: np.flatnonzero((labels == j) & (weights > 0)) for j in np.unique(labels[weights > 0]).tolist()}
    repeats = sample.design_effect if sample.batch.weights is None else 1.0

    def part(j: int, step: int = 1) -> _Part:
        return _Part(rows[members[j][::step]], weights[members[j][::step]])

    @cache
    def compared(pair: tuple[int, int]) -> tuple[float, float]:
        step = max(min(len(members[j]) for j in pair) // _ENOUGH_ROWS, 1)
        return _valley(*_projected(part(pair[0], step), part(pair[1], step), diagonal))

    means = {j: part(j).mean for j in members}
    while joinable := [pair for pair in _neighbours(means) if compared(pair)[1] < _PLAIN * repeats]:
        first, second = min(joinable, key=compared)
        joined = max(members) + 1
        members[joined] = np.concatenate([members.pop(first), members.pop(second)])
        means = {j: means[j] if j != joined else part(j).mean for j in members}
    result = np.zeros(sample.count, np.int64)
    for group, places in enumerate(members.values()):
        result[places] = group
    return Groups(result, len(members))


def _as_points(sample: Sample, mixture: Components, labels: Integers, random: np.random.Generator) -> Floats:
    """Standardised, and spread over their cells and gaps, so that neither rounding nor filling leaves a valley."""
    rows = sample.batch.values
    if sample.incomplete:
        rows = np.where(np.isnan(rows), mixture.sample(sample.count, random, given=labels)[0], rows)
    return (rows - sample.centre + sample.resolution[:, COARSEST] * (random.random(rows.shape) - 0.5)) / sample.scale


def _neighbours(means: dict[int, Floats]) -> list[tuple[int, int]]:
    names, points = list(means), np.array(list(means.values()))
    nearest = ((points**2).sum(axis=1) - 2 * points @ points.T).argsort(axis=1)[:, : NEIGHBOURS + 1].tolist()
    return sorted({(names[min(i, j)], names[max(i, j)]) for i, row in enumerate(nearest) for j in row if i != j})


def _projected(low: _Part, high: _Part, diagonal: bool) -> tuple[_Part, _Part]:
    """Each row on Fisher's discriminant of all the others: in many columns, any cut looks clean to its own rows."""
    means, sizes = (low.mean, high.mean), [len(low.rows), len(high.rows)]
    offsets, weights = np.vstack([low.rows - means[0], high.rows - means[1]]), np.append(low.weights, high.weights)
    (n, d), shift, squares = offsets.shape, means[1] - means[0], weights @ offsets**2
    shrinkage = (squares + squares.mean() / n) * d / n + _LEAST_VARIANCE * weights.sum()  # towards the diagonal
    if diagonal:
        solved = offsets / (squares + shrinkage)
        axis = shift / (squares + shrinkage)
    else:
        inverse = np.linalg.inv((offsets.T * weights) @ offsets + np.diag(shrinkage))
        solved, axis = offsets @ inverse, shift @ inverse
    leverages, sides = weights * np.einsum("ij,ij->i", solved, offsets), np.repeat([-1.0, 1.0], sizes)
    totals = np.repeat([low.weights.sum(), high.weights.sum()], sizes)
    others = np.where(totals > weights, totals - weights, np.inf)
    deleted = totals / others * (offsets @ axis - sides * leverages / others)  # with the row left out of its mean
    if not diagonal:
        deleted /= 1 - totals / others * leverages  # and of the scatter, by Sherman and Morrison
    line = sides * (shift @ axis) / 2 + deleted
    return _Part(line[: sizes[0]], low.weights), _Part(line[sizes[0] :], high.weights)


def _valley(low: _Part, high: _Part) -> tuple[float, float]:
    """The distance of two parts on a line in sds, and the evidence that rows are rarer between them than at either."""
    centres = [_median(part.rows) for part in (low, high)]
    sds = [_median(np.abs(part.rows - centre)) / _MAD for part, centre in zip((low, high), centres, strict=True)]
    line, weights = np.append(low.rows, high.rows), np.append(low.weights, high.weights)
    length = centres[1] - centres[0]
    distance = 2 * length / sum(sds) if any(sds) else math.inf
    if length <= 0 or not all(sds):
        return distance, 0.0
    reach = min(_REACH, distance / 3)  # leaves a third of the way, at least
    start, stop = centres[0] + reach * sds[0], centres[1] - reach * sds[1]
    weights = weights * weights.sum() / (weights @ weights)  # as many as Kish's effective rows
    between = float(weights @ ((start < line) & (line < stop)))
    return distance, min(
        _excess(float(weights @ (np.abs(line - centre) <= sd)), 2 * sd, between, stop - start)
        for centre, sd in zip(centres, sds, strict=True)
    )


def _median(values: Floats) -> float:
    """Several times quicker than NumPy's on so few."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def _excess(count: float, width: float, other_count: float, other_width: float) -> float:
    """The log-likelihood ratio for a higher density in one stretch than in another."""
    if count * other_width <= other_count * width:
        return 0.0
    density = (count + other_count) / (width + other_width)
    return sum(n * math.log(n / w / density) for n, w in ((count, width), (other_count, other_width)) if n)
