"""Telling numbers that stand for a missing value, such as -999, from real extremes and ceilings."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, repeat, takewhile
from typing import NamedTuple

import numpy as np

from ..notes import Note
from .source import option
from .table import listing

_NINES = r"-?99+(\.9+)?|-999\.25"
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
        tallies = {j: _outermost(tally + _ends(values[:, j])) for j, tally in tallies.items()}
    found = defaultdict(list)
    for j, tally in tallies.items():
        for sign in (-1, 1):
            gaps = (gap for gap in _gaps(tally, sign) if not gap.is_next_step())
            if gap := max(gaps, key=_Gap.unmistakable, default=None):
                for code in gap.codes:
                    found[code, gap.unmistakable()].append(j)
    return dict(sorted(found.items()))


def blanked(values: np.ndarray, found: Found) -> np.ndarray:
    for (code, missing), columns in found.items():
        for j in columns if missing else ():
            values = np.require(values, requirements="W")
            values[values[:, j] == code, j] = np.nan
    return values


def code_notes(found: Found, names: Sequence[str]) -> Iterator[Note]:
    for (code, missing), columns in found.items():
        number = int(code) if code.is_integer() else float(f"{code:.7g}")
        apart = f"{number} lies apart from the other values of {listing((names[j] for j in columns), 5)}"
        if missing:
            yield Note(f"{apart} and was read as a missing-value code. To keep it, use ", option("na", []), ".")
        else:
            yield Note(f"{apart} but was read as a number. If it means missing, use ", option("na", [number]), ".")


class _Gap(NamedTuple):
    """What lies between some codes and the rest of a column, mirrored so that the codes are above."""

    codes: list[float]  # as written, from the outermost
    rows: int  # that hold them
    rest: list[tuple[float, int]]  # with their counts, from the top down
    origin: float  # zero, or the far end of the rest if that is below

    @property
    def top(self) -> float:
        return self.rest[0][0] if self.rest else self.origin

    @property
    def size(self) -> float:
        """As a multiple of the stretch that the rest covers."""
        return (abs(self.codes[-1]) - self.top) / max(self.top - self.origin, math.ulp(1))

    @property
    def only_negative(self) -> bool:
        return self.codes[0] < 0 and self.top <= 0

    def unmistakable(self) -> bool:
        code = self.codes[-1]
        nines = re.fullmatch(_NINES, f"{code:.7g}")
        if not self.rest:  # a constant column is for the fit to set aside, but a lone row is to be scored
            return bool(nines) and code < 0 and self.rows == 1
        if nines and code < 0 and (self.only_negative or self.size > 1):
            return True
        if self.rows == 1 and not nines:
            return False
        if re.fullmatch(_ROUND, f"{code:.7g}") and (len(self.codes) > 1 or self.top > -code / 10):
            return False  # the floor of a scale that runs below zero, as -100% is
        if abs(code) < 100 and self.size <= 1 and not self.only_negative:
            return False  # an age, a score or a percentage
        far = self.size > (1 if self.only_negative else 3)
        return far or (len(self.rest) >= _TAIL // 2 and self._chance() < _CHANCE)

    def is_next_step(self) -> bool:
        """As -100 is, in a column of 0, 100, 200."""
        return len(self.rest) > 1 and abs(self.codes[-1]) - self.top == self.top - self.rest[1][0]

    def _chance(self) -> float:
        """That a real tail, even a power law's, leaves such a gap. Its log spacings times rank are exponential."""
        tail = islice(chain.from_iterable(repeat(*pair) for pair in self.rest), _TAIL + 1)
        logs = [math.log(value - self.origin) for value in (abs(self.codes[-1]), *tail) if value > self.origin]
        gap, *spacings = (rank * (a - b) for rank, (a, b) in enumerate(pairwise(logs), self.rows))
        return (sum(spacings) / (sum(spacings) + gap)) ** len(spacings)


def _gaps(tally: Counter[float], sign: int) -> Iterator[_Gap]:
    """Each way to part the numbers at one end from the rest, taking the most first."""
    inward = sorted(tally, reverse=sign > 0)
    codes = list(takewhile(lambda value: sign * value > 0 and is_code(value), inward))
    origin = min([0, *(sign * value for value in inward if not is_code(value))]) if codes else 0
    for n in range(len(codes), 0, -1):
        rest = [(sign * value, tally[value]) for value in inward[n:] if sign * value >= origin]
        gap = _Gap(codes[:n], sum(tally[code] for code in codes[:n]), rest, origin)
        # Within two steps, as -1 is of 0, a number is the next point of a scale.
        if abs(codes[n - 1]) - gap.top > 2 * bool(rest) and (gap.size > 1 / 4 or gap.only_negative):
            yield gap


def _ends(column: np.ndarray) -> Counter[float]:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    kept = np.r_[: 2 * _TAIL, -2 * _TAIL : 0] if len(values) > 4 * _TAIL else slice(None)
    return Counter(dict(zip(values[kept].tolist(), counts[kept].tolist(), strict=True)))


def _outermost(tally: Counter[float]) -> Counter[float]:
    for value in sorted(tally)[2 * _TAIL : -2 * _TAIL]:
        del tally[value]
    return tally
