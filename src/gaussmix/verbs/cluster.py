"""`cluster`: groups of any shape, as many as the data show."""

from itertools import count
from typing import Any

import numpy as np

from ..checks import whole_number
from ..errors import GaussmixError
from ..groups import Clustering
from ..groups.ensemble import find_groups
from ..groups.projection import Width
from ..notes import Option
from ..search.search import ATTEMPT
from ..sources.weighting import WeightKind
from .finishing import run_on_all_rows
from .options import Options
from .progress import Progress, reporting
from .straightening import AUTO, staged

MOST_GROUPS = 500
_WIDTH = Width(columns=32, axes=20)
_LAST_STEPS = ATTEMPT._replace(max_steps=2)  # on all rows; many more could carry a component out of its group


def cluster(
    data: Any,
    k: int | None = None,
    *,
    transform: Any = AUTO,
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Any = None,
) -> Clustering:
    """Find the groups in the data: fit as many components as the density needs, and join those with no gap between.

    Args:
        k: the number of groups; by default the clearest.
        transform: as in `fit`, or None. By default, skewed columns take asinh if that fits better.

    The other options are `fit`'s.
    """
    check_groups(k)
    options = Options.of(locals(), transform=None)
    source, _ = options.open(data)
    with reporting(progress) as report:
        stage = staged(source, options, transform, _WIDTH, k or 1)
        survey, done = stage.survey, count(1)
        fitter = stage.fitter(survey.sample.batch)
        found = find_groups(fitter, k, options.threads, lambda: report(Progress("Fitting", next(done))))
        components, problem, _ = found.candidate
        if not survey.whole and not stage.projection:
            components = run_on_all_rows(survey, problem._replace(n=survey.n), components, _LAST_STEPS).components
    order = np.argsort(stage.mixture(components).means[:, 0], kind="stable")
    mixture, notes = stage.mixture(components.take(order)), stage.notes
    if not survey.whole:
        notes.append(f"The groups were sought in a sample of {survey.sample.count:,} rows.")
    return Clustering(mixture, survey.n, tuple(notes), found.tree.renumbered(order), found.clarities).cut(found.k)


def check_groups(k: Any) -> None:
    if isinstance(k, range | list | tuple):
        raise GaussmixError("cluster takes one k. Leave it out to have the clearest; the result has every level.")
    if k is not None and whole_number(k, Option("k"), 1) > MOST_GROUPS:
        raise GaussmixError(f"k is {k:,}, and the limit is {MOST_GROUPS} groups. For more components, use fit.")
