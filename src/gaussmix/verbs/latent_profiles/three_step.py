"""What the corrected analyses share: the error matrix with its own uncertainty, and Wald's test."""

from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, plural
from ...errors import GaussmixError
from ...intervals import Intervals
from ...results import Fit
from ...sources.labels import Classes
from ...sources.memory import MemorySource
from ...sources.source import concatenate
from ...sources.weighting import WeightKind
from ...tables.variables import Variable, split_variables
from ..fit import fit_source
from ..limits import check_memory
from ..options import Options, options_of
from .assignment import Assignment, assign, classes_of
from .study import is_degenerate

Z_95 = 1.959963984540054
_TILT, _TOL = 0.03, 1e-10  # moves the fit by about a hundredth of a standard error, which the refits must resolve
_MOST_CONDITION = 1e6


class ThreeStep(NamedTuple):
    assignment: Assignment
    variables: list[Variable]
    errors: Floats
    """As `Classification.error_matrix`."""
    influences: Floats
    """(n, k, k): how far a unit of each row's weight moves that matrix, directly and through the fit."""
    notes: list[str]


def prepare(
    fit: Any, data: Any, given: Any, noun: str, categorical: Any, weights: Any, weight_kind: WeightKind | None
) -> ThreeStep:
    mixture = classes_of(fit)
    if mixture.k == 1:
        raise GaussmixError(f"The fit has one class, so there is nothing for {noun}s to compare. Use a larger k.")
    if isinstance(data, Intervals):
        raise GaussmixError(f"Intervals cannot have {noun}s. Fit exact values.")
    data, variables, weights = split_variables(data, given, noun, categorical, weights, mixture.columns)
    assignment = assign(fit, data, weights, weight_kind)
    rows, quality = assignment.rows, assignment.classification()
    if rows.batch.intervals is not None:
        raise GaussmixError(f"Censored values cannot have {noun}s. Fit exact values.")
    for name, values, *_ in variables:
        if len(values) != len(rows.used):
            raise GaussmixError(
                f"{name!r} has {plural(len(values), 'row')}, and the data have {len(rows.used):,}. "
                "Give a value for each row, with NaN where it is missing."
            )
    if not quality.counts.all() or np.linalg.cond(quality.error_matrix) > _MOST_CONDITION:
        raise GaussmixError(
            f"Class {quality.error_matrix.diagonal().argmin()} cannot be told from the others by the rows that are "
            "assigned to it, so their errors cannot be corrected. Use fewer classes."
        )
    check_memory(32.0 * len(rows.weights) * mixture.k**2, "The standard errors", "Use a sample of the rows.")
    influences, notes = assignment.posteriors[:, :, None] * assignment.indicators[:, None], list(rows.notes)
    notes += [note for one in variables for note in one.notes]
    if isinstance(fit, Fit):
        if obstacle := _why_not_refitted(fit, float(rows.weights.sum())):
            notes.append(f"{obstacle}, so the standard errors take its parameters as known, and may be too small.")
        else:
            influences += _through_the_fit(fit, assignment)
    errors, sizes = quality.error_matrix, rows.weights @ assignment.posteriors
    influences = (influences - errors * influences.sum(axis=2, keepdims=True)) / sizes[:, None]
    return ThreeStep(assignment, [one.take(rows.used) for one in variables], errors, influences, notes)


def _why_not_refitted(fit: Fit, n: float) -> str | None:
    if abs(n - fit.n) > 1e-9 * n:
        return f"The fit is of other rows or weights ({fit.n:,.10g} rows, and these count as {n:,.10g})"
    if is_degenerate(fit):
        return "The fit is degenerate"
    return "The fit used known labels" if fit.provenance.partly_labelled else None


def _through_the_fit(fit: Fit, assignment: Assignment) -> Floats:
    """Each row's influence on `Assignment.joint` through the fit.

    It is the row's score times the inverse information times the gradient of an entry. The last two factors are how
    the fit moves when that entry is added to its objective, as it is by labelling a little of each row's weight. So a
    refit for each entry serves any model. The assignments are held, since the correction is right for any rule.
    """
    rows, k = assignment.rows, fit.k
    options = Options(**options_of(fit), tol=_TOL)
    doubled, tilt = concatenate([rows.batch, rows.batch]), _TILT / fit.n**0.5

    def refitted(label: int, moved: Floats) -> Floats:
        weights, labels = np.concatenate([rows.weights - moved, moved]), np.repeat([-1, label], len(moved))
        source = MemorySource(doubled._replace(weights=weights, labels=labels), fit.mixture.columns)
        found = fit_source(source, k, fit.covariance, options, fit.mixture, Classes(), lambda progress: None)
        return found.mixture.composition.score(rows.batch, "log_density")

    settled, influences = refitted(0, 0 * rows.weights), np.zeros((len(rows.weights), k, k))
    for c, a in np.ndindex(k - 1, k):
        moved = tilt * rows.weights * assignment.posteriors[:, c] * assignment.indicators[:, a]
        influences[:, c, a] = (refitted(c, moved) - settled) / tilt
    influences[:, -1] = -influences.sum(axis=1)  # the weight that is assigned to each class stays the same
    return influences


def wald(estimates: Floats, covariance: Floats) -> tuple[float, int, float]:
    """The statistic, degrees of freedom and p-value of the test that all are zero; NaN if there is none."""
    from scipy.special import chdtrc

    sds, df = np.sqrt(covariance.diagonal()), len(estimates)
    if not (sds > 0).all() or np.linalg.matrix_rank(correlation := covariance / np.outer(sds, sds)) < df:
        return np.nan, df, np.nan
    statistic = float(estimates / sds @ np.linalg.solve(correlation, estimates / sds))
    return statistic, df, float(chdtrc(df, statistic))
