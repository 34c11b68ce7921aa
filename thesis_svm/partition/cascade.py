"""The cascade SVM of Graf, Cosatto, Bottou, Durdanovic and Vapnik (2004)."""

import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from thesis_svm.estimators.fitting import fits_in_one_step
from thesis_svm.partition.base import SupportVectorFilter, map_shards
from thesis_svm.partition.shard import Shard, fit_shard, rival_margins, support_of
from thesis_svm.sklearn_internals import HasMethods, Interval

# Rows this close to the margin go back with the violators, as the next pass may move it onto them.
_FEEDBACK_BAND = 0.2


class CascadeSVC(SupportVectorFilter):
    """The single SVM, found by filtering support vectors up a tree of smaller SVMs.

    Random shards are trained side by side, and their support vectors are merged in pairs, layer
    by layer, up to one top machine. That machine is fed back to the shards, and the rows that
    violate its KKT conditions join it. When none is left, it is the SVM of all rows.

    Parameters
    ----------
    estimator : SVC, default=None
        The SVM to train, this package's or scikit-learn's; None is ``SVC()``. ``gamma="scale"``
        and ``class_weight="balanced"`` are resolved once, from all rows.
    n_shards : int, default=8
        Machines in the first layer.
    max_passes : int, default=None
        Stop after training the top machine this often, with a warning if violators remain.
        None goes on to the optimum.
    n_jobs : int, default=None
        Shards trained at once, through joblib; None is all cores, or all workers of the backend
        chosen with ``joblib.parallel_config``.
    random_state : int, RandomState or None, default=0
        Seeds the shards. The model depends on it only within the estimator's ``tol``.

    Attributes
    ----------
    estimator_ : SVC
        The top machine, with its ``support_vectors_``, ``dual_coef_`` and ``intercept_``.
    support_ : ndarray of shape (n_SV,)
        The training row of each of ``estimator_.support_vectors_``.
    layer_sizes_ : list of lists of int
        The rows given to each machine: one list per layer, then one per further pass.
    n_violators_ : list of int
        Rows outside the top machine that violated the KKT conditions, after each pass.
    n_passes_ : int
        How often the top machine was trained.
    classes_ : ndarray of shape (k,)
        The class labels.

    Examples
    --------
    >>> from thesis_svm import SVC, CascadeSVC
    >>> from thesis_svm.datasets import make_chessboard
    >>> X, y = make_chessboard(4000, random_state=0)
    >>> cascade = CascadeSVC(SVC(C=100, gamma=2)).fit(X, y)
    >>> single = SVC(C=100, gamma=2).fit(X, y)
    >>> bool(abs(cascade.decision_function(X) - single.decision_function(X)).max() < 0.05)
    True
    """

    _parameter_constraints: ClassVar[dict] = {
        "estimator": [HasMethods(["fit", "decision_function"]), None],
        "n_shards": [Interval(Integral, 1, None, closed="left")],
        "max_passes": [Interval(Integral, 1, None, closed="left"), None],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_shards: int = 8,
        max_passes: int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.n_shards = n_shards
        self.max_passes = max_passes
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fits_in_one_step
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on ``X`` (n, d) and ``y`` (n,)."""
        self._validate_params()
        given = self._read(X, y, sample_weight)
        data, given_rows = self._weigh_all(given)
        template = self._template(self._shared_settings(given))
        shards = self._deal(data.y)
        top, layer_sizes = self._climb(template, data, shards)

        n_violators = []
        while True:
            model, support = _train(template, data.take(top))
            layer_sizes.append([len(top)])
            margins = self._margins(model, data, shards)
            violators, feedback = _check_optimality(margins, data.y, top, template.tol)
            n_violators.append(len(violators))
            if len(feedback) == 0 or len(n_violators) == self.max_passes:
                break
            # The top machine's rows only ever grow, so the loop must end.
            top = np.union1d(top, feedback)

        if len(violators):
            message = f"{len(violators)} rows still violate the KKT conditions; raise max_passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._record_input(X, np.unique(data.y))
        self.estimator_ = model
        self.support_ = given_rows[top[support]]
        self.layer_sizes_ = layer_sizes
        self.n_violators_ = n_violators
        self.n_passes_ = len(n_violators)
        return self

    def _deal(self, y: np.ndarray) -> list[np.ndarray]:
        """Deal the shuffled rows out class by class, so that each shard has its share of each."""
        shuffled = check_random_state(self.random_state).permutation(len(y))
        deck = shuffled[np.argsort(y[shuffled], kind="stable")]
        return [np.sort(deck[start :: self.n_shards]) for start in range(len(y))[: self.n_shards]]

    def _climb(
        self, template: Any, data: Shard, layer: list[np.ndarray]
    ) -> tuple[np.ndarray, list[list[int]]]:
        """Return the rows that reach the top machine, and the sizes of the machines below it."""
        sizes = []
        while len(layer) > 1:
            sizes.append([len(rows) for rows in layer])
            supports = map_shards(_filter, template, data, layer, self.n_jobs)
            survivors = [rows[support] for rows, support in zip(layer, supports, strict=True)]
            pairs = (survivors[start : start + 2] for start in range(0, len(layer), 2))
            layer = [np.sort(np.concatenate(pair)) for pair in pairs]
        return layer[0], sizes

    def _margins(self, model: Any, data: Shard, shards: list[np.ndarray]) -> np.ndarray:
        """Feed the top machine back: each shard works out the margins of its own rows."""
        by_shard = map_shards(rival_margins, model, data, shards, self.n_jobs)
        margins = np.empty((len(data.y), len(model.classes_)))
        margins[np.concatenate(shards)] = np.vstack(by_shard)
        return margins


def _train(template: Any, shard: Shard) -> tuple[Any, np.ndarray]:
    model = fit_shard(template, shard)
    return model, support_of(model, shard)


def _filter(template: Any, shard: Shard) -> np.ndarray:
    """Return only the support vectors' indices, which is all that a remote worker need send."""
    return _train(template, shard)[1]


def _check_optimality(
    margins: np.ndarray, y: np.ndarray, top: np.ndarray, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows outside ``top`` that violate KKT, and all that should join it."""
    is_outside = np.ones(len(y), dtype=bool)
    is_outside[top] = False
    smallest = margins.min(axis=1)
    violators = np.flatnonzero(is_outside & (smallest < 1 - tol / 2))
    if len(violators):
        return violators, np.flatnonzero(is_outside & (smallest < 1 + _FEEDBACK_BAND))
    return violators, _intercept_limits(margins, y, is_outside, tol)


def _intercept_limits(
    margins: np.ndarray, y: np.ndarray, is_outside: np.ndarray, tol: float
) -> np.ndarray:
    """Return the outside rows that would limit the intercept more than any inside row does.

    With no support vector on the margin, a whole interval of intercepts is optimal and solvers
    take its middle. The row nearest the margin ends that interval, so the top machine needs it.
    """
    beyond = np.where(margins < 1 - tol, np.inf, np.maximum(margins, 1 + tol))
    inside_first = np.argsort(is_outside, kind="stable")
    by_class = (inside_first[y[inside_first] == label] for label in np.unique(y))
    nearest = np.concatenate([rows[beyond[rows].argmin(axis=0)] for rows in by_class])
    return nearest[is_outside[nearest]]
