"""`bootstrap`: standard errors and intervals for a fit's parameters."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Integers, number, plural, whole_number
from ..display import Listing, Summarised
from ..em.outcome import IS_REGULARISED, STATUS, components_of, verdicts_of
from ..em.problem import Stopping
from ..em.run import CONVERGED, EXACT, REGULARISED
from ..em.verdict import HEALTHY
from ..errors import GaussmixError
from ..model.columns.transform import Transform
from ..model.law.normal import Normal
from ..model.law.univariate import Univariate
from ..model.structure.table import BY_CODE
from ..notes import Note
from ..results import Fit
from ..search.stack import Stack, flattened
from ..sources.labels import Classes
from ..sources.weighting import WeightKind
from .finishing import run_on_all_rows
from .hidden import arbitrary
from .limits import check_memory
from .options import Options, options_of
from .replicates import resampler, run_replicates, simulator
from .starting import starting_point
from .survey import Survey

# A gain of 1e-3 in log-likelihood is a twentieth of a standard error.
_STOPPING = Stopping(max_steps=500, tol=1e-3, accelerate_below=0.03, releases=False, stops_if_empty=True)


class Estimates(NamedTuple):
    """A value for each parameter, in the shapes of a `Mixture`'s."""

    weights: Floats
    means: Floats
    sds: Floats
    covariances: Floats | None
    """Not with low rank."""
    thresholds: Floats | None
    """In one dimension."""
    medians: Floats | None = None
    """With a transform: the centres in the user's units."""
    df: Floats | None = None

    def apply(self, function: Callable[[Floats], Floats]) -> Estimates:
        return Estimates._make(None if values is None else function(values) for values in self)


class Bounds(NamedTuple):
    """Both ends of the intervals. `bounds.means` is `bounds.lower.means` stacked on `bounds.upper.means`."""

    lower: Estimates
    upper: Estimates

    def __getattr__(self, name: str) -> Any:
        if name not in Estimates._fields:
            raise AttributeError(name)
        ends = [getattr(end, name) for end in self]
        return None if ends[0] is None else np.stack(ends)


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Summarised):
    fit: Fit
    samples: Estimates
    """The usable replicates' parameters, along the first axis."""
    replicates: int
    failed: int
    """Replicates that collapsed or did not converge, and are left out."""
    parametric: bool
    univariates: tuple[Univariate, ...] = ()  # internal: the replicates, in one dimension

    @cached_property
    def se(self) -> Estimates:
        """The standard errors."""
        return self._informative.apply(lambda values: _where_defined(values, _sd))

    def interval(self, level: float = 0.95) -> Bounds:
        """Percentile intervals."""
        level = number(level, "level", 0, 1)
        ends = ((None, None) if values is None else percentiles(values, level) for values in self._informative)
        return Bounds._make(map(Estimates._make, zip(*ends, strict=True)))

    @cached_property
    def _informative(self) -> Estimates:
        """NaN for what the data leave open, since every replicate then stays near the fit."""
        if self.samples.thresholds is None:
            return self.samples
        components, thresholds, _ = arbitrary(self.fit)
        masks = dict.fromkeys(("means", "sds", "medians"), components[:, None])
        masks |= {"covariances": components[:, None, None], "thresholds": thresholds}
        found = {name: values for name in masks if (values := getattr(self.samples, name)) is not None}
        return self.samples._replace(**{name: np.where(masks[name], np.nan, found[name]) for name in found})

    @cached_property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if self.failed:
            notes.append(
                f"{self.failed:,} of {self.replicates:,} replicates collapsed or did not converge, and are left out."
            )
        if self.samples.thresholds is not None and (absent := np.isnan(self.samples.thresholds).any(axis=1).sum()):
            notes.append(
                f"In {plural(int(absent), 'replicate')} a threshold did not exist; its error comes from the others."
            )
        if (transform := self.fit.mixture.transform) and len(transform.estimated):
            notes.append("The replicates keep the fit's powers, so the intervals leave out their uncertainty.")
        return tuple(notes)

    @property
    def table(self) -> Listing:
        """The weights, means, sds and thresholds, with their standard errors and 95% intervals."""
        mixture, bounds, rows = self.fit.mixture, self.interval(), []
        for kind in ("weights", "df", "medians", "means", "sds", "thresholds"):
            if getattr(self.samples, kind) is None:
                continue
            estimates = mixture.thresholds() if kind == "thresholds" else getattr(mixture, kind)
            for at, estimate in np.ndenumerate(estimates):
                column = (mixture.columns[at[1]] if mixture.columns else str(at[1])) if at[1:] else None
                numbers = [estimate, *(getattr(values, kind)[at] for values in (self.se, *bounds))]
                measures = dict(zip(("estimate", "se", "lower", "upper"), map(float, numbers), strict=True))
                rows.append({"parameter": kind.removesuffix("s"), "component": at[0], "column": column, **measures})
        return Listing.of_rows(rows)

    def summary(self) -> list[str | Listing]:
        kind = "Parametric" if self.parametric else "Resampled"
        title = f"{kind} bootstrap, {plural(self.replicates, 'replicate')}, 95% intervals"
        return [
            title,
            self.table,
            *self.fit.mixture.composition.columns.scales(),
            *(Note("Note: ", note) for note in self.notes),
        ]


