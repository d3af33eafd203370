"""Swendsen-Wang passes on tiles, for any spins, couplings of any sign, and any links.

A move is a mirror: it swaps up and down, two colors, or angles across an axis. Each spin's
projection p onto it makes an Ising model, in which mirroring one end of a bond costs J p p. In a
Potts ferromagnet each cluster takes any color instead.

All chains draw their bonds and hand on the lowest label at once. Only where two labels meet does
a chain go on alone, with union-find.
"""

from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.floats import Floats, as_word, cast, fetch, fma, full, put, where
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.base.vector import Registers, registers, trailing_zeros
from spinsweep.kernels.elementary import ROOT_2, cos_sin, heat, proposal, uniform
from spinsweep.kernels.random import STATE, resume, suspend
from spinsweep.kernels.spins import trim_arrow
from spinsweep.kernels.tiles import (
    ONE,
    Arrows,
    Colors,
    Hands,
    Links,
    Signs,
    Span,
    put_hour,
    terms_of,
    weight,
)

Mirror = tuple[Floats, Floats, Floats]  # its meaning depends on the form


class FreeColors(NamedTuple):
    """Colors with no negative coupling."""

    q: int


def _draw_pair(form: Colors, generator: Registers) -> Mirror:
    a = proposal(generator, form.q)[0]
    b = a + 1 + proposal(generator, form.q - 1)[0]
    return a, where(b < form.q, b, b - form.q), a


@inlined
def _normal(turns: Floats) -> tuple[Floats, Floats]:
    """To the mirror that takes x turns to `turns` - x, with a length of √2."""
    cos, sin = cos_sin(turns * 0.5)
    return sin * -ROOT_2, cos * ROOT_2


def _draw_hour(form: Hands, generator: Registers) -> Mirror:
    # All q mirrors of a clock: for even q, half of them pass between the hours.
    hour = proposal(generator, form.q)[0]
    x, y = _normal(hour * (1 / form.q))
    return x, y, hour


def _draw_axis(form: Arrows, generator: Registers) -> Mirror:
    x, y = _normal(uniform(generator))
    return x, y, x


_draw = by_class(
    dict.fromkeys([Signs, FreeColors], lambda form, generator: (full(0), full(0), full(0)))
    | {Colors: _draw_pair, Hands: _draw_hour, Arrows: _draw_axis}
)


@inlined
def _color(tile: Array, site: int) -> Floats:
    return cast(fetch(tile, site), np.float32)


@inlined
def _side(color: Floats, mirror: Mirror) -> Floats:
    return where(color == mirror[0], 1, where(color == mirror[1], -1, 0))


@inlined
def _along(tile: Array, row: int, mirror: Mirror) -> Floats:
    return fma(fetch(tile, row), mirror[0], fetch(tile, row + 1) * mirror[1])


_project = by_class(
    {
        Signs: lambda form, tile, site, mirror: fetch(tile, site) * ROOT_2,
        FreeColors: lambda form, tile, site, mirror: _color(tile, site),
        Colors: lambda form, tile, site, mirror: _side(_color(tile, site), mirror),
        Hands: lambda form, tile, site, mirror: _along(tile, 3 * site, mirror),
        Arrows: lambda form, tile, site, mirror: _along(tile, 2 * site, mirror),
    }
)
_MIRRORED = Signs, Colors, Hands, Arrows
# What a bond of J = 1 loses if one end moves alone, from the projections of both.
_tension = by_class(
    dict.fromkeys(_MIRRORED, lambda form, left, right: left * right)
    | {FreeColors: lambda form, left, right: where(left == right, 1, 0)}
)
# What a spin adds to its cluster in a field of 1, from its projection.
_charge = by_class(
    dict.fromkeys(_MIRRORED, lambda form, own: own) | {FreeColors: lambda form, own: full(1)}
)
_options = by_class(dict.fromkeys(_MIRRORED, lambda form: 2) | {FreeColors: lambda form: form.q})


@inlined
def _minus(total: Floats, part: Floats, q: int) -> Floats:
    return where(total < part, total + q, total) - part


def _field_cost_free(form: FreeColors, mirror: Mirror, own: Floats, option: Floats) -> Floats:
    return where(own == 0, 1, 0) - where(own == option, 1, 0)


# What a cluster loses per unit of charge by taking an option.
_field_cost = by_class(
    {
        Signs: lambda form, mirror, own, option: full(ROOT_2),
        FreeColors: _field_cost_free,
        Colors: lambda form, mirror, own, option: _side(full(0), mirror),
        Hands: lambda form, mirror, own, option: mirror[0],
        Arrows: lambda form, mirror, own, option: mirror[0],
    }
)


def _move_sign(form: Signs, tile: Array, site: int, mirror: Mirror, option: Floats) -> None:
    put(tile, site, where(option > 0, -fetch(tile, site), fetch(tile, site)))


def _move_free(form: FreeColors, tile: Array, site: int, mirror: Mirror, option: Floats) -> None:
    color = _color(tile, site)
    put(tile, site, cast(where(option < 0, color, _minus(option, color, form.q)), np.uint16))


