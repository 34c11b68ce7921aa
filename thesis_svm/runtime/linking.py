"""Calls that numba does not offer: to code that is compiled later, and back to Python.

numba compiles all that a function could call, and optimises it again inside every caller. A
`separate` function is reached through its address instead. It compiles once, and only if it is
ever called, so a fit that needs no Newton step does not wait for one to compile.
"""

import ctypes
from collections.abc import Callable
from functools import cache, partial, wraps
from types import FunctionType
from typing import Any, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin

from thesis_svm.runtime.compiling import ANY_ORDER, compiled

_RESULTS = {None: types.none, bool: types.boolean, int: types.int64, float: types.float64}
_WORD = ir.IntType(64)
_PIECE = ir.FunctionType(ir.VoidType(), [_WORD, _WORD, _WORD])  # operands, first, last
_STACK_WORDS = 2  # a worker's record begins with the state of its stack


def define(function: Any, result: Callable[..., Any], generate: Callable[..., Any]) -> Any:
    """Let compiled code call ``function``: ``generate`` writes the call, of type ``result``."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple, keywords: dict) -> Any:
            return result(*arguments)(*map(types.unliteral, arguments))

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(generate)
    return function


def _annotated_result(function: Callable[..., Any]) -> Callable[..., Any]:
    annotation = function.__annotations__["return"]
    if parts := get_args(annotation):
        return lambda *_: types.Tuple([_RESULTS[part] for part in parts])
    return lambda *_: _RESULTS[annotation]


def _call_python(context: Any, builder: Any, function: Any, kinds: Any, values: Any) -> Any:
    """Take the GIL and call a function of numbers. It returns an integer, or its error rises."""
    python = context.get_python_api(builder)
    gil = python.gil_ensure()
    objects = [python.unserialize(python.serialize_object(function))]
    objects += [python.from_native_value(*each) for each in zip(kinds, values, strict=True)]
    returned = python.call_function_objargs(objects[0], objects[1:])
    for each in objects:
        python.decref(each)
    with builder.if_then(cgutils.is_null(builder, returned), likely=False):
        python.gil_release(gil)
        context.call_conv.return_exc(builder)
    result = python.long_as_longlong(returned)
    python.decref(returned)
    python.gil_release(gil)
    return result


def in_python(function: Callable[..., int]) -> Any:
    """Leave a function of numbers to Python, even when compiled code calls it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call_python(context, builder, function, signature.args, values)

    return define(function, lambda *_: types.int64, generate)


def object_at(identity: int) -> Any:
    """The object with this ``id``, which someone must be keeping alive."""
    return ctypes.cast(identity, ctypes.py_object).value


def array_at(address: int, count: int, dtype: Any) -> np.ndarray:
    """An array that compiled code holds at ``address``."""
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype)


def _machine_code(entry: Any, signature: Any) -> int:
    dispatcher = entry.dispatcher(False)
    dispatcher.compile(signature.args)
    result = dispatcher.overloads[signature.args]
    if result.signature.return_type != signature.return_type:
        raise TypeError(f"{entry.__name__} returns {result.signature.return_type}.")
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _address(context: Any, builder: Any, entry: Any, signature: Any) -> Any:
    """Where the machine code of ``entry`` is. Python is asked the first time."""
    known = cgutils.add_global_variable(builder.module, _WORD, f"address.{entry.__name__}")
    known.linkage, known.initializer = "internal", _WORD(0)
    with builder.if_then(cgutils.is_null(builder, builder.load(known)), likely=False):
        find = partial(_machine_code, entry, signature)
        builder.store(_call_python(context, builder, find, [], []), known)
    return builder.load(known)


def _call_at(context: Any, builder: Any, address: Any, signature: Any, values: Any) -> Any:
    convention, result, kinds = context.call_conv, signature.return_type, signature.args
    target = builder.inttoptr(address, convention.get_function_type(result, kinds).as_pointer())
    return convention.call_function(builder, target, result, kinds, values)


def _entry(function: Callable[..., Any], **options: Any) -> Any:
    """A stand-in that numba does not know as a compiled function."""

    @cache
    def dispatcher(for_python: bool) -> Any:
        """Unpacking Python's arguments is most of a small function's code, so the two are apart."""
        twin = FunctionType(function.__code__, function.__globals__)
        twin.__qualname__ += "_for_python" * for_python
        return compiled(twin, _nrt=False, no_cpython_wrapper=not for_python, **options)

    @wraps(function)
    def entry(*arguments: Any) -> Any:
        return dispatcher(True)(*arguments)

    vars(entry)["dispatcher"] = dispatcher
    return entry


def separate(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function by itself, at its first call from Python or from compiled code.

    It returns numbers, as annotated, and allocates only from the stack of a worker. If a worker is
    its first argument, whatever it takes from that stack is given back when it returns.
    """
    entry = _entry(function, **options)
    has_worker = function.__code__.co_varnames[0] == "worker"

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if has_worker:
            stack = builder.bitcast(values[0], ir.ArrayType(_WORD, _STACK_WORDS).as_pointer())
            before = builder.load(stack)
        address = _address(context, builder, entry, signature)
        status, result = _call_at(context, builder, address, signature, values)
        with builder.if_then(status.is_error, likely=False):
            context.call_conv.return_status_propagate(builder, status)
        if has_worker:
            builder.store(before, stack)
        return result

    return define(entry, _annotated_result(function), generate)


def separate_sums(function: Callable[..., Any]) -> Any:
    """Like `separate`, for a function whose sums may be reordered, and so vectorised."""
    return separate(function, fastmath=ANY_ORDER)


def in_pieces(function: Callable[..., None], **options: Any) -> Any:
    """Compile ``function(*operands, first, last)``, which does one range of a loop.

    In compiled code, a call with the operands alone makes a *task*, for `run_piece`. The task is
    two addresses, and is valid until the function that made it returns.
    """
    entry = _entry(function, **options)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = types.none(*signature.args, types.int64, types.int64)
        address = _address(context, builder, entry, whole)
        operands = cgutils.make_anonymous_struct(builder, [address, *values])
        operands = cgutils.alloca_once_value(builder, operands)
        piece = ir.Function(builder.module, _PIECE, builder.module.get_unique_name("piece"))
        piece.linkage = "internal"
        inside = ir.IRBuilder(piece.append_basic_block())
        stored = inside.load(inside.inttoptr(piece.args[0], operands.type))
        address, *unpacked = cgutils.unpack_tuple(inside, stored, len(values) + 1)
        _call_at(context, inside, address, whole, [*unpacked, *piece.args[1:]])
        inside.ret_void()
        task = [builder.ptrtoint(piece, _WORD), builder.ptrtoint(operands, _WORD)]
        return context.make_tuple(builder, signature.return_type, task)

    return define(entry, lambda *_: types.UniTuple(types.int64, 2), generate)


@intrinsic
def run_piece(typing: Any, task: Any, first: Any, last: Any) -> Any:
    """Do the range ``first`` to ``last`` of a task."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code, operands = cgutils.unpack_tuple(builder, values[0])
        builder.call(builder.inttoptr(code, _PIECE.as_pointer()), [operands, *values[1:]])

    return types.void(task, types.int64, types.int64), generate
