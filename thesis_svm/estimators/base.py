"""What all the kernel machines share when fitting: the input, the kernel and the solver."""

import warnings
from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from thesis_svm.estimators.fitted import MEGABYTE, FittedMachine
from thesis_svm.estimators.fitting import fits_in_one_step
from thesis_svm.estimators.validation import check_parameters, check_rows, check_weights
from thesis_svm.estimators.warm_start import resumed
from thesis_svm.kernels import (
    CallableGram,
    ComputedGram,
    Gram,
    PrecomputedGram,
    resolve_gamma,
)
from thesis_svm.kernels.formulas import KERNEL_NAMES
from thesis_svm.kernels.given import call_kernel, count_rows
from thesis_svm.kernels.points import Layout
from thesis_svm.runtime.threads import thread_count
from thesis_svm.sklearn_internals import HasMethods, Interval, StrOptions, safe_indexing
from thesis_svm.solvers import SOLVERS, Monitor, Settings, WorkingSetSolver
from thesis_svm.solvers.jobs import Batch, solve_in_turn
from thesis_svm.solvers.working_set import solve_batch

POSITIVE_C = {"C": [Interval(Real, 0.0, None, closed="right")]}
SHARE_NU = {"nu": [Interval(Real, 0.0, 1.0, closed="right")]}
_LEFT_OUT = (
    "The fit cannot reach tol with {} rows whose kernel values dwarf all others, so it has left "
    "them out. The first is row {}. If they hold fill values for missing data, impute those."
)


class Training(NamedTuple):
    """The rows that carry weight, as a formulation sees them."""

    gram: Gram
    y: np.ndarray
    weights: np.ndarray
    settings: Settings
    guess: np.ndarray | None  # for a warm start: the last fit's dual coefficients, a column a row


