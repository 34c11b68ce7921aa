"""Input checks. scikit-learn's own take longer than a small fit, so clean input skips them."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, column_or_1d, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from thesis_svm.kernels.given import count_rows

_PLAIN = {bool, int, float, str, type(None), np.float64}
_MOST_ACCEPTED = 1000
_accepted: set[tuple] = set()


def _is_clean(array: Any, ndim: int) -> bool:
    """Whether ``array`` is a plain, non-empty and finite array of real numbers."""
    if type(array) is not np.ndarray or array.ndim != ndim or not array.size:
        return False
    if array.dtype.kind != "f":
        return array.dtype.kind in "biu"
    # One quick pass; an overflow is only slower. BLAS would leave threads spinning on our cores.
    return math.isfinite(np.einsum("i->", array.ravel("K")))


def check_parameters(estimator: Any) -> None:
    """scikit-learn's check of the parameters, unless the same plain values have passed before."""
    values = [getattr(estimator, name) for name in estimator._parameter_constraints]
    kinds = tuple(map(type, values))
    key = (type(estimator), kinds, *values) if _PLAIN.issuperset(kinds) else None
    if key not in _accepted:
        estimator._validate_params()
        if key is not None and len(_accepted) < _MOST_ACCEPTED:
            _accepted.add(key)


def check_rows(estimator: Any, X: Any, reset: bool, kernel: Any = None) -> Any:
    """``X`` as a float64 array or a canonical CSR matrix, leaving the caller's data as it is.

    A callable kernel gets its rows as they were given: they may be strings, say.
    """
    if callable(kernel):
        (X,) = indexable(X)
        if not count_rows(X):
            raise ValueError("X has no rows.")
        if len(getattr(X, "shape", ())) == 2:
            validate_data(estimator, X, reset=reset, skip_check_array=True)
        return X
    is_sparse = sparse.issparse(X)
    if is_sparse and kernel == "precomputed":
        raise TypeError("Sparse precomputed kernels are not supported.")
    is_clean = (
        X.format == "csr" and X.ndim == 2 and _is_clean(X.data, 1) if is_sparse else _is_clean(X, 2)
    )
    if is_clean and reset:
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    elif (
        not is_clean
        or X.shape[1] != estimator.n_features_in_
        or hasattr(estimator, "feature_names_in_")
    ):
        X = validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=np.float64)
    if not sparse.issparse(X):
        is_own_matrix = reset and kernel == "precomputed" and len(X) == X.shape[1]
        if is_own_matrix and X.flags.f_contiguous:
            X = X.T  # the same matrix, and no copy
        return np.ascontiguousarray(X, dtype=np.float64)
    if X.dtype != np.float64 or not X.has_canonical_format:
        X = X.astype(np.float64, copy=True)
        X.sum_duplicates()
    return X


def _check_column(estimator: Any, y: Any, n_rows: int) -> np.ndarray:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if not _is_clean(y, 1):
        y = column_or_1d(y, warn=True)
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=estimator)
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}.")
    return y


def check_targets(estimator: Any, y: Any, n_rows: int) -> np.ndarray:
    """Regression targets in float64."""
    y = _check_column(estimator, y, n_rows)
    if y.dtype.kind not in "biuf":
        y = check_array(y.astype(np.float64), ensure_2d=False, input_name="y")
    return y.astype(np.float64)


def check_labels(estimator: Any, y: Any, n_rows: int) -> np.ndarray:
    """Class labels, as an array."""
    y = _check_column(estimator, y, n_rows)
    if y.dtype.kind not in "biuU" and not (y.dtype.kind == "f" and (y == np.rint(y)).all()):
        check_classification_targets(y)
    return y


def number_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them."""
    classes, _ = np.unique(y, return_counts=True)  # which sorts; hashing is far slower
    return classes, classes.searchsorted(y)


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """One finite, non-negative weight a row."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(np.asarray(sample_weight), dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not np.isfinite(weights).all():
        raise ValueError("sample_weight contains NaN or infinity.")
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight: weights must be zero or more.")
    if not weights.any():
        raise ValueError("sample_weight is all zero: at least one weight must be positive.")
    return weights


def class_weights(given: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """What the parameter ``class_weight`` comes to, for classes with these summed row weights."""
    if given is None:
        return np.ones(len(classes))
    if isinstance(given, str) and given == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(given, dict):
        raise ValueError(f"class_weight must be a dict, 'balanced' or None; got {given!r}.")
    labels = classes.tolist()
    if isinstance(labels[0], str):
        given = {str(label): weight for label, weight in given.items()}
    # A weight for an absent class is fine in a fold, unless it may be meant for another.
    if set(given) - set(labels) and set(labels) - set(given):
        missing = [label for label in labels if label not in given]
        raise ValueError(f"The classes, {missing}, are not in class_weight.")
    weights = np.array([given.get(label, 1.0) for label in labels], dtype=np.float64)
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError(f"class_weight must be finite and not negative: {given}.")
    return weights
