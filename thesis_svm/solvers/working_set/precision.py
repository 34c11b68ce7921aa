"""What a gap can mean in each precision, and whether float32 has been good enough.

``run.error`` bounds how far rounding has moved the residuals. A gap well below it means nothing,
so a descent stops there, and residuals that could hide a violation are recomputed in float64.
"""

import math

import numpy as np

from thesis_svm.kernels.formulas import DOUBLE_EPSILON, SINGLE_EPSILON
from thesis_svm.kernels.source import Source, add_exact_product
from thesis_svm.runtime.compiling import inner
from thesis_svm.runtime.crew import Worker
from thesis_svm.runtime.linking import separate, separate_sums
from thesis_svm.runtime.stack import pick, take, zeros
from thesis_svm.solvers.jobs import Job
from thesis_svm.solvers.rounding import TYPICAL_ERROR, error_bound
from thesis_svm.solvers.working_set.selection import (
    Survey,
    contenders,
    new_survey,
    take_survey,
)
from thesis_svm.solvers.working_set.state import Run, ridge_at
from thesis_svm.solvers.working_set.vector_smo import LARGEST_RESIDUAL

_SINGLE_HEADROOM = 0.8  # float32 aims at this share of tol, and leaves the rest to rounding
_FEW_ROWS = 256  # in doubt, which are sooner recomputed than sampled
_FINE_ORDER = 0.01  # of tol: where it is cheap, the order that a ridge gives is found exactly
_PROBES, _PROBE_SAFETY = 32, 10
_FAR = 1e300
_FAR_OUT = 1e3  # times the typical sensitivity


@inner
def tolerance(run: Run, survey: Survey) -> float:
    """The gap that the caller wants."""
    return run.tol * (abs(survey.centres[1] - survey.centres[0]) / 2 if run.by_margin else 1.0)


@separate
def next_goal(run: Run, job: Job, survey: Survey, itemsize: int, given: float) -> float:
    """The gap to work towards: the ``given`` one or the caller's, unless rounding would hide it."""
    is_single = itemsize == 4
    epsilon = SINGLE_EPSILON if is_single else DOUBLE_EPSILON
    run.error = max(run.error, epsilon * error_bound(job.sensitivity, job.beta))
    # A few rows far from the rest have larger errors, but must not stop the work on the others.
    noise = TYPICAL_ERROR * run.error * (1.0 if is_single else run.typical_sensitivity)
    height = min(abs(survey.centres[0]), LARGEST_RESIDUAL)
    resolution = 16 * (epsilon * job.problem.epsilon + DOUBLE_EPSILON * height)
    wanted = given or tolerance(run, survey) * (_SINGLE_HEADROOM if is_single else 1.0)
    if run.by_margin and not given:  # the gaps of the two groups can add up in the final machine
        wanted = tolerance(run, survey) / 2
    if job.problem.ridge and not given and len(job.beta) <= _FEW_ROWS:
        wanted *= _FINE_ORDER
    return max(wanted, noise, resolution)


@separate_sums
def _likely_error(sensitivity: np.ndarray, beta: np.ndarray) -> float:
    """Independent errors add up in squares, and those of repeated rows in full. Take the middle."""
    squares = 0.0
    for k in range(len(beta)):
        squares += (sensitivity[k] * beta[k]) * (sensitivity[k] * beta[k])
    return SINGLE_EPSILON * math.sqrt(error_bound(sensitivity, beta) * math.sqrt(squares))


@separate
def _recompute(worker: Worker, source: Source, job: Job, rows: np.ndarray) -> float:
    """Replace the residuals of ``rows`` by exact ones, and return the largest correction."""
    problem, beta, count = job.problem, job.beta, 0
    support, weights = take(worker, len(beta), np.int64), take(worker, len(beta), np.float64)
    for i in range(len(beta)):
        support[count], weights[count] = job.samples[i], beta[i]
        count += beta[i] != 0
    sums, samples, correction = zeros(worker, len(rows)), pick(worker, job.samples, rows), 0.0
    add_exact_product(worker, source, support[:count], weights[:count], samples, sums)
    for k, i in enumerate(rows):
        exact = problem.target[i] - sums[k] - ridge_at(problem, i) * beta[i]
        correction, job.residual[i] = max(correction, abs(exact - job.residual[i])), exact
    return correction


