"""Changes to the input, or to how it is processed, that must not change the model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

from tests.truth import ESTIMATORS, kernel_matrix, kkt_gap, outputs, sample
from thesis_svm import SVC, SVDD, SVR, NuSVC, OneClassSVM

every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS)
odd_sizes = given(n=st.sampled_from([9, 31, 65, 203, 777]), d=st.sampled_from([2, 5, 33]))
TOL = 1e-6


def make(estimator, **parameters):
    with_margin = {"nu": 0.56} if estimator is NuSVC else {}  # a vanishing one magnifies rounding
    return estimator(**{"gamma": 0.2, "tol": TOL} | with_margin | parameters)


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=30 * TOL, rtol=0)


@every_estimator
@settings(max_examples=8)
@odd_sizes
def test_row_order(estimator, n, d):
    X, y = sample(n, d, seed=n)
    model = make(estimator)
    assert_same(outputs(clone(model).fit(X[::-1], y[::-1]), X), outputs(model.fit(X, y), X))


@every_estimator
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@settings(max_examples=5)
@odd_sizes
def test_a_large_offset(estimator, form, n, d):
    X, y = sample(n, d, seed=n)
    moved = X + 1e8
    X, model = moved - 1e8, make(estimator)
    assert_same(outputs(clone(model).fit(form(moved), y), form(moved)), outputs(model.fit(X, y), X))


@every_estimator
@settings(max_examples=8)
@odd_sizes
def test_dense_and_sparse(estimator, n, d):
    X, y = sample(n, d, seed=n)
    X[:, 2:] *= np.random.default_rng(0).random((n, d - 2)) < 0.05
    models = [make(estimator).fit(data, y) for data in (X, sparse.csr_array(X))]
    new = X[::-1] + (X > 1)[:, ::-1]
    for model in models:
        for data in new, sparse.csr_array(new):
            assert_same(outputs(model, data), outputs(models[0], new))


def untidy_csr(X):
    """Every entry as two halves, in falling order, with 64-bit indices."""
    n, d = X.shape
    matrix = sparse.csr_array((n, d))
    matrix.data = np.repeat(X[:, ::-1].ravel() / 2, 2)
    matrix.indices = np.tile(np.repeat(np.arange(d)[::-1], 2), n)
    matrix.indptr = np.arange(n + 1) * 2 * d
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (n, d))


def frozen(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@every_estimator
@pytest.mark.parametrize(
    "form",
    [untidy_csr, frozen, np.asfortranarray, pd.DataFrame, sparse.coo_matrix, np.float32, list],
)
def test_any_container_and_the_callers_data_is_kept(estimator, form):
    X, y = sample()
    X = X.astype(np.float32).astype(float)
    data, weights = form(X), frozen(np.ones(len(y)))
    arrays = [data.data, data.indices] if form is untidy_csr else [y]
    copies = [array.copy() for array in arrays]
    model = make(estimator).fit(data, frozen(y), weights)
    assert_same(outputs(model, data), outputs(make(estimator).fit(X, y), X))
    assert all((array == copy).all() for array, copy in zip(arrays, copies, strict=True))
    np.testing.assert_array_equal(data.toarray() if sparse.issparse(data) else data, X)


@every_estimator
@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_weights_are_repeats_even_when_a_whole_class_has_none(estimator, kernel):
    X, y = sample(150, n_classes=4)
    weights = np.random.default_rng(0).integers(4, size=150) * (y != 1)
    repeats = np.repeat(np.arange(150), weights)
    gamma = "scale" if kernel == "rbf" else 0.2
    data = X if kernel == "rbf" else rbf_kernel(X, gamma=gamma)
    weighted = make(estimator, kernel=kernel, gamma=gamma).fit(data, y, weights)
    repeated = make(estimator, gamma=gamma).fit(X[repeats], y[repeats])
    assert_same(outputs(weighted, data), outputs(repeated, X))
    assert (weights[weighted.support_] > 0).all()
    if kernel == "rbf":
        np.testing.assert_array_equal(weighted.support_vectors_, X[weighted.support_])
    if hasattr(weighted, "classes_"):
        assert set(weighted.predict(data)) == {0, 2, 3}


@pytest.mark.parametrize("estimator", [SVC, NuSVC])
def test_class_weights_are_weights_of_the_rows(estimator):
    X, y = sample(n_classes=3)
    by_class = make(estimator, class_weight={0: 2.5, 2: 1.5}).fit(X, y)
    by_row = make(estimator).fit(X, y, np.array([2.5, 1, 1.5])[y])
    assert_same(outputs(by_class, X), outputs(by_row, X))


@every_estimator
@pytest.mark.parametrize(
    "parameters",
    [
        {"cache_size": 1e-3},
        {"cache_size": 1e5},
        {"shrinking": False},
        {"kernel": lambda A, B: rbf_kernel(A, B, gamma=0.2)},
        {"kernel": lambda A, B: rbf_kernel(A, B, gamma=0.2), "cache_size": 2},
    ],
)
def test_memory_shrinking_and_callables(estimator, parameters):
    X, y = sample(900)
    expected = outputs(make(estimator).fit(X, y), X)
    assert_same(outputs(make(estimator, **parameters).fit(X, y), X), expected)


@every_estimator
def test_threads_and_batches_change_no_bit(estimator):
    X, y = sample(4000, 20, n_classes=4)
    one, two = (estimator(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    np.testing.assert_array_equal(outputs(one, X), outputs(two, X))
    np.testing.assert_array_equal(outputs(two, X[77:78]), outputs(two, X)[77:78])


@pytest.mark.parametrize("estimator", [SVC, OneClassSVM])
def test_labels_follow_the_float64_values_right_at_the_boundary(estimator):
    X, y = sample(2000)
    model = estimator().fit(X, y)
    values = model.decision_function(X)
    inside, outside = X[values > 0][:300], X[values < 0][:300]
    for _ in range(30):
        middle = (inside + outside) / 2
        is_inside = model.decision_function(middle)[:, np.newaxis] > 0
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    assert (model.predict(inside) == 1).all()
    assert (model.predict(outside) != 1).all()


@every_estimator
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_warm_start_saves_steps(estimator, n_classes):
    X, y = sample(700, n_classes=n_classes)
    y = y + X[:, 0] if "SVR" in estimator.__name__ else y
    change = {"C": 1.02} if "C" in estimator().get_params() else {"nu": 0.51}
    warm = make(estimator, warm_start=True, tol=1e-4).fit(X, y).set_params(**change).fit(X, y)
    cold = make(estimator, tol=1e-4, **change).fit(X, y)
    np.testing.assert_allclose(outputs(warm, X), outputs(cold, X), atol=3e-3)
    assert np.sum(warm.fit(X, y).n_iter_) < np.sum(cold.n_iter_) / 2


@every_estimator
@pytest.mark.parametrize("n", [120, 75])
def test_a_warm_start_on_other_data(estimator, n):
    X, y = sample(n, seed=1)
    warm = make(estimator, warm_start=True).fit(*sample(120, seed=2)).fit(X, y)
    assert_same(outputs(warm, X), outputs(make(estimator).fit(X, y), X))


@every_estimator
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_the_documented_formula(estimator, kernel):
    X, y = sample(seed=3)
    model = estimator(kernel=kernel, gamma=0.05).fit(X, y)
    sums = kernel_matrix(model, X, model.support_vectors_) @ model.dual_coef_[0]
    if estimator is SVDD:
        sums = 2 * sums - kernel_matrix(model, X, X).diagonal()
    np.testing.assert_allclose(outputs(model, X), sums + model.intercept_, atol=1e-10)


@every_estimator
def test_a_pickle_holds_only_parameters_and_documented_attributes(estimator):
    X, y = sample()
    model = estimator().fit(X, y)
    expected = outputs(model, X)
    for name in model.__getstate__():
        assert f"{name} :" in estimator.__doc__
    np.testing.assert_array_equal(outputs(pickle.loads(pickle.dumps(model)), X), expected)


def test_a_callable_kernel_on_strings():
    def shared_letters(A, B):
        return np.array([[len(set(a) & set(b)) for b in B] for a in A])

    model = SVC(kernel=shared_letters).fit(
        ["abc", "abd", "xyz", "xyw"], ["early"] * 2 + ["late"] * 2
    )
    assert model.predict(["ab", "yx", "cd"]).tolist() == ["early", "late", "early"]


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
@pytest.mark.parametrize("C", [0.1, 1, 30])
def test_a_large_regression_predicts_within_tol_of_float64(kernel, C):
    X, y = sample(1500)
    model = SVR(kernel=kernel, C=C, gamma=0.02, epsilon=0.01).fit(X, y)
    X[:3] *= [[10], [1e3], [1e9]]
    exact = kernel_matrix(model, X, model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
    assert len(model.support_) > 1000
    np.testing.assert_allclose(model.predict(X), exact, atol=model.tol / 2, rtol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("estimator", "n_classes"), [(SVC, 2), (SVC, 3), (SVR, 3)])
def test_a_warm_fit_is_optimal_whatever_has_changed(estimator, n_classes, kernel, form):
    X, y = sample(900, n_classes=n_classes)
    model = estimator(kernel=kernel, gamma=0.2, warm_start=True)
    for step, C in enumerate([0.1, 0.3, 0.3, 1, 2, 3, 3, 1e3, 0.5, 1, 1]):
        X[5, 0] += step == 4  # in place, so that only the values tell
        y[0] = (y[0] + (step == 5)) % n_classes
        model.set_params(C=C, gamma=0.2 if step < 10 else 0.4).fit(form(X), y)
        assert kkt_gap(model, X, y) <= 1e-3