class BaseSVM(FittedMachine, ABC):
    """A kernel machine. A subclass states its dual problems in `_fit_duals`."""

    degree: int
    gamma: float | str
    coef0: float
    tol: float
    shrinking: bool
    verbose: bool
    max_iter: int
    solver: Any
    warm_start: bool
    fit_status_: int

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kernel": [StrOptions({*KERNEL_NAMES, "precomputed"}), callable],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0.0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0.0, None, closed="neither")],
        "shrinking": ["boolean"],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "solver": [StrOptions(set(SOLVERS)), HasMethods("solve")],
        "n_jobs": [Integral, None],
        "warm_start": ["boolean"],
    }

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments, given its ``locals()``."""
        self.__dict__.update({k: v for k, v in arguments.items() if k not in ("self", "__class__")})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    @fits_in_one_step
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            With ``kernel="precomputed"``, the kernel matrix of shape (n_samples, n_samples).
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as a repeated row, and a weight of 0 as a missing one.

        Returns
        -------
        self : object
        """
        check_parameters(self)
        X = check_rows(self, X, True, self.kernel)
        n_rows = count_rows(X)
        if self.kernel == "precomputed" and X.shape[1] != n_rows:
            raise ValueError(f"Precomputed matrix must be a square matrix, not {X.shape}.")
        sample_weight = check_weights(sample_weight, n_rows)
        far_out = self._fit_rows(X, y, sample_weight)
        if self.fit_status_ and len(far_out) and not self._was_cut_short():
            sample_weight[far_out] = 0
            self._fit_rows(X, y, sample_weight)
            self.fit_status_, message = 1, _LEFT_OUT.format(len(far_out), far_out.min())
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        elif self.fit_status_:
            warnings.warn(self._unconverged_message(), ConvergenceWarning, stacklevel=3)
        return self

    def _fit_rows(self, X: Any, y: Any, sample_weight: np.ndarray) -> np.ndarray:
        """Fit checked input. If that falls short of tol, return the rows that may be to blame."""
        n_rows = len(sample_weight)
        rows, y, weights = self._training_rows(y, sample_weight)
        gram, guess = self._gram(X, rows, sample_weight), self._guess(rows, n_rows)
        with Monitor(bool(self.verbose)) as monitor:
            training = Training(gram, y, weights, self._settings(monitor), guess)
            coefficients, intercept = self._fit_duals(training)
        if not (np.isfinite(coefficients).all() and np.isfinite(intercept).all()):
            raise ValueError("The fit overflowed. Scale the features, or lower C.")
        is_support = coefficients.any(axis=0)
        self.shape_fit_ = X.shape if hasattr(X, "shape") else (n_rows,)
        self._keep_support(X, rows[is_support], coefficients.compress(is_support, axis=1))
        self._keep_counts(y[is_support])
        self._keep_intercept(intercept, gram)
        return rows[gram.far_out()] if self.fit_status_ else rows[:0]

    @abstractmethod
    def _training_rows(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        """The rows to train on, in the order of ``support_``, with their targets and weights."""

    @abstractmethod
    def _fit_duals(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        """State and `_solve` the dual problems; return the coefficients and the intercepts."""

    def _settings(self, monitor: Monitor) -> Settings:
        memory = self.cache_size * MEGABYTE
        return Settings(float(self.tol), int(self.max_iter), memory, self.shrinking, monitor)

    def _gram(self, X: Any, rows: np.ndarray, weights: np.ndarray) -> Gram:
        """The kernel matrix of ``rows``. A linear kernel measures points from their centre."""
        n_threads, n = thread_count(self.n_jobs), len(rows)
        self.gamma_, self.kernel_ = 0.0, (self.kernel, self.coef0, self.degree)
        if self.kernel == "precomputed":
            return PrecomputedGram(X, n_threads).subset(rows)
        if n < len(weights):  # a row without weight must not even move the centre
            kept = np.sort(rows)
            X, weights, rows = safe_indexing(X, kept), weights[kept], kept.searchsorted(rows)
        if not callable(self.kernel):
            layout, is_linear = Layout(X), self.kernel == "linear"
            if not is_linear:
                self.gamma_ = resolve_gamma(self.gamma, layout, weights, self.kernel)
            return ComputedGram(self._kernel(), layout, n_threads, centred=is_linear).subset(rows)
        if 8 * n * n <= self.cache_size * MEGABYTE / 2:
            return PrecomputedGram(call_kernel(self.kernel, X, X), n_threads).subset(rows)
        return CallableGram(self.kernel, X).subset(rows)

    def _guess(self, rows: np.ndarray, n_rows: int) -> np.ndarray | None:
        """The last fit's coefficients, if it had as many rows."""
        if not (self.warm_start and hasattr(self, "support_") and self.shape_fit_[0] == n_rows):
            return None
        guess = np.zeros((self.dual_coef_.shape[0], n_rows))
        guess[:, self.support_] = self._dense_dual_coef()
        return guess[:, rows]

    def _solve(self, gram: Gram, batch: Batch, settings: Settings) -> np.ndarray:
        """Solve the batch in place, note how that went, and return each job's two levels."""
        solver = SOLVERS[self.solver] if isinstance(self.solver, str) else self.solver
        self.traces_, last = [], self.__dict__.pop("_last_fit", None)
        if type(solver) is WorkingSetSolver:
            if self.warm_start:
                batch, self._last_fit = resumed(gram, batch, last)
            solve_batch(gram, batch, settings)
        else:
            self.traces_ = solve_in_turn(solver, gram, batch, settings)
        self.fit_status_ = int(not batch.outcomes["converged"].all())
        self.n_iter_: Any = batch.outcomes["steps"][0]
        return batch.outcomes["levels"][0]

    def _keep_support(self, X: Any, support: np.ndarray, coefficients: np.ndarray) -> None:
        self.support_ = support.astype(np.int32)
        self.dual_coef_ = coefficients
        self.support_vectors_ = np.empty((0, 0))
        self.__dict__.pop("support_inputs_", None)
        if callable(self.kernel):
            self.support_inputs_ = safe_indexing(X, support)
        elif self.kernel != "precomputed":
            self.support_vectors_ = X[support]
            if sparse.issparse(X):
                self.dual_coef_ = _stored_whole(coefficients, type(self.support_vectors_))

    def _keep_counts(self, support_targets: np.ndarray) -> None:
        self.n_support_ = np.array([len(support_targets)], np.int32)
        self.n_iter_ = int(self.n_iter_[0])

    def _keep_intercept(self, intercept: np.ndarray, gram: Any) -> None:
        """A linear machine's intercept was found for the centre, and moves to the origin here."""
        if self.kernel == "linear" and len(self.support_) and gram.points.centre.any():
            intercept = intercept - self._expansion().sums(gram.layout.centre_row())[0]
        self.intercept_ = intercept

    def _was_cut_short(self) -> bool:
        return bool(0 <= self.max_iter <= np.max(self.n_iter_))

    def _unconverged_message(self) -> str:
        stopped = self._was_cut_short()
        cause = f"terminated early (max_iter={self.max_iter})" if stopped else "stalled"
        return (
            f"The solver {cause} before the optimality gap reached tol={self.tol}. Consider "
            "scaling the data with StandardScaler or MinMaxScaler, a smaller C or a larger tol."
        )


def _stored_whole(matrix: np.ndarray, csr_type: Any) -> Any:
    """A CSR matrix that stores every entry, which is scikit-learn's form after a sparse fit."""
    n_rows, width = matrix.shape
    columns = np.tile(np.arange(width, dtype=np.int32), n_rows)
    ends = np.arange(n_rows + 1, dtype=np.int32) * width
    return csr_type((matrix.ravel(), columns, ends), shape=matrix.shape)
