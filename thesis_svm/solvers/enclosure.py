"""The dual problem of the one-class machines, and where their boundary lies.

With a small nu most support vectors are exactly on the boundary, so whether they count as outside
would be left to rounding. A ridge that uses up most of ``tol`` orders them: the larger a row's
multiplier, the further out it lies. The boundary then goes where a share nu is beyond it.
"""

import numpy as np

from thesis_svm.kernels import Gram
from thesis_svm.kernels.formulas import DOUBLE, DOUBLE_EPSILON
from thesis_svm.kernels.points import typical
from thesis_svm.solvers.jobs import Batch
from thesis_svm.solvers.problem import DualProblem
from thesis_svm.solvers.rounding import error_bound
from thesis_svm.solvers.starts import fill

_RIDGE_SHARE = 0.85  # of tol; the rest is the gap that is solved to
_PROBES = 31
_START_SHARE = 1 / 16  # of the work of a start, spent on choosing it


def _spread(block: np.ndarray) -> float:
    """The typical squared distance between different rows in feature space, or 1 if none is."""
    own = block.diagonal()
    squares = np.abs(own + own[:, np.newaxis] - 2 * block)
    squares = squares[squares > 1e-14 * np.abs(own)]
    return float(np.sort(squares)[len(squares) // 2]) if len(squares) else 1.0


def enclosing_job(
    gram: Gram,
    target: np.ndarray,
    weights: np.ndarray,
    amount: float,
    tol: float,
    guess: np.ndarray | None,
) -> tuple[Batch, float, int]:
    """The job whose multipliers sum to ``amount``, the gap to solve it to, and the steps to allow.

    Where the rows surround the origin, all of them can lie on the boundary. Their order then
    means nothing and takes very long to find, so after those steps the job goes `without_ridge`.
    """
    n, sample = len(weights), np.arange(0, len(gram), len(gram) // _PROBES + 1)
    block, n_outside = gram.square(sample, DOUBLE)[:, : len(sample)], n * amount / weights.sum()
    surrounds = np.count_nonzero(block < 0) > block.size / 4
    steps = 1000 + int(2 * n_outside) if surrounds else 2**62
    # With a tiny nu or a nearly constant kernel, tol alone would accept any start.
    tol *= min(1.0, amount) * min(1.0, _spread(block))
    ridge = _RIDGE_SHARE * tol / min(1.0, amount / weights.min())
    problem = DualProblem(target, np.zeros(n), weights, 0.0, n, ridge)
    n_probes = int(_START_SHARE * n_outside)
    if guess is None and n_probes >= 8:  # begin with the rows that are least like a sample
        probes = np.arange(n_probes) * n // n_probes
        pull = gram.product(probes, np.full(n_probes, amount / n_probes), gram.precision)
        order, guess = np.argsort(pull - target), np.zeros(n)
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


def boundary(gram: Gram, batch: Batch, amount: float) -> float:
    """The residual, without the ridge, up to which a row is inside."""
    problem, beta, weights = batch.table, batch.beta[0, 0], batch.table.upper
    residual = batch.residual[0] + problem.ridge * beta / weights
    level, band = _quantile(residual, weights, amount), 2 * batch.outcomes["error"][0, 0]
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
