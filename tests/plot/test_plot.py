"""The plots, judged by what they draw. Rendering one also shows that it gives no warning."""

import io
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from numpy.testing import assert_allclose
from scipy import stats

import gaussmix as gm
from gaussmix import plot
from gaussmix.plot import lettering

PENGUINS = pl.read_csv(Path(__file__).parents[2] / "examples" / "penguins.csv")
LINE = gm.Mixture([0.3, 0.7], [0, 5], sds=[1, 1.5])
PLANE = gm.Mixture([0.4, 0.6], [[0, 0], [6, 300]], [[1, 60], [60, 10_000]], columns=["a", "b"])
X = LINE.sample(500, seed=0)[0][:, 0]
XY = PLANE.sample(300, seed=0)[0]


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def choice():
    return gm.select(PENGUINS.drop("label"), k=range(1, 4), covariance=["full", "tied", "spherical"])


def render(ax):
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=40)
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def remark(ax):
    return ax.get_title("right")


def markers(ax):
    return [np.asarray(each.get_offsets()) for each in ax.collections if isinstance(each, PathCollection)]


def outlines(ax):
    return [each for each in ax.collections if isinstance(each, LineCollection)][-1].get_segments()


def bars(ax):
    heights, edges, _ = ax.patches[0].get_data()
    return heights * np.diff(edges), edges


def test_histogram_has_the_density_and_the_threshold():
    ax = render(plot.histogram(LINE, X))
    shares, edges = bars(ax)
    assert_allclose(shares * len(X), np.histogram(X, edges)[0])
    assert shares.sum() == pytest.approx(1)
    total, threshold = ax.lines
    assert_allclose(total.get_ydata(), LINE.pdf(total.get_xdata()))
    assert threshold.get_xdata()[0] == LINE.thresholds()[0]
    assert legend(ax)[:3] == ["component 0 (30%)", "component 1 (70%)", "mixture"]


def test_a_marginal_histogram_has_no_thresholds():
    ax = plot.histogram(PLANE, XY, column="b", bins=7)
    (total,) = ax.lines
    assert_allclose(total.get_ydata(), PLANE.marginal("b").pdf(total.get_xdata()))
    assert (ax.get_xlabel(), len(bars(ax)[0])) == ("b", 7)


def test_bins_hold_equally_many_rounded_values():
    shares, _ = bars(plot.histogram(np.tile(np.arange(70) / 10, 5)))
    assert_allclose(shares[:-1], shares[0])


def test_weights_are_repeated_rows():
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    repeated = np.repeat(X, counts)
    assert_allclose(bars(plot.histogram(LINE, X, sample_weight=counts))[0], bars(plot.histogram(LINE, repeated))[0])
    frame = pl.DataFrame({"x": X, "n": counts})
    weighted, plain = plot.density(frame, sample_weight="n"), plot.density(repeated)
    assert_allclose(weighted.lines[0].get_xydata(), plain.lines[0].get_xydata(), atol=1e-12)
    assert len(np.concatenate(markers(plot.scatter(PLANE, XY, sample_weight=counts[:300])))) == (counts[:300] > 0).sum()


def test_intervals_keep_their_bins_and_open_ends_are_reported():
    binned = gm.Intervals([-np.inf, 0, 1, 4], [0, 1, 4, np.inf], [10, 20, 30, 40])
    ax = render(plot.histogram(LINE, binned))
    assert_allclose(bars(ax)[0], [0.2, 0.3])
    assert "50 rows in open intervals" in remark(ax)
    assert_allclose(plot.qq(LINE, binned).lines[0].get_xydata().T, [LINE.ppf([0.1, 0.3, 0.6]), [0, 1, 4]])
    assert list(plot.overview(LINE, binned)) == ["histogram", "qq", "uncertainty"]


def test_overlapping_intervals_are_spread_over_the_bins():
    assert_allclose(bars(plot.histogram(gm.Intervals([0, 1, 2.5], [2, 3, 2.5]), bins=[0, 1, 2, 3]))[0] * 6, [1, 2, 3])


def test_a_point_mass_does_not_flatten_the_histogram():
    mixture = gm.Mixture([0.2, 0.8], [0, 5], sds=[1e-9, 1])
    ax = render(plot.histogram(mixture, mixture.sample(500, seed=0)[0]))
    assert ax.get_ylim()[1] < 2
    assert markers(ax)[0][:, 0].tolist() == [0]


