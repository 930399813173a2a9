"""Components on a plane."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from ..checks import Floats
from ..model.mixture import Mixture
from .lettering import write
from .style import COLOURS, DISTINCT, INK, MARKERS, component_names, component_styles
from .views import Plane

_RADIUS = np.sqrt(-2 * np.log(0.05))  # of the circle that holds 95% of a standard normal


def draw_components(ax: Axes, plane: Plane, mixture: Mixture, scale: float = 1) -> None:
    """Each component's mean, and the ellipse that holds 95% of it."""
    styles = component_styles(mixture)[:-1]
    colours = COLOURS[styles] * [0.8, 0.8, 0.8, 1]
    outlines = list(ellipses(plane))
    ax.add_collection(LineCollection(outlines, colors=colours, linewidths=1.4 if mixture.k <= DISTINCT else 0.8))
    ax.autoscale_view()
    halo = [withStroke(linewidth=3 * scale**0.5, foreground="white")]
    if mixture.k <= DISTINCT:
        for style, (x, y) in zip(styles, plane.means, strict=True):
            ax.plot(
                x,
                y,
                MARKERS[style],
                color=COLOURS[style],
                markeredgecolor=INK,
                markersize=9 * scale**0.5,
                path_effects=halo,
            )
    elif scale == 1:
        for name, (x, y) in zip(component_names(mixture), plane.means, strict=True):
            text = ax.text(x, y, "", ha="center", va="center", fontsize="x-small", color=INK, path_effects=halo)
            text.set(in_layout=False, clip_on=True)
            write(text, name, 16)


def ellipses(plane: Plane) -> Floats:
    """(k, points, 2). From the correlations, which stay exact when the columns differ greatly in scale."""
    sds = np.sqrt(plane.covariances.diagonal(axis1=1, axis2=2))
    lag = np.arccos(np.clip(plane.covariances[:, 0, 1] / sds.prod(axis=1), -1, 1))
    angles = np.linspace(0, 2 * np.pi, 121)[:, None] + lag[:, None, None] * [0, 1]
    return plane.means[:, None] + _RADIUS * sds[:, None] * np.cos(angles)
