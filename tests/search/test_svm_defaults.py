"""HeuristicSearchCV with no search space: the SVM is found, and the prior moved to the data."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_wine, make_friedman1
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from thesis_svm import SVC, SVR, HeuristicSearchCV, LinearSVC, LinearSVR, NuSVC, NuSVR
from thesis_svm.search import (
    LOG2_C,
    LOG2_GAMMA,
    BayesianSearch,
    RandomSearch,
    cv_surface,
    learned_prior,
    load_surfaces,
    replay,
)

X, Y = make_friedman1(90, 5, noise=0.5, random_state=0)
FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1), (1e6, 1e5), (1e-6, 1e-6)])
@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
def test_any_units_give_nearly_the_best_of_the_standardised_grid(x_unit, y_unit, scoring):
    grid = {"C": 2.0**LOG2_C, "gamma": 2.0**LOG2_GAMMA, "cv": FOLDS}
    best_nmse = cv_surface(SVR(), X / X.std(), Y / Y.std(), **grid).min()
    features, target = (X + 50) * x_unit, (Y + 50) * y_unit
    search = HeuristicSearchCV(SVR(), n_iter=15, cv=FOLDS, scoring=scoring).fit(features, target)
    nmse = 1 - cross_val_score(search.best_estimator_, features, target, cv=FOLDS).mean()
    assert nmse < best_nmse + 0.03


def first_steps(estimator, X, y, **params):
    """The default space, and the two settings that the prior alone chooses."""
    search = HeuristicSearchCV(estimator, n_iter=2, cv=2, refit=False, error_score="raise")
    search.fit(X, y, **params)
    return search.search_space_, search.cv_results_["params"]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, sparse.csc_matrix, pd.DataFrame])
@pytest.mark.parametrize("fills", [[-999], [999_999_999] * 4, [1e20, -9999, 9.97e36]])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_fill_values_move_neither_the_space_nor_the_prior(container, fills):
    clean = np.column_stack([X, np.zeros(len(X))])
    expected = first_steps(SVR(), clean, Y / 2)
    for column in (0, 5):
        spoiled = clean.copy()
        spoiled[: len(fills), column] = fills
        assert first_steps(SVR(), container(spoiled), Y / 2) == expected
    assert first_steps(SVR(), container(clean), np.r_[fills, Y[len(fills) :] / 2]) == expected


@pytest.mark.parametrize(
    ("machine", "names"),
    [(NuSVC, "gamma nu"), (NuSVR, "C gamma nu"), (LinearSVC, "C"), (LinearSVR, "C")],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_other_machines_have_default_spaces(machine, names):
    y = np.quantile(Y, 0.8) < Y if "SVC" in machine.__name__ else Y - Y.mean()
    search = HeuristicSearchCV(machine(), cv=3, error_score="raise", random_state=0)
    search.fit(1e-3 * (X - 0.5), y)
    assert sorted(search.best_params_) == names.split()
    assert search.best_score_ > (0.83 if "SVC" in machine.__name__ else 0.5)


def test_a_pipeline_that_resamples():
    pipelines = pytest.importorskip("imblearn.pipeline")
    from imblearn import FunctionSampler
    from imblearn.over_sampling import SMOTE

    labels = np.quantile(Y, 0.7) < Y
    model = pipelines.make_pipeline(StandardScaler(), SMOTE(random_state=0), SVC())
    search = HeuristicSearchCV(model, n_iter=4, cv=2).fit(X, labels)
    assert search.best_score_ == cross_val_score(search.best_estimator_, X, labels, cv=2).mean()
    sampler = FunctionSampler(func=lambda X, y: (4 * X, 8 * y), validate=False)
    model = pipelines.make_pipeline(sampler, SVR())
    spaces = first_steps(model, X, Y)[0], first_steps(SVR(), 4 * X, 8 * Y)[0]
    assert list(spaces[0].values()) == list(spaces[1].values())


class Stretch(TransformerMixin, BaseEstimator):
    def fit(self, X, y, factor):
        self.factor_ = factor
        return self

    def transform(self, X):
        return X * self.factor_


def test_steps_get_their_fit_parameters_when_the_scale_is_measured():
    expected = first_steps(make_pipeline(SVR()), 8 * X, Y)
    assert first_steps(make_pipeline(Stretch(), SVR()), X, Y, stretch__factor=8) == expected
    pytest.importorskip("sklearn", "1.7", "its searches cannot route weights to a pipeline's score")
    with config_context(enable_metadata_routing=True):
        svr = SVR().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        model = make_pipeline(Stretch().set_fit_request(factor=True), svr)
        assert first_steps(model, X, Y, factor=8, sample_weight=np.ones(len(Y))) == expected


def test_measuring_the_scale_leaves_the_data_alone():
    given = X.copy()
    first_steps(make_pipeline(StandardScaler(copy=False), SVR()), given, Y)
    np.testing.assert_array_equal(given, X)


class Imputing(BaggingRegressor):
    def fit(self, X, y):
        return super().fit(SimpleImputer().fit_transform(X), y)

    def predict(self, X):
        return super().predict(SimpleImputer().fit_transform(X))


def test_a_wrapper_may_take_data_that_its_svm_cannot():
    model, gapped = Imputing(SVR(), 2, random_state=0), np.where(X < 0.05, np.nan, X)
    grid = {"estimator__C": [1, 10], "estimator__gamma": [0.1, 1]}
    ours, theirs = (kind(model, grid, cv=2) for kind in (HeuristicSearchCV, GridSearchCV))
    assert ours.fit(gapped, Y).best_score_ == theirs.fit(gapped, Y).best_score_


def test_a_chosen_epsilon_is_left_alone():
    search = HeuristicSearchCV(SVR(epsilon=1e-5), n_iter=2, cv=2).fit(X, Y / 1000)
    assert search.best_estimator_.epsilon == 1e-5


def test_it_finds_the_svm_behind_encoders_and_a_target_transform():
    frame = pd.DataFrame(X * 1e4).add_prefix("x").assign(shop=["north", "south", "east"] * 30)
    encoder = make_column_transformer((OneHotEncoder(), ["shop"]), remainder=StandardScaler())
    model = TransformedTargetRegressor(make_pipeline(encoder, SVR()), transformer=StandardScaler())
    search = HeuristicSearchCV(model, n_iter=10, cv=FOLDS).fit(frame, Y * 1e4)
    assert search.search_space_ == {
        "regressor__svr__C": (2.0**LOG2_C).tolist(),
        "regressor__svr__gamma": (2.0 ** (LOG2_GAMMA + 1)).tolist(),  # a spread near 8, not 16
    }
    assert search.best_score_ > 0.6


@pytest.mark.parametrize(
    ("kernel", "tuned"), [("rbf", {"C", "gamma"}), ("poly", {"C", "gamma"}), ("linear", {"C"})]
)
def test_text_pipelines_and_other_kernels(kernel, tuned):
    topics = {"farm": "wheat corn harvest", "bank": "loan rate dollar", "oil": "crude barrel opec"}
    texts = [f"{words} report{i}" for words in topics.values() for i in range(6)]
    model = make_pipeline(TfidfVectorizer(), OneVsRestClassifier(SVC(kernel=kernel)))
    search = HeuristicSearchCV(model, n_iter=5, cv=2, random_state=0)
    search.fit(texts, np.repeat(list(topics), 6))
    assert set(search.best_params_) == {f"onevsrestclassifier__estimator__{name}" for name in tuned}
    assert search.predict(["a crude barrel"]).tolist() == ["oil"]


def test_the_default_setting_can_be_a_start_point():
    data = load_wine(return_X_y=True)
    start = {"C": 1, "gamma": "scale"}
    results = HeuristicSearchCV(SVC(), start_points=[start], n_iter=8).fit(*data).cv_results_
    assert results["params"][0] == start
    assert results["mean_test_score"][0] == cross_val_score(SVC(), *data).mean()
    assert results["mean_test_score"].max() > results["mean_test_score"][0] + 0.15


def test_the_prior_serves_a_space_in_any_order_with_more_parameters():
    grid = {"C": 2.0**LOG2_C, "gamma": 2.0**LOG2_GAMMA}
    wider = {"gamma": grid["gamma"], "epsilon": [0.1, 0.2], "C": grid["C"]}
    plain, with_epsilon = (
        HeuristicSearchCV(SVR(), space, n_iter=1, cv=2).fit(X, Y).best_params_
        for space in (grid, wider)
    )
    assert with_epsilon.items() > plain.items()


def test_the_prior_slides_with_the_scale_and_leaves_a_family_out():
    surfaces = load_surfaces("regression")
    past = learned_prior(surfaces, spread=4 * surfaces.spread[0], target_scale=2)
    np.testing.assert_allclose(past[0, 1:, :-2], surfaces.losses[0, :-1, 2:])
    assert len(learned_prior(surfaces, spread=1, leave_out="heart")) == len(past) - 5 * 3


@pytest.mark.parametrize("collection", ["regression", "classification"])
def test_the_prior_halves_the_regret_of_random_search_on_new_problems(collection):
    surfaces = load_surfaces(collection)
    ours = []
    for i, surface in enumerate(surfaces.losses):
        past = learned_prior(surfaces, spread=surfaces.spread[i], leave_out=surfaces.families[i])
        ours.append(replay(BayesianSearch(past), [surface], n_runs=1, budget=10).losses.min())
    random = replay(RandomSearch(), surfaces.losses, budget=10, random_state=0).losses.min(axis=2)
    best = surfaces.losses.min(axis=(1, 2)).mean()
    assert np.mean(ours) - best < 0.5 * (random.mean() - best)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("svm", [SVC(), SVR()])
def test_scikit_learn_s_estimator_checks(svm):
    check_estimator(HeuristicSearchCV(svm, n_iter=1, cv=2))