def test_strays_are_counted_and_far_components_stay_in_view():
    for ax in [plot.histogram(LINE, [*X, -9999]), plot.scatter(PLANE, np.vstack([XY, [-9999, 0]]))]:
        assert ax.get_xlim()[0] > -20
        assert "1 row " in remark(ax)
    rare = gm.Mixture([0.995, 0.005], [0, 1000], sds=[1, 1])
    assert plot.histogram(rare, rare.sample(2000, seed=0)[0]).get_xlim()[1] > 1000


def test_density_is_the_kernel_estimate_with_a_tick_for_each_row():
    classes = ["low" if value < 2 else "high" for value in X[:-1]] + [None]
    ax = render(plot.density(X, classes, bandwidth=0.4))
    x, heights = ax.lines[0].get_xydata().T
    assert_allclose(heights, stats.norm.pdf(x[:, None], X, 0.4).mean(axis=1), atol=3e-4)
    assert legend(ax) == ["high", "low", "no class", "all rows"]
    assert [tick[0, 0] for tick in outlines(ax)] == X.tolist()
    assert len(set(zip(classes, map(tuple, ax.collections[-1].get_colors()), strict=True))) == 3


def test_qq_pairs_the_sorted_rows_with_the_quantiles():
    expected, found = render(plot.qq(LINE, [*X, np.nan])).lines[0].get_xydata().T
    assert_allclose(found, np.sort(X))
    assert_allclose(LINE.cdf(expected), (np.arange(len(X)) + 0.5) / len(X))


def test_scatter_has_a_marker_and_an_ellipse_for_each_component():
    ax = render(plot.scatter(PLANE, XY))
    labels = PLANE.predict(XY)
    assert sorted(map(len, markers(ax))) == sorted(np.bincount(labels))
    assert [line.get_marker() for line in ax.lines] == ["o", "s"]
    for outline, mean, covariance in zip(outlines(ax), PLANE.means, PLANE.covariances, strict=True):
        distances = ((outline - mean) @ np.linalg.inv(covariance) * (outline - mean)).sum(axis=1)
        assert_allclose(distances, stats.chi2.ppf(0.95, 2))