def _move_color(form: Colors, tile: Array, site: int, mirror: Mirror, option: Floats) -> None:
    color = _color(tile, site)
    other = fma(_side(color, mirror), mirror[1] - mirror[0], color)
    put(tile, site, cast(where(option > 0, other, color), np.uint16))


def _move_hand(form: Hands, tile: Array, site: int, mirror: Mirror, option: Floats) -> None:
    hour = fetch(tile, 3 * site + 2)
    put_hour(form, tile, site, where(option > 0, _minus(mirror[2], hour, form.q), hour))


def _move_arrow(form: Arrows, tile: Array, site: int, mirror: Mirror, option: Floats) -> None:
    shift = where(option > 0, -_along(tile, 2 * site, mirror), 0)
    cos, sin = fetch(tile, 2 * site), fetch(tile, 2 * site + 1)
    trim_arrow(tile, site, fma(shift, mirror[0], cos), fma(shift, mirror[1], sin))


_move = by_class(
    {
        Signs: _move_sign,
        FreeColors: _move_free,
        Colors: _move_color,
        Hands: _move_hand,
        Arrows: _move_arrow,
    }
)


@inlined
def _label(
    form: Any,
    links: Links,
    tile: int,
    projections: Array,
    beta: float,
    generator: Registers,
    parent: Array,
    meetings: Array,
) -> None:
    """Give each site the lowest label that a frozen bond brings, and note the other labels."""
    for site in range(np.uint64(len(parent))):
        own, label = fetch(projections, site), cast(site, np.uint32)
        for term in terms_of(links, site):
            other = links.others[term, 0]
            strength = weight(links.weights, tile, term) * beta
            cost = _tension(form, own, fetch(projections, other)) * strength
            frozen = cost > max(heat(generator), 0)
            label = where(frozen, min(label, fetch(parent, other)), label)
            meetings[term] = as_word(frozen)
        put(parent, site, label)
        for term in terms_of(links, site):
            meetings[term] &= as_word(fetch(parent, links.others[term, 0]) != label)


@inlined
def _unite(links: Links, meetings: Array, live: int, parent: Array) -> None:
    """Join clusters under the lower root, so that parents precede their children."""
    for site in range(np.uint64(len(parent))):
        for term in terms_of(links, site):
            other, lanes = links.others[term, 0], np.uint64(meetings[term] & live)
            while lanes:
                lane = trailing_zeros(lanes)
                lanes &= lanes - ONE
                left, right = parent[site, lane], parent[other, lane]
                a, b = parent[left, lane], parent[right, lane]
                while (parent[a, lane] != a) | (parent[b, lane] != b):
                    parent[a, lane] = parent[parent[a, lane], lane]
                    parent[b, lane] = parent[parent[b, lane], lane]
                    a, b = parent[a, lane], parent[b, lane]
                root = min(a, b)
                parent[max(a, b), lane] = parent[left, lane] = parent[right, lane] = root


@inlined
def _gather_charges(
    form: Any, field: Array, projections: Array, parent: Array, chains: int, charges: Array
) -> None:
    """Leave each cluster's total at its root. In float32 a million terms would be off by 1%."""
    for site in range(len(parent)):
        put(charges, site, cast(_charge(form, fetch(projections, site)) * field[site], np.float64))
    spare = np.uint64(len(parent))
    for site in range(len(parent) - 1, -1, -1):
        put(charges, spare, fetch(charges, site))
        put(charges, site, cast(0, np.float64))  # a root takes its own back
        for lane in range(np.uint64(chains)):
            charges[parent[np.uint64(site), lane], lane] += charges[spare, lane]


@kernel
def swendsen_wang(
    form: Any, links: Links, beta: float, chains: int, tiles: Array, state: Array, passes: Span
) -> None:
    """`links` has each bond once, at its later site. A field accepts or refuses a whole cluster."""
    shape, in_field = (len(links.field), FLOAT_LANES), links.field.any()
    parent, meetings = np.empty(shape, np.uint32), np.empty(len(links.others), np.uint32)
    values = np.empty(shape, np.float32)  # each site's projection, and then its cluster's option
    charges = np.empty((shape[0] * in_field + 1, FLOAT_LANES))  # the last row is spare
    generator = registers(STATE)
    resume(generator, state)
    for k, tile in enumerate(tiles):
        live = min(FLOAT_LANES, chains - k * FLOAT_LANES)
        for _ in range(passes[0], passes[1]):
            mirror = _draw(form, generator)
            for site in range(shape[0]):
                put(values, site, _project(form, tile, site, mirror))
            _label(form, links, k, values, np.float32(beta), generator, parent, meetings)
            _unite(links, meetings, (1 << live) - 1, parent)
            if in_field:
                _gather_charges(form, links.field, values, parent, live, charges)
            for site in range(shape[0]):
                option, allowance = proposal(generator, _options(form))
                if in_field:
                    each = _field_cost(form, mirror, fetch(values, site), option)
                    cost = each * cast(fetch(charges, site), np.float32) * beta
                    option = where(cost < allowance, option, -1)
                put(values, site, option)
            for site in range(np.uint64(shape[0])):
                for lane in range(np.uint64(live)):
                    values[site, lane] = values[parent[site, lane], lane]
            for site in range(shape[0]):
                _move(form, tile, site, mirror, fetch(values, site))
    suspend(generator, state)
