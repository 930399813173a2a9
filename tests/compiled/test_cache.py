"""The compile cache never serves other code than was imported, and never stops a run."""

import os
import subprocess
import sys

import pytest

MODULE = """
from gaussmix.compiled.routines import routine
FACTOR = {factor}

@routine
def inner(x: int) -> int:
    return FACTOR * x + {term}

@routine
def outer(x: int) -> int:
    return max(inner(x), 0)
"""


@pytest.fixture
def run(tmp_path):
    """Gives outer(10) in a new process, and whether anything was compiled. `between` runs after the import."""

    def run(between="", **variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        command = [sys.executable, "-B", "-c", f"import example\n{between}\nprint(example.outer(10))"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return int(done.stdout), "compiling" in done.stderr

    (tmp_path / "example.py").write_text(MODULE.format(factor=2, term=1))
    return run


def test_an_upgrade_under_a_live_process_leaves_no_old_code(run):
    def upgrade(**values):
        return f"open('example.py', 'w').write({MODULE.format(**values)!r})"

    assert run(upgrade(factor=2, term=5)) == (21, True)
    assert run(upgrade(factor=3, term=5)) == (25, True)
    assert run() == (35, True)
    assert run() == (35, False)
    assert run("import numba; numba.__version__ += '.post1'") == (35, True)


def test_a_damaged_entry_is_rebuilt(run, tmp_path):
    run()
    first, second, third = sorted(tmp_path.rglob("*.code"))
    whole = second.read_bytes()
    first.write_bytes(first.read_bytes()[:100])
    second.write_bytes(whole[:500] + bytes([whole[500] ^ 1]) + whole[501:])
    third.write_bytes(whole)  # sound, but another routine's
    assert run() == (21, True)
    assert second.read_bytes()[:501] != whole[:500] + bytes([whole[500] ^ 1])
    assert run() == (21, False)


def test_a_failed_write_is_harmless(run, tmp_path):
    pytest.importorskip("resource")
    assert run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))") == (21, True)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_routines_compile_where_numba_is_switched_off(run):
    assert run("import numba; example.outer(1); assert numba.config.DISABLE_JIT", NUMBA_DISABLE_JIT="1") == (21, True)


def test_ctrl_c_during_a_compilation_is_raised_and_spoils_nothing(run):
    interrupted = """
import signal, threading
from numba.core import event

class Interrupt(event.Listener):
    def on_start(self, compilation):
        if not raised.is_set():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            assert raised.wait(60)
    def on_end(self, compilation):
        pass

raised = threading.Event()
event.register("numba:compile", Interrupt())
try:
    example.outer(10)
except KeyboardInterrupt:
    raised.set()
assert raised.is_set()
"""
    assert run(interrupted) == (21, True)
