"""Constraints, labels, priors and noise, alone and together."""

import itertools

import naive
import numpy as np
import pytest
from naive import Parameters, groups
from scipy.special import logsumexp, softmax
from scipy.stats import invwishart, multivariate_normal

import gaussmix as gm

VALUES, _ = groups(0, [150, 100, 150], [-4, 0.3, 4], [0.8, 1.2, 1.6])
ROWS, CLASSES = groups(1, [120, 80], [[0, 0], [3, 2]], [[1, 0.7], [0.8, 1.2]])
GUESS = {"weights": [1.0, 1.0, 1.0], "means": [-4.0, 0.3, 4.0], "sds": [0.8, 1.2, 1.6]}

# The constraints, the parameters that they leave, and how to get each constrained kind from three free numbers.
ON_A_LINE = [
    ({"means": [None, 0, None]}, 7, {"means": lambda a, b, c: [a, 0, c]}),
    ({"means": ["-a", 0, "a"]}, 6, {"means": lambda a, b, c: [-c, 0, c]}),
    ({"means": ["-2a", None, "1.5a"]}, 7, {"means": lambda a, b, c: [-c, b, 0.75 * c]}),
    ({"means": [None, "a", "4a"]}, 7, {"means": lambda a, b, c: [a, c / 4, c]}),
    ({"sds": "s"}, 6, {"sds": lambda a, b, c: [a, a, a]}),
    ({"sds": ["a", None, "2a"]}, 7, {"sds": lambda a, b, c: [a, b, 2 * a]}),
    ({"sds": [0.7, "b", "b"]}, 6, {"sds": lambda a, b, c: [0.7, b, b]}),
    ({"covariances": ["a", None, "4a"]}, 7, {"sds": lambda a, b, c: [a, b, 2 * a]}),
    ({"weights": "equal"}, 6, {"weights": lambda a, b, c: [1, 1, 1]}),
    ({"weights": [0.3, None, None]}, 7, {"weights": lambda a, b, c: [(b + c) * 3 / 7, b, c]}),
    ({"weights": ["2w", "w", None]}, 7, {"weights": lambda a, b, c: [2 * b, b, c]}),
    (
        {"weights": [0.4, 0.2, 0.4], "means": ["-m", 0, "m"], "sds": ["s", 1.1, "2s"]},
        2,
        {
            "weights": lambda a, b, c: [2, 1, 2],
            "means": lambda a, b, c: [-c, 0, c],
            "sds": lambda a, b, c: [a, 1.1, 2 * a],
        },
    ),
]


@pytest.mark.parametrize(("constraints", "count", "rules"), ON_A_LINE, ids=[str(case[0]) for case in ON_A_LINE])
def test_constraints_on_a_line_match_direct_optimisation(constraints, count, rules):
    def mixture(point):
        weights, means, sds = (
            np.array(rules[kind](*free) if kind in rules else free, float)
            for kind, free in zip(GUESS, point.reshape(3, 3), strict=True)
        )
        return Parameters(abs(weights) / abs(weights).sum(), means[:, None], sds[:, None, None] ** 2)

    best, point = naive.maximum(lambda point: naive.loglik(VALUES, mixture(point)), np.ravel([*GUESS.values()]))
    constraints = gm.Constraints(**constraints)
    started = gm.fit(VALUES, start=gm.Mixture(means=GUESS["means"], sds=GUESS["sds"]), constraints=constraints)
    searched = gm.fit(VALUES, 3, constraints=constraints)
    assert started.loglik == pytest.approx(best, abs=0.01)
    naive.assert_close(started.mixture, mixture(point), 0.05)
    naive.assert_never_falls(started)
    assert searched.loglik > best - 0.01
    assert started.n_params == searched.n_params == count


def test_fixed_vector_and_matrix_match_direct_optimisation_and_come_back_exactly():
    mean, covariance = [0.1, -0.1], [[0.7, 0.1], [0.1, 1.3]]

    def mixture(point):
        factor = np.array([[point[3], 0], [point[4], point[5]]])
        return Parameters(
            softmax([0, point[0]]), np.array([mean, point[1:3]]), np.array([factor @ factor.T, covariance])
        )

    best, _ = naive.maximum(lambda point: naive.loglik(ROWS, mixture(point)), [0, 3, 2, 1, 0, 1])
    fit = gm.fit(ROWS, constraints=gm.Constraints(means=[mean, None], covariances=[None, covariance]))
    assert (fit.loglik, fit.n_params) == (pytest.approx(best, abs=0.01), 6)
    assert (fit.mixture.means[0].tolist(), fit.mixture.covariances[1].tolist()) == (mean, covariance)


@pytest.mark.parametrize("options", [{}, {"start": [4, 0, -4]}, {"steps": 3}, {"noise": True}, {"prior": gm.Prior()}])
def test_fixed_values_come_back_exactly_and_in_their_order(options):
    constraints = gm.Constraints(weights=[0.1 + 0.2, None, None], means=[4.1, None, -3.9], sds=[None, 1.1, 0.7])
    mixture = gm.fit(VALUES, constraints=constraints, **options).mixture
    assert mixture.weights[0] == 0.1 + 0.2
    assert (mixture.means[[0, 2], 0].tolist(), mixture.sds[1:, 0].tolist()) == ([4.1, -3.9], [1.1, 0.7])


@pytest.mark.parametrize("family", naive.FAMILIES)
def test_fixed_means_and_equal_weights_work_in_every_family(family):
    fit = gm.fit(ROWS, covariance=family, constraints=gm.Constraints(weights="equal", means=[[3, 2], None]))
    assert (fit.mixture.weights.tolist(), fit.mixture.means[0].tolist()) == ([0.5, 0.5], [3, 2])
    assert fit.n_params == gm.fit(ROWS, start=fit.mixture, covariance=family, steps=0).n_params - 3
    naive.assert_in_family(fit.mixture.covariances, family)


