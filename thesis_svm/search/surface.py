"""The cross-validated loss of an SVM over a grid of C and gamma, without a fit from scratch."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv

from thesis_svm.estimators import SVC, SVR
from thesis_svm.estimators.validation import check_labels, check_rows, check_targets
from thesis_svm.kernels import ComputedGram, Kernel
from thesis_svm.kernels.expansion import KernelExpansion
from thesis_svm.kernels.formulas import KERNEL_NAMES
from thesis_svm.kernels.points import Layout, typical
from thesis_svm.kernels.weighted_sums import Weights
from thesis_svm.runtime.threads import for_each, thread_count
from thesis_svm.solvers import Monitor
from thesis_svm.solvers.jobs import Batch
from thesis_svm.solvers.pairs import class_pairs, winners
from thesis_svm.solvers.working_set import solve_batch

_BETWEEN_LOOKS_NS = 5e7
_VALUES_AT_ONCE = 500_000


class _Fold(NamedTuple):
    """A split, and its dual problems at C = 1."""

    train: np.ndarray  # in the order of the jobs' variables
    test: np.ndarray
    jobs: Batch
    ends: np.ndarray  # of the classes among the training rows
    classes: np.ndarray | None


def cv_surface(
    estimator: SVC | SVR,
    X: Any,
    y: Any,
    *,
    C: Any,
    gamma: Any,
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """The cross-validated loss at every point of a (C, gamma) grid.

    Each fold's solution is carried from one C to the next, with its stored kernel values and
    Newton's factor. Memory stays near the estimator's ``cache_size``.

    Parameters
    ----------
    estimator : SVC or SVR
        Supplies the kernel (a built-in one) and every parameter but C and gamma.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Used as given: nothing is scaled.
    y : array-like of shape (n_samples,)
    C, gamma : array-like of positive numbers
    cv : int, splitter or iterable of (train, test), default=5
        As in scikit-learn.
    groups : array-like of shape (n_samples,), default=None
        For a splitter that needs them.
    n_jobs : int, default=None
        Threads; by default the estimator's.

    Returns
    -------
    ndarray of shape (len(C), len(gamma))
        Over all held-out rows: an SVR's mean squared error, or an SVC's error rate.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesis_svm import SVC
    >>> from thesis_svm.search import cv_surface
    >>> X, y = load_iris(return_X_y=True)
    >>> loss = cv_surface(SVC(), X, y, C=[0.1, 10], gamma=[0.1, 1, 100])
    >>> loss.shape, bool(loss[1, 0] < loss[1, 2])
    ((2, 3), True)
    """
    if not isinstance(estimator, SVC | SVR) or estimator.kernel not in KERNEL_NAMES:
        raise TypeError("cv_surface needs thesis_svm's SVC or SVR with a built-in kernel.")
    costs, gammas = _check_axis(C, "C"), _check_axis(gamma, "gamma")
    model = clone(estimator).set_params(C=1.0)
    model._validate_params()
    X = check_rows(model, X, reset=True)
    classifies = isinstance(model, SVC)
    y = (check_labels if classifies else check_targets)(model, y, X.shape[0])
    y = y if classifies else y - typical(y)
    everything = np.arange(len(y))
    splits = check_cv(cv, y, classifier=classifies).split(X, y, groups)
    splits = [(everything[train], everything[test]) for train, test in splits]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError("cv must give at least one split, with rows to train and to test on.")
    folds = [_prepare_fold(model, y, train, test) for train, test in splits]
    rising, places = np.unique(costs, return_inverse=True)
    n_threads, n_paths = (
        thread_count(model.n_jobs if n_jobs is None else n_jobs),
        len(gammas) * len(folds),
    )
    layout, is_linear = Layout(X), model.kernel == "linear"
    kernels = [Kernel.named(model.kernel, each, model.coef0, model.degree) for each in gammas]
    grams = [
        ComputedGram(each, layout, max(1, n_threads // n_paths), is_linear) for each in kernels
    ]
    has_far_rows = [len(gram.far_out()) > 0 for gram in grams]
    losses = np.zeros((len(gammas), len(folds), len(rising)))
    unconverged: list[Any] = []

    def follow_path(number: int) -> None:
        column, k = divmod(number, len(folds))
        if has_far_rows[column]:
            each = [
                clone(model).set_params(C=cost, gamma=gammas[column], n_jobs=1) for cost in rising
            ]
            losses[column, k] = [_loss_of_a_fit(one, X, y, *splits[k]) for one in each]
            return
        gram, batch = grams[column].subset(folds[k].train), folds[k].jobs.along(rising)
        solve_batch(gram, batch, settings)
        unconverged.append(np.count_nonzero(~batch.outcomes["converged"]))
        losses[column, k] = _summed_losses(gram, batch, folds[k], X, y)

    settings = model._settings(Monitor())
    settings = settings._replace(memory=settings.memory / min(n_threads, n_paths))
    for_each(follow_path, n_paths, n_threads)
    if sum(unconverged):
        message = f"{sum(unconverged)} fits stopped short of tol={model.tol}. Scaling may help."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return losses.sum(axis=1).T[places] / sum(len(fold.test) for fold in folds)


def _check_axis(values: Any, name: str) -> np.ndarray:
    axis = np.atleast_1d(np.asarray(values, dtype=np.float64))
    if axis.ndim != 1 or not axis.size or not (np.isfinite(axis) & (axis > 0)).all():
        raise ValueError(f"{name} must be a list of positive, finite numbers, not {values!r}.")
    return axis


def _prepare_fold(model: Any, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> _Fold:
    rows, targets, weights = model._training_rows(y[train], np.ones(len(train)))
    classes = getattr(model, "classes_", None)
    ends = np.array([0, len(rows)])
    if classes is not None and len(classes) > 2:
        ends = targets.searchsorted(np.arange(len(classes) + 1))
    return _Fold(train[rows], test, model._jobs(targets, weights), ends, classes)


def _loss_of_a_fit(model: Any, X: Any, y: Any, train: np.ndarray, test: np.ndarray) -> float:
    """Only an ordinary fit can leave out far-out rows, and their rounding errors with them."""
    found = model.fit(X[train], y[train]).predict(X[test])
    return float(np.sum(found != y[test] if isinstance(model, SVC) else (found - y[test]) ** 2))


def _summed_losses(gram: ComputedGram, batch: Batch, fold: _Fold, X: Any, y: Any) -> np.ndarray:
    """The held-out loss for each cost. All their machines are outputs of one expansion."""
    n_costs, n_jobs = batch.outcomes.shape
    outputs = class_pairs(len(fold.ends) - 1).of_row if n_jobs > 1 else np.zeros((1, 1), int)
    outputs = (outputs[:, np.newaxis] + n_jobs * np.arange(n_costs)[:, np.newaxis]).reshape(
        len(outputs), -1
    )
    beta = batch.beta.reshape(-1, len(gram))
    support = np.union1d(np.flatnonzero(beta.any(axis=0)), [0])
    weights = Weights(beta[:, support], support.searchsorted(fold.ends), outputs)
    expansion, monitor = KernelExpansion(gram.subset(support), weights), Monitor()
    size = int(min(_VALUES_AT_ONCE / batch.outcomes.size, _BETWEEN_LOOKS_NS / expansion.row_cost))
    losses, size = np.zeros(n_costs), max(1, size)
    for start in range(0, len(fold.test), size):
        monitor.report(0, 0.0)  # raises if another thread was interrupted
        rows = fold.test[start : start + size]
        values = expansion.sums(X[rows]) + batch.outcomes["levels"][..., 0].ravel()
        if fold.classes is None:
            losses += ((values - y[rows, np.newaxis]) ** 2).sum(axis=0)
        else:
            found = winners(values.reshape(-1, n_jobs), len(fold.classes)).reshape(len(rows), -1)
            losses += (fold.classes[found] != y[rows, np.newaxis]).sum(axis=0)
    return losses
