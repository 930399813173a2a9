"""Finding the columns that are constant, or that the others determine."""

import numpy as np

from ..checks import Floats
from ..distribution.set_aside import SetAside
from ..sources.source import Profile

_ROWS_PER_COLUMN = 5  # with fewer complete rows, a dependence can be chance
_MOST_COLUMNS = 300
_EXPLAINED = 1e-9  # the share of a column's variance that rounding may leave


def rows_to_detect(d: int) -> int:
    return (_ROWS_PER_COLUMN + 1) * d if d <= _MOST_COLUMNS else 0


def find_set_aside(profile: Profile, sample: Floats, spacing: Floats, dependent_too: bool) -> SetAside | None:
    d = len(profile.lowest)
    constant = profile.lowest == profile.highest
    if d == 1 or constant.all():
        return None
    intercepts, slopes = np.where(constant, profile.lowest, 0.0), {}
    tolerances = 1e-9 * np.where(intercepts == 0, 1.0, np.maximum(np.abs(intercepts), 1e-130))
    complete = sample[~np.isnan(sample).any(axis=1)] if profile.incomplete else sample
    if dependent_too and d <= _MOST_COLUMNS and len(complete) >= max(_ROWS_PER_COLUMN * d, 20):
        for c, (row, intercept, tolerance) in _dependences(complete, spacing).items():
            slopes[c], intercepts[c], tolerances[c] = row, intercept, tolerance
    columns = np.array(sorted({*np.flatnonzero(constant), *slopes}), np.int64)
    if len(columns) == 0:
        return None
    kept = np.setdiff1d(np.arange(d), columns)
    matrix = np.array([slopes[c][kept] if c in slopes else np.zeros(len(kept)) for c in columns])
    return SetAside(kept, columns, intercepts[columns], matrix, tolerances[columns])


def _clearly_independent(rows: Floats) -> bool:
    centred = rows - rows.mean(axis=0)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)
    products = centred.T @ centred
    try:
        return bool((np.linalg.cholesky(products).diagonal() ** 2 > 10 * _EXPLAINED * products.diagonal()).all())
    except np.linalg.LinAlgError:
        return False


def _dependences(everything: Floats, spacing: Floats) -> dict[int, tuple[Floats, float, float]]:
    """For each column that earlier ones determine: its slopes, intercept and tolerance."""
    few = everything[:: len(everything) // (_ROWS_PER_COLUMN * everything.shape[1])]
    if _clearly_independent(few) or _clearly_independent(everything):
        return {}
    # A wild row would explain nearly all of every column's variance.
    offsets = np.abs(everything - np.median(everything, axis=0))
    reach = 100 * np.quantile(offsets, 0.9, axis=0)
    rows = everything[((offsets <= reach) | (reach == 0)).all(axis=1)]
    if len(rows) < len(everything) / 2:
        return {}
    centre = rows.mean(axis=0)
    centred = rows - centre
    sds = centred.std(axis=0)
    varying = np.flatnonzero(np.ptp(rows, axis=0) > 0)
    standard = centred[:, varying] / sds[varying]
    left = standard.T @ standard / len(rows)  # becomes the covariance given the independent columns so far
    independent: list[int] = []
    found: dict[int, tuple[Floats, float, float]] = {}
    for i, c in enumerate(varying):
        if left[i, i] > _EXPLAINED:
            left[i + 1 :, i + 1 :] -= np.outer(left[i + 1 :, i], left[i, i + 1 :]) / left[i, i]
            independent.append(i)
            continue
        loadings = np.linalg.lstsq(standard[:, independent], standard[:, i], rcond=None)[0]
        parents = varying[independent][np.abs(loadings) > 1e-4]
        slopes = np.zeros(len(sds))
        slopes[parents] = (
            np.linalg.lstsq(centred[:, parents] / sds[parents], centred[:, c], rcond=None)[0] / sds[parents]
        )
        worst = np.abs((everything - centre) @ slopes - (everything[:, c] - centre[c])).max()
        # Groups that are far apart along a line also leave little variance, but more than the values' spacing.
        exact = worst <= max(spacing[c] / 2, 1e-14 * np.abs(rows[:, c]).max())
        if exact:
            found[int(c)] = slopes, centre[c] - centre @ slopes, max(8 * worst, 1e-6 * sds[c])
    return found