@pytest.mark.parametrize("form", naive.FORMS)
def test_fully_labelled_rows_give_each_class_its_own_moments(form):
    fit = gm.fit(ROWS, labels=1 - CLASSES, covariance=form)
    naive.assert_close(fit.mixture, naive.maximise(ROWS, np.eye(2)[1 - CLASSES], form), 1e-9)


def test_partly_labelled_rows_match_naive_em():
    known = np.arange(200) % 10 == 0
    expected = naive.maximise(ROWS[known], np.eye(2)[CLASSES[known]])
    for _ in range(200):
        expected = naive.maximise(ROWS, np.where(known[:, None], np.eye(2)[CLASSES], naive.posterior(ROWS, expected)))
    fit = gm.fit(ROWS, labels=np.where(known, CLASSES, np.nan), tol=1e-9)
    naive.assert_close(fit.mixture, expected, 1e-4)
    joint = naive.log_joint(ROWS, fit.mixture)
    assert fit.loglik == pytest.approx(np.where(known, joint[range(200), CLASSES], logsumexp(joint, axis=1)).sum())


@pytest.mark.parametrize("size", [100, 30_000])
def test_a_few_named_labels_decide_the_order_and_leave_room_for_a_new_class(size):
    values, _ = groups(0, [size] * 3, [0, 10, 20])
    labels = [None] * len(values)
    labels[size], labels[-1] = "middle", "top"
    mixture = gm.fit(values, 3, labels=labels).mixture
    assert mixture.component_names[:2] == ("middle", "top")
    np.testing.assert_allclose(mixture.means[:, 0], [10, 20, 0], atol=0.4)


def test_own_prior_gives_the_posterior_mode():
    rows, scale = ROWS[::5], np.array([[2, 0.5], [0.5, 1]])

    def log_posterior(point):
        factors = np.zeros((2, 2, 2))
        factors[:, [0, 1, 1], [0, 0, 1]] = point[5:].reshape(2, 3)
        mixture = Parameters(softmax([0, point[0]]), point[1:5].reshape(2, 2), factors @ factors.transpose(0, 2, 1))
        return naive.loglik(rows, mixture) + sum(
            invwishart.logpdf(covariance, 6, scale) + multivariate_normal.logpdf(mean, [1, 1], covariance / 0.5)
            for _, mean, covariance in zip(*mixture, strict=True)
        )

    fit = gm.fit(rows, 2, prior=gm.Prior(shrinkage=0.5, mean=[1, 1], dof=6, scale=scale), tol=1e-9)
    mixture = fit.mixture
    factors = np.linalg.cholesky(mixture.covariances)[:, [0, 1, 1], [0, 0, 1]]
    point = np.concatenate([np.diff(np.log(mixture.weights)), mixture.means.ravel(), factors.ravel()])
    assert naive.maximum(log_posterior, point)[0] - log_posterior(point) < 1e-6
    assert fit.loglik == pytest.approx(naive.loglik(rows, mixture))


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("d", [1, 3])
def test_noise_takes_the_outliers_without_a_first_guess(d, k):
    inliers, _ = groups(0, [150] * k, [[8 * j] * d for j in range(k)])
    rows = np.vstack([inliers, np.random.default_rng(1).uniform(-60, 60, (40, d))])
    fit = gm.fit(rows, k, noise=True)
    mixture, labels = fit.mixture, fit.predict(rows)
    np.testing.assert_allclose(mixture.sds, 1, atol=0.2)
    assert (labels[:-40] >= 0).mean() > 0.98
    assert (labels[-40:] == -1).mean() > 0.7
    assert mixture.weights.sum() + mixture.noise.weight == pytest.approx(1)
    assert fit.posterior(rows).shape == (len(rows), k + 1)
    uniform = mixture.noise.weight / np.prod(mixture.noise.upper - mixture.noise.lower)
    assert fit.loglik == pytest.approx(np.log(np.exp(naive.logpdf(rows, mixture)) + uniform).sum())


OPTIONS = {
    "sample_weight": 1 + np.arange(200) % 3,
    "labels": np.where(np.arange(200) % 20 == 0, CLASSES, np.nan),
    "constraints": gm.Constraints(weights=[0.55, None]),
    "prior": gm.Prior(),
    "noise": True,
    "covariance": "VEE",
    "data": naive.with_gaps(0, ROWS, 0.2),
}


@pytest.mark.parametrize("left_out", OPTIONS)
def test_options_combine_and_none_is_ignored(left_out):
    fit = gm.fit(k=2, **{"data": ROWS} | {name: value for name, value in OPTIONS.items() if name != left_out})
    everything = gm.fit(k=2, **OPTIONS)
    assert everything.converged
    assert fit.mixture != everything.mixture


@pytest.mark.parametrize("names", list(itertools.combinations(OPTIONS, 2)), ids="+".join)
def test_each_pair_of_options_reaches_a_fixed_point_in_fit_and_select(names):
    options = {"data": ROWS, "covariance": "VVV"} | {name: OPTIONS[name] for name in names}
    fit = gm.fit(k=2, **options)
    further = gm.fit(start=fit.mixture, steps=200, **options)
    assert 0 <= further.trace[-1] - fit.trace[-1] + 1e-9 < 0.01
    naive.assert_never_falls(further)
    assert gm.select(k=[2], **options).best.trace[-1] == pytest.approx(fit.trace[-1], abs=0.05)
