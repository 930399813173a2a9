"""Sampling weights -> weights that add up to the effective number of rows, so that their scale cannot matter."""

from functools import partial
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..checks import Floats, plural
from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..notes import Note, Option
from .source import Source

WeightKind = Literal["frequency", "sampling"]


def check_weight_kind(kind: object) -> None:
    if not (kind is None or (isinstance(kind, str) and kind in get_args(WeightKind))):
        raise GaussmixError(Option("weight_kind"), f" must be 'frequency' or 'sampling', not {kind!r:.60}.")


def are_counts(weights: Floats) -> bool:
    """Whether all are whole numbers. From 2^53 on, a float is whole whatever it stands for."""
    return bool(((weights == np.floor(weights)) & (weights < 2.0**53)).all())


class _Tally(NamedTuple):
    """Of a batch's weights. The sums are over the rows that are used, in units of the largest, so none overflows."""

    counts: bool = True
    rows: int = 0
    largest: float = 0.0
    total: float = 0.0
    squares: float = 0.0


def weighted[AnySource: Source](source: AnySource, kind: WeightKind | None) -> AnySource:
    """The source as it is fitted. Unless `kind` says otherwise, only whole numbers are frequencies."""
    if kind == "frequency":
        return source
    counts, rows, largest, totals, squares = map(np.array, zip(*source.map(_tally), strict=True))
    unit = float(largest.max())
    if kind is None and counts.all():
        if unit <= 1:  # weights of 0 and 1 mean the same either way
            return source
        result = source.changed(None)
        result.notes += (
            Note(
                "Took the weights as frequencies, since they are whole numbers: a weight of 3 is the row three times. "
                "For survey weights, use ",
                Option("weight_kind", "sampling"),
                ".",
            ),
        )
        return result
    if unit == 0:
        return source
    total, square = totals @ (largest / unit), squares @ (largest / unit) ** 2
    result = source.changed(partial(_rescaled, unit, total / square))
    result.sampled = True
    result.notes += (
        Note(
            f"Took the weights as sampling weights, whose scale does not matter: the {plural(int(rows.sum()), 'row')} "
            f"count as {total**2 / square:,.1f}. For counts, use ",
            Option("weight_kind", "frequency"),
            ".",
        ),
    )
    return result


def _tally(index: int, batch: Batch) -> _Tally:
    if batch.weights is None:
        return _Tally()
    used = batch.weights > 0
    doubtful = np.flatnonzero(np.isnan(batch.values[:, 0]))
    used[doubtful] &= ~np.isnan(batch.values[doubtful]).all(axis=1)
    largest = float(batch.weights.max(initial=0, where=used))
    shares = batch.weights[used] / largest
    return _Tally(are_counts(batch.weights), len(shares), largest, shares.sum(), np.square(shares).sum())


def _rescaled(unit: float, factor: float, batch: Batch) -> Batch:
    return batch._replace(weights=batch.frequencies / unit * factor)
