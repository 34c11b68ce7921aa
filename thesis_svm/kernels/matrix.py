"""The kernel matrix of one dual problem, as the fast solver uses it.

Its entries are computed whenever they are needed, or its rows are kept as they come, or it is
stored whole. Variable v stands for the row ``v % n``, so a problem with two variables for each
sample costs no more.
"""

from typing import Any, NamedTuple

import numpy as np

from thesis_svm.kernels.blocks import Destination, add_rows, gather
from thesis_svm.kernels.packing import Panels, new_panels
from thesis_svm.kernels.row_slots import RowSlots, new_slots, use_slot
from thesis_svm.kernels.source import (
    LOOKUP_COST,
    NO_DIAGONAL,
    Source,
    add_product,
    in_fours,
    write_rows,
    write_square,
)
from thesis_svm.runtime.compiling import inner
from thesis_svm.runtime.crew import Worker, share
from thesis_svm.runtime.linking import separate
from thesis_svm.runtime.stack import count_nonzero, count_up, pick, take, zeros
from thesis_svm.runtime.vector import padded

COMPUTED, CACHED, TO_BE_WHOLE, WHOLE = range(4)
_IN_VAIN = 0.3  # of the rows that are fetched for a block: their variables then do not move


class Matrix(NamedTuple):
    """The kernel matrix of the panels' columns."""

    panels: Panels
    stored: np.ndarray  # (capacity, padded n)
    slots: RowSlots
    mode: np.ndarray  # (1,)


@inner
def new_matrix(
    worker: Worker, source: Source, samples: np.ndarray, capacity: int, dtype: Any
) -> Matrix:
    """A matrix with room for ``capacity`` rows, which it does not use until its mode changes."""
    stored, mode = take(worker, (capacity, padded(len(samples))), dtype), take(worker, 1, np.int64)
    mode[0] = COMPUTED
    slots = new_slots(worker, len(samples) if capacity else 0, capacity)
    return Matrix(new_panels(worker, source.points, samples, dtype), stored, slots, mode)


@inner
def store_whole(worker: Worker, source: Source, matrix: Matrix) -> None:
    """Compute all the rows, which symmetry gives at half their price. They must fit."""
    if matrix.mode[0] != WHOLE:
        write_square(worker, source, matrix.panels, matrix.stored)
        matrix.mode[0] = WHOLE


@separate
def _fetch(worker: Worker, source: Source, matrix: Matrix, rows: np.ndarray) -> None:
    """Replace each of ``rows`` by its slot, after computing those that are missing."""
    missing, freed, count = take(worker, len(rows), np.int64), take(worker, len(rows), np.int64), 0
    for row in rows:  # so that none of them makes way for another
        if matrix.slots.slot_of[row] >= 0:
            use_slot(matrix.slots, row)
    for k, row in enumerate(rows):
        rows[k], is_missing = use_slot(matrix.slots, row)
        missing[count], freed[count] = matrix.panels.columns[row], rows[k]
        count += is_missing
    to = Destination(matrix.stored, freed[:count], 0, NO_DIAGONAL)
    write_rows(worker, source, missing[:count], matrix.panels, to)


@separate
def write_block(
    worker: Worker, source: Source, matrix: Matrix, variables: np.ndarray, out: np.ndarray
) -> None:
    """Write ``K[variables][:, variables]`` into ``out``, a padded square."""
    samples, size = matrix.panels.columns, len(variables)
    rows, slots = take(worker, size, np.int64), take(worker, size, np.int64)
    for k, variable in enumerate(variables):
        rows[k] = slots[k] = variable - len(samples) * (variable >= len(samples))
    is_stored = matrix.mode[0] == WHOLE
    if matrix.mode[0] == CACHED and size <= len(matrix.stored):
        missing = 0
        for row in rows:
            missing += matrix.slots.slot_of[row] < 0
        is_stored = _IN_VAIN * missing * len(samples) < size * size
    if not is_stored or out.itemsize != matrix.stored.itemsize:
        panels = new_panels(worker, source.points, pick(worker, samples, rows), out.dtype)
        write_square(worker, source, panels, out)
        return
    if matrix.mode[0] == CACHED:
        _fetch(worker, source, matrix, slots)
    to = Destination(out, count_up(worker, size), 0, NO_DIAGONAL)
    share(worker, gather(matrix.stored, slots, rows, to), size, LOOKUP_COST * size * size)


@separate
def _add_stored(
    worker: Worker,
    source: Source,
    matrix: Matrix,
    rows: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    stored = matrix.stored
    for top in range(0, len(rows), len(stored)):
        slots = rows[top : top + len(stored)]
        if matrix.mode[0] == CACHED:
            _fetch(worker, source, matrix, slots)
        task = add_rows(
            stored, slots, in_fours(worker, weights[top : top + len(slots)], stored), sums
        )
        time = 0.025 * stored.itemsize * len(slots) * stored.shape[1]
        share(worker, task, len(matrix.panels.dense), time)


@separate
def subtract_product(
    worker: Worker, source: Source, matrix: Matrix, change: np.ndarray, residual: np.ndarray
) -> None:
    """``residual -= K @ change``, where ``change`` is mostly zero."""
    samples, count, room = matrix.panels.columns, 0, count_nonzero(change)
    n = len(samples)
    if not room:
        return
    rows, weights = take(worker, room, np.int64), take(worker, room, np.float64)
    for row in range(n):
        weight = change[row] + (change[n + row] if len(change) > n else 0.0)
        if weight != 0:
            rows[count], weights[count] = row, weight
            count += 1
    rows, weights, sums = rows[:count], weights[:count], zeros(worker, n)
    if matrix.mode[0] == TO_BE_WHOLE:
        store_whole(worker, source, matrix)
    if matrix.mode[0] == COMPUTED:
        add_product(worker, source, pick(worker, samples, rows), weights, matrix.panels, sums)
    else:
        _add_stored(worker, source, matrix, rows, weights, sums)
    for start in range(0, len(residual), n):
        part = residual[start:]
        for row in range(n):
            part[row] -= sums[row]
