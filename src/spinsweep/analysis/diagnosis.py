"""What a user's packed samples show beside their distances: repeats, constants and memory."""

import math
from dataclasses import dataclass

import numpy as np

from spinsweep.analysis.protocol import Measurement
from spinsweep.analysis.shuffled import column_tallies, shuffled_histograms
from spinsweep.base import status
from spinsweep.base.arrays import Array
from spinsweep.base.statistics import MIN_BLOCKS, jackknife_blocks
from spinsweep.base.variables import Variable

FEWEST_BLOCKS = 8
# Lengths of the memory in a time series. A few sorted classes that drift, as digits do by their
# writers, look like a shorter one, and would lose the closest pairs of each class.
FEWEST_STRETCHES = 16
SHORT_LAG = 4
SLAB_BYTES = 2**20
NEGLIGIBLE = 0.1  # of the scatter of distances

DIAGNOSES = (
    Variable("samples", "samples", "the number of rows", "number"),
    Variable("duplicates", "duplicates", "rows that repeat an earlier one", "number"),
    Variable("constant_bits", "constant bits", "bits that are the same in every row", "number"),
    Variable("correlated_rows", "correlated rows", "later rows that a row resembles", "number"),
    Variable("error_blocks", "blocks", "behind the error bars; 0 if none is long enough", "number"),
)
several_peaks = Variable(
    "several_peaks", "several peaks", "1 if the histogram has a valley", "number"
)


@dataclass(frozen=True)
class Order:
    """What the order of the rows means for counting their pairs."""

    blocks: Array  # of each row; a lone block means that none is longer than the memory
    memory: int = 0  # the lag up to which rows are closer than strangers
    status: str = status.OK

    @property
    def gap(self) -> int:
        """Pairs up to this lag are left out: they would add a false tail of small distances."""
        return self.memory if self.status == status.SERIAL else 0


def _distances(packed: Array, bits: int, lag: int, order: Array | None = None) -> Array:
    """Between each row and the one that comes `lag` later: as they are, and up to a flip.

    A sampler may flip all bits now and then, which hides its memory from the mean distance.
    """
    step, kind = max(1, SLAB_BYTES // packed.shape[1]), "u1" if packed.shape[1] % 8 else "u8"
    found = []
    for first in range(0, len(packed) - lag, step):
        last = min(first + step, len(packed) - lag)
        spans = slice(first, last), slice(first + lag, last + lag)
        early, late = (packed[span if order is None else order[span]] for span in spans)
        found.append(np.bitwise_count((early ^ late).view(kind)).sum(axis=1, dtype=int))
    distances = np.concatenate(found)
    return np.column_stack([distances, np.minimum(distances, bits - distances)])


def _is_closer(near: Array, far: Array, sigmas: float) -> bool:
    noise = sigmas * math.sqrt(1 / len(near) + 1 / len(far))
    return bool(np.any(far.mean(0) - near.mean(0) > far.std(0) * max(NEGLIGIBLE, noise)))


def _memory(packed: Array, bits: int) -> int:
    count, lag = len(packed), 1
    strangers = _distances(packed, bits, 1, np.random.default_rng(0).permutation(count))
    while lag <= count // 2:
        # Once there is a memory, follow it further down than it took to be sure of it.
        if not _is_closer(_distances(packed, bits, lag), strangers, 4 if lag == 1 else 2):
            return lag - 1
        lag = math.ceil(1.4 * lag)
    return count


def find_order(packed: Array, bits: int, chain: Array | None = None) -> Order:
    """Tell independent rows from a time series, and from rows that are sorted into groups.

    The rows of a chain must follow each other. Many chains are blocks in themselves.
    """
    count = len(packed)
    blocks = jackknife_blocks(np.arange(count) if chain is None else chain, MIN_BLOCKS)
    if count < 2 * SHORT_LAG or (chain is not None and len(np.unique(chain)) >= MIN_BLOCKS):
        return Order(blocks)
    if not (memory := _memory(packed, bits)):
        return Order(blocks)
    # In time, rows drift apart from the first step on. Within a group, they do not.
    drifts = memory < SHORT_LAG or _is_closer(
        _distances(packed, bits, 1), _distances(packed, bits, SHORT_LAG), 4
    )
    if count < memory * (FEWEST_STRETCHES if drifts else FEWEST_BLOCKS):
        return Order(0 * blocks, memory, status.CORRELATED if drifts else status.GROUPED)
    merged = 1
    while merged < MIN_BLOCKS // FEWEST_BLOCKS and merged * count < 3 * memory * MIN_BLOCKS:
        merged *= 2
    return Order(blocks // merged, memory, status.SERIAL if drifts else status.GROUPED)


def diagnose(packed: Array, bits: int, order: Order) -> Measurement:
    """The diagnoses, and the histograms that shuffled columns would give."""
    blocks = order.blocks
    tallies = column_tallies(packed, bits, blocks)
    distances, counts = shuffled_histograms(tallies, len(packed))
    return {
        "samples": len(packed),
        "duplicates": len(packed) - len({hash(row.tobytes()) for row in packed}),
        "constant_bits": int(tallies[0, 0]),
        "correlated_rows": order.memory,
        "order_status": order.status,
        "error_blocks": int(blocks.max() and blocks.max() + 1),
        "shuffled_distances": distances,
        "shuffled_counts": counts,
    }
