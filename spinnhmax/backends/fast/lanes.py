"""Vectors for Numba kernels: sixteen int32 lanes that wrap as the ARM's registers do.

Numba widens integers to 64 bits and leaves loops that collect spikes scalar. These intrinsics
state the vector code outright, and LLVM maps it onto whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from spinnhmax.backends.fast.caching import inlined
from spinnhmax.network.firmware import FRACTION_BITS

WIDTH = 16
PIECE = 2 * WIDTH
"""The 16-bit weights, or sums of them, that fill a vector."""
HALF = 1 << (FRACTION_BITS - 1)
_INT32 = ir.VectorType(ir.IntType(32), WIDTH)
_HALVES = ir.VectorType(ir.IntType(16), PIECE)
_PAIRS = ir.VectorType(ir.IntType(64), WIDTH // 2)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)

Lanes = Any
"""A vector inside a kernel. An integer in its place stands for that value in every lane."""


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _INT32)


def _spread(builder: Any, value: Any, kind: Any = _INT32) -> Any:
    """A vector of `kind` from a vector or a scalar, extending or cutting the sign."""
    if isinstance(value.type, ir.VectorType):
        grow = value.type.element.width < kind.element.width
        return builder.sext(value, kind) if grow else builder.trunc(value, kind)
    grow = value.type.width < kind.element.width
    value = builder.sext(value, kind.element) if grow else builder.trunc(value, kind.element)
    first = builder.insert_element(kind(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


def _slot(context: Any, builder: Any, kind: Any, place: Any, width: int) -> Any:
    """A pointer to `width` elements at an (array, index), and their vector type."""
    array, at = place
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(ir.IntType(kind.dtype.bitwidth), width)
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer()), vector


def _operator(function: Callable[..., Any], instruction: str) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda a, b: _LANES if _LANES in (a, b) else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*(_spread(builder, arg) for arg in args))

    for pair in (_LANES, _LANES), (_LANES, types.Integer), (types.Integer, _LANES):
        lower_builtin(function, *pair)(build)


_operator(operator.add, "add")
_operator(operator.sub, "sub")
_operator(operator.mul, "mul")
_operator(operator.or_, "or_")
_operator(operator.xor, "xor")
_operator(operator.and_, "and_")
_operator(operator.lshift, "shl")
_operator(operator.rshift, "ashr")


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """array[at : at + WIDTH]"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot, _ = _slot(context, builder, array, args, WIDTH)
        return _spread(builder, builder.load(slot, align=1))

    return _LANES(array, types.int64), build


@intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    """array[at : at + WIDTH] = value"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot, vector = _slot(context, builder, array, args[:2], WIDTH)
        builder.store(_spread(builder, args[2], vector), slot, align=1)

    return types.void(array, types.int64, value), build


def _wide_products(builder: Any, a: Any, b: Any, signed: bool) -> tuple[Any, Any]:
    """The 64-bit products of the even lanes and of the odd ones.

    Each factor is extended in place by two shifts. LLVM knows that form, and only that one, as
    AVX2's multiplication of 32 bits by 32.
    """
    half, shift_down = _PAIRS(32), builder.ashr if signed else builder.lshr

    def product(factors: list[Any]) -> Any:
        raised = (builder.shl(builder.bitcast(x, _PAIRS), half) for x in factors)
        return builder.mul(*(shift_down(x, half) for x in raised))

    even, odd_lanes = [_spread(builder, a), _spread(builder, b)], [n | 1 for n in range(WIDTH)]
    return product(even), product([builder.shuffle_vector(x, x, _INT32(odd_lanes)) for x in even])


def _interleave(builder: Any, even: Any, odd: Any, even_half: int) -> Any:
    """Lanes from one half of each pair in `even`, and the upper half of each in `odd`."""
    order = [lane + (WIDTH if lane % 2 else even_half) for lane in range(WIDTH)]
    even, odd = builder.bitcast(even, _INT32), builder.bitcast(odd, _INT32)
    return builder.shuffle_vector(even, odd, _INT32(order))


def _plain_product(typing: Any, a: Any, b: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_function(operator.mul, signature)(builder, args)

    kind = typing.unify_types(a, b)
    return kind(kind, kind), build


@intrinsic
def times(typing: Any, a: Any, b: Any) -> Any:
    """a * b: of lanes in s16.15, and otherwise of plain numbers."""
    if _LANES not in (a, b):
        return _plain_product(typing, a, b)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        even, odd = _wide_products(builder, args[0], args[1], signed=True)
        even = builder.lshr(even, _PAIRS(FRACTION_BITS))
        odd = builder.shl(odd, _PAIRS(32 - FRACTION_BITS))
        return _interleave(builder, even, odd, even_half=0)

    return _LANES(a, b), build


@intrinsic
def kept(typing: Any, value: Any, fraction: Any) -> Any:
    """`times`, in fewer steps, for a fraction from 0 to 1.

    The fraction is moved to the top of its lane, so that the answer is the product's upper half.
    From a half up it then reads as 1 less than it is, so the value is added once.
    """
    if _LANES not in (value, fraction):
        return _plain_product(typing, value, fraction)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, fraction = args
        moved = builder.shl(_spread(builder, fraction), _INT32(32 - FRACTION_BITS))
        product = _interleave(builder, *_wide_products(builder, value, moved, signed=True), 1)
        large = builder.icmp_signed(">=", fraction, fraction.type(HALF))
        return builder.select(large, builder.add(product, value), product)

    return _LANES(_LANES, fraction), build


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    """The larger in each lane, with both taken as unsigned."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_unsigned(">", *args), *args)

    return _LANES(_LANES, _LANES), build


