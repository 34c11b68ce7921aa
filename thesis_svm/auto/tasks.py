"""What differs between classes and quantities: the machine, its outputs and their losses."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score

from thesis_svm.auto.calibration import Calibration, calibrate, margins
from thesis_svm.auto.far_values import fill_values, is_far
from thesis_svm.auto.splits import sample
from thesis_svm.estimators import SVC, SVR, LinearSVC, LinearSVR
from thesis_svm.estimators.validation import class_weights
from thesis_svm.search.racing import perfect_score

_FEWEST_FORESEEN, _FORESEEN_AREA = 9, 0.85  # rows, and the area under their ROC curve


class Classes:
    """A classification. Its targets are the numbers of the classes, and its outputs margins."""

    def __init__(self, y: np.ndarray, class_weight: Any) -> None:
        self.classes, self.targets = np.unique(y, return_inverse=True)
        if len(self.classes) < 2:
            raise ValueError(f"y has only one class, {self.classes.tolist()[0]!r}; two are needed.")
        counts = np.bincount(self.targets)
        self.strata, self.shares = self.targets, counts / len(y)
        self.weights = class_weights(class_weight, self.classes, counts)
        self.is_scored = np.ones(len(y), bool)

    def can_train_on(self, rows: np.ndarray) -> bool:
        """Whether the rows have two classes that count."""
        return bool(np.count_nonzero(self.weights[np.unique(self.targets[rows])]) > 1)

    def machine(self, kernel: str, **parameters: Any) -> Any:
        """An unfitted machine."""
        weights = None if (self.weights == 1).all() else dict(enumerate(self.weights))
        if kernel == "linear":
            return LinearSVC(class_weight=weights, **parameters)
        return SVC(kernel=kernel, class_weight=weights, **parameters)

    def outputs(self, machine: Any, X: Any) -> np.ndarray:
        """What is kept of a machine's answers."""
        return margins(machine, X, len(self.classes))

    def losses(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each row's error, by the weight of its class."""
        truth = self.targets[rows]
        is_wrong = outputs.argmax(axis=1) != truth
        return is_wrong * self.weights[truth] / (self.weights @ self.shares)

    def answers(self, outputs: np.ndarray, rows: np.ndarray) -> Any:
        """For a scorer: a model whose answers for these rows are known."""
        calibration = calibrate(outputs, self.targets[rows], self.shares)
        return _KnownClasses(outputs, self.classes, calibration, self.weights)


class Quantity:
    """A regression. Its targets are standardised, so that C and the tube suit any unit."""

    def __init__(self, y: np.ndarray, encoded: Any) -> None:
        is_code = np.isin(y, fill_values(y))  # their squared errors would drown all others
        self.is_scored = ~is_code | _can_be_foreseen(is_code, encoded)
        ordinary = y[self.is_scored & ~is_far(y)]
        self.centre, self.scale = float(ordinary.mean()), float(ordinary.std()) or 1.0
        self.targets, self.strata = (y - self.centre) / self.scale, np.zeros(len(y), int)
        self.variance = self.targets[self.is_scored].var() or 1.0

    def can_train_on(self, rows: np.ndarray) -> bool:
        """Whether there are any rows."""
        return len(rows) > 0

    def machine(self, kernel: str, **parameters: Any) -> Any:
        """An unfitted machine."""
        if kernel == "linear":
            return LinearSVR(epsilon=0.1, loss="squared_epsilon_insensitive", **parameters)
        return SVR(kernel=kernel, **parameters)

    def outputs(self, machine: Any, X: Any) -> np.ndarray:
        """What is kept of a machine's answers."""
        return machine.predict(X)

    def losses(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each row's squared error, as a share of the variance."""
        return (outputs - self.targets[rows]) ** 2 / self.variance

    def answers(self, outputs: np.ndarray, rows: np.ndarray) -> Any:
        """For a scorer: a model whose answers for these rows are known."""
        return _KnownQuantity(self.centre + self.scale * outputs)


def _can_be_foreseen(is_code: np.ndarray, encoded: Any) -> bool:
    """Whether the features tell these rows from the rest. If so, their 999 is a real target."""
    if min(np.bincount(is_code, minlength=2)) < _FEWEST_FORESEEN:
        return False
    rows = sample(np.arange(len(is_code)), is_code.astype(int), 1000, np.random.default_rng(0))
    machine = SVC(class_weight="balanced")
    areas = cross_val_score(machine, encoded[rows], is_code[rows], scoring="roc_auc", cv=3)
    return bool(areas.mean() > _FORESEEN_AREA)


class FromMargins(ClassifierMixin):
    """A classifier's three answers, which all follow from its `_margins` and `calibration_`."""

    def _log_probabilities(self, X: Any) -> np.ndarray:
        found = self._margins(X)
        return self.calibration_.log_probabilities(found)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, of shape (n_samples, n_classes). Class weights have no part."""
        return np.exp(self._log_probabilities(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """The logarithm of each probability times its class's weight; for two, their difference."""
        logs = self._log_probabilities(X) + np.log(np.maximum(self.class_weight_, 1e-300))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def predict(self, X: Any) -> np.ndarray:
        """The class whose probability times its weight is largest."""
        chances = self.predict_proba(X)
        return self.classes_[(chances * self.class_weight_).argmax(axis=1)]


class _KnownClasses(FromMargins, BaseEstimator):
    def __init__(self, outputs: Any, classes: Any, calibration: Calibration, weights: Any) -> None:
        self.outputs, self.classes_ = outputs, classes
        self.calibration_, self.class_weight_ = calibration, weights

    def _margins(self, X: Any) -> np.ndarray:
        return self.outputs[X[:, 0]]


class _KnownQuantity(RegressorMixin, BaseEstimator):
    def __init__(self, outputs: np.ndarray) -> None:
        self.outputs = outputs

    def predict(self, X: Any) -> np.ndarray:
        return self.outputs[X[:, 0]]


Task = Classes | Quantity
_BLOCKS = 5


def grouped_losses(task: Task, groups: np.ndarray, outputs: Any, tested: np.ndarray) -> np.ndarray:
    """One loss a group, with the rows' mean. A group's rows err together, so count as one trial."""
    sums = np.bincount(
        np.unique(groups[tested], return_inverse=True)[1], task.losses(outputs, tested)
    )
    return sums * len(sums) / len(tested)


def scored_losses(scoring: Any, task: Task, y: Any, outputs: Any, tested: np.ndarray) -> np.ndarray:
    """Stand-ins for the rows' losses, for a score such as F1 that is no mean over rows.

    They are the jackknife's pseudo-values of five blocks: their mean is the score's shortfall, and
    their scatter gives its standard error. The scorer's X is the positions of the rows.
    """
    scorer, answers, y = get_scorer(scoring), task.answers(outputs, tested), y[tested]
    rows = np.argsort(y, kind="stable")

    def score(part: np.ndarray) -> float:
        return scorer(answers, part[:, np.newaxis], y[part])

    whole = score(np.arange(len(y)))
    if not np.isfinite(whole):
        raise ValueError(
            f"scoring gives {whole} on a fold of {len(y)} rows with {len(np.unique(y))} different "
            "targets. Use fewer folds, or another score."
        )
    if len(y) < 2 * _BLOCKS:
        return np.full(_BLOCKS, perfect_score(scorer) - whole)
    without = np.array([score(np.delete(rows, np.s_[k::_BLOCKS])) for k in range(_BLOCKS)])
    without = np.where(np.isfinite(without), without, whole)
    return (_BLOCKS - 1) * (without - without.mean()) + perfect_score(scorer) - whole
