"""A vector of ``LANES`` floats for compiled code, on LLVM's portable vector type.

numba does not vectorise a floating-point maximum or keep a block of sums in registers, so the
hot loops say what they want. ``+ - * /`` work lane by lane, and a scalar operand is repeated
in every lane. Loads and stores are unchecked: arrays are padded to a multiple of ``LANES``.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

from thesis_svm.runtime.compiling import anywhere


def _has_avx512() -> bool:
    if config.CPU_FEATURES is not None:
        return "+avx512f" in config.CPU_FEATURES
    return bool(binding.get_host_cpu_features().get("avx512f"))


LANES = 32 if _has_avx512() else 16  # two registers of float32, which hides their latency
CACHE_LINE = 64
_LANE_INDICES = ir.VectorType(ir.IntType(32), LANES)


@anywhere
def padded(count: int) -> int:
    """The smallest multiple of ``LANES`` that holds ``count`` values."""
    return -(-count // LANES) * LANES


class Vector(types.Type):
    """numba's type for ``LANES`` values of one ``dtype``."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype} x {LANES})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Convert ``value`` to the type ``wanted``, repeating a scalar in every lane."""
    if not isinstance(wanted, Vector):
        return context.cast(builder, value, given, wanted)
    vector_type = context.get_value_type(wanted)
    if isinstance(given, Vector):
        return value if given == wanted else builder.fpext(value, vector_type)
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(vector_type(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _LANE_INDICES(None))


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generator that gives ``emit`` its operands in one common type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = _common_type(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *operand, common) for operand in operands))

    return generate


def _common_type(*operands: Any) -> Any:
    """The widest vector among the operands or, when all are scalars, the first one's type."""
    vectors = [operand for operand in operands if isinstance(operand, Vector)]
    return max(vectors, key=lambda vector: vector.dtype.bitwidth, default=operands[0])


