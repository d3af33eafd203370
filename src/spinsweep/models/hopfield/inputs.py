"""Patterns, cues and per-site or per-pattern numbers, as users give them."""

import os
from contextlib import suppress
from typing import Any

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.binary import in_alphabet, low_value
from spinsweep.base.data import IMAGE_SUFFIXES, Data, is_path, read_array
from spinsweep.base.errors import InputError, at
from spinsweep.base.validation import NonNegative, Share, Validated


def _label(source: Any) -> str | None:
    return os.fspath(source) if is_path(source) else None


def as_patterns(source: Any) -> Data | None:
    """(pattern, ...) in one byte each. A flat array or an image file is one pattern."""
    if source is None or isinstance(source, Data):
        return source
    values = read_array(source)
    one_image = values.ndim == 2 and (_label(source) or "").lower().endswith(IMAGE_SUFFIXES)
    if values.ndim == 1 or one_image:
        values = values[None]
    if values.ndim < 2 or not len(values) or values[0].size < 2:
        raise InputError(f"must be patterns of at least two bits, not of shape {values.shape}")
    low_value(values)
    return Data(
        values.astype(bool if values.dtype == bool else np.int8, copy=False), _label(source)
    )


def as_numbers(source: Any) -> float | Data:
    """A number, or an array of them."""
    if isinstance(source, Data):
        return source
    if isinstance(source, str):
        with suppress(ValueError):
            source = float(source)
    values = read_array(source)
    if values.dtype.kind not in "iuf" or not values.size or not np.all(np.abs(values) < 1e30):
        raise InputError("must be a finite number, or an array or .npy file of them")
    values = values.astype(float) + 0.0
    return Data(values, _label(source)) if values.ndim else float(values)


def binary_array(source: Any, name: str) -> tuple[Array, int | None]:
    with at(name):
        values = read_array(source)
        if not values.ndim or not values.size:
            raise InputError(f"must be an array of bits, not of shape {values.shape}")
        return values, low_value(values)


class _Noise(Validated):
    noise: Share
    seed: NonNegative | None


def noisy_copy(patterns: Any, noise: float, seed: int | None = None) -> Array:
    """Each bit flipped with probability `noise`, in the same alphabet, shape and type."""
    given = _Noise(noise=noise, seed=seed)
    values, low = binary_array(patterns, "patterns")
    high, rng = (values > 0).ravel(), np.random.default_rng(given.seed)
    for first in range(0, len(high), 2**20):
        part = high[first : first + 2**20]
        part ^= rng.random(len(part)) < given.noise
    return in_alphabet(high.reshape(values.shape), low or 0, values.dtype)
