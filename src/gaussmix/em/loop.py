"""The EM loop's logic: statistics in, next mixture out.

A run has up to four stages. Exact EM comes first. If it collapses, the run starts again with the regulariser, and
is released from it at that optimum. If it then collapses once more, the regularised optimum is restored.
"""

import math

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix, Vector, flat
from ..kernels.densities import prepare
from ..kernels.matrices import add_multiple, copy, dot, fill
from ..kernels.records import LOGLIK, Densities, Parameters, Statistics, Sweep
from ..kernels.sweep import sweep_rows
from ..model.structure.maximise import maximise, project
from ..model.structure.workspace import Model
from .acceleration import History, measure_step, plan_leap
from .regulariser import Regulariser, set_ridges, shrinkage_penalty, weigh_evidence
from .verdict import HEALTHY, is_empty, judge

RUNNING, CONVERGED, OUT_OF_STEPS, ABANDONED, EMPTIED, STALLED, COLLAPSED = range(7)
EXACT, REGULARISED, RELEASED, RESTORED = range(4)
_ADAPTIVE_STEPS = 250  # after which a ridge can only grow, so that it cannot chase the fit in a circle
_FINEST = 1e-18  # precision of an M step that iterates
_IMMATERIAL = 1e-6  # a step that promises less, and then falls, has met the rounding of the sums


class Run(Struct):
    model: Model
    regulariser: Regulariser
    history: History
    trial: Parameters  # the mixture that is being swept
    densities: Densities  # of the trial
    statistics: Statistics  # of the trial
    current: Parameters  # the last trial that was accepted
    accepted: Statistics  # of the current mixture
    precision_diagonals: Matrix  # of the current mixture
    image: Parameters  # one EM step from the current mixture
    fallback: Parameters  # where to go on from if exact EM collapses

    # See `Stopping`.
    max_steps: int
    tol: float
    textbook: bool
    calm: float
    target: float
    first_stage: int
    releases: bool
    stops_if_empty: bool

    stage: int
    status: int
    steps: int
    fallback_steps: int
    objective: float  # of the current mixture: its log-likelihood, with the log prior and less the penalties
    rounding: float  # the two penalties
    shrinkage: float
    leap: float  # the share of the planned leap that the trial took
    settled: int  # consecutive steps that met the tolerance
    trace: Vector  # the objective after each step, if there is room


@routine
def begin(run: Run) -> None:
    """Start from the mixture in `run.trial`."""
    copy(run.trial.values, run.fallback.values)
    fill(run.regulariser.verdicts, HEALTHY)
    _enter(run, run.first_stage, 0)
    _move_on(run)


@routine
def enter_stage(run: Run, stage: int) -> None:
    regularised = stage in (REGULARISED, RESTORED)
    run.stage, run.regulariser.widens, run.regulariser.shrinks = (
        stage,
        regularised,
        regularised or run.regulariser.searching,
    )
    run.model.oriented, run.model.precision = (
        stage > REGULARISED,
        1e-14 if run.textbook or stage > REGULARISED else 1e-7,
    )


@routine
def _enter(run: Run, stage: int, step: int) -> None:
    """Begin a stage at the fallback, which is the mixture after this step."""
    enter_stage(run, stage)
    run.status, run.steps, run.settled, run.objective, run.leap = RUNNING, step - 1, 0, -math.inf, 0.0
    run.history.primed, run.history.length, run.history.boost = False, 0, 1.0
    copy(run.fallback.values, run.trial.values)
    if not _make_ready(run, True):
        run.status = COLLAPSED


@routine
def _move_on(run: Run) -> None:
    """If a stage has ended, begin the one that follows it."""
    if run.regulariser.user_ridge >= 0:
        return
    if run.stage == EXACT and run.status == COLLAPSED:
        fill(run.regulariser.verdicts, HEALTHY)
        _enter(run, REGULARISED, 0)
    elif run.stage == RELEASED and run.status == COLLAPSED:
        _enter(run, RESTORED, run.fallback_steps)
    elif (
        run.stage == REGULARISED
        and run.status == CONVERGED
        and run.releases
        and (run.rounding > run.tol / 10 or not run.regulariser.searching)
    ):
        copy(run.current.values, run.fallback.values)
        run.fallback_steps = run.steps
        _enter(run, RELEASED, run.steps)


