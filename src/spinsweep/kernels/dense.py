"""Single-spin updates of tiles of signs, where most pairs are coupled.

One look-up of 16 bits gives a site's field from a group of four spins. That rough field decides
most moves for certain; for the others, a second table adds what rounding left out. The sites of a
group gather their fields together, from rows that stay in cache for all tiles.
"""

from typing import NamedTuple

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
    look_up,
    put,
    where,
)
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import registers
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


class Room(NamedTuple):
    keys: Array  # (tile, group, 32): the states of the groups
    allowances: Array  # (BATCH, 32)


@kernel
def fill_fields(matrix: Array, fields: Array) -> None:
    """From couplings in each site's units, padded to whole rows."""
    for site in range(len(matrix)):
        for other in range(len(matrix) // GROUP):
            a, b, c, d = matrix[site, GROUP * other : GROUP * (other + 1)]
            for state in range(STATES):
                field = (a if state & 1 else -a) + (b if state & 2 else -b)
                field += (c if state & 4 else -c) + (d if state & 8 else -d)
                place = site // GROUP, other // 2, site % GROUP, other % 2 * STATES + state
                fields[(0, *place)] = np.rint(field)
                fields[(1, *place)] = np.rint((field - np.rint(field)) * FINE)


@inlined
def _four(rows: Array, row: int) -> Four:
    return fetch(rows, row), fetch(rows, row + 1), fetch(rows, row + 2), fetch(rows, row + 3)


@inlined
def _put_key(spins: Four, group: int, keys: Array) -> None:
    key = full(group % 2 * STATES + 7.5)
    key = fma(spins[0], 0.5, key + spins[1]) + fma(spins[2], 2, spins[3] * 4)
    put(keys, group, cast(key, np.int16))


@inlined
def _add_row(fields: Array, row: int, even: Lanes, odd: Lanes, total: Lanes) -> Lanes:
    return total + (look_up(fields, row, even) + look_up(fields, row, odd))


@inlined
def _add(total: Floats, part: Lanes, share: float) -> Floats:
    return fma(cast(part, np.float32), share, total)


@inlined
def _gather(fields: Array, keys: Array, first: int, share: float, sums: Four) -> Four:
    """Add a share of the fields from the table's rows that begin with `first`."""
    rows = len(keys) >> 1
    for begin in range(0, rows, RUN):
        a = b = c = d = cast(0, np.int16)
        for row in range(begin, min(begin + RUN, rows)):
            even, odd, at = fetch(keys, 2 * row), fetch(keys, 2 * row + 1), GROUP * (first + row)
            a, b = _add_row(fields, at, even, odd, a), _add_row(fields, at + 1, even, odd, b)
            c, d = _add_row(fields, at + 2, even, odd, c), _add_row(fields, at + 3, even, odd, d)
        sums = (
            _add(sums[0], a, share),
            _add(sums[1], b, share),
            _add(sums[2], c, share),
            _add(sums[3], d, share),
        )
    return sums


@inlined
def _flip(spin: Floats, field: Floats, allowance: Floats, scale: float) -> tuple[Floats, Floats]:
    """The spin's change, and by how much the field would have to be off for another outcome."""
    excess = fma(field, spin, allowance * -scale)
    return where(excess < 0, spin * -2, 0), abs(excess)


@inlined
def _decide(
    tables: Tables, site: int, spins: Four, fields: Four, allowances: Four, scales: Array
) -> tuple[Four, Floats]:
    """A group's new spins, and the least of their margins."""
    J, (j, k, m) = tables.within, (site + ONE, site + np.uint64(2), site + np.uint64(3))
    a, margin_a = _flip(spins[0], fields[0], allowances[0], scales[site])
    b, margin_b = _flip(spins[1], fma(a, J[j, 0], fields[1]), allowances[1], scales[j])
    field = fma(b, J[k, 1], fma(a, J[k, 0], fields[2]))
    c, margin_c = _flip(spins[2], field, allowances[2], scales[k])
    field = fma(c, J[m, 2], fma(b, J[m, 1], fma(a, J[m, 0], fields[3])))
    d, margin_d = _flip(spins[3], field, allowances[3], scales[m])
    new = spins[0] + a, spins[1] + b, spins[2] + c, spins[3] + d
    return new, min(min(min(margin_a, margin_b), margin_c), margin_d)


@inlined
def _update_group(
    tables: Tables, room: Room, tile: Array, k: int, group: int, used: int, scales: Array
) -> None:
    keys, site, h = room.keys[k], GROUP * group, tables.field
    groups, rows = len(keys), len(keys) >> 1
    fields = full(h[site]), full(h[site + 1]), full(h[site + 2]), full(h[site + 3])
    fields = _gather(tables.fields, keys, group * rows, 1.0, fields)
    new, margin = _decide(
        tables, np.uint64(site), _four(tile, site), fields, _four(room.allowances, used), scales
    )
    if as_word(margin < 0.51 * groups):  # rounding moved each look-up by at most a half
        fields = _gather(tables.fields, keys, (groups + group) * rows, 1 / FINE, fields)
        new, _ = _decide(
            tables, np.uint64(site), _four(tile, site), fields, _four(room.allowances, used), scales
        )
    put(tile, site, new[0])
    put(tile, site + 1, new[1])
    put(tile, site + 2, new[2])
    put(tile, site + 3, new[3])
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
