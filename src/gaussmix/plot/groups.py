"""Pictures that only groups have: their tree, their centres and the splits that lead to them."""

from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..checks import Floats, plural
from ..errors import GaussmixError
from ..groups import Clustering, Grouped
from ..model.composition import Composition
from ..model.mixture import Mixture, mixture_of
from .figures import new_figure
from .lettering import write_ticks
from .marks import draw_rows
from .outlines import draw_components
from .scene import Scene
from .style import COLOURS, INK, group_names, group_styles, prepare, remark, share, spread_by_group
from .units import in_user_units, on_model_scale
from .views import along_columns, complementary_columns, require_plane

_FINER = 8  # levels below the cut that the tree shows
_MOST_NAMED = 40  # groups or columns along an axis
_MOST_LISTED = 4  # groups in a title
_MOST_SPLITS, _ACROSS, _PANEL = 20, 4, 2.7  # panels, and their inches


def tree(groups: Clustering, *, ax: Axes | None = None) -> Axes:
    """The order in which the groups and their parts join. A join is as high as the two sides are plainly apart."""
    _require(groups, Clustering, "gm.cluster")
    whole, k, own = groups.tree, groups.k, np.asarray(groups.mixture.groups)
    count = min(k + _FINER, whole.k)
    branch, joins = whole.cut(count), list(zip(whole.joins, whole.separations, strict=True))[whole.k - count :]
    group_of = np.empty(count, int)
    group_of[branch] = own
    leaves, merged = {leaf: [leaf] for leaf in range(count)}, []
    for pair, height in joins:
        a, b = sorted(branch[pair], key=group_of.__getitem__)
        merged.append((a, b, height))
        leaves[a], branch = leaves[a] + leaves.pop(b), np.where(branch == b, a, branch)
    (order,), styles = leaves.values(), group_styles(groups.mixture)
    tips = np.column_stack([np.argsort(order), np.zeros(count)])
    ax = prepare(ax, "group", "separation")
    ax.scatter(tips[:, 0], tips[:, 1], color=COLOURS[styles[group_of]], s=25, zorder=3, clip_on=False)
    lines, colours, places = [], [], np.bincount(group_of, tips[:, 0]) / np.bincount(group_of)
    for a, b, height in merged:
        (left, low), (right, high) = tips[[a, b]]
        lines.append([(left, low), (left, height), (right, height), (right, high)])
        colours.append(COLOURS[styles[group_of[a]]] if len(lines) <= count - k else INK)
        tips[a] = (left + right) / 2, height
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=1.4))
    heights = [0, *whole.separations, 1]
    ax.axhline((heights[-k] + heights[-k - 1]) / 2, color=INK, linestyle="--", linewidth=0.8)
    ax.set(xlim=(-0.7, count - 0.3), ylim=(-0.02, 1.02))
    names = [f"{j}\n{share(weight)}" if k <= 8 else str(j) for j, weight in enumerate(groups.weights)]
    stride = -(-k // _MOST_NAMED)
    ax.set_xticks(places[::stride], names[::stride], fontsize="small" if k <= 20 else "x-small")
    ax.tick_params("x", length=0)
    remark(ax, f"Cut at {plural(k, 'group')}, with clarity {groups.clarity:.2f}")
    return ax


def centres(groups: Grouped, *, ax: Axes | None = None) -> Axes:
    """A heat map of each group's centre, from the mean of all rows, in sds within a group."""
    _require(groups, Grouped, "gm.cluster or gm.fit_classes")
    mixture = groups.mixture
    weights, means, variances = spread_by_group(mixture)
    heights = (means - weights @ means) / np.sqrt(weights @ variances)
    shown = np.sort(np.argsort(-np.ptp(heights, axis=0), kind="stable")[:_MOST_NAMED])
    ax, top = prepare(ax, "", groups.noun), float(np.clip(np.abs(heights).max(), 1, 3))
    image = ax.imshow(heights[:, shown], cmap="RdBu_r", vmin=-top, vmax=top, aspect="auto", interpolation="nearest")
    names = [f"{name} ({share(weight)})" for name, weight in zip(group_names(mixture), weights, strict=True)]
    stride = -(-groups.k // _MOST_NAMED)
    write_ticks(ax.yaxis, range(0, groups.k, stride), names[::stride])
    write_ticks(ax.xaxis, range(len(shown)), [mixture.columns[c] if mixture.columns else c for c in shown])
    ax.tick_params(length=0, labelsize="small" if groups.k <= 20 else "x-small")
    ax.tick_params("x", labelrotation=45, labelrotation_mode="xtick")
    ax.spines[:].set_visible(False)
    ends = "both" if np.abs(heights[:, shown]).max() > top else "neither"
    ax.figure.colorbar(image, ax=ax, label="sds from the mean", fraction=0.04, extend=ends).outline.set_visible(False)
    if len(shown) < mixture.d:
        remark(ax, f"{len(shown)} of {mixture.d:,} columns")
    return ax


def splits(model: Any = None, data: Any = None, *, sample_weight: Any = None, ax: Figure | None = None) -> NDArray[Any]:
    """The gates: each split of the tree from the top, with its own rows, on the two columns that show it best.

    Args:
        ax: a figure in which to make the panels, which are returned.
    """
    if isinstance(data, Grouped):
        model, data = data, model
    _require(model, Clustering, "gm.cluster")
    return draw_splits(model, Scene.of(model, data, sample_weight), ax)


def splits_size(groups: Clustering) -> tuple[float, float]:
    count = min(groups.k - 1, _MOST_SPLITS)
    return _PANEL * max(min(count, _ACROSS), 1.5), _PANEL * max(-(-count // _ACROSS), 1.4)


def draw_splits(groups: Clustering, scene: Scene, figure: Figure | None) -> NDArray[Any]:
    require_plane(scene.require_rows())
    if groups.k == 1 or not isinstance(figure, Figure | None):
        raise GaussmixError("This plot needs at least two groups, and as ax a figure or nothing.")
    (scene, transforms), count = on_model_scale(scene), min(groups.k - 1, _MOST_SPLITS)
    figure, own = figure or new_figure(splits_size(groups)), np.asarray(groups.mixture.groups)
    panels = [figure.add_subplot(-(-count // _ACROSS), min(count, _ACROSS), i + 1) for i in range(count)]
    for level, panel in enumerate(panels, 2):
        cut = groups.tree.cut(level)
        sides = [cut == cut[j] for j in groups.tree.joins[1 - level]]
        sides.sort(key=lambda side: own[side].min())
        pair = _as_two_groups(scene.model, sides)
        chosen, rows = complementary_columns(pair, 2), np.isin(scene.labels, own[sides[0] | sides[1]])
        weights = None if scene.weights is None else scene.weights[rows]
        plane = along_columns(Scene(pair, scene.values[rows], scene.names), chosen)
        prepare(panel, *plane.names).tick_params(labelsize="x-small")
        draw_rows(panel, plane, np.isin(scene.labels[rows], own[sides[1]]).astype(np.int64), weights, scale=0.5)
        draw_components(panel, plane, pair, scale=0.5)
        for style, (side, place) in enumerate(zip(sides, ("left", "right"), strict=True)):
            title = _described(np.unique(own[side]), groups.weights, spread_by_group(pair)[0][style])
            panel.set_title(title, loc=cast(Any, place), fontsize="x-small", fontweight="bold", color=COLOURS[style])
        panel.locator_params(nbins=4)
        in_user_units(panel, *(transforms[c] for c in chosen))
    return np.array(panels, object)


def _as_two_groups(mixture: Mixture, sides: list[NDArray[np.bool_]]) -> Mixture:
    both = np.flatnonzero(sides[0] | sides[1])
    part = mixture.composition.components.take(both)
    mixing = part.mixing._replace(proportions=part.mixing.weights / part.mixing.weights.sum()).grouped(sides[1][both])
    return mixture_of(Composition(part._replace(mixing=mixing), mixture.composition.columns))


def _described(members: NDArray[Any], weights: Floats, of_parent: float) -> str:
    listed = ", ".join(map(str, members[:_MOST_LISTED])) + ", …" * (len(members) > _MOST_LISTED)
    return (
        f"group{'s' * (len(members) > 1)} {listed}\n{share(of_parent)} of these\n{share(weights[members].sum())} of all"
    )


def _require(model: Any, kind: type, maker: str) -> None:
    if not isinstance(model, kind):
        raise GaussmixError(f"This plot needs what {maker} returns, not {type(model).__name__}.")
