"""Gibbs updates, energies and exact draws for factors of any order over any values.

For updates, a tile holds the values of 32 chains as one row of floats per variable.
"""

import math
from typing import NamedTuple

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.floats import Floats, fetch, flip_square, fma, full, look_up, put, where
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import Registers, registers
from spinsweep.kernels.elementary import KEY, log, uniform
from spinsweep.kernels.random import STATE, resume, suspend

NARROW = 16  # the longest row of a table that one permutation can read
WIDE = 256  # up to here, a permutation for each part of a row beats reading lane by lane
MANY = 60  # a variable with more values than this reads them in vectors, chain by chain
SQUARE = 16
STEP = 1.5
POWERS = np.array([math.exp(-STEP * k) for k in range(NARROW - 1)] + [0], np.float32)
ONE = np.uint64(1)
MOST_ROWS = np.uint64(2**62 - 1)  # as a mask, it spares a slice the test for a negative start


class Program(NamedTuple):
    """The updates of a sweep, as two streams that are read from front to back.

    For each variable `code` has its number, its size and its count of links, and `tables` has its
    own log weights. For each link, `code` has the count of the other variables and each one's
    number and size, and `tables` a row over their states for each value. A binary variable has
    only the differences between its two values, and one with MANY has a row over its values for
    each state of the others.
    """

    code: Array
    tables: Array  # then 16 zeros and POWERS, which LLVM would read lane by lane as a constant
    scores: Array  # (value, chain)
    by_chain: Array  # (chain, value); both have values in multiples of 32
    spare: Array  # two rows of 32


@inlined
def _exp(x: Floats, powers: Array) -> Floats:
    """Of x ≤ 0. It is exactly 0 below about -22."""
    x = max(x, -STEP * (NARROW - 1))
    key = fma(x, -1 / STEP, KEY)
    r = fma(key - KEY, STEP, x)
    series = fma(r, fma(r, fma(r, fma(r, 1 / 40320, 1 / 5040), 1 / 720), 1 / 120), 1 / 24)
    return look_up(powers, 0, key) * fma(r, fma(r, fma(r, fma(r, series, 1 / 6), 0.5), 1), 1)


@inlined
def _link(code: Array, at: np.uint64, tile: Array) -> tuple[Floats, np.uint64, np.uint64]:
    """The others' joint state plus KEY, the count of such states, and the next place in `code`."""
    state, width = fetch(tile, code[at + ONE]), np.uint64(code[at + ONE + ONE])
    end = at + ONE + np.uint64(2 * code[at])
    at += np.uint64(3)
    while at < end:
        state = fma(state, code[at + ONE], fetch(tile, code[at]))
        width *= np.uint64(code[at + ONE])
        at += np.uint64(2)
    return state + KEY, width, end


@inlined
def _read(tables: Array, row: int, width: int, keys: Floats, spare: Array) -> Floats:
    """Each chain's entry of a row, for keys that are its place plus KEY."""
    if width <= NARROW:
        return look_up(tables[row & MOST_ROWS :], 0, keys)
    if width <= WIDE:
        found = full(0)
        for part in range(np.uint64(0), width, np.uint64(NARROW)):
            entries = look_up(tables[(row + np.uint64(part)) & MOST_ROWS :], 0, keys)
            found = where(keys < KEY, found, entries)
            keys = keys - NARROW
        return found
    put(spare, 0, keys)
    places = spare.view(np.uint32)
    for lane in range(FLOAT_LANES):
        spare[FLOAT_LANES + lane] = tables[row + (places[lane] & np.uint64(KEY - 1))]
    return fetch(spare, 1)


@inlined
def _coin(log_odds: Floats, generator: Registers) -> Floats:
    # Small uniform numbers are the accurate ones, so they stand for the less likely value.
    u = uniform(generator)
    against = max(log_odds, 0 - log_odds) < log((1 - u) / u + 1e-30)
    likely = where(log_odds > 0, 1, 0)
    return where(against, 1 - likely, likely)


@inlined
def _choice(scores: Array, powers: Array, size: int, beta: float, generator: Registers) -> Floats:
    best, total, value = full(-np.inf), full(0), full(0)
    for k in range(size):
        best = max(best, fetch(scores, k))
    for k in range(size):
        total = total + _exp((fetch(scores, k) - best) * beta, powers)
        put(scores, k, total)
    mark = total * uniform(generator)
    for k in range(size):
        value = where(fetch(scores, k) < mark, value + 1, value)
    return value


@inlined
def _score_by_value(
    program: Program,
    tile: Array,
    at: np.uint64,
    row: np.uint64,
    size: int,
    links: int,
    share: float,
) -> tuple[np.uint64, np.uint64]:
    """Fill in `scores`, and return the next places in the two streams."""
    code, tables, scores, spare = program.code, program.tables, program.scores, program.spare
    for k in range(size):
        put(scores, k, full(tables[row]))
        row += ONE
    for _ in range(links):
        others, width, at = _link(code, at, tile)
        for k in range(size):
            # Were the keys the same for each k, LLVM would read the rows lane by lane.
            keys = others + (NARROW * k if width <= NARROW else 0)
            entries = _read(tables, row, width, keys, spare)
            put(scores, k, fma(entries, share, fetch(scores, k)))
            row += width
    return at, row


