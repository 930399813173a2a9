"""`GaussianMixture`: scikit-learn's parameters and attributes around `fit_data` and `Mixture`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import mixture as reference
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import StrOptions

from ..checks import Floats
from ..kernels.batch import Batch
from ..model.mixture import Mixture
from ..model.structure.table import BY_CODE, find_family
from ..results import Fit
from ..sources.weighting import WeightKind
from ..verbs.fit import fit_data
from ..verbs.online import Stream
from ..verbs.options import Options
from . import layouts
from .base import FLOATS, FOR_SCORES, MixtureEstimator, row_weights, unless_auto, with_auto
from .runs import Initialisation, initialisation
from .starts import drawn_seed, drawn_start, given_parts

_THEIRS = with_auto(reference.GaussianMixture)


class GaussianMixture(MixtureEstimator[Fit]):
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
        "covariance_type": [*_THEIRS["covariance_type"], StrOptions({*BY_CODE, *map(str.lower, BY_CODE)})],
    }

    _stream: Stream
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

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, weight_kind: WeightKind | None = None
    ) -> Self:
        """Take one step of stepwise EM on a batch of rows. The first batch gets a whole `fit`."""
        if not hasattr(self, "means_"):
            return self.fit(X, sample_weight=sample_weight, weight_kind=weight_kind)
        self._validate_params()
        rows, mixture = self._validated(X, dtype=FLOATS, reset=False), self._mixture(FOR_SCORES)
        self._check_component_count(mixture)
        stream = getattr(self, "_stream", None)
        if stream is None or stream.mixture is not mixture:  # the attributes were assigned by hand
            stream = Stream(mixture, stream.n if stream else len(rows))
        weights = row_weights(sample_weight, rows)
        batch = Batch(rows, None if weights is None else weights / self._weight_unit)
        self._stream, bound = stream.step(batch, self.covariance_type, unless_auto(self.reg_covar))
        self._publish(self._stream.mixture, np.result_type(np.asarray(self.means_), rows), [bound], converged=False)
        return self

    def bic(self, X: Any, sample_weight: Any = None, weight_kind: WeightKind | None = None) -> float:
        """The Bayesian information criterion on these rows; lower is better."""
        mean, n = self._mean_score(X, sample_weight, weight_kind)
        return self._n_parameters() * math.log(n) - 2 * n * mean

    def aic(self, X: Any, sample_weight: Any = None, weight_kind: WeightKind | None = None) -> float:
        """Akaike's information criterion on these rows; lower is better."""
        mean, n = self._mean_score(X, sample_weight, weight_kind)
        return 2 * self._n_parameters() - 2 * n * mean

    def _runs(self, batch: Batch, options: Options, earlier_bound: float | None) -> Iterator[Initialisation[Fit]]:
        k, d, layout = self.n_components, batch.values.shape[1], layouts.layout_of(self.covariance_type)
        given = given_parts(self.weights_init, self.means_init, self.precisions_init, layout, k, d)
        if earlier_bound is not None:
            yield self._resumed_run(batch, options, earlier_bound)
            return
        fixed_start = len(given) == 3 or ("means" in given and self.init_params == "auto")
        random = check_random_state(self.random_state)
        for _ in range(1 if fixed_start else self.n_init):
            yield self._fresh_run(batch, options, given, random)

    def _adopt(self, best: Initialisation[Fit], batch: Batch) -> None:
        fit, rows, weights = best.fit, batch.values, batch.weights
        self._stream = Stream(fit.mixture, fit.n, fit.provenance.resolution)
        # Later batches are rescaled as this one was, so that the ratios between batches hold.
        self._weight_unit = 1.0 if weights is None else weights[~np.isnan(rows).all(axis=1)].sum() / fit.n
        self._publish(fit.mixture, rows.dtype, best.lower_bounds, best.converged)

    def _fresh_run(self, batch: Batch, options: Options, given: dict[str, Any], random: Any) -> Initialisation[Fit]:
        start: Mixture | Floats | None
        if len(given) == 3:
            start = layouts.assembled(**given)
        elif self.init_params != "auto":
            layout = layouts.layout_of(self.covariance_type)
            theirs = reference.GaussianMixture(
                self.n_components, covariance_type=layout, init_params=self.init_params, random_state=random
            )
            start = layouts.assembled(**drawn_start(theirs, batch, options.ridge) | given)
        else:
            options, start = replace(options, seed=drawn_seed(random)), given.get("means")
            if start is None and self._steps_by_hand:
                start = self._fit_data(batch, replace(options, steps=0, tol=None, max_iter=None), None).mixture
            if given.keys() - {"means"}:  # the library's own start supplies the other parts
                own = self._fit_data(batch, replace(options, max_iter=0), start).mixture
                spread = own.composition.wide_law.covariances
                start = layouts.assembled(
                    **{"weights": own.weights, "means": own.means, "covariances": spread, **given}
                )
        return initialisation(self._fit_data(batch, options, start), options)

    def _resumed_run(self, batch: Batch, options: Options, earlier_bound: float) -> Initialisation[Fit]:
        """The first change is measured from where the last fit stopped, unless acceleration has the steps to judge."""
        start = self._mixture(FOR_SCORES)
        if options.max_iter == 1 or (options.tol and options.max_iter != 0):
            first = initialisation(self._fit_data(batch, replace(options, max_iter=1), start), options)
            if abs(first.lower_bound - earlier_bound) * first.fit.n < options.stopping(first.fit.n).tol:
                return first._replace(converged=True)
            if options.max_iter == 1:
                return first
        return initialisation(self._fit_data(batch, options, start), options)

    def _fit_data(self, batch: Batch, options: Options, start: Any) -> Fit:
        return fit_data(batch.values, self.n_components, self.covariance_type, options, start)

    def _n_parameters(self) -> int:
        k, d = self._mixture(FOR_SCORES).composition.law.means.shape
        return k - 1 + k * d + find_family(self.covariance_type, d).parameter_count(k, d)
