"""Finding the columns that are constant, or that the others determine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from ..kernels.batch import Batch
from ..kernels.relations import CANCELLED, MOST_RELATED
from ..model.columns.set_aside import SetAside
from ..sources.source import Profile

Relation = tuple[Floats, float, float]  # slopes on all the columns, intercept and tolerance
_ROWS_PER_COLUMN = 5  # with fewer complete rows, a dependence can be chance
_LEAST_ROWS = 20
_SELECTION_ROWS = 400
_EXPLAINED = 1e-9  # the share of a column's variance that rounding may leave


def rows_to_detect(d: int) -> int:
    return (_ROWS_PER_COLUMN + 1) * d if d <= MOST_RELATED else 0


def find_set_aside(profile: Profile, sample: Floats, spacing: Floats, dependent_too: bool) -> SetAside | None:
    d = len(profile.lowest)
    constant = profile.lowest == profile.highest
    if d == 1 or constant.all():
        return None
    intercepts, slopes = np.where(constant, profile.lowest, 0.0), {}
    tolerances = 1e-9 * np.where(intercepts == 0, 1.0, np.maximum(np.abs(intercepts), 1e-130))
    if dependent_too and d <= MOST_RELATED:
        complete = sample[~np.isnan(sample).any(axis=1)] if profile.incomplete else sample
        if _enough(len(complete), d):
            found = _dependences(complete, spacing)
        elif profile.incomplete and not (len(complete) > d and _clearly_independent(complete)):
            found = _dependences_among_gaps(sample, spacing)
        else:
            found = {}
        for c, (row, intercept, tolerance) in found.items():
            slopes[c], intercepts[c], tolerances[c] = row, intercept, tolerance
    columns = np.array(sorted({*np.flatnonzero(constant), *slopes}), np.int64)
    if len(columns) == 0:
        return None
    kept = np.setdiff1d(np.arange(d), columns)
    matrix = np.array([slopes[c][kept] if c in slopes else np.zeros(len(kept)) for c in columns])
    return SetAside(kept, columns, intercepts[columns], matrix, tolerances[columns])


def informed_sample(sample: Batch, set_aside: SetAside) -> Batch:
    """With the cells that the relations determine. Rounding error must not hide their ties with others."""
    informed, count = set_aside.informed(sample), len(sample.values)
    for c, slopes in zip(set_aside.kept, np.abs(set_aside.slopes.T), strict=True):
        if slopes.any():
            order = np.argsort(deduced := np.isnan(sample.values[:, c]), kind="stable")
            values = informed.values[order, c]
            cells = np.round(values / (set_aside.tolerances[slopes > 0] / slopes[slopes > 0]).max())
            _, first, place = np.unique(cells, return_index=True, return_inverse=True)
            informed.values[deduced, c] = values[first[place]][count - deduced.sum() :]
    return informed


def _enough(rows: Any, columns: int) -> Any:
    return rows >= max(_ROWS_PER_COLUMN * columns, _LEAST_ROWS)


def _dependences_among_gaps(sample: Floats, spacing: Floats) -> dict[int, Relation]:
    """Where few rows are complete, each relation is sought in the rows that have its own columns."""
    d, observed = sample.shape[1], ~np.isnan(sample)
    equations: dict[
        int, NDArray[Any]
    ] = {}  # for each column: the slopes, with -1 for itself, the intercept and tolerance
    for target in range(d):
        columns = _explaining(sample, observed, target)
        rows = sample[:, columns][observed[:, columns].all(axis=1)]
        for place, relation in (_dependences(rows, spacing[columns]) if columns else {}).items():
            new = np.zeros(d + 2)
            new[columns], new[d], new[d + 1] = relation
            new[columns[place]] = -1
            for c, equation in equations.items():
                new = _without(new, c, equation)
            if np.count_nonzero(new[:d]) > 1:
                last = int(np.flatnonzero(new[:d])[-1])
                new = np.append(new[:-1] / -new[last], new[-1] / abs(new[last]))
                equations = {c: _without(equation, last, new) for c, equation in equations.items()} | {last: new}
    return {c: (equation[:d] * (np.arange(d) != c), equation[d], equation[d + 1]) for c, equation in equations.items()}


def _without(equation: Floats, column: int, solved: Floats) -> Floats:
    """With that column replaced by what it equals."""
    result = equation + equation[column] * solved
    result[:-2] *= np.abs(result[:-2]) > CANCELLED * np.abs(equation[:-2])
    result[-1] = equation[-1] + abs(equation[column]) * solved[-1]
    return result


def _explaining(sample: Floats, observed: NDArray[np.bool_], target: int) -> list[int]:
    """The target and columns that together determine it, by forward selection; none if the gains cease first."""
    columns, shared = [target], np.flatnonzero(observed[:, target])
    while len(shared):
        some = shared[:: len(shared) // _SELECTION_ROWS + 1]
        rows, seen = sample[some], observed[some]
        counts = seen.sum(axis=0)
        centred = np.where(seen, rows - np.nansum(rows, axis=0) / np.maximum(counts, 1), 0.0)
        centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)
        basis = np.linalg.qr(centred[:, columns[1:]])[0]
        left = (centred - basis @ (basis.T @ centred)) * seen
        residual = left[:, target]
        if residual @ residual <= _EXPLAINED * (centred[:, target] @ centred[:, target]):
            return sorted(columns) if len(columns) > 1 else []
        usable = _enough(counts * len(shared) / len(some), len(columns) + 1)
        usable[columns] = False
        lengths = np.sqrt(residual**2 @ seen) * np.linalg.norm(left, axis=0)
        evidence = usable * counts * (residual @ left / np.maximum(lengths, 1e-300)) ** 2
        if evidence.max() <= 2 * np.log(len(counts)):  # about the chi-squared of the best of unrelated columns
            break
        columns.append(int(evidence.argmax()))
        shared = shared[observed[shared, columns[-1]]]
    return []


def _clearly_independent(rows: Floats) -> bool:
    centred = rows - rows.mean(axis=0)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)
    products = centred.T @ centred
    try:
        return bool((np.linalg.cholesky(products).diagonal() ** 2 > 10 * _EXPLAINED * products.diagonal()).all())
    except np.linalg.LinAlgError:
        return False


def _dependences(everything: Floats, spacing: Floats) -> dict[int, Relation]:
    """For each column that earlier ones determine, how they do."""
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
    found: dict[int, Relation] = {}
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
