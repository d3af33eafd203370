"""The binary intrinsic dimension (BID), with its jackknife error."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from spinsweep.analysis import hamming
from spinsweep.analysis.bid_fit import FEWEST_PAIRS, Fit, fit_histogram, has_several_peaks, refit
from spinsweep.analysis.diagnosis import DIAGNOSES, diagnose, find_order, several_peaks
from spinsweep.analysis.hamming import Packed, measured_pairs, pack_samples
from spinsweep.analysis.histograms import histogram_pairs, read_histogram
from spinsweep.analysis.pairs import Pairs, count_pairs
from spinsweep.analysis.protocol import Analysis, Layout, Measurement, Samples, with_errors
from spinsweep.base import status
from spinsweep.base.arrays import Array
from spinsweep.base.binary import as_array, leading_bits
from spinsweep.base.coding import Coding
from spinsweep.base.data import is_path
from spinsweep.base.errors import Impossible, InputError, at
from spinsweep.base.model import BITS, Model
from spinsweep.base.statistics import MIN_BLOCKS, half_sample_shifts
from spinsweep.base.validation import Share
from spinsweep.base.variables import Variable, with_error_variables

if TYPE_CHECKING:
    import xarray as xr

TRACE_STEPS = 100
exponent = Variable("bid_exponent", "BID exponent", "the slope of ln BID against ln N")
shuffled = Variable("bid_shuffled", "shuffled BID", "the BID with each column shuffled on its own")
subset = Variable("subset_bid", "BID", "the BID of the first bits", dims=("subset_bits",))
OF_GIVEN_DATA = shuffled, *DIAGNOSES, several_peaks
SMALLEST_SUBSET = 16


class Bid(Analysis):
    """The binary intrinsic dimension: d0 of P(r) = C 2^-d binom(d, r), with d = d0 + d1 r."""

    name = "bid"
    version = 4
    needs = frozenset({BITS})
    after = ("hamming",)
    provides = (
        Variable("bid", "BID", "the binary intrinsic dimension d0"),
        Variable("bid_per_bit", "BID per bit", "d0 over the number of bits"),
        Variable("bid_slope", "slope d1", "d1, the growth of the dimension with distance"),
        Variable("bid_log_kl", "ln KL", "ln of the fit's Kullback-Leibler divergence"),
        Variable("bid_r_max", "r_max", "the last distance of the window", "number"),
        Variable("bid_status", "fit status", "ok, or one word for what is special", "word"),
    )
    derives = (exponent, *OF_GIVEN_DATA)
    headline = ("bid", shuffled.name)
    counted = Variable("bid_realizations", "realizations", "those that could be fitted", "count")
    details = (
        Variable("fit", "fitted pairs", "the fitted model within its window", "number", ("r",)),
        Variable("log_kl_trace", "ln KL", "ln KL at each step of the fit", "number", ("step",)),
    )
    details_store = "hamming"

    alpha_max: Annotated[Share, Field(gt=0)] = 0.2
    """The window ends at the last distance whose cumulative share of pairs is at most this."""
    alpha_min: Annotated[Share, Field(lt=1)] = 0.0
    """The window starts at the last distance whose cumulative share is at most this."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.alpha_min >= self.alpha_max:
            raise Impossible(f"must be below alpha_max, which is {self.alpha_max}", "alpha_min")
        return self

    def _fit(self, r: Array, counts: Array, halves: Array, bits: int) -> tuple[Fit, Measurement]:
        """The fit and its estimates, with errors from the histograms of half samples."""
        window = self.alpha_min, self.alpha_max
        fit = fit_histogram(r[counts > 0], counts[counts > 0], *window)

        def numbers(fit: Fit) -> list[float]:
            return [fit.d0, fit.d0 / bits, fit.d1, fit.log_kl]

        errors, refits = np.full(4, np.nan), np.empty((0, 4))
        if len(halves) > 2 and fit.status == status.FROZEN:
            errors[:2] = 0
        elif len(halves) > 2 and fit.status in status.NUMBERS_STAND:
            refits = np.array([numbers(refit(r, half, *window, fit)) for half in halves])
            with np.errstate(over="ignore"):
                errors = refits.std(axis=0, ddof=2)  # the mean, and block 0, which is in each half
            errors[:2] = np.hypot(errors[:2], [fit.bias, fit.bias / bits])
            if np.isnan(errors[0]):  # a fit that fails on half of the samples is no fit
                fit = Fit(status.NOT_CONVERGED, distances=fit.distances)
        estimates = zip(self.provides, numbers(fit), errors, strict=False)
        found = with_errors({v.name: (value, error) for v, value, error in estimates})
        return fit, found | {"bid_of_halves": refits[:, 0]}

    def estimate(
        self, pairs: Pairs, bits: int, diagnosis: Measurement | None = None
    ) -> Measurement:
        halves = pairs.touching
        if len(halves):
            halves = np.maximum(0, np.rint(pairs.counts + half_sample_shifts(halves)))
        fit, found = self._fit(pairs.distances, pairs.counts, halves, bits)
        if word := _refusal(fit, pairs, diagnosis):
            fit, found = Fit(word, distances=fit.distances), dict.fromkeys(found, np.nan)
        curve = np.full(bits + 1, np.nan)
        curve[fit.distances[: len(fit.expected)]] = fit.expected
        found |= {
            "bid_r_max": float(fit.distances[-1]) if len(fit.distances) else np.nan,
            "bid_status": fit.status,
            "fit": curve,
            "log_kl_trace": fit.log_kl_trace[:TRACE_STEPS],
        }
        if diagnosis and fit.status == status.OK:
            found["bid_status"] = diagnosis["order_status"]
        return found

    def diagnosed(self, pairs: Pairs, bits: int, diagnosis: Measurement) -> Measurement:
        """The estimate for a user's data, with its diagnoses and its baseline."""
        found = self.estimate(pairs, bits, diagnosis)
        found |= {variable.name: diagnosis[variable.name] for variable in DIAGNOSES}
        found[several_peaks.name] = int(has_several_peaks(pairs.distances, pairs.counts))
        baseline = dict.fromkeys(("bid", "bid_err"), np.nan)
        if pairs.counts.sum() >= FEWEST_PAIRS:
            r, counts = diagnosis["shuffled_distances"], diagnosis["shuffled_counts"]
            baseline = self._fit(r, counts[0], counts, bits)[1]
        return found | with_errors({shuffled.name: (baseline["bid"], baseline["bid_err"])})

    def measure(self, samples: Samples) -> Measurement:
        if samples.verdict and samples.verdict.unfit_for_bid:
            return {"bid_status": status.CORRELATED}
        counted = samples.measured["hamming"]
        pairs, bits = measured_pairs(counted), samples.model.bit_count
        if "diagnosis" in counted:
            return self.diagnosed(pairs, bits, counted["diagnosis"])
        return self.estimate(pairs, bits)

    def combine(self, summary: "xr.Dataset", layout: Layout) -> dict[str, "xr.DataArray"]:
        if _is_given(layout):  # both parts go through the measurements
            layout = replace(layout, measurements=list(layout.measurements))
        return _exponent(summary, layout) | _diagnoses(summary, layout)

    @classmethod
    def detail_lengths(cls, model: Model) -> dict[str, int]:
        return {"r": model.bit_count + 1, "step": TRACE_STEPS}

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Analysis]) -> float:
        return len(variants) * (3e-3 + 1e-6 * model.sites)


