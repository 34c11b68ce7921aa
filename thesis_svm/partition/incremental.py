"""Incremental training: after each batch, remember only the rows near the margin."""

from math import ceil
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import validate_data

from thesis_svm.estimators.fitting import fits_in_one_step
from thesis_svm.partition.base import SupportVectorFilter
from thesis_svm.partition.shard import Shard, fit_shard, rival_margins, support_of
from thesis_svm.sklearn_internals import HasMethods, Interval


class IncrementalSVC(SupportVectorFilter):
    """An SVM that learns batch by batch and remembers only the rows near its margin.

    Each step trains on the remembered rows plus the new batch. It then keeps the support vectors
    (Syed, Liu and Sung, 1999) and every row with ``y f(x) < 1 + band``. The result approximates
    the SVM of all rows: a forgotten row cannot return if later batches move the margin onto it.

    Parameters
    ----------
    estimator : SVC, default=None
        The SVM to train, this package's or scikit-learn's; None is ``SVC()``. ``gamma="scale"``
        is resolved once: from all rows in ``fit``, and in ``partial_fit`` from the rows at hand
        when a second class first appears.
    band : float, default=0.5
        How far beyond the margin rows are kept, in units of the decision function. 0 keeps only
        the support vectors; ``numpy.inf`` keeps everything.
    batch_size : int, default=None
        Rows per step in ``fit``; None is a tenth of the rows, and at least 5,000. Every step trains
        on all remembered rows again, so large batches are faster. ``partial_fit`` takes each
        call's rows as one batch.
    random_state : int, RandomState or None, default=0
        Seeds the order in which ``fit`` reads the rows.

    Attributes
    ----------
    estimator_ : SVC
        The latest SVM, or a constant classifier while only one class has been seen.
    kept_ : named tuple
        The remembered rows: ``X`` (m, d), ``y`` (m,) and ``weights`` (m,).
    n_samples_seen_ : int
        Rows read so far.
    classes_ : ndarray of shape (k,)
        The classes declared or seen so far.

    Examples
    --------
    >>> from thesis_svm import SVC, IncrementalSVC
    >>> from thesis_svm.datasets import make_chessboard
    >>> model = IncrementalSVC(SVC(C=1000, gamma=2))
    >>> for seed in range(5):
    ...     model = model.partial_fit(*make_chessboard(1000, random_state=seed))
    >>> model.n_samples_seen_, len(model.kept_.y) < 500
    (5000, True)
    """

    _parameter_constraints: ClassVar[dict] = {
        "estimator": [HasMethods(["fit", "decision_function"]), None],
        "band": [Interval(Real, 0, np.inf, closed="both")],
        "batch_size": [Interval(Integral, 1, None, closed="left"), None],
        "random_state": ["random_state"],
    }

    kept_: Shard
    n_samples_seen_: int
    _settings: dict[str, Any]

    def __init__(
        self,
        estimator: Any = None,
        *,
        band: float = 0.5,
        batch_size: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.band = band
        self.batch_size = batch_size
        self.random_state = random_state

    @fits_in_one_step
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Start afresh and learn ``X`` (n, d) and ``y`` (n,) in shuffled batches."""
        self._validate_params()
        given = self._read(X, y, sample_weight)
        data, _ = self._weigh_all(given)
        settings = self._shared_settings(given)
        template = self._template(settings)
        order = check_random_state(self.random_state).permutation(len(data.y))
        kept = data.take(order[:0])
        batch_size = self.batch_size or max(5000, ceil(len(order) / 10))
        for batch in gen_batches(len(order), batch_size):
            model, kept = self._step(template, kept.join(data.take(order[batch])))
        self._record_input(X, np.unique(data.y))
        self.estimator_, self.kept_, self._settings = model, kept, settings
        self.n_samples_seen_ = len(given.y)
        return self

    @fits_in_one_step
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn one more batch, ``X`` (n, d) and ``y`` (n,).

        A batch may hold one class, or a class not seen before. ``classes`` is optional: it
        declares classes early, so that ``decision_function`` has their columns from the start.
        """
        self._validate_params()
        class_weight = self._class_weight()
        if class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs the class counts of all the data, which "
                "partial_fit never sees. Pass the weights as a dict, or use fit."
            )
        is_first = not hasattr(self, "kept_")
        if not is_first:
            validate_data(self, X, skip_check_array=True, reset=False)
        given = self._read(X, y, sample_weight)
        known = _declared_classes(given.y, classes)
        if isinstance(class_weight, dict):  # a name that this batch lacks is no misspelling
            class_weight = dict.fromkeys(known.tolist(), 1.0) | class_weight
        data, _ = self._weigh(given, class_weight)
        if not is_first:
            known = unique_labels(self.classes_, known)
            data = self.kept_.join(data)
        is_settled = not is_first and not self.kept_.has_one_class()
        settings = self._settings if is_settled else self._shared_settings(data)
        model, kept = self._step(self._template(settings), data)
        if is_first:
            self._record_input(X, known)
            self.n_samples_seen_ = 0
        self.estimator_, self.kept_, self._settings, self.classes_ = model, kept, settings, known
        self.n_samples_seen_ += len(given.y)
        return self

    def _step(self, template: Any, data: Shard) -> tuple[Any, Shard]:
        """Train on ``data``; return the model and the rows worth remembering."""
        model = fit_shard(template, data)
        rows = support_of(model, data)
        if self.band > 0 and not data.has_one_class():
            is_near = rival_margins(model, data).min(axis=1) < 1 + self.band
            rows = np.union1d(rows, np.flatnonzero(is_near))
        return model, data.take(rows)


def _declared_classes(y: np.ndarray, classes: ArrayLike | None) -> np.ndarray:
    if classes is None:
        return np.unique(y)
    if len(strangers := np.setdiff1d(y, classes)):
        raise ValueError(f"y has labels that are not in classes: {strangers.tolist()}.")
    return np.unique(classes)
