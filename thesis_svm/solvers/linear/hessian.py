"""Solve Newton's equations, ``(ridge * I + stiffness * sum_i scale_i * x_i x_i^T) step = right``.

Only rows on a curved part of their loss have a scale. Conjugate gradients need no matrix, and
Cholesky's factor is slowed by no scaling of the columns.
"""

from functools import cache, partial

import numpy as np

from thesis_svm.runtime.compiling import compiled, compiled_sums, inner
from thesis_svm.runtime.progress import Monitor
from thesis_svm.runtime.threads import for_each
from thesis_svm.solvers.linear.rows import Rows, add, column_squares, dense_add, dense_dot, dot

_WIDEST_FACTOR = 2048
_BATCH = 136  # dense rows that are added to the sums together: an odd number of cache lines
_ONES = np.ones(_WIDEST_FACTOR)  # the L2 penalty's ridges
_HALVED = 1_000_000  # a table with more cells is worth a second thread
_LEAST_PIVOT = 1e-12  # as a share of what it was subtracted from; below this it is mostly rounding


def passes_to_factor(rows: Rows) -> float:
    """About how many passes over the rows take as long as a first factor does."""
    if rows.width > _WIDEST_FACTOR:
        return np.inf
    n_rows = len(rows.spans)
    length = np.diff(rows.spans).sum() / (n_rows + 1) if len(rows.columns) else rows.width
    per_value = length / 2 if len(rows.columns) else length / 32
    return per_value + rows.width**3 / 8 / ((length + 1) * n_rows + 10_000)


class Factored:
    """Keeps the sum of outer products from step to step, and adds only what has changed.

    A large table is summed in two halves, on one thread or two: the bits are the same.
    """

    is_exact = True

    def __init__(self, rows: Rows, n_threads: int = 1) -> None:
        side, n_parts = rows.width + -rows.width % 4, 1 + (len(rows.spans) * rows.width > _HALVED)
        sums = np.zeros((n_parts, side + 1, side))  # the last row: the most each diagonal has been
        self._kept = rows, np.zeros(len(rows.spans)), sums
        self._n_threads = min(n_threads, n_parts)
        self.factor = np.empty((side, side))  # R, in the upper triangle: R.T @ R is the matrix

    def solve(
        self, scales: np.ndarray, stiffness: float, right: np.ndarray, ridges: np.ndarray = _ONES
    ) -> np.ndarray:
        """Newton's step."""
        if self._n_threads > 1:
            for_each(partial(_update_sums, *self._kept, scales), 2, self._n_threads)
        step = right.copy()
        _solve(*self._kept, scales, stiffness, step, ridges, self.factor)
        return step


@compiled
def _solve(
    rows: Rows,
    old: np.ndarray,
    parts: np.ndarray,
    scales: np.ndarray,
    stiffness: float,
    right: np.ndarray,
    ridges: np.ndarray,
    factor: np.ndarray,
) -> None:
    """Overwrite ``right`` with the step."""
    for part in range(len(parts)):
        _update_sums(rows, old, parts, scales, part)  # unless threads have done it
    if not _cholesky(parts, stiffness, ridges[: rows.width], factor):
        _givens(rows, scales, stiffness, ridges, factor)
        old.fill(np.nan)  # the sums are spoilt: they start again
    substitute(factor, right)


