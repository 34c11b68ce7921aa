"""From rows to a tuned model: `AutoSVC` and `AutoSVR` beside other tuners, in time and test score.

Every tuner gets 70% of a table, scales within each of five folds, and refits. Times are by the
clock, on all cores. None of these tables guided a constant of the race or lies in a prior.

Optuna (TPE and its median pruner) and `HalvingGridSearchCV` tune scikit-learn-intelex's SVM over
30 settings, with C up to 2^10 only, which spares them the slowest fits. Optuna starts no trial
after `OPTUNA_SECONDS`.

`HeuristicSearchCV` runs at its defaults. If ``BENCHMARK_RELEASE`` names a folder that holds release
0.1.0, so does that release's. The two large regressions would take the other tuners minutes, so
there only `AutoSVR` and the untuned fit run.
"""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import HalvingGridSearchCV, check_cv
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tqdm import tqdm

from benchmarks.workloads import Data, held_out, keel_table
from thesis_svm import SVC, SVR, AutoSVC, AutoSVR, LinearSVC
from thesis_svm.datasets import load_adult, load_newsgroups
from thesis_svm.resources import ROOT
from thesis_svm.text import SmartVectorizer

TABLES = """contraceptive spambase optdigits texture ring classification/page-blocks penbased
    marketing regression/mortgage regression/treasury regression/compactiv regression/puma32h"""
TOO_SLOW_TO_SEARCH = {"compactiv", "puma32h"}
COLUMNS = ["problem", "rows", "tuner", "seconds", "score"]
OPTUNA_SECONDS = 10
SEEDS = range(3)
# Run from the folder of the release under test.
SEARCH = """
import pickle, sys, time
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from thesis_svm import SVC, SVR, HeuristicSearchCV
for X, y, X_test, y_test in pickle.load(sys.stdin.buffer):
    model = make_pipeline(StandardScaler(), (SVR if y.dtype.kind == "f" else SVC)())
    HeuristicSearchCV(model, cv=2).fit(X[:600], y[:600]).estimator.fit(X, y)  # loads its code
    started = time.perf_counter()
    search = HeuristicSearchCV(model, random_state=0).fit(X, y)
    print(time.perf_counter() - started, search.score(X_test, y_test))
"""


def tables() -> Iterator[tuple[str, Data]]:
    for name in TABLES.split():
        X, y = keel_table(name, name.startswith("regression"))[:2]
        yield Path(name).name, held_out(X, y, len(y) * 3 // 10)


def peer(y: np.ndarray) -> Any:
    from sklearnex import svm

    return make_pipeline(StandardScaler(), (svm.SVR if y.dtype.kind == "f" else svm.SVC)())


def with_halving(X: np.ndarray, y: np.ndarray) -> Any:
    name = (model := peer(y)).steps[-1][0]
    grid = {"C": 4.0 ** np.arange(6), "gamma": 4.0 ** np.arange(-2, 3) / X.shape[1]}
    grid = {f"{name}__{key}": values for key, values in grid.items()}
    return HalvingGridSearchCV(model, grid, random_state=0).fit(X, y)


def with_optuna(X: np.ndarray, y: np.ndarray) -> Any:
    model, splits = peer(y), list(check_cv(5, y, classifier=y.dtype.kind != "f").split(X, y))

    def objective(trial: optuna.Trial) -> float:
        gamma = trial.suggest_float("gamma", 1 / 16 / X.shape[1], 16 / X.shape[1], log=True)
        model[-1].set_params(C=trial.suggest_float("C", 1, 2**10, log=True), gamma=gamma)
        scores = []
        for train, test in splits:
            scores.append(model.fit(X[train], y[train]).score(X[test], y[test]))
            trial.report(np.mean(scores), len(scores))
            if trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(scores)

    def stop_in_time(study: optuna.Study, _: object) -> None:
        if time.perf_counter() - started > OPTUNA_SECONDS:
            study.stop()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    started = time.perf_counter()
    study.optimize(objective, n_trials=30, callbacks=[stop_in_time])
    model[-1].set_params(**study.best_params)
    return model.fit(X, y)


def with_auto(X: Any, y: np.ndarray, seed: int = 0) -> Any:
    return (AutoSVR if y.dtype.kind == "f" else AutoSVC)(random_state=seed).fit(X, y)


def untuned(X: np.ndarray, y: np.ndarray) -> Any:
    machine = (SVR if y.dtype.kind == "f" else SVC)()
    return make_pipeline(StandardScaler(), machine).fit(X, y)


def measure(fit: Callable, data: Data) -> tuple[float, float]:
    started = time.perf_counter()
    model = fit(data.X, data.y)
    return time.perf_counter() - started, model.score(data.X_test, data.y_test)


def raw_problems() -> Iterator[tuple[str, Data, Any]]:
    """Data as it comes, each with the untuned pipeline that `AutoSVC` starts from."""
    train, test = (load_adult(subset=part, encoding="raw") for part in ("train", "test"))
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=0,
    )
    data = Data(train.data, train.target, test.data, test.target)
    yield "raw Adult", data, make_pipeline(encoder, SVC())
    train, test = (load_newsgroups(subset=part) for part in ("train", "test"))
    data = Data(train.data, train.target, test.data, test.target)
    yield "raw 20 Newsgroups", data, make_pipeline(SmartVectorizer(), LinearSVC())


def searched(folder: str | Path, problems: list[Data]) -> np.ndarray:
    """The seconds and the score of the `HeuristicSearchCV` in a folder, on each problem."""
    given = pickle.dumps([data[:4] for data in problems])
    output = subprocess.check_output([sys.executable, "-c", SEARCH], input=given, cwd=folder)
    return np.array(output.split(), float).reshape(-1, 2)


def results() -> Iterator[tuple]:
    quick = {name: data for name, data in tables() if name not in TOO_SLOW_TO_SEARCH}
    releases = {"search": ROOT, "search 0.1.0": os.environ.get("BENCHMARK_RELEASE")}
    for tuner, folder in releases.items():
        found = searched(folder, list(quick.values())) if folder else []
        for (name, data), result in zip(quick.items(), found, strict=False):
            yield name, len(data.y), tuner, *result
    for name, data in tables():
        with_auto(data.X[:2000], data.y[:2000])  # loads its code
        peer(data.y).fit(data.X[:600], data.y[:600])
        ours = [measure(partial(with_auto, seed=seed), data) for seed in SEEDS]
        yield name, len(data.y), "auto", *np.mean(ours, axis=0)
        peers = {"Optuna": with_optuna, "halving": with_halving} if name in quick else {}
        for tuner, fit in {"untuned": untuned, **peers}.items():
            yield name, len(data.y), tuner, *measure(fit, data)
    for name, data, pipeline in raw_problems():
        with_auto(data.X[::20], data.y[::20])
        for tuner, fit in {"untuned": pipeline.fit, "auto": with_auto}.items():
            yield name, len(data.y), tuner, *measure(fit, data)


def run() -> pd.DataFrame:
    """One row for each problem and tuner. `auto` is a mean over three seeds."""
    return pd.DataFrame(tqdm(results(), disable=None), columns=COLUMNS)
