"""Single-site updates of tiles, for any spins, couplings and graph.

Here and in the other kernels on tiles, `beta` is 1 / (T ln 2), so that weights are powers of two.
"""

from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.floats import (
    Floats,
    Lanes,
    as_word,
    cast,
    fetch,
    fma,
    full,
    high_product,
    look_up,
    put,
    to_ints,
    to_shorts,
    where,
)
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.base.vector import Registers, registers
from spinsweep.kernels.elementary import LOG_2, exp2, heat, heat_of, log, proposal, uniform
from spinsweep.kernels.random import STATE, draw, resume, suspend
from spinsweep.kernels.tiles import (
    ONE,
    Grid,
    Hands,
    Links,
    Span,
    hand,
    of_tile,
    put_hour,
    terms_of,
    weight,
)

STEPS = 16  # that an XY spin can take
DIGITS = 4  # of a chance, in base 2¹⁶
LEVEL = 16  # the place in a row of chances of a move that costs the bonds nothing
SWEEPS_PER_TRIM = 8


class Flip(NamedTuple):
    """For signs."""

    heat_bath: bool
    partners: tuple[int, ...]  # as long as a row of `others`, so that it is known when compiling


class Recolor(NamedTuple):
    """Metropolis for colors."""

    q: int


class CountedRecolor(NamedTuple):
    """The same on a grid, in whole numbers."""

    q: int
    sign: int  # of J
    in_field: bool
    chances: Array  # (digit, neither or the new or the old color is 0, LEVEL + cost / |J|)


class DrawColor(NamedTuple):
    """The heat bath for colors."""

    scores: Array  # (q, 32): room


class Tick(NamedTuple):
    """Metropolis for hands."""

    form: Hands
    reach: int  # the largest step that is proposed


class DrawHour(NamedTuple):
    """The heat bath for hands."""

    form: Hands
    scores: Array


class Turn(NamedTuple):
    """Metropolis for arrows."""

    steps: Array  # (2, STEPS): the cosine minus 1 and the sine of each, in opposite pairs
    overrelax: bool


@inlined
def flip_allowance(heat_bath: bool, generator: Registers) -> Floats:
    """A sign flips if that costs less than this, over beta."""
    if heat_bath:
        u = uniform(generator)
        return log((1 - u) / u + 1e-30) * (1 / LOG_2)
    # As on the packed lattice, no move within ln 2 of free is sure.
    allowance = heat(generator)
    return where(allowance < 1, allowance - 1, allowance)


@inlined
def _add_term(rule: Flip, links: Links, tile: Array, term: int, total: Floats) -> Floats:
    product = fetch(tile, links.others[term, 0])
    for place in range(1, len(rule.partners)):
        product = product * fetch(tile, links.others[term, place])
    return fma(product, weight(links.weights, links.tile, term), total)