@compiled
def _update_sums(
    rows: Rows, old: np.ndarray, parts: np.ndarray, scales: np.ndarray, part: int
) -> None:
    """Change a part's sums from the ``old`` scales to the new, or start again if that is sooner."""
    start, end = len(old) * part // len(parts), len(old) * (part + 1) // len(parts)
    sums, n_curved, n_changed, count, last = parts[part], 0, 0, 0, rows.width - 1
    for i in range(start, end):
        n_curved, n_changed = n_curved + (scales[i] != 0), n_changed + (scales[i] != old[i])
    if not n_changed:
        return
    if n_curved < n_changed or np.isnan(old[start]):
        old[start:end].fill(0)
        sums.fill(0)
    batch = np.zeros((2, len(sums), 0 if len(rows.columns) else _BATCH))
    for i in range(start, end):
        change, old[i] = scales[i] - old[i], scales[i]
        if change != 0 and len(rows.columns):
            _add_sparse_products(rows, i, change, sums)
        elif change != 0:
            for j, value in enumerate(rows.values[rows.spans[i, 0] : rows.spans[i, 1]]):
                batch[0, j, count], batch[1, j, count] = change * value, value
            batch[0, last, count], batch[1, last, count] = change * rows.constant, rows.constant
            count += 1
        if count == _BATCH or (count and i == end - 1):
            for j in range(0, rows.width, 4):
                _add_products(sums, j, batch[0], batch[1], count)
            count = 0
    for j in range(rows.width):
        sums[-1, j] = max(sums[-1, j], sums[j, j])
        for k in range(j if len(rows.columns) else 0):  # unsorted columns fall below the diagonal
            if sums[j, k] != 0:
                sums[k, j], sums[j, k] = sums[k, j] + sums[j, k], 0.0


@inner
def _add_sparse_products(rows: Rows, i: int, scale: float, sums: np.ndarray) -> None:
    """Two lines of the sums at a time, which share the loads of the row."""
    start, end = rows.spans[i, 0], rows.spans[i, 1]
    values, columns = rows.values[start:end], rows.columns[start:end]
    add(rows, i, scale * rows.constant, sums[rows.width - 1])
    for k in range(0, len(values), 2):
        second = min(k + 1, len(values) - 1)
        a, b = sums[columns[k]], sums[columns[second]]
        p, q = scale * values[k], scale * values[second]
        a[columns[k]] += p * values[k]
        for m in range(np.uint64(k + 1), np.uint64(len(values))):
            j, value = columns[m], values[m]
            a[j] += p * value
            b[j] += q * value


@compiled_sums
def _add_products(
    sums: np.ndarray, j: int, left: np.ndarray, right: np.ndarray, count: int
) -> None:
    """Add rows ``j`` to ``j + 3`` of ``left @ right.T``, to ``count`` terms, from column j on."""
    for k in range(j, sums.shape[1], 2):
        a = b = c = d = e = f = g = h = 0.0  # eight sums stay in the processor's registers
        for i in range(count):
            p, q, r, s = left[j, i], left[j + 1, i], left[j + 2, i], left[j + 3, i]
            x, y = right[k, i], right[k + 1, i]
            a, b, c, d = a + p * x, b + q * x, c + r * x, d + s * x
            e, f, g, h = e + p * y, f + q * y, g + r * y, h + s * y
        for row, (first, second) in enumerate(((a, e), (b, f), (c, g), (d, h)), j):
            sums[row, k] += first
            sums[row, k + 1] += second


@compiled
def _cholesky(parts: np.ndarray, stiffness: float, ridges: np.ndarray, factor: np.ndarray) -> bool:
    """Factor ``diag(ridges) + stiffness * sums``, unless rounding has eaten a pivot."""
    width = len(ridges)
    factor.fill(0)
    for j in range(width):
        if j % 4 == 0:
            _add_products(factor, j, factor, factor, j)  # R.T is kept below the diagonal
        for row in range(j - j % 4, j):
            dense_add(factor[j, j:], factor[row, j], factor[row, j:width])
        pivot, peak = ridges[j] - factor[j, j], 0.0
        for sums in parts:
            pivot, peak = pivot + stiffness * sums[j, j], peak + stiffness * sums[-1, j]
            dense_add(factor[j, j + 1 :], -stiffness, sums[j, j + 1 : width])
        if not pivot > _LEAST_PIVOT * peak:
            return False
        factor[j, j], inverse = np.sqrt(pivot), 1 / np.sqrt(pivot)
        for k in range(np.uint64(j + 1), np.uint64(width)):
            factor[j, k] = factor[k, j] = -factor[j, k] * inverse
    return True


