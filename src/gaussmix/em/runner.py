"""Python's side of the loop: it owns the compiled code's memory, and comes back to report progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from ..kernels.float32 import in_float32
from ..kernels.pruning import prune
from ..kernels.records import NO_ROWS, Rows, Size, new_densities, new_parameters, new_statistics
from ..kernels.scratch import ScratchPool, pool_for
from ..kernels.sweep import new_sweep
from ..model.components import Components
from ..model.law.tails import update_tails
from ..model.law.update import log_prior
from ..model.mixing.noise import set_noise
from ..model.structure.loadings import update_loadings
from ..model.structure.table import BY_CODE
from ..model.ties import tie_covariances, tie_means
from ..model.workspace import Model, Ties
from ..sources.source import Sweeper
from .accelerated import accelerated
from .outcome import Outcome, OutcomeRow, keep, new_records
from .plain import plain
from .problem import Problem, Stopping
from .quasi_newton import new_history
from .recording import set_recording
from .regulariser import Regulariser
from .resolution import FINEST, SD
from .run import RIDGED, RUNNING, Run
from .stages import begin
from .step import advance, iterate

Watcher = Callable[[int, float, Components], None]  # steps so far, the objective, the current mixture
_BURST_COST = 2e9  # operations between returns to Python: about a twentieth of a second
_BURST_STEPS = 512
_LEAST_PRUNED = 12  # components
_NO_TIES = (Ties(),) * 3
_NO_PRIOR = (0, 0, np.zeros((0, 0)), 0)


class Runner:
    """Runs EM for one size and family, on one thread at a time."""

    def __init__(self, size: Size, code: str) -> None:
        family, (k, d) = BY_CODE[code], size[:2]
        stored = size.covariance_shape[1:]
        model = Model(
            update=family.update,
            rule=family.rule,
            pseudo_rows=np.zeros(k),
            pseudo_covariance=np.zeros(stored),
            ridges=np.zeros((k, d)),
            prior_mean=np.zeros(d),
            shares=np.zeros(k),
            counts=np.zeros(k + size.noise),
            axes=np.zeros((k * family.has_axes, *stored)),
            spectra=np.zeros((k, d)),
            rotated=np.zeros((k * family.has_axes, *stored)),
            volumes=np.zeros(k),
            vectors=np.zeros((2, d)),
            squares=np.zeros((2, *stored)),
            update_loadings=update_loadings if size.rank else None,
            update_tails=update_tails if size.heavy else None,
            basis=np.zeros((size.rank, d)),
            factor_squares=np.zeros((3, size.rank, size.rank)),
        )
        self._size, self._storage, self.sweep = size, family.storage, new_sweep(size)
        self._problem: Problem | None = None
        self.record = OutcomeRow(values=new_records(size))
        self.state = run = Run(
            model=model,
            regulariser=Regulariser(counts=np.zeros(k), verdicts=np.zeros(k)),
            history=new_history(size),
            trial=new_parameters(size),
            densities=new_densities(size),
            statistics=self.sweep.statistics,
            current=new_parameters(size),
            accepted=new_statistics(size),
            image=new_parameters(size),
            fallback=new_parameters(size),
            precision_diagonals=np.zeros((k, d)),
        )
        run.trial.axes, run.trial.spectra = model.axes, model.spectra
        self.sweep.densities, model.gradient = run.densities, run.history.gradient

    def run(
        self,
        problem: Problem,
        rows: Rows | Sweeper,
        start: Components,
        stopping: Stopping,
        watch: Watcher | None = None,
        float32: bool = False,
    ) -> Outcome:
        """EM from a start. `float32` allows single-precision arithmetic where it is safe."""
        run = self.begin(problem, rows if isinstance(rows, Rows) else NO_ROWS, start, stopping)
        while run.status == RUNNING:
            if len(run.trace) <= run.steps + _BURST_STEPS:
                run.trace = np.resize(run.trace, 2 * len(run.trace))
            self._burst(rows, float32)
            if watch and run.status == RUNNING and run.steps >= 0:
                watch(run.steps, run.objective, problem.components(run.current.values.copy()))
        return self.outcome(problem)

    def begin(self, problem: Problem, rows: Rows, start: Components, stopping: Stopping) -> Run:
        self.set_up(problem, rows, stopping)
        self.place(problem, start)
        self.state.trace = np.empty(2 * _BURST_STEPS)
        begin(self.state)
        return self.state

    def outcome(self, problem: Problem) -> Outcome:
        self.sweep.rows = NO_ROWS
        keep(self.state, self.record)
        return Outcome.of(self.record.values, problem, self.state.trace)

    def place(self, problem: Problem, start: Components) -> None:
        self.state.trial.values[:] = problem.values(start)

    def set_up(self, problem: Problem, rows: Rows, stopping: Stopping) -> None:
        run, sweep = self.state, self.sweep
        if problem is not self._problem:
            self._pose(problem)
        # A stack of data sets leaves the run pointing at its own resolutions and traces.
        run.history.rows, run.regulariser.resolution, run.trace = problem.n, self._resolution, np.empty(0)
        run.max_steps, run.tol, run.target = stopping.max_steps, stopping.tol, stopping.target
        run.driver, run.first_update_tol = (plain, 1e-14) if stopping.plain else (accelerated, 1e-7)
        run.accelerate_below, run.stops_if_empty = stopping.accelerate_below, stopping.stops_if_empty
        run.rehearsing, run.resumes = stopping.rehearsing, stopping.resumes
        run.first_stage, run.releases = stopping.first_stage if problem.ridge is None else RIDGED, stopping.releases
        run.regulariser.searching, run.regulariser.distrusts_gaps = stopping.searching, not stopping.plain
        sweep.rows, sweep.cutoff, run.model.textbook = rows, stopping.cutoff, stopping.plain
        sweep.prune = prune if rows.nearby and problem.k >= _LEAST_PRUNED and self._size.ordinary else None

    def _burst(self, rows: Rows | Sweeper, float32: bool) -> None:
        run = self.state
        if isinstance(rows, Rows):
            iterate(run, self.sweep, min(int(_BURST_COST / (rows.count * self._size.row_cost)) + 1, _BURST_STEPS))
            return
        last = run.steps + 1 == run.max_steps  # gives the reported log-likelihood
        densities = None
        if float32 and not last and self._size.ordinary:
            densities = in_float32(run.densities, self._storage(run.trial.covariances).variances, self._size)
        run.statistics.values[:] = rows(run.densities if densities is None else densities)
        advance(run)

    def _pose(self, problem: Problem) -> None:
        self._problem, self._resolution, run = problem, problem.resolution, self.state
        model, regulariser, prior, bindings = run.model, run.regulariser, problem.prior, problem.bindings
        regulariser.span, regulariser.pooled_span = problem.span, problem.pooled_span
        regulariser.least_rows, regulariser.parameters = problem.least_rows, max(problem.parameter_count, 1)
        regulariser.design_effect, regulariser.ridge = problem.design_effect, problem.ridge or 0.0
        regulariser.stands_for = problem.stands_for
        if problem.family.spherical and problem.d > 1:  # a sphere is resolved by its finest column
            self._resolution = np.full((problem.d, SD + 1), problem.resolution[:, FINEST].min())
        if problem.tails:
            model.equal_tails, (model.least_tail, model.most_tail) = (
                problem.tails.equal,
                problem.tails.bounds(problem.least_df),
            )
        if problem.errors or problem.truncation:
            set_recording(run, problem)
        set_noise(run.densities, problem.noise)
        run.densities.slopes = problem.slopes
        model.prior_mean[:], model.prior_mean_count, model.prior_scatter, model.prior_count = prior or _NO_PRIOR
        model.log_prior = log_prior if prior else None
        ties = [Ties(**binding._asdict()) for binding in bindings] if bindings else _NO_TIES
        model.weight_ties, model.mean_ties, model.covariance_ties = ties
        model.constrain_means = tie_means if bindings and bindings.means.active else None
        model.constrain_covariances = tie_covariances if bindings and bindings.covariances.active else None


def lend_runner(problem: Problem, pool: ScratchPool | None = None) -> AbstractContextManager[Runner]:
    size = problem.size
    return (pool or pool_for(size)).lend(Runner, size, problem.family.code)
