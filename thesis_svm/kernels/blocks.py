"""The inner loops: kernel values between tiles and panels, written out or summed at once."""

from typing import Any, NamedTuple

import numpy as np

from thesis_svm.kernels.formulas import FAR, LINEAR, RBF, Kernel, formula, point_scale
from thesis_svm.kernels.packing import (
    START,
    STOP,
    TILE,
    Panels,
    Tiles,
    four_rows,
    list_number,
    some_tiles,
)
from thesis_svm.kernels.points import Points, entries, squared_distance
from thesis_svm.runtime.compiling import anywhere, inner
from thesis_svm.runtime.linking import in_pieces, run_piece, separate
from thesis_svm.runtime.prefetch import prefetch
from thesis_svm.runtime.vector import LANES, fma, is_double, load, padded, repeat, store

BAND = 4 * TILE
_STRIP_BYTES = 230_000  # panels that stay in the second-level cache while the tiles pass by
_STRIP_COLUMNS = 1024  # a tile's kernel values that stay in the first-level cache
_TILES_IN_A_SUM = 8  # before it moves to float64
_NEGLIGIBLE, _CANCELLATION = -100.0, 1e-13  # an exponent, and its error as a share of the norms


class Destination(NamedTuple):
    """Column c of row i goes to ``out[slots[i], c - offset]``, up to column ``diagonal + i``."""

    out: np.ndarray
    slots: np.ndarray
    offset: int
    diagonal: int


