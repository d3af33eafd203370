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


@inlined
def _log_gamma(x: float) -> tuple[float, float]:
    """ln Gamma(x) - ln(2 pi) / 2 and its derivative, for x > 0, from Stirling's series."""
    product, reciprocals = 1.0, 0.0
    while x < 16:
        product *= x
        reciprocals += 1 / x
        x += 1
    log, u = math.log(x), 1 / x
    v = u * u
    value = (x - 0.5) * log - x + u * (1 / 12 - v * (1 / 360 - v * (1 / 1260 - v / 1680)))
    slope = log - u / 2 - v * (1 / 12 - v * (1 / 120 - v * (1 / 252 - v / 240)))
    if reciprocals:
        value -= math.log(product)
    return value, slope - reciprocals


@inlined
def _evaluate(
    r: Array, p: Array, offset: Array, log_s: float, peak: float, q: Array, by_d: Array
) -> float:
    """Fill in the model q and its score, and return the cross-entropy: infinite off the domain."""
    s, top, fitted, total = math.exp(log_s), -math.inf, 0.0, 0.0
    for k in range(len(r)):
        d = s * peak + (2 - s) * r[k]
        if not d - r[k] + 1 > 0:
            return math.inf
        whole, whole_slope = _log_gamma(d + 1)
        rest, rest_slope = _log_gamma(d - r[k] + 1)
        q[k] = whole - rest - offset[k] - d * LOG_2
        by_d[k] = (whole_slope - rest_slope - LOG_2) * s
        top = max(top, q[k])
    for k in range(len(r)):
        fitted += p[k] * (q[k] - top)
        q[k] = math.exp(q[k] - top)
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
        offset[k] = _log_gamma(r[k] + 1)[0]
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
