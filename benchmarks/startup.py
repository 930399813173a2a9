"""Whole processes: the first ones after installing, and a later one beside the same job as a script."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from .peers import FIT_SCRIPT, python
from .report import Request, Row, beside, duration, print_table
from .timing import best, once

FILE = Path(__file__).parents[1] / "examples" / "watermelon.csv"
# The command's options, whether the compile cache is empty, and the target.
CASES = {
    "first fit": (["-k", "3"], True, "15 s"),
    "first select": ([], True, "25 s"),
    "later fit": (["-k", "3"], False, "the script's time"),
}


def measure(name: str) -> Row:
    options, empty, target = CASES[name]
    command = partial(python, "-m", "gaussmix", "fit", FILE, "--json", *options)
    script = best(partial(python, "-c", FIT_SCRIPT, FILE, 3), least=3).seconds
    with TemporaryDirectory() as cache:
        ours = once(partial(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})) if empty else best(command, least=5)
    return {
        "process": name,
        "gaussmix": duration(ours.seconds),
        "at most": target,
        "pandas and scikit-learn, k=3": beside(script, ours.seconds),
    }


def run(request: Request) -> None:
    print_table(measure(name) for name in CASES if request.wants(name))
