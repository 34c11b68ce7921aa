"""Run a batch: threads take whole jobs while there are any, and then help with the others'."""

from dataclasses import dataclass

import numpy as np

from thesis_svm.kernels import Gram
from thesis_svm.kernels.formulas import PRECOMPUTED, RBF, SINGLE
from thesis_svm.kernels.points import typical
from thesis_svm.kernels.shared import NO_BLOCKS, OwnBlocks
from thesis_svm.kernels.source import Source
from thesis_svm.runtime.crew import Worker, add_atomically, run_everywhere
from thesis_svm.runtime.linking import separate
from thesis_svm.runtime.stack import take
from thesis_svm.solvers.jobs import START, STOP, Batch
from thesis_svm.solvers.problem import DualProblem, Solution
from thesis_svm.solvers.settings import Settings
from thesis_svm.solvers.working_set.driver import solve_job
from thesis_svm.solvers.working_set.state import RUN

_BLOCKS_SHARE = 0.3  # of the memory, at most


@dataclass(frozen=True)
class WorkingSetSolver:
    """The solver behind ``solver="auto"``.

    Examples
    --------
    >>> import numpy as np
    >>> from thesis_svm.kernels import ComputedGram, Kernel
    >>> from thesis_svm.solvers import DualProblem, Settings, WorkingSetSolver
    >>> gram = ComputedGram(Kernel.named("linear"), np.array([[1.0], [-1.0]]))
    >>> problem = DualProblem.classification(np.array([1, -1]), C=10.0)
    >>> WorkingSetSolver().solve(gram, problem, np.zeros(2), Settings()).beta
    array([ 0.5, -0.5])
    """

    def solve(
        self, gram: Gram, problem: DualProblem, start: np.ndarray, settings: Settings
    ) -> Solution:
        """Minimise ``problem`` from the feasible point ``start``."""
        batch = Batch.single(problem, start)
        solve_batch(gram, batch, settings)
        return batch.solution()


def solve_batch(gram: Gram, batch: Batch, settings: Settings) -> None:
    """Solve every job, in place. The table has one or two variables for each row of ``gram``."""
    sensitivity, worst, usual = gram.sensitivity, 1.0, 1.0
    if gram.precision != SINGLE and gram.source.kernel.kind != RBF and sensitivity.any():
        worst, usual = sensitivity.max(), typical(sensitivity[sensitivity > 0])
    blocks = NO_BLOCKS
    has_classes = batch.is_mirrored and len(batch.segments) > 1 and batch.beta.shape[2] == len(gram)
    if has_classes and gram.source.kernel.kind < PRECOMPUTED:
        longest = int((batch.segments[..., STOP] - batch.segments[..., START]).max())
        blocks = OwnBlocks.of(len(gram), longest, _BLOCKS_SHARE * settings.memory)
    memory = (settings.memory - blocks.values.nbytes) / min(gram.n_threads, len(batch.segments))
    rules = settings.tol, settings.by_margin, settings.shrinking, memory, settings.step_limit
    runs = np.zeros(gram.n_threads, RUN)
    runs[:] = *rules, gram.precision == SINGLE, usual / worst, worst, 0, 0, False, False, 0.0
    operands = runs, gram.source, gram.members, sensitivity, blocks, batch, np.zeros(2, np.int64)
    run_everywhere(gram.n_threads, settings.monitor, _take_jobs, *operands)


@separate
def _take_jobs(
    worker: Worker,
    runs: np.ndarray,
    source: Source,
    samples: np.ndarray,
    sensitivity: np.ndarray,
    blocks: OwnBlocks,
    batch: Batch,
    taken: np.ndarray,
) -> None:
    """``taken`` counts the runs and the jobs that threads have begun."""
    take(worker, 0, np.int64)  # opens the stack, which each job would otherwise ask Python for
    run = runs[add_atomically(taken, 0, 1)]
    number = add_atomically(taken, 1, 1)
    while number < len(batch.segments):
        solve_job(worker, run, source, samples, sensitivity, blocks, batch, number)
        number = add_atomically(taken, 1, 1)
