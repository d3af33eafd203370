"""Random uphill walks on landscapes so small that the gains of all genes fit in four vectors.

Gains are kept to 16 bits, with a bound on their error. A step draws among the genes that may gain,
and works out the exact gain where the bound leaves a doubt. So each fitter neighbor has equal odds.
Eight walks take their steps together, so that none has to wait for its own last one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from spinsweep.base.arrays import Array
from spinsweep.base.instructions import call, cpu_has, shuffle
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import (
    LANES,
    load,
    popcount,
    registers,
    splat,
    store,
    trailing_zeros,
)
from spinsweep.kernels.landscapes import (
    ONE,
    ZERO,
    Wiring,
    aligned,
    contribution,
    hash_lanes,
    next_below,
    pick,
    scrambled,
)
from spinsweep.kernels.walks import Walks, take_step

SHORTS, VECTORS, SLOTS = 32, 4, 16
MOST_GENES = SHORTS * VECTORS
MOST_WIDTH = SPARE = SLOTS - 1  # the last slot has no gene, so it holds the value itself
NEEDED = "avx512bw", "bmi2"  # without them, changes are added one by one, to the same sums
EACH_SHORT = 0x0001_0001_0001_0001

_I16, _I64 = ir.IntType(16), ir.IntType(64)
_SHORTS = ir.VectorType(_I16, SHORTS)


def _special(c: Any, b: Any, name: str, *values: Any) -> Any:
    """An instruction that is reached only where `_can_permute`."""
    return (
        call(b, f"llvm.x86.{name}", values[0].type, *values) if cpu_has(c, *NEEDED) else values[0]
    )


def _on_shorts(operation: Callable[..., Any]) -> Any:
    """An operation on two vectors, each taken as 32 int16."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        return b.bitcast(operation(c, b, *(b.bitcast(one, _SHORTS) for one in a)), a[0].type)

    return intrinsic(lambda _, left, right: (left(left, right), build))


_tops = _on_shorts(lambda c, b, x, y: shuffle(b, x, y, list(range(3, 2 * SHORTS, 4)) * 2))
_less_spare = _on_shorts(lambda c, b, x, y: b.sub(x, shuffle(b, y, y, [SPARE] * SHORTS)))
_lowered = _on_shorts(lambda c, b, x, y: b.lshr(x, y))
_plus = _on_shorts(lambda c, b, x, y: b.add(x, y))
_permuted = _on_shorts(lambda c, b, x, y: _special(c, b, "avx512.permvar.hi.512", x, y))


@intrinsic
def _exchange(_: Any, rows: Any, row: Any, new: Any) -> Any:
    """Put the first 16 int16 in a row of as many. Returns their growth."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        data, whole = c.make_array(s.args[0])(c, b, a[0]).data, b.bitcast(a[2], _SHORTS)
        place = b.gep(b.bitcast(data, ir.VectorType(_I16, SLOTS).as_pointer()), [a[1]])
        half = shuffle(b, whole, whole, range(SLOTS))
        growth = b.sub(half, b.load(place, align=8))
        b.store(half, place, align=8)
        return b.bitcast(shuffle(b, growth, growth.type(None), range(SHORTS)), a[2].type)

    return new(rows, types.intp, new), build


@intrinsic
def _can_permute(_: Any) -> Any:
    return types.boolean(), lambda c, b, s, a: ir.IntType(1)(cpu_has(c, *NEEDED))


@intrinsic
def _positive(_: Any, low: Any, high: Any) -> Any:
    """A bit for each int16 of two vectors."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        flags = [b.icmp_signed(">", b.bitcast(one, _SHORTS), _SHORTS(None)) for one in a]
        return b.bitcast(shuffle(b, flags[0], flags[1], range(2 * SHORTS)), _I64)

    return types.uint64(low, high), build


