"""What is learned from the data before any fit, and shared by all the fits to them."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..checks import Floats, Integers, plural
from ..em.problem import Problem, Stopping, default_tol
from ..em.resolution import COARSEST, TYPICAL, measure_resolution
from ..em.runner import lend_runner
from ..errors import GaussmixError
from ..kernels.batch import Batch
from ..kernels.error_checks import ErrorSums, errors_of_columns
from ..kernels.records import NO_SLOPES, Cells
from ..model.columns.columns import Columns
from ..model.columns.set_aside import SetAside
from ..model.components import Components
from ..model.measuring import check_model
from ..model.mixing.noise import Noise
from ..model.mixture import Mixture
from ..model.structure.table import Family, LowRank, find_family
from ..model.truncation import Truncation
from ..notes import LeftOut, Option
from ..search.sample import Sample
from ..sources.source import Source, concatenate, first_of_each
from .dependence import find_set_aside, informed_sample, rows_to_detect
from .limits import check_size, check_values
from .options import Options
from .recording import modelled_bounds, resolved, with_errors, within_bounds
from .transforming import chosen_transform, refuse_bent_relations, total_log_jacobian

_COARSE_SCALE = 20  # cells; across more of them, one makes little difference to a column's range
_SEARCH_ROWS, _SEARCH_CELLS = 20_000, 8_000_000  # a cluster with 0.1% of the rows gets 20
_ROWS_PER_COMPONENT = 700  # in two dimensions; fewer with more, which tell clusters apart more sharply
_THREADED_CELLS = 600
GLANCE_ROWS, _GLANCE_CELLS = 4000, 100_000  # on which the resolution is measured


class ConstantError(GaussmixError):
    """Only a ridge can give constant data a spread."""


@dataclass(eq=False, repr=False)
class Subject:
    """What a finished fit says about its data."""

    options: Options
    n: float
    columns: Columns
    notes: list[str]
    values: Floats  # some rows of the modelled columns
    log_jacobian: float = 0.0  # of a transform, over all rows
    intervals: Floats | None = None  # of those rows
    errors: ErrorSums | None = None
    truncation: Truncation | None = None

    def recorded_weights(self, components: Components) -> Floats:
        return (self.truncation.reweighted(components, 1) if self.truncation else components).mixing.weights


def empty_rows_note(count: int) -> list[str]:
    return [LeftOut(f"Left out {plural(count, 'row')} with no observed value.")] if count else []


class Survey(Subject):
    def __init__(
        self,
        source: Source,
        options: Options,
        k: int,
        searching: bool = True,
        earlier: Mixture | None = None,
        relations: bool = True,
    ) -> None:
        """`k` is the most components that will be fitted. Without `relations`, only constant columns are set aside.

        An `earlier` fit's transform, and the columns that it set aside, stay if they can.
        """
        self.given_source, self.options = source, options
        source, truncation = within_bounds(source, options.truncation)
        recorded, transform = source, chosen_transform(source, options.transform, earlier)
        source = source.changed(transform.applied) if transform else source
        self.profile = profile = source.profile()
        check_values(source, profile)
        source, self.errors = with_errors(source, profile)
        check_model(options.tails is not None, transform, self.errors, truncation is not None)
        self.source, self.powers = source, len(transform.estimated) if transform else 0
        # A relation holds at one power only, and one among measured values says nothing of the true ones.
        self.relations = relations and not (self.powers or self.errors)
        self.width = source.width
        n = float(f"{profile.n:.11g}") if source.sampled else profile.n  # the last digits depend on the batches
        self.n = int(n) if n.is_integer() else n
        self.notes = [*source.notes, *empty_rows_note(profile.empty_rows)]
        # The glance depends on the data alone, so that every fit to them has the same objective.
        count = max(min(GLANCE_ROWS, _GLANCE_CELLS // self.width), rows_to_detect(self.width), 256)
        drawn = glance = source.sample(profile, count, 0)
        self.whole = profile.rows <= count
        if searching and not self.whole:
            count = max(
                min(_SEARCH_ROWS, _SEARCH_CELLS // self.width),
                max(_ROWS_PER_COMPONENT * 2 // max(self.width, 2), 50) * k,
            )
            self.whole = profile.rows <= count * 1.5
            drawn = source.sample(profile, profile.rows if self.whole else count, options.seed)
            drawn = drawn if self.whole else source.with_wild_rows(profile, drawn)
        self.float32 = drawn.values.itemsize == 4
        drawn, self.distinct = self._with_distinct_rows(drawn, k)
        self.resolution = self._measure(glance, slice(None))
        same_scale = earlier and earlier.transform is transform
        aside = self._set_aside(earlier if same_scale else None, np.asarray(drawn.values, np.float64), glance)
        self.columns, self.kept = Columns(source.names, aside, transform), aside.kept if aside else None
        self.notes += self.columns.summary()
        self.log_jacobian = total_log_jacobian(recorded, self.columns)
        if transform and transform is not options.transform and relations and self.width > 1 and self._narrows:
            refuse_bent_relations(recorded, self.columns)
        self.slopes: Floats = NO_SLOPES
        if aside:
            if profile.incomplete and aside.related.any():
                self.source, self.slopes = source.changed(aside.informed), aside.sum_slopes
                self.profile = profile = self.source.profile()
                drawn, glance = informed_sample(drawn, aside), informed_sample(glance, aside)
            if self.errors:
                narrowed = partial(errors_of_columns, aside.kept)
                self.source, self.errors = source.changed(narrowed), self.errors.of_columns(aside.kept)
                drawn, glance = narrowed(drawn), narrowed(glance)
            drawn, glance = (batch._replace(values=batch.values[:, aside.kept]) for batch in (drawn, glance))
            self.resolution = self._measure(glance, aside.kept)
        self.resolution = resolved(self.resolution, self.errors)
        self.truncation = modelled_bounds(truncation, self.columns, self.errors)
        self.sample = Sample(drawn, profile.incomplete, self.resolution)
        self._glance = self.sample if drawn is glance else Sample(glance, profile.incomplete, self.resolution)
        self.cells = (
            Cells.INTERVALS if source.interval_valued else Cells.INCOMPLETE if profile.incomplete else Cells.EXACT
        )
        self.values, self.intervals, self.d = self.sample.batch.values, self.sample.batch.intervals, self.sample.d
        self._moments: dict[str, tuple[Floats, Floats]] = {}

    @property
    def threads(self) -> int:
        """For fits to the sample, side by side. Very short ones would only wait for the interpreter."""
        return self.options.threads if self.values.size > _THREADED_CELLS else 1

    def problem(self, family: Family, k: int) -> Problem:
        options = self.options
        if options.ridge is None:
            self._check_spread(k)
        family = self._suited(family)
        check_size(family, k, self.d)
        upright = isinstance(family, LowRank) or self.truncation  # a tilted box would reach beyond the bounds
        return Problem(
            family,
            k,
            self.d,
            self.profile.n,
            self.cells,
            self.resolution,
            options.ridge,
            (self._upright_noise if upright else self._noise) if options.noise else None,
            options.prior.resolve(family, k, *self.moments(family.storage.name)) if options.prior else None,
            options.constraints.resolve(k, self.d, family, options.noise) if options.constraints else None,
            self.slopes,
            self._glance.design_effect,
            tails=options.tails,
            powers=self.powers,
            errors=len(self.errors.total) if self.errors else 0,
            floor=self._floor(family),
            truncation=self.truncation,
        )

    def _floor(self, family: Family) -> Floats | None:
        """Unless the steps are to be the textbook's, or something else speaks of the true covariances."""
        options, constraints = self.options, self.options.constraints
        held = options.prior or (constraints and (constraints.sds is not None or constraints.covariances is not None))
        if self.errors is None or held or options.steps is not None or not family.linear:
            return None
        return np.full(self.d, self.errors.floor.min()) if family.spherical else self.errors.floor

    def _suited(self, family: Family) -> Family:
        """The family for the modelled columns, with any rank that is known."""
        rank, family = family.rank or self.options.rank or 0, find_family(family.code, self.d)
        if self.cells == Cells.INTERVALS and self.options.tails:
            raise GaussmixError(
                "Student's t needs exact values, not intervals or censored cells. For skew, try ",
                Option("transform"),
                ".",
            )
        if not isinstance(family, LowRank):
            return family
        if self.errors or self.truncation:
            name = Option("errors" if self.errors else "truncation")
            raise GaussmixError(
                "Low-rank covariances do not combine with ", name, ". Try ", Option("covariance", "diag"), "."
            )
        if rank >= self.d:
            raise GaussmixError(Option("rank"), f" must be less than the {self.d} columns that vary, not {rank}.")
        if rank and self.profile.rows <= rank + 1:
            raise GaussmixError(
                Option("rank", rank), f" would fit all {self.profile.rows} rows exactly. Use a lower one."
            )
        if len(self.slopes):
            raise GaussmixError("Low-rank covariances cannot use a total of columns that have gaps. Leave it out.")
        return family._replace(rank=rank)

    def moments(self, covariance: str) -> tuple[Floats, Floats]:
        """The mean and the sample covariance, in that family's storage: the fit of a single component."""
        family = find_family(covariance, self.d)
        if family.code not in self._moments:
            problem = Problem(family, 1, self.d, self.profile.n, self.cells, self.resolution, slopes=self.slopes)
            start = problem.start_at(self.sample.centre[None], self.sample.scale**2)
            stopping = Stopping(1, 0, plain=True) if self.cells == Cells.EXACT else Stopping(200, default_tol(self.n))
            rows = self.source.sweeper(self.profile, problem.size, self.kept)
            with lend_runner(problem) as runner:
                _, means, covariances = runner.run(problem, rows, start, stopping).components.arrays()
            self._moments[family.code] = means[0], covariances[0] * (self.n / max(self.n - 1, 1))
        return self._moments[family.code]

    @cached_property
    def _upright_noise(self) -> Noise:
        if self.cells == Cells.INTERVALS:
            raise GaussmixError(
                Option("noise", True),
                " needs exact values, since intervals and censored cells do not give the data's range.",
            )
        kept = slice(None) if self.kept is None else self.kept
        lower, upper = self.profile.lowest[kept] - self._margins, self.profile.highest[kept] + self._margins
        if self.truncation:
            for edge in (lower, upper):
                edge[self.truncation.columns] = edge[self.truncation.columns].clip(*self.truncation.bounds)
        return Noise(0.0, lower, upper)

    @cached_property
    def _margins(self) -> Floats:
        """The outer halves of a coarse scale's end cells. Without them, noise would give every answer too much mass."""
        ranges = (self.profile.highest - self.profile.lowest)[slice(None) if self.kept is None else self.kept]
        cells = self.resolution[:, COARSEST]
        return cells / 2 * (ranges < _COARSE_SCALE * cells)

    @cached_property
    def _noise(self) -> Noise:
        """The smaller of the boxes around the data along the columns and along the principal axes."""
        box, kept = self._upright_noise, slice(None) if self.kept is None else self.kept
        if self.cells == Cells.EXACT and 1 < self.d < min(self.profile.rows / 2, 1000):
            axes = np.linalg.eigh(self.moments("full")[1])[1].T
            lowest, highest = zip(*self.source.map(partial(_extent, axes, kept)), strict=True)
            margins = np.abs(axes) @ self._margins
            lower, upper = np.min(lowest, axis=0) - margins, np.max(highest, axis=0) + margins
            if (upper - lower > 1e-6 * box.widths.min()).all() and -np.log(upper - lower).sum() > box.log_density:
                return Noise(0.0, lower, upper, axes)
        return box

    def _check_spread(self, k: int) -> None:
        if self.profile.rows == 1 < (d := self.width):
            raise GaussmixError(f"The data are 1 row of {d:,} columns. If that is a sample, put it in a column.")
        if k > self.distinct:
            cause = f"The data have only {plural(self.distinct, 'distinct row')}, too few for {k} components."
            if not self.options.allows_spare_components:
                raise GaussmixError(f"{cause} Use ", Option("k", self.distinct), " or fewer.")
            self.notes.append(f"{cause} Some of them repeat others, or have no weight.")
        if self.cells != Cells.INTERVALS and (self.profile.lowest == self.profile.highest).all():
            raise ConstantError("The data are constant: there is only 1 distinct row, so there is no spread to fit.")

    def _measure(self, glance: Batch, columns: Integers | slice) -> Floats:
        ranges = (self.profile.highest - self.profile.lowest)[columns]
        if glance.intervals is not None:  # the exact values among censored ones were rounded like any others
            exact = glance.take(np.flatnonzero(np.equal(*glance.intervals.T)))
            glance = exact._replace(intervals=None) if len(np.unique(exact.values)) > 1 else glance
        return measure_resolution(glance.values, glance.weights, glance.intervals is not None, ranges)

    def _with_distinct_rows(self, drawn: Batch, k: int) -> tuple[Batch, int]:
        """Rows that are too rare for the sample join it, if it has under k different ones. Counts up to k."""
        if len(first_of_each(drawn.take(slice(2 * k)))) >= k:
            return drawn, k
        if len(first_of_each(drawn)) < k and not self.whole:
            drawn = concatenate([drawn, self.source.distinct_rows(self.profile, k)])
        return drawn, min(len(first_of_each(drawn)), k)

    @property
    def _narrows(self) -> bool:
        """Whether columns may be set aside: not if the user has given values for all of them."""
        options, constraints, prior = self.options, self.options.constraints, self.options.prior
        values_given = constraints and any(
            part is not None for part in (constraints.means, constraints.sds, constraints.covariances)
        )
        prior_given = prior and (prior.mean is not None or prior.scale is not None)
        return options.ridge is None and not values_given and not prior_given

    def _set_aside(self, earlier: Mixture | None, values: Floats, glance: Batch) -> SetAside | None:
        if not self._narrows:
            return None
        # The gaps between values shrink as rows are added, and the answer must not depend on the sample's size.
        spacing = self.resolution[:, TYPICAL] * min(len(glance.values) / min(self.profile.rows, _SEARCH_ROWS), 1)
        if earlier and earlier.d == self.width and not self.errors:
            set_aside, unchecked = earlier.composition.columns.set_aside, True
        else:
            set_aside = find_set_aside(self.profile, values, spacing, dependent_too=self.relations)
            unchecked = bool(set_aside and set_aside.slopes.any()) and (self.profile.incomplete or not self.whole)
        if set_aside and unchecked and any(self.source.map(partial(_breaks, set_aside))):
            set_aside = find_set_aside(self.profile, values, spacing, dependent_too=False)
        return None if set_aside and self.errors and self.errors.noisy[set_aside.columns].any() else set_aside


def _extent(axes: Floats, columns: Integers | slice, index: int, batch: Batch) -> tuple[Floats, Floats]:
    lowest, highest, _ = Batch(batch.values[:, columns] @ axes.T, batch.weights).arranged(False).extremes()
    return lowest, highest


def _breaks(set_aside: SetAside, index: int, batch: Batch) -> bool:
    broken = set_aside.penalty(batch.values) > 0
    return bool((broken if batch.weights is None else broken & (batch.weights > 0)).any())
