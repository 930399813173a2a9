"""Python's side of the loop: it owns the compiled code's memory, and comes back for Ctrl-C and progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from ..distribution.components import Components
from ..distribution.scoring import set_noise
from ..families.maximise import find_log_prior
from ..families.table import BY_CODE
from ..families.ties import tie_covariances, tie_means
from ..families.workspace import Model, Ties
from ..kernels.pruning import prune
from ..kernels.records import (
    NO_ROWS,
    Form,
    Parameters,
    Rows,
    Size,
    new_densities,
    new_parameters,
    new_statistics,
)
from ..kernels.shelf import Shelf, shelf_for
from ..kernels.single import narrowed
from ..kernels.sweep import new_sweep
from ..sources.source import Sweeper
from ..threads import stop_if_cancelled
from .acceleration import new_history
from .guard import Guard, judge
from .loop import RUNNING, SINGULAR, Run, advance, begin, drive
from .problem import Outcome, Problem, Stopping
from .seeding import Geometry, Seeding, seed_trial, warm_up
from .stacked import Jobs, run_jobs
from .starts import Seed

Watcher = Callable[[int, float, Components], None]  # steps so far, the objective, the current mixture
_BURST_COST = 2e9  # operations between returns to Python: about a twentieth of a second
BURST_STEPS = 512
_LEAST_PRUNED = 12  # components
_NO_TIES = Ties()


class Runner:
    """Runs EM for one size and family, on one thread at a time."""

    def __init__(self, size: Size, code: str) -> None:
        family, (k, d) = BY_CODE[code], size[:2]
        stored = size.covariance_shape[1:]
        oriented = family.curved and size.form != Form.DIAGONAL
        model = Model(
            update=family.update,
            rule=family.rule,
            curved=family.curved,
            tied=size.form == Form.TIED,
            floors=np.zeros((k, d)),
            floored=np.zeros(k, np.int64),
            prior_mean=np.zeros(d),
            weight_ties=_NO_TIES,
            shares=np.zeros(k),
            counts=np.zeros(k + size.noise),
            axes=np.zeros((k * oriented, *stored)),
            spectra=np.zeros((k, d)),
            rotated=np.zeros((k * oriented, *stored)),
            volumes=np.zeros(k),
            vectors=np.zeros((2, d)),
            squares=np.zeros((2, *stored)),
        )
        self._size, self._sweep = size, new_sweep(size)
        self._seeding, self._guard = Seeding(), Guard()
        self._problem: Problem | None = None
        self._run = run = Run(
            model=model,
            history=new_history(size),
            trial=new_parameters(size),
            densities=new_densities(size),
            statistics=self._sweep.statistics,
            current=new_parameters(size),
            accepted=new_statistics(size),
            image=new_parameters(size),
            sharpness=np.zeros((k, d)),
            trace=np.zeros(BURST_STEPS),
        )
        run.trial.axes, run.trial.spectra = model.axes, model.spectra
        self._sweep.densities = run.densities

    def run(
        self,
        problem: Problem,
        rows: Rows | Sweeper,
        start: Components | Seed,
        stopping: Stopping,
        watch: Watcher | None = None,
        single: bool = False,
    ) -> Outcome:
        """EM from a start. `single` allows single-precision arithmetic where it is safe."""
        run, sweep = self._run, self._sweep
        self._set_up(problem, stopping)
        sweep.rows = rows if isinstance(rows, Rows) else NO_ROWS
        sweep.prune = prune if sweep.rows.nearby and problem.k >= _LEAST_PRUNED else None
        try:
            self._start(start, stopping.borrowed_rows)
            trace: list[float] = []
            while run.status == RUNNING:
                self._burst(rows, single)
                trace += run.trace[: run.traced].tolist()
                run.traced = 0
                if run.status == RUNNING:
                    stop_if_cancelled()
                if watch and run.status == RUNNING:
                    watch(run.steps, run.objective, _components(run.current))
        finally:
            sweep.rows = NO_ROWS
        guard, accepted, (k, d) = self._guard, run.accepted, self._size[:2]
        judged = stopping.judged and run.status != SINGULAR
        if judged:
            judge(run, guard)
        blur = accepted.blur[:k, :d] / (accepted.counts[:k, None] + 1e-100)
        loglik, entropy, doubt = accepted.totals.tolist()
        return Outcome(
            _components(run.current),
            run.status,
            run.objective,
            loglik,
            entropy,
            doubt,
            trace,
            run.restarts,
            run.model.floored.copy(),
            blur,
            guard.score if judged else -np.inf,
            guard.thin_penalty if judged else 0.0,
            judged and guard.collapsed,
        )

    def run_jobs(self, problem: Problem, rows: Rows, jobs: Jobs, stopping: Stopping) -> None:
        self._set_up(problem, stopping)
        length = jobs.weights.shape[1]
        geometry = Geometry(anchors=np.full((problem.k, problem.d), np.nan), reach=np.full(length, np.inf))
        self._sweep.rows = rows
        run_jobs(self._run, self._sweep, Seeding(geometry=geometry, distances=np.empty((2, length))), self._guard, jobs)
        self._problem, self._sweep.rows = None, NO_ROWS  # the jobs have changed the floors and the row count

    def _set_up(self, problem: Problem, stopping: Stopping) -> None:
        run = self._run
        if problem is not self._problem:
            self._pose(problem)
        run.max_steps, run.tol, run.textbook = stopping.max_steps, stopping.tol, stopping.textbook
        run.calm_gain, run.target = stopping.calm * problem.n, stopping.target
        self._guard.healthy_only = stopping.healthy_only
        self._sweep.cutoff, self._sweep.prune = stopping.cutoff, None

    def _start(self, start: Components | Seed, borrowed_rows: float) -> None:
        run, seeding = self._run, self._seeding
        if isinstance(start, Seed):
            seeding.geometry, seeding.draws, seeding.uniform, seeding.lloyd_steps = start
            if seeding.distances.shape[1] != len(start.geometry.weights):
                seeding.distances = np.empty((2, len(start.geometry.weights)))
            seed_trial(run, self._sweep, seeding)
            seeding.geometry = _NO_GEOMETRY
        else:
            run.trial.weights[:], run.trial.means[:], run.trial.covariances[:] = start.stored_as(self._size.form)
        if borrowed_rows:
            warm_up(run, self._sweep, borrowed_rows)
        begin(run)

    def _burst(self, rows: Rows | Sweeper, single: bool) -> None:
        run = self._run
        if isinstance(rows, Rows):
            drive(run, self._sweep, min(int(_BURST_COST / (rows.count * self._size.row_cost)) + 1, BURST_STEPS))
            return
        last = run.steps + 1 == run.max_steps  # gives the reported log-likelihood
        densities = (
            narrowed(run.densities, _components(run.trial).variances, self._size) if single and not last else None
        )
        run.statistics.values[:] = rows(run.densities if densities is None else densities)
        advance(run)

    def _pose(self, problem: Problem) -> None:
        self._problem, run = problem, self._run
        model, prior, bindings = run.model, problem.prior, problem.bindings
        run.history.rows, guard = problem.n, self._guard
        guard.span, guard.parameters, guard.copies = problem.span, problem.parameter_count, problem.copies
        guard.least_rows, guard.sound_rows = problem.least_rows, problem.sound_rows
        model.floors[:], model.guarded, model.ridge = (
            problem.floors,
            problem.ridge is None,
            problem.ridge or 0.0,
        )
        if not model.guarded:
            model.floors[:], model.floored[:] = 0, -1
        if problem.family.letters[1] == "I" and problem.d > 1:  # a sphere has one floor
            model.floors[:] = model.floors.min(axis=1, keepdims=True)
        if "V" not in problem.family.code:
            model.floors[:] = model.floors.min(axis=0)
        set_noise(run.densities, problem.noise)
        run.densities.slopes = problem.slopes
        if prior:
            model.prior_mean[:], model.prior_mean_count, model.prior_scatter, model.prior_count = prior
            model.find_log_prior = find_log_prior
        elif model.find_log_prior:
            model.prior_mean_count = model.prior_count = model.log_prior = 0
            model.prior_scatter, model.find_log_prior = np.zeros((0, 0)), None
        model.weight_ties, model.constrain_means, model.constrain_covariances = _NO_TIES, None, None
        if bindings:
            model.weight_ties, model.mean_ties, model.covariance_ties = (Ties(**b._asdict()) for b in bindings)
            model.constrain_means = tie_means if bindings.means.active else None
            model.constrain_covariances = tie_covariances if bindings.covariances.active else None


_NO_GEOMETRY = Geometry()


def lend_runner(problem: Problem, shelf: Shelf | None = None) -> AbstractContextManager[Runner]:
    size = problem.size
    return (shelf or shelf_for(size)).lend(Runner, size, problem.family.code)


def _components(parameters: Parameters) -> Components:
    return Components(parameters.weights.copy(), parameters.means.copy(), parameters.covariances.copy())
