"""Counts the pairs of packed samples at each Hamming distance, in tiles."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spinsweep.base.arrays import Array, ceil_div
from spinsweep.base.machine import require_memory, usable_cores
from spinsweep.base.progress import Tick, run_threads

TILE_SECONDS = 0.05  # between returns to Python
THREAD_SECONDS = 1e-3  # of work, below which a thread costs more than it saves


@dataclass(frozen=True)
class Pairs:
    """Counts at the observed distances."""

    distances: Array
    counts: Array
    touching: Array  # (block, distance): the pairs with a sample in each jackknife block
    touching_others: Array | None = None  # those of them whose other sample is in another block

    def dense(self, bits: int) -> Array:
        counts = np.zeros(bits + 1, np.int64)
        counts[self.distances] = self.counts
        return counts


def pair_seconds(bits: int) -> float:
    return 5e-10 + 4e-13 * bits


def count_pairs(
    packed: Array,
    bits: int,
    labels: Array | None,
    tick: Tick | None = None,
    share: slice = slice(None),
    gap: int = 0,
    overwrite: bool = False,
) -> Pairs:
    """Count the pairs of packed rows, by jackknife block too if their labels are given.

    With a `tick` the work stays on this thread; otherwise it takes every core. A tile is some
    rows of one block against all earlier rows, and `share` picks among the tiles. Rows up to
    `gap` apart make no pair. `overwrite` saves a copy of rows of whole words, and spoils them.
    """
    from spinsweep.kernels import hamming

    total, per_pair = len(packed), pair_seconds(bits)
    blocks = np.zeros(total, np.uint32) if labels is None else labels.astype(np.uint32)
    in_order = not np.any(blocks[1:] < blocks[:-1])
    if not (overwrite and in_order):  # one copy both sorts the rows by block and pads them
        places = slice(None) if in_order else np.argsort(np.argsort(blocks, kind="stable"))
        padded = np.zeros((total, 8 * ceil_div(packed.shape[1], 8)), np.uint8)
        padded[places, : packed.shape[1]] = packed
        packed, blocks = padded, np.sort(blocks)
    words = packed.view(np.uint64)
    hamming.accumulate(words)
    shape = int(blocks[-1]) + 1, bits + 1
    if bits > 2**20:  # asking takes longer than a small histogram
        require_memory(8 * shape[0] * shape[1], f"a histogram of {bits:,} bits")
    seconds = per_pair * total**2 / 2
    workers = 1 if tick or seconds < THREAD_SECONDS else usable_cores()
    columns = min(TILE_SECONDS / (per_pair * total), total / (8 * workers - 7))
    step = hamming.COLUMNS * (1 + int(columns) // hamming.COLUMNS)
    edges = np.searchsorted(blocks, np.arange(shape[0] + 1)).tolist()
    tiles = [
        (block, first, min(first + step, edges[block + 1]))
        for block in range(shape[0])
        for first in range(edges[block], edges[block + 1], step)
    ][share]

    # Only the pages around the observed distances are ever touched.
    across, inside, lock = np.zeros(shape, np.int64), np.zeros(shape, np.int64), threading.Lock()
    spans = [(bits, 0)]

    def count(tick: Tick) -> None:
        counts = np.zeros(shape, np.uint32)
        while True:
            with lock:
                if not tiles:
                    return
                block, first, last = tiles.pop()
            span = hamming.count_pairs(words, first, last, gap, blocks, counts)
            with lock:
                hamming.credit_blocks(counts, block, *span, across, inside)
                spans.append(span)
            tick(per_pair * (last**2 - first**2) / 2)

    if tick or seconds < THREAD_SECONDS:
        count(tick or (lambda work: None))
    else:
        run_threads("Hamming distances", [count] * workers, seconds, workers)
    seen = slice(min(low for low, _ in spans), max(high for _, high in spans))
    summed = across[:, seen].sum(axis=0) // 2 + inside[:, seen].sum(axis=0)
    distances = seen.start + np.flatnonzero(summed)
    kept = slice(0 if labels is None else None)
    others = across[kept, distances]
    return Pairs(distances, summed[summed > 0], others + inside[kept, distances], others)


def add_pairs(parts: Sequence[Pairs]) -> Pairs:
    """The counts of several shares of the tiles together."""
    distances = np.unique(np.concatenate([part.distances for part in parts]))
    summed = np.zeros((1 + len(parts[0].touching), len(distances)), np.int64)
    for part in parts:
        places = np.searchsorted(distances, part.distances)
        summed[:, places] += np.vstack([part.counts, part.touching])
    return Pairs(distances, summed[0], summed[1:])
