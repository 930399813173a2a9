"""The parts of a mixture: storages agree with each other, and the noise keeps its place."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gaussmix as gm
from gaussmix.model.columns.set_aside import SetAside
from gaussmix.model.law.student import law_of
from gaussmix.model.mixing.weights import NOISE_SHARE, Mixing
from gaussmix.model.structure.factors import Factors, load_any_covariances
from gaussmix.model.structure.storage import Covariances, Diagonal

BOX = gm.Noise(0.1, [0], [1])


def drawn(law):
    rows = np.empty((60, 4))
    law.sampler()(rows, np.arange(60) % 3, np.random.default_rng(0))
    return rows


@pytest.mark.parametrize("slopes", [[0.0, 0, 0, 0], [1.0, 0, -2, 0]])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("rank", "df"), [(0, None), (0, [3, 5, 40]), (2, None), (2, [3, 5, 40])])
def test_compact_storage_behaves_as_its_full_matrices(seed, slopes, rank, df):
    random = np.random.default_rng(seed)
    variances = random.uniform(0.5, 2, (3, 1, 4))
    stored = Factors(variances, random.normal(size=(3, rank, 4))) if rank else Diagonal(variances)
    compact = law_of(random.normal(size=(3, 4)), stored, df)
    full = compact.at(compact.means, Covariances.of(stored))
    columns, values, weights = random.permutation(4), random.normal(size=2), random.dirichlet([1, 1, 1])
    aside = SetAside(np.array([0, 1, 3, 4]), np.array([2]), np.ones(1), np.array([slopes]), np.full(1, 0.01))
    for operation in [
        lambda law: law.take([2, 0]),
        lambda law: law.marginal(columns[:1]),
        lambda law: law.marginal(columns[:3]),
        lambda law: law.conditional(columns[:2], values, columns[2:]),
        lambda law: law.widened(aside),
        lambda law: law.at(law.means, load_any_covariances(law.saved(), 3, 4)),
        lambda law: law.at(law.means, law.true_covariances.stretched(law.means)),
    ]:
        assert_allclose(operation(compact).means, operation(full).means)
        assert_allclose(operation(compact).covariances.matrices, operation(full).covariances.matrices)
    assert_allclose(compact.covariances.average(weights), full.covariances.average(weights))
    if not rank:  # factors take random numbers of their own
        assert_allclose(drawn(compact), drawn(full))


def test_one_column_of_full_covariances_is_saved_as_variances(tmp_path):
    mixture = gm.Mixture(means=[[0, 0]], covariances=[[2, 1], [1, 1]])
    for single, variance in [(mixture.marginal(0), 2), (mixture.condition({1: 0}), 1)]:
        single.save(tmp_path / "model.json")
        assert json.loads((tmp_path / "model.json").read_text())["variances"] == [[variance]]


def test_reordering_components_leaves_the_noise_alone():
    mixing = Mixing.parse([0.2, 0.3, 0.4], 3, BOX).take([2, 0, 1])
    assert_allclose(mixing.weights, [0.4, 0.2, 0.3])
    assert mixing.noise.weight == 0.1


@pytest.mark.parametrize(
    ("noise", "share"), [(None, NOISE_SHARE), (gm.Noise(0, [0], [1]), NOISE_SHARE), (BOX, BOX.weight)]
)
def test_a_start_always_gives_the_noise_some_weight(noise, share):
    start = Mixing.parse(None, 2, noise).as_start(BOX)
    assert start.noise.weight == share
    assert_allclose(start.weights, (1 - share) / 2)


def test_empty_shares_are_left_out_with_their_places():
    mixing, kept = Mixing.parse([0, 0.9], 2, BOX).without_empty()
    assert_array_equal(kept, [1, 2])
    assert_array_equal(mixing.weights, [0.9])
    assert Mixing.parse([0, 1], 2, gm.Noise(0, [0], [1])).without_empty()[0].noise is None
