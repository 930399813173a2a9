"""The options that the public verbs share, checked once."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..checks import number, whole_number
from ..em.problem import Problem, Stopping, default_tol
from ..errors import GaussmixError
from ..fields import Given, given_in
from ..model.columns.transform import Transform, kind_named
from ..model.constraints import Constraints
from ..model.law.student import Tails
from ..model.prior import Prior
from ..model.truncation import pairs_of
from ..notes import Option
from ..results import Fit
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
    distribution: Any = "normal"  # this and the transform may be lists until `variants` takes them apart
    df: Any = None
    transform: Any = None
    rank: int | None = None
    truncation: Any = None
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
        self._check_parts()
        pairs = pairs_of(self.truncation)
        self.__dict__.update(truncation=pairs[None] if list(pairs) == [None] else pairs or None)
        if pairs and self.constraints and self.constraints.weights is not None:
            raise GaussmixError(
                "With ", Option("truncation"), ", the weights cannot be fixed or tied. Leave them free."
            )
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

    def _check_parts(self) -> None:
        distributions, transforms = _listed(self.distribution), _listed(self.transform)
        if not distributions or not transforms:
            raise GaussmixError("There is no candidate. Give at least one distribution and one transform.")
        heavy = [name for name in distributions if Tails.parse(name, None)]
        Tails.parse("t" if heavy else "normal", self.df)
        for transform in transforms:
            for name in transform.values() if isinstance(transform, Mapping) else [transform]:
                if not isinstance(name, Transform) and kind_named(name) == "power" and self.steps is not None:
                    raise GaussmixError("Powers are estimated between runs of EM, so leave out ", Option("steps"), ".")
        if self.rank is not None:
            whole_number(self.rank, Option("rank"), 1)

    def check_rank(self, covariances: list[str]) -> None:
        if self.rank is not None and not {"lowrank", "all"} & {name.strip().lower() for name in covariances}:
            raise GaussmixError(Option("rank"), " needs ", Option("covariance", "lowrank"), ".")

    @property
    def compares(self) -> bool:
        """Whether several distributions or transforms are given."""
        return _is_list(self.distribution) or _is_list(self.transform)

    @property
    def tails(self) -> Tails | None:
        return Tails.parse(self.distribution, self.df)

    def variants(self) -> list[Self]:
        """Options for each pair of a distribution and a transform."""
        return (
            [
                replace(self, distribution=name, df=self.df if Tails.parse(name, None) else None, transform=transform)
                for transform in _listed(self.transform)
                for name in _listed(self.distribution)
            ]
            if self.compares
            else [self]
        )

    def for_column(self, name: Any, place: int) -> Self:
        """For a column that is fitted alone."""
        by_column = {option: getattr(self, option) for option in ("transform", "truncation")}
        own = {option: of.get(name, of.get(place)) for option, of in by_column.items() if isinstance(of, Mapping)}
        return replace(self, **own)

    def open(
        self, data: Any, classes: Classes = Classes(), columns: tuple[str, ...] | None = None
    ) -> tuple[Source, Classes]:
        """The rows, and the classes that their labels name. `columns` are the names that a start remembers."""
        return open_source(data, Reading(self.threads, self.given, classes, columns), self.weight_kind)

    def stopping_for(self, problem: Problem) -> Stopping:
        """Each loading gains a little for very long, so with low rank the default tolerance counts them too."""
        return self.stopping(problem.n * max(problem.k * problem.d * problem.family.rank / 4, 1))

    def stopping(self, n: float) -> Stopping:
        if self.steps is not None:
            return Stopping(min(self.steps, 2**60), 0.0, plain=True, stops_if_empty=self.ridge is None)
        max_steps = _MAX_STEPS if self.max_iter is None else min(self.max_iter, 2**60)
        return Stopping(max_steps, default_tol(n) if self.tol is None else self.tol, stops_if_empty=self.ridge is None)


def options_of(fit: Fit) -> dict[str, Any]:
    """Those that say which model a fit is of, besides k and the family."""
    mixture, tails = fit.mixture, fit.provenance.tails
    parts = {"distribution": mixture.distribution, "df": tails and tails.option, "transform": mixture.transform}
    return parts | {
        "rank": mixture.rank,
        "noise": bool(mixture.noise),
        "constraints": fit.constraints,
        "prior": fit.prior,
        "truncation": fit.truncation,
    }


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and not isinstance(value, Transform)


def _listed(value: Any) -> list[Any]:
    return list(value) if _is_list(value) else [value]
