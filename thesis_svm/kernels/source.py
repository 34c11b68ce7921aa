"""A kernel as plain data, and the two things that compiled code does with it.

It writes rows of the kernel matrix, or adds up a weighted sum of them. Only this module tells a
formula from a precomputed matrix or a Python function.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from thesis_svm.kernels.blocks import (
    BAND,
    Destination,
    add_fused,
    add_rows,
    gather,
    write_bands,
    write_dense,
)
from thesis_svm.kernels.formulas import CALLABLE, LINEAR, PRECOMPUTED, Kernel, point_scale
from thesis_svm.kernels.packing import TILE, Panels, new_panels, pack_panels, pack_tiles
from thesis_svm.kernels.points import Points, entries
from thesis_svm.kernels.transpose import mirror
from thesis_svm.runtime.compiling import ANY_ORDER, inner
from thesis_svm.runtime.crew import Worker, share
from thesis_svm.runtime.linking import array_at, in_pieces, in_python, object_at, separate
from thesis_svm.runtime.stack import count_up, take, zeros
from thesis_svm.runtime.vector import LANES, padded, store

NO_DIAGONAL = 2**40
LOOKUP_COST = 0.5  # nanoseconds for an entry that is picked from a stored matrix
_MIRROR_COST = 0.3  # dearer entries are copied across the diagonal, not computed twice
_BATCH_ROWS, _BATCH_BYTES = 512, 8e6


class Source(NamedTuple):
    """Where kernel values come from."""

    kernel: Kernel
    points: Points  # or, for a precomputed kernel, its matrix as their dense part
    is_plain: bool  # a formula of the dense part alone, with no point very far out
    cost: float  # rough nanoseconds for an entry in float32; it only chooses among right methods
    function: int  # the identity of a Python function that writes rows


@inner
def entry_time(source: Source, like: np.ndarray) -> float:
    """Rough nanoseconds for an entry in the precision of ``like``."""
    return source.cost * like.itemsize / 4


@inner
def in_fours(worker: Worker, weights: np.ndarray, like: np.ndarray) -> np.ndarray:
    """A row of weights for each tile, in the precision of ``like``."""
    fours = take(worker, (-(-len(weights) // TILE), TILE), like.dtype)
    for k in range(fours.size):
        fours[k // TILE, k % TILE] = weights[k] if k < len(weights) else 0.0
    return fours


@in_python
def _call(function: int, rows: int, n_rows: int, columns: int, n_columns: int, out: int) -> int:
    samples = array_at(rows, n_rows, np.int64), array_at(columns, n_columns, np.int64)
    array_at(out, n_rows * n_columns, np.float64)[:] = object_at(function)(*samples).ravel()
    return 0


@separate
def _write_called(
    worker: Worker, function: int, rows: np.ndarray, columns: np.ndarray, to: Destination
) -> None:
    height, width = len(rows), len(columns)
    values = take(worker, (height, width), np.float64)
    _call(function, rows.ctypes.data, height, columns.ctypes.data, width, values.ctypes.data)
    task = gather(values, count_up(worker, height), count_up(worker, width), to)
    share(worker, task, height, LOOKUP_COST * values.size)


@separate
def _write_batch(
    worker: Worker, source: Source, rows: np.ndarray, panels: Panels, to: Destination
) -> None:
    kernel, points, columns = source.kernel, source.points, panels.columns
    width = min(len(panels.halves), padded(to.diagonal + len(rows)))
    time = len(rows) * width * entry_time(source, to.out)
    if kernel.kind == PRECOMPUTED:
        share(worker, gather(points.dense, rows, columns, to), len(rows), time)
    elif kernel.kind == CALLABLE:
        _write_called(worker, source.function, rows, columns, to)
    else:
        pack_panels(worker, points, point_scale(kernel), panels)
        tiles = pack_tiles(worker, points, point_scale(kernel), rows, to.out.dtype)
        if source.is_plain:
            task = write_dense(kernel, tiles, panels.dense, panels.halves, to)
            share(worker, task, width // LANES, time)
        else:
            task = write_bands(kernel, points, tiles, points, panels, to)
            share(worker, task, -(-len(rows) // BAND), time)


@inner
def _batch_size(out: np.ndarray) -> int:
    """How many rows of this length to write at a time."""
    bands = int(_BATCH_BYTES / (out.itemsize * len(out) * BAND))
    return min(BAND * max(2, bands), _BATCH_ROWS)


@separate
def write_rows(
    worker: Worker, source: Source, rows: np.ndarray, panels: Panels, to: Destination
) -> None:
    """Write the kernel values between the samples ``rows`` and the panels' columns."""
    size = _batch_size(panels.halves)
    for top in range(0, len(rows), size):
        part = Destination(to.out, to.slots[top : top + size], to.offset, to.diagonal + top)
        _write_batch(worker, source, rows[top : top + size], panels, part)