def test_columns_are_matched_by_name_and_arguments_by_type():
    frame = pl.DataFrame({"note": ["text"] * len(XY), "b": XY[:, 1], "a": XY[:, 0]})
    assert_allclose(markers(plot.scatter(frame, PLANE))[0], markers(plot.scatter(PLANE, XY))[0])
    ax = plot.scatter(frame, columns=["b", "a"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "a")
    assert_allclose(markers(ax)[0], XY[:, ::-1])


def test_a_row_with_one_coordinate_is_a_tick():
    ax = render(plot.scatter(np.vstack([XY, [2.5, np.nan], [np.nan, np.nan]])))
    assert len(markers(ax)[0]) == len(XY)
    assert [tick[0, 0] for tick in outlines(ax)] == [2.5]


def test_noise_has_its_own_marker():
    noisy = gm.Mixture([0.9], [[0, 0]], np.eye(2), noise=gm.Noise(0.1, [-9, -9], [9, 9]))
    rows = noisy.sample(300, seed=0)[0]
    ax = render(plot.scatter(noisy, rows))
    assert_allclose(markers(ax)[-1], rows[noisy.predict(rows) == -1])
    assert legend(ax)[-1] == "noise (10%)"
    assert "99%" not in legend(render(plot.contours(noisy, rows)))


def test_many_rows_are_an_image_that_keeps_a_lone_row():
    rows = np.vstack([PLANE.sample(30_000, seed=0)[0], [12, -500]])
    ax = render(plot.scatter(PLANE, rows))
    assert markers(ax) == []
    assert ax.images[0].get_array()[0, -1, 3] > 0.3
    assert len(render(plot.uncertainty(PLANE, rows)).images) == 1


def test_a_hundred_components_are_numbered_and_neighbours_differ():
    grid = gm.Mixture(means=np.indices((10, 10)).reshape(2, -1).T, covariances=0.01 * np.eye(2))
    ax = render(plot.scatter(grid, grid.sample(1000, seed=0)[0]))
    assert [text.get_text() for text in ax.texts] == [str(j) for j in range(100)]
    colours = ax.collections[-1].get_colors().reshape(10, 10, 4)
    assert all(np.diff(colours, axis=axis).any(axis=2).all() for axis in (0, 1))


def test_contours_hold_their_share():
    ax = render(plot.contours(PLANE))
    assert legend(ax) == ["25%", "50%", "75%", "90%", "99%"]
    heights = PLANE.pdf(PLANE.sample(20_000, seed=1)[0])
    shares = [(heights > level).mean() for level in ax.collections[-1].levels]
    assert_allclose(shares, [0.99, 0.9, 0.75, 0.5, 0.25], atol=0.02)


def test_projection_finds_a_separation_that_larger_columns_hide():
    sds = np.array([100, 100, 100, 1, 100, 100])
    hidden = gm.Mixture(means=[[0] * 6, [0, 0, 0, 12, 0, 0]], sds=[sds, sds])
    rows = hidden.sample(200, seed=0)[0]
    rows[::7, 0] = np.nan
    first, second = sorted(markers(render(plot.projection(hidden, rows))), key=lambda group: group[:, 0].mean())
    assert len(first) + len(second) == 200
    assert first[:, 0].max() < second[:, 0].min()
    assert plot.pairs(hidden, rows, columns=[3, 0])[1, 0].get_xlabel() == "column 3"


def test_pairs_passes_over_a_copy_of_a_column():
    covariance = np.eye(6)
    covariance[0, 1] = covariance[1, 0] = 0.99999
    grid = plot.pairs(
        model := gm.Mixture(means=[[0] * 6, [9, 9, 3, 3, 3, 3]], covariances=covariance), model.sample(50, 0)[0]
    )
    assert [ax.get_xlabel() for ax in grid[-1]] == [f"column {j}" for j in (0, 2, 3, 4, 5)]
    assert grid[1, 1].get_xlim() == grid[4, 1].get_xlim() == grid[1, 0].get_ylim()


def test_uncertainty_is_the_mixtures():
    for values, doubt in (group.T for group in markers(render(plot.uncertainty(LINE, X)))):
        assert_allclose(doubt, LINE.uncertainty(values))
    (rows,) = markers(render(plot.uncertainty(PLANE, XY)))
    assert_allclose(rows[-1], XY[PLANE.uncertainty(XY).argmax()])


def test_trace_and_criteria_show_the_fits(choice):
    assert_allclose(render(plot.trace(choice)).lines[0].get_ydata(), choice.best.trace)
    ax = render(plot.bic(choice))
    for name, line in zip(legend(ax)[:-1], ax.lines, strict=False):
        assert_allclose(line.get_ydata(), [choice.fits[name[:3], k].bic for k in (1, 2, 3)])
    assert legend(ax)[-2:] == ["VII (off the scale)", "chosen"]
    assert plot.criteria(choice, "ICL").lines[-1].get_xydata().tolist() == [[choice.best.k, choice.best.icl]]


def test_confusion_shows_the_counts():
    ax = render(plot.confusion(gm.confusion(list("aaabb"), [1, 1, -1, 0, 0])))
    assert [text.get_text() for text in ax.texts] == list("201020")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "0", "noise"]


def test_users_text_stays_text():
    names = ["_first", r"$\oops{$"]
    mixture = gm.Mixture(PLANE.weights, PLANE.means, PLANE.covariances, columns=names, component_names=names)
    ax = render(plot.scatter(mixture, XY))
    assert [ax.get_xlabel(), ax.get_ylabel()] == names
    assert legend(ax) == ["_first (40%)", r"$\oops{$ (60%)"]
    ax = render(plot.confusion(gm.confusion(names, names)))
    assert {label.get_text() for label in ax.get_yticklabels()} == set(names)


@pytest.mark.skipif(not any("CJK" in font.name for font in fontManager.ttflist), reason="no CJK font is installed")
def test_chinese_is_set_in_an_installed_font():
    assert render(plot.scatter(pl.DataFrame(XY, schema=["密度", "含糖率"]))).get_xlabel() == "密度"
    assert render(plot.confusion(gm.confusion(["是", "否"], [0, 1]))).get_yticklabels()[0].get_text() == "否"


def test_without_a_font_characters_are_spelled_out(monkeypatch):
    monkeypatch.setattr(fontManager, "ttflist", [font for font in fontManager.ttflist if "DejaVu" in font.name])
    monkeypatch.setattr(lettering, "_family_with", lettering._family_with.__wrapped__)
    assert render(plot.histogram(pl.Series("密 µ", X))).get_xlabel() == r"\u5bc6 µ"


def test_given_axes_are_used_and_settings_are_left_alone():
    before = matplotlib.rcParams.copy()
    axes = Figure().subplots(2, 2)
    assert plot.pairs(PLANE, XY, ax=axes) is axes
    assert plot.contours(PLANE, XY, ax=axes[0, 1]) is axes[0, 1]
    assert pyplot.get_fignums() == []
    assert matplotlib.rcParams == before


