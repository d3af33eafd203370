"""Logarithms, sines and random numbers for vectors of floats, to about 1e-7."""

import math
from typing import Any

import numpy as np

from spinsweep.base.floats import (
    Floats,
    Lanes,
    cast,
    fma,
    high_product,
    nearest,
    power_of_two,
    split,
    to_ints,
    view,
    where,
)
from spinsweep.base.jit import inlined
from spinsweep.base.vector import Registers
from spinsweep.kernels.random import draw

LOG_2, ROOT_2 = math.log(2), math.sqrt(2)
KEY = 2.0**23  # added to a small whole number, it puts that in the last bits of a float32


@inlined
def log(x: Floats) -> Floats:
    mantissa, exponent = split(x)
    z = (mantissa - 1) / (mantissa + 1)
    u = z * z
    return fma(exponent, LOG_2, z * fma(u, fma(u, fma(u, 2 / 7, 2 / 5), 2 / 3), 2))


@inlined
def exp2(x: Floats) -> Floats:
    """Of x up to 127. It stays above 2^-100."""
    x = max(x, -100)
    whole = nearest(x)
    f = x - whole
    high = fma(f, fma(f, 0.001321869769, 0.009671743918), 0.055508934654)
    return fma(f, fma(f, fma(f, high, 0.240222372969), 0.693146855258), 1) * power_of_two(whole)


@inlined
def angle(x: Floats, y: Floats) -> Floats:
    """In radians, from -pi to pi."""
    wide, tall = abs(x), abs(y)
    t = min(wide, tall) / max(wide, tall)
    u = t * t
    high = fma(u, fma(u, fma(u, -0.0039577579, 0.0215005067), -0.0553695138), 0.0960079726)
    a = t * fma(
        u, fma(u, fma(u, fma(u, high, -0.1389171903), 0.1994301968), -0.3332953291), 0.9999992479
    )
    a = where(wide < tall, math.pi / 2 - a, a)
    a = where(x < 0, math.pi - a, a)
    return where(y < 0, -a, a)


@inlined
def cos_turns(turns: Any) -> Any:
    """cos(2 pi turns). Scalars too."""
    x = 0.25 - abs(turns - nearest(turns))
    u = x * x
    high = fma(u, fma(u, 39.53472531, -76.54952077), 81.60099261)
    return x * fma(u, fma(u, high, -41.34165485), 6.28318516)


@inlined
def cos_sin(turns: Floats) -> tuple[Floats, Floats]:
    return cos_turns(turns), cos_turns(turns - 0.25)


@inlined
def uniform(generator: Registers) -> Floats:
    """In (0, 1], down to 2^-33."""
    return fma(cast(to_ints(draw(generator), draw(generator)), np.float32), 2.0**-32, 2.0**-33)


@inlined
def heat_of(bits: Lanes) -> Floats:
    """-log2 of a uniform number, from all but the last four of 32 random bits."""
    x = view(cast(bits | 15, np.float32), np.int32)
    mantissa = view(x & 0x7FFFFF | 0x3F800000, np.float32)
    z = (ROOT_2 - mantissa) / (mantissa + ROOT_2)
    u = z * z
    whole = 158.5 - cast(x >> 23, np.float32)
    return fma(z, fma(u, fma(u, 0.598971153216, 0.961471025989), 2.885391286915), whole)


@inlined
def heat(generator: Registers) -> Floats:
    """A number that exceeds x with probability 2^-x."""
    return heat_of(to_ints(draw(generator), draw(generator)))


@inlined
def proposal(generator: Registers, count: int) -> tuple[Floats, Floats]:
    """A whole number below `count`, and an independent heat to judge it by."""
    bits = to_ints(draw(generator), draw(generator))
    return cast(high_product(bits, count), np.float32), heat_of(bits * count)
