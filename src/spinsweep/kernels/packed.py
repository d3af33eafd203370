"""Binary states packed in words: changes of layout, and sums over sites and bonds."""

import numpy as np

from spinsweep.base.arrays import VECTOR_BITS, Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import (
    LANES,
    Registers,
    load,
    mirror_bytes,
    popcount,
    registers,
    splat,
    store,
)

ONE = np.uint64(1)


@inlined
def _transpose(tile: Registers) -> None:
    """Transpose the 64 x 64 bit matrix in each lane, by swapping ever smaller quadrants."""
    mask = splat(0xFFFFFFFF)
    for level in range(6):
        width = 32 >> level
        for pair in range(32):
            low = pair + (pair & -width)
            swap = ((tile[low] >> splat(width)) ^ tile[low + width]) & mask
            tile[low] = tile[low] ^ (swap << splat(width))
            tile[low + width] = tile[low + width] ^ swap
        mask = mask ^ (mask << splat(width >> 1))


@kernel
def planes_to_words(planes: Array, words: Array) -> None:
    """From one vector per site, padded to a multiple of 64 sites, to one row per chain."""
    tile, spill = registers(64), np.empty(VECTOR_BITS, np.uint64)
    for word in range(words.shape[1]):
        for site in range(64):
            tile[site] = load(planes, (64 * word + site) * LANES)
        _transpose(tile)
        for bit in range(64):
            store(spill, bit * LANES, tile[bit])
        for chain in range(len(words)):
            words[chain, word] = spill[chain]


@kernel
def words_to_planes(words: Array, planes: Array) -> None:
    tile, spill = registers(64), np.zeros(VECTOR_BITS, np.uint64)
    for word in range(words.shape[1]):
        for chain in range(len(words)):
            spill[chain] = words[chain, word]
        for bit in range(64):
            tile[bit] = load(spill, bit * LANES)
        _transpose(tile)
        for site in range(64):
            store(planes, (64 * word + site) * LANES, tile[site])


@kernel
def mirror(words: Array) -> Array:
    """Words whose bytes have the bit order of `numpy.packbits`."""
    mirrored = np.empty_like(words)
    for row in range(len(words)):
        for word in range(words.shape[1]):
            mirrored[row, word] = mirror_bytes(words[row, word])
    return mirrored


@inlined
def shifted(padded: Array, word: int, distance: int) -> int:
    """The 64 sites that lie `distance` past those of a word. The row needs a word to spare."""
    first, offset = np.uint64(word + (distance >> 6)), np.uint64(distance & 63)
    return (padded[first] >> offset) | ((padded[first + ONE] << ONE) << (np.uint64(63) - offset))


@kernel
def count_broken(words: Array, distances: Array, masks: Array, negative: Array) -> Array:
    """For each state, its unsatisfied bonds. `negative` has masks for each realization's J < 0."""
    width, replicas = words.shape[1], len(words) // len(negative)
    counts, padded = np.empty(len(words), np.int64), np.zeros(width + 1, np.uint64)
    for row in range(len(words)):
        for word in range(width):
            padded[word] = words[row, word]
        total, signs = 0, negative[row // replicas]
        for shift in range(len(distances)):
            distance = distances[shift]
            for word in range(width - (distance >> 6)):
                differ = padded[word] ^ shifted(padded, word, distance)
                total += popcount((differ ^ signs[shift, word]) & masks[shift, word])
        counts[row] = total
    return counts


@kernel
def count_masked(words: Array, masks: Array) -> Array:
    """(mask, state): the set bits under each mask."""
    counts = np.empty((len(masks), len(words)), np.int64)
    for row in range(len(words)):
        for mask in range(len(masks)):
            total = 0
            for word in range(words.shape[1]):
                total += popcount(words[row, word] & masks[mask, word])
            counts[mask, row] = total
    return counts


@kernel
def layer_wave(words: Array, layer_size: int, cosines: Array, sines: Array) -> Array:
    """For each state, |sum of s exp(i phase)|², with one phase per run of `layer_size` sites."""
    power = np.empty(len(words))
    for row in range(len(words)):
        real = imaginary = 0.0
        word = whole = before = first = 0
        for layer in range(len(cosines)):
            last = (layer + 1) * layer_size - 1
            while word < last >> 6:
                whole += popcount(words[row, word])
                word += 1
            so_far = whole + popcount(words[row, word] << np.uint64(63 - (last & 63)))
            if layer == 0:
                first = so_far
            # The phases sum to zero, so an offset is free, and gives a uniform state exactly 0.
            excess = 2 * (so_far - before - first)
            real += excess * cosines[layer]
            imaginary += excess * sines[layer]
            before = so_far
        power[row] = real * real + imaginary * imaginary
    return power
