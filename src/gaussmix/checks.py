"""Checks on the plain values that users pass."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import GaussmixError
from .notes import Option

Floats = NDArray[np.float64]  # the rows themselves may be float32
Integers = NDArray[np.int64]


def whole_number(value: Any, name: str | Option, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise GaussmixError(name, f" must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def number(value: Any, name: str, low: float, high: float = np.inf, *, closed: bool = False) -> float:
    """A number between `low` and `high`; `low` itself only if `closed`."""
    if isinstance(value, Real) and (low < float(value) < high or (closed and value == low)):
        return float(value)
    bound = f"between {low:g} and {high:g}" if high < np.inf else f"{'of at least' if closed else 'above'} {low:g}"
    raise GaussmixError(f"{name} must be a number {bound}, not {value!r}.")


def finite_array(value: Any, name: str) -> Floats:
    """A copy as float64."""
    try:
        given = np.asarray(value)
        array = given.astype(np.float64, "C", "unsafe" if given.dtype == object else "same_kind")
    except (TypeError, ValueError) as error:
        raise GaussmixError(f"{name} must be numbers, in rows of equal length: {error}.") from error
    if not np.isfinite(array).all():
        raise GaussmixError(f"{name} must be finite, but they include {array[~np.isfinite(array)].flat[0]}.")
    return array


def column_name(names: tuple[str, ...] | None, column: int) -> str:
    """A column as a message refers to it."""
    return f"column {names[column]!r}" if names else f"column {column}"


def plural(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"
