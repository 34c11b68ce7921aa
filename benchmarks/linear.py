"""LinearSVC and LinearSVR beside the quickest peer, all timed to the same objective.

Each library's tolerance means something else. So each, ours too, is run with ever tighter ones,
and timed at the first whose objective is within ``EXCESS`` of the minimum. A peer is dropped once
it is slower than one that has arrived. If none arrives, the time is that of the nearest miss, and
the speedup is a lower bound. Input checks and copies are timed; all may use every core.
"""

import multiprocessing
import signal
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets, svm
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import workloads
from thesis_svm import LinearSVC, LinearSVR
from thesis_svm.datasets import load_newsgroups, load_reuters
from thesis_svm.runtime.threads import available_cores

EXCESS = 1e-4
TOLERANCES = 10 ** -np.arange(0.5, 8, 0.5)
PATIENCE = 15  # a peer's fit is stopped at this many times ours, plus 0.2 seconds
CORES = available_cores()
SQUARED = "squared_epsilon_insensitive"
# LIBLINEAR's numbers for its dual and primal solvers.
SOLVERS = {
    ("l2", "squared_hinge"): {"dual": 1, "primal": 2},
    ("l2", "hinge"): {"dual": 3},
    ("l1", "squared_hinge"): {"primal": 5},
    ("l2", SQUARED): {"primal": 11, "dual": 12},
    ("l2", "epsilon_insensitive"): {"dual": 13},
}
Fit = Callable[[float], tuple]  # from a tolerance to the weights and the intercepts


class Trial(NamedTuple):
    excess: float
    seconds: float
    name: str


@cache
def posts(groups: tuple[str, ...] | None = None, step: int = 1, **options: Any) -> tuple:
    documents, y = load_newsgroups(categories=groups, return_X_y=True)
    return TfidfVectorizer(**options).fit_transform(documents[::step]).sorted_indices(), y[::step]


def halves() -> tuple:
    return posts()[0], posts()[1] // 10


def reuters(category: str) -> tuple:
    stories = load_reuters()
    y = stories.target[:, list(stories.target_names).index(category)]
    return TfidfVectorizer().fit_transform(stories.data).sorted_indices(), y


def short_texts(n: int) -> tuple:
    """Ten words a row, of 100,000 whose frequencies fall off as in a language."""
    random = np.random.default_rng(0)
    words = (100_000 ** random.random(10 * n)).astype(np.int32)
    X = sparse.csr_matrix((np.full(10 * n, 0.3), words, np.arange(0, 10 * n + 1, 10)))
    X.sum_duplicates()
    return X, X @ random.normal(size=X.shape[1]) + 0.3 * random.normal(size=n) > 0


