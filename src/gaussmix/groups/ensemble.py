"""Groups from an ensemble of mixtures: each is joined into a tree, and the most typical tree is kept."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..threads import each
from .contacts import Contacts
from .fitter import Candidate, Fitter
from .levels import agreements, clarities
from .tree import Tree, join

# A shared covariance cannot chase tails or ties; separate ones can follow curves and unequal densities.
_FAMILIES = ("tied", "full")
_MEMBERS, _MORE_MEMBERS = 7, 11  # of each family. In many columns fits differ more, and more of them help.
_FEW_ROWS = 10_000  # for which they are cheap
_GEOMETRIES = 3  # notions of distance, which starts take in turn
_PRICE = 4.0  # for a parameter. A component too many is joined again, but one too few may straddle two groups.
_OVERSHOOT, _MOST_SPARE = 6, 100  # components
_FEW_COLUMNS = 3  # in which a winding group looks like a blob, until there are components enough to trace it
_ROWS_FOR_A_VALLEY = 12  # with fewer, the lack of one says little
_TYPICAL = 0.01  # a member whose agreement is this near the best is as good, and BIC decides


class Found(NamedTuple):
    candidate: Candidate
    tree: Tree
    clarities: Floats  # of 1 group, 2 groups and so on
    k: int


def find_groups(fitter: Fitter, k: int | None, threads: int, report: Callable[[], None]) -> Found:
    """At the clearest level, unless k is given."""
    members = _members(fitter, k or 1, threads, report)
    contacts = Contacts(fitter.sample.batch, [member.components for member in members], threads)
    joined = each(lambda i: join(*contacts.of_member(i)), range(len(members)), threads)
    trees = [tree for tree, _ in joined]
    agreement = agreements(trees, contacts.labels, contacts.weights, fitter.seed)
    clarity = clarities(joined, agreement, nested=fitter.sample.d > _FEW_COLUMNS)
    clarity[0] *= -math.expm1(-fitter.sample.n / _ROWS_FOR_A_VALLEY)
    k = k or int(clarity.argmax()) + 1
    merits = np.where([tree.k >= k for tree in trees], agreement[k - 1], -np.inf)
    chosen = min(np.flatnonzero(merits >= merits.max() - _TYPICAL), key=lambda i: members[i].cost())
    return Found(members[chosen], trees[chosen], clarity[: trees[chosen].k], k)


def _members(fitter: Fitter, least: int, threads: int, report: Callable[[], None]) -> list[Candidate]:
    """Of each family, from the size that the density needs to about twice that. The first is tied."""
    count = _MORE_MEMBERS if fitter.sample.d > _FEW_COLUMNS and fitter.sample.count <= _FEW_ROWS else _MEMBERS

    def climb(family: str) -> Candidate:
        if fitter.sample.d <= _FEW_COLUMNS:
            return fitter.climb(family, _MOST_SPARE, _PRICE, 2 * _MOST_SPARE)
        return fitter.climb(family, _OVERSHOOT, _PRICE)

    def fit(job: tuple[Candidate, int]) -> Candidate:
        report()
        best, number = job
        if number == 0 and best.k >= least:
            return best
        low, start = max(best.k, least, 2), number % _GEOMETRIES
        high = max(min(2 * low + _OVERSHOOT, low + _MOST_SPARE, fitter.most), low)
        size = round(low * (high / low) ** (number / (count - 1)))
        return fitter.fit(best.problem.family.code, size, range(start, start + 1 if number else _GEOMETRIES))

    jobs = [(best, number) for best in each(climb, _FAMILIES, threads) for number in range(count)]
    return [member for member in each(fit, jobs, threads) if member.merit > -math.inf]
