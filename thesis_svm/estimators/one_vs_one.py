"""A classifier made of one binary machine for each pair of classes."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin

from thesis_svm.estimators.base import BaseSVM, Training
from thesis_svm.estimators.export import Exportable
from thesis_svm.estimators.fitting import on_one_model
from thesis_svm.estimators.validation import check_labels, class_weights, number_classes
from thesis_svm.kernels.weighted_sums import Weights
from thesis_svm.sklearn_internals import Hidden, StrOptions
from thesis_svm.solvers.jobs import Batch
from thesis_svm.solvers.pairs import class_pairs, class_scores


class OneVsOneSVM(Exportable, ClassifierMixin, BaseSVM):
    """Trains the pairs on rows sorted by class, and lets them vote as LIBSVM does."""

    class_weight: dict[Any, float] | str | None
    decision_function_shape: str
    break_ties: bool
    probability: bool

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **BaseSVM._parameter_constraints,
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "probability": ["boolean", Hidden(StrOptions({"deprecated"}))],
        "random_state": ["random_state"],
    }

    def _training_rows(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        if self.probability not in (False, "deprecated"):  # the second is scikit-learn's default
            raise ValueError(
                "probability=True is not supported. For probabilities, use "
                f"CalibratedClassifierCV({type(self).__name__}(), ensemble=False)."
            )
        y = check_labels(self, y, len(weights))
        classes, codes = number_classes(y)
        totals = np.bincount(codes, weights)
        class_weight = class_weights(self.class_weight, classes, totals)
        is_present = totals * class_weight > 0
        self.classes_, self.class_weight_ = classes[is_present], class_weight[is_present]
        if len(self.classes_) < 2:
            raise ValueError(
                "The number of classes with a positive weight has to be greater than one; "
                f"got {len(self.classes_)} class."
            )
        rows = codes.astype(np.min_scalar_type(len(classes))).argsort(kind="stable")  # by radix
        rows = rows[(is_present[codes] & (weights > 0))[rows]]
        return rows, (np.cumsum(is_present) - 1)[codes[rows]], weights[rows]

    @abstractmethod
    def _jobs(self, codes: np.ndarray, weights: np.ndarray) -> Batch:
        """The dual problems of all pairs, for rows that are sorted by their classes' ``codes``."""

    def _solve_pairs(self, training: Training, batch: Batch) -> np.ndarray:
        """Solve the batch in place, and return the intercepts."""
        return self._solve(training.gram, batch, training.settings)[:, 0]

    def _fit_duals(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        batch, guess = self._jobs(training.y, training.weights), training.guess
        sign = -1.0 if len(self.classes_) == 2 else 1.0  # a lone machine favours the second class
        if guess is not None and len(guess) == len(self.classes_) - 1:
            batch.beta[0] = sign * guess
            if not len(batch.sums):
                batch = batch._replace(sums=np.zeros((len(batch.segments), 2)))
        intercepts = self._solve_pairs(training, batch)
        return sign * batch.beta[0] + 0.0, sign * intercepts

    def _keep_counts(self, support_targets: np.ndarray) -> None:
        counts = np.bincount(support_targets, minlength=len(self.classes_))
        self.n_support_ = counts.astype(np.int32)
        self.n_iter_ = np.minimum(self.n_iter_, np.iinfo(np.int32).max).astype(np.int32)

    def _weights(self) -> Weights:
        if len(self.classes_) == 2:
            return super()._weights()
        ends = np.cumsum([0, *self.n_support_], dtype=np.int64)
        return Weights(self._dense_dual_coef(), ends, class_pairs(len(self.classes_)).of_row)

    @on_one_model
    def decision_function(self, X: Any) -> np.ndarray:
        """Decision values, as ``decision_function_shape`` asks.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            For ``"ovr"``: each class's votes, plus a confidence that never outweighs a vote.
        """
        X = self._checked(X)
        if len(self.classes_) == 2:
            return self._evaluate(X, np.ravel)
        if self.decision_function_shape == "ovo":
            return self._evaluate(X, np.asarray)
        return self._evaluate(X, partial(class_scores, n_classes=len(self.classes_)))

    @on_one_model
    def predict(self, X: Any) -> np.ndarray:
        """The class with the most votes.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = self._checked(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        n_classes = len(self.classes_)
        if self.break_ties and n_classes > 2:
            best = self._evaluate(X, lambda values: class_scores(values, n_classes).argmax(axis=1))
            return self.classes_[best]
        return self.classes_[self._decide(X, n_classes)]