@routine
def advance(run: Run) -> None:
    """Judge the trial by its statistics, and set up the next one."""
    model = run.model
    if model.find_log_prior:
        model.find_log_prior(model, run.trial, run.densities)
    objective = _objective(run)
    if run.leap > 0 and not objective >= run.objective:
        _count_step(run)
        run.history.boost = 1.0
        if run.leap < 1:
            run.history.length = 0
        _propose(run, 0.3 if run.leap == 1 else 0.0, True)
    elif objective >= run.objective or run.textbook or run.objective == -math.inf:
        _accept(run, objective)
    else:
        _after_a_fall(run)
    _move_on(run)


@routine
def _after_a_fall(run: Run) -> None:
    """EM cannot fall, so an M step was too rough, or the numbers have lost their digits."""
    if measure_step(run.history, run.current, run.image, run.densities) < _IMMATERIAL:
        run.status = CONVERGED
    elif run.model.precision > _FINEST:
        run.model.precision = _FINEST
        maximise(run.model, run.accepted, run.current, run.image)
        _propose(run, 0.0, False)
    else:
        run.status = STALLED if run.regulariser.widens or run.regulariser.user_ridge >= 0 else COLLAPSED


@routine
def _objective(run: Run) -> float:
    """Of the trial, with the penalty's strengths as they were set at the current mixture."""
    model, precision_diagonals, rounding = run.model, run.densities.precision_diagonals, 0.0
    for j in range(len(precision_diagonals)):
        rounding += (
            run.regulariser.counts[j] * dot(model.ridges[j], precision_diagonals[j], precision_diagonals.shape[1]) / 2
        )
    shrinkage = shrinkage_penalty(run.regulariser, model, run.trial, run.densities)
    if run.leap == 0:
        run.rounding, run.shrinkage = rounding, shrinkage
    return run.statistics.totals[LOGLIK] + model.log_prior - rounding - shrinkage


@routine
def _reset_ridges(run: Run, at: Parameters, precisions: Matrix) -> None:
    """New strengths change the objective by a constant, which the trace so far takes on too."""
    set_ridges(run.regulariser, run.model, at, precisions, run.steps < _ADAPTIVE_STEPS)
    before, run.objective = run.objective, _objective(run)
    change = run.objective - before
    for step in range(min(run.steps + 1, len(run.trace)) if change and run.regulariser.user_ridge < 0 else 0):
        run.trace[step] += change


@routine
def _accept(run: Run, objective: float) -> None:
    regulariser, model, n = run.regulariser, run.model, run.history.rows
    change = run.statistics.totals[LOGLIK] - run.accepted.totals[LOGLIK] if run.steps >= 0 else math.inf
    rise, run.leap = objective - run.objective, 0.0
    copy(run.trial.values, run.current.values)
    copy(run.statistics.values, run.accepted.values)
    copy(flat(run.densities.precision_diagonals), flat(run.precision_diagonals))
    weigh_evidence(regulariser, model, run.accepted, n)
    if run.objective == -math.inf:  # a new stage
        set_ridges(regulariser, model, run.current, run.precision_diagonals, True)
        objective = _objective(run)
    run.objective = objective
    _count_step(run)
    _reset_ridges(run, run.current, run.precision_diagonals)
    exact = not regulariser.widens and regulariser.user_ridge < 0
    if run.stage == RESTORED or (run.textbook and run.settled):
        run.status = CONVERGED
    elif run.status == RUNNING and run.stops_if_empty and _has_empty_component(run):
        run.status = EMPTIED
    elif exact and run.steps > 0:
        fill(regulariser.verdicts, HEALTHY)
        if judge(regulariser, model, run.current, run.precision_diagonals, run.accepted, run.textbook):
            run.status = COLLAPSED
    if not math.isfinite(run.objective):
        run.status = COLLAPSED
    if run.status != RUNNING:
        return
    _maximise(run)
    if run.textbook:
        run.settled = abs(change) < run.tol  # the M step that goes with this E step is still taken
    _propose(run, 0.0 if run.textbook else _look_ahead(run, rise), False)


