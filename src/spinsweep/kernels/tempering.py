"""Replica exchange, for many ladders at once."""

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import kernel


@kernel
def exchange(energy: Array, beta: Array, heat: Array, swaps: Array) -> Array:
    """Offer a swap to every other pair of neighboring rungs, and then to the rest.

    Arrays are (rung, ladder), and `heat` has a row of exponential numbers for each pair. Returns
    the flat index of the replica that comes to each place, and adds to the colder rung's `swaps`.
    """
    rungs, ladders = energy.shape
    source, pair = np.arange(energy.size).reshape(rungs, ladders), 0
    for parity in range(2):
        for hot in range(parity, rungs - 1, 2):
            cold = hot + 1
            for k in range(ladders):
                upper, lower = energy[hot, k], energy[cold, k]
                swapped = (beta[cold] - beta[hot]) * (upper - lower) < heat[pair, k]
                energy[hot, k] = lower if swapped else upper
                energy[cold, k] = upper if swapped else lower
                moved = (source[cold, k] - source[hot, k]) * swapped
                source[hot, k] += moved
                source[cold, k] -= moved
                swaps[cold, k] += swapped
            pair += 1
    return source
