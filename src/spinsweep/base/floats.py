"""A vector of 32 numbers for Numba, one chain per lane: float32, unless fetched or cast otherwise.

Scalars mix with it freely, and take its type. LLVM may neither fuse nor reorder its operations,
so it too gives the same bits on every CPU.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from spinsweep.base.arrays import FLOAT_LANES
from spinsweep.base.instructions import call, cpu_has, shuffle, spread

_I32, _F32 = ir.IntType(32), ir.FloatType()
_F, _I = ir.VectorType(_F32, FLOAT_LANES), ir.VectorType(_I32, FLOAT_LANES)

Floats = Any  # exists only inside kernels
Lanes = Any  # the same, of another type


class _LaneType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"{element}x32")


_floats, _flags = _LaneType(types.float32), _LaneType(types.boolean)


@register_model(_LaneType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        element = manager.lookup(numba_type.element).get_value_type()
        super().__init__(manager, numba_type, ir.VectorType(element, FLOAT_LANES))


def _common(*kinds: Any) -> Any:
    """The type of the vectors among these operands."""
    found = {kind for kind in kinds if isinstance(kind, _LaneType)} or {_floats}
    return found.pop() if len(found) == 1 else None


def _spread(builder: Any, scalar: Any) -> Any:
    return spread(builder, scalar, FLOAT_LANES)


def _as_lanes(c: Any, b: Any, kinds: Any, values: Any) -> list[Any]:
    common = _common(*kinds)
    return [
        value if kind == common else _spread(b, c.cast(b, value, kind, common.element))
        for kind, value in zip(kinds, values, strict=True)
    ]


def _address(c: Any, b: Any, s: Any, a: Any, step: int, width: int = FLOAT_LANES) -> Any:
    data = c.make_array(s.args[0])(c, b, a[0]).data
    vector = ir.VectorType(c.get_data_type(s.args[0].dtype), width)
    return b.bitcast(b.gep(data, [b.mul(a[1], a[1].type(step))]), vector.as_pointer())


def _call(builder: Any, name: str, *values: Any) -> Any:
    result = values[0].type
    lanes = f"v{FLOAT_LANES}" if isinstance(result, ir.VectorType) else ""
    suffix = lanes + getattr(result, "element", result).intrinsic_name
    return call(builder, f"{name}.{suffix}", result, *values)


@intrinsic
def fetch(_: Any, values: Any, row: Any) -> Any:
    """One row of 32 from a contiguous array."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        return b.load(_address(c, b, s, a, FLOAT_LANES), align=1)

    return _LaneType(values.dtype)(values, types.intp), build


