"""Sensitivity, specificity and the grey zone."""

import pickle

import numpy as np
import pytest
from scipy import stats

import gaussmix as gm


def test_equal_normals_have_a_closed_form():
    found = gm.cutoffs(gm.Mixture(means=[4, 0], sds=[1, 1], transform="log"), certainty=0.9)
    reach = np.log(9) / 4
    assert np.log([found.thresholds, found.grey_from, found.grey_to])[:, 0] == pytest.approx([2, 2 - reach, 2 + reach])
    assert [*found.sensitivity, *found.specificity] == pytest.approx([stats.norm.cdf(2)] * 2)
    assert found.grey_share == pytest.approx(stats.norm.cdf(2 + reach) - stats.norm.cdf(2 - reach))


@pytest.mark.parametrize("seed", range(6))
def test_the_figures_are_those_of_a_large_sample(seed):
    random = np.random.default_rng(seed)
    k, spread = 2 + seed % 3, {"sds": random.uniform(0.5, 1, 2 + seed % 3)}
    means = np.arange(k) * 3.5
    mixture = gm.Mixture(random.dirichlet([9] * k), means, **spread, df=12 if seed > 2 else None, transform="asinh")
    found, (values, labels) = gm.cutoffs(mixture), mixture.sample(100_000, 0)
    for j, (cut, low, high) in enumerate(zip(found.thresholds, found.grey_from, found.grey_to, strict=True)):
        assert found.sensitivity[j] == pytest.approx(np.mean(values[labels > j] > cut), abs=0.005)
        assert found.specificity[j] == pytest.approx(np.mean(values[labels <= j] <= cut), abs=0.005)
        assert found.grey_share[j] == pytest.approx(np.mean((low < values) & (values < high)), abs=0.005)
        assert mixture.posterior([low, high])[:, : j + 1].sum(axis=1) == pytest.approx([0.95, 0.05])


def test_a_side_that_is_never_certain_and_a_threshold_that_does_not_exist():
    found = gm.cutoffs(gm.Mixture(means=[0, 2], sds=[1, 3]))
    assert (found.grey_from[0], found.grey_to[0] < 5) == (-np.inf, True)
    absent = gm.cutoffs(gm.Mixture([0.99, 0.01], [0, 1], sds=[1, 1]))
    assert np.isnan(absent.table["estimate"]).all()


def test_intervals_are_those_of_the_replicates():
    values = gm.Mixture(means=[0, 4], sds=[1, 1], transform="log").sample(300, 0)[0]
    errors = gm.bootstrap(gm.fit(values, 2, transform="log"), values, 49)
    found = pickle.loads(pickle.dumps(gm.cutoffs(errors, level=0.8)))
    replicates = zip(*errors.samples[:3], strict=True)
    each = [gm.cutoffs(gm.Mixture(weights, means, sds=sds, transform="log")) for weights, means, sds in replicates]
    for name in found.lower._fields:
        ends = np.quantile([getattr(one, name)[0] for one in each], [0.1, 0.9])
        assert [*getattr(found.lower, name), *getattr(found.upper, name)] == pytest.approx(ends)
    assert found.lower.thresholds == errors.interval(0.8).lower.thresholds
    assert "80% bootstrap intervals" in str(found)


@pytest.mark.parametrize(
    ("model", "certainty", "message"),
    [
        (gm.Mixture(means=[0], sds=[1]), 0.9, "one component"),
        (gm.Mixture(means=np.eye(2), sds=np.ones((2, 2))), 0.9, "needs one dimension"),
        (gm.Mixture(means=[0, 1], sds=[1, 1]), 95, "between 0.5 and 1"),
        ([1, 2], 0.9, "not list"),
    ],
)
def test_refusals(model, certainty, message):
    with pytest.raises(gm.GaussmixError, match=message):
        gm.cutoffs(model, certainty)
