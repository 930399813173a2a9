"""What only a real process shows: imports, pipes, signals and a cluster."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

import gaussmix as gm

COMMAND = [sys.executable, "-m", "gaussmix"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")


def test_a_plain_fit_loads_no_library_that_it_does_not_use(command):
    line = [sys.executable, "-X", "importtime", "-m", "gaussmix", "fit", "watermelon.csv", "-k", "3", "--json"]
    log = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "polars" in imported
    assert not imported & {"matplotlib", "jinja2", "rich", "pandas", "dask", "scipy.optimize"}


def test_a_closed_pipe_is_quiet(command):
    gm.Mixture(means=[0], sds=[1]).save("model.json")
    with subprocess.Popen([*COMMAND, "sample", "model.json", "-n", "2000000"], stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline() == b"column_1,label\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_file_behind_standard_input_is_not_overwritten(command):
    gm.Mixture(means=[0], sds=[1]).save("model.json")
    with Path("coins.csv").open("rb") as stdin:
        line = [*COMMAND, "predict", "model.json", "-", "--out", "coins.csv"]
        assert b"is an input" in subprocess.run(line, stdin=stdin, capture_output=True).stderr


@posix_only
def test_a_terminal_gets_a_bar_and_ctrl_c_ends_the_search(command):
    np.save("rows.npy", np.random.default_rng(0).normal(size=(5000, 6)))
    screen, terminal = os.openpty()
    line = [*COMMAND, "fit", "rows.npy", "-k", "9", "--effort", "100000", "--out", "out"]
    with subprocess.Popen(line, stdout=PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        try:
            while b"Searching" not in shown:
                shown += os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
        assert b"Traceback" not in os.read(screen, 1 << 16)
    os.close(screen)
    assert not Path("out").exists()


def test_a_cluster_gives_the_local_result(command):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, processes=False, dashboard_address="127.0.0.1:0") as cluster:
        found = command.json(f"fit coins.csv --labels label --scheduler {cluster.scheduler_address}")
    local = command.json("fit coins.csv --labels label")
    assert (found["loglik"], found["notes"]) == (pytest.approx(local["loglik"]), local["notes"])
