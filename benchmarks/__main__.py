"""Print Markdown tables of speed and quality, beside peers that are timed in the same run."""

import argparse
import re
import warnings
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

from . import (
    detection_limits,
    features,
    growth,
    parts,
    profiles,
    quality,
    recording,
    startup,
    steps,
    variational,
    whole_fits,
)
from .corpus import scores
from .groups import classification, clustering
from .report import Request, machine

SUITES = {
    "steps": steps.run,
    "fits": whole_fits.run,
    "quality": quality.run,
    "corpus": scores.run,
    "parts": parts.run,
    "features": features.run,
    "variational": variational.run,
    "cluster": clustering.run,
    "classes": classification.run,
    "growth": growth.run,
    "profiles": profiles.run,
    "limits": detection_limits.run,
    "recording": recording.run,
    "startup": startup.run,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; all by default")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the public data sets, as CSV files")
    parser.add_argument("--only", type=re.compile, default="", metavar="PATTERN", help="a regex for the cases to run")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite named {', '.join(sorted(unknown))}; choose from {', '.join(SUITES)}")
    warnings.simplefilter("ignore", ConvergenceWarning)  # a fixed number of steps never converges
    print(machine())
    for name in arguments.suites or SUITES:
        print(f"\n## {name}")
        SUITES[name](Request(arguments.only, arguments.data))


if __name__ == "__main__":
    main()
