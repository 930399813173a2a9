"""Labels against known classes."""

from itertools import combinations, permutations

import numpy as np
import pytest

import gaussmix as gm


def test_components_are_matched_to_classes():
    result = gm.confusion(["cat", "cat", "cat", "dog", "dog", None], [1, 1, 0, 0, 0, 1])
    assert result.matching == {1: "cat", 0: "dog"}
    assert (result.counts.tolist(), result.disagreeing.tolist(), result.accuracy) == ([[2, 1], [0, 2]], [2], 0.8)


@pytest.mark.parametrize(("classes", "components"), [(2, 2), (4, 2), (3, 4)])
def test_ari_and_matching_agree_with_brute_force(classes, components):
    generator = np.random.default_rng(0)
    truth = generator.integers(classes, size=40)
    labels = (truth + (generator.random(40) < 0.3) + 1) % components
    first, second = np.array([(truth[i] == truth[j], labels[i] == labels[j]) for i, j in combinations(range(40), 2)]).T
    chance = first.mean() * second.mean()
    result = gm.confusion(truth, labels)
    assert result.ari == pytest.approx(
        ((first & second).mean() - chance) / ((first.mean() + second.mean()) / 2 - chance)
    )
    assert len(result.disagreeing) == min((np.take(order, labels) != truth).sum() for order in permutations(range(4)))


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1, 2], [-1, 0, 0, 5]])
def test_equal_partitions_have_an_ari_of_one(labels):
    assert gm.confusion([f"class {label}" for label in labels], labels).ari == 1


def test_whole_numbers_of_any_size_stay_apart():
    for classes in ([-1, 5, 32767], [0, 2**16, 2**60 + 1]):
        assert gm.confusion(np.array(classes), np.arange(3)).classes == tuple(classes)
