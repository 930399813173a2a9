"""Comparing fitted labels with known classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .checks import Integers, plural
from .display import Listing, Summarised
from .errors import GaussmixError
from .tables.categories import categories

_MOST_CELLS = 25_000_000
_MOST_LISTED = 20


@dataclass(frozen=True, repr=False, eq=False)
class Confusion(Summarised):
    """Classes against components, with the components ordered so that matches lie on the diagonal."""

    classes: tuple[Any, ...]
    components: tuple[Any, ...]
    counts: Integers
    """(classes, components)"""
    matching: dict[Any, Any]
    """The class of each matched component."""
    ari: float
    """The adjusted Rand index: 1 for the same partition, about 0 for an unrelated one."""
    disagreeing: Integers
    """The rows, from 0, whose component is not matched to their class."""
    noun: str = "component"
    """What the labels stand for."""

    @property
    def accuracy(self) -> float:
        return 1 - len(self.disagreeing) / int(self.counts.sum())

    @property
    def table(self) -> Listing:
        columns = {
            f"{self.noun} {label}": column
            for label, column in zip(self.components, self.counts.T.tolist(), strict=True)
        }
        return Listing({"class": self.classes, **columns})

    def summary(self) -> list[str | Listing]:
        wrong = len(self.disagreeing)
        rows = ", ".join(map(str, self.disagreeing[:_MOST_LISTED])) + (", ..." if wrong > _MOST_LISTED else "")
        listed = f" (counted from 0: {rows})" if wrong else ""
        return [
            self.table,
            f"ARI {self.ari:.4f}; {wrong:,} of {plural(int(self.counts.sum()), 'row')} disagree{listed}",
        ]


def confusion(truth: Any, labels: Any) -> Confusion:
    """Cross-tabulate known classes against labels. Rows where either is missing are left out."""
    from scipy.optimize import linear_sum_assignment

    (classes, rows), (components, columns) = (
        _sorted_categories(truth, "truth"),
        _sorted_categories(labels, "labels"),
    )
    if len(rows) != len(columns):
        raise GaussmixError(
            f"There are {len(rows)} true classes and {len(columns)} labels. Give one of each for each row."
        )
    known = (rows >= 0) & (columns >= 0)
    if not known.any():
        raise GaussmixError("No row has both a true class and a label, so there is nothing to compare.")
    if len(classes) * len(components) > _MOST_CELLS:
        raise GaussmixError(
            f"There are {len(classes):,} classes and {len(components):,} labels. Pass classes, not measurements."
        )
    shape = len(classes), len(components)
    counts = np.bincount((rows * shape[1] + columns)[known], minlength=shape[0] * shape[1]).reshape(shape)
    matched_rows, matched_columns = linear_sum_assignment(counts, maximize=True)
    class_of = np.full(shape[1], -1)
    class_of[matched_columns] = matched_rows
    row_order = [*matched_rows, *np.setdiff1d(range(shape[0]), matched_rows)]
    column_order = [*matched_columns, *np.flatnonzero(class_of < 0)]
    return Confusion(
        classes=tuple(classes[i] for i in row_order),
        components=tuple(components[j] for j in column_order),
        counts=counts[np.ix_(row_order, column_order)],
        matching={components[j]: classes[i] for i, j in zip(matched_rows, matched_columns, strict=True)},
        ari=_adjusted_rand_index(counts),
        disagreeing=np.flatnonzero(known & (class_of[columns] != rows)),
    )


def _sorted_categories(column: Any, name: str) -> tuple[list[Any], Integers]:
    values, codes = categories(column, name)
    numeric = all(isinstance(value, int | float) for value in values)
    order = sorted(range(len(values)), key=lambda i: values[i] if numeric else str(values[i]))
    return [values[i] for i in order], np.append(np.argsort(order), -1)[codes]


def _adjusted_rand_index(counts: Integers) -> float:
    both, by_class, by_component, everything = (
        float((sizes * (sizes - 1.0)).sum()) for sizes in (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
    )
    chance = by_class * by_component / max(everything, 1)
    most = (by_class + by_component) / 2
    return 1.0 if most == chance else (both - chance) / (most - chance)
