"""The threads of one compiled computation. Each has a *worker*: a record that the code passes on.

A worker counts its work, and every few hundredths of a second calls Python, which shows progress
and raises any interrupt. Its first such call starts the other threads, so a short computation
never waits for them. A thread that runs out of work of its own takes pieces of the others' loops.
"""

import ctypes
import os
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from thesis_svm.runtime.compiling import inner
from thesis_svm.runtime.linking import in_python, object_at, run_piece, separate
from thesis_svm.runtime.progress import Monitor
from thesis_svm.runtime.stack import STACK_FIELDS, Stack
from thesis_svm.runtime.threads import Team

_FIRST_REPORT_NS, _REPORT_NS = 1e5, 3e7
_SMALLEST_PIECE_NS = 8e3
_PIECES_PER_THREAD = 8
_IDLE_TURNS, _MOST_PIECES, _NAP_SECONDS = 5000, 100, 2e-4

# A worker's board, where it posts a loop. The first four entries change atomically.
_BUSY, _UNCLAIMED, _UNFINISHED, _HELPED, _CODE, _OPERANDS, _FIRST, _COUNT, _PIECES = range(9)
_FIELDS = [("crew", "i8"), ("n_threads", "i8"), ("steps", "i8"), ("gap", "f8"), ("credit", "f8")]
WORKER = np.dtype([*STACK_FIELDS, *_FIELDS, ("apart", "i8", 8), ("board", "i8", 16)], align=True)
Worker = Any

_system: Any = ctypes.CDLL("kernel32" if os.name == "nt" else None)
_yield = _system.SwitchToThread if os.name == "nt" else _system.sched_yield
binding.add_symbol("thesis_svm_yield", ctypes.cast(_yield, ctypes.c_void_p).value)
_give_way = types.ExternalFunction("thesis_svm_yield", types.int32())  # to any other program


class _Crew:
    """Workers and their stacks. A crew that has needed little memory is used again."""

    def __init__(self, n_threads: int) -> None:
        self._stacks = [Stack() for _ in range(n_threads)]
        self._workers = np.zeros(n_threads, WORKER)
        for number, stack in enumerate(self._stacks):
            state = 0, 0, id(stack), id(self), n_threads, 0, 0.0, _FIRST_REPORT_NS, 0, 0
            self._workers[number] = state
        self.leader, self._monitor = self._workers[0], _UNWATCHED
        self._team: Team | None = None
        self._works: list[Callable[[Worker], object]] = []

    @classmethod
    def hire(cls, n_threads: int) -> "_Crew":
        try:
            return _idle[n_threads].pop()
        except IndexError:
            return cls(n_threads)

    def dismiss(self) -> None:
        if self._stacks[0].rewind(self.leader):
            _idle[len(self._stacks)].append(self)

    def run(self, works: list[Callable[[Worker], object]], monitor: Monitor) -> None:
        """Give the first threads a work each. The others only help with loops."""
        self._works, self._monitor = works, monitor
        self.leader["credit"], self.leader["steps"] = _FIRST_REPORT_NS, 0
        try:
            self._serve(0)
        except BaseException as error:
            if self._team is None:
                raise
            self._team.fail(error)
        finally:
            team, self._team = self._team, None
            if team is not None:
                team.finish()
        if team is None:
            self._works, self._monitor = [], _UNWATCHED
            self.dismiss()

    def _serve(self, number: int) -> None:
        worker = self._workers[number]
        if number < len(self._works):
            worker["board"][_BUSY] = True
            try:
                self._works[number](worker)
            finally:
                worker["board"][_BUSY] = False
            self._monitor.report(int(worker["steps"]), worker["gap"])
        while self._team is not None and (taken := _help_others(self._workers)) >= 0:
            if not taken:
                time.sleep(_NAP_SECONDS)

    def report(self, steps: int, gap: float) -> None:
        """Show a worker's progress, and raise if it should stop."""
        self._monitor.report(steps, gap)
        if self._team is not None:
            self._team.monitor.report(0, gap)
        elif len(self._workers) > 1 and self.leader["board"][_BUSY]:
            self._team = Team()
            self._team.start(self._serve, range(1, len(self._workers)))


_idle: defaultdict[int, list[_Crew]] = defaultdict(list)
_UNWATCHED = Monitor()


def run_alone(work: Callable[..., Any], *arguments: Any) -> Any:
    """Return ``work(worker, *arguments)``, done on this thread."""
    crew = _Crew.hire(1)
    result = work(crew.leader, *arguments)
    crew.dismiss()
    return result


