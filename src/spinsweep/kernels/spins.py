"""Single-site updates of 32 chains at once, for any spins, couplings and graph.

A tile holds the chains' components, as rows of 32 floats by site. One more site stays at 1, and
fills the places of a term that has fewer spins than the others.
"""

from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.floats import Floats, fetch, fma, full, look_up, put, where
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.base.vector import Registers, registers
from spinsweep.kernels.elementary import LOG_2, exponential, log, proposal, sin_turns, uniform
from spinsweep.kernels.random import STATE, resume, suspend

ONE = np.uint64(1)
STEPS = 64  # that an XY spin can take
KEY = 2.0**23  # added to a small whole number, it puts that in the last bits of a float32


class Links(NamedTuple):
    """Site i has the terms first[i]..first[i + 1] - 1, an even number of them."""

    first: Array
    others: Array  # (term, spin): its other sites
    weights: Array
    field: Array


class Binary(NamedTuple):
    """One component: ±1."""

    heat_bath: bool
    partners: tuple[int, ...]  # as long as a row of `others`, so that it is known when compiling


class Dense(NamedTuple):
    """The same where most pairs are coupled: one look-up gives the field of four spins."""

    heat_bath: bool
    tables: Array  # (site, group of four sites, their 16 states), with an even number of groups
    keys: Array  # (group, 32): room for each group's state, plus KEY


class Colors(NamedTuple):
    """One component: 0..q-1."""

    heat_bath: bool
    q: int


class Hands(NamedTuple):
    """A clock's: the cosine, the sine, and 0..q-1."""

    heat_bath: bool
    q: int
    reach: int  # the largest step that is proposed


class Arrows(NamedTuple):
    """XY: the cosine and the sine."""

    reach: float  # the tangent of half of the largest step
    overrelax: bool


@inlined
def _span(links: Links, site: int) -> range:
    return range(np.uint64(links.first[site]), np.uint64(links.first[site + ONE]))


@inlined
def _product(kind: Binary, links: Links, tile: Array, term: int) -> Floats:
    product = full(links.weights[term])
    for place in range(len(kind.partners)):
        product = product * fetch(tile, links.others[term, place])
    return product


@inlined
def _next_spin(spin: Floats, field_over_t: Floats, heat_bath: bool, generator: Registers) -> Floats:
    cost = 2 * spin * field_over_t
    if heat_bath:
        u = uniform(generator)
        flips = cost < log((1 - u) / u + 1e-30)
    else:  # as on the lattice, no move within ln 2 of free is sure
        flips = max(min(cost + LOG_2, LOG_2), cost) < exponential(generator)
    return where(flips, 0 - spin, spin)


