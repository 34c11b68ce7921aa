"""A batch of dual problems on one kernel, as plain arrays. Each problem is a *job*.

A job takes two segments of a table of variables. For a pair of classes these are the two classes,
and the second is *mirrored*: its target and its bounds change sign. A job is solved for each of a
rising sequence of *costs* that multiply its bounds; an ordinary fit has the single cost 1.
"""

from typing import NamedTuple

import numpy as np

from thesis_svm.kernels import Gram
from thesis_svm.runtime.compiling import anywhere
from thesis_svm.runtime.crew import Worker
from thesis_svm.runtime.linking import separate
from thesis_svm.runtime.stack import take
from thesis_svm.solvers.pairs import class_pairs
from thesis_svm.solvers.problem import (
    ROUNDING,
    DualProblem,
    Solution,
    count_groups,
    kkt_gap,
    margin,
    thresholds,
)
from thesis_svm.solvers.settings import Settings, Solver
from thesis_svm.solvers.starts import make_feasible

START, STOP, ROW = range(3)
OUTCOME = np.dtype(
    [("levels", "f8", 2), ("error", "f8"), ("steps", "i8"), ("converged", "?")], align=True
)


class Batch(NamedTuple):
    """Jobs, and room for their results."""

    table: DualProblem  # with two groups if each segment of a job is a group
    segments: np.ndarray  # (jobs, 2, 3): START and STOP in the table, and the ROW of beta
    is_mirrored: bool
    sums: np.ndarray  # (jobs, 2) of each group; empty if beta is feasible as it stands
    costs: np.ndarray
    beta: np.ndarray  # (costs, rows, variables): a guess at first, and then the solutions
    residual: np.ndarray  # (rows, variables) at the last solutions; it may be empty
    outcomes: np.ndarray  # (costs, jobs); the levels are the multipliers of the groups' sums
    earlier: np.ndarray = np.empty((0, 0, 0))  # beta and residual, if the guess is their multiple

    @classmethod
    def single(cls, problem: DualProblem, start: np.ndarray, sums: tuple = ()) -> "Batch":
        """One problem, from a feasible ``start`` or, given its groups' ``sums``, from a guess."""
        n, split = len(start), problem.split
        segments = np.array([[[0, split, 0], [split, n, 0]]])
        wanted = np.array(sums, float).reshape(-1, 2)
        results = start.reshape(1, 1, n).copy(), np.empty((1, n)), np.zeros((1, 1), OUTCOME)
        return cls(problem, segments, False, wanted, np.ones(1), *results)

    @classmethod
    def of_pairs(cls, table: DualProblem, codes: np.ndarray, sums: np.ndarray) -> "Batch":
        """A job for each pair of classes, given the variables' class numbers in rising order."""
        ends = codes.searchsorted(np.arange(codes[-1] + 2))
        pairs = class_pairs(len(ends) - 1)
        segments = np.empty((len(pairs.classes), 2, 3), np.int64)
        segments[..., START], segments[..., STOP] = ends[pairs.classes], ends[pairs.classes + 1]
        segments[..., ROW] = pairs.rows
        beta, outcomes = (
            np.zeros((1, len(ends) - 2, ends[-1])),
            np.zeros((1, len(segments)), OUTCOME),
        )
        return cls(table, segments, True, sums, np.ones(1), beta, np.empty((0, 0)), outcomes)

    def solution(self) -> Solution:
        """The result of a `single` job."""
        _, error, steps, converged = self.outcomes[0, 0].item()
        return Solution(self.beta[0, 0], self.residual[0], steps, converged, error)

    def along(self, costs: np.ndarray) -> "Batch":
        """The same jobs from zero, for a sequence of costs."""
        beta = np.zeros((len(costs), *self.beta.shape[1:]))
        outcomes = np.zeros((len(costs), len(self.segments)), OUTCOME)
        return self._replace(costs=costs, beta=beta, residual=np.empty((0, 0)), outcomes=outcomes)


class Job(NamedTuple):
    """One problem of a batch, and the point that has been reached."""

    problem: DualProblem
    beta: np.ndarray
    residual: np.ndarray
    samples: np.ndarray  # that the variables stand for
    sensitivity: np.ndarray


