"""Telling numbers that stand for a missing value, such as -999, from real extremes and ceilings."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from ..notes import Note
from .batches import option
from .censoring import Sides
from .table import listing

_NINES = r"-?99+(\.9+)?|-999\.25|-?(1|3\.40282\d?|9\.96921|9\.9+)e\+(20|3\d)"  # with the fill values of grids
_ROUND = r"-([1-9]00+|3276[78])"
_CODE = re.compile(rf"{_NINES}|{_ROUND}|-[1789]|-?(9+[678]|66+|77+|88+)")
_TAIL = 20  # values, whose spacing shows how far a real one could lie
_CHANCE = 1e-3

Found = dict[tuple[float, bool], list[int]]
"""The columns in which a number lies apart, by that number and by whether it is unmistakably a code."""


def is_code(value: float) -> bool:
    return _CODE.fullmatch(f"{value:.7g}") is not None


def suspects(values: np.ndarray) -> list[int]:
    """The columns that may hold a code. More rows only narrow a gap, so any batch that holds one says so."""
    ends = zip(np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist(), strict=True)
    columns = (j for j, pair in enumerate(ends) if any(map(is_code, pair)))
    return [j for j in columns if any(any(_gaps(_ends(values[:, j]), sign)) for sign in (-1, 1))]


def find_codes(batches: Iterable[np.ndarray], columns: Sequence[int]) -> Found:
    """Judge these columns by all their rows, so that it does not matter where the batches end."""
    tallies = {j: Counter[float]() for j in columns}
    for values in batches:
        for j, tally in tallies.items():
            tally += _ends(values[:, j])
            for value in sorted(tally)[2 * _TAIL : -2 * _TAIL]:
                del tally[value]
    found = defaultdict(list)
    for j, tally in tallies.items():
        for sign in (-1, 1):
            gaps = (gap for gap in _gaps(tally, sign) if not gap.is_step)
            if gap := max(gaps, key=lambda gap: gap.unmistakable, default=None):
                for code in gap.codes:
                    found[code, gap.unmistakable].append(j)
    return dict(sorted(found.items()))


def blanked(values: np.ndarray, found: Found, censored: Sides | None) -> np.ndarray:
    for (code, missing), columns in found.items():
        for j in columns if missing else ():
            values = np.require(values, requirements="W")
            values[(values[:, j] == code) & (censored is None or censored[:, j] == 0), j] = np.nan
    return values


def code_notes(found: Found, names: Sequence[str]) -> Iterator[Note]:
    for (code, missing), columns in found.items():
        number = int(code) if code.is_integer() and abs(code) < 1e15 else float(f"{code:.7g}")
        apart = f"{number} lies apart from the other values of {listing((names[j] for j in columns), 5)}"
        if missing:
            yield Note(f"{apart} and was read as a missing-value code. To keep it, use ", option("na", []), ".")
        else:
            yield Note(f"{apart} but was read as a number. If it means missing, use ", option("na", [number]), ".")


class _Gap(NamedTuple):
    codes: list[float]  # that lie beyond it, from the outermost
    is_step: bool  # as from 0 to -100, in a column of -100, 0, 100, 200
    unmistakable: bool


def _gaps(tally: Counter[float], sign: int) -> Iterator[_Gap]:
    """Each way to part the numbers at one end from the rest, taking the most first."""
    inward = sorted(tally, reverse=sign > 0)
    spelt = list(takewhile(lambda value: sign * value > 0 and is_code(value), inward))
    # The column is mirrored so that the codes are on top, and measured from zero or its far end.
    origin = min([0, *(sign * value for value in inward if not is_code(value))]) if spelt else 0
    for n in range(len(spelt), 0, -1):
        code, rows = spelt[n - 1], sum(tally[code] for code in spelt[:n])
        rest = {sign * value - origin: tally[value] for value in inward[n:] if sign * value >= origin}
        top, second, *_ = *rest, 0, 0
        gap, only_negative = abs(code) - origin - top, sign < 0 and top + origin <= 0
        if gap <= 2 * bool(rest) or not (4 * gap > top or only_negative):
            continue  # within two steps, as -1 is of 0, a number is the next point of a scale
        nines, is_round = (re.fullmatch(pattern, f"{code:.7g}") for pattern in (_NINES, _ROUND))
        if nines and code < 0 and (only_negative or gap > top):
            sure = bool(rest) or rows == 1  # a constant column is for the fit to set aside
        elif not rest or (rows == 1 and not nines):
            sure = False
        elif is_round and (n > 1 or top + origin > -code / 10):
            sure = False  # the floor of a scale that runs below zero, as -100% is
        elif gap > top * (1 if only_negative else 3):
            sure = True
        else:  # a number under 100 may be an age, a score or a percentage
            sure = (abs(code) >= 100 or gap > top or only_negative) and _is_beyond_tail(top + gap, rows, rest)
        yield _Gap(spelt[:n], len(rest) > 1 and gap == top - second, sure)


def _is_beyond_tail(code: float, rows: int, rest: dict[float, int]) -> bool:
    """Whether even a power law would hardly leave such a gap. Its log spacings times rank are exponential."""
    if len(rest) < _TAIL // 2:
        return False
    tail = islice(Counter(rest).elements(), _TAIL + 1)
    logs = [math.log(value) for value in (code, *tail) if value > 0]
    gap, *spacings = (rank * (a - b) for rank, (a, b) in enumerate(pairwise(logs), rows))
    return (sum(spacings) / (sum(spacings) + gap)) ** len(spacings) < _CHANCE


def _ends(column: np.ndarray) -> Counter[float]:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    kept = np.r_[: 2 * _TAIL, -2 * _TAIL : 0] if len(values) > 4 * _TAIL else slice(None)
    return Counter(dict(zip(values[kept].tolist(), counts[kept].tolist(), strict=True)))
