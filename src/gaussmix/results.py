"""A finished fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .checks import Floats, Integers, plural
from .display import Listing, Summarised
from .model.constraints import Constraints
from .model.law.student import Tails
from .model.mixture import Mixture
from .model.modes import share_a_mode
from .model.prior import Prior
from .model.structure.table import ALIASES
from .notes import Note, Verb
from .sources.weighting import WeightKind

CRITERIA = ("bic", "icl", "aic", "sabic")


def criterion(name: str, loglik: Any, parameters: int, n: Any, map_entropy: Any) -> Any:
    """An information criterion, of one fit or of arrays of them; lower is better."""
    price = 2.0 if name == "aic" else np.log((n + 2) / 24 if name == "sabic" else n)
    return parameters * price - 2 * loglik + (2 * map_entropy if name == "icl" else 0)


class Provenance(NamedTuple):
    """What the package keeps of a run, to judge it and to carry on from it."""

    map_entropy: float
    notes: tuple[str, ...]
    partly_labelled: bool
    resolution: Floats
    regularised: bool
    verdicts: Integers
    tails: Tails | None = None
    recorded_weights: Floats | None = None  # with truncation
    noisy: bool = False  # the rows had measurement errors


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Summarised):
    """A fitted mixture and how it was reached. It holds no rows."""

    mixture: Mixture
    covariance: str
    """The family, as mclust's code, or lowrank."""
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
    provenance: Provenance  # internal
    weight_kind: WeightKind | None = None
    truncation: Any = None
    """The bounds. `mixture` is then the whole population, and `loglik` is conditional on being recorded."""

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
    def recorded_weights(self) -> Floats:
        """The components' shares of the rows. Without truncation, they are the mixture's weights."""
        recorded = self.provenance.recorded_weights
        return self.mixture.weights if recorded is None else recorded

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
        notes, parts = self.provenance.notes, self.mixture.composition
        free = self.k > 1 and not (self.constraints or self.provenance.partly_labelled)
        if free and share_a_mode(parts.components):
            cause = "Some components share a mode, so they may be parts of one group. To find groups, use "
            notes = *notes, Note(cause, Verb("cluster"), ".")
        if self.mixture.d > 1 or self.k == 1:
            return notes
        if parts.univariate("notes").mode_count() == 1:
            return *notes, "The components form only one mode, so a threshold between them is not a real cut-off."
        if np.isnan(self.mixture.thresholds()).any():
            return *notes, "Two neighbouring components do not cross between their means, so they have no threshold."
        return notes

    def predict(self, data: Any, *, errors: Any = None) -> Integers:
        return self.mixture.predict(data, errors=errors)

    def posterior(self, data: Any, *, errors: Any = None) -> Floats:
        return self.mixture.posterior(data, errors=errors)

    def summary(self) -> list[str | Listing]:
        alias = next((f" ({name.lower()})" for name, code in ALIASES.items() if code == self.covariance), "")
        alias += f" (rank {self.mixture.rank})" if self.mixture.rank else ""
        return [
            f"{self.mixture.composition.law.title} mixture: {plural(self.k, 'component')}, "
            f"covariance {self.covariance}{alias}, {plural(round(self.n, 1) or self.n, 'row')}, "
            f"{plural(self.mixture.d, 'column')}",
            f"Log-likelihood {self.loglik:.4f}, BIC {self.bic:.2f}, {plural(self.n_params, 'parameter')}, "
            f"entropy {self.entropy:.3f}",
            f"{'Converged' if self.converged else 'Stopped'} after {plural(self.n_iter, 'step')}",
            *self.mixture.composition.summary(),
            *self._recording(),
            *(Note("Note: ", note) for note in self.notes),
        ]

    def _recording(self) -> list[str]:
        lines = ["The parameters are those of the true values, without the measurement errors."] * self.provenance.noisy
        if self.provenance.recorded_weights is not None and self.k > 1:
            lines.append(f"Weights among the recorded rows: {', '.join(f'{w:.4g}' for w in self.recorded_weights)}")
        return lines

    def _criterion(self, name: str) -> float:
        return float(criterion(name, self.loglik, self.n_params, float(self.n), self.provenance.map_entropy))
