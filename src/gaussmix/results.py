"""A finished fit."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .checks import Floats, Integers, plural
from .display import Listing, Summarised
from .model.mixture import Mixture
from .model.structure.constraints import Constraints
from .model.structure.prior import Prior
from .model.structure.table import ALIASES
from .model.summary import details
from .notes import Note
from .sources.weighting import WeightKind

CRITERIA = ("bic", "icl", "aic", "sabic")


def criterion(name: str, loglik: Any, parameters: int, n: Any, map_entropy: Any) -> Any:
    """An information criterion, of one fit or of arrays of them; lower is better."""
    price = 2.0 if name == "aic" else np.log((n + 2) / 24 if name == "sabic" else n)
    return parameters * price - 2 * loglik + (2 * map_entropy if name == "icl" else 0)


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Summarised):
    """A fitted mixture and how it was reached. It holds no rows."""

    mixture: Mixture
    covariance: str
    """The family, as mclust's code."""
    n: float
    """The rows that were used, or their total frequency; with sampling weights, their effective number."""
    loglik: float
    """The total log-likelihood of exactly these parameters."""
    trace: Floats
    """The log-likelihood at the start and after each step; with a prior, plus the log prior."""
    converged: bool
    restarts: int
    n_params: int
    entropy: float
    """1 less the posteriors' mean entropy over its greatest value: 1 is perfect separation."""
    constraints: Constraints | None
    prior: Prior | None
    _map_entropy: float = field(repr=False)
    _notes: tuple[str, ...] = field(repr=False)
    _partly_labelled: bool
    _resolution: Floats
    _regularised: bool
    _verdicts: Integers
    weight_kind: WeightKind | None = None

    def __post_init__(self) -> None:
        self.trace.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    @property
    def k(self) -> int:
        return self.mixture.k

    @property
    def n_iter(self) -> int:
        return len(self.trace) - 1

    @property
    def bic(self) -> float:
        return self._criterion("bic")

    @property
    def icl(self) -> float:
        return self._criterion("icl")

    @property
    def aic(self) -> float:
        return self._criterion("aic")

    @property
    def sabic(self) -> float:
        return self._criterion("sabic")

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Sentences about anything that the user should know."""
        if self.mixture.d > 1 or self.k == 1:
            return self._notes
        if self.mixture._line("notes").mode_count() == 1:
            return (
                *self._notes,
                "The components form only one mode, so a threshold between them is not a real cut-off.",
            )
        if np.isnan(self.mixture.thresholds()).any():
            return (
                *self._notes,
                "Two neighbouring components do not cross between their means, so they have no threshold.",
            )
        return self._notes

    def predict(self, data: Any) -> Integers:
        return self.mixture.predict(data)

    def posterior(self, data: Any) -> Floats:
        return self.mixture.posterior(data)

    def summary(self) -> list[str | Listing]:
        alias = next((f" ({name.lower()})" for name, code in ALIASES.items() if code == self.covariance), "")
        return [
            f"Gaussian mixture: {plural(self.k, 'component')}, covariance {self.covariance}{alias}, "
            f"{plural(self.n, 'row')}, {plural(self.mixture.d, 'column')}",
            f"Log-likelihood {self.loglik:.4f}, BIC {self.bic:.2f}, {plural(self.n_params, 'parameter')}, "
            f"entropy {self.entropy:.3f}",
            f"{'Converged' if self.converged else 'Stopped'} after {plural(self.n_iter, 'step')}",
            *details(self.mixture),
            *(Note("Note: ", note) for note in self.notes),
        ]

    def _criterion(self, name: str) -> float:
        return float(criterion(name, self.loglik, self.n_params, float(self.n), self._map_entropy))
