"""`cluster` finds the groups that a person would see, and its tree and saved form hold together."""

import json
import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import gaussmix as gm
from gaussmix.groups.levels import agreements
from gaussmix.groups.tree import Tree


def blobs(n=80, d=3, seed=0):
    truth = np.repeat(np.arange(3), n)
    return np.random.default_rng(seed).normal(size=(3 * n, d)) + 8 * np.eye(3, d)[truth], truth


def rings(rng):
    truth, angles = np.repeat([0, 1], 300), rng.uniform(0, 2 * np.pi, 600)
    return (1 + truth + rng.normal(0, 0.07, 600))[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), truth


def heavy_tails(rng):
    truth = np.repeat(np.arange(4), 200)
    return rng.normal(size=(800, 2)) / np.sqrt(rng.chisquare(3, (800, 1)) / 3) + 14 * np.c_[
        truth % 2, truth // 2
    ], truth


def skewed(rng):
    rows, truth = blobs(d=5)
    return np.exp(rows / 2) * rng.lognormal(0, 3, 5), truth


def rare(rng):
    truth = np.repeat([0, 1], [1500, 15])
    return rng.normal(size=(1515, 4)) + 8 * truth[:, None], truth


def wide(rng):
    truth = np.arange(150) % 3
    return rng.normal(size=(150, 400)) + 0.8 * rng.normal(size=(3, 400))[truth], truth


