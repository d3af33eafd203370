"""Sums over the terms and sites of unpacked states, which are laid out as (site, chain)."""

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import kernel


@kernel
def pair_sum(left: Array, right: Array, bonds: Array, weights: Array) -> Array:
    """Σ weight · left_i · right_j."""
    total = np.zeros(left.shape[1])
    for bond in range(len(bonds)):
        i, j, weight = bonds[bond, 0], bonds[bond, 1], weights[bond]
        for chain in range(len(total)):
            total[chain] += weight * left[i, chain] * right[j, chain]
    return total


@kernel
def match_sum(colors: Array, bonds: Array, weights: Array) -> Array:
    """Σ weight · δ(s_i, s_j)."""
    total = np.zeros(colors.shape[1])
    for bond in range(len(bonds)):
        i, j, weight = bonds[bond, 0], bonds[bond, 1], weights[bond]
        for chain in range(len(total)):
            total[chain] += weight if colors[i, chain] == colors[j, chain] else 0.0
    return total


@kernel
def term_sum(spins: Array, terms: Array, weights: Array) -> Array:
    """Σ weight · Π s, for int8 spins. A site past the last stands for 1."""
    total, sign = np.zeros(spins.shape[1]), np.empty(spins.shape[1], np.int8)
    for term in range(len(terms)):
        sign[:] = 1
        for site in terms[term]:
            for chain in range(len(total) if site < len(spins) else 0):
                sign[chain] *= spins[site, chain]
        weight = weights[term]
        for chain in range(len(total)):
            total[chain] += weight * sign[chain]
    return total


@kernel
def label_sums(values: Array, labels: Array, count: int) -> Array:
    """(label, chain): the sum over the sites with each label."""
    sums = np.zeros((count, values.shape[1]))
    for site in range(len(values)):
        label = labels[site]
        for chain in range(values.shape[1]):
            sums[label, chain] += values[site, chain]
    return sums


@kernel
def color_counts(colors: Array, labels: Array, count: int, q: int) -> Array:
    """(label, color, chain)"""
    counts = np.zeros((count, q, colors.shape[1]), np.int32)
    for site in range(len(colors)):
        label = labels[site]
        for chain in range(colors.shape[1]):
            counts[label, colors[site, chain], chain] += 1
    return counts


@kernel
def count_vortices(angles: Array, period: float, plaquettes: Array) -> Array:
    """The sum of |winding number|. Half a turn keeps its sign, so that windings cancel in pairs."""
    total, winding = np.zeros(angles.shape[1]), np.empty(angles.shape[1])
    for corners in plaquettes:
        winding[:] = 0
        for k in range(len(corners)):
            i, j = corners[k - 1], corners[k]
            for chain in range(len(total)):
                winding[chain] += np.rint((float(angles[j, chain]) - angles[i, chain]) / period)
        for chain in range(len(total)):
            total[chain] += abs(winding[chain])
    return total


@kernel
def count_same_bonds(left: Array, right: Array, bonds: Array) -> Array:
    """The bonds whose colors match in both states or in neither."""
    total = np.zeros(left.shape[1], np.int32)
    for bond in range(len(bonds)):
        i, j = bonds[bond, 0], bonds[bond, 1]
        for chain in range(len(total)):
            total[chain] += (left[i, chain] == left[j, chain]) == (
                right[i, chain] == right[j, chain]
            )
    return total
