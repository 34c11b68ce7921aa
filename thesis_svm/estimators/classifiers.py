"""Support vector classification, by the penalty C or by the share nu."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from thesis_svm.estimators.base import POSITIVE_C, SHARE_NU, Training
from thesis_svm.estimators.documentation import with_common_sections
from thesis_svm.estimators.one_vs_one import OneVsOneSVM
from thesis_svm.solvers import DualProblem
from thesis_svm.solvers.jobs import Batch
from thesis_svm.solvers.pairs import class_pairs


@with_common_sections
class SVC(OneVsOneSVM):
    """Support vector classification, one against one for several classes.

    Parameters
    ----------
    C : float, default=1.0
        The penalty on margin violations. Larger values regularise less.
    <classifier parameters>
    <parameters>

    Attributes
    ----------
    <classifier attributes>
    <attributes>

    Examples
    --------
    >>> from thesis_svm import SVC
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "differ", "differ"]
    >>> SVC(C=10).fit(X, y).predict([[0.9, 0.8], [0.1, 0.9]]).tolist()
    ['same', 'differ']
    """

    C: float
    _parameter_constraints: ClassVar = {**OneVsOneSVM._parameter_constraints, **POSITIVE_C}

    def __init__(
        self,
        *,
        C: float = 1.0,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: bool = False,
        random_state: Any = None,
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

    def _jobs(self, codes: np.ndarray, weights: np.ndarray) -> Batch:
        n, box = len(codes), self.C * weights * self.class_weight_[codes]
        table = DualProblem(np.ones(n), np.zeros(n), box, 0.0, n)
        return Batch.of_pairs(table, codes, sums=np.empty((0, 2)))


@with_common_sections
class NuSVC(OneVsOneSVM):
    """Support vector classification with a bound on the share of margin errors in place of C.

    Unlike scikit-learn's, it honours ``class_weight``, as weights of the rows. If that makes a
    class too light for ``nu``, all of its rows count as margin errors.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of a pair's rows are margin errors, and at least this share are
        support vectors. It cannot exceed twice the smaller class's share.
    <classifier parameters>
    <parameters>

    Attributes
    ----------
    <classifier attributes>
    <attributes>

    Examples
    --------
    >>> from thesis_svm import NuSVC
    >>> NuSVC(nu=0.5).fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[0.5], [3.5]]).tolist()
    [0, 1]
    """

    nu: float
    _parameter_constraints: ClassVar = {**OneVsOneSVM._parameter_constraints, **SHARE_NU}

    def __init__(
        self,
        *,
        nu: float = 0.5,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: bool = False,
        random_state: Any = None,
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

    def _jobs(self, codes: np.ndarray, weights: np.ndarray) -> Batch:
        """No linear term; each class's multipliers sum to half of nu times the weight."""
        n, box = len(codes), weights * self.class_weight_[codes]
        pairs = class_pairs(len(self.classes_)).classes
        plain, weighted = (np.bincount(codes, each)[pairs] for each in (weights, box))
        most = np.maximum(*(2 * each.min(axis=1) / each.sum(axis=1) for each in (plain, weighted)))
        if self.nu > most.min() * (1 + 1e-12):
            raise ValueError(
                f"The specified nu is infeasible: the classes {self._names(most.argmin())} allow "
                f"at most nu={most.min():.4g}."
            )
        amounts = np.minimum(self.nu * weighted.sum(axis=1) / 2, weighted.min(axis=1))
        table = DualProblem(np.zeros(n), np.zeros(n), box, 0.0, 0)
        return Batch.of_pairs(table, codes, sums=np.outer(amounts, [1, -1]))

    def _solve_pairs(self, training: Training, batch: Batch) -> np.ndarray:
        """A solution divided by its margin is the soft-margin machine for some C."""
        levels = self._solve(training.gram, batch, training.settings._replace(by_margin=True))
        margins = (levels[:, 1] - levels[:, 0]) / 2  # an indefinite kernel can make one negative
        least = np.maximum(batch.outcomes["error"][0], 1e-100)
        are_lost = ~batch.outcomes["converged"][0] & (np.abs(margins) < 1e3 * least)
        are_lost |= margins == 0
        if are_lost.any() and not self._was_cut_short():
            warnings.warn(
                f"nu={self.nu} leaves no margin between the classes "
                f"{self._names(are_lost.argmax())}, so their machine is arbitrary: more than that "
                "share overlap. Raise nu, scale the features, or use SVC.",
                ConvergenceWarning,
                stacklevel=6,
            )
        margins = np.where(are_lost, 1e3 * least, margins)
        batch.beta[0] /= margins[class_pairs(len(self.classes_)).of_row[training.y].T]
        return levels.mean(axis=1) / margins

    def _names(self, pair: Any) -> str:
        labels = self.classes_[class_pairs(len(self.classes_)).classes[pair]]
        return " and ".join(str(label) for label in labels)
