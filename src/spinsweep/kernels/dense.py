"""Single-spin updates of tiles of signs, where most pairs are coupled.

One look-up of 16 bits gives a site's field from a group of four spins. That rough field decides
most moves for certain; for the others, a second table adds what rounding left out. The sites of a
group gather their fields together, from rows that stay in cache for all tiles.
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
    fold,
    full,
    look_up,
    put,
    unfold,
    where,
)
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import registers, trailing_zeros
from spinsweep.kernels.random import STATE, resume, suspend
from spinsweep.kernels.spins import flip_allowance
from spinsweep.kernels.tiles import ONE, Span

GROUP = 4
STATES = 2**GROUP
ROW = 2 * GROUP  # the sites that a row of a table covers
RUN = 8  # rows whose sum must fit in 16 bits
BATCH = 8 * GROUP  # moves whose random numbers are drawn together
FINE = 2048  # units of the second table in one of the first
Four = tuple[Lanes, Lanes, Lanes, Lanes]


class Tables(NamedTuple):
    """Each site's are in a unit of its own."""

    fields: Array  # (rough or fine, group, row, site of the group, state of one of two groups)
    within: Array  # (site, site of its group): the couplings
    field: Array
    units: Array
    errors: Array  # by group: how far a rough field can be off


class Room(NamedTuple):
    keys: Array  # (tile, group, 32): the states of the groups
    allowances: Array  # (BATCH, 32)
    fields: Array  # (GROUP, 32)


