"""A mixture's parts together: what the package knows of a `Mixture`, on rows that are already checked."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from ..checks import Floats, Integers, plural
from ..display import Listing
from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..kernels.error_checks import checked_errors, errors_of_columns
from .columns.columns import Columns
from .columns.transform import Transform
from .components import Components, Draws
from .law.correlations import correlation_tables
from .law.normal import Normal, parse_means
from .law.student import law_of
from .law.univariate import Univariate
from .measuring import check_model, measured
from .mixing.weights import Mixing
from .moments import moments_in_user_units
from .scoring import Score, Scorer
from .structure.factors import load_any_covariances
from .structure.storage import Covariances
from .truncation import Truncation

_MOST_SHOWN = 6  # columns
_REDRAWS = 100
TABLE_KINDS = ("weight", "median", "mean", "sd", "scale")


class Composition:
    def __init__(self, components: Components, columns: Columns | None = None, component_names: Any = None) -> None:
        self.components, (self.mixing, self.law) = components, components
        (self.k, d), (names, set_aside, transform), box = self.law.means.shape, columns or Columns(), self.mixing.box
        if box and len(box.lower) != d:
            raise GaussmixError(f"The noise box has {plural(len(box.lower), 'column')}, and the means have {d}.")
        self.d = d + len(set_aside.columns) if set_aside else d
        self.columns = Columns(_names(names, self.d, "columns"), set_aside, transform)
        self.component_names = _names(component_names, self.k, "component_names")
        for array in (self.mixing.proportions, self.law.means, *self.law.covariances.arrays):
            array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Composition, (self.components, self.columns, self.component_names)

    @classmethod
    def load(cls, document: dict[str, Any]) -> Composition:
        """Each part checks every number, since compiled code trusts them."""
        k, d = (means := parse_means(document["means"])).shape
        law = law_of(means, load_any_covariances(document, k, d), document.get("df"))
        return cls(Components(Mixing.load(document, k), law), Columns.load(document, d), document["component_names"])

    def saved(self) -> dict[str, Any]:
        first = {"columns": None, "component_names": self.component_names, "weights": None}  # in the file's order
        return first | self.law.saved() | self.mixing.saved() | self.columns.saved()

    @property
    def wide_law(self) -> Normal:
        """On all the user's columns."""
        return self.law.widened(self.columns.set_aside)

    @property
    def mean(self) -> Floats:
        if self.columns.transform:
            return self.moments()[0]
        means = np.vstack([self.law.means, self.mixing.box.mean]) if self.mixing.box else self.law.means
        return self.columns.widen(self.mixing.proportions @ means)

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and covariance of the whole, in the user's columns and units."""
        (_, set_aside, transform), weights = self.columns, self.mixing.weights
        if transform:
            return moments_in_user_units(self.mixing.widened(set_aside), self.wide_law, transform)
        mean, covariance = self.mixing.moments(self.law.means, self.law.true_covariances.average(weights))
        return self.columns.widen(mean), set_aside.widen_covariance(covariance) if set_aside else covariance

    @cached_property
    def untransformed(self) -> Composition:
        """The same, for values that are on the transformed scale already."""
        return Composition(self.components, self.columns._replace(transform=None), self.component_names)

    @cached_property
    def whole(self) -> Composition:
        """The same, with no column set aside and no factors, so that any errors can be added to its covariances."""
        law, mixing = self.wide_law, self.mixing.widened(self.columns.set_aside)
        law = law.at(law.means, Covariances.of(law.covariances)) if law.covariances.rank else law
        return Composition(Components(mixing, law), self.columns._replace(set_aside=None), self.component_names)

    def checked(self, batch: Batch) -> Batch:
        """Without its errors if all are 0."""
        errors = None if batch.errors is None else checked_errors(batch, self.columns.names)
        if errors is None or not errors.total.any():
            return batch._replace(errors=None)
        check_model(self.law.df is not None, self.columns.transform, errors, False)
        return batch

    def log_density_within(self, batch: Batch, truncation: Truncation) -> Floats:
        """Given that the row was recorded."""
        check_model(self.law.df is not None, None, None, True)
        truncation.check(batch, self.columns.names, outside=False)
        inside = ~truncation.excludes(batch).any(axis=1)
        scores, batch = np.full(len(inside), -np.inf), batch.take(np.flatnonzero(inside))
        if inside.any():
            scores[inside] = self.score(truncation.clipped(batch), "log_density")
            scores[inside] -= self.log_chances(batch, truncation)
        return scores

    def log_chances(self, batch: Batch, truncation: Truncation) -> Floats:
        """That a row with each one's errors is recorded."""
        bounds = truncation.on_scale(self.columns.transform)
        chances = bounds.shares(self.whole.components, batch.errors) @ self.mixing.proportions if bounds else 1.0
        return np.where(np.isnan(batch.values).all(axis=1), 0, np.log(chances))

    def sample_within(self, n: int, generator: np.random.Generator, truncation: Truncation) -> Draws:
        check_model(self.law.df is not None, None, None, True)
        bounds = truncation.on_scale(self.columns.transform)
        rows, labels = measured(self.whole.components, n, generator, None, bounds)
        return self.columns.to_user(rows), labels

    def marginal(self, columns: Integers) -> Composition:
        return self._on(columns, self.mixing, self.wide_law.marginal(columns))

    def conditional(self, given: Integers, values: Floats, rest: Integers) -> Composition:
        known = self.marginal(given)
        mixing = self.mixing._replace(proportions=known.score(Batch(values[None]), "posteriors")[0])
        return self._on(rest, mixing, self.wide_law.conditional(given, known.columns.to_model(values), rest))

    def sample(self, n: int, generator: np.random.Generator, threads: int, given: Integers | None = None) -> Draws:
        rows, labels = self.components.sample(n, generator, threads, given)
        rows = self.columns.to_user(self.columns.widen(rows))
        if (transform := self.columns.transform) and len(transform.estimated):
            for _ in range(_REDRAWS):  # a normal reaches beyond a power's image
                lost = np.flatnonzero(np.isin(rows[:, transform.estimated], (0, np.inf)).any(axis=1))
                if len(lost) == 0:
                    break
                rows[lost] = transform.inverse(self.untransformed.sample(len(lost), generator, 1, labels[lost])[0])
        return rows, labels

    def univariate(self, method: str) -> Univariate:
        if self.d > 1:
            raise GaussmixError(
                f"{method} needs one dimension, and the mixture has {self.d}. Take marginal(column) first."
            )
        law, noise = self.law, self.mixing.noise and self.mixing.noise.marginal([0])
        return Univariate(self.mixing.weights, law.means[:, 0], law.sds[:, 0], noise, law.df, self.columns.transform)

    def score(self, batch: Batch, wanted: Score) -> Any:
        if transform := self.columns.transform:
            return self._score_transformed(transform, batch, wanted)
        if self._blurs_structure(batch):
            return self.whole.score(batch, wanted)
        informed, box, set_aside = self._informed(batch), self.mixing.box, self.columns.set_aside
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

    def group_posteriors(self, batch: Batch) -> Floats:
        self._refuse_unusable(batch)  # now, while the rows have their numbers
        return self.mixing.by_group(partial(self.score, wanted="posteriors"), batch)

    def _refuse_unusable(self, batch: Batch) -> None:
        batch.refuse_infinities(self.columns.names)
        if self.columns.transform:
            self.columns.transform.refuse_outside(batch, self.columns.names)

    def _score_transformed(self, transform: Transform, batch: Batch, wanted: Score) -> Any:
        """Outside the domain there is no density, and so no label."""
        batch.refuse_infinities(self.columns.names)
        if wanted != "log_density":
            transform.refuse_outside(batch, self.columns.names)
            return self.untransformed.score(transform.applied(batch), wanted)
        inside = ~transform.excludes(batch).any(axis=1)
        scores, batch = np.full(len(inside), -np.inf), batch if inside.all() else batch.take(np.flatnonzero(inside))
        if inside.any():
            scores[inside] = self.untransformed.score(transform.applied(batch), wanted)
            scores[inside] += self.columns.log_jacobians(batch)
        return scores

    def denoise(self, batch: Batch) -> Floats:
        """Each cell's expected true value."""
        if transform := self.columns.transform:
            self._refuse_unusable(batch)
            expected = transform.inverse(self.untransformed.denoise(transform.applied(batch)))
        elif self._blurs_structure(batch):
            return self.whole.denoise(batch)
        else:
            method = self._scorer.impute if batch.errors is None else self._scorer.denoise
            expected = self.columns.widen(method(self._informed(batch)))
        if batch.errors is None and not (transform or self.columns.set_aside):
            return expected
        exact = ~np.isnan(batch.values)
        return np.where(exact if batch.errors is None else exact & ~batch.errors.any(axis=1), batch.values, expected)

    def table(self, kinds: tuple[str, ...], most_columns: int) -> Listing:
        table: dict[str, Any] = {"component": range(self.k)}
        law, names = self.wide_law, self.columns.names
        if "weight" in kinds:
            table |= {"name": self.component_names} if self.component_names else {}
            table |= {"group": self.mixing.group_labels} if self.mixing.groups else {}
            table["weight"] = self.mixing.weights.tolist()
            table |= {} if law.df is None else {"df": law.df.tolist()}
        parameters = {"median": self.columns.to_user(law.means)} if self.columns.transform else {}
        parameters |= {"mean": law.means, "sd" if law.df is None else "scale": law.sds}
        for kind, values in parameters.items():
            for c in range(min(self.d, most_columns) if kind in kinds else 0):
                table[kind if self.d == 1 else f"{kind} {names[c] if names else c}"] = values[:, c].tolist()
        return Listing(table)

    def summary(self) -> list[str | Listing]:
        tables: list[tuple[str, ...]]
        tables = [("weight", "median"), ("mean",)] if self.columns.transform else [("weight", "mean")]
        tables = [TABLE_KINDS] if self.d <= 2 else [*tables, ("sd", "scale")]
        parts: list[str | Listing] = [self.table(kinds, _MOST_SHOWN) for kinds in tables]
        parts += correlation_tables(self.wide_law.covariances, (self.columns.names or range(self.d))[:_MOST_SHOWN])
        if self.d > _MOST_SHOWN:
            parts.append(f"The tables show the first {_MOST_SHOWN} of {self.d} columns.")
        parts += [*self.columns.scales(), *self.mixing.summary()]
        if self.d == 1 and self.k > 1:
            cuts = ("none" if np.isnan(cut) else f"{cut:.6g}" for cut in self.univariate("summary").thresholds())
            parts.append(f"Thresholds: {', '.join(cuts)}")
        return parts

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.components, self.columns)

    def _blurs_structure(self, batch: Batch) -> bool:
        """Whether the rows' errors undo a low rank, or what set columns aside."""
        if batch.errors is None or not ((aside := self.columns.set_aside) or self.law.covariances.rank):
            return False
        return not aside or bool(
            self.law.covariances.rank or aside.related.any() or batch.errors[..., aside.columns].any()
        )

    def _informed(self, batch: Batch) -> Batch:
        aside = self.columns.set_aside
        return errors_of_columns(aside.kept, self.columns.informed(batch)) if aside else batch

    def _on(self, columns: Integers, mixing: Mixing, law: Normal) -> Composition:
        components = Components(mixing.widened(self.columns.set_aside).marginal(columns), law)
        return Composition(components, self.columns.take(columns), self.component_names)


def _names(names: Any, count: int, what: str) -> tuple[str, ...] | None:
    if names is None:
        return None
    given = (names,) if isinstance(names, str) else tuple(names)
    if len(given) != count or not all(isinstance(name, str) for name in given) or len(set(given)) < count:
        raise GaussmixError(f"{what} must be {plural(count, 'different string')}, not {names!r:.80}.")
    return given
