"""The mixture that users hold."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats, Integers, finite_array, number, plural, whole_number
from ..display import Listing, Summarised
from ..errors import GaussmixError
from ..intervals import Intervals
from ..kernels.batch import Batch
from ..kernels.records import NO_SLOPES
from ..tables import as_table
from ..tables.partitioned import is_dask
from ..tables.table import find_columns
from ..threads import thread_count
from . import model_file
from .components import Components
from .conditioning import conditional
from .lazy import lazily
from .noise import Noise
from .parsing import parse_covariances, parse_means, parse_sds, parse_weights
from .regions import KnownEdges, edges
from .sampling import draw, fast_generator
from .scoring import Score, Scorer
from .set_aside import SetAside
from .summary import details, parameter_table
from .univariate import Line

Column = int | str


class Mixture(Summarised):
    """An immutable mixture of k Gaussians in d dimensions.

    Args:
        weights: (k), equal by default.
        means: (k, d); in one dimension a flat list will do.
        covariances: (k, d, d), or one (d, d) matrix for all.
        sds: (k, d), in place of diagonal covariances.
        noise: a uniform component; the weights then add up to the rest.
        columns: names by which the columns of named data are matched.
        component_names: the classes that the components stand for.
    """

    _components: Components  # on the columns that were not set aside
    _set_aside: SetAside | None
    noise: Noise | None
    columns: tuple[str, ...] | None
    component_names: tuple[str, ...] | None

    def __init__(
        self,
        weights: Any = None,
        means: Any = None,
        covariances: Any = None,
        *,
        sds: Any = None,
        noise: Noise | None = None,
        columns: Sequence[str] | None = None,
        component_names: Sequence[str] | None = None,
    ) -> None:
        if means is None or (covariances is None) == (sds is None):
            raise GaussmixError("A Mixture needs means, and either covariances or sds.")
        if not isinstance(noise, Noise | None):
            raise GaussmixError(f"noise must be None or gm.Noise(weight, lower, upper), not {noise!r}.")
        centres = parse_means(means)
        k, d = centres.shape
        spread = parse_sds(sds, k, d) if covariances is None else parse_covariances(covariances, k, d)
        shares = parse_weights(weights, k, 1 - (noise.weight if noise else 0))
        self._assemble(Components(shares, centres, spread), noise, None, columns, component_names)

    @classmethod
    def _of(
        cls,
        components: Components,
        noise: Noise | None = None,
        set_aside: SetAside | None = None,
        columns: Sequence[str] | None = None,
        component_names: Sequence[str] | None = None,
    ) -> Self:
        """From parts that are known to be valid."""
        mixture = cls.__new__(cls)
        mixture._assemble(components, noise, set_aside, columns, component_names)
        return mixture

    def _assemble(
        self,
        components: Components,
        noise: Noise | None,
        set_aside: SetAside | None,
        columns: Any,
        names: Any,
    ) -> None:
        k, d = components.means.shape
        if noise and len(noise.lower) != d:
            raise GaussmixError(f"The noise box has {plural(len(noise.lower), 'column')}, and the means have {d}.")
        self.__dict__.update(
            _components=Components(*map(_frozen, components)),
            _set_aside=set_aside,
            noise=noise,
            columns=_names(columns, d + (len(set_aside.columns) if set_aside else 0), "columns"),
            component_names=_names(names, k, "component_names"),
        )

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Mixture is immutable. Build a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, self._parts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixture) and self._document() == other._document()

    def __hash__(self) -> int:
        return hash((self.weights + 0.0).tobytes())

    @property
    def k(self) -> int:
        return len(self.weights)

    @property
    def d(self) -> int:
        return self.means.shape[1]

    @property
    def weights(self) -> Floats:
        return self._components.weights

    @cached_property
    def means(self) -> Floats:
        return _frozen(self._widened(self._components.means))

    @property
    def sds(self) -> Floats:
        return _frozen(np.sqrt(self._wide.variances))

    @property
    def covariances(self) -> Floats:
        return _frozen(self._wide.matrices)

    @property
    def mean(self) -> Floats:
        """The mean of the whole distribution, (d)."""
        return self._widened(self._moments()[0])

    @property
    def covariance(self) -> Floats:
        """The covariance of the whole distribution, (d, d)."""
        covariance = self._moments()[1]
        return self._set_aside.widen_covariance(covariance) if self._set_aside else covariance

    def logpdf(self, data: Any) -> Floats:
        """The log density of each row, over its observed cells; for `Intervals`, the log probability."""
        return self._by_row(data, "log_density")

    def pdf(self, data: Any) -> Floats:
        return np.exp(self.logpdf(data))

    def posterior(self, data: Any) -> Floats:
        """Each row's probability of belonging to each component, (n, k); noise has one more column."""
        return self._by_row(data, "posteriors")

    def predict(self, data: Any) -> Integers:
        """Each row's most probable component, from 0; noise is -1."""
        return self._by_row(data, "labels")

    def uncertainty(self, data: Any) -> Floats:
        """The probability that each row's label is wrong: 1 less its largest posterior."""
        return self._by_row(data, "uncertainty")

    def outliers(self, data: Any, coverage: float = 0.99) -> NDArray[np.bool_]:
        """Whether each row lies outside the densest region that holds this share of the distribution.

        The region's edge is estimated from a fixed sample. Rows with gaps are judged on their observed cells.
        """
        if is_dask(data):
            return lazily(partial(self.outliers, coverage=coverage), data)
        coverage, batch = number(coverage, "coverage", 0, 1), self._batch(data, points_only=True)
        return self._score(batch, "log_density") < edges(self, batch.values, coverage, self._edges)

    def sample(self, n: int, seed: int | None = None) -> tuple[Floats, Integers]:
        """n rows in random order, (n, d), and the component that each came from."""
        generator = fast_generator(None if seed is None else whole_number(seed, "seed", 0))
        rows, labels = draw(self._components, self.noise, whole_number(n, "n", 0), generator, thread_count(None))
        return self._widened(rows), labels

    def marginal(self, columns: Column | Iterable[Column]) -> "Mixture":
        """The distribution of some columns, given by name or by position from 0."""
        chosen = self._positions(columns)
        noise = self._wide_noise and self._wide_noise.marginal(chosen)
        return self._restricted(self._wide.marginal(chosen), noise, chosen)

    def condition(self, values: Mapping[Column, float]) -> "Mixture":
        """The distribution of the other columns, given the values of some."""
        if not isinstance(values, Mapping):
            raise GaussmixError("condition takes a dict from columns to their values, such as {0: 1.5}.")
        given = self._positions(list(values))
        rest = np.delete(np.arange(self.d), given)
        point = finite_array(list(values.values()), "The values").reshape(1, -1)
        if len(rest) == 0 or point.size != len(given):
            raise GaussmixError("Give one number for each column, and leave at least one column free.")
        known = self.marginal(given)
        shares = known.posterior(point)[0]
        noise = self._wide_noise and self._wide_noise.marginal(rest)
        if noise:
            noise = Noise(min(shares[-1], 1 - 1e-15), noise.lower, noise.upper)
        return self._restricted(conditional(self._wide, given, point[0], rest, shares[: self.k]), noise, rest)

    def impute(self, data: Any) -> Floats:
        """The rows, (n, d), with each missing cell replaced by its mean given the row's other cells."""
        if is_dask(data):
            return lazily(self.impute, data)
        batch = self._batch(data, points_only=True)
        imputed = self._scorer.impute(self._informed(batch))
        return np.where(np.isnan(batch.values), self._widened(imputed), batch.values) if self._set_aside else imputed

    def cdf(self, values: Any) -> Floats:
        """The probability of a value up to each of these, in one dimension."""
        if is_dask(values):
            return lazily(self.cdf, values)
        return _like(values, self._line("cdf").cdf(self._values(values)))

    def ppf(self, probabilities: Any) -> Floats:
        """The quantiles: the inverse of `cdf`."""
        if is_dask(probabilities):
            return lazily(self.ppf, probabilities)
        line, wanted = self._line("ppf"), self._values(probabilities, named=False)
        if ((wanted < 0) | (wanted > 1)).any():
            raise GaussmixError("Probabilities must lie between 0 and 1. Divide percentages by 100.")
        return _like(probabilities, line.ppf(wanted))

    def thresholds(self) -> Floats:
        """The k - 1 cut-offs between components in order of their means, where the weighted densities cross.

        A cut-off is NaN where two neighbours do not cross between their means.
        """
        return self._line("thresholds").thresholds()

    def classify(self, values: Any) -> Integers:
        """The component on whose side of the thresholds each value lies; -1 for a missing value."""
        if is_dask(values):
            return lazily(self.classify, values)
        return _like(values, self._line("classify").classify(self._values(values)))

    def save(self, path: str | os.PathLike[str]) -> None:
        model_file.write(model_file.to_document(*self._parts), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        document = model_file.read(path)
        try:
            return cls._of(*model_file.from_document(document), document["columns"], document["component_names"])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            cause = f"It has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise GaussmixError(f"The model file {path} is damaged. {cause}. Save the model again.") from error

    @property
    def table(self) -> Listing:
        """Each component's weight, means and standard deviations."""
        return parameter_table(self, ("weight", "mean", "sd"), self.d)

    def summary(self) -> list[str | Listing]:
        return [f"Mixture of {plural(self.k, 'Gaussian')} in {plural(self.d, 'dimension')}", *details(self)]

    @property
    def _parts(self) -> tuple[Any, ...]:
        return self._components, self.noise, self._set_aside, self.columns, self.component_names

    def _document(self) -> dict[str, Any]:
        return model_file.plain(model_file.to_document(*self._parts))

    def _widened(self, rows: Floats) -> Floats:
        return self._set_aside.widen(rows) if self._set_aside else rows

    @property
    def _wide(self) -> Components:
        return self._set_aside.widen_components(self._components) if self._set_aside else self._components

    @property
    def _wide_noise(self) -> Noise | None:
        if not (self.noise and self._set_aside):
            return self.noise
        centre = self._widened(self.noise.mean)
        half = np.sqrt(3 * self._set_aside.widen_covariance(self.noise.covariance).diagonal())
        return Noise(self.noise.weight, centre - half, centre + half)

    def _moments(self) -> tuple[Floats, Floats]:
        weights, means, covariances = self._components
        within = Components(np.ones(1), means[:1], np.tensordot(weights, covariances, 1)[None]).matrices[0]
        if self.noise:
            weights, means = np.append(weights, self.noise.weight), np.vstack([means, self.noise.mean])
            within = within + self.noise.weight * self.noise.covariance
        mean = weights @ means
        return mean, within + (means - mean).T * weights @ (means - mean)

    def _new_scorer(self, noise: Noise | None) -> Scorer:
        weights = np.append(self.weights, noise.weight) if noise else self.weights
        kept, slopes = (self._set_aside.kept, self._set_aside.sum_slopes) if self._set_aside else (None, NO_SLOPES)
        return Scorer(self._components._replace(weights=weights), noise, kept, self.columns, slopes=slopes)

    def _informed(self, batch: Batch) -> Batch:
        if self._set_aside is None or not self._set_aside.has_gaps(batch.values).any():
            return batch
        batch.refuse_infinities(self.columns)
        return self._set_aside.informed(batch)

    @cached_property
    def _scorer(self) -> Scorer:
        return self._new_scorer(self.noise)

    @cached_property
    def _edges(self) -> KnownEdges:
        return {}

    def _by_row(self, data: Any, wanted: Score) -> Any:
        if is_dask(data):
            return lazily(partial(self._by_row, wanted=wanted), data)
        return self._score(self._batch(data), wanted)

    def _score(self, batch: Batch, wanted: Score) -> Any:
        given, batch = batch.values, self._informed(batch)
        scores = self._scorer.score(batch, wanted)
        if wanted == "log_density" and self.noise:
            # Labels treat the noise as reaching everywhere, so that far rows are noise; the density cannot.
            outside = self.noise.excludes(batch.values[:, self._set_aside.kept] if self._set_aside else batch.values)
            if outside.any():
                scores[outside] = self._new_scorer(None).score(batch.take(outside), wanted)
        if wanted == "log_density" and self._set_aside:
            scores -= self._set_aside.penalty(given)
        return scores

    def _batch(self, data: Any, points_only: bool = False) -> Batch:
        if isinstance(data, Intervals):
            if points_only or self.noise or self.d > 1:
                raise GaussmixError(
                    "Intervals can only be scored, and only by a one-dimensional mixture without noise."
                )
            return data.as_batch()._replace(weights=None)
        scalar = isinstance(data, Real) or (isinstance(data, np.ndarray) and data.ndim == 0)
        values = as_table(np.reshape(data, 1) if scalar else data, self.columns).values
        if values.shape[1] != self.d:
            hint = (
                "For a scalar row, write [row]."
                if values.shape == (self.d, 1)
                else "Pass the columns that were fitted."
            )
            raise GaussmixError(
                f"The data have {plural(values.shape[1], 'column')}, and the mixture has {self.d}. {hint}"
            )
        return Batch(values)

    def _line(self, method: str) -> Line:
        if self.d > 1:
            raise GaussmixError(
                f"{method} needs one dimension, and the mixture has {self.d}. Take marginal(column) first."
            )
        return Line(self.weights, self.means[:, 0], self.sds[:, 0], self.noise and self.noise.marginal([0]))

    def _values(self, data: Any, named: bool = True) -> Floats:
        batch = self._batch(data if named or np.ndim(data) == 0 else as_table(data).values, points_only=True)
        return np.asarray(batch.values[:, 0], np.float64)

    def _positions(self, columns: Any) -> Integers:
        found = find_columns(self.columns, self.d, columns)
        if not found:
            raise GaussmixError("Name at least one column.")
        return np.array(found, np.int64)

    def _restricted(self, components: Components, noise: Noise | None, columns: Integers) -> "Mixture":
        names = self.columns and [self.columns[c] for c in columns]
        return Mixture._of(components, noise, None, names, self.component_names)


def _frozen(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def _like(given: Any, result: NDArray[Any]) -> Any:
    """A scalar for a scalar."""
    return result[0] if isinstance(given, Real) else result


def _names(names: Any, count: int, what: str) -> tuple[str, ...] | None:
    if names is None:
        return None
    given = (names,) if isinstance(names, str) else tuple(names)
    if len(given) != count or not all(isinstance(name, str) for name in given) or len(set(given)) < count:
        raise GaussmixError(f"{what} must be {plural(count, 'different string')}, not {names!r:.80}.")
    return given
