"""The linear machines, with the objectives of scikit-learn's ``LinearSVC`` and ``LinearSVR``."""

import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted, validate_data

from thesis_svm.estimators.export import Exportable
from thesis_svm.estimators.fitting import fits_in_one_step, on_one_model
from thesis_svm.estimators.validation import (
    check_labels,
    check_parameters,
    check_rows,
    check_targets,
    check_weights,
    class_weights,
    number_classes,
)
from thesis_svm.runtime.progress import Monitor
from thesis_svm.runtime.threads import for_each, thread_count
from thesis_svm.sklearn_internals import Interval, StrOptions
from thesis_svm.solvers.linear import LinearSolver, Point, Problem, Rows

_POSITIVE = [Interval(Real, 0.0, None, closed="neither")]
_SIGNS = np.array([-1.0, 1.0])
_SIZE_FOR_THREADS = 100_000  # below this many values, threads mostly wait for the interpreter


class _LinearMachine(Exportable, BaseEstimator):
    """What the two share. A subclass states its problems and passes them to `_solve`."""

    C: float
    tol: float
    fit_intercept: bool
    intercept_scaling: float
    verbose: int
    random_state: Any
    max_iter: int
    n_jobs: int | None
    warm_start: bool
    coef_: Any
    intercept_: Any

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": _POSITIVE,
        "tol": _POSITIVE,
        "dual": ["boolean", StrOptions({"auto"})],
        "fit_intercept": ["boolean"],
        "intercept_scaling": _POSITIVE,
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "n_jobs": [Integral, None],
        "warm_start": ["boolean"],
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        # check_rows would copy and sort what a vectorizer leaves unsorted.
        if sparse.issparse(X) and not getattr(X, "has_canonical_format", False):
            return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        return check_rows(self, X, reset)

    def _solve(self, X: Any, penalty: str, count: int, problem: Callable[[int], Problem]) -> None:
        """Solve ``problem(0)`` to ``problem(count - 1)``, for a row of ``coef_`` each."""
        rows = Rows.of(X, self.intercept_scaling if self.fit_intercept else 0.0)
        weights = np.zeros((count, rows.width))
        last_duals = self.__dict__.pop("_duals", None)
        if self.warm_start and hasattr(self, "coef_"):
            last = np.atleast_2d(
                self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
            )
            if last.shape == weights[:, :-1].shape:
                weights[:, :-1] = last
                weights[:, -1] = self.intercept_ / rows.constant if rows.constant else 0
        if self.warm_start:
            self._duals = np.zeros((count, X.shape[0]))
            if np.shape(last_duals) == self._duals.shape:
                self._duals[:] = last_duals
        steps, gaps = [0] * count, [0.0] * count

        def solve(k: int) -> None:
            posed = problem(k)
            slopes = np.zeros(X.shape[0])
            if self.warm_start:
                np.divide(self._duals[k], posed.costs, out=slopes, where=posed.costs > 0)
                slopes = posed.allowed(slopes)
            steps[k], gaps[k] = solver.solve(posed, Point(weights[k], slopes))
            if self.warm_start:
                self._duals[k] = posed.costs * slopes

        n_threads = thread_count(self.n_jobs)
        with Monitor(bool(self.verbose), type(self).__name__) as monitor:
            limits = float(self.tol), int(self.max_iter)
            each = n_threads if count == 1 else 1
            solver = LinearSolver(rows, penalty, *limits, self._seed(), each, monitor)
            if count == 1 or len(rows.values) < _SIZE_FOR_THREADS:
                for k in range(count):
                    solve(k)
            else:
                for_each(lambda k: monitor.run(solve, k), count, n_threads)
        self.coef_ = np.asfortranarray(weights[:, :-1])  # or each sparse prediction would copy it
        self.intercept_ = rows.constant * weights[:, -1] if self.fit_intercept else 0.0
        self.n_iter_ = max(steps)
        if max(gaps) > self.tol:
            stopped = self.n_iter_ == self.max_iter
            cause = f"terminated early (max_iter={self.max_iter})" if stopped else "stalled"
            message = (
                f"The solver {cause} at a relative duality gap of {max(gaps):.2g}, above "
                f"tol={self.tol}. Consider scaling the data, a smaller C or a larger tol."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, Integral):
            return int(self.random_state or 0)
        return int(check_random_state(self.random_state).randint(2**31))

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        return safe_sparse_dot(X, self.coef_.T, dense_output=True) + self.intercept_


