"""The inner level of the fast solver: a few hundred variables, on their stored kernel matrix.

Blocks get plain SMO in float32 until it first crawls, and from then on float64 and Newton's
method: a problem that is ill-conditioned in one block is so in the next.
"""

from typing import Any

import numpy as np

from thesis_svm.kernels.matrix import Matrix, write_block
from thesis_svm.kernels.source import Source
from thesis_svm.runtime.compiling import inner
from thesis_svm.runtime.crew import Worker
from thesis_svm.runtime.linking import separate
from thesis_svm.runtime.stack import take
from thesis_svm.runtime.vector import padded
from thesis_svm.solvers.jobs import Job
from thesis_svm.solvers.working_set.cholesky import Factor, new_factor
from thesis_svm.solvers.working_set.newton import LARGEST_FACTOR, newton_price, smo_and_newton_steps
from thesis_svm.solvers.working_set.state import Run, ridge_at, steps_left
from thesis_svm.solvers.working_set.vector_smo import smo_steps, step_time

_SWITCH_PRICE = 3  # in Newton's first turns: float64 doubles the cost of all that follows


@inner
def _patience(n: int) -> int:
    """SMO steps on n variables that are taken before asking whether it crawls."""
    return 10 * n + 200


@separate
def solve_stored(
    worker: Worker, run: Run, block: np.ndarray, part: Job, factor: Factor, goal: float
) -> None:
    """Work towards a gap of ``goal`` for a bounded number of steps, on the matrix ``block``.

    ``factor`` carries Newton's method over from an earlier call on the same matrix, if it has room.
    """
    problem, beta, residual, n = part.problem, part.beta, part.residual, len(part.beta)
    diagonal = take(worker, n if problem.ridge else 0, block.dtype)
    for k in range(len(diagonal)):
        diagonal[k] = block[k, k]
        block[k, k] += ridge_at(problem, k)
    if block.itemsize == 8:
        if len(factor.members) < n:
            factor = new_factor(worker, min(n, LARGEST_FACTOR))
        limit = min(20 * _patience(n), steps_left(run))
        steps, gap = smo_and_newton_steps(
            worker, block, problem, beta, residual, factor, goal, limit
        )
    else:
        limit = min(_patience(n), steps_left(run))
        steps, gap = smo_steps(worker, block, problem, beta, residual, goal, limit)
        if gap > goal and steps == limit:
            worth = _SWITCH_PRICE * newton_price(problem, beta, 0) / step_time(block)
            limit = min(int(worth), steps_left(run) - steps)
            more, gap = smo_steps(worker, block, problem, beta, residual, goal, limit)
            steps, run.crawls = steps + more, gap > goal
    for k in range(len(diagonal)):
        block[k, k] = diagonal[k]
    run.steps += steps
    worker.steps += steps


@separate
def solve_block(
    worker: Worker,
    run: Run,
    source: Source,
    matrix: Matrix,
    rows: np.ndarray,
    part: Job,
    goal: float,
    dtype: Any,
) -> None:
    """Solve ``part``, the problem of the variables ``rows``, on a matrix of this precision."""
    block = take(worker, (padded(len(rows)), padded(len(rows))), dtype)
    write_block(worker, source, matrix, rows, block)
    solve_stored(worker, run, block, part, new_factor(worker, 0), goal)
