"""The BID of a user's samples or histogram, outside of any study."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spinsweep.analysis import hamming
from spinsweep.analysis.bid import Bid, shuffled
from spinsweep.analysis.diagnosis import DIAGNOSES, diagnose, find_order, several_peaks
from spinsweep.analysis.hamming import Packed, pack_samples
from spinsweep.analysis.histograms import histogram_pairs, read_histogram
from spinsweep.analysis.pairs import Pairs, count_pairs
from spinsweep.analysis.protocol import Measurement, with_errors
from spinsweep.base.binary import as_array, leading_bits
from spinsweep.base.coding import Coding
from spinsweep.base.data import is_path
from spinsweep.base.errors import InputError, at
from spinsweep.base.variables import Variable, with_error_variables

if TYPE_CHECKING:
    import xarray as xr

subset = Variable("subset_bid", "BID", "the BID of the first bits", dims=("subset_bits",))
SMALLEST_SUBSET = 16


class Result(NamedTuple):
    """The parts of a Dataset. The command prints them, since xarray takes long to import."""

    columns: dict[str, tuple[Any, Any, Any]]  # dimensions, values and attributes
    coords: dict[str, Any]
    attrs: dict[str, Any]

    def dataset(self) -> "xr.Dataset":
        import xarray as xr

        return xr.Dataset(*self)


def bid(
    data: Any,
    alpha_max: Any = 0.2,
    alpha_min: float = 0.0,
    *,
    histogram: bool = False,
    subsets: bool | Sequence[int] = False,
    every: int = 1,
    skip: Sequence[int | str] | int | str = (),
    **coding: Any,
) -> "xr.Dataset":
    """The BID of samples, an array or a file with a row for each; or of a histogram.

    A list of `alpha_max` adds that dimension. `fit` is the fitted model beside `histogram`.
    Values other than bits need `binarize` (sign, median or a threshold), `encode` (one_hot or
    binary) or `packed_bits` (their length). `skip` leaves out columns of a table, and `every`
    thins the rows. `subsets` also fits the first half, quarter, ... of the bits, or the first so
    many of a list.
    A 1-D array is a histogram, and with `histogram` so is a file. It gives no error bar.
    """
    rule = Coding(**coding)
    return estimate(data, alpha_max, alpha_min, histogram, subsets, every, skip, rule).dataset()


def estimate(
    data: Any,
    alpha_max: Any,
    alpha_min: float,
    histogram: bool,
    subsets: bool | Sequence[int],
    every: int,
    skip: Sequence[int | str] | int | str,
    rule: Coding,
) -> Result:
    scan = np.ndim(alpha_max) > 0
    windows = [Bid(alpha_max=a, alpha_min=alpha_min) for a in (alpha_max if scan else [alpha_max])]
    if not windows:
        raise InputError("the list is empty", "alpha_max")
    alphas = [window.alpha_max for window in windows]
    coords: dict[str, Any] = {"alpha_max": alphas if scan else alphas[0]}
    attrs: dict[str, Any] = {"alpha_min": windows[0].alpha_min}
    shown, constant = [*Bid.provides, Bid.details[0]], []
    if not is_path(data):
        with at("samples"):
            data = data if hasattr(data, "columns") else as_array(data)
    if histogram or (getattr(data, "ndim", 2) == 1 and np.asarray(data).dtype.kind not in "OSU"):
        if rule.converts or subsets is not False or skip != () or every != 1:
            raise InputError("a histogram takes no option but alpha_max and alpha_min")
        if getattr(data, "ndim", 1) != 1:
            raise InputError("must be a file or a 1-D array of counts", "histogram")
        pairs, bits, sized = read_histogram(data) if is_path(data) else histogram_pairs(data)
        unsized = {} if sized else {"bid_per_bit": np.nan}
        found = [window.estimate(pairs, bits) | unsized for window in windows]
    else:
        packed = pack_samples(data, rule, skip, every)
        bits, sizes = packed.bits, _subset_sizes(subsets, packed.bits)
        pairs, found = _measure_packed(packed, windows, sizes)
        shown, constant = [*shown, shuffled, *[subset] * bool(sizes)], [*DIAGNOSES, several_peaks]
        coords |= {"subset_bits": sizes} if sizes else {}
        attrs |= packed.attrs

    def along_scan(values: list[Any], variable: Variable) -> tuple[Any, ...]:
        if scan:
            return ("alpha_max", *variable.dims), np.array(values), variable.attrs
        return variable.dims, values[0], variable.attrs

    columns = {
        v.name: along_scan([one[v.name] for one in found], v) for v in with_error_variables(shown)
    }
    columns |= {v.name: ((), found[0][v.name], v.attrs) for v in constant}
    columns[hamming.histogram.name] = "r", pairs.dense(bits), hamming.histogram.attrs
    return Result(columns, {"r": np.arange(bits + 1), **coords}, attrs)


def _subset_sizes(subsets: Any, bits: int) -> list[int]:
    if subsets is None or isinstance(subsets, bool | np.bool_):
        halved = [bits >> k for k in range(bits.bit_length()) if bits >> k >= SMALLEST_SUBSET]
        return sorted({bits, *halved}) if subsets else []
    sizes = np.unique(subsets)
    if sizes.dtype.kind not in "iu" or not sizes.size or sizes[0] < 1 or sizes[-1] > bits:
        raise InputError(f"must be true, or whole numbers from 1 to {bits}", "subsets")
    return sizes.tolist()


def _measure_packed(
    packed: Packed, windows: list[Bid], sizes: list[int]
) -> tuple[Pairs, list[Measurement]]:
    rows, bits = packed.rows, packed.bits
    order = find_order(rows, bits, packed.chain)
    diagnosis = diagnose(rows, bits, order)
    count = partial(count_pairs, labels=order.blocks, gap=order.gap, overwrite=True)
    counted = {size: count(leading_bits(rows, size), size) for size in sizes if size < bits}
    counted[bits] = count(rows, bits)
    found = [window.diagnosed(counted[bits], bits, diagnosis) for window in windows]
    for window, one in zip(windows, found, strict=True):
        fits = [window.estimate(counted[size], size, diagnosis) for size in sizes]
        one |= with_errors({subset.name: ([f["bid"] for f in fits], [f["bid_err"] for f in fits])})
    return counted[bits], found
