"""Noticing that a component lies nearly all beyond a limit of detection."""

from typing import Any

import numpy as np

from ..checks import Floats
from ..intervals import measurable_range
from ..model.components import Components
from ..model.law.univariate import Univariate, standard_cdf
from ..notes import Note
from ..results import Fit
from .survey import Subject

_LEAST_SEEN = 0.1  # of a component; with less, the far end of one tail must give both its mean and its sd
_FEWEST_ROWS = 10  # in that tail; with fewer, a refit stays wherever it starts


class Hidden(Note):
    """Names a component of which little was measured."""


class Unmeasured(Hidden):
    """Names one of which only the weight is known."""

    component: int
    limits: Floats  # on the model's scale


def hidden_notes(subject: Subject, components: Components) -> list[str]:
    if subject.intervals is None or not np.equal(*subject.intervals.T).any():
        return []
    law, limits, notes = components.law, measurable_range(subject.intervals), list[str]()
    mixture = Univariate(subject.recorded_weights(components), law.means[:, 0], law.sds[:, 0])
    for j in np.flatnonzero(_seen(mixture, limits) < _LEAST_SEEN).tolist():
        cause = f"Component {j} lies nearly all beyond a limit, so the data "
        if unmeasured(mixture, limits, subject.n)[j]:
            note = Unmeasured(
                f"{cause}give only its weight. Its mean and sd are arbitrary, and so is a threshold beside it: they "
                "get no interval, and a cut-off that would lie beyond the limit is put at the limit."
            )
            note.component, note.limits = j, limits
            notes.append(note)
        else:
            doubt = (
                "say little about its mean and sd, or about a cut-off beside it. The bootstrap understates that doubt."
            )
            notes.append(Hidden(cause + doubt))
    return notes


def unmeasured(mixture: Univariate, limits: Floats, n: float) -> Any:
    """A mask of the components that have next to no values between the limits, among n."""
    seen = _seen(mixture, limits)
    return (seen < _LEAST_SEEN) & (n * mixture.weights * seen < _FEWEST_ROWS)


def beside(mixture: Univariate, components: Any) -> Any:
    """From a mask of components, one of the thresholds next to them."""
    ranked = components[np.argsort(mixture.means, kind="stable")]
    return ranked[:-1] | ranked[1:]


def arbitrary(fit: Fit) -> tuple[Any, Any, Floats]:
    """Masks of a one-dimensional fit's unmeasured components and of the thresholds beside them, and the limits."""
    notes = [note for note in fit.provenance.notes if isinstance(note, Unmeasured)]
    components = np.isin(range(fit.k), [note.component for note in notes])
    thresholds = beside(fit.mixture.composition.univariate("thresholds"), components)
    return components, thresholds, notes[0].limits if notes else np.array([-np.inf, np.inf])


def _seen(mixture: Univariate, limits: Floats) -> Floats:
    return np.diff(standard_cdf((limits[:, None] - mixture.means) / mixture.sds, None), axis=0)[0]
