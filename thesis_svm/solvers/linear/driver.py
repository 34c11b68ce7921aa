"""Choose a solver for each problem, and run it until its duality gap is small enough."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from thesis_svm.runtime.progress import Monitor
from thesis_svm.solvers.linear.descent import ROUND_PASSES, coordinate_descent
from thesis_svm.solvers.linear.hessian import Factored, Iterative, passes_to_factor
from thesis_svm.solvers.linear.lasso import proximal_newton
from thesis_svm.solvers.linear.newton import newton
from thesis_svm.solvers.linear.problem import Point, Problem
from thesis_svm.solvers.linear.rows import Rows, squared_norms

_CHEAP_FACTOR = 30  # in passes over the rows: no other method would be done sooner
_STRIDE = 8.1  # between the rows of a sample; a whole number could fall in step with the labels
_SMALLEST_SAMPLE, _SAMPLE_STEPS = 500, 8
_SAMPLE_COST = 3.0  # under the stride, or the sample would be fitted too closely
_MOST_DESCENT = 500  # passes, after which Newton's method takes over
_PATIENCE = 100  # iterations without a smaller gap, after which only rounding is at work


@dataclass
class LinearSolver:
    """Solves problems on one matrix, from any number of threads."""

    rows: Rows
    penalty: str
    tol: float
    max_iter: int
    seed: int
    n_threads: int  # for each problem
    monitor: Monitor

    def __post_init__(self) -> None:
        self._passes = passes_to_factor(self.rows)

    def solve(self, problem: Problem, point: Point) -> tuple[int, float]:
        """Improve ``point`` in place. Return the iterations, and the relative duality gap."""
        best, best_at = np.inf, 0
        for count, gap in enumerate(self._iterations(problem, point)):
            self.monitor.report(min(count, 1), gap)
            if gap < best:
                best, best_at = gap, count
            if gap <= self.tol or count >= self.max_iter or count >= best_at + _PATIENCE:
                break
        return count, gap

    def _iterations(self, problem: Problem, point: Point) -> Iterator[float]:
        rows, tol, passes, seed = self.rows, self.tol, self._passes, self.seed
        is_cheap = passes <= _CHEAP_FACTOR
        if self.penalty == "l1":
            self._start_from_sample(problem, point)
            hessian = Factored(rows, self.n_threads) if is_cheap else None
            yield from proximal_newton(rows, hessian, problem, point, tol, seed)
            return
        # The passes of coordinate descent grow as the root of the dual's condition number.
        if not is_cheap and passes > 10 * np.sqrt(1 + np.mean(problem.costs * self._norms)):
            rounds = coordinate_descent(rows, self._norms, problem, point, tol, seed)
            yield from islice(rounds, int(min(passes, _MOST_DESCENT) / ROUND_PASSES) + 1)
        self._start_from_sample(problem, point)
        equations = (
            Factored(rows, self.n_threads)
            if is_cheap
            else Iterative(rows, passes, self.n_threads, self.monitor)
        )
        yield from newton(rows, equations, problem, point, tol)

    def _start_from_sample(self, problem: Problem, point: Point) -> None:
        """A sample's solution shows which rows have a loss, and spares the first, dearest steps."""
        if len(problem.costs) < _STRIDE * _SMALLEST_SAMPLE or point.weights.any():
            return
        picks = np.arange(0, len(problem.costs) - 1, _STRIDE).astype(int)
        rows, steps = (
            self.rows._replace(spans=self.rows.spans[picks]),
            min(self.max_iter, _SAMPLE_STEPS),
        )
        solver = replace(self, rows=rows, tol=0.5, max_iter=steps)
        if self.penalty == "l1" or solver._passes <= _CHEAP_FACTOR:
            targets, costs = problem.targets[picks], _SAMPLE_COST * problem.costs[picks]
            sample = problem._replace(targets=targets, costs=costs)
            solver.solve(sample, Point(point.weights, np.zeros(len(picks))))

    @cached_property
    def _norms(self) -> np.ndarray:
        return squared_norms(self.rows)
