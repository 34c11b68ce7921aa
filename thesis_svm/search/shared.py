"""Cross-validation of this package's machines, with what all their settings share done once.

Each fold's rows are selected, and passed through a pipeline's earlier steps, only once, and the
folds run on threads. A kernel machine starts from the fold's solution at a neighbouring C and
gamma. Kernel values are not kept: they are computed about as fast as they could be fetched.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from copy import copy
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, clone
from sklearn.pipeline import Pipeline

from thesis_svm.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR
from thesis_svm.runtime.threads import for_each, thread_count
from thesis_svm.search.space import identity
from thesis_svm.sklearn_internals import safe_indexing

_MACHINES = SVC, NuSVC, SVR, NuSVR, LinearSVC, LinearSVR
_MOST_BYTES = 500e6  # of folds and solutions that are kept; other folds are prepared anew
_FARTHEST_START = 3  # octaves


class _Fit(NamedTuple):
    record: dict[str, Any]  # as scikit-learn keeps it
    start: dict[str, Any]  # the attributes that a warm start reads
    least_C: float  # above which no multiplier would be at its bound


def on_threads(function: Callable[[int], Any], numbers: range, n_threads: int) -> list[Any]:
    """The function's value for each number."""
    values: dict[int, Any] = {}
    for_each(lambda k: values.update({k: function(numbers[k])}), len(numbers), n_threads)
    return [values[k] for k in range(len(numbers))]


class SharedFolds:
    """Scores the settings of a machine, or of the machine at the end of a pipeline.

    `scorer` is one of scikit-learn's named scorers, or None for the machine's own `score`.
    """

    def __init__(self, estimator: Any, X: Any, y: Any, splits: list, scorer: Any) -> None:
        self.X, self.y, self.splits, self.scorer = X, y, splits, scorer
        self.steps, self.prefix, self.machine = None, "", estimator
        if type(estimator) is Pipeline:
            name, self.machine = estimator.steps[-1]
            self.steps, self.prefix = estimator[:-1] if len(estimator) > 1 else None, name + "__"
        self.machine = clone(self.machine) if type(self.machine) in _MACHINES else None
        self._kept: list[tuple] = []
        self._solved: dict[Any, dict] = {}  # by the other parameters, and then by C and gamma
        self._room = _MOST_BYTES

    def evaluate(self, setting: dict[str, Any], workers: int) -> list[dict[str, Any]] | None:
        """Each fold's record; None if other steps vary or something fails, for the general way."""
        own = {name.removeprefix(self.prefix): value for name, value in setting.items()}
        if self.machine is None or not all(name.startswith(self.prefix) for name in setting):
            return None
        machine = copy(self.machine).set_params(**own)
        kernel = getattr(machine, "kernel", "linear")
        if kernel == "precomputed" or callable(kernel):
            return None
        others = identity({name: own[name] for name in own.keys() - {"C", "gamma"}})
        solved = self._solved.setdefault(others, {}) if _takes_starts(machine) else {}

        def score_fold(number: int) -> _Fit:
            earlier = {place: fits[number] for place, fits in solved.items()}
            for (C, gamma), fit in earlier.items():
                # A solution that touches neither bound is the solution for both.
                if gamma == machine.gamma and 1.001 * fit.least_C < min(C, machine.C):
                    return fit._replace(record=fit.record | {"fit_time": 0.0, "score_time": 0.0})
            own, turn = _started(copy(machine), earlier), number // at_once
            own.n_jobs = n_threads // min(at_once, len(self.splits) - turn * at_once)
            return self._fit_and_score(own, number)

        try:
            n_threads = max(thread_count(machine.n_jobs), workers)
            while len(self._kept) < len(self.splits) and self._room > 0:
                self._kept.append(self._prepare(len(self._kept)))
                self._room -= sum(map(_bytes, self._kept[-1]))
            are_prepared = len(self._kept) == len(self.splits)  # a user's steps may fear threads
            at_once = min(n_threads, len(self.splits)) if are_prepared else 1
            fits = on_threads(score_fold, range(len(self.splits)), at_once)
        except CancelledError:
            raise
        except Exception:
            return None
        if _takes_starts(machine) and self._room > 0:
            solved[machine.C, machine.gamma] = fits
            self._room -= sum(_bytes(fit.start["dual_coef_"]) for fit in fits)
        return [dict(fit.record) for fit in fits]

    def _prepare(self, number: int) -> tuple:
        X_train, X_test = (safe_indexing(self.X, rows) for rows in self.splits[number])
        y_train, y_test = (safe_indexing(self.y, rows) for rows in self.splits[number])
        if self.steps is not None:
            steps = clone(self.steps)
            X_train, X_test = steps.fit_transform(X_train, y_train), steps.transform(X_test)
        return X_train, X_test, np.asarray(y_train), np.asarray(y_test)

    def _fit_and_score(self, machine: Any, number: int) -> _Fit:
        fold = self._kept[number] if number < len(self._kept) else self._prepare(number)
        X_train, X_test, y_train, y_test = fold
        started = time.perf_counter()
        machine.fit(X_train, y_train)
        fitted = time.perf_counter()
        if self.scorer is not None:
            score = self.scorer(machine, X_test, y_test)
        elif y_test.ndim == 1 and isinstance(machine, ClassifierMixin):
            score = np.mean(machine.predict(X_test) == y_test)  # `score` takes longer than a fit
        elif y_test.ndim == 1 and np.ptp(y_test := y_test.astype(float)):
            score = 1 - np.mean((machine.predict(X_test) - y_test) ** 2) / y_test.var()
        else:
            score = machine.score(X_test, y_test)
        times = {"fit_time": fitted - started, "score_time": time.perf_counter() - fitted}
        record = {"fit_error": None, "test_scores": float(score), **times}
        if not _takes_starts(machine):
            return _Fit(record, {}, np.inf)
        start = {name: getattr(machine, name) for name in ("support_", "dual_coef_", "shape_fit_")}
        largest = abs(machine.dual_coef_).max() if len(machine.support_) else 0.0
        return _Fit(record, start, largest / min(getattr(machine, "class_weight_", [1])))


def _takes_starts(machine: Any) -> bool:
    """Whether a start saves work, and cannot change where the fit ends."""
    if type(machine) not in (SVC, SVR) or machine.kernel != "rbf" or machine.max_iter != -1:
        return False
    return all(isinstance(v, Real) and 0 < float(v) < np.inf for v in (machine.C, machine.gamma))


def _started(machine: Any, earlier: dict[tuple, _Fit]) -> Any:
    """The machine, set to start from the nearest solution. Those along C * gamma are most alike."""

    def distance(setting: tuple) -> float:
        C, gamma = math.log2(machine.C / setting[0]), math.log2(machine.gamma / setting[1])
        return abs(gamma) + abs(C + gamma) / 2

    if earlier and distance(nearest := min(earlier, key=distance)) <= _FARTHEST_START:
        vars(machine).update(earlier[nearest].start, warm_start=True)
        if earlier[nearest].least_C >= nearest[0]:
            machine.dual_coef_ = machine.dual_coef_ * (machine.C / nearest[0])
    return machine


def _bytes(part: Any) -> int:
    return 12 * part.nnz if sparse.issparse(part) else 8 * np.size(part)
