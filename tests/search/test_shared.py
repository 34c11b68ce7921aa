"""HeuristicSearchCV on this package's machines: shared folds, max_time, and a wrong prior."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thesis_svm import SVC, SVR, HeuristicSearchCV, LinearSVC, NuSVC
from thesis_svm.search import BayesianSearch, learned_prior, load_surfaces, replay, shared, waiting

X, Y = make_classification(150, 5, weights=[0.7], random_state=0)


class Counting(StandardScaler):
    fits: ClassVar[list] = []

    def fit(self, X, y=None):
        self.fits.append(len(X))
        return super().fit(X, y)


def scores(search):
    results = search.cv_results_
    return {
        (str(setting), fold): results[f"split{fold}_test_score"][row]
        for row, setting in enumerate(results["params"])
        for fold in range(5)
    }


@pytest.mark.parametrize(
    ("machine", "scoring"), [(SVC, None), (SVC, "roc_auc"), (SVR, None), (LinearSVC, "f1")]
)
@pytest.mark.parametrize(("room", "n_fits"), [(1e9, 5), (1, 1 + 4 * 3)])
def test_steps_are_fitted_once_a_fold_for_the_same_scores(
    monkeypatch, machine, scoring, room, n_fits
):
    monkeypatch.setattr(shared, "_MOST_BYTES", room)
    model, grid = (
        make_pipeline(Counting(), machine()),
        {f"{machine.__name__.lower()}__C": [1, 3, 9]},
    )
    Counting.fits.clear()
    ours = HeuristicSearchCV(model, grid, scoring=scoring, refit=False).fit(pd.DataFrame(X), Y)
    assert len(Counting.fits) == n_fits
    assert scores(ours) == pytest.approx(
        scores(GridSearchCV(model, grid, scoring=scoring).fit(X, Y))
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("machine", [SVC, SVR])
def test_starts_save_steps_and_keep_the_scores(monkeypatch, machine, container):
    def counted(self, *data):
        steps.append(np.sum(fit(self, *data).n_iter_))

    steps, fit, rows, y = [], machine.fit, container(X), Y + (X[:, 0] > 1)
    grid = {"C": [1, 1.2, 1.4, 1.6], "gamma": [0.2, 0.22]}
    monkeypatch.setattr(machine, "fit", counted)
    cold = scores(GridSearchCV(machine(), grid, refit=False).fit(rows, y))
    search = HeuristicSearchCV(machine(), grid, refit=False, random_state=0)
    warm = scores(search.fit(rows, y))
    assert warm == pytest.approx(cold, abs=1e-3)
    assert sum(steps[40:]) < 0.8 * sum(steps[:40])
    assert scores(search.set_params(n_jobs=2).fit(rows, y)) == warm


@pytest.mark.parametrize("weights", [None, {0: 0.01, 1: 3}])
def test_a_hard_margin_is_fitted_once_for_all_larger_costs(weights):
    model, grid = SVC(gamma=2, class_weight=weights), {"C": [0.1, 1, 100, 1e4, 1e5, 1e6]}
    search = HeuristicSearchCV(model, grid, scoring="roc_auc", random_state=0).fit(X, Y)
    cold = GridSearchCV(model, grid, scoring="roc_auc").fit(X, Y)
    assert scores(search) == pytest.approx(scores(cold), abs=0.011)  # two swaps of near ties
    assert np.count_nonzero(search.cv_results_["mean_fit_time"] == 0) >= 2


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_setting_that_fails_is_recorded():
    with pytest.warns(FitFailedWarning, match="infeasible"):
        search = HeuristicSearchCV(NuSVC(), {"nu": [0.3, 0.9]}).fit(X, Y)
    assert search.best_params_ == {"nu": 0.3}


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_max_time_keeps_the_first_setting(n_jobs):
    search = HeuristicSearchCV(SVC(), max_time=0, n_jobs=n_jobs).fit(X, Y)
    assert len(search.cv_results_["params"]) == 1
    assert search.score(X, Y) > 0.8


@pytest.mark.parametrize("return_train_score", [False, True], ids=["shared", "general"])
def test_max_time_stops_a_fit_that_would_not_end(monkeypatch, return_train_score):
    class Endless:
        def solve(self, gram, problem, start, settings):
            started.append(1)
            while True:
                settings.monitor.report(1, 1.0)

    def only_now(self, work, monitor):
        self.__init__(0.2)
        return allows(self, work, monitor)

    started, allows = [], waiting.Deadline.allows
    monkeypatch.setattr(waiting.Deadline, "allows", only_now)
    search = HeuristicSearchCV(
        SVC(),
        {"solver": ["auto", Endless()]},
        start_points=[{"solver": "auto"}],
        return_train_score=return_train_score,
    )
    assert search.fit(X, Y).cv_results_["params"] == [{"solver": "auto"}]
    assert started


@pytest.mark.parametrize("spread", [4, 16, 64])
def test_a_search_leaves_a_plateau_that_its_prior_expected(spread):
    past = learned_prior(load_surfaces("classification"), spread=spread)
    surface = np.maximum(past.mean(axis=0), np.quantile(past.mean(axis=0), 0.35))
    surface[4:, 14:] = 0.8 * surface.min()  # the top of gamma, where the prior expects little
    assert replay(BayesianSearch(past), [surface], n_runs=1).losses.min() == surface.min()
