"""`AutoSVC` and `AutoSVR`: read, encode, tune and refit, behind one call of ``fit``."""

import time
import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning, UndefinedMetricWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from thesis_svm.auto.calibration import calibrate, margins
from thesis_svm.auto.encoding import Encoder
from thesis_svm.auto.export import export_classifier, export_regressor
from thesis_svm.auto.heats import Heat, Setting
from thesis_svm.auto.reading import Reader
from thesis_svm.auto.splits import deal
from thesis_svm.auto.tasks import (
    Classes,
    FromMargins,
    Quantity,
    Task,
    grouped_losses,
    scored_losses,
)
from thesis_svm.auto.tuning import Tuning
from thesis_svm.estimators.base import BaseSVM
from thesis_svm.estimators.fitting import fits_in_one_step, on_one_model
from thesis_svm.estimators.validation import check_labels, check_targets
from thesis_svm.kernels import resolve_gamma
from thesis_svm.kernels.formulas import KERNEL_NAMES
from thesis_svm.runtime.progress import Monitor
from thesis_svm.runtime.threads import thread_count
from thesis_svm.search.racing import perfect_score
from thesis_svm.search.waiting import Deadline, progress_bar
from thesis_svm.sklearn_internals import Interval, StrOptions

_FEWEST_DIFFERENT = 10
_WIDE = 1000  # sparse features, from which on the linear machine is the one to beat
_POSITIVE = [Interval(Real, 0.0, None, closed="neither"), None]

_COMMON = """scoring : str or callable, optional
        What to tune for, such as ``"f1_macro"``; by default what `score` gives. A scorer is shown
        the predictions and the targets, but in place of X only the positions of the rows.
    cv : int, splitter or iterable of (train, test), default=5
        A number of folds, each with its share of the targets and with copies of a row (or the
        `groups` given to `fit`) together. Of a large table only the first few are used. A
        splitter, such as ``TimeSeriesSplit()``, is followed in full.
    kernel : {"auto", "rbf", "linear", "poly", "sigmoid"}, default="auto"
        "auto" is the RBF kernel. On text, or 1,000 sparse features, it has to beat the linear
        machine, which is then the default.
    C, gamma : float, optional
        A number fixes the parameter. It applies to the encoded rows and the standardised target.
    formats : dict, optional
        For some columns of a table, how to read them: "number", "category", "text" or "ignored".
        Or the `formats` of `read_examples`, which then name every column to use.
    language : str, default="english"
        Of the text.
    max_time : float, optional
        Seconds after which the search ends with the best finished setting, as it does after Ctrl-C.
        The defaults are always scored on a sample first, and the fit to all rows follows.
    random_state : int, RandomState or None, default=0
        Of the folds and samples. Without `max_time` it fixes the result.
    n_jobs : int, optional
        Threads; by default all cores.
    verbose : bool, optional
        Whether to show a progress bar. By default it shows on a terminal, after two seconds.

    Attributes
    ----------
    best_params_ : dict
        The kernel, C and gamma that were chosen.
    best_score_ : float
        Their cross-validated score. As the best of many it tends to flatter.
    reason_ : str
        Why they were chosen.
    trials_ : DataFrame
        Each setting in the order tried: the rows it was trained on, the folds it ran, its score,
        its support vectors, the seconds since `fit` began, and its outcome.
    columns_ : DataFrame
        How each column was read.
    machine_ : estimator
        The machine, fitted to all the encoded rows.
    n_features_in_, feature_names_in_
        As in scikit-learn."""


def _documented(cls: Any) -> Any:
    cls.__doc__ = cls.__doc__ and cls.__doc__.replace("<common>", _COMMON)
    return cls