@anywhere
def new_job(
    worker: Worker, batch: Batch, number: int, samples: np.ndarray, sensitivity: np.ndarray
) -> Job:
    """A job at its first cost, with a feasible ``beta`` and the residual of a zero one.

    The table's variable v stands for the sample ``v % len(samples)``.
    """
    ends, table = batch.segments[number], batch.table
    split = int(ends[0, STOP] - ends[0, START])
    n = split + int(ends[1, STOP] - ends[1, START])
    floats = take(worker, (6, n), np.float64)
    split = split if table.split < len(table.target) else n
    problem = DualProblem(floats[0], floats[1], floats[2], table.epsilon, split, table.ridge)
    job = Job(problem, floats[3], floats[4], take(worker, n, np.int64), floats[5])
    _load(batch, number, samples, sensitivity, job)
    return job


@separate
def _load(
    batch: Batch, number: int, samples: np.ndarray, sensitivity: np.ndarray, job: Job
) -> None:
    table, problem, k = batch.table, job.problem, 0
    for side in range(2):
        segment = batch.segments[number, side]
        sign = -1.0 if side and batch.is_mirrored else 1.0
        for variable in range(segment[START], segment[STOP]):
            ends = sign * table.lower[variable], sign * table.upper[variable]
            problem.lower[k] = batch.costs[0] * min(ends[0], ends[1])
            problem.upper[k] = batch.costs[0] * max(ends[0], ends[1])
            problem.target[k] = job.residual[k] = sign * table.target[variable]
            job.beta[k] = batch.beta[0, segment[ROW], variable]
            row = variable - len(samples) * (variable >= len(samples))
            job.samples[k], job.sensitivity[k] = samples[row], sensitivity[row]
            k += 1
    if len(batch.sums):
        make_feasible(problem, job.beta, batch.sums[number])


@separate
def resume(batch: Batch, number: int, job: Job, rest: np.ndarray) -> None:
    """Give the residual all that the earlier solution explains of beta, and write the ``rest``."""
    factor = 0.0
    for is_known in (False, True):
        k = 0
        for segment in batch.segments[number]:
            for variable in range(segment[START], segment[STOP]):
                before = batch.earlier[0, segment[ROW], variable]
                if is_known:
                    product = job.problem.target[k] - batch.earlier[1, segment[ROW], variable]
                    job.residual[k] -= factor * product
                    rest[k] = job.beta[k] - factor * before
                    rest[k] *= abs(rest[k]) > ROUNDING * abs(job.beta[k])
                elif before != 0:
                    factor = job.beta[k] / before
                k += 1


@separate
def keep_solution(batch: Batch, number: int, position: int, job: Job) -> None:
    """Record a job's solution for the cost at ``position``."""
    k = 0
    for side in range(2):
        segment = batch.segments[number, side]
        for variable in range(segment[START], segment[STOP]):
            batch.beta[position, segment[ROW], variable] = job.beta[k]
            if len(batch.residual):
                batch.residual[segment[ROW], variable] = job.residual[k]
            k += 1
    levels = batch.outcomes[position, number].levels
    for group in range(count_groups(job.problem)):
        levels[group] = thresholds(job.problem, job.beta, job.residual, group)[2]


def _solve_to_tol(solver: Solver, gram: Gram, job: Job, settings: Settings) -> Solution:
    """A solver may ignore ``by_margin``, and is then asked again for the gap that this needs."""
    solution, asked = solver.solve(gram, job.problem, job.beta, settings), settings.tol
    while settings.by_margin and solution.converged:
        point = job.problem, solution.beta, solution.residual
        needed = settings.tol * abs(margin(*point))
        if kkt_gap(*point) <= needed:
            break
        asked, steps = max(min(asked, needed) / 2, asked / 1000), solution.n_iter
        again = settings._replace(tol=asked, by_margin=False)
        solution = solver.solve(gram, job.problem, solution.beta, again)
        converged = solution.converged and asked > ROUNDING * settings.tol
        solution = solution._replace(n_iter=steps + solution.n_iter, converged=converged)
    return solution


def solve_in_turn(solver: Solver, gram: Gram, batch: Batch, settings: Settings) -> list:
    """Give each job of an ordinary fit to any solver, and return the traces that it keeps."""
    traces = []
    for number in range(len(batch.segments)):
        job = new_job(None, batch, number, np.arange(len(gram)), gram.sensitivity)
        solution = _solve_to_tol(solver, gram.subset(job.samples), job, settings)
        job.beta[:], job.residual[:] = solution.beta, solution.residual
        keep_solution(batch, number, 0, job)
        outcome = batch.outcomes[0, number]
        outcome["steps"], outcome["error"] = solution.n_iter, solution.error
        outcome["converged"] = solution.converged
        traces += [] if solution.trace is None else [solution.trace]
    return traces
