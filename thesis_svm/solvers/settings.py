"""What a caller asks of a solver."""

from typing import NamedTuple, Protocol

import numpy as np

from thesis_svm.kernels import Gram
from thesis_svm.runtime.progress import Monitor
from thesis_svm.solvers.problem import DualProblem, Solution


class Settings(NamedTuple):
    """The limits within which a solver works.

    Attributes
    ----------
    tol : float
        The KKT gap to reach.
    max_iter : int
        The most steps, or -1 for no limit.
    memory : float
        In bytes.
    shrinking : bool
    monitor : Monitor
    by_margin : bool
        Whether the solution will be divided by its margin, and its gap with it.
    """

    tol: float = 1e-3
    max_iter: int = -1
    memory: float = 200e6
    shrinking: bool = True
    monitor: Monitor = Monitor()
    by_margin: bool = False

    @property
    def step_limit(self) -> int:
        """``max_iter`` as a count that can be compared with."""
        return self.max_iter if self.max_iter >= 0 else 2**62


class Solver(Protocol):
    """What an estimator's ``solver`` parameter accepts, besides a name."""

    def solve(
        self, gram: Gram, problem: DualProblem, start: np.ndarray, settings: Settings
    ) -> Solution:
        """Minimise ``problem`` from the feasible point ``start``, changing neither."""