@intrinsic
def share(typing: Any, value: Any, fraction: Any) -> Any:
    """An unsigned value times a u0.32 fraction."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _interleave(
            builder, *_wide_products(builder, args[0], args[1], signed=False), even_half=1
        )

    return _LANES(value, fraction), build


@intrinsic
def at_least(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says whether a >= b in lane i."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.icmp_signed(">=", *(_spread(builder, arg) for arg in args))
        return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(a, b), build


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """a in the lanes whose bit is set, b in the others."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(builder.trunc(args[0], ir.IntType(WIDTH)), _FLAGS)
        return builder.select(flags, _spread(builder, args[1]), _spread(builder, args[2]))

    return _LANES(types.int64, a, b), build


@intrinsic
def any_set(typing: Any, a: Any) -> Any:
    """Whether any lane is not 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [_INT32])
        merge = get_or_insert_function(builder.module, kind, "llvm.vector.reduce.or.v16i32")
        return builder.icmp_unsigned("!=", builder.call(merge, args), ir.IntType(32)(0))

    return types.boolean(_LANES), build


@intrinsic
def take_marks(typing: Any, marks: Any, at: Any, wanted: Any) -> Any:
    """Those bits i of `wanted` for which the byte marks[at + i] is 1. It is then set to 0.

    `marks` must go on for 64 bytes.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot, vector = _slot(context, builder, marks, args[:2], 64)
        held = builder.load(slot, align=1)
        chosen = builder.bitcast(args[2], ir.VectorType(ir.IntType(1), 64))
        builder.store(builder.select(chosen, vector(None), held), slot, align=1)
        flags = builder.icmp_unsigned("!=", held, vector(None))
        return builder.and_(builder.bitcast(flags, ir.IntType(64)), args[2])

    return types.int64(marks, types.int64, types.int64), build


@intrinsic
def lowest(typing: Any, bits: Any) -> Any:
    """The place of the lowest set bit, of which there must be one."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.int64), build


@inlined
def append(array: Any, count: int, mask: int, first: int) -> int:
    """Write first + i from array[count] on, for each set bit i; return the new count."""
    while mask:
        array[np.uint64(count)] = first + lowest(mask)
        count, mask = count + 1, mask & (mask - 1)
    return count


@intrinsic
def load_piece(typing: Any, array: Any, at: Any) -> Any:
    """array[at : at + PIECE], of int16 or uint8, as two 16-bit numbers in each lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot, _ = _slot(context, builder, array, args, PIECE)
        return builder.bitcast(builder.zext(builder.load(slot, align=1), _HALVES), _INT32)

    return _LANES(array, types.int64), build


@intrinsic
def store_piece(typing: Any, array: Any, at: Any, value: Any) -> Any:
    """array[at : at + PIECE] = value, for an array of int16."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot, _ = _slot(context, builder, array, args[:2], PIECE)
        builder.store(builder.bitcast(args[2], _HALVES), slot, align=1)

    return types.void(array, types.int64, _LANES), build


@intrinsic
def add_pieces(typing: Any, a: Any, b: Any) -> Any:
    """The sums of the 16-bit numbers in two vectors. They saturate."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_HALVES, [_HALVES, _HALVES])
        add = get_or_insert_function(builder.module, kind, f"llvm.sadd.sat.v{PIECE}i16")
        halves = [builder.bitcast(arg, _HALVES) for arg in args]
        return builder.bitcast(builder.call(add, halves), _INT32)

    return _LANES(_LANES, _LANES), build
