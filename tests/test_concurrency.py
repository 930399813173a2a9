"""Threads, forks and imports."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pytest

import gaussmix as gm

TRUTH = naive.random_mixture(0, 3, 4, spread=5)
LARGE, _ = naive.draw(0, TRUTH, 150_001)
SMALL = LARGE[:300]
WIDE = np.random.default_rng(0).standard_normal((40_001, 20), np.float32)
CALLS = {
    "search": lambda threads: gm.fit(SMALL, 5, threads=threads),
    "search on a sample": lambda threads: gm.fit(LARGE, 3, effort=0.3, threads=threads),
    "tied and weighted": lambda threads: gm.fit(
        LARGE, start=TRUTH.means, covariance="tied", sample_weight=np.arange(len(LARGE)) % 3, threads=threads
    ),
    "gaps": lambda threads: gm.fit(naive.with_gaps(0, LARGE, 0.1), start=TRUTH.means, steps=2, threads=threads),
    "float32": lambda threads: gm.fit(WIDE, start=WIDE[:3], steps=2, threads=threads),
    "select": lambda threads: gm.select(SMALL, range(1, 5), threads=threads).table.to_dict(),
    "select with one k": lambda threads: gm.select(SMALL, 4, threads=threads).table.to_dict(),
    "fit_each": lambda threads: gm.fit_each(LARGE[:1000].reshape(200, 20), 2, threads=threads).table.to_dict(),
    "bootstrap": lambda threads: gm.bootstrap(gm.fit(SMALL, 3), SMALL, 70, threads=threads).samples,
    "parametric": lambda threads: gm.bootstrap(gm.fit(SMALL, 3), SMALL, 70, parametric=True, threads=threads).samples,
    "ratio test": lambda threads: gm.likelihood_ratio_test(SMALL, 2, 20, threads=threads).statistics,
}


def bits(result):
    if isinstance(result, gm.Fit):
        result = [result.trace, result.mixture.weights, result.mixture.means, result.mixture.covariances, result.icl]
    with np.printoptions(floatmode="unique", threshold=sys.maxsize):
        return repr(result)


@pytest.mark.parametrize("call", CALLS)
def test_bits_do_not_depend_on_the_number_of_threads(call):
    assert len({bits(CALLS[call](threads)) for threads in (1, 2, 5)}) == 1


def test_bits_do_not_depend_on_earlier_calls():
    def fits():
        return [bits(gm.fit(SMALL, 3, covariance=family)) for family in naive.FAMILIES]

    before = fits()
    for family in naive.FAMILIES:
        gm.fit(
            LARGE[300:500] * 1e6, 3, covariance=family, prior=gm.Prior(), constraints=gm.Constraints(weights="equal")
        )
    assert fits() == before


def test_callers_threads_do_not_disturb_each_other():
    mixture = gm.Mixture(*TRUTH)

    def work(i):
        fit = gm.fit(LARGE[200 * i : 200 * i + 200], 3, covariance=naive.FORMS[i % 4])
        return bits(fit), mixture.logpdf(LARGE[i::7]).tobytes()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == [work(i) for i in range(16)]


def test_error_in_a_callback_leaves_later_fits_unharmed():
    def interrupt(progress):
        raise KeyboardInterrupt

    before = bits(gm.fit(SMALL, 3))
    with pytest.raises(KeyboardInterrupt):
        gm.fit(SMALL, 3, progress=interrupt)
    assert bits(gm.fit(SMALL, 3)) == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_child_can_fit_after_its_parent():
    with_threads = {"start": TRUTH.means, "steps": 2, "threads": 2}
    expected = gm.fit(LARGE, **with_threads)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert bits(pool.apply_async(gm.fit, [LARGE], with_threads).get(timeout=120)) == bits(expected)


def test_importing_and_fitting_load_no_heavy_library():
    script = "import sys, gaussmix; gaussmix.fit([1.0, 2.5, 3.0, 7.0], 1); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "matplotlib", "dask", "polars", "pandas", "pyarrow"} & set(loaded)
