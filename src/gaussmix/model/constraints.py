"""Fixed and shared parameters, as users write them and as the M step reads them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers, finite_array, plural
from ..errors import GaussmixError
from ..notes import Note, Option
from .structure.storage import parse_covariances, parse_sds
from .structure.table import Family
from .workspace import FIXED, FREE

_MULTIPLE = re.compile(r"\s*([+-]?)\s*(\d+\.?\d*|\.\d+)?\s*\*?\s*([^\W\d_]\w*)\s*")


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """For each kind of parameter, a list with an entry for each component.

    `None` is free and a value is fixed. `"a"`, `"2a"` and `"-a"` are multiples of one estimated value. A single
    number or string stands for every component, so `weights="equal"` makes the weights equal.
    """

    weights: Any = None
    means: Any = None
    sds: Any = None
    covariances: Any = None

    def __post_init__(self) -> None:
        if self.sds is not None and self.covariances is not None:
            raise GaussmixError("Constrain either sds or covariances, not both.")
        for field in fields(self):
            entries = getattr(self, field.name)
            if np.iterable(entries) and not isinstance(entries, str):
                self.__dict__[field.name] = tuple(e.tolist() if isinstance(e, np.ndarray) else e for e in entries)
        if len(self._lengths) > 1:
            raise GaussmixError(f"The constraints have {sorted(self._lengths)} entries. Give one for each component.")

    @property
    def _lengths(self) -> set[int]:
        return {len(entries) for entries in vars(self).values() if isinstance(entries, tuple)}

    @property
    def k(self) -> int | None:
        """The number of components, if a list shows it."""
        return min(self._lengths, default=None)

    def resolve(self, k: int, d: int, family: Family, noise: bool) -> Bindings:
        def covariance(value: Any) -> Floats:
            stored = parse_sds(value, 1, d) if self.sds is not None else parse_covariances(value, 1, d)
            if not isinstance(stored, family.storage):
                raise GaussmixError(f"A fixed covariance is not diagonal, but family {family.code} is. Use full.")
            if family.spherical and family.separate and np.ptp(stored.values) > 0:
                raise GaussmixError(f"A fixed covariance is not spherical, but family {family.code} is. Use diag.")
            return family.storage.of(stored).values.ravel()

        spread = "covariances" if self.sds is None else "sds"
        bindings = Bindings(
            _bind(self.weights, k, "weights", lambda value: _entry(value, "weight", 1)),
            _bind(self.means, k, "means", lambda value: _entry(value, "mean", d)),
            _bind(getattr(self, spread), k, spread, covariance, power=1 if self.sds is None else 2),
        )
        _check_weights(bindings.weights, noise)
        if d > 1 and (bindings.means.groups >= 0).any():
            raise GaussmixError(
                "Means can be shared only in one dimension. With more columns, fix them or leave them free."
            )
        if bindings.covariances.active and not family.separate:
            raise GaussmixError(
                f"Family {family.code} already ties the covariances together, so they cannot be constrained too. "
                "Use full, diag or spherical."
            )
        return bindings


class Binding(NamedTuple):
    """The arrays of `workspace.Ties`."""

    groups: Integers
    multiples: Floats
    values: Floats

    @property
    def active(self) -> bool:
        return bool((self.groups != FREE).any())

    @property
    def estimated(self) -> int:
        return int((self.groups == FREE).sum() + (self.groups == np.arange(len(self.groups))).sum())


class Bindings(NamedTuple):
    weights: Binding
    means: Binding
    covariances: Binding

    def role(self, component: int) -> tuple[Any, ...]:
        """Components with equal roles can swap places."""
        return tuple((b.groups[component], b.multiples[component], b.values[component].tobytes()) for b in self)


def _bind(entries: Any, k: int, name: str, parse: Callable[[Any], Floats], power: int = 1) -> Binding:
    groups, multiples, values = np.full(k, FREE), np.ones(k), {}
    leaders: dict[str, int] = {}
    for j, entry in enumerate(entries if isinstance(entries, tuple) else [entries] * k):
        if isinstance(entry, str):
            match = _MULTIPLE.fullmatch(entry)
            multiple = float(match[1] + (match[2] or "1")) if match else 0.0
            if not match or multiple == 0 or (multiple < 0 and name != "means"):
                raise GaussmixError(
                    f"The constraint {entry!r} on the {name} is not understood. Leave it free (None), or use a number "
                    'or a multiple such as "a" or "2a"; only means can have a negative one.'
                )
            groups[j], multiples[j] = leaders.setdefault(match[3], j), multiple**power
        elif entry is not None and not (isinstance(entry, Real) and np.isnan(float(entry))):
            groups[j], values[j] = FIXED, parse(entry)
    table = np.zeros((k, max(map(len, values.values()), default=0)))
    for j, value in values.items():
        table[j] = value
    return Binding(groups, multiples, table)


def _entry(value: Any, noun: str, length: int) -> Floats:
    array = finite_array(value, f"The entries of a fixed {noun}").ravel()
    if len(array) != length:
        raise GaussmixError(f"A fixed {noun} needs {plural(length, 'number')}, not {value!r:.60}.")
    return array


def _check_weights(weights: Binding, noise: bool) -> None:
    fixed = weights.values[weights.groups == FIXED]
    others = noise or len(fixed) < len(weights.groups)
    if (fixed <= 0).any() or (fixed.sum() >= 1 if others else abs(fixed.sum() - 1) > 1e-12):
        raise GaussmixError(
            f"The fixed weights add up to {fixed.sum():.15g}. Each must be positive, and together they must ",
            "leave some weight for the other components."
            if others
            else Note("make 1; ", Option("weights", "equal"), " gives equal ones."),
        )
