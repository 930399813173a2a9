"""A forked worker finishes, or says to use spawn. Each test has a process of its own, whose history it controls."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")

PRELUDE = """
import os, signal, sys, threading, numpy as np, gaussmix as gm
rows, path = np.random.default_rng(0).normal(size=(400, 2)), sys.argv[1]
inside, forked = threading.Event(), threading.Event()

def hold():
    if threading.current_thread().name == "other":
        inside.set()
        forked.wait()

def beside(function):
    threading.Thread(target=function, name="other").start()
    assert inside.wait(100)

def in_child(*functions):
    for function in functions:
        if (child := os.fork()) == 0:
            signal.alarm(100)
            try:
                function()
            except gm.GaussmixError as error:
                os._exit(10 if "spawn" in str(error) else 1)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print({0: "finished", 10: "refused"}.get(status, status), flush=True)
    forked.set()
"""


@pytest.fixture
def outcomes(examples):
    def run(script):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), os.fspath(examples / "penguins.csv")]
        done = subprocess.run(command, capture_output=True, text=True, timeout=400)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return run


def test_files_and_polars_frames_are_refused_only_once_polars_has_threads(outcomes):
    script = """
        import polars as pl
        frame = pl.DataFrame({"x": rows[:, 0], "y": rows[:, 1]})
        calls = lambda: gm.fit(path, 1), lambda: gm.fit(frame, 1), lambda: gm.fit(rows, 1)
        in_child(*calls)
        gm.read(path)
        in_child(*calls)
    """
    assert outcomes(script) == ["finished"] * 3 + ["refused", "refused", "finished"]


def test_a_worker_fits_although_another_thread_was_inside_a_cached_property(outcomes):
    script = """
        from gaussmix.model.mixture import Mixture
        from functools import cached_property
        for member in vars(Mixture).values():
            if isinstance(member, cached_property):
                member.func = lambda self, original=member.func: hold() or original(self)
        means = lambda: gm.fit(rows, 1).mixture.means
        means()
        beside(means)
        in_child(means)
    """
    assert outcomes(script) == ["finished"]


def test_a_worker_is_refused_if_another_thread_was_importing_a_reader(outcomes):
    script = """
        gm.fit(rows, 1)
        sys.addaudithook(lambda event, args: event == "import" and args[0] == "polars" and hold())
        beside(lambda: gm.read(path))
        in_child(lambda: gm.read(path), lambda: gm.fit(path, 1))
    """
    assert outcomes(script) == ["refused"] * 2


def test_a_worker_fits_a_dask_array_after_its_parent(outcomes):
    script = """
        import dask.array as da
        fit = lambda: gm.fit(da.from_array(rows, (100, 2)), 1, threads=2)
        fit()
        in_child(fit)
    """
    assert outcomes(script) == ["finished"]
