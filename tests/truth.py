"""What a fitted model should satisfy, worked out with NumPy and a generic QP solver alone."""

import warnings
from itertools import combinations

import clarabel
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from thesis_svm import SVC, SVDD, SVR, NuSVC, NuSVR, OneClassSVM

ESTIMATORS = [SVC, NuSVC, SVR, NuSVR, OneClassSVM, SVDD]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def sample(n=120, d=5, seed=0, n_classes=2):
    """Balanced, overlapping classes; their numbers serve as regression targets too."""
    random = np.random.default_rng(seed)
    y = random.permutation(n) % n_classes
    return random.normal(size=(n, d)) + 1.2 * random.normal(size=(n_classes, d))[y], y


def outputs(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


def fit_and_listen(model, X, y):
    """Fit, and say whether the model warned that it missed tol."""
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", ConvergenceWarning)
        model.fit(X, y)
    return any(warning.category is ConvergenceWarning for warning in heard)


def kernel_matrix(model, A, B):
    A, B = dense(A), dense(B)
    if model.kernel == "rbf":
        return np.exp(-model.gamma_ * cdist(A, B, "sqeuclidean"))
    if model.kernel == "linear":
        return A @ B.T
    argument = model.gamma_ * A @ B.T + model.coef0
    return argument**model.degree if model.kernel == "poly" else np.tanh(argument)


def all_duals(model, n):
    duals = np.zeros((model.dual_coef_.shape[0], n))
    duals[:, model.support_] = dense(model.dual_coef_)
    return duals


def _gap(slope, alpha, box):
    """For multipliers in [0, box] whose signed sum is fixed; a negative box means a minus sign."""
    assert (alpha >= 0).all() and (alpha <= np.abs(box) * (1 + 1e-9)).all()
    below, above = alpha < np.abs(box) * (1 - 1e-9), alpha > 0
    can_rise, can_fall = np.where(box > 0, below, above), np.where(box > 0, above, below)
    return slope[can_rise].max(initial=-np.inf) - slope[can_fall].min(initial=np.inf)


def kkt_gap(model, X, y):
    """The largest violation of the textbook's KKT conditions in float64, for unweighted rows."""
    centre = np.median(dense(X), axis=0) * (model.kernel == "linear")
    X = dense(X) - centre  # the same problem, without the cancellation
    K, n = kernel_matrix(model, X, X), len(y)
    duals = all_duals(model, n)
    beta, ones = duals[0], np.ones(n)
    if isinstance(model, OneClassSVM | SVDD):
        beta = beta * model.nu * n if isinstance(model, SVDD) else beta
        assert np.isclose(beta.sum(), model.nu * n)
        linear = model.nu * n * (K.diagonal() / 2 if isinstance(model, SVDD) else -X @ centre)
        return _gap(linear - K @ beta, beta, ones)
    if isinstance(model, SVR | NuSVR):
        assert abs(beta.sum()) <= 1e-9 * np.abs(beta).sum() + 1e-12
        error, up, down = y - K @ beta, np.maximum(beta, 0), np.maximum(-beta, 0)
        box = model.C * ones
        if isinstance(model, NuSVR):
            assert np.abs(beta).sum() <= model.nu * box.sum() * (1 + 1e-9)
            return max(_gap(error, up, box), _gap(error, down, -box))
        slope = np.r_[error - model.epsilon, error + model.epsilon]
        return _gap(slope, np.r_[up, down], np.r_[box, -box])
    gaps = []
    for a, b in combinations(range(len(model.classes_)), 2):
        first, second = (np.flatnonzero(y == model.classes_[k]) for k in (a, b))
        rows, alpha = np.r_[first, second], np.abs(np.r_[duals[b - 1, first], duals[a, second]])
        signs = np.where(y[rows] == model.classes_[a], 1.0, -1.0)
        assert abs(signs @ alpha) <= 1e-9 * alpha.sum()
        slope = signs - K[np.ix_(rows, rows)] @ (signs * alpha)
        C = model.C if isinstance(model, SVC) else alpha.sum() / (model.nu * len(rows))
        gaps.append(_gap(slope, alpha, signs * C))
    return max(gaps)


def generic_optimum(K, problem, start):
    """Clarabel's minimum, in the variables beta and t >= |beta|."""
    n = len(K)
    one, zero = np.eye(n), np.zeros((n, n))
    sums = np.zeros((len(problem.groups()), 2 * n))
    for group, rows in enumerate(problem.groups()):
        sums[group, rows] = 1
    largest = np.maximum(problem.upper, -problem.lower)
    limits = np.block([[one, zero], [-one, zero], [one, -one], [-one, -one], [zero, one]])
    ends = [sums[:, :n] @ start, problem.upper, -problem.lower, np.zeros(2 * n), largest + 1]
    options = clarabel.DefaultSettings()
    options.verbose = False
    result = clarabel.DefaultSolver(
        sparse.csc_matrix(np.triu(np.block([[K, zero], [zero, zero]]))),
        np.concatenate([-problem.target, np.full(n, problem.epsilon)]),
        sparse.csc_matrix(np.vstack([sums, limits])),
        np.concatenate(ends),
        [clarabel.ZeroConeT(len(sums)), clarabel.NonnegativeConeT(5 * n)],
        options,
    ).solve()
    return result.obj_val
