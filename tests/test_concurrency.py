"""Threads, forks and imports."""

import hashlib
import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pytest

import gaussmix as gm
from gaussmix import threads

TRUTH = naive.random_mixture(0, 3, 4, spread=5)
LARGE, _ = naive.draw(0, TRUTH, 150_001)
SMALL = LARGE[:300]
WIDE = np.random.default_rng(0).standard_normal((40_001, 20), np.float32)
# Hard enough that a later attempt finds a better optimum, and large enough that attempts are worth a thread.
TANGLED = np.random.default_rng(0).random((3000, 6))
GAPPY = naive.with_gaps(0, LARGE, 0.1)
MIXTURE = gm.Mixture(*TRUTH)
# The package that must share its work among threads, and a call that is large enough for it to do so.
CALLS = {
    "search": ("search", lambda: gm.fit(TANGLED, 8, effort=0.3)),
    "search on a sample": ("search", lambda: gm.fit(LARGE[:25_000] % 1, 6, effort=0.1, max_iter=5)),
    "tied and weighted": (
        "kernels",
        lambda: gm.fit(LARGE, start=TRUTH.means, covariance="tied", sample_weight=np.arange(len(LARGE)) % 3),
    ),
    "gaps": ("kernels", lambda: gm.fit(GAPPY, start=TRUTH.means, steps=2)),
    "float32": ("kernels", lambda: gm.fit(WIDE, start=WIDE[:3], steps=2)),
    "select": ("search", lambda: gm.select(SMALL, range(1, 5)).table.to_dict()),
    "select with one k": ("search", lambda: gm.select(TANGLED, 8, "full", effort=0.3).table.to_dict()),
    "fit_each": ("verbs", lambda: gm.fit_each(LARGE[:3000].reshape(40, 300), 2).table.to_dict()),
    "fit_each on tables": ("verbs", lambda: gm.fit_each(np.split(SMALL, 3), 4).table.to_dict()),
    "bootstrap": ("verbs", lambda: gm.bootstrap(gm.fit(SMALL, 3), SMALL, 70).samples),
    "parametric": ("verbs", lambda: gm.bootstrap(gm.fit(SMALL, 3), SMALL, 70, parametric=True).samples),
    "ratio test": ("verbs", lambda: gm.likelihood_ratio_test(SMALL[:, 0], 1, 70).statistics),
    "ratio test's search": ("search", lambda: gm.likelihood_ratio_test(TANGLED, 7, 1, effort=0.5).alternative),
    "logpdf": ("kernels", lambda: MIXTURE.logpdf(LARGE)),
    "posterior with gaps": ("kernels", lambda: MIXTURE.posterior(GAPPY)),
    "impute": ("kernels", lambda: MIXTURE.impute(GAPPY)),
    "cdf": ("model", lambda: MIXTURE.marginal(0).cdf(LARGE[:, 0])),
    "sample": ("model", lambda: MIXTURE.sample(50_000, seed=0)[0]),
}


@pytest.fixture
def threaded_packages(monkeypatch):
    """Those whose jobs have run on several threads. A first job waits for a second thread, however busy the machine."""
    packages, each = set(), threads.each

    def watched_each(function, items, count):
        workers, joined = set(), threading.Event()

        def job(item):
            workers.add(threading.get_ident())
            if len(workers) > 1:
                packages.add(function.__module__.split(".")[1])
                joined.set()
            elif len(items) > 1 and (count or threads.usable_cpus()) > 1:
                assert joined.wait(60), "no second thread came"
            return function(item)

        return each(job, items, count)

    for module in list(sys.modules.values()):
        if module.__name__.startswith("gaussmix.") and vars(module).get("each") is each:
            monkeypatch.setattr(module, "each", watched_each)
    return packages


def bits(result):
    if isinstance(result, gm.Fit):
        result = [result.trace, result.mixture.weights, result.mixture.means, result.mixture.covariances, result.icl]
    if isinstance(result, np.ndarray):
        return hashlib.sha256(result.tobytes()).hexdigest()
    with np.printoptions(floatmode="unique", threshold=sys.maxsize):
        return repr(result)


@pytest.mark.parametrize(("package", "call"), CALLS.values(), ids=CALLS)
def test_bits_do_not_depend_on_the_number_of_threads(package, call, threaded_packages, monkeypatch):
    monkeypatch.setattr(threads, "usable_cpus", lambda: 1)
    alone = call()  # kept, or a later result could inherit its memory and so hide a cell that was never written
    assert not threaded_packages
    for count in (2, 5):
        monkeypatch.setattr(threads, "usable_cpus", lambda count=count: count)
        assert bits(call()) == bits(alone)
        assert package in threaded_packages
        threaded_packages.clear()


def test_threads_option_overrides_the_default(threaded_packages, monkeypatch):
    monkeypatch.setattr(threads, "usable_cpus", lambda: 4)
    gm.fit(LARGE, start=TRUTH.means, steps=1, threads=1)
    assert not threaded_packages
    monkeypatch.setattr(threads, "usable_cpus", lambda: 1)
    gm.fit(LARGE, start=TRUTH.means, steps=1, threads=2)
    assert "kernels" in threaded_packages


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
    def work(i):
        fit = gm.fit(LARGE[200 * i : 200 * i + 200], 3, covariance=naive.FORMS[i % 4])
        return bits(fit), MIXTURE.logpdf(LARGE[i::7]).tobytes()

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