def gaps(rng):
    rows, truth = blobs(d=4)
    rows = np.c_[rows, rows.sum(axis=1), np.ones(len(rows))]
    rows[np.arange(0, len(rows), 3), rng.integers(4, size=len(rows) // 3)] = np.nan
    rows[::15, 3:5] = np.nan
    return rows, truth


def repeated(rng):
    return tuple(np.repeat(part, 20, axis=0) for part in blobs(40, 2))


def counts(rng):
    truth = np.repeat([0, 1], 200)
    return rng.poisson(np.where(truth, 40, 10)), truth


def ari(groups, rows, truth):
    return gm.confusion(truth, groups.predict(rows)).ari


@pytest.fixture(scope="module")
def found():
    rows, truth = rings(np.random.default_rng(0))
    return gm.cluster(rows), rows, truth


@pytest.mark.parametrize("make", [rings, heavy_tails, skewed, rare, wide, gaps, repeated, counts])
def test_finds_the_groups_and_their_number(make):
    rows, truth = make(np.random.default_rng(1))
    groups = gm.cluster(rows)
    assert groups.k == truth.max() + 1
    assert ari(groups, rows, truth) > 0.95


@pytest.mark.parametrize("d", [1, 2, 5])
@pytest.mark.parametrize("law", ["normal", "lognormal", "exponential", "uniform", "t"])
def test_one_group_is_one_group(law, d):
    rng = np.random.default_rng(d)
    rows = rng.normal(size=(600, d)) / np.sqrt(rng.chisquare(3, (600, 1))) if law == "t" else None
    assert gm.cluster(getattr(rng, law)(size=(600, d)) if rows is None else rows).k == 1


def test_a_stray_row_is_not_one_of_k_groups():
    rows, truth = blobs()
    assert ari(gm.cluster(np.vstack([rows, [500, 0, 0]]), 3), rows, truth) == 1


def test_only_skewed_columns_are_transformed_and_any_new_row_is_scored():
    assert gm.cluster(blobs()[0]).mixture.transform is None
    rows = skewed(np.random.default_rng(0))[0]
    groups = gm.cluster(rows)
    assert groups.mixture.transform.names[:3] == ("asinh",) * 3
    assert np.isfinite(groups.posterior(-rows)).all()
    assert gm.cluster(rows, transform=None).mixture.transform is None


def test_posteriors_are_those_of_the_groups_components(found):
    groups, rows, _ = found
    mixture = groups.mixture
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    logs = np.array([np.log(weight) + multivariate_normal(*law).logpdf(rows) for weight, *law in parts])
    expected = np.exp([logsumexp(logs[mixture.groups == j], axis=0) - logsumexp(logs, axis=0) for j in range(2)]).T
    assert mixture.k > 2
    np.testing.assert_allclose(groups.posterior(rows), expected, atol=1e-9)
    np.testing.assert_allclose(groups.uncertainty(rows), 1 - expected.max(axis=1), atol=1e-9)
    np.testing.assert_array_equal(mixture.marginal(0).groups, mixture.groups)


def test_levels_are_nested_and_share_one_density(found):
    groups, rows, _ = found
    levels = [groups.cut(k) for k in groups.levels["k"]]
    assert [level.k for level in levels] == list(range(1, groups.mixture.k + 1))
    for coarse, fine in pairwise(levels):
        assert len(set(zip(coarse.mixture.groups, fine.mixture.groups, strict=True))) == fine.k
        assert (np.diff(fine.centres[:, 0]) >= 0).all()
    np.testing.assert_array_equal(levels[-1].mixture.logpdf(rows), groups.mixture.logpdf(rows))
    assert levels[-1].cut(2).mixture == groups.mixture
    assert groups.clarity == max(groups.levels["clarity"])
    assert "cut(k=2)" in levels[0].notes[-1]
    with pytest.raises(gm.GaussmixError, match="fit again"):
        groups.cut(groups.mixture.k + 1)


def test_order_threads_and_the_form_of_repeats_do_not_matter():
    rows, rng = blobs()[0], np.random.default_rng(0)
    weights = rng.integers(0, 3, len(rows))
    expanded = rng.permutation(np.repeat(rows, weights, axis=0))
    assert gm.cluster(rows, sample_weight=weights, threads=1).mixture == gm.cluster(expanded, threads=3).mixture


def test_rows_beyond_the_sample_set_the_weights(monkeypatch):
    monkeypatch.setattr("gaussmix.verbs.survey._SEARCH_ROWS", 600)
    monkeypatch.setattr("gaussmix.verbs.stage.MOST_ROWS", 900)
    groups = gm.cluster(blobs(3000)[0][1000:])
    assert "sample of" in groups.notes[0]
    np.testing.assert_allclose(np.sort(groups.weights), [2 / 8, 3 / 8, 3 / 8], atol=1e-5)


def test_wide_data_need_no_square_matrix(tmp_path):
    gm.cluster(wide(np.random.default_rng(0))[0], 3).save(tmp_path / "wide.json")
    assert "covariances" not in json.loads((tmp_path / "wide.json").read_text())


def test_saves_whole(found, tmp_path):
    groups = found[0]
    groups.save(path := tmp_path / "groups.json")
    for loaded in (gm.load(path), gm.Clustering.load(path), pickle.loads(pickle.dumps(groups))):
        assert (repr(loaded), loaded.cut(4).mixture) == (repr(groups), groups.cut(4).mixture)
    assert gm.Mixture.load(path) == groups.mixture
    with pytest.raises(gm.GaussmixError, match="holds a Clustering"):
        gm.Classifier.load(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved.pop("groups"),
        lambda saved: saved["groups"].__setitem__(0, 7),
        lambda saved: saved["clustering"]["joins"].__setitem__(0, [0, 0]),
        lambda saved: saved["clustering"]["joins"].__setitem__(0, [0, 10**6]),
        lambda saved: saved["clustering"]["clarities"].pop(),
    ],
)
def test_a_damaged_file_is_refused(found, tmp_path, damage):
    found[0].save(path := tmp_path / "groups.json")
    damage(saved := json.loads(path.read_text()))
    path.write_text(json.dumps(saved))
    with pytest.raises(gm.GaussmixError, match="damaged"):
        gm.load(path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 0}, "at least 1"),
        ({"k": range(4)}, "one k"),
        ({"k": 241}, "only 240 distinct rows"),
        ({"k": 501}, "limit is 500"),
        ({"transform": ["log"]}, "one choice"),
        ({"transform": "log"}, "Row 0, column 1"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(gm.GaussmixError, match=cause):
        gm.cluster(blobs()[0], **options)


def test_agreement_is_the_adjusted_rand_index():
    rng = np.random.default_rng(0)
    trees = [Tree(np.array([[0, 1], [2, 3], [1, 2]]), np.zeros(3)), Tree(np.array([[0, 1], [1, 2]]), np.zeros(2))]
    labels = [first := rng.integers(4, size=2000), first.clip(max=2)]
    for k in (2, 3, 4):
        index = gm.confusion(*(tree.cut(min(k, tree.k))[own] for tree, own in zip(trees, labels, strict=True))).ari
        np.testing.assert_allclose(agreements(trees, labels, np.ones(2000), 0)[k - 1], (1 + index) / 2, atol=0.01)


def test_fit_points_here_only_if_components_share_a_mode():
    rng = np.random.default_rng(0)
    halo = rng.normal(size=(600, 2)) * np.repeat([1, 4], 300)[:, None]
    assert any("gm.cluster" in note for note in gm.fit(halo, 2).notes)
    assert any("gm.cluster" in note for note in gm.select(halo, range(1, 4), "full").notes)
    assert gm.fit(blobs()[0], 3).notes == ()


def test_yes_or_no_columns_do_not_hide_groups_in_wide_data():
    random, truth = np.random.default_rng(0), np.arange(300) % 3
    rows = np.c_[10 * np.eye(4)[truth] + random.normal(size=(300, 4)), random.integers(2, size=(300, 32))]
    assert gm.confusion(truth, gm.cluster(rows).predict(rows)).ari == 1


def test_three_points_are_three_groups():
    assert gm.cluster(np.repeat([[0, 0], [10, 0], [0, 10]], 100, axis=0)).k == 3


@pytest.mark.parametrize("seed", [4, 8])
def test_heaped_values_give_no_empty_group_and_no_confidence(seed):
    random = np.random.default_rng(seed)
    values = random.normal(70, 12, 2000)
    values = np.where(random.random(2000) < 0.4, values.round(-1), values.round())
    groups = gm.cluster(values)
    assert len(set(groups.predict(values))) == groups.k
    assert groups.k == 1 or "No number of groups stands out" in "".join(groups.notes)
