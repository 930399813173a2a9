"""Drop-ins for the estimators of `sklearn.mixture`, a clusterer and a classifier."""

from .bayesian import BayesianGaussianMixture
from .estimator import GaussianMixture
from .groups import MixtureClassifier, MixtureClustering

__all__ = ["BayesianGaussianMixture", "GaussianMixture", "MixtureClassifier", "MixtureClustering"]
