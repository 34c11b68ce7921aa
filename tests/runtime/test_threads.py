import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError

import joblib
import numpy as np
import pytest

from tests.truth import sample
from thesis_svm import SVC
from thesis_svm.runtime.progress import Monitor
from thesis_svm.runtime.threads import available_cores, for_each, thread_count


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_share_the_cores(backend, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert thread_count(None) == available_cores()
    counts = joblib.Parallel(2, backend=backend)(joblib.delayed(thread_count)(None) for _ in "ab")
    assert max(counts) <= max(1, available_cores() // 2)


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        for_each(lambda index: 1 / (index - 37), 100, n_threads=2)


def test_an_error_stops_work_under_a_monitor_of_its_own():
    monitor, has_begun, stops = Monitor(), threading.Event(), []

    def work(index):
        if threading.current_thread() is threading.main_thread():
            has_begun.wait(10)
            raise ZeroDivisionError
        has_begun.set()
        with pytest.raises(CancelledError):
            for _ in range(1000):
                monitor.report(0, 0.0)
                time.sleep(0.01)
        stops.append(index)

    with pytest.raises(ZeroDivisionError):
        for_each(lambda index: monitor.run(work, index), 2, n_threads=2)
    assert stops


def decision_values():
    X, y = sample(3000)
    return SVC(n_jobs=2).fit(X, y).decision_function(X)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_work_after_a_fork():
    expected = decision_values()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(decision_values).get(120), expected)


def test_a_generic_processor_gives_the_same_model(tmp_path):
    X, y = sample(300, 40, n_classes=3)
    np.savez(tmp_path / "data.npz", X=X, y=y)
    script = (
        "import gc, numpy as np, thesis_svm; data = np.load('data.npz'); "
        "model = thesis_svm.SVC(decision_function_shape='ovo').fit(data['X'], data['y']); "
        "np.save('values.npy', model.decision_function(data['X'])); assert gc.isenabled()"
    )
    variables = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr.count("compiling")) == (0, 1), run.stderr
    expected = SVC(decision_function_shape="ovo").fit(X, y).decision_function(X)
    np.testing.assert_allclose(np.load(tmp_path / "values.npy"), expected, atol=3e-3)
