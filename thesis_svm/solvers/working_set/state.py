"""What the fast solver notes while it works on a job, and the parts that it cuts from one."""

from typing import Any

import numpy as np

from thesis_svm.runtime.compiling import inner
from thesis_svm.runtime.crew import Worker
from thesis_svm.runtime.stack import pick
from thesis_svm.solvers.jobs import Job
from thesis_svm.solvers.problem import DualProblem

# A record of numbers that hold for a whole job.
RUN = np.dtype(
    [
        ("tol", "f8"),  # this and the next four are the caller's settings
        ("by_margin", "?"),
        ("shrinking", "?"),
        ("memory", "f8"),
        ("step_limit", "i8"),
        ("is_single", "?"),  # whether the kernel fits float32
        ("typical_sensitivity", "f8"),  # of a row, as a share of the worst; 1 if they are alike
        ("worst_sensitivity", "f8"),
        ("position", "i8"),  # among the costs
        ("steps", "i8"),  # at this cost
        ("has_stalled", "?"),
        ("crawls", "?"),  # whether SMO has once been too slow, so that Newton's method takes part
        ("error", "f8"),  # bound on the rounding error in the worst row's residual
    ],
    align=True,
)
Run = Any


@inner
def part_of(worker: Worker, job: Job, rows: np.ndarray) -> Job:
    """A copy with only the variables ``rows``, ascending; the others are held fixed."""
    whole, split = job.problem, 0
    for row in rows:
        split += row < whole.split
    target = pick(worker, whole.target, rows)
    lower, upper = pick(worker, whole.lower, rows), pick(worker, whole.upper, rows)
    return Job(
        DualProblem(target, lower, upper, whole.epsilon, split, whole.ridge),
        pick(worker, job.beta, rows),
        pick(worker, job.residual, rows),
        pick(worker, job.samples, rows),
        pick(worker, job.sensitivity, rows),
    )


@inner
def ridge_at(problem: DualProblem, i: int) -> float:
    """What the ridge adds to ``K_ii``."""
    return problem.ridge / (problem.upper[i] - problem.lower[i]) if problem.ridge else 0.0


@inner
def steps_left(run: Run) -> int:
    """How many more steps are allowed."""
    return 0 if run.has_stalled else run.step_limit - run.steps
