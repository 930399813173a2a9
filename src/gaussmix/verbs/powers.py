"""Box-Cox powers that are estimated together with the mixture, by BFGS on their profile likelihood."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ..checks import Floats
from ..em.problem import Stopping
from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..model.columns.transform import Transform
from ..model.composition import Composition
from ..search.factors import new_search
from ..search.grid import SHARE
from ..search.search import mixed_seed
from ..sources.labels import Classes
from ..sources.memory import MemorySource
from ..sources.source import Source
from .finishing import Solved, as_mixture, finish, run_on_all_rows
from .recording import gradient_of_bounds, within_bounds
from .starting import starting_point
from .survey import Survey

_LIMIT = 3.0  # on a power's size
_LONGEST_STEP = 0.5
_SHORTENINGS = 4.0 ** -np.arange(5)
_MOST_STEPS = 200
_NUDGE = 1e-6  # for a derivative
_TOL = 1e-5  # in log-likelihood
_STOPPING = Stopping(max_steps=500, tol=_TOL, accelerate_below=1.0)


def with_best_powers(solved: Solved, searching: bool) -> Solved:
    """The powers and the mixture shape each other, so searches also start from the logs and the plain values."""
    source, profile, sample = solved.survey.given_source, solved.survey.profile, solved.survey.sample
    if searching and not solved.survey.whole:
        drawn = source.sample(profile, sample.count, solved.survey.options.seed)
        solved = _refitted(solved, MemorySource(drawn, source.names, threads=solved.survey.options.threads))
    if searching and solved.problem.k > 1:
        others = [_searched(solved, np.full_like(_powers(solved), power)) for power in (0.0, 1.0)]
        solved = _climbed(max([solved, *others], key=_score))
        solved = max(solved, _searched(solved, _powers(solved)), key=_score)
    if solved.survey.given_source is not source:
        solved = _refitted(_climbed(solved), source)
    survey, problem, outcome = _climbed(solved)
    return Solved(survey, problem, finish(survey, problem, outcome, survey.options.stopping(survey.n)))


def _climbed(solved: Solved) -> Solved:
    gradient, inverse = _gradient(solved), np.diag(1 / _curvatures(solved))
    for _ in range(_MOST_STEPS):
        powers = _powers(solved)
        free = (np.abs(powers) < _LIMIT) | (powers * gradient < 0)
        step = free * (inverse @ (free * gradient))
        if not gradient @ step > _TOL:
            break
        step *= min(_LONGEST_STEP / np.abs(step).max(), 1)
        if (better := _along(solved, step)) is None:
            break
        solved, before, gradient = better, gradient, _gradient(better)
        moved, change = _powers(solved) - powers, before - gradient
        if (curvature := moved @ change) > 0:
            keep = np.eye(len(moved)) - np.outer(moved, change) / curvature
            inverse = keep @ inverse @ keep.T + np.outer(moved, moved) / curvature
    return solved


def _along(solved: Solved, step: Floats) -> Solved | None:
    for share in _SHORTENINGS:
        with suppress(GaussmixError):  # a mean may fall off the new scale
            trial = _refitted(solved, powers=np.clip(_powers(solved) + share * step, -_LIMIT, _LIMIT))
            if _score(trial) > _score(solved):
                return trial
    return None


def _score(solved: Solved) -> float:
    return solved.outcome.score + solved.survey.log_jacobian


def _transform(solved: Solved) -> Transform:
    assert solved.survey.columns.transform
    return solved.survey.columns.transform


def _powers(solved: Solved) -> Floats:
    return _transform(solved).powers[_transform(solved).estimated]


def _surveyed(solved: Solved, source: Source | None, powers: Floats | None, searching: bool) -> Survey:
    transform, all_powers = _transform(solved), _transform(solved).powers.copy()
    all_powers[transform.estimated] = _powers(solved) if powers is None else powers
    options = replace(solved.survey.options, transform=transform._replace(powers=all_powers))
    return Survey(source or solved.survey.given_source, options, solved.problem.k, searching)


def _refitted(solved: Solved, source: Source | None = None, powers: Floats | None = None) -> Solved:
    survey = _surveyed(solved, source, powers, False)
    problem = survey.problem(solved.problem.family, solved.problem.k)
    start = starting_point(survey, problem, as_mixture(solved.survey, solved.outcome.components, Classes()))
    return Solved(survey, problem, run_on_all_rows(survey, problem, start, _STOPPING))


def _searched(solved: Solved, powers: Floats) -> Solved:
    survey = _surveyed(solved, None, powers, True)
    problem, options = survey.problem(solved.problem.family, solved.problem.k), survey.options
    search = new_search(problem, survey.sample, mixed_seed(options.seed, 1), options.threads, options.effort * SHARE)
    search.explore(search.plan(options.effort, SHARE))
    return Solved(survey, problem, finish(survey, problem, search.best, _STOPPING))


def _curvatures(solved: Solved) -> Floats:
    """Of free components in independent columns: 3/2 of the variance of the logs, for each row."""
    parts, transform = Composition(solved.outcome.components, solved.survey.columns), _transform(solved)
    law, columns = parts.wide_law, transform.estimated
    unit = np.abs(transform.scales + transform.powers * (law.means - transform.scales))  # of y, for each unit of log x
    log_sds = law.sds / np.maximum(unit, law.sds / 2)
    return 1.5 * solved.survey.n * (parts.mixing.weights @ log_sds**2)[columns].clip(1e-6)


def _gradient(solved: Solved) -> Floats:
    """At the mixture's optimum, the profile's gradient is the one with the mixture held."""
    composition = Composition(solved.outcome.components, solved.survey.columns)
    source, bounds = within_bounds(solved.survey.given_source, solved.survey.options.truncation)
    moving = source.map(partial(gradient_of_bounds, composition, bounds, _NUDGE)) if bounds else []
    return np.sum(source.map(partial(_batch_gradient, composition)) + moving, axis=0)


def _batch_gradient(composition: Composition, index: int, batch: Batch) -> Floats:
    transform, batch = composition.columns.transform, batch.take(np.flatnonzero(batch.frequencies))
    assert transform
    if len(batch.values) == 0:
        return np.zeros(len(transform.estimated))
    score: Callable[[Batch], Floats] = partial(composition.untransformed.score, wanted="log_density")
    moved, gradient = transform.applied(batch._replace(weights=None)), []
    scores = score(moved)
    for c in transform.estimated:
        own, column = transform.take([c]), batch._replace(values=batch.values[:, [c]])
        assert own
        nudged, kept = own._replace(powers=own.powers + _NUDGE), moved.values[:, c].copy()
        changed = nudged.applied(column)
        moved.values[:, c] = changed.values[:, 0]
        gains = score(moved._replace(intervals=changed.intervals)) - scores
        gradient.append(batch.frequencies @ (gains + nudged.log_jacobians(column) - own.log_jacobians(column)) / _NUDGE)
        moved.values[:, c] = kept
    return np.array(gradient)
