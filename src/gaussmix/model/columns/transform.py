"""Rising functions of single columns, on whose scale the components live."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Integers, column_name, finite_array
from ...errors import GaussmixError
from ...intervals import Intervals
from ...kernels.batch import Batch
from ...notes import Note, Option, Row
from ...tables.table import find_columns

Curve = Callable[[Floats, Floats, Floats], Floats]  # of the values, and their columns' scales and powers


class _Kind(NamedTuple):
    forward: Curve
    inverse: Curve
    log_slope: Curve
    lower: float = -np.inf  # the domain is open
    upper: float = np.inf
    remedy: str = ""


def _box_cox(x: Floats, scale: Floats, power: Floats) -> Floats:
    """Shifted and stretched to pass through the scale with a slope of 1, so that a power of 1 changes nothing."""
    power = np.where(power == 0, 1e-20, power)
    return scale * (1 + np.expm1(power * np.log(x / scale)) / power)


def _inverse_box_cox(y: Floats, scale: Floats, power: Floats) -> Floats:
    power = np.where(power == 0, 1e-20, power)
    return scale * np.exp(np.log1p(np.maximum(power * (y / scale - 1), -1)) / power)


_USE_ASINH = Note(
    "Give it as an interval such as <1, or fit with ", Option("transform", "asinh"), ", which takes any value."
)
KINDS = {
    "log": _Kind(lambda x, *_: np.log(x), lambda y, *_: np.exp(y), lambda x, *_: -np.log(x), 0, remedy=_USE_ASINH),
    "logit": _Kind(
        lambda x, *_: np.log(x / (1 - x)),
        lambda y, *_: 1 / (1 + np.exp(-y)),
        lambda x, *_: -np.log(x * (1 - x)),
        0,
        1,
        "Divide percentages by 100, and move a proportion of 0 or 1 inward by half a count.",
    ),
    "asinh": _Kind(
        lambda x, scale, _: np.arcsinh(x / scale),
        lambda y, scale, _: scale * np.sinh(y),
        lambda x, scale, _: -np.log(np.hypot(x, scale)),
    ),
    "power": _Kind(_box_cox, _inverse_box_cox, lambda x, s, power: (power - 1) * np.log(x / s), 0, remedy=_USE_ASINH),
}


class Transform(NamedTuple):
    """For each column: the function's name or None, a scale for asinh and power, and the power."""

    names: tuple[str | None, ...]
    scales: Floats
    powers: Floats

    @classmethod
    def parse(cls, given: Any, columns: tuple[str, ...] | None, d: int) -> Transform | None:
        """From one name for all columns, or a dict of some. The scales and powers are 1."""
        if isinstance(given, Transform):
            if len(given.names) != d:
                raise GaussmixError(f"The transform is of {len(given.names)} columns, not {d}.")
            return given
        names = [None if isinstance(given, Mapping) else kind_named(given)] * d
        for column, name in given.items() if isinstance(given, Mapping) else ():
            names[find_columns(columns, d, [column])[0]] = kind_named(name)
        return cls(tuple(names), np.ones(d), np.ones(d)) if any(names) else None

    @classmethod
    def load(cls, fields: dict[str, Any], d: int) -> Transform:
        scales, powers = (finite_array(fields[key], f"The transform's {key}").reshape(d) for key in cls._fields[1:])
        if len(fields["names"]) != d or not (scales > 0).all():
            raise ValueError("the transform does not match the columns")
        return cls(tuple(map(kind_named, fields["names"])), scales, powers)

    def forward(self, values: Any) -> Floats:
        """From the user's units, (..., d). The edge of a domain, and all beyond it, goes to that of its image."""
        return self._mapped("forward", np.clip(values, *self.domain, dtype=np.float64))

    def inverse(self, values: Any) -> Floats:
        """To the user's units, (..., d)."""
        return self._mapped("inverse", np.array(values, np.float64))

    def log_slopes(self, values: Floats) -> Floats:
        return np.where([bool(name) for name in self.names], self._mapped("log_slope", np.array(values, np.float64)), 0)

    @property
    def domain(self) -> Floats:
        """The lower and upper ends, (2, d)."""
        ends = [(KINDS[name].lower, KINDS[name].upper) if name else (-np.inf, np.inf) for name in self.names]
        return np.array(ends, np.float64).T

    @property
    def estimated(self) -> Integers:
        """The columns that have a power."""
        return np.flatnonzero([name == "power" for name in self.names])

    def take(self, columns: Any) -> Transform | None:
        names = tuple(self.names[c] for c in columns)
        return Transform(names, self.scales[columns], self.powers[columns]) if any(names) else None

    def applied(self, batch: Batch) -> Batch:
        if batch.intervals is None:
            return batch._replace(values=self.forward(batch.values))
        lower, upper = self.forward(batch.intervals[..., None])[..., 0].T
        # All that a power's image leaves out belongs to the interval at that end.
        lower[batch.intervals[:, 0] <= self.domain[0]], upper[batch.intervals[:, 1] >= self.domain[1]] = -np.inf, np.inf
        moved = Intervals(lower, upper).as_batch()
        return batch._replace(values=np.where(np.isnan(batch.values), np.nan, moved.values), intervals=moved.intervals)

    def log_jacobians(self, batch: Batch) -> Floats:
        """What each row's log density gains in the user's units: nothing for a gap or an interval."""
        slopes = np.nansum(self.log_slopes(batch.values), axis=1)
        return slopes if batch.intervals is None else np.where(np.equal(*batch.intervals.T), slopes, 0)

    def excludes(self, batch: Batch) -> Any:
        """Which cells lie outside the domain. An infinity is left for its own error."""
        lower, upper = self.domain
        least, most = (batch.values,) * 2 if batch.intervals is None else batch.intervals.T[..., None]
        outside = ((most <= lower) & (most > -np.inf)) | ((least >= upper) & (least < np.inf))
        return outside if batch.weights is None else outside & (batch.weights > 0)[:, None]

    def refuse_outside(self, batch: Batch, columns: tuple[str, ...] | None, first_row: int = 0) -> None:
        if not (outside := self.excludes(batch)).any():
            return
        row, c = map(int, np.unravel_index(outside.argmax(), outside.shape))
        name, cell = str(self.names[c]), f", {column_name(columns, c)} is {batch.values[row, c]:g}"
        found: str = Note(Row.at(first_row + row), cell)
        if batch.intervals is not None:
            low, high = batch.intervals[row]
            found = (
                f"A value of {column_name(columns, c)} is {low:g}"
                if low == high
                else f"An interval runs from {low:g} to {high:g}"
            )
        needs = "between 0 and 1" if KINDS[name].upper < np.inf else "above 0"
        raise GaussmixError(found, f", and the {name} transform needs values {needs}. ", KINDS[name].remedy)

    def formula(self, c: int) -> str:
        name, scale, power = self.names[c], self.scales[c], self.powers[c]
        details = {"asinh": f"asinh(x / {scale:.4g})", "power": f"Box-Cox power {power:.4f} about {scale:.4g}"}
        return details.get(str(name), name or "none")

    def _mapped(self, curve: str, values: Floats) -> Floats:
        """May overwrite the values."""
        with np.errstate(all="ignore"):
            for name in filter(None, dict.fromkeys(self.names)):
                own = np.array(self.names) == name
                if own.all():
                    return getattr(KINDS[name], curve)(values, self.scales, self.powers)
                values[..., own] = getattr(KINDS[name], curve)(values[..., own], self.scales[own], self.powers[own])
        return values


def kind_named(name: Any) -> str | None:
    kind = name.strip().lower() if isinstance(name, str) else name
    if kind is None or (isinstance(kind, str) and kind in (*KINDS, "none")):
        return None if kind == "none" else kind
    raise GaussmixError(f"Unknown transform {name!r:.60}. Use {', '.join(KINDS)}, or a dict from columns to those.")
