"""The drop-in estimator, against scikit-learn's own."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.mixture import GaussianMixture as Reference
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import gaussmix as gm
from gaussmix.model.structure.table import MULTIVARIATE
from gaussmix.sklearn import GaussianMixture

TYPES = ["full", "tied", "diag", "spherical"]
CODES = [family.code for family in MULTIVARIATE]
ARRAYS = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]
PLAIN = {"tol": 1e-3, "reg_covar": 1e-6, "max_iter": 100, "init_params": "kmeans", "random_state": 0}
IRIS = load_iris().data

every_type = pytest.mark.parametrize("covariance_type", TYPES)
may_not_converge = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blobs(n=600, seed=0, gap=3.0):
    random = np.random.default_rng(seed)
    labels = random.choice(3, n, p=[0.2, 0.3, 0.5])
    shapes = np.eye(3) + np.random.default_rng(1).normal(0, 0.3, (3, 3, 3))
    return gap * np.eye(3)[labels] + np.einsum("nij,nj->ni", shapes[labels], random.normal(size=(n, 3)))


X = blobs()


def inits(covariance_type):
    precisions = {
        "full": np.array([1.0, 2, 3])[:, None, None] * (np.eye(3) + 0.2),
        "tied": np.eye(3) + 0.2,
        "diag": np.arange(1.0, 10).reshape(3, 3) / 4,
        "spherical": np.array([0.5, 1, 2]),
    }
    return {"weights_init": [0.5, 0.25, 0.25], "means_init": X[:3], "precisions_init": precisions[covariance_type]}


def pair(**settings):
    return GaussianMixture(3, **PLAIN | settings), Reference(3, **PLAIN | settings)


def assert_same_fit(ours, theirs, first_bound=0):
    for name in ARRAYS:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-9, atol=1e-9, strict=True)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    assert_allclose(ours.lower_bound_, theirs.lower_bound_, rtol=1e-9)
    assert_allclose(ours.lower_bounds_[first_bound:], theirs.lower_bounds_[first_bound:], rtol=1e-9)


def assert_same_scores(ours, theirs, rows=X):
    assert_array_equal(ours.predict(rows), theirs.predict(rows), strict=True)
    for method in ("predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows), 1e-9, 1e-12, strict=True)


@parametrize_with_checks([GaussianMixture(), GaussianMixture(covariance_type="diag", **PLAIN)])
def test_estimator_checks(estimator, check):
    check(estimator)


@every_type
@may_not_converge
@pytest.mark.parametrize(
    "settings", [{}, {"tol": 1e-8, "max_iter": 500}, {"max_iter": 1}, {"tol": 0, "max_iter": 7}, {"reg_covar": 0.3}]
)
def test_same_start_and_settings_give_the_same_fit(covariance_type, settings):
    ours, theirs = pair(covariance_type=covariance_type, **inits(covariance_type), **settings)
    assert_same_fit(ours.fit(X), theirs.fit(X))
    assert_same_scores(ours, theirs)


@may_not_converge
def test_convergence_on_the_last_allowed_step_counts():
    needed = pair()[1].fit(X).n_iter_
    for max_iter in (needed - 1, needed):
        ours, theirs = pair(max_iter=max_iter)
        assert_same_fit(ours.fit(X), theirs.fit(X))
        assert ours.converged_ == (max_iter == needed)


@every_type
@pytest.mark.parametrize("method", ["kmeans", "random", "k-means++", "random_from_data"])
@pytest.mark.parametrize("n_init", [1, 3])
def test_a_named_start_and_a_seed_give_the_same_fit(covariance_type, method, n_init):
    ours, theirs = (model.fit(X) for model in pair(covariance_type=covariance_type, init_params=method, n_init=n_init))
    if n_init > 1:  # rounding chooses among starts that end in one optimum, and so the order of the components
        order = theirs.weights_.argsort()[ours.weights_.argsort().argsort()]
        for name in ARRAYS[:2] if covariance_type == "tied" else ARRAYS:
            setattr(theirs, name, getattr(theirs, name)[order])
    # scikit-learn's first bound is taken with weights that do not add up to 1 when the start is k single rows.
    assert_same_fit(ours, theirs, first_bound=int(method in ("k-means++", "random_from_data")))


@every_type
@pytest.mark.parametrize("part", ["weights_init", "means_init", "precisions_init"])
def test_one_initial_part_replaces_only_that_part(covariance_type, part):
    given = {"covariance_type": covariance_type, part: inits(covariance_type)[part]}
    ours, theirs = pair(**given)
    assert_same_fit(ours.fit(X), theirs.fit(X))
    start = GaussianMixture(3, max_iter=0, random_state=0, **given).fit(X)
    assert_allclose(getattr(start, part.removesuffix("init")), given[part])


def test_no_steps_return_the_start():
    ours, theirs = pair(max_iter=0)
    assert_same_fit(ours.fit(X), theirs.fit(X))


@every_type
@may_not_converge
@pytest.mark.parametrize("max_iter", [1, 3])
def test_warm_start_continues_as_there(covariance_type, max_iter):
    ours, theirs = pair(covariance_type=covariance_type, warm_start=True, max_iter=max_iter, tol=1e-4)
    for _ in range(20):
        assert_same_fit(ours.fit(X), theirs.fit(X))
    assert ours.converged_
    with pytest.raises(ValueError, match="Clone the estimator"):
        ours.set_params(n_components=2).fit(X)


@pytest.mark.parametrize("settings", [{}, {"reg_covar": 1e-6}, {"max_iter": 100}, {"n_init": 3}, {"tol": 1e-7}])
def test_one_setting_keeps_the_search(settings):
    centres = 8.0 * np.array([(i, j) for i in range(5) for j in range(5)])
    rows = (centres[:, None] + np.random.default_rng(0).normal(size=(25, 40, 2))).reshape(-1, 2)
    best = gm.fit(rows, start=centres).loglik / len(rows)
    for seed in range(3):
        assert GaussianMixture(25, random_state=seed, **settings).fit(rows).score(rows) > best - 1e-5


@pytest.mark.parametrize("settings", [{}, {"reg_covar": 0}, {"max_iter": 200}, {"init_params": "kmeans"}])
def test_only_tol_gives_up_full_convergence(settings):
    rows = blobs(gap=2)
    model = GaussianMixture(3, random_state=0, **settings).fit(rows)
    assert model.converged_
    assert model.n_iter_ == len(model.lower_bounds_)
    assert_allclose(model.means_, gm.fit(rows, start=model.mixture_, steps=2000).mixture.means, atol=1e-4)


def test_too_few_steps_warn():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        assert not GaussianMixture(3, max_iter=2, means_init=X[:3]).fit(X).converged_


def test_no_seed_draws_from_the_global_generator():
    def outcome(seed):
        np.random.seed(seed)  # noqa: NPY002
        model = GaussianMixture(4, max_iter=0).fit(X)
        return np.vstack([model.means_, model.sample(2)[0]])

    state = np.random.get_state()  # noqa: NPY002
    first, again, other = outcome(1), outcome(1), outcome(2)
    np.random.set_state(state)  # noqa: NPY002
    assert_array_equal(first, again)
    assert not np.allclose(first[-2:], other[-2:])


@pytest.mark.parametrize("verbose", [1, 2])
def test_verbose_prints_the_same_lines(verbose, capsys):
    printed = []
    for model in pair(verbose=verbose, verbose_interval=2, n_init=2, tol=1e-5):
        model.fit(X)
        printed.append(re.sub(r"lapse \S+", "", capsys.readouterr().out))
    assert "Iteration 2" in printed[0]
    assert printed[0] == printed[1]


@every_type
def test_float32_stays_float32(covariance_type):
    single = X.astype(np.float32)
    ours, theirs = (model.fit(single) for model in pair(covariance_type=covariance_type))
    for name in ARRAYS:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4, strict=True)
    for rows in (single, X):
        assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), atol=1e-4, strict=True)
        assert_allclose(ours.score_samples(rows), theirs.score_samples(rows), atol=1e-4, strict=True)


@every_type
@pytest.mark.parametrize(("n", "calls"), [(1000, 60), (200_000, 1)])
def test_samples_are_grouped_and_follow_the_mixture(covariance_type, n, calls):
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X)
    assert_array_equal(model.sample(n)[0], model.sample(n)[0])
    model.set_params(random_state=np.random.RandomState(0))
    rows, labels = map(np.concatenate, zip(*(model.sample(n) for _ in range(calls)), strict=True))
    assert (np.diff(labels[:n]) >= 0).all()
    assert len(np.unique(rows[:, 0])) == len(rows)
    assert_allclose(np.bincount(labels) / len(labels), model.weights_, atol=0.01)
    for j in range(3):
        assert_allclose(rows[labels == j].mean(axis=0), model.means_[j], atol=0.05)
        assert_allclose(np.cov(rows[labels == j].T), model.mixture_.covariances[j], atol=0.1)


@every_type
def test_attributes_that_are_assigned_or_edited_take_effect(covariance_type):
    ours, theirs = (model.fit(X) for model in pair(covariance_type=covariance_type))
    for model in (ours, theirs):
        model.predict(X)
        model.weights_ = np.array([0.7, 0.2, 0.1])
        model.means_[0] += 1
        model.precisions_cholesky_ *= 1.5
        model.covariances_ = model.covariances_ * 1e-12
    assert_same_scores(ours, theirs)
    rows, labels = ours.sample(50)
    assert_allclose(rows, ours.means_[labels], atol=1e-4)

    built = GaussianMixture(3, covariance_type=covariance_type)
    for name in ("weights_", "means_", "precisions_cholesky_"):
        setattr(built, name, getattr(theirs, name))
    assert_same_scores(built, theirs)


def test_feature_names_are_checked():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = GaussianMixture(3, random_state=0).fit(frame)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_array_equal(model.predict(X), model.predict(frame))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])


def test_pickle_clone_pipeline_and_grid_search():
    model = GaussianMixture(3, random_state=0).fit(X).partial_fit(X[:100])
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.score_samples(X), model.score_samples(X))
    assert_array_equal(copy.partial_fit(X).means_, model.partial_fit(X).means_)
    with pytest.raises(NotFittedError):
        clone(model).predict(X)
    pipeline = make_pipeline(StandardScaler(), GaussianMixture(random_state=0))
    grid = GridSearchCV(pipeline, {"gaussianmixture__n_components": [1, 2, 3]}, n_jobs=2, cv=3).fit(blobs(gap=6))
    assert grid.best_params_ == {"gaussianmixture__n_components": 3}


def test_weights_count_rows_on_any_scale():
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    rows, model = X.repeat(counts, axis=0), GaussianMixture(3, **inits("full"))
    repeated = clone(model).fit(rows)
    for weights in (counts / counts.sum(), counts):
        assert_allclose(model.fit(X, sample_weight=weights).means_, repeated.means_, atol=1e-5)
    for method in ("score", "bic", "aic"):
        assert_allclose(getattr(model, method)(X, sample_weight=counts), getattr(model, method)(rows))


@pytest.mark.parametrize("init_params", ["auto", "kmeans", "k-means++"])
def test_missing_cells(init_params):
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, blobs(gap=6))
    model, native = GaussianMixture(3, init_params=init_params, random_state=0).fit(rows), gm.fit(rows, 3)
    assert_allclose(model.score_samples(rows).sum(), native.loglik)


@pytest.mark.parametrize("code", CODES)
def test_family_codes(code):
    model = GaussianMixture(3, covariance_type=code, means_init=3 * np.eye(3)).fit(X)
    assert_allclose(model.bic(X), gm.fit(X, start=3 * np.eye(3), covariance=code).bic)
    shape = (3,) if code[1:] == "II" else (3, 3) if code[2] == "I" or code == "EEE" else (3, 3, 3)
    assert model.covariances_.shape == model.precisions_.shape == shape


@every_type
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_redundant_columns_leave_the_clusters_alone(covariance_type, dtype):
    narrow = IRIS.astype(dtype)
    wide = np.column_stack([np.zeros(150, dtype), narrow, 2 * narrow[:, 0]])
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0)
    expected = clone(model).fit(narrow).predict(narrow)
    assert_array_equal(model.fit(wide).predict(wide), expected)
    assert sum("Set aside" in note for note in model.notes_) == 2
    assert all(np.isfinite(getattr(model, name)).all() for name in ARRAYS)
    assert model.sample(5)[0].shape == (5, 6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tol": "tight"}, "'tol' parameter"),
        ({"covariance_type": "XYZ"}, "'covariance_type' parameter"),
        ({"n_components": 1000}, "n_samples >= n_components"),
        ({"weights_init": [0.5, 0.5, 0.5]}, "should be normalized"),
        ({"weights_init": [1.5, 0, -0.5]}, "should be in the range"),
        ({"means_init": np.zeros((3, 2))}, "should have the shape"),
        ({"precisions_init": np.ones((3, 3, 3)) - np.eye(3)}, "positive-definite"),
        ({"covariance_type": "spherical", "precisions_init": [1, 0, 1]}, "should be positive"),
        ({"reg_covar": 0}, "ill-defined empirical covariance"),
    ],
)
def test_errors_are_scikit_learns(settings, message):
    rows = np.column_stack([X[:, :2], np.zeros(len(X))])
    for estimator in (GaussianMixture, Reference):
        with pytest.raises(ValueError, match=message):
            estimator(**{"n_components": 3, "random_state": 0} | settings).fit(rows)


@pytest.mark.parametrize(
    ("rows", "message"), [(X[:, :2], "3 features"), (X[0], "2D array"), (X[:0], "0 sample"), (X + np.inf, "infinit")]
)
def test_bad_rows_are_refused(rows, message):
    model = GaussianMixture().fit(X)
    for method in (model.predict, model.score_samples, model.partial_fit):
        with pytest.raises(ValueError, match=message):
            method(rows)


@every_type
def test_partial_fit_is_stepwise_em(covariance_type):
    """Against the recursion on raw moments."""
    model = GaussianMixture(3, covariance_type=covariance_type, reg_covar=0.01, random_state=0).partial_fit(X[:300])
    weights, means, covariances = model.weights_, model.means_, model.mixture_.covariances - 0.01 * np.eye(3)
    squares = covariances + np.einsum("ki,kj->kij", means, means)
    sums = [weights, weights[:, None] * means, weights[:, None, None] * squares]
    for start, stop in [(300, 400), (400, 401), (401, 600)]:
        rows, kept = X[start:stop], (start / stop) ** 4
        shares, bound = model.predict_proba(rows) / len(rows), model.score(rows)
        batch = shares.sum(axis=0), shares.T @ rows, np.einsum("nk,ni,nj->kij", shares, rows, rows)
        weights, first, second = sums = [kept * old + (1 - kept) * new for old, new in zip(sums, batch, strict=True)]
        means = first / weights[:, None]
        full = second / weights[:, None, None] - np.einsum("ki,kj->kij", means, means) + 0.01 * np.eye(3)
        diag = full.diagonal(axis1=1, axis2=2)
        expected = {"full": full, "tied": np.tensordot(weights, full, 1), "diag": diag, "spherical": diag.mean(axis=1)}
        model.partial_fit(rows)
        assert_allclose(model.lower_bound_, bound)
        assert_allclose(model.weights_, weights)
        assert_allclose(model.means_, means)
        assert_allclose(model.covariances_, expected[covariance_type])


@pytest.mark.parametrize("code", CODES)
def test_partial_fit_approaches_the_whole_fit(code):
    rows = blobs(20_000, gap=4) + 1e6
    rows[5000:][np.random.default_rng(0).random((15_000, 3)) < 0.05] = np.nan
    model = GaussianMixture(3, covariance_type=code, random_state=0)
    for batch in np.split(rows, 40):
        model.partial_fit(batch)
    whole = gm.fit(rows, start=model.mixture_, covariance=code)
    assert -0.005 < model.score(rows) - whole.loglik / len(rows) <= 0


def test_partial_fit_weights_count_rows():
    counts = np.arange(300) % 3
    weighted, repeated = (GaussianMixture(3, random_state=0).fit(X[:300]) for _ in range(2))
    weighted.partial_fit(X[300:], sample_weight=counts)
    assert_allclose(weighted.covariances_, repeated.partial_fit(X[300:].repeat(counts, axis=0)).covariances_)


@every_type
def test_partial_fit_takes_in_a_column_that_begins_to_vary(covariance_type):
    rows = np.column_stack([np.random.default_rng(5).normal(size=(6000, 2)), blobs(6000, gap=8)])
    rows[:600, 0], rows[:1200, 1] = 0, 0
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0)
    for batch in np.split(rows, 20):
        model.partial_fit(batch)
    whole = clone(model).fit(rows[1200:])
    assert model.score(rows[1200:]) > whole.score(rows[1200:]) - 0.02


def test_partial_fit_continues_from_assigned_attributes():
    model = GaussianMixture(3, random_state=0).fit(X)
    before = model.means_.copy()
    model.means_ += 100
    assert_allclose(model.partial_fit(X[:5] + 100).means_, before + 100, atol=0.2)


@every_type
def test_reg_covar_alone_handles_degeneracy(covariance_type):
    rows, model = np.repeat([[0.0, 0], [1, 1]], 5, axis=0), GaussianMixture(4, covariance_type=covariance_type)
    with pytest.raises(ValueError, match="ill-defined empirical covariance"):
        model.set_params(reg_covar=0, random_state=0).fit(rows)
    assert_allclose(model.set_params(reg_covar=1e-9).fit(rows).mixture_.sds ** 2, 1e-9)


@every_type
@may_not_converge
@pytest.mark.parametrize("settings", [{}, {"init_params": "kmeans"}, {"means_init": np.arange(8).reshape(4, 2)}])
def test_spare_components_change_nothing(covariance_type, settings):
    rows = np.repeat([[0.0, 0], [1, 1], [0, 7]], 30, axis=0)
    model = GaussianMixture(4, covariance_type=covariance_type, random_state=0, **settings).fit(rows)
    enough = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(rows)
    assert_allclose(model.score(rows), enough.score(rows), atol=0.02)
    assert "only 3 distinct rows" in model.notes_[0]


@every_type
@may_not_converge
@pytest.mark.parametrize("init_params", ["auto", "kmeans"])
@pytest.mark.parametrize(("k", "value"), [(1, 0), (3, 3.7)])
def test_constant_data_get_scikit_learns_ridge(covariance_type, init_params, k, value):
    rows, settings = np.full((20, 2), value), {"covariance_type": covariance_type, "random_state": 0}
    model = GaussianMixture(k, init_params=init_params, **settings).fit(rows)
    assert_allclose(model.score(rows), Reference(k, **settings).fit(rows).score(rows))
    assert "The data are constant" in model.notes_[0]


@may_not_converge
@pytest.mark.parametrize("settings", [{"max_iter": 1}, {"max_iter": 2}, {"max_iter": 5, "tol": 1e-6}])
def test_warm_starts_go_on_until_they_converge(settings):
    model = GaussianMixture(3, warm_start=True, random_state=0, **settings)
    assert not model.fit(X).converged_
    assert any(model.fit(X).converged_ for _ in range(200))
    assert_allclose(model.score(X), GaussianMixture(3, random_state=0).fit(X).score(X), atol=1e-5)
