"""The histogram of Hamming distances over all unordered pairs of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from spinsweep.analysis.protocol import Analysis, Measurement, Samples
from spinsweep.base.arrays import Array, bytes_as_words
from spinsweep.base.binary import pack_samples
from spinsweep.base.errors import InputError, at
from spinsweep.base.machine import usable_cores
from spinsweep.base.model import BITS, Model
from spinsweep.base.progress import Tick, run_threads
from spinsweep.base.statistics import MIN_BLOCKS, jackknife_blocks
from spinsweep.base.variables import Variable

if TYPE_CHECKING:
    import xarray as xr

histogram = Variable(
    "histogram", "pairs", "unordered pairs of samples at Hamming distance r", "count", ("r",)
)
STRIP_SECONDS = 0.1  # between returns to Python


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


def _pair_seconds(bits: int) -> float:
    return 1e-9 + 4e-13 * bits


def count_pairs(packed: Array, bits: int, labels: Array | None, tick: Tick | None = None) -> Pairs:
    """Count the pairs of packed rows, by jackknife block too if their labels are given.

    With a `tick` the work stays on this thread; otherwise it takes every core.
    """
    from spinsweep.kernels import hamming

    total = len(packed)
    blocks, rows = np.empty(0, np.uint32), 1
    if labels is not None:
        order = np.argsort(labels, kind="stable")  # so that few rows of counts are in use at once
        packed, blocks, rows = (
            packed[order],
            labels[order].astype(np.uint32),
            2 * (labels.max() + 1),
        )
    words = bytes_as_words(packed)

    per_pair = _pair_seconds(bits)
    columns = min(256, int(STRIP_SECONDS / (per_pair * total)))
    strip = hamming.COLUMNS * max(1, columns // hamming.COLUMNS)
    firsts = range(0, total, strip)

    def count(share: range, tick: Tick) -> Array:
        counts = np.zeros((rows, bits + 1), np.int64)
        for first in share:
            last = min(total, first + strip)
            hamming.count_pairs(words, first, last, blocks, counts)
            tick(per_pair * (last**2 - first**2) / 2)
        return counts

    if tick:
        counts = count(firsts, tick)
    else:
        workers = min(usable_cores(), len(firsts))
        jobs = [partial(count, firsts[worker::workers]) for worker in range(workers)]
        counts = np.sum(run_threads("Hamming distances", jobs, per_pair * total**2 / 2, workers), 0)
    summed = counts.sum(axis=0) // min(rows, 2)
    distances = np.flatnonzero(summed)
    across, twice_inside = counts[: rows // 2, distances], counts[rows - rows // 2 :, distances]
    return Pairs(distances, summed[distances], across + twice_inside // 2, across)


def pairs_of(data: Any, by_block: bool) -> tuple[Pairs, int]:
    """The pairs of a user's array, and its number of bits. A `chain` coordinate is respected."""
    with at("samples"):
        packed, bits = pack_samples(data)
    if len(packed) < 2:
        raise InputError("distances need at least two samples")
    chain = np.arange(len(packed))
    if "chain" in getattr(data, "coords", ()) and data["chain"].shape == chain.shape:
        chain = data["chain"].values
    return count_pairs(
        packed, bits, jackknife_blocks(chain, MIN_BLOCKS) if by_block else None
    ), bits


def hamming_histogram(samples: Any) -> "xr.DataArray":
    """Count the unordered pairs of rows at each distance r = 0..N. Bits are 0/1, ±1 or bool."""
    import xarray as xr

    pairs, bits = pairs_of(samples, by_block=False)
    coords = {"r": np.arange(bits + 1)}
    return xr.DataArray(pairs.dense(bits), coords, "r", histogram.name, histogram.attrs)


class Hamming(Analysis):
    """The histogram of Hamming distances, in hamming.zarr."""

    name = "hamming"
    needs = frozenset({BITS})
    details = (histogram,)
    details_store = "hamming"
    describes_any_samples = True

    def measure(self, samples: Samples) -> Measurement:
        bits = samples.model.bit_count
        pairs = count_pairs(
            samples.model.as_bits(samples["state"]),
            bits,
            jackknife_blocks(samples["chain"], MIN_BLOCKS),
            samples.tick,
        )
        return {histogram.name: pairs.dense(bits), "touching": pairs.touching}

    @classmethod
    def detail_lengths(cls, model: Model) -> dict[str, int]:
        return {"r": model.bit_count + 1}

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Analysis]) -> float:
        return 1e-3 + _pair_seconds(model.bit_count) * samples**2 / 2

    @classmethod
    def memory(cls, model: Model, samples: int) -> float:
        return samples * (3.0 * model.state_bytes + 64) + 32 * MIN_BLOCKS * model.bit_count
