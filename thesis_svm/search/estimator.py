"""`HeuristicSearchCV`: the strategies, live, behind `GridSearchCV`'s interface."""

import math
import os
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cache, partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from joblib.parallel import ThreadingBackend, effective_n_jobs, get_active_backend
from sklearn import get_config
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import (
    _fit_and_score,
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.utils import check_random_state, gen_batches, indexable
from sklearn.utils.parallel import Parallel, delayed

from thesis_svm.estimators.base import BaseSVM
from thesis_svm.estimators.fitting import fits_in_one_step, on_one_model
from thesis_svm.runtime.progress import Monitor
from thesis_svm.search import strategies
from thesis_svm.search.ask_tell import Search, Strategy
from thesis_svm.search.bayesian import BayesianSearch
from thesis_svm.search.memory import keeping
from thesis_svm.search.racing import perfect_score
from thesis_svm.search.shared import SharedFolds
from thesis_svm.search.space import SearchSpace, identity, make_spaces
from thesis_svm.search.svm_defaults import (
    ScaledSVM,
    default_prior,
    default_space,
    has_prior,
    measure_svm,
)
from thesis_svm.search.waiting import Deadline, progress_bar
from thesis_svm.sklearn_internals import HasMethods, Interval, StrOptions

STRATEGIES: dict[str, Strategy] = {
    "bayesian": BayesianSearch(),
    "random": strategies.RandomSearch(),
    "hill_climbing": strategies.HillClimbing(),
    "wide_hill_climbing": strategies.HillClimbing(step=2),
    "pso": strategies.ParticleSwarm(),
    "genetic": strategies.GeneticAlgorithm(),
    "tabu": strategies.TabuSearch(),
    "annealing": strategies.SimulatedAnnealing(),
}

Setting = dict[str, Any]
Space = Mapping[str, Any] | Sequence[Mapping[str, Any]]
Folds = list[dict[str, Any]]  # scikit-learn's record of each fit and its scores
Evaluate = Callable[[list[Setting]], Iterator[tuple[Setting, Folds]]]


@dataclass
class _Finished:
    """What a search has found so far."""

    space: Any = None
    best: float = np.nan
    evaluations: list[tuple[Setting, Folds]] = field(default_factory=list)

    @property
    def folds(self) -> Folds:
        return [fold for _, folds in self.evaluations for fold in folds]


class HeuristicSearchCV(BaseSearchCV):
    """Tune an estimator by cross-validation, in few evaluations.

    It is used like :class:`~sklearn.model_selection.GridSearchCV`. Every setting is scored on the
    same folds, a pipeline's steps are fitted in each fold, and no setting is evaluated twice.
    If `fit` is interrupted or fails, `cv_results_` and `best_params_` hold what had finished. But a
    search that was already fitted stays as it was, and has those in `unfinished_`.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn estimator or pipeline.
    search_space : dict or list of dict, optional
        For each parameter, a list of numbers (ordered, as ``range(1, 9)``), any other list
        (categorical), or a `scipy.stats` distribution such as ``loguniform(0.01, 100)``, which is
        cut at 41 quantiles, or as many as `n_iter` needs. The grids of a list take turns. By
        default, powers of two for the C, gamma and nu that the estimator's SVM has, placed by the
        scale of the data that reaches it, in which a few extreme rows have no say. If a regression
        target's standard deviation is below 0.5, a default `epsilon` and `tol` shrink with it.
    param_grid : dict or list of dict, optional
        `GridSearchCV`'s name for `search_space`.
    strategy : str or Strategy, default="auto"
        "auto" is Bayesian search, from the learned prior if the space varies C and gamma of an RBF
        machine and no other step. The others are "bayesian" (no prior), "random",
        "hill_climbing", "wide_hill_climbing", "pso", "genetic", "tabu" and "annealing". An object
        such as ``ParticleSwarm(n_particles=5)`` carries its own settings.
    n_iter : int, default=30
        The number of distinct settings to evaluate, start points included.
    max_time : float, optional
        Seconds after which the search ends with the settings that have finished. The first always
        finishes, and the refit follows.
    start_points : list of dict, optional
        Settings to evaluate first and to begin from. They may lie outside the space.
    scoring, refit, cv, n_jobs, pre_dispatch, error_score, return_train_score
        As in `GridSearchCV`. With several metrics the search follows the one that `refit` names,
        or else the first.
    verbose : bool or int, optional
        Whether to show a progress bar. By default it shows on a terminal, after two seconds.
    memory : path or joblib.Memory, optional
        A folder in which to keep each fold's score, unless it failed. A search that is run again
        with the same data, folds and `random_state` then resumes, even after its process was
        killed. A change to the estimator or the scorer, or to their code, makes it start anew.
    random_state : int, RandomState or None
        The seed of the strategy. The result does not depend on `n_jobs`.

    Attributes
    ----------
    cv_results_ : dict of ndarray
        As in `GridSearchCV`, in the order of evaluation.
    best_estimator_, best_params_, best_score_, best_index_, scorer_, n_splits_, refit_time_
        As in `GridSearchCV`.
    search_space_ : dict of list, or a list of those
        The values that each parameter could take.
    unfinished_ : HeuristicSearchCV
        Only after a fitted search failed to fit again: the results of that attempt.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from thesis_svm import HeuristicSearchCV, SVC
    >>> search = HeuristicSearchCV(SVC(), n_iter=8).fit(*load_iris(return_X_y=True))
    >>> sorted(search.best_params_), bool(search.best_score_ > 0.95)
    (['C', 'gamma'], True)
    """

    _parameter_constraints: ClassVar[dict] = {
        **BaseSearchCV._parameter_constraints,
        "search_space": [Mapping, list, tuple, None],
        "param_grid": [Mapping, list, tuple, None],
        "strategy": [StrOptions({"auto", *STRATEGIES}), HasMethods(["propose"])],
        "n_iter": [Interval(Integral, 1, None, closed="left")],
        "max_time": [Interval(Real, 0, None, closed="left"), None],
        "start_points": [list, tuple, None],
        "verbose": ["verbose", None],
        "memory": [str, os.PathLike, HasMethods(["cache"]), None],
        "random_state": ["random_state"],
    }

    # For saved models that lack them.
    param_grid: Space | None = None
    max_time: float | None = None
    _is_unfinished = False
    _keep_parameters: Any = BaseSVM._keep_parameters

    def __init__(
        self,
        estimator: BaseEstimator,
        search_space: Space | None = None,
        *,
        param_grid: Space | None = None,
        strategy: str | Strategy = "auto",
        n_iter: int = 30,
        max_time: float | None = None,
        start_points: list[Setting] | None = None,
        scoring: Any = None,
        refit: bool | str | Callable = True,
        cv: Any = None,
        n_jobs: int | None = None,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        verbose: int | None = None,
        memory: Any = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self._keep_parameters(locals())

    # BaseSearchCV.fit splits anew for each batch, gives up if a whole batch fails and keeps nothing
    # after an interrupt. A search that goes one setting at a time can afford none of these.
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, then refit the best setting.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or whatever the estimator takes
            The training data.
        y : array-like of shape (n_samples,), optional
            The target.
        **params
            `groups` for the splitter, and parameters of the estimator's `fit`.

        Returns
        -------
        self
        """
        finished = _Finished()
        try:
            return self._fit(X, y, params, finished)
        except BaseException as error:
            if any(fold["fit_error"] is None for fold in finished.folds):
                is_fitted = hasattr(self, "cv_results_") and not self._is_unfinished
                unfinished = (copy(self) if is_fitted else self)._keep_unfinished(finished)
                if is_fitted:
                    self.unfinished_ = unfinished
                place, count = "unfinished_." * is_fitted + "cv_results_", len(finished.evaluations)
                error.add_note(f"{place} holds the {count} finished evaluations.")
            raise

    score = on_one_model(BaseSearchCV.score)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_" if self.refit else "cv_results_")

    @fits_in_one_step
    def _fit(self, X: Any, y: Any, params: dict[str, Any], finished: _Finished) -> Self:
        self._validate_params()
        deadline, monitor = Deadline(self.max_time), Monitor()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, **routed.splitter.split))
        if not splits:
            raise ValueError("cv gave no splits. Was it an iterator that is used up?")
        measure = cache(partial(measure_svm, self.estimator, X, y, routed.estimator.fit))
        finished.space, spaces = self._spaces(measure)
        searches = self._searches(spaces, measure)
        budget = min(self.n_iter, sum(space.grid.size for space in spaces))
        evaluator = self._evaluator(X, y, splits, routed, monitor)
        with evaluator as evaluate, progress_bar(self.verbose, budget) as bar:
            evaluations = self._drive(searches, evaluate)

            def record(evaluation: tuple[Setting, Folds]) -> None:
                finished.evaluations.append(evaluation)
                finished.best = np.fmax(finished.best, self._followed(evaluation[1]))
                bar.set_postfix(best=f"{finished.best:.4g}", refresh=False)
                bar.update()

            def finish() -> None:
                for evaluation in evaluations:
                    if deadline.has_passed:  # a fit that was stopped would count as a failure
                        return
                    record(evaluation)

            record(next(evaluations))
            deadline.allows(finish, monitor)
        _warn_or_raise_about_fit_failures(finished.folds, self.error_score)
        self._tabulate(finished)
        self._choose_best()
        if self.refit:
            self._refit(X, y, routed.estimator.fit)
        return self

    @fits_in_one_step
    def _keep_unfinished(self, finished: _Finished) -> Self:
        self._tabulate(finished)
        self._is_unfinished = True
        with suppress(Exception):  # `refit` may be the very thing that failed
            self._choose_best()
        return self

    def _spaces(self, measure: Callable[[], ScaledSVM]) -> tuple[Any, list[SearchSpace]]:
        """The value of `search_space_`, and a space for each grid."""
        if self.search_space is not None and self.param_grid is not None:
            raise ValueError("Give search_space or param_grid, not both.")
        given = self.param_grid if self.search_space is None else self.search_space
        if given is None:
            given = default_space(measure())
        grids = [given] if isinstance(given, Mapping) else given
        spaces = make_spaces(grids, self.start_points or (), self.n_iter)
        n_starts = sum(len(np.unique(space.starts, axis=0)) for space in spaces)
        if n_starts > self.n_iter:
            raise ValueError(f"n_iter={self.n_iter} is too few for {n_starts} start_points.")
        levels = [space.levels for space in spaces]
        return levels[0] if isinstance(given, Mapping) else levels, spaces

    def _searches(
        self, spaces: list[SearchSpace], measure: Callable[[], ScaledSVM]
    ) -> dict[Search, SearchSpace]:
        random = check_random_state(self.random_state)
        if len(spaces) > self.n_iter:  # not every grid will get a turn
            spaces = [spaces[k] for k in random.permutation(len(spaces))]
        searches = {}
        for space in spaces:
            strategy = self.strategy
            if isinstance(strategy, str):
                strategy = STRATEGIES["bayesian" if strategy == "auto" else strategy]
            if self.strategy == "auto" and has_prior(self.estimator, space):
                # A wrapper may take data that the SVM inside it cannot. That costs only the prior.
                with suppress(ValueError, TypeError):
                    strategy = BayesianSearch(past=default_prior(measure(), space))
            options: Any = {"starts": space.starts, "random_state": random.randint(2**31 - 1)}
            searches[Search(strategy, space.grid, self.n_iter, **options)] = space
        return searches

    def _drive(
        self, searches: dict[Search, SearchSpace], evaluate: Evaluate
    ) -> Iterator[tuple[Setting, Folds]]:
        """Yield each setting with its folds. The search that has had the fewest is next."""
        scores: dict[Hashable, float] = {}
        perfect = perfect_score(self._steering(self._get_scorers()[0]))
        turns = {search: -1 if len(space.starts) else 0 for search, space in searches.items()}
        while turns:
            search = min(turns, key=turns.__getitem__)
            asked = [searches[search].parameters(point) for point in search.ask()]
            new = [setting for setting in asked if identity(setting) not in scores]
            for setting, folds in evaluate(new[: self.n_iter - len(scores)]):
                yield setting, folds
                scores[identity(setting)] = self._followed(folds)
            if len(scores) == self.n_iter:
                return
            search.tell([perfect - scores[identity(setting)] for setting in asked])
            turns[search] = search.counts[0]
            if search.done:
                del turns[search]

    @contextmanager
    def _evaluator(
        self, X: Any, y: Any, splits: list, routed: Any, monitor: Monitor
    ) -> Iterator[Evaluate]:
        """A function from settings to their folds, which it yields as soon as they finish."""
        options = {
            "scorer": self._get_scorers()[0],
            "fit_params": routed.estimator.fit,
            "score_params": routed.scorer.score,
            "return_train_score": self.return_train_score,
            "return_times": True,
            "error_score": self.error_score,
            "verbose": 0,
        }
        # Just enough settings at a time to occupy the workers, so an interrupt loses little.
        workers = effective_n_jobs(self.n_jobs)
        at_once = math.ceil(workers / len(splits))
        # Worker processes end with the main thread, which another thread may outlive.
        prefer = None if threading.current_thread() is threading.main_thread() else "threads"
        parallel = Parallel(self.n_jobs, pre_dispatch=self.pre_dispatch, prefer=prefer)
        code = clone(self.estimator), options["scorer"]
        data = X, y, options | {"scorer": None}, get_config()

        is_plain = not (
            self.return_train_score or self.memory or routed.estimator.fit or routed.scorer.score
        )
        # Starts move scores within tol, so only a backend that the user chose may end the sharing.
        is_local = isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)
        is_plain &= isinstance(self.scoring, str | None) and (is_local or workers == 1)
        shared = SharedFolds(self.estimator, X, y, splits, self.scoring and options["scorer"])

        def tasks(setting: Setting) -> Iterator:
            for train, test in splits:
                fold = {"parameters": setting, "train": train, "test": test}
                task = kept(_fit_and_score, fold)
                yield delayed(monitor.run)(task, clone(self.estimator), X, y, **fold, **options)

        def evaluate(settings: list[Setting]) -> Iterator[tuple[Setting, Folds]]:
            while settings:
                folds = shared.evaluate(settings[0], workers) if is_plain else None
                count = 1 if folds else at_once
                chunk, settings = settings[:count], settings[count:]
                folds = folds or parallel([task for setting in chunk for task in tasks(setting)])
                for setting, part in zip(chunk, gen_batches(len(folds), len(splits)), strict=True):
                    yield setting, folds[part]

        with keeping(self.memory, data, code) as kept, monitor, parallel:
            yield evaluate

    def _followed(self, folds: Folds) -> float:
        return np.mean([self._steering(fold["test_scores"]) for fold in folds])

    def _steering(self, metrics: Any) -> Any:
        """Of one or several scores, or scorers, the one that the search follows."""
        if not isinstance(metrics := getattr(metrics, "_scorers", metrics), dict):
            return metrics
        return metrics[self.refit if self.refit in list(metrics) else next(iter(metrics))]

    def _tabulate(self, finished: _Finished) -> None:
        """Replace whatever an earlier fit left by these results."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        settings, folds = [setting for setting, _ in finished.evaluations], finished.folds
        _insert_error_scores(folds, self.error_score)
        scorer = self._get_scorers()[0]
        self._is_unfinished = False
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        self.search_space_ = finished.space
        self.n_splits_ = len(folds) // len(settings)
        self.cv_results_ = self._format_results(settings, self.n_splits_, folds)
        self.multimetric_ = isinstance(folds[0]["test_scores"], dict)

    def _choose_best(self) -> None:
        results, metric = self.cv_results_, self.refit if self.multimetric_ else "score"
        if self.multimetric_:
            self._check_refit_for_multimetric([key.removeprefix("rank_test_") for key in results])
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]

    def _refit(self, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        started = time.perf_counter()
        best.fit(*([X] if y is None else [X, y]), **fit_params)
        self.refit_time_ = time.perf_counter() - started
        self.best_estimator_ = best
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_
