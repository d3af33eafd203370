"""Cluster flips for 512 chains at once, by flooding their Fortuin-Kasteleyn bonds.

Flipping any set of clusters keeps the Boltzmann distribution, as long as the set is chosen from
the bonds alone. Here it is the clusters that hold a seed.
"""

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import LANES, Vector, lane_sum, load, popcount, registers, splat, store
from spinsweep.kernels.random import STATE, draw, draw_from_two, resume, suspend


def quickest_order(bonds: Array, sites: int) -> Array:
    """For each line of sites that follow each other: its bonds to earlier lines, then its own."""
    along = np.zeros(len(bonds), bool)
    steps = np.flatnonzero(bonds[:, 1] == bonds[:, 0] + 1)
    along[steps[np.unique(bonds[steps, 1], return_index=True)[1]]] = True
    line = np.cumsum(np.bincount(bonds[along, 1], minlength=sites) == 0)
    later = bonds.max(axis=1)
    return np.lexsort((later, along, line[later]))


@inlined
def _cross(cluster: Array, bonds: Array, active: Array, first: int, stop: int) -> Vector:
    """Carry the flood across these bonds, and say in which chains it advanced."""
    growing = splat(0)
    for bond in range(np.uint64(first), np.uint64(stop)):
        here, there = bonds[bond, 0] * LANES, bonds[bond, 1] * LANES
        left, right = load(cluster, here), load(cluster, there)
        crossing = (left ^ right) & load(active, np.int64(bond) * LANES)
        store(cluster, here, left | crossing)
        store(cluster, there, right | crossing)
        growing = growing | crossing
    return growing


@inlined
def _run(cluster: Array, active: Array, site: int, bond: int, count: int, step: int) -> Vector:
    """The same along a line, in one direction. The flood stays in a register."""
    growing, carried = splat(0), load(cluster, site * LANES)
    for k in range(count):
        place = (site + (k + 1) * step) * LANES
        before = load(cluster, place)
        carried = before | (carried & load(active, (bond + k * step) * LANES))
        store(cluster, place, carried)
        growing = growing | (carried ^ before)
    return growing


@inlined
def _along(cluster: Array, bonds: Array, active: Array, first: int, stop: int) -> Vector:
    if first == stop:
        return splat(0)
    site, count = np.int64(bonds[first, 0]), stop - first
    growing = _run(cluster, active, site, first, count, 1)
    return growing | _run(cluster, active, site + count, stop - 1, count, -1)


@inlined
def _find_lines(bonds: Array, ends: Array) -> int:
    """Cut the bonds into stretches, which are in turn of any kind and along a line."""
    bond = count = ends[0] = 0
    while bond < len(bonds):
        while bond < len(bonds) and bonds[bond, 1] != bonds[bond, 0] + 1:
            bond += 1
        ends[count + 1] = first = bond
        while (
            bond < len(bonds)
            and bonds[bond, 1] - 1 == bonds[bond, 0] == bonds[first, 0] + bond - first
        ):
            bond += 1
        count += 2
        ends[count] = bond
    return count


@kernel
def freeze_bonds(
    planes: Array, bonds: Array, threshold: Array, signs: Array, state: Array, active: Array
) -> None:
    """Satisfied bonds become active with one probability. `signs` has one row or one per bond."""
    first, second = registers(STATE), registers(STATE)
    resume(first, state[0])
    resume(second, state[1])
    step = LANES if len(signs) > 1 else 0
    for bond in range(len(bonds)):
        differ = load(planes, bonds[bond, 0] * LANES) ^ load(planes, bonds[bond, 1] * LANES)
        satisfied = ~differ ^ load(signs, bond * step)
        frozen = draw_from_two(first, second, satisfied, first, 1, threshold, 0, 0)
        store(active, bond * LANES, frozen)
    suspend(first, state[0])
    suspend(second, state[1])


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

    ends, forward = np.empty(2 * len(bonds) + 1, np.int64), True
    count = _find_lines(bonds, ends)
    while True:
        growing = splat(0)
        for turn in range(count):
            k = turn if forward else count - 1 - turn
            if k % 2:
                growing = growing | _along(cluster, bonds, active, ends[k], ends[k + 1])
            else:
                growing = growing | _cross(cluster, bonds, active, ends[k], ends[k + 1])
        if lane_sum(popcount(growing)) <= stragglers:
            break
        forward = not forward
    for site in range(len(cluster)):
        store(cluster, site * LANES, load(cluster, site * LANES) & ~growing)
