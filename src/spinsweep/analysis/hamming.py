"""The histogram of Hamming distances over all unordered pairs of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spinsweep.analysis.diagnosis import Order, diagnose, find_order
from spinsweep.analysis.pairs import Pairs, add_pairs, count_pairs, pair_seconds
from spinsweep.analysis.protocol import Analysis, Measurement, Samples
from spinsweep.base.arrays import Array
from spinsweep.base.coding import Bits, Coding
from spinsweep.base.data import is_path
from spinsweep.base.errors import InputError
from spinsweep.base.formats import in_file
from spinsweep.base.model import BITS, Model
from spinsweep.base.sources import open_rows
from spinsweep.base.statistics import MIN_BLOCKS, jackknife_blocks
from spinsweep.base.validation import Count, Validated
from spinsweep.base.variables import Variable

if TYPE_CHECKING:
    import xarray as xr

histogram = Variable(
    "histogram", "pairs", "unordered pairs of samples at Hamming distance r", "count", ("r",)
)
PIECE_SECONDS = 1.0
PIECE_SAMPLES = 2000  # each piece reads all the samples, which pays only with so many for each
MOST_PIECES = 256


@dataclass(frozen=True)
class Packed:
    """A user's samples."""

    rows: Array  # bytes, in whole words
    bits: int
    chain: Array | None  # ascending
    attrs: dict[str, Any]  # how they were read


class _Thinning(Validated):
    every: Count


def pack_samples(
    data: Any, coding: Coding, skip: Sequence[int | str] | int | str, every: int
) -> Packed:
    every = _Thinning(every=every).every
    try:
        table = open_rows(data, [] if skip is None else np.ravel(skip).tolist())
        bits = Bits(table, coding)
        rows = bits.all_packed()
    except InputError as error:
        problem = f"samples: {error}" if not error.place else str(error)
        if is_path(data):
            problem = in_file(data, error)
        raise InputError(problem) from None
    chain = getattr(table.values, "coords", {}).get("chain")
    chain = chain.values[::every] if chain is not None and chain.shape == (len(rows),) else None
    rows = np.ascontiguousarray(rows[::every])
    if chain is not None:
        by_chain = np.argsort(chain, kind="stable")
        rows, chain = rows[by_chain], chain[by_chain]
    attrs = {"ignored_columns": table.ignored, **coding.model_dump(exclude_none=True)}
    if coding.encode:
        attrs["categories"] = bits.categories.tolist()
    return Packed(rows, bits.length, chain, attrs)


def hamming_histogram(
    samples: Any, *, every: int = 1, skip: Sequence[int | str] | int | str = (), **coding: Any
) -> "xr.DataArray":
    """Count the unordered pairs of rows at each distance r = 0..N. It reads what `bid` reads."""
    import xarray as xr

    packed = pack_samples(samples, Coding(**coding), skip, every)
    counts = count_pairs(packed.rows, packed.bits, None, overwrite=True).dense(packed.bits)
    coords = {"r": np.arange(len(counts))}
    return xr.DataArray(counts, coords, "r", histogram.name, histogram.attrs)


def measured_pairs(counted: Measurement) -> Pairs:
    r = np.flatnonzero(counted[histogram.name])
    return Pairs(r, counted[histogram.name][r], counted["touching"])


class Hamming(Analysis):
    """The histogram of Hamming distances, in hamming.zarr."""

    name = "hamming"
    version = 2
    needs = frozenset({BITS})
    details = (histogram,)
    details_store = "hamming"
    describes_any_samples = True

    def measure(self, samples: Samples) -> Measurement:
        bits, rows = samples.model.bit_count, samples.model.as_bits(samples["state"])
        found: Measurement = {}
        if samples.model.given_samples:
            order = find_order(rows, bits)
            if not samples.piece.start:
                found["diagnosis"] = diagnose(rows, bits, order)
        else:
            order = Order(jackknife_blocks(samples["chain"], MIN_BLOCKS))
        pairs = count_pairs(rows, bits, order.blocks, samples.tick, samples.piece, order.gap)
        return found | {histogram.name: pairs.dense(bits), "touching": pairs.touching}

    @classmethod
    def piece_count(cls, model: Model, samples: int) -> int:
        by_time = int(cls.seconds(model, samples, ()) / PIECE_SECONDS)
        return max(1, min(by_time, samples // PIECE_SAMPLES, MOST_PIECES))

    def join(self, pieces: Sequence[Measurement]) -> Measurement:
        pairs, bits = add_pairs(list(map(measured_pairs, pieces))), len(pieces[0]["histogram"]) - 1
        return pieces[0] | {histogram.name: pairs.dense(bits), "touching": pairs.touching}

    @classmethod
    def detail_lengths(cls, model: Model) -> dict[str, int]:
        return {"r": model.bit_count + 1}

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Analysis]) -> float:
        return 1e-3 + pair_seconds(model.bit_count) * samples**2 / 2

    @classmethod
    def memory(cls, model: Model, samples: int) -> float:
        return samples * (3.0 * model.state_bytes + 64) + 20 * MIN_BLOCKS * model.bit_count
