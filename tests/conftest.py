"""Fixtures that several test files share."""

import signal
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """The tests' matrices are small, and on a busy machine BLAS threads spend most of their time spinning."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c():
    """A shell's background job inherits an ignored SIGINT, and the tests that send one would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def examples():
    """The folder of bundled data sets."""
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def penguins(examples):
    """The four measurements, read-only, and the species."""
    cells = np.loadtxt(examples / "penguins.csv", dtype=str, delimiter=",", skiprows=1)
    cells = cells[(cells != "").all(axis=1)]
    rows = cells[:, :4].astype(np.float64)
    rows.flags.writeable = False
    return rows, cells[:, 4]
