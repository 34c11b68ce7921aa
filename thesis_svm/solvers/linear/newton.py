"""Newton's method on the primal problem (Keerthi and DeCoste, 2005): for tall or unscaled tables.

A squared loss is piecewise quadratic, so a few steps find the rows with a loss and the next is
exact. An unsquared loss has a corner. The method of multipliers rounds it off over a small width,
and shifts each residual by the last slope so that the rounded optimum tends to the true one.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from thesis_svm.runtime.compiling import compiled, compiled_sums, inner
from thesis_svm.solvers.linear.hessian import Factored, Iterative
from thesis_svm.solvers.linear.problem import (
    Point,
    Problem,
    first_residuals,
    free_part,
    gap_and_loss,
    measure,
    relative,
    slope_at,
    steepest,
)
from thesis_svm.solvers.linear.rows import (
    Rows,
    add,
    column_squares,
    combine,
    dense_add,
    dense_dot,
    times,
)

NEGLIGIBLE = 1e-9  # a step that gains this share of the objective may be up against rounding
_NEAR = 0.1  # the rounded problem is solved once a step gains this share of the true gap
_STIFFENING = 3.0  # and then the corner is made this much sharper


class Line(NamedTuple):
    """Over a step of length ``t`` the penalty grows by ``linear * t + quadratic * t^2 / 2``."""

    linear: float
    quadratic: float
    descent: float  # how fast the objective falls at first
    objective: float
    longest: float


def newton(
    rows: Rows, equations: Factored | Iterative, problem: Problem, point: Point, tol: float
) -> Iterator[float]:
    """Yield the relative duality gap before each step."""
    weights, slopes = point
    stiffness = 2.0 if problem.is_squared else 0.5 / problem.scale
    shifts = np.zeros(len(slopes)) if problem.is_squared else slopes / stiffness
    # Updated, not recomputed: so a residual near zero keeps its digits beside huge features.
    shifted, scales = first_residuals(problem, rows, weights) + shifts, np.empty(len(slopes))
    downhill, step = np.zeros(rows.width), np.zeros(rows.width)
    descent, objective, stiffening = np.inf, 0.0, 1.0
    advance = partial(_advance, rows, problem, weights, slopes, shifted, shifts, scales, downhill)
    while True:
        row_gaps, rest, objective = advance(step, descent, objective, stiffness, stiffening)
        stiffness *= stiffening
        if descent < NEGLIGIBLE * objective and rest > tol * objective / 2:
            terms = problem.costs * slopes, stiffness * scales * shifted
            rest = np.square(beyond_rounding(rows, downhill, *terms)).sum() / 2
            if equations.is_exact and rest > tol * objective / 2:
                # The slopes that the next step aims at give a gap with no huge terms to cancel.
                step = equations.solve(scales, stiffness, downhill)
                aim = slopes - stiffness * (scales != 0) * times(rows, step)
                slopes[:] = problem.allowed(aim)
                rest = np.square(step + combine(rows, problem.costs * (slopes - aim))).sum() / 2
        if row_gaps + rest <= tol * objective:  # make sure, with the true residuals
            row_gaps, _ = measure(problem, rows, point, shifted)
            shifted += shifts
        yield relative(row_gaps + rest, objective)

        step = equations.solve(scales, stiffness, downhill)
        descent = dense_dot(downhill, step)
        is_near = not problem.is_squared and row_gaps > max(descent / _NEAR, tol * objective / 2)
        stiffening = _STIFFENING if is_near else 1.0


@compiled
def _advance(
    rows: Rows,
    problem: Problem,
    weights: np.ndarray,
    slopes: np.ndarray,
    shifted: np.ndarray,
    shifts: np.ndarray,
    scales: np.ndarray,
    downhill: np.ndarray,
    step: np.ndarray,
    descent: float,
    objective: float,
    stiffness: float,
    stiffening: float,
) -> tuple[float, float, float]:
    """Take the best multiple of the step, sharpen the corner if asked, and set slopes and scales.

    ``downhill`` becomes minus the gradient. Return the two parts of the gap, and the objective.
    """
    if descent < np.inf:  # the first call has no step to take
        line = Line(dense_dot(weights, step), dense_dot(step, step), descent, objective, 1e6)
        dense_add(weights, line_search(problem, stiffness, shifted, times(rows, step), line), step)
    residuals, sharper = np.empty(len(slopes)), stiffening * stiffness
    downhill.fill(0)
    if stiffening > 1:
        for i in range(len(slopes)):
            shift = slope_at(problem, i, stiffness, shifted[i]) / sharper
            shifted[i], shifts[i] = shifted[i] + (shift - shifts[i]), shift
    set_slopes(problem, sharper, shifted, slopes, scales)
    for i in range(len(slopes)):
        residuals[i] = shifted[i] - shifts[i]
        if slopes[i] != 0:
            add(rows, i, problem.costs[i] * slopes[i], downhill)
    dense_add(downhill, -1.0, weights)
    row_gaps, loss = gap_and_loss(problem, residuals, slopes)
    objective = loss + dense_dot(weights, weights) / 2
    return row_gaps, dense_dot(downhill, downhill) / 2, objective


def beyond_rounding(rows: Rows, sums: np.ndarray, *terms: np.ndarray) -> np.ndarray:
    """What rounding does not explain of ``sums``, which add up the rows times such ``terms``.

    Two cells of 1e20 that should cancel leave 1e4, which no choice of weights removes.
    """
    noise = 2e-15 * np.sqrt(column_squares(rows, sum(np.square(each) for each in terms)))
    return sums - sums.clip(-noise, noise)


@inner
def _slope(problem: Problem, i: int, stiffness: float, residual: float) -> tuple[float, float]:
    """The slope of row ``i``'s rounded loss, and its cost if that is curved there, or else 0."""
    excess, limit = residual - free_part(problem, i, residual), steepest(problem)
    # The curved part includes its edges, or a row with a fill value hops over them by rounding.
    is_outside = abs(residual) >= (1 - 1e-12) * problem.epsilon
    has_loss = excess != 0 if problem.is_one_sided else is_outside
    is_curved = has_loss & (abs(stiffness * excess) < (1 + 1e-9) * limit)
    return slope_at(problem, i, stiffness, residual), problem.costs[i] if is_curved else 0.0


