"""The L1 penalty, by the proximal Newton method (as in Yuan, Ho and Lin, 2012).

    minimise  ||w||_1  +  sum_i cost_i * excess_i^2

Each step replaces the loss by its quadratic model, which makes a lasso problem. That has only the
rows with a loss, and the columns whose weights are not zero or most want not to be.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from thesis_svm.runtime.compiling import compiled
from thesis_svm.solvers.linear.hessian import Factored, passes_to_factor, rotate_in, substitute
from thesis_svm.solvers.linear.newton import (
    NEGLIGIBLE,
    Line,
    beyond_rounding,
    line_search,
    set_slopes,
)
from thesis_svm.solvers.linear.problem import (
    Point,
    Problem,
    clip,
    first_residuals,
    gap_and_loss,
    measure,
    relative,
)
from thesis_svm.solvers.linear.rows import (
    Rows,
    add,
    column_of,
    combine,
    dense_dot,
    dot,
    places,
    shuffle,
    squared_norms,
    times,
)

_FORCING = 0.1  # a lasso problem is solved until its worst violation has shrunk by this factor
_NEWCOMERS = 100  # columns that may join in one step, besides one for each in use
_PINNED = 1e200  # a ridge that holds a weight where it is


def proximal_newton(
    rows: Rows,
    hessian: Factored | None,
    problem: Problem,
    point: Point,
    tol: float,
    seed: int,
) -> Iterator[float]:
    """Yield the relative duality gap before each step. A wide matrix has no ``hessian``."""
    (weights, slopes), state = point, np.array([seed])
    residuals = first_residuals(problem, rows, weights)
    scales, descent, was_slow = np.empty(len(slopes)), np.inf, False
    while True:
        set_slopes(problem, 2.0, residuals, slopes, scales)
        pull = combine(rows, problem.costs * slopes)
        used = np.flatnonzero(weights != 0)
        unmet, norm = pull - pull.clip(-1, 1), np.abs(weights[used]).sum()
        unmet[used] = pull[used] - np.sign(weights[used])  # what the penalty does not balance
        if descent < NEGLIGIBLE * norm:
            pull -= unmet - (unmet := beyond_rounding(rows, unmet, problem.costs * slopes))
        # The dual asks that no column be pulled by more than 1, so the slopes are scaled down.
        share = 1 / max(1.0, pull.max(), -pull.min())
        rest = norm - share * dense_dot(weights, pull)
        row_gaps, loss = gap_and_loss(problem, residuals, share * slopes)
        if row_gaps + rest <= tol * (norm + loss):  # make sure, with the true residuals
            row_gaps, loss = measure(problem, rows, Point(weights, share * slopes), residuals)
        # At a tiny C the gap is small even at w = 0, where a weight may be due all the same.
        yield max(relative(row_gaps + rest, norm + loss), 0.0 if len(used) else 1 - share)

        ridge = 1e-3 / (1 + norm)  # keeps the model bounded where columns depend on each other
        if hessian:
            working = np.arange(rows.width)
            change = _solve_exactly(hessian, 2 * scales, ridge, unmet, weights)
        elif was_slow and len(used):  # descent has found the zero weights: solve for the rest
            working, part, was_slow = used, _select(rows, scales, used), False
            ones = np.ones(len(part.spans))
            change = _solve_exactly(Factored(part), ones, ridge, unmet[used], weights[used])
        else:
            wanted = np.flatnonzero((unmet != 0) & (weights == 0))
            wanted = wanted[np.argsort(-np.abs(unmet[wanted]))[: _NEWCOMERS + len(used)]]
            working = np.concatenate([used, wanted])
            part, goal = _select(rows, scales, working), _FORCING * np.abs(unmet).max()
            change, was_slow = _descend(part, ridge, pull[working], weights[working], goal, state)
        # Not as a difference of norms: beside huge features, a step too small to show matters.
        along = np.where(weights[working] > 0, change, -change)
        growth = np.maximum(along, -along - 2 * np.abs(weights[working])).sum()
        step = np.zeros(rows.width)
        step[working] = change
        descent = dense_dot(pull, step) - growth
        line = Line(growth, 0.0, descent, norm + loss, 1.0)
        weights[working] += line_search(problem, 2.0, residuals, times(rows, step), line) * change


def _solve_exactly(
    hessian: Factored, scales: np.ndarray, ridge: float, unmet: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    signs = np.sign(np.where(weights, weights, unmet))
    hessian.solve(scales, 1.0, unmet, np.where(signs, ridge, _PINNED))
    return _slide(hessian.factor, unmet, weights, signs)


@compiled
def _slide(
    factor: np.ndarray, right: np.ndarray, weights: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Newton's step, bent to pin at zero each weight that would lose its sign."""
    step, row, left = np.zeros(len(right)), np.zeros(len(right)), 1.0
    while True:
        direction, length, first = substitute(factor, right.copy()), left, -1
        for j in range(len(step)):
            if signs[j] * (weights[j] + step[j] + length * direction[j]) < 0:
                length, first = -(weights[j] + step[j]) / direction[j], j
        for j in range(len(step)):
            step[j] += length * direction[j] * abs(signs[j])
        if first < 0:
            return step
        step[first], signs[first], row[first] = -weights[first], 0, np.sqrt(_PINNED)
        rotate_in(factor, row)
        left -= length


