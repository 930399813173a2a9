"""Cells such as <3, which say only on which side of a limit a value lies."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..checks import column_name
from ..notes import Note, Option

Sides = NDArray[np.int8]
BELOW, ABOVE = -1, 1

_BELOW = "<≤≦⩽＜"
SIGN = rf"=?[{_BELOW}>≥≧⩾＞]=?"  # Polars reads this pattern too
_SIGNED = re.compile(rf"\s*({SIGN})\s*")
_UNDER, _OVER = r"less than|lower than|below|under", r"greater than|more than|higher than|above|over"
_NAME = r"[lum]?lo[dq]|[lm]?[dqr]l|(?:(?:the )?detection )?limit"
_LEAD = rf"(?:{SIGN}|\b(?:{_UNDER}|{_OVER})\s)\s*"
LIMIT = re.compile(rf"(?i){_LEAD}(?:(?:{_NAME})\W*)?\W?[0-9]")  # and this one
_WORDED = re.compile(rf"(?i)\s*'?({_LEAD})(?:(?:{_NAME})\s*[(:=]?\s*)?(.*?)\)?[\s*†‡]*")
_UNDETECTED_OR_UNDONE = r"ND|nd|N\.D\.?|n\.d\.?"
_NO_LIMIT = re.compile(
    rf"(?i:({SIGN}|below|above|under|over)\s*([lum]?lo[dq]|[lm]?[dqr]l|((the )?detection )?limit\b\D*|range|min|max)|"
    rf"b[dq]l|bl?lo?q|blod|(not |non-?|un)detect\w*)|{_UNDETECTED_OR_UNDONE}"
)
_MOST_NAMED = 5


class Censored(Note):
    """Counts the censored cells."""


def split_sign(cell: str) -> tuple[int, str]:
    """The side of its limit that a cell is on, or 0, and the cell without its sign."""
    if not (match := _SIGNED.match(cell)):
        return 0, cell
    return BELOW if match[1].strip("=") in _BELOW else ABOVE, cell[match.end() :]


def unsigned(cell: str) -> str:
    return split_sign(cell)[1]


def respelt(cell: str) -> str:
    """A cell such as less than 3, < LOD (3) or <3* as <3. Not for headers, where under 5 is a name."""
    if not (match := _WORDED.fullmatch(cell)):
        return cell
    return re.sub(f"(?i){_OVER}", ">", re.sub(f"(?i){_UNDER}", "<", match[1])) + match[2]


def mentions_limit(cell: str) -> bool:
    """Whether a cell has a limit in it, readable or not."""
    return bool(LIMIT.search(cell) or _SIGNED.match(cell))


def lacks_limit(cell: str) -> bool:
    """Whether a cell such as <LOD says that it is censored, but not where."""
    return _NO_LIMIT.fullmatch(cell.strip()) is not None


def no_limit_advice(cell: str, as_missing: str | Option) -> Note:
    """The end of a sentence about such a cell."""
    advice = "does not give its limit. Write that in its place, as in <3 or >2000: to leave it out would bias the fit."
    undone = re.fullmatch(_UNDETECTED_OR_UNDONE, cell.strip())
    return Note(advice, *((" If it means not done, use ", as_missing, ".") if undone else ()))


def spelt(limit: float, side: int) -> str:
    return f"{'<' if side == BELOW else '>'}{limit:g}"


def joined(parts: Sequence[tuple[np.ndarray, Sides | None]], axis: int) -> tuple[np.ndarray, Sides | None]:
    """Values and their sides, end to end."""
    if len(parts) == 1:
        return parts[0]
    values = np.concatenate([values for values, _ in parts], axis)
    if all(sides is None for _, sides in parts):
        return values, None
    return values, np.concatenate([np.zeros(v.shape, np.int8) if sides is None else sides for v, sides in parts], axis)


class Tally:
    """The censored cells of each column, over any number of batches."""

    def __init__(self) -> None:
        self._counts, self._examples = Counter[int](), defaultdict[int, dict[int, str]](dict)

    def add(self, values: np.ndarray, sides: Sides | None) -> Tally:
        for j, column in enumerate(() if sides is None else sides.T):
            for side in (BELOW, ABOVE):
                if len(rows := np.flatnonzero(column == side)):
                    self._counts[j] += len(rows)
                    self._examples[j].setdefault(side, spelt(values[rows[0], j], side))
        return self

    def describe(self, names: tuple[str, ...] | None, counted: bool = False) -> str:
        parts = []
        for j, count in sorted(self._counts.items()):
            examples = " and ".join(sorted(self._examples[j].values()))
            parts.append(f"{column_name(names, j)} ({f'{count:,}, ' * counted}such as {examples})")
        more = len(parts) - _MOST_NAMED
        return ", ".join(parts[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)

    def notes(self, names: tuple[str, ...] | None) -> tuple[str, ...]:
        meaning = "Each counts as a value that lies somewhere beyond its limit."
        return (Censored(f"Read censored cells in {self.describe(names, True)}. {meaning}"),) if self._counts else ()
