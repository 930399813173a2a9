"""The estimator: scikit-learn's parameters and attributes around `fit_data` and `Mixture`."""

import math
import time
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import mixture as reference
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from ..checks import Floats, Integers
from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..model.components import fast_generator
from ..model.composition import Composition
from ..model.mixture import Mixture, mixture_of
from ..model.scoring import Score
from ..model.structure.table import BY_CODE, find_family
from ..results import Fit
from ..sources.memory import MemorySource
from ..sources.weighting import WeightKind, check_weight_kind, weighted
from ..threads import thread_count
from ..verbs.finishing import SingularError
from ..verbs.fit import fit_data
from ..verbs.online import Stream
from ..verbs.options import Options
from . import layouts
from .runs import Initialisation, PlainSteps
from .starts import drawn_start, given_parts

_THEIRS = reference.GaussianMixture._parameter_constraints  # noqa: SLF001 (scikit-learn's protocol)
_FLOATS = [np.float64, np.float32]
# As in scikit-learn, scores follow the first of these attributes and samples the second.
_FOR_SCORES, _FOR_SAMPLES = "precisions_cholesky_", "covariances_"


class GaussianMixture(DensityMixin, BaseEstimator):
    """A Gaussian mixture with the interface of `sklearn.mixture.GaussianMixture`.

    The parameters and attributes mean what they mean there. Four default to "auto", and a value
    replaces only that part of the library's behaviour. NaN in X is a missing cell.

    Parameters
    ----------
    covariance_type : "full", "tied", "diag", "spherical", or one of mclust's codes
    tol : "auto" or float
        "auto" runs accelerated EM to the optimum. A number takes plain steps until the mean
        log-likelihood changes by less than it.
    reg_covar : "auto" or float
        "auto" regularises only a fit that would collapse, restarts empty components and sets
        redundant columns aside. A number is added to every variance instead.
    max_iter : "auto" or int
        The most steps after the start or the search.
    init_params : "auto", "kmeans", "k-means++", "random" or "random_from_data"
        "auto" searches for the best optimum, `n_init` times. The others are scikit-learn's starts.

    Attributes
    ----------
    mixture_ : gaussmix.Mixture
        The fitted distribution, for imputing, conditioning and saving.
    notes_ : tuple of str
        Anything about the fit that the user should know.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_THEIRS,
        **{name: [*_THEIRS[name], StrOptions({"auto"})] for name in ("tol", "reg_covar", "max_iter", "init_params")},
        "covariance_type": [*_THEIRS["covariance_type"], StrOptions({*BY_CODE, *map(str.lower, BY_CODE)})],
    }

    _weight_unit = 1.0

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float | str = "auto",
        reg_covar: float | str = "auto",
        max_iter: int | str = "auto",
        n_init: int = 1,
        init_params: str = "auto",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, weight_kind: WeightKind | None = None) -> Self:
        """Fit the mixture. Unless `weight_kind` says otherwise, only whole weights are frequencies."""
        self._validate_params()
        rows = self._validated(X, dtype=_FLOATS, ensure_min_samples=2)
        if len(rows) < self.n_components:
            raise GaussmixError(
                f"Expected n_samples >= n_components but got n_components = {self.n_components}, "
                f"n_samples = {len(rows)}. Use fewer components."
            )
        weights = _row_weights(sample_weight, rows)
        best = self._best_run(Batch(rows, weights), weight_kind)
        self._stream = Stream(best.fit.mixture, best.fit.n, best.fit.provenance.resolution)
        # Later batches are rescaled as this one was, so that the ratios between batches hold.
        self._weight_unit = 1.0 if weights is None else weights[~np.isnan(rows).all(axis=1)].sum() / best.fit.n
        self._publish(rows.dtype, best.lower_bounds, best.converged)
        self.notes_ = best.fit.notes
        if best.lower_bounds and not best.converged:
            warnings.warn(
                "Best performing initialization did not converge. Try different init parameters, "
                "or increase max_iter, tol, or check for degenerate data.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, weight_kind: WeightKind | None = None
    ) -> Integers:
        """Fit the mixture, and return each row's most probable component."""
        return self.fit(X, sample_weight=sample_weight, weight_kind=weight_kind).predict(X)

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, weight_kind: WeightKind | None = None
    ) -> Self:
        """Take one step of stepwise EM on a batch of rows. The first batch gets a whole `fit`."""
        if not hasattr(self, "means_"):
            return self.fit(X, sample_weight=sample_weight, weight_kind=weight_kind)
        self._validate_params()
        rows, mixture = self._validated(X, dtype=_FLOATS, reset=False), self._mixture(_FOR_SCORES)
        self._check_component_count(mixture)
        stream = getattr(self, "_stream", None)
        if stream is None or stream.mixture is not mixture:  # the attributes were assigned by hand
            stream = Stream(mixture, stream.n if stream else len(rows))
        weights = _row_weights(sample_weight, rows)
        batch = Batch(rows, None if weights is None else weights / self._weight_unit)
        self._stream, bound = stream.step(batch, self.covariance_type, _unless_auto(self.reg_covar))
        self._publish(np.result_type(np.asarray(self.means_), rows), [bound], converged=False)
        return self

    def predict(self, X: Any) -> Integers:
        """Each row's most probable component."""
        return self._score(X, "labels")

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Each row's probability of belonging to each component."""
        return self._score(X, "posteriors")

    def score_samples(self, X: Any) -> NDArray[Any]:
        """The log density of each row."""
        return self._score(X, "log_density")

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log density of the rows."""
        return self._mean_score(X, sample_weight, "frequency")[0]

    def bic(self, X: Any, sample_weight: Any = None, weight_kind: WeightKind | None = None) -> float:
        """The Bayesian information criterion on these rows; lower is better."""
        mean, n = self._mean_score(X, sample_weight, weight_kind)
        return self._n_parameters() * math.log(n) - 2 * n * mean

    def aic(self, X: Any, sample_weight: Any = None, weight_kind: WeightKind | None = None) -> float:
        """Akaike's information criterion on these rows; lower is better."""
        mean, n = self._mean_score(X, sample_weight, weight_kind)
        return 2 * self._n_parameters() - 2 * n * mean

    def sample(self, n_samples: int = 1) -> tuple[Floats, Integers]:
        """Random rows, grouped by component, and the component of each."""
        mixture, state = self._mixture(_FOR_SAMPLES), self.random_state
        if n_samples < 1:
            raise GaussmixError(f"Invalid value for 'n_samples': {n_samples}. Ask for at least one sample.")
        generator = np.random.default_rng(state if isinstance(state, int | np.integer) else check_random_state(state))
        generator, weights = fast_generator(int(generator.integers(2**63))), mixture.weights
        labels = np.arange(mixture.k).repeat(generator.multinomial(int(n_samples), weights / weights.sum()))
        return mixture.composition.sample(len(labels), generator, thread_count(None), labels)

    @property
    def mixture_(self) -> Mixture:
        mixture, names = self._mixture(_FOR_SCORES), getattr(self, "feature_names_in_", None)
        if names is None:
            return mixture
        parts = mixture.composition
        return mixture_of(Composition(parts.components, parts.columns._replace(names=names.tolist())))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _best_run(self, batch: Batch, weight_kind: WeightKind | None) -> Initialisation:
        k, d, layout = self.n_components, batch.values.shape[1], layouts.layout_of(self.covariance_type)
        given = given_parts(self.weights_init, self.means_init, self.precisions_init, layout, k, d)
        warm, random = self.warm_start and hasattr(self, "converged_"), check_random_state(self.random_state)
        fixed_start = warm or len(given) == 3 or ("means" in given and self.init_params == "auto")
        options = (Options if self.tol == "auto" else PlainSteps)(
            given={} if batch.weights is None else {"sample_weight": batch.weights},
            weight_kind=weight_kind,
            tol=_unless_auto(self.tol),
            max_iter=_unless_auto(self.max_iter),
            ridge=_unless_auto(self.reg_covar),
            progress=bool(self.verbose),
        )
        earlier_bound = getattr(self, "lower_bound_", -math.inf) if warm else -math.inf
        runs = []
        for number in range(1 if fixed_start else self.n_init):
            if self.verbose:
                print(f"Initialization {number}")
            began = time.perf_counter()
            if warm:
                run = self._resumed_run(batch, options, earlier_bound)
            else:
                run = self._fresh_run(batch, options, given, random)
            if self.verbose and run.lower_bounds:
                print(run.describe(self.verbose > 1, self.verbose_interval, time.perf_counter() - began, earlier_bound))
            runs.append(run)
        return max(runs, key=lambda run: run.lower_bound)

    def _fresh_run(self, batch: Batch, options: Options, given: dict[str, Any], random: Any) -> Initialisation:
        start: Mixture | Floats | None
        if len(given) == 3:
            start = layouts.assembled(**given)
        elif self.init_params != "auto":
            rows = batch.values if batch.weights is None else batch.values[batch.weights > 0]
            layout = layouts.layout_of(self.covariance_type)
            drawn = drawn_start(rows, self.n_components, layout, self.init_params, options.ridge, random)
            start = layouts.assembled(**drawn | given)
        else:
            options, start = replace(options, seed=int(random.randint(2**31 - 1))), given.get("means")
            if given.keys() - {"means"}:  # the library's own start supplies the other parts
                own = self._fit_data(batch, replace(options, max_iter=0), start).mixture
                start = layouts.assembled(**{"weights": own.weights, **own.composition.wide_law._asdict(), **given})
        return Initialisation.of(self._fit_data(batch, options, start), options)

    def _resumed_run(self, batch: Batch, options: Options, earlier_bound: float) -> Initialisation:
        """With `tol`, the first change is measured from where the last fit stopped."""
        start = self._mixture(_FOR_SCORES)
        self._check_component_count(start)
        if options.tol and options.max_iter != 0:
            first = Initialisation.of(self._fit_data(batch, replace(options, max_iter=1), start), options)
            if abs(first.lower_bound - earlier_bound) < options.tol:
                return first._replace(converged=True)
            if options.max_iter == 1:
                return first
        return Initialisation.of(self._fit_data(batch, options, start), options)

    def _fit_data(self, batch: Batch, options: Options, start: Any) -> Fit:
        try:
            return fit_data(batch.values, self.n_components, self.covariance_type, options, start)
        except SingularError as error:
            if options.ridge is None:
                raise
            raise GaussmixError(
                "Fitting the mixture model failed because some components have ill-defined empirical covariance "
                "(for instance caused by singleton or collapsed samples). Try to decrease the number of components, "
                'increase reg_covar, or scale the input data. reg_covar="auto" copes with collapsed components.'
            ) from error

    def _check_component_count(self, mixture: Mixture) -> None:
        if mixture.k != self.n_components:
            raise GaussmixError(
                f"n_components is {self.n_components}, but the fit to continue has {mixture.k}. "
                "Clone the estimator to start afresh."
            )

    def _publish(self, dtype: np.dtype[Any], lower_bounds: list[float], converged: bool) -> None:
        """Set the fitted attributes from the stream's mixture."""
        mixture, layout = self._stream.mixture, layouts.layout_of(self.covariance_type)
        covariances = layouts.packed(mixture, layout)
        factors = layouts.precision_factors(covariances, layout)
        arrays = mixture.weights, mixture.means, covariances, factors, layouts.squared(factors, layout)
        with np.errstate(over="ignore"):  # only the published copy is affected by float32's range
            self.weights_, self.means_, self.covariances_, self.precisions_cholesky_, self.precisions_ = (
                array.astype(dtype, order="C") for array in arrays
            )
        self.converged_, self.n_iter_ = converged, len(lower_bounds)
        self.lower_bounds_, self.lower_bound_ = lower_bounds, lower_bounds[-1] if lower_bounds else -math.inf
        self._mixtures = {spread: (self._snapshot(spread), mixture) for spread in (_FOR_SCORES, _FOR_SAMPLES)}

    def _snapshot(self, spread: str) -> list[bytes]:
        return [np.asarray(array).tobytes() for array in (self.weights_, self.means_, getattr(self, spread))]

    def _mixture(self, spread: str) -> Mixture:
        """The fitted mixture itself, until the user assigns or edits an attribute; then what those describe."""
        if not hasattr(self, "means_"):
            check_is_fitted(self, "means_")
        known, snapshot = getattr(self, "_mixtures", {}), self._snapshot(spread)
        if spread not in known or known[spread][0] != snapshot:
            weights, means, values = (np.array(getattr(self, name), float) for name in ("weights_", "means_", spread))
            layout = layouts.layout_of(self.covariance_type)
            covariances = values if spread == _FOR_SAMPLES else layouts.covariances_of(values, layout)
            mixture = layouts.assembled(weights, means, layouts.unpacked(covariances, layout, *means.shape))
            self._mixtures = known = {**known, spread: (snapshot, mixture)}
        return known[spread][1]

    def _validated(self, X: Any, **checks: Any) -> NDArray[Any]:
        return validate_data(self, X, ensure_all_finite="allow-nan", **checks)

    def _rows_to_score(self, X: Any, d: int) -> NDArray[Any]:
        """Floats in the fitted columns skip validation, which is slower than scoring. The kernel finds infinities."""
        names = getattr(self, "feature_names_in_", None)
        if type(X) is np.ndarray if names is None else names.tolist() == list(getattr(X, "columns", ())):
            rows = np.asarray(X)
            if rows.dtype in _FLOATS and rows.shape[1:] == (d,) and len(rows) > 0:
                return rows
        return self._validated(X, dtype=_FLOATS, reset=False)

    def _score(self, X: Any, wanted: Score) -> NDArray[Any]:
        mixture = self._mixture(_FOR_SCORES)
        rows = self._rows_to_score(X, mixture.d)
        scores = mixture.composition.score(Batch(rows), wanted)
        if wanted == "labels" or rows.dtype == np.float64 or np.asarray(self.means_).dtype != np.float32:
            return scores
        return np.maximum(scores, np.finfo(np.float32).min, out=np.empty(scores.shape, np.float32))

    def _mean_score(self, X: Any, sample_weight: Any, weight_kind: WeightKind | None) -> tuple[float, float]:
        """The mean log density, and the number of rows that they count as."""
        check_weight_kind(weight_kind)
        scores = self.score_samples(X)
        weights = _row_weights(sample_weight, scores)
        if weights is None:
            return float(scores.mean()), len(scores)
        rows = Batch(self._rows_to_score(X, self._mixture(_FOR_SCORES).d), weights)
        weights = weighted(MemorySource(rows), weight_kind).batch.frequencies
        return float(np.average(scores[weights > 0], weights=weights[weights > 0])), float(weights.sum())

    def _n_parameters(self) -> int:
        k, d = self._mixture(_FOR_SCORES).composition.law.means.shape
        return k - 1 + k * d + find_family(self.covariance_type, d).parameter_count(k, d)


def _unless_auto(value: Any) -> Any:
    return None if value == "auto" else value


def _row_weights(sample_weight: Any, rows: NDArray[Any]) -> Floats | None:
    if sample_weight is None:
        return None
    return _check_sample_weight(sample_weight, rows, dtype=np.float64, ensure_non_negative=True)