def test_every_figure_holds_its_text(choice):
    for figure in plot.overview(choice, PENGUINS, truth="label").values():
        assert_fitted(figure)


def assert_fitted(figure):
    figure.draw_without_rendering()
    box = figure.get_tightbbox()
    gaps = np.array([*box.min, *(figure.get_size_inches() - box.max)])
    assert ((gaps > 0) & (gaps < 0.25)).all()


@pytest.mark.parametrize("size", [(3.5, 2.5), (12, 8)])
def test_margins_follow_later_edits(size):
    ax = render(plot.scatter(PLANE, XY))
    ax.set(title="two\nlines", ylim=(-1e5, 1e5))
    heading = ax.figure.suptitle("A heading")
    ax.figure.set_size_inches(size)
    assert_fitted(ax.figure)
    assert ax.title.get_window_extent().y1 < heading.get_window_extent().y0
    place = ax.get_position().extents
    ax.figure.savefig(io.BytesIO(), format="svg", bbox_inches="tight")
    assert_allclose(ax.get_position().extents, place, atol=0.03)


def test_users_margins_are_kept():
    ax = plot.scatter(PLANE, XY)
    ax.figure.subplots_adjust(left=0.4)
    assert render(ax).get_position().x0 == 0.4
    ax = plot.scatter(PLANE, XY)
    ax.set_position((0.3, 0.3, 0.5, 0.5))
    assert render(ax).get_position().x0 == 0.3


def test_overview_suits_the_fit(choice):
    figures = plot.overview(choice, PENGUINS, truth="label")
    assert list(figures) == ["clusters", "pairs", "confusion", "criteria", "uncertainty", "trace"]
    assert all(figure.get_label().endswith(".") for figure in figures.values())
    assert list(plot.overview(PLANE, XY)) == ["clusters", "contours", "uncertainty"]
    figures = plot.overview(LINE, X, truth=X > 2, sample_weight=np.arange(len(X)) % 3)
    assert list(figures) == ["histogram", "density", "qq", "confusion", "uncertainty"]


def test_overview_does_not_load_pyplot():
    code = (
        "import sys, gaussmix as gm; gm.plot.overview(gm.Mixture(means=[0], sds=[1]), [0, 1, 3]); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "matplotlib.figure" in loaded
    assert "matplotlib.pyplot" not in loaded


@pytest.mark.parametrize(
    ("rows", "k"),
    [
        (np.repeat([1.0, 2.0], 10), 2),
        (1e9 + X * 1e-3, 2),
        (X * 1e-12, 2),
        (np.column_stack([X, np.ones(len(X))]), 2),
        (np.column_stack([XY, XY.sum(axis=1)]), 1),
        (np.vstack([XY, np.zeros((50, 2))]).astype(np.float32), 3),
    ],
    ids=["two values", "far from zero", "tiny", "constant column", "dependent column", "point mass"],
)
def test_awkward_fits_are_drawn(rows, k):
    for figure in plot.overview(gm.fit(rows, k), rows).values():
        ax = render(figure.axes[0])
        assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.scatter(LINE, X), "needs two columns"),
        (lambda: plot.scatter(LINE, XY), "2 columns, and the mixture has 1"),
        (lambda: plot.scatter(PLANE, XY, ["a", "c"]), "no column named 'c'"),
        (lambda: plot.scatter(PLANE, XY, [0]), "two columns, not 1"),
        (lambda: plot.scatter(XY, XY), "one model"),
        (lambda: plot.scatter(XY, ax="left"), "one Matplotlib Axes"),
        (lambda: plot.pairs(XY, ax=Figure().subplots(3, 3)), "2 × 2"),
        (lambda: plot.contours(XY), "needs a model"),
        (lambda: plot.qq(LINE), "no rows"),
        (lambda: plot.histogram([np.nan, np.nan]), "nothing to draw"),
        (lambda: plot.histogram([1, np.inf]), "Row 1 holds an infinite"),
        (lambda: plot.histogram(X, bins=[2, 1]), "rising order"),
        (lambda: plot.density(X, ["a"]), "one class for each row"),
        (lambda: plot.density(gm.Intervals([0], [1])), "use histogram"),
        (lambda: plot.trace(LINE), "needs a Fit"),
        (lambda: plot.criteria(LINE), "needs a Selection"),
        (lambda: plot.confusion([[1]]), "gm.confusion"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(gm.GaussmixError, match=message):
        call()
