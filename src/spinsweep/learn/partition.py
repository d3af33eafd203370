"""log Z: exactly where few units must be enumerated, and else by annealed importance sampling."""

import math
from typing import NamedTuple

import numpy as np

from spinsweep.base import keys
from spinsweep.base.errors import InputError
from spinsweep.base.progress import Tick
from spinsweep.base.statistics import jackknife
from spinsweep.kernels.random import new_state
from spinsweep.learn.costs import CHAINS, FIRST_STEPS, MOST_ENUMERATED, MOST_STEPS, is_enumerable
from spinsweep.learn.network import Network, blocks, counting

WANTED_ERROR = 0.2  # in nats, at which longer runs stop
FEWEST_EFFECTIVE = 8  # chains that share the weight; fewer give a biased value and a false error


class LogZ(NamedTuple):
    """NaN if annealing could not settle it."""

    value: float
    error: float
    steps: int  # of annealing; 0 for the exact sum


def _sums_exactly(network: Network, method: str, steps: int | None) -> bool:
    cheap = not steps and is_enumerable(network.enumerated, network.sizes)
    return method == "exact" or (method == "auto" and cheap)


def expected_seconds(network: Network, method: str = "auto", steps: int | None = None) -> float:
    if _sums_exactly(network, method, steps):
        return 2 ** min(network.enumerated, MOST_ENUMERATED) * network.sweep_seconds(1024) / 1024
    return (steps or 21 * FIRST_STEPS) * network.sweep_seconds(CHAINS)


def log_z(
    network: Network,
    seed: int,
    tick: Tick,
    method: str = "auto",
    steps: int | None = None,
    most_steps: int = MOST_STEPS,
) -> LogZ:
    """Without `steps`, runs grow fourfold until one is precise and confirms the last."""
    if _sums_exactly(network, method, steps):
        return _exact(network, tick)
    length, last = steps or min(FIRST_STEPS, most_steps // 4), (math.nan, math.nan)
    while True:
        value, error, effective = _annealed(network, length, seed, tick)
        # A shorter run tends to fall short, so the gap is allowed a little beyond the errors.
        confirmed = abs(value - last[0]) <= 3 * math.hypot(error, last[1]) + WANTED_ERROR
        if confirmed and error <= WANTED_ERROR:
            return LogZ(value, error, length)
        if steps or 4 * length > most_steps:
            stands = effective >= FEWEST_EFFECTIVE and (confirmed or steps)
            return LogZ(value, error, length) if stands else LogZ(math.nan, math.nan, length)
        length, last = 4 * length, (value, error)


def _exact(network: Network, tick: Tick) -> LogZ:
    units, total, seconds = network.enumerated, -math.inf, network.sweep_seconds(1024)
    if units > MOST_ENUMERATED:
        raise InputError(
            f"the exact sum runs over {units} units, and the limit is {MOST_ENUMERATED}", "method"
        )
    for numbers in blocks(2**units, 1024):
        terms = network.log_terms(counting(numbers, units))
        total = np.logaddexp(total, terms.max() + math.log(np.exp(terms - terms.max()).sum()))
        tick(seconds)
    return LogZ(float(total), 0.0, 0)


def _annealed(network: Network, steps: int, seed: int, tick: Tick) -> tuple[float, float, float]:
    """log Z, its error, and the effective number of chains."""
    stream = new_state(keys.stream("annealing", seed, steps))
    seconds = network.sweep_seconds(CHAINS)
    betas = 1 - np.linspace(1, 0, steps + 1) ** 2.5  # most steps near T = 1, where chains are slow
    logs = network.anneal(betas, CHAINS, stream, lambda done: tick(done * seconds))
    weights = np.exp(logs - logs.max())
    value, error = jackknife(np.log, np.arange(CHAINS), weights)
    return value + logs.max(), error, weights.sum() ** 2 / (weights**2).sum()
