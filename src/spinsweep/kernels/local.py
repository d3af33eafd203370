"""Single-spin updates of 512 spins at once, one per bit. `planes` holds one vector per site."""

from functools import cache
from typing import Any, NamedTuple

from numpy import int64, uint64

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import LANES, load, registers, select, splat, store
from spinsweep.kernels.packed import shifted_vector
from spinsweep.kernels.random import STATE, draw, draw_from_two, resume, suspend

CYCLE = 4  # sweeps, of which the first follows the first table and the others the second


class Route(NamedTuple):
    """A sweep, as turns that each make some copies and then some visits."""

    visits: Array  # a site, how many neighbors it lacks, and its neighbors
    ends: Array  # for each turn, of its copies and of its visits
    copies: Array  # from which bit of `planes`, to which site, and how many sites
    masks: Array  # the bits that each copy writes


@inlined
def _copy(planes: Array, route: Route, copy: int) -> None:
    mask, first = load(route.masks, copy * LANES), route.copies[copy, 1] * LANES
    for word in range(0, route.copies[copy, 2] * LANES, LANES):
        bits = shifted_vector(planes, word, route.copies[copy, 0])
        store(planes, first + word, select(mask, bits, load(planes, first + word)))


@cache
def sweeper(coordination: int, levels: int, field: bool, glass: bool, coin: bool) -> Any:
    """The kernel for a lattice, with every inner loop unrolled.

    A spin with k < `levels` unsatisfied bonds flips with threshold k, or `levels + k` if it is up
    in a field. With more it always flips. With `coin`, the last threshold is ½ in the first table
    and 1 in the second, and the others are below ½, so that one random bit settles the last.
    `signs` has a bit set where J < 0: one vector for all bonds, or in a glass one for each visit
    and neighbor.
    """
    classes = levels * (2 if field else 1)
    counters, drawn, settled = levels + 1, classes - coin, int(coin)

    @kernel
    def sweep(
        planes: Array,
        route: Route,
        tables: Array,
        signs: Array,
        state: Array,
        times: tuple[int, int],
    ) -> None:
        first, second = registers(STATE), registers(STATE)
        at_least, members, visits = registers(counters), registers(classes), route.visits
        resume(first, state[0])
        resume(second, state[1])
        for time in range(times[0], times[1]):
            later = int64(time % CYCLE != 0)
            table, bold = tables[later], splat(uint64(-later))
            copies_made = visits_made = 0
            for turn in range(len(route.ends)):
                for copy in range(copies_made, route.ends[turn, 0]):
                    _copy(planes, route, copy)
                for visit in range(uint64(visits_made), uint64(route.ends[turn, 1])):
                    spin = load(planes, visits[visit, 0] * LANES)
                    wanted = spin if glass else spin ^ load(signs, 0)
                    at_least[0] = ~splat(0)
                    for k in range(1, counters):
                        at_least[k] = splat(0)
                    for slot in range(coordination):
                        broken = wanted ^ load(planes, visits[visit, 2 + slot] * LANES)
                        if glass:
                            broken = broken ^ load(
                                signs, (int64(visit) * coordination + slot) * LANES
                            )
                        for k in range(levels):
                            at_least[levels - k] = at_least[levels - k] | (
                                at_least[levels - k - 1] & broken
                            )
                    for k in range(levels):
                        members[k] = at_least[k]
                        if field:
                            members[levels + k] = at_least[k] & spin
                    sure, undecided = at_least[levels], ~at_least[levels]
                    if coin:
                        heads, free = draw(second), at_least[levels - 1]
                        sure, undecided = sure | ((heads | bold) & free), heads & ~free
                    row = visits[visit, 1] * classes
                    flip = draw_from_two(
                        first, second, undecided, members, drawn, table, row, settled
                    )
                    store(planes, visits[visit, 0] * LANES, spin ^ (flip | sure))
                copies_made, visits_made = route.ends[turn, 0], route.ends[turn, 1]
        suspend(first, state[0])
        suspend(second, state[1])

    return sweep
