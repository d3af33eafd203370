"""Swendsen-Wang passes on packed states.

Bonds are drawn 512 at a time. Consecutive sites that they join form a run, so the union-find
works on runs, and only on the bonds that do not close a plaquette.
"""

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import (
    LANES,
    Registers,
    load,
    popcount,
    registers,
    store,
    trailing_zeros,
)
from spinsweep.kernels.packed import ONE, shifted
from spinsweep.kernels.random import STATE, draw, draw_biased, resume, suspend

GHOST = 0  # the run that stands for the field; the others count from 1
TOP = np.uint64(63)


@inlined
def _thin(generator: Registers, bits: Array, width: int, threshold: Array) -> None:
    for word in range(0, width, LANES):
        store(bits, word, draw_biased(generator, load(bits, word), threshold))


@inlined
def _run_of(starts: Array, runs_before: Array, site: np.uint64) -> np.uint32:
    word = site >> np.uint64(6)
    return np.uint32(runs_before[word] + popcount(starts[word] << (TOP - (site & TOP))))


@inlined
def _join(parent: Array, left: np.uint32, right: np.uint32) -> None:
    """Unite two clusters under the lower root, so that parents precede their children."""
    # Two hops without a test reach most roots, and cost less than a wrong guess.
    a, b = parent[parent[left]], parent[parent[right]]
    while (parent[a] != a) | (parent[b] != b):
        parent[a], parent[b] = parent[parent[a]], parent[parent[b]]
        a, b = parent[a], parent[b]
    root = min(a, b)
    parent[max(a, b)] = root
    parent[left] = parent[right] = root


@kernel
def swendsen_wang(
    words: Array,
    sites: Array,
    distances: Array,
    masks: Array,
    bond_threshold: Array,
    antiferro: int,
    field_threshold: Array,
    field_sign: int,
    state: Array,
    passes: int,
) -> None:
    """`sites` has a bit set for each site; `distances` and `masks` are the lattice's shifts."""
    width = words.shape[1]
    room = width + LANES + 1
    spins, active = np.zeros(room, np.uint64), np.zeros(room, np.uint64)
    starts, runs_before = np.zeros(room, np.uint64), np.zeros(room, np.int64)
    parent, flips = np.empty(64 * room, np.uint32), np.empty(64 * room, np.uint8)
    coins = np.empty(room, np.uint64)
    generator = registers(STATE)
    resume(generator, state)
    for chain in range(len(words)):
        for word in range(width):
            spins[word] = words[chain, word]
        for _ in range(passes):
            runs = 0
            for shift in range(len(distances)):
                distance = distances[shift]
                reach = width - (distance >> 6)
                for word in range(reach):
                    alike = ~(spins[word] ^ shifted(spins, word, distance)) ^ antiferro
                    active[word] = alike & masks[shift, word]
                _thin(generator, active, reach, bond_threshold)
                carry = np.uint64(0)
                if shift == 0:
                    for word in range(width):
                        starts[word] = ~((active[word] << ONE) | carry) & sites[word]
                        carry = active[word] >> TOP
                        runs_before[word] = runs
                        runs += popcount(starts[word])
                    for node in range(runs + 1):
                        parent[node] = node
                    continue
                for word in range(reach):
                    same_runs = ~(starts[word] | shifted(starts, word, distance))
                    needed = active[word] & ~(((active[word] << ONE) | carry) & same_runs)
                    carry = active[word] >> TOP
                    while needed:
                        site = np.uint64(64 * word) + trailing_zeros(needed)
                        needed &= needed - ONE
                        other = _run_of(starts, runs_before, site + np.uint64(distance))
                        _join(parent, _run_of(starts, runs_before, site), other)

            if field_sign:
                for word in range(width):
                    active[word] = (spins[word] if field_sign > 0 else ~spins[word]) & sites[word]
                _thin(generator, active, width, field_threshold)
                for word in range(width):
                    needed = active[word]
                    while needed:
                        site = np.uint64(64 * word) + trailing_zeros(needed)
                        needed &= needed - ONE
                        _join(parent, _run_of(starts, runs_before, site), np.uint32(GHOST))

            for word in range(0, (runs >> 6) + 1, LANES):
                store(coins, word, draw(generator))
            flips[GHOST] = 0
            run, previous = np.uint64(0), np.uint64(0)
            for word in range(width):
                changes, before, remaining = np.uint64(0), previous, starts[word]
                while remaining:
                    run += ONE
                    flips[run] = (coins[run >> np.uint64(6)] >> (run & TOP)) & ONE
                    flip = flips[run] = flips[parent[run]]
                    changes |= (np.uint64(flip) ^ previous) << trailing_zeros(remaining)
                    previous = np.uint64(flip)
                    remaining &= remaining - ONE
                changes ^= before
                for level in range(6):  # a prefix XOR spreads each run's flip over its sites
                    changes ^= changes << np.uint64(1 << level)
                spins[word] ^= changes & sites[word]
        for word in range(width):
            words[chain, word] = spins[word]
    suspend(generator, state)
