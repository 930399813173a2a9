"""The clusterer and the classifier follow scikit-learn's rules, and give what the library gives."""

import numpy as np
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

import gaussmix as gm
from gaussmix.sklearn import MixtureClassifier, MixtureClustering


@parametrize_with_checks([MixtureClustering(), MixtureClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_clusterer_is_cluster():
    rows = load_iris().data
    np.testing.assert_array_equal(MixtureClustering(3).fit_predict(rows), gm.cluster(rows, 3).predict(rows))


def test_minus_one_is_a_class_unless_it_is_said_to_be_unlabelled():
    rows, truth = load_iris(return_X_y=True)
    labels = np.where(np.arange(150) % 5, -1, truth)
    assert MixtureClassifier().fit(rows, labels).classes_.tolist() == [-1, 0, 1, 2]
    fitted = MixtureClassifier(unlabelled=-1, priors={0: 2, 1: 1, 2: 1}).fit(rows, labels)
    assert fitted.score(rows, truth) > 0.9
    np.testing.assert_allclose(fitted.priors_, [0.5, 0.25, 0.25])
