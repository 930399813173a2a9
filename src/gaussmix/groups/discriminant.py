"""A mixture for each class. Cross-validation chooses how far their covariances are drawn together."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..checks import Floats, Integers
from ..model.components import Components
from ..model.composition import Composition
from ..model.law.normal import Normal
from ..model.mixing.weights import Mixing
from ..model.structure.storage import from_matrices
from ..threads import each
from .fitter import Candidate, Fitter

_FAMILIES = ("full", "tied", "diag")
_FOLDS, _FOLD_STEPS, _HELD_OUT = 5, 2, 4000
_BORROWED = (0, 1, 4, 16, 1e9)  # rows of the pooled covariance that each component gets, for each column
_ROUNDED = (0, 0.003, 0.03, 0.15, 0.5)  # the share of each covariance that is a sphere, in units of the ranges
_AMPLE = 5  # rows for each column, with which a class needs to borrow none
_ROUNDS, _MOST_STEPS, _SETTLED = 2, 30, 1e-3  # with unlabelled rows
_ANCHORS = 3  # labelled rows for each component
_MISLED = 2.0  # the Brier score of one sure mistake
_NEGLIGIBLE = 1e-3  # of a row


class Shrinkage(NamedTuple):
    borrowed: float
    rounded: float


class Trained(NamedTuple):
    candidates: Sequence[Candidate]  # one for each class
    shrinkage: Shrinkage
    error: float | None
    brier: float  # the total over the rows that were held out
    guessed: Floats  # the weight of the unlabelled rows in each class


class Trainer:
    def __init__(self, fitter: Fitter, labels: Integers, priors: Floats, threads: int) -> None:
        """`labels` are -1 where the class is unknown."""
        self._fitter, self._labels, self._threads, self._batch = fitter, labels, threads, fitter.sample.batch
        self._priors, self._ranges = priors, np.ptp(fitter.sample.fill(self._batch.values), axis=0)
        self._ranges = np.where(self._ranges > 0, self._ranges, fitter.sample.scale)
        # Each row's weight in each class.
        self._shares = (labels == np.arange(len(priors))[:, None]) * self._batch.frequencies

    def train(self, report: Callable[[], None]) -> Trained:
        """Unlabelled rows mislead where the model is wrong, so they stay out if they plainly raise the error."""
        alone = trained = self._chosen(report)
        for _ in range(_ROUNDS if (self._labels < 0).any() else 0):
            self._share_unlabelled(trained)
            trained = self._chosen(report)
        return trained if trained.brier <= alone.brier + _MISLED else alone

    def components(self, candidates: Sequence[Candidate], shrinkage: Shrinkage, priors: Floats) -> Components:
        """Of all classes together."""
        parts, d = [candidate.components for candidate in candidates], self._fitter.sample.d
        groups = np.repeat(np.arange(len(parts)), [candidate.k for candidate in candidates])
        within = np.concatenate([part.mixing.weights for part in parts])
        covariances = np.concatenate([part.law.covariances.matrices for part in parts])
        # A mean uses up one row.
        rows = (within * np.array([candidate.problem.n for candidate in candidates])[groups] - 1).clip(1e-9)
        pooled = np.tensordot(rows / rows.sum(), covariances, 1)
        sphere = np.diag(self._ranges**2) * np.mean(pooled.diagonal() / self._ranges**2)
        # Even a class that should borrow nothing has no covariance of its own from a single row.
        own = (rows / (rows + shrinkage.borrowed * d + (rows < 1)))[:, None, None]
        blended = (1 - shrinkage.rounded) * (own * covariances + (1 - own) * pooled) + shrinkage.rounded * sphere
        law = Normal(np.vstack([part.law.means for part in parts]), from_matrices(blended))
        return Components(Mixing(within * priors[groups]).grouped(groups), law)

    def _chosen(self, report: Callable[[], None]) -> Trained:
        def structures(shares: Floats) -> list[Candidate]:
            fitter = self._of_class(shares)
            # A component with no labelled rows of its own could hold a piece of another class for good.
            fitter.most = min(fitter.most, max(int(shares[self._labels >= 0].astype(bool).sum()) // _ANCHORS, 1))
            found = self._structures(fitter)
            report()
            return found

        by_class = each(structures, list(self._shares), self._threads)
        distinct = {tuple(map(id, own)): own for own in zip(*by_class, strict=True)}
        first, *others = each(self._validated, list(distinct.values()), self._threads)
        return min([first, *others], key=lambda trained: _favoured(trained.brier, trained is first))

    def _of_class(self, shares: Floats) -> Fitter:
        rows = np.flatnonzero(shares > _NEGLIGIBLE * np.minimum(self._batch.frequencies, shares.max()))
        return self._fitter.on(self._batch._replace(weights=shares).take(rows))

    def _structures(self, fitter: Fitter) -> list[Candidate]:
        """The class's best mixture by BIC, one normal, and a finer mixture."""
        whole, own = self._fitter.sample, fitter.sample
        unseen = np.isnan(own.batch.values).all(axis=0)
        single = fitter.single(np.where(unseen, whole.centre, own.centre), whole.scale**2)
        if unseen.any() or fitter.most == 1:
            return [single] * 3
        best = min([single, *(fitter.climb(family, 1) for family in _FAMILIES)], key=lambda candidate: candidate.cost())
        best = best if best.k > 1 or own.n < _AMPLE * own.d else single
        finer = min(2 * best.k + 1, fitter.most // 2, 16)
        return [best, single, fitter.fit("full", finer) if finer > 1 else single]

    def _validated(self, candidates: Sequence[Candidate]) -> Trained:
        """With the shrinkage that has the least Brier score, which is sought one part at a time."""
        folds = self._folds()
        rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds[folds >= 0])]
        refits = [self._refitted(candidates, self._shares * (folds != folds[held[0]]), _FOLD_STEPS) for held in rows]

        @cache
        def losses(shrinkage: Shrinkage) -> tuple[float, float]:
            brier = wrong = 0.0
            for held, refit in zip(rows, refits, strict=True):
                misses, truth = self._posteriors(refit, shrinkage, held), self._labels[held]
                wrong += weights[held] @ (misses.argmax(axis=1) != truth)
                misses[np.arange(len(held)), truth] -= 1
                brier += float(weights[held] @ (misses**2).sum(axis=1))
            return brier, wrong

        weights = self._batch.frequencies / self._batch.frequencies.mean()
        ample = self._shares.sum(axis=1).min() >= _AMPLE * self._fitter.sample.d
        first = best = Shrinkage(0, 0) if ample else Shrinkage(_BORROWED[2], _ROUNDED[1])
        for part, values in [("rounded", _ROUNDED), ("borrowed", _BORROWED), ("rounded", _ROUNDED)]:
            choices = [best, *(best._replace(**{part: value}) for value in values)]
            best = min(choices, key=lambda choice: _favoured(losses(choice)[0], choice == first))
        brier, wrong = losses(best)
        error = float(wrong / weights[folds >= 0].sum()) if rows else None
        return Trained(candidates, best, error, brier, self._shares[:, self._labels < 0].sum(axis=1))

    def _folds(self) -> Integers:
        """Each row's, or -1. Every class is spread over them, and keeps a row in each."""
        order = np.random.default_rng(self._fitter.seed).permutation(len(self._labels))
        order = order[(self._labels[order] >= 0) & (np.bincount(self._labels + 1)[self._labels[order] + 1] > 1)]
        order = order[:_HELD_OUT]
        folds = np.full(len(self._labels), -1)
        folds[order[np.argsort(self._labels[order], kind="stable")]] = np.arange(len(order)) % _FOLDS
        return folds

    def _refitted(self, candidates: Sequence[Candidate], shares: Floats, steps: int) -> list[Candidate]:
        return [self._of_class(own).refit(candidate, steps) for candidate, own in zip(candidates, shares, strict=True)]

    def _posteriors(self, candidates: Sequence[Candidate], shrinkage: Shrinkage, rows: Integers) -> Floats:
        model = Composition(self.components(candidates, shrinkage, self._priors))
        return model.group_posteriors(self._batch.take(rows)._replace(sums=None))

    def _share_unlabelled(self, trained: Trained) -> None:
        """EM, in which the unlabelled rows are divided among the classes."""
        rows, candidates = np.flatnonzero(self._labels < 0), trained.candidates
        weights = self._batch.frequencies[rows]
        for _ in range(_MOST_STEPS):
            shares = self._posteriors(candidates, trained.shrinkage, rows).T * weights
            change, self._shares[:, rows] = np.abs(shares - self._shares[:, rows]).sum(), shares
            if change < _SETTLED * weights.sum():
                break
            candidates = self._refitted(candidates, self._shares, 1)


def _favoured(brier: float, is_first: bool) -> float:
    """The first choice suits the density, and is left only for a gain that is more than noise."""
    return brier - (0.2 + 0.3 * brier**0.5) * is_first
