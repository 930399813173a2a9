"""Choosing a transform that takes the skew out of columns. It is asinh, which no new row can fall outside."""

from typing import Any

import numpy as np

from ..checks import Floats
from ..errors import GaussmixError
from ..groups.projection import Width
from ..kernels.batch import Batch
from ..model.columns.transform import Transform
from ..notes import Option
from ..sources.memory import MemorySource
from ..sources.source import Source
from .limits import check_values
from .options import Options
from .stage import Stage, in_standard_form
from .transforming import chosen_transform, linear_width

AUTO = "auto"
_ROWS = 2000
_LEAST_GAIN = 0.04  # in log-likelihood for each row
_LEAST_DISTINCT = 15  # fewer values are codes or scores
_WIDTHS = 2.0 ** np.arange(8)  # of the straight part about 0, as multiples of the least


def staged(source: Source, options: Options, transform: Any, width: Width, k: int = 1) -> Stage:
    """With the user's transform, or with one that is chosen for `AUTO`."""
    automatic = isinstance(transform, str) and transform == AUTO
    if not automatic and Options(transform=transform).compares:
        raise GaussmixError(Option("transform"), " takes one choice here. Leave it out to have one chosen.")
    # What is wrong with a row is told now, while the rows are in the user's order.
    check_values(source, profile := source.profile())
    chosen_transform(source, None if automatic else transform, None)
    source = in_standard_form(source, profile)
    if automatic:
        transform = _chosen(source.sample(source.profile(), _ROWS, 0)._replace(labels=None), options, width)
    return Stage(source, options, transform, width, k, automatic)


def _chosen(batch: Batch, options: Options, width: Width) -> Transform | None:
    """Columns also look skewed where a small group lies to one side, so a mixture's BIC has the last word."""
    count, d = batch.values.shape
    least_gain = max(_LEAST_GAIN, (3 + 2 * np.log(d)) / count)  # more than chance gives the luckiest column
    scales = np.array([_scale(column, batch.frequencies, least_gain) for column in batch.values.T])
    if not scales.any() or np.isnan(batch.values).all(axis=0).any():
        return None
    names = tuple("asinh" if scale else None for scale in scales)
    transform = Transform(names, np.where(scales > 0, scales, 1), np.ones(d))
    stages = [Stage(MemorySource(batch), options, choice, width) for choice in (None, transform)]
    if stages[0].survey.d != stages[1].survey.d:  # an exact relation holds on one of the scales only
        return transform if stages[1].survey.d < stages[0].survey.d else None
    plain, straight = map(_cost_per_row, stages)
    return transform if plain - straight > np.count_nonzero(scales) * least_gain else None


def _cost_per_row(stage: Stage) -> float:
    fitter = stage.fitter(stage.survey.sample.batch)
    return fitter.climb("full", 2).cost() / fitter.sample.n - 2 * stage.log_jacobian


def _scale(column: Floats, weights: Floats, least_gain: float) -> float:
    """The one that makes the column most nearly normal, or 0.

    A pile at 0 would gain from any stretch. So it has no say, and the larger it is, the more the rest must gain.
    """
    used, pile = np.abs(column) > 0, np.average(column == 0, weights=weights)
    if len(np.unique(values := column[used].astype(np.float64))) < _LEAST_DISTINCT:
        return 0.0
    shares = weights[used] / weights[used].sum()
    scales = linear_width(values, shares) * _WIDTHS[:, None]
    moved = np.vstack([values, np.arcsinh(values / scales)])
    logliks = -np.log((moved - (moved @ shares)[:, None]) ** 2 @ shares) / 2
    gains = logliks[1:] - np.log(np.hypot(values, scales)) @ shares - logliks[0]
    return float(scales[gains.argmax(), 0]) if gains.max() > least_gain + pile else 0.0