@intrinsic
def _deposit(_: Any, bits: Any, places: Any) -> Any:
    signature = types.uint64(types.uint64, types.uint64)
    return signature, lambda c, b, s, a: _special(c, b, "bmi.pdep.64", *a)


@inlined
def _set_bit(word: Any, rank: Any) -> Any:
    """The place of the one that has so many before it."""
    if _can_permute():
        return trailing_zeros(_deposit(ONE << rank, word))
    for _ in range(rank):
        word &= word - ONE
    return trailing_zeros(word)


class _Outlook(NamedTuple):
    """All are words, and those after the first two hold int16. Each walk has a lane."""

    hashes: Array  # (contribution, lane)
    codes: Array  # (contribution, slot)
    slots: Array  # (contribution, gene): where it has that gene, or else the spare slot
    changes: Array  # (lane, contribution, slot): what a mutation of that gene would add
    doubts: Array  # (gene,): the contributions that it enters, each of which errs by under 1
    gains: Array  # (lane, gene): the sum of its changes and its doubt
    scratch: Array


@inlined
def _prepare(land: Wiring, outlook: _Outlook) -> int:
    """Returns the bits to drop from the leading 16 of a contribution, so that no gain overflows."""
    genes, most = len(land.keys), 0
    slots, doubts = outlook.slots.view(np.int16), outlook.doubts.view(np.int16)
    slots[:] = SPARE
    for own in range(genes):
        for slot in range(land.widths[own]):
            gene = land.members[own, slot]
            outlook.codes[own * SLOTS + slot] = land.codes[gene]
            slots[own * MOST_GENES + gene] = slot
        doubts[own] = land.starts[own, 1] - land.starts[own, 0]
        most = max(most, doubts[own])
    dropped = 1
    while most:
        dropped, most = dropped + 1, most >> 1
    return dropped


@inlined
def _revise(
    land: Wiring, outlook: _Outlook, lane: int, touches: Array, place: Any, end: int, code: int,
    dropped: int,
) -> None:  # fmt: skip
    """Join a code to the hashes of some contributions, and bring the gains up to date."""
    hashes, codes, slots, changes, _, gains, scratch = outlook
    sums, shift = registers(VECTORS), splat(dropped * EACH_SHORT)
    for k in range(VECTORS):
        sums[k] = load(gains, (lane * VECTORS + k) * LANES)
    while place < end:
        own, place = np.int64(touches[place]), place + ONE
        at, row = np.uint64(own * LANES + lane), lane * len(land.keys) + own
        hashes[at] ^= code
        spread, first = splat(hashes[at]), own * SLOTS
        low, high = spread ^ load(codes, first), spread ^ load(codes, first + LANES)
        values = _lowered(_tops(scrambled(low), scrambled(high)), shift)
        growth = _exchange(changes, row, _less_spare(values, values))
        if _can_permute():
            for k in range(VECTORS):
                if k < 3 or len(land.keys) > k * SHORTS:
                    own_slots = load(slots, (own * VECTORS + k) * LANES)
                    sums[k] = _plus(sums[k], _permuted(growth, own_slots))
        else:
            store(scratch, 0, growth)
            by_slot, by_gene = scratch.view(np.int16), gains.view(np.int16)
            for slot in range(np.uint64(land.widths[own])):
                by_gene[np.uint64(lane * MOST_GENES + land.members[own, slot])] += by_slot[slot]
    for k in range(VECTORS if _can_permute() else 0):
        store(gains, (lane * VECTORS + k) * LANES, sums[k])


@inlined
def _gains_exactly(land: Wiring, hashes: Array, lane: int, gene: int) -> bool:
    change = 0
    for own in land.touches[land.starts[gene, 0] : land.starts[gene, 1]]:
        hashed = hashes[own * LANES + lane]
        change += contribution(hashed ^ land.codes[gene]) - contribution(hashed)
    return change > 0


