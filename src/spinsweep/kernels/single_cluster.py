"""Wolff's move for any spins, couplings of any sign, and any graph, one chain at a time.

Mirrors and projections are those of `clusters`.
"""

from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.floats import put
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.base.vector import LANES, Registers, registers, store
from spinsweep.kernels.elementary import ROOT_2, cos_turns, heat
from spinsweep.kernels.random import STATE, draw, resume, suspend
from spinsweep.kernels.tiles import ONE, Links, terms_of

HEAT_ROWS = 16


class Flip(NamedTuple):
    """For ±1."""

    unused: int


class Exchange(NamedTuple):
    """For colors: a and b trade places."""

    q: int


class Reflection(NamedTuple):
    """For angles in units of 1 / period of a turn: x becomes a - x."""

    period: int  # q, or 1 for any angle


def _draw_flip(kind: Flip, word: int, own: float) -> tuple[float, float]:
    return 0.0, 0.0


def _draw_exchange(kind: Exchange, word: int, own: float) -> tuple[float, float]:
    """The seed's color and another."""
    step = 1 + ((np.int64(word >> np.uint64(32)) * (kind.q - 1)) >> 32)
    return own, float((np.int64(own) + step) % kind.q)


def _draw_reflection(kind: Reflection, word: int, own: float) -> tuple[float, float]:
    # All q mirrors of a clock: for even q, half of them pass between the hours.
    share = (word >> np.uint64(11)) * 2.0**-53
    return (np.floor(share * kind.period) if kind.period > 1 else share), 0.0


def _project_reflection(kind: Reflection, value: float, a: float, b: float) -> float:
    return ROOT_2 * cos_turns((value - a / 2) * (1 / kind.period) - 0.25)


def _mirror_reflection(kind: Reflection, value: float, a: float, b: float) -> float:
    return a - value + (kind.period if a < value else 0)


_draw = by_class({Flip: _draw_flip, Exchange: _draw_exchange, Reflection: _draw_reflection})
_project = by_class(
    {
        Flip: lambda kind, value, a, b: ROOT_2 * value,
        Exchange: lambda kind, value, a, b: 1.0 * (value == a) - (value == b),
        Reflection: _project_reflection,
    }
)
_mirror = by_class(
    {
        Flip: lambda kind, value, a, b: -value,
        Exchange: lambda kind, value, a, b: a + b - value,
        Reflection: _mirror_reflection,
    }
)


@inlined
def _next_heat(generator: Registers, heats: Array, used: np.uint64) -> np.uint64:
    """The index of an unused heat."""
    if used + ONE < np.uint64(len(heats)):
        return used + ONE
    for row in range(HEAT_ROWS):
        put(heats, row, max(heat(generator), 0))
    return np.uint64(0)


@inlined
def _next_word(generator: Registers, words: Array, used: int) -> int:
    if used + 1 < LANES:
        return used + 1
    store(words, 0, draw(generator))
    return 0


@kernel
def flip_clusters(
    kind: Any,
    links: Links,
    values: Array,
    along_field: float,
    beta: float,
    state: Array,
    clusters: int,
) -> None:
    """On each row of `values`. The field, at `along_field`, accepts or refuses a whole cluster."""
    sites = values.shape[1]
    queue, taken = np.empty(sites + 1, np.uint32), np.zeros(sites + 1, np.uint8)
    taken[sites] = 1  # the site that pads the terms
    heats, words = np.empty(HEAT_ROWS * FLOAT_LANES, np.float32), np.empty(LANES, np.uint64)
    used, word, last = np.uint64(len(heats)), LANES, np.uint32(sites - 1)
    generator = registers(STATE)
    resume(generator, state)
    for row in values:
        for _ in range(clusters):
            word = _next_word(generator, words, word)
            seed = words[word] % np.uint64(sites + 1)
            if taken[seed]:  # doing nothing breaks the period of 2 at high T
                continue
            word = _next_word(generator, words, word)
            a, b = _draw(kind, words[word], float(row[seed]))
            taken[seed], queue[0], done, size, in_field = 1, seed, np.uint64(0), ONE, 0.0
            while done < size:
                site = queue[done]
                done += ONE
                own = _project(kind, row[site], a, b) * beta
                in_field += own * links.field[site]
                for term in terms_of(links, site):
                    other, used = links.others[term, 0], _next_heat(generator, heats, used)
                    cost = own * links.weights[term] * _project(kind, row[min(other, last)], a, b)
                    joins = np.uint8(cost > heats[used]) & (taken[other] ^ 1)
                    taken[other] |= joins
                    queue[size] = other
                    size += np.uint64(joins)
            used = _next_heat(generator, heats, used)
            accepted = in_field * _project(kind, along_field, a, b) <= heats[used]
            for site in queue[:size]:
                taken[site] = 0
                if accepted:
                    row[site] = _mirror(kind, row[site], a, b)
    suspend(generator, state)
