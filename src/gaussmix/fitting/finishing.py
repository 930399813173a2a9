"""From a search's best candidate to the exact optimum on all rows, and from there to a `Fit`."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..checks import Floats, plural
from ..distribution.components import Components
from ..distribution.mixture import Mixture
from ..em.loop import CONVERGED, SINGULAR
from ..em.problem import Outcome, Problem, Stopping
from ..em.rounding import floors_for_polish
from ..em.runner import Watcher, lend_runner
from ..errors import GaussmixError
from ..kernels.records import Cells
from ..kernels.single import LEAST_COLUMNS
from ..notes import Note, Option
from ..results import Fit
from ..sources.labels import Classes, unlabelled
from .survey import Subject, Survey

_LONE = 1.5  # rows; even under a shared covariance, one row is not a group


def run_on_all_rows(
    survey: Survey, problem: Problem, start: Components, stopping: Stopping, watch: Watcher | None = None
) -> Outcome:
    profile = survey.profile
    single = (
        survey.single
        and stopping.textbook
        and problem.d >= LEAST_COLUMNS
        and problem.cells == Cells.EXACT
        and profile.n < 1e15
        and max(-profile.lowest.min(), profile.highest.max()) < 1e9
    )
    rows = survey.source.sweeper(profile, problem.size, survey.columns)
    with lend_runner(problem) as runner:
        outcome = runner.run(problem, rows, start, stopping, watch, single)
    if outcome.status == SINGULAR:
        raise GaussmixError("A covariance became singular. Use fewer components, a simpler family, or a prior.")
    return outcome


def hand_over(survey: Survey, problem: Problem, outcome: Outcome | None) -> tuple[Problem, Components]:
    """The problem and the start with which to finish a search."""
    if outcome is None:
        raise GaussmixError("Every start ended in a singular covariance. Use fewer components or a simpler family.")
    components, rounding = outcome.components, survey.sample.rounding
    if rounding.blur is not None:
        problem = problem._replace(floors=floors_for_polish(components, outcome.blur, rounding))
    if not survey.whole and problem.span:  # a component that is thin in the sample has more rows to find
        shares, covariances = components.weights[: problem.k], components.covariances
        thin = (shares * survey.sample.n < problem.sound_rows)[:, None, None]
        components = components._replace(covariances=covariances + thin * np.tensordot(shares, covariances, 1) / 2)
    return problem, components


def as_mixture(subject: Subject, problem: Problem, components: Components, classes: Classes) -> Mixture:
    k, noise, names = problem.k, problem.noise, classes.names
    if noise:
        noise = replace(noise, weight=min(components.weights[k], 1 - 1e-16))
    if names:
        names = (*names, *(unlabelled(j) for j in range(len(names), k)))[:k]
    return Mixture._of(
        components._replace(weights=components.weights[:k]),
        noise,
        subject.set_aside,
        subject.names,
        names,
    )


def as_fit(
    subject: Subject,
    problem: Problem,
    outcome: Outcome,
    classes: Classes,
    keep_order: bool,
    notes: tuple[str, ...] = (),
) -> Fit:
    if not keep_order:
        order = _order(subject, problem, outcome.components.means, classes.count)
        outcome = outcome._replace(components=outcome.components.take(order), floored=outcome.floored[order])
        if problem.floors.ndim > 1:
            problem = problem._replace(floors=problem.floors[order])
    options, classes_count = subject.options, len(outcome.components.weights)
    return Fit(
        mixture=as_mixture(subject, problem, outcome.components, classes),
        covariance=problem.family.code,
        n=subject.n,
        loglik=outcome.loglik,
        trace=np.array(outcome.trace),
        converged=outcome.status == CONVERGED,
        restarts=outcome.restarts,
        n_params=problem.parameter_count,
        entropy=min(max(1 - outcome.entropy / (subject.n * math.log(classes_count)), 0.0), 1.0)
        if classes_count > 1
        else 1.0,
        constraints=options.constraints,
        prior=options.prior,
        weight_kind=options.weight_kind,
        _doubt=outcome.doubt,
        _notes=(
            *subject.notes,
            *notes,
            *_run_notes(subject, outcome),
            *degeneracy_notes(subject, problem, outcome),
        ),
        _partly_labelled=classes.count > 0,
        _floors=problem.floors,
        _floored=outcome.floored,
    )


def _order(subject: Subject, problem: Problem, means: Floats, labelled: int) -> list[int]:
    """By the first column's mean, among components that neither labels nor constraints tell apart."""
    keys = (subject.set_aside.widen(means) if subject.set_aside else means).tolist()
    places = defaultdict(list)
    for j in range(labelled, problem.k):
        places[problem.bindings and problem.bindings.role(j)].append(j)
    order = list(range(problem.k))
    for alike in places.values():
        for place, j in zip(alike, sorted(alike, key=keys.__getitem__), strict=True):
            order[place] = j
    return order


def _run_notes(subject: Subject, outcome: Outcome) -> list[str]:
    notes: list[str] = []
    if outcome.restarts:
        notes.append(f"An empty component was restarted ({plural(outcome.restarts, 'time')}), as half of the largest.")
    if outcome.status != CONVERGED and subject.options.steps is None:
        notes.append(
            Note(
                f"The fit had not converged after {plural(len(outcome.trace) - 1, 'step')}. Raise ",
                Option("max_iter"),
                ".",
            )
        )
    return notes


def degeneracy_notes(subject: Subject, problem: Problem, outcome: Outcome) -> list[str]:
    notes, thin = [], []
    _, means, _ = components = outcome.components
    for j, (weight, column) in enumerate(zip(components.weights.tolist(), outcome.floored.tolist(), strict=False)):
        rows = weight * subject.n
        if rows < max(problem.least_rows + (problem.d == 1), _LONE):
            thin.append(f"{j} ({plural(round(rows, 1), 'row')})")
        elif column >= 0:
            values = subject.values[:, column]
            nearest = values[np.nanargmin(np.abs(values - means[j, column]))]
            spread = components.variances[j, column]
            floor = np.broadcast_to(problem.floors, means.shape)[j, column]
            if spread > 4 * floor:
                what = f"is flat: in it, {subject.name(column)} is determined by the other columns"
            elif (
                np.abs(values[values != nearest] - means[j, column]) > 2 * spread**0.5
            ).all() or spread < 1e-20 * nearest**2:
                what = f"is a point mass at {nearest:.6g} in {subject.name(column)}"
            else:
                what = f"would collapse on to the value {nearest:.6g} in {subject.name(column)}"
            notes.append(f"Component {j} {what}, so its variance is held at a floor set by the data's resolution.")
    if thin:
        notes.append(
            Note(
                f"Too few rows support component{'s' * (len(thin) > 1)} {', '.join(thin)} to estimate it reliably. "
                "Consider fewer components, a simpler family, ",
                Option("noise", True),
                " or a prior.",
            )
        )
    return notes
