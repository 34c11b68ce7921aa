"""Solve for one variable in place of several samples that coincide, or nearly so."""

import numpy as np

from thesis_svm.kernels import Gram
from thesis_svm.runtime.progress import Monitor
from thesis_svm.solvers.neighbours import classes, first_copies, first_within
from thesis_svm.solvers.problem import DualProblem, Solution, intercept
from thesis_svm.solvers.starts import fill


class Merger:
    """Merges samples of the same class and target into the first of them, their *leader*.

    A leader's box is the sum of its members' boxes, so merging identical samples loses nothing.

    Parameters
    ----------
    gram : Gram
    problem : DualProblem
    distance : float or None
        How far from its leader a sample may lie. 0 asks for identical samples, None for no merging.
    monitor : Monitor

    Attributes
    ----------
    leaders : ndarray of shape (n_leaders,)
    problem : DualProblem
        The smaller problem, in the leaders' variables.
    evaluations : int
        The kernel values computed in the search.

    Examples
    --------
    >>> from thesis_svm.kernels import ComputedGram, Kernel
    >>> gram = ComputedGram(Kernel.named("linear"), np.array([[1.0], [1.0], [1.0], [3.0]]))
    >>> problem = DualProblem.classification(np.array([1, 1, -1, 1]), C=1.0)
    >>> merger = Merger(gram, problem, 0.0, Monitor())
    >>> merger.leaders, merger.problem.upper
    (array([0, 2, 3]), array([2., 0., 1.]))
    """

    def __init__(
        self, gram: Gram, problem: DualProblem, distance: float | None, monitor: Monitor
    ) -> None:
        self._whole = problem
        self._is_exact = not distance
        self.evaluations = 0
        leader_of = np.arange(len(gram))
        if distance is not None:
            # A one-class problem, which alone has a ridge, takes its target from the sample itself.
            for rows in _repeats(classes(problem), problem.target * (not problem.ridge)):
                part = gram.subset(rows)
                if distance:
                    firsts, spent = first_within(part, distance, monitor)
                else:
                    firsts, spent = first_copies(part, monitor)
                leader_of[rows] = rows[firsts]
                self.evaluations += spent
        self.leaders, self._places = np.unique(leader_of, return_inverse=True)
        lower, upper = self.summed(problem.lower), self.summed(problem.upper)
        self.problem = problem.subset(self.leaders)._replace(lower=lower, upper=upper)

    def summed(self, values: np.ndarray) -> np.ndarray:
        """For each leader, the sum of its members' values."""
        return np.bincount(self._places, values)

    def restore(self, solution: Solution) -> Solution:
        """A solution of the smaller problem, in the variables of the whole one."""
        beta = np.zeros(len(self._places))
        beta[self.leaders] = solution.beta
        residual = solution.residual[self._places]
        if self._is_exact:
            self._share_out(beta)
        else:
            self._silence_members(residual, solution)
        return solution._replace(beta=beta, residual=residual)

    def _share_out(self, beta: np.ndarray) -> None:
        """Spread each leader's value over its copies, so that each is within its own box."""
        for rows in _repeats(self._places):
            total = beta[rows[0]]
            if total:
                bounds = self._whole.upper if total > 0 else self._whole.lower
                beta[rows] = np.sign(total) * fill(np.abs(bounds[rows]), abs(total))

    def _silence_members(self, residual: np.ndarray, solution: Solution) -> None:
        """Give the samples that were merged away residuals that leave the intercept as it is."""
        is_merged_away = np.ones(len(residual), bool)
        is_merged_away[self.leaders] = False
        for group, rows in enumerate(self._whole.groups()):
            level = intercept(self.problem, solution, group)
            tube = level - self._whole.epsilon, level + self._whole.epsilon
            np.clip(residual[rows], *tube, out=residual[rows], where=is_merged_away[rows])


def _repeats(*keys: np.ndarray) -> list[np.ndarray]:
    """The sets of two or more positions, ascending, at which all the keys are equal."""
    order = np.lexsort(keys)
    is_new = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    ends = np.concatenate([[0], np.flatnonzero(is_new) + 1, [len(order)]])
    return [order[ends[k] : ends[k + 1]] for k in np.flatnonzero(np.diff(ends) > 1)]