def _refusal(fit: Fit, pairs: Pairs, diagnosis: Measurement | None) -> str | None:
    """Why there is no BID, where more is known than the fit shows."""
    unsupported = fit.status == status.NOT_CONVERGED or 0 < fit.expected.sum() < FEWEST_PAIRS
    if unsupported and pairs.counts.sum() < math.comb(MIN_BLOCKS, 2):
        return status.TOO_FEW_SAMPLES
    if not diagnosis:
        return None
    if diagnosis["order_status"] == status.CORRELATED:
        return status.CORRELATED
    mostly_distinct = 2 * diagnosis["duplicates"] < diagnosis["samples"]
    if fit.status == status.FROZEN and mostly_distinct and len(pairs.distances) > 3:
        return status.TWO_PEAKS  # that of the duplicates, such as blank rows, and the others'
    return None


def _exponent(summary: "xr.Dataset", layout: Layout) -> dict[str, "xr.DataArray"]:
    size = layout.model.size_parameter
    if summary.sizes.get(size, 0) < 2:
        return {}
    usable = summary.bid.where(summary.bid > 0)
    log_sites = np.log(summary.sites.where(usable.notnull()))
    centered = log_sites - log_sites.sum(size) / log_sites.count(size)
    weight = centered / (centered**2).sum(size)
    slope = (weight * np.log(usable)).sum(size, min_count=2)
    shift = weight * summary.bid_err / usable
    variance = (shift**2).sum(size, min_count=2)
    if _is_given(layout):  # its sizes share their rows, so their errors go together
        together = (shift * _error_directions(summary.bid, layout)).sum(size)
        variance = (together**2).sum("half").where(variance.notnull())
    return {exponent.name: slope, exponent.error.name: variance**0.5}


def _is_given(layout: Layout) -> bool:
    return bool(next(iter(layout.cells.values())).given_samples)


def _error_directions(like: "xr.DataArray", layout: Layout) -> "xr.DataArray":
    """Unit vectors along `half`, whose products are the correlations of the BIDs' errors."""
    directions = (0 * like).expand_dims(half=2 * MIN_BLOCKS, axis=-1).copy()
    for index, found in layout.measurements:
        halves = np.atleast_1d(found.get("bid_of_halves", np.nan))
        if len(halves) > 2 and (scatter := np.linalg.norm(halves - halves.mean())):
            # Another number of blocks makes other halves, which get places of their own.
            places = slice(len(halves), 2 * len(halves))
            directions.values[index][places] = (halves - halves.mean()) / scatter
    return directions


def _diagnoses(summary: "xr.Dataset", layout: Layout) -> dict[str, "xr.DataArray"]:
    """Only a study of a user's data has them."""
    if not _is_given(layout):
        return {}
    names = [variable.name for variable in with_error_variables(OF_GIVEN_DATA)]
    arrays = {name: summary.bid.copy(data=np.full(summary.bid.shape, np.nan)) for name in names}
    for index, found in layout.measurements:
        for name in arrays.keys() & found.keys():
            arrays[name].values[index] = found[name]
    options = [dim for dim in summary.bid.dims if dim not in layout.sizes]
    return {
        name: values if name.startswith(shuffled.name) else values.max(options)
        for name, values in arrays.items()
    }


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
    import xarray as xr

    scan = np.ndim(alpha_max) > 0
    windows = [Bid(alpha_max=a, alpha_min=alpha_min) for a in (alpha_max if scan else [alpha_max])]
    if not windows:
        raise InputError("the list is empty", "alpha_max")
    rule, alphas = Coding(**coding), [window.alpha_max for window in windows]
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
    return xr.Dataset(columns, {"r": np.arange(bits + 1), **coords}, attrs)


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
