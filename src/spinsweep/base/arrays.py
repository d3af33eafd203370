"""Array types and bit packing.

Binary states have two packed forms, one row per state. Kernels use `words`: site i is bit i % 64
of uint64 word i // 64. The store uses the bytes of `numpy.packbits`. Padding is zero in both.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

VECTOR_BITS = 512
FLOAT_LANES = 32


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


def aligned_zeros(*shape: int) -> Array:
    """uint64 zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + 8, np.uint64)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + size].reshape(shape)


def bytes_as_words(packed: Array) -> Array:
    """Rows of bytes, padded to whole uint64 words."""
    padded = np.zeros((*packed.shape[:-1], ceil_div(packed.shape[-1], 8) * 8), np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view(np.uint64)


def pack_words(bits: Array) -> Array:
    return bytes_as_words(np.packbits(bits, axis=-1, bitorder="little"))


def pack_vectors(bits: Array) -> Array:
    """Words that fill whole vectors."""
    words = pack_words(bits)
    return np.pad(words, [(0, 0)] * (words.ndim - 1) + [(0, -words.shape[-1] % 8)])


def unpack_words(words: Array, count: int) -> Array:
    return np.unpackbits(words.view(np.uint8), axis=-1, count=count, bitorder="little")


def unpack_spins(words: Array, count: int) -> Array:
    """As ±1."""
    return 2 * unpack_words(words, count).view(np.int8) - 1
