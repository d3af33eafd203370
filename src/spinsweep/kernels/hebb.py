"""The Hebb rule in integers, for a block of 32 sites at once.

The fields of a block come from the Hamming distances to the patterns. Only the weights inside each
block are kept, to pass a flip on to the sites after it. So there is no N × N matrix, and the
result is exactly that of visiting the sites one by one.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.floats import as_word, fetch, fma, full, where
from spinsweep.base.instructions import call, cpu_has, shuffle, spread
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import LANES, lane_sum, load, popcount, splat, trailing_zeros

BLOCK = FLOAT_LANES  # sites in a block, and patterns in a word
HALF = BLOCK // 2
DIGIT_BITS = 16
RUN = 512  # words of patterns, over which the sums of a digit fit in 32 bits
SCALES = 4
ONE = np.uint64(1)

_I16, _I32, _I64 = (ir.IntType(width) for width in (16, 32, 64))
_INTS, _SHORTS = ir.VectorType(_I32, HALF), ir.VectorType(_I16, BLOCK)
_DOUBLES, _FLOATS = (ir.VectorType(kind, BLOCK) for kind in (ir.DoubleType(), ir.FloatType()))


class Hebb(NamedTuple):
    """With the sites in the order of the visits.

    A chain's work is int32. Each word of patterns has a piece: their distances less N // 2, and
    then each int16 digit of those, with patterns k and k + 16 side by side. The sum of the
    distances follows the last piece.
    """

    by_site: Array  # (block, word, site): a bit for each pattern
    by_pattern: Array  # (block, word, pattern): a bit for each site
    weights: Array  # (site, site of its block): 2 N w, toward the later ones only
    margins: Array  # (block, 2, site): what adds to s times the field, if s is -1 or 1
    patterns: int
    digits: int


def _same(b: Any, scalar: Any, count: int = HALF) -> Any:
    return spread(b, scalar, count)


def _vectors(c: Any, b: Any, kind: Any, array: Any, first: Any) -> Any:
    """A pointer to one of the runs of 16 that an array of 32-bit numbers consists of."""
    return b.gep(b.bitcast(c.make_array(kind)(c, b, array).data, _INTS.as_pointer()), [first])


def _add_products(c: Any, b: Any, sums: Any, left: Any, right: Any) -> Any:
    """Add to each lane the products of its two int16. LLVM does not find these instructions."""
    if cpu_has(c, "avx512vnni"):
        return call(b, "llvm.x86.avx512.vpdpwssd.512", _INTS, sums, left, right)
    factors = [b.bitcast(one, _SHORTS) for one in (left, right)]
    if cpu_has(c, "avx2"):
        halves = [[shuffle(b, x, x, range(k, k + HALF)) for x in factors] for k in (0, HALF)]
        kind = ir.VectorType(_I32, HALF // 2)
        low, high = (call(b, "llvm.x86.avx2.pmadd.wd", kind, *half) for half in halves)
        return b.add(sums, shuffle(b, low, high, range(HALF)))
    wide = b.mul(*(b.sext(one, ir.VectorType(_I32, BLOCK)) for one in factors))
    return b.add(sums, b.add(*(shuffle(b, wide, wide, range(k, BLOCK, 2)) for k in (0, 1))))


@intrinsic
def _fields(
    _: Any, like: Any, by_site: Any, first: Any, words: Any, work: Any, digits: Any, total: Any
) -> Any:
    """For each site, 2 `total` less 4 times the distances to the patterns that are up there."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        _, _, first, words, _, digits, total = a
        piece = b.add(digits, _I64(2))
        fields = cgutils.alloca_once_value(
            b, _same(b, b.sitofp(b.add(total, total), ir.DoubleType()), BLOCK)
        )
        # A bit is masked where it stands, so that one shift serves several. Each scale has its sum.
        sums = [[cgutils.alloca_once(b, _INTS) for _ in range(SCALES)] for _ in range(2)]

        def add_word(word: Any, digit: Any) -> None:
            place = b.add(b.mul(word, piece), b.add(digit, _I64(2)))
            pairs = b.bitcast(_vectors(c, b, s.args[4], a[4], place), _I32.as_pointer())
            both = _vectors(c, b, s.args[1], a[1], b.shl(b.add(first, word), _I64(1)))
            halves = [b.load(b.gep(both, [_I32(half)]), align=4) for half in range(2)]
            for k in range(HALF):
                pair, scale = _same(b, b.load(b.gep(pairs, [_I32(k)]))), k % SCALES
                for bits, own in zip(halves, sums, strict=True):
                    moved = b.lshr(bits, _same(b, _I32(k - scale)))
                    ups = b.and_(moved, _same(b, _I32(0x10001 << scale)))
                    b.store(_add_products(c, b, b.load(own[scale]), ups, pair), own[scale])

        def joined(own: list[Any]) -> Any:
            parts = [b.ashr(b.load(one), _same(b, _I32(k))) for k, one in enumerate(own)]
            return b.add(b.add(*parts[:2]), b.add(*parts[2:]))

        with (
            cgutils.for_range(b, digits) as digit,
            cgutils.for_range_slice(b, _I64(0), words, _I64(RUN)) as (start, _),
        ):
            for one in *sums[0], *sums[1]:
                b.store(_INTS(None), one)
            end = call(b, "llvm.smin.i64", _I64, words, b.add(start, _I64(RUN)))
            with cgutils.for_range(b, end, start) as word:
                add_word(word.index, digit.index)
            found = b.sitofp(shuffle(b, joined(sums[0]), joined(sums[1]), range(BLOCK)), _DOUBLES)
            worth = b.sitofp(b.shl(_I64(4), b.mul(digit.index, _I64(DIGIT_BITS))), ir.DoubleType())
            b.store(b.fsub(b.load(fields), b.fmul(found, _same(b, worth, BLOCK))), fields)
        return b.fptrunc(b.load(fields), _FLOATS)

    return like(like, by_site, types.intp, types.intp, work, types.intp, types.int64), build