def _flip(
    rule: Flip, links: Links, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    # Two sums, so that a long row does not wait on one chain of additions.
    even, odd = full(links.field[site]), full(0)
    for pair in range(links.first[site] >> 1, links.first[site + ONE] >> 1):
        even = _add_term(rule, links, tile, np.uint64(2 * pair), even)
        odd = _add_term(rule, links, tile, np.uint64(2 * pair + 1), odd)
    spin = fetch(tile, site)
    flipped = (even + odd) * (spin * (beta + beta)) < flip_allowance(rule.heat_bath, generator)
    put(tile, site, where(flipped, -spin, spin))


@inlined
def _liking(links: Links, tile: Array, site: int, color: Lanes) -> Floats:
    """Minus the energy of a site that has this color."""
    total = where(color == 0, links.field[site], 0)
    for term in terms_of(links, site):
        alike = fetch(tile, links.others[term, 0]) == color
        total = where(alike, total + weight(links.weights, links.tile, term), total)
    return total


@inlined
def _any_color(old: Lanes, q: int, generator: Registers) -> Lanes:
    """a - old leads back by the same a, so it does no harm that a is uniform only to 16 bits."""
    new = high_product(to_shorts(draw(generator)), q) - old
    return min(new, new + q)


def _recolor(
    rule: Recolor, links: Links, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    old = fetch(tile, site)
    new = _any_color(old, rule.q, generator)
    cost = _liking(links, tile, site, old) - _liking(links, tile, site, new)
    put(tile, site, where(cost * beta < heat(generator), new, old))


@inlined
def _chance(rule: CountedRecolor, digit: int, lost: Lanes, old: Lanes, new: Lanes) -> Lanes:
    chance = look_up(rule.chances, 3 * digit, lost)
    if rule.in_field:
        chance = where(new == 0, look_up(rule.chances, 3 * digit + 1, lost), chance)
        chance = where(old == 0, look_up(rule.chances, 3 * digit + 2, lost), chance)
    return chance


def _recolor_counted(
    rule: CountedRecolor, grid: Grid, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    old, lost = fetch(tile, site), cast(LEVEL, np.uint16)
    new = _any_color(old, rule.q, generator)
    for slot in range(len(grid.slots)):
        color = fetch(tile, grid.others[site, slot])
        lost = where(color == old, lost + rule.sign, lost)
        lost = where(color == new, lost - rule.sign, lost)
    luck, chance = to_shorts(draw(generator)), _chance(rule, 0, lost, old, new)
    put(tile, site, where(luck < chance, new, old))
    tied, digit = luck == chance, 1
    while as_word(tied) and digit < DIGITS:
        luck, chance = to_shorts(draw(generator)), _chance(rule, digit, lost, old, new)
        put(tile, site, where(tied & (luck < chance), new, fetch(tile, site)))
        tied, digit = tied & (luck == chance), digit + 1


@inlined
def _pick(scores: Array, best: Floats, beta: float, generator: Registers) -> Floats:
    """The number of a row of minus the energy, drawn with Boltzmann's weights."""
    total = full(0)
    for row in range(len(scores)):
        total = total + exp2((fetch(scores, row) - best) * beta)
        put(scores, row, total)
    mark, picked = total * uniform(generator), full(0)
    for row in range(len(scores) - 1):
        picked = where(fetch(scores, row) < mark, picked + 1, picked)
    return picked


def _draw_color(
    rule: DrawColor, links: Links, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    best = full(-np.inf)
    for color in range(len(rule.scores)):
        score = _liking(links, tile, site, cast(color, np.uint16))
        put(rule.scores, color, score)
        best = max(best, score)
    put(tile, site, cast(_pick(rule.scores, best, beta, generator), np.uint16))


def _field_of_links(links: Links, tile: Array, site: int, width: int) -> tuple[Floats, Floats]:
    x, y = full(links.field[site]), full(0)
    for term in terms_of(links, site):
        row, strength = (
            np.int64(links.others[term, 0]) * width,
            weight(links.weights, links.tile, term),
        )
        x, y = fma(fetch(tile, row), strength, x), fma(fetch(tile, row + 1), strength, y)
    return x, y


def _field_of_grid(grid: Grid, tile: Array, site: int, width: int) -> tuple[Floats, Floats]:
    x, y = full(grid.field), full(-0.0)  # adding -0 is no instruction
    for slot in range(len(grid.slots)):
        row = np.int64(grid.others[site, slot]) * width
        x, y = x + fetch(tile, row), y + fetch(tile, row + 1)
    return x, y


_planar_field = by_class({Links: _field_of_links, Grid: _field_of_grid})


def _tick(
    rule: Tick, graph: Any, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    row, q = 3 * np.int64(site), rule.form.q
    x, y = _planar_field(graph, tile, site, 3)
    cos, sin, hour = fetch(tile, row), fetch(tile, row + 1), fetch(tile, row + 2)
    step, allowance = proposal(generator, 2 * rule.reach + 1)
    other = hour + (step - rule.reach)
    other = where(other < 0, other + q, where(other < q, other, other - q))
    other_cos, other_sin = hand(rule.form, other)
    taken = fma(x, cos - other_cos, y * (sin - other_sin)) * beta < allowance
    put(tile, row, where(taken, other_cos, cos))
    put(tile, row + 1, where(taken, other_sin, sin))
    put(tile, row + 2, where(taken, other, hour))


def _draw_hour(
    rule: DrawHour, graph: Any, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    x, y = _planar_field(graph, tile, site, 3)
    best, circle, sign = full(-np.inf), rule.form.circle, np.float32(-1 if beta < 0 else 1)
    x, y = x * sign, y * sign
    for hour in range(len(rule.scores)):
        score = fma(x, circle[0, hour], y * circle[1, hour])
        put(rule.scores, hour, score)
        best = max(best, score)
    put_hour(rule.form, tile, site, _pick(rule.scores, best, abs(beta), generator))


def _turn(
    rule: Turn, graph: Any, tile: Array, site: int, beta: float, generator: Registers
) -> None:
    row = 2 * np.int64(site)
    x, y = _planar_field(graph, tile, site, 2)
    cos, sin = fetch(tile, row), fetch(tile, row + 1)
    bits = to_ints(draw(generator), draw(generator))
    along, across = look_up(rule.steps, 0, bits), look_up(rule.steps, 1, bits)
    less_cos, more_sin = fma(sin, across, -(cos * along)), fma(cos, across, sin * along)
    taken = fma(x, less_cos, -(y * more_sin)) * beta < heat_of(bits)
    cos, sin = where(taken, cos - less_cos, cos), where(taken, sin + more_sin, sin)
    if rule.overrelax:  # the mirror image in the field, which costs no energy
        strength = fma(x, x, y * y)
        pull = fma(x, cos, y * sin) * (2 / strength)
        mirrored = strength > 1e-30
        cos, sin = (
            where(mirrored, fma(pull, x, -cos), cos),
            where(mirrored, fma(pull, y, -sin), sin),
        )
    put(tile, row, cos)
    put(tile, row + 1, sin)


@inlined
def trim_arrow(tile: Array, site: int, cos: Floats, sin: Floats) -> None:
    """Store an arrow with its length corrected, so that rounding cannot build up."""
    shrink = fma(fma(cos, cos, sin * sin), -0.5, 1.5)
    put(tile, 2 * site, cos * shrink)
    put(tile, 2 * site + 1, sin * shrink)


def _trim_arrows(rule: Turn, tile: Array) -> None:
    for site in range(len(tile)):
        trim_arrow(tile, site, fetch(tile, 2 * site), fetch(tile, 2 * site + 1))


_UPDATES = {
    Flip: _flip,
    Recolor: _recolor,
    CountedRecolor: _recolor_counted,
    DrawColor: _draw_color,
    Tick: _tick,
    DrawHour: _draw_hour,
    Turn: _turn,
}
_update = by_class(_UPDATES)
_trim = by_class(dict.fromkeys(_UPDATES, lambda rule, tile: None) | {Turn: _trim_arrows})


@inlined
def _sweep_tiles(
    rule: Any,
    graph: Any,
    order: Array,
    beta: float,
    tiles: Array,
    generator: Registers,
    sweeps: Span,
) -> None:
    for k in range(len(tiles)):
        tile, own = tiles[k], of_tile(graph, k)
        for number in range(sweeps[0], sweeps[1]):
            for site in order:
                _update(rule, own, tile, np.uint64(site), beta, generator)
            if number % SWEEPS_PER_TRIM == 0:
                _trim(rule, tile)


@kernel
def sweep(
    rule: Any, graph: Any, order: Array, beta: float, tiles: Array, state: Array, sweeps: Span
) -> None:
    generator = registers(STATE)
    resume(generator, state)
    _sweep_tiles(rule, graph, order, np.float32(beta), tiles, generator, sweeps)
    suspend(generator, state)
