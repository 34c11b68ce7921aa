"""The outer level of the fast solver: rounds on working sets, in one precision.

A round picks some violators, solves for them on their own small kernel matrix, and updates every
residual in one pass. Once most variables have settled, the rest become a smaller problem for the
same method.
"""

import numpy as np

from thesis_svm.kernels.formulas import DOUBLE, LINEAR
from thesis_svm.kernels.matrix import COMPUTED, TO_BE_WHOLE, Matrix, store_whole, subtract_product
from thesis_svm.kernels.source import Source
from thesis_svm.runtime.compiling import inner
from thesis_svm.runtime.crew import Worker, count_work
from thesis_svm.runtime.linking import separate
from thesis_svm.runtime.stack import count_up, take, zeros
from thesis_svm.solvers.jobs import Job
from thesis_svm.solvers.problem import count_free, is_free
from thesis_svm.solvers.stall import has_stalled, new_watch
from thesis_svm.solvers.working_set.block import solve_block, solve_stored
from thesis_svm.solvers.working_set.cholesky import Factor, new_factor
from thesis_svm.solvers.working_set.precision import next_goal
from thesis_svm.solvers.working_set.selection import (
    Survey,
    contenders,
    near_centre,
    new_survey,
    take_survey,
    working_set,
)
from thesis_svm.solvers.working_set.state import Run, part_of, ridge_at, steps_left
from thesis_svm.solvers.working_set.storage import largest_set, open_matrix, pays_whole
from thesis_svm.solvers.working_set.vector_smo import LARGEST_RESIDUAL

# A working set's first size, and the share of n, between two limits, that it usually grows to.
_FIRST_SET, _SET_SHARE, _SMALL_SET, _LARGE_SET = 32, 0.08, 96, 1024
_SLOW_ROUNDS, _VERY_SLOW = 3, 40
# A round cuts its own gap to a share of the whole one: more would be undone by the next round.
_ROUND_GOAL = 0.1
_LAST_ROUND_GOAL = 0.02  # when it holds all the variables that are likely to move
_WHOLE_GOAL = 1e-5  # when it holds them all
_REACH = 0.2  # of the gap; a variable further than that from a violation is unlikely to move
_SHRINK_SHARE = 0.2  # of the variables; with fewer likely to move, the others are set aside
_USES_OF_A_FREE_ROW = 4.0
_ROUND_STEPS = 100  # with a few for each variable: what a round costs besides its own steps


@separate
def update_residuals(
    worker: Worker, source: Source, matrix: Matrix, job: Job, change: np.ndarray
) -> None:
    """Account for a ``change`` of the variables."""
    subtract_product(worker, source, matrix, change, job.residual)
    for i in range(len(change) if job.problem.ridge else 0):
        job.residual[i] -= ridge_at(job.problem, i) * change[i]


@separate
def _round(
    worker: Worker,
    run: Run,
    source: Source,
    matrix: Matrix,
    job: Job,
    rows: np.ndarray,
    goal: float,
    shrinks: bool,
) -> None:
    """Solve for the variables ``rows``, and update every residual."""
    part, dtype = part_of(worker, job, rows), matrix.stored.dtype
    if shrinks:
        uses = _USES_OF_A_FREE_ROW * count_free(part.problem, part.beta)
        is_whole = len(rows) <= largest_set(run, 0.0) and pays_whole(source, len(rows), uses, 0.5)
        smaller = open_matrix(worker, run, source, part.samples, is_whole, dtype)
        descend(worker, run, source, smaller, part, new_factor(worker, 0), goal)
    elif run.crawls:
        solve_block(worker, run, source, matrix, rows, part, goal, DOUBLE)
    else:
        solve_block(worker, run, source, matrix, rows, part, goal, dtype)
    change = zeros(worker, len(job.beta))
    for k, row in enumerate(rows):
        change[row], job.beta[row] = part.beta[k] - job.beta[row], part.beta[k]
    update_residuals(worker, source, matrix, job, change)


@separate
def _whole_round(
    worker: Worker,
    run: Run,
    source: Source,
    matrix: Matrix,
    job: Job,
    factor: Factor,
    goal: float,
) -> None:
    """Solve for all the variables, on the stored matrix itself if that is their matrix."""
    n, stored = len(job.beta), matrix.stored
    if run.crawls and stored.itemsize < 8:
        solve_block(worker, run, source, matrix, count_up(worker, n), job, goal, DOUBLE)
        return
    store_whole(worker, source, matrix)
    if n == len(matrix.panels.columns):
        solve_stored(worker, run, stored, job, factor, goal)
    else:
        solve_block(worker, run, source, matrix, count_up(worker, n), job, goal, stored.dtype)


