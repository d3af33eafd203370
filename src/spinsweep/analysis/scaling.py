"""Finite-size scaling: where the curves of three sizes cross, and how fast they steepen.

A curve is (1 + jackknife blocks, temperature): the estimate, then one without each block.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spinsweep.base import status
from spinsweep.base.arrays import Array
from spinsweep.base.statistics import jackknife_error

SIGNIFICANT = 2  # standard errors by which curves must part on each side of a crossing


@dataclass(frozen=True)
class Curve:
    size: float
    values: Array
    slopes: Array
    trusted: Array  # by temperature: whether samples lie near enough


@dataclass(frozen=True)
class Scaling:
    status: str
    T_c: float = math.nan
    T_c_err: float = math.nan
    exponent_nu: float = math.nan
    exponent_nu_err: float = math.nan


def three_sizes(sizes: Sequence[float]) -> list[float]:
    """The largest, the one nearest a quarter of that, and the one most midway between them."""
    ordered = sorted(sizes)
    small = min(ordered[:-2], key=lambda size: abs(math.log(4 * size / ordered[-1])))
    between = ordered[ordered.index(small) + 1 : -1]
    return [
        small,
        min(between, key=lambda size: abs(math.log(size**2 / small / ordered[-1]))),
        ordered[-1],
    ]


def _falling_zero(T: Array, excess: Array) -> float:
    """Where a noisy function best divides into a positive left and a negative right."""
    k = int(np.argmax(np.cumsum(np.clip(excess, -3, 3))))
    if k == len(T) - 1 or not excess[k] >= 0 > excess[k + 1]:
        return math.nan
    return float(T[k] + (T[k + 1] - T[k]) * excess[k] / (excess[k] - excess[k + 1]))


def crossing(T: Array, small: Curve, large: Curve) -> tuple[float, float]:
    """Where the larger size falls below the smaller, and half the range in which it might."""
    gap = large.values - small.values
    with np.errstate(all="ignore"):
        excess = np.nan_to_num(gap[0] / jackknife_error(gap[1:]), posinf=0, neginf=0)
    middle = _falling_zero(T, excess)
    if (
        not (excess[middle > T] > SIGNIFICANT).any()
        or not (excess[middle < T] < -SIGNIFICANT).any()
    ):
        return math.nan, math.nan
    left = np.flatnonzero((middle > T) & (excess >= 1))[-1]
    right = np.flatnonzero((middle < T) & (excess <= -1))[0]
    ends = np.interp(
        [-1, 1], -np.maximum.accumulate(excess[left : right + 1][::-1])[::-1], T[left : right + 1]
    )
    return middle, float(ends[1] - ends[0]) / 2


def scale(T: Array, curves: Sequence[Curve], with_exponent: bool) -> Scaling:
    small, middle, large = curves
    (early, early_err), (late, late_err) = crossing(T, small, middle), crossing(T, middle, large)
    if math.isnan(early + late):
        return Scaling(status.NOT_BRACKETED)
    for at, pair in (early, curves[:2]), (late, curves[1:]):
        if not all(curve.trusted[np.searchsorted(T, at)] for curve in pair):
            return Scaling(status.TOO_COARSE)
    # The crossing of sizes a and b drifts about as 1 / ab. What is left of that is added in as
    # far as it stands out of the noise, and all of it counts as error.
    lever = small.size / (large.size - small.size)
    drift, drift_err = lever * (late - early), lever * math.hypot(early_err, late_err)
    belief = drift**2 / (drift**2 + drift_err**2)
    T_c, T_c_err = late + belief * drift, math.hypot(late_err, drift, belief * drift_err)
    if not with_exponent:
        return Scaling(status.OK, T_c, T_c_err)
    return Scaling(status.OK, T_c, T_c_err, *_exponent(T, curves, T_c, T_c_err))


def _exponent(T: Array, curves: Sequence[Curve], T_c: float, T_c_err: float) -> tuple[float, float]:
    """Slopes at T_c grow as size^(1 / nu)."""
    sizes = np.log([curve.size for curve in curves])
    places = np.clip(np.searchsorted(T, [T_c, T_c - T_c_err, T_c + T_c_err]), 0, len(T) - 1)
    with np.errstate(all="ignore"):
        steepness = np.log([-curve.slopes[:, places] for curve in curves])
        whole, late = ((sizes[2] - sizes[k]) / (steepness[2] - steepness[k]) for k in (0, 1))
    parts = jackknife_error(whole[1:, 0]), (whole[0, 2] - whole[0, 1]) / 2, 2 * (late - whole)[0, 0]
    nu, error = float(whole[0, 0]), math.hypot(*parts)
    return (nu, error) if nu > 0 and math.isfinite(error) else (math.nan, math.nan)