def run_with_help(n_threads: int, work: Callable[..., None], *arguments: Any) -> None:
    """Do the work on this thread, while others help with its loops if it lasts."""
    _Crew.hire(n_threads).run([lambda worker: work(worker, *arguments)], _UNWATCHED)


def run_everywhere(
    n_threads: int, monitor: Monitor, work: Callable[..., None], *arguments: Any
) -> None:
    """Do the work on every thread. It must share itself out, as with `add_atomically`."""
    _Crew.hire(n_threads).run([lambda worker: work(worker, *arguments)] * n_threads, monitor)


@in_python
def _report(crew: int, steps: int, gap: float) -> int:
    object_at(crew).report(steps, gap)
    return 0


@inner
def count_work(worker: Worker, nanoseconds: float) -> None:
    """Note that about so much work is done. No clock is read, so load cannot change a result."""
    worker.credit -= nanoseconds
    if worker.credit < 0:
        _report(worker.crew, worker.steps, worker.gap)
        worker.credit, worker.steps = _REPORT_NS, 0


def _atomic(emit: Callable[..., Any]) -> Any:
    def operation(typing: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data = context.make_array(array)(context, builder, values[0]).data
            return emit(builder, cgutils.gep_inbounds(builder, data, values[1]), values[2])

        return types.int64(array, types.int64, types.int64), generate

    return intrinsic(operation)


# Each returns what the entry held before.
add_atomically = _atomic(lambda builder, at, value: builder.atomic_rmw("add", at, value, "seq_cst"))
_exchange = _atomic(lambda builder, at, value: builder.atomic_rmw("xchg", at, value, "seq_cst"))
_read = _atomic(lambda builder, at, _: builder.load_atomic(at, "acquire", 8))


@inner
def _do_piece(board: np.ndarray, piece: int) -> None:
    first = board[_FIRST] + board[_COUNT] * piece // board[_PIECES]
    last = board[_FIRST] + board[_COUNT] * (piece + 1) // board[_PIECES]
    run_piece((board[_CODE], board[_OPERANDS]), first, last)
    add_atomically(board, _UNFINISHED, -1)


@inner
def share(worker: Worker, task: tuple[int, int], count: int, nanoseconds: float) -> None:
    """Do a task of `in_pieces` over ``range(count)``, with whichever threads are free."""
    if nanoseconds < 2 * _SMALLEST_PIECE_NS:
        run_piece(task, 0, count)
        worker.credit -= nanoseconds
    else:
        _post(worker, task, count, nanoseconds)


@separate
def _post(worker: Worker, task: tuple[int, int], count: int, nanoseconds: float) -> None:
    """The owner takes pieces from the front and helpers from the back, so caches stay warm."""
    board, waves = worker.board, int(nanoseconds / _REPORT_NS) + 1
    pieces = min(int(nanoseconds / _SMALLEST_PIECE_NS), _PIECES_PER_THREAD * worker.n_threads)
    for wave in range(waves):  # an interrupt can rise between two, when nobody holds a piece
        count_work(worker, nanoseconds / waves)
        board[_CODE], board[_OPERANDS] = task
        board[_FIRST] = count * wave // waves
        board[_COUNT] = count * (wave + 1) // waves - board[_FIRST]
        board[_PIECES] = min(pieces if worker.n_threads > 1 else 1, board[_COUNT])
        board[_UNFINISHED], board[_HELPED] = board[_PIECES], 0
        _exchange(board, _UNCLAIMED, board[_PIECES])
        piece = 0
        while add_atomically(board, _UNCLAIMED, -1) > 0:
            _do_piece(board, piece)
            piece += 1
        while _read(board, _UNFINISHED, 0):
            _give_way()


@separate
def _help_others(workers: np.ndarray) -> int:
    """Take pieces for a short while. Return how many, or -1 once nobody is at work."""
    taken = 0
    for _ in range(_IDLE_TURNS):
        anyone_works = False
        for number in range(len(workers)):
            board = workers[number].board
            anyone_works |= _read(board, _BUSY, 0) != 0
            if _read(board, _UNCLAIMED, 0) > 0 and add_atomically(board, _UNCLAIMED, -1) > 0:
                _do_piece(board, board[_PIECES] - 1 - add_atomically(board, _HELPED, 1))
                taken += 1
        if not anyone_works or taken >= _MOST_PIECES:
            break
        _give_way()
    return taken if anyone_works else -1
