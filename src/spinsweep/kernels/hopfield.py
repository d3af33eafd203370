"""Hopfield dynamics, written once for three ways to hold a network.

Each way keeps a row of `work` per chain, from which it reads the energy change of a flip.
`masks` holds, for each site, one bit per pattern.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.base.vector import (
    LANES,
    MASK_BLOCK,
    lane_sum,
    load,
    masked_sum,
    popcount,
    registers,
    splat,
    store,
)
from spinsweep.kernels.random import STATE, draw, resume, suspend

MOVING, FIXED_POINT, TWO_CYCLE = 0, 1, 2
ROUNDING = 1e-14  # relative to the terms of a sum
LOGIT_BITS = 10
with np.errstate(divide="ignore"):
    _EDGES = np.arange(2**LOGIT_BITS + 1) / 2**LOGIT_BITS
    LOGITS = np.log(_EDGES) - np.log1p(-_EDGES)


class Hebb(NamedTuple):
    """In integers. Work: the Hamming distances to the patterns as bit planes, then their sum.

    A field then takes one AND and one popcount per plane and 512 patterns.
    """

    masks: Array
    sums: Array  # for each site, the sum of ξ
    patterns: int
    planes: tuple[int, ...]  # a tuple, so that their number is known when compiling


class Polynomial(NamedTuple):
    """H = -scale Σ m M^order. Work: the gaps, the overlaps M, and three sums; see `refresh`."""

    masks: Array
    multiplicity: Array
    order: int
    scale: float


class Matrix(NamedTuple):
    """Explicit weights. Work: each site's field."""

    weights: Array


def _hebb_cost(net: Hebb, work: Array, site: int, spin: int) -> float:
    sites, width = net.masks.shape
    distances = splat(0)  # to the patterns that are up at this site
    for block in range(width >> 3):
        mask = load(net.masks, site * width + block * LANES)
        for plane in range(len(net.planes)):
            both = mask & load(work, (block * len(net.planes) + plane) * LANES)
            distances = distances + (popcount(both) << splat(plane))
    total = np.int64(work[np.uint64(width * len(net.planes))])
    field = sites * net.sums[site] - 4 * lane_sum(distances) + 2 * total
    return (spin * field - net.patterns) * (2 / sites)


def _hebb_flip(net: Hebb, work: Array, site: int, spin: int) -> None:
    width = net.masks.shape[1]
    for word in range(0, width, LANES):
        # Distances fall to the patterns that differed here, and rise to the others.
        falling = load(net.masks, site * width + word) ^ splat(-np.int64(spin > 0))
        carry = ~splat(0)
        for plane in range(len(net.planes)):
            bits = load(work, word * len(net.planes) + plane * LANES)
            store(work, word * len(net.planes) + plane * LANES, bits ^ carry)
            carry = carry & (bits ^ falling)
    work[np.uint64(width * len(net.planes))] += np.uint64(spin * net.sums[site])


@inlined
def _refresh(net: Polynomial, work: Array) -> None:
    """Gaps: the cost of lowering an M by 2 less that of raising it. Then sums, and rounding."""
    count, raising, lowering, size = len(net.multiplicity), 0.0, 0.0, 0.0
    for pattern in range(count):
        overlap = work[count + pattern]
        now = higher = lower = net.multiplicity[pattern]
        for _ in range(net.order):
            now, higher, lower = now * overlap, higher * (overlap + 2), lower * (overlap - 2)
        work[pattern] = higher - lower
        raising += now - higher
        lowering += now - lower
        size += abs(higher) + abs(lower)
    work[2 * count], work[2 * count + 1], work[2 * count + 2] = raising, lowering, ROUNDING * size


@kernel
def refresh(net: Polynomial, work: Array) -> None:
    for chain in range(len(work)):
        _refresh(net, work[chain])


