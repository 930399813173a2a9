"""What a forked process must mend or refuse, since it inherits its parent's locks and pools but not their threads."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from traceback import walk_stack
from typing import NamedTuple

from .errors import GaussmixError


class _Hazards(NamedTuple):
    importing: bool = False
    polars_running: bool = False


_at_fork = _inherited = _Hazards()


def check_imports() -> None:
    if _inherited.importing:
        raise _refusal("while another thread was loading a part of gaussmix")


def check_polars() -> None:
    if _inherited.polars_running:
        raise _refusal("after its parent used Polars, so Polars, which also reads our files, would hang in it")


def _refusal(when: str) -> GaussmixError:
    return GaussmixError(f'This process was forked {when}. Start workers with multiprocessing.get_context("spawn").')


def _is_importing() -> bool:
    """Whether another thread holds the lock of a module that we need."""
    for thread, top in sys._current_frames().items():  # noqa: SLF001 (documented)
        packages = [str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in walk_stack(top)]
        if thread != threading.get_ident() and __package__ in packages and "importlib" in packages:
            return True
    return False


def _is_polars_running() -> bool:
    """Polars starts its pools on first use. Where threads cannot be listed, assume that it has."""
    if "polars" not in sys.modules:
        return False
    names = []
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # the thread has ended
            names.append(path.read_bytes().strip())
    return not names or any(name.rstrip(b"0123456789") in (b"polars-", b"async-executor-") for name in names)


def _before() -> None:
    global _at_fork
    polars_running = _inherited.polars_running or _is_polars_running()
    _at_fork = _Hazards(_inherited.importing or _is_importing(), polars_running)


def _in_child() -> None:
    global _inherited
    _inherited = _at_fork
    if pools := getattr(sys.modules.get("dask.threaded"), "pools", None):
        pools.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_child=_in_child)
