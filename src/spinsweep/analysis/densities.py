"""Equal bins from -1 to 1, for the distribution of a mean of ±1 spins."""

import numpy as np

from spinsweep.base.arrays import Array


def bin_centers(bins: int) -> Array:
    return np.linspace(-1, 1, 2 * bins + 1)[1::2].round(12)


def binned_density(values: Array, shares: Array, sites: int, bins: int) -> Array:
    """(row, bin) from `shares` (row, value).

    Each of the N + 1 values is spread over its cell, or some bins would hold more.
    """
    low, high = np.maximum(-1, values - 1 / sites), np.minimum(1, values + 1 / sites)
    below = np.clip((np.linspace(-1, 1, bins + 1)[:, None] - low) / (high - low), 0, 1)
    return np.einsum("rv,bv->rb", shares, np.diff(below, axis=0)) * bins / 2
