"""Groups that were found in the data, at one level of their tree."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..checks import Floats, finite_array, plural, whole_number
from ..display import Listing
from ..errors import GaussmixError
from ..model.composition import Composition
from ..model.mixture import Mixture, mixture_of
from ..notes import Note, Option
from .grouped import Grouped, group_centres
from .tree import Tree

_PLAIN = 0.2  # the least clarity
_RIVAL = 0.5  # of the clarity of the chosen level
_SHOWN_LEVELS = 4


@dataclass(frozen=True, repr=False, eq=False)
class Clustering(Grouped):
    """What `cluster` returns. Groups are numbered from 0, in the order of their centres. It holds no rows."""

    tree: Tree  # internal
    clarities: Floats  # internal: of 1 group, 2 groups and so on

    key, noun = "clustering", "group"

    @property
    def clarity(self) -> float:
        """From 0 to 1: how plainly the data have this many groups."""
        return float(self.clarities[self.k - 1])

    @property
    def levels(self) -> Listing:
        """Each number of groups that `cut` can give, with its clarity."""
        return Listing({"k": range(1, self.tree.k + 1), "clarity": self.clarities.tolist()})

    @property
    def notes(self) -> tuple[str, ...]:
        notes = self.data_notes
        if self.clarities.max() < _PLAIN:
            notes += ("No number of groups stands out, so another seed may choose another. Look at the tree.",)
        rival = next((k for k in self._clearest if k != self.k), None)
        if rival is None or self.clarities[rival - 1] <= _RIVAL * self.clarity:
            return notes
        how = "clearer" if self.clarities[rival - 1] > self.clarity else "nearly as clear"
        hint = Note(f"The level of {plural(rival, 'group')} is {how}. See it with ", Option("k", rival, "cut"), ".")
        return *notes, hint

    def cut(self, k: int) -> Self:
        """The same components, joined into k groups."""
        if whole_number(k, "k", 1) > self.tree.k:
            most = f"There {'is' if self.tree.k == 1 else 'are'} only {plural(self.tree.k, 'component')} to join."
            raise GaussmixError(f"{most} For {k} groups, fit again with ", Option("k", k, "gm.cluster"), ".")
        groups = self.tree.cut(k)
        order = np.lexsort(group_centres(_regrouped(self.mixture, groups)).T[::-1])
        return replace(self, mixture=mixture_of(_regrouped(self.mixture, np.argsort(order)[groups])))

    def summary(self) -> list[str | Listing]:
        others = [k for k in self._clearest[:_SHOWN_LEVELS] if k != self.k and self.clarities[k - 1] >= 0.005]
        listed = ", ".join(f"{plural(k, 'group')} {self.clarities[k - 1]:.2f}" for k in others)
        clarity = f"Clarity {self.clarity:.2f}" + f" (other levels: {listed})" * bool(others)
        return self._summary(f"Clustering: {plural(self.k, 'group')}", clarity)

    @property
    def _clearest(self) -> list[int]:
        return (np.argsort(-self.clarities, kind="stable") + 1).tolist()

    def _saved(self) -> dict[str, Any]:
        return self.tree._asdict() | {"clarities": self.clarities}

    @classmethod
    def _loaded(cls, mixture: Mixture, fields: dict[str, Any]) -> tuple[Any, ...]:
        return Tree.load(fields, mixture.k), finite_array(fields["clarities"], "The clarities").reshape(mixture.k)


def _regrouped(mixture: Mixture, groups: Any) -> Composition:
    parts = mixture.composition
    return Composition(parts.components._replace(mixing=parts.mixing.grouped(groups)), parts.columns)