class _Auto(BaseEstimator):
    """A subclass states its `_task`, and says what to `_keep` of the winner's held-out outputs."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "scoring": [str, callable, None],
        "cv": ["cv_object"],
        "kernel": [StrOptions({"auto", *KERNEL_NAMES})],
        "C": _POSITIVE,
        "gamma": _POSITIVE,
        "formats": [Mapping, None],
        "language": [str],
        "max_time": [Interval(Real, 0.0, None, closed="left"), None],
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
        "verbose": ["verbose", None],
    }

    _keep_parameters: Any = BaseSVM._keep_parameters

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    @fits_in_one_step
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Tune, and fit to all rows. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, sparse matrix, pandas or polars frame, list of dicts, or list of documents
            A table may hold numbers, categories, dates, text and gaps.
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            Rows of one group, such as one patient's, are never on both sides of a split.

        Returns
        -------
        self : object
        """
        self._validate_params()
        started, deadline = time.perf_counter(), Deadline(self.max_time)
        self.reader_ = Reader()
        table, copies = self.reader_.learn(self, X)
        read = pd.DataFrame(self.reader_.describe(table), columns=["column", "read as", "remarks"])
        self.columns_, self.encoder_ = read.set_index("column"), Encoder(table)
        encoded = self.encoder_.transform(table)
        task, y = self._task(y, encoded)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        splits = self._splits(task, X, y, groups, copies, rng)
        free = self.C is None, self.gamma is None
        tuning = Tuning(self._defaults(encoded, bool(table.counts)), free)
        losses = partial(scored_losses, self.scoring, task, y) if self.scoring else task.losses
        if groups is not None and not self.scoring:
            losses = partial(grouped_losses, task, pd.factorize(np.asarray(groups))[0])
        heat = partial(Heat, table, task, losses=losses, n_threads=thread_count(self.n_jobs))
        with progress_bar(self.verbose) as bar:
            steps = tuning.steps(
                heat, splits, not isinstance(self.cv, Integral | None), task.strata, rng
            )
            ending = _follow(steps, deadline, bar)
            chosen = self._choose(tuning, ending, started)
            bar.set_postfix_str(f"fitting all {len(y):,} rows", refresh=False)
            bar.update(0)
            self.machine_ = task.machine(**self.best_params_, n_jobs=self.n_jobs)
            try:
                self.machine_.fit(encoded, task.targets)
            except KeyboardInterrupt as error:
                error.add_note(f"To spare another search, pass its result: {self.best_params_}.")
                raise
        repeats = 1 - len(np.unique(copies)) / len(copies)
        self._keep(task, *tuning.deciding.held_out(chosen), repeats)
        return self

    def _splits(
        self, task: Task, X: Any, y: np.ndarray, groups: Any, copies: np.ndarray, rng: Any
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        if groups is not None and np.shape(groups) != y.shape:
            raise ValueError(f"groups has shape {np.shape(groups)}, but X has {len(y)} rows.")
        rows = np.arange(len(y))
        if isinstance(self.cv, Integral | None):
            n_folds = check_cv(self.cv).get_n_splits()
            # With only a handful of different rows, new ones will be copies too.
            units = copies if copies.max() >= _FEWEST_DIFFERENT else rows
            units = units if groups is None else pd.factorize(np.asarray(groups))[0]
            parts = deal(task.targets, units, n_folds, is_classifier(self), rng)
            given: Any = [(parts != k, parts == k) for k in range(n_folds)]
        else:
            given = check_cv(self.cv).split(X, y, groups)
        splits = [(rows[train], rows[test][task.is_scored[test]]) for train, test in given]
        splits = [(train, test) for train, test in splits if len(test) and task.can_train_on(train)]
        if not splits:
            raise ValueError(
                f"No fold of these {len(y)} rows (n_samples={len(y)}) leaves enough to train and "
                "to test on. There are too few rows or groups, or of each class only one."
            )
        return splits

    def _defaults(self, encoded: Any, has_text: bool) -> list[Setting]:
        C = float(self.C or 1)
        if self.kernel == "linear":
            return [Setting("linear", C)]
        gamma = self.gamma or float(f"{resolve_gamma('scale', encoded):.10g}")
        if self.kernel != "auto":
            return [Setting(self.kernel, C, gamma)]
        is_wide = has_text or (sparse.issparse(encoded) and encoded.shape[1] >= _WIDE)
        return [Setting("linear", C)] * (is_wide and not self.gamma) + [Setting("rbf", C, gamma)]

    def _choose(self, tuning: Tuning, ending: str, started: float) -> Setting:
        """Note the winner, the reason and the trials."""
        heat = tuning.deciding
        default: Any = heat.entry(tuning.defaults[0])
        winner, perfect = heat.winner(default), perfect_score(get_scorer(self.scoring))
        self.best_params_ = winner.setting.parameters()
        self.best_score_ = perfect - heat.race.loss(winner)
        self.reason_ = "No setting beat the defaults by more than noise."
        if len(tuning.heats[0].race.entries) == 1:
            self.reason_ = "No other setting was tried."
        elif winner is not default:
            gain, error = default.behind(winner)
            self.reason_ = (
                f"Its cross-validated score beat the defaults' by {gain:.2g}, with a standard "
                f"error of {error:.2g}."
            )
        self.reason_ += ending
        trials = []
        for each in tuning.heats:
            n_rows = max(len(train) for train, _ in each.splits)
            for entry in each.race.entries:
                outcome = "finished" if entry in each.race.finishers else "dropped"
                outcome = "chosen" if entry is winner else outcome
                score, size = perfect - each.race.loss(entry), round(each.size(entry.setting))
                n_folds = len(entry.losses)
                seconds = each.fits[entry.setting][n_folds - 1].finished_at - started
                trials.append((*entry.setting, n_rows, n_folds, score, size, seconds, outcome))
        names = ["rows", "folds", "score", "support vectors", "seconds", "outcome"]
        self.trials_ = pd.DataFrame(trials, columns=[*Setting._fields, *names])
        return winner.setting

    def _encoded(self, X: Any) -> Any:
        check_is_fitted(self, "machine_")
        return self.encoder_.transform(self.reader_.read(self, X))


def _follow(steps: Iterator[None], deadline: Deadline, bar: Any) -> str:
    """Run the search until it ends or is stopped, and say which."""

    def finish() -> None:
        for _ in steps:
            bar.update()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the race cuts slow fits short
        warnings.simplefilter("ignore", UndefinedMetricWarning)  # a poor setting may miss a class
        next(steps)
        bar.update()
        try:
            return "" if deadline.allows(finish, Monitor()) else " The search ended at max_time."
        except KeyboardInterrupt:
            return " The search was interrupted."


@_documented
class AutoSVC(FromMargins, _Auto):
    """A tuned support vector classifier, from an array, a table or documents.

    It encodes and scales within each fold, races settings of C and gamma, and refits on all rows.
    The defaults, C = 1 and ``gamma="scale"``, stay unless they are beaten by more than
    noise. The probabilities are calibrated on the winner's held-out decision values.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        The cost of missing each class: in training, in the default score and in `predict`.
    <common>
    classes_, class_weight_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesis_svm import AutoSVC
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = AutoSVC().fit(X, y)
    >>> model.predict(X[:2]).tolist(), bool(model.predict_proba(X[:1])[0, 0] > 0.9)
    ([0, 0], True)
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_Auto._parameter_constraints,
        "class_weight": [StrOptions({"balanced"}), dict, None],
    }

    def __init__(
        self,
        *,
        class_weight: dict[Any, float] | str | None = None,
        scoring: Any = None,
        cv: Any = 5,
        kernel: str = "auto",
        C: float | None = None,
        gamma: float | None = None,
        formats: Mapping[str, Any] | None = None,
        language: str = "english",
        max_time: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _task(self, y: Any, encoded: Any) -> tuple[Classes, np.ndarray]:
        if y is not None and (n_missing := pd.isna(np.asarray(y)).sum()):
            raise ValueError(f"y contains NaN or None in {n_missing:,} rows. Leave them out.")
        y = check_labels(self, y, encoded.shape[0])
        return Classes(y, self.class_weight), y

    def _keep(self, task: Classes, outputs: np.ndarray, rows: np.ndarray, repeats: float) -> None:
        self.classes_, self.class_weight_ = task.classes, task.weights
        self.calibration_ = calibrate(outputs, task.targets[rows], task.shares, repeats)

    def _margins(self, X: Any) -> np.ndarray:
        encoded = self._encoded(X)
        return margins(self.machine_, encoded, len(self.classes_))

    @on_one_model
    def to_sklearn(self, calibrated: bool = True) -> Pipeline:
        """The fitted model as a pipeline that needs only scikit-learn and NumPy.

        The columns must be plain numbers, and categories that are spelled in one way. New rows must
        have the types and spellings of the training rows.

        Parameters
        ----------
        calibrated : bool, default=True
            Whether the pipeline has ``predict_proba``, in which the class weights are multiplied
            in, and the same predictions. Otherwise it ends in a bare machine, which converts to
            ONNX. With three classes or more a kernel machine then votes, so near ties may differ.

        Returns
        -------
        Pipeline
        """
        check_is_fitted(self)
        return export_classifier(self, calibrated)

    predict = on_one_model(FromMargins.predict)
    predict_proba = on_one_model(FromMargins.predict_proba)
    decision_function = on_one_model(FromMargins.decision_function)


@_documented
class AutoSVR(RegressorMixin, _Auto):
    """A tuned support vector regression, from an array, a table or documents.

    It works as `AutoSVC` does. The target is standardised inside the model, so the tube is a tenth
    of its standard deviation, and predictions come back in its own unit.

    Parameters
    ----------
    <common>

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from thesis_svm import AutoSVR
    >>> model = AutoSVR().fit(*load_diabetes(return_X_y=True))
    >>> model.best_params_["kernel"], bool(model.best_score_ > 0.4)
    ('rbf', True)
    """

    def __init__(
        self,
        *,
        scoring: Any = None,
        cv: Any = 5,
        kernel: str = "auto",
        C: float | None = None,
        gamma: float | None = None,
        formats: Mapping[str, Any] | None = None,
        language: str = "english",
        max_time: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _task(self, y: Any, encoded: Any) -> tuple[Quantity, np.ndarray]:
        y = check_targets(self, y, encoded.shape[0])
        return Quantity(y, encoded), y

    def _keep(self, task: Quantity, outputs: np.ndarray, rows: np.ndarray, repeats: float) -> None:
        self.target_centre_, self.target_scale_ = task.centre, task.scale

    @on_one_model
    def predict(self, X: Any) -> np.ndarray:
        """The predictions, of shape (n_samples,), for rows of the kind that `fit` was given."""
        encoded = self._encoded(X)
        return self.target_centre_ + self.target_scale_ * self.machine_.predict(encoded)

    @on_one_model
    def to_sklearn(self) -> Pipeline:
        """The fitted model as scikit-learn's own pipeline, on the terms of `AutoSVC.to_sklearn`."""
        check_is_fitted(self)
        return export_regressor(self)
