"""Spotting numbers, such as -999, that stand for a missing value."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from .table import listing

_CODE = re.compile(r"-(1|9+|[1-9]0{2,}|7{2,}|8{2,}|99+\.9+|999\.25|3276[78])|99+(\.9+)?")


class Extremes:
    """The ends of each column's range, gathered batch by batch."""

    def __init__(self, names: Sequence[str]) -> None:
        self._ends: dict[str, set[float]] = {name: set() for name in names}

    def add(self, values: np.ndarray) -> bool:
        """Take in rows, and tell whether they are free of infinities."""
        lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
        for j, (found, *ends) in enumerate(zip(self._ends.values(), lows.tolist(), highs.tolist(), strict=True)):
            if math.isnan(ends[0]):
                continue
            found.update(ends)
            for code in filter(_is_code, ends):
                if len(rest := values[:, j][(values[:, j] < code) | (values[:, j] > code)]):
                    found.update((float(rest.min()), float(rest.max())))
        return not np.isinf([lows, highs]).any()

    def notes(self) -> tuple[str, ...]:
        """A sentence for each round number that stands far from the rest of a column."""
        suspects = defaultdict(list)
        for name, found in self._ends.items():
            ends = sorted(found)
            if len(ends) < 3:
                continue
            only_negative = ends[1] >= 0 and ends[-1] > -ends[0]
            if ends[0] < 0 and _is_code(ends[0]) and (only_negative or ends[1] - ends[0] > ends[-1] - ends[1]):
                suspects[ends[0]].append(name)
            if ends[-1] > 0 and _is_code(ends[-1]) and ends[-1] - ends[-2] > (ends[-2] - ends[0]) / 2:
                suspects[ends[-1]].append(name)
        return tuple(
            f"{code:.7g} lies apart from the other values of {listing(names, 5)} and is likely a "
            f"missing-value code. It was read as a number; to treat it as missing, pass --na={code:.7g}."
            for code, names in suspects.items()
        )


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(f"{value:.7g}") is not None
