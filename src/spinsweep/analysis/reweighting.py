"""From the estimates at a few temperatures to a curve over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spinsweep.analysis.scaling import Curve
from spinsweep.base.arrays import Array

# Shifts of 1 / T, in units of one over the energy's standard deviation.
SHIFTS = np.linspace(-3, 3, 49)
TRUSTED_SHIFT = 1.75


@dataclass(frozen=True)
class Estimate:
    """A quantity at one point, and as its samples give it at the SHIFTS, where it has them."""

    quantity: str
    T: float
    betas: Array
    values: Array  # (1 + jackknife blocks, beta)
    count: int

    @property
    def own(self) -> Array:
        return self.values[:, len(self.betas) // 2]


def reweighted(T: Array, size: float, points: Sequence[Estimate]) -> Curve:
    """Each point counts by the samples that still matter at a temperature."""
    from scipy.interpolate import CubicSpline

    sums, total = np.zeros((2, len(points[0].values), len(T))), np.zeros(len(T))
    trusted = np.zeros(len(T), bool)
    for point in points:
        shift = np.interp(1 / T, point.betas, SHIFTS)
        near = np.abs(shift) < SHIFTS[-1]
        weight = (point.count * np.exp(-(shift**2)) * (SHIFTS[-1] ** 2 - shift**2) ** 2)[near]
        spline, beta = CubicSpline(point.betas, point.values, axis=1), 1 / T[near]
        sums[:, :, near] += weight * np.array([spline(beta), -(beta**2) * spline(beta, 1)])
        total[near] += weight
        trusted |= np.abs(shift) < TRUSTED_SHIFT
    # Gaps are bridged only so that a crossing inside one can be found and refused.
    covered = total > 0
    if not covered.any():
        return Curve(size, sums[0], sums[1], trusted)
    values, slopes = (
        np.array([np.interp(T, T[covered], row[covered] / total[covered]) for row in rows])
        for rows in sums
    )
    return Curve(size, values, slopes, trusted)


def interpolated(T: Array, size: float, points: Sequence[Estimate]) -> Curve:
    """For a glass, whose curve is smooth because each temperature has the same realizations."""
    from scipy.interpolate import CubicSpline

    spline = CubicSpline([point.T for point in points], [point.own for point in points])
    return Curve(size, spline(T).T, spline(T, 1).T, np.ones(len(T), bool))


def weber_minnhagen(T: Array, curve: Curve, reference: float) -> Curve:
    """At a BKT transition, y = pi Y / 2T - 1 is 1 / (2 ln L + C). This carries y to one size."""
    y = np.pi * curve.values / (2 * T) - 1
    return replace(curve, values=y / (1 + 2 * np.maximum(y, 0) * np.log(reference / curve.size)))