@intrinsic
def fetch_from(_: Any, values: Any, start: Any) -> Any:
    """32 values of a contiguous array from any flat index on, with zeros past its end."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        address, kind = _address(c, b, s, a, 1), c.get_value_type(s.return_type)
        left = b.sub(c.make_array(values)(c, b, a[0]).nitems, a[1])
        with b.if_else(b.icmp_signed(">=", left, left.type(FLOAT_LANES)), True) as (whole, part):
            with whole:
                found = [(b.load(address, align=1), b.block)]
            with part:
                spare, size = cgutils.alloca_once(b, kind), values.dtype.bitwidth // 8
                b.store(kind(None), spare)
                cgutils.raw_memcpy(b, spare, address, left, size)
                found.append((b.load(spare), b.block))
        result = b.phi(kind)
        for value, block in found:
            result.add_incoming(value, block)
        return result

    return _LaneType(values.dtype)(values, types.intp), build


@intrinsic
def put(_: Any, values: Any, row: Any, lanes: Any) -> Any:
    def build(c: Any, b: Any, s: Any, a: Any) -> None:
        b.store(a[2], _address(c, b, s, a, FLOAT_LANES), align=1)

    return types.void(values, types.intp, _LaneType(values.dtype)), build


@intrinsic
def full(_: Any, scalar: Any) -> Any:
    return _floats(scalar), lambda c, b, s, a: _as_lanes(c, b, s.args, a)[0]


@intrinsic
def cast(_: Any, x: Any, dtype: Any) -> Any:
    """A vector or a scalar as a vector of a NumPy type. Floats are cut toward zero."""
    source, target = getattr(x, "element", x), dtype.dtype

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        if source == x:
            return _spread(b, c.cast(b, a[0], x, target))
        if source == target:
            return a[0]
        wider, kind = target.bitwidth > source.bitwidth, c.get_value_type(s.return_type)
        if source in types.real_domain and target in types.real_domain:
            return (b.fpext if wider else b.fptrunc)(a[0], kind)
        if source in types.real_domain:
            return (b.fptosi if target.signed else b.fptoui)(a[0], kind)
        if target in types.real_domain:
            return (b.sitofp if source.signed else b.uitofp)(a[0], kind)
        return ((b.sext if source.signed else b.zext) if wider else b.trunc)(a[0], kind)

    return _LaneType(target)(x, dtype), build


@intrinsic
def where(_: Any, flags: Any, yes: Any, no: Any) -> Any:
    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        return b.select(a[0], *_as_lanes(c, b, s.args[1:], a[1:]))

    return _common(yes, no)(_flags, yes, no), build


@intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x y + z, rounded once. Three scalars give a float64."""
    if not any(isinstance(kind, _LaneType) for kind in (x, y, z)):
        return types.float64(*[types.float64] * 3), lambda c, b, s, a: _call(b, "llvm.fma", *a)

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        return _call(b, "llvm.fma", *_as_lanes(c, b, s.args, a))

    return _common(x, y, z)(x, y, z), build


@intrinsic
def nearest(_: Any, x: Any) -> Any:
    """Rounded to a whole number, half to even. Scalars too."""
    return x(x), lambda c, b, s, a: _call(b, "llvm.roundeven", a[0])


def _x86(builder: Any, name: str, *values: Any) -> Any:
    return call(builder, f"llvm.x86.{name}", values[0].type, *values)


