"""NK landscapes: their wiring, and the fitness of a genotype as it mutates.

A contribution is a hash of its key and of the codes of those of its genes that are 1, joined by
XOR. So a mutation costs one XOR and one hash for each contribution that it touches,
and no table is needed. Contributions are whole numbers, so that their sums are exact.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import LANES, load, splat, store

BITS = 44  # of a contribution
UNIT = 2.0**-BITS
ONE, ZERO = np.uint64(1), np.uint64(0)


class Wiring(NamedTuple):
    """Landscapes along the first axis. With several species, their genes follow each other."""

    keys: Array  # of each contribution
    codes: Array  # of each gene
    members: Array  # (contribution, slot): its genes, the own first
    widths: Array  # the slots that each contribution fills
    starts: Array  # (gene, 2): in `touches`, of its own species' contributions and of others'
    touches: Array  # the contributions that each gene enters


@intrinsic
def _product(_: Any, left: Any, right: Any) -> Any:
    """The high and the low word."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        wide = b.mul(*(b.zext(word, ir.IntType(128)) for word in a))
        words = [b.trunc(part, a[0].type) for part in (b.lshr(wide, wide.type(64)), wide)]
        return c.make_tuple(b, s.return_type, words)

    return types.UniTuple(types.uint64, 2)(types.uint64, types.uint64), build


@inlined
def next_word(counter: Any) -> tuple[Any, Any]:
    """The wyrand generator."""
    counter = counter + np.uint64(0xA0761D6478BD642F)
    high, low = _product(counter, counter ^ np.uint64(0xE7037ED1A0B428DB))
    return counter, high ^ low


@inlined
def next_below(counter: int, count: int) -> tuple[int, int]:
    counter, word = next_word(counter)
    return counter, _product(word, count)[0]


def _leading_bits(count: int) -> Any:
    """Of one scrambled hash, or of a vector of them."""

    def build(c: Any, b: Any, s: Any, a: Any) -> Any:
        def constant(value: int) -> Any:
            kind = a[0].type
            return kind([value] * kind.count if isinstance(kind, ir.VectorType) else value)

        word = b.mul(a[0], constant(0xBF58476D1CE4E5B9))
        word = b.mul(b.xor(word, b.lshr(word, constant(32))), constant(0x94D049BB133111EB))
        return b.lshr(word, constant(64 - count))

    @intrinsic
    def bits(_: Any, hashed: Any) -> Any:
        scalar = isinstance(hashed, types.Integer)
        return types.int64(types.uint64) if scalar else hashed(hashed), build

    return bits


contribution, scrambled = _leading_bits(BITS), _leading_bits(64)


@kernel
def random_words(seeds: Array, count: int) -> Array:
    words = np.empty((len(seeds), count), np.uint64)
    for row, counter in enumerate(seeds):
        for place in range(count):
            counter, words[row, place] = next_word(counter)
    return words


@kernel
def random_subsets(seeds: Array, rows: int, pool: int, size: int) -> Array:
    """For each seed, rows of `size` different numbers below `pool`."""
    chosen = np.empty((len(seeds), rows, size), np.uint32)
    for index, counter in enumerate(seeds):
        order = np.arange(pool)
        for row in range(rows):
            for place in range(size):
                counter, step = next_below(counter, pool - place)
                other = place + np.int64(step)
                order[place], order[other] = order[other], order[place]
                chosen[index, row, place] = order[place]
    return chosen


