"""Support vector regression, by the tube's width epsilon or by the share nu."""

from abc import abstractmethod
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from thesis_svm.estimators.base import POSITIVE_C, SHARE_NU, BaseSVM, Training
from thesis_svm.estimators.documentation import with_common_sections
from thesis_svm.estimators.export import Exportable
from thesis_svm.estimators.fitting import on_one_model
from thesis_svm.estimators.validation import check_targets
from thesis_svm.kernels.points import typical
from thesis_svm.sklearn_internals import Interval
from thesis_svm.solvers import DualProblem
from thesis_svm.solvers.jobs import Batch

_LARGE_MODEL = 1000  # support vectors


class _Regressor(Exportable, RegressorMixin, BaseSVM):
    C: float

    def _training_rows(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        rows = np.flatnonzero(weights)
        return rows, check_targets(self, y, len(weights))[rows], weights[rows]

    @abstractmethod
    def _jobs(self, y: np.ndarray, weights: np.ndarray, guess: Any = None) -> Batch:
        """The dual problem, with one or two variables a row."""

    def _fit_duals(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        gram, y, weights, settings, guess = training
        centre = typical(y)  # the intercept takes any offset, which would only cost digits here
        batch = self._jobs(y - centre, weights, None if guess is None else guess[0])
        levels = self._solve(gram, batch, settings)
        copies = batch.beta.reshape(-1, len(y))
        beta = copies.sum(axis=0, keepdims=True)
        self.allowed_error_ = settings.tol / 4 if np.count_nonzero(beta) > _LARGE_MODEL else 0.0
        return beta, centre + levels.sum(axis=1) / len(copies)

    @on_one_model
    def predict(self, X: Any) -> np.ndarray:
        """``K(X, support_vectors_) @ dual_coef_[0] + intercept_``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        values = partial(self._values, error=getattr(self, "allowed_error_", 0.0))
        return self._in_batches(self._checked(X), values).ravel()


@with_common_sections
class SVR(_Regressor):
    """Support vector regression: errors within a tube of half-width epsilon cost nothing.

    Parameters
    ----------
    C : float, default=1.0
        The penalty on errors beyond the tube.
    epsilon : float, default=0.1
        The tube's half-width, in the units of y.
    <parameters>

    Attributes
    ----------
    dual_coef_ : {ndarray, sparse matrix} of shape (1, n_SV)
        The support vectors' weights in the prediction.
    intercept_ : ndarray of shape (1,)
        The constant in the prediction.
    allowed_error_ : float
        How far rounding may move a prediction: a quarter of ``tol`` with over 1,000 support
        vectors, whose kernel values are then in float32 if that is close enough, and otherwise 0.
    <attributes>

    Examples
    --------
    >>> from thesis_svm import SVR
    >>> model = SVR(kernel="linear", C=10, epsilon=0.0).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[3]]).round(2).tolist()
    [7.0]
    """

    epsilon: float
    _parameter_constraints: ClassVar = {
        **BaseSVM._parameter_constraints,
        **POSITIVE_C,
        "epsilon": [Interval(Real, 0.0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        solver: Any = "auto",
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def _jobs(self, y: np.ndarray, weights: np.ndarray, guess: Any = None) -> Batch:
        problem = DualProblem.regression(y, self.C * weights, self.epsilon)
        if guess is None:
            return Batch.single(problem, np.zeros(len(y)))
        return Batch.single(problem, guess, sums=(0, 0))


@with_common_sections
class NuSVR(_Regressor):
    """Support vector regression that finds the tube's width from the share of rows outside it.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows lie outside the tube, and at least this share are
        support vectors.
    C : float, default=1.0
        The penalty on errors beyond the tube.
    <parameters>

    Attributes
    ----------
    dual_coef_ : {ndarray, sparse matrix} of shape (1, n_SV)
        The support vectors' weights in the prediction.
    intercept_ : ndarray of shape (1,)
        The constant in the prediction.
    allowed_error_ : float
        How far rounding may move a prediction: a quarter of ``tol`` with over 1,000 support
        vectors, whose kernel values are then in float32 if that is close enough, and otherwise 0.
    <attributes>

    Examples
    --------
    >>> from thesis_svm import NuSVR
    >>> model = NuSVR(kernel="linear", C=10).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.predict([[4]]).round(2).tolist()
    [9.0]
    """

    nu: float
    _parameter_constraints: ClassVar = {**BaseSVM._parameter_constraints, **POSITIVE_C, **SHARE_NU}

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        solver: Any = "auto",
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def _jobs(self, y: np.ndarray, weights: np.ndarray, guess: Any = None) -> Batch:
        """Each row has a variable that pulls up and one that pulls down, each in a group."""
        if np.isinf(self.C):
            raise ValueError("NuSVR needs a finite C: the multipliers sum to C * nu * n_samples.")
        box, zeros = self.C * weights, np.zeros(len(y))
        lower, upper = np.concatenate([zeros, -box]), np.concatenate([box, zeros])
        problem = DualProblem(np.tile(y, 2), lower, upper, 0.0, len(y))
        guess, amount = zeros if guess is None else guess, self.nu * box.sum() / 2
        start = np.concatenate([np.maximum(guess, 0), np.minimum(guess, 0)])
        return Batch.single(problem, start, sums=(amount, -amount))