def _descend(
    part: Rows, ridge: float, pull: np.ndarray, start: np.ndarray, goal: float, seed: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Roughly minimise ``||start + d||_1 - pull . d + (||part @ d||^2 + ridge * ||d||^2) / 2``.

    Return ``d``, and whether coordinate descent was so slow that a factor would be quicker.
    """
    n_rows, starts = len(part.spans), np.append(0, part.spans[:, 1]).astype(np.int64)
    matrix = sparse.csr_array(
        (part.values, part.columns.view(np.int32), starts), (n_rows, len(pull))
    ).tocsc()
    columns = Rows.from_arrays(matrix.data, matrix.indices, matrix.indptr, n_rows)
    step, image = np.zeros(len(start)), np.zeros(columns.width)
    norms, enough = squared_norms(columns) + ridge, 40 + passes_to_factor(part) / 2
    for _ in range(int(min(enough, 200))):
        if _sweep(columns, norms, ridge, pull, start, step, image, seed) <= goal:
            return step, False
    return step, enough < 200


@compiled
def _sweep(
    columns: Rows,
    norms: np.ndarray,
    ridge: float,
    pull: np.ndarray,
    start: np.ndarray,
    step: np.ndarray,
    image: np.ndarray,
    seed: np.ndarray,
) -> float:
    """Soft-threshold each weight in turn, with ``image = A d``. Return the worst violation."""
    order, worst = np.empty(len(step), np.uint32), 0.0
    for k in range(len(order)):
        order[k] = k
    shuffle(order, seed)
    for j in order:
        downhill = pull[j] - dot(columns, j, image) - ridge * step[j]
        held = clip(downhill + norms[j] * (start[j] + step[j]), -1.0, 1.0)
        new = step[j] + (downhill - held) / norms[j] if abs(held) == 1 else -start[j]
        if new != step[j]:
            add(columns, j, new - step[j], image)
            worst, step[j] = max(worst, abs(new - step[j]) * norms[j]), new
    return worst


def _select(rows: Rows, scales: np.ndarray, chosen: np.ndarray) -> Rows:
    """The chosen columns of the rows with a loss, scaled so that ``A.T @ A`` is the Hessian."""
    numbers = np.full(rows.width, -1, np.int32)
    numbers[chosen] = np.arange(len(chosen))
    kept = rows._replace(spans=rows.spans[scales != 0])
    room = int(np.minimum(kept.spans[:, 1] - kept.spans[:, 0] + 1, len(chosen)).sum()) + 1
    values, columns = np.empty(room), np.empty(room, np.int32)
    starts = _copy_cells(kept, np.sqrt(2 * scales[scales != 0]), numbers, values, columns)
    return Rows.from_arrays(values, columns, starts, len(chosen) - 1)


@compiled
def _copy_cells(
    rows: Rows, scales: np.ndarray, numbers: np.ndarray, values: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Write every cell, and step past those with a number: a branch would be a coin's toss."""
    count, starts = np.uint64(0), np.zeros(len(scales) + 1, np.int64)
    for i in range(len(scales)):
        for k in places(rows, i):
            number = numbers[column_of(rows, i, k)]
            values[count], columns[count] = scales[i] * rows.values[k], number
            count += np.uint64(number >= 0)
        values[count], columns[count] = scales[i] * rows.constant, numbers[-1]
        count += np.uint64(numbers[-1] >= 0)
        starts[i + 1] = count
    return starts
