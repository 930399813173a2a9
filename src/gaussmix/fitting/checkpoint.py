"""Saving a long fit's current mixture, and picking it up again."""

import os
import time
import zlib
from pathlib import Path

import numpy as np

from ..checks import Floats
from ..distribution import model_file
from ..distribution.mixture import Mixture
from ..em.problem import Problem
from .survey import Survey

_SECONDS_BETWEEN_SAVES = 2.0


class Checkpoint:
    """An ordinary saved model, marked with the job that it belongs to."""

    def __init__(self, path: str | os.PathLike[str], survey: Survey, problem: Problem) -> None:
        options, profile = survey.options, survey.profile
        job = (
            survey.n,
            profile.lowest.tolist(),
            profile.highest.tolist(),
            survey.source.names,
            problem.k,
            problem.family.code,
            options.noise,
            options.constraints,
            options.prior,
            options.seed,
            options.effort,
        )
        self._path, self._job = (
            path,
            zlib.crc32(survey.sample.batch.values.tobytes(), zlib.crc32(repr(job).encode())),
        )
        self._saved = -_SECONDS_BETWEEN_SAVES
        # Reading refuses a file that is not a model, which must not be overwritten.
        ours = Path(path).exists() and model_file.read(path).get("job") == self._job
        self.resumable = Mixture.load(path) if ours else None
        self.floors = np.array(model_file.read(path)["floors"]) if ours else problem.floors

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved >= _SECONDS_BETWEEN_SAVES

    def save(self, mixture: Mixture, floors: Floats) -> None:
        model_file.write({**mixture._document(), "job": self._job, "floors": floors.tolist()}, self._path)
        self._saved = time.monotonic()
