"""Rows as an instrument would give them: with measurement errors, and only within bounds."""

from typing import Any

import numpy as np

from ..checks import Floats, Integers
from ..errors import GaussmixError
from ..kernels.error_checks import ErrorSums
from ..notes import Option
from .columns.transform import Transform
from .components import Components, Draws
from .structure.storage import Covariances, Diagonal
from .truncation import Truncation

_ROUNDS = 2000  # of proposals
_CELLS = 1 << 20


def check_model(heavy: bool, transform: Transform | None, errors: ErrorSums | None, truncated: bool) -> None:
    """Refuse what errors and truncation do not combine with."""
    if heavy and (errors or truncated):
        name = Option("errors" if errors else "truncation")
        raise GaussmixError(
            name, " needs normal components, not Student's t. For outliers, try ", Option("noise", True), "."
        )
    if errors and transform and any(name for name, noisy in zip(transform.names, errors.noisy, strict=True) if noisy):
        cause = " that are normal in a column's own units are not so after a "
        remedy = ". Transform that column and its errors beforehand."
        raise GaussmixError(Option("errors"), cause, Option("transform"), remedy)


def measured(
    components: Components, count: int, generator: np.random.Generator, errors: Floats | None, bounds: Truncation | None
) -> Draws:
    """A row for each of the stored `errors`, or `count` exact ones, that lies within any bounds."""
    k, d = components.law.means.shape
    if errors is None and bounds is None:
        return components.sample(count, generator)
    rows, labels, step = np.empty((count, d)), np.empty(count, np.int64), max(_CELLS // (d * max(k, d)), 1)
    for start in range(0, count, step):
        pending = np.arange(start, min(start + step, count))
        for _ in range(_ROUNDS):
            own = np.zeros((len(pending), 1, d)) if errors is None else np.nan_to_num(errors[pending], posinf=0)
            blur = Diagonal(own) if own.shape[1] == 1 else Covariances(own)
            if bounds is None:
                rows[pending], labels[pending] = _blurred(components, blur, generator)
                break
            rows[pending], labels[pending] = _proposed(components, blur, generator, bounds)
            cut = rows[np.ix_(pending, bounds.columns)]
            if len(pending := pending[((cut < bounds.bounds[0]) | (cut > bounds.bounds[1])).any(axis=1)]) == 0:
                break
        else:
            raise GaussmixError("Too little of the mixture lies within ", Option("truncation"), " to draw rows from.")
    return rows, labels


def _blurred(
    components: Components, blur: Covariances, generator: np.random.Generator, given: Integers | None = None
) -> Draws:
    rows, labels = components.sample(len(blur.values), generator, 1, given)
    white = generator.standard_normal(rows.shape) * (labels >= 0)[:, None]  # the noise's box is of measured values
    sds = np.sqrt(blur.variances.clip(0))
    if blur.values.shape[1] > 1:  # they may be singular, and of any scales
        units = np.where(sds > 0, sds, 1)
        spectra, axes = np.linalg.eigh(blur.values / Covariances.outer(units))
        white = np.einsum("nij,nj->ni", axes, white * np.sqrt(spectra.clip(0)))
    return rows + white * sds, labels


def _proposed(components: Components, blur: Covariances, generator: np.random.Generator, cut: Truncation) -> Draws:
    """Draws that are given to meet the one column's bounds that cut most from their component."""
    from scipy.special import ndtr, ndtri

    law, rows = components.law, np.arange(len(blur.values))
    sds = np.sqrt(law.covariances.variances[:, cut.columns] + blur.variances[:, None, cut.columns])
    ends = (cut.bounds[:, None, None] - law.means[:, cut.columns]) / sds
    signs = np.where(ends[0] > 0, -1, 1)  # so that the tail is the lower one, which has the digits
    tails = ndtr(ends * signs)
    masses = np.abs(tails[1] - tails[0])
    chances = np.pad(masses.min(axis=2), [(0, 0), (0, bool(components.mixing.box))], constant_values=1)
    chances = (chances * components.mixing.proportions).cumsum(axis=1)
    labels = (generator.random(len(rows))[:, None] * chances[:, -1:] > chances).sum(axis=1)
    labels[labels == len(law.means)] = -1
    drawn = _blurred(components, blur, generator, labels)[0]
    at: Any = rows, labels, masses[rows, labels].argmin(axis=1)
    column, quantiles = cut.columns[at[2]], tails[0][at] + generator.random(len(rows)) * (tails[1] - tails[0])[at]
    wanted = law.means[labels, column] + (signs * sds)[at] * ndtri(quantiles.clip(1e-300, 1 - 1e-16))
    slopes = (law.covariances.matrices[labels, column] + blur.matrices[rows, column]) / sds[at][:, None] ** 2
    return drawn + slopes * ((wanted - drawn[rows, column]) * (labels >= 0))[:, None], labels
