"""A drop-in for `sklearn.mixture.GaussianMixture`."""

from .estimator import GaussianMixture

__all__ = ["GaussianMixture"]
