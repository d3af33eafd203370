"""How well a network recalls its patterns, and the load and noise at which it stops."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from spinsweep.analysis.protocol import Analysis, Layout, Measurement, Samples, with_errors
from spinsweep.base import status, variables
from spinsweep.base.arrays import Array
from spinsweep.base.model import MEMORIES, Model
from spinsweep.base.statistics import MIN_BLOCKS, jackknife, jackknife_blocks
from spinsweep.base.variables import RETRIEVED, Variable

if TYPE_CHECKING:
    import xarray as xr

    from spinsweep.models.hopfield import Hopfield

CHECKED_PATTERNS = 256  # of random patterns, for `bit_error`


class Capacity(Analysis):
    """Recall of the stored patterns."""

    name = "capacity"
    needs = frozenset({"overlap", MEMORIES})
    headline = ("overlap", "retrieved", "bit_error")
    provides = (
        variables.overlap,
        Variable(
            "retrieved", "retrieved share", f"the share of samples with overlap ≥ {RETRIEVED}"
        ),
        Variable(
            "bit_error", "bit error", "the share of a pattern's bits whose field opposes them"
        ),
        Variable("two_cycles", "two-cycles", "the share of synchronous recalls that end in one"),
        Variable(
            "recall_status", "recall status", "ok, or partial if a pattern had no chain", "word"
        ),
    )
    derives = (
        Variable("capacity", "capacity", "the load at which the retrieved share crosses 1/2"),
        Variable("capacity_status", "capacity status", "ok or not_bracketed", "word"),
        Variable("capacity_limit", "capacity as N → ∞", "capacity, extrapolated linearly in 1/√N"),
        Variable("basin", "basin radius", "the noise at which the retrieved share crosses 1/2"),
        Variable("basin_status", "basin status", "ok or not_bracketed", "word"),
    )

    def measure(self, samples: Samples) -> Measurement:
        model, overlap = samples.model, samples["overlap"]
        if samples.verdict and samples.verdict.equilibrium and model.symmetric:
            overlap = np.abs(overlap)
        series = {"overlap": overlap, "retrieved": overlap >= RETRIEVED}
        if variables.two_cycle in model.observables and not model.temperature:
            series["two_cycles"] = samples["two_cycle"]
        # Each pattern counts the same, however many chains it has.
        chain, count = samples["chain"], cast("Hopfield", model).pattern_count
        tested = np.bincount(chain % count)
        weight, blocks = 1 / tested[chain % count], jackknife_blocks(chain, 256)
        found = {
            name: jackknife(np.divide, blocks, weight * x, weight) for name, x in series.items()
        }
        if chain.max() < MIN_BLOCKS - 1:  # stretches of a few chains say nothing of other cues
            found = {name: (value, math.nan) for name, (value, _) in found.items()}
        complete = model.disorder or len(tested) == count

        instance: Any = model.instance(samples.seed, samples.realization)
        errors = instance.bit_errors(CHECKED_PATTERNS if model.disorder else None)
        # Of a user's own patterns it is exact; of random ones, it is a sample.
        spread = jackknife(lambda x: x, np.arange(len(errors)), errors)[1] if model.disorder else 0
        word = {"recall_status": status.OK if complete else status.PARTIAL}
        return with_errors({**found, "bit_error": (errors.mean(), spread)}) | word

    def combine(self, summary: "xr.Dataset", layout: Layout) -> dict[str, "xr.DataArray"]:
        import xarray as xr

        found: dict[str, xr.DataArray] = {}
        crossings = [
            ("capacity", "load", "actual_load"),
            ("capacity", "P", "actual_load"),
            ("basin", "noise", "noise"),
        ]
        # One realization cannot show how much the others would differ.
        lone = layout.realizations == 1 and next(iter(layout.cells.values())).disorder
        errors = summary.retrieved_err * (math.nan if lone else 1)
        for name, axis, attribute in crossings:
            if axis in summary.dims:
                value, error = xr.apply_ufunc(
                    crossing, layout.attribute(attribute), summary.retrieved, errors,
                    input_core_dims=[[axis]] * 3, output_core_dims=[[], []], vectorize=True,
                )  # fmt: skip
                word = xr.where(value.notnull(), status.OK, status.NOT_BRACKETED)
                # Without any numbers, the cause is that of the points.
                cause = summary["status"].isel({axis: -1}, drop=True)
                word = word.where(summary.retrieved.notnull().any(axis), cause)
                found |= {name: value, f"{name}_err": error, f"{name}_status": word}
        if "capacity" in found and summary.sizes.get("N", 0) > 1:
            # A dense network's capacity grows with N, so it has no limit.
            pairwise = (layout.attribute("energy_order") == 2).any(
                summary.sizes.keys() & {"load", "P"}
            )
            found["capacity_limit"], found["capacity_limit_err"] = xr.apply_ufunc(
                lambda *columns: extrapolate(*columns)[:2],
                summary.N, found["capacity"].where(pairwise), found["capacity_err"],
                input_core_dims=[["N"]] * 3, output_core_dims=[[], []], vectorize=True,
            )  # fmt: skip
        return found

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Analysis]) -> float:
        model = cast("Hopfield", model)
        checked = min(model.pattern_count, CHECKED_PATTERNS if model.disorder else 2**31)
        return 1e-3 + model.learning_seconds + 2 * model.cost("", checked).sweep_seconds

    @classmethod
    def memory(cls, model: Model, samples: int) -> float:
        return super().memory(model, samples) + model.cost("", CHECKED_PATTERNS).memory


def crossing(x: Array, share: Array, error: Array) -> tuple[float, float]:
    """Where the share first falls through 1/2, by linear interpolation, and the error of that."""
    known = np.isfinite(share)
    x, share, error = x[known], share[known], error[known]
    falls = np.flatnonzero((share[:-1] >= 0.5) & (share[1:] < 0.5))
    if not len(falls):
        return math.nan, math.nan
    k = falls[0]
    gap, drop = x[k + 1] - x[k], share[k] - share[k + 1]
    part = (share[k] - 0.5) / drop
    # Points have patterns and noise of their own, so their errors are independent.
    statistical = math.hypot((1 - part) * error[k], part * error[k + 1]) * gap / drop
    # A fall from 1 to 0 could lie anywhere in the gap; a gentle one is nearly straight.
    interpolation = gap * drop**2 / math.sqrt(12)
    return x[k] + part * gap, math.hypot(statistical, interpolation)


def extrapolate(sizes: Array, values: Array, errors: Array) -> tuple[float, float, float]:
    """The intercept of a weighted line in 1/√N, its error, and the slope."""
    known = np.isfinite(values) & (errors > 0)
    if known.sum() < 2:
        return math.nan, math.nan, math.nan
    x, y, weight = sizes[known] ** -0.5, values[known], 1 / errors[known]
    (slope, limit), covariance = np.polyfit(x, y, 1, w=weight, cov="unscaled")
    misfit = np.sum((weight * (y - limit - slope * x)) ** 2) / max(1, len(x) - 2)
    return limit, math.sqrt(covariance[1, 1] * max(1, misfit)), slope
