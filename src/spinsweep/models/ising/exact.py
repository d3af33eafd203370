"""Exact results at finite size: Kaufman's torus and the chain."""

import math
from collections.abc import Callable

import numpy as np

from spinsweep.base.arrays import Array

CRITICAL_TEMPERATURES = {
    "square": 2 / math.log(1 + math.sqrt(2)),
    "triangular": 4 / math.log(3),
    "honeycomb": 2 / math.log(2 + math.sqrt(3)),
    "cubic": 1 / 0.221654626,
}
CUBIC_GLASS_TC = {"bimodal": 1.102, "gaussian": 0.951}


def _log_2cosh(x: Array) -> Array:
    return np.logaddexp(x, -x)


def log_z_torus(length: int, coupling: float) -> float:
    """ln Z of the periodic square ferromagnet, where `coupling` is J / T (Kaufman, 1949)."""
    sinh = math.sinh(2 * coupling)
    angles = np.pi * np.arange(2 * length) / length
    gamma = np.arccosh(np.maximum(1, sinh + 1 / sinh - np.cos(angles)))
    gamma[0] = 2 * coupling + math.log(math.tanh(coupling))  # changes sign at T_c
    logs, factors = [], []
    for half in length * gamma[1::2] / 2, length * gamma[0::2] / 2:
        logs.append(_log_2cosh(half).sum())
        factors.append(1 + np.prod(np.tanh(half)))  # the product of cosh, plus that of sinh
    top = max(logs)
    total = sum(math.exp(log - top) * factor for log, factor in zip(logs, factors, strict=True))
    return length**2 / 2 * math.log(2 * sinh) + top + math.log(total / 2)


def log_z_chain(length: int, periodic: bool, coupling: float, field: float) -> float:
    """ln Z from the transfer matrix, with `coupling` and `field` in units of T."""
    spins = np.array([1.0, -1.0])
    transfer = np.exp(coupling * np.outer(spins, spins) + field * np.add.outer(spins, spins) / 2)
    values, vectors = np.linalg.eigh(transfer)
    weights = np.ones(2) if periodic else (np.exp(field * spins / 2) @ vectors) ** 2
    bonds = length if periodic else length - 1
    return bonds * math.log(values[1]) + math.log(weights @ (values / values[1]) ** bonds)


def _derivatives(function: Callable[[float], float], x: float, step: float) -> tuple[float, float]:
    """The first two derivatives, from five points."""
    values = np.array([function(x + k * step) for k in range(-2, 3)])
    first, second = np.array([[1, -8, 0, 8, -1], [-1, 16, -30, 16, -1]]) @ (values - values[2]) / 12
    return first / step, second / step**2


def thermodynamics(
    lattice: str, length: int, periodic: bool, J: float, h: float, T: float
) -> dict[str, float]:
    """The summary variables that are known for this system, per site."""
    if not 1e-3 < (abs(J) + abs(h)) / T < 5:  # beyond, differences of ln Z are rounding noise
        return {}
    known = {}
    if lattice == "chain":
        sites, step = length, 1e-3 / T
        slope, curvature = _derivatives(
            lambda beta: log_z_chain(length, periodic, beta * J, beta * h), 1 / T, step
        )
        magnetization, spread = _derivatives(
            lambda field: log_z_chain(length, periodic, J / T, field),
            h / T,
            0.02 / min(length, math.exp(2 * abs(J) / T)),
        )
        known = {"magnetization": magnetization / sites, "susceptibility": spread / sites / T}
    elif lattice == "square" and periodic and h == 0 and (J > 0 or length % 2 == 0):
        sites, step = length**2, min(1e-3, 0.02 / length) / T
        slope, curvature = _derivatives(
            lambda beta: log_z_torus(length, beta * abs(J)), 1 / T, step
        )
    else:
        return {}
    return {**known, "energy": -slope / sites, "specific_heat": curvature / sites / T**2}
