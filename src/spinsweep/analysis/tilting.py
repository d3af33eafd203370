"""Ising given M > 0 beside Ising tilted by exp(M / ν), both from samples without a field.

Each sample stands for itself and its mirror image, so the tilt gives it the weight cosh(M / ν).
Estimates have a first axis: with all samples, and then without each jackknife block.
"""

import math

import numpy as np
from scipy import optimize

from spinsweep.base.arrays import Array
from spinsweep.base.statistics import with_and_without

FEWEST = 100  # effective samples, below which a few dominate


class Tilting:
    def __init__(self, spin_sums: Array, blocks: Array, sites: int) -> None:
        self._sites = sites
        self.levels, self.level_of = np.unique(np.abs(spin_sums), return_inverse=True)
        counts = np.zeros((blocks.max() + 1, len(self.levels)))
        np.add.at(counts, (blocks, self.level_of), 1)
        self.counts = with_and_without(counts)
        self.shares = self.counts / self.counts.sum(axis=1, keepdims=True)
        self._unbalanced = (self.shares * (self.levels > 0)).sum(axis=1)  # 2 P(M > 0)
        self.mean = (self.shares * self.levels).sum(axis=1) / self._unbalanced  # E[M | M > 0]

    def _logs(self, nu: Array | float) -> Array:
        """ln cosh(M / ν) of each level, for one ν or one for each estimate."""
        x = self.levels / np.reshape(nu, (-1, 1))
        return np.logaddexp(x, -x) - math.log(2)

    def weights(self, nu: Array | float) -> Array:
        """Of a sample of each level, over that of the highest."""
        logs = self._logs(nu)
        return np.exp(logs - logs[:, -1:])

    def effective_samples(self, nu: float) -> float:
        """Of the squared weights, which give the error and are dominated first.

        One more sample stands at the next |M|, which may have been missed and would outweigh all.
        """
        levels, counts = self.levels, self.counts[0]
        if levels[-1] < self._sites:
            levels, counts = np.append(levels, levels[-1] + 2), np.append(counts, 1)
        logs = np.logaddexp(levels / nu, -levels / nu)
        weights = np.exp(2 * (logs - logs[-1]))
        return float((counts * weights).sum() ** 2 / (counts * weights**2).sum())

    def divergence(self, nu: Array | float) -> Array:
        """-ln P(M > 0) - E[M | M > 0] / ν + ln E[exp(M / ν)]"""
        tilt = np.log((self.shares * self.weights(nu)).sum(axis=1)) + self._logs(nu)[:, -1]
        return tilt - np.log(self._unbalanced / 2) - self.mean / nu

    def matching_nu(self) -> Array:
        """Where the tilted mean of M is the conditioned one. There the divergence is least."""
        return np.array([self._match(*one) for one in zip(self.shares, self.mean, strict=True)])

    def _match(self, shares: Array, mean: float) -> float:
        levels, shares = self.levels[shares > 0], shares[shares > 0]
        if np.count_nonzero(levels) < 2:  # only an infinite tilt matches a single |M|
            return math.nan

        def excess(log_nu: float) -> float:
            x = levels / math.exp(log_nu)
            up, down = shares * np.exp(x - x[-1]), shares * np.exp(-x - x[-1])
            return (levels * (up - down)).sum() / (up + down).sum() - mean

        return math.exp(optimize.brentq(excess, -5, math.log(4 * levels[-1] ** 2), xtol=1e-12))
