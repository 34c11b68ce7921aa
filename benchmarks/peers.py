"""Fit and predict beside LIBSVM and scikit-learn-intelex, each on the input that suits it best.

Every measurement runs in a process of its own, through the public estimator at default settings.
A time is the least of several runs, and memory is the peak above the loaded data.
"""

import importlib
import importlib.util
import multiprocessing
import re
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.optimality import model_gap
from benchmarks.workloads import WORKLOADS, Data, Workload

MODULES = {
    "thesis_svm": "thesis_svm",
    "intelex": "sklearnex.svm",
    "LIBSVM": "sklearn.svm",
}
PEERS = ["intelex", "LIBSVM"]
LONGEST_SECONDS = 150
HOPELESS = 1.5, 1.0  # a form is stopped at this many times the best peer's fit, but not before 1 s


class Entry(NamedTuple):
    library: str
    form: str  # of the input: "dense" or "CSR"
    dtype: str = "float64"


def entries(workload: Workload, data: Data) -> list[Entry]:
    """Ours on the data as it comes, and the peers on every form that could be their best."""
    given = "CSR" if sparse.issparse(data.X) else "dense"
    forms = [given]
    if given == "dense" and np.count_nonzero(data.X) < data.X.size / 2:
        forms.append("CSR")
    elif given == "CSR" and data.X.shape[1] <= 1000:
        forms.append("dense")
    found = [Entry("thesis_svm", given)]
    if importlib.util.find_spec("sklearnex") and workload.estimator not in ("OneClassSVM", "SVDD"):
        found += [
            Entry("intelex", form, dtype) for dtype in ("float32", "float64") for form in forms
        ]
    found += [Entry("LIBSVM", form) for form in reversed(forms)]
    return found


def make_model(workload: Workload, library: str) -> Any:
    module = importlib.import_module(MODULES[library])
    stand_in = module.OneClassSVM if workload.estimator == "SVDD" else None
    return getattr(module, workload.estimator, stand_in)(**workload.parameters)


def convert(X: Any, entry: Entry) -> Any:
    if entry.form == "CSR":
        return sparse.csr_matrix(X, dtype=entry.dtype)
    return np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, dtype=entry.dtype)


def least_seconds(call: Callable[[], object], budget: float = 0.4) -> float:
    times: list[float] = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(call: Callable[[], object]) -> float:
    """How far the call raises the resident set. Only Linux can reset the peak."""
    status, reset = Path("/proc/self/status"), Path("/proc/self/clear_refs")
    if not reset.exists():
        call()
        return np.nan

    def peak() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) / 1024

    reset.write_text("5")
    before = peak()
    call()
    return peak() - before


def measure(workload: Workload, entry: Entry, data: Data, to_beat: float, pipe: Any) -> None:
    """Send word when the first fit starts and when it ends, and then the measurements.

    The gap takes long to compute, so a form gets one only if it is its library's fastest so far.
    """
    warnings.simplefilter("ignore")
    X, X_test = convert(data.X, entry), convert(data.X_test, entry)
    model = make_model(workload, entry.library)
    warm_up(entry)
    pipe.send("started")
    start = time.perf_counter()
    memory = peak_megabytes(lambda: model.fit(X, data.y, data.weights))
    seconds = time.perf_counter() - start
    pipe.send("fitted")
    if entry.library == "intelex" and not hasattr(model, "_onedal_estimator"):
        pipe.send({"note": "fell back to LIBSVM"})
        return
    if seconds < 1 or entry.library == "thesis_svm":
        seconds = min(seconds, least_seconds(lambda: model.fit(X, data.y, data.weights)))
    one_row, predicted = X_test[:1], []
    result = {
        "fit_s": seconds,
        "predict_s": least_seconds(lambda: predicted.append(model.predict(X_test)), 0.15),
        "one_row_s": least_seconds(lambda: model.predict(one_row), 0.03),
        "peak_mb": memory,
        "kkt_gap": model_gap(model, data) if seconds < to_beat else np.nan,
    }
    if "SVR" in workload.estimator:
        result["score"] = 1 - np.mean((predicted[0] - data.y_test) ** 2) / data.y_test.var()
    else:
        inside = np.ones(len(data.y_test))
        result["score"] = np.mean(
            predicted[0] == (data.y_test if "SVC" in workload.estimator else inside)
        )
    pipe.send(result)


def warm_up(entry: Entry) -> None:
    """Load a library's code and start its threads, so that neither counts as memory."""
    X = np.random.default_rng(0).normal(size=(700, 2))
    model = importlib.import_module(MODULES[entry.library]).SVC(C=100)
    model.fit(convert(X, entry), X[:, 0] * X[:, 1] > 0).predict(convert(X, entry))


def in_own_process(workload: Workload, entry: Entry, data: Data, best: dict) -> dict[str, Any]:
    limit = min(LONGEST_SECONDS, max(HOPELESS[0] * min(best[name] for name in PEERS), HOPELESS[1]))
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.peers", "thesis_svm.estimators", "sklearnex.svm"])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(
        target=measure, args=(workload, entry, data, best[entry.library], sender)
    )
    process.start()
    sender.close()
    try:
        receiver.recv()
        if not receiver.poll(limit):
            return {"note": f"stopped after {limit:.1f} s"}
        receiver.recv()
        return receiver.recv()
    except EOFError:
        return {"note": "failed"}
    finally:
        process.kill()
        process.join()


def run_workload(workload: Workload) -> pd.DataFrame:
    data = workload.load()
    settings = ", ".join(f"{name}={value}" for name, value in workload.parameters.items())
    description = {
        "suite": workload.suite,
        "workload": workload.name,
        "estimator": f"{workload.estimator}({settings})",
        "rows": data.X.shape[0],
        "features": data.X.shape[1],
        "test_rows": data.X_test.shape[0],
    }
    rows, best = [], dict.fromkeys(MODULES, np.inf)
    # Whatever numba has yet to compile for this workload, it compiles and caches here.
    model = make_model(workload, "thesis_svm").fit(data.X, data.y, data.weights)
    for some in (data.X_test, data.X_test[:1]):
        model.predict(some)
    for entry in entries(workload, data):
        result = in_own_process(workload, entry, data, best)
        best[entry.library] = min(best[entry.library], result.get("fit_s", np.inf))
        rows.append(description | entry._asdict() | {"note": ""} | result)
    return pd.DataFrame(rows)


def ratios(results: pd.DataFrame) -> pd.DataFrame:
    """For each workload and operation, the fastest peer's time over ours."""
    times, keys = ["fit_s", "predict_s", "one_row_s"], ["suite", "workload"]
    ours = results[results.library == "thesis_svm"].set_index(keys)[times]
    return results[results.library.isin(PEERS)].groupby(keys, sort=False)[times].min() / ours


def run() -> pd.DataFrame:
    tables = []
    for workload in WORKLOADS:
        try:
            tables.append(run_workload(workload))
        except FileNotFoundError as error:
            print(f"\nSkipped {workload.name}, for want of BENCHMARK_DATA: {error}")
            continue
        print(f"\n{workload.name}: {tables[-1].estimator[0]}")
        shown = tables[-1].loc[:, "library":]
        print(shown.to_string(index=False, na_rep="", float_format="{:.4g}".format), flush=True)
    results = pd.concat(tables, ignore_index=True)
    speedups = ratios(results)
    print(f"\nThe fastest peer's time over ours\n{speedups.round(1).to_string()}")
    print(f"\nGeometric means\n{np.exp(np.log(speedups).groupby('suite').mean()).round(1)}")
    return results
