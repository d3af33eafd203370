"""Sums over the terms and sites of unpacked states, which are laid out as (site, chain)."""

from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.floats import Lanes, cast, fetch, fetch_from, fma, put, where
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.kernels.tiles import weight, weights_of_tile

RUN = 64  # terms that are summed for 32 chains before the next, so that their rows stay in cache


class Product(NamedTuple):
    """Of int8 signs. A site past the last stands for 1."""

    spins: Array


class Match(NamedTuple):
    """1 where two colors are equal."""

    colors: Array


class Dot(NamedTuple):
    """a_i a_j + b_i b_j"""

    a: Array
    b: Array


class Cross(NamedTuple):
    """b_i a_j - a_i b_j"""

    a: Array
    b: Array


@inlined
def _at(values: Array, site: int, first: int) -> Lanes:
    return fetch_from(values, site * values.shape[1] + first)


def _add_product(of: Product, terms: Array, term: int, first: int, w: Any, total: Lanes) -> Lanes:
    signs = _at(of.spins, terms[term, 0], first) ^ _at(of.spins, terms[term, 1], first)
    for place in range(2, terms.shape[1]):
        if terms[term, place] < len(of.spins):
            signs = signs ^ _at(of.spins, terms[term, place], first)
    return total + where(signs < 0, cast(0, np.float64) - w, w)


def _add_match(of: Match, terms: Array, term: int, first: int, w: Any, total: Lanes) -> Lanes:
    alike = _at(of.colors, terms[term, 0], first) == _at(of.colors, terms[term, 1], first)
    return where(alike, total + w, total)


def _add_dot(of: Dot, terms: Array, term: int, first: int, w: Any, total: Lanes) -> Lanes:
    i, j = terms[term, 0], terms[term, 1]
    dot = _at(of.a, i, first) * _at(of.a, j, first) + _at(of.b, i, first) * _at(of.b, j, first)
    return fma(cast(dot, np.float64), w, total)


def _add_cross(of: Cross, terms: Array, term: int, first: int, w: Any, total: Lanes) -> Lanes:
    i, j = terms[term, 0], terms[term, 1]
    cross = _at(of.b, i, first) * _at(of.a, j, first) - _at(of.a, i, first) * _at(of.b, j, first)
    return fma(cast(cross, np.float64), w, total)


_add = by_class({Product: _add_product, Match: _add_match, Dot: _add_dot, Cross: _add_cross})


@inlined
def _add_run(of: Any, terms: Array, weights: Array, begin: int, tile: int, totals: Array) -> None:
    total, own = fetch(totals, tile), weights_of_tile(weights, tile)
    for term in range(np.uint64(begin), np.uint64(min(begin + RUN, len(terms)))):
        total = _add(of, terms, term, tile * FLOAT_LANES, weight(own, term), total)
    put(totals, tile, total)


@kernel
def term_sum(of: Any, terms: Array, weights: Array) -> Array:
    """For each chain, Σ weight · what `of` gives for the term. Weights are as in `Links`."""
    chains = of[0].shape[1]
    tiles = (chains + FLOAT_LANES - 1) // FLOAT_LANES
    totals = np.zeros(tiles * FLOAT_LANES)
    for begin in range(0, len(terms), RUN):
        for tile in range(tiles):
            _add_run(of, terms, weights, begin, tile, totals)
    return totals[:chains]


@kernel
def translate(states: Array, tables: Array) -> Array:
    """Each value's entry in its chain's row of the tables, or in their only row."""
    found, step = np.empty(states.shape, tables.dtype), np.uint64(len(tables) > 1)
    for site in range(len(states)):
        for chain in range(np.uint64(states.shape[1])):
            found[site, chain] = tables[chain * step, states[site, chain]]
    return found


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
