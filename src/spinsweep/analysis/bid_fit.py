"""Fits P(r) = C 2^-d binom(d, r), with d = d0 + d1 r, to a window of a Hamming histogram."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from spinsweep.base import status
from spinsweep.base.arrays import Array, ceil_div

FEWEST_PAIRS = 28  # those of eight samples
PEAK_BINS = 64
FAR_OFF = 1e6
WORST_KL_AT_EDGE = 0.1  # past it, a fit that scoring could not reach describes nothing
NEVER_EMPTY = 10  # pairs: between such counts, a distance is empty by a rule of the data


@dataclass(frozen=True)
class Fit:
    status: str
    d0: float = math.nan
    d1: float = math.nan
    log_kl: float = math.nan
    distances: Array = field(default_factory=lambda: np.empty(0, np.int64))  # of the window
    expected: Array = field(default_factory=lambda: np.empty(0))  # pairs, by the fitted model
    log_kl_trace: Array = field(default_factory=lambda: np.empty(0))
    counts_gaps: bool = False  # distances that did not occur were fitted as zeros
    bias: float = 0.0  # of d0, from leaving them out


def _places(r: Array, counts: Array, alpha_min: float, alpha_max: float) -> tuple[int, int, int]:
    from spinsweep.kernels.bid import find_window

    return find_window(r, np.asarray(counts, float), alpha_min, alpha_max + 1e-12)


def _window(r: Array, counts: Array, alpha_min: float, alpha_max: float) -> tuple[slice, str]:
    """Between the last distances whose cumulative share is within each alpha, and its status."""
    asked, high, first = _places(r, counts, alpha_min, alpha_max)
    low = min(max(asked, first), len(r) - 3)
    word = status.WIDENED if high < low + 2 else status.REPEATS if low > asked else status.OK
    return slice(low, max(high + 1, low + 3)), word


def _stride(r: Array) -> int:
    """Samples of equal weight, say, are an even distance apart."""
    steps = np.diff(r)
    return 1 if steps.min() == 1 else int(np.gcd.reduce(steps))


def _spans_two_peaks(r: Array, counts: Array, window: slice) -> bool:
    """Whether the window goes down into a valley and up again."""
    steps = (r[window.start :] - r[window.start]) // _stride(r)
    bins = steps // max(2, ceil_div(int(steps[-1]) + 1, PEAK_BINS))
    height = np.bincount(bins, counts[window.start :])
    before, after = np.cumsum(height), np.cumsum(height[::-1])[::-1]
    rim = np.minimum(np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1])
    # A valley is deeper than the noise, which falls with the number of samples and not of pairs,
    # and both its sides weigh something.
    depth = min(0.5, max(0.15, 6 / (2 * counts.sum()) ** 0.25))
    valley = np.flatnonzero(
        (height < (1 - depth) * rim - 2 * np.sqrt(rim))
        & (before > max(30, 0.01 * counts[window].sum()))
        & (after > max(30, 0.01 * counts.sum()))
    )
    if not len(valley):
        return False
    first = np.split(valley, np.flatnonzero(np.diff(valley) > 1) + 1)[0]
    floor = first[height[first] <= 1.1 * height[first].min()]
    return bool(bins[window.stop - window.start - 1] > floor[-1])


def has_several_peaks(r: Array, counts: Array) -> bool:
    return len(r) > 2 and _spans_two_peaks(r, counts, slice(0, len(r)))


def _with_gaps(r: Array, counts: Array, window: slice) -> tuple[Array, Array]:
    """The window, with zeros at the distances that are missing by chance."""
    stride = _stride(r)
    r, counts = r[window], counts[window]
    every = np.arange(r[0], r[-1] + 1, stride)
    filled = np.zeros(len(every))
    filled[(r - r[0]) // stride] = counts
    kept = (filled > 0) | (np.interp(every, r, np.log(counts)) < math.log(NEVER_EMPTY))
    return every[kept], filled[kept]


def _fit_window(r: Array, counts: Array, window: slice, word: str) -> Fit:
    """The usual fit, over the observed distances, unless leaving out the others biases it.

    With m pairs per distance, that lowers d0 by about 4 / m of itself. For independent bits, a
    bias of sqrt(d0) / 3 is about half of the error at any size.
    """
    usual = _minimize(r[window], counts[window], None, word)
    every, filled = _with_gaps(r, counts, window)
    if len(every) == len(r[window]):
        return usual
    unbiased = replace(_minimize(every, filled, None, word), counts_gaps=True)
    bias = usual.d0 - unbiased.d0
    return replace(usual, bias=bias) if 9 * bias**2 < unbiased.d0 else unbiased


def fit_histogram(r: Array, counts: Array, alpha_min: float, alpha_max: float) -> Fit:
    """Fit the counts at the observed distances r, ascending."""
    if counts.sum() < FEWEST_PAIRS:
        return Fit(status.TOO_FEW_SAMPLES)
    first = _places(r, counts, alpha_min, alpha_max)[2]
    # Identical states, and a leap to their mirror images before a third distance occurs
    if len(r) < 3 or (r[first] == 0 and np.diff(r[:3]).max() > max(2, r[-1] / 2)):
        return Fit(status.FROZEN, d0=0.0)
    window, word = _window(r, counts, alpha_min, alpha_max)
    if _spans_two_peaks(r, counts, window):
        return Fit(status.TWO_PEAKS, distances=r[window])
    found = _fit_window(r, counts, window, word)
    # When nearly all pairs are identical, the best fit leaves the range of a dimension.
    if r[window.start] == 0 and counts[0] > counts[1] and not found.d0 > 0:
        return Fit(status.FROZEN, d0=0.0)
    return found if found.d0 > 0 else Fit(status.NOT_CONVERGED, distances=r[window])


def refit(r: Array, counts: Array, alpha_min: float, alpha_max: float, near: Fit) -> Fit:
    """Fit a resampled histogram, starting from the fit of the whole."""
    seen = counts > 0
    r, counts = r[seen], counts[seen]
    if len(r) < 3:
        return Fit(status.FROZEN, d0=0.0)
    window, word = _window(r, counts, alpha_min, alpha_max)
    if near.counts_gaps:
        return _minimize(*_with_gaps(r, counts, window), near, word)
    return _minimize(r[window], counts[window], near, word)


def _minimize(distances: Array, counts: Array, near: Fit | None, word: str) -> Fit:
    from spinsweep.kernels import bid

    r, p = distances.astype(float), counts / counts.sum()
    if near and near.d1 < 2:
        guess = math.log(2 - near.d1), near.d0 / (2 - near.d1)
    else:
        mean = (p * r).sum()
        guess = math.log(2 * mean / (p * (r - mean) ** 2).sum()) / 2, mean
    q, losses = np.empty(len(r)), np.empty(bid.MOST_STEPS + 1)
    log_s, peak, steps, converged = bid.fit(r, p, *guess, False, q, losses)
    seen = p[p > 0]
    path, entropy = losses[: steps + 1].tolist(), -(seen * np.log(seen)).sum()
    s = math.exp(log_s)
    if not converged:
        # Near d1 = 2 the branches meet, and scoring crawls. There, search along s alone.
        from scipy.optimize import minimize_scalar

        d0 = s * peak

        def profile(s: float) -> float:
            nonlocal d0
            _, peak, steps, solved = bid.fit(r, p, math.log(s), d0 / s, True, q, losses)
            if not solved:
                return FAR_OFF
            d0 = s * peak
            path.append(min([losses[steps], *path[-1:]]))
            return losses[steps]

        s = minimize_scalar(profile, bounds=(1e-4, 2), options={"xatol": 1e-7}).x
        noise = np.count_nonzero(p == 0) / counts.sum()  # about what gaps add to the divergence
        worst = FAR_OFF / 2 if near else WORST_KL_AT_EDGE + 2 * noise
        if profile(s) - entropy > worst or s > 1.999:
            return Fit(status.NOT_CONVERGED)
        peak = d0 / s
    # Three distances are fitted exactly, and leave a divergence of rounding noise.
    trace = np.log(np.maximum(np.array(path) - entropy, 1e-15))
    return Fit(word, s * peak, 2 - s, trace[-1], distances, q * counts.sum(), trace)