def _permute_avx2(b: Any, table: Any, places: Any) -> Any:
    """An instruction reaches eight entries, and a place's next bits choose among such eights."""
    kind, halves = places.type, []
    table, count = b.bitcast(table, kind), kind.count // 2
    for first in 0, count:
        own = shuffle(b, places, places, range(first, first + count))
        half, octets, found = own.type, ir.VectorType(ir.IntType(8), 32), []
        for start in range(0, kind.count, 8):
            eight = shuffle(b, table, table, (start + k % 8 for k in range(count)))
            if kind.element == _I32:
                found.append(_x86(b, "avx2.permd", eight, own))
                continue
            pairs = b.add(b.mul(b.and_(own, half(7)), half(0x0202)), half(0x0100))
            picked = _x86(b, "avx2.pshuf.b", b.bitcast(eight, octets), b.bitcast(pairs, octets))
            found.append(b.bitcast(picked, half))
        for bit in (8, 16)[: len(found) // 2]:
            upper = b.icmp_unsigned("!=", b.and_(own, half(bit)), half(0))
            found = [b.select(upper, found[k + 1], found[k]) for k in range(0, len(found), 2)]
        halves += found
    return shuffle(b, halves[0], halves[1], range(kind.count))


def _permute(context: Any, b: Any, table: Any, places: Any) -> Any:
    kind = table.type
    if cpu_has(context, "avx512bw"):
        suffix = {"float": "sf", "i32": "si", "i16": "hi"}[str(kind.element)]
        return _x86(b, f"avx512.permvar.{suffix}.512", table, places)
    if cpu_has(context, "avx2"):
        return b.bitcast(_permute_avx2(b, table, places), kind)
    places, found = b.and_(places, places.type([kind.count - 1] * kind.count)), kind(None)
    for lane in map(_I32, range(kind.count)):
        entry = b.extract_element(table, b.extract_element(places, lane))
        found = b.insert_element(found, entry, lane)
    return found


@intrinsic
def look_up(_: Any, tables: Any, row: Any, keys: Any) -> Any:
    """For each lane, the entry that the key's last bits name, in a row of 64 bytes."""
    bits = tables.dtype.bitwidth
    width = 512 // bits

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        table = b.load(_address(c, b, s, a, width, width), align=1)
        places = b.bitcast(a[2], ir.VectorType(ir.IntType(bits), FLOAT_LANES))
        parts = [
            _permute(c, b, table, shuffle(b, places, places, range(first, first + width)))
            for first in range(0, FLOAT_LANES, width)
        ]
        return shuffle(b, parts[0], parts[-1], range(FLOAT_LANES))

    return _LaneType(tables.dtype)(tables, types.intp, keys), build


def _halves(builder: Any, lanes: Any) -> list[Any]:
    return [shuffle(builder, lanes, lanes, range(first, first + 16)) for first in (0, 16)]


_SIXTEEN = ir.VectorType(_I32, 16)([16] * 16)


@intrinsic
def fold(_: Any, x: Any) -> Any:
    """int32 lanes from 0 to 2¹⁵ as int16, in an order that takes no shuffle to make or to undo."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        low, high = _halves(b, a[0])
        return b.bitcast(b.or_(low, b.shl(high, _SIXTEEN)), c.get_value_type(s.return_type))

    return _LaneType(types.int16)(_LaneType(types.int32)), build


@intrinsic
def unfold(_: Any, x: Any) -> Any:
    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        pairs = b.bitcast(a[0], _SIXTEEN.type)
        low, high = (b.ashr(part, _SIXTEEN) for part in (b.shl(pairs, _SIXTEEN), pairs))
        return shuffle(b, low, high, range(FLOAT_LANES))

    return _LaneType(types.int32)(_LaneType(types.int16)), build


@intrinsic
def to_shorts(_: Any, bits: Any) -> Any:
    """A vector of 512 bits as uint16."""
    shorts = _LaneType(types.uint16)
    return shorts(bits), lambda c, b, s, a: b.bitcast(a[0], c.get_value_type(shorts))


@intrinsic
def to_ints(_: Any, low: Any, high: Any) -> Any:
    """Two vectors of 512 bits as uint32."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        halves = (b.bitcast(bits, ir.VectorType(_I32, FLOAT_LANES // 2)) for bits in a)
        return b.shuffle_vector(*halves, _I(list(range(FLOAT_LANES))))

    return _LaneType(types.uint32)(low, high), build


@intrinsic
def high_product(_: Any, x: Any, factor: Any) -> Any:
    """The upper half of the product of unsigned lanes and a scalar."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        if x.element == types.uint16 and cpu_has(c, "avx512bw"):
            return _x86(b, "avx512.pmulhu.w.512", *_as_lanes(c, b, s.args, a))
        wide = ir.VectorType(ir.IntType(2 * x.element.bitwidth), FLOAT_LANES)
        product = b.mul(*(b.zext(lanes, wide) for lanes in _as_lanes(c, b, s.args, a)))
        return b.trunc(b.lshr(product, _spread(b, wide.element(x.element.bitwidth))), a[0].type)

    return x(x, factor), build


@intrinsic
def view(_: Any, x: Any, dtype: Any) -> Any:
    """The same bits, as another NumPy type of the same size."""
    result = _LaneType(dtype.dtype)
    return result(x, dtype), lambda c, b, s, a: b.bitcast(a[0], c.get_value_type(result))


@intrinsic
def split(_: Any, x: Any) -> Any:
    """Positive x as m and e, with x = m 2^e and m between √½ and √2."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        bits, shift = b.bitcast(a[0], _I), _spread(b, _I32(23))
        exponent = b.ashr(b.sub(bits, _spread(b, _I32(0x3F3504F3))), shift)
        mantissa = b.bitcast(b.sub(bits, b.shl(exponent, shift)), _F)
        return c.make_tuple(b, s.return_type, [mantissa, b.sitofp(exponent, _F)])

    return types.UniTuple(_floats, 2)(_floats), build


@intrinsic
def power_of_two(_: Any, exponent: Any) -> Any:
    """Of whole numbers from -126 to 127."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        biased = b.add(b.fptosi(a[0], _I), _spread(b, _I32(127)))
        return b.bitcast(b.shl(biased, _spread(b, _I32(23))), _F)

    return _floats(_floats), build


@intrinsic
def as_word(_: Any, flags: Any) -> Any:
    """Lane i as bit i."""
    return types.uint64(_flags), lambda c, b, s, a: b.zext(b.bitcast(a[0], _I32), ir.IntType(64))


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        lanes = a[0]
        for width in 16, 8, 4, 2, 1:
            lanes = b.fadd(*(shuffle(b, lanes, lanes, range(k, k + width)) for k in (0, width)))
        return b.extract_element(lanes, _I32(0))

    return types.float32(_floats), build


@intrinsic
def flip_square(_: Any, source: Any, row: Any, column: Any, target: Any, i: Any, j: Any) -> Any:
    """Write the 16 × 16 floats from source[row, column] on, transposed, from target[i, j] on."""

    def build(c: Any, b: Any, s: Any, a: Any) -> None:
        def lines(first: int) -> list[Any]:
            array = c.make_array(s.args[first])(c, b, a[first])
            width = b.extract_value(array.shape, 1)
            rows = (b.add(a[first + 1], width.type(k)) for k in range(16))
            starts = (b.gep(array.data, [b.add(b.mul(r, width), a[first + 2])]) for r in rows)
            return [b.bitcast(start, ir.VectorType(_F32, 16).as_pointer()) for start in starts]

        square = [b.load(line, align=4) for line in lines(0)]
        zips = [[lane // 2 + 16 * (lane % 2) + half for lane in range(16)] for half in (0, 8)]
        for _ in range(4):  # four perfect shuffles exchange the bits of row and column
            square = [shuffle(b, square[k], square[k + 8], zip_) for k in range(8) for zip_ in zips]
        for values, line in zip(square, lines(3), strict=True):
            b.store(values, line, align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), build


def _define(operation: Any, build: Callable[..., Any], compares: bool = False) -> None:
    """`build` takes the builder, the element's type and two vectors."""

    @type_callable(operation)
    def _(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            if isinstance(left, _LaneType) or isinstance(right, _LaneType):
                return _common(left, right) and (_flags if compares else _common(left, right))
            return None

        return typer

    for kinds in (_LaneType, _LaneType), (_LaneType, types.Number), (types.Number, _LaneType):
        lower_builtin(operation, *kinds)(
            lambda c, b, s, a: build(b, _common(*s.args).element, *_as_lanes(c, b, s.args, a))
        )


def _instruction(whole: str, real: str = "") -> Callable[..., Any]:
    return lambda b, kind, x, y: getattr(b, real if kind in types.real_domain else whole)(x, y)


def _compare(sign: str) -> Callable[..., Any]:
    def build(b: Any, kind: Any, x: Any, y: Any) -> Any:
        if kind in types.real_domain:
            return b.fcmp_ordered(sign, x, y)
        return (b.icmp_signed if kind.signed else b.icmp_unsigned)(sign, x, y)

    return build


_define(operator.add, _instruction("add", "fadd"))
_define(operator.sub, _instruction("sub", "fsub"))
_define(operator.mul, _instruction("mul", "fmul"))
_define(operator.truediv, _instruction("", "fdiv"))
_define(operator.and_, _instruction("and_"))
_define(operator.or_, _instruction("or_"))
_define(operator.xor, _instruction("xor"))
_define(operator.rshift, _instruction("lshr"))
_define(operator.lt, _compare("<"), compares=True)
_define(operator.gt, _compare(">"), compares=True)
_define(operator.eq, _compare("=="), compares=True)
_define(operator.ne, _compare("!="), compares=True)
_define(min, lambda b, kind, x, y: b.select(_compare("<")(b, kind, x, y), x, y))
_define(max, lambda b, kind, x, y: b.select(_compare(">")(b, kind, x, y), x, y))
for _unary in operator.neg, abs:
    type_callable(_unary)(lambda context: lambda x: _floats if x == _floats else None)
lower_builtin(abs, _floats)(lambda c, b, s, a: _call(b, "llvm.fabs", *a))
lower_builtin(operator.neg, _floats)(lambda c, b, s, a: b.fneg(*a))
