"""How the rows were recorded: within which bounds, and with what errors."""

from functools import partial
from typing import Any

import numpy as np

from ..checks import Floats, column_name, plural
from ..em.outcome import Outcome
from ..em.problem import Problem
from ..em.resolution import COARSEST, SD
from ..errors import GaussmixError
from ..fields import Given
from ..kernels.batch import Batch
from ..kernels.error_checks import ErrorSums, checked_errors
from ..model.columns.columns import Columns
from ..model.composition import Composition
from ..model.truncation import NO_ERRORS, Truncation
from ..notes import Option
from ..sources.source import Profile, Source
from ..tables.row_numbers import row_numbers

_NEGLIGIBLE = 1e-6  # of a cell's width
_NO_SPREAD = 1e4  # the errors' variance over a component's
_SELDOM = 0.05  # of a component within the bounds


def within_bounds(source: Source, given: Any) -> tuple[Source, Truncation | None]:
    """Refuses rows outside the bounds. The source that is returned has its intervals clipped."""
    truncation = Truncation.parse(given, source.names, source.width)
    if truncation is None:
        return source, None
    source.map(partial(_check_bounds, truncation, source.names, np.cumsum([0, *source.profile().lengths])))
    return source.changed(truncation.clipped if source.interval_valued else None), truncation


def modelled_bounds(truncation: Truncation | None, columns: Columns, errors: ErrorSums | None) -> Truncation | None:
    """On the modelled columns and their scale."""
    truncation = truncation and truncation.on_scale(columns.transform)
    if truncation and (aside := columns.set_aside):
        if len(cut := np.intersect1d(aside.columns[aside.related], truncation.columns)):
            cause = f" bounds {column_name(columns.names, cut[0])}, which other columns determine."
            raise GaussmixError(Option("truncation"), cause, " Leave out one of those others.")
        truncation = truncation.among(aside.kept)
    return truncation and truncation._replace(errors=errors.mean if errors else NO_ERRORS)


def with_errors(source: Source, profile: Profile) -> tuple[Source, ErrorSums | None]:
    """Checks every row's errors. If all are 0, the source that is returned has none."""
    if not profile.noisy:
        return source, None
    parts = source.map(partial(_check_errors, source.names, np.cumsum([0, *profile.lengths])))
    totals, floors, _ = zip(*filter(None, parts), strict=True)
    errors = ErrorSums(np.sum(totals, axis=0), np.min(floors, axis=0), profile.n)
    return (source, errors) if errors.total.any() else (source.changed(_without_errors), None)


def resolved(resolution: Floats, errors: ErrorSums | None) -> Floats:
    """Errors as wide as a column's cells leave a spike nothing to gain, so a component may be far narrower."""
    if errors:
        smoothed = errors.floor >= resolution[:, COARSEST] ** 2 / 4
        resolution[smoothed, :SD] *= _NEGLIGIBLE
        resolution[smoothed, SD + 1 :] = 0
    return resolution


def recording_notes(problem: Problem, outcome: Outcome) -> list[str]:
    return _error_notes(problem, outcome) + (_bound_notes(problem.truncation, outcome) if problem.truncation else [])


def _error_notes(problem: Problem, outcome: Outcome) -> list[str]:
    if problem.floor is None or not problem.floor.any():
        return []
    law, roots = outcome.components.law, np.sqrt(problem.floor)
    if problem.family.diagonal:
        ratios = (problem.floor / law.covariances.variances).max(axis=1)
    else:
        ratios = np.linalg.eigvalsh(roots[:, None] * np.linalg.inv(law.covariances.matrices) * roots)[:, -1]
    if len(flat := np.flatnonzero(ratios > _NO_SPREAD)) == 0:
        return []
    named = f"component{'s' * (len(flat) > 1)} {', '.join(map(str, flat))}"
    return [f"The errors explain all the spread of {named}{' in some direction' * (problem.d > 1)}."]


def _bound_notes(truncation: Truncation, outcome: Outcome) -> list[str]:
    shares = truncation.shares(outcome.components)
    whole = 100 * outcome.components.mixing.proportions @ shares
    notes = [f"The mixture is of the whole population, of which {whole:.3g}% lies within the bounds."]
    if len(hidden := np.flatnonzero(shares < _SELDOM)):
        j = hidden[shares[hidden].argmin()]
        effect = "mean and sd" + ", and all the weights," * (len(shares) > 1)
        notes.append(f"Only {100 * shares[j]:.2g}% of component {j} was recorded, so its {effect} are extrapolated.")
    return notes


def gradient_of_bounds(mixture: Composition, bounds: Truncation, nudge: float, index: int, batch: Batch) -> Floats:
    """What the log-likelihood gains with each of a transform's powers, since they move the bounds."""
    transform = mixture.columns.transform
    assert transform

    def cost(changes: Any) -> float:
        columns = mixture.columns._replace(transform=transform._replace(powers=transform.powers + changes))
        return float(batch.frequencies @ Composition(mixture.components, columns).log_chances(batch, bounds))

    return (cost(0) - np.array([cost(changes) for changes in nudge * np.eye(mixture.d)[transform.estimated]])) / nudge


def fields_by_column(given: Given, d: int) -> list[Given]:
    """For columns that are fitted one by one, each with its own errors."""
    if "errors" not in given:
        return [given] * d
    stored = row_numbers("errors", given["errors"], len(np.atleast_1d(given["errors"])))
    if stored.shape[2] != d:
        raise GaussmixError(Option("errors"), f" has {plural(stored.shape[2], 'column')}, and the data have {d}.")
    return [{**given, "errors": stored[:, min(c, stored.shape[1] - 1), c, None, None]} for c in range(d)]


def _check_bounds(truncation: Truncation, names: Any, starts: Any, index: int, batch: Batch) -> None:
    truncation.check(batch, names, int(starts[index]))


def _check_errors(names: Any, starts: Any, index: int, batch: Batch) -> ErrorSums | None:
    return checked_errors(batch, names, int(starts[index])) if len(batch.values) else None


def _without_errors(batch: Batch) -> Batch:
    return batch._replace(errors=None)
