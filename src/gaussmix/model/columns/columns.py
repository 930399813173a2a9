"""The user's columns, and how they relate to the modelled ones."""

from typing import Any, NamedTuple

from ...checks import Floats
from ...kernels.batch import Batch
from .set_aside import SetAside


class Columns(NamedTuple):
    names: tuple[str, ...] | None = None
    set_aside: SetAside | None = None

    @classmethod
    def load(cls, document: dict[str, Any], d: int) -> "Columns":
        fields = document["set_aside"]
        return cls(document["columns"], None if fields is None else SetAside.load(fields, d))

    def saved(self) -> dict[str, Any]:
        return {"columns": self.names, "set_aside": self.set_aside and self.set_aside._asdict()}

    def widen(self, rows: Floats) -> Floats:
        return self.set_aside.widen(rows) if self.set_aside else rows

    def informed(self, batch: Batch) -> Batch:
        if self.set_aside is None or not self.set_aside.has_gaps(batch.values).any():
            return batch
        batch.refuse_infinities(self.names)
        return self.set_aside.informed(batch)
