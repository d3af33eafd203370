"""The result of `bid`, for people and for programs."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from spinsweep.base import status
from spinsweep.base.statistics import MIN_BLOCKS
from spinsweep.report.numbers import with_error


def as_json(result: xr.Dataset) -> str:
    """Keyed like the Dataset, along the observed distances, with null for NaN."""
    observed = result.isel(r=result.histogram.values > 0)

    def plain(values: Any) -> Any:
        if values.dtype.kind == "f":
            values = np.where(np.isfinite(values), values, None)
        return values.tolist()

    listed = {name: plain(variable.values) for name, variable in observed.variables.items()}
    return json.dumps(listed | result.attrs, allow_nan=False)


def as_text(result: xr.Dataset) -> str:
    scan = result if "alpha_max" in result.dims else result.expand_dims("alpha_max")
    fits = [scan.isel(alpha_max=k) for k in range(scan.sizes["alpha_max"])]
    names = [name for name in ("bid", "bid_per_bit", "bid_shuffled", "bid_slope") if name in scan]
    rows = [["alpha_max", *names, "bid_r_max", "bid_status"]]
    for fit in fits:
        estimates = [_estimate(fit, name) for name in names]
        r_max = with_error(fit.bid_r_max.item(), 0)
        rows.append([f"{fit.alpha_max.item():g}", *estimates, r_max, fit.bid_status.item()])
    size = f"{result.histogram.sum().item():,} pairs"
    if "samples" in result:
        size = f"{result.samples.item():,} samples of {result.sizes['r'] - 1:,} bits"
    lines = [size, *_table(rows)]
    if "subset_bits" in result.dims:
        rows = [["first bits", *(f"bid at {fit.alpha_max.item():g}" for fit in fits)]]
        for k, bits in enumerate(result.subset_bits.values):
            rows.append(
                [str(bits), *(_estimate(f.isel(subset_bits=k), "subset_bid") for f in fits)]
            )
        lines += ["", *_table(rows)]
    return "\n".join([*lines, *(f"Note: {note}." for note in _notes(result))])


def _estimate(fit: xr.Dataset, name: str) -> str:
    return with_error(fit[name].item(), fit[f"{name}_err"].item())


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _notes(result: xr.Dataset) -> Iterator[str]:
    for word in dict.fromkeys(result.bid_status.values.ravel().tolist()):
        if word == status.CORRELATED:
            yield (
                f"{word}: the rows drift like a time series that is too short for its memory; "
                "shuffle them if they are only sorted"
            )
        elif word != status.OK:
            yield f"{word}: {status.ADVICE[word]}"
    if "samples" not in result:
        yield "a histogram gives no error bar"
        return
    for key, title in ("ignored_columns", "columns left out as labels"), ("categories",) * 2:
        if listed := result.attrs.get(key):
            yield f"{title}: {', '.join(map(repr, listed[:20]))}" + ", ..." * (len(listed) > 20)
    samples, blocks = result.samples.item(), result.error_blocks.item()
    if count := result.duplicates.item():
        yield f"duplicates: {count:,} of the rows; they add pairs at distance 0"
    if count := result.constant_bits.item():
        yield f"constant bits: {count:,}; they leave the BID as it is, and lower bid_per_bit"
    if lag := result.correlated_rows.item():
        errors = f"errors come from {blocks} blocks of {samples // max(1, blocks):,} rows"
        errors = errors if blocks else "that is too many of them for error bars"
        yield f"rows up to {lag:,} apart are alike; {errors}"
    if result.several_peaks.item():
        yield "the histogram has several peaks, so the samples form clusters; keep to the first"
    if samples < MIN_BLOCKS and result.bid.notnull().any():
        yield f"{samples} samples are too few for a reliable BID or error bar"