def _call(builder: Any, name: str, result: Any, *operands: Any, flags: Any = ()) -> Any:
    """Call the LLVM intrinsic ``name`` for the type of the last operand."""
    kind = operands[-1].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{LANES}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, operands, fastmath=flags)


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "fmuladd", a.type, a, b, c)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _define_operator(function: Any, emit: Callable[..., Any]) -> None:
    def result_type(a: Any, b: Any) -> Any:
        common = _common_type(a, b)
        return common if isinstance(common, Vector) else None

    type_callable(function)(lambda context: result_type)
    for operands in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        lower_builtin(function, *operands)(_lanewise(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def align_frame(builder: Any) -> None:
    """Or else chance decides whether vectors that spill from the registers straddle cache lines."""
    builder.function.attributes.alignstack = CACHE_LINE
    set.add(builder.function.attributes, '"stackrealign"')  # llvmlite has no name for this one


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Pointer to the vector at ``array[index]``, from a call's first two arguments."""
    align_frame(builder)
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    indices = [(values[1], index_type)]
    if isinstance(index_type, types.BaseTuple):
        indices = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    offsets = [context.cast(builder, *index, types.intp) for index in indices]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, offsets)
    return builder.bitcast(pointer, context.get_value_type(Vector(array_type.dtype)).as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The ``LANES`` values from ``array[index]`` on, along the last axis."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return Vector(array.dtype)(array, index), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write ``LANES`` values from ``array[index]`` on, along the last axis."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _spread(context, builder, values[2], value, Vector(array.dtype))
        builder.store(vector, _address(context, builder, signature, values), align=4)

    return types.void(array, index, value), generate


@intrinsic
def repeat(typing: Any, value: Any, like: Any) -> Any:
    """``value`` in every lane, in the precision of the array or vector ``like``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], signature.args[0], signature.return_type)

    return Vector(like.dtype)(value, like), generate


@intrinsic
def lane_numbers(typing: Any, like: Any) -> Any:
    """0, 1, 2, ... in the precision of ``like``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.get_value_type(signature.return_type)([float(k) for k in range(LANES)])

    return Vector(like.dtype)(like), generate


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` in one instruction. Scalars round exactly as a lane would."""
    return _common_type(a, b, c)(a, b, c), _lanewise(_multiply_add)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    """The larger operand in each lane."""
    return _common_type(a, b)(a, b), _lanewise(_larger)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """The smaller operand in each lane."""
    return _common_type(a, b)(a, b), _lanewise(_smaller)


@intrinsic
def where_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """``then if a > b else otherwise`` in each lane."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _common_type(a, b, then, otherwise)(a, b, then, otherwise), _lanewise(emit)


@intrinsic
def greater_bits(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit k is set if ``a > b`` in lane k."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), _lanewise(emit)


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return bits(bits), _lanewise(lambda builder, bits: builder.cttz(bits, cgutils.true_bit))


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """How many bits are set."""
    return bits(bits), _lanewise(ir.IRBuilder.ctpop)


@intrinsic
def interleave(typing: Any, a: Any, b: Any) -> Any:
    """``a[0], b[0], a[1], b[1], ...``, as two vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = [lane + offset for lane in range(LANES) for offset in (0, LANES)]
        masks = (_LANE_INDICES(order[:LANES]), _LANE_INDICES(order[LANES:]))
        halves = [builder.shuffle_vector(*values, mask) for mask in masks]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(a, 2)(a, b), generate


@intrinsic
def is_double(typing: Any, array: Any) -> Any:
    """Whether the array holds float64. It is a constant, so the other branch costs nothing."""
    return types.boolean(array), lambda *_: cgutils.bool_t(array.dtype == types.float64)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, value: Any) -> Any:
        scalar = value.type.element
        return _call(builder, "vector.reduce.fadd", scalar, scalar(-0.0), value, flags=["reassoc"])

    return vector.dtype(vector), _lanewise(emit)


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest lane."""

    def emit(builder: Any, value: Any) -> Any:
        flags = ["nnan", "nsz"]
        return _call(builder, "vector.reduce.fmax", value.type.element, value, flags=flags)

    return vector.dtype(vector), _lanewise(emit)


def exp2_polynomial(degree: int) -> list[float]:
    """Coefficients for ``2 ** f`` where ``|f| <= 1/2``, exact at zero, by Chebyshev's economy.

    Taylor's series of ``(2 ** f - 1) / f`` is rewritten in Chebyshev polynomials and cut off
    there, which spreads the error evenly and saves one or two terms.
    """
    taylor = Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, 20)])
    economical = taylor.convert([-0.5, 0.5], Chebyshev).truncate(degree)
    return [1.0, *economical.convert(kind=Polynomial).coef]


@intrinsic
def exp2(typing: Any, vector: Any) -> Any:
    """``2 ** x`` in each lane, within about one rounding error; ``x`` must not overflow it.

    Write ``x = k + f`` with ``k`` whole and ``|f| <= 1/2``. A polynomial gives ``2 ** f``,
    and ``2 ** k`` is the float whose exponent bits are ``k``.
    """
    bits = vector.dtype.bitwidth
    fraction_bits, bias, degree = (23, 127, 6) if bits == 32 else (52, 1023, 10)

    def emit(builder: Any, x: Any) -> Any:
        def constant(value: float) -> Any:
            return x.type([float(value)] * LANES)

        x = _larger(builder, x, constant(-bias))  # exponent bits of zero give the float zero
        # In a sum this large the fraction is rounded away, leaving k + bias in the lowest bits.
        shifter = constant(1.5 * 2**fraction_bits + bias)
        shifted = builder.fadd(x, shifter)
        fraction = builder.fsub(x, builder.fsub(shifted, shifter))
        *coefficients, highest = exp2_polynomial(degree)
        polynomial = constant(highest)
        for coefficient in reversed(coefficients):
            polynomial = _multiply_add(builder, polynomial, fraction, constant(coefficient))
        integers = ir.VectorType(ir.IntType(bits), LANES)
        power = builder.shl(builder.bitcast(shifted, integers), integers([fraction_bits] * LANES))
        return builder.fmul(polynomial, builder.bitcast(power, x.type))

    return vector(vector), _lanewise(emit)
