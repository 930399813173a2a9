"""The variational drop-in, against scikit-learn's own and the textbook."""

import pickle
import re

import naive_variational as naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture as Reference
from sklearn.utils.estimator_checks import parametrize_with_checks

import gaussmix as gm
from gaussmix.model.variational import digamma
from gaussmix.sklearn import BayesianGaussianMixture

PLAIN = {"tol": 1e-3, "reg_covar": 1e-6, "max_iter": 30, "init_params": "kmeans", "random_state": 0}

every_type = pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
both_priors = pytest.mark.parametrize("prior_type", ["dirichlet_process", "dirichlet_distribution"])
may_not_converge = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def groups(n=300, d=3, k=3, seed=0, gap=9.0):
    random = np.random.default_rng(seed)
    labels = random.choice(k, n, p=random.dirichlet(np.full(k, 20)))
    centres = np.eye(max(k, d), d)[:k] if k <= d + 1 else np.arange(k)[:, None] * np.ones(d)
    return gap * centres[labels] + random.normal(size=(n, d))


X = groups(gap=4)
HOLED = np.where((np.random.default_rng(0).random(X.shape) < 0.2) & [False, True, True], np.nan, X)


def pair(**settings):
    return BayesianGaussianMixture(5, **PLAIN | settings), Reference(n_components=5, **PLAIN | settings)


def kept(model):
    return int((model.mean_precision_ - model.mean_precision_prior_ > 1).sum())


def assert_same_fit(ours, theirs):
    for name, value in vars(theirs).items():
        if name.endswith("_"):
            assert_allclose(np.ravel(getattr(ours, name)), np.ravel(value), rtol=1e-9, atol=1e-9, err_msg=name)
            assert "bound" in name or np.shape(getattr(ours, name)) == np.shape(value), name  # tied ones are arrays


def assert_same_scores(ours, theirs):
    rows = np.vstack([X, 100 * X])  # far rows go to components whose expected log weight is below -700
    assert_array_equal(ours.predict(rows), theirs.predict(rows), strict=True)
    for method in ("predict_proba", "score_samples", "score"):
        assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows), 1e-8, 1e-9, strict=True)


def by_chance(estimator):
    reason = "two components on 15 rows of 30 random columns have countless optima"
    return {"check_sample_weight_equivalence_on_dense_data": reason} if estimator.n_components > 1 else {}


@parametrize_with_checks([BayesianGaussianMixture(), BayesianGaussianMixture(2)], expected_failed_checks=by_chance)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_digamma():
    points = np.geomspace(1e-9, 1e12, 200)
    assert_allclose([digamma(x) for x in points], special.digamma(points), rtol=1e-14, atol=1e-14)


@every_type
@both_priors
@may_not_converge
@pytest.mark.parametrize("method", ["kmeans", "random", "k-means++", "random_from_data"])
def test_a_named_start_and_a_seed_give_the_same_fit(covariance_type, prior_type, method):
    settings = {"covariance_type": covariance_type, "weight_concentration_prior_type": prior_type}
    ours, theirs = pair(init_params=method, weight_concentration_prior=1e-3, n_init=2, **settings)
    assert_same_fit(ours.fit(X), theirs.fit(X))
    assert_same_scores(ours, theirs)


@every_type
@may_not_converge
@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.parametrize("max_iter", [0, 1, 30])
def test_priors_and_the_ridge_mean_what_they_mean_there(covariance_type, d, max_iter):
    scale = {"diag": np.arange(1.0, d + 1), "spherical": 2.5}.get(covariance_type, np.eye(d) + 0.5)
    priors = {"mean_prior": np.arange(d), "mean_precision_prior": 0.2, "degrees_of_freedom_prior": d - 0.5}
    ours, theirs = pair(
        covariance_type=covariance_type, covariance_prior=scale, reg_covar=0.3, max_iter=max_iter, **priors
    )
    assert_same_fit(ours.fit(X[:, :d]), theirs.fit(X[:, :d]))


@may_not_converge
def test_rows_in_several_blocks_give_the_same_fit():
    rows = groups(30_000, 4)
    ours, theirs = pair(max_iter=3, init_params="random_from_data")
    assert_same_fit(ours.fit(rows), theirs.fit(rows))


@every_type
@may_not_converge
@pytest.mark.parametrize("max_iter", [1, 4])
def test_warm_start_continues_as_there_even_on_other_rows(covariance_type, max_iter):
    ours, theirs = pair(covariance_type=covariance_type, warm_start=True, max_iter=max_iter, tol=3)
    for rows in [X[:100], *[X] * 12]:
        assert_same_fit(ours.fit(rows), theirs.fit(rows))
    assert ours.converged_


