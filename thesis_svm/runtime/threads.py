"""Share work between threads. Compiled functions release the GIL, so plain threads suffice.

Threads take the next piece when they are free, so a busy machine slows a fit only by the share
of processor time that it takes away.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import joblib

from thesis_svm.runtime.progress import Monitor

SMALLEST_PIECE_NS = 200e3  # waking a thread and calling it from Python take about half of this
_LARGEST_PIECE_NS = 50e6  # Python sees an interrupt only between pieces
if sys.platform == "linux":
    _this_core = ctypes.PyDLL(None).sched_getcpu


@cache
def available_cores() -> int:
    """Cores that this process may use, within its affinity mask and container quota."""
    return int(joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """Threads for ``n_jobs``. ``None`` means all cores, or a joblib worker's share of them."""
    if n_jobs == 0:
        raise ValueError("n_jobs=0 has no meaning: use None, a count, or -1 for all cores.")
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, available_cores() + 1 + n_jobs)
    share = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Dask set it in their workers
    if share.isdigit():
        return max(1, min(int(share), available_cores()))
    backend, _ = joblib.parallel.get_active_backend()
    return 1 if backend.nesting_level else available_cores()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(available_cores(), thread_name_prefix="thesis_svm")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def _other_cores() -> set[int]:
    """Where this thread may run but does not now. Only Linux tells."""
    return os.sched_getaffinity(0) - {_this_core()} if sys.platform == "linux" else set()


class Team:
    """Calls on other threads. The first error stops them all, and is raised once they have."""

    def __init__(self) -> None:
        self.monitor = Monitor()
        self._calls: list[Future] = []
        self._errors: list[BaseException] = []

    def start(self, task: Callable[[int], object], numbers: range) -> None:
        """Begin ``task(number)`` for each number, if a thread is free before `finish`."""
        with suppress(RuntimeError):  # once the main thread has ended, Python starts no more
            for number in numbers:
                self._calls.append(_pool().submit(self._attempt_on, _other_cores(), task, number))

    def _attempt_on(self, cores: set[int], task: Callable[[int], object], number: int) -> None:
        """In a virtual machine, a woken thread can share its waker's core for milliseconds."""
        if cores:
            with suppress(OSError):
                os.sched_setaffinity(0, cores)
        self.attempt(task, number)

    def attempt(self, task: Callable[[int], object], number: int) -> None:
        """Make a call on this thread."""
        try:
            self.monitor.run(task, number)
        except BaseException as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        """Stop the others."""
        self._errors.append(error)
        self.monitor.close()

    def finish(self) -> None:
        """Wait for the calls that have begun."""
        with self.monitor:
            for call in self._calls:
                if not call.cancel():
                    call.exception()
        if self._errors:
            raise self._errors[0]


def for_each(task: Callable[[int], object], count: int, n_threads: int) -> None:
    """Call ``task(0)`` to ``task(count - 1)``, on this thread and ``n_threads - 1`` others."""
    pending, team = iter(range(count)), Team()

    def work(number: int) -> None:
        if number == 0:  # in here, an interrupt stops the threads that have started
            team.start(work, range(1, min(n_threads, count)))
        for index in pending:
            team.monitor.report(0, 0.0)
            task(index)

    team.attempt(work, 0)
    team.finish()


def for_ranges(
    task: Callable[[int, int], object], count: int, nanoseconds: float, n_threads: int
) -> None:
    """Cover ``range(count)`` with calls ``task(start, stop)`` that take ``nanoseconds`` in all."""
    worth_sharing = min(nanoseconds / SMALLEST_PIECE_NS, 4 * n_threads) if n_threads > 1 else 1
    pieces = min(count, int(max(worth_sharing, nanoseconds / _LARGEST_PIECE_NS)))
    if pieces <= 1:
        task(0, count)
    else:
        # From the end: in a triangle the last pieces are the largest, and should not come last.
        ends = [count * k // pieces for k in range(pieces, -1, -1)]
        for_each(lambda k: task(ends[k + 1], ends[k]), pieces, n_threads)