@separate
def write_square(worker: Worker, source: Source, panels: Panels, out: np.ndarray) -> None:
    """Write the kernel matrix of the panels' own columns into ``out``, a padded square."""
    size, slots = len(panels.halves), count_up(worker, len(panels.columns))
    is_halved = source.cost > _MIRROR_COST and source.kernel.kind < PRECOMPUTED and size > LANES
    to = Destination(out, slots, 0, 0 if is_halved else NO_DIAGONAL)
    write_rows(worker, source, panels.columns, panels, to)
    if is_halved:
        fill_upper(worker, out, len(slots))


@separate
def fill_upper(worker: Worker, out: np.ndarray, n: int) -> None:
    """Complete a padded square, of which n rows are written up to the vector on the diagonal."""
    for row in range(n, len(out)):
        for start in range(0, len(out), LANES):
            store(out, (row, start), 0.0)
    scratch = take(worker, (2 * len(out), LANES), out.dtype)
    share(worker, mirror(out, scratch), len(out) // LANES, 0.02 * out.itemsize * out.size)


@separate
def add_product(
    worker: Worker,
    source: Source,
    rows: np.ndarray,
    weights: np.ndarray,
    panels: Panels,
    sums: np.ndarray,
) -> None:
    """``sums += weights @ K[rows, columns]``, from entries in the precision of the panels."""
    if source.kernel.kind == LINEAR:
        _add_linear(worker, source.points, rows, weights, panels.columns, sums)
        return
    size = _BATCH_ROWS * 2 if source.is_plain else _batch_size(panels.halves)
    for top in range(0, len(rows), size):
        _add_batch(worker, source, rows[top : top + size], weights[top : top + size], panels, sums)


@separate
def _add_batch(
    worker: Worker,
    source: Source,
    rows: np.ndarray,
    weights: np.ndarray,
    panels: Panels,
    sums: np.ndarray,
) -> None:
    kernel, points, halves = source.kernel, source.points, panels.halves
    fours, n_entries = in_fours(worker, weights, halves), len(rows) * len(halves)
    if source.is_plain:
        pack_panels(worker, points, point_scale(kernel), panels)
        tiles = pack_tiles(worker, points, point_scale(kernel), rows, halves.dtype)
        task = add_fused(kernel, tiles, fours, panels.dense, halves, sums)
        share(worker, task, len(panels.dense), n_entries * entry_time(source, halves))
    else:
        out, slots = (
            take(worker, (len(rows), len(halves)), halves.dtype),
            count_up(worker, len(rows)),
        )
        _write_batch(worker, source, rows, panels, Destination(out, slots, 0, NO_DIAGONAL))
        share(worker, add_rows(out, slots, fours, sums), len(panels.dense), 0.1 * n_entries)


@separate
def add_exact_product(
    worker: Worker,
    source: Source,
    rows: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`add_product` in float64, for columns that are not packed yet."""
    add_product(
        worker, source, rows, weights, new_panels(worker, source.points, columns, np.float64), sums
    )


@separate
def _add_linear(
    worker: Worker,
    points: Points,
    rows: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
) -> None:
    """``X[columns] @ (weights @ X[rows])``: a linear kernel's weighted sum needs no matrix."""
    width = len(points.centre)
    normal = zeros(worker, width + points.n_terms)
    for k, row in enumerate(rows):
        for feature in range(width):
            normal[feature] += weights[k] * (points.dense[row, feature] - points.centre[feature])
        for entry in entries(points, row):
            normal[width + points.terms[entry]] += weights[k] * points.values[entry]
    row_time = 3.0 + 0.15 * width + len(points.terms) / len(points.dense)
    share(
        worker,
        _add_projections(points, normal, columns, sums),
        len(columns),
        row_time * len(columns),
    )


@partial(in_pieces, fastmath=ANY_ORDER)
def _add_projections(
    points: Points, normal: np.ndarray, columns: np.ndarray, sums: np.ndarray, first: int, last: int
) -> None:
    width = len(points.centre)
    for k in range(first, last):
        row, value = np.uint64(columns[k]), 0.0
        for feature in range(width):
            value += (points.dense[row, feature] - points.centre[feature]) * normal[feature]
        for entry in entries(points, row):
            value += points.values[entry] * normal[width + points.terms[entry]]
        sums[k] += value
