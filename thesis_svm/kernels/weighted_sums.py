"""Prediction's inner loops: kernel values of new rows, weighted and summed for many outputs."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from thesis_svm.kernels.blocks import BAND, Destination, strip_width, write_bands, write_dense
from thesis_svm.kernels.formulas import point_scale
from thesis_svm.kernels.packing import TILE, Panels, pack_tiles, some_tiles
from thesis_svm.kernels.points import Points
from thesis_svm.kernels.source import NO_DIAGONAL, Source
from thesis_svm.runtime.crew import Worker
from thesis_svm.runtime.linking import run_piece, separate
from thesis_svm.runtime.stack import count_up, take
from thesis_svm.runtime.vector import LANES, fma, load, padded, repeat, store, total


class Weights(NamedTuple):
    """Weights of the columns. Row r of segment s adds to the output ``outputs[s, r]``."""

    values: np.ndarray  # (rows, columns)
    ends: np.ndarray  # (segments + 1,)
    outputs: np.ndarray  # (segments, rows)
    is_transposed: bool = False

    def matrix(self) -> Any:
        """The weights as a matrix of shape (columns, outputs), sparse for several segments."""
        if len(self.outputs) == 1:
            return self.values.T
        outputs = np.repeat(self.outputs, np.diff(self.ends), axis=0)
        ends = np.arange(len(outputs) + 1) * len(self.values)
        shape = len(outputs), int(self.outputs.max()) + 1
        return sparse.csr_array((self.values.T.ravel(), outputs.ravel(), ends), shape)


def pack_weights(weights: Weights, dtype: np.dtype) -> tuple[np.ndarray, Weights]:
    """The columns to pack, and their weights laid out for whole vectors.

    Vectors run along each segment, which is padded with columns that weigh nothing. When there are
    many short segments, they run across the rows of weights instead.
    """
    (n_rows, n_columns), counts = weights.values.shape, np.diff(weights.ends)
    outputs = np.ascontiguousarray(weights.outputs, np.uint32)
    if 2 * n_rows >= LANES and n_columns < max(LANES, min(n_rows, 64)) * len(counts):
        values = take(None, (n_columns, padded(n_rows)), dtype)
        values[:, :n_rows], values[:, n_rows:] = weights.values.T, 0
        return np.arange(n_columns), Weights(values, weights.ends, outputs, True)
    ends = np.concatenate([[0], np.cumsum(padded(counts))])
    places = np.repeat(ends[:-1] - weights.ends[:-1], counts) + np.arange(n_columns)
    columns, values = np.zeros(ends[-1], np.int64), take(None, (n_rows, int(ends[-1])), dtype)
    values[:] = 0
    columns[places], values[:, places] = np.arange(n_columns), weights.values
    return columns, Weights(values, ends, outputs)


@separate
def add_weighted_sums(
    worker: Worker,
    source: Source,
    points: Points,
    panels: Panels,
    weights: Weights,
    out: np.ndarray,
    norms: np.ndarray,
) -> None:
    """``out += K(points, panels) @ weights``, and write the scaled points' squared ``norms``.

    Kernel values go no further than the processor's cache. A block is summed in their precision,
    and the blocks in float64. Lists are never cut, so with them a block has whole rows.
    """
    kernel, n_columns, dtype = source.kernel, len(panels.halves), panels.halves.dtype
    width = min(strip_width(panels.dense), n_columns) if source.is_plain else n_columns
    height = TILE if source.is_plain else 2 * BAND
    values, slots = take(worker, (height, width + LANES), dtype), count_up(worker, height)
    tiles = pack_tiles(worker, points, point_scale(kernel), count_up(worker, len(out)), dtype)
    for start in range(0, n_columns, width):
        stop = min(start + width, n_columns)
        for top in range(0, len(out), height):
            some, rows = some_tiles(tiles, top, top + height), out[top : top + height]
            to = Destination(values, slots, start, NO_DIAGONAL)
            if source.is_plain:
                task = write_dense(kernel, some, panels.dense, panels.halves, to)
                run_piece(task, start // LANES, stop // LANES)
            else:
                task = write_bands(kernel, points, some, source.points, panels, to)
                run_piece(task, 0, -(-len(rows) // BAND))
            if weights.is_transposed:
                _add_across(worker, values, weights, start, stop, rows)
            else:
                _add_along(values, weights, start, stop, rows)
    for row in range(len(norms)):
        norms[row] = 2 * tiles.halves[row]


@separate
def _add_along(
    values: np.ndarray, weights: Weights, start: int, stop: int, out: np.ndarray
) -> None:
    for segment in range(len(weights.outputs)):
        low, high = max(start, weights.ends[segment]), min(stop, weights.ends[segment + 1])
        for top in range(0, len(out) if low < high else 0, TILE):
            for row in range(len(weights.values)):
                sums_0 = sums_1 = sums_2 = sums_3 = repeat(0.0, values)
                for column in range(low, high, LANES):
                    weight = load(weights.values, (row, column))
                    sums_0 = fma(weight, load(values, (top, column - start)), sums_0)
                    sums_1 = fma(weight, load(values, (top + 1, column - start)), sums_1)
                    sums_2 = fma(weight, load(values, (top + 2, column - start)), sums_2)
                    sums_3 = fma(weight, load(values, (top + 3, column - start)), sums_3)
                totals = total(sums_0), total(sums_1), total(sums_2), total(sums_3)
                for k in range(min(TILE, len(out) - top)):
                    out[top + k, weights.outputs[segment, row]] += totals[k]


@separate
def _add_across(
    worker: Worker, values: np.ndarray, weights: Weights, start: int, stop: int, out: np.ndarray
) -> None:
    sums = take(worker, weights.values.shape[1], values.dtype)
    for segment, outputs in enumerate(weights.outputs):
        low, high = max(start, weights.ends[segment]), min(stop, weights.ends[segment + 1])
        for row in range(len(out) if low < high else 0):
            kernel_values, own = values[row, low - start : high - start], out[row]
            for first in range(0, len(sums), LANES):
                partial = repeat(0.0, values)
                for k, value in enumerate(kernel_values):
                    partial = fma(load(weights.values, (low + k, first)), value, partial)
                store(sums, first, partial)
            for k in range(len(outputs)):
                own[outputs[k]] += sums[k]
