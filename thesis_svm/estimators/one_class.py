"""Novelty detection: Schölkopf's hyperplane, and Tax and Duin's sphere."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.extmath import row_norms

from thesis_svm.estimators.base import SHARE_NU, BaseSVM, Training
from thesis_svm.estimators.documentation import with_common_sections
from thesis_svm.estimators.export import Exportable
from thesis_svm.estimators.fitting import fits_in_one_step, on_one_model
from thesis_svm.kernels import ComputedGram, Gram
from thesis_svm.kernels.given import callable_diagonal, count_rows
from thesis_svm.solvers import DualProblem, Settings, Solution
from thesis_svm.solvers.enclosure import Glimpse, boundary, enclosing_job, without_ridge
from thesis_svm.solvers.merging import Merger


class _OneClass(OutlierMixin, BaseSVM):
    nu: float
    _parameter_constraints: ClassVar = {**BaseSVM._parameter_constraints, **SHARE_NU}

    def __init__(
        self,
        *,
        nu: float = 0.5,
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the boundary of the rows of X.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 is the same as a repeated row, and a weight of 0 as a missing one.

        Returns
        -------
        self : object
        """
        return super().fit(X, y, sample_weight)

    @fits_in_one_step
    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit to X, and say which of its rows are inside (+1) and outside (-1)."""
        return self.fit(X, y, sample_weight)._predict_own(X)

    def _predict_own(self, X: Any) -> np.ndarray:
        return self.predict(X)

    def _training_rows(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        rows = np.flatnonzero(weights)
        return rows, np.ones(len(rows)), weights[rows]

    def _enclose(self, training: Training, target: np.ndarray) -> tuple[np.ndarray, float]:
        """Multipliers that sum to nu times the weight, and the residual on the boundary."""
        gram, _, weights, settings, guess = training
        amount, guess = self.nu * weights.sum(), None if guess is None else guess[0]
        problem = DualProblem(target, np.zeros(len(gram)), weights, 0.0, len(gram), ridge=1.0)
        glimpse = Glimpse.of(gram)
        if glimpse.has_copies and self.solver == "auto" and isinstance(gram, ComputedGram):
            merger = Merger(gram, problem, 0.0, settings.monitor)  # or all would share the support
            guess = None if guess is None else merger.summed(guess)
            merged = gram.subset(merger.leaders), glimpse, merger.problem
            solution = merger.restore(self._solve_in_order(*merged, amount, settings, guess))
        else:
            solution = self._solve_in_order(gram, glimpse, problem, amount, settings, guess)
        return solution.beta[np.newaxis], boundary(gram, problem, solution, amount)

    def _solve_in_order(
        self,
        gram: Gram,
        glimpse: Glimpse,
        problem: DualProblem,
        amount: float,
        settings: Settings,
        guess: np.ndarray | None,
    ) -> Solution:
        """Solve with the ridge that orders the rows on the boundary, unless that takes too long."""
        batch, tol, steps = enclosing_job(gram, glimpse, problem, amount, settings.tol, guess)
        steps = min(steps, settings.step_limit)
        self._solve(gram, batch, settings._replace(tol=tol, max_iter=steps))
        if self.fit_status_ and (steps := int(self.n_iter_[0])) < settings.step_limit:
            batch, tol = without_ridge(batch, tol)
            rest = settings._replace(tol=tol, max_iter=settings.step_limit - steps)
            self._solve(gram, batch, rest)
            self.n_iter_ = self.n_iter_ + steps
        solution = batch.solution()
        solution.residual[:] += batch.table.ridge * solution.beta / problem.upper
        return solution


@with_common_sections
class OneClassSVM(Exportable, _OneClass):
    """Schölkopf's one-class machine: a hyperplane between the data and the origin.

    Parameters
    ----------
    nu : float, default=0.5
        About this share of the training rows fall outside, and never more. At least this share
        are support vectors.
    <parameters>

    Attributes
    ----------
    dual_coef_ : {ndarray, sparse matrix} of shape (1, n_SV)
        On LIBSVM's scale: each is at most its row's weight, and they sum to nu times all weights.
        ``decision_function(X)`` is ``K(X, support_vectors_) @ dual_coef_[0] + intercept_``.
    intercept_ : ndarray of shape (1,)
        Minus ``offset_``.
    offset_ : ndarray of shape (1,)
        The score on the boundary.
    <attributes>

    Examples
    --------
    >>> from thesis_svm import OneClassSVM
    >>> model = OneClassSVM(nu=0.1, gamma=0.5).fit([[0.0], [0.4], [0.5], [1.0]])
    >>> model.predict([[0.45], [3.0]]).tolist()
    [1, -1]
    """

    def _fit_duals(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        gram: Any = training.gram
        target = np.zeros(len(gram))
        if self.kernel == "linear":  # this machine does depend on the origin, so put that back
            towards_centre = (gram.points.dense - gram.points.centre) @ gram.points.centre
            target -= self.nu * training.weights.sum() * towards_centre[gram.members]
        beta, level = self._enclose(training, target)
        return beta, np.array([level])

    def _keep_intercept(self, intercept: np.ndarray, gram: Any) -> None:
        super()._keep_intercept(intercept, gram)
        if self.kernel == "linear":  # scores are rounded at their own size
            self.intercept_ = self.intercept_ + 1e-14 * abs(self.intercept_)
        self.offset_ = -self.intercept_

    @on_one_model
    def decision_function(self, X: Any) -> np.ndarray:
        """Positive inside the boundary and negative outside, of shape (n_samples,)."""
        return self._evaluate(self._checked(X), np.ravel)

    @on_one_model
    def score_samples(self, X: Any) -> np.ndarray:
        """``decision_function(X) + offset_``: the lower, the more unusual."""
        return self.decision_function(X) + self.offset_

    @on_one_model
    def predict(self, X: Any) -> np.ndarray:
        """+1 for rows inside or on the boundary, and -1 for rows outside."""
        return 2 * self._decide(self._checked(X), 2) - 1


@with_common_sections
class SVDD(_OneClass):
    """Support vector data description: the smallest sphere round most of the data.

    Where ``k(x, x)`` is constant, as for the RBF kernel, it has `OneClassSVM`'s boundary.

    Parameters
    ----------
    nu : float, default=0.5
        About this share of the training rows fall outside, and never more. At least this share
        are support vectors.
    <parameters>

    Attributes
    ----------
    radius_ : float
        The sphere's radius in feature space.
    squared_radius_ : ndarray of shape (1,)
        Only for the linear kernel, whose predictions then do not depend on the origin.
    dual_coef_ : {ndarray, sparse matrix} of shape (1, n_SV)
        The support vectors' shares in the centre; they sum to 1. ``decision_function(X)`` is
        ``2 K(X, support_vectors_) @ dual_coef_[0] - k(x, x) + intercept_``.
    intercept_ : ndarray of shape (1,)
        The squared radius less the centre's squared norm.
    offset_ : ndarray of shape (1,)
        The score on the sphere, which is minus the squared radius.
    constant_diagonal_ : float or None
        ``k(x, x)``, if all training rows have the same.
    <attributes>

    Examples
    --------
    >>> from thesis_svm import SVDD
    >>> model = SVDD(kernel="linear", nu=0.1).fit([[-2, 0], [2, 0], [0, 1]])
    >>> round(model.radius_, 2), model.predict([[1, 1], [2, 2]]).tolist()
    (2.0, [1, -1])
    """

    def _fit_duals(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        gram, amount = training.gram, self.nu * training.weights.sum()
        diagonal = gram.diagonal()
        is_constant = np.ptp(diagonal) <= 1e-12 * np.abs(diagonal).max()
        self.constant_diagonal_ = float(diagonal[0]) if is_constant else None
        # A residual is amount / 2 times the squared distance to the centre, less a constant.
        beta, level = self._enclose(training, amount / 2 * diagonal)
        shares, support = beta / amount, np.flatnonzero(beta[0])
        own = shares[0, support]
        centre_norm = own @ gram.product_at(support, support, own)
        self.offset_ = np.array([-(2 * level / amount + centre_norm)])
        self.radius_ = float(np.sqrt(max(-self.offset_[0], 0.0)))
        return shares, np.array([2 * level / amount])

    def _keep_intercept(self, intercept: np.ndarray, gram: Any) -> None:
        self.__dict__.pop("squared_radius_", None)
        if self.kernel == "linear":  # under a large offset, the intercept cannot hold the radius
            self.squared_radius_ = -self.offset_ * (1 + 1e-12)  # a row on the sphere is inside
            intercept = self.squared_radius_ - row_norms(self.coef_, squared=True)
        self.intercept_ = intercept

    def _diagonal(self, X: Any, given: Any) -> np.ndarray | float:
        if given is not None:
            given = np.asarray(given, dtype=np.float64)
            if given.shape != (count_rows(X),) or not np.isfinite(given).all():
                raise ValueError("diagonal must hold one finite value for each row of X.")
            return given
        kernel = self.kernel_[0]
        if callable(kernel):
            return callable_diagonal(kernel, X)
        if kernel == "rbf":
            return 1.0
        if kernel != "precomputed":
            return ComputedGram(self._kernel(), X).diagonal()
        if self.constant_diagonal_ is None:
            raise ValueError(
                "A distance to the sphere's centre needs k(x, x), which varies in this "
                "precomputed kernel. Pass it as diagonal=."
            )
        return self.constant_diagonal_

    @on_one_model
    def decision_function(self, X: Any, diagonal: Any = None) -> np.ndarray:
        """The squared radius less each row's squared distance to the centre.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        diagonal : array-like of shape (n_samples,), default=None
            ``k(x, x)``. Needed only for a precomputed kernel in which it varies.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = self._checked(X)
        if diagonal is None and hasattr(self, "squared_radius_"):
            return self.squared_radius_ - self._in_batches(X, self._expansion().squared_distances)
        return 2 * self._evaluate(X, np.ravel) - self.intercept_ - self._diagonal(X, diagonal)

    @on_one_model
    def score_samples(self, X: Any, diagonal: Any = None) -> np.ndarray:
        """Minus each row's squared distance to the centre."""
        return self.decision_function(X, diagonal) + self.offset_

    def predict(self, X: Any, diagonal: Any = None) -> np.ndarray:
        """+1 for rows inside or on the sphere, and -1 for rows outside."""
        return np.where(self.decision_function(X, diagonal) >= 0, 1, -1)

    def _predict_own(self, X: Any) -> np.ndarray:
        return self.predict(X, np.diagonal(X) if self.kernel == "precomputed" else None)
