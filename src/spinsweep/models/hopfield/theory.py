"""The replica-symmetric theory of the Hebbian network (Amit, Gutfreund and Sompolinsky).

With z a unit Gaussian and σ the crosstalk, the retrieval state solves
m = <tanh((m + σ z) / T)>, q = <tanh²>, and load = σ² (1 - C)² / q, where C = (1 - q) / T.
So σ traces out the whole branch, and its largest load is the critical one.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from spinsweep.base.errors import InputError

# The trapezoid rule converges exponentially over whichever noise is the narrower.
_GAUSSIAN = np.linspace(-9, 9, 121)
_LOGISTIC = np.linspace(-18, 18, 241)
_GAUSSIAN_WEIGHTS = special.softmax(-(_GAUSSIAN**2) / 2)
_LOGISTIC_WEIGHTS = special.softmax(-2 * np.log(np.cosh(_LOGISTIC)))


class Critical(NamedTuple):
    load: float
    overlap: float


def _response(m: float, sigma: float, T: float) -> tuple[float, float]:
    """<tanh((m + σ z) / T)>, and its derivative by m, which is C."""
    if sigma < T:
        values = np.tanh((m + sigma * _GAUSSIAN) / T)
        return _GAUSSIAN_WEIGHTS @ values, _GAUSSIAN_WEIGHTS @ (1 - values**2) / T
    x = (m + T * _LOGISTIC) / (sigma * math.sqrt(2))
    slope = _LOGISTIC_WEIGHTS @ np.exp(-(x**2)) * math.sqrt(2 / math.pi) / sigma
    return _LOGISTIC_WEIGHTS @ special.erf(x), slope


def _branch(sigma: float, T: float) -> Critical:
    m = 1.0
    for _ in range(200):  # the response is concave, so Newton's method falls to the largest root
        value, slope = _response(m, sigma, T)
        step = (m - value) / (1 - slope)
        m -= step
        if abs(step) < 1e-13:
            break
    return Critical(float(sigma**2 * (1 - slope) ** 2 / (1 - T * slope)), float(m))


@lru_cache(maxsize=4096)
def _critical_crosstalk(T: float) -> float:
    widest = optimize.brentq(lambda sigma: _response(0, sigma, T)[1] - 1, 1e-12, 1)
    best = optimize.minimize_scalar(
        lambda sigma: -_branch(sigma, T).load, bounds=(0, 0.95 * widest), options={"xatol": 1e-10}
    )
    return best.x


def _require(name: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise InputError(f"must be 0 or more, not {value}", name)


def critical_load(T: float = 0) -> Critical:
    """The largest P / N at which retrieval states exist, and their overlap there."""
    _require("T", T)
    return _branch(_critical_crosstalk(T), T) if T < 1 - 1e-6 else Critical(0.0, 0.0)


def overlap(load: float, T: float = 0) -> float:
    """The overlap of the retrieval state, or 0 where there is none."""
    _require("load", load)
    critical = critical_load(T)
    if load > critical.load or not critical.load:
        return 0.0
    sigma = 1e-12
    if load > _branch(sigma, T).load:
        sigma = optimize.brentq(lambda s: _branch(s, T).load - load, sigma, _critical_crosstalk(T))
    return _branch(sigma, T).overlap


def glass_temperature(load: float) -> float:
    """Below it, the paramagnet gives way to the spin glass."""
    _require("load", load)
    return 1 + math.sqrt(load)


def bit_error(N: int, P: int) -> float:
    """The share of a pattern's bits whose field opposes them, for large N and P."""
    return math.erfc(math.sqrt((N - 1) / (2 * (P - 1)))) / 2 if P > 1 else 0.0