@anywhere
def strip_width(dense: np.ndarray) -> int:
    """How many columns of these panels to take at a time."""
    column_bytes = max(1, dense.shape[1] * dense.itemsize)
    return max(LANES, min(_STRIP_COLUMNS, _STRIP_BYTES // column_bytes) // LANES * LANES)


@inner
def _products(tiles: Tiles, tile: int, panel: np.ndarray) -> tuple[Any, ...]:
    """The inner products of a tile's four rows with a panel's columns, over common features."""
    dots_0 = dots_1 = dots_2 = dots_3 = repeat(0.0, panel)
    features = range(np.uint64(tiles.ends[tile]), np.uint64(tiles.ends[tile + 1]))
    for k in features:
        columns = load(panel, (tiles.features[k], 0))
        dots_0 = fma(columns, tiles.values[k, 0], dots_0)
        dots_1 = fma(columns, tiles.values[k, 1], dots_1)
        if not is_double(panel):
            dots_2 = fma(columns, tiles.values[k, 2], dots_2)
            dots_3 = fma(columns, tiles.values[k, 3], dots_3)
    if is_double(panel):  # four sums in float64 would not fit the registers
        for k in features:
            columns = load(panel, (tiles.features[k], 0))
            dots_2 = fma(columns, tiles.values[k, 2], dots_2)
            dots_3 = fma(columns, tiles.values[k, 3], dots_3)
    return dots_0, dots_1, dots_2, dots_3


@inner
def _values(kernel: Kernel, dots: tuple, tiles: Tiles, tile: int, halves: Any) -> tuple[Any, ...]:
    row = np.uint64(TILE * tile)
    own = tiles.halves[row:]
    return (
        formula(kernel, dots[0], halves + own[0]),
        formula(kernel, dots[1], halves + own[1]),
        formula(kernel, dots[2], halves + own[2]),
        formula(kernel, dots[3], halves + own[3]),
    )


@in_pieces
def add_fused(
    kernel: Kernel,
    tiles: Tiles,
    weights: np.ndarray,
    dense: np.ndarray,
    halves: np.ndarray,
    sums: np.ndarray,
    first: int,
    last: int,
) -> None:
    """``sums += weights @ K`` for panels ``first`` to ``last``. No value leaves the registers."""
    n_tiles = len(tiles.ends) - 1
    for panel in range(first, last):
        columns, column_halves = dense[panel], load(halves, panel * LANES)
        for top in range(0, n_tiles, _TILES_IN_A_SUM):
            partial = repeat(0.0, halves)
            for tile in range(top, min(top + _TILES_IN_A_SUM, n_tiles)):
                dots = _products(tiles, tile, columns)
                values = _values(kernel, dots, tiles, tile, column_halves)
                own = weights[np.uint64(tile)]
                partial = fma(values[1], own[1], fma(values[0], own[0], partial))
                partial = fma(values[3], own[3], fma(values[2], own[2], partial))
            store(sums, panel * LANES, load(sums, panel * LANES) + partial)


@in_pieces
def write_dense(
    kernel: Kernel,
    tiles: Tiles,
    dense: np.ndarray,
    halves: np.ndarray,
    to: Destination,
    first: int,
    last: int,
) -> None:
    """Write the kernel values of the common features, for panels ``first`` to ``last``."""
    step = strip_width(dense) // LANES
    for low in range(first, last, step):
        for tile in range(len(tiles.ends) - 1):
            a, b, c, d = four_rows(to.slots, tile)
            needed = padded(to.diagonal + TILE * (tile + 1)) // LANES
            for panel in range(low, min(low + step, last, needed)):
                dots = _products(tiles, tile, dense[panel])
                values = _values(kernel, dots, tiles, tile, load(halves, panel * LANES))
                place = panel * LANES - to.offset
                store(to.out, (a, place), values[0])
                store(to.out, (b, place), values[1])
                store(to.out, (c, place), values[2])
                store(to.out, (d, place), values[3])


@in_pieces
def write_bands(
    kernel: Kernel,
    points: Points,
    tiles: Tiles,
    column_points: Points,
    panels: Panels,
    to: Destination,
    first: int,
    last: int,
) -> None:
    """Write whole rows of any kernel, for the bands ``first`` to ``last`` of ``BAND`` rows."""
    for top in range(first * BAND, last * BAND, 2 * BAND):
        bottom = min(top + 2 * BAND, last * BAND)
        some = some_tiles(tiles, top, bottom)
        part = Destination(to.out, to.slots[top:bottom], 0, to.diagonal + top)
        task = write_dense(Kernel(LINEAR, 1.0, 0.0, 1), some, panels.dense, panels.halves, part)
        run_piece(task, 0, len(panels.dense))
        _complete_rows(kernel, points, some, column_points, panels, part)


@inner
def _complete_rows(
    kernel: Kernel,
    points: Points,
    tiles: Tiles,
    column_points: Points,
    panels: Panels,
    to: Destination,
) -> None:
    """Turn whole rows of products over common features into kernel values.

    Rare features are added from their lists, so only columns that share a term are touched.
    """
    lists, scale = panels.lists, point_scale(kernel)
    for row in range(len(tiles.rows)):
        out, half = to.out[to.slots[row]], tiles.halves[row]
        stop = min(len(panels.halves), padded(to.diagonal + row + 1))
        for entry in entries(points, tiles.rows[row]):  # here the look-ups can overlap
            start = lists.heads[list_number(lists, panels.n_lists[0], points.terms[entry]), START]
            prefetch(lists.members, start)
            prefetch(lists.values, start)
        for entry in entries(points, tiles.rows[row]):
            value = out.dtype.type(scale * points.values[entry])
            head = lists.heads[list_number(lists, panels.n_lists[0], points.terms[entry])]
            for place in range(np.uint64(head[START]), np.uint64(head[STOP])):
                column = lists.members[place]
                if column >= stop:
                    break
                out[column] = fma(value, lists.values[place], out[column])
        if out.itemsize == 8 and kernel.kind == RBF and half > FAR:
            _exponents_by_differences(
                out[:stop], half, scale, points, tiles.rows[row], column_points, panels
            )
            for start in range(0, stop, LANES):
                store(out, start, formula(kernel, load(out, start), repeat(0.0, out)))
        else:
            for start in range(0, stop, LANES):
                halves = load(panels.halves, start) + half
                store(out, start, formula(kernel, load(out, start), halves))


@inner
def _exponents_by_differences(
    dots: np.ndarray,
    half: float,
    scale: float,
    points: Points,
    row: int,
    column_points: Points,
    panels: Panels,
) -> None:
    """For a row so far from the centre that its distances cancel in inner products."""
    for column in range(len(dots)):
        halves = half + panels.halves[column]
        exponent = -np.inf
        if (
            column < len(panels.columns)
            and dots[column] - halves > _NEGLIGIBLE - _CANCELLATION * halves
        ):
            square = squared_distance(points, row, column_points, panels.columns[column])
            exponent = -0.5 * scale * scale * square
        dots[column] = exponent


@in_pieces
def add_rows(
    rows: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    first: int,
    last: int,
) -> None:
    """``sums += weights @ rows[slots]``, for vectors ``first`` to ``last``."""
    for tile in range(len(weights)):
        a, b, c, d = four_rows(slots, tile)
        own = weights[tile]
        for start in range(first * LANES, last * LANES, LANES):
            partial = fma(load(rows, (b, start)), own[1], load(rows, (a, start)) * own[0])
            partial = fma(
                load(rows, (d, start)), own[3], fma(load(rows, (c, start)), own[2], partial)
            )
            store(sums, start, load(sums, start) + partial)


@in_pieces
def gather(
    matrix: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    to: Destination,
    first: int,
    last: int,
) -> None:
    """Write ``matrix[rows][:, columns]``, padded with zeros, for rows ``first`` to ``last``."""
    for k in range(first, last):
        row, out = matrix[rows[k]], to.out[to.slots[k]]
        store(out, padded(len(columns)) - LANES, 0.0)
        for place in range(len(columns)):
            out[place] = row[np.uint64(columns[place])]


@separate
def apply_to_norms(kernel: Kernel, norms: np.ndarray) -> None:
    """Turn the squared norms of scaled points into ``k(x, x)``, in place."""
    for start in range(0, len(norms), LANES):
        store(norms, start, formula(kernel, load(norms, start), load(norms, start)))
