"""Binary states packed in words: changes of layout, and sums over sites and bonds."""

import numpy as np

from spinsweep.base.arrays import VECTOR_BITS, Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import (
    LANES,
    Registers,
    Vector,
    lane_sum,
    load,
    mirror_bytes,
    popcount,
    registers,
    splat,
    store,
)

ONE = np.uint64(1)
SPILL = VECTOR_BITS + LANES  # words between tiles; a power of two would share cache sets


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
    tile, spill = registers(64), np.empty(LANES * SPILL, np.uint64)
    for first in range(0, words.shape[1], LANES):  # a cache line of each row at a time
        count = min(LANES, words.shape[1] - first)
        for word in range(count):
            for site in range(64):
                tile[site] = load(planes, (64 * (first + word) + site) * LANES)
            _transpose(tile)
            for bit in range(64):
                store(spill, word * SPILL + bit * LANES, tile[bit])
        for chain in range(len(words)):
            for word in range(LANES):
                if word < count:
                    words[chain, np.uint64(first + word)] = spill[word * SPILL + chain]


@kernel
def words_to_planes(words: Array, planes: Array) -> None:
    tile, spill = registers(64), np.zeros(LANES * SPILL, np.uint64)
    for first in range(0, words.shape[1], LANES):
        count = min(LANES, words.shape[1] - first)
        for chain in range(len(words)):
            for word in range(LANES):
                if word < count:
                    spill[word * SPILL + chain] = words[chain, np.uint64(first + word)]
        for word in range(count):
            for bit in range(64):
                tile[bit] = load(spill, word * SPILL + bit * LANES)
            _transpose(tile)
            for site in range(64):
                store(planes, (64 * (first + word) + site) * LANES, tile[site])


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


@inlined
def shifted_vector(padded: Array, word: int, distance: int) -> Vector:
    """The same for 512 sites."""
    first, offset = word + (distance >> 6), distance & 63
    above = load(padded, first + 1) << splat(1)
    return (load(padded, first) >> splat(offset)) | (above << splat(63 - offset))


@kernel
def copy_runs(source: Array, starts: Array, target: Array, places: Array, lengths: Array) -> None:
    """Copy runs of bits to where the flat target is still zero."""
    for run in range(len(starts)):
        start, place, end = starts[run], places[run], starts[run] + lengths[run]
        while start < end:
            if place & 63 == 0 and end - start >= VECTOR_BITS + 64:
                store(target, place >> 6, shifted_vector(source, 0, start))
                count = VECTOR_BITS
            else:
                count = min(end - start, 64 - (start & 63), 64 - (place & 63))
                bits = source[start >> 6] << np.uint64(64 - (start & 63) - count)
                target[place >> 6] |= bits >> np.uint64(64 - count) << np.uint64(place & 63)
            start, place = start + count, place + count


@inlined
def _broken(
    spins: Array,
    first: int,
    width: int,
    distances: Array,
    masks: Array,
    negative: Array,
    signs: int,
) -> int:
    total = splat(0)
    for shift in range(len(distances)):
        distance = distances[shift]
        for word in range(0, width - (distance >> 6), LANES):
            place = shift * masks.shape[1] + word
            differ = load(spins, first + word) ^ shifted_vector(spins, first + word, distance)
            if len(negative):
                differ = differ ^ load(negative, signs * masks.size + place)
            total = total + popcount(differ & load(masks, place))
    return lane_sum(total)


@kernel
def count_broken(words: Array, distances: Array, masks: Array, negative: Array) -> Array:
    """For each state, its unsatisfied bonds. A glass has masks of each realization's J < 0.

    Masks are padded to whole vectors, which hides what is read past the end of a state.
    """
    width, replicas = words.shape[1], len(words) // max(1, len(negative))
    counts, flat = np.empty(len(words), np.int64), words.ravel()
    inside = max(0, len(words) - 1 - LANES // width)  # the others would be read past the array
    for row in range(inside):
        counts[row] = _broken(flat, row * width, width, distances, masks, negative, row // replicas)
    padded = np.zeros(width + LANES + 1, np.uint64)
    for row in range(inside, len(words)):
        for word in range(width):
            padded[word] = words[row, word]
        counts[row] = _broken(padded, 0, width, distances, masks, negative, row // replicas)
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
