"""Run by test_hosts.py: checks a few sweeps, then prints the blocking that they used.

Two arguments, a vector's bytes and a number of registers, replace the host's.
"""

import importlib
import importlib.util
import sys

import naive


def import_with_blocking(blocking):
    """Modules read the host when they are imported, so set it between creating the package and running it."""
    spec = importlib.util.find_spec("gaussmix")
    package = sys.modules["gaussmix"] = importlib.util.module_from_spec(spec)
    blocks = importlib.import_module("gaussmix.compiled.blocks")
    blocks.HOST = blocks.HOST._replace(**dict(zip(["vector_bytes", "registers"], blocking, strict=False)))
    spec.loader.exec_module(package)
    return package


gm = import_with_blocking([int(argument) for argument in sys.argv[1:]])
for form in ["full", "tied", "diag"]:
    for d, k, n, spread in [(1, 3, 101, 3), (2, 5, 300, 3), (3, 2, 97, 3), (7, 9, 777, 30), (18, 3, 515, 3)]:
        start = naive.random_mixture(d, k, d, spread, form)
        rows = naive.draw(0, start, n)[0]
        fit = gm.fit(rows, start=gm.Mixture(*start), covariance=form, steps=2)
        naive.assert_close(fit.mixture, naive.em(rows, start, 2, form)[0], 1e-9)
        assert abs(fit.loglik - naive.loglik(rows, fit.mixture)) < 1e-7
print(importlib.import_module("gaussmix.kernels.records").CHUNK_LANES)
