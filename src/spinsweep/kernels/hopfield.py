"""Hopfield dynamics, written once for three ways to hold a network.

Each way keeps a row of `work` per chain, from which it reads the energy change of a flip. Spins are
bits in the order of the visits, a block of 32 to a word.
"""

from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.floats import put
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.base.vector import MASK_BLOCK, Registers, masked_sum, registers, trailing_zeros
from spinsweep.kernels import hebb
from spinsweep.kernels.elementary import log, uniform
from spinsweep.kernels.hebb import BLOCK, ONE, Hebb
from spinsweep.kernels.random import STATE, resume, suspend

MOVING, FIXED_POINT, TWO_CYCLE = 0, 1, 2
ROUNDING = 1e-14  # relative to the terms of a sum


class Polynomial(NamedTuple):
    """H = -scale Σ m M^order. Work: the gaps, the overlaps M, and three sums; see `refresh`."""

    masks: Array  # for each site, a bit for each pattern
    multiplicity: Array
    order: int
    scale: float


class Matrix(NamedTuple):
    """Explicit weights. Work: each site's field."""

    weights: Array


class Singly(NamedTuple):
    """A Polynomial or a Matrix, whose sites are visited one at a time."""

    couplings: Any
    order: Array
    bias: Array
    tolerance: float  # what a flip must gain
    temperature: float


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


_site_cost = by_class({Polynomial: _polynomial_cost, Matrix: _matrix_cost})
_site_flip = by_class({Polynomial: _polynomial_flip, Matrix: _matrix_flip})


def _flip_singly(net: Singly, work: Array, block: int, ups: int, flips: Any) -> None:
    while flips:
        lane = trailing_zeros(flips)
        site, spin = net.order[BLOCK * block + np.int64(lane)], 2 * np.int64(ups >> lane & ONE) - 1
        _site_flip(net.couplings, work, site, spin)
        flips &= flips - ONE


def _visit_singly(
    net: Singly, work: Array, block: int, ups: int, free: Any, noise: Array, row: int, in_turn: bool
) -> Any:
    flips = np.uint64(0)
    while free:
        lane = trailing_zeros(free)
        site, spin = net.order[BLOCK * block + np.int64(lane)], 2 * np.int64(ups >> lane & ONE) - 1
        cost = _site_cost(net.couplings, work, site, spin) + 2 * spin * net.bias[site]
        if cost + net.tolerance < net.temperature * noise[row, lane]:
            flips |= ONE << lane
            if in_turn:
                _site_flip(net.couplings, work, site, spin)
        free &= free - ONE
    return flips


# `_visit` returns the free sites that flip. Only `in_turn` does it make those flips too.
_visit = by_class({Hebb: hebb.visit, Singly: _visit_singly})
_flip = by_class({Hebb: hebb.flip, Singly: _flip_singly})


class Motion(NamedTuple):
    """The chains, along the first axis."""

    ups: Array
    work: Array
    first: Array  # the place in the order where each starts its sweeps
    free: Array  # the sites that may change
    endings: Array  # at T = 0, how each came to rest
    last_flips: Array  # those of the last synchronous sweep


@inlined
def _sweep(
    net: Any, chains: Motion, chain: int, noise: Array, frozen: bool, in_turn: bool, quiet: int
) -> int:
    """Returns the visits of blocks since the last flip, and stops if they show a fixed point."""
    ups, work, last = chains.ups[chain], chains.work[chain], chains.last_flips[chain]
    first, blocks, undone = chains.first[chain] if in_turn else 0, len(ups), True
    block, earlier = first // BLOCK, (ONE << np.uint64(first % BLOCK)) - ONE
    for step in range(blocks + 1):  # the first block's earlier sites come last
        part = ~earlier if step == 0 else earlier if step == blocks else ~np.uint64(0)
        at = np.uint64(block)
        free = chains.free[chain, at] & part
        flips = _visit(net, work, block, np.uint64(ups[at]), free, noise, step, in_turn)
        if in_turn:
            ups[at] ^= flips
        elif step < blocks:
            undone, last[at] = undone and flips == last[at], flips
        quiet = 0 if flips else quiet + 1
        if frozen and quiet > blocks:
            chains.endings[chain] = FIXED_POINT
            return quiet
        block = block + 1 if block + 1 < blocks else 0
    if in_turn:
        return quiet
    for block in range(blocks):
        if last[block]:
            _flip(net, work, block, np.uint64(ups[block]), np.uint64(last[block]))
            ups[block] ^= last[block]
    if frozen and undone:
        chains.endings[chain] = TWO_CYCLE
    return 0


@inlined
def _run(
    net: Any, chains: Motion, chain: int, heat: float, synchronous: bool, sweeps: int,
    noise: Array, generator: Registers,
) -> None:  # fmt: skip
    quiet = 0
    while True:
        if chains.endings[chain] == TWO_CYCLE:
            sweeps %= 2
        if not sweeps or chains.endings[chain] == FIXED_POINT:
            return
        sweeps -= 1
        for row in range(len(noise) if heat else 0):
            u = uniform(generator)  # the small ones are accurate, and stand for costly flips
            put(noise, row, log((1 - u) / u + 1e-30) * heat)
        quiet = _sweep(net, chains, chain, noise, not heat, not synchronous, quiet)


@kernel
def advance(
    net: Any, chains: Motion, heat: float, synchronous: bool, noise: Array, state: Array,
    gaps: Array, history: Array,
) -> None:  # fmt: skip
    """The heat bath: a spin flips if that costs less than `heat` times a logistic number.

    `history` gets the spins after each gap of sweeps. `noise` is a row of 32 for each block, and
    one more, and starts as zeros.
    """
    generator = registers(STATE)
    resume(generator, state)
    for step in range(len(gaps)):
        for chain in range(len(chains.ups)):
            _run(net, chains, chain, heat, synchronous, gaps[step], noise, generator)
            for block in range(chains.ups.shape[1]):
                history[step, chain, block] = chains.ups[chain, block]
    suspend(generator, state)
