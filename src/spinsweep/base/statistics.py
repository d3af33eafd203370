"""The jackknife, over independent chains where there are enough and over stretches otherwise."""

from collections.abc import Callable

import numpy as np

from spinsweep.base.arrays import Array

MIN_BLOCKS = 32


def jackknife_blocks(chain: Array, most: int) -> Array:
    """A block number for each sample. The samples of a chain must be in the order of time."""
    chains, rank = np.unique(chain, return_inverse=True)
    if len(chains) >= MIN_BLOCKS:
        return rank * min(most, len(chains)) // len(chains)
    position = np.empty(len(chain), np.int64)
    position[np.argsort(chain, kind="stable")] = np.arange(len(chain))
    return position * min(MIN_BLOCKS, len(chain)) // len(chain)


def jackknife_error(left_out: Array) -> Array:
    """The standard error, from estimates along axis 0 that each leave out one block."""
    return np.sqrt((len(left_out) - 1) * np.var(left_out - left_out[0], axis=0))


def with_and_without(by_block: Array) -> Array:
    """Totals along axis 0: of all blocks, and then without each."""
    total = by_block.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - by_block])


def value_and_error(estimates: Array) -> tuple[Array, Array]:
    """From estimates along axis 0: with all blocks, and then without each."""
    return estimates[0], jackknife_error(estimates[1:])


def jackknife(formula: Callable[..., Array], blocks: Array, *series: Array) -> tuple[float, float]:
    """A function of the means of some series, and its standard error."""
    sizes = np.bincount(blocks)
    sums = [np.bincount(blocks, values) for values in series]
    with np.errstate(all="ignore"):
        value = formula(*(total.sum() / len(blocks) for total in sums))
        left_out = formula(*((total.sum() - total) / (len(blocks) - sizes) for total in sums))
        error = jackknife_error(left_out)
    return (float(value), float(error)) if np.isfinite(value) else (np.nan, np.nan)


def half_sample_shifts(parts: Array) -> Array:
    """How totals move when half of the blocks are deleted and the others count twice.

    `parts` is (block, ...): what each block adds to the totals. The halves come from a Hadamard
    matrix, so for a linear estimate their scatter is the delete-one jackknife's error. Unlike
    its small steps, they also measure an estimate that jumps or bends.
    """
    shifts = np.zeros((1 << (len(parts) - 1).bit_length(), *parts.shape[1:]), parts.dtype)
    shifts[: len(parts)] = len(parts) * parts - parts.sum(axis=0)
    # The fast transform: a matrix product would wake BLAS's threads, which costs more than it.
    for level in range(len(shifts).bit_length() - 1):
        upper, lower = shifts.reshape(len(shifts) >> level + 1, 2, -1).swapaxes(0, 1)
        upper += lower
        lower *= -2
        lower += upper
    return shifts / len(parts)