class LinearSVC(ClassifierMixin, _LinearMachine):
    """Linear support vector classification, one class against the rest.

    Minimises ``||w||^2 / 2 + C * sum_i loss(y_i * w . x_i)``, or the same with ``||w||_1``. As in
    scikit-learn the intercept is the weight of a constant feature, and so is penalised.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        ``"l1"`` sets weights to exactly zero, and needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual : "auto" or bool, default="auto"
        Has no effect: the solver follows from the data, and all reach the same optimum.
    tol : float, default=1e-4
        The relative duality gap at which to stop: no class's objective could fall by more than
        this share.
    C : float, default=1.0
        The cost of the loss.
    multi_class : "ovr", default="ovr"
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        The value of the constant feature. A larger one penalises the intercept less.
    class_weight : dict or "balanced", default=None
        Multiplies ``C`` for a class's rows; with three classes or more, only in its own problem.
    verbose : int, default=0
        Show a progress bar with the duality gap.
    random_state : int or RandomState, default=None
        Orders the steps of coordinate descent. ``None`` is the same as 0.
    max_iter : int, default=1000
        The most Newton steps and rounds of coordinate descent for each class.
    n_jobs : int, default=None
        Threads, which share out the classes, or else a large table's rows. ``None`` means all
        cores, or a fair share inside a joblib or Dask worker.
    warm_start : bool, default=False
        Start from the last fit's solution, where the shapes agree.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (len(coef_),), or 0.0 without an intercept
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : int
        The most iterations that any class took.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    Examples
    --------
    >>> from thesis_svm import LinearSVC
    >>> model = LinearSVC().fit([[0, 0], [0, 1], [3, 3], [3, 4]], ["a", "a", "b", "b"])
    >>> model.predict([[0, 0.5], [4, 4]]).tolist()
    ['a', 'b']
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_LinearMachine._parameter_constraints,
        "penalty": [StrOptions({"l1", "l2"})],
        "loss": [StrOptions({"hinge", "squared_hinge"})],
        "multi_class": [StrOptions({"ovr", "crammer_singer"})],
        "class_weight": [None, dict, StrOptions({"balanced"})],
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.warm_start = warm_start

    @fits_in_one_step
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as a repeated row, and a weight of 0 as a missing one.

        Returns
        -------
        self : object
        """
        check_parameters(self)
        if self.multi_class != "ovr":
            raise ValueError("multi_class='crammer_singer' is not supported: use 'ovr'.")
        if self.penalty == "l1" and self.loss == "hinge":
            raise ValueError(
                "penalty='l1' is not supported with loss='hinge': use 'squared_hinge'."
            )
        X = self._checked(X, reset=True)
        y = check_labels(self, y, X.shape[0])
        weights = check_weights(sample_weight, len(y))
        classes, labels = number_classes(y)
        totals = np.bincount(labels, weights)
        factors = class_weights(self.class_weight, classes, totals)
        present = (totals * factors).nonzero()[0]
        if len(present) < 2:
            raise ValueError(
                f"The number of classes has to be greater than one; got {len(present)} class with "
                "a positive weight."
            )
        self.classes_ = classes[present]
        is_binary = len(present) == 2
        positives = present[1:] if is_binary else present
        costs = self.C * weights * (factors if is_binary else factors > 0)[labels]

        def against_the_rest(k: int) -> Problem:
            is_own = labels == positives[k]
            factor = 1 if is_binary else factors[positives[k]]
            own_costs = costs if factor == 1 else np.where(is_own, factor * costs, costs)
            return Problem(_SIGNS.take(is_own), own_costs, self.loss == "squared_hinge")

        self._solve(X, self.penalty, len(positives), against_the_rest)
        return self

    @on_one_model
    def decision_function(self, X: Any) -> np.ndarray:
        """``X @ coef_.T + intercept_``: for two classes a vector, positive for ``classes_[1]``."""
        scores = self._outputs(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @on_one_model
    def predict(self, X: Any) -> np.ndarray:
        """The class with the largest decision value, for each row."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def sparsify(self) -> Self:
        """Store ``coef_`` as a CSR matrix, which is smaller after an L1 fit."""
        check_is_fitted(self)
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as an array again."""
        check_is_fitted(self)
        self.coef_ = self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
        return self


class LinearSVR(RegressorMixin, _LinearMachine):
    """Linear support vector regression.

    Minimises ``||w||^2 / 2 + C * sum_i max(0, |y_i - w . x_i| - epsilon)``, or the same with each
    loss squared. As in scikit-learn the intercept is the weight of a constant feature.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size cost nothing.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
    tol, C, fit_intercept, intercept_scaling, dual, verbose, random_state, max_iter, warm_start
        As for `LinearSVC`.
    n_jobs : int, default=None
        As for `LinearSVC`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : ndarray of shape (1,), or 0.0 without an intercept
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    Examples
    --------
    >>> from thesis_svm import LinearSVR
    >>> model = LinearSVR(C=10).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.predict([[4]]).round(2).tolist()
    [9.0]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_LinearMachine._parameter_constraints,
        "epsilon": [Interval(Real, 0.0, None, closed="left")],
        "loss": [StrOptions({"epsilon_insensitive", "squared_epsilon_insensitive"})],
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.warm_start = warm_start

    @fits_in_one_step
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model, as `LinearSVC.fit` does."""
        check_parameters(self)
        X = self._checked(X, reset=True)
        y = check_targets(self, y, X.shape[0])
        costs = self.C * check_weights(sample_weight, len(y))
        problem = Problem.regression(y, costs, self.loss != "epsilon_insensitive", self.epsilon)
        self._solve(X, "l2", 1, lambda _: problem)
        self.coef_ = self.coef_[0]
        return self

    @on_one_model
    def predict(self, X: Any) -> np.ndarray:
        """``X @ coef_ + intercept_``."""
        return self._outputs(X)
