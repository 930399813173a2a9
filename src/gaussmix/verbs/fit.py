"""`fit`: one number of components, one family."""

import os
from itertools import count
from typing import Any

import numpy as np

from ..checks import whole_number
from ..errors import GaussmixError
from ..model.components import Components
from ..model.constraints import Constraints
from ..model.law.normal import parse_means
from ..model.mixture import Mixture
from ..model.prior import Prior
from ..model.structure.table import LOW_RANK, Family, find_family
from ..notes import Note, Option
from ..results import Fit
from ..search.factors import new_search, with_factors
from ..search.sample import WIDE
from ..search.search import mixed_seed
from ..sources.labels import Classes
from ..sources.source import Source
from ..sources.weighting import WeightKind
from .checkpoint import Checkpoint
from .finishing import Solved, as_fit, as_mixture, finish, run_on_all_rows
from .limits import check_size
from .options import Options
from .powers import with_best_powers
from .progress import Progress, Report, reporting
from .starting import dropped_from, starting_point
from .survey import Survey


def fit(
    data: Any,
    k: int | None = None,
    *,
    covariance: str = "full",
    start: Any = None,
    steps: int | None = None,
    distribution: str = "normal",
    df: float | str | None = None,
    transform: Any = None,
    rank: int | None = None,
    errors: Any = None,
    truncation: Any = None,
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
    """Fit a mixture of k components: search for the best optimum, then run it to convergence.

    Args:
        data: an array, list, frame, column, path, Dask collection or `Intervals`. NaN is a missing cell.
        k: the number of components; `start`, `constraints` or `labels` can imply it.
        covariance: full, tied, diag, spherical, lowrank, or one of mclust's codes.
        start: a `Mixture` or the means to start from, in place of the search.
        steps: take exactly this many textbook EM steps, with no acceleration and no stopping test.
        distribution: normal, or t for heavy tails.
        df: the degrees of freedom of t: estimated for each component by default; or "equal", or a number.
        transform: log, logit, asinh, or power, which is estimated; or a dict from columns to those.
        rank: the factors of each low-rank covariance; chosen from the data by default.
        errors: each row's measurement errors: sds (n, d), covariances (n, d, d), or the names of the columns of sds.
            The mixture is then that of the true values.
        truncation: (lower, upper), or a dict from columns to those: rows outside were never recorded. The mixture
            is then that of the whole population.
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
    if options.compares:
        raise GaussmixError("fit takes one distribution and one transform. To compare several, use gm.select.")
    find_family(covariance, 1)
    options.check_rank([covariance])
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
    family, notes = _estimable(find_family(covariance, source.width), source, options, start)
    check_size(family, k, source.width)
    earlier = start if isinstance(start, Mixture) and (start.composition.columns.set_aside or start.transform) else None
    survey = Survey(source, options, k, start is None, earlier, relations=family is not LOW_RANK)
    problem = survey.problem(family, k)
    checkpoint = None if options.checkpoint is None else Checkpoint(options.checkpoint, survey, problem, start)
    resumable = checkpoint.resumable if checkpoint and options.steps is None else None

    def watch(steps: int, loglik: float, current: Components) -> None:
        if checkpoint and checkpoint.due:
            checkpoint.save(as_mixture(survey, current, classes))
        report(Progress("Fitting", steps, options.steps, loglik + survey.log_jacobian))

    if searching := not resumable and start is None:
        rounds, search = (
            count(1),
            new_search(problem, survey.sample, mixed_seed(options.seed), options.threads, options.effort),
        )
        if options.steps is None:
            search.explore(
                search.plan(options.effort), lambda: report(Progress("Searching", next(rounds), None, search.score))
            )
        elif search.score == -np.inf:
            search.follow([], drawn=1, max_steps=0)
        problem = problem._replace(family=search.problem.family)
        outcome = finish(survey, problem, search.best, options.stopping_for(problem), watch)
    else:
        problem, first = with_factors(problem, survey.sample, starting_point(survey, problem, resumable or start))
        outcome = run_on_all_rows(survey, problem, first, options.stopping_for(problem), watch)
        notes += dropped_from(start, options)
    solved = Solved(survey, problem, outcome)
    solved = with_best_powers(solved, searching) if survey.powers else solved
    result = as_fit(*solved, classes, start is not None, notes + ("Resumed from the checkpoint.",) * bool(resumable))
    if checkpoint:
        checkpoint.save(result.mixture)
    report(Progress("Fitting", result.n_iter, options.steps, result.loglik))
    return result


def _estimable(family: Family, source: Source, options: Options, start: Any) -> tuple[Family, tuple[str, ...]]:
    """Fewer rows than columns determine only some of a covariance's axes, and low rank is just those."""
    held = any(given is not None for given in (options.ridge, options.prior, options.constraints, options.steps))
    dense_start = isinstance(start, Mixture) and not start.rank
    if family.diagonal or held or dense_start or source.width < WIDE or source.profile().rows >= source.width:
        return family, ()
    cause = f"With more columns than rows, covariance {family.code} cannot be estimated, so this is the fit with "
    return LOW_RANK, (Note(cause, Option("covariance", "lowrank"), "."),)
