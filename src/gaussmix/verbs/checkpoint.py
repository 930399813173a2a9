"""Saving a long fit's current mixture, and picking it up again."""

import math
import os
import time
import zlib
from pathlib import Path

import numpy as np

from ..checks import Floats
from ..em.problem import Problem
from ..model import model_file
from ..model.mixture import Mixture
from ..tables.table import unnamed
from .survey import Survey

_SECONDS_BETWEEN_SAVES = 2.0


class Checkpoint:
    """An ordinary saved model, marked with the job that it belongs to."""

    def __init__(
        self, path: str | os.PathLike[str], survey: Survey, problem: Problem, start: Mixture | Floats | None = None
    ) -> None:
        self._path, self._job = path, _fingerprint(survey, problem, start)
        self._saved = -math.inf
        # Reading refuses a file that is not a model, which must not be overwritten.
        document = model_file.read(path) if Path(path).exists() else {}
        ours = document.get("job") == self._job
        self.resumable = Mixture.load(path) if ours else None

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved >= _SECONDS_BETWEEN_SAVES

    def save(self, mixture: Mixture) -> None:
        model_file.write({**mixture.composition.saved(), "job": self._job}, self._path)
        self._saved = time.monotonic()


def _fingerprint(survey: Survey, problem: Problem, start: Mixture | Floats | None) -> int:
    """Of all that decides which optimum a fit heads for. When to stop is left out, so that a fit can be extended."""
    options, profile = survey.options, survey.profile
    settings = (
        f"{survey.n:.9g}",  # the last digits of a sum of weights depend on the batches
        None if unnamed(survey.source.names) else survey.source.names,
        problem.k,
        problem.family.code,
        model_file.plain(start.composition) if isinstance(start, Mixture) else np.asarray(start).tolist(),
        (options.noise, options.constraints, options.prior, options.seed, options.effort, options.steps),
        (problem.tails, options.rank, survey.columns.transform and survey.columns.transform.names),
    )
    arrays = (profile.lowest, profile.highest, *survey.sample.batch, *(problem.truncation or ()))
    return zlib.crc32(b"".join([repr(settings).encode(), *(array.tobytes() for array in arrays if array is not None)]))
