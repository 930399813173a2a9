"""The user's columns, and how they relate to the modelled ones."""

from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Integers, column_name
from ...kernels.batch import Batch
from .set_aside import SetAside
from .transform import Transform

_MOST_NAMED = 8  # columns


class Columns(NamedTuple):
    names: tuple[str, ...] | None = None
    set_aside: SetAside | None = None
    transform: Transform | None = None  # which comes first: the relations hold on its scale

    @classmethod
    def load(cls, document: dict[str, Any], d: int) -> Columns:
        set_aside = None if document["set_aside"] is None else SetAside.load(document["set_aside"], d)
        width, fields = d + (len(set_aside.columns) if set_aside else 0), document.get("transform")
        return cls(document["columns"], set_aside, None if fields is None else Transform.load(fields, width))

    def saved(self) -> dict[str, Any]:
        result = {"columns": self.names, "set_aside": self.set_aside and self.set_aside._asdict()}
        return result | ({"transform": self.transform._asdict()} if self.transform else {})

    def take(self, columns: Integers) -> Columns:
        """With none of them set aside."""
        names = self.names and tuple(self.names[c] for c in columns)
        return Columns(names, None, self.transform and self.transform.take(columns))

    def scales(self) -> list[str]:
        """Which scale the parameters are on."""
        if not (transform := self.transform):
            return []
        formulas = [transform.formula(c) for c in range(len(transform.names))]
        listed = [f"{self.names[c] if self.names else f'column {c}'}: {formula}" for c, formula in enumerate(formulas)]
        shown = (
            formulas[0]
            if len(set(formulas)) == 1
            else "; ".join(listed[:_MOST_NAMED] + ["..."] * (len(listed) > _MOST_NAMED))
        )
        return [f"Means and sds are on the transformed scale ({shown}). Medians are in the original units."]

    def summary(self) -> list[str]:
        aside, notes = self.set_aside, []
        for column, slopes in zip(aside.columns, aside.slopes, strict=True) if aside else ():
            parents = ", ".join(map(self.name, slopes.nonzero()[0]))
            reason = f"is a linear combination of {parents}" if parents else "is constant"
            notes.append(f"Set aside {column_name(self.names, column)}, which {reason}.")
        return notes

    def name(self, modelled: int) -> str:
        return column_name(self.names, self._position(modelled))

    def in_user_units(self, value: float, modelled: int) -> float:
        return float(self.take(np.array([self._position(modelled)])).to_user(np.array([value]))[0])

    def _position(self, modelled: int) -> int:
        return int(self.set_aside.kept[modelled]) if self.set_aside else modelled

    def widen(self, rows: Floats) -> Floats:
        return self.set_aside.widen(rows) if self.set_aside else rows

    def to_model(self, values: Floats) -> Floats:
        return self.transform.forward(values) if self.transform else values

    def to_user(self, values: Floats) -> Floats:
        return self.transform.inverse(values) if self.transform else values

    def log_jacobians(self, batch: Batch) -> Floats:
        """What each row's log density gains in the user's units. Only the modelled columns have a density."""
        transform, aside = self.transform, self.set_aside
        if transform and aside:
            values = batch.values
            if aside.has_gaps(values).any():
                values = transform.inverse(aside.informed(transform.applied(batch)).values)
            transform, batch = transform.take(aside.kept), batch._replace(values=values[:, aside.kept])
        return transform.log_jacobians(batch) if transform else np.zeros(len(batch.values))

    def informed(self, batch: Batch) -> Batch:
        if self.set_aside is None or not self.set_aside.has_gaps(batch.values).any():
            return batch
        batch.refuse_infinities(self.names)
        return self.set_aside.informed(batch)
