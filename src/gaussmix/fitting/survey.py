"""What is learned from the data before any fit, and shared by all the fits to them."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..checks import Floats, Integers, column_name, plural
from ..distribution.mixture import Mixture
from ..distribution.noise import Noise
from ..distribution.set_aside import SetAside
from ..em.dependence import find_set_aside, informed_sample, rows_to_detect
from ..em.problem import Problem, Stopping, default_tol, starting_components
from ..em.runner import lend_runner
from ..em.sample import Sample
from ..errors import GaussmixError
from ..families.table import Family, find_family
from ..kernels.batch import Batch
from ..kernels.records import NO_SLOPES, Cells, Form, Size
from ..notes import LeftOut, Option
from ..sources.source import Source, concatenate, first_of_each
from .limits import check_size, check_values
from .options import Options

_SEARCH_ROWS = 20_000  # a cluster with 0.1% of the rows gets 20
_ROWS_PER_COMPONENT = 700  # in two dimensions; fewer with more, which tell clusters apart more sharply
_THREADED_CELLS = 600
_GLANCE_ROWS = 1024  # without a search


@dataclass(eq=False, repr=False)
class Subject:
    """What a finished fit says about its data."""

    options: Options
    n: float
    names: tuple[str, ...] | None
    notes: list[str]
    values: Floats  # some rows of the modelled columns
    set_aside: SetAside | None = None

    def name(self, modelled_column: int) -> str:
        return column_name(self.names, int(self.set_aside.kept[modelled_column]) if self.set_aside else modelled_column)


def empty_rows_note(count: int) -> list[str]:
    return [LeftOut(f"Left out {plural(count, 'row')} with no observed value.")] if count else []


class Survey(Subject):
    def __init__(
        self, source: Source, options: Options, k: int, searching: bool = True, earlier: Mixture | None = None
    ) -> None:
        """`k` is the most components that will be fitted. An `earlier` fit's columns stay set aside if they can."""
        self.source, self.options = source, options
        self.profile = profile = source.profile()
        check_values(source, profile)
        self.width = source.width
        n = float(f"{profile.n:.11g}") if source.sampled else profile.n  # the last digits depend on the batches
        self.n = int(n) if n.is_integer() else n
        self.notes = [*source.notes, *empty_rows_note(profile.empty_rows)]
        count = (
            max(_SEARCH_ROWS, max(_ROWS_PER_COMPONENT * 2 // max(self.width, 2), 50) * k)
            if searching
            else max(_GLANCE_ROWS // (1 + self.width // 64), 2 * k, rows_to_detect(self.width), 64)
        )
        self.whole = profile.rows <= count * 1.5
        drawn = source.sample(profile, profile.rows if self.whole else count, options.seed)
        if searching and not self.whole:
            drawn = source.with_wild_rows(profile, drawn)
        self.single = drawn.values.itemsize == 4
        self.sample = Sample(drawn, profile.incomplete, blurred=searching)
        self.distinct = self._count_distinct(k)
        self.set_aside = self._set_aside(earlier)
        self.columns: Integers | None = None
        self.slopes: Floats = NO_SLOPES
        if self.set_aside:
            if profile.incomplete and self.set_aside.related.any():
                self.source, self.slopes = source.changed(self.set_aside.informed), self.set_aside.sum_slopes
                self.profile = profile = self.source.profile()
                self.sample = Sample(informed_sample(self.sample.batch, self.set_aside), profile.incomplete, searching)
            self.columns = self.set_aside.kept
            self.sample = self.sample.restricted(self.columns)
        self.cells = (
            Cells.INTERVALS if source.interval_valued else Cells.INCOMPLETE if profile.incomplete else Cells.EXACT
        )
        self.names, self.values, self.d = source.names, self.sample.batch.values, self.sample.d
        self._moments: dict[Form, tuple[Floats, Floats]] = {}

    @property
    def threads(self) -> int:
        """For fits to the sample, side by side. Very short ones would only wait for the interpreter."""
        return self.options.threads if self.values.size > _THREADED_CELLS else 1

    def problem(self, family: Family, k: int) -> Problem:
        options = self.options
        if self.profile.rows == 1 < self.width and options.ridge is None:
            raise GaussmixError(
                f"The data are 1 row of {self.width:,} columns. If that is a sample, put it in a column."
            )
        if k > self.distinct and options.ridge is None:
            raise GaussmixError(
                f"The data have only {plural(self.distinct, 'distinct row')}, too few for {k} components. Use ",
                Option("k", self.distinct),
                " or fewer.",
            )
        if (
            options.ridge is None
            and self.cells != Cells.INTERVALS
            and (self.profile.lowest == self.profile.highest).all()
        ):
            raise GaussmixError("The data are constant: there is only 1 distinct row, so there is no spread to fit.")
        family = find_family(family.code, self.d)
        check_size(Size(k, self.d, family.form))
        return Problem(
            family,
            k,
            self.d,
            self.profile.n,
            self.cells,
            self.sample.rounding.floors,
            options.ridge,
            self._noise if options.noise else None,
            options.prior.resolve(family, k, *self.moments(family.form)) if options.prior else None,
            options.constraints.resolve(k, self.d, family, options.noise) if options.constraints else None,
            self.slopes,
        )

    def moments(self, form: Form) -> tuple[Floats, Floats]:
        """The mean and the sample covariance, as stored in that form: the fit of a single component."""
        family = find_family("diag" if form == Form.DIAGONAL else "full", self.d)
        if family.form not in self._moments:
            problem = Problem(
                family, 1, self.d, self.profile.n, self.cells, self.sample.rounding.floors, slopes=self.slopes
            )
            start = starting_components(self.sample.filled.mean(axis=0)[None], self.sample.scale[None] ** 2, False)
            stopping = (
                Stopping(1, 0, textbook=True) if self.cells == Cells.EXACT else Stopping(200, default_tol(self.n))
            )
            rows = self.source.sweeper(self.profile, problem.size, self.columns)
            with lend_runner(problem) as runner:
                _, means, covariances = runner.run(problem, rows, start, stopping).components
            self._moments[family.form] = means[0], covariances[0] * (self.n / max(self.n - 1, 1))
        return self._moments[family.form]

    @cached_property
    def _noise(self) -> Noise:
        """The smaller of the boxes around the data along the columns and along the principal axes."""
        if self.cells == Cells.INTERVALS:
            raise GaussmixError(
                Option("noise", True), " needs exact values, since intervals do not give the data's range."
            )
        kept = slice(None) if self.columns is None else self.columns
        slack = np.sqrt(self.sample.rounding.floors) * (self.profile.lowest == self.profile.highest)[kept]
        box = Noise(0.0, self.profile.lowest[kept] - slack, self.profile.highest[kept] + slack)
        if self.cells == Cells.EXACT and 1 < self.d < min(self.profile.rows / 2, 1000):
            axes = np.linalg.eigh(self.moments(Form.FULL)[1])[1].T
            lowest, highest = zip(*self.source.map(partial(_extent, axes, kept)), strict=True)
            lower, upper = np.min(lowest, axis=0), np.max(highest, axis=0)
            if (upper - lower > 1e-6 * box.widths.min()).all() and -np.log(upper - lower).sum() > box.log_density:
                return Noise(0.0, lower, upper, axes)
        return box

    def _count_distinct(self, k: int) -> int:
        """At most k. Values that are too rare for the sample join it, if it has too few without them."""
        if self.sample.rounding.most_values >= k:
            return k
        distinct = len(first_of_each(self.sample.batch))
        if distinct < k and not self.whole:
            batch = concatenate([self.sample.batch, self.source.distinct_rows(self.profile, k)])
            self.sample, distinct = (
                Sample(batch, self.profile.incomplete, self.sample.blurred),
                len(first_of_each(batch)),
            )
        return min(distinct, k)

    def _set_aside(self, earlier: Mixture | None) -> SetAside | None:
        options, constraints, prior = self.options, self.options.constraints, self.options.prior
        values_given = constraints and any(
            part is not None for part in (constraints.means, constraints.sds, constraints.covariances)
        )
        if options.ridge is not None or values_given or (prior and (prior.mean is not None or prior.scale is not None)):
            return None
        # The gaps between values shrink as rows are added, and the answer must not depend on the sample's size.
        values = self.sample.batch.values
        spacing = self.sample.rounding.spacing * min(len(values) / min(self.profile.rows, _SEARCH_ROWS), 1)
        if earlier and earlier.d == self.width:
            set_aside, unchecked = earlier._set_aside, True
        else:
            set_aside = find_set_aside(self.profile, values, spacing, dependent_too=True)
            unchecked = bool(set_aside and set_aside.slopes.any()) and (self.profile.incomplete or not self.whole)
        if set_aside and unchecked and any(self.source.map(partial(_breaks, set_aside))):
            set_aside = find_set_aside(self.profile, values, spacing, dependent_too=False)
        for column, slopes in zip(set_aside.columns, set_aside.slopes, strict=True) if set_aside else ():
            assert set_aside
            parents = ", ".join(column_name(self.source.names, c) for c in set_aside.kept[slopes != 0])
            reason = f"is a linear combination of {parents}" if parents else "is constant"
            self.notes.append(f"Set aside {column_name(self.source.names, column)}, which {reason}.")
        return set_aside


def _extent(axes: Floats, columns: Integers | slice, index: int, batch: Batch) -> tuple[Floats, Floats]:
    lowest, highest, _ = Batch(batch.values[:, columns] @ axes.T, batch.weights).arranged(False).extremes()
    return lowest, highest


def _breaks(set_aside: SetAside, index: int, batch: Batch) -> bool:
    broken = set_aside.penalty(batch.values) > 0
    return bool((broken if batch.weights is None else broken & (batch.weights > 0)).any())
