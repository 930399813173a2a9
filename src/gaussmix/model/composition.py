"""A mixture's parts together: what the package knows of a `Mixture`, on rows that are already checked."""

from functools import cached_property
from typing import Any

import numpy as np

from ..checks import Floats, Integers, plural
from ..display import Listing
from ..errors import GaussmixError
from ..kernels.batch import Batch
from .columns.columns import Columns
from .components import Components, Draws
from .law.correlations import correlation_tables
from .law.normal import Normal
from .law.univariate import Univariate
from .mixing.weights import Mixing
from .scoring import Score, Scorer

_MOST_SHOWN = 6  # columns


class Composition:
    def __init__(self, components: Components, columns: Columns | None = None, component_names: Any = None) -> None:
        self.components, (self.mixing, self.law) = components, components
        (self.k, d), (names, set_aside), box = self.law.means.shape, columns or Columns(), self.mixing.box
        if box and len(box.lower) != d:
            raise GaussmixError(f"The noise box has {plural(len(box.lower), 'column')}, and the means have {d}.")
        self.d = d + len(set_aside.columns) if set_aside else d
        self.columns = Columns(_names(names, self.d, "columns"), set_aside)
        self.component_names = _names(component_names, self.k, "component_names")
        for array in components.arrays():
            array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Composition, (self.components, self.columns, self.component_names)

    @classmethod
    def load(cls, document: dict[str, Any]) -> "Composition":
        """Each part checks every number, since compiled code trusts them."""
        law = Normal.load(document)
        k, d = law.means.shape
        return cls(Components(Mixing.load(document, k), law), Columns.load(document, d), document["component_names"])

    def saved(self) -> dict[str, Any]:
        first = {"columns": None, "component_names": self.component_names, "weights": None}  # in the file's order
        return first | self.law.saved() | self.mixing.saved() | self.columns.saved()

    @property
    def wide_law(self) -> Normal:
        """On all the user's columns."""
        return self.law.widened(self.columns.set_aside)

    def moments(self) -> tuple[Floats, Floats]:
        """On the modelled columns."""
        return self.mixing.moments(self.law.means, self.law.covariances.average(self.mixing.weights))

    def marginal(self, columns: Integers) -> "Composition":
        return self._on(columns, self.mixing, self.wide_law.marginal(columns))

    def conditional(self, given: Integers, values: Floats, rest: Integers) -> "Composition":
        proportions = self.marginal(given).score(Batch(values[None]), "posteriors")[0]
        return self._on(
            rest, self.mixing._replace(proportions=proportions), self.wide_law.conditional(given, values, rest)
        )

    def sample(self, n: int, generator: np.random.Generator, threads: int, given: Integers | None = None) -> Draws:
        rows, labels = self.components.sample(n, generator, threads, given)
        return self.columns.widen(rows), labels

    def univariate(self, method: str) -> Univariate:
        if self.d > 1:
            raise GaussmixError(
                f"{method} needs one dimension, and the mixture has {self.d}. Take marginal(column) first."
            )
        noise = self.mixing.noise
        return Univariate(self.mixing.weights, self.law.means[:, 0], self.law.sds[:, 0], noise and noise.marginal([0]))

    def score(self, batch: Batch, wanted: Score) -> Any:
        informed, box, set_aside = self.columns.informed(batch), self.mixing.box, self.columns.set_aside
        scores = self._scorer.score(informed, wanted)
        if wanted == "log_density" and box:
            # Labels treat the noise as reaching everywhere, so that far rows are noise; the density cannot.
            outside = box.excludes(informed.values[:, set_aside.kept] if set_aside else informed.values)
            if outside.any():
                noiseless = Scorer(Components(Mixing(self.mixing.weights), self.law), self.columns)
                scores[outside] = noiseless.score(informed.take(outside), wanted)
        if wanted == "log_density" and set_aside:
            scores -= set_aside.penalty(batch.values)
        return scores

    def impute(self, batch: Batch) -> Floats:
        imputed = self.columns.widen(self._scorer.impute(self.columns.informed(batch)))
        return np.where(np.isnan(batch.values), imputed, batch.values) if self.columns.set_aside else imputed

    def table(self, kinds: tuple[str, ...], most_columns: int) -> Listing:
        table: dict[str, Any] = {"component": range(self.k)}
        law, names = self.wide_law, self.columns.names
        if "weight" in kinds:
            table |= {"name": self.component_names} if self.component_names else {}
            table["weight"] = self.mixing.weights.tolist()
        for kind, values in [("mean", law.means), ("sd", law.sds)]:
            for c in range(min(self.d, most_columns) if kind in kinds else 0):
                table[kind if self.d == 1 else f"{kind} {names[c] if names else c}"] = values[:, c].tolist()
        return Listing(table)

    def summary(self) -> list[str | Listing]:
        tables = [("weight", "mean", "sd")] if self.d <= 2 else [("weight", "mean"), ("sd",)]
        parts: list[str | Listing] = [self.table(kinds, _MOST_SHOWN) for kinds in tables]
        parts += correlation_tables(self.wide_law.covariances, (self.columns.names or range(self.d))[:_MOST_SHOWN])
        if self.d > _MOST_SHOWN:
            parts.append(f"The tables show the first {_MOST_SHOWN} of {self.d} columns.")
        parts += self.mixing.summary()
        if self.d == 1 and self.k > 1:
            cuts = ("none" if np.isnan(cut) else f"{cut:.6g}" for cut in self.univariate("summary").thresholds())
            parts.append(f"Thresholds: {', '.join(cuts)}")
        return parts

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.components, self.columns)

    def _on(self, columns: Integers, mixing: Mixing, law: Normal) -> "Composition":
        names, set_aside = self.columns
        components = Components(mixing.widened(set_aside).marginal(columns), law)
        return Composition(components, Columns(names and tuple(names[c] for c in columns)), self.component_names)


def _names(names: Any, count: int, what: str) -> tuple[str, ...] | None:
    if names is None:
        return None
    given = (names,) if isinstance(names, str) else tuple(names)
    if len(given) != count or not all(isinstance(name, str) for name in given) or len(set(given)) < count:
        raise GaussmixError(f"{what} must be {plural(count, 'different string')}, not {names!r:.80}.")
    return given
