"""The other tools, called as their users would call them."""

import compileall
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture

import gaussmix as gm

from .problems import Problem
from .timing import ENOUGH, LONG, Timed

SKLEARN, POMEGRANATE, MCLUST, MIXTOOLS = "scikit-learn", "pomegranate", "mclust", "mixtools"
STUDENT = "studenttmixture"
THOROUGH = {"n_init": 10, "tol": 1e-6, "max_iter": 2000}
FIT_SCRIPT = """
import sys, pandas
from sklearn.mixture import GaussianMixture
rows = pandas.read_csv(sys.argv[1])
model = GaussianMixture(int(sys.argv[2]), random_state=0).fit(rows)
print(model.weights_, model.means_, model.covariances_, model.bic(rows))
"""


def output_of(*command: Any, **options: Any) -> str:
    finished = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    if finished.returncode:
        raise RuntimeError(f"{command} failed:\n{finished.stderr}")
    return finished.stdout


def python(*arguments: Any, **options: Any) -> str:
    _compile_bytecode()
    return output_of(sys.executable, *arguments, **options)


@cache
def _compile_bytecode() -> None:
    """As pip did for the peers. An editable install has none under PYTHONDONTWRITEBYTECODE."""
    compileall.compile_dir(Path(gm.__file__).parent, quiet=2)


def _r_version(package: str) -> str:
    code = f'if (nzchar(system.file(package="{package}"))) cat(format(packageVersion("{package}")))'
    return output_of("Rscript", "-e", code) if which("Rscript") else ""


VERSIONS = {
    SKLEARN: version(SKLEARN),
    **{name: version(name) if find_spec(name) else "" for name in (POMEGRANATE, STUDENT)},
    MCLUST: _r_version(MCLUST),
    MIXTOOLS: _r_version(MIXTOOLS),
}


def installed(peer: str) -> bool:
    return VERSIONS.get(peer) != ""


def time_in_r(package: str, call: str, score: str = "NULL", setup: str = "", **values: Any) -> Timed:
    """Time a call inside R, by the rule of `timing.best`. Gives the numbers of `score`, an expression in `result`."""
    with TemporaryDirectory() as folder:
        lines = [f"library({package}); set.seed(0)"]
        for name, value in values.items():
            array = np.asarray(value, float)
            array.T.tofile(Path(folder, name))
            lines.append(
                f'{name} <- drop(matrix(readBin("{name}", "double", {array.size}), {len(np.atleast_1d(array))}))'
            )
        lines.append(f"""{setup}
            spent <- c()
            repeat {{
                began <- Sys.time()
                result <- {{ {call} }}
                spent <- c(spent, as.numeric(Sys.time() - began, units = "secs"))
                if (spent[1] > {LONG} || sum(spent[-1]) > {ENOUGH}) break
            }}
            writeBin(c(min(spent), {score}), "answer")""")
        Path(folder, "script.R").write_text("\n".join(lines))
        output_of("Rscript", "script.R", cwd=folder)
        answer = np.fromfile(Path(folder, "answer"))
    return Timed(answer[0], answer[1:])


def sklearn_steps(problem: Problem, rows: np.ndarray, steps: int, estimator: type = GaussianMixture) -> Any:
    return estimator(**problem.settings(problem.start), max_iter=steps, tol=0).fit(rows)


def pomegranate_model(problem: Problem, mixture: gm.Mixture, dtype: Any = float, **options: Any) -> Any:
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel

    spreads = mixture.sds**2 if problem.covariance == "diag" else mixture.covariances
    components = [
        Normal(mean.astype(dtype), spread.astype(dtype), covariance_type=problem.covariance)
        for mean, spread in zip(mixture.means, spreads, strict=True)
    ]
    return GeneralMixtureModel(components, priors=mixture.weights.astype(dtype), **options)


def pomegranate_steps(problem: Problem, rows: np.ndarray, steps: int, weights: np.ndarray | None = None) -> Any:
    from torch import from_numpy

    model = pomegranate_model(problem, problem.start, rows.dtype, max_iter=steps, tol=0)
    for _ in range(steps):  # its own loop would stop when rounding makes a step lose
        model.summarize(from_numpy(rows), sample_weight=weights)
        model.from_summaries()
    return model
