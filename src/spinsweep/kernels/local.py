"""Single-spin updates of 512 chains at once, one chain per bit.

`planes` holds one vector per site. Each row of `visits` is a site, the group of thresholds that
applies to it, and its neighbors.
"""

from functools import cache
from typing import Any

from spinsweep.base.arrays import Array
from spinsweep.base.jit import kernel
from spinsweep.base.vector import LANES, load, registers, splat, store
from spinsweep.kernels.random import STATE, draw_by_class, resume, suspend


@cache
def sweeper(coordination: int, levels: int, field: bool, glass: bool) -> Any:
    """The kernel for a lattice, with every inner loop unrolled.

    A spin with k < `levels` unsatisfied bonds flips with threshold k, or `levels + k` if it is up
    in a field. With more it always flips. `signs` has a bit set where J < 0: one vector for all
    bonds, or in a glass one for each visit and neighbor.
    """
    classes = levels * (2 if field else 1)
    counters = levels + 1

    @kernel
    def sweep(
        planes: Array, visits: Array, table: Array, signs: Array, state: Array, sweeps: int
    ) -> None:
        generator, at_least, members = registers(STATE), registers(counters), registers(classes)
        resume(generator, state)
        for _ in range(sweeps):
            for visit in range(len(visits)):
                spin = load(planes, visits[visit, 0] * LANES)
                wanted = spin if glass else spin ^ load(signs, 0)
                at_least[0] = ~splat(0)
                for k in range(1, counters):
                    at_least[k] = splat(0)
                for slot in range(coordination):
                    broken = wanted ^ load(planes, visits[visit, 2 + slot] * LANES)
                    if glass:
                        broken = broken ^ load(signs, (visit * coordination + slot) * LANES)
                    for k in range(levels):
                        at_least[levels - k] = at_least[levels - k] | (
                            at_least[levels - k - 1] & broken
                        )
                for k in range(levels):
                    members[k] = at_least[k]
                    if field:
                        members[levels + k] = at_least[k] & spin
                sure = at_least[levels]
                row = visits[visit, 1] * classes
                flip = draw_by_class(generator, ~sure, members, classes, table, row)
                store(planes, visits[visit, 0] * LANES, spin ^ (flip | sure))
        suspend(generator, state)

    return sweep
