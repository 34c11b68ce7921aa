"""The rows of a dense or CSR matrix, read in place, and the products that the solvers need."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from thesis_svm.runtime.compiling import ANY_ORDER, compiled, inner
from thesis_svm.runtime.prefetch import prefetch

_SPARSE_SHARE = 0.2  # a dense matrix with fewer non-zeros than this is quicker as CSR
_summing = partial(compiled, fastmath=ANY_ORDER, _nrt=False, forceinline=True)


class Rows(NamedTuple):
    """A matrix with one more column, of value ``constant``, whose weight is the intercept's.

    Dense and sparse matrices have this one type, so each solver is compiled once.
    """

    values: np.ndarray
    columns: np.ndarray  # of each value; empty if the matrix is dense
    spans: np.ndarray  # row i is values[spans[i, 0]:spans[i, 1]]
    width: int  # with the constant column, which is the last
    constant: float

    @classmethod
    def of(cls, X: Any, constant: float = 0.0) -> "Rows":
        """The rows of a float64 matrix, C-ordered or CSR, with its indices in any order."""
        if sparse.issparse(X):
            rows = cls.from_arrays(X.data, X.indices, X.indptr, X.shape[1], constant)
            is_plain = X.has_canonical_format or not _repeats_a_cell(rows)
            return rows if is_plain else cls.of(X.copy().tocoo().tocsr(), constant)
        values, columns, starts = X.ravel(), np.empty(0), np.arange(0, X.size + 1, X.shape[1])
        sample = X[:: len(X) // 64 + 1]
        if np.count_nonzero(sample) < _SPARSE_SHARE * sample.size:
            room = np.count_nonzero(X != 0) + 1
            values, columns = np.empty(room), np.empty(room, np.int32)
            _compress(X, values, columns, starts)
        return cls.from_arrays(values, columns, starts, X.shape[1], constant)

    @classmethod
    def from_arrays(
        cls, values: Any, columns: Any, starts: Any, n_columns: int, constant: float = 0.0
    ) -> "Rows":
        """Give the arrays their one type. Unsigned indices need no test for negative ones."""
        values = np.ascontiguousarray(values).view()
        columns = np.ascontiguousarray(columns, np.int32).view(np.uint32)
        values.flags.writeable = columns.flags.writeable = False  # as the caller's may be
        spans = np.empty((len(starts) - 1, 2), np.uint64)
        spans[:, 0], spans[:, 1] = starts[:-1], starts[1:]
        return cls(values, columns, spans, n_columns + 1, float(constant))


@compiled
def _repeats_a_cell(rows: Rows) -> bool:
    last_row = np.zeros(rows.width, np.int32)  # in which each column was seen, from 1
    repeats = False
    for i in range(len(rows.spans)):
        for k in places(rows, i):
            repeats |= last_row[rows.columns[k]] == i + 1
            last_row[rows.columns[k]] = i + 1
    return repeats


@compiled
def _compress(X: np.ndarray, values: np.ndarray, columns: np.ndarray, starts: np.ndarray) -> None:
    """Fill the arrays of CSR. Every cell is written, and the next one overwrites a zero."""
    count = np.uint64(0)
    for i in range(len(X)):
        for j, value in enumerate(X[i]):
            values[count], columns[count] = value, j
            count += np.uint64(value != 0)
        starts[i + 1] = count


@_summing
def dense_dot(a: np.ndarray, b: np.ndarray) -> float:
    """``a @ b``, as far as ``a`` goes."""
    result = 0.0
    for k in range(len(a)):
        result += a[k] * b[k]
    return result


@inner
def dense_add(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    """``target += scale * source``, as far as ``source`` goes."""
    for k in range(len(source)):
        target[k] += scale * source[k]


@inner
def places(rows: Rows, i: int) -> range:
    """Where row ``i`` is in ``values``."""
    return range(rows.spans[i, 0], rows.spans[i, 1])


@inner
def column_of(rows: Rows, i: int, k: int) -> int:
    """The column of ``values[k]``, which is in row ``i``."""
    return rows.columns[k] if len(rows.columns) else k - rows.spans[i, 0]


@inner
def expect(rows: Rows, i: int) -> None:
    """Say that row ``i`` comes next. The processor fetches the rest of a long row by itself."""
    for ahead in range(0, 32, 8):
        prefetch(rows.values, np.int64(rows.spans[i, 0]) + ahead)
        prefetch(rows.columns, np.int64(rows.spans[i, 0]) + ahead if len(rows.columns) else 0)


@_summing
def dot(rows: Rows, i: int, weights: np.ndarray) -> float:
    """Row ``i`` times ``weights``."""
    result = rows.constant * weights[rows.width - 1]
    if not len(rows.columns):
        return result + dense_dot(rows.values[rows.spans[i, 0] : rows.spans[i, 1]], weights)
    for k in places(rows, i):
        result += rows.values[k] * weights[rows.columns[k]]
    return result


@inner
def add(rows: Rows, i: int, scale: float, weights: np.ndarray) -> None:
    """Add ``scale`` times row ``i`` to ``weights``."""
    weights[rows.width - 1] += scale * rows.constant
    if not len(rows.columns):
        dense_add(weights, scale, rows.values[rows.spans[i, 0] : rows.spans[i, 1]])
        return
    for k in places(rows, i):
        weights[rows.columns[k]] += scale * rows.values[k]


@compiled
def times(rows: Rows, weights: np.ndarray) -> np.ndarray:
    """``X @ weights``."""
    products = np.empty(len(rows.spans))
    for i in range(len(products)):
        products[i] = dot(rows, i, weights)
    return products


@compiled
def combine(rows: Rows, scales: np.ndarray) -> np.ndarray:
    """``scales @ X``, which reads only the rows whose scale is not zero."""
    result = np.zeros(rows.width)
    for i in range(len(scales)):
        if scales[i] != 0:
            add(rows, i, scales[i], result)
    return result


@compiled
def squared_norms(rows: Rows) -> np.ndarray:
    """Of each row, without the constant column."""
    norms = np.empty(len(rows.spans))
    for i in range(len(norms)):
        values = rows.values[rows.spans[i, 0] : rows.spans[i, 1]]
        norms[i] = dense_dot(values, values)
    return norms


@compiled
def column_squares(rows: Rows, scales: np.ndarray) -> np.ndarray:
    """``scales @ X**2``."""
    result = np.zeros(rows.width)
    for i in range(len(scales)):
        if scales[i] != 0:
            result[-1] += scales[i] * rows.constant**2
            for k in places(rows, i):
                result[column_of(rows, i, k)] += scales[i] * rows.values[k] * rows.values[k]
    return result


@inner
def shuffle(order: np.ndarray, seed: np.ndarray) -> None:
    """Fisher and Yates's shuffle, on a generator whose whole state is ``seed[0]``."""
    for k in range(len(order) - 1, 0, -1):
        seed[0] = seed[0] * 6364136223846793005 + 1442695040888963407
        other = ((seed[0] >> 33) & 0x7FFFFFFF) * (k + 1) >> 31
        order[k], order[other] = order[other], order[k]
