"""Drop-ins for the estimators of `sklearn.mixture`."""

from .bayesian import BayesianGaussianMixture
from .estimator import GaussianMixture

__all__ = ["BayesianGaussianMixture", "GaussianMixture"]