PAIR, OTHER_PAIR = tuple(workloads.PC_AND_MAC), ("sci.med", "sci.space")
SPORTS = ("rec.sport.baseball", "rec.sport.hockey")
VEHICLES = ("rec.autos", "rec.motorcycles")
POLITICS = ("talk.politics.guns", "talk.politics.mideast", "talk.politics.misc")
CHARACTERS = {"analyzer": "char_wb", "ngram_range": (3, 5)}
table = workloads.synthetic
TUNED = [
    ("2 newsgroups, words", partial(posts, PAIR), LinearSVC()),
    ("2 newsgroups, characters", partial(posts, PAIR, **CHARACTERS), LinearSVC()),
    ("20 newsgroups, words", posts, LinearSVC()),
    ("20 newsgroups, characters", partial(posts, step=10, **CHARACTERS), LinearSVC()),
    ("newsgroup halves", halves, LinearSVC(loss="hinge")),
    ("newsgroup halves", halves, LinearSVC(penalty="l1")),
    ("Reuters, earn", partial(reuters, "earn"), LinearSVC()),
    ("Adult", workloads.adult, LinearSVC()),
    ("Adult", workloads.adult, LinearSVC(loss="hinge")),
    ("Adult", workloads.adult, LinearSVC(penalty="l1", C=0.1)),
    ("tall table", partial(table, 100_000, 50), LinearSVC()),
    ("digits", workloads.digits, LinearSVC()),
    ("cancer, unscaled", partial(datasets.load_breast_cancer, return_X_y=True), LinearSVC()),
    ("iris", partial(workloads.small_set, datasets.load_iris), LinearSVC()),
    ("wine", workloads.wine, LinearSVR()),
    ("tall regression", partial(table, 100_000, 30, 0), LinearSVR(loss=SQUARED, epsilon=0.1)),
    ("2 other newsgroups, word pairs", partial(posts, OTHER_PAIR, ngram_range=(1, 2)), LinearSVC()),
    ("Reuters, grain", partial(reuters, "grain"), LinearSVC(penalty="l1")),
    ("mushroom", workloads.mushroom, LinearSVC()),
    ("short texts", partial(short_texts, 50_000), LinearSVC()),
    ("20 newsgroups, word pairs", partial(posts, step=6, ngram_range=(1, 2)), LinearSVC(C=0.5)),
    ("2 sports newsgroups", partial(posts, SPORTS, sublinear_tf=True), LinearSVC()),
    ("Reuters, crude", partial(reuters, "crude"), LinearSVC(penalty="l1")),
    ("sparse table", partial(table, 20_000, 400, density=0.05), LinearSVC()),
    ("Reuters, acq", partial(reuters, "acq"), LinearSVC(loss="hinge")),
    ("letter", workloads.letter, LinearSVC()),
    ("MNIST, odd or even", partial(workloads.mnist, True), LinearSVC(C=0.1)),
    ("California housing", workloads.housing, LinearSVR(epsilon=0.1)),
    ("diabetes", partial(workloads.small_set, datasets.load_diabetes), LinearSVR(loss=SQUARED)),
    ("300 dense features", partial(table, 10_000, 300, seed=1), LinearSVC()),
    ("wine cultivars", partial(workloads.small_set, datasets.load_wine), LinearSVC()),
]
ALONE = [  # for time and memory only: the peers' ladders would take minutes
    ("a million dense rows", partial(table, 1_000_000, 20), LinearSVC()),
    ("a million short texts", partial(short_texts, 1_000_000), LinearSVC()),
]
HELD_OUT = [  # when one of these guides a change, move it up and choose a new one
    (
        "3 politics newsgroups, word pairs",
        partial(posts, POLITICS, ngram_range=(1, 2)),
        LinearSVC(),
    ),
    ("2 vehicle newsgroups, characters", partial(posts, VEHICLES, **CHARACTERS), LinearSVC(C=3)),
    ("Reuters, trade", partial(reuters, "trade"), LinearSVC(penalty="l1", C=0.5)),
    ("Reuters, money-fx", partial(reuters, "money-fx"), LinearSVC(loss="hinge")),
    ("200 dense features", partial(table, 20_000, 200, 3, seed=2), LinearSVC(C=0.3)),
    ("spambase", partial(workloads.keel_table, "spambase"), LinearSVC()),
    ("satimage", partial(workloads.keel_table, "satimage"), LinearSVC()),
    ("compactiv", partial(workloads.keel_table, "regression/compactiv", True), LinearSVR()),
    ("cancer, scaled", partial(workloads.small_set, datasets.load_breast_cancer), LinearSVC()),
]


def objective(model: Any, X: Any, y: np.ndarray, fitted: tuple) -> float:
    """Summed over the classes."""
    weights = np.column_stack([np.atleast_2d(fitted[0]), fitted[1]])
    outputs = X @ weights[:, :-1].T + weights[:, -1]
    if is_classifier(model):
        signs = 2.0 * (y[:, None] == np.unique(y)[-len(weights) :]) - 1
        excess = 1 - signs * outputs
    else:
        excess = np.abs(y[:, None] - outputs) - model.epsilon
    loss = np.sum(np.maximum(excess, 0) ** (2 if "squared" in model.loss else 1))
    is_l1 = getattr(model, "penalty", "l2") == "l1"
    return model.C * loss + (np.abs(weights).sum() if is_l1 else np.square(weights).sum() / 2)


def fit_estimator(model: Any, X: Any, y: np.ndarray, tol: float) -> tuple:
    model.tol = tol
    model.fit(X, y)
    return model.coef_, model.intercept_


def fit_multicore(options: str, X: Any, y: np.ndarray, tol: float) -> tuple:
    model = import_module("liblinear.liblinearutil").train(y, X, f"{options} -e {tol} -B 1 -q")
    labels = [1] if model.is_regression_model() else model.get_labels()
    shape = X.shape[1] + 1, len(labels) if len(labels) > 2 else 1
    weights = np.ctypeslib.as_array(model.w, shape).T
    if len(labels) == 2:
        weights = weights * np.sign(labels[0] - labels[1])
    else:
        weights = weights[np.argsort(labels)]
    return weights[:, :-1], weights[:, -1]


