"""Data for the tests of files, Dask and checkpoints: sorted, and too many rows for the search to take whole."""

import numpy as np


def sorted_rows():
    generator = np.random.default_rng(0)
    return np.repeat([0.0, 2.5, 6.0], [20_000, 15_000, 1000])[:, None] + generator.normal(size=(36_000, 3))


def gappy(rows):
    return np.where(np.random.default_rng(2).random(rows.shape) < 0.1, np.nan, rows)


def known_labels(count, names=("low", "middle", "high")):
    labels = [None] * count
    for name, first in zip(names, [100, 27_000, 35_500], strict=True):
        labels[first : first + 5] = [name] * 5
    return labels


def assert_same_fit(fit, expected):
    """Equal up to rounding, from the search's result onwards."""
    assert (fit.n, fit.covariance, fit.converged) == (expected.n, expected.covariance, expected.converged)
    assert fit.mixture.component_names == expected.mixture.component_names
    np.testing.assert_allclose(fit.trace, expected.trace, rtol=1e-12)
    for name in ("weights", "means", "covariances"):
        np.testing.assert_allclose(getattr(fit.mixture, name), getattr(expected.mixture, name), atol=1e-8)