@compiled
def set_slopes(
    problem: Problem,
    stiffness: float,
    residuals: np.ndarray,
    slopes: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Set the slopes at these residuals, and the rows' scales in the Hessian."""
    for i in range(len(slopes)):
        slopes[i], scales[i] = _slope(problem, i, stiffness, residuals[i])


@compiled_sums
def line_search(
    problem: Problem, stiffness: float, residuals: np.ndarray, changes: np.ndarray, line: Line
) -> float:
    """Move the residuals by the best multiple ``t`` of ``-changes``, and return it.

    The objective's derivative is piecewise linear; Newton's method finds its zero in a bracket.
    """
    low, high, t = 0.0, line.longest, 1.0
    small, noise = 0.01 * abs(line.descent), 1e-14 * line.objective
    for _ in range(100):
        first, second = line.linear + line.quadratic * t, line.quadratic
        for i in range(len(residuals)):
            slope, scale = _slope(problem, i, stiffness, residuals[i] - t * changes[i])
            first -= problem.costs[i] * slope * changes[i]
            second += stiffness * scale * changes[i] * changes[i]
        # A harmless overshoot is taken, so that the next Hessian has the row that blocked.
        harmless = min(small, 0.1 * line.objective / (t - low)) + 1e3 * noise / (t - low)
        is_close = -small - noise <= first <= harmless
        low, high = (t, high) if first <= 0 or is_close else (low, t)
        if is_close or high - low <= 1e-15 * low:
            break
        t -= first / second
        if not low < t < high:
            t = (low + high) / 2 if low else high / 16
    for i in range(len(residuals)):
        residuals[i] -= low * changes[i]
    return low