def peers(model: Any, X: Any, y: np.ndarray) -> Iterator[tuple[str, Fit]]:
    """Those that are installed, the likely winners first."""
    shared = {k: v for k, v in model.get_params().items() if k not in ("n_jobs", "warm_start")}
    solvers = SOLVERS[shared.get("penalty", "l2"), model.loss]
    for form in sorted(solvers, reverse=not sparse.issparse(X)):
        if find_spec("liblinear"):
            options = f"-s {solvers[form]} -c {model.C} -p {shared.get('epsilon', 0)}"
            rows = sparse.csr_matrix(X)  # untimed: its own conversion of an array is very slow
            fit_multicore(options, rows[:2], y[:2], 1)  # compiles
            for threads in sorted({"", f" -m {CORES}" * (CORES > 1 and solvers[form] < 12)}):
                name = f"{'multi-core ' * bool(threads)}LIBLINEAR, {form}"
                yield name, partial(fit_multicore, options + threads, rows, y)
        given = {"dual": form == "dual", "random_state": 0}
        given["max_iter"] = 1000 if "squared" in model.loss else 100_000
        theirs = getattr(svm, type(model).__name__)(**shared | given)
        yield f"scikit-learn, {form}", partial(fit_estimator, theirs, X, y)
    if model.loss == "hinge" and find_spec("snapml"):
        from snapml import SupportVectorMachine

        given = {"fit_intercept": True, "n_jobs": CORES, "random_state": 0}
        theirs = SupportVectorMachine(regularizer=1 / model.C, **given)
        yield "Snap ML", partial(fit_estimator, theirs, X, y)
    if model.loss == "hinge" and find_spec("rehline") and not sparse.issparse(X):
        from rehline import plq_Ridge_Classifier

        theirs = plq_Ridge_Classifier({"name": "svm"}, C=model.C, max_iter=100_000)
        yield "ReHLine", partial(fit_estimator, theirs, X, y)


def timed(fit: Fit, tol: float) -> tuple[tuple, float]:
    start = time.perf_counter()
    return fit(tol), time.perf_counter() - start


def least_seconds(fit: Fit, tol: float, *so_far: float) -> float:
    """Of as many runs as fill a quarter of a second."""
    times = list(so_far)
    while sum(times) < 0.25:
        times.append(timed(fit, tol)[1])
    return min(times)


def climb(name: str, fit: Fit, excess_of: Callable) -> Iterator[Trial]:
    """Tighten the tolerance until a fit arrives."""
    for tol in TOLERANCES:
        fitted, seconds = timed(fit, tol)
        excess = excess_of(fitted)
        yield Trial(max(excess, EXCESS), seconds, name)
        if excess <= EXCESS:
            yield Trial(EXCESS, least_seconds(fit, tol, seconds), name)
            return


def within(limit: float, trials: Iterator[Trial]) -> list[Trial]:
    """The trials until one takes ``limit`` seconds. No peer can be interrupted, so it is forked."""

    def send() -> None:
        warnings.simplefilter("ignore")
        signal.setitimer(signal.ITIMER_REAL, limit)  # the signal ends the process
        for trial in trials:
            results.put(trial)
            signal.setitimer(signal.ITIMER_REAL, limit)

    context = multiprocessing.get_context("fork")
    results, child = context.SimpleQueue(), context.Process(target=send)
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGALRM):
        raise RuntimeError(f"A peer failed, with exit code {child.exitcode}.")
    results.put(None)
    return list(iter(results.get, None))


def compare(model: Any, X: Any, y: np.ndarray, ours: Fit) -> dict:
    least = objective(model, X, y, ours(1e-7))  # certified by the duality gap

    def excess_of(fitted: tuple) -> float:
        return objective(model, X, y, fitted) / least - 1

    seconds = min(climb("ours", ours, excess_of)).seconds
    best = Trial(np.inf, np.nan, "")
    for peer, fit in peers(model, X, y):
        limit = 1.2 * best.seconds if best.excess == EXCESS else PATIENCE * seconds
        best = min([best, *within(limit + 0.2, climb(peer, fit, excess_of))])
    return {
        "seconds": seconds,
        "peer": best.name,
        "peer_seconds": best.seconds,
        "peer_arrived": best.excess == EXCESS,
        "speedup": best.seconds / seconds,
    }


def measure(suite: str, name: str, load: Callable, model: Any) -> dict:
    X, y = load()[:2]
    y = y.astype(float)
    ours = partial(fit_estimator, clone(model).set_params(n_jobs=CORES), X, y)
    comparison = {} if suite == "alone" else compare(model, X, y, ours)
    tracemalloc.start()
    ours(model.tol)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return {
        "suite": suite,
        "workload": name,
        "estimator": repr(model),
        "rows": X.shape[0],
        "features": X.shape[1],
        **comparison,
        "default_seconds": least_seconds(ours, model.tol),
        "data_megabytes": size / 1e6,
        "peak_megabytes": peak / 1e6,
    }


def run() -> pd.DataFrame:
    """Return one row per workload. ``default_seconds`` is our time at the default ``tol``."""
    workloads.housing()  # fails now, and not minutes later, if the public files are missing
    suites = {"tuned": TUNED, "held out": HELD_OUT, "alone": ALONE}
    return pd.DataFrame(measure(suite, *case) for suite, cases in suites.items() for case in cases)
