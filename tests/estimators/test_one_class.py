import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale as standardise

from tests.truth import kkt_gap, sample
from thesis_svm import SVDD, OneClassSVM

both = pytest.mark.parametrize("estimator", [OneClassSVM, SVDD])


@both
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("nu", [1e-9, 0.3, 1.0])
@pytest.mark.parametrize("n", [1, 7, 3001])
def test_identical_rows_are_all_inside(estimator, kernel, nu, n):
    X = np.tile([0.3, -1.7, 12.1], (n, 1))
    assert (estimator(kernel=kernel, nu=nu).fit_predict(X) == 1).all()


@both
@pytest.mark.parametrize("nu", [1e-9, 1e-3, 0.05, 0.5, 1.0])
@pytest.mark.parametrize("n", [50, 2500])
@pytest.mark.parametrize("gamma", [0.05, 5])
def test_nu_bounds_the_outliers_and_the_support_vectors(estimator, nu, n, gamma):
    X = sample(n)[0]
    model = estimator(nu=nu, gamma=gamma).fit(X)
    assert 0.9 * nu * n - 2 <= (model.predict(X) == -1).sum() <= nu * n <= len(model.support_)
    assert model.predict(X[:1] + 100) == -1


@both
def test_the_least_typical_training_rows_are_flagged(estimator):
    X, y = load_breast_cancer(return_X_y=True)
    X = standardise(np.vstack([X[y == 1], X[y == 0][:18]]))
    model = estimator(nu=0.05)
    flagged = model.fit_predict(X) < 0
    assert 0.04 <= flagged.mean() <= 0.05
    assert flagged[-18:].sum() >= 4  # of the malignant ones
    np.testing.assert_array_equal(flagged, model.predict(X) < 0)


@both
@pytest.mark.parametrize("spread", [0.02, 1e-3])
def test_a_nearly_constant_kernel(estimator, spread):
    offsets = spread * np.random.default_rng(0).normal(size=(2000, 2))
    flagged = estimator(nu=0.1).fit_predict(offsets + np.array([48.85, 2.35])) < 0
    distances = np.linalg.norm(offsets, axis=1)
    assert 0.095 <= flagged.mean() <= 0.1
    assert distances[flagged].min() > np.quantile(distances, 0.85)


def test_sphere_and_hyperplane_coincide_for_the_rbf_kernel():
    X = sample()[0]
    sphere, plane = SVDD(nu=0.2, tol=1e-8).fit(X), OneClassSVM(nu=0.2, tol=1e-8).fit(X)
    scaled = 2 * plane.decision_function(X + 0.3) / (0.2 * len(X))
    np.testing.assert_allclose(sphere.decision_function(X + 0.3), scaled, atol=1e-7)


def test_the_linear_sphere_is_the_smallest_enclosing_ball():
    X = sample(40, 2)[0]
    inside = {"type": "ineq", "fun": lambda p: p[2] - ((X - p[:2]) ** 2).sum(axis=1)}
    ball = minimize(lambda p: p[2], [0, 0, 100], constraints=inside, tol=1e-12).x
    model = SVDD(kernel="linear", nu=0.01, tol=1e-9).fit(X)
    np.testing.assert_allclose(model.coef_[0], ball[:2], atol=1e-5)
    assert model.radius_**2 == pytest.approx(ball[2])
    np.testing.assert_allclose(model.score_samples(X), -((X - ball[:2]) ** 2).sum(1), atol=1e-4)


def test_a_precomputed_sphere_asks_for_a_diagonal_that_varies():
    X = sample()[0]
    K = X @ X.T
    model = SVDD(kernel="precomputed", tol=1e-8).fit(K)
    expected = SVDD(kernel="linear", tol=1e-8).fit(X).decision_function(X)
    np.testing.assert_allclose(model.decision_function(K, K.diagonal()), expected, atol=1e-7)
    with pytest.raises(ValueError, match="diagonal="):
        model.predict(K)


def test_the_sphere_follows_the_units_of_the_data():
    X = sample(300, 3)[0]
    small, plain = (SVDD(kernel="linear", nu=0.2).fit(scale * X) for scale in (1e-3, 1))
    assert small.radius_ == pytest.approx(1e-3 * plain.radius_, rel=5e-3)


@both
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("seed", range(4))
def test_equal_rows_on_the_boundary_are_inside(estimator, kernel, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(700, 3)) * (random.random((700, 3)) < 0.05)
    assert (estimator(kernel=kernel).fit_predict(X) < 0).mean() <= 0.5


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_rows_round_the_origin_take_few_steps(kernel):
    X = np.random.default_rng(0).normal(size=(3000, 5))
    model = OneClassSVM(nu=0.1, kernel=kernel).fit(X)
    assert model.n_iter_ < len(X) and kkt_gap(model, X, X[:, 0]) <= 1e-3


@both
@pytest.mark.parametrize("nu", [0.05, 0.3])
def test_copies_are_weights_and_add_no_support_vectors(estimator, nu):
    X = np.random.default_rng(0).binomial(3, 0.4, size=(4000, 3)).astype(float)
    distinct, counts = np.unique(X, axis=0, return_counts=True)
    model = estimator(nu=nu).fit(X)
    weighted = estimator(nu=nu).fit(distinct, sample_weight=counts)
    assert len(model.support_) <= nu * len(X) + len(distinct)
    assert kkt_gap(model, X, X[:, 0]) <= 1e-3
    assert nu / 2 < (model.predict(X) < 0).mean() <= nu
    expected = weighted.decision_function(distinct)
    np.testing.assert_allclose(model.decision_function(distinct), expected, atol=2e-3)