@may_not_converge
@pytest.mark.parametrize("rows", [X, HOLED])
@pytest.mark.parametrize("tol", ["auto", 1e-3])
def test_single_steps_raise_the_bound_until_they_converge(rows, tol):
    model, bounds = BayesianGaussianMixture(3, warm_start=True, max_iter=1, tol=1e-3, random_state=0), []
    model.fit(rows).set_params(tol=tol)  # from a start, since a search would leave no steps to take
    while len(bounds) < 200 and not model.converged_:
        bounds.append(model.fit(rows).lower_bound_)
    assert model.converged_
    assert len(bounds) > 2
    assert (np.diff(bounds) > 0).all()


@may_not_converge
def test_verbose_prints_the_same_lines(capsys):
    printed = []
    for model in pair(verbose=2, verbose_interval=2, n_init=2):
        model.fit(X)
        printed.append(re.sub(r"lapse \S+", "", capsys.readouterr().out))
    assert printed[0] == printed[1]


@both_priors
@may_not_converge
@pytest.mark.parametrize("rows", [X, HOLED])
def test_the_bound_is_the_textbooks_but_for_a_constant(rows, prior_type):
    settings = {"weight_concentration_prior_type": prior_type, "init_params": "random_from_data"}
    model, gaps = BayesianGaussianMixture(3, max_iter=1, warm_start=True, random_state=0, **settings), []
    model.set_params(tol=1, max_iter=0).fit(rows).set_params(tol="auto", max_iter=1)
    for _ in range(4):
        gaps.append(model.fit(rows).lower_bound_ - naive.evidence_bound(model, rows))
    assert_allclose(gaps, gaps[0], rtol=1e-11)
    logs = naive.expected_log_densities(model, rows)
    assert_allclose(model.score_samples(rows), special.logsumexp(logs, axis=1))
    assert_allclose(model.predict_proba(rows), special.softmax(logs, axis=1), atol=1e-12)


@every_type
@both_priors
@pytest.mark.parametrize("reg_covar", ["auto", 0.1])
def test_the_default_ends_at_a_fixed_point_of_scikit_learns_steps(covariance_type, prior_type, reg_covar):
    settings = {"covariance_type": covariance_type, "weight_concentration_prior_type": prior_type}
    ours = BayesianGaussianMixture(5, reg_covar=reg_covar, random_state=0, **settings).fit(X)
    theirs = Reference(n_components=5, reg_covar=0 if reg_covar == "auto" else reg_covar, warm_start=True, **settings)
    vars(theirs).update({name: value for name, value in vars(ours).items() if name.endswith("_")})
    theirs.fit(X)
    assert ours.converged_
    assert ours.n_iter_ == len(ours.lower_bounds_)
    assert_allclose(ours.lower_bound_, theirs.lower_bound_, atol=1e-4)
    assert_allclose(ours.means_, theirs.means_, atol=1e-4)


