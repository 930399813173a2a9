"""What a clustering and a classifier share: a mixture whose components form groups."""

import os
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ..checks import Floats, Integers, number, plural
from ..display import Listing, Summarised
from ..errors import GaussmixError
from ..model import model_file
from ..model.composition import Composition
from ..model.lazy import lazily
from ..model.mixture import Mixture, mixture_of
from ..notes import Note
from ..tables.partitioned import is_dask

_MOST_SHOWN = 6  # columns


@dataclass(frozen=True, repr=False, eq=False)
class Grouped(Summarised):
    mixture: Mixture
    """The density of the rows. Its `groups` gives the group of each component."""
    n: float
    data_notes: tuple[str, ...]  # internal

    key: ClassVar[str]  # of its own part of a saved model
    noun: ClassVar[str]

    @property
    def k(self) -> int:
        return len(self.weights)

    @property
    def weights(self) -> Floats:
        """Each group's share, (k)."""
        return self.mixture.weights @ self.mixture.composition.mixing.membership

    @property
    def centres(self) -> Floats:
        """(k, d), in the user's units: each group's mean on the scale of any transform."""
        return group_centres(self.mixture.composition)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.data_notes

    @property
    def names(self) -> tuple[Any, ...]:
        """What `predict` calls each group."""
        return tuple(range(self.k))

    @property
    def table(self) -> Listing:
        """Each group's weight, number of components and centre."""
        sizes = self.mixture.composition.mixing.membership.sum(axis=0).astype(int)
        columns = self.mixture.columns or range(self.mixture.d)
        centres = {f"centre {name}": column for name, column in zip(columns, self.centres.T.tolist(), strict=True)}
        return Listing({self.noun: self.names, "weight": self.weights.tolist(), "components": sizes.tolist()} | centres)

    def posterior(self, data: Any, *, errors: Any = None) -> Floats:
        """Each row's probability of belonging to each group, (n, k)."""
        return self.mixture.group_posterior(data, errors=errors)

    def predict(self, data: Any, *, errors: Any = None) -> Any:
        """Each row's most probable group."""
        if is_dask(data):
            return lazily(self.predict, data, errors)
        return self.named(self.posterior(data, errors=errors).argmax(axis=1))

    def uncertainty(self, data: Any, *, errors: Any = None) -> Floats:
        """The probability that each row's label is wrong."""
        if is_dask(data):
            return lazily(self.uncertainty, data, errors)
        return 1 - self.posterior(data, errors=errors).max(axis=1)

    def named(self, groups: Integers) -> Any:
        return groups

    def save(self, path: str | os.PathLike[str]) -> None:
        own = {"n": self.n, "notes": list(map(str, self.data_notes)), **self._saved()}
        model_file.write(self.mixture.composition.saved() | {self.key: own}, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        if not isinstance(model := load(path), cls):
            raise GaussmixError(f"{path} holds a {type(model).__name__}, not a {cls.__name__}. Use gm.load.")
        return model

    @classmethod
    def of_document(cls, mixture: Mixture, fields: dict[str, Any]) -> Self:
        if mixture.groups is None:
            raise KeyError("groups")
        return cls(
            mixture, number(fields["n"], "n", 0), tuple(map(str, fields["notes"])), *cls._loaded(mixture, fields)
        )

    def _saved(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _loaded(cls, mixture: Mixture, fields: dict[str, Any]) -> tuple[Any, ...]:
        raise NotImplementedError

    def _summary(self, title: str, *details: str) -> list[str | Listing]:
        table, d = self.table, self.mixture.d
        return [
            f"{title} from {plural(self.mixture.k, 'component')}, {plural(self.n, 'row')}, {plural(d, 'column')}",
            *details,
            Listing({name: table[name] for name in table.columns[: 3 + _MOST_SHOWN]}),
            *[f"The table shows the first {_MOST_SHOWN} of {d:,} columns."] * (d > _MOST_SHOWN),
            *(Note("Note: ", note) for note in self.notes),
        ]


def group_centres(parts: Composition) -> Floats:
    shares = parts.mixing.membership.T * (parts.mixing.weights + 1e-300)
    return parts.columns.to_user(parts.columns.widen(shares / shares.sum(axis=1, keepdims=True) @ parts.law.means))


def load(path: str | os.PathLike[str]) -> Any:
    """Any saved model: a `Mixture`, a `Clustering` or a `Classifier`."""

    def build(document: dict[str, Any]) -> Mixture | Grouped:
        mixture = mixture_of(Composition.load(document))
        kind = next((kind for kind in Grouped.__subclasses__() if kind.key in document), None)
        return kind.of_document(mixture, document[kind.key]) if kind else mixture

    return model_file.load(path, build)
