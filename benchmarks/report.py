"""What was asked for, and how the answers are written."""

import platform
import re
import sys
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba import config

from .peers import VERSIONS

Row = dict[str, str]
NONE = "–"


class Request(NamedTuple):
    only: re.Pattern[str]
    data: Path | None

    def wants(self, case: str) -> bool:
        """Whether to run a case. Its name goes to standard error, as the sign of progress."""
        if wanted := bool(self.only.search(case)):
            print(case, file=sys.stderr)
        return wanted


def machine() -> str:
    found = {name: version(name) for name in ("gaussmix", "numpy", "numba")} | VERSIONS
    installed = ", ".join(f"{name} {number}" for name, number in found.items() if number)
    return (
        f"{config.NUMBA_DEFAULT_NUM_THREADS} cores of {platform.machine()} ({get_host_cpu_name()}), "
        f"{platform.system()}, Python {platform.python_version()}, {installed}."
    ) + "".join(f" {name} is not installed, and was skipped." for name, number in found.items() if not number)


def print_table(rows: Iterable[Row]) -> None:
    rows = list(rows)
    if heads := list(dict.fromkeys(head for row in rows for head in row)):
        print(f"\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
        for row in rows:
            print(f"| {' | '.join(row.get(head, NONE) for head in heads)} |", flush=True)


def rounded(value: float) -> str:
    return np.format_float_positional(value, precision=3 if value >= 100 else 2, fractional=False, trim="-")


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{rounded(seconds / size)} {unit}"


def times(ratio: float) -> str:
    return f"{rounded(ratio)}×"


def beside(theirs: float, ours: float) -> str:
    return f"{duration(theirs)} ({times(theirs / ours)})"
