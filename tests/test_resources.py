"""Limits on threads and memory that are set from outside."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import gaussmix as gm
from gaussmix import resources

LARGE_CALLS = """
import contextlib, threading, numpy as np, threadpoolctl, gaussmix as gm
rows = np.random.default_rng(0).normal(size=(300_000, 3))
with {limit}:
    mixture = gm.fit(rows, start=rows[:2], steps=1, threads={threads}).mixture
    mixture.predict(rows), mixture.sample(300_000)
print(threading.active_count())
"""


def threads_started(limit="contextlib.nullcontext()", threads=None, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", LARGE_CALLS.format(limit=limit, threads=threads)]
    return int(subprocess.run(command, env=environment | variables, capture_output=True, check=True).stdout) - 1


def test_the_default_keeps_to_the_usual_limits_and_an_explicit_number_does_not():
    assert threads_started(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="2") == 0
    assert threads_started("threadpoolctl.threadpool_limits(1)") == 0
    assert threads_started(threads=2, OMP_NUM_THREADS="1") > 0


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Pretends that the process is in these control groups, on a machine of 64 cores."""

    def enter(membership, files):
        for name, content in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_cpu_quota", resources._cpu_quota.__wrapped__)
    monkeypatch.setattr(resources, "_native_pools", lambda _: SimpleNamespace(lib_controllers=[]))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return enter


VERSION_1 = "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n0::/"


@pytest.mark.parametrize(
    ("membership", "files", "cpus"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/job/step", {"job/cpu.max": "50000 100000", "job/step/cpu.max": "max 100000"}, 1),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000}, 4),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_a_quota_limits_the_threads(container, membership, files, cpus):
    container(membership, files)
    assert resources.usable_cpus() == cpus


@pytest.mark.parametrize(("value", "cpus"), [("3", 3), (" 4,2", 4), ("500", 64), ("0", 64), ("", 64), ("many", 64)])
def test_omp_num_threads_is_read_as_openmp_reads_it(container, monkeypatch, value, cpus):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert resources.usable_cpus() == cpus


@pytest.mark.parametrize(
    ("membership", "file"), [("0::/", "memory.max"), (VERSION_1, "memory/docker/a/memory.limit_in_bytes")]
)
def test_a_fit_that_a_container_cannot_hold_is_refused(container, membership, file):
    container(membership, {file: 200_000_000})
    with pytest.raises(gm.GaussmixError, match=r"may use 0\.2 GB"):
        gm.fit(np.random.default_rng(0).normal(size=(400, 300)), 20)
