"""The result of `bid`, for people and for programs."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from spinsweep.analysis.own_data import Result
from spinsweep.base import status
from spinsweep.base.statistics import MIN_BLOCKS
from spinsweep.report.numbers import with_error


def _values(result: Result) -> dict[str, Any]:
    named = {name: values for name, (_, values, _) in result.columns.items()} | result.coords
    return {name: np.asarray(values) for name, values in named.items()}


def as_json(result: Result) -> str:
    """Keyed like the Dataset, along the observed distances, with null for NaN."""
    found = _values(result)
    observed = found["histogram"] > 0
    for name, values in found.items():
        if name in ("r", "histogram", "fit"):
            values = values[..., observed]
        if values.dtype.kind == "f":
            values = np.where(np.isfinite(values), values, None)
        found[name] = values.tolist()
    return json.dumps(found | result.attrs, allow_nan=False)


def as_text(result: Result) -> str:
    found = _values(result)
    alphas = [f"{alpha:g}" for alpha in found["alpha_max"].flat]

    def estimates(name: str) -> list[str]:
        pairs = zip(found[name].ravel().tolist(), found[f"{name}_err"].flat, strict=True)
        return [with_error(*pair) for pair in pairs]

    names = [name for name in ("bid", "bid_per_bit", "bid_shuffled", "bid_slope") if name in found]
    columns = [
        ["alpha_max", *alphas],
        *([name, *estimates(name)] for name in names),
        ["bid_r_max", *(with_error(r, 0) for r in found["bid_r_max"].ravel().tolist())],
        ["bid_status", *found["bid_status"].flat],
    ]
    size = f"{found['histogram'].sum():,} pairs"
    if "samples" in found:
        size = f"{found['samples']:,} samples of {found['r'][-1]:,} bits"
    lines = [size, *_table(columns)]
    if "subset_bits" in found:
        fits = np.reshape(estimates("subset_bid"), (len(alphas), -1))
        columns = [[f"bid at {alpha}", *fit] for alpha, fit in zip(alphas, fits, strict=True)]
        lines += ["", *_table([["first bits", *map(str, found["subset_bits"])], *columns])]
    return "\n".join([*lines, *(f"Note: {note}." for note in _notes(found, result.attrs))])


def _table(columns: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in columns]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns, strict=True)]


def _notes(found: dict[str, Any], attrs: dict[str, Any]) -> Iterator[str]:
    for word in dict.fromkeys(found["bid_status"].ravel().tolist()):
        if word == status.CORRELATED:
            yield (
                f"{word}: the rows drift like a time series that is too short for its memory; "
                "shuffle them if they are only sorted"
            )
        elif word != status.OK:
            yield f"{word}: {status.ADVICE[word]}"
    if "samples" not in found:
        yield "a histogram gives no error bar"
        return
    for key, title in ("ignored_columns", "columns left out as labels"), ("categories",) * 2:
        if listed := attrs.get(key):
            yield f"{title}: {', '.join(map(repr, listed[:20]))}" + ", ..." * (len(listed) > 20)
    samples, blocks = found["samples"].item(), found["error_blocks"].item()
    if count := found["duplicates"].item():
        yield f"duplicates: {count:,} of the rows; they add pairs at distance 0"
    if count := found["constant_bits"].item():
        yield f"constant bits: {count:,}; they leave the BID as it is, and lower bid_per_bit"
    if lag := found["correlated_rows"].item():
        errors = f"errors come from {blocks} blocks of {samples // max(1, blocks):,} rows"
        errors = errors if blocks else "that is too many of them for error bars"
        yield f"rows up to {lag:,} apart are alike; {errors}"
    if found["several_peaks"].item():
        yield "the histogram has several peaks, so the samples form clusters; keep to the first"
    if samples < MIN_BLOCKS and np.isfinite(found["bid"]).any():
        yield f"{samples} samples are too few for a reliable BID or error bar"
