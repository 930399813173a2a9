"""Probabilistic principal components for each part of the rows, and how many of them to keep."""

import math
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..em.problem import Problem
from ..em.resolution import FINEST
from ..model.components import Components
from ..model.law.normal import Normal
from ..model.mixing.weights import Mixing
from ..model.structure.factors import Factors
from .sample import Sample, leading_axes

_FIRST_RANKS, _MOST_RANKS = 24, 192  # that are compared: twice as many whenever BIC wants them all
_FEW_ROWS = 200  # whose products are quicker to decompose than to iterate on
_GAP = 1.75  # one variance over the next, where the factors plainly end
_EXPLAINED, _MOST_INDISTINCT = 2 / 3, 16  # the share of the variance, and the factors, if there is no such end


class Spectra(NamedTuple):
    """The parts' leading axes and their variances; then, for each rank from 1, the noise that is left and BIC."""

    shares: Floats
    means: Floats
    axes: Floats
    variances: Floats
    noises: Floats
    bics: Floats

    @classmethod
    def of(cls, problem: Problem, sample: Sample, labels: Integers) -> Spectra:
        (k, d), rows, weights = problem.size[:2], sample.fill(sample.batch.values), sample.batch.frequencies
        parts = [part if len(part) else [j] for j, part in enumerate(np.flatnonzero(labels == j) for j in range(k))]
        counts = np.array([weights[part].sum() for part in parts])
        means, shares = (
            np.array([weights[part] @ rows[part] for part in parts]) / counts[:, None],
            counts / counts.sum(),
        )
        spreads = [
            (rows[part] - means[j]) * np.sqrt(weights[part] / counts[j])[:, None] for j, part in enumerate(parts)
        ]
        total = shares @ [np.vdot(spread, spread) for spread in spreads]
        # The noise must have as many rows left as the factors take.
        most = problem.family.rank or max(min(d - 1, sample.count // (2 * k), _MOST_RANKS), 1)
        least_noise = max(problem.resolution[:, FINEST].min() ** 2 / 12, 1e-10 * total / d)
        count = problem.family.rank or min(_FIRST_RANKS, most)
        while True:
            axes, variances = map(np.array, zip(*(_principal(spread, count + 1) for spread in spreads), strict=True))
            noises = (total - shares @ variances[:, :count].cumsum(axis=1)) / (d - 1 - np.arange(count))
            noises = np.maximum(noises, least_noise)
            bics = np.array(
                [
                    _bic(problem._replace(n=sample.n), shares, variances[:, :q], noise)
                    for q, noise in enumerate(noises, 1)
                ]
            )
            result = cls(shares, means, axes, variances, noises, bics)
            if count == most or result.significant < count:
                return result
            count = min(2 * count, most)

    @property
    def significant(self) -> int:
        return int(self.bics.argmin()) + 1

    def distinct(self, typical: bool = False) -> int:
        """The significant factors up to the last gap: in all parts, or in the `typical` one, which few can sway."""
        spectrum = np.median(self.variances, axis=0) if typical else self.shares @ self.variances
        (gaps,) = np.nonzero((spectrum[:-1] > _GAP * spectrum[1:])[: self.significant])
        return int(gaps[-1]) + 1 if len(gaps) else 0

    def explaining(self, share: float) -> int:
        """The fewest factors that explain this share of the variance, or all that are significant."""
        d, explained = self.means.shape[1], self.shares @ self.variances.cumsum(axis=1)
        return min(int(explained.searchsorted(share * (explained[0] + (d - 1) * self.noises[0]))) + 1, self.significant)

    def rank(self, typical: bool = False) -> int:
        """Where a spectrum fades slowly, BIC takes dozens of factors, which describe the rows and lose the groups."""
        distinct = self.distinct(typical)
        if distinct and self.distinct() == self.significant:
            return distinct
        return max(distinct, min(self.explaining(_EXPLAINED), _MOST_INDISTINCT))

    def start(self, problem: Problem) -> Components:
        rank, (k, d) = problem.family.rank, self.means.shape
        noise = self.noises[rank - 1]
        lengths = np.sqrt(np.maximum(self.variances[:, :rank] - noise, noise / 100))  # a length of 0 would stay so
        factors = Factors(np.full((k, 1, d), noise), self.axes[:, :rank] * lengths[..., None])
        return Components(Mixing(self.shares).as_start(problem.noise), Normal(self.means, factors))


def _bic(problem: Problem, shares: Floats, variances: Floats, noise: float) -> float:
    """Each part pays for its factors at the price of its own rows."""
    k, rank = variances.shape
    logs = np.log(variances / noise).clip(0).sum(axis=1) - 2 * np.log(shares)
    parameters = problem.family._replace(rank=rank).parameter_count(k, problem.d)
    return float(problem.n * (problem.d * math.log(noise) + shares @ logs) + parameters * math.log(problem.n / k))


def _principal(spread: Floats, count: int) -> tuple[Floats, Floats]:
    """Axes as rows, and their variances. Those that the rows do not span are zeros."""
    if len(spread) <= _FEW_ROWS:
        variances, loads = np.linalg.eigh(spread @ spread.T)
        spanned = np.flatnonzero(variances > 1e-13 * variances[-1])[::-1][:count]
        found = spread.T @ (loads[:, spanned] / np.sqrt(variances[spanned]))
    else:
        found = leading_axes(spread, count)
    axes = np.pad(found, [(0, 0), (0, count - found.shape[1])])
    return axes.T, np.maximum(((spread @ axes) ** 2).sum(axis=0), 1e-300)
