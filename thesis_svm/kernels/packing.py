"""Pack points for the kernel's inner loop: rows into tiles, columns into panels.

The loop multiplies one tile of four rows by one panel of ``LANES`` columns, with all the sums in
registers. Norms are summed in the same order as that loop's inner products, so the distance
between equal points is exactly zero.
"""

from typing import Any, NamedTuple

import numpy as np

from thesis_svm.kernels.points import Points, entries
from thesis_svm.runtime.compiling import anywhere, inner
from thesis_svm.runtime.crew import Worker, share
from thesis_svm.runtime.linking import in_pieces, separate
from thesis_svm.runtime.stack import take
from thesis_svm.runtime.vector import LANES, fma, load, padded, repeat, store

TILE = 4
TERM, START, STOP = range(3)


class Tiles(NamedTuple):
    """Rows in fours, each four without the common features in which all of them are zero."""

    rows: np.ndarray  # (n,) numbers of the points; the last tile repeats the last one
    ends: np.ndarray  # (tiles + 1,) where each tile's features end
    features: np.ndarray
    values: np.ndarray  # (len(features), TILE)
    halves: np.ndarray  # (tiles * TILE,) of the squared norms


class Lists(NamedTuple):
    """For each rare term, the columns that hold it, ascending."""

    numbers: np.ndarray  # (terms,) of a term's list; never cleared, so the list must confirm it
    heads: np.ndarray  # (lists, 3) the TERM, and where its list STARTs and STOPs
    members: np.ndarray
    values: np.ndarray


class Panels(NamedTuple):
    """Columns, feature by feature, padded with the last one. They are packed at first use."""

    columns: np.ndarray  # numbers of the points
    dense: np.ndarray  # (panels, common features, LANES)
    halves: np.ndarray  # (panels * LANES,)
    lists: Lists
    n_lists: np.ndarray  # (1,) and negative until packed


