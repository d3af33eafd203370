"""Sums over the terms and sites of unpacked states, which are laid out as (site, chain)."""

import math
from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.floats import Lanes, cast, fetch, fetch_from, fma, put, where
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.kernels.elementary import cos_sin, cos_turns
from spinsweep.kernels.tiles import weight

# Terms that are summed for 32 chains before the next 32. Long rows must stream.
RUN_OF_SHORT_ROWS, RUN_OF_LONG_ROWS, SHORT_ROW = 256, 8, 128


class Odd(NamedTuple):
    """1 where the product of int8 signs is negative. A site past the last stands for 1."""

    spins: Array


class Match(NamedTuple):
    """1 where two colors are equal."""

    colors: Array


class Angles(NamedTuple):
    """Planar spins in float32. A bond gives the cosine between its ends."""

    radians: Array


class Components(NamedTuple):
    """The same at any precision."""

    cos: Array
    sin: Array


class Cross(NamedTuple):
    """The sine between them."""

    spins: Angles | Components


@inlined
def _at(values: Array, site: int, first: int) -> Lanes:
    return fetch_from(values, site * values.shape[1] + first)


_arrow = by_class(
    {
        Angles: lambda of, site, first: cos_sin(_at(of.radians, site, first) * (1 / math.tau)),
        Components: lambda of, site, first: (_at(of.cos, site, first), _at(of.sin, site, first)),
    }
)


@inlined
def _plus(total: Lanes, values: Lanes, factor: Any) -> Lanes:
    return fma(cast(values, np.float64), factor, total)


def _add_odd(of: Odd, terms: Array, term: int, first: int, w: Any, total: Lanes) -> Lanes:
    signs = _at(of.spins, terms[term, 0], first) ^ _at(of.spins, terms[term, 1], first)
    for place in range(2, terms.shape[1]):
        if terms[term, place] < len(of.spins):
            signs = signs ^ _at(of.spins, terms[term, place], first)
    return where(signs < 0, total + w, total)


def _add_match(of: Match, terms: Array, term: int, first: int, w: Any, total: Lanes) -> Lanes:
    alike = _at(of.colors, terms[term, 0], first) == _at(of.colors, terms[term, 1], first)
    return where(alike, total + w, total)


def _add_cosine(of: Angles, terms: Array, term: int, first: int, w: Any, total: Lanes) -> Lanes:
    gap = _at(of.radians, terms[term, 0], first) - _at(of.radians, terms[term, 1], first)
    return _plus(total, cos_turns(gap * (1 / math.tau)), w)


def _add_dot(of: Components, terms: Array, term: int, first: int, w: Any, total: Lanes) -> Lanes:
    (a, b), (c, d) = _arrow(of, terms[term, 0], first), _arrow(of, terms[term, 1], first)
    return _plus(total, a * c + b * d, w)


def _add_cross(of: Cross, terms: Array, term: int, first: int, w: Any, total: Lanes) -> Lanes:
    a, b = _arrow(of.spins, terms[term, 0], first)
    c, d = _arrow(of.spins, terms[term, 1], first)
    return _plus(total, b * c - a * d, w)


_add = by_class(
    {Odd: _add_odd, Match: _add_match, Angles: _add_cosine, Components: _add_dot, Cross: _add_cross}
)


@inlined
def _tiles(chains: int) -> int:
    return (chains + FLOAT_LANES - 1) // FLOAT_LANES


@kernel
def term_sum(of: Any, chains: int, terms: Array, weights: Array) -> Array:
    """For each chain, Σ weight · what `of` gives for the term. Weights are as in `Links`."""
    tiles, run = _tiles(chains), RUN_OF_SHORT_ROWS if chains <= SHORT_ROW else RUN_OF_LONG_ROWS
    totals = np.zeros(tiles * FLOAT_LANES)
    for begin in range(0, len(terms), run):
        some = range(np.uint64(begin), np.uint64(min(begin + run, len(terms))))
        for tile in range(tiles):
            total = fetch(totals, tile)
            for term in some:
                w = weight(weights, tile, term)
                total = _add(of, terms, term, tile * FLOAT_LANES, w, total)
            put(totals, tile, total)
    return totals[:chains]


@kernel
def arrow_sums(spins: Any, weights: Array, labels: Array, count: int) -> Array:
    """(label, component, chain): the weighted sum over the sites with each label."""
    sites, chains = spins[0].shape
    tiles = _tiles(chains)
    sums = np.zeros((count, 2, tiles * FLOAT_LANES))
    for site in range(sites):
        for tile in range(tiles):
            cos, sin = _arrow(spins, site, tile * FLOAT_LANES)
            row = 2 * labels[site] * tiles + tile
            put(sums, row, _plus(fetch(sums, row), cos, weights[site]))
            put(sums, row + tiles, _plus(fetch(sums, row + tiles), sin, weights[site]))
    return sums[:, :, :chains]


@kernel
def arrow_overlaps(left: Any, right: Any) -> Array:
    """(4, chain): the sums of each component of one state times each of the other."""
    sites, chains = left[0].shape
    tiles = _tiles(chains)
    sums = np.zeros((4, tiles * FLOAT_LANES))
    for site in range(sites):
        for tile in range(tiles):
            first = tile * FLOAT_LANES
            (a, b), (c, d) = _arrow(left, site, first), _arrow(right, site, first)
            for part, product in enumerate((a * c, a * d, b * c, b * d)):
                put(sums, part * tiles + tile, _plus(fetch(sums, part * tiles + tile), product, 1))
    return sums[:, :chains]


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
