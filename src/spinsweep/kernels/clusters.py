"""Cluster moves for any spins, couplings of any sign, and any graph.

A move is a mirror: it swaps up and down, two colors, or angles across an axis. Each spin's
projection p onto it makes an Ising model, in which mirroring one end of a bond costs J p p.
"""

from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.floats import put
from spinsweep.base.jit import by_class, inlined, kernel
from spinsweep.base.vector import LANES, Registers, registers, store
from spinsweep.kernels.elementary import exponential, sin_turns
from spinsweep.kernels.random import STATE, draw, resume, suspend
from spinsweep.kernels.spins import ONE, Links

ROOT_2 = 2**0.5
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


def _draw_flip(kind: Flip, word: int, own: float, any_color: bool) -> tuple[float, float]:
    return 0.0, 0.0


def _draw_exchange(kind: Exchange, word: int, own: float, any_color: bool) -> tuple[float, float]:
    """One color is `own`, unless that is negative. The other differs, unless any will do."""
    high, low = np.int64(word >> np.uint64(32)), np.int64(word & np.uint64(2**32 - 1))
    first = np.int64(own) if own >= 0 else (high * kind.q) >> 32
    step = (low * kind.q) >> 32 if any_color else 1 + ((low * (kind.q - 1)) >> 32)
    return float(first), float((first + step) % kind.q)


def _draw_reflection(
    kind: Reflection, word: int, own: float, any_color: bool
) -> tuple[float, float]:
    # All q mirrors of a clock: for even q, half of them pass between the hours.
    share = (word >> np.uint64(11)) * 2.0**-53
    return (np.floor(share * kind.period) if kind.period > 1 else share), 0.0


def _project_reflection(kind: Reflection, value: float, a: float, b: float) -> float:
    return ROOT_2 * sin_turns((value - a / 2) * (1 / kind.period))


def _mirror_reflection(kind: Reflection, value: float, a: float, b: float) -> float:
    return a - value + (kind.period if a < value else 0)


_draw = by_class({Flip: _draw_flip, Exchange: _draw_exchange, Reflection: _draw_reflection})
_project = by_class(
    {
        Flip: lambda kind, value, a, b: ROOT_2 * value,
        Exchange: lambda kind, value, a, b: 1.0 * (value == a) - ((value == b) & (a != b)),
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
    """The index of an unused exponential number."""
    if used + ONE < np.uint64(len(heats)):
        return used + ONE
    for row in range(HEAT_ROWS):
        put(heats, row, exponential(generator))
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
    single: bool,
    recolor: bool,
    state: Array,
    passes: int,
) -> None:
    """Wolff's move if `single`, and otherwise Swendsen-Wang's, on each row of `values`.

    With `recolor`, for a Potts ferromagnet, each cluster takes any color. The field, whose value
    is `along_field`, accepts or refuses a whole cluster.
    """
    sites = values.shape[1]
    queue, taken = np.empty(sites + 1, np.uint32), np.zeros(sites + 1, np.uint8)
    taken[sites] = 1  # the site that pads the terms
    heats, words = np.empty(HEAT_ROWS * FLOAT_LANES, np.float32), np.empty(LANES, np.uint64)
    heat, word, last = np.uint64(len(heats)), LANES, np.uint32(sites - 1)
    generator = registers(STATE)
    resume(generator, state)
    for row in values:
        for _ in range(passes):
            word = _next_word(generator, words, word)
            a, b = _draw(kind, words[word], -1.0, False)
            word = _next_word(generator, words, word)
            # A seed past the last site does nothing, which breaks the period of 2 at high T.
            begin = np.int64(words[word] % np.uint64(sites + 1)) if single else 0
            size = np.uint64(0)
            for seed in range(begin, min(begin + 1, sites) if single else sites):
                if taken[seed]:
                    continue
                word = _next_word(generator, words, word)
                if single or recolor:
                    a, b = _draw(kind, words[word], float(row[seed]), recolor and not single)
                taken[seed], queue[size], first, done, in_field = 1, seed, size, size, 0.0
                size += ONE
                while done < size:
                    site = queue[done]
                    done += ONE
                    own = _project(kind, row[site], a, b)
                    in_field += own * links.field[site]
                    for term in range(
                        np.uint64(links.first[site]), np.uint64(links.first[site + ONE])
                    ):
                        other, heat = links.others[term, 0], _next_heat(generator, heats, heat)
                        cost = (
                            own
                            * beta
                            * links.weights[term]
                            * _project(kind, row[min(other, last)], a, b)
                        )
                        joins = np.uint8(cost > heats[heat]) & (taken[other] ^ 1)
                        taken[other] |= joins
                        queue[size] = other
                        size += np.uint64(joins)
                heat = _next_heat(generator, heats, heat)
                accepted = beta * in_field * _project(kind, along_field, a, b) <= heats[heat]
                if accepted and (single or recolor or words[word] & ONE):
                    for member in range(first, size):
                        # Spins that the mirror leaves alone are clusters of their own.
                        if _project(kind, row[queue[member]], a, b) and not (recolor and a == b):
                            row[queue[member]] = _mirror(kind, row[queue[member]], a, b)
            for member in range(size):
                taken[queue[member]] = 0
    suspend(generator, state)
