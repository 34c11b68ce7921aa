"""Default settings reach the minimum on tables as they come: unscaled, offset, with fill values."""

import _thread
import threading
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, svm
from sklearn.exceptions import ConvergenceWarning

from tests.linear.qp import MACHINES, excess_objective, generic_weights, objective, table
from thesis_svm import LinearSVC, LinearSVR
from thesis_svm.runtime.progress import Monitor
from thesis_svm.solvers.linear import driver

pytestmark = pytest.mark.filterwarnings("error")
every_machine = pytest.mark.parametrize("make", MACHINES.values(), ids=MACHINES)


def whitening(X):
    """A basis in which the columns, with the constant one, are orthonormal."""
    A = np.c_[X, np.ones(len(X))]
    return np.linalg.inv(np.linalg.qr(np.vstack([A, np.eye(A.shape[1])]), mode="r"))


@every_machine
def test_an_unscaled_table(make):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    X, y = (X[:, 1:], X[:, 0]) if isinstance(make(), LinearSVR) else (X, y)
    assert abs(excess_objective(make().fit(X, y), X, y, basis=whitening(X))) <= 1e-4


def test_liblinear_gives_up_on_that_table():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning):
        theirs = svm.LinearSVC(loss="hinge", random_state=0).fit(X, y)
    assert objective(theirs, X, y) > 1.1 * objective(LinearSVC(loss="hinge").fit(X, y), X, y)


@pytest.fixture(params=[500, 3], ids=["from zero", "from a sample"])
def start(request, monkeypatch):
    monkeypatch.setattr(driver, "_SMALLEST_SAMPLE", request.param)


@every_machine
@pytest.mark.parametrize("seed", [*range(8), 13])
def test_offsets_and_scales(make, seed, start):
    choose = np.random.default_rng(seed).choice
    X, y = table(make(), choose([40, 200]), choose([3, 12]), seed)
    X = X * choose([1e-4, 1, 1, 1e5], X.shape[1]) + choose([0, 1e4, 1e8, 1.7e9], X.shape[1])
    model = make().fit(sparse.csr_array(X) if seed % 2 else X, y)
    assert abs(excess_objective(model, X, y, basis=whitening(X))) <= 1e-4


@every_machine
@pytest.mark.parametrize("fill", [-9999, 999_999_999, 1e15, 1e20])
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 16, 17])
def test_fill_values_in_x(make, fill, seed, start):
    random, count = np.random.default_rng(seed), seed % 6 + 1
    X, y = table(make(), 100, 6, seed, density=[1, 0.5][seed % 2])
    X[random.choice(100, count, replace=False), random.choice(3, count)] = fill
    model = make().fit(sparse.csr_array(X) if seed % 2 else X, y)
    # The optimum either gives up a filled column or has its rows on their right side.
    is_clean = ~np.isin(X, fill).any(axis=1)
    rivals = [
        generic_weights(model, X, y, basis=np.diag(1 / np.r_[np.abs(X).max(axis=0), 1])),
        generic_weights(model, X[is_clean], y[is_clean]),
    ]
    assert objective(model, X, y) <= 1.0001 * min(objective(model, X, y, at=w) for w in rivals)


@pytest.mark.parametrize("fill", [-9999, 999_999_999, 1e20])
@pytest.mark.parametrize("shape", [(200, 5), (30, 2100)])
def test_a_fill_value_in_y_pulls_no_harder_than_any_large_target(fill, shape):
    X, y = table(LinearSVR(), *shape)
    X /= np.sqrt(shape[1])
    large, filled = y.copy(), y.copy()
    large[:3], filled[:3] = 50 * np.sign(fill), fill
    model = LinearSVR().fit(X, filled)
    best = objective(LinearSVR(tol=1e-9).fit(X, large), X, large)
    assert objective(model, X, large) <= 1.0001 * best


@every_machine
@pytest.mark.parametrize("extreme", [1e4, 999_999_999])
def test_documents_beside_one_unscaled_column(make, extreme):
    X, y = table(make(), 60, 2100, density=0.01)
    X[:, 0] = extreme + 100 * X[:, 0] + 50 * y
    model = make().fit(sparse.csr_array(X), y)
    # Turn the one wild direction into a tame one, and the problem is easy.
    basis = np.eye(2101)
    basis[np.ix_([0, -1], [0, -1])] = whitening(X[:, :1])
    assert abs(excess_objective(model, X, y, basis=basis)) <= 1e-4


@pytest.mark.parametrize("target", [0, 7.5])
def test_a_constant_target(target):
    X, _ = table(LinearSVR())
    np.testing.assert_allclose(LinearSVR().fit(X, np.full(120, target)).predict(X), target, 1e-3)


@every_machine
@pytest.mark.parametrize("shape", [(10_000, 100), (500, 3000)])
def test_the_matrix_is_read_in_place(make, shape):
    X, y = table(make(), *shape, density=0.3)
    X[:, 5:] /= shape[1]  # so that an L1 fit, which copies the columns that it uses, needs few
    for form in (X, sparse.csr_array(X)):
        make().fit(form[:50], y[:50])  # the compiler's memory does not count
        tracemalloc.start()
        make(C=0.1, tol=0.01).fit(form, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 6 * form.size  # a copy would take 8 bytes a value, or 12 with its column


def test_ctrl_c_stops_every_thread(monkeypatch):
    X, y = datasets.make_blobs(3000, 50, centers=40, cluster_std=20, random_state=0)
    LinearSVC(loss="hinge").fit(X, y % 2)  # the interrupt must not land in the compiler
    report, calls, once = Monitor.report, [], threading.Lock()

    def press_once(monitor, steps, gap):
        calls.append(steps)
        if sum(calls) > 10 and once.acquire(blocking=False):
            _thread.interrupt_main()
        report(monitor, steps, gap)

    monkeypatch.setattr(Monitor, "report", press_once)
    model = LinearSVC(loss="hinge", n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    stopped_at = sum(calls)
    threading.Event().wait(0.05)
    assert sum(calls) == stopped_at and not hasattr(model, "coef_")
