"""Vectors for Numba kernels: sixteen int32 lanes that wrap as the ARM's registers do.

Numba widens integers to 64 bits and leaves loops that collect spikes scalar. These intrinsics
state the vector code outright, and LLVM maps it onto whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from spinnhmax.network.firmware import FRACTION_BITS

WIDTH = 16
RUN_WIDTH = 32
_INT32 = ir.VectorType(ir.IntType(32), WIDTH)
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


def _wide_product(builder: Any, factors: Any, bits: Any, shift_down: Any) -> Any:
    """Even and odd lanes are multiplied apart, in place, which spares nearly all shuffling."""
    half = _PAIRS(32)
    pairs = [builder.bitcast(_spread(builder, x), _PAIRS) for x in factors]
    even = builder.mul(*(shift_down(builder.shl(x, half), half) for x in pairs))
    odd = builder.mul(*(shift_down(x, half) for x in pairs))
    halves = builder.lshr(even, bits), builder.shl(odd, builder.sub(half, bits))
    order = _INT32([lane + lane % 2 * WIDTH for lane in range(WIDTH)])
    return builder.shuffle_vector(*(builder.bitcast(x, _INT32) for x in halves), order)


@intrinsic
def times(typing: Any, a: Any, b: Any) -> Any:
    """a * b: of lanes in s16.15, and otherwise of plain numbers."""
    if _LANES not in (a, b):
        kind = typing.unify_types(a, b)

        def plain(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return context.get_function(operator.mul, signature)(builder, args)

        return kind(kind, kind), plain

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _wide_product(builder, args, _PAIRS(FRACTION_BITS), builder.ashr)

    return _LANES(a, b), build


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
        return _wide_product(builder, args, _PAIRS(32), builder.lshr)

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
def append(typing: Any, array: Any, count: Any, mask: Any, first: Any) -> Any:
    """Write first + i from array[count] on, for each set bit i; return the new count."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot, _ = _slot(context, builder, array, args[:2], WIDTH)
        flags = builder.bitcast(builder.trunc(args[2], ir.IntType(WIDTH)), _FLAGS)
        numbers = builder.add(_spread(builder, args[3]), _INT32(list(range(WIDTH))))
        kind = ir.FunctionType(ir.VoidType(), [_INT32, slot.type, _FLAGS])
        compress = get_or_insert_function(builder.module, kind, "llvm.masked.compressstore.v16i32")
        builder.call(compress, [numbers, slot, flags])
        return builder.add(args[1], builder.ctpop(args[2]))

    return types.int64(array, types.int64, types.int64, types.int64), build


@intrinsic
def add_into(typing: Any, sums: Any, to: Any, values: Any, at: Any, count: Any) -> Any:
    """sums[to : to + count] += values[at : at + count], for a count of up to RUN_WIDTH.

    `sums` is int16 and saturates. `values` is int16 or uint8. Both must go on for RUN_WIDTH
    elements.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, vector = _slot(context, builder, sums, args[:2], RUN_WIDTH)
        source, _ = _slot(context, builder, values, args[2:4], RUN_WIDTH)
        lane = vector(list(range(RUN_WIDTH)))
        used = builder.icmp_signed("<", lane, _spread(builder, args[4], vector))
        added = builder.select(
            used, builder.zext(builder.load(source, align=1), vector), vector(None)
        )
        kind = ir.FunctionType(vector, [vector, vector])
        add = get_or_insert_function(builder.module, kind, f"llvm.sadd.sat.v{RUN_WIDTH}i16")
        builder.store(builder.call(add, [builder.load(target, align=1), added]), target, align=1)

    return types.void(sums, types.int64, values, types.int64, types.int64), build
