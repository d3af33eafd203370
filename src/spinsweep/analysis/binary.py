"""A user's binary array, checked and packed."""

from typing import Any

import numpy as np

from spinsweep.base.arrays import Array, ceil_div
from spinsweep.base.errors import InputError

CHUNK = 2**18  # values that are checked at once, while they are in cache


def as_array(data: Any) -> Any:
    """Lists as an array. Anything with labels keeps them."""
    try:
        return data if hasattr(data, "ndim") else np.asarray(data)
    except ValueError:
        raise InputError("the samples must be one array, with rows of equal length") from None


def pack_samples(data: Any) -> tuple[Array, int]:
    """Rows of 0/1, ±1 or booleans as bytes, and their length in bits."""
    if "sample" in getattr(data, "dims", ()):
        data = data.transpose("sample", ...)
    values = np.asarray(as_array(data))
    if values.ndim != 2 or not values.size:
        raise InputError(
            f"the samples must be a 2-D array (sample, bit), not of shape {values.shape}"
        )
    if values.dtype.kind not in "biuf":
        raise InputError(f"the samples must hold 0/1, ±1 or booleans, not {values.dtype}")
    count, bits = values.shape
    packed = np.empty((count, ceil_div(bits, 8)), np.uint8)
    lows, rows = [0, -1], max(1, CHUNK // bits)
    for first in range(0, count, rows):
        chunk = values[first : first + rows]
        high = chunk
        if values.dtype != bool:
            high = chunk == 1
            others = chunk.size - np.count_nonzero(high)
            lows = [low for low in lows if not others or np.count_nonzero(chunk == low) == others]
            if not lows:
                found = np.unique(values[: first + rows]).tolist()
                shown = ", ".join(f"{value:g}" for value in found[:6]) + ", ..." * (len(found) > 6)
                raise InputError(f"the samples must hold 0/1, ±1 or booleans, but hold {shown}")
        packed[first : first + rows] = np.packbits(high, axis=1)
    return packed, bits
