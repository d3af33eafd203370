"""Counts all pairwise Hamming distances, without a distance matrix.

Eight samples share a vector, one per lane, so no sum across lanes is needed. Rows hold the running
XOR of their words, so the XOR of two rows is, bit by bit, the parity of their differences so far.
A distance is then twice the falls of that parity, plus its end: one popcount for two words.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from spinsweep.base.arrays import Array
from spinsweep.base.instructions import call, cpu_has
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import LANES, Registers, load, popcount, registers, splat, store

ROWS, GROUPS = 4, 2  # a register tile is ROWS samples against GROUPS vectors of samples
COLUMNS = GROUPS * LANES
SUMS = ROWS * GROUPS


@intrinsic
def _falls(_: Any, before: Any, between: Any, after: Any) -> Any:
    """The bits that go from 1 to 0 in either of two steps."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        if not cpu_has(c, "avx512f"):
            return b.or_(b.and_(a[0], b.not_(a[1])), b.and_(a[1], b.not_(a[2])))
        table = ir.IntType(32)(0b01110100)  # the same in one instruction, where LLVM takes two
        return call(b, "llvm.x86.avx512.pternlog.q.512", a[0].type, *a, table)

    return before(before, between, after), build


@kernel
def accumulate(words: Array) -> None:
    """Replace each word by the XOR of its row up to there."""
    for row in words:
        so_far = np.uint64(0)
        for word in range(len(row)):
            so_far ^= row[word]
            row[word] = so_far


@inlined
def _compare(
    words: Array, i: int, columns: Array, one: int, two: int, falls: Registers, parity: Registers
) -> None:
    """Take a register tile over two words, or over one that is named twice."""
    for row in range(ROWS):
        sample = np.uint64(min(i + row, len(words) - 1))
        early, late = splat(words[sample, np.uint64(one)]), splat(words[sample, np.uint64(two)])
        for group in range(GROUPS):
            k = row * GROUPS + group
            between = early ^ load(columns, one * COLUMNS + group * LANES)
            after = late ^ load(columns, two * COLUMNS + group * LANES)
            falls[k] = falls[k] + popcount(_falls(parity[k], between, after))
            parity[k] = after


@kernel
def count_pairs(
    words: Array, first: int, last: int, gap: int, blocks: Array, counts: Array
) -> tuple[np.int64, np.int64]:
    """Add each pair i < j - gap with j in first..last-1 to `counts[blocks[i], distance]`.

    `words` are accumulated. Returns the range of the distances that occurred.
    """
    total, width = words.shape
    buffer = np.zeros(width * COLUMNS + LANES, np.uint64)
    columns = buffer[-(np.int64(buffer.ctypes.data) >> 3) & 7 :]  # aligned to a cache line
    distances = np.empty(SUMS * LANES, np.uint64)
    # A tile's places in `counts` wait for the next tile, whose loop leaves the scalar units idle.
    flat, waiting, waits = counts.reshape(-1), np.empty(SUMS * LANES, np.uint64), 0
    falls, parity = registers(SUMS), registers(SUMS)
    length = np.uint64(counts.shape[1])
    low, high = length, np.uint64(0)
    for j in range(first, last, COLUMNS):
        filled = min(COLUMNS, last - j)
        for column in range(filled):
            for word in range(width):
                columns[np.uint64(word * COLUMNS + column)] = words[np.uint64(j + column), word]
        for i in range(0, j + filled - 1 - gap, ROWS):
            for k in range(SUMS):
                falls[k] = parity[k] = splat(0)
            for word in range(width % 4):
                _compare(words, i, columns, word, word, falls, parity)
            for pair in range(0, width // 4 * 2, 2):  # two at once, or registers would be copied
                word = width % 4 + 2 * pair
                if pair < waits:
                    flat[waiting[np.uint64(pair)]] += 1
                    flat[waiting[np.uint64(pair + 1)]] += 1
                _compare(words, i, columns, word, word + 1, falls, parity)
                _compare(words, i, columns, word + 2, word + 3, falls, parity)
            for place in range(width // 4 * 2, waits):
                flat[waiting[np.uint64(place)]] += 1
            for k in range(SUMS):
                store(distances, k * LANES, falls[k] + falls[k] + popcount(parity[k]))
            if filled == COLUMNS and i + ROWS + gap <= j:
                waits = SUMS * LANES
                for place in range(SUMS * LANES):
                    low, high = min(low, distances[place]), max(high, distances[place])
                for k in range(SUMS):
                    offset = splat(blocks[np.uint64(i + k // GROUPS)] * length)
                    store(waiting, k * LANES, offset + load(distances, k * LANES))
                continue
            waits = 0
            for row in range(min(ROWS, total - i)):
                block = blocks[np.uint64(i + row)]
                for place in range(max(0, i + row + 1 + gap - j), filled):
                    distance = distances[np.uint64(row * COLUMNS + place)]
                    low, high = min(low, distance), max(high, distance)
                    counts[block, distance] += 1
    for place in range(waits):
        flat[waiting[place]] += 1
    return np.int64(low), np.int64(high) + 1


@kernel
def credit_blocks(
    counts: Array, block: int, low: int, high: int, across: Array, inside: Array
) -> None:
    """Move the counts of pairs with their later sample in `block` to the blocks of both samples."""
    for other in range(block):
        for r in range(np.uint64(low), np.uint64(high)):
            across[other, r] += counts[other, r]
        for r in range(np.uint64(low), np.uint64(high)):
            across[block, r] += counts[other, r]
            counts[other, r] = 0
    for r in range(np.uint64(low), np.uint64(high)):
        inside[block, r] += counts[block, r]
        counts[block, r] = 0
