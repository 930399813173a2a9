"""Plots of groups; and planes of transformed and heavy-tailed mixtures."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.path import Path

import gaussmix as gm


@pytest.fixture(autouse=True)
def _no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def moons():
    rng = np.random.default_rng(0)
    angles, side = rng.uniform(0, np.pi, 800), np.repeat([1, -1], 400)
    rows = np.c_[np.cos(angles) + side / 2, side * (np.sin(angles) - 0.2)] + rng.normal(0, 0.06, (800, 2))
    return gm.cluster(rows, 2), rows


def lines_of(ax):
    return next(part for part in ax.collections if isinstance(part, LineCollection)).get_segments()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_an_outline_holds_nine_tenths_of_its_group(moons):
    ax = gm.plot.scatter(*moons)
    assert legend_of(ax) == ["group 0 (50%)", "group 1 (50%)"]
    inside = sum(Path(line).contains_points(moons[1]) for line in lines_of(ax))
    assert inside.max() == 1
    assert 0.87 < inside.mean() < 0.95


def test_the_tree_has_k_branches_at_its_cut(moons):
    for k in (1, 2, 4):
        ax = gm.plot.tree(moons[0].cut(k))
        (cut,) = {ax.lines[0].get_ydata()[0]}
        assert sum(line[1, 1] > cut for line in lines_of(ax)) == k - 1


def test_each_split_shows_only_its_own_rows(moons):
    panels = gm.plot.splits(moons[0].cut(3), moons[1])
    assert [sum(len(part.get_offsets()) for part in panel.collections[:2]) for panel in panels] == [800, 400]


def test_a_histogram_has_a_curve_for_each_class(moons):
    model = gm.fit_classes(moons[1], np.repeat(["up", "down"], 400))
    ax = gm.plot.histogram(model, moons[1], column=1)
    assert legend_of(ax) == ["down (50%)", "up (50%)", "mixture"]
    assert [np.trapezoid(y, x) for x, y in map(np.transpose, lines_of(ax))] == pytest.approx([0.5, 0.5], abs=0.02)
    heights = gm.plot.centres(model).images[0].get_array()
    assert heights[1, 1] > 0 > heights[0, 1]


def test_an_ellipse_of_student_t_holds_its_share():
    mixture = gm.Mixture(means=[[0, 0]], scales=[[2, 1], [1, 2]], df=2)
    (ellipse,) = lines_of(gm.plot.scatter(mixture))
    assert Path(ellipse).contains_points(mixture.sample(20_000, seed=0)[0]).mean() == pytest.approx(0.95, abs=0.005)


@pytest.mark.parametrize("draw", [gm.plot.scatter, gm.plot.contours, gm.plot.uncertainty, gm.plot.pairs])
def test_planes_of_a_transformed_mixture_are_in_the_users_units(draw):
    mixture = gm.Mixture(means=[[3, 3], [8, 8]], sds=0.5, transform="log")
    rows = mixture.sample(200, seed=0)[0]
    ax = draw(mixture, rows)
    ax = ax[1, 0] if isinstance(ax, np.ndarray) else ax
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert 1 < ax.get_xlim()[0] < rows[:, 0].min() < rows[:, 0].max() < ax.get_xlim()[1] < 1e5


def test_plots_of_groups_refuse_other_models():
    with pytest.raises(gm.GaussmixError, match=r"gm\.cluster"):
        gm.plot.tree(gm.Mixture(means=[0, 1], sds=1))
