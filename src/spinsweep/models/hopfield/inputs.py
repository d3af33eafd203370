"""Patterns, cues and per-site or per-pattern numbers, as users give them."""

from typing import Any

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.binary import in_alphabet, low_value
from spinsweep.base.data import Data, is_image, label_of, read_array
from spinsweep.base.errors import InputError, at
from spinsweep.base.validation import NonNegative, Share, Validated


def as_patterns(source: Any) -> Data | None:
    """(pattern, ...) in one byte each. A flat array or an image file is one pattern."""
    if source is None or isinstance(source, Data):
        return source
    values = read_array(source)
    if values.ndim == 1 or is_image(source):
        values = values[None]
    if values.ndim < 2 or not len(values) or values[0].size < 2:
        raise InputError(f"must be patterns of at least two bits, not of shape {values.shape}")
    low_value(values)
    return Data(
        values.astype(bool if values.dtype == bool else np.int8, copy=False), label_of(source)
    )


def binary_array(source: Any, name: str) -> tuple[Array, int | None]:
    with at(name):
        values = read_array(source)
        if not values.ndim or not values.size:
            raise InputError(f"must be an array of bits, not of shape {values.shape}")
        return values, low_value(values)


def chance_mask(shape: tuple[int, ...], probability: float, rng: np.random.Generator) -> Array:
    """Drawn in parts, so that it takes only a byte for each entry."""
    mask = np.empty(shape, bool)
    for first in range(0, mask.size, 2**16):
        part = mask.reshape(-1)[first : first + 2**16]
        np.less(rng.random(len(part)), probability, out=part)
    return mask


class _Noise(Validated):
    noise: Share
    seed: NonNegative | None


def noisy_copy(patterns: Any, noise: float, seed: int | None = None) -> Array:
    """Each bit flipped with probability `noise`, in the same alphabet, shape and type."""
    given = _Noise(noise=noise, seed=seed)
    values, low = binary_array(patterns, "patterns")
    flipped = chance_mask(values.shape, given.noise, np.random.default_rng(given.seed))
    return in_alphabet((values > 0) ^ flipped, low or 0, values.dtype)