def _update_binary(
    kind: Binary, links: Links, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    # Two sums, so that a long row does not wait on one chain of additions.
    even, odd = full(links.field[site]), full(0)
    for pair in range(links.first[site] >> 1, links.first[site + ONE] >> 1):
        even = even + _product(kind, links, tile, np.uint64(2 * pair))
        odd = odd + _product(kind, links, tile, np.uint64(2 * pair + 1))
    put(tile, site, _next_spin(fetch(tile, site), (even + odd) * beta, kind.heat_bath, generator))


def _update_dense(
    kind: Dense, links: Links, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    even, odd, groups, own = full(links.field[site]), full(0), len(kind.keys), np.int64(site)
    for pair in range(groups >> 1):
        even = even + look_up(kind.tables, own * groups + 2 * pair, fetch(kind.keys, 2 * pair))
        odd = odd + look_up(
            kind.tables, own * groups + 2 * pair + 1, fetch(kind.keys, 2 * pair + 1)
        )
    old = fetch(tile, site)
    new = _next_spin(old, (even + odd) * beta, kind.heat_bath, generator)
    put(tile, site, new)
    put(kind.keys, own >> 2, fetch(kind.keys, own >> 2) + (new - old) * (0.5 * (1 << (own & 3))))


def _begin_dense(kind: Dense, tile: Array) -> None:
    for group in range(len(kind.keys)):
        key = full(KEY)
        for site in range(4 * group, min(4 * group + 4, len(kind.tables))):
            key = key + where(fetch(tile, site) > 0, 1 << (site & 3), 0)
        put(kind.keys, group, key)


@inlined
def _recoloring(links: Links, tile: Array, site: int, old: Floats, new: Floats) -> Floats:
    """The energy that a change of color costs."""
    lost, won = where(old == 0, links.field[site], 0), where(new == 0, links.field[site], 0)
    for term in _span(links, site):
        color, weight = fetch(tile, links.others[term, 0]), links.weights[term]
        lost, won = where(color == old, lost + weight, lost), where(color == new, won + weight, won)
    return lost - won


@inlined
def _gumbel(generator: Registers) -> Floats:
    """Added to each log weight, it makes the largest a draw from those weights."""
    return 0 - log(exponential(generator) + 1e-9)


def _update_colors(
    kind: Colors, links: Links, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    color = old = fetch(tile, site)
    if kind.heat_bath:
        best = full(-np.inf)
        for candidate in range(kind.q):
            score = _gumbel(generator) - _recoloring(links, tile, site, old, full(candidate)) * beta
            color, best = where(best < score, candidate, color), max(best, score)
    else:
        new, heat = proposal(generator, kind.q)
        color = where(_recoloring(links, tile, site, old, new) * beta < heat, new, old)
    put(tile, site, color)


@inlined
def _planar_field(links: Links, tile: Array, site: int, components: int) -> tuple[Floats, Floats]:
    x, y = full(links.field[site]), full(0)
    for term in _span(links, site):
        row = np.int64(links.others[term, 0]) * components
        weight = links.weights[term]
        x, y = fma(fetch(tile, row), weight, x), fma(fetch(tile, row + 1), weight, y)
    return x, y


def _update_hands(
    kind: Hands, links: Links, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    row = 3 * np.int64(site)
    x, y = _planar_field(links, tile, site, 3)
    cos, sin, hour = fetch(tile, row), fetch(tile, row + 1), fetch(tile, row + 2)
    best = full(-np.inf) if kind.heat_bath else (x * cos + y * sin) * beta
    for candidate in range(kind.q if kind.heat_bath else 1):
        if kind.heat_bath:
            other, bonus = full(candidate), _gumbel(generator)
        else:
            step, bonus = proposal(generator, 2 * kind.reach + 1)
            other = hour + (step - kind.reach)
            other = where(other < 0, other + kind.q, where(other < kind.q, other, other - kind.q))
        turns = other * (1 / kind.q)
        other_cos, other_sin = sin_turns(0.25 - turns), sin_turns(turns)
        score = (x * other_cos + y * other_sin) * beta + bonus
        taken = best < score
        cos, sin = where(taken, other_cos, cos), where(taken, other_sin, sin)
        hour, best = where(taken, other, hour), max(best, score)
    put(tile, row, cos)
    put(tile, row + 1, sin)
    put(tile, row + 2, hour)


def _update_arrows(
    kind: Arrows, links: Links, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    row = 2 * np.int64(site)
    x, y = _planar_field(links, tile, site, 2)
    cos, sin = fetch(tile, row), fetch(tile, row + 1)
    # Steps come in opposite pairs, and their angles are irrational, so they reach every direction.
    step, heat = proposal(generator, STEPS)
    t = (step - (STEPS - 1) / 2) * (2 * kind.reach / STEPS)
    # This also corrects the length, so that rounding cannot build up.
    scale = 2 / (fma(t, t, 1) * fma(cos, cos, fma(sin, sin, 1)))
    along, across = (1 - t * t) * scale, (t + t) * scale
    other_cos, other_sin = cos * along - sin * across, fma(sin, along, cos * across)
    taken = fma(x, cos - other_cos, y * (sin - other_sin)) * beta < heat
    cos, sin = where(taken, other_cos, cos), where(taken, other_sin, sin)
    if kind.overrelax:  # the mirror image in the field, which costs no energy
        strength = x * x + y * y
        pull = (x * cos + y * sin) * 2 / strength
        mirrored = strength > 1e-30
        cos, sin = where(mirrored, pull * x - cos, cos), where(mirrored, pull * y - sin, sin)
        shrink = 1.5 - 0.5 * (cos * cos + sin * sin)
        cos, sin = cos * shrink, sin * shrink
    put(tile, row, cos)
    put(tile, row + 1, sin)


_update = by_class(
    {
        Binary: _update_binary,
        Dense: _update_dense,
        Colors: _update_colors,
        Hands: _update_hands,
        Arrows: _update_arrows,
    }
)
_begin = by_class(
    dict.fromkeys([Binary, Colors, Hands, Arrows], lambda kind, tile: None) | {Dense: _begin_dense}
)


@kernel
def sweep(
    kind: Any, links: Links, order: Array, tiles: Array, beta: float, state: Array, sweeps: int
) -> None:
    generator = registers(STATE)
    resume(generator, state)
    for tile in tiles:
        _begin(kind, tile)
        for _ in range(sweeps):
            for site in order:
                _update(kind, links, tile, np.uint64(site), np.float32(beta), generator)
    suspend(generator, state)
