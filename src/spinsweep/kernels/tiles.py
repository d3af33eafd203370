"""Tiles of 32 chains, which hold each site's components as rows, and the graphs that they lie on.

One more site, the ghost, fills the places of neighbors that are missing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.floats import Floats, Lanes, cast, fetch, fetch_from, look_up, put
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.kernels.elementary import KEY, angle, cos_sin

Span = tuple[int, int]  # the numbers of the first sweep to make and of the one after the last
ONE = np.uint64(1)
HOURS = 256  # room in a clock's table
FEW_HOURS = 16  # that one look-up can tell apart


class Signs(NamedTuple):
    """One component: ±1. The ghost is 1."""

    unused: int


class Colors(NamedTuple):
    """One component, as uint16: 0..q-1. The ghost has no color."""

    q: int


class Hands(NamedTuple):
    """A clock's: the cosine, the sine, and 0..q-1. The ghost is 0."""

    q: int
    circle: Array  # (2, HOURS): each hour's cosine and sine


class Arrows(NamedTuple):
    """XY: the cosine and the sine. The ghost is 0."""

    unused: int


class Links(NamedTuple):
    """Site i has the terms first[i]..first[i + 1] - 1."""

    first: Array
    others: Array  # (term, spin): its other sites
    weights: Array  # by term, or (tile, term, 32) where chains differ in their couplings
    field: Array
    tile: int = 0  # that is being moved


class Grid(NamedTuple):
    """A lattice with one coupling, which is the unit of energy, and one field."""

    others: Array  # (site, slot)
    slots: tuple[int, ...]  # as long as a row of `others`, so that it is known when compiling
    field: float


@inlined
def terms_of(links: Links, site: int) -> range:
    return range(np.uint64(links.first[site]), np.uint64(links.first[site + ONE]))


@inlined
def weight(weights: Array, tile: int, term: int) -> Any:
    if weights.ndim == 1:
        return weights[term]
    return fetch(weights, tile * weights.shape[1] + np.int64(term))


# For inlined callers only: a kernel would release the arrays once too often.
of_tile = by_class(
    {
        Links: lambda links, tile: Links(links[0], links[1], links[2], links[3], tile),
        Grid: lambda grid, tile: grid,
    }
)


@inlined
def hand(form: Hands, hour: Floats) -> tuple[Floats, Floats]:
    """The cosine and the sine of an hour."""
    if form.q <= FEW_HOURS:
        key = hour + KEY
        return look_up(form.circle, 0, key), look_up(form.circle, HOURS // FEW_HOURS, key)
    return cos_sin(hour * (1 / form.q))


@inlined
def put_hour(form: Hands, tile: Array, site: int, hour: Floats) -> None:
    row, (cos, sin) = 3 * np.int64(site), hand(form, hour)
    put(tile, row, cos)
    put(tile, row + 1, sin)
    put(tile, row + 2, hour)


def _write_arrows(form: Arrows, tile: Array, site: int, radians: Lanes) -> None:
    cos, sin = cos_sin(radians * (1 / math.tau))
    put(tile, 2 * site, cos)
    put(tile, 2 * site + 1, sin)


_write = by_class(
    {
        Signs: lambda form, tile, site, x: put(tile, site, cast(x, np.float32)),
        Colors: lambda form, tile, site, x: put(tile, site, cast(x, np.uint16)),
        Hands: lambda form, tile, site, x: put_hour(form, tile, site, cast(x, np.float32)),
        Arrows: _write_arrows,
    }
)
_read = by_class(
    {
        Signs: lambda form, tile, site: cast(fetch(tile, site), np.int8),
        Colors: lambda form, tile, site: cast(fetch(tile, site), np.uint8),
        Hands: lambda form, tile, site: cast(fetch(tile, 3 * site + 2), np.uint8),
        Arrows: lambda form, tile, site: angle(fetch(tile, 2 * site), fetch(tile, 2 * site + 1)),
    }
)
RUN = 16  # sites that are copied from one tile before the next, so that both sides stream


@kernel
def write_states(form: Any, states: Array, tiles: Array) -> None:
    """From (site, chain) states. Spare lanes take whatever follows."""
    sites, chains = states.shape
    for first in range(0, sites, RUN):
        for k, tile in enumerate(tiles):
            for site in range(first, min(first + RUN, sites)):
                _write(form, tile, site, fetch_from(states, site * chains + k * FLOAT_LANES))


@kernel
def read_states(form: Any, tiles: Array, states: Array) -> None:
    """Into (site, chain) states with room for every lane."""
    for first in range(0, len(states), RUN):
        for k, tile in enumerate(tiles):
            for site in range(first, min(first + RUN, len(states))):
                put(states, site * len(tiles) + k, _read(form, tile, site))
