"""The clock."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

IDLE = 0.15  # BLAS and OpenMP threads spin for a while after a call, and would slow the next contender
ENOUGH = 0.1
LONG = 1.5


class Timed(NamedTuple):
    seconds: float
    result: Any


def once(call: Callable[[], Any]) -> Timed:
    began = time.perf_counter()
    result = call()
    return Timed(time.perf_counter() - began, result)


def best(call: Callable[[], Any], least: int = 1) -> Timed:
    """The shortest of at least `least` calls. Only a long call goes unrepeated, since warming up matters little."""
    time.sleep(IDLE)
    first = once(call)
    least = max(least, 1 if first.seconds > LONG else 2)
    repeats: list[float] = []
    while len(repeats) + 1 < least or (first.seconds < LONG and sum(repeats) < ENOUGH):
        repeats.append(once(call).seconds)
    return Timed(min([first.seconds, *repeats]), first.result)
