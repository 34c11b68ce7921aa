"""Solve one job: in float32 as far as that can be trusted, and then in float64.

Every fit and every point of a loss surface comes through `solve_job`.
"""

import numpy as np

from thesis_svm.kernels.formulas import DOUBLE, SINGLE
from thesis_svm.kernels.matrix import TO_BE_WHOLE, WHOLE
from thesis_svm.kernels.shared import OwnBlocks, write_pair
from thesis_svm.kernels.source import Source
from thesis_svm.runtime.crew import Worker
from thesis_svm.runtime.linking import separate
from thesis_svm.runtime.stack import count_nonzero, take
from thesis_svm.solvers.jobs import START, STOP, Batch, Job, keep_solution, new_job, resume
from thesis_svm.solvers.starts import stretch
from thesis_svm.solvers.working_set.cholesky import new_factor
from thesis_svm.solvers.working_set.descent import descend, update_residuals
from thesis_svm.solvers.working_set.precision import (
    doubt,
    had_drifted,
    has_converged,
    recheck,
    trusts_single,
)
from thesis_svm.solvers.working_set.selection import new_survey, take_survey
from thesis_svm.solvers.working_set.state import Run, steps_left
from thesis_svm.solvers.working_set.storage import (
    largest_set,
    open_matrix,
    wants_whole,
)

_TRIES = 4  # descents at one cost, while the residuals of far-out rows turn out to have drifted


@separate
def solve_job(
    worker: Worker,
    run: Run,
    source: Source,
    samples: np.ndarray,
    sensitivity: np.ndarray,
    blocks: OwnBlocks,
    batch: Batch,
    number: int,
) -> None:
    """Solve a job for each cost."""
    job = new_job(worker, batch, number, samples, sensitivity)
    own = job.samples[: len(samples)]  # a sample may have two variables
    run.position, run.steps, run.error, run.crawls, run.has_stalled = 0, 0, 0.0, False, False
    if run.is_single:
        _in_single(worker, run, source, job, own, blocks, batch, number)
    if run.position < len(batch.costs):
        _in_double(worker, run, source, job, own, batch, number)


@separate
def _in_single(
    worker: Worker,
    run: Run,
    source: Source,
    job: Job,
    samples: np.ndarray,
    blocks: OwnBlocks,
    batch: Batch,
    number: int,
) -> None:
    """Follow the costs up to the first whose solution is in doubt."""
    n, ends = len(samples), batch.segments[number]
    split = ends[0, STOP] - ends[0, START]
    is_shared = max(split, n - split) <= blocks.values.shape[1]
    computed, unexplained = 0.25 if is_shared else 0.5, job.beta
    if len(batch.earlier):
        unexplained = take(worker, n, np.float64)
        resume(batch, number, job, unexplained)
    is_whole = wants_whole(worker, source, job, n, len(batch.costs), computed)
    matrix = open_matrix(worker, run, source, samples, is_whole, SINGLE)
    if is_shared and matrix.mode[0] == TO_BE_WHOLE:
        firsts = ends[0, START], ends[1, START]
        write_pair(worker, source, blocks, firsts, samples, split, matrix.stored)
        matrix.mode[0] = WHOLE
    if count_nonzero(unexplained):
        update_residuals(worker, source, matrix, job, unexplained)
    while run.position < len(batch.costs):
        descend(worker, run, source, matrix, job, new_factor(worker, 0), 0.0)
        is_trusted = trusts_single(worker, run, source, job)
        if not is_trusted and steps_left(run) > 0:
            return
        _advance(run, job, batch, number, is_trusted)
        if run.crawls:  # along a path, float64 can keep Newton's factor
            return


@separate
def _in_double(
    worker: Worker,
    run: Run,
    source: Source,
    job: Job,
    samples: np.ndarray,
    batch: Batch,
    number: int,
) -> None:
    """Follow the remaining costs, recomputing the residuals from float32 that come to matter."""
    n, is_path = len(job.beta), len(batch.costs) > 1
    matrix = open_matrix(worker, run, source, samples, False, DOUBLE)
    survey = new_survey(worker, job.problem)
    factor = new_factor(worker, n if is_path and n <= largest_set(run, 0.0) else 0)
    is_exact = take(worker, n, np.bool_)
    is_exact[:] = is_path or not run.is_single
    if is_exact[0]:
        for i in range(n):
            job.residual[i] = job.problem.target[i]
        update_residuals(worker, source, matrix, job, job.beta)
    margin = doubt(run, survey, take_survey(survey, job.problem, job.beta, job.residual))
    run.error = 0.0
    recheck(worker, source, job, survey, margin, is_exact)
    while run.position < len(batch.costs):
        for _ in range(_TRIES):
            descend(worker, run, source, matrix, job, factor, 0.0)
            if run.typical_sensitivity == 1 or not had_drifted(worker, run, source, job):
                break
        if is_path or not recheck(worker, source, job, survey, margin, is_exact):
            _advance(run, job, batch, number, has_converged(worker, run, job, survey))


@separate
def _advance(run: Run, job: Job, batch: Batch, number: int, converged: bool) -> None:
    """Record the solution, and carry it to the next cost."""
    keep_solution(batch, number, run.position, job)
    outcome = batch.outcomes[run.position, number]
    outcome.steps, outcome.converged = run.steps, converged
    outcome.error = run.error * run.typical_sensitivity
    run.position, run.steps, run.has_stalled = run.position + 1, 0, False
    if run.position < len(batch.costs):
        _widen(job, batch.costs[run.position] / batch.costs[run.position - 1])


@separate
def _widen(job: Job, ratio: float) -> None:
    """Multiply the bounds by ``ratio`` and, if any was reached, the solution too.

    That keeps its free variables free, so Newton's factor stays valid along a whole path.
    """
    problem, beta, is_bounded = job.problem, job.beta, False
    for i in range(len(beta)):
        is_bounded |= (beta[i] != 0) & (
            (beta[i] == problem.upper[i]) | (beta[i] == problem.lower[i])
        )
        problem.lower[i] *= ratio
        problem.upper[i] *= ratio
    if is_bounded:
        stretch(beta, problem.lower, problem.upper, ratio)
        for i, target in enumerate(problem.target):
            job.residual[i] = target - ratio * (target - job.residual[i])
