"""The options that the public verbs share, checked once."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ..checks import number, whole_number
from ..em.problem import Stopping, default_tol
from ..errors import GaussmixError
from ..fields import Given, given_in
from ..model.constraints import Constraints
from ..model.prior import Prior
from ..notes import Option
from ..sources.labels import Classes
from ..sources.opening import open_source
from ..sources.source import Reading, Source
from ..sources.weighting import WeightKind, check_weight_kind
from ..threads import thread_count

_MAX_STEPS = 5000


@dataclass(frozen=True, kw_only=True)
class Options:
    given: Given = field(default_factory=dict)  # what the rows bring
    weight_kind: WeightKind | None = None
    constraints: Constraints | None = None
    prior: Prior | None = None
    noise: bool = False
    effort: float = 1
    tol: float | None = None
    max_iter: int | None = None
    steps: int | None = None
    seed: int = 0
    threads: Any = None
    progress: Any = None
    checkpoint: str | os.PathLike[str] | None = None
    # For the scikit-learn layer: a ridge in place of all handling of degeneracy.
    ridge: float | None = None
    allows_spare_components: bool = False  # more than the distinct rows, which that layer may not refuse

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **others: Any) -> Self:
        """From a verb's `locals()`, so that its signature alone says which options it takes."""
        own = {name: value for name, value in arguments.items() if name in cls.__dataclass_fields__}
        return cls(given=given_in(arguments), **own | others)

    def __post_init__(self) -> None:
        for name, kind in [("constraints", Constraints), ("prior", Prior)]:
            if not isinstance(getattr(self, name), kind | None):
                raise GaussmixError(f"{name} must be gm.{kind.__name__}(...) or None, not {getattr(self, name)!r:.60}.")
        if not isinstance(self.noise, bool | np.bool_):
            raise GaussmixError(
                f"noise must be True or False, not {self.noise!r:.60}. It needs no first guess of the outliers."
            )
        if not (isinstance(self.progress, bool | None) or callable(self.progress)):
            raise GaussmixError(f"progress must be True, False or a function, not {self.progress!r:.60}.")
        if not isinstance(self.checkpoint, str | os.PathLike | None):
            raise GaussmixError(f"checkpoint must be a path, not {self.checkpoint!r:.60}.")
        check_weight_kind(self.weight_kind)
        number(self.effort, "effort", 0)
        whole_number(self.seed, "seed", 0)
        if self.tol is not None:
            number(self.tol, "tol", 0, closed=True)
        for name in ("max_iter", "steps"):
            if getattr(self, name) is not None:
                whole_number(getattr(self, name), Option(name), 0)
        if self.steps is not None and (self.tol is not None or self.max_iter is not None or self.effort != 1):
            others = Option("tol"), ", ", Option("max_iter"), " and ", Option("effort")
            raise GaussmixError(Option("steps"), " takes exactly that many steps, so ", *others, " have no meaning.")
        self.__dict__.update(threads=thread_count(self.threads), noise=bool(self.noise))

    def open(
        self, data: Any, classes: Classes = Classes(), columns: tuple[str, ...] | None = None
    ) -> tuple[Source, Classes]:
        """The rows, and the classes that their labels name. `columns` are the names that a start remembers."""
        return open_source(data, Reading(self.threads, self.given, classes, columns), self.weight_kind)

    def stopping(self, n: float) -> Stopping:
        if self.steps is not None:
            return Stopping(min(self.steps, 2**60), 0.0, plain=True, stops_if_empty=self.ridge is None)
        max_steps = _MAX_STEPS if self.max_iter is None else min(self.max_iter, 2**60)
        return Stopping(max_steps, default_tol(n) if self.tol is None else self.tol, stops_if_empty=self.ridge is None)
