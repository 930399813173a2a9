"""The sweep on other processors' vectors. Each test compiles it afresh, the first time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

HERE = Path(__file__).parent
HASWELL = ["sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "fma", "bmi", "bmi2", "f16c", "lzcnt"]


def lanes_in_a_checked_sweep(*arguments, **variables):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables}
    command = [sys.executable, HERE / "small_sweep.py", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return int(result.stdout)


@pytest.mark.skipif(not all(map(binding.get_host_cpu_features().get, HASWELL)), reason="needs Haswell's instructions")
def test_sweep_is_right_without_avx512():
    features = ",".join(f"+{feature}" for feature in HASWELL)
    assert lanes_in_a_checked_sweep(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=features) == 3 * 4


def test_sweep_is_right_with_the_blocking_for_avx512():
    assert lanes_in_a_checked_sweep("64", "32") == 4 * 8
