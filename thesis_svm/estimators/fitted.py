"""A fitted kernel machine: its expansion is prepared once, and evaluated in batches of rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.utils.validation import check_is_fitted

from thesis_svm.estimators.fitting import on_one_model
from thesis_svm.estimators.validation import check_rows
from thesis_svm.kernels import ComputedGram, Kernel
from thesis_svm.kernels.expansion import Expansion, GivenExpansion, KernelExpansion, LinearExpansion
from thesis_svm.kernels.given import call_kernel, count_rows
from thesis_svm.kernels.weighted_sums import Weights
from thesis_svm.runtime.threads import SMALLEST_PIECE_NS, for_ranges, thread_count
from thesis_svm.solvers.pairs import winners

MEGABYTE = 2**20
_BATCH_BYTES = 16 * MEGABYTE
_PREPARED_FROM = {
    "dual_coef_",
    "gamma_",
    "n_support_",
    "support_",
    "support_inputs_",
    "support_vectors_",
}


class FittedMachine(BaseEstimator):
    """Predicts with the kernel that it was fitted with, whatever parameters are set afterwards."""

    kernel: Any
    cache_size: float
    n_jobs: int | None
    gamma_: float
    support_: np.ndarray
    support_inputs_: Any
    support_vectors_: Any
    dual_coef_: Any
    intercept_: np.ndarray
    kernel_: tuple[Any, float, int]  # with its coef0 and degree

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        if name in _PREPARED_FROM:
            self._prepared: list[Any] = []

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        state.pop("_prepared", None)  # packed for this processor, and quick to pack again
        state.pop("_last_fit", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "support_" in state:
            self._prepared = []
            as_saved_by_0_1 = self.kernel, state["coef0"], state["degree"]
            self.kernel_ = state.get("kernel_", as_saved_by_0_1)

    def _kernel(self) -> Kernel:
        name, coef0, degree = self.kernel_
        return Kernel.named(name, self.gamma_, coef0, degree)

    def _dense_dual_coef(self) -> np.ndarray:
        return self.dual_coef_.toarray() if sparse.issparse(self.dual_coef_) else self.dual_coef_

    def _weights(self) -> Weights:
        """How the dual coefficients add up to decision values."""
        ends = np.array([0, len(self.support_)])
        return Weights(self._dense_dual_coef(), ends, np.zeros((1, 1), np.int64))

    @property
    @on_one_model
    def coef_(self) -> Any:
        """Feature weights of shape (n_outputs, n_features), for the linear kernel only."""
        if getattr(self, "kernel_", [self.kernel])[0] != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        support = self.support_vectors_
        normals = self._expansion().normals() if len(self.support_) else self.dual_coef_ @ support
        if sparse.issparse(support):
            return type(support)(normals)
        normals.flags.writeable = False  # a write would change nothing in the model
        return normals

    def _expansion(self) -> Any:
        prepared = self._prepared
        if not prepared:
            prepared.append(self._prepare())
        return prepared[0]

    def _prepare(self) -> Expansion:
        kernel, weights, support = self.kernel_[0], self._weights(), self.support_
        if not len(support):
            return GivenExpansion(lambda X: np.empty((count_rows(X), 0)), weights.matrix())
        if kernel == "precomputed" and len(weights.outputs) == 1:  # sooner read whole than picked
            scattered = np.zeros((self.n_features_in_, 1))
            scattered[support] = weights.matrix()
            return GivenExpansion(np.asarray, scattered)
        if kernel == "precomputed":
            return GivenExpansion(partial(np.take, indices=support, axis=1), weights.matrix())
        if callable(kernel):
            function = partial(call_kernel, kernel, B=self.support_inputs_)
            return GivenExpansion(function, weights.matrix())
        if kernel == "linear":
            total = weights.values.sum() if is_outlier_detector(self) else 0.0
            return LinearExpansion(self.support_vectors_, weights, total)
        return KernelExpansion(ComputedGram(self._kernel(), self.support_vectors_), weights)

    def _checked(self, X: Any) -> Any:
        if not hasattr(self, "support_"):
            check_is_fitted(self)
        return check_rows(self, X, False, self.kernel_[0])

    def _in_batches(self, X: Any, function: Callable[[Any], np.ndarray]) -> np.ndarray:
        """Apply ``function`` to checked rows, in bounded memory and on several threads."""
        expansion, n_rows = self._expansion(), count_rows(X)
        size = max(4, int(min(_BATCH_BYTES, self.cache_size * MEGABYTE) // expansion.row_bytes))
        if n_rows <= 4 or (n_rows <= size and n_rows * expansion.row_cost < SMALLEST_PIECE_NS):
            return function(X)
        results = {}

        def evaluate_range(first: int, last: int) -> None:
            for start in range(first, last, size):
                stop = min(start + size, last)
                results[start] = function(X if stop - start == n_rows else X[start:stop])

        for_ranges(evaluate_range, n_rows, n_rows * expansion.row_cost, thread_count(self.n_jobs))
        return np.concatenate([results[start] for start in sorted(results)])

    def _values(self, X: Any, error: float = 0.0) -> np.ndarray:
        expansion = self._expansion()
        values = expansion.sums_within(X, error) if error else expansion.sums(X)
        values += self.intercept_
        if not np.isfinite(values).all():
            raise ValueError("The kernel overflows on these rows. Scale the features.")
        return values

    def _evaluate(self, X: Any, summarise: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Apply ``summarise`` to the decision values of checked rows."""
        return self._in_batches(X, lambda rows: summarise(self._values(rows)))

    def _decide(self, X: Any, n_classes: int) -> np.ndarray:
        """Each row's winning class: from float32 if that is sure of it, and else from float64."""
        sign = -1.0 if n_classes == 2 else 1.0  # a lone machine favours the second class

        def vote(values: np.ndarray, doubt: tuple | None = None) -> np.ndarray:
            return winners(values if sign > 0 else -values, n_classes, doubt)

        def decide(rows: Any) -> np.ndarray:
            rough = self._expansion().rough_sums(rows)
            if rough is None:
                return vote(self._values(rows))
            values, doubt = rough
            values += self.intercept_
            found = vote(values, doubt)
            if len(unsure := np.flatnonzero(found < 0)):
                found[unsure] = vote(self._values(rows[unsure]))
            return found

        return self._in_batches(X, decide)
