"""Known classes, each a group of components."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..checks import Integers, number
from ..display import Listing
from ..model.composition import Composition
from ..model.mixture import Mixture, mixture_of
from .grouped import Grouped


@dataclass(frozen=True, repr=False, eq=False)
class Classifier(Grouped):
    """What `fit_classes` returns. Its `weights` are the classes' prior probabilities. It holds no rows."""

    classes: tuple[Any, ...]
    """The user's own names, sorted. The columns of `posterior` and the mixture's `groups` follow them."""
    error: float | None
    """The share of the labelled rows that were misclassified when they were held out, if any could be."""

    key, noun = "classifier", "class"

    @property
    def names(self) -> tuple[Any, ...]:
        return self.classes

    def renamed(self, classes: tuple[Any, ...]) -> Self:
        """With other names for the classes, in the same order."""
        parts = self.mixture.composition
        mixing = parts.mixing._replace(group_names=tuple(map(str, classes)))
        mixture = mixture_of(Composition(parts.components._replace(mixing=mixing), parts.columns))
        return replace(self, mixture=mixture, classes=classes)

    def named(self, groups: Integers) -> Any:
        kinds = set(map(type, self.classes))
        plain = kinds <= {int, float} or kinds in ({str}, {bool})
        return (np.array(self.classes) if plain else np.fromiter(self.classes, object))[groups]

    def summary(self) -> list[str | Listing]:
        details = [] if self.error is None else [f"Cross-validated error {self.error:.2%}"]
        return self._summary(f"Classifier: {self.k:,} class{'es' * (self.k > 1)}", *details)

    def _saved(self) -> dict[str, Any]:
        classes = [name if isinstance(name, str | int | float) else str(name) for name in self.classes]
        return {"classes": classes, "error": self.error}

    @classmethod
    def _loaded(cls, mixture: Mixture, fields: dict[str, Any]) -> tuple[Any, ...]:
        classes, error = tuple(fields["classes"]), fields["error"]
        if not len(classes) == len(set(classes)) == mixture.composition.mixing.membership.shape[1]:
            raise ValueError("the classes do not match the groups")
        return classes, None if error is None else number(error, "The error", 0, closed=True)
