"""The figures that suit a fit."""

from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import agreement
from ..groups import Classifier, Clustering, Grouped
from ..results import Fit
from ..tables import Table
from ..tables.splitting import split_off
from ..verbs.selection import Selection
from .diagnostics import confusion, criteria, trace
from .figures import SIZE, FittedFigure
from .groups import centres, draw_splits, splits_size, tree
from .histograms import histogram
from .kernel_density import density
from .misclassification import uncertainty
from .panels import default_columns, grid_size, pairs
from .planes import contours, projection, scatter
from .quantiles import known_quantiles, qq
from .scene import Model, Scene, labels_of
from .style import DISTINCT, group_names, noun_of

_NOUNS = {"component": "components", "group": "groups", "class": "classes"}


def overview(
    fit: Model, data: Any, *, sample_weight: Any = None, selection: Selection | None = None, truth: Any = None
) -> dict[str, Figure]:
    """The figures that suit a fit, by file stem, the most telling first. Each figure's label is its caption.

    They are made without pyplot, so they open no window and need no closing.

    Args:
        selection: the search that chose the fit, for a plot of its criterion.
        truth: each row's known class, or the name of a column of them, for the cross-table.
    """
    if isinstance(data, Model):
        fit, data = data, fit
    if isinstance(fit, Selection):
        selection, fit = fit if selection is None else selection, fit.best
    data, roles = split_off(data, {"sample_weight": sample_weight, "truth": truth})
    sample_weight, truth = roles.values()
    scene = Scene.of(fit, data, sample_weight)
    mixture, gallery = scene.model, _Gallery()
    if scene.d == 1:
        _add_line(gallery, scene, data, sample_weight, truth)
    else:
        _add_planes(gallery, scene)
    if isinstance(fit, Fit) and fit.provenance.noisy:
        gallery.pop("qq", None)
        for figure in gallery.values():
            figure.set_label(f"{figure.get_label()} The mixture is of the true values, so the rows spread wider.")
    if isinstance(fit, Grouped):
        _add_groups(gallery, scene, fit)
    if truth is not None:
        every_row = scene.bounds is None and scene.kept is ...
        labels = scene.labels if every_row else labels_of(mixture, data)
        table = agreement.confusion(truth, fit.named(labels) if isinstance(fit, Grouped) else labels)
        noun = "label" if isinstance(fit, Classifier) else noun_of(mixture)
        ax = gallery.add("confusion", f"The rows of each known class that fall in each {noun}.")
        confusion(replace(table, noun=noun), ax=ax)
    if selection and len(selection.fits) > 1:
        caption = f"{selection.criterion.upper()} by number of components and covariance family; lower is better."
        criteria(selection, ax=gallery.add("criteria", caption))
    if len(group_names(mixture)) > 1 or mixture.noise:
        caption = f"The chance that each row's label is wrong, which is highest where {_NOUNS[noun_of(mixture)]} meet."
        uncertainty(scene, ax=gallery.add("uncertainty", caption))
    if isinstance(fit, Fit) and fit.n_iter:
        caption = "The log-likelihood at each step of the final run, which follows any search."
        trace(fit, ax=gallery.add("trace", caption))
    return dict(gallery)


class _Gallery(dict[str, Figure]):
    def figure(self, stem: str, caption: str, size: tuple[float, float] = SIZE) -> Figure:
        self[stem] = FittedFigure(size)
        self[stem].set_label(caption)
        return self[stem]

    def add(self, stem: str, caption: str) -> Axes:
        return self.figure(stem, caption).add_subplot()


def _add_line(gallery: _Gallery, scene: Scene, data: Any, sample_weight: Any, truth: Any) -> None:
    noun = noun_of(scene.model)
    rest = ", their sum and any thresholds between them" if scene.model.groups is None else " and their sum"
    caption = f"The data as a histogram, with each {noun}'s curve{rest}."
    histogram(scene, ax=gallery.add("histogram", caption))
    if scene.bounds is None:
        by = f"fitted {noun}" if truth is None else "known class"
        ax = gallery.add("density", f"A kernel density of the data, with the rows as ticks coloured by {by}.")
        if truth is None:
            density(scene, ax=ax)
        else:
            rows = Scene.of(scene.mixture, data)
            density(Table(rows.values, rows.names), truth, sample_weight=sample_weight, ax=ax)
    if scene.bounds is None or len(known_quantiles(scene)[0]) > 1:
        caption = "The data's quantiles against the mixture's; a good fit follows the line."
        qq(scene, ax=gallery.add("qq", caption))


def _add_planes(gallery: _Gallery, scene: Scene) -> None:
    noun, grouped = noun_of(scene.model), scene.model.groups is not None
    lines = f"with {'an outline that holds 90%' if grouped else 'the ellipse that holds 95%'} of each {noun}"
    if scene.d == 2:
        scatter(scene, ax=gallery.add("clusters", f"The rows by {noun}, {lines}."))
        caption = "Contours of the fitted density over the rows, each with the share of the mixture inside it."
        contours(scene, ax=gallery.add("contours", caption))
        return
    count, side = len(group_names(scene.model)), len(default_columns(scene))
    aim = f"best separates the {_NOUNS[noun]}" if count > 1 else "shows most of their spread"
    projection(scene, ax=gallery.add("clusters", f"The rows on the plane that {aim}, {lines}."))
    which = "columns" if side == scene.d else f"the {side} columns that best separate the {_NOUNS[noun]}"
    lines = f"by {noun}" if grouped and count > DISTINCT else lines
    pairs(scene, ax=gallery.figure("pairs", f"Each pair of {which}, {lines}.", grid_size(side)))


def _add_groups(gallery: _Gallery, scene: Scene, groups: Grouped) -> None:
    if isinstance(groups, Clustering) and groups.k > 1 and scene.d > 2:
        caption = "Each split of the tree, from the top, with its own rows on the two columns that show it best."
        draw_splits(groups, scene, gallery.figure("splits", caption, splits_size(groups)))
    if groups.k > 1 and scene.d > 2:
        centres(groups, ax=gallery.add("centres", f"How high each {groups.noun} lies in each column."))
    if isinstance(groups, Clustering) and groups.mixture.k > 1:
        tree(groups, ax=gallery.add("tree", "How the groups and their parts join. A long gap makes a clear level."))
