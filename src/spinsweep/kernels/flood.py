"""Cluster flips for 512 chains at once, by flooding their Fortuin-Kasteleyn bonds.

Flipping any set of clusters keeps the Boltzmann distribution, as long as the set is chosen from
the bonds alone. Here it is the clusters that hold a seed.
"""

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import LANES, Vector, lane_sum, load, popcount, registers, splat, store
from spinsweep.kernels.random import STATE, draw, draw_biased, resume, suspend

STRAGGLERS = 64  # chains that may sit a flip out, so that the slowest flood delays nobody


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
def find_clusters(
    planes: Array,
    bonds: Array,
    threshold: Array,
    antiferro: int,
    seeds: Array,
    state: Array,
    active: Array,
    cluster: Array,
) -> None:
    """Mark the spins to flip in `cluster`. Each chain uses each of the seeds half the time."""
    generator = registers(STATE)
    resume(generator, state)
    for bond in range(len(bonds)):
        differ = load(planes, bonds[bond, 0] * LANES) ^ load(planes, bonds[bond, 1] * LANES)
        store(active, bond * LANES, draw_biased(generator, ~differ ^ splat(antiferro), threshold))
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
        if lane_sum(popcount(growing)) <= STRAGGLERS:
            break
    for site in range(len(cluster)):
        store(cluster, site * LANES, load(cluster, site * LANES) & ~growing)
