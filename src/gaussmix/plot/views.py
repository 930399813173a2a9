"""The directions along which to look at many columns."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats
from ..errors import GaussmixError
from ..model.mixture import Mixture
from .scene import Scene
from .style import group_names, spread_by_group

_MOST_PROJECTED = 100  # columns; a wide diagonal model would not fit in memory as matrices


class Plane(NamedTuple):
    """The rows and the components as seen along two directions."""

    x: Floats
    y: Floats
    means: Floats
    covariances: Floats  # of Student's t, the scales
    names: tuple[str, str]
    columns: tuple[int, ...] = ()  # if the directions are columns


def along_columns(scene: Scene, columns: Any) -> Plane:
    """Two columns, the first two by default."""
    require_plane(scene)
    chosen = scene.positions((0, 1) if columns is None else columns)
    if len(chosen) != 2:
        raise GaussmixError(f"This plot shows two columns, not {len(chosen)}. Name two, or use pairs.")
    part = scene.mixture and scene.mixture.marginal(chosen)
    means, covariances = (part.means, part.scales) if part else (np.empty((0, 2)), np.empty((0, 2, 2)))
    x, y = chosen
    return Plane(scene.column(x), scene.column(y), means, covariances, (scene.name(x), scene.name(y)), (x, y))


def along_discriminants(scene: Scene) -> Plane:
    """The plane on which the components lie furthest apart. Missing cells take their conditional means."""
    require_plane(scene)
    chosen = _telling_columns(scene.model)
    part, values = scene.model.marginal(chosen), scene.values
    if (gaps := np.isnan(values)).any():
        values = np.where(gaps.all(axis=1, keepdims=True), np.nan, scene.model.impute(values))
    directions = _discriminants(part)
    x, y = (
        directions.T @ (values if len(chosen) == scene.d else values[:, chosen]).T - (part.mean @ directions)[:, None]
    )
    kind = "discriminant direction" if len(group_names(part)) > 1 else "principal direction"
    covariances = directions.T @ part.scales @ directions
    return Plane(x, y, (part.means - part.mean) @ directions, covariances, (f"{kind} 1", f"{kind} 2"))


def complementary_columns(mixture: Mixture, most: int) -> list[int]:
    """Columns that separate the components, each the best addition to those before it (by Wilks' lambda)."""
    candidates, chosen = _telling_columns(mixture), list[int]()
    within, between = _scatters(mixture.marginal(candidates))
    total = within + between
    floor = 1e-3 * total.diagonal()  # a column that the chosen ones nearly determine adds nothing to see
    for _ in range(min(most, len(candidates))):
        gains = (total.diagonal() + floor) / (within.diagonal() + floor)
        gains[chosen] = -1
        chosen.append(best := int(gains.round(9).argmax()))
        within, total = (m - np.outer(m[best], m[best]) / (m[best, best] + floor[best]) for m in (within, total))
    return [candidates[column] for column in sorted(chosen)]


def _telling_columns(mixture: Mixture) -> list[int]:
    """The columns in which the means differ most for their spread, in the table's order."""
    weights, means, variances = spread_by_group(mixture)
    ratios = weights @ (means - np.average(means, 0, weights)) ** 2 / (weights @ variances)
    return sorted(np.argsort(-ratios.round(9), kind="stable")[:_MOST_PROJECTED].tolist())


def _scatters(mixture: Mixture) -> tuple[Floats, Floats]:
    """The covariance within groups, and that of their means."""
    weights = mixture.weights / mixture.weights.sum()
    centres = mixture.means if mixture.groups is None else spread_by_group(mixture)[1][mixture.groups]
    inner, outer = mixture.means - centres, centres - weights @ centres
    return np.tensordot(weights, mixture.scales, 1) + inner.T * weights @ inner, outer.T * weights @ outer


def require_plane(scene: Scene) -> None:
    if scene.d < 2:
        raise GaussmixError("This plot needs two columns, and the data have one. Use histogram or density.")


def _discriminants(mixture: Mixture) -> Floats:
    """Fisher's two directions, (d, 2), in units of the spread within components."""
    within, between = _scatters(mixture)
    sds = np.sqrt((within + between).diagonal())
    variances, axes = np.linalg.eigh((within + between) / np.outer(sds, sds))
    variances = np.maximum(variances, 1e-6)  # a column that the others determine has no direction of its own
    whiten = axes / np.sqrt(variances) / sds[:, None]
    # Two means give one direction, and one gives none. Differences in shape, then principal axes, fill the plane.
    shapes = whiten.T @ (mixture.scales - within) @ whiten
    interest = whiten.T @ between @ whiten + 1e-4 * np.tensordot(mixture.weights, shapes @ shapes, 1)
    directions = whiten @ np.linalg.eigh(interest + 1e-8 * np.diag(variances))[1][:, :-3:-1]
    signs = np.sign(directions[np.abs(directions * sds[:, None]).argmax(axis=0), [0, 1]])
    return directions * signs / np.sqrt((directions.T @ within @ directions).diagonal())