@inner
def doubt(run: Run, survey: Survey, gap: float) -> float:
    """How far from a violation a variable is safe from rounding, and from setting the intercept."""
    return 2 * run.error + tolerance(run, survey) + min(max(-gap, 0.0), _FAR)


@separate
def trusts_single(worker: Worker, run: Run, source: Source, job: Job) -> bool:
    """Whether the gap is within tol, and rounding in float32 is well within it too."""
    survey = new_survey(worker, job.problem)
    gap = take_survey(survey, job.problem, job.beta, job.residual)
    tol = tolerance(run, survey)
    if not gap <= tol or _likely_error(job.sensitivity, job.beta) <= (1 - _SINGLE_HEADROOM) * tol:
        return gap <= tol
    return _errors_are_small(worker, run, source, job, survey, gap)


@separate
def _errors_are_small(
    worker: Worker, run: Run, source: Source, job: Job, survey: Survey, gap: float
) -> bool:
    """Measure the error in a sample of the residuals that could matter, unless those are few."""
    tol = tolerance(run, survey)
    rows, probes = take(worker, len(job.beta), np.int64), take(worker, 2 * _PROBES, np.int64)
    count = contenders(survey, doubt(run, survey, gap), rows)
    if count <= _FEW_ROWS:
        return False
    for k in range(_PROBES):  # the first and the most sensitive of each share
        some = rows[k * count // _PROBES : (k + 1) * count // _PROBES]
        probes[2 * k] = probes[2 * k + 1] = some[0]
        for i in some:
            if job.sensitivity[i] > job.sensitivity[probes[2 * k + 1]]:
                probes[2 * k + 1] = i
    error = _PROBE_SAFETY * _recompute(worker, source, job, probes)
    run.error = error if error <= tol / 2 else run.error
    return error <= tol / 2


@separate
def recheck(
    worker: Worker,
    source: Source,
    job: Job,
    survey: Survey,
    margin: float,
    is_exact: np.ndarray,
) -> bool:
    """Make all residuals exact that are within ``margin`` of a violation. Were any not yet?"""
    rows, found_any = take(worker, len(job.beta), np.int64), False
    while True:
        take_survey(survey, job.problem, job.beta, job.residual)
        count = 0
        for i in rows[: contenders(survey, margin, rows)]:
            rows[count] = i
            count += not is_exact[i]
            is_exact[i] = True
        if not count:
            return found_any
        _recompute(worker, source, job, rows[:count])
        found_any = True


@separate
def had_drifted(worker: Worker, run: Run, source: Source, job: Job) -> bool:
    """Recompute the residuals of far-out rows, which a passing large step can leave well off."""
    rows, count = take(worker, len(job.beta), np.int64), 0
    limit = _FAR_OUT * run.typical_sensitivity * run.worst_sensitivity
    for i in range(len(job.beta)):
        rows[count] = i
        count += job.sensitivity[i] > limit
    return count > 0 and _recompute(worker, source, job, rows[:count]) > run.tol / 4


@separate
def has_converged(worker: Worker, run: Run, job: Job, survey: Survey) -> bool:
    """Whether the gap is within tol, and within twice that whatever rounding in float64 did."""
    gap, noise = (
        take_survey(survey, job.problem, job.beta, job.residual),
        TYPICAL_ERROR * run.error,
    )
    tol = tolerance(run, survey)
    if run.by_margin:  # a tiny margin rests on a few rows, whose errors do not average out
        noise *= 5
    if run.typical_sensitivity < 1:  # only the rows that it could reach count
        rows, worst = take(worker, len(job.beta), np.int64), 0.0
        for i in rows[: contenders(survey, noise, rows)]:
            worst = max(worst, job.sensitivity[i])
        noise *= worst / run.worst_sensitivity
    return gap <= tol and gap + noise <= 2 * tol