def percentiles(values: Floats, level: float) -> list[Floats]:
    """The ends of the intervals, from the replicates along the first axis that have a value."""
    tail = (1 - level) / 2
    return [_where_defined(values, partial(_quantile, share=share)) for share in (tail, 1 - tail)]


def _sd(values: Floats) -> Floats:
    """Infinite if a value is, as are the sds of Student's t up to 2 degrees of freedom."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isinf(values).any(axis=0), np.inf, (values - values[0]).std(axis=0, ddof=1))


def _quantile(values: Floats, share: float) -> Floats:
    return np.quantile(values, share, axis=0, method="nearest" if np.isinf(values).any() else "linear")


def _where_defined(values: Floats, summarise: Callable[[Floats], Any]) -> Floats:
    if not np.isnan(values).any():
        return summarise(values)
    if values.ndim > 2:
        return _where_defined(values.reshape(len(values), -1), summarise).reshape(values.shape[1:])
    defined = [column[~np.isnan(column)] for column in values.T]
    return np.array([summarise(column) if len(column) > 1 else np.nan for column in defined])


def bootstrap(
    fit: Fit,
    data: Any,
    replicates: int = 999,
    *,
    parametric: bool = False,
    errors: Any = None,
    truncation: Any = None,
    sample_weight: Any = None,
    weight_kind: WeightKind | None = None,
    labels: Any = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Any = None,
) -> Bootstrap:
    """Refit to resampled rows, or with `parametric` to rows drawn from the fit.

    `data`, `errors`, `sample_weight` and `labels` must be those of the fit. Its model, truncation, constraints, prior
    and kind of weights carry over.
    """
    if not isinstance(fit, Fit):
        raise GaussmixError(
            f"bootstrap takes a Fit, such as gm.fit(data, 2) or selection.best, not a {type(fit).__name__}."
        )
    mixture, past, replicates = fit.mixture, fit.provenance, whole_number(replicates, "replicates", 2)
    check_memory(
        24.0 * replicates * mixture.k * mixture.d * (mixture.rank + 2 if mixture.rank else mixture.d),
        f"{replicates:,} replicates",
        "Use fewer replicates or columns.",
    )
    weight_kind = weight_kind or fit.weight_kind
    options = Options.of(locals(), **options_of(fit) | ({} if truncation is None else {"truncation": truncation}))
    source, classes = options.open(data, Classes(fit.k, mixture.component_names, listed=True), mixture.columns)
    survey = Survey(source, options, fit.k, searching=False, earlier=mixture, relations=not mixture.rank)
    if abs(survey.n - fit.n) > 1e-9 * fit.n or past.partly_labelled != (classes.count > 0):
        raise GaussmixError(
            f"The fit is of {plural(fit.n, 'row')}{' with labels' * past.partly_labelled}, and these data have "
            f"{survey.n:,}{' with labels' * (classes.count > 0)}. "
            "Pass the same data, sample_weight and labels as to the fit."
        )
    problem = survey.problem(BY_CODE[fit.covariance], fit.k)
    start = starting_point(survey, problem, mixture)
    loglik = run_on_all_rows(survey, problem, start, Stopping(0, 0.0, plain=True)).loglik + survey.log_jacobian
    if not abs(loglik - fit.loglik) <= 0.1 + 1e-5 * fit.n:
        raise GaussmixError(
            f"These are not the data of the fit: their log-likelihood is {loglik:.6g}, not {fit.loglik:.6g}. "
            "Pass the same rows, in the same units and with any errors."
        )
    stopping = _STOPPING._replace(first_stage=REGULARISED if past.regularised else EXACT)

    def refit(stack: Stack, generator: np.random.Generator) -> Floats:
        """The records of the replicates that are no less healthy than the fit."""
        records = stack.run(problem, stopping, flattened(problem, [start]))
        worse = ((verdicts_of(records, problem.size) != HEALTHY) & (past.verdicts == HEALTHY)).any(axis=1)
        usable = (records[:, STATUS] == CONVERGED) & (records[:, IS_REGULARISED] == past.regularised) & ~worse
        return records[usable]

    make = simulator(survey, mixture) if parametric else resampler(survey)
    mixing, law = components_of(np.concatenate(run_replicates(survey, make, refit, replicates)), problem)
    usable = len(law.means)
    if usable < 2:
        raise GaussmixError(
            "Nearly every replicate collapsed, so the data do not support this model. Use fewer components or a prior."
        )
    order = np.arange(usable)[:, None], _matching(law, start.law, problem.roles(classes.count))
    weights, law = mixing.weights[order], law.take(order).widened(survey.columns.set_aside)
    univariates = _univariates(weights, law, mixture.transform) if mixture.d == 1 else ()
    samples = _estimates(weights, law, mixture.transform, univariates)
    return Bootstrap(fit, samples, replicates, replicates - usable, parametric, univariates)


def _matching(replicates: Normal, original: Normal, roles: list[Hashable]) -> Integers:
    """For each replicate, the order of its components that puts them nearest to the original ones."""
    means, variances, k = replicates.means, replicates.covariances.variances, len(roles)
    distances = np.empty((len(means), k, k))
    for j in range(k):  # Bhattacharyya's distance, column by column
        own = original.covariances.variances[j]
        apart = (means - original.means[j]) ** 2 / (variances + own)
        apart += np.log((2 + variances / own + own / variances) / 4)
        distances[:, j] = np.where([role == roles[j] for role in roles], apart.sum(axis=2), np.inf)
    orders = distances.argmin(axis=2)
    for i in np.flatnonzero((np.sort(orders, axis=1) != np.arange(k)).any(axis=1)):
        from scipy.optimize import linear_sum_assignment

        orders[i] = linear_sum_assignment(distances[i])[1]
    return orders


def _univariates(weights: Floats, law: Normal, transform: Transform | None) -> tuple[Univariate, ...]:
    df = repeat(None) if law.df is None else law.df
    return tuple(map(Univariate, weights, law.means[..., 0], law.sds[..., 0], repeat(None), df, repeat(transform)))


def _estimates(
    weights: Floats, law: Normal, transform: Transform | None, univariates: tuple[Univariate, ...]
) -> Estimates:
    means, spread, thresholds = law.means, law.true_covariances, None
    if univariates:
        thresholds = np.array([one._replace(transform=None).thresholds() for one in univariates])
        thresholds = transform.inverse(thresholds[..., None])[..., 0] if transform else thresholds
    matrices, medians = None if spread.rank else spread.matrices, transform and transform.inverse(means)
    return Estimates(weights, means, np.sqrt(spread.variances), matrices, thresholds, medians, law.df)
