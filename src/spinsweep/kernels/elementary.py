"""Logarithms, sines and random numbers for vectors of floats, to about 1e-7."""

import math
from typing import Any

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.floats import Floats, fetch, fma, nearest, put, split, to_choice, to_unit
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import Registers
from spinsweep.kernels.random import draw

LOG_2 = math.log(2)


@inlined
def log(x: Floats) -> Floats:
    mantissa, exponent = split(x)
    z = (mantissa - 1) / (mantissa + 1)
    u = z * z
    return fma(exponent, LOG_2, z * fma(u, fma(u, fma(u, 2 / 7, 2 / 5), 2 / 3), 2))


@inlined
def sin_turns(turns: Any) -> Any:
    """sin(2 pi turns). Scalars too."""
    x = turns - nearest(turns)
    x = max(min(x, 0.5 - x), -0.5 - x) * math.tau
    u = x * x
    return x * (
        1 + u * (-1 / 6 + u * (1 / 120 + u * (-1 / 5040 + u * (1 / 362880 - u * (1 / 39916800)))))
    )


@inlined
def uniform(generator: Registers) -> Floats:
    return to_unit(draw(generator), draw(generator))


@inlined
def exponential(generator: Registers) -> Floats:
    return 0 - log(uniform(generator))


@inlined
def proposal(generator: Registers, count: int) -> tuple[Floats, Floats]:
    """A whole number below `count`, and an independent exponential number to judge it by."""
    choice, fraction = to_choice(draw(generator), draw(generator), count)
    return choice, 0 - log(fraction)


@kernel
def cos_sin(radians: Array, cos: Array, sin: Array) -> None:
    """Of contiguous float32 arrays whose size is a multiple of 32."""
    for row in range(radians.size // FLOAT_LANES):
        turns = fetch(radians, row) * (1 / math.tau)
        put(cos, row, sin_turns(0.25 - turns))
        put(sin, row, sin_turns(turns))
