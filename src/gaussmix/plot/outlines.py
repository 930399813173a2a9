"""Components and groups on a plane."""

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from ..checks import Floats, Integers
from ..model.mixture import Mixture
from .lettering import write
from .style import COLOURS, DISTINCT, INK, MARKERS, group_names, group_styles
from .views import Plane

_RADIUS = np.sqrt(-2 * np.log(0.05))  # of the circle that holds 95% of a standard normal
_INSIDE = 0.9  # of a group, within its outline
_RARE = 0.02  # of the rows
_GRID = 140


def draw_components(ax: Axes, plane: Plane, mixture: Mixture, scale: float = 1) -> None:
    """Each component's mean and the ellipse that holds 95% of it, or each group's outline."""
    styles, (lines, owners, centres) = group_styles(mixture)[:-1], outlines(plane, mixture)
    few, grouped = len(styles) <= DISTINCT, mixture.groups is not None
    if few or scale == 1 or not grouped:  # in a small panel, many outlines would hide the rows
        colours = COLOURS[styles[owners]] * [0.8, 0.8, 0.8, 1]
        ax.add_collection(LineCollection(lines, colors=colours, linewidths=1.4 if few else 0.8))
    ax.autoscale_view()
    halo = [withStroke(linewidth=3 * scale**0.5, foreground="white")]
    if few and not grouped:
        for style, (x, y) in zip(styles, centres, strict=True):
            size = 9 * scale**0.5
            ax.plot(x, y, MARKERS[style], color=COLOURS[style], markeredgecolor=INK, markersize=size, path_effects=halo)
    elif not few and scale == 1:
        for name, (x, y) in zip(group_names(mixture), centres, strict=True):
            text = ax.text(x, y, "", ha="center", va="center", fontsize="x-small", color=INK, path_effects=halo)
            text.set(in_layout=False, clip_on=True)
            write(text, name, 16)


def outlines(plane: Plane, mixture: Mixture) -> tuple[list[Floats], Integers, Floats]:
    """Closed lines, the group of each, and a point in each group. Without groups, each component is one."""
    if mixture.groups is None:
        return list(ellipses(plane, mixture.df)), np.arange(mixture.k), plane.means
    regions = [
        _densest_region(mixture.weights[members], plane.means[members], plane.covariances[members])
        for members in mixture.composition.mixing.membership.T > 0
    ]
    owners = np.repeat(np.arange(len(regions)), [len(edges) for edges, _ in regions])
    return [edge for edges, _ in regions for edge in edges], owners, np.array([peak for _, peak in regions])


def ellipses(plane: Plane, df: Floats | None = None) -> Floats:
    """(k, points, 2). From the correlations, which stay exact when the columns differ greatly in scale."""
    sds = np.sqrt(plane.covariances.diagonal(axis1=1, axis2=2))
    lag = np.arccos(np.clip(plane.covariances[:, 0, 1] / sds.prod(axis=1), -1, 1))
    angles = np.linspace(0, 2 * np.pi, 121)[:, None] + lag[:, None, None] * [0, 1]
    radii = _RADIUS if df is None else np.sqrt(df * np.expm1(_RADIUS**2 / df))[:, None, None]
    return plane.means[:, None] + radii * sds[:, None] * np.cos(angles)


def _densest_region(weights: Floats, means: Floats, covariances: Floats) -> tuple[list[Floats], Floats]:
    """Its edges and its peak, found on a grid that spans all but the group's faintest components."""
    shares = (weights + 1e-300) / (weights + 1e-300).sum()
    # A rare group has few rows to a component, so its outline is smoothed rather than drawn around each.
    offsets = means - shares @ means
    covariances = covariances + offsets.T * shares @ offsets * (_RARE / max(weights.sum(), _RARE)) ** 2 / 5
    order, reach = np.argsort(shares), 3.5 * np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    main = order[shares[order].cumsum() > (1 - _INSIDE) / 4]
    low, high = (means - reach)[main].min(axis=0), (means + reach)[main].max(axis=0)
    cell, steps = np.maximum(high - low, 1e-140) / (_GRID - 1), np.arange(_GRID)
    # Widened by most of a cell, so that a thread cannot fall between the lines of the grid.
    seen = Mixture(shares, (means - low) / cell, covariances / np.outer(cell, cell) + np.eye(2) / 2)
    points = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    heights = seen.pdf(points)
    falling = np.sort(heights)[::-1]
    level = falling.take(falling.cumsum().searchsorted(_INSIDE), mode="clip")
    edges = contour_generator(z=heights.reshape(_GRID, _GRID)).lines(float(level))
    return [low + cell * np.asarray(edge) for edge in edges], low + cell * points[heights.argmax()]
