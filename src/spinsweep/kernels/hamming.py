"""Counts all pairwise Hamming distances, without a distance matrix.

Eight samples share a vector, one per lane, so one XOR and one popcount give eight partial
distances, and no sum across lanes is needed.
"""

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import kernel
from spinsweep.base.vector import LANES, load, popcount, registers, splat, store

ROWS, GROUPS = 4, 2  # a register tile is ROWS samples against GROUPS vectors of samples
COLUMNS = GROUPS * LANES
SUMS = ROWS * GROUPS


@kernel
def count_pairs(words: Array, first: int, last: int, blocks: Array, counts: Array) -> None:
    """Add each pair i < j with j in first..last-1 to `counts`.

    Without `blocks`, a pair goes to row 0. With them, it goes to the row of each sample's block,
    or twice to the row of their common block in the second half of `counts`.
    """
    total, width = words.shape
    buffer = np.zeros(width * COLUMNS + LANES, np.uint64)
    columns = buffer[-(np.int64(buffer.ctypes.data) >> 3) & 7 :]  # aligned to a cache line
    distances, sums = np.empty(SUMS * LANES, np.uint64), registers(SUMS)
    for j in range(first, last, COLUMNS):
        filled = min(COLUMNS, last - j)
        for column in range(filled):
            for word in range(width):
                columns[word * COLUMNS + column] = words[j + column, word]
        for i in range(0, j + filled - 1, ROWS):
            for k in range(SUMS):
                sums[k] = splat(0)
            for word in range(width):
                for row in range(ROWS):
                    bits = splat(words[np.uint64(min(i + row, total - 1)), word])
                    for group in range(GROUPS):
                        others = load(columns, word * COLUMNS + group * LANES)
                        k = row * GROUPS + group
                        sums[k] = sums[k] + popcount(bits ^ others)
            for k in range(SUMS):
                store(distances, k * LANES, sums[k])
            for row in range(min(ROWS, total - i)):
                begin = np.uint64(max(0, i + row + 1 - j))
                at = np.uint64(row * COLUMNS)
                if not len(blocks):
                    for place in range(begin, np.uint64(filled)):
                        counts[0, distances[at + place]] += 1
                    continue
                mine = blocks[i + row]
                for place in range(begin, np.uint64(filled)):
                    distance, theirs = distances[at + place], blocks[np.uint64(j) + place]
                    inside = np.uint64(len(counts) // 2 if theirs == mine else 0)
                    counts[inside + mine, distance] += 1
                    counts[inside + theirs, distance] += 1
