"""One form for dense and sparse data: a dense part for common features, lists for rare ones."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from thesis_svm.runtime.compiling import inner
from thesis_svm.runtime.linking import separate, separate_sums

_COMMON_SHARE = 0.1  # of rows; above it, multiplying zeros in a vector beats following a list
_SAMPLE = 31
_NO_TERMS = np.empty(0, np.uint32)
_NO_VALUES = np.empty(0)


class Points(NamedTuple):
    """Rows of data. Row i is ``dense[i] - centre`` and the terms ``ends[i]`` to ``ends[i + 1]``."""

    dense: np.ndarray  # (n, common features)
    centre: np.ndarray  # (common features,)
    ends: np.ndarray  # (n + 1,)
    terms: np.ndarray  # the numbers of rare features
    values: np.ndarray
    n_terms: int

    @classmethod
    def of_dense(cls, dense: np.ndarray, centre: np.ndarray) -> "Points":
        """Points without rare features."""
        ends = np.zeros(len(dense) + 1, np.int64)
        return cls(read_only(dense), centre, ends, _NO_TERMS, _NO_VALUES, 0)

    def rare(self) -> Any:
        """The rare features as a sparse matrix."""
        return sparse.csr_array(self[4:1:-1], (len(self.dense), self.n_terms))

    def norms(self) -> tuple[np.ndarray, int]:
        """Each row's squared norm, and the number of non-zero entries in the dense part."""
        norms = np.empty(len(self.dense))
        return norms, _measure(self, norms)


@inner
def entries(points: Points, row: int) -> range:
    """Where a row's rare features are in ``terms`` and ``values``."""
    return range(np.uint64(points.ends[row]), np.uint64(points.ends[np.int64(row) + 1]))


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous view that cannot be written: one compiled version then serves every caller."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def typical(values: np.ndarray) -> Any:
    """The median of a small, even sample along the first axis."""
    sample = values[:: len(values) // _SAMPLE | 1]  # an odd stride, in case rows alternate
    return np.sort(sample, axis=0)[(len(sample) - 1) // 2]


class Layout:
    """Which features of ``X`` are common, and where their centre lies.

    Inner products cancel when the features have a large offset, so `points` has its origin moved
    into the data. A median ignores outliers, and leaves a feature that is mostly zero as it is.

    Parameters
    ----------
    X : float64 ndarray or canonical CSR matrix of shape (n, d)
    """

    def __init__(self, X: Any) -> None:
        self.X, self.shape, self.is_sparse = X, X.shape, sparse.issparse(X)
        self._n_common, self._n_terms = X.shape[1], 0
        if self.is_sparse:
            self._number_features(X)
        self._centre = np.zeros(self._n_common)
        self.points = self.arrange(X)
        self._centre[:] = typical(self.points.dense)

    def _number_features(self, X: Any) -> None:
        # A table over all columns would dwarf a matrix of hashed features.
        self._used = np.unique(np.append(X.indices, 0)) if X.shape[1] > 8 * X.nnz else None
        size = X.shape[1] if self._used is None else len(self._used) + 1
        self._places = np.zeros(size, np.int32)
        threshold = _COMMON_SHARE * X.shape[0]
        self._n_common, self._n_terms = _place_features(self._columns(X), threshold, self._places)

    def _columns(self, X: Any) -> np.ndarray:
        columns = X.indices
        if self._used is not None:
            found = np.searchsorted(self._used, columns)
            is_known = self._used.take(found, mode="clip") == columns
            columns = np.where(is_known, found, len(self._used))
        return read_only(columns.astype(np.int32, copy=False)).view(np.uint32)

    def features(self) -> np.ndarray:
        """The column of a sparse ``X`` behind each common feature and each term but the first."""
        places = np.concatenate(
            [np.flatnonzero(self._places < 0), np.flatnonzero(self._places > 0)]
        )
        return places if self._used is None else self._used[places]

    def centre_row(self) -> Any:
        """The centre, as a matrix of one row."""
        if not self.is_sparse:
            return self._centre[np.newaxis]
        stored = self._centre, self.features()[: self._n_common], [0, self._n_common]
        return sparse.csr_array(stored, (1, self.shape[1]))

    def arrange(self, X: Any) -> Points:
        """Put rows with the same features, dense or sparse, in this layout."""
        if not self.is_sparse:
            return Points.of_dense(X.toarray() if sparse.issparse(X) else X, self._centre)
        X = X if sparse.issparse(X) else sparse.csr_array(X)
        cells, ends = np.zeros(X.shape[0] * self._n_common + 1), np.zeros(X.shape[0] + 1, np.int64)
        terms, values = np.empty(X.nnz, np.uint32), np.empty(X.nnz)
        given = X.indptr.astype(np.int64), self._columns(X), read_only(X.data)
        _divide(given, self._places, cells, ends, terms, values)
        dense = cells[:-1].reshape(X.shape[0], self._n_common)
        rare = terms[: ends[-1]], values[: ends[-1]]
        return Points(read_only(dense), self._centre, ends, *rare, self._n_terms)


@separate
def _place_features(columns: np.ndarray, threshold: float, places: np.ndarray) -> tuple[int, int]:
    """Number common features -1, -2, ... and rare ones 1, 2, ...; unseen features keep 0."""
    for column in columns:
        places[column] += 1
    n_common = 0
    n_terms = 1
    for column in range(len(places)):
        if places[column] > threshold:
            n_common += 1
            places[column] = -n_common
        elif places[column] > 0:
            places[column] = n_terms
            n_terms += 1
    return n_common, n_terms


@separate
def _divide(
    given: tuple[np.ndarray, np.ndarray, np.ndarray],
    places: np.ndarray,
    cells: np.ndarray,
    ends: np.ndarray,
    terms: np.ndarray,
    values: np.ndarray,
) -> None:
    row_ends, columns, data = given
    count, width, spare = 0, (len(cells) - 1) // (len(ends) - 1), len(cells) - 1
    for row in range(len(ends) - 1):
        for entry in range(np.uint64(row_ends[row]), np.uint64(row_ends[row + 1])):
            place = places[columns[entry]]  # write both ways: a branch would be unpredictable
            cells[np.uint64(row * width - place - 1 if place < 0 else spare)] = data[entry]
            terms[np.uint64(count)], values[np.uint64(count)] = place, data[entry]
            count += place >= 0
        ends[row + 1] = count


@separate_sums
def _measure(points: Points, norms: np.ndarray) -> int:
    non_zeros = 0
    for row in range(len(norms)):
        norm = 0.0
        for feature in range(len(points.centre)):
            value = points.dense[row, feature] - points.centre[feature]
            norm += value * value
            non_zeros += value != 0
        for entry in entries(points, row):
            norm += points.values[entry] * points.values[entry]
        norms[row] = norm
    return non_zeros


@inner
def squared_distance(points: Points, row: int, others: Points, other: int) -> float:
    """The distance from differences, which do not cancel however far out the two points lie."""
    square = 0.0
    for feature in range(len(points.centre)):
        difference = points.dense[row, feature] - others.dense[other, feature]
        square += difference * difference
    here, there = points.ends[row], others.ends[other]
    while here < points.ends[row + 1] or there < others.ends[other + 1]:
        term = points.terms[here] if here < points.ends[row + 1] else points.n_terms
        other_term = others.terms[there] if there < others.ends[other + 1] else points.n_terms
        difference = points.values[here] if term <= other_term else 0.0
        difference -= others.values[there] if other_term <= term else 0.0
        square += difference * difference
        here += term <= other_term
        there += other_term <= term
    return square
