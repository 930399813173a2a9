"""Running independent jobs on a shared pool of threads."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from .checks import whole_number
from .forks import check_imports
from .resources import usable_cpus


class _Job(threading.local):
    watched: tuple[threading.Event, ...] = ()  # any of these cancels what this thread is doing


_job = _Job()


class _Cancelled(BaseException):
    pass


def stop_if_cancelled() -> None:
    """For long jobs to call now and then: Ctrl-C, or an error in one job, ends all that belong with it."""
    for event in _job.watched:
        if event.is_set():
            raise _Cancelled


def shielded[Result](function: Callable[[], Result]) -> Result:
    """`function()`, where no signal can land in it. Ctrl-C returns at once, and cancels it like a job."""
    if threading.current_thread() is not threading.main_thread():
        return function()
    outcome, abandoned = Future[Result](), threading.Event()

    def work() -> None:
        _job.watched = watched
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    watched, helper = (*_job.watched, abandoned), threading.Thread(target=work, name="gaussmix")
    try:
        helper.start()
        outcome.exception()
        helper.join()
    finally:
        abandoned.set()
    return outcome.result()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(256, "gaussmix")  # threads start only when all the others are busy


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count(threads: int | None) -> int:
    check_imports()
    return usable_cpus() if threads is None else whole_number(threads, "threads", 1)


def each[Item, Result](function: Callable[[Item], Result], items: Sequence[Item], threads: int | None) -> list[Result]:
    """`[function(item) for item in items]`. The caller works too, so a busy pool cannot block it."""
    threads = 1 if len(items) < 2 else threads or usable_cpus()
    if threads == 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting, failed = iter(range(len(items))), threading.Event()
    watched = (*_job.watched, failed)

    def work() -> None:
        outer, _job.watched = _job.watched, watched
        try:
            for i in waiting:
                results[i] = function(items[i])
                stop_if_cancelled()
        except _Cancelled:
            if any(event.is_set() for event in watched[:-1]):
                raise
        except BaseException:
            failed.set()
            raise
        finally:
            _job.watched = outer

    helpers = [_pool().submit(work) for _ in range(min(threads, len(items)) - 1)]
    try:
        work()
    finally:
        try:
            errors = [helper.exception() for helper in helpers if not helper.cancel()]
        finally:
            failed.set()  # in case Ctrl-C comes while waiting
    for error in filter(None, errors):
        raise error
    return results