@intrinsic
def _move(
    _: Any, by_pattern: Any, first: Any, words: Any, work: Any, digits: Any, ups: Any, flips: Any
) -> Any:
    """Bring the distances up to date. Returns how many bits of patterns the flips have met."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        _, first, words, _, digits, ups, flips = a
        ups, flips, count = (_same(b, one) for one in (ups, flips, b.ctpop(flips)))
        met, shift = cgutils.alloca_once_value(b, _INTS(None)), _same(b, _I32(DIGIT_BITS))
        with cgutils.for_range(b, words) as word:
            both = _vectors(c, b, s.args[0], a[0], b.shl(b.add(first, word.index), _I64(1)))
            piece = _vectors(c, b, s.args[3], a[3], b.mul(word.index, b.add(digits, _I64(2))))
            distances = []
            for half in _I32(0), _I32(1):
                differing = b.and_(b.xor(b.load(b.gep(both, [half]), align=4), ups), flips)
                closer = call(b, f"llvm.ctpop.v{HALF}i32", _INTS, differing)
                b.store(b.add(b.load(met), closer), met)
                farther = b.add(b.load(b.gep(piece, [half]), align=4), count)
                distances.append(b.sub(farther, b.add(closer, closer)))
                b.store(distances[-1], b.gep(piece, [half]), align=4)

            def put_digit(digit: int, low: Any, high: Any) -> None:
                pairs = b.or_(b.and_(low, _same(b, _I32(0xFFFF))), b.shl(high, shift))
                b.store(pairs, b.gep(piece, [_I32(2 + digit)]), align=4)

            put_digit(0, *distances)
            with b.if_then(b.icmp_signed(">", digits, _I64(1))):
                put_digit(1, *(b.ashr(b.add(d, _same(b, _I32(0x8000))), shift) for d in distances))
        return b.zext(call(b, f"llvm.vector.reduce.add.v{HALF}i32", _I32, b.load(met)), _I64)

    arguments = by_pattern, types.intp, types.intp, work, types.intp, types.uint32, types.uint32
    return types.int64(*arguments), build


@intrinsic
def _spins(_: Any, like: Any, ups: Any) -> Any:
    """Bit i as -1 or 1 in lane i."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        flags = b.bitcast(a[1], ir.VectorType(ir.IntType(1), BLOCK))
        return b.select(flags, _FLOATS([1.0] * BLOCK), _FLOATS([-1.0] * BLOCK))

    return like(like, types.uint32), build


@intrinsic
def _total(_: Any, work: Any, place: Any) -> Any:
    """A pointer to the int64 that starts at this place."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        data = c.make_array(s.args[0])(c, b, a[0]).data
        return b.bitcast(b.gep(data, [a[1]]), _I64.as_pointer())

    return types.CPointer(types.int64)(work, types.intp), build


def flip(net: Hebb, work: Array, block: int, ups: int, flips: int) -> None:
    words = net.by_site.shape[1]
    met = _move(net.by_pattern, block * words, words, work, net.digits, ups, flips)
    met -= (BLOCK * words - net.patterns) * popcount(ups & flips)  # those of the padding
    _total(work, len(work) - HALF)[0] += net.patterns * popcount(flips) - 2 * met


_flip = inlined(flip)


def visit(
    net: Hebb, work: Array, block: int, ups: int, free: int, noise: Array, row: int, in_turn: bool
) -> int:
    words, total = net.by_site.shape[1], _total(work, len(work) - HALF)[0]
    fields = _fields(full(0), net.by_site, block * words, words, work, net.digits, total)
    spins, limits = _spins(fields, ups), fetch(noise, row)
    margins = where(spins > 0, fetch(net.margins, 2 * block + 1), fetch(net.margins, 2 * block))
    news = flips = as_word(fma(fields, spins, margins) < limits) & free
    if not in_turn or not flips:
        return flips
    # A site depends on the earlier ones alone, so this ends, and seldom takes a second round.
    while news:
        before, after = flips, ups ^ flips
        while news:
            site = trailing_zeros(news)
            sign = 2 * np.int64(after >> site & ONE) - 1
            fields = fma(fetch(net.weights, BLOCK * block + np.int64(site)), sign, fields)
            news &= news - ONE
        flips = as_word(fma(fields, spins, margins) < limits) & free
        news = flips ^ before
    _flip(net, work, block, ups, flips)
    return flips


@kernel
def block_weights(masks: Array, patterns: int) -> Array:
    """`Hebb.weights`, from rows of whole vectors with a bit for each pattern."""
    sites, width = masks.shape
    weights = np.zeros((sites, BLOCK), np.float32)
    for site in range(sites):
        for other in range(site + 1, (site | (BLOCK - 1)) + 1):
            differing = splat(0)
            for word in range(0, width, LANES):
                bits = load(masks, site * width + word) ^ load(masks, other * width + word)
                differing = differing + popcount(bits)
            weights[site, other & (BLOCK - 1)] = 2 * patterns - 4 * lane_sum(differing)
    return weights


@kernel
def transpose_bits(squares: Array) -> None:
    """Each row of 32 uint32, as a square of bits."""
    for square in squares:
        step, mask = np.uint64(HALF), np.uint64(0xFFFF)
        for _ in range(5):
            for k in range(np.uint64(HALF)):
                low = np.uint64(k) + (np.uint64(k) & ~(step - ONE))
                differing = (square[low] >> step ^ square[low + step]) & mask
                square[low] ^= differing << step
                square[low + step] ^= differing
            step >>= ONE
            mask ^= mask << step
