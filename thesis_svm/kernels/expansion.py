"""A fitted model's sums of kernel values, ``K(X, support) @ weights``, ready to evaluate."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from thesis_svm.kernels.formulas import DOUBLE, POLYNOMIAL, RBF, SINGLE, SINGLE_EPSILON, point_scale
from thesis_svm.kernels.gram import ComputedGram
from thesis_svm.kernels.packing import TILE, Panels, new_panels, pack_panels
from thesis_svm.kernels.points import Layout, Points
from thesis_svm.kernels.weighted_sums import Weights, add_weighted_sums, pack_weights
from thesis_svm.runtime.crew import run_alone

_WORTH_SINGLE_NS = 1e5  # below this, minding the rounding error costs more than float32 saves


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


class Expansion(ABC):
    """The sums ``K(X, support) @ weights``, with one column per output.

    Attributes
    ----------
    row_cost : float
        Rough nanoseconds for a row of X; zero if more threads would not help.
    row_bytes : int
        Working memory for a row of X.
    """

    row_cost = 0.0
    row_bytes = 8

    @abstractmethod
    def sums(self, X: Any) -> np.ndarray:
        """The sums in float64."""

    def rough_sums(self, X: Any) -> tuple[np.ndarray, tuple] | None:
        """Cheaper sums, if there are any, and a bound on their errors: a row's by a column's."""
        return None

    def sums_within(self, X: Any, error: float) -> np.ndarray:
        """The sums, by a cheaper way if that is likely to keep within ``error``."""
        return self.sums(X)


class GivenExpansion(Expansion):
    """For kernel values that ``function(X)`` returns, with a column for each row of ``matrix``."""

    def __init__(self, function: Callable[[Any], np.ndarray], matrix: Any) -> None:
        self.function, self.matrix = function, matrix
        self.row_bytes = 8 * sum(matrix.shape)

    def sums(self, X: Any) -> np.ndarray:
        return np.ascontiguousarray(self.function(X) @ self.matrix)


class LinearExpansion(Expansion):
    """``X @ normals``, over only the features that the support vectors have.

    The normals are summed from centred points, so that a large offset cancels before rounding.
    ``total`` is what each output's weights add up to, but for rounding.
    """

    def __init__(self, support: Any, weights: Weights, total: float) -> None:
        self.layout, matrix = Layout(support), weights.matrix()
        points = self.layout.points
        self._centred = np.ascontiguousarray((matrix.T @ (points.dense - points.centre)).T)
        self._common = self._centred + total * points.centre[:, np.newaxis]
        rare: Any = points.rare().T @ matrix if points.n_terms else None
        self._rare = rare.tocsr() if sparse.issparse(rare) else rare
        self.row_bytes = 16 * sum(self._common.shape)

    def _times(self, dense: np.ndarray, common: np.ndarray, points: Points) -> np.ndarray:
        sums = dense @ common
        return sums if self._rare is None else sums + _dense(points.rare() @ self._rare)

    def sums(self, X: Any) -> np.ndarray:
        points = self.layout.arrange(X)
        return self._times(points.dense, self._common, points)

    def squared_distances(self, X: Any) -> np.ndarray:
        """From each row to the weighted mean of the support vectors, if ``total`` is one."""
        points = self.layout.arrange(X)
        own = (self._centred**2).sum() + (0 if self._rare is None else (self._rare**2).sum())
        dots = self._times(points.dense - points.centre, self._centred, points)[:, 0]
        return points.norms()[0] - 2 * dots + own

    def normals(self) -> Any:
        """A row of feature weights for each output."""
        if self._rare is None:
            return self._common.T.copy()
        parts = sparse.coo_array(self._common), sparse.coo_array(self._rare[1:])
        both = sparse.vstack(parts, format="coo")
        places = both.col, self.layout.features()[both.row]
        return sparse.csr_array((both.data, places), (both.shape[1], self.layout.shape[1]))


class KernelExpansion(Expansion):
    """The expansion of a built-in kernel, on support vectors that are packed at first use."""

    def __init__(self, gram: ComputedGram, weights: Weights) -> None:
        self.gram, self.weights = gram, weights
        self._n_outputs = int(weights.outputs.max()) + 1
        width = len(gram.points.centre)
        self.row_cost = len(gram) * (2 * gram.source.cost + 0.04 * len(weights.values))
        self.row_cost += 2.0 * width + weights.outputs.size
        self.row_bytes = 24 * width + 16 * self._n_outputs
        self._packed: dict[np.dtype, tuple[Panels, Weights]] = {}

    def _evaluate(self, X: Any, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """The sums, and the scaled points' squared norms."""
        gram = self.gram
        if dtype not in self._packed:
            columns, weights = pack_weights(self.weights, dtype)
            panels = new_panels(None, gram.points, gram.members[columns], dtype)
            run_alone(pack_panels, gram.points, point_scale(gram.kernel), panels)
            self._packed[dtype] = panels, weights
        points = gram.layout.arrange(X)._replace(centre=gram.points.centre)
        n_rows = len(points.dense)
        sums, norms = np.zeros((n_rows, self._n_outputs)), np.empty(n_rows)
        run_alone(add_weighted_sums, gram.source, points, *self._packed[dtype], sums, norms)
        return sums, norms

    def sums(self, X: Any) -> np.ndarray:
        sums, norms = self._evaluate(X, DOUBLE)
        if not norms.max() < 1e300:
            sums[:] = np.nan  # an inner product that overflows has lost its sign
        return sums

    @cached_property
    def _worst_errors(self) -> np.ndarray:
        values, ends, outputs, _ = self.weights
        terms = np.abs(values) * (2 * self.gram.sensitivity + 8)
        by_segment = [terms[:, start:stop].sum(axis=1) for start, stop in pairwise(ends)]
        return SINGLE_EPSILON * np.bincount(outputs.ravel(), np.concatenate(by_segment))

    @cached_property
    def _likely_error(self) -> float:
        """Independent roundings add up in squares. The largest of many rows' comes near this."""
        terms = self.weights.values * (self.gram.sensitivity + 2)
        return SINGLE_EPSILON * float(np.sqrt((terms * terms).sum()))

    def _in_single(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The sums, and how many times larger each row's error is than a support vector's."""
        (sums, norms), kernel = self._evaluate(X, SINGLE), self.gram.kernel
        power = 0 if kernel.kind == RBF else kernel.degree if kernel.kind == POLYNOMIAL else 1
        longest = self.gram.norms.max() * point_scale(kernel) ** 2
        with np.errstate(all="ignore"):
            return sums, np.maximum(norms / longest, 1.0) ** (power / 2)

    def rough_sums(self, X: Any) -> tuple[np.ndarray, tuple] | None:
        is_quick = max(X.shape[0], TILE) * self.row_cost < _WORTH_SINGLE_NS
        if is_quick or self.gram.precision != SINGLE:
            return None
        sums, by_row = self._in_single(X)
        return sums, (by_row, self._worst_errors)

    def sums_within(self, X: Any, error: float) -> np.ndarray:
        if self.gram.precision != SINGLE or self._likely_error > error:
            return self.sums(X)
        sums, by_row = self._in_single(X)
        is_close = (by_row * self._likely_error <= error) & np.isfinite(sums).all(axis=1)
        if len(others := np.flatnonzero(~is_close)):
            sums[others] = self.sums(X[others])
        return sums
