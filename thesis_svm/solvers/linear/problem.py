"""The problem that every linear machine poses, and the duality gap that says when it is solved.

    minimise  ||w||^2 / 2  +  sum_i cost_i * |excess_i|^p,        p = 1 or 2.

A row's residual is ``target_i - x_i . w``, and its *excess* is how far that lies outside the
interval in which it costs nothing: ``[-epsilon, epsilon]`` in regression, and a half-line in
classification, where the targets are -1 and 1.

The dual variables are the *slopes* of the rows' losses. At the optimum
``w = sum_i cost_i * slope_i * x_i``, so the textbook's ``alpha_i`` is ``cost_i * |slope_i|``.
"""

import math
from typing import NamedTuple

import numpy as np

from thesis_svm.runtime.compiling import compiled, compiled_sums, inner
from thesis_svm.solvers.linear.rows import Rows, dot, times


class Problem(NamedTuple):
    """One binary classification or one regression."""

    targets: np.ndarray
    costs: np.ndarray  # C times each row's weight
    is_squared: bool
    is_one_sided: bool = True
    epsilon: float = 0.0
    scale: float = 1.0  # of a typical target

    @classmethod
    def regression(
        cls, targets: np.ndarray, costs: np.ndarray, is_squared: bool, epsilon: float
    ) -> "Problem":
        """The problem for real targets. Its scale is a median, which no fill value can set."""
        sizes = np.unique(np.abs(targets[(costs > 0) & (targets != 0)]))
        scale = float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 1.0
        return cls(targets, costs, is_squared, False, float(epsilon), scale)

    def allowed(self, slopes: np.ndarray) -> np.ndarray:
        """The nearest slopes that this problem's losses can have."""
        slopes = slopes * (slopes * self.targets > 0) if self.is_one_sided else slopes
        return slopes if self.is_squared else slopes.clip(-1, 1)


class Point(NamedTuple):
    """Where a solver starts, and what it improves in place."""

    weights: np.ndarray
    slopes: np.ndarray


@inner
def clip(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@inner
def free_part(problem: Problem, i: int, residual: float) -> float:
    """The nearest residual that costs row ``i`` nothing. The rest is its excess."""
    low = -np.inf if problem.is_one_sided & (problem.targets[i] > 0) else -problem.epsilon
    high = np.inf if problem.is_one_sided & (problem.targets[i] < 0) else problem.epsilon
    return clip(residual, low, high)


@inner
def steepest(problem: Problem) -> float:
    """The bound on the size of a slope."""
    return np.inf if problem.is_squared else 1.0


@inner
def slope_at(problem: Problem, i: int, stiffness: float, residual: float) -> float:
    """The slope of a loss that grows as ``stiffness * excess^2 / 2``, up to its steepest."""
    limit = steepest(problem)
    return clip(stiffness * (residual - free_part(problem, i, residual)), -limit, limit)


@inner
def row_gap(problem: Problem, i: int, residual: float, slope: float) -> float:
    """Row ``i``'s part of the duality gap: zero if its loss has this slope at this residual."""
    free = free_part(problem, i, residual)
    excess = residual - free
    miss = excess - slope / 2
    outside = miss * miss if problem.is_squared else abs(excess) - slope * excess
    return problem.costs[i] * (outside + (problem.epsilon * abs(slope) - slope * free))


@compiled
def measure(
    problem: Problem, rows: Rows, point: Point, residuals: np.ndarray
) -> tuple[float, float]:
    """Compute the residuals afresh, and return their `gap_and_loss`."""
    is_cold = not point.weights.any()
    for i in range(len(residuals)):
        residuals[i] = problem.targets[i] - (0.0 if is_cold else dot(rows, i, point.weights))
    return gap_and_loss(problem, residuals, point.slopes)


def first_residuals(problem: Problem, rows: Rows, weights: np.ndarray) -> np.ndarray:
    """Where a solver starts. Weights that meet a fill value unprepared are set to zero."""
    residuals = problem.targets.copy()
    if np.count_nonzero(weights):
        residuals -= times(rows, weights)
        if np.abs(residuals - problem.targets).max() > 1e6 * problem.scale:
            weights[:], residuals[:] = 0, problem.targets
    return residuals


@compiled_sums
def gap_and_loss(
    problem: Problem, residuals: np.ndarray, slopes: np.ndarray
) -> tuple[float, float]:
    """The rows' part of the duality gap, and of the objective that it is compared with.

    The rest of the gap is ``||w - sum_i cost_i * slope_i * x_i||^2 / 2``. An unsquared loss counts
    up to ten typical targets: a fill value barely moves its optimum, so must not loosen ``tol``.
    """
    gap, loss = 0.0, 0.0
    for i in range(len(residuals)):
        excess = abs(residuals[i] - free_part(problem, i, residuals[i]))
        counted = excess * excess if problem.is_squared else clip(excess, 0.0, 10 * problem.scale)
        loss += problem.costs[i] * counted
        gap += row_gap(problem, i, residuals[i], slopes[i])
    return gap, loss


def relative(gap: float, objective: float) -> float:
    """The gap as a share of the objective. Both are zero when ``w = 0`` costs nothing."""
    if not math.isfinite(gap + objective):
        raise ValueError("The fit overflowed. Scale the features, or lower C.")
    return gap / objective if objective else float(gap > 0)