@kernel
def invert(members: Array, widths: Array, genes: int) -> tuple[Array, Array]:
    """`starts` and `touches`, for species of so many genes."""
    count, total, _ = members.shape
    starts = np.zeros((count, 2 * total + 2), np.uint32)
    touches = np.empty((count, widths.sum() // count), np.uint32)
    run: Any
    for land in range(count):
        filled = np.zeros(2 * total + 2, np.uint32)
        for placing in range(2):
            for own in range(total):
                first = own - own % genes
                for gene in members[land, own, : widths[land, own]]:
                    run = 2 * np.int64(gene) + (not first <= gene < first + genes)
                    if placing:
                        touches[land, starts[land, run] + filled[run]] = own
                    filled[run] += 1
            for run in range(0 if placing else 2 * total + 1):
                starts[land, run + 1] = starts[land, run] + filled[run]
                filled[run] = 0
    return starts.reshape(count, total + 1, 2), touches


@kernel  # inlined, it would return views that it holds no reference to
def pick(wiring: Wiring, row: int, rows: int) -> Wiring:
    """The landscape of one among rows that are shared out evenly."""
    k = row * len(wiring.keys) // rows
    return Wiring(
        wiring.keys[k], wiring.codes[k], wiring.members[k], wiring.widths[k], wiring.starts[k],
        wiring.touches[k],
    )  # fmt: skip


@inlined
def enter(land: Wiring, genotype: Array, hashes: Array, values: Array) -> int:
    """Fill in each contribution's hash and value, and return their sum."""
    genes, total = np.uint64(len(genotype)), 0
    for gene in range(genes):  # for now, the codes of the genes that are 1
        values[gene] = np.int64(land.codes[gene]) & -np.int64(genotype[gene])
    for own in range(genes):
        hashed, slot = land.keys[own], np.uint64(land.widths[own])
        while slot:
            slot -= ONE
            hashed ^= np.uint64(values[land.members[own, slot]])
        hashes[own] = hashed
    for own in range(genes):
        values[own] = contribution(hashes[own])
        total += values[own]
    return total


@kernel
def aligned(size: int) -> Array:
    """Zero words that start on a cache line."""
    buffer = np.zeros(size + LANES, np.uint64)
    return buffer[-(np.int64(buffer.ctypes.data) >> 3) & 7 :][:size]


@inlined
def hash_lanes(land: Wiring, genotypes: Array, held: Array, hashes: Array) -> None:
    """(contribution, lane): the hashes of up to eight genotypes. `held` is as large."""
    genes = np.uint64(genotypes.shape[1])
    for lane in range(np.uint64(len(genotypes))):
        for gene in range(genes):
            held[gene * np.uint64(LANES) + lane] = genotypes[lane, gene]
    for gene in range(genes):
        ones = splat(0) - load(held, gene * LANES)
        store(held, gene * LANES, ones & splat(land.codes[gene]))
    for own in range(genes):
        hashed = splat(land.keys[own])
        for slot in range(np.uint64(land.widths[own])):
            hashed = hashed ^ load(held, land.members[own, slot] * LANES)
        store(hashes, own * LANES, hashed)


@inlined
def gain(land: Wiring, hashes: Array, values: Array, gene: int) -> int:
    """What a mutation would add to its own species."""
    code, change = land.codes[gene], 0
    place, end = np.uint64(land.starts[gene, 0]), np.uint64(land.starts[gene, 1])
    while place < end:
        touched = land.touches[place]
        change += contribution(hashes[touched] ^ code) - values[touched]
        place += ONE
    return change


@inlined
def mutate(land: Wiring, genotype: Array, hashes: Array, values: Array, gene: int) -> int:
    """Returns the change of the sum of all contributions."""
    code, change = land.codes[gene], 0
    genotype[gene] ^= 1
    place, end = np.uint64(land.starts[gene, 0]), np.uint64(land.starts[np.uint64(gene) + ONE, 0])
    while place < end:
        touched = land.touches[place]
        hashes[touched] ^= code
        value = contribution(hashes[touched])
        change += value - values[touched]
        values[touched] = value
        place += ONE
    return change


@inlined
def first_gain(land: Wiring, hashes: Array, values: Array) -> int:
    """A gene whose mutation pays, or -1."""
    for gene in range(len(hashes)):
        if gain(land, hashes, values, gene) > 0:
            return gene
    return -1


@kernel
def fitness(wiring: Wiring, genotypes: Array, species: int) -> Array:
    """(genotype, species)"""
    rows, total = genotypes.shape
    held, hashes, sums = aligned(total * LANES), aligned(total * LANES), aligned(LANES)
    found, genes, each = np.empty((rows, species)), total // species, rows // len(wiring.keys)
    for first in range(0, rows, max(1, each)):
        land = pick(wiring, first, rows)
        for row in range(first, first + each, LANES):
            count = min(LANES, first + each - row)
            hash_lanes(land, genotypes[row : row + count], held, hashes)
            for one in range(species):
                so_far = splat(0)
                for own in range(one * genes, (one + 1) * genes):
                    so_far = so_far + contribution(load(hashes, own * LANES))
                store(sums, 0, so_far)
                for lane in range(count):
                    found[row + lane, one] = np.int64(sums[lane]) * UNIT / genes
    return found


@kernel
def fitness_along(wiring: Wiring, genotypes: Array, paths: Array) -> Array:
    """Before the first mutation of each path and after each. A negative gene changes nothing."""
    rows, genes = genotypes.shape
    hashes, values = np.empty(genes, np.uint64), np.empty(genes, np.int64)
    found = np.empty((rows, paths.shape[1] + 1))
    for row in range(rows):
        land, genotype = pick(wiring, row, rows), genotypes[row].copy()
        total = enter(land, genotype, hashes, values)
        found[row, 0] = total * UNIT / genes
        for step, gene in enumerate(paths[row]):
            if gene >= 0:
                total += mutate(land, genotype, hashes, values, gene)
            found[row, step + 1] = total * UNIT / genes
    return found


@kernel
def contributions(hashes: Array) -> Array:
    found = np.empty(len(hashes))
    for place, hashed in enumerate(hashes):
        found[place] = contribution(hashed) * UNIT
    return found
