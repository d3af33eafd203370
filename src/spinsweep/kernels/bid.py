"""The BID fit as Fisher scoring, in coordinates that keep it on the physical branch.

With s = 2 - d1 and d0 = s * peak, `peak` is near the model's mode and `s` sets its width, so the
two are nearly independent, and log s cannot cross d1 = 2.
"""

import math

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.kernels.elementary import LOG_2

MOST_STEPS = 40
MOST_REPEATS = 0.01  # of the pairs; more are a peak of their own
STIRLING = 16  # from where the series is exact


@kernel
def find_window(
    r: Array, counts: Array, alpha_min: float, alpha_max: float
) -> tuple[int, int, int]:
    """The last places whose cumulative share is within each alpha, and the first past repeats.

    The few pairs of samples that repeat each other lie below a gap that is wider than the whole
    rise from there to a tenth of the pairs.
    """
    total = so_far = 0.0
    for count in counts:
        total += count
    low = high = few = tenth = first = 0
    for count in counts:
        so_far += count
        low, high = low + (so_far <= alpha_min * total), high + (so_far <= alpha_max * total)
        few, tenth = few + (so_far < MOST_REPEATS * total), tenth + (so_far < 0.1 * total)
    for k in range(1, min(few + 1, len(r) - 2)):
        if r[k] - r[k - 1] > max(r[tenth], r[k + 2]) - r[k]:
            first = k
    return max(0, low - 1), max(0, high - 1), first


@inlined
def _log(x: float) -> float:
    """Unlike the C library's, this and `_exp` let LLVM vectorize a loop."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # which leaves a factor between √½ and √2
    factor = np.int64(bits - (exponent << 52)).view(np.float64)
    z, series = (factor - 1) / (factor + 1), 0.0
    for k in range(10):
        series = series * (z * z) + 1 / (19 - 2 * k)
    return float(exponent * LOG_2 + 2 * z * series)


@inlined
def _exp(x: float) -> float:
    whole = np.rint(max(x, -700.0) * (1 / LOG_2))
    rest, series = max(x, -700.0) - whole * LOG_2, 1.0
    for k in range(12):
        series = 1 + series * (rest * (1 / (12 - k)))
    return float(series * np.int64(np.int64(whole) + 1023 << 52).view(np.float64))


@inlined
def _stirling(x: float) -> tuple[float, float]:
    """ln Gamma(x) - ln(2 pi) / 2 and its derivative, from x = STIRLING on."""
    log, u = _log(x), 1 / x
    v = u * u
    value = (x - 0.5) * log - x + u * (1 / 12 - v * (1 / 360 - v * (1 / 1260 - v * (1 / 1680))))
    return value, log - u / 2 - v * (1 / 12 - v * (1 / 120 - v * (1 / 252 - v * (1 / 240))))


@kernel
def _log_gamma(x: Array, values: Array, slopes: Array) -> None:
    """The same for any x > 0."""
    for k in range(len(x)):
        values[k], slopes[k] = _stirling(x[k])
    for k in range(len(x)):
        if x[k] < STIRLING:
            raised, product, reciprocals = x[k], 1.0, 0.0
            while raised < STIRLING:
                raised, product, reciprocals = (
                    raised + 1,
                    product * raised,
                    reciprocals + 1 / raised,
                )
            value, slope = _stirling(raised)
            values[k], slopes[k] = value - math.log(product), slope - reciprocals


@kernel
def _evaluate(
    r: Array, p: Array, offset: Array, log_s: float, peak: float, q: Array, by_d: Array
) -> float:
    """Fill in the model q and its score, and return the cross-entropy: infinite off the domain."""
    s, top, fitted, total = math.exp(log_s), -math.inf, 0.0, 0.0
    d, x, rest, rest_slope = np.empty(len(r)), np.empty(len(r)), np.empty(len(r)), np.empty(len(r))
    for k in range(len(r)):
        d[k] = s * peak + (2 - s) * r[k] + 1
        x[k] = d[k] - r[k]
    if not (x[0] > 0 and x[-1] > 0):
        return math.inf
    _log_gamma(d, q, by_d)
    _log_gamma(x, rest, rest_slope)
    for k in range(len(r)):
        q[k] -= rest[k] + offset[k] + d[k] * LOG_2
        by_d[k] = (by_d[k] - rest_slope[k] - LOG_2) * s
        top = max(top, q[k])
    for k in range(len(r)):
        fitted += p[k] * (q[k] - top)
    for k in range(len(r)):
        q[k] = _exp(q[k] - top)
    for k in range(len(r)):
        total += q[k]
    for k in range(len(r)):
        q[k] /= total
    return math.log(total) - fitted


@kernel
def fit(
    r: Array, p: Array, log_s: float, peak: float, hold_s: bool, q: Array, losses: Array
) -> tuple[float, float, int, bool]:
    """Minimize the cross-entropy of p from a first guess; return log s, peak, steps, converged.

    `q` receives the fitted model, and `losses`, of length MOST_STEPS + 1, the path.
    """
    offset, by_d = np.empty(len(r)), np.empty(len(r))
    for k in range(len(r)):
        q[k] = r[k] + 1
    _log_gamma(q, offset, by_d)
    loss, steps = math.inf, -1
    step_s = step_peak = 0.0
    while True:
        for _ in range(200 if steps < 0 else 40):
            trial = _evaluate(r, p, offset, log_s + step_s, peak + step_peak, q, by_d)
            if trial < loss:
                break
            if steps < 0 and hold_s:  # the first guess must reach every distance
                peak += 0.1 * abs(peak) + 1
            elif steps < 0:
                log_s -= 0.1
            step_s, step_peak = step_s / 2, step_peak / 2
        else:
            return log_s, peak, steps, False
        log_s, peak, loss, steps = log_s + step_s, peak + step_peak, trial, steps + 1
        losses[steps] = loss

        mean_s = mean_peak = 0.0
        for k in range(len(r)):
            mean_s += q[k] * by_d[k] * (peak - r[k])
            mean_peak += q[k] * by_d[k]
        ss = sp = pp = pull_s = pull_peak = 0.0
        for k in range(len(r)):
            score_s, score_peak = by_d[k] * (peak - r[k]) - mean_s, by_d[k] - mean_peak
            ss += q[k] * score_s * score_s
            sp += q[k] * score_s * score_peak
            pp += q[k] * score_peak * score_peak
            pull_s += p[k] * score_s
            pull_peak += p[k] * score_peak
        if hold_s:
            ss, sp, pull_s = 1.0, 0.0, 0.0
        determinant = ss * pp - sp * sp
        step_s = (pp * pull_s - sp * pull_peak) / determinant
        step_peak = (ss * pull_peak - sp * pull_s) / determinant
        gain = step_s * pull_s + step_peak * pull_peak
        # Stop where the next step would gain less than the loss is rounded by.
        if (
            determinant > 0
            and abs(step_s) < 0.1
            and gain < 1e-14 * max(10.0, 3 * r[-1] + math.exp(log_s) * peak)
        ):
            return log_s + step_s, peak + step_peak, steps, True
        if steps == MOST_STEPS or not determinant > 0:
            return log_s, peak, steps, False
        damping = max(1.0, abs(step_s) / 0.3)
        step_s, step_peak = step_s / damping, step_peak / damping
