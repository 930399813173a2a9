"""Bad input raises GaussmixError, and the message names the cause."""

import numpy as np
import pytest
from naive import groups

import gaussmix as gm

ROWS, _ = groups(0, [30, 30], [[0, 0], [5, 5]])
PLANE, LINE = gm.Mixture(means=[[0, 0], [5, 5]], covariances=np.eye(2)), gm.Mixture(means=[0, 5], sds=[1, 1])
BINS = gm.Intervals([0, 1, 2, 3], [1, 2, 3, 4], [5, 9, 9, 5])


def with_cell(value):
    rows = ROWS.copy()
    rows[17, 1] = value
    return rows


BAD_FITS = [
    ({"data": []}, "empty|no rows"),
    ({"data": np.zeros((5, 0))}, "empty|no column"),
    ({"data": None}, "None"),
    ({"data": with_cell(np.inf)}, "17"),
    ({"data": with_cell(1e200)}, "Rescale"),
    ({"data": [["1", "x"], ["2", "y"]]}, "text|number"),
    ({"data": [[1, 2], [3]]}, "length"),
    ({"data": ROWS + 1j}, "complex"),
    ({"data": np.zeros((3, 3, 3))}, "dimension"),
    ({"data": ROWS * [1, np.nan]}, "column.*missing"),
    ({"data": np.ones(9), "k": 1}, "constant"),
    ({"k": None}, "gm.select"),
    ({"k": range(1, 4)}, "gm.select"),
    *(({"k": k}, "k must") for k in [0, -1, 2.5, "2", True]),
    ({"k": 61}, "60 distinct"),
    ({"covariance": "round"}, "full, tied"),
    ({"covariance": "E"}, "one column"),
    ({"start": LINE}, "start has 1 column"),
    ({"start": PLANE, "k": 3}, "differ"),
    ({"start": [[0, np.nan], [1, 1]]}, "finite"),
    ({"start": PLANE, "effort": 2}, "effort"),
    ({"steps": 3, "tol": 1e-3}, "tol"),
    ({"steps": 3, "effort": 5}, "effort"),
    *(({name: -1}, name) for name in ["steps", "tol", "max_iter", "seed", "threads", "effort"]),
    *(({name: "yes"}, name) for name in ["noise", "prior", "constraints", "progress"]),
    *(({name: np.ones(60, bool)}, name) for name in ["noise", "progress"]),
    ({"tol": np.nan}, "tol"),
    ({"effort": np.inf}, "effort"),
    ({"sample_weight": np.ones(59)}, "59"),
    *(({"sample_weight": [1] * 17 + [weight] * 43}, "17") for weight in [-1, np.nan, np.inf]),
    ({"sample_weight": np.zeros(60)}, "weight"),
    ({"labels": [0, 1]}, "2 labels for 60 rows"),
    ({"labels": list("abc") * 20}, "3 classes"),
    ({"labels": [-1, 0, 1] * 20}, "None or NaN"),
    ({"constraints": gm.Constraints(weights=[0.5, 0.6])}, "add up to 1.1"),
    ({"constraints": gm.Constraints(weights=[0.5, 0.5]), "noise": True}, "leave some weight"),
    ({"constraints": gm.Constraints(means=["a", "a"])}, "one dimension"),
    ({"constraints": gm.Constraints(means=[[1, 2, 3], None])}, "2 numbers"),
    ({"constraints": gm.Constraints(sds=["-a", "a"])}, "negative"),
    ({"constraints": gm.Constraints(sds=[0, None])}, "positive"),
    ({"constraints": gm.Constraints(sds=[1, None]), "covariance": "tied"}, "already ties"),
    ({"constraints": gm.Constraints(sds=[[1, 2], None]), "covariance": "spherical"}, "spherical|VII"),
    ({"prior": gm.Prior(mean=[1, 2, 3])}, "3 entries"),
    ({"data": BINS, "noise": True}, "exact values"),
]


@pytest.mark.parametrize(("changes", "cause"), BAD_FITS, ids=[f"{'+'.join(c)}: {cause}" for c, cause in BAD_FITS])
def test_bad_fit_is_refused(changes, cause):
    with pytest.raises(gm.GaussmixError, match=f"(?i){cause}"):
        gm.fit(**{"data": ROWS, "k": 2} | changes)


BAD_CALLS = [
    (lambda: gm.Mixture(means=[0, 1]), "covariances or sds"),
    (lambda: gm.Mixture([0.5, 0.6], [0, 1], sds=[1, 1]), "add up"),
    (lambda: gm.Mixture([1.5, -0.5], [0, 1], sds=[1, 1]), "at least 0"),
    (lambda: gm.Mixture(means=[0, 1], sds=[1, 0]), "positive"),
    (lambda: gm.Mixture(means=[[0, 0]], covariances=[[1, 2], [2, 1]]), "positive definite"),
    (lambda: gm.Mixture(means=[[0, 0]], covariances=np.eye(3)), "shape"),
    (lambda: PLANE.predict([1, 2]), r"\[row\]"),
    (lambda: PLANE.logpdf(with_cell(np.inf)), "17"),
    (lambda: PLANE.impute(with_cell(-np.inf)), "17"),
    (lambda: PLANE.thresholds(), "marginal"),
    (lambda: PLANE.marginal(2), "no column 2"),
    (lambda: PLANE.marginal(1.5), "no column"),
    (lambda: PLANE.condition({0: 1, 1: 1}), "at least one column free"),
    (lambda: PLANE.outliers(ROWS, coverage=95), "coverage"),
    (lambda: PLANE.sample(-1), "n must"),
    (lambda: LINE.ppf(50), "between 0 and 1"),
    (lambda: gm.Intervals([0, 2], [1, 1]), "Interval 1"),
    (lambda: gm.Intervals([0, 1, 2], [1, 2]), "edges"),
    (lambda: gm.Intervals([0, np.nan], [1, 2]), "open end"),
    (lambda: gm.Intervals([0, 1], [1, 2], [3, -1]), "counts"),
    (lambda: gm.Constraints(means=[0, 1], sds=[1, 1, 1]), "each component"),
    (lambda: gm.select(ROWS, criterion="dic"), "bic, icl"),
    (lambda: gm.select(ROWS, []), "no candidate"),
    (lambda: gm.select(np.ones(9)), "constant"),
    (lambda: gm.bootstrap(PLANE, ROWS), "takes a Fit"),
    (lambda: gm.likelihood_ratio_test(ROWS, 0), "k must"),
    (lambda: gm.fit_each(ROWS), "how many"),
    (lambda: gm.confusion([1, 2], [1]), "one of each"),
]


@pytest.mark.parametrize(("call", "cause"), BAD_CALLS, ids=[cause for _, cause in BAD_CALLS])
def test_bad_call_is_refused(call, cause):
    with pytest.raises(gm.GaussmixError, match=cause):
        call()


def test_refusals_are_value_errors():
    assert issubclass(gm.GaussmixError, ValueError)
