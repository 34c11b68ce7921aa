"""How much of a problem's kernel matrix to store: all of it, the rows last used, or nothing.

Computing a cheap kernel value is quicker than fetching it from memory, so the usual answer is
nothing. The times are rough nanoseconds, and only choose among methods that are all right.
"""

import math
from typing import Any

import numpy as np

from thesis_svm.kernels.formulas import LINEAR
from thesis_svm.kernels.matrix import CACHED, COMPUTED, TO_BE_WHOLE, Matrix, new_matrix
from thesis_svm.kernels.packing import new_panels
from thesis_svm.kernels.source import Source, write_square
from thesis_svm.runtime.compiling import inner
from thesis_svm.runtime.crew import Worker
from thesis_svm.runtime.linking import separate
from thesis_svm.runtime.stack import count_nonzero, take
from thesis_svm.runtime.vector import padded
from thesis_svm.solvers.jobs import Job
from thesis_svm.solvers.working_set.newton import LARGEST_FACTOR
from thesis_svm.solvers.working_set.state import Run, part_of
from thesis_svm.solvers.working_set.vector_smo import smo_steps

_ALWAYS_WHOLE = 128  # variables
_STORE_SHARE = 0.8  # of the memory
_DEAR = 0.8  # for a kernel value, above which rows are worth keeping
_STORING, _STORING_PER_ROW = 0.03, 1e-4  # for an entry; a larger matrix lies in slower memory
_PACKING_ROWS, _SURVEYS = 200, 60.0  # what rounds cost besides: in kernel rows, and for a variable
_PROBE = 64


@inner
def largest_set(run: Run, stored_bytes: float) -> int:
    """The most variables whose matrix and factor fit the memory."""
    affordable = int(math.sqrt(max(run.memory - stored_bytes, 0.0) / 20))
    return max(_ALWAYS_WHOLE, min(affordable, LARGEST_FACTOR))


@separate
def pays_whole(source: Source, n: int, n_rows: float, computed: float) -> bool:
    """Whether a whole matrix, with this share ``computed``, is cheaper than ``n_rows`` rows."""
    whole = n * (computed * source.cost + _STORING + _STORING_PER_ROW * n)
    return n <= _ALWAYS_WHOLE or whole < source.cost * (n_rows + _PACKING_ROWS) + _SURVEYS


@separate
def _support_share(worker: Worker, source: Source, job: Job) -> float:
    """A guess at the share of support vectors, which is far smaller than in a small sample."""
    rows = take(worker, _PROBE, np.int64)
    for k in range(_PROBE):
        rows[k] = k * len(job.beta) // _PROBE
    part, block = part_of(worker, job, rows), take(worker, (_PROBE, _PROBE), np.float32)
    write_square(worker, source, new_panels(worker, source.points, part.samples, np.float32), block)
    smo_steps(worker, block, part.problem, part.beta, part.residual, 0.1, np.int64(_PROBE))
    share = count_nonzero(part.beta) / _PROBE
    return share * share * share


@separate
def wants_whole(
    worker: Worker, source: Source, job: Job, n: int, n_costs: int, computed: float
) -> bool:
    """Whether a job on n samples is likely to need so many rows that `pays_whole`."""
    most = float(n * n_costs)
    n_rows = min(most, 2.5 * count_nonzero(job.beta))  # a start has only part of the support
    if not (n_rows or pays_whole(source, n, n_rows, computed)):
        n_rows = most if pays_whole(source, n, most, computed) else 0.0
        n_rows *= _support_share(worker, source, job) if n_rows else 0.0
    return pays_whole(source, n, n_rows, computed)


@inner
def open_matrix(
    worker: Worker, run: Run, source: Source, samples: np.ndarray, is_whole: bool, dtype: Any
) -> Matrix:
    """The kernel matrix of ``samples``: whole if that is wanted and fits the memory."""
    n, row_bytes = len(samples), padded(len(samples)) * take(worker, 0, dtype).itemsize
    capacity = min(padded(n), int(_STORE_SHARE * run.memory / row_bytes))
    mode = COMPUTED
    if n <= _ALWAYS_WHOLE or (is_whole and capacity == padded(n)):
        mode, capacity = TO_BE_WHOLE, padded(n)
    elif source.cost > _DEAR and source.kernel.kind != LINEAR and capacity > _ALWAYS_WHOLE:
        mode = CACHED
    else:  # with room to store it after all, should the working set grow that far
        capacity = padded(n) if n <= largest_set(run, 0.0) else 0
    matrix = new_matrix(worker, source, samples, capacity, dtype)
    matrix.mode[0] = mode
    return matrix
