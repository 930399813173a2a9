"""Counting modes, which printing a fit in one dimension needs."""

import tracemalloc

import numpy as np
import pytest
from scipy.signal import find_peaks

import gaussmix as gm
from gaussmix.model.law.univariate import Univariate


@pytest.mark.parametrize("seed", range(20))
def test_the_modes_are_the_peaks_of_the_density(seed):
    generator = np.random.default_rng(seed)
    weights, means, sds = generator.dirichlet(np.ones(5)), generator.normal(0, 3, 5), generator.lognormal(0, 0.7, 5)
    density = gm.Mixture(weights, means, sds=sds).logpdf(np.linspace(-15, 15, 30_000))
    assert Univariate(weights, means, sds).mode_count() == len(find_peaks(density)[0])


@pytest.mark.parametrize(("gap", "modes"), [(10, 2000), (0.001, 1)])
def test_many_components_need_no_table_of_all_pairs(gap, modes):
    tracemalloc.start()
    try:
        assert Univariate(np.full(2000, 1 / 2000), gap * np.arange(2000.0), np.ones(2000)).mode_count() == modes
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
