"""The kernel matrix of a training set, as Python sees it: never whole unless it is given so."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from thesis_svm.kernels.blocks import Destination, apply_to_norms
from thesis_svm.kernels.formulas import (
    CALLABLE,
    DOUBLE,
    FAR,
    PRECOMPUTED,
    RBF,
    SIGMOID,
    SINGLE,
    Kernel,
    point_scale,
    sensitivity,
)
from thesis_svm.kernels.given import call_kernel, callable_diagonal, check_symmetry, count_rows
from thesis_svm.kernels.packing import Panels, new_panels
from thesis_svm.kernels.points import Layout, Points
from thesis_svm.kernels.source import (
    NO_DIAGONAL,
    Source,
    add_exact_product,
    add_product,
    write_rows,
    write_square,
)
from thesis_svm.runtime.crew import run_alone, run_with_help
from thesis_svm.runtime.stack import take
from thesis_svm.runtime.vector import padded
from thesis_svm.sklearn_internals import safe_indexing

_FAR_OUT = 1e6  # times the rounding error in most rows' kernel values


class Gram(ABC):
    """A symmetric kernel matrix ``K``. ``rows`` and ``columns`` are int64 arrays of positions.

    Attributes
    ----------
    members : ndarray of shape (n,)
        The samples that the rows stand for.
    sensitivity : ndarray of shape (n,)
        Bound on the rounding error in each column, in units of the machine epsilon.
    precision : dtype
        The cheapest precision that the matrix can be computed in.
    source : Source
        The same kernel, for compiled code.
    n_threads : int
    """

    def __init__(self, source: Source, bounds: np.ndarray, n_threads: int) -> None:
        worst = float(bounds.max())
        if not worst < 1e300:
            raise ValueError(
                "The kernel overflows on this data. Scale the features (with StandardScaler, for "
                "example), or lower gamma or degree."
            )
        self.precision = SINGLE if 1e-15 < worst < 1e7 else DOUBLE
        if worst >= 1e7 and source.kernel.kind in (RBF, SIGMOID):
            bounds = np.minimum(bounds, 10 * FAR)  # far out, one uses differences and one is flat
        self.source, self.sensitivity, self.n_threads = source, bounds, n_threads
        self.members = np.arange(len(bounds))
        self._packed: dict[np.dtype, Panels] = {}

    def __len__(self) -> int:
        return len(self.members)

    def subset(self, rows: np.ndarray) -> Self:
        """The kernel matrix of some of the rows."""
        part = object.__new__(type(self))
        vars(part).update(vars(self), _packed={})
        part.members, part.sensitivity = self.members[rows], self.sensitivity[rows]
        return part

    def _panels(self, dtype: np.dtype) -> Panels:
        if dtype not in self._packed:
            self._packed[dtype] = new_panels(None, self.source.points, self.members, dtype)
        return self._packed[dtype]

    def rows(self, rows: np.ndarray) -> np.ndarray:
        """``K[rows]`` in float64, of shape (len(rows), n)."""
        out = np.empty((len(rows), padded(len(self))))
        to = Destination(out, np.arange(len(rows)), 0, NO_DIAGONAL)
        run_alone(write_rows, self.source, self.members[rows], self._panels(DOUBLE), to)
        return out[:, : len(self)]

    def square(self, rows: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """``K[rows][:, rows]``, its width padded with finite values."""
        out = take(None, (padded(len(rows)),) * 2, dtype)
        panels = new_panels(None, self.source.points, self.members[rows], dtype)
        run_with_help(self.n_threads, write_square, self.source, panels, out)
        return out[: len(rows)]

    def product(self, columns: np.ndarray, weights: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """``K[:, columns] @ weights`` in float64, from entries of precision ``dtype``."""
        sums, weights = np.zeros(padded(len(self))), np.array(weights, DOUBLE)
        operands = self.source, self.members[columns], weights, self._panels(dtype), sums
        run_with_help(self.n_threads, add_product, *operands)
        return sums[: len(self)]

    def product_at(self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """``K[rows][:, columns] @ weights``, all in float64."""
        sums, weights = np.zeros(padded(len(rows))), np.array(weights, DOUBLE)
        operands = self.source, self.members[columns], weights, self.members[rows], sums
        run_with_help(self.n_threads, add_exact_product, *operands)
        return sums[: len(rows)]

    def far_out(self) -> np.ndarray:
        """The rows whose kernel values dwarf all others, and can keep a fit from converging."""
        usual = np.quantile(self.sensitivity, 0.75, method="higher")
        can_dwarf = self.source.kernel.kind != RBF and usual > 0
        return np.flatnonzero(can_dwarf & (self.sensitivity > _FAR_OUT * usual))

    @abstractmethod
    def diagonal(self) -> np.ndarray:
        """``k(x, x)`` of every row, in float64."""


class ComputedGram(Gram):
    """The matrix of a built-in kernel, computed whenever it is needed.

    Parameters
    ----------
    kernel : Kernel
    X : float64 ndarray or canonical CSR matrix of shape (n, d), or its Layout
    n_threads : int
    centred : bool, default=False
        Measure the points from their median. The RBF kernel, which that cannot change, always does.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.kernels import ComputedGram, Kernel
    >>> gram = ComputedGram(Kernel.named("linear"), np.array([[1.0, 2.0], [3.0, 4.0]]))
    >>> gram.rows(np.array([0]))
    array([[ 5., 11.]])
    """

    def __init__(self, kernel: Kernel, X: Any, n_threads: int = 1, centred: bool = False) -> None:
        self.kernel, self.layout = kernel, X if isinstance(X, Layout) else Layout(X)
        self.points = self.layout.points
        if not centred and kernel.kind != RBF:
            self.points = self.points._replace(centre=np.zeros(len(self.points.centre)))
        self.norms, non_zeros = self.points.norms()
        common, rare = non_zeros / len(self.norms), len(self.points.terms) / len(self.norms)
        longest = float(self.norms.max())
        with np.errstate(over="ignore", invalid="ignore"):
            bounds = sensitivity(kernel, self.norms, longest, common + rare)
        is_plain = not rare and not (kernel.kind == RBF and kernel.gamma * longest > FAR)
        # A tile works on every feature that one of its rows has.
        cost = 0.1 + 0.008 * min(2.5 * common, len(self.points.centre)) + 0.03 * rare
        source = Source(kernel, self.points, is_plain, cost + 0.2 * (not is_plain), 0)
        super().__init__(source, bounds, n_threads)

    def diagonal(self) -> np.ndarray:
        values = take(None, len(self), DOUBLE)
        values[:] = self.norms[self.members] * point_scale(self.kernel) ** 2
        apply_to_norms(self.kernel, values)
        return values


class _GivenGram(Gram):
    def __init__(self, source: Source, diagonal: np.ndarray, n_threads: int) -> None:
        self._diagonal, lengths = diagonal, np.sqrt(np.abs(diagonal))
        super().__init__(source, lengths * lengths.max(), n_threads)  # by Cauchy and Schwarz

    def diagonal(self) -> np.ndarray:
        return self._diagonal[self.members]


class PrecomputedGram(_GivenGram):
    """A kernel matrix that is given whole, as a symmetric float64 array of shape (n, n)."""

    def __init__(self, matrix: np.ndarray, n_threads: int = 1) -> None:
        check_symmetry(matrix)
        source = Source(Kernel(PRECOMPUTED), Points.of_dense(matrix, np.empty(0)), False, 1.0, 0)
        super().__init__(source, matrix.diagonal(), n_threads)
        if np.abs(matrix[0]).max() > self.sensitivity[0] * 1.001:  # indefinite: that bound fails
            self.precision = DOUBLE


class CallableGram(_GivenGram):
    """The matrix of ``function(A, B)``, asked for in blocks and from one thread."""

    def __init__(self, function: Callable[..., Any], X: Any) -> None:
        def block(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            parts = safe_indexing(X, rows.copy()), safe_indexing(X, columns.copy())
            return call_kernel(function, *parts)

        self._block, points = block, Points.of_dense(np.empty((count_rows(X), 0)), np.empty(0))
        source = Source(Kernel(CALLABLE), points, False, 10.0, id(block))
        super().__init__(source, callable_diagonal(function, X), 1)
        self.precision = DOUBLE