@routine
def _maximise(run: Run) -> None:
    """If a component narrows to one value at a stroke, the step is taken again with the ridge that this calls for."""
    model, image, precisions = run.model, run.image, run.history.scratch.means
    maximise(model, run.accepted, run.current, image)
    k, d = precisions.shape
    sudden = False
    for j in range(k if run.regulariser.widens else 0):
        for c in range(d):
            precision = 1 / image.covariances[j, c if image.covariances.shape[1] > 1 else 0, c]
            precisions[j, c] = max(precision, run.precision_diagonals[j, c])
            sudden |= precision > 4 * run.precision_diagonals[j, c]
    if sudden:
        _reset_ridges(run, image, precisions)
        maximise(model, run.accepted, run.current, image)


@routine
def _has_empty_component(run: Run) -> bool:
    found = False
    for j in range(len(run.current.means)):
        found |= is_empty(run.model, run.accepted, j)
    return found


@routine
def _count_step(run: Run) -> None:
    run.steps += 1
    if run.steps < len(run.trace):
        run.trace[run.steps] = run.accepted.totals[LOGLIK] if run.regulariser.user_ridge >= 0 else run.objective
    if run.steps >= run.max_steps:
        run.status = OUT_OF_STEPS


@routine
def _look_ahead(run: Run, rise: float) -> float:
    """Stop if too little gain is left. Returns the share of a leap to take."""
    history, calm_gain = run.history, run.calm * run.history.rows
    # While plain steps gain very much or nothing, the last gain says enough, and saves some matrix products.
    still = rise < 1e-4 * run.tol and run.rounding + run.shrinkage == 0
    plain = not history.primed and (still or rise > 10 * calm_gain)
    gain = rise if plain else measure_step(history, run.current, run.image, run.densities)
    run.model.precision = max(min(0.01 * gain / history.rows, 1e-5), _FINEST)
    leaping = not plain and (history.primed or gain < calm_gain)
    # The quadratic model knows only the directions that it has tried, hence the second term and the repeat.
    to_come = max(plan_leap(history, run.current, run.densities) if leaping else 0.0, 10 * gain)
    run.settled = run.settled + 1 if to_come < run.tol else 0
    if run.settled > 1 or gain < 1e-4 * run.tol or (rise == 0 and gain < _IMMATERIAL):
        run.status = CONVERGED
    elif run.steps > 3 and run.objective + run.rounding + 3 * to_come < run.target:
        run.status = ABANDONED
    return 1.0 if leaping and (history.length > 0 or history.boost > 1) else 0.0


@routine
def _propose(run: Run, leap: float, disturbed: bool) -> None:
    """The next trial: EM's step, and a share of the planned leap. `disturbed`: not straight from `maximise`."""
    if run.status != RUNNING:
        return
    copy(run.image.values, run.trial.values)
    if leap > 0:
        add_multiple(run.trial.values, leap, run.history.extra.values, len(run.trial.values))
        if _make_ready(run, True):
            run.leap = leap
            return
        copy(run.image.values, run.trial.values)
    run.leap = 0.0
    if not _make_ready(run, disturbed or leap > 0):
        run.status = STALLED if run.regulariser.widens and run.regulariser.user_ridge < 0 else COLLAPSED


@routine
def _make_ready(run: Run, disturbed: bool) -> bool:
    """Make the trial ready for a sweep. False unless it is a valid mixture."""
    for j in range(len(run.trial.weights)):
        if not run.trial.weights[j] >= 0:
            return False
    if disturbed:
        project(run.model, run.trial)
    return prepare(run.trial, run.densities)


@routine
def drive(run: Run, sweep: Sweep, sweeps: int) -> int:
    """The loop for rows in memory, for at most this many sweeps. Returns how many it took."""
    for taken in range(sweeps):
        if run.status != RUNNING:
            return taken
        sweep_rows(sweep, 0, sweep.rows.count)
        advance(run)
    return sweeps
