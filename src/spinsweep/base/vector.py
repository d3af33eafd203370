"""A 512-bit vector type for Numba: eight uint64 lanes with the usual operators.

LLVM lowers it to AVX-512, AVX2 or NEON, so one source gives the same bits on every CPU.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from spinsweep.base.instructions import call, shuffle, spread

LANES = 8
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_V = ir.VectorType(_I64, LANES)

Vector = Any  # exists only inside kernels
Registers = Any  # what `registers` returns


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("u64x8")


_vector = _VectorType()


@register_model(_VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _V)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _V.as_pointer())


@intrinsic
def load(_: Any, words: Any, start: Any) -> Any:
    """Words start..start+7 of a contiguous uint64 array."""
    return _vector(words, types.intp), lambda c, b, s, a: b.load(_address(c, b, s, a), align=8)


@intrinsic
def store(_: Any, words: Any, start: Any, value: Any) -> Any:
    def build(c: Any, b: Any, s: Any, a: Any) -> None:
        b.store(a[2], _address(c, b, s, a), align=8)

    return types.void(words, types.intp, _vector), build


@intrinsic(prefer_literal=True)
def registers(_: Any, count: Any) -> Any:
    """A constant number of vectors. Indexed by constants, they never touch memory."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        slots = cgutils.alloca_once(b, ir.ArrayType(_V, count.literal_value))
        return b.bitcast(slots, _V.as_pointer())

    return types.CPointer(_vector)(count), build


@intrinsic
def splat(_: Any, word: Any) -> Any:
    return _vector(types.uint64), lambda c, b, s, a: spread(b, a[0], LANES)


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        return call(b, "llvm.vector.reduce.add.v8i64", _I64, *a)

    return types.int64(_vector), build


@intrinsic
def popcount(_: Any, value: Any) -> Any:
    """Set bits of each lane of a vector, or of one word."""
    if value == _vector:
        return _vector(_vector), lambda c, b, s, a: call(b, "llvm.ctpop.v8i64", _V, *a)
    return types.int64(types.uint64), lambda c, b, s, a: b.ctpop(*a)


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda c, b, s, a: b.cttz(a[0], cgutils.false_bit)


@intrinsic
def mirror_bytes(_: Any, word: Any) -> Any:
    """Reverse the bits within each byte of a word."""
    return types.uint64(types.uint64), lambda c, b, s, a: b.bswap(b.bitreverse(*a))


@intrinsic
def any_bit(_: Any, vector: Any) -> Any:
    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        lanes = b.bitcast(b.icmp_unsigned("!=", a[0], _V(None)), ir.IntType(LANES))
        return b.icmp_unsigned("!=", lanes, ir.IntType(LANES)(0))

    return types.boolean(_vector), build


@intrinsic
def below(_: Any, left: Any, right: Any) -> Any:
    """All ones in each lane where left < right, unsigned."""
    return _vector(_vector, _vector), lambda c, b, s, a: b.sext(b.icmp_unsigned("<", *a), _V)


@intrinsic
def select(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Bit by bit, `yes` where the mask is set and `no` elsewhere."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        return b.or_(b.and_(a[0], a[1]), b.and_(b.not_(a[0]), a[2]))

    return _vector(_vector, _vector, _vector), build


MASK_BLOCK = 16  # values that `masked_sum` takes at once, under one uint16


@intrinsic
def masked_sum(_: Any, values: Any, masks: Any, first: Any, blocks: Any) -> Any:
    """The sum of the leading floats whose bit is set, in the uint16 masks from `first` on.

    The order of the additions is fixed, so it gives the same bits on every CPU.
    """

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        kind = ir.VectorType(ir.DoubleType(), MASK_BLOCK)
        numbers, bits = (c.make_array(s.args[k])(c, b, a[k]).data for k in (0, 1))
        total = cgutils.alloca_once_value(b, kind(None))
        with cgutils.for_range(b, a[3]) as loop:
            mask = b.load(b.gep(bits, [b.add(a[2], loop.index)]))
            start = b.gep(numbers, [b.mul(loop.index, _I64(MASK_BLOCK))])
            so_far = b.load(total)
            more = b.fadd(so_far, b.load(b.bitcast(start, kind.as_pointer()), align=8))
            chosen = b.bitcast(mask, ir.VectorType(ir.IntType(1), MASK_BLOCK))
            b.store(b.select(chosen, more, so_far), total)
        lanes = b.load(total)
        for width in 8, 4, 2, 1:
            lanes = b.fadd(*(shuffle(b, lanes, lanes, range(k, k + width)) for k in (0, width)))
        return b.extract_element(lanes, _I32(0))

    return types.float64(values, masks, types.intp, types.intp), build


def _define(operation: Any, instruction: str) -> None:
    """Give vectors a binary operator. Lowered directly, it compiles far faster than an overload."""

    @type_callable(operation)
    def _(context: Any) -> Any:
        return lambda left, right: _vector if left == right == _vector else None

    lower_builtin(operation, _vector, _vector)(lambda c, b, s, a: getattr(b, instruction)(*a))


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")
type_callable(operator.invert)(lambda context: lambda v: _vector if v == _vector else None)
lower_builtin(operator.invert, _vector)(lambda c, b, s, a: b.not_(*a))
