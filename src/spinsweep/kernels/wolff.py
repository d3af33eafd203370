"""Wolff's single-cluster flips. A field is a ghost spin that is bonded to every site."""

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import Registers, registers, splat, store
from spinsweep.kernels.packed import ONE
from spinsweep.kernels.random import STATE, draw_biased, resume, suspend

COINS = 64  # bytes in a vector


@inlined
def _next_coins(generator: Registers, coins: Array, used: int, threshold: Array) -> int:
    """The index of an unused byte of eight biased bits."""
    if used + 1 < COINS:
        return used + 1
    store(coins, 0, draw_biased(generator, ~splat(0), threshold))
    return 0


@kernel
def wolff(
    spins: Array,
    neighbors: Array,
    seeds: Array,
    bond_threshold: Array,
    antiferro: int,
    field_threshold: Array,
    field_sign: int,
    state: Array,
) -> None:
    """Flip a cluster of each chain (a row of 0 and 1) for each seed in its row of `seeds`.

    A seed equal to the number of sites does nothing, which breaks the period of 2 at high T.
    """
    sites, coordination = neighbors.shape
    queue = np.empty(sites + 1, np.uint32)
    bond_coins, field_coins = np.empty(COINS, np.uint8), np.empty(COINS, np.uint8)
    bond_used = field_used = COINS
    generator = registers(STATE)
    resume(generator, state)
    for chain in range(len(spins)):
        # Bit 1 marks the members of the growing cluster.
        spin = spins[chain]
        for seed in seeds[chain]:
            if seed == sites:
                continue
            queue[0] = seed
            spin[seed] |= 2
            done, size, has_ghost = np.uint64(0), ONE, False
            while done < size:
                site = queue[done]
                done += ONE
                value = spin[site] & 1
                wanted = value ^ antiferro
                bond_used = _next_coins(generator, bond_coins, bond_used, bond_threshold)
                coins = bond_coins[bond_used]
                for slot in range(coordination):
                    other = neighbors[site, slot]
                    joins = np.uint8(spin[other] == wanted) & (coins >> slot)
                    spin[other] |= joins << 1
                    queue[size] = other
                    size += np.uint64(joins)
                if field_sign and not has_ghost and value == (field_sign > 0):
                    field_used = _next_coins(generator, field_coins, field_used, field_threshold)
                    has_ghost = field_coins[field_used] & 1 == 1
                    for other in range(sites if has_ghost else 0):
                        field_used = _next_coins(
                            generator, field_coins, field_used, field_threshold
                        )
                        joins = np.uint8(spin[other] == value) & field_coins[field_used]
                        spin[other] |= joins << 1
                        queue[size] = other
                        size += np.uint64(joins)
            for member in range(size):
                spin[queue[member]] ^= 3
            if has_ghost:  # turn the field back, and every spin with it
                for other in range(sites):
                    spin[other] ^= 1
    suspend(generator, state)