@compiled
def _givens(
    rows: Rows, scales: np.ndarray, stiffness: float, ridges: np.ndarray, factor: np.ndarray
) -> None:
    """The same factor by rotating in one row at a time: slower, but it squares no large offset."""
    row = np.zeros(rows.width)
    factor.fill(0)
    for j in range(rows.width):
        factor[j, j] = np.sqrt(ridges[j])
    for i in range(len(scales)):
        if scales[i] != 0:
            add(rows, i, np.sqrt(stiffness * scales[i]), row)
            rotate_in(factor, row)


@inner
def rotate_in(factor: np.ndarray, row: np.ndarray) -> None:
    """Add ``outer(row, row)`` to ``R.T @ R`` by Givens rotations, which leave ``row`` zero."""
    for j in range(len(row)):
        if row[j] != 0:
            length = np.sqrt(factor[j, j] ** 2 + row[j] ** 2)
            cosine, sine = factor[j, j] / length, row[j] / length
            for k in range(np.uint64(j), np.uint64(len(row))):
                above = factor[j, k]
                factor[j, k] = cosine * above + sine * row[k]
                row[k] = cosine * row[k] - sine * above
            row[j] = 0


@inner
def substitute(factor: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Overwrite a right-hand side with the solution of ``R.T @ R @ step = right``."""
    width = len(step)
    for j in range(width):
        step[j] /= factor[j, j]
        dense_add(step[j + 1 :], -step[j], factor[j, j + 1 : width])
    for j in range(width - 1, -1, -1):
        step[j] = (step[j] - dense_dot(step[j + 1 :], factor[j, j + 1 :])) / factor[j, j]
    return step


class Iterative:
    """Under the L2 penalty: conjugate gradients for ``budget`` passes, and then a factor."""

    def __init__(self, rows: Rows, budget: float, n_threads: int, monitor: Monitor) -> None:
        self._rows, self._budget, self._monitor = rows, budget, monitor
        self._factored = cache(partial(Factored, rows, n_threads))
        self._last_scales, self._fewest, self.is_exact = np.empty(0), 10, False

    def solve(self, scales: np.ndarray, stiffness: float, right: np.ndarray) -> np.ndarray:
        """Newton's step, or one that gains nearly as much (Nash and Sofer's rule)."""
        self.is_exact = self._budget <= 0
        if self.is_exact:
            return self._factored().solve(scales, stiffness, right)
        scales = stiffness * scales
        if np.array_equal(scales, self._last_scales):  # an exact step would have ended this
            self._fewest *= 2
        self._last_scales = scales
        # The whole diagonal would scatter the many eigenvalues that equal the ridge.
        diagonal = 1 + 0.01 * column_squares(self._rows, scales)
        step, remainder, direction = np.zeros_like(right), right.copy(), right / diagonal
        size, gained = dense_dot(remainder, direction), 0.0
        for count in range(1, 1000):
            self._monitor.report(0, 0.0)
            self._budget -= 1
            image = _times_matrix(self._rows, scales, direction)
            curvature = dense_dot(direction, image)
            if not curvature > 0:
                break
            step += size / curvature * direction
            remainder -= size / curvature * image
            gain = size * (size / curvature)
            gained += gain
            if count * gain <= (0.01 if count > self._fewest else 1e-30) * gained:
                break
            scaled = remainder / diagonal
            size, last_size = dense_dot(remainder, scaled), size
            direction = scaled + size / last_size * direction
        return step


@compiled
def _times_matrix(rows: Rows, scales: np.ndarray, vector: np.ndarray) -> np.ndarray:
    result = vector.copy()
    for i in range(len(scales)):
        if scales[i] != 0:
            add(rows, i, scales[i] * dot(rows, i, vector), result)
    return result
