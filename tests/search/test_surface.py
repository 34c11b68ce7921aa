import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

from tests.truth import sample
from thesis_svm import SVC, SVR, NuSVR
from thesis_svm.search import cv_surface

C, GAMMA = [30, 0.7, 2], [0.02, 0.5]


def separate_fits(model, X, y, C, gamma, **splitting):
    def loss(c, g):
        predicted = cross_val_predict(model.set_params(C=c, gamma=g), X, y, **splitting)
        return np.mean(predicted != y if is_classifier(model) else (predicted - y) ** 2)

    return [[loss(c, g) for g in gamma] for c in C]


@pytest.mark.parametrize("cache_size", [200, 0.05], ids=["paths", "fits"])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_regression_equals_libsvms_separate_fits(cache_size, kernel, form):
    X, y = sample(70, 3)
    X, y = form(X / 2), y + np.sin(X[:, 0])
    model = SVR(kernel=kernel, epsilon=0.05, tol=1e-7, cache_size=cache_size)
    expected = separate_fits(svm.SVR(kernel=kernel, epsilon=0.05, tol=1e-7), X, y, C, GAMMA)
    np.testing.assert_allclose(cv_surface(model, X, y, C=C, gamma=GAMMA), expected, rtol=1e-3)


@pytest.mark.parametrize("cache_size", [200, 0.05], ids=["paths", "fits"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_classification_equals_libsvms_separate_fits(cache_size, class_weight):
    X, y = sample(90, 3, n_classes=3)
    labels = np.array(["a", "b", "c", "lone"])[np.r_[3, y[1:]]]
    splitting = {"cv": GroupKFold(4), "groups": np.arange(90) % 7}
    model = SVC(tol=1e-7, class_weight=class_weight, cache_size=cache_size)
    peer = svm.SVC(tol=1e-7, class_weight=class_weight)
    surface = cv_surface(model, X, labels, C=C, gamma=GAMMA, **splitting)
    np.testing.assert_allclose(surface, separate_fits(peer, X, labels, C, GAMMA, **splitting))


def test_a_long_path_to_a_huge_c_on_data_with_an_offset():
    X, y = sample(150, 2)
    X, y, costs = X + 1e7, y + np.sin(X[:, 0]), 2.0 ** np.arange(-5, 16)
    surface = cv_surface(SVR(tol=1e-6), X, y, C=costs, gamma=GAMMA, cv=KFold(3))
    expected = separate_fits(SVR(tol=1e-6), X, y, costs[::5], GAMMA, cv=KFold(3))
    np.testing.assert_allclose(surface[::5], expected, rtol=1e-4)


def test_bad_input_is_named():
    X, y = sample()
    with pytest.raises(TypeError, match="SVC or SVR"):
        cv_surface(NuSVR(), X, y, C=C, gamma=GAMMA)
    with pytest.raises(ValueError, match="C must be"):
        cv_surface(SVC(), X, y, C=[1, -1], gamma=GAMMA)
    with pytest.raises(ValueError, match="NaN"):
        cv_surface(SVR(), X, y + np.nan, C=C, gamma=GAMMA)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", [SVC, SVR])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("fill", [999_999_999, 1e20])
def test_fill_values_give_the_losses_of_separate_fits(estimator, kernel, fill):
    X, y = sample(200)
    X[[5, 100], 1] = fill
    model = estimator(kernel=kernel, degree=2, tol=1e-4)
    surface = cv_surface(model, X, y, C=[0.5, 2], gamma=[0.2], cv=KFold(3))
    expected = separate_fits(model, X, y, [0.5, 2], [0.2], cv=KFold(3))
    np.testing.assert_allclose(surface, expected, rtol=1e-2)
