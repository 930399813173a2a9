"""The processors and the memory that this process may use."""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath

from threadpoolctl import ThreadpoolController

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
_pools_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pools_lock.acquire, after_in_parent=_pools_lock.release, after_in_child=_pools_lock.release
    )


def usable_cpus() -> int:
    """The least of the cores, a container's quota, OMP_NUM_THREADS, and the limits on BLAS's and OpenMP's threads."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    with _pools_lock:
        pools = [pool.num_threads for pool in _native_pools(len(sys.modules)).lib_controllers]
    return min(filter(None, [cores or 1, _cpu_quota(), asked.isdecimal() and int(asked), *pools]))


@contextmanager
def serial_blas() -> Iterator[None]:
    """For a little algebra before work on our own threads. BLAS's would spin on the cores for a tenth of a second."""
    with _pools_lock, _native_pools(len(sys.modules)).limit(limits=1, user_api="blas"):
        yield


def usable_memory() -> float:
    """In bytes: the machine's, or a container's limit."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 16e9
    limits = _limits("", "memory.max") + _limits("memory", "memory.limit_in_bytes")
    return min([physical, *(limit for (limit,) in limits)])


@lru_cache(1)
def _native_pools(imported_modules: int) -> ThreadpoolController:
    """The search takes a millisecond, and only an import is likely to bring another library."""
    return ThreadpoolController()


@cache
def _cpu_quota() -> int | None:
    """joblib knows this too, but importing it would add a tenth to the start of every process."""
    limits = _limits("", "cpu.max") + _limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min((math.ceil(quota / period) for quota, period in limits), default=None)


def _limits(controller: str, *files: str) -> list[list[int]]:
    """The numbers in these files, for each of our control groups that sets a limit. Version 2 names no controller."""
    found = []
    with suppress(OSError):
        for _, controllers, own in (line.split(":", 2) for line in _MEMBERSHIP.read_text().splitlines()):
            group = PurePosixPath(own.lstrip("/"))
            for folder in [group, *group.parents] if controller in controllers.split(",") else ():
                with suppress(OSError):
                    words = " ".join((_CGROUPS / controller / folder / name).read_text() for name in files).split()
                    if words and all(word.isdecimal() for word in words):  # no limit is "max" or -1
                        found.append([int(word) for word in words])
    return found
