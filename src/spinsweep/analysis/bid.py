"""The binary intrinsic dimension (BID), with its jackknife error."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from spinsweep.analysis.bid_fit import Fit, fit_histogram, refit
from spinsweep.analysis.hamming import Pairs, histogram, pairs_of
from spinsweep.analysis.protocol import Analysis, Layout, Measurement, Samples
from spinsweep.base import status
from spinsweep.base.binary import as_array
from spinsweep.base.errors import Impossible, InputError, at
from spinsweep.base.model import BITS, Model
from spinsweep.base.statistics import half_sample_shifts
from spinsweep.base.validation import Share
from spinsweep.base.variables import Variable, with_error_variables

if TYPE_CHECKING:
    import xarray as xr

TRACE_STEPS = 100
exponent = Variable("bid_exponent", "BID exponent", "the slope of ln BID against ln N")


class Bid(Analysis):
    """The binary intrinsic dimension: d0 of P(r) = C 2^-d binom(d, r), with d = d0 + d1 r."""

    name = "bid"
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
    derives = (exponent,)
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

    def estimate(self, pairs: Pairs, bits: int) -> Measurement:
        r, window = pairs.distances, (self.alpha_min, self.alpha_max)
        fit = fit_histogram(r, pairs.counts, *window)

        def numbers(fit: Fit) -> list[float]:
            return [fit.d0, fit.d0 / bits, fit.d1, fit.log_kl]

        errors = np.full(4, np.nan)
        if len(pairs.touching) and fit.status == status.FROZEN:
            errors[:2] = 0
        elif len(pairs.touching) and fit.status in status.NUMBERS_STAND:
            halves = np.maximum(0, np.rint(pairs.counts + half_sample_shifts(pairs.touching)))
            refits = np.array([numbers(refit(r, half, *window, fit)) for half in halves])
            errors = refits.std(
                axis=0, ddof=2
            )  # less the mean, and block 0, which is in every half
            if np.isnan(errors[0]):  # a fit that fails on half of the samples is no fit
                fit = Fit(status.NOT_CONVERGED, distances=fit.distances)

        curve = np.full(bits + 1, np.nan)
        curve[fit.distances[: len(fit.expected)]] = fit.expected
        found: Measurement = {
            "bid_r_max": float(fit.distances[-1]) if len(fit.distances) else np.nan,
            "bid_status": fit.status,
            "fit": curve,
            "log_kl_trace": fit.log_kl_trace[:TRACE_STEPS],
        }
        for variable, value, error in zip(self.provides, numbers(fit), errors, strict=False):
            found |= {variable.name: value, variable.error.name: error}
        return found

    def measure(self, samples: Samples) -> Measurement:
        if samples.verdict and samples.verdict.unfit_for_bid:
            return {"bid_status": status.CORRELATED}
        counted = samples.measured["hamming"]
        r = np.flatnonzero(counted[histogram.name])
        pairs = Pairs(r, counted[histogram.name][r], counted["touching"])
        return self.estimate(pairs, samples.model.bit_count)

    def combine(self, summary: "xr.Dataset", layout: Layout) -> dict[str, "xr.DataArray"]:
        size = layout.model.size_parameter
        if summary.sizes.get(size, 0) < 2:
            return {}
        usable = summary.bid.where(summary.bid > 0)
        log_sites = np.log(summary.sites.where(usable.notnull()))
        centered = log_sites - log_sites.sum(size) / log_sites.count(size)
        weight = centered / (centered**2).sum(size)
        slope = (weight * np.log(usable)).sum(size, min_count=2)
        variance = ((weight * summary.bid_err / usable) ** 2).sum(size, min_count=2)
        return {exponent.name: slope, exponent.error.name: variance**0.5}

    @classmethod
    def detail_lengths(cls, model: Model) -> dict[str, int]:
        return {"r": model.bit_count + 1, "step": TRACE_STEPS}

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Analysis]) -> float:
        return len(variants) * (3e-3 + 1e-6 * model.sites)


def bid(data: Any, alpha_max: Any = 0.2, alpha_min: float = 0.0) -> "xr.Dataset":
    """The BID of binary samples (sample, bit), or of a histogram, which gives no error bar.

    A list of `alpha_max` adds that dimension. `fit` is the fitted model beside `histogram`.
    """
    import xarray as xr

    scan = np.ndim(alpha_max) > 0
    windows = [Bid(alpha_max=a, alpha_min=alpha_min) for a in (alpha_max if scan else [alpha_max])]
    if not windows:
        raise InputError("the list is empty", "alpha_max")
    with at("samples"):
        data = as_array(data)
    pairs, bits, sized = (
        _read_histogram(data) if data.ndim == 1 else (*pairs_of(data, by_block=True), True)
    )
    found = [window.estimate(pairs, bits) for window in windows]
    if not sized:
        found = [{**one, "bid_per_bit": np.nan} for one in found]

    def along_scan(values: list[Any], variable: Variable) -> tuple[Any, ...]:
        if scan:
            return ("alpha_max", *variable.dims), np.array(values), variable.attrs
        return variable.dims, values[0], variable.attrs

    shown = with_error_variables([*Bid.provides, Bid.details[0]])
    columns = {v.name: along_scan([one[v.name] for one in found], v) for v in shown}
    columns[histogram.name] = "r", pairs.dense(bits), histogram.attrs
    alphas = [window.alpha_max for window in windows]
    coords = {"r": np.arange(bits + 1), "alpha_max": alphas if scan else alphas[0]}
    return xr.Dataset(columns, coords, {"alpha_min": windows[0].alpha_min})


def _read_histogram(data: Any) -> tuple[Pairs, int, bool]:
    """Counts along a coordinate or by index; the largest distance; and whether that is N."""
    counts = np.asarray(data)
    if counts.dtype.kind not in "iuf" or not np.all((counts >= 0) & (counts % 1 == 0)):
        raise InputError("a 1-D array is read as a histogram, whose counts must be whole numbers")
    r = np.arange(len(counts))
    if hasattr(data, "dims"):
        r = data[data.dims[0]].values
    elif hasattr(data, "keys"):
        r = np.asarray(data.keys())
    if r.dtype.kind not in "iuf" or np.any(r % 1) or np.any(np.diff(r, prepend=-1) <= 0):
        raise InputError("a histogram's distances must be whole numbers from 0 on, ascending")
    if not counts.size or ("r" not in getattr(data, "dims", ()) and counts.max() <= 1):
        raise InputError(
            "this looks like one sample; give a 2-D array (sample, bit) or a histogram"
        )
    seen = counts > 0
    observed = r[seen].astype(np.int64), counts[seen].astype(np.int64)
    # A study's histograms are padded to its largest size, and a sparse one does not show N.
    bits = int(data["bits"]) if "bits" in getattr(data, "coords", ()) else int(r[-1])
    return Pairs(*observed, np.empty((0, 0))), bits, len(r) > bits
