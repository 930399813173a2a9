"""Noticing that a fit spends its components on skew."""

import numpy as np

from ..checks import Floats
from ..model.components import Components
from ..notes import Note, Option
from .survey import Subject

_ROWS, _COLUMNS = 1000, 5  # that are examined
_WIDER = 1.4  # times the sd of a component, for one that is its tail
_LONGER = 1.5  # times the lower half of the bulk, for an upper half that is skewed
_LEAST_GAIN = 0.08  # for each row; as from the logs of lognormal values that vary by a third


def skew_notes(subject: Subject, components: Components) -> list[str]:
    """If one component is the upper tail of another, in a column that is far nearer to normal as logs."""
    means, sds = components.law.means, components.law.sds
    if subject.columns.transform or subject.errors or subject.truncation or not 1 < len(means) <= 30:
        return []
    ahead = (means - means[:, None]) / sds
    tails = (np.abs(ahead) < 2).all(axis=2, keepdims=True) & (ahead > 0) & (sds > _WIDER * sds[:, None])
    for c in np.flatnonzero(tails.any(axis=(0, 1)))[:_COLUMNS].tolist():
        values = subject.values[:: 1 + len(subject.values) // _ROWS, c]
        if name := _straightening(values[~np.isnan(values)]):
            cause = f"Some components only follow the skew of {subject.columns.name(c)}. Consider "
            return [Note(cause, Option("transform", name), ".")]
    return []


def _straightening(values: Floats) -> str | None:
    (low, middle, high), positive = np.quantile(values, [0.05, 0.5, 0.95]), values.min() > 0
    if high - middle <= _LONGER * (middle - low):  # logs would also gain by drawing in outliers
        return None
    lifted = values if positive else np.hypot(values, np.quantile(np.abs(values[values != 0]), 0.25))
    moved = np.log(lifted if positive else lifted + values)
    gain = np.log(values.std() / moved.std()) - np.log(lifted).mean()
    return None if gain < max(_LEAST_GAIN, 5 / len(values)) else "log" if positive else "asinh"
