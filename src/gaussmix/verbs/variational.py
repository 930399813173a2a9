"""A variational fit: survey the data, settle the prior, prune on ever more rows, and finish on all of them."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats
from ..em.variational import Ascent, Variational
from ..kernels.records import Cells
from ..kernels.scratch import pool_for
from ..model.components import Components
from ..model.mixture import Mixture
from ..model.prior import PseudoRows
from ..model.structure.storage import Covariances, Diagonal
from ..model.structure.table import Family, find_family
from ..model.variational import VariationalPrior
from ..search.pruning import Pruning
from ..search.sample import AMPLE, Sample
from ..search.search import mixed_seed
from ..sources.memory import MemorySource
from .finishing import SingularError
from .limits import check_size
from .options import Options
from .progress import Progress, reporting
from .survey import Survey

_FIRST_ROWS = 150  # for each component
_GROWTH = 10  # from one sample to the next, at most
_CHEAP_ROWS = 20_000  # up to which the search is thorough; its fresh starts may have as many between them
_MOST_RIVALS = 3
_RIDGE_TRACE, _VARIANCE_TRACE = 1e-9, 1e-13  # shares of the ridge and of a variance that still outweigh rounding
_SINGULAR = "A covariance became singular. Give the prior a covariance of full rank."


class Hyperparameters(NamedTuple):
    """A prior as the user gives it, on all the columns. The data supply what is None."""

    process: bool
    concentration: float
    mean_count: float
    mean: Floats | None
    dof: float | None
    scale: Floats | None  # in the storage of the family


class VariationalFitter:
    def __init__(
        self, data: Any, k: int, covariance: str, given: Hyperparameters, options: Options, earlier: Mixture | None
    ) -> None:
        """Redundant columns are set aside, unless a ridge or the prior's scale gives them a width."""
        source = options.open(data)[0]
        family = find_family(covariance, source.width)
        check_size(family, k, source.width)
        if given.scale is not None:
            options = replace(options, ridge=options.ridge or 0.0)
        earlier = earlier if earlier and earlier.composition.columns.set_aside else None
        self.survey = survey = Survey(source, options, 1, False, earlier)
        problem = survey.problem(family, 1)._replace(k=k)  # spare components are welcome
        self.prior = VariationalPrior(
            self._normal_wishart(given, problem.family), given.concentration, given.process, not family.separate
        )
        self.problem = problem._replace(ridge=options.ridge or 0.0, prior=self.prior.normal)
        rows = survey.source.sweeper(survey.profile, problem.size, survey.kept)
        self._whole = Variational(self.problem, self.prior, rows, pool_for(problem.size))

    def drawn_start(self, seed: int) -> Components:
        if (start := self._pruning(self._sizes()[0], seed).drawn_start()) is None:
            raise SingularError(_SINGULAR)
        return start

    def search(self, seed: int) -> Components:
        """A few rows show the clear groups. More of them can show smaller ones, and finer shapes."""
        sizes, best = self._sizes(), self.drawn_start(seed)
        with reporting(self.survey.options.progress) as report:
            for done, count in enumerate(sizes):
                report(Progress("Searching", done, len(sizes)))
                rivals = min(_CHEAP_ROWS // count, _MOST_RIVALS)
                best = self._pruning(count, seed).improved(best, done == 0 or count <= _CHEAP_ROWS, rivals)
        return best

    def pruned(self, start: Components) -> Components:
        return self._pruning(self.survey.profile.rows, 0).improved(start)

    def finish(self, start: Components, earlier_bound: float = -math.inf) -> Ascent:
        options = self.survey.options
        # The bound is a total, so a tolerance for plain steps is one too.
        stopping = options.stopping(self.survey.n if options.tol is None else 1)._replace(stops_if_empty=False)
        with reporting(options.progress) as report:
            ascent = self._whole.ascend(
                start, stopping, lambda steps, bound, _: report(Progress("Fitting", steps, None, bound)), earlier_bound
            )
        if ascent.bound == -math.inf:
            raise SingularError(_SINGULAR)
        return ascent

    def _sizes(self) -> list[int]:
        rows, first = self.survey.profile.rows, max(_FIRST_ROWS * self.problem.k, AMPLE * self.problem.parameter_count)
        steps = math.ceil(math.log(rows / first, _GROWTH)) if rows > 2 * first else 0
        return [*np.geomspace(first, rows, steps, endpoint=False).astype(int).tolist(), rows]

    def _pruning(self, count: int, seed: int) -> Pruning:
        survey, threads = self.survey, self.survey.options.threads
        batch = survey.source.sample(survey.profile, count, seed)
        if survey.kept is not None:
            batch = batch._replace(values=batch.values[:, survey.kept])
        sample = Sample(batch, survey.profile.incomplete, survey.resolution)
        rows = MemorySource(sample.batch, threads=threads).sweeper(survey.profile, self.problem.size, None)
        variational = self._whole._replace(problem=self.problem._replace(n=sample.n), rows=rows)
        return Pruning(variational, sample, mixed_seed(seed), threads)

    def _normal_wishart(self, given: Hyperparameters, family: Family) -> PseudoRows:
        survey, scale = self.survey, given.scale
        mean, covariance = self._moments(family)
        if given.mean is not None:
            mean = given.mean if survey.kept is None else given.mean[survey.kept]
        dof = survey.d if given.dof is None else given.dof - (survey.width - survey.d)
        if scale is None:
            scale = np.full((1, survey.d), covariance.mean()) if family.spherical else covariance
            if ridge := survey.options.ridge:
                # Plain steps are to be scikit-learn's. Otherwise the prior's rows get the ridge as the data's do.
                scale = _of_full_rank(family.storage(scale[None]), ridge, dof if survey.options.tol is None else 0)
        return PseudoRows(mean, given.mean_count, np.ascontiguousarray(scale), dof)

    def _moments(self, family: Family) -> tuple[Floats, Floats]:
        """The survey holds its covariance open. With a user's ridge, complete rows keep theirs, even if singular."""
        survey = self.survey
        if survey.options.ridge is None or survey.cells != Cells.EXACT:
            return survey.moments(family.storage.name)
        batch = survey.source.sample(survey.profile, survey.profile.rows, 0)
        origin = batch.values[0].astype(np.float64)  # from which a constant column is exactly 0
        spread = batch.values - origin
        spread -= (shift := np.average(spread, 0, batch.frequencies))
        spread *= np.sqrt(batch.frequencies / max(survey.n - 1, 1))[:, None]
        return origin + shift, np.einsum("ij,ij->j", spread, spread)[None] if family.diagonal else spread.T @ spread


def _of_full_rank(scale: Covariances, ridge: float, rows: float) -> Floats:
    """An empty component has only the prior's scale. If that is singular, it gets the ridge of this many rows."""
    traces = _RIDGE_TRACE * ridge + _VARIANCE_TRACE * scale.variances
    relative = (scale.values / scale.outer(np.sqrt(traces)))[0]
    if (np.linalg.eigvalsh(relative) if len(relative) > 1 else relative).min() > 1:
        return scale.values[0]
    return (scale.values + scale.of(Diagonal(traces[None] + rows * ridge)).values)[0]
