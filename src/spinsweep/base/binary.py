"""A user's binary array, checked and packed."""

from typing import Any

import numpy as np

from spinsweep.base.arrays import Array, ceil_div
from spinsweep.base.errors import InputError

CHUNK = 2**18  # values that are checked at once, while they are in cache


def as_array(data: Any) -> Any:
    """Lists as an array. Anything with labels keeps them."""
    if hasattr(data, "data_vars"):
        raise InputError("must be an array, not a Dataset; give one variable, such as its .state")
    try:
        return data if hasattr(data, "ndim") else np.asarray(data)
    except ValueError:
        raise InputError("must be one array, with rows of equal length and shape") from None


def pack_rows(values: Array) -> tuple[Array, int | None]:
    """Rows of 0/1, ±1 or booleans as bytes, and their low value if it shows."""
    if values.dtype.kind not in "biuf":
        raise InputError(f"must hold 0/1, ±1 or booleans, not {values.dtype}")
    count, bits = values.shape
    packed = np.empty((count, ceil_div(bits, 8)), np.uint8)
    lows, rows = [0] if values.dtype.kind in "bu" else [0, -1], max(1, CHUNK // max(1, bits))
    for first in range(0, count, rows):
        high = chunk = values[first : first + rows]
        if values.dtype != bool:
            high = chunk == 1
            others = chunk.size - np.count_nonzero(high)
            lows = [low for low in lows if not others or np.count_nonzero(chunk == low) == others]
            if not lows:
                found = np.unique(values[: first + rows]).tolist()
                shown = ", ".join(f"{value:g}" for value in found[:6]) + ", ..." * (len(found) > 6)
                raise InputError(f"must hold 0/1, ±1 or booleans, but hold {shown}")
        packed[first : first + rows] = np.packbits(high, axis=1)
    return packed, lows[0] if len(lows) == 1 else None


def low_value(values: Array) -> int | None:
    """0 or -1, by the alphabet of a binary array of any shape. None if it is all ones."""
    return pack_rows(values.reshape(len(values) if values.ndim > 1 else 1, -1))[1]


def in_alphabet(high: Array, low: int, dtype: Any) -> Array:
    return (high.view(np.int8) * np.int8(1 - low) + np.int8(low)).astype(dtype, copy=False)


def pack_samples(data: Any) -> tuple[Array, int]:
    """A 2-D array (sample, bit) as rows of bytes, and their length in bits."""
    data = as_array(data)
    values = np.asarray(
        data.transpose("sample", ...) if "sample" in getattr(data, "dims", ()) else data
    )
    if values.ndim != 2 or not values.size:
        raise InputError(f"must be a 2-D array (sample, bit), not of shape {values.shape}")
    return pack_rows(values)[0], values.shape[1]