@inlined
def _uphill(land: Wiring, outlook: _Outlook, lane: int, counter: int) -> tuple[int, Any]:
    """The next gene to mutate, or MOST_GENES at an optimum."""
    own = outlook.gains[lane * VECTORS * LANES :]
    gains, doubts = own.view(np.int16), outlook.doubts.view(np.int16)
    low = _positive(load(own, 0), load(own, LANES))
    high = _positive(load(own, 2 * LANES), load(own, 3 * LANES))
    while low | high:
        counter, rank = next_below(counter, np.uint64(popcount(low) + popcount(high)))
        # Without a branch, which would be mispredicted half of the time.
        above = ZERO - np.uint64(rank >= np.uint64(popcount(low)))
        bit = _set_bit(low ^ (low ^ high) & above, rank - (np.uint64(popcount(low)) & above))
        gene = bit + (np.uint64(64) & above)
        if gains[gene] >= 2 * doubts[gene] or _gains_exactly(land, outlook.hashes, lane, gene):
            return counter, gene
        low, high = low ^ ONE << bit & ~above, high ^ ONE << bit & above
    return counter, np.uint64(MOST_GENES)


@inlined
def _enter(land: Wiring, outlook: _Outlook, lane: int, every: Array, dropped: int) -> None:
    for k in range(VECTORS):
        store(outlook.gains, (lane * VECTORS + k) * LANES, load(outlook.doubts, k * LANES))
    for own in range(len(every)):
        _exchange(outlook.changes, lane * len(every) + own, splat(0))
    _revise(land, outlook, lane, every, ZERO, np.uint64(len(every)), ZERO, dropped)


@inlined
def _step(land: Wiring, outlook: _Outlook, walks: Walks, rows: range, moves: Array) -> int:
    """Mutate each walk that can gain, and note what is then to be revised. Returns how many."""
    count = 0
    for row in rows:
        if walks.resting[row]:
            continue
        lane = row - rows.start
        counter, gene = _uphill(land, outlook, lane, walks.counters[row])
        walks.resting[row] = gene == MOST_GENES
        if gene != MOST_GENES and len(moves):
            take_step(walks, np.uint64(row), gene, counter)
            moves[count, 0], moves[count, 1] = lane, land.codes[gene]
            moves[count, 2], moves[count, 3] = land.starts[gene, 0], land.starts[gene, 1]
            count += 1
    return count


@kernel
def walk(wiring: Wiring, walks: Walks, steps: int) -> None:
    """Take so many steps uphill, or fewer to an optimum."""
    total, genes = walks.genotypes.shape
    each, size = total // len(wiring.keys), genes * LANES
    outlook = _Outlook(
        aligned(size), aligned(genes * SLOTS), aligned(VECTORS * size), aligned(LANES * size // 2),
        aligned(VECTORS * LANES), aligned(LANES * VECTORS * LANES), aligned(LANES),
    )  # fmt: skip
    held, every, moves = aligned(size), np.empty(genes, np.uint32), np.empty((LANES, 4), np.uint64)
    for own in range(genes):
        every[own] = own
    for first in range(0, total, each):
        if walks.resting[first : first + each].all():
            continue
        land = pick(wiring, first, total)
        dropped = _prepare(land, outlook)
        for some in range(first, first + each, LANES):
            rows = range(some, min(some + LANES, first + each))
            hash_lanes(land, walks.genotypes[some : rows.stop], held, outlook.hashes)
            for row in rows:
                if not walks.resting[row]:
                    _enter(land, outlook, row - some, every, dropped)
            for step in range(steps + 1):  # the last only sees which have come to rest
                count = _step(land, outlook, walks, rows, moves[: LANES * (step < steps)])
                if not count:
                    break
                for k in range(count):
                    lane, code, place, end = moves[k, 0], moves[k, 1], moves[k, 2], moves[k, 3]
                    _revise(land, outlook, np.int64(lane), land.touches, place, end, code, dropped)
