"""Scratch arrays for compiled code, from a stack that Python owns.

Taking one costs an addition, no reference is counted, and an interrupt can leak nothing.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from thesis_svm.runtime.compiling import inner
from thesis_svm.runtime.linking import define, in_python, object_at
from thesis_svm.runtime.vector import CACHE_LINE, LANES, align_frame, padded, store

STACK_FIELDS = [("top", "i8"), ("end", "i8"), ("stack", "i8")]
_SMALLEST_BLOCK = 2**20
_SLACK = 8 * LANES + CACHE_LINE  # a vector may be read from the last entry on


class Stack:
    """Blocks of memory, by the address at which each ends. They are kept for use again."""

    def __init__(self) -> None:
        self._blocks: list[np.ndarray] = []
        self._ends = [0]

    def next_block(self, end: int, size: int) -> int:
        """Where the block after the one that stops at ``end`` stops; it holds ``size`` bytes."""
        place = self._ends.index(end)
        if place == len(self._blocks) or len(self._blocks[place]) < size + 2 * _SLACK:
            del self._blocks[place:], self._ends[place + 1 :]
            block = np.empty(size + 2 * _SLACK, np.uint8)
            self._blocks.append(block)
            self._ends.append((block.ctypes.data + size + _SLACK) // CACHE_LINE * CACHE_LINE)
        return self._ends[place + 1]

    def rewind(self, worker: Any) -> bool:
        """Give back all that the worker took, if that was one small block."""
        is_small = len(self._blocks) == 1 and len(self._blocks[0]) < 2 * _SMALLEST_BLOCK
        if is_small:
            worker["top"] = self._ends[1] - _SMALLEST_BLOCK
        return is_small


@in_python
def _next_block(stack: int, end: int, size: int) -> int:
    return int(object_at(stack).next_block(end, size))


@inner
def _reserve(worker: Any, size: int) -> int:
    size = -(-size // CACHE_LINE) * CACHE_LINE
    if worker.top + size >= worker.end:
        room = size + _SMALLEST_BLOCK
        worker.end = _next_block(worker.stack, worker.end, room)
        worker.top = worker.end - room
    worker.top += size
    return worker.top - size


def take(worker: Any, shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """An unfilled array with room up to a whole vector. In Python it is NumPy's own.

    A matrix starts on a cache line, so that no load straddles two.
    """
    if not isinstance(shape, tuple):
        return np.empty(padded(shape), dtype)[:shape]
    size = math.prod(shape)
    buffer = np.empty(size + CACHE_LINE, dtype)
    skip = -buffer.ctypes.data % CACHE_LINE // buffer.itemsize
    return buffer[skip : skip + size].reshape(shape)


def _array_type(worker: Any, shape: Any, dtype: Any) -> Any:
    return types.Array(dtype.dtype, len(shape) if isinstance(shape, types.BaseTuple) else 1, "C")


def _generate_take(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    align_frame(builder)
    kind = signature.return_type
    shape = cgutils.unpack_tuple(builder, values[1]) if kind.ndim > 1 else [values[1]]
    element = context.get_data_type(kind.dtype)
    strides = [cgutils.intp_t(context.get_abi_sizeof(element))]
    for length in reversed(shape):
        strides.insert(0, builder.mul(strides[0], length))
    size = builder.add(strides.pop(0), cgutils.intp_t(8 * LANES))
    reserve = _reserve.get_compile_result(types.int64(signature.args[0], types.int64))
    context.add_linking_libs([reserve.library])
    address = context.call_internal(builder, reserve.fndesc, reserve.signature, [values[0], size])
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(address, element.as_pointer())
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


define(take, _array_type, _generate_take)


@inner
def count_up(worker: Any, count: int) -> np.ndarray:
    """``arange(count)``."""
    numbers = take(worker, count, np.int64)
    for k in range(count):
        numbers[k] = k
    return numbers


@inner
def pick(worker: Any, values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """``values[places]``."""
    picked = take(worker, len(places), values.dtype)
    for k in range(len(places)):
        picked[k] = values[np.uint64(places[k])]
    return picked


@inner
def count_nonzero(values: np.ndarray) -> int:
    """NumPy's function of this name."""
    count = 0
    for k in range(len(values)):
        count += values[k] != 0
    return count


@inner
def zeros(worker: Any, count: int) -> np.ndarray:
    """``count`` zeros, and more up to a whole vector."""
    values = take(worker, count, np.float64)
    for start in range(0, count, LANES):
        store(values, start, 0.0)
    return values
