"""The dual problem of the one-class machines, and where their boundary lies.

With a small nu most support vectors are exactly on the boundary, so whether they count as outside
would be left to rounding. A ridge that uses up most of ``tol`` orders them: the larger a row's
multiplier, the further out it lies. The boundary then goes where a share nu is beyond it.
"""

import math
from typing import NamedTuple

import numpy as np

from thesis_svm.kernels import Gram
from thesis_svm.kernels.formulas import DOUBLE, DOUBLE_EPSILON
from thesis_svm.kernels.points import typical
from thesis_svm.runtime.linking import separate
from thesis_svm.solvers.jobs import Batch
from thesis_svm.solvers.problem import DualProblem, Solution
from thesis_svm.solvers.rounding import error_bound
from thesis_svm.solvers.starts import fill

_RIDGE_SHARE = 0.8  # of tol; the rest is the gap that is solved to
_SAMPLE = 31
_START_SHARE, _FEWEST_PROBES = 1 / 16, 32  # of the work of a start, spent on choosing it


class Glimpse(NamedTuple):
    """What the kernel matrix of a small, even sample shows."""

    spread: float  # the typical squared distance between different rows in feature space
    has_copies: bool
    surrounds_origin: bool

    @classmethod
    def of(cls, gram: Gram) -> "Glimpse":
        """Look at a sample of ``gram``."""
        return cls(*_look(gram.square(np.arange(0, len(gram), len(gram) // _SAMPLE + 1), DOUBLE)))


@separate
def _look(block: np.ndarray) -> tuple[float, bool, bool]:
    logs, apart, copies, opposed = 0.0, 0, 0, 0
    for i in range(len(block)):
        for j in range(i):
            square = abs(block[i, i] + block[j, j] - 2 * block[i, j])
            opposed += block[i, j] < 0
            if square > 1e-14 * abs(block[i, i]):
                logs, apart = logs + math.log(min(square, 2.0)), apart + 1
            else:
                copies += 1
    return math.exp(logs / max(apart, 1)), copies > 0, 4 * opposed > apart + copies


def enclosing_job(
    gram: Gram,
    glimpse: Glimpse,
    problem: DualProblem,
    amount: float,
    tol: float,
    guess: np.ndarray | None,
) -> tuple[Batch, float, int]:
    """The job whose multipliers sum to ``amount``, the gap to solve it to, and the steps to allow.

    Where the rows surround the origin, all of them can lie on the boundary. Their order then
    means nothing and takes very long to find, so after those steps the job goes `without_ridge`.
    """
    n, weights = len(gram), problem.upper
    n_outside = n * amount / weights.sum()
    steps = 1000 + int(2 * n_outside) if glimpse.surrounds_origin else 2**62
    # With a tiny nu or a nearly constant kernel, tol alone would accept any start.
    tol *= min(1.0, amount) * min(1.0, glimpse.spread)
    problem = problem._replace(ridge=_RIDGE_SHARE * tol / min(1.0, amount / weights.min()))
    n_probes = int(_START_SHARE * n_outside)
    if guess is None and n_probes >= _FEWEST_PROBES:
        # Begin with the rows that are least like a sample.
        probes = np.arange(n_probes) * n // n_probes
        pull = gram.product(probes, np.full(n_probes, amount / n_probes), gram.precision)
        order, guess = np.argsort(pull - problem.target), np.zeros(n)
        guess[order] = fill(weights[order], amount)
    start = np.zeros(n) if guess is None else guess
    return Batch.single(problem, start, sums=(amount, 0)), (1 - _RIDGE_SHARE) * tol, steps


def without_ridge(batch: Batch, tol: float) -> tuple[Batch, float]:
    """The plain problem, from the point that was reached, and its own gap."""
    problem = batch.table._replace(ridge=0.0)
    return Batch.single(problem, batch.beta[0, 0]), tol / (1 - _RIDGE_SHARE)


def _quantile(residual: np.ndarray, weights: np.ndarray, amount: float) -> float:
    """The residual with ``amount`` of the weight above it: a row's own, or midway between two."""
    order = (-residual).argsort()
    places = weights[order].cumsum()[:-1].searchsorted((amount * (1 - 1e-12), amount * (1 + 1e-12)))
    return sum(residual[order[places]].tolist()) / 2


def boundary(gram: Gram, problem: DualProblem, solution: Solution, amount: float) -> float:
    """The residual up to which a row is inside, given residuals without the ridge."""
    beta, residual, weights = solution.beta, solution.residual, problem.upper
    level, band = _quantile(residual, weights, amount), 2 * solution.error
    (near,), (support,) = (np.abs(residual - level) <= band).nonzero(), beta.nonzero()
    if not len(near):
        return level
    sums = gram.product_at(near, support, beta[support])
    beyond = weights[residual - level > band].sum()
    level = _quantile(problem.target[near] - sums, weights[near], amount - beyond)
    # Predictions round differently, and must still find that row inside.
    usual = typical(gram.sensitivity) / (gram.sensitivity.max() or 1)
    bound = usual * error_bound(gram.sensitivity, beta)
    summing = np.sqrt(len(support)) * np.abs(sums).max()
    return level + DOUBLE_EPSILON * 16 * (bound + summing + abs(level))
