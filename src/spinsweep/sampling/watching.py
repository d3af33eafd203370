"""Judges from a stretch of a run whether its chains are steady, and how fast they mix.

A stretch is recorded at several spacings (1, 4, 16, ... sweeps), so that a few hundred records
resolve any autocorrelation time from one sweep to the length of the stretch.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.sampling.ensemble import Ensemble

SHORTEST = 4  # sweeps from which anything can be said
MANY_CHAINS = 16  # from here on, chains can be compared with each other
FINE_LAGS = 16  # lags that a spacing gives before the next takes over
MOST_RECORDED = 2**29  # bytes of states at each spacing, since a look costs a sweep or two
NEGLIGIBLE = 0.02  # the autocorrelation at which its integral stops


@dataclass(frozen=True)
class Stretch:
    """What a stretch of sweeps showed. Times are infinite where it was too short to tell."""

    sweeps: int
    chains: int
    mean: Array  # of each watched quantity
    mean_err: Array
    drift: float  # the largest change from the first half to the second, in standard errors
    tau: float
    tau_err: float
    independent_after: float  # sweeps after which a chain's state counts as a new sample

    def is_long(self, taus: float, independent_samples: float) -> bool:
        needed = self.tau * max(taus, 2 * independent_samples / self.chains)
        return self.sweeps >= needed and math.isfinite(self.independent_after)

    def distance(self, other: "Stretch") -> float:
        """The largest difference between the means, in standard errors."""
        return _in_errors(self.mean - other.mean, np.hypot(self.mean_err, other.mean_err))


def watch(ensemble: Ensemble, sweeps: int) -> Stretch | None:
    """Advance by exactly `sweeps`, and describe them if they are enough."""
    if sweeps < SHORTEST:
        ensemble.advance(sweeps)
        return None
    return Stretch(**ensemble.once(lambda: vars(_watch(ensemble, sweeps))))


def _watch(ensemble: Ensemble, sweeps: int) -> Stretch:
    instance, group, began = ensemble.instance, ensemble.group, ensemble.elapsed
    first = ensemble.once(ensemble.states)
    chains = len(first[0])
    numbers = np.arange(chains).reshape(group, -1)
    # Neighbors may exchange spins, so a stranger is two places away.
    strangers = np.roll(numbers, 2 if numbers.shape[1] > 2 else 1, axis=1).ravel()
    paired = ensemble.disordered and numbers.shape[1] % 2 == 0
    partners = numbers.ravel() ^ 1

    def record(rungs: list[Array]) -> Array:
        found = [instance.watch(states) for states in rungs]
        if paired:  # in a glass, the likeness of replicas is the order parameter
            found += [instance.similarity(states, states[partners])[None] for states in rungs]
        return np.concatenate(found)

    def has_forgotten(states: Array, past: Array, strange: Array) -> bool:
        """Whether a chain is as far from its own past as from another chain's, as BID needs."""
        own, other = (instance.similarity(states, then) for then in (past, strange))
        tolerance = 0.25 + 2 * math.sqrt(2 / chains)
        return bool(own.mean() - other.mean() <= tolerance * other.std() + 1e-12)

    schedule = _schedule(sweeps, max(32, min(2048 // chains, MOST_RECORDED // first[0].nbytes)))
    times, records = np.unique(np.concatenate(schedule)), [record(first)]
    remembering = list(range(len(first))) if chains >= MANY_CHAINS else []
    others = [np.empty_like(states) for states in first]  # in the same layout, which is faster
    for states, other in zip(first, others, strict=True):
        other[:] = states[strangers]
    forgotten, next_look = 0.0, 1.0

    def look(asked: list[int]) -> tuple[Array, list[int]]:
        rungs = ensemble.states()
        return record(rungs), [k for k in asked if not has_forgotten(rungs[k], first[k], others[k])]

    series = None if paired or remembering else ensemble.series(np.diff(times).tolist())
    if series is not None:
        records += np.split(instance.watch(series), len(times) - 1, axis=1)
    for time in times[len(records) :].tolist():
        ensemble.advance(began + time - ensemble.elapsed)
        asked = remembering if time >= next_look or time == times[-1] else []
        watched, still = ensemble.once(partial(look, asked))
        records.append(watched)
        if asked:
            remembering = still
            forgotten, next_look = time, 1.25 * time
    ensemble.advance(began + sweeps - ensemble.elapsed)
    trace = np.stack(records)
    levels = [(int(at[1]), trace[np.searchsorted(times, at)]) for at in schedule]
    # A light trap is too seldom entered to show in the records. Swaps would change its time.
    slowest = ensemble.chains[0].relaxation() if len(first) == 1 else 0
    forgotten = math.inf if remembering or sweeps < 10 * slowest else max(forgotten, 2 * slowest)
    return _describe(sweeps, levels, forgotten, group, paired)


def _schedule(sweeps: int, records: int) -> list[Array]:
    """Evenly spaced times for each spacing. The last spans the stretch."""
    widest = max(1, sweeps // records)
    fine = [4**level for level in range(32) if 4**level * FINE_LAGS < 4 * widest]
    fine = fine or ([1] if widest > 1 else [])
    return [*(step * np.arange(records) for step in fine), np.arange(0, sweeps + 1, widest)]


def _in_errors(difference: Array, error: Array) -> float:
    return float(np.max(np.abs(difference) / np.maximum(error, 1e-12)))


def _autocorrelation(centered: Array) -> Array:
    """(lag, quantity) from (time, quantity, chain), for lags up to half the record."""
    length = len(centered)
    spectrum = np.fft.rfft(centered, 1 << (3 * length // 2).bit_length(), axis=0)
    power = sum(np.einsum("fqc,fqc->fq", part, part) for part in (spectrum.real, spectrum.imag))
    lags = np.arange(length // 2 + 1)
    covariance = np.fft.irfft(power, axis=0)[lags] / (length - lags)[:, None]
    return covariance / np.maximum(covariance[0], 1e-20)  # a constant is uncorrelated


def _decay(lags: Array, rho: Array) -> tuple[float, float]:
    """The integrated autocorrelation time, and the lag from which the correlation is negligible."""
    small = np.flatnonzero(rho <= NEGLIGIBLE)
    if len(small):
        end = small[0] + 1
        tau = np.trapezoid(np.maximum(rho[:end], 0), lags[:end])
    elif rho[-1] <= min(math.exp(-2), 0.6 * np.interp(lags[-1] / 2, lags, rho)):
        tau = np.trapezoid(rho, lags) / (1 - rho[-1])  # still falling: add an exponential tail
    else:
        return math.inf, math.inf
    # Each crossing is carried on to e^-4; the second catches a weak slow mode.
    crossings = [
        lags[np.argmax(rho <= math.exp(-depth))] * 4 / depth
        for depth in (2, 3)
        if rho.min() <= math.exp(-depth)
    ]
    return float(tau), float(max(crossings))


def _describe(
    sweeps: int, levels: list[tuple[int, Array]], forgotten: float, group: int, paired: bool
) -> Stretch:
    widest, trace = levels[-1]
    records, quantities, chains = trace.shape
    mean, replicas = trace.mean(axis=(0, 2)), chains // group
    # Each realization fluctuates about a mean of its own.
    center = (
        trace.mean(axis=0).reshape(quantities, group, replicas).mean(axis=2).repeat(replicas, 1)
    )
    trace = trace - center
    lags, rho = np.zeros(1), np.ones((1, len(mean)))
    for spacing, values in levels:
        found = _autocorrelation(values - center)
        found = found if spacing == widest else found[: FINE_LAGS + 1]
        at = spacing * np.arange(len(found))
        lags, rho = np.append(lags, at[at > lags[-1]]), np.vstack([rho, found[at > lags[-1]]])
    taus, lags_needed = np.array([_decay(lags, column) for column in rho.T]).T

    half = records // 2
    change = trace[-half:].mean(axis=0) - trace[:half].mean(axis=0)
    independent = chains / (1 + paired) * np.clip(sweeps / (2 * taus), 4, records)
    mean_err = trace.std(axis=(0, 2)) / np.sqrt(independent)
    change_err = 2 * mean_err
    if chains >= 2 * MANY_CHAINS:  # their scatter also shows modes too slow for tau
        spread = math.sqrt((1 + paired) / (chains - group))
        mean_err = np.maximum(mean_err, spread * trace.mean(axis=0).std(axis=1))
        change_err = np.maximum(change_err, spread * change.std(axis=1))

    tau = float(taus.max())
    # The variance of a sum of autocorrelations over about 4 tau (Madras and Sokal).
    resolution = min(widest, max(1, tau / 4))
    tau_err = tau * math.sqrt(2 * (8 * tau / resolution + 1) / (records * chains))
    margin = 1 if chains >= MANY_CHAINS else 2  # a lone chain gives a noisy, low estimate
    return Stretch(
        sweeps=sweeps,
        chains=chains,
        mean=mean,
        mean_err=mean_err,
        drift=_in_errors(change.mean(axis=1), change_err),
        tau=tau,
        tau_err=tau_err,
        independent_after=max(margin * float(lags_needed.max()), 1.5 * forgotten),
    )
