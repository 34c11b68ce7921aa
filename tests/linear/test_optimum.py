"""The linear machines reach the minimum of their objective, by every route."""

import numpy as np
import pytest
from scipy import sparse

from tests.linear.qp import MACHINES, excess_objective, generic_weights, objective, table
from thesis_svm.solvers.linear import driver, hessian

pytestmark = pytest.mark.filterwarnings("error")
every_machine = pytest.mark.parametrize("make", MACHINES.values(), ids=MACHINES)
ROUTES = {  # the passes that a factor seems to cost, and the fewest rows of a sample
    "factor": (0, 500),
    "sample, then factor": (0, 3),
    "sample, conjugate gradients, then factor": (31, 3),
    "descent, then conjugate gradients": (np.inf, 500),
}


@pytest.fixture(params=ROUTES)
def route(request, monkeypatch):
    """Send small problems the ways that large ones go."""
    passes, smallest = ROUTES[request.param]
    monkeypatch.setattr(driver, "passes_to_factor", lambda rows: passes)
    monkeypatch.setattr(driver, "_SMALLEST_SAMPLE", smallest)
    monkeypatch.setattr(hessian, "_HALVED", 300)


@every_machine
@pytest.mark.parametrize("seed", range(6))
def test_random_problems(make, seed, route):
    choose = np.random.default_rng(seed).choice
    model = make(
        C=choose([0.01, 1, 100]),
        tol=choose([1e-2, 1e-4, 1e-7]),
        fit_intercept=seed != 2,
        intercept_scaling=choose([0.1, 1, 20]),
    )
    X, y = table(model, choose([30, 150]), choose([3, 40, 70]), seed, choose([0.1, 1]))
    weights = choose([0, 0.5, 1, 4], len(y))
    model.fit(sparse.csr_array(X) if seed % 2 else X, y, weights)
    assert -1e-6 < excess_objective(model, X, y, weights) <= model.tol / (1 - model.tol)


@every_machine
def test_a_tight_tol_gives_the_weights(make, route):
    model = make(tol=1e-11)
    X, y = table(model)
    model.fit(X, y)
    found = np.append(model.coef_, model.intercept_)
    np.testing.assert_allclose(found, generic_weights(model, X, y), atol=1e-4)


@every_machine
def test_the_reported_gap_bounds_the_true_one(make, route, monkeypatch):
    gaps = []
    monkeypatch.setattr(driver.Monitor, "report", lambda _, steps, gap: gaps.append(gap))
    X, y = table(make(), d=20)
    best = objective(make(), X, y, at=generic_weights(make(), X, y))
    for steps in range(3):
        with pytest.warns(UserWarning, match="terminated early"):
            model = make(max_iter=steps, tol=1e-300).fit(X, y)
        assert model.n_iter_ == steps
        assert 1 - best / objective(model, X, y) <= gaps[-1] + 1e-9
