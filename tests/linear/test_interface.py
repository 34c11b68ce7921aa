"""The linear machines are scikit-learn's: the same interface, and the same models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.linear.qp import MACHINES, objective, table
from tests.truth import outputs, sample
from thesis_svm import LinearSVC, LinearSVR
from thesis_svm.runtime.progress import Monitor

every_machine = pytest.mark.parametrize("make", MACHINES.values(), ids=MACHINES)


@parametrize_with_checks(
    [LinearSVC(), LinearSVR(), LinearSVC(penalty="l1", tol=1e-10), LinearSVC(loss="hinge")]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(LinearSVC, svm.LinearSVC), (LinearSVR, svm.LinearSVR)]
)
def test_defaults(ours, theirs):
    assert ours().get_params() == theirs().get_params() | {"n_jobs": None, "warm_start": False}


@every_machine
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("given", [{"intercept_scaling": 3}, {"fit_intercept": False}])
def test_same_fitted_model(make, n_classes, given):
    X, y = sample(n_classes=n_classes)
    ours = make(C=0.3, tol=1e-9, **given)
    if isinstance(ours, LinearSVC) and ours.fit_intercept:
        pytest.importorskip("sklearn", "1.7", "its balanced weights ignore those of the rows")
    if isinstance(ours, LinearSVC):
        ours.set_params(class_weight="balanced" if ours.fit_intercept else {0: 3, 1: 0.5})
    shared = {k: v for k, v in ours.get_params().items() if k not in ("n_jobs", "warm_start")}
    theirs = getattr(svm, type(ours).__name__)(**shared | {"max_iter": 10**6, "random_state": 0})
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    ours.fit(X, y, weights)
    theirs.fit(X, y, weights)
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))
    for name in ("coef_", "intercept_"):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=1e-3, strict=True
        )
    np.testing.assert_allclose(outputs(ours, X), outputs(theirs, X), atol=5e-3, strict=True)


def test_l1_min_c_is_where_the_first_weight_appears():
    X, y = sample()
    least = svm.l1_min_c(X, y)
    below, above = (LinearSVC(penalty="l1", C=least * k).fit(X, y) for k in (0.99, 1.01))
    assert not below.coef_.any() and np.count_nonzero(above.coef_) == 1


def test_feature_selection_finds_the_features_that_matter():
    X = np.random.default_rng(0).normal(size=(300, 8))
    signal = X[:, 2] - X[:, 5]
    for selector, y in [
        (RFE(LinearSVC(), n_features_to_select=2), signal > 0),
        (RFE(LinearSVR(), n_features_to_select=2), signal),
        (SelectFromModel(LinearSVC(penalty="l1", C=0.02)), signal > 0),
    ]:
        assert selector.fit(X, y).get_support(indices=True).tolist() == [2, 5]


def scrambled(X):
    """CSR with 64-bit indices, in no order, and each cell split in two."""
    rows, columns = np.nonzero(X[:, ::-1])
    columns = X.shape[1] - 1 - columns
    starts = 2 * np.searchsorted(rows, np.arange(len(X) + 1))
    matrix = sparse.csr_array((X[rows, columns].repeat(2) / 2, columns.repeat(2), starts), X.shape)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), starts
    return matrix


@every_machine
@pytest.mark.parametrize("shape", [(100, 8), (40, 3000)])
def test_the_form_of_the_matrix_does_not_matter_and_it_is_left_alone(make, shape):
    X, y = table(make(), *shape, density=0.4)
    expected = objective(make(tol=1e-7).fit(X, y), X, y)
    read_only = X.copy()
    read_only.flags.writeable = False
    unsorted = sparse.csr_matrix(X[:, ::-1])
    unsorted = sparse.csr_matrix((unsorted.data, shape[1] - 1 - unsorted.indices, unsorted.indptr))
    others = [sparse.csc_array(X), np.asfortranarray(X), pd.DataFrame(X), X.tolist()]
    for form in [read_only, unsorted, scrambled(X), *others]:
        getattr(form, "has_canonical_format", None)  # SciPy notes the answer in the matrix
        before = pickle.dumps(form)
        model = make(tol=1e-7).fit(form, y)
        assert objective(model, X, y) == pytest.approx(expected, rel=2e-7)
        assert pickle.dumps(form) == before


@pytest.mark.parametrize("name", ["squared hinge", "hinge", "L1"])
@pytest.mark.parametrize(
    ("shape", "density", "n_classes"),
    [((3000, 40), 1, 5), ((400, 3000), 0.1, 5), ((30_000, 40), 1, 2)],
)
def test_any_number_of_threads_gives_the_same_bits(name, shape, density, n_classes):
    X, y = sample(*shape, n_classes=n_classes)
    X *= np.random.default_rng(0).random(shape) < density
    one, three = (MACHINES[name](C=0.1, n_jobs=k).fit(X, y) for k in (1, 3))
    np.testing.assert_array_equal(one.coef_, three.coef_)


def test_a_class_without_weight_is_left_out():
    X, y = sample(n_classes=3)
    weighted, without = LinearSVC().fit(X, y, y != 1), LinearSVC().fit(X[y != 1], y[y != 1])
    assert weighted.classes_.tolist() == [0, 2]
    np.testing.assert_allclose(weighted.coef_, without.coef_)


@every_machine
@pytest.mark.parametrize("shape", [(200, 8), (60, 3000)])
def test_a_warm_start_saves_work_and_changes_no_optimum(make, shape):
    X, y = table(make(), *shape)
    warm = make(warm_start=True).fit(X, y)
    first = warm.n_iter_
    assert warm.fit(X, y).n_iter_ <= first // 2
    for rows, C in [(slice(None), 0.1), (slice(None, None, -1), 3), (slice(30), 1)]:
        part = X[rows], y[rows]
        cold = objective(make(C=C).fit(*part), *part)
        assert objective(warm.set_params(C=C).fit(*part), *part) == pytest.approx(cold, rel=2e-4)


def test_an_interrupted_fit_leaves_the_last_model(monkeypatch):
    X, y = sample(3000, 40, n_classes=4)
    model = LinearSVC(warm_start=True, n_jobs=2).fit(X, y)
    before = pickle.dumps(model)

    def interrupt(monitor, steps, gap):
        if steps:
            raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "report", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[::-1], y)
    assert pickle.dumps(model) == before


def test_verbose_shows_the_gap(capsys):
    LinearSVC(verbose=1).fit(*sample())
    assert "optimality gap" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("given", "change", "message"),
    [
        ({"multi_class": "crammer_singer"}, None, "crammer_singer"),
        ({"penalty": "l1", "loss": "hinge"}, None, "squared_hinge"),
        ({"C": -1}, None, "'C' parameter"),
        ({"n_jobs": 0}, None, "n_jobs"),
        ({}, lambda X, y: (X, 0 * y), "1 class"),
        ({}, lambda X, y: (X * np.nan, y), "NaN"),
        ({}, lambda X, y: (sparse.csr_array(np.abs(X) * np.inf), y), "infinity"),
        ({}, lambda X, y: (X[:0], y[:0]), "0 sample"),
        ({}, lambda X, y: (X, y[1:]), "inconsistent"),
        ({}, lambda X, y: (X * 1e200, y), "overflowed"),
    ],
)
def test_bad_input_names_its_cause(given, change, message):
    with pytest.raises(ValueError, match=message):
        LinearSVC(**given).fit(*(change(*sample()) if change else sample()))