def _polynomial_cost(net: Polynomial, work: Array, site: int, spin: int) -> float:
    count = len(net.multiplicity)
    gaps = masked_sum(work, net.masks, site * net.masks.shape[1], count // MASK_BLOCK)
    cost = work[2 * count + (spin < 0)] + spin * gaps
    return cost * net.scale if abs(cost) > work[2 * count + 2] else 0.0


def _polynomial_flip(net: Polynomial, work: Array, site: int, spin: int) -> None:
    count = len(net.multiplicity)
    for pattern in range(count):
        bit = (net.masks[site, pattern >> 4] >> (pattern & 15)) & 1
        work[count + pattern] -= 2 * spin * (2 * np.int64(bit) - 1)
    _refresh(net, work)


def _matrix_cost(net: Matrix, work: Array, site: int, spin: int) -> float:
    return 2 * spin * work[site]


def _matrix_flip(net: Matrix, work: Array, site: int, spin: int) -> None:
    for other in range(len(net.weights)):
        work[other] -= 2 * spin * net.weights[site, other]


_cost = by_class({Hebb: _hebb_cost, Polynomial: _polynomial_cost, Matrix: _matrix_cost})
_flip = by_class({Hebb: _hebb_flip, Polynomial: _polynomial_flip, Matrix: _matrix_flip})


@inlined
def _heat_bath_flips(gain: float, word: Any, logits: Array) -> bool:
    """With probability 1 / (1 + exp(-gain)). The word's first bits nearly always decide."""
    bucket = word >> np.uint64(64 - LOGIT_BITS)
    if logits[bucket] <= gain <= logits[bucket + np.uint64(1)]:
        return (word >> np.uint64(11)) * 2.0**-53 * (1 + math.exp(-gain)) < 1
    return gain > logits[bucket]


@kernel
def advance(
    net: Any,
    bias: Array,
    tolerance: float,
    temperature: float,
    synchronous: bool,
    spins: Array,
    work: Array,
    order: Array,
    first: Array,
    free: Array,
    endings: Array,
    last_flips: Array,
    state: Array,
    sweeps: int,
) -> None:
    """Each chain visits the sites in `order`, from its own `first` on.

    `free` (chain, site) says which may change, unless it is empty. At T = 0 a flip must gain more
    than `tolerance`, and `endings` records how each chain came to rest. `last_flips` marks what
    the last synchronous sweep flipped.
    """
    sites = spins.shape[1]
    words, flips = np.empty(sites + LANES, np.uint64), np.zeros(sites, np.bool_)
    generator = registers(STATE)
    resume(generator, state)
    for chain in range(len(spins)):
        spin, row, left, quiet = spins[chain], work[chain], sweeps, 0
        while True:
            if endings[chain] == TWO_CYCLE:
                left %= 2
            if not left or endings[chain] == FIXED_POINT:
                break
            left -= 1
            if temperature:
                for word in range(0, sites, LANES):
                    store(words, word, draw(generator))
            place = np.uint64(first[chain])
            for visit in range(sites):
                site = order[place]
                place = np.uint64(0) if place == np.uint64(sites - 1) else place + np.uint64(1)
                value = spin[site]
                gain = -(_cost(net, row, site, value) + 2 * value * bias[site])
                if temperature:
                    flipping = _heat_bath_flips(gain / temperature, words[visit], LOGITS)
                else:
                    flipping = gain > tolerance
                if len(free) and not free[chain, site]:
                    flipping = False
                if synchronous:
                    flips[site] = flipping
                elif flipping:
                    _flip(net, row, site, value)
                    spin[site], quiet = -value, 0
                else:
                    quiet += 1
                    if quiet == sites and not temperature:
                        endings[chain] = FIXED_POINT
                        break
            if synchronous:
                moved, undone = False, True
                for index in range(sites):
                    moved |= flips[index]
                    undone &= flips[index] == last_flips[chain, index]
                    last_flips[chain, index] = flips[index]
                    if flips[index]:
                        _flip(net, row, index, spin[index])
                        spin[index] = -spin[index]
                if not temperature and (undone or not moved):
                    endings[chain] = TWO_CYCLE if moved else FIXED_POINT
    suspend(generator, state)
