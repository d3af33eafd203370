"""The binary intrinsic dimension (BID), with its jackknife error."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from spinsweep.analysis.bid_fit import FEWEST_PAIRS, Fit, fit_histogram, has_several_peaks, refit
from spinsweep.analysis.diagnosis import DIAGNOSES, several_peaks
from spinsweep.analysis.hamming import measured_pairs
from spinsweep.analysis.pairs import Pairs
from spinsweep.analysis.protocol import Analysis, Layout, Measurement, Samples, with_errors
from spinsweep.base import status
from spinsweep.base.arrays import Array
from spinsweep.base.errors import Impossible
from spinsweep.base.model import BITS, Model
from spinsweep.base.statistics import MIN_BLOCKS, half_sample_shifts
from spinsweep.base.validation import Share
from spinsweep.base.variables import Variable, with_error_variables

if TYPE_CHECKING:
    import xarray as xr

TRACE_STEPS = 100
exponent = Variable("bid_exponent", "BID exponent", "the slope of ln BID against ln N")
shuffled = Variable("bid_shuffled", "shuffled BID", "the BID with each column shuffled on its own")
OF_GIVEN_DATA = shuffled, *DIAGNOSES, several_peaks


class Bid(Analysis):
    """The binary intrinsic dimension: d0 of P(r) = C 2^-d binom(d, r), with d = d0 + d1 r."""

    name = "bid"
    version = 6
    needs = frozenset({BITS})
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

    @classmethod
    def after(cls, model: Model) -> tuple[str, ...]:
        return ("hamming",)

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
        # The baseline may exceed the bits: exactly balanced columns, as medians make, differ a
        # little more often than fair bits do.
        above = status.ABOVE_BITS if fit.d0 > bits + 4 * found["bid_err"] else None
        if word := _refusal(fit, pairs, diagnosis) or above:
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
        return len(variants) * (1e-3 + 1e-7 * model.sites)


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
