"""What the two estimators share: the course of a fit, the fitted attributes, scores and samples."""

import math
import time
import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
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
from ..sources.memory import MemorySource
from ..sources.weighting import WeightKind, check_weight_kind, weighted
from ..threads import thread_count
from ..verbs.finishing import SingularError
from ..verbs.options import Options
from ..verbs.survey import ConstantError
from . import layouts
from .runs import Initialisation, PlainSteps

FLOATS = [np.float64, np.float32]
# As in scikit-learn, scores follow the first of these attributes and samples the second.
FOR_SCORES, _FOR_SAMPLES = "precisions_cholesky_", "covariances_"
_CONSTANT_RIDGE = 1e-6  # scikit-learn's, since constant data have no scale to go by
_FEW_STEPS = 10
_AUTOMATIC = "tol", "reg_covar", "max_iter", "init_params"


def with_auto(estimator: Any) -> dict[str, list[Any]]:
    """The constraints on the parameters of one of scikit-learn's estimators, with "auto" allowed for four of them."""
    theirs = estimator._parameter_constraints  # noqa: SLF001 (scikit-learn's protocol)
    return theirs | {name: [*theirs[name], StrOptions({"auto"})] for name in _AUTOMATIC}


class MixtureEstimator[Fitted](DensityMixin, BaseEstimator, metaclass=ABCMeta):
    n_components: int
    covariance_type: str
    tol: float | str
    reg_covar: float | str
    max_iter: int | str
    n_init: int
    init_params: str
    random_state: Any
    warm_start: bool
    verbose: int
    verbose_interval: int

    @abstractmethod
    def _runs(self, batch: Batch, options: Options, earlier_bound: float | None) -> Iterator[Initialisation[Fitted]]:
        """One for each start. With an `earlier_bound`, only the one that continues the last fit."""

    @abstractmethod
    def _adopt(self, best: Initialisation[Fitted], batch: Batch) -> None:
        """Set the fitted attributes."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, weight_kind: WeightKind | None = None) -> Self:
        """Fit the mixture. Unless `weight_kind` says otherwise, only whole weights are frequencies."""
        self._validate_params()
        rows = self._validated(X, dtype=FLOATS, ensure_min_samples=2)
        if len(rows) < self.n_components:
            raise GaussmixError(
                f"Expected n_samples >= n_components but got n_components = {self.n_components}, "
                f"n_samples = {len(rows)}. Use fewer components."
            )
        batch = Batch(rows, row_weights(sample_weight, rows))
        options = (Options if self.tol == "auto" else PlainSteps)(
            given={} if batch.weights is None else {"sample_weight": batch.weights},
            weight_kind=weight_kind,
            tol=unless_auto(self.tol),
            max_iter=unless_auto(self.max_iter),
            ridge=unless_auto(self.reg_covar),
            allows_spare_components=True,
            progress=bool(self.verbose),
        )
        notes = []
        try:
            best = self._best_run(batch, options)
        except ConstantError:
            best = self._best_run(batch, replace(options, ridge=_CONSTANT_RIDGE))
            notes.append(f"The data are constant, so reg_covar was taken to be {_CONSTANT_RIDGE:g}.")
        self._adopt(best, batch)
        self.notes_ = (*notes, *best.notes)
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
        mixture, names = self._mixture(FOR_SCORES), getattr(self, "feature_names_in_", None)
        if names is None:
            return mixture
        parts = mixture.composition
        return mixture_of(Composition(parts.components, parts.columns._replace(names=names.tolist())))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _steps_by_hand(self) -> bool:
        """Whether the caller takes a few plain steps at a time, which a search would leave nothing to do."""
        return self.tol != "auto" and self.max_iter != "auto" and int(self.max_iter) <= _FEW_STEPS

    def _best_run(self, batch: Batch, options: Options) -> Initialisation[Fitted]:
        warm, runs = self.warm_start and hasattr(self, "converged_"), list[Initialisation[Fitted]]()
        earlier_bound, began = getattr(self, "lower_bound_", -math.inf) if warm else -math.inf, time.perf_counter()
        if warm:
            self._check_component_count(self._mixture(FOR_SCORES))
        try:
            for run in self._runs(batch, options, earlier_bound if warm else None):
                if self.verbose:
                    print(f"Initialization {len(runs)}")
                if self.verbose and run.lower_bounds:
                    seconds = time.perf_counter() - began
                    print(run.describe(self.verbose > 1, self.verbose_interval, seconds, earlier_bound))
                runs.append(run)
                began = time.perf_counter()
        except SingularError as error:
            if options.ridge is None:
                raise
            raise GaussmixError(
                "Fitting the mixture model failed because some components have ill-defined empirical covariance "
                "(for instance caused by singleton or collapsed samples). Try to decrease the number of components, "
                'increase reg_covar, or scale the input data. reg_covar="auto" copes with collapsed components.'
            ) from error
        return max(runs, key=lambda run: run.lower_bound)

    def _check_component_count(self, mixture: Mixture) -> None:
        if mixture.k != self.n_components:
            raise GaussmixError(
                f"n_components is {self.n_components}, but the fit to continue has {mixture.k}. "
                "Clone the estimator to start afresh."
            )

    def _publish(self, mixture: Mixture, dtype: np.dtype[Any], lower_bounds: list[float], converged: bool) -> None:
        """Set the fitted attributes that both estimators have."""
        layout = layouts.layout_of(self.covariance_type)
        covariances = layouts.packed(mixture, layout)
        factors = layouts.precision_factors(covariances, layout)
        arrays = mixture.weights, mixture.means, covariances, factors, layouts.squared(factors, layout)
        with np.errstate(over="ignore"):  # only the published copy is affected by float32's range
            self.weights_, self.means_, self.covariances_, self.precisions_cholesky_, self.precisions_ = (
                array.astype(dtype, order="C") for array in arrays
            )
        self.converged_, self.n_iter_ = converged, len(lower_bounds)
        self.lower_bounds_, self.lower_bound_ = lower_bounds, lower_bounds[-1] if lower_bounds else -math.inf
        self._mixtures = {spread: (self._snapshot(spread), mixture) for spread in (FOR_SCORES, _FOR_SAMPLES)}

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
            if rows.dtype in FLOATS and rows.shape[1:] == (d,) and len(rows) > 0:
                return rows
        return self._validated(X, dtype=FLOATS, reset=False)

    def _scoring(self) -> Composition:
        return self._mixture(FOR_SCORES).composition

    def _score(self, X: Any, wanted: Score) -> NDArray[Any]:
        composition = self._scoring()
        rows = self._rows_to_score(X, composition.d)
        scores = composition.score(Batch(rows), wanted)
        if wanted == "labels" or rows.dtype == np.float64 or np.asarray(self.means_).dtype != np.float32:
            return scores
        return np.maximum(scores, np.finfo(np.float32).min, out=np.empty(scores.shape, np.float32))

    def _mean_score(self, X: Any, sample_weight: Any, weight_kind: WeightKind | None) -> tuple[float, float]:
        """The mean log density, and the number of rows that they count as."""
        check_weight_kind(weight_kind)
        scores = self.score_samples(X)
        weights = row_weights(sample_weight, scores)
        if weights is None:
            return float(scores.mean()), len(scores)
        rows = Batch(self._rows_to_score(X, self._mixture(FOR_SCORES).d), weights)
        weights = weighted(MemorySource(rows), weight_kind).batch.frequencies
        return float(np.average(scores[weights > 0], weights=weights[weights > 0])), float(weights.sum())


def unless_auto(value: Any) -> Any:
    return None if value == "auto" else value


def row_weights(sample_weight: Any, rows: NDArray[Any]) -> Floats | None:
    if sample_weight is None:
        return None
    return _check_sample_weight(sample_weight, rows, dtype=np.float64, ensure_non_negative=True)
