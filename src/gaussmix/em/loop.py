"""The EM loop's logic: statistics in, next mixture out."""

import math

from ..compiled.routines import routine
from ..compiled.structs import Struct
from ..compiled.views import Matrix, Vector, flat
from ..families.maximise import maximise, project
from ..families.workspace import Model
from ..kernels.densities import prepare
from ..kernels.matrices import add_multiple, copy
from ..kernels.records import LOGLIK, Densities, Parameters, Statistics, Sweep
from ..kernels.sweep import sweep_rows
from .acceleration import History, measure_step, plan_leap
from .restarts import restart_empty

RUNNING, CONVERGED, OUT_OF_STEPS, ABANDONED, SINGULAR = range(5)


class Run(Struct):
    model: Model
    history: History
    trial: Parameters  # the mixture that is being swept
    densities: Densities  # of the trial
    statistics: Statistics  # of the trial
    current: Parameters  # the last trial that was accepted
    accepted: Statistics  # of the current mixture
    sharpness: Matrix  # of the current mixture
    image: Parameters  # one EM step from the current mixture

    max_steps: int
    textbook: bool  # plain steps, until the last change is below `tol`
    tol: float  # otherwise, a bound on the gain still to come
    calm_gain: float  # leaps start once a step gains less than this
    target: float  # give up when this is out of reach

    status: int
    steps: int
    restarts: int
    objective: float  # of the current mixture: its log-likelihood, with the log prior
    leap: float  # the share of the planned leap that the trial took
    settled: int  # consecutive steps that met the tolerance
    trace: Vector  # emptied by the caller
    traced: int


@routine
def begin(run: Run) -> None:
    """Start from the mixture in `run.trial`."""
    run.status, run.steps, run.restarts, run.settled, run.traced = RUNNING, -1, 0, 0, 0
    run.objective, run.leap = -math.inf, 0.0
    run.history.primed, run.history.length, run.history.boost = False, 0, 1.0
    run.model.oriented, run.model.precision = False, 1e-14 if run.textbook else 1e-7
    if not _settle(run, True):
        run.status = SINGULAR


@routine
def advance(run: Run) -> None:
    """Judge the trial by its statistics, and set up the next one."""
    model = run.model
    if model.find_log_prior:
        model.find_log_prior(model, run.trial, run.densities)
    objective = run.statistics.totals[LOGLIK] + model.log_prior
    rose = objective >= run.objective + (_ridge_cost(run) if model.ridge > 0 else 0.0)
    if run.leap > 0 and not rose:
        _count_step(run)
        run.history.boost = 1.0
        if run.leap < 1:
            run.history.length = 0
        _propose(run, 0.3 if run.leap == 1 else 0.0, True)
    elif run.textbook and model.curved and model.guarded and objective < run.objective - 1e-6 * abs(run.objective):
        _count_step(run)  # a curved family's step is not exact on a singular component, so stay
    elif rose or run.textbook or model.ridge > 0:
        _accept(run, objective)
    else:  # EM falls only by rounding, or on the floor
        run.status = CONVERGED if math.isfinite(objective + run.objective) else SINGULAR


@routine
def _ridge_cost(run: Run) -> float:
    """A ridge makes EM climb the likelihood less a cost of sharpness. This is the trial's, over the current one's."""
    cost = 0.0
    k, d = run.sharpness.shape
    for j in range(k):
        for c in range(d):
            cost += run.accepted.counts[j] * (run.densities.sharpness[j, c] - run.sharpness[j, c])
    return run.model.ridge * cost / 2


@routine
def _accept(run: Run, objective: float) -> None:
    if run.textbook and run.settled == 0 and abs(objective - run.objective) < run.tol and run.steps + 1 < run.max_steps:
        run.settled, run.max_steps = 1, run.steps + 2  # the M step that goes with this E step is still taken
    rise, run.objective = objective - run.objective, objective
    copy(run.trial.values, run.current.values)
    copy(run.statistics.values, run.accepted.values)
    copy(flat(run.densities.sharpness), flat(run.sharpness))
    _count_step(run)
    if run.status != RUNNING:
        return
    maximise(run.model, run.statistics, run.current, run.image)
    may_restart = run.model.guarded and run.restarts < 2 * len(run.image.means)
    if may_restart and restart_empty(run.model, run.statistics.counts, run.image):
        run.restarts += 1
        run.settled, run.history.primed, run.history.length = 0, False, 0
        _propose(run, 0.0, True)
        run.objective = -math.inf
    else:
        _propose(run, 0.0 if run.textbook else _look_ahead(run, rise), False)


@routine
def _count_step(run: Run) -> None:
    run.trace[run.traced] = run.objective
    run.traced += 1
    run.steps += 1
    if run.steps >= run.max_steps:
        run.status = CONVERGED if run.textbook and run.settled else OUT_OF_STEPS


@routine
def _look_ahead(run: Run, rise: float) -> float:
    """Stop if too little gain is left. Returns the share of a leap to take."""
    history = run.history
    # While plain steps gain very much or nothing, the last gain says enough, and saves some matrix products.
    plain = not history.primed and run.model.ridge == 0 and not 1e-4 * run.tol <= rise <= 10 * run.calm_gain
    gain = rise if plain else measure_step(history, run.current, run.image, run.densities)
    run.model.precision = max(min(0.01 * gain / history.rows, 1e-5), 1e-18)
    leaping = not plain and (history.primed or gain < run.calm_gain)
    # The quadratic model knows only the directions that it has tried, hence the second term and the repeat.
    to_come = max(plan_leap(history, run.current, run.densities) if leaping else 0.0, 10 * gain)
    run.settled = run.settled + 1 if to_come < run.tol else 0
    if run.settled > 1 or gain < 1e-4 * run.tol:
        run.status = CONVERGED
    elif run.steps > 2 and run.objective + 3 * to_come < run.target:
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
        if _settle(run, True):
            run.leap = leap
            return
        copy(run.image.values, run.trial.values)
    run.leap = 0.0
    if not _settle(run, disturbed or leap > 0):
        run.status = SINGULAR


@routine
def _settle(run: Run, disturbed: bool) -> bool:
    """Make the trial ready for a sweep. False unless it is a valid mixture."""
    for j in range(len(run.trial.weights)):
        if not run.trial.weights[j] >= 0:
            return False
    if disturbed:
        project(run.model, run.trial)
    return prepare(run.trial, run.densities)


@routine
def drive(run: Run, sweep: Sweep, sweeps: int) -> None:
    """The loop for rows in memory, for at most this many sweeps."""
    for _ in range(sweeps):
        if run.status == RUNNING:
            sweep_rows(sweep, 0, sweep.rows.count)
            advance(run)
