"""Dual coordinate descent (Hsieh et al., 2008), with momentum: for documents and other wide data.

With ``w = sum_i cost_i * slope_i * x_i`` kept up to date, the best value of one slope takes one
product with its row, and changing it takes one addition of that row.
"""

from collections.abc import Iterator

import numpy as np

from thesis_svm.runtime.compiling import compiled, inner
from thesis_svm.runtime.linking import in_python
from thesis_svm.runtime.prefetch import prefetch
from thesis_svm.runtime.progress import Monitor
from thesis_svm.solvers.linear.problem import Point, Problem, measure, relative, row_gap, slope_at
from thesis_svm.solvers.linear.rows import Rows, add, combine, dense_dot, dot, expect, shuffle

_INTERCEPT_SIZE = 0.025  # what the sweeps take for its square, as a share of a row's squared norm
_CAUTION = 1.15  # a step that stops short disturbs the other rows less
_SLOW = 0.8  # momentum begins once a sweep's steps are over this share of the last one's
_RECALL_PASSES, _RECALL_GAIN = 3, 30  # all rows return after this work, or this fall in the gap
ROUND_PASSES = 12  # the most work between two measurements of the gap
_ROWS_UNWATCHED = 2**15


def coordinate_descent(
    rows: Rows, norms: np.ndarray, problem: Problem, point: Point, tol: float, seed: int
) -> Iterator[float]:
    """Yield the relative duality gap before each round of sweeps.

    The constant column is in every row, so each step would jolt the intercept and with it every
    residual. The sweeps therefore take only a share, ``damping``, of the intercept's step, and
    it catches up between them: the proximal point method, on that one weight.
    """
    (weights, slopes), state = point, np.array([seed])
    weights[:] = combine(rows, problem.costs * slopes)
    sample = np.sort(norms[:: len(norms) // 32 + 1])
    size = _INTERCEPT_SIZE * sample[len(sample) // 2]
    damping = size / rows.constant**2 if 0 < size < rows.constant**2 else 1.0
    curvatures = _CAUTION * problem.costs * (norms + damping * rows.constant**2)
    while True:
        gap, loss = measure(problem, rows, point, np.empty(len(slopes)))
        gap += (weights[-1] - rows.constant * dense_dot(problem.costs, slopes)) ** 2 / 2
        objective = loss + dense_dot(weights, weights) / 2
        yield relative(gap, objective)
        _sweeps(rows, problem, point, curvatures, damping, max(0.0, objective - gap), tol, state)


@in_python
def _heed_interrupt() -> int:
    Monitor().report(0, 0.0)
    return 0


@compiled
def _sweeps(
    rows: Rows,
    problem: Problem,
    point: Point,
    curvatures: np.ndarray,
    damping: float,
    dual: float,
    tol: float,
    seed: np.ndarray,
) -> None:
    """Sweep in random order until the gap seems under ``tol`` times the ``dual`` objective."""
    weights, slopes = point
    last_weights, last_slopes, is_slow = np.empty(len(weights)), np.empty(len(slopes)), False
    order, count, passes = np.arange(len(slopes), dtype=np.uint32), len(slopes), 0.0
    ridge = 0.5 if problem.is_squared else 1e-300  # not zero, as a row may be
    last_moved, recall_at, recall_gap = np.inf, float(_RECALL_PASSES), 0.0
    while True:
        shuffle(order[:count], seed)
        gap, moved, kept = 0.0, 0.0, 0
        for place in range(count):
            if place % _ROWS_UNWATCHED == _ROWS_UNWATCHED - 1:
                _heed_interrupt()
            i, later = order[place], order[min(place + 8, count - 1)]
            for numbers in (problem.targets, problem.costs, curvatures, slopes):
                prefetch(numbers, later)
            prefetch(rows.spans, 2 * np.int64(later))
            expect(rows, order[min(place + 2, count - 1)])
            residual, slope = problem.targets[i] - dot(rows, i, weights), slopes[i]
            without = residual + curvatures[i] * slope  # the residual if this slope were zero
            slopes[i] = slope_at(problem, i, 1 / (curvatures[i] + ridge), without)
            step = problem.costs[i] * (slopes[i] - slope)
            if step != 0:
                add(rows, i, step, weights)
                weights[-1] -= (1 - damping) * step * rows.constant
                gap += abs(row_gap(problem, i, residual, slope))
                dual += step * (slopes[i] - slope) * (curvatures[i] + ridge) / 2
                moved += (curvatures[i] * (slopes[i] - slope)) ** 2
                order[place], order[kept] = order[kept], i
                kept += 1  # a row at rest sits out the next sweeps
        lag = weights[-1] - rows.constant * dense_dot(problem.costs, slopes)
        weights[-1] -= damping * lag
        passes += max(count / len(slopes), 1 / 16)  # no sweep is free
        if not kept or gap + lag**2 / 2 < tol * dual or passes >= ROUND_PASSES:
            return
        # Nesterov's momentum for the rate at which the steps are seen to shrink.
        rate = np.sqrt(moved / last_moved) if moved < last_moved else 0.0
        if is_slow or rate > _SLOW:
            momentum, is_slow = is_slow * rate / (2 - rate), True
            _extrapolate(weights, last_weights, momentum)
            _extrapolate(slopes, last_slopes, momentum)  # the next sweep restores the bounds
        last_moved, count, recall_gap = moved, kept, max(recall_gap, gap / _RECALL_GAIN)
        if passes > recall_at or gap < recall_gap:
            count, recall_at, recall_gap = len(slopes), passes + _RECALL_PASSES, 0.0


@inner
def _extrapolate(values: np.ndarray, last: np.ndarray, momentum: float) -> None:
    for k in range(len(values)):
        lead = momentum * (values[k] - last[k]) if momentum else 0.0  # ``last`` starts unfilled
        values[k], last[k] = values[k] + lead, values[k]