@anywhere
def pack_tiles(worker: Worker, points: Points, scale: float, rows: np.ndarray, dtype: Any) -> Tiles:
    """Pack ``scale * points[rows]`` as the rows of a kernel matrix."""
    n_tiles = -(-len(rows) // TILE)
    room = n_tiles * len(points.centre)
    ends, features = take(worker, n_tiles + 1, np.int64), take(worker, room, np.uint32)
    values = take(worker, (room, TILE), dtype)
    tiles = Tiles(rows, ends, features, values, take(worker, n_tiles * TILE, dtype))
    _fill_tiles(points, scale, tiles)
    return tiles


@inner
def some_tiles(tiles: Tiles, top: int, bottom: int) -> Tiles:
    """The tiles of the rows ``top`` to ``bottom``, both multiples of ``TILE``."""
    ends, halves = tiles.ends[top // TILE : bottom // TILE + 1], tiles.halves[top:bottom]
    return Tiles(tiles.rows[top:bottom], ends, tiles.features, tiles.values, halves)


@anywhere
def new_panels(worker: Worker, points: Points, columns: np.ndarray, dtype: Any) -> Panels:
    """Room for ``points[columns]`` as the columns of a kernel matrix."""
    listed = _count_entries(points, columns) if points.n_terms else 0
    numbers = take(worker, points.n_terms, np.uint32)
    heads = take(worker, (min(listed, points.n_terms) + 1, 3), np.uint32)
    lists = Lists(numbers, heads, take(worker, listed, np.uint32), take(worker, listed, dtype))
    size, n_lists = padded(len(columns)), take(worker, 1, np.int64)
    n_lists[0] = -1
    dense = take(worker, (size // LANES, len(points.centre), LANES), dtype)
    return Panels(columns, dense, take(worker, size, dtype), lists, n_lists)


@separate
def pack_panels(worker: Worker, points: Points, scale: float, panels: Panels) -> None:
    """Fill the panels with ``scale`` times their points, unless that is done."""
    if panels.n_lists[0] < 0:
        task = _fill_panels(points, scale, panels.columns, panels.dense, panels.halves)
        share(worker, task, len(panels.dense), 0.5 * panels.dense.size)
        panels.n_lists[0] = _invert(worker, points, scale, panels) if points.n_terms else 0


@inner
def four_rows(rows: np.ndarray, tile: int) -> tuple[Any, ...]:
    """A tile's share of ``rows``, unsigned so that numba does not look for negative indices."""
    first, last = TILE * tile, len(rows) - 1
    a, b = rows[first], rows[min(first + 1, last)]
    c, d = rows[min(first + 2, last)], rows[min(first + 3, last)]
    return np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(d)


@inner
def _half_norm(dense_norm: Any, points: Points, scale: float, row: int, like: np.ndarray) -> Any:
    """Half a row's squared norm, given the part of its common features."""
    norm = dense_norm
    for entry in entries(points, row):
        value = like.dtype.type(scale * points.values[entry])
        norm = fma(value, value, norm)
    return 0.5 * norm


@separate
def _fill_tiles(points: Points, scale: float, tiles: Tiles) -> None:
    dense, centre, values, halves = points.dense, points.centre, tiles.values, tiles.halves
    rounded = values.dtype.type
    count = tiles.ends[0] = np.uint64(0)
    for tile in range(len(tiles.ends) - 1):
        rows = four_rows(tiles.rows, tile)
        norm_a = norm_b = norm_c = norm_d = rounded(0)
        for feature in range(len(centre)):
            a = rounded(scale * (dense[rows[0], feature] - centre[feature]))
            b = rounded(scale * (dense[rows[1], feature] - centre[feature]))
            c = rounded(scale * (dense[rows[2], feature] - centre[feature]))
            d = rounded(scale * (dense[rows[3], feature] - centre[feature]))
            norm_a = fma(a, a, norm_a)
            norm_b = fma(b, b, norm_b)
            norm_c = fma(c, c, norm_c)
            norm_d = fma(d, d, norm_d)
            # Write always and advance only past a non-zero: a branch here would be unpredictable.
            tiles.features[count] = feature
            values[count, 0], values[count, 1], values[count, 2], values[count, 3] = a, b, c, d
            count += np.uint64(abs(a) + abs(b) + abs(c) + abs(d) > 0)
        norms = norm_a, norm_b, norm_c, norm_d
        for k in range(TILE):
            halves[TILE * tile + k] = _half_norm(norms[k], points, scale, rows[k], values)
        tiles.ends[tile + 1] = count


@in_pieces
def _fill_panels(
    points: Points,
    scale: float,
    columns: np.ndarray,
    dense: np.ndarray,
    halves: np.ndarray,
    first: int,
    last: int,
) -> None:
    for panel in range(first, last):
        for lane in range(LANES):
            row = np.uint64(columns[min(panel * LANES + lane, len(columns) - 1)])
            for feature in range(len(points.centre)):
                value = points.dense[row, feature] - points.centre[feature]
                dense[panel, feature, lane] = scale * value
        norms = repeat(0.0, halves)
        for feature in range(len(points.centre)):
            values = load(dense, (panel, feature, 0))
            norms = fma(values, values, norms)
        store(halves, panel * LANES, 0.5 * norms)


@separate
def _count_entries(points: Points, rows: np.ndarray) -> int:
    count = 0
    for row in rows:
        count += points.ends[row + 1] - points.ends[row]
    return count


@inner
def list_number(lists: Lists, n_lists: int, term: int) -> int:
    """The number of a term's list, or ``n_lists`` if it has none."""
    number: Any = min(np.int64(lists.numbers[term]), n_lists)
    return number if lists.heads[np.uint64(number), TERM] == term else n_lists


@separate
def _invert(worker: Worker, points: Points, scale: float, panels: Panels) -> int:
    """A counting sort by term, whose time does not depend on the terms that no column has."""
    lists, heads, halves = panels.lists, panels.lists.heads, panels.halves
    terms, numbers = take(worker, len(lists.members), np.uint32), lists.numbers
    n_lists = count = 0
    for row in panels.columns:
        for entry in entries(points, row):
            terms[count] = points.terms[entry]
            numbers[terms[count]] = count
            count += 1
    for k, term in enumerate(terms):  # a term gets its list where it last occurs
        is_last = numbers[term] == k
        numbers[term] = n_lists if is_last else numbers[term]
        heads[n_lists, TERM], heads[n_lists, STOP] = term, 0
        n_lists += is_last
    heads[n_lists, STOP] = 0
    for term in terms:
        heads[numbers[term], STOP] += 1
    listed = 0
    for number in range(n_lists + 1):  # the last is the empty list of every other term
        count = heads[number, STOP]
        heads[number, START] = heads[number, STOP] = listed
        listed += count
    for column, row in enumerate(panels.columns):
        halves[column] = _half_norm(halves[column] + halves[column], points, scale, row, halves)
        for entry in entries(points, row):
            head = heads[lists.numbers[points.terms[entry]]]
            lists.members[head[STOP]] = column
            lists.values[head[STOP]] = scale * points.values[entry]
            head[STOP] += 1
    return n_lists
