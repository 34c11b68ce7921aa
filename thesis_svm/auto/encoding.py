"""Put numbers, categories and text on equal terms: each column adds about 1 to the variance."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from thesis_svm.auto.reading import Table
from thesis_svm.text import SmartTransformer

_MOST_LEVELS = 100  # of a category; beyond them, one that occurs once counts as never met
_SPARSE_SHARE = 0.1
_ROUNDING = 1e-12  # a deviation below this share of the mean is no variation


class Encoder:
    """The vectors that a machine sees, by the statistics of the rows that it is trained on."""

    def __init__(self, table: Table) -> None:
        if sparse.issparse(table.numbers):
            # Standardising would blow up the features that are hardly ever present.
            largest = abs(table.numbers).max(axis=0).toarray().ravel()
            self.scales = np.where(largest > 0, largest if largest.max() > 1 else 1.0, np.inf)
        else:
            self._measure(table.numbers)
        self.levels = [_commonest(codes) for codes in table.codes.T]
        self.weights = [SmartTransformer().fit(counts) for counts in table.counts]
        for weights, counts in zip(self.weights, table.counts, strict=True):
            weights.term_weights_[counts.getnnz(axis=0) == 0] = 0

    def _measure(self, numbers: np.ndarray) -> None:
        is_gap = np.isnan(numbers)
        n_present = np.maximum(len(numbers) - is_gap.sum(axis=0), 1)
        self.gapped = np.flatnonzero(is_gap.any(axis=0) & ~is_gap.all(axis=0))
        self.means = np.where(is_gap, 0, numbers).sum(axis=0) / n_present
        centred = np.where(is_gap, 0, numbers - self.means)
        largest = np.abs(centred).max(axis=0, initial=1e-300)  # squares could overflow
        deviations = largest * np.sqrt(((centred / largest) ** 2).sum(axis=0) / n_present)
        is_flag = (is_gap | (numbers == 0) | (numbers == 1)).all(axis=0)
        varies = deviations > _ROUNDING * np.abs(self.means)
        self.scales = np.where(varies, np.where(is_flag, 1.0, deviations), np.inf)

    def transform(self, table: Table) -> Any:
        """An array, or a CSR matrix if it would be mostly zeros."""
        numbers = table.numbers
        if sparse.issparse(numbers):
            values = numbers.data / self.scales[numbers.indices]
            return sparse.csr_matrix((values, numbers.indices, numbers.indptr), numbers.shape)
        is_gap = np.isnan(numbers)
        parts = [np.where(is_gap, 0, (numbers - self.means) / self.scales), is_gap[:, self.gapped]]
        columns = zip(table.codes.T, self.levels, strict=True)
        n_numbers, n_flags = numbers.shape[1], sum(map(len, self.levels))
        is_full = n_numbers + len(self.levels) >= _SPARSE_SHARE * (n_numbers + n_flags)
        if is_full and not self.weights:
            return np.hstack([*parts, *(codes[:, np.newaxis] == own for codes, own in columns)])
        blocks = [_with_flags(np.hstack(parts), columns)] if n_numbers or self.levels else []
        blocks += map(SmartTransformer.transform, self.weights, table.counts)
        return sparse.hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0]


def _commonest(codes: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(codes, return_counts=True)
    kept = max(_MOST_LEVELS, np.count_nonzero(counts > 1))
    return np.sort(levels[np.argsort(-counts, kind="stable")[:kept]])


def _with_flags(numbers: np.ndarray, categories: Iterable[tuple]) -> sparse.csr_matrix:
    """The numbers, and a column for each level. One matrix is made, as each costs a row dearly."""
    width = numbers.shape[1]
    values, places = [numbers], [np.broadcast_to(np.arange(width), numbers.shape)]
    for codes, levels in categories:
        place = levels.searchsorted(codes)[:, np.newaxis]
        values.append(levels.take(place, mode="clip") == codes[:, np.newaxis])
        places.append(width + place)
        width += len(levels)
    cells = np.hstack(values)
    is_kept = cells != 0
    stored = cells[is_kept], np.hstack(places)[is_kept], np.append(0, is_kept.sum(axis=1).cumsum())
    return sparse.csr_matrix(stored, (len(numbers), width))