@inlined
def _score_by_chain(
    program: Program,
    tile: Array,
    at: np.uint64,
    row: np.uint64,
    size: int,
    links: int,
    share: float,
) -> tuple[np.uint64, np.uint64]:
    """The same for MANY values."""
    code, tables, scores, by_chain, spare = program
    vectors, stride = (np.int64(size) - 1) // FLOAT_LANES + 1, by_chain.shape[1] // FLOAT_LANES
    for chain in range(FLOAT_LANES):
        for k in range(vectors):
            put(by_chain, chain * stride + k, fetch(tables[row & MOST_ROWS :], k))
    row += size
    for _ in range(links):
        others, width, at = _link(code, at, tile)
        put(spare, 0, others)
        for chain in range(FLOAT_LANES):
            state = spare.view(np.uint32)[chain] & np.uint64(KEY - 1)
            entries = tables[(row + state * size) & MOST_ROWS :]
            for k in range(vectors):
                place = chain * stride + k
                put(by_chain, place, fma(fetch(entries, k), share, fetch(by_chain, place)))
        row += width * size
    for value in range(0, np.int64(size), SQUARE):
        for chain in range(0, FLOAT_LANES, SQUARE):
            flip_square(by_chain, chain, value, scores, value, chain)
    return at, row


@kernel
def gibbs(
    program: Program, tiles: Array, beta: float, share: float, state: Array, sweeps: int
) -> None:
    """Links count with `share` of their strength."""
    generator = registers(STATE)
    resume(generator, state)
    for tile in tiles:
        for _ in range(sweeps):
            _sweep(program, tile, beta, share, generator)
    suspend(generator, state)


@inlined
def _sweep(program: Program, tile: Array, beta: float, share: float, generator: Registers) -> None:
    code, tables, scores, spare = program.code, program.tables, program.scores, program.spare
    at, row = np.uint64(0), np.uint64(0)
    while at < len(code):
        variable, size, links = code[at], np.uint64(code[at + ONE]), code[at + ONE + ONE]
        at += np.uint64(3)
        if size == 2:
            log_odds = full(tables[row])
            row += ONE
            for _ in range(links):
                others, width, at = _link(code, at, tile)
                log_odds = fma(_read(tables, row, width, others, spare), share, log_odds)
                row += width
            put(tile, variable, _coin(log_odds * beta, generator))
            continue
        if size > MANY:
            at, row = _score_by_chain(program, tile, at, row, size, links, share)
        else:
            at, row = _score_by_value(program, tile, at, row, size, links, share)
        put(tile, variable, _choice(scores, tables[-NARROW:], size, beta, generator))


@kernel
def add_tables(values: Array, scopes: Array, shape: Array, tables: Array, total: Array) -> None:
    """Add to each chain's total its entries of flat tables of one shape. Values are by variable."""
    index = np.empty(len(total), np.uint32)
    for factor in range(len(scopes)):
        table, first, last = tables[factor], scopes[factor, 0], scopes[factor, -1]
        if len(shape) <= 2 and shape[0] == 2 and shape[-1] == 2:
            # Choices run on many chains at once, and look-ups do not.
            a, b, c, d = table[0], table[1], table[-2], table[-1]
            for chain in range(len(total)):
                high = values[last, chain]
                low_row, high_row = b if high else a, d if high else c
                total[chain] += high_row if values[first, chain] else low_row
            continue
        index[:] = 0
        for place in range(len(shape)):
            variable, size = scopes[factor, place], np.uint32(shape[place])
            for chain in range(len(total)):
                index[chain] = index[chain] * size + values[variable, chain]
        for chain in range(len(total)):
            total[chain] += table[index[chain]]


@kernel
def draw_in_order(
    cliques: Array, first: Array, sizes: Array, chances: Array, uniforms: Array, values: Array
) -> None:
    """Draw the first variable of each clique from its flat table, given the others."""
    index, start = np.empty(values.shape[1], np.int64), 0
    for step in range(len(first) - 1):
        variable, width = cliques[first[step]], 1
        index[:] = 0
        for other in cliques[first[step] + 1 : first[step + 1]]:
            width *= sizes[other]
            for chain in range(len(index)):
                index[chain] = index[chain] * sizes[other] + values[other, chain]
        for chain in range(len(index)):
            left = uniforms[step, chain]
            for value in range(sizes[variable]):
                chance = chances[start + value * width + index[chain]]
                if chance > 0 and left >= 0:
                    values[variable, chain] = value
                left -= chance
        start += width * sizes[variable]