@kernel
def fill_fields(matrix: Array, fields: Array) -> Array:
    """From couplings in each site's units, padded to whole rows. Returns `Tables.errors`."""
    errors = np.zeros(len(matrix) // GROUP, np.float32)
    for site in range(len(matrix)):
        error = 0.1 + 0.002 * len(errors)  # covers the rounding of floats
        for other in range(len(errors)):
            (a, b, c, d), worst = matrix[site, GROUP * other : GROUP * (other + 1)], 0.0
            rough = fields[0, site // GROUP, other // 2, site % GROUP]
            fine = fields[1, site // GROUP, other // 2, site % GROUP]
            first = other % 2 * STATES
            for state in range(STATES // 2):  # the opposite states give the opposite fields
                field = (a if state & 1 else -a) + (b if state & 2 else -b)
                field += (c if state & 4 else -c) - d
                whole, opposite = np.rint(field), first + STATES - 1 - state
                rest, worst = np.rint((field - whole) * FINE), max(worst, abs(field - whole))
                rough[first + state], rough[opposite] = whole, -whole
                fine[first + state], fine[opposite] = rest, -rest
            error += worst
        errors[site // GROUP] = max(errors[site // GROUP], error)
    return errors


@inlined
def _four(rows: Array, row: int) -> Four:
    return fetch(rows, row), fetch(rows, row + 1), fetch(rows, row + 2), fetch(rows, row + 3)


@inlined
def _put_key(spins: Four, group: int, keys: Array) -> None:
    key = full(group % 2 * STATES + 7.5)
    key = fma(spins[0], 0.5, key + spins[1]) + fma(spins[2], 2, spins[3] * 4)
    put(keys, group, fold(cast(key, np.int32)))


@inlined
def _add_row(fields: Array, row: int, even: Lanes, odd: Lanes, total: Lanes) -> Lanes:
    return total + (look_up(fields, row, even) + look_up(fields, row, odd))


@inlined
def _rough_fields(tables: Tables, keys: Array, group: int) -> Four:
    fields, rows = tables.fields, len(keys) >> 1
    first, site, h = group * rows, GROUP * group, tables.field
    w = x = y = z = cast(0, np.int32)
    for begin in range(0, rows, RUN):
        a = b = c = d = cast(0, np.int16)
        for row in range(begin, min(begin + RUN, rows)):
            even, odd, at = fetch(keys, 2 * row), fetch(keys, 2 * row + 1), GROUP * (first + row)
            a, b = _add_row(fields, at, even, odd, a), _add_row(fields, at + 1, even, odd, b)
            c, d = _add_row(fields, at + 2, even, odd, c), _add_row(fields, at + 3, even, odd, d)
        w, x, y, z = w + unfold(a), x + unfold(b), y + unfold(c), z + unfold(d)
    return (
        cast(w, np.float32) + h[site],
        cast(x, np.float32) + h[site + 1],
        cast(y, np.float32) + h[site + 2],
        cast(z, np.float32) + h[site + 3],
    )


@inlined
def _fine_field(tables: Tables, keys: Array, group: int, place: int) -> Floats:
    rows, total = len(keys) >> 1, cast(0, np.int32)
    for row in range(rows):
        at = GROUP * ((len(keys) + group) * rows + row) + place
        even, odd = fetch(keys, 2 * row), fetch(keys, 2 * row + 1)
        total = total + unfold(_add_row(tables.fields, at, even, odd, cast(0, np.int16)))
    return cast(total, np.float32) * (1 / FINE)


@inlined
def _flip(
    spin: Floats, field: Floats, allowance: Floats, scale: float, error: float
) -> tuple[Floats, bool]:
    """The spin's change, and whether such an error in the field could alter it in any chain."""
    excess = fma(field, spin, allowance * -scale)
    return where(excess < 0, spin * -2, 0), as_word(abs(excess) < error) != 0


@inlined
def _decide(
    J: Array, i: int, spins: Four, fields: Four, allowances: Four, scales: Array, error: float
) -> tuple[Four, int]:
    """A group's new spins, and a bit for each that is in doubt."""
    j, k, m = i + ONE, i + np.uint64(2), i + np.uint64(3)
    a, doubt_a = _flip(spins[0], fields[0], allowances[0], scales[i], error)
    b, doubt_b = _flip(spins[1], fma(a, J[j, 0], fields[1]), allowances[1], scales[j], error)
    field = fma(b, J[k, 1], fma(a, J[k, 0], fields[2]))
    c, doubt_c = _flip(spins[2], field, allowances[2], scales[k], error)
    field = fma(c, J[m, 2], fma(b, J[m, 1], fma(a, J[m, 0], fields[3])))
    d, doubt_d = _flip(spins[3], field, allowances[3], scales[m], error)
    new = spins[0] + a, spins[1] + b, spins[2] + c, spins[3] + d
    return new, doubt_a + 2 * doubt_b + 4 * doubt_c + 8 * doubt_d


@inlined
def _put_four(rows: Array, row: int, values: Four) -> None:
    put(rows, row, values[0])
    put(rows, row + 1, values[1])
    put(rows, row + 2, values[2])
    put(rows, row + 3, values[3])


@inlined
def _update_group(
    tables: Tables, room: Room, tile: Array, k: int, group: int, used: int, scales: Array
) -> None:
    keys, site, refined = room.keys[k], GROUP * group, 0
    error = tables.errors[group]
    _put_four(room.fields, 0, _rough_fields(tables, keys, group))
    while True:
        spins, fields = _four(tile, site), _four(room.fields, 0)
        limits = _four(room.allowances, used)
        new, doubts = _decide(tables.within, np.uint64(site), spins, fields, limits, scales, error)
        if not doubts & ~refined:
            break
        place: Any = np.int64(trailing_zeros(doubts & ~refined))
        put(room.fields, place, fetch(room.fields, place) + _fine_field(tables, keys, group, place))
        refined |= 1 << place
    _put_four(tile, site, new)
    _put_key(new, group, keys)


@kernel
def sweep(
    tables: Tables,
    heat_bath: bool,
    room: Room,
    beta: float,
    tiles: Array,
    state: Array,
    sweeps: Span,
) -> None:
    """The sites that fill up the last row are free spins."""
    generator, groups, used = registers(STATE), room.keys.shape[1], BATCH
    scales = np.empty(len(tables.units), np.float32)
    for site, unit in enumerate(tables.units):
        scales[site] = 0.5 / (beta * unit)
    resume(generator, state)
    for k in range(len(tiles)):
        for group in range(groups):
            _put_key(_four(tiles[k], GROUP * group), group, room.keys[k])
    for _ in range(sweeps[0], sweeps[1]):
        for group in range(groups):
            for k in range(len(tiles)):
                if used == BATCH:
                    for row in range(BATCH):
                        put(room.allowances, row, flip_allowance(heat_bath, generator))
                    used = 0
                _update_group(tables, room, tiles[k], k, group, used, scales)
                used += GROUP
    suspend(generator, state)
