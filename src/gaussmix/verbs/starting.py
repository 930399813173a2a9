"""A user's start, on the modelled columns and their scale."""

from typing import Any

import numpy as np

from ..checks import Floats, plural
from ..em.problem import Problem
from ..errors import GaussmixError
from ..model.columns.transform import Transform
from ..model.components import Components
from ..model.law.normal import Normal
from ..model.mixture import Mixture
from ..notes import Note, Option
from .options import Options
from .survey import Survey


def starting_point(survey: Survey, problem: Problem, start: Mixture | np.ndarray) -> Components:
    centres, transform, kept = (
        start.medians if isinstance(start, Mixture) else start,
        survey.columns.transform,
        survey.kept,
    )
    if centres.shape[1] != survey.width:
        raise GaussmixError(
            f"The start has {plural(centres.shape[1], 'column')}, and the data have {survey.width}. "
            "Give one row of means for each component."
        )
    if not isinstance(start, Mixture):
        # Narrower than the data, so that each mean begins with the rows nearest to it.
        means, variances = _on_scale(centres, transform), survey.sample.scale**2 / problem.k ** (2 / problem.d)
        return problem.start_at(means if kept is None else means[:, kept], variances)
    if start.noise and not problem.noise:
        raise GaussmixError(
            "The start has a noise component. Pass ", Option("noise", True), ", or start from its means."
        )
    mixing, law = start.composition.mixing, start.composition.wide_law
    if start.transform is not transform:
        law = _carried(law, centres, start.transform, transform)
    return Components(mixing.as_start(problem.noise), law if kept is None else law.marginal(kept))


def dropped_from(start: Any, options: Options) -> tuple[str, ...]:
    """A start gives only values. The model is always the one that the options name."""
    if not isinstance(start, Mixture):
        return ()
    dropped = {Option("distribution", "t"): start.df is not None and not options.tails}
    dropped[Option("transform")] = bool(start.transform and not options.transform)
    cause = "The start's model is not this fit's. To keep it, add "
    return tuple(Note(cause, option, ".") for option in dropped if dropped[option])


def _on_scale(centres: Floats, transform: Transform | None) -> Floats:
    if transform and not ((transform.domain[0] < centres) & (centres < transform.domain[1])).all():
        raise GaussmixError("A mean of the start lies outside the transform's domain. Give it in the original units.")
    return transform.forward(centres) if transform else centres


def _carried(law: Normal, centres: Floats, old: Transform | None, new: Transform | None) -> Normal:
    """From one scale to another, by the slopes at each component's centre."""
    means = _on_scale(centres, new)
    log_slopes = [transform.log_slopes(centres) if transform else 0.0 for transform in (old, new)]
    return law.at(means, law.covariances.stretched(np.exp(log_slopes[1] - log_slopes[0])))
