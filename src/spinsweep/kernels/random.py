"""512 random bits at a time, each set with an exact probability of its own."""

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined
from spinsweep.base.vector import (
    LANES,
    Registers,
    Vector,
    any_bit,
    below,
    load,
    select,
    splat,
    store,
)

HEAD = 8  # leading bits of a uniform number that are compared as bit planes
THRESHOLD = HEAD + 1  # words that describe one probability
STATE = 4  # vectors in a generator


def new_state(rng: np.random.Generator) -> Array:
    """The state of eight xoshiro256++ generators."""
    return rng.bit_generator.random_raw(STATE * LANES)


def thresholds(probabilities: Array | float) -> Array:
    """Along a new last axis: HEAD bit planes, most significant first, then the next 64 bits."""
    scaled = np.asarray(probabilities, float)[..., None] * 2**HEAD
    head = np.minimum(np.floor(scaled), 2**HEAD - 1)
    planes = (head.astype(np.uint64) >> np.arange(HEAD, dtype=np.uint64)[::-1]) & np.uint64(1)
    tail = np.minimum((scaled - head) * 2.0**64, np.nextafter(2.0**64, 0))
    return np.concatenate([planes * ~np.uint64(0), tail.astype(np.uint64)], axis=-1)


@inlined
def resume(generator: Registers, state: Array) -> None:
    for index in range(STATE):
        generator[index] = load(state, index * LANES)


@inlined
def suspend(generator: Registers, state: Array) -> None:
    for index in range(STATE):
        store(state, index * LANES, generator[index])


@inlined
def draw(generator: Registers) -> Vector:
    a, b, c, d = generator[0], generator[1], generator[2], generator[3]
    total, mixed = a + d, d ^ b
    generator[0] = a ^ mixed
    generator[1] = b ^ c ^ a
    generator[2] = c ^ a ^ (b << splat(17))
    generator[3] = (mixed << splat(45)) | (mixed >> splat(19))
    return ((total << splat(23)) | (total >> splat(41))) + a


@inlined
def _settle_tie(
    generator: Registers, tied: Vector, members: Registers, classes: int, table: Array, tail: int
) -> tuple[Vector, Vector]:
    """Compare 64 more bits for the first tie of each lane. Returns the wins, and the other ties."""
    rest, bits = tied & (tied - splat(1)), draw(generator)
    wins = below(bits, splat(table[tail]))
    for c in range(1, classes):
        wins = select(members[c], below(bits, splat(table[tail + np.uint64(c * THRESHOLD)])), wins)
    return (tied ^ rest) & wins, rest


@inlined
def draw_from_two(
    first: Registers,
    second: Registers,
    wanted: Vector,
    members: Registers,
    classes: int,
    table: Array,
    row: int,
    settled: int,
) -> Vector:
    """Set each wanted bit with the probability of the last class of which it is a member.

    Class c has threshold `row + c` of the flat table, and class 0 holds every bit. All 512
    uniform numbers are compared on their first HEAD bits, of which `settled` are known to tie;
    the few that tie on all draw 64 more. Two generators hide each other's latency.
    """
    start = np.uint64(row * THRESHOLD)
    chosen, tied = splat(0), wanted
    for plane in range(settled, HEAD):
        limit = splat(table[start + np.uint64(plane)])
        for c in range(1, classes):
            limit = select(
                members[c], splat(table[start + np.uint64(c * THRESHOLD + plane)]), limit
            )
        bits = draw(first if plane % 2 else second)
        chosen = select(tied, limit, chosen)  # stands for the bits that are decided now
        tied = tied & ~(limit ^ bits)
    chosen, tail = chosen & ~tied, start + np.uint64(HEAD)
    while True:  # two at a time, since a second tie is too common to predict
        wins, tied = _settle_tie(second, tied, members, classes, table, tail)
        more, tied = _settle_tie(first, tied, members, classes, table, tail)
        chosen = chosen | wins | more
        if not any_bit(tied):
            return chosen


@inlined
def draw_biased(generator: Registers, wanted: Vector, threshold: Array) -> Vector:
    """Set each wanted bit with one probability."""
    return draw_from_two(generator, generator, wanted, generator, 1, threshold, 0, 0)