@may_not_converge
@pytest.mark.parametrize("seed", range(16))
def test_clear_groups_are_kept_and_no_others(seed):
    random = np.random.default_rng(seed)
    d, k = random.integers(1, 6), random.integers(1, 5)
    settings = {
        "n_components": 10,
        "covariance_type": ["full", "tied", "diag", "spherical"][seed % 4],
        "weight_concentration_prior_type": ["dirichlet_process", "dirichlet_distribution"][seed // 4 % 2],
        "weight_concentration_prior": [None, 1e-3][seed // 8],
        "random_state": seed,
    }
    rows = groups(1500, d, k, seed)
    model = BayesianGaussianMixture(**settings).fit(rows)
    assert model.converged_
    assert kept(model) == k
    assert model.lower_bound_ >= Reference(max_iter=40, **settings).fit(rows).lower_bound_


@pytest.mark.parametrize(
    "settings", [{}, {"init_params": "kmeans"}, {"tol": 1e-3}, {"max_iter": 100, "reg_covar": 1e-6}]
)
def test_many_rows_are_pruned_whichever_setting_is_given(settings):
    model = BayesianGaussianMixture(10, weight_concentration_prior=1e-3, random_state=0, **settings)
    assert_allclose(np.sort(model.fit(groups(20_000, 1)).means_[model.weights_ > 1e-4, 0]), [0, 9, 18], atol=0.05)


@pytest.mark.parametrize("settings", [{}, {"n_components": 10}, {"init_params": "kmeans"}, {"tol": 1e-3}])
@pytest.mark.parametrize(("n", "d", "k", "seed"), [(600, 40, 3, 1), (600, 30, 3, 1), (300, 20, 5, 0)])
def test_plain_groups_stay_apart_though_the_bound_would_join_them(n, d, k, seed, settings):
    rows, labels = make_blobs(n, d, centers=k, random_state=seed)
    model = BayesianGaussianMixture(**{"n_components": k, "random_state": 0} | settings)
    assert adjusted_rand_score(labels, model.fit_predict(rows)) == 1


@pytest.mark.parametrize("untidy", ["gaps", "weights", "units", "rounding"])
def test_plain_groups_stay_apart_in_untidy_rows(untidy):
    (rows, labels), random = make_blobs(300, 20, centers=5, random_state=0), np.random.default_rng(0)
    rows = {
        "gaps": np.where(random.random(rows.shape) < 0.05, np.nan, rows),
        "units": rows * np.geomspace(1e-3, 1e3, 20),
        "rounding": rows.round(),
    }.get(untidy, rows)
    weights = random.integers(3, size=300) if untidy == "weights" else None
    model = BayesianGaussianMixture(5, random_state=0).fit(rows, sample_weight=weights)
    assert adjusted_rand_score(labels, model.predict(rows)) == 1


@may_not_converge
@every_type
@pytest.mark.parametrize("seed", range(3))
def test_small_groups_in_the_plane_are_found_as_well_as_there(covariance_type, seed):
    rows, labels = make_blobs(600, centers=7 * np.indices((4, 4)).reshape(2, -1).T, random_state=seed)
    settings = {"n_components": 20, "covariance_type": covariance_type, "random_state": seed}
    ours, theirs = (each(**settings).fit_predict(rows) for each in (BayesianGaussianMixture, Reference))
    assert adjusted_rand_score(labels, ours) >= adjusted_rand_score(labels, theirs) - 0.02


@pytest.mark.parametrize("covariance_type", ["full", "diag"])
@pytest.mark.parametrize(("d", "rounded"), [(1, False), (2, True), (10, True), (40, False)])
def test_neither_many_columns_nor_rounding_make_groups_of_one(d, rounded, covariance_type):
    rows = np.random.default_rng(d).normal(size=(400, d))
    model = BayesianGaussianMixture(4, covariance_type=covariance_type, weight_concentration_prior=1e-3, random_state=0)
    assert kept(model.fit(rows.round() if rounded else rows)) == 1


def test_a_group_too_rare_for_the_first_sample_is_found():
    rows = np.vstack([groups(60_000, 2), np.random.default_rng(1).normal(-9, 1, (25, 2))])
    model = BayesianGaussianMixture(6, random_state=0).fit(rows)
    assert kept(model) == 4
    assert_array_equal(model.predict(rows[-25:]), 3)


@may_not_converge
@pytest.mark.parametrize("settings", [{}, {"reg_covar": 1e-6}, {"init_params": "kmeans"}, PLAIN])
@pytest.mark.parametrize(
    "rows",
    [
        np.zeros((50, 1)),
        np.full((50, 2), 3.7),
        np.arange(200)[:, None] % 2,
        np.arange(200)[:, None] % 5,
        np.arange(200)[:, None] % [2, 5, 1],
        np.random.default_rng(0).normal(size=(12, 20)),
    ],
    ids=["zero", "constant", "binary", "Likert", "all three", "wide"],
)
def test_degenerate_columns_are_accepted(rows, settings):
    model = BayesianGaussianMixture(10, **{"random_state": 0} | settings).fit(rows)
    assert model.converged_ or settings is PLAIN
    assert np.isfinite(model.score_samples(rows)).all()
    assert_allclose(np.average(model.means_, 0, model.mean_precision_), rows.mean(axis=0), atol=1e-5)
    assert model.sample(3)[0].shape == (3, rows.shape[1])


@every_type
@pytest.mark.parametrize("init_params", ["auto", "kmeans"])
def test_redundant_columns_leave_the_clusters_alone(covariance_type, init_params):
    wide = np.column_stack([np.zeros(len(X)), X, X[:, 0] - X[:, 1]])
    model = BayesianGaussianMixture(5, covariance_type=covariance_type, init_params=init_params, random_state=0)
    narrow = clone(model).fit(X)
    for warm_start in (False, True):
        model.set_params(warm_start=warm_start).fit(wide)
        assert_allclose(model.predict_proba(wide), narrow.predict_proba(X), atol=1e-4)
    assert sum("Set aside" in note for note in model.notes_) == 2
    assert_allclose(model.mean_prior_, wide.mean(axis=0))
    assert model.degrees_of_freedom_prior_ == 5


@every_type
@pytest.mark.parametrize("settings", [{}, {"reg_covar": 0.01}])
def test_weights_count_rows(covariance_type, settings):
    rows, counts = groups(), np.arange(300) % 4
    model = BayesianGaussianMixture(5, covariance_type=covariance_type, random_state=0, **settings)
    repeated = clone(model).fit(rows.repeat(counts, axis=0))
    model.fit(np.where(counts[:, None], rows, 1e6), sample_weight=counts)
    for name in ("lower_bound_", "weights_", "means_", "covariances_", "covariance_prior_"):
        assert_allclose(getattr(model, name), getattr(repeated, name), atol=1e-4)
    small, large = (model.fit(rows, sample_weight=counts * unit).lower_bound_ for unit in (1e-4, np.pi))
    assert_allclose(small, large)


@every_type
def test_gaps_leave_the_groups_to_be_found(covariance_type):
    rows = groups(4000)
    holed = np.where(np.random.default_rng(0).random(rows.shape) < 0.15, np.nan, rows)
    model = BayesianGaussianMixture(6, covariance_type=covariance_type, random_state=0)
    assert kept(model.fit(holed)) == 3
    assert_allclose(model.means_[:3], clone(model).fit(rows).means_[:3], atol=0.1)


@may_not_converge
@every_type
def test_attributes_that_are_assigned_or_edited_take_effect(covariance_type):
    ours, theirs = (model.fit(X) for model in pair(covariance_type=covariance_type))
    for model in (ours, theirs):
        model.predict(X)
        model.weight_concentration_[0][1] *= 3
        model.mean_precision_ = model.mean_precision_ / 50
        model.degrees_of_freedom_ += 4
    assert_same_scores(ours, theirs)
    built = BayesianGaussianMixture(5, covariance_type=covariance_type)
    vars(built).update({name: value for name, value in vars(theirs).items() if name.endswith("_")})
    assert_same_scores(built, theirs)


def test_the_mixture_is_named_and_the_model_pickles(tmp_path):
    frame = pd.DataFrame(HOLED, columns=["a", "b", "c"])
    model = BayesianGaussianMixture(5, random_state=0).fit(frame)
    scores = model.score_samples(frame)
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(frame), scores)
    model.mixture_.save(tmp_path / "model.json")
    mixture = gm.Mixture.load(tmp_path / "model.json")
    assert mixture.columns == ("a", "b", "c")
    assert_allclose(mixture.weights, model.weights_)
    assert_allclose(mixture.covariances, model.covariances_)


def test_too_few_steps_warn():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        assert BayesianGaussianMixture(5, tol=1e-3, max_iter=2, random_state=0).fit(X).n_iter_ == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariance_type": "VVV"}, "'covariance_type' parameter"),
        ({"weight_concentration_prior": 0}, "'weight_concentration_prior' parameter"),
        ({"n_components": 1000}, "n_samples >= n_components"),
        ({"mean_prior": [0, 0]}, "'means' should have the shape"),
        ({"degrees_of_freedom_prior": 2}, "should be greater than 2"),
        ({"covariance_prior": np.eye(2)}, "'full covariance_prior' should have the shape"),
        ({"covariance_prior": np.ones((3, 3)) - np.eye(3)}, "positive-definite"),
        ({"covariance_type": "diag", "covariance_prior": [1, 0, 1]}, "should be positive"),
        ({"reg_covar": 0}, "ill-defined empirical covariance"),
    ],
)
def test_errors_are_scikit_learns(settings, message):
    rows = np.column_stack([X[:, :2], np.zeros(len(X))])
    for estimator in (BayesianGaussianMixture, Reference):
        with pytest.raises(ValueError, match=message):
            estimator(**{"n_components": 3, "random_state": 0} | settings).fit(rows)


def test_a_prior_on_the_scale_of_one_group_keeps_small_groups_apart():
    rows = groups(300, 1, 7)
    assert kept(BayesianGaussianMixture(10, random_state=0).fit(rows)) < 7
    model = BayesianGaussianMixture(10, covariance_prior=[[1]], mean_precision_prior=0.01, random_state=0)
    assert kept(model.fit(rows)) == 7


def test_a_prior_on_the_scale_of_one_group_does_not_divide_it_in_many_columns():
    model = BayesianGaussianMixture(8, covariance_type="tied", covariance_prior=30 * np.eye(30), random_state=0)
    assert kept(model.fit(np.random.default_rng(0).normal(size=(300, 30)))) == 1


def test_a_fit_that_reaches_the_rounding_of_its_sums_has_converged():
    model = BayesianGaussianMixture(10, random_state=0)
    assert model.fit(np.vstack([groups(900, 2), [[1e7, 1e7]]])).converged_
    assert model.fit(groups(900, 2), sample_weight=np.full(900, 1e9)).converged_
