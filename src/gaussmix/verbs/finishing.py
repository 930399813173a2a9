"""From a search's best candidate to the exact optimum on all rows, and from there to a `Fit`."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..em.outcome import Outcome
from ..em.problem import Problem, Stopping
from ..em.run import COLLAPSED, CONVERGED, EMPTIED, EXACT, REGULARISED
from ..em.runner import Watcher, lend_runner
from ..em.verdict import EMPTY, HEALTHY
from ..errors import GaussmixError
from ..kernels.float32 import suits_float32
from ..kernels.records import Cells
from ..model.components import Components
from ..model.composition import Composition
from ..model.mixture import Mixture, mixture_of
from ..results import Fit, Provenance
from ..search.search import Search
from ..sources.labels import Classes, unlabelled
from .recording import recording_notes
from .rehearsal import Rehearsal
from .remarks import run_notes
from .survey import Subject, Survey


class SingularError(GaussmixError):
    """Only a user's own ridge can leave a covariance singular."""


class Solved(NamedTuple):
    survey: Survey
    problem: Problem
    outcome: Outcome


def run_on_all_rows(
    survey: Survey,
    problem: Problem,
    start: Components,
    stopping: Stopping,
    watch: Watcher | None = None,
    entropy: float | None = None,
) -> Outcome:
    """With the `entropy` of a row's posteriors at the start, the run may rehearse on cheaper rows."""
    profile, simple = survey.profile, stopping.plain and problem.cells == Cells.EXACT
    float32 = survey.float32 and simple and suits_float32(profile.n, profile.lowest, profile.highest, problem.d)
    rows = survey.source.sweeper(profile, problem.size, survey.kept)
    traces: list[Floats] = []
    while True:
        with lend_runner(problem) as runner:
            rehearsal = Rehearsal(survey, problem, runner, start, stopping)
            if entropy is not None and not traces:
                rehearsal.run(entropy, watch)
            outcome = runner.run(problem, rows, rehearsal.start, rehearsal.stopping, watch, float32)
        if outcome.status != EMPTIED:
            break
        search = Search(problem, survey.sample, 0)
        if len(traces) < 2 * problem.k and search.follow([outcome.components], max_steps=1):
            start = search.refilled(outcome.verdicts.tolist().index(EMPTY))
            stopping = stopping._replace(max_steps=stopping.max_steps - len(outcome.trace))
            traces.append(outcome.trace)
        else:
            stopping = stopping._replace(stops_if_empty=False)
    if outcome.status == COLLAPSED:
        raise SingularError("A covariance became singular. Use fewer components, a simpler family, or a prior.")
    return outcome._replace(trace=np.concatenate([*traces, outcome.trace]), restarts=len(traces))


def finish(
    survey: Survey, problem: Problem, found: Outcome, stopping: Stopping, watch: Watcher | None = None
) -> Outcome:
    """From a search's best candidate to the optimum on all rows."""
    if found.score == -math.inf:
        raise SingularError("Every start ended in a singular covariance. Use fewer components or a simpler family.")
    degenerate = found.regularised and (found.verdicts != HEALTHY).any() and not stopping.plain
    stopping = stopping._replace(first_stage=REGULARISED if degenerate else EXACT)
    return run_on_all_rows(survey, problem, found.components, stopping, watch, found.entropy / survey.sample.n)


def as_mixture(subject: Subject, components: Components, classes: Classes) -> Mixture:
    k, names = len(components.law.means), classes.names
    if names:
        names = (*names, *(unlabelled(j) for j in range(len(names), k)))[:k]
    return mixture_of(Composition(components, subject.columns, names))


def as_fit(
    subject: Subject,
    problem: Problem,
    outcome: Outcome,
    classes: Classes,
    keep_order: bool,
    notes: tuple[str, ...] = (),
) -> Fit:
    order = None if keep_order else _order(subject.columns.widen(outcome.components.law.means), problem, classes)
    if order and order != sorted(order):
        outcome = outcome._replace(components=outcome.components.take(order), verdicts=outcome.verdicts.take(order))
    options, most_entropy = subject.options, subject.n * math.log(len(outcome.components.mixing.proportions))
    return Fit(
        mixture=as_mixture(subject, outcome.components, classes),
        covariance=problem.family.code,
        n=subject.n,
        loglik=outcome.loglik + subject.log_jacobian,
        trace=outcome.trace + subject.log_jacobian,
        converged=outcome.status == CONVERGED,
        restarts=outcome.restarts,
        n_params=problem.parameter_count,
        entropy=min(max(1 - outcome.entropy / most_entropy, 0.0), 1.0) if most_entropy else 1.0,
        constraints=options.constraints,
        prior=options.prior,
        weight_kind=options.weight_kind,
        truncation=options.truncation,
        provenance=Provenance(
            map_entropy=outcome.map_entropy,
            notes=(*subject.notes, *notes, *run_notes(subject, outcome), *recording_notes(problem, outcome)),
            partly_labelled=classes.count > 0,
            resolution=problem.resolution,
            regularised=outcome.regularised,
            verdicts=outcome.verdicts,
            tails=problem.tails,
            recorded_weights=subject.recorded_weights(outcome.components) if problem.truncation else None,
            noisy=problem.errors > 0,
        ),
    )


def _order(means: Floats, problem: Problem, classes: Classes) -> list[int]:
    """By the first column's mean, among the components of each role."""
    roles, alike = problem.roles(classes.count), defaultdict(list)
    for j in sorted(range(problem.k), key=means.tolist().__getitem__)[::-1]:
        alike[roles[j]].append(j)
    return [alike[role].pop() for role in roles]
