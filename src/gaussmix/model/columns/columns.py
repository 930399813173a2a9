"""The user's columns, and how they relate to the modelled ones."""

from typing import Any, NamedTuple

from ...checks import Floats, column_name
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

    def summary(self) -> list[str]:
        aside, notes = self.set_aside, []
        for column, slopes in zip(aside.columns, aside.slopes, strict=True) if aside else ():
            parents = ", ".join(map(self.name, slopes.nonzero()[0]))
            reason = f"is a linear combination of {parents}" if parents else "is constant"
            notes.append(f"Set aside {column_name(self.names, column)}, which {reason}.")
        return notes

    def name(self, modelled: int) -> str:
        return column_name(self.names, int(self.set_aside.kept[modelled]) if self.set_aside else modelled)

    def widen(self, rows: Floats) -> Floats:
        return self.set_aside.widen(rows) if self.set_aside else rows

    def informed(self, batch: Batch) -> Batch:
        if self.set_aside is None or not self.set_aside.has_gaps(batch.values).any():
            return batch
        batch.refuse_infinities(self.names)
        return self.set_aside.informed(batch)
