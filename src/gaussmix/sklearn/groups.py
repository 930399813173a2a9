"""`cluster` and `fit_classes` as estimators."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..checks import Floats, Integers
from ..groups import Grouped
from ..verbs.classes import fit_classes, parse_priors
from ..verbs.cluster import cluster
from .base import FLOATS, row_weights
from .starts import drawn_seed

_CHECKS = {"dtype": FLOATS, "ensure_all_finite": "allow-nan"}
_SHARED: dict[str, list[Any]] = {"column_transform": [str, dict, None], "random_state": ["random_state"]}


class _GroupEstimator(BaseEstimator):
    column_transform: Any  # an attribute called `transform` would make this a transformer
    random_state: Any
    model_: Grouped

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of belonging to each group."""
        rows = self._rows(X)
        return self.model_.posterior(rows)

    def score_samples(self, X: Any) -> Floats:
        """The log density of each row."""
        rows = self._rows(X)
        return self.model_.mixture.logpdf(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _rows(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self, "model_")
        return validate_data(self, X, reset=False, **_CHECKS)

    def _options(self, rows: NDArray[Any], sample_weight: Any) -> dict[str, Any]:
        state = self.random_state
        seed = state if isinstance(state, Integral) else drawn_seed(check_random_state(state))
        return {"transform": self.column_transform, "sample_weight": row_weights(sample_weight, rows), "seed": seed}


class MixtureClustering(ClusterMixin, _GroupEstimator):
    """`gaussmix.cluster`: groups of any shape. NaN in X is a missing cell.

    Parameters
    ----------
    n_clusters : int or None
        By default, the clearest number.
    column_transform : "auto", None, a name or a dict
        The `transform` of `gaussmix.cluster`.

    Attributes
    ----------
    labels_, n_clusters_, cluster_centers_
        Each training row's group, their number and their centres.
    model_ : gaussmix.Clustering
        For other levels, notes, plots and saving.
    """

    _parameter_constraints: ClassVar = _SHARED | {"n_clusters": [Interval(Integral, 1, None, closed="left"), None]}

    def __init__(self, n_clusters: int | None = None, *, column_transform: Any = "auto", random_state: Any = 0) -> None:
        self.n_clusters = n_clusters
        self.column_transform = column_transform
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._validate_params()
        rows = validate_data(self, X, ensure_min_samples=2, **_CHECKS)
        self.model_ = model = cluster(rows, self.n_clusters, **self._options(rows, sample_weight))
        self.labels_, self.n_clusters_, self.cluster_centers_ = model.predict(rows), model.k, model.centres
        return self

    def predict(self, X: Any) -> Integers:
        return self.predict_proba(X).argmax(axis=1)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density."""
        return float(self.score_samples(X).mean())


class MixtureClassifier(ClassifierMixin, _GroupEstimator):
    """`gaussmix.fit_classes`: a mixture for each class. NaN in X is a missing cell.

    Parameters
    ----------
    priors : None, "equal" or array-like of shape (n_classes,)
        By default, the classes' shares of the training rows.
    column_transform : "auto", None, a name or a dict
        The `transform` of `gaussmix.fit_classes`.
    unlabelled : None or a label
        The entry of y that marks a row of unknown class, such as -1.

    Attributes
    ----------
    classes_, priors_
    model_ : gaussmix.Classifier
        For notes, plots and saving.
    """

    _parameter_constraints: ClassVar = _SHARED | {"priors": ["array-like", str, dict, None], "unlabelled": [object]}

    def __init__(
        self, *, priors: Any = None, column_transform: Any = "auto", unlabelled: Any = None, random_state: Any = 0
    ) -> None:
        self.priors = priors
        self.column_transform = column_transform
        self.unlabelled = unlabelled
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._validate_params()
        rows, y = validate_data(self, X, y, ensure_min_samples=2, **_CHECKS)
        options, known = self._options(rows, sample_weight), y != self.unlabelled
        check_classification_targets(y[known])
        if options["sample_weight"] is not None:
            known &= options["sample_weight"] > 0
        self.classes_ = np.unique(y[known])
        places = np.ma.masked_all(len(y), int)  # since a label of -1 is a class here
        places[known] = np.searchsorted(self.classes_, y[known])
        names = tuple(self.classes_.tolist())
        self.model_ = fit_classes(rows, places, priors=parse_priors(self.priors, names), **options).renamed(names)
        self.priors_ = self.model_.weights
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
