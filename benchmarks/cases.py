"""What a row of the feature table is made from."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import gaussmix as gm

from .peers import POMEGRANATE, time_in_r
from .problems import Problem, Shape
from .timing import Timed, best

Call = Callable[[Problem], Any]
AS_GOOD = 0.5  # the most by which a log-likelihood may fall short


class R(NamedTuple):
    """A call in R, which sees the rows as `x`, their true `classes`, `k`, and the `means` of the start."""

    call: str
    setup: str = ""


class Part(NamedTuple):
    """A slow peer that does one part in `parts` of the work. Its time is multiplied."""

    peer: Call | R
    parts: int


class Case(NamedTuple):
    """Our call and the peers'. Fits are scored by `criterion`, loglik or bic, on the problem's `form` of the rows."""

    name: str
    shapes: list[Shape]
    ours: Call
    peers: Mapping[str, Call | R | Part] = {}
    criterion: str = ""
    form: str = "rows"
    matched: Callable[[Problem, float], bool] | None = None  # a peer's tries at our score, and whether one reaches it

    def time_ours(self, problem: Problem) -> Timed:
        """The first call may compile, and makes the inputs that the peers share, so there is always a second."""
        return self._time(self.ours, problem, least=2)

    def time_peer(self, name: str, problem: Problem) -> Timed:
        peer = self.peers[name]
        peer, parts = peer if isinstance(peer, Part) else (peer, 1)
        least = 2 if name == POMEGRANATE else 1  # its first call imports PyTorch
        seconds, scores = self._time_r(name, peer, problem) if isinstance(peer, R) else self._time(peer, problem, least)
        return Timed(seconds * parts, scores)

    def _time(self, call: Call, problem: Problem, least: int) -> Timed:
        seconds, result = best(partial(call, problem), least)
        return Timed(seconds, np.array(self._scores(result, getattr(problem, self.form)) if self.criterion else []))

    def _time_r(self, package: str, peer: R, problem: Problem) -> Timed:
        values = {"x": getattr(problem, self.form)}
        if self.form in ("rows", "noisy"):
            values |= {"k": problem.k, "classes": problem.classes + 1, "means": problem.start.means}
        score = {"": "NULL", "loglik": "fit$loglik", "bic": "-fit$bic"}[self.criterion]
        scores = (
            f"unlist(lapply(if (is.null(names(result))) result else list(result), function(fit) c({score}, NA)[1]))"
        )
        return time_in_r(package, peer.call, scores if self.criterion else score, peer.setup, **values)

    def _scores(self, result: Any, rows: np.ndarray) -> list[float]:
        if isinstance(result, gm.Fits | list):
            return [self._scores(fit, rows[:, [column]])[0] for column, fit in enumerate(result)]
        if isinstance(result, gm.Fit):
            return [getattr(result, self.criterion)]
        return [result.bic(rows) if self.criterion == "bic" else result.score(rows) * len(rows)]