@inner
def _usual_size(n: int) -> int:
    return min(max(int(_SET_SHARE * n), _SMALL_SET), _LARGE_SET)


@separate
def _choose(
    worker: Worker,
    survey: Survey,
    gap: float,
    size: int,
    may_shrink: bool,
    rows: np.ndarray,
    n_before: int,
) -> tuple[int, bool, float]:
    """Write a round's variables into ``rows``: all that are likely to move, or a working set.

    Return how many they are, whether they are the former, and the round's share of the gap.
    """
    n, unsettled = survey.ends[2], contenders(survey, 0.0, rows[:0])
    may_shrink &= unsettled > _usual_size(n)
    if may_shrink and near_centre(survey, _REACH * gap, rows[:0]) <= _SHRINK_SHARE * n:
        return near_centre(survey, _REACH * gap, rows), True, _LAST_ROUND_GOAL
    share = _LAST_ROUND_GOAL if unsettled <= size else _ROUND_GOAL
    return working_set(worker, survey, size, rows, n_before), False, share


@separate
def _next_size(job: Job, rows: np.ndarray, size: int, slow_rounds: int) -> int:
    """The size of the working set that follows ``rows``.

    It grows to the usual size while a good part of it are support vectors. It grows further if
    the free variables of an ill-conditioned problem do not fit, so that each round undoes part of
    the last. The sign of that is a gap that stops halving.
    """
    support, free, usual = 0, 0, _usual_size(len(job.beta))
    for row in rows:
        support += job.beta[row] != 0
        free += is_free(job.problem, job.beta, row)
    if size < usual and 4 * support > size:
        return min(4 * size, usual)
    is_crowded = 2 * free > size or slow_rounds > _VERY_SLOW + len(job.beta) / size
    return 2 * size if is_crowded and slow_rounds >= _SLOW_ROUNDS else size


@separate
def descend(
    worker: Worker,
    run: Run,
    source: Source,
    matrix: Matrix,
    job: Job,
    factor: Factor,
    given_goal: float,
) -> None:
    """Take rounds until the gap is within the goal or the rounding error, or stalls.

    Without a ``given_goal``, the goal is the run's tolerance.
    """
    problem, beta, residual, n = job.problem, job.beta, job.residual, len(job.beta)
    survey, watch = new_survey(worker, problem), new_watch(worker, n)
    stored, rows = matrix.stored, take(worker, n + 1, np.int64)
    keeps_rows, can_store = matrix.mode[0] != COMPUTED, len(stored) >= stored.shape[1]
    is_whole = matrix.mode[0] >= TO_BE_WHOLE or len(factor.members) > 0
    largest = largest_set(run, stored.size * stored.itemsize * keeps_rows)
    size = min(max(_FIRST_SET, 3 * count_free(problem, beta) // 2), largest)
    n_rows = last_steps = overhead = slow_rounds = 0
    first_step, gap_to_halve = run.steps, np.inf
    while True:
        gap, steps = take_survey(survey, problem, beta, residual), run.steps
        goal = next_goal(run, job, survey, stored.itemsize, given_goal)
        worker.gap = worker.gap if given_goal else gap
        count_work(worker, 3.0 * n + 500)
        if not gap > goal or steps_left(run) <= 0:
            return
        if has_stalled(watch, problem, beta, residual, gap, steps - first_step + overhead):
            run.has_stalled = stored.itemsize == 8  # in float32 there is still float64 to try
            return
        overhead, slow_rounds = overhead + _ROUND_STEPS + 8 * size, slow_rounds + 1
        if gap < gap_to_halve / 2:
            slow_rounds, gap_to_halve = 0, gap
        if n_rows:
            # Where a pass is cheap, the set's own matrix is the cost, and pays only by many steps.
            may_grow = last_steps >= size or not (keeps_rows or source.kernel.kind == LINEAR)
            grown = min(_next_size(job, rows[:n_rows], size, slow_rounds * may_grow), largest)
            size, slow_rounds = grown, 0 if grown > size else slow_rounds
        gap = min(gap, LARGEST_RESIDUAL)
        needs_copy = run.crawls or stored.itemsize == 8 or n > len(stored)
        if can_store and (is_whole or 2 * n <= 3 * size) and (n <= largest or not needs_copy):
            _whole_round(worker, run, source, matrix, job, factor, max(goal, _WHOLE_GOAL * gap))
        else:
            may_shrink = run.shrinking and not keeps_rows
            count, shrinks, share = _choose(worker, survey, gap, size, may_shrink, rows, n_rows)
            goal, n_rows = max(goal, share * gap), 0 if shrinks else count
            _round(worker, run, source, matrix, job, rows[:count], goal, shrinks)
        last_steps = run.steps - steps
        if not last_steps:
            return
