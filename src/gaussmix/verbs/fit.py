"""`fit`: one number of components, one family."""

import os
from itertools import count
from typing import Any

import numpy as np

from ..checks import plural, whole_number
from ..em.problem import Problem
from ..errors import GaussmixError
from ..model.components import Components
from ..model.constraints import Constraints
from ..model.law.normal import parse_means
from ..model.mixture import Mixture
from ..model.prior import Prior
from ..model.structure.table import find_family
from ..notes import Option
from ..results import Fit
from ..search.search import Search, mixed_seed
from ..sources.labels import Classes
from ..sources.source import Source
from ..sources.weighting import WeightKind
from .checkpoint import Checkpoint
from .finishing import as_fit, as_mixture, finish, run_on_all_rows
from .limits import check_size
from .options import Options
from .progress import Progress, Report, reporting
from .survey import Survey


def fit(
    data: Any,
    k: int | None = None,
    *,
    covariance: str = "full",
    start: Any = None,
    steps: int | None = None,
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
    labels: Any = None,
    constraints: Constraints | None = None,
    prior: Prior | None = None,
    noise: bool = False,
    effort: float = 1,
    tol: float | None = None,
    max_iter: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Fit:
    """Fit a mixture of k Gaussians: search for the best optimum, then run it to convergence.

    Args:
        data: an array, list, frame, column, path, Dask collection or `Intervals`. NaN is a missing cell.
        k: the number of components; `start`, `constraints` or `labels` can imply it.
        covariance: full, tied, diag, spherical, or one of mclust's codes.
        start: a `Mixture` or the means to start from, in place of the search.
        steps: take exactly this many textbook EM steps, with no acceleration and no stopping test.
        sample_weight: each row's weight, or the name of the column that holds it.
        weight_kind: "frequency" if a weight of 3 is the row three times; "sampling" if only the weights' ratios
            matter. By default, only whole numbers are frequencies.
        labels: the known class of some rows, with None or NaN for the others; or a column's name.
        constraints: fixed and shared parameters.
        prior: a conjugate prior.
        noise: add a uniform component for outliers.
        effort: how hard to search. Above 1, the search goes on even where the optimum is evident.
        tol: stop when the total log-likelihood is estimated to be this close to its limit.
        max_iter: the most steps of the final run.
        seed: the same call with the same seed gives the same bits, on any number of threads.
        threads: all the processor's by default.
        progress: True for a bar on a terminal, or a function that takes a `Progress`.
        checkpoint: a path at which the current mixture is kept. The same call resumes from it, unless it
            has `steps`.
    """
    return fit_data(data, k, covariance, Options.of(locals()), start)


def fit_data(data: Any, k: Any, covariance: str, options: Options, start: Any = None) -> Fit:
    start = parse_start(start)
    given = start if isinstance(start, Mixture) else None
    if start is not None and options.effort != 1:
        raise GaussmixError("A start takes the place of the search, so ", Option("effort"), " has no meaning with it.")
    k = implied_k(k, start, options.constraints)
    find_family(covariance, 1)
    listed = implied_k(None, start, options.constraints) is not None
    classes = Classes(k, given.component_names if given else None, listed=listed)
    source, classes = options.open(data, classes, given.columns if given else None)
    if k is None and classes.count == 0:
        otherwise = "." if "labels" in options.given else ", or let gm.select(data) choose."
        raise GaussmixError("Say how many components to fit, as in ", Option("k", 3), otherwise)
    with reporting(options.progress) as report:
        return fit_source(source, k or classes.count, covariance, options, start, classes, report)


def parse_start(start: Any) -> Mixture | np.ndarray | None:
    start = start.mixture if isinstance(start, Fit) else start
    return start if isinstance(start, Mixture | None) else parse_means(start)


def implied_k(k: Any, start: Mixture | np.ndarray | None, constraints: Constraints | None) -> int | None:
    if isinstance(k, range | list | tuple):
        raise GaussmixError("fit takes one k. To choose among several, use gm.select(data, k).")
    sizes = {
        "k is": None if k is None else whole_number(k, "k", 1),
        "the start has": start.k if isinstance(start, Mixture) else None if start is None else len(start),
        "the constraints have": constraints.k if constraints else None,
    }
    known = {what: size for what, size in sizes.items() if size is not None}
    if len(set(known.values())) > 1:
        found = " and ".join(f"{what} {size}" for what, size in known.items())
        raise GaussmixError(f"The numbers of components differ: {found}. Make them agree.")
    return min(known.values(), default=None)


def fit_source(
    source: Source, k: int, covariance: str, options: Options, start: Any, classes: Classes, report: Report
) -> Fit:
    family = find_family(covariance, source.width)
    check_size(family, k, source.width)
    earlier = start if isinstance(start, Mixture) and start.composition.columns.set_aside else None
    survey = Survey(source, options, k, start is None, earlier)
    problem = survey.problem(family, k)
    checkpoint = None if options.checkpoint is None else Checkpoint(options.checkpoint, survey, problem, start)
    resumable, stopping = (
        checkpoint.resumable if checkpoint and options.steps is None else None,
        options.stopping(survey.n),
    )

    def watch(steps: int, loglik: float, current: Components) -> None:
        if checkpoint and checkpoint.due:
            checkpoint.save(as_mixture(survey, current, classes))
        report(Progress("Fitting", steps, options.steps, loglik))

    if resumable or start is not None:
        outcome = run_on_all_rows(survey, problem, starting_point(survey, problem, resumable or start), stopping, watch)
    else:
        rounds = count(1)
        search = Search(problem, survey.sample, mixed_seed(options.seed), options.threads)
        if options.steps is None:
            search.explore(
                search.plan(options.effort), lambda: report(Progress("Searching", next(rounds), None, search.score))
            )
        else:
            search.follow([], drawn=1, max_steps=0)
        outcome = finish(survey, problem, search.best, stopping, watch)
    notes = ("Resumed from the checkpoint.",) if resumable else ()
    result = as_fit(survey, problem, outcome, classes, start is not None, notes)
    if checkpoint:
        checkpoint.save(result.mixture)
    report(Progress("Fitting", result.n_iter, options.steps, result.loglik))
    return result


def starting_point(survey: Survey, problem: Problem, start: Mixture | np.ndarray) -> Components:
    """A user's start on the modelled columns."""
    means = start.means if isinstance(start, Mixture) else start
    if means.shape[1] != survey.width:
        raise GaussmixError(
            f"The start has {plural(means.shape[1], 'column')}, and the data have {survey.width}. "
            "Give one row of means for each component."
        )
    kept = survey.kept
    if not isinstance(start, Mixture):
        # Narrower than the data, so that each mean begins with the rows nearest to it.
        variances = survey.sample.scale**2 / problem.k ** (2 / problem.d)
        return problem.start_at(means if kept is None else means[:, kept], variances)
    if start.noise and not problem.noise:
        raise GaussmixError(
            "The start has a noise component. Pass ", Option("noise", True), ", or start from its means."
        )
    mixing, law = start.composition.mixing, start.composition.wide_law
    return Components(mixing.as_start(problem.noise), law if kept is None else law.marginal(kept))
