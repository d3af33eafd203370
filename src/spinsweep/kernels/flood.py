"""Cluster flips for 512 chains at once, by flooding their Fortuin-Kasteleyn bonds.

Flipping any set of clusters keeps the Boltzmann distribution, as long as the set is chosen from
the bonds alone. Here it is the clusters that hold a seed.
"""

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import LANES, Vector, lane_sum, load, popcount, registers, splat, store
from spinsweep.kernels.random import STATE, draw, draw_biased, resume, suspend


@inlined
def _spread(cluster: Array, bonds: Array, active: Array, bond: int) -> Vector:
    """Carry the flood across one bond, and say in which chains it advanced."""
    here, there = bonds[bond, 0] * LANES, bonds[bond, 1] * LANES
    left, right = load(cluster, here), load(cluster, there)
    crossing = (left ^ right) & load(active, bond * LANES)
    store(cluster, here, left | crossing)
    store(cluster, there, right | crossing)
    return crossing


@kernel
def freeze_bonds(
    planes: Array, bonds: Array, threshold: Array, signs: Array, state: Array, active: Array
) -> None:
    """Satisfied bonds become active with one probability. `signs` has one row or one per bond."""
    generator = registers(STATE)
    resume(generator, state)
    step = LANES if len(signs) > 1 else 0
    for bond in range(len(bonds)):
        differ = load(planes, bonds[bond, 0] * LANES) ^ load(planes, bonds[bond, 1] * LANES)
        store(
            active,
            bond * LANES,
            draw_biased(generator, ~differ ^ load(signs, bond * step), threshold),
        )
    suspend(generator, state)


@kernel
def join_marked(marks: Array, bonds: Array, active: Array) -> None:
    for bond in range(len(bonds)):
        both = load(marks, bonds[bond, 0] * LANES) & load(marks, bonds[bond, 1] * LANES)
        store(active, bond * LANES, both)


@kernel
def fill(
    bonds: Array, active: Array, seeds: Array, state: Array, cluster: Array, stragglers: int
) -> None:
    """Mark the sites that active bonds join to a seed. Each chain uses each seed half the time.

    The slowest few chains get no marks, so that they delay nobody.
    """
    generator = registers(STATE)
    resume(generator, state)
    for site in range(len(cluster)):
        store(cluster, site * LANES, splat(0))
    for seed in seeds:
        store(cluster, seed * LANES, draw(generator))
    suspend(generator, state)

    while True:
        for bond in range(len(bonds)):
            _spread(cluster, bonds, active, bond)
        growing = splat(0)
        for bond in range(len(bonds) - 1, -1, -1):
            growing = growing | _spread(cluster, bonds, active, bond)
        if lane_sum(popcount(growing)) <= stragglers:
            break
    for site in range(len(cluster)):
        store(cluster, site * LANES, load(cluster, site * LANES) & ~growing)
