"""The order in which components join into groups."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers, finite_array
from .valleys import Relief, evidence

# The cost of a join is the logarithm of a product. Its powers and floors were chosen on generated data.
_POWERS = np.array([0.25, 1, 0.5])  # of the valley's evidence, the smaller group's rows and the larger one's share
_SLIGHT_EVIDENCE = 0.4  # without this much of a valley, no lack of contact makes two groups
_LEAST_CONTACT, _LEAST_ROWS = 0.05, 0.01
_STRAYS = 2  # rows, which do not count toward a group's size
_EVEN_COST, _COST_SCALE = 3.0, 2.0  # at which two groups are as likely one as two, and how fast that changes


class Tree(NamedTuple):
    joins: Integers  # (k - 1, 2): a component from each of the two groups, first to last
    separations: Floats  # (k - 1), from 0 to 1 and never falling: how plainly each join is of two groups

    @classmethod
    def load(cls, document: dict[str, Any], k: int) -> Tree:
        joins = finite_array(document["joins"], "The joins").reshape(k - 1, 2)
        tree = cls(joins.astype(np.int64), finite_array(document["separations"], "The separations").reshape(k - 1))
        if not np.isin(joins, range(k)).all() or tree.cut(1).any():
            raise ValueError("the joins do not link all the components")
        return tree

    @property
    def k(self) -> int:
        return len(self.joins) + 1

    def cut(self, count: int) -> Integers:
        """Each component's group, from 0, when this many are left."""
        groups = np.arange(self.k)
        for a, b in self.joins[: self.k - count].tolist():
            groups[groups == groups[b]] = groups[a]
        return np.unique(groups, return_inverse=True)[1]

    def partings(self) -> Integers:
        """(k, k): the most groups at which each two components are still in one."""
        groups, result = np.arange(self.k), np.diag(np.full(self.k, np.iinfo(np.int16).max))
        for done, (a, b) in enumerate(self.joins.tolist()):
            left, right = groups == groups[a], groups == groups[b]
            result[np.ix_(left, right)] = result[np.ix_(right, left)] = self.k - 1 - done
            groups[right] = groups[a]
        return result

    def renumbered(self, order: Integers) -> Tree:
        """For the components in this order."""
        return self._replace(joins=np.argsort(order)[self.joins])


class Joined(NamedTuple):
    tree: Tree
    oneness: float  # from 0 to 1: how little of a valley parts the last two groups


def join(rows: Floats, relief: Relief, contacts: Floats) -> Joined:
    """Again and again, join the two groups that are small, in close contact and parted by little of a valley.

    `contacts` is (2, k, k): the rows that each two components share as neighbours, and in other fits' components.
    """
    groups, k = _Groups(rows, relief, contacts), len(rows)
    costs = np.array([groups.costs(j) for j in range(k)])
    joins, separations, valley = np.empty((k - 1, 2), np.int64), np.empty(k - 1), 0.0
    for step in range(k - 1):
        a, b = joins[step] = divmod(int(costs.argmin()), k)
        odds, valley = np.exp((costs[a, b] - _EVEN_COST) / _COST_SCALE), groups.evidence(a, local=True)[b]
        separations[step] = odds / (1 + odds) * -np.expm1(-valley / _SLIGHT_EVIDENCE)
        groups.absorb(a, b)
        costs[a] = costs[:, a] = groups.costs(a)
        costs[b] = costs[:, b] = np.inf
    return Joined(Tree(joins, np.maximum.accumulate(separations)), _SLIGHT_EVIDENCE / (_SLIGHT_EVIDENCE + valley))


class _Groups:
    """Each is known by one of its components."""

    def __init__(self, rows: Floats, relief: Relief, contacts: Floats) -> None:
        self._rows, self._peaks, self._passes, self._contacts = (part.copy() for part in (rows, *relief, contacts))
        self._beside = (rows + rows[:, None]) / 2  # the rows of a component at each pass
        self._total, self._gone = rows.sum(), np.zeros(len(rows), bool)

    def evidence(self, j: int, local: bool = False) -> Floats:
        """For the valley between this group and each other, as seen from the lower peak.

        Components that tile a flat group leave shallow dips, so `local` evidence counts only the rows beside the pass.
        """
        depths = np.maximum(np.minimum(self._peaks, self._peaks[j]) - self._passes[j], 0)
        rows = np.where(self._peaks < self._peaks[j], self._rows, self._rows[j])
        return evidence(depths, np.minimum(rows, self._beside[j]) if local else rows)

    def costs(self, j: int) -> Floats:
        smaller, larger = np.minimum(self._rows, self._rows[j]), np.maximum(self._rows, self._rows[j])
        sizes = (smaller - _STRAYS).clip(_LEAST_ROWS), (larger + 1) / self._total
        costs = _POWERS @ np.log([self.evidence(j) + _SLIGHT_EVIDENCE, *sizes])
        costs -= np.log(self._contacts[:, j] + _LEAST_CONTACT).mean(axis=0)
        costs[self._gone] = costs[j] = np.inf
        return costs

    def absorb(self, a: int, b: int) -> None:
        self._rows[a] += self._rows[b]
        self._peaks[a] = max(self._peaks[a], self._peaks[b])
        higher = self._passes[b] > self._passes[a]
        for matrix in (self._passes, self._beside):
            matrix[a] = matrix[:, a] = np.where(higher, matrix[b], matrix[a])
        self._contacts[:, a] = self._contacts[:, :, a] = self._contacts[:, a] + self._contacts[:, b]
        self._gone[b] = True
