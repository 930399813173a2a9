"""The mixture that users hold."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats, Integers, finite_array, number, plural, whole_number
from ..display import Listing, Summarised
from ..errors import GaussmixError
from ..intervals import Intervals, batch_of
from ..kernels.batch import Batch
from ..tables import as_censored_table, as_table
from ..tables.partitioned import is_dask
from ..tables.row_numbers import row_numbers
from ..tables.splitting import split_off
from ..tables.table import find_columns
from ..threads import thread_count
from . import model_file
from .columns.columns import Columns
from .columns.transform import Transform
from .components import Components, fast_generator
from .composition import TABLE_KINDS, Composition
from .law.normal import parse_means
from .law.student import law_of
from .lazy import lazily
from .mixing.noise import Noise
from .mixing.weights import Mixing
from .regions import KnownEdges, outside
from .scoring import Score
from .structure.storage import parse_covariances, parse_sds
from .truncation import Truncation

Column = int | str


class Mixture(Summarised):
    """An immutable mixture of k components in d dimensions.

    Args:
        weights: (k), equal by default.
        means: (k, d); in one dimension a flat list will do.
        covariances: (k, d, d), or one (d, d) matrix for all.
        sds: (k, d), in place of diagonal covariances.
        df: makes the components Student's t, with these degrees of freedom: (k), or one number for all.
        scales: the scale matrices of Student's t, in place of covariances.
        transform: log, logit, asinh or a dict from columns to those; or another mixture's. The other arguments are
            then on its scale.
        noise: a uniform component; the weights then add up to the rest.
        columns: names by which the columns of named data are matched.
        component_names: the classes that the components stand for.
    """

    k: int
    d: int
    weights: Floats
    noise: Noise | None
    columns: tuple[str, ...] | None
    component_names: tuple[str, ...] | None
    composition: Composition  # internal

    def __init__(
        self,
        weights: Any = None,
        means: Any = None,
        covariances: Any = None,
        *,
        sds: Any = None,
        df: Any = None,
        scales: Any = None,
        transform: Any = None,
        noise: Noise | None = None,
        columns: Sequence[str] | None = None,
        component_names: Sequence[str] | None = None,
    ) -> None:
        if means is None or sum(spread is not None for spread in (covariances, sds, scales)) != 1:
            raise GaussmixError("A Mixture needs means, and either covariances or sds; with df, scales will do.")
        if scales is not None and df is None:
            raise GaussmixError("scales belong to Student's t. Add df, or give covariances.")
        if not isinstance(noise, Noise | None):
            raise GaussmixError(f"noise must be None or gm.Noise(weight, lower, upper), not {noise!r}.")
        centres = parse_means(means)
        k, d = centres.shape
        matrices = covariances if scales is None else scales
        law = law_of(centres, parse_sds(sds, k, d) if matrices is None else parse_covariances(matrices, k, d), df)
        if df is not None and scales is None:
            if (law.df <= 2).any():
                raise GaussmixError("Up to 2 degrees of freedom, Student's t has no covariance. Give scales.")
            law = law.at(centres, law.covariances.times(1 - 2 / law.df))
        components = Components(Mixing.parse(weights, k, noise), law)
        named = Composition(components, Columns(cast(Any, columns))).columns
        named = named._replace(transform=Transform.parse(transform, named.names, d))
        self.__setstate__(Composition(components, named, component_names))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Mixture is immutable. Build a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __getstate__(self) -> Composition:
        return self.composition

    def __setstate__(self, parts: Composition) -> None:
        vars(self).update(composition=parts, k=parts.k, d=parts.d, weights=parts.mixing.weights)
        vars(self).update(noise=parts.mixing.noise, columns=parts.columns.names, component_names=parts.component_names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixture) and model_file.plain(self.composition) == model_file.plain(other.composition)

    def __hash__(self) -> int:
        return hash((self.weights + 0.0).tobytes())

    @cached_property
    def means(self) -> Floats:
        return _frozen(self.composition.columns.widen(self.composition.law.means))

    @property
    def sds(self) -> Floats:
        return _frozen(np.sqrt(self.composition.wide_law.true_covariances.variances))

    @property
    def covariances(self) -> Floats:
        return _frozen(self.composition.wide_law.true_covariances.matrices)

    @property
    def distribution(self) -> str:
        return self.composition.law.name

    @property
    def df(self) -> Floats | None:
        """The degrees of freedom of Student's t, (k)."""
        df = self.composition.law.df
        return None if df is None else _frozen(df)

    @property
    def scales(self) -> Floats:
        """The scale matrices of Student's t, (k, d, d). A normal's are its covariances."""
        return _frozen(self.composition.wide_law.covariances.matrices)

    @property
    def groups(self) -> Integers | None:
        """The group of each component, (k), in the mixture of a `Clustering` or a `Classifier`."""
        groups = self.composition.mixing.groups
        return None if groups is None else np.array(groups)

    @property
    def transform(self) -> Transform | None:
        return self.composition.columns.transform

    @property
    def medians(self) -> Floats:
        """The components' centres in the user's units, (k, d). Without a transform they are the means."""
        return _frozen(self.composition.columns.to_user(self.means))

    @property
    def rank(self) -> int | None:
        """The factors of each low-rank covariance."""
        return self.composition.law.covariances.rank or None

    @property
    def loadings(self) -> Floats | None:
        """(k, d, rank). Their product with themselves is the low-rank part of `scales`."""
        columns, (_, *loadings) = self.composition.columns, self.composition.law.covariances.arrays
        if loadings and columns.set_aside:
            return _frozen(columns.set_aside.widen(loadings[0], linear=True).mT)
        return _frozen(loadings[0].mT) if loadings else None

    @property
    def mean(self) -> Floats:
        """The mean of the whole distribution, (d)."""
        return self.composition.mean

    @property
    def covariance(self) -> Floats:
        """The covariance of the whole distribution, (d, d)."""
        return self.composition.moments()[1]

    def logpdf(self, data: Any, *, errors: Any = None, truncation: Any = None) -> Floats:
        """The log density of each row, over its observed cells; for `Intervals`, the log probability.

        `errors` and `truncation` are as in `fit`, and give the density of measured and of recorded rows.
        """
        if (bounds := Truncation.parse(truncation, self.columns, self.d)) is None:
            return self._by_row(data, errors, "log_density")
        if is_dask(data):
            return lazily(partial(self.logpdf, truncation=truncation), data, errors)
        return self.composition.log_density_within(self._batch(data, errors), bounds)

    def pdf(self, data: Any, *, errors: Any = None, truncation: Any = None) -> Floats:
        return np.exp(self.logpdf(data, errors=errors, truncation=truncation))

    def posterior(self, data: Any, *, errors: Any = None) -> Floats:
        """Each row's probability of belonging to each component, (n, k); noise has one more column."""
        return self._by_row(data, errors, "posteriors")

    def group_posterior(self, data: Any, *, errors: Any = None) -> Floats:
        """Each row's probability of belonging to each of the `groups`."""
        if is_dask(data):
            return lazily(self.group_posterior, data, errors)
        return self.composition.group_posteriors(self._batch(data, errors))

    def predict(self, data: Any, *, errors: Any = None) -> Integers:
        """Each row's most probable component, from 0; noise is -1."""
        return self._by_row(data, errors, "labels")

    def uncertainty(self, data: Any, *, errors: Any = None) -> Floats:
        """The probability that each row's label is wrong: 1 less its largest posterior."""
        return self._by_row(data, errors, "uncertainty")

    def outliers(self, data: Any, coverage: float = 0.99, *, errors: Any = None) -> NDArray[np.bool_]:
        """Whether each row lies outside the densest region that holds this share of the distribution.

        The region's edge is estimated from a fixed sample. Rows with gaps are judged on their observed cells, and
        rows with `errors` against the mixture as those would blur it.
        """
        if is_dask(data):
            return lazily(partial(self.outliers, coverage=coverage), data, errors)
        coverage = number(coverage, "coverage", 0, 1)
        return outside(self.composition, self._batch(data, errors, points_only=True), coverage, self._edges)

    def sample(self, n: int, seed: int | None = None, *, truncation: Any = None) -> tuple[Floats, Integers]:
        """n rows in random order, (n, d), and the component that each came from."""
        generator = fast_generator(None if seed is None else whole_number(seed, "seed", 0))
        if bounds := Truncation.parse(truncation, self.columns, self.d):
            return self.composition.sample_within(whole_number(n, "n", 0), generator, bounds)
        return self.composition.sample(whole_number(n, "n", 0), generator, thread_count(None))

    def marginal(self, columns: Column | Iterable[Column]) -> Mixture:
        """The distribution of some columns, given by name or by position from 0."""
        return mixture_of(self.composition.marginal(self._positions(columns)))

    def condition(self, values: Mapping[Column, float]) -> Mixture:
        """The distribution of the other columns, given the values of some."""
        if not isinstance(values, Mapping):
            raise GaussmixError("condition takes a dict from columns to their values, such as {0: 1.5}.")
        given = self._positions(list(values))
        rest = np.delete(np.arange(self.d), given)
        point = finite_array(list(values.values()), "The values").ravel()
        if len(rest) == 0 or point.size != len(given):
            raise GaussmixError("Give one number for each column, and leave at least one column free.")
        return mixture_of(self.composition.conditional(given, point, rest))

    def impute(self, data: Any, *, errors: Any = None) -> Floats:
        """The rows, (n, d), with each missing cell replaced by its mean given the row's other cells.

        With a transform, the mean is taken on its scale and brought back.
        """
        if is_dask(data):
            return lazily(self.impute, data, errors)
        expected = self.composition.denoise(batch := self._batch(data, errors, points_only=True))
        return expected if batch.errors is None else np.where(np.isnan(batch.values), expected, batch.values)

    def denoise(self, data: Any, errors: Any) -> Floats:
        """Each row's expected true value, (n, d), given its measured cells and their `errors`."""
        if is_dask(data):
            return lazily(partial(self.denoise, errors=None), data, errors)
        return self.composition.denoise(self._batch(data, errors, points_only=True))

    def cdf(self, values: Any) -> Floats:
        """The probability of a value up to each of these, in one dimension."""
        if is_dask(values):
            return lazily(self.cdf, values)
        return _like(values, self.composition.univariate("cdf").cdf(self._values(values)))

    def ppf(self, probabilities: Any) -> Floats:
        """The quantiles: the inverse of `cdf`."""
        if is_dask(probabilities):
            return lazily(self.ppf, probabilities)
        univariate, wanted = self.composition.univariate("ppf"), self._values(probabilities, named=False)
        if ((wanted < 0) | (wanted > 1)).any():
            raise GaussmixError("Probabilities must lie between 0 and 1. Divide percentages by 100.")
        return _like(probabilities, univariate.ppf(wanted))

    def thresholds(self) -> Floats:
        """The k - 1 cut-offs between components in order of their means, where the weighted densities cross.

        A cut-off is NaN where two neighbours do not cross between their means.
        """
        return self.composition.univariate("thresholds").thresholds()

    def classify(self, values: Any) -> Integers:
        """The component on whose side of the thresholds each value lies; -1 if it is missing, or that is in doubt."""
        if is_dask(values):
            return lazily(self.classify, values)
        univariate, batch = self.composition.univariate("classify"), self._batch(values)
        if batch.intervals is not None:
            return univariate.classify_between(*batch.intervals.T)
        return _like(values, univariate.classify(np.asarray(batch.values[:, 0], np.float64)))

    def save(self, path: str | os.PathLike[str]) -> None:
        model_file.write(self.composition.saved(), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Mixture:
        return model_file.load(path, lambda document: mixture_of(Composition.load(document), cls))

    @property
    def table(self) -> Listing:
        """Each component's weight, means and standard deviations."""
        return self.composition.table(TABLE_KINDS, self.d)

    def summary(self) -> list[str | Listing]:
        kind = "Gaussian" if self.df is None else "Student t component"
        title = f"Mixture of {plural(self.k, kind)} in {plural(self.d, 'dimension')}"
        return [title, *self.composition.summary()]

    @cached_property
    def _edges(self) -> KnownEdges:
        return {}

    def _by_row(self, data: Any, errors: Any = None, wanted: Score = "labels") -> Any:
        if is_dask(data):
            return lazily(partial(self._by_row, wanted=wanted), data, errors)
        return self.composition.score(self._batch(data, errors), wanted)

    def _batch(self, data: Any, errors: Any = None, points_only: bool = False) -> Batch:
        if errors is not None:
            data, given = split_off(data, {"errors": errors})
            batch, errors = self._batch(data, None, points_only), given["errors"]
            stored = row_numbers("errors", [errors] if isinstance(errors, Real) else errors, len(batch.values))
            return self.composition.checked(batch._replace(errors=stored if len(stored) else None))
        if isinstance(data, Intervals):
            if points_only or self.noise or self.d > 1 or self.df is not None:
                raise GaussmixError(
                    "Intervals can only be scored, and only by a one-dimensional normal mixture without noise."
                )
            return data.as_batch()._replace(weights=None)
        scalar = isinstance(data, Real) or (isinstance(data, np.ndarray) and data.ndim == 0)
        table = as_censored_table(np.reshape(data, 1) if scalar else data, self.columns)
        values = table.values
        if values.shape[1] != self.d:
            found = f"The data have {plural(values.shape[1], 'column')}, and the mixture has {self.d}. "
            if values.shape == (self.d, 1):
                raise GaussmixError(found, "For a single row, write [row].")
            raise GaussmixError(found, "Pass the columns that were fitted.")
        if points_only or self.noise or self.df is not None:
            table.exact("They can be fitted, scored and classified, and only by normal components without noise.")
        return batch_of(table)

    def _values(self, data: Any, named: bool = True) -> Floats:
        batch = self._batch(data if named or np.ndim(data) == 0 else as_table(data).values, points_only=True)
        return np.asarray(batch.values[:, 0], np.float64)

    def _positions(self, columns: Any) -> Integers:
        found = find_columns(self.columns, self.d, columns)
        if not found:
            raise GaussmixError("Name at least one column.")
        return np.array(found, np.int64)


def mixture_of(composition: Composition, kind: type[Mixture] = Mixture) -> Mixture:
    mixture = kind.__new__(kind)
    mixture.__setstate__(composition)
    return mixture


def _frozen(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def _like(given: Any, result: NDArray[Any]) -> Any:
    """A scalar for a scalar."""
    return result[0] if isinstance(given, Real) else result
