"""MTS-SVM (Kinto, 2011): one machine per range of one feature, never merged."""

from collections.abc import Callable
from math import ceil
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.metaestimators import available_if

from thesis_svm.estimators.fitting import fits_in_one_step, on_one_model
from thesis_svm.kernels.extremes import ordinary_deviations
from thesis_svm.partition.base import PartitionedClassifier, map_shards
from thesis_svm.partition.directions import (
    discriminant_direction,
    feature_entropies,
    principal_direction,
)
from thesis_svm.partition.ranges import count_traces, even_ranges, given_ranges, rows_in_ranges
from thesis_svm.partition.shard import (
    Matrix,
    Shard,
    class_scores,
    fit_shard,
    take_rows,
    with_decision_shape,
)
from thesis_svm.sklearn_internals import HasMethods, Interval

_DIRECTIONS = {"pca": principal_direction, "lda": discriminant_direction}


class MTSSVC(PartitionedClassifier):
    """Kinto's maximal trace subset SVM: one classifier for each range of one feature.

    The rows are sorted by one feature and cut into contiguous, overlapping subsets. Each subset
    trains its own machine, and a new row goes to the one machine whose range holds it. Training
    time grows linearly with the rows, and a prediction meets only one subset's support vectors.

    Parameters
    ----------
    estimator : classifier, default=None
        The classifier to train on each subset; None is ``SVC()``. ``gamma="scale"`` and
        ``class_weight="balanced"`` are resolved once, from all rows.
    n_subsets : int, default=None
        How many subsets of about equal weight to make. Equal values stay together, so a feature
        with many ties may give fewer. None sizes the subsets by ``trace_multiple``.
    ranges : list of (low, high), default=None
        The subsets' ranges, ascending and with both ends included, in place of ``n_subsets`` and
        ``overlap``. A training row in no range joins the nearest.
    split_on : {"entropy", "pca", "lda"}, int or str, default="entropy"
        What to sort by: the feature of highest entropy, the first principal component, the first
        linear discriminant, or a column given by its index or its name. A few extreme cells,
        such as fill values, have no say in the first three.
    trace_multiple : float, default=10000
        The greatest length of a subset in mean traces. A trace is the mean gap between sorted
        neighbours, so this is about its number of rows.
    overlap : float, default=0.1
        The share of a subset that it has in common with each neighbour.
    n_jobs : int, default=None
        Subsets trained at once, through joblib; None is all cores, or all workers of the backend
        chosen with ``joblib.parallel_config``.

    Attributes
    ----------
    estimators_ : list of classifiers
        One per subset. A subset with one class has a constant classifier.
    split_feature_ : int or None
        The column that was sorted by; None for "pca" and "lda".
    direction_ : ndarray of shape (d,)
        Rows are sorted and routed by ``X @ direction_``.
    ranges_ : ndarray of shape (n_subsets_, 2)
        The range that each machine was trained on.
    cuts_ : ndarray of shape (n_subsets_ - 1,)
        Where routing passes from one machine to the next, in the middle of their overlap. A value
        on a cut goes to the lower machine; the first and last machines have no outer limit.
    subset_sizes_ : ndarray of shape (n_subsets_,)
        The training rows of each subset.
    n_subsets_ : int
        The number of subsets made.
    classes_ : ndarray of shape (k,)
        The class labels.

    Examples
    --------
    >>> from thesis_svm import MTSSVC, SVC
    >>> from thesis_svm.datasets import make_chessboard
    >>> X, y = make_chessboard(4000, random_state=0)
    >>> model = MTSSVC(SVC(C=1000, gamma=2), n_subsets=4).fit(X, y)
    >>> model.subset_sizes_
    array([1050, 1100, 1100, 1050])
    >>> model.predict([[0.5, 0.5], [3.5, 0.5]])
    array([0, 1])
    """

    _parameter_constraints: ClassVar[dict] = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "n_subsets": [Interval(Integral, 1, None, closed="left"), None],
        "ranges": ["array-like", None],
        "split_on": [str, Integral],
        "trace_multiple": [Interval(Real, 1, None, closed="left")],
        "overlap": [Interval(Real, 0, 1, closed="both")],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_subsets: int | None = None,
        ranges: ArrayLike | None = None,
        split_on: str | int = "entropy",
        trace_multiple: float = 10_000,
        overlap: float = 0.1,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_subsets = n_subsets
        self.ranges = ranges
        self.split_on = split_on
        self.trace_multiple = trace_multiple
        self.overlap = overlap
        self.n_jobs = n_jobs

    @fits_in_one_step
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on ``X`` (n, d) and ``y`` (n,)."""
        self._validate_params()
        if self.n_subsets is not None and self.ranges is not None:
            raise ValueError("Give n_subsets or ranges, not both.")
        given = self._read(X, y, sample_weight)
        data, given_rows = self._weigh_all(given)
        template = with_decision_shape(self._template(self._shared_settings(given)), "ovr")

        # Class weights price the errors; they do not change where the rows lie.
        layout = data._replace(weights=given.weights[given_rows])
        feature, direction = self._choose_direction(layout, list(getattr(X, "columns", [])))
        values = _project(data.X, feature, direction)
        ranges, cuts = self._choose_ranges(values, layout.weights)
        subsets = rows_in_ranges(values, ranges, cuts)
        models = map_shards(fit_shard, template, data, subsets, self.n_jobs)

        self._record_input(X, np.unique(data.y))
        self.estimators_ = models
        self.split_feature_, self.direction_ = feature, direction
        self.ranges_, self.cuts_ = ranges, cuts
        self.subset_sizes_ = np.array([len(rows) for rows in subsets])
        self.n_subsets_ = len(subsets)
        return self

    @on_one_model
    def route(self, X: ArrayLike) -> np.ndarray:
        """Return the subset that answers for each row of ``X`` (n, d), with shape (n,)."""
        return self._route(self._check_rows(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of each row of ``X`` (n, d), as an array of shape (n,)."""
        return self._ask_subsets(X, lambda model, rows: model.predict(rows))

    @available_if(lambda self: hasattr(self._base_estimator(), "decision_function"))
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return each row's decision values from its own machine.

        The shape is (n,) for two classes, else (n, k). A class that a subset lacks scores below
        all that it has, and a subset with one of two classes gives +1 or -1.
        """
        return self._ask_subsets(X, lambda model, rows: class_scores(model, rows, self.classes_))

    def _choose_direction(self, data: Shard, columns: list) -> tuple[int | None, np.ndarray]:
        n_features = data.X.shape[1]
        if self.split_on in ("entropy", *_DIRECTIONS):
            data = data._replace(X=ordinary_deviations(data.X))
        if self.split_on in _DIRECTIONS:
            return None, _DIRECTIONS[str(self.split_on)](data)
        if self.split_on == "entropy":
            # Rounding lets equal entropies tie whatever the order of summation; the first wins.
            feature = int(feature_entropies(data.X, data.weights).round(10).argmax())
        elif isinstance(self.split_on, str) and self.split_on in columns:
            feature = columns.index(self.split_on)
        elif not isinstance(self.split_on, str) and 0 <= self.split_on < n_features:
            feature = int(self.split_on)
        else:
            raise ValueError(
                f"split_on={self.split_on!r} is not 'entropy', 'pca', 'lda', the name of a column "
                f"of X, or an index from 0 to {n_features - 1}."
            )
        return feature, np.eye(1, n_features, feature)[0]

    def _choose_ranges(
        self, values: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.ranges is not None:
            return given_ranges(self.ranges)
        n_subsets = self.n_subsets or ceil(count_traces(values) / self.trace_multiple)
        return even_ranges(values, weights, n_subsets, self.overlap)

    def _route(self, X: Matrix) -> np.ndarray:
        return np.searchsorted(self.cuts_, _project(X, self.split_feature_, self.direction_))

    @on_one_model
    def _ask_subsets(self, X: ArrayLike, ask: Callable[[Any, Matrix], np.ndarray]) -> np.ndarray:
        """Put each row to its own machine, and return the answers in the rows' order."""
        rows = self._check_rows(X)
        subset = self._route(rows)
        # numpy sorts short integers in linear time.
        order = np.argsort(subset.astype(np.min_scalar_type(self.n_subsets_)), kind="stable")
        counts = np.bincount(subset)
        asked = np.flatnonzero(counts)
        groups = zip(asked, np.split(order, counts[asked].cumsum()[:-1]), strict=True)
        answers = np.concatenate(
            [ask(self.estimators_[k], take_rows(rows, group)) for k, group in groups]
        )
        in_order = np.empty_like(answers)
        in_order[order] = answers
        return in_order


def _project(X: Matrix, feature: int | None, direction: np.ndarray) -> np.ndarray:
    if sparse.issparse(X):
        return X @ direction
    if feature is not None:
        return X[:, feature].astype(np.float64)
    # Unlike BLAS, einsum rounds a row alike wherever it stands, so equal rows stay tied.
    return np.einsum("ij,j->i", np.ascontiguousarray(X), direction)
